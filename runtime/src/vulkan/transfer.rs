//! Moves bytes between the host and buffers.
//!
//! Where memory is unified the host copies in place. Otherwise bytes pass through each batch's staging
//! buffer in turn, so the host fills or empties one while the device copies another.

use ash::vk;
use rayon::prelude::*;

use super::batch::{Batch, Readback};
use super::{Buffer, Device, Error};

/// One core copies more slowly than a bus does, so copies of several times this are shared out.
const COPY_CHUNK_BYTES: usize = 512 << 10;

/// Bytes to fetch from a buffer.
pub struct Download<'a> {
    /// The buffer.
    pub from: &'a Buffer,
    /// Where the bytes start in it.
    pub offset: u64,
    /// Where they go.
    pub to: &'a mut [u8],
}

impl Device {
    /// Queues a write of `bytes` at `offset` in the buffer. They are copied before this returns.
    pub fn upload(&mut self, buffer: &Buffer, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.check_range(buffer, offset, bytes.len())?;
        if let Some(memory) = buffer.unified()
            && self.queue.is_idle(buffer)
        {
            // SAFETY: the range lies in the buffer, which no queued command uses.
            unsafe { copy_bytes(bytes.as_ptr(), memory.add(offset as usize), bytes.len()) };
            return Ok(());
        }
        self.stage(buffer, true, bytes.len(), |device, batch, piece| {
            let region = vk::BufferCopy {
                src_offset: piece.staged_at,
                dst_offset: offset + piece.start as u64,
                size: piece.bytes as u64,
            };
            // SAFETY: the piece lies in `bytes` and in both buffers, and the batch is recording.
            unsafe {
                copy_bytes(bytes[piece.start..].as_ptr(), piece.memory, piece.bytes);
                device.cmd_copy_buffer(batch.commands, piece.staging, buffer.0.raw, &[region]);
            }
        })
    }

    /// Fills one of the runtime's own buffers, and waits, so that no later failure can drop the write.
    pub(super) fn upload_now(&mut self, buffer: &Buffer, bytes: &[u8]) -> Result<(), Error> {
        self.upload(buffer, 0, bytes)?;
        self.wait()
    }

    /// Finishes all queued work, and reads the buffer from `offset`. After a fault, `to` is unchanged.
    pub fn download(&mut self, buffer: &Buffer, offset: u64, to: &mut [u8]) -> Result<(), Error> {
        self.download_all(&mut [Download { from: buffer, offset, to }])
    }

    /// Makes several [downloads](Device::download) with one wait.
    pub fn download_all(&mut self, downloads: &mut [Download<'_>]) -> Result<(), Error> {
        for download in &*downloads {
            self.check_range(download.from, download.offset, download.to.len())?;
        }
        let mut staged = downloads.iter_mut().filter(|download| download.from.unified().is_none());
        let queued = staged.try_for_each(|download| self.queue_download(download));
        // Even after a failure, so that no batch is left pointing at the caller's memory.
        let finished = self.queue.wait();
        queued.and(finished)?;
        for Download { from, offset, to } in downloads {
            if let Some(memory) = from.unified() {
                // SAFETY: the range lies in the buffer, and the device is idle.
                unsafe { copy_bytes(memory.add(*offset as usize), to.as_mut_ptr(), to.len()) };
            }
        }
        Ok(())
    }

    fn queue_download(&mut self, download: &mut Download<'_>) -> Result<(), Error> {
        let to = download.to.as_mut_ptr();
        self.stage(download.from, false, download.to.len(), |device, batch, piece| {
            let region = vk::BufferCopy {
                src_offset: download.offset + piece.start as u64,
                dst_offset: piece.staged_at,
                size: piece.bytes as u64,
            };
            // SAFETY: the piece lies in both buffers, and the batch is recording.
            unsafe { device.cmd_copy_buffer(batch.commands, download.from.0.raw, piece.staging, &[region]) };
            let readback =
                Readback { from: piece.memory, to: to.wrapping_add(piece.start), bytes: piece.bytes };
            batch.contents.readbacks.push(readback);
        })
    }

    /// Divides a transfer among batches, and has `record` put each piece into its own.
    fn stage(
        &mut self,
        buffer: &Buffer,
        written: bool,
        bytes: usize,
        mut record: impl FnMut(&ash::Device, &mut Batch, Piece),
    ) -> Result<(), Error> {
        let mut start = 0;
        while start < bytes {
            let batch =
                self.queue.record([(buffer, written)].into_iter(), |batch| batch.staging_room() > 0)?;
            let size = batch.staging_room().min((bytes - start) as u64);
            let (staging, staged_at) = batch.stage(size)?;
            let memory = staging.mapped().wrapping_add(staged_at as usize);
            let piece = Piece { start, bytes: size as usize, staging: staging.0.raw, staged_at, memory };
            record(&self.context.device, batch, piece);
            start += size as usize;
        }
        Ok(())
    }

    pub(super) fn check_range(&self, buffer: &Buffer, offset: u64, bytes: usize) -> Result<(), Error> {
        self.check_owner(&buffer.0.context)?;
        let size = buffer.size();
        if offset.checked_add(bytes as u64).is_none_or(|end| end > size) {
            return Err(Error::Misuse(format!("{bytes} bytes at {offset} do not fit in a buffer of {size}")));
        }
        Ok(())
    }
}

/// Part of a transfer, and the staging memory that it passes through.
struct Piece {
    /// From the start of the transfer.
    start: usize,
    bytes: usize,
    staging: vk::Buffer,
    staged_at: u64,
    memory: *mut u8,
}

/// Copies between host addresses, on several threads if that pays.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
pub(super) unsafe fn copy_bytes(from: *const u8, to: *mut u8, bytes: usize) {
    use std::mem::MaybeUninit;
    // SAFETY: the caller promises two separate ranges. Their bytes need not be initialised.
    let (from, to) = unsafe {
        (
            std::slice::from_raw_parts(from.cast::<MaybeUninit<u8>>(), bytes),
            std::slice::from_raw_parts_mut(to.cast::<MaybeUninit<u8>>(), bytes),
        )
    };
    match (bytes >= 4 * COPY_CHUNK_BYTES).then(crate::threads::pool).flatten() {
        Some(pool) => pool.install(|| {
            let chunks = to.par_chunks_mut(COPY_CHUNK_BYTES).zip(from.par_chunks(COPY_CHUNK_BYTES));
            chunks.for_each(|(to, from)| to.copy_from_slice(from));
        }),
        None => to.copy_from_slice(from),
    }
}
