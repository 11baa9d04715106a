//! Work that stays on the device: copies between buffers, fills, and readings of its clock.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ash::vk;

use super::buffer::Purpose;
use super::{Buffer, Device, Error};

/// Vulkan fills whole words.
const WORD: u64 = 4;

/// A point in a device's queue.
#[derive(Clone)]
pub struct Mark {
    batch: u64,
    /// The device's clock there, once it has been read.
    ticks: Arc<OnceLock<u64>>,
}

impl Mark {
    pub(super) fn reach(&self, ticks: u64) {
        self.ticks.get_or_init(|| ticks);
    }
}

impl Device {
    /// Allocates a buffer in the host's memory, which has a [host address](Buffer::host_address). The device
    /// copies to and from it with no staging.
    pub fn host_buffer(&self, bytes: u64) -> Result<Buffer, Error> {
        Buffer::new(&self.context, bytes, Purpose::Staging)
    }

    /// Whether the device's own memory is as quick for the host as any other.
    pub fn has_unified_memory(&self) -> bool {
        self.context.unified_memory_types != 0
    }

    /// Queues copies between buffers, of `bytes` from each first offset to each second. None may overlap another.
    pub fn copy(
        &mut self,
        from: &Buffer,
        to: &Buffer,
        offsets: &[[u64; 2]],
        bytes: usize,
    ) -> Result<(), Error> {
        let region = |&[src_offset, dst_offset]: &[u64; 2]| {
            self.check_range(from, src_offset, bytes)?;
            self.check_range(to, dst_offset, bytes)?;
            Ok(vk::BufferCopy { src_offset, dst_offset, size: bytes as u64 })
        };
        let regions: Vec<_> = offsets.iter().map(region).collect::<Result<_, Error>>()?;
        if bytes > 0 && !regions.is_empty() {
            let batch = self.queue.record_transfer([(from, false), (to, true)].into_iter())?;
            // SAFETY: the batch is recording, and holds both buffers, in which the regions lie.
            unsafe { self.context.device.cmd_copy_buffer(batch.commands, from.0.raw, to.0.raw, &regions) };
        }
        Ok(())
    }

    /// Queues a write of one value to so many bytes.
    pub fn fill(&mut self, buffer: &Buffer, offset: u64, bytes: usize, value: u8) -> Result<(), Error> {
        self.check_range(buffer, offset, bytes)?;
        let end = offset + bytes as u64;
        let first_word = offset.next_multiple_of(WORD).min(end);
        let words_end = (end - end % WORD).max(first_word);
        for (start, end) in [(offset, first_word), (words_end, end)] {
            self.upload(buffer, start, &[value; WORD as usize][..(end - start) as usize])?;
        }
        if first_word < words_end {
            let batch = self.queue.record_transfer([(buffer, true)].into_iter())?;
            let (size, word) = (words_end - first_word, u32::from_ne_bytes([value; WORD as usize]));
            // SAFETY: the batch is recording, and holds the buffer, in which these whole words lie.
            unsafe {
                self.context.device.cmd_fill_buffer(batch.commands, buffer.0.raw, first_word, size, word)
            };
        }
        Ok(())
    }

    /// Starts the queued work if the device has none, so that it runs while the host goes on.
    pub fn start_if_idle(&mut self) -> Result<(), Error> {
        if self.queue.is_drained() { self.queue.submit() } else { Ok(()) }
    }

    /// Starts the queued work, and marks its end. Gives `None` if the device has no clock.
    pub fn mark(&mut self) -> Result<Option<Mark>, Error> {
        if self.context.timestamp_bits == 0 {
            return Ok(None);
        }
        let batch = self.queue.record_transfer(std::iter::empty())?;
        let mark = Mark { batch: batch.contents.serial, ticks: Arc::default() };
        batch.set_mark(mark.clone())?;
        self.queue.submit()?;
        Ok(Some(mark))
    }

    /// Finishes the work that was queued before a mark of this device's.
    pub fn wait_for(&mut self, mark: &Mark) -> Result<(), Error> {
        self.queue.wait_for(mark.batch)
    }

    /// The time from one mark to a later one, if both have been waited for.
    pub fn time_between(&self, first: &Mark, second: &Mark) -> Option<Duration> {
        Some(self.context.time_between(*first.ticks.get()?, *second.ticks.get()?))
    }
}
