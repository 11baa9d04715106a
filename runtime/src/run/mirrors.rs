//! Copies of host memory on the GPU, and which bytes of each are current.
//!
//! A mirror stands for a window of host addresses: usually one object. A byte is current on the host, on
//! the device or on both, and travels only when it is needed where it is not. Since only bytes that some
//! launch has used ever travel, a window may be wider than the memory that really exists.

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::RangeSet;

use super::objects::intersect;
use crate::vulkan::{Buffer, Device, Download, Error};

/// A byte keeps its address modulo this, so that what is aligned on the host is aligned on the device.
const KEPT_ALIGNMENT: usize = 16;

/// After a first fetch from a mirror, each further one before the next launch reads ahead by twice as
/// much as the last, so that a host loop that acquires element by element makes few round trips.
const FIRST_READ_AHEAD: usize = 4096;

#[derive(Default)]
pub(super) struct Mirrors {
    /// By the start of their windows. No two overlap.
    all: BTreeMap<usize, Mirror>,
    pub bytes_uploaded: u64,
    pub bytes_downloaded: u64,
}

struct Mirror {
    window: Range<usize>,
    buffer: Buffer,
    /// Current on the device.
    on_device: RangeSet<usize>,
    /// The part of that which is not current on the host.
    only_on_device: RangeSet<usize>,
    /// Whether it has been reached through a pointer whose object is unknown.
    inferred: bool,
    read_ahead: usize,
}

impl Mirror {
    /// The offset in the buffer that stands for a host address.
    fn offset(&self, address: usize) -> i64 {
        address.wrapping_sub(self.window.start - self.window.start % KEPT_ALIGNMENT) as i64
    }
}

impl Mirrors {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The mirrors that overlap a range, from the highest down.
    fn overlapping(&self, range: &Range<usize>) -> impl Iterator<Item = &Mirror> {
        let below_end = self.all.range(..range.end).rev().map(|(_, mirror)| mirror);
        below_end.take_while(|mirror| mirror.window.end > range.start && !range.is_empty())
    }

    /// Makes sure that one mirror stands for all of a range that is not empty. Whatever was covered before
    /// stays covered.
    pub fn cover(&mut self, device: &mut Device, range: &Range<usize>, inferred: bool) -> Result<(), Error> {
        let containing =
            overlapping_mut(&mut self.all, range).find(|it| intersect(&it.window, range) == *range);
        if let Some(mirror) = containing {
            mirror.inferred |= inferred;
            return Ok(());
        }
        let (mut window, mut inferred, mut replaces) = (range.clone(), inferred, false);
        for old in self.overlapping(range) {
            window = window.start.min(old.window.start)..window.end.max(old.window.end);
            inferred |= old.inferred;
            replaces = true;
        }
        if replaces {
            self.acquire(device, &window, false)?;
            self.discard(&window);
            window = self.widened(window);
        }
        let mirror = Mirror {
            buffer: device.buffer((window.len() + window.start % KEPT_ALIGNMENT) as u64)?,
            window,
            on_device: RangeSet::new(),
            only_on_device: RangeSet::new(),
            inferred,
            read_ahead: 0,
        };
        self.all.insert(mirror.window.start, mirror);
        Ok(())
    }

    /// Leaves room on both sides, so that a footprint that creeps along an array replaces its mirror only a
    /// logarithmic number of times.
    fn widened(&self, window: Range<usize>) -> Range<usize> {
        let lowest = self.all.range(..window.start).next_back().map_or(0, |(_, below)| below.window.end);
        let highest = self.all.range(window.end..).next().map_or(usize::MAX, |(&above, _)| above);
        let room = window.len() / 2;
        window.start.saturating_sub(room).max(lowest)..window.end.saturating_add(room).min(highest)
    }

    /// At least the size of the buffer that covers a range, or that would if it were covered now.
    pub fn buffer_bound(&self, range: &Range<usize>) -> u64 {
        let mut old = self.overlapping(range).map(|mirror| &mirror.window).peekable();
        let window = match old.peek() {
            None => range.len(),
            Some(window) if intersect(window, range) == *range => window.len(),
            Some(_) => 2 * (range.len() + old.map(Range::len).sum::<usize>()),
        };
        (window + 2 * KEPT_ALIGNMENT) as u64
    }

    /// The buffer that covers a range, and the offset in it that stands for `address`.
    pub fn locate(&self, range: &Range<usize>, address: usize) -> Option<(&Buffer, i64)> {
        self.overlapping(range).next().map(|mirror| (&mirror.buffer, mirror.offset(address)))
    }

    /// Makes a covered range current on the device.
    pub fn upload(&mut self, device: &mut Device, range: &Range<usize>) -> Result<(), Error> {
        for mirror in overlapping_mut(&mut self.all, range) {
            let mut was_current = true;
            for gap in mirror.on_device.gaps(range) {
                // SAFETY: a launch asks only for bytes within its objects, or between two that it accesses.
                let bytes = unsafe { std::slice::from_raw_parts(gap.start as *const u8, gap.len()) };
                device.upload(&mirror.buffer, mirror.offset(gap.start) as u64, bytes)?;
                self.bytes_uploaded += gap.len() as u64;
                was_current = false;
            }
            if !was_current {
                mirror.on_device.insert(range.clone());
            }
        }
        Ok(())
    }

    /// Notes that a launch has been queued that may write a covered range.
    pub fn mark_written(&mut self, range: &Range<usize>) {
        for mirror in overlapping_mut(&mut self.all, range) {
            mirror.read_ahead = 0;
            if mirror.only_on_device.gaps(range).next().is_some() {
                mirror.on_device.insert(range.clone());
                mirror.only_on_device.insert(range.clone());
            }
        }
    }

    /// Makes a range current on the host. If the host will write it, the device's copy stops being so.
    pub fn acquire(&mut self, device: &mut Device, range: &Range<usize>, writes: bool) -> Result<(), Error> {
        if self.overlapping(range).any(|mirror| mirror.only_on_device.overlaps(range)) {
            self.fetch(device, range)?;
        }
        if writes {
            for mirror in overlapping_mut(&mut self.all, range) {
                if mirror.on_device.overlaps(range) {
                    mirror.on_device.remove(range.clone());
                }
            }
        }
        Ok(())
    }

    /// Acquires the part of a range that a pointer whose object is unknown could reach.
    pub fn acquire_inferred(
        &mut self,
        device: &mut Device,
        range: &Range<usize>,
        writes: bool,
    ) -> Result<(), Error> {
        let inferred = self.overlapping(range).filter(|mirror| mirror.inferred);
        let parts: Vec<_> = inferred.map(|mirror| intersect(&mirror.window, range)).collect();
        parts.iter().try_for_each(|part| self.acquire(device, part, writes))
    }

    fn fetch(&mut self, device: &mut Device, range: &Range<usize>) -> Result<(), Error> {
        let wanted = |mirror: &Mirror| {
            range.start.saturating_sub(mirror.read_ahead)..range.end.saturating_add(mirror.read_ahead)
        };
        let mut downloads = Vec::new();
        for mirror in self.overlapping(range) {
            let wanted = wanted(mirror);
            for part in mirror.only_on_device.overlapping(&wanted).map(|part| intersect(part, &wanted)) {
                // SAFETY: a launch wrote these bytes, so they lie in a live object, and no two parts overlap.
                let to = unsafe { std::slice::from_raw_parts_mut(part.start as *mut u8, part.len()) };
                downloads.push(Download {
                    from: &mirror.buffer,
                    offset: mirror.offset(part.start) as u64,
                    to,
                });
            }
        }
        device.download_all(&mut downloads)?;
        self.bytes_downloaded += downloads.iter().map(|download| download.to.len() as u64).sum::<u64>();
        for mirror in overlapping_mut(&mut self.all, range) {
            mirror.only_on_device.remove(wanted(mirror));
            mirror.read_ahead = mirror.read_ahead.saturating_mul(2).max(FIRST_READ_AHEAD);
        }
        Ok(())
    }

    /// Forgets a range whose contents no longer matter, and frees the mirrors within it.
    pub fn discard(&mut self, range: &Range<usize>) {
        let mut inside = Vec::new();
        for mirror in overlapping_mut(&mut self.all, range) {
            if intersect(&mirror.window, range) == mirror.window {
                inside.push(mirror.window.start);
            } else {
                mirror.on_device.remove(range.clone());
                mirror.only_on_device.remove(range.clone());
            }
        }
        for start in inside {
            self.all.remove(&start);
        }
    }

    /// Frees the mirrors of unknown objects, which must be current on the host. Nothing will say when those end.
    pub fn discard_inferred(&mut self) {
        self.all.retain(|_, mirror| !mirror.inferred);
    }

    /// How many bytes of a range are current on the device, and how many are current only there.
    pub fn residence(&self, range: &Range<usize>) -> (usize, usize) {
        let count = |set: &RangeSet<usize>| {
            set.overlapping(range).map(|it| intersect(it, range).len()).sum::<usize>()
        };
        self.overlapping(range).fold((0, 0), |(on, only), mirror| {
            (on + count(&mirror.on_device), only + count(&mirror.only_on_device))
        })
    }
}

fn overlapping_mut<'a>(
    all: &'a mut BTreeMap<usize, Mirror>,
    range: &'a Range<usize>,
) -> impl Iterator<Item = &'a mut Mirror> {
    let below_end = all.range_mut(..range.end).rev().map(|(_, mirror)| mirror);
    below_end.take_while(|mirror| mirror.window.end > range.start && !range.is_empty())
}
