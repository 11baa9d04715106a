//! Copies of host memory on the GPU, and which bytes of each are current.
//!
//! A mirror stands for a window of host addresses: usually one object. A byte is current on the host, on
//! the device or on both, and travels only when it is needed where it is not. Since only bytes that some
//! launch has used ever travel, a window may be wider than the memory that really exists.

use std::collections::BTreeMap;
use std::ops::Range;

use half::f16;
use rangemap::RangeSet;

use super::RunError;
use super::format::{Format, widen};
use super::job::Pointer;
use super::objects::intersect;
use super::originals::Originals;
use crate::vulkan::{Buffer, Device, Download, Error, Memory};

/// A byte keeps its address modulo this, so that what is aligned on the host is aligned on the device.
const KEPT_ALIGNMENT: usize = 16;

/// After a first fetch from a mirror, each further one before the next launch reads ahead by twice as
/// much as the last, so that a host loop that acquires element by element makes few round trips.
const FIRST_READ_AHEAD: usize = 4096;

#[derive(Default)]
pub(super) struct Mirrors {
    /// By the start of their windows. No two overlap.
    all: BTreeMap<usize, Mirror>,
    /// Present during a launch among other threads. No mirror may then hold halves.
    pub originals: Option<Originals>,
    pub bytes_uploaded: u64,
    /// By the kernel that last wrote to their mirror.
    pub bytes_downloaded: BTreeMap<u32, u64>,
}

struct Mirror {
    window: Range<usize>,
    buffer: Buffer,
    /// The unused bytes at the start of the buffer.
    lead: usize,
    tenure: Tenure,
    format: Format,
    /// Current on the device.
    on_device: RangeSet<usize>,
    /// The part of that which is not current on the host.
    only_on_device: RangeSet<usize>,
    /// Whether it has been reached through a pointer whose object is unknown.
    inferred: bool,
    read_ahead: usize,
    /// The kernel that last wrote to it.
    writer: u32,
}

/// Who decides how long a mirror lives, and whether there is anything to mirror.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    /// The run made it, and may drop it at will.
    Cache,
    /// It lives as long as its object, so that the object keeps its address on the device.
    Anchored,
    /// Likewise, and the buffer is the object's only copy.
    Resident,
}

impl Mirror {
    fn new(window: Range<usize>, buffer: Buffer, lead: usize, tenure: Tenure) -> Mirror {
        let on_device = (tenure == Tenure::Resident).then(|| window.clone()).into_iter().collect();
        let (format, only_on_device) = (Format::Exact, RangeSet::new());
        Mirror {
            window,
            buffer,
            lead,
            tenure,
            format,
            on_device,
            only_on_device,
            inferred: false,
            read_ahead: 0,
            writer: 0,
        }
    }

    /// The offset in the buffer that stands for a host address.
    fn offset(&self, address: usize) -> i64 {
        self.format.shrink(address.wrapping_sub(self.window.start) as i64) + self.lead as i64
    }

    /// The parts of a range that are current only on the device, with what reading ahead adds to them.
    fn parts_to_fetch(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let wider = range.start.saturating_sub(self.read_ahead)..range.end.saturating_add(self.read_ahead);
        let wanted = self.format.round_out(&wider);
        self.only_on_device.overlapping(&wanted).map(|part| intersect(part, &wanted)).collect()
    }

    /// Notes that the device's copy of a range is no longer wanted.
    fn invalidate(&mut self, range: &Range<usize>) {
        let range = self.format.round_out(range);
        if self.tenure != Tenure::Resident && self.on_device.overlaps(&range) {
            self.on_device.remove(range.clone());
            self.only_on_device.remove(range);
        }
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

    /// Brings home and frees the mirrors that cannot serve a range in this format. One of halves serves only
    /// the very object that it was made for.
    pub fn drop_unsuitable(
        &mut self,
        device: &mut Device,
        range: &Range<usize>,
        format: Format,
    ) -> Result<(), Error> {
        let suits =
            |mirror: &Mirror| mirror.format == format && (format == Format::Exact || mirror.window == *range);
        let unsuitable: Vec<_> =
            self.overlapping(range).filter(|it| !suits(it)).map(|it| it.window.clone()).collect();
        for window in unsuitable {
            self.acquire(device, &window, false)?;
            self.discard(&window);
        }
        Ok(())
    }

    /// Makes sure that one mirror stands for all of a range, which must not be empty or have an unsuitable
    /// mirror. Whatever was covered before stays covered.
    pub fn cover(
        &mut self,
        device: &mut Device,
        range: &Range<usize>,
        inferred: bool,
        format: Format,
    ) -> Result<(), Error> {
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
        let lead = window.start % KEPT_ALIGNMENT;
        let buffer = device.buffer(format.shrink(window.len() as i64) as u64 + lead as u64)?;
        self.all.insert(
            window.start,
            Mirror { format, inferred, ..Mirror::new(window, buffer, lead, Tenure::Cache) },
        );
        Ok(())
    }

    /// Makes a buffer, from `lead` bytes in, the mirror of a new object that is not empty.
    pub fn adopt(&mut self, object: Range<usize>, buffer: Buffer, lead: usize, tenure: Tenure) {
        self.all.insert(object.start, Mirror::new(object, buffer, lead, tenure));
    }

    /// The objects that keep their addresses on the device, which a pointer in memory may therefore lead to.
    pub fn adopted(&self) -> impl Iterator<Item = (&Range<usize>, &Buffer)> {
        self.all.values().filter(|it| it.tenure != Tenure::Cache).map(|it| (&it.window, &it.buffer))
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

    /// A pointer as the device sees it, if its window is covered.
    pub fn locate(&self, pointer: &Pointer) -> Option<Memory<'_>> {
        self.overlapping(pointer.window()).next().map(|mirror| Memory {
            buffer: &mirror.buffer,
            offset: mirror.offset(pointer.address),
            extent: pointer.extent().map(|offset| mirror.format.shrink(offset)),
            written: !pointer.written.is_empty(),
        })
    }

    /// Makes a covered range current on the device.
    pub fn upload(&mut self, device: &mut Device, range: &Range<usize>) -> Result<(), RunError> {
        for mirror in overlapping_mut(&mut self.all, range) {
            let range = mirror.format.round_out(range);
            for gap in mirror.on_device.gaps(&range).collect::<Vec<_>>() {
                // SAFETY: a launch asks only for bytes within its objects, or between two that it accesses.
                unsafe {
                    let from = self.originals.as_mut().map_or(gap.clone(), |originals| originals.keep(&gap));
                    mirror.format.upload(device, &from, &mirror.buffer, mirror.offset(gap.start) as u64)
                }?;
                self.bytes_uploaded += mirror.format.shrink(gap.len() as i64) as u64;
                mirror.on_device.insert(gap);
            }
        }
        Ok(())
    }

    /// Notes that a launch has been queued that may write a covered range.
    pub fn mark_written(&mut self, range: &Range<usize>, kernel: u32) {
        for mirror in overlapping_mut(&mut self.all, range).filter(|it| it.tenure != Tenure::Resident) {
            let range = &mirror.format.round_out(range);
            (mirror.read_ahead, mirror.writer) = (0, kernel);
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
            overlapping_mut(&mut self.all, range).for_each(|mirror| mirror.invalidate(range));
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

    /// Has the next fetch of a range take no more than that.
    pub fn stop_reading_ahead(&mut self, range: &Range<usize>) {
        overlapping_mut(&mut self.all, range).for_each(|mirror| mirror.read_ahead = 0);
    }

    fn fetch(&mut self, device: &mut Device, range: &Range<usize>) -> Result<(), Error> {
        // Each part of a mirror of halves comes by way of a vector, as does one that is to be merged.
        let mut parts = Vec::new();
        for mirror in self.overlapping(range) {
            parts.extend(mirror.parts_to_fetch(range).into_iter().map(|part| {
                let bytes = mirror.format.shrink(part.len() as i64) as usize;
                let is_staged = mirror.format == Format::Halves || self.originals.is_some();
                (mirror, part, is_staged.then(|| vec![f16::ZERO; bytes.div_ceil(2)]), bytes)
            }));
        }
        // SAFETY: a launch wrote these bytes, so they lie in a live object, and no two parts overlap.
        let host = |part: &Range<usize>| unsafe {
            std::slice::from_raw_parts_mut(part.start as *mut u8, part.len())
        };
        let downloads = parts.iter_mut().map(|(mirror, part, staged, bytes)| Download {
            from: &mirror.buffer,
            offset: mirror.offset(part.start) as u64,
            to: staged.as_mut().map_or_else(|| host(part), |it| &mut bytemuck::cast_slice_mut(it)[..*bytes]),
        });
        let mut downloads: Vec<_> = downloads.collect();
        device.download_all(&mut downloads)?;
        for (_, part, staged, bytes) in &parts {
            match (staged, &self.originals) {
                // SAFETY: as above.
                (Some(staged), Some(originals)) => unsafe {
                    originals.merge(part.start, &bytemuck::cast_slice(staged)[..*bytes])
                },
                (Some(halves), None) => widen(halves, bytemuck::cast_slice_mut(host(part))),
                (None, _) => {}
            }
        }

        for mirror in overlapping_mut(&mut self.all, range) {
            for part in mirror.parts_to_fetch(range) {
                *self.bytes_downloaded.entry(mirror.writer).or_default() +=
                    mirror.format.shrink(part.len() as i64) as u64;
                mirror.only_on_device.remove(part);
            }
            mirror.read_ahead = mirror.read_ahead.saturating_mul(2).max(FIRST_READ_AHEAD);
        }
        Ok(())
    }

    /// Forgets a range whose contents no longer matter, and frees the mirrors within it.
    pub fn discard(&mut self, range: &Range<usize>) {
        let mut inside = Vec::new();
        for mirror in overlapping_mut(&mut self.all, range) {
            let is_cached =
                mirror.tenure == Tenure::Cache && intersect(&mirror.window, range) == mirror.window;
            if is_cached || *range == mirror.window {
                inside.push(mirror.window.start);
            } else {
                mirror.invalidate(range);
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
