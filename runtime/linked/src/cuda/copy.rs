//! Copies and fills, of one row or of many. Bytes go straight between the program's memory and a buffer.

use kc_runtime::vulkan::{Buffer, Download};

use super::context::Context;
use super::error::{Code, Outcome};
use super::memory::Kind;

/// The values of `cudaMemcpyKind` up to this say which sides are the device's: bit 0 the target, bit 1 the source.
const DEVICE_TO_DEVICE: u32 = 3;
const EITHER_WAY: u32 = 4;

/// One side of a copy.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Rows {
    pub start: usize,
    pub pitch: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Extent {
    pub width: usize,
    pub height: usize,
}

/// Rows that have been checked and found.
struct Place {
    rows: Rows,
    /// From the first byte to past the last.
    span: usize,
    kind: Option<Kind>,
    /// With the first row's offset there.
    buffer: Option<(Buffer, u64)>,
}

impl Extent {
    /// One long row, if the rows of every side leave no gaps.
    fn joined(self, sides: &[Rows]) -> Extent {
        let width =
            self.width.checked_mul(self.height).filter(|_| sides.iter().all(|side| side.pitch == self.width));
        width.map_or(self, |width| Extent { width, height: 1 })
    }
}

impl Place {
    fn is_device(&self) -> bool {
        matches!(self.kind, Some(Kind::Device | Kind::Variable))
    }

    fn address(&self, row: usize) -> *mut u8 {
        (self.rows.start + row * self.rows.pitch) as *mut u8
    }

    fn offset(&self, row: usize) -> u64 {
        self.buffer.as_ref().map_or(0, |(_, first)| *first) + (row * self.rows.pitch) as u64
    }
}

impl Context {
    fn place(&self, rows: Rows, extent: Extent, must_be_known: bool) -> Outcome<Place> {
        if extent.height > 1 && extent.width > rows.pitch {
            return Err(Code::INVALID_PITCH);
        }
        let span =
            (extent.height - 1).checked_mul(rows.pitch).and_then(|last| last.checked_add(extent.width));
        let span =
            span.filter(|&span| span <= isize::MAX as usize && rows.start != 0).ok_or(Code::INVALID_VALUE)?;
        // The program's own memory may start where a variable ends, and run past the end of a registered part.
        let found = self.memory.find(rows.start).filter(|it| it.contains(rows.start));
        let found = found.filter(|it| it.kind != Kind::Registered || must_be_known);
        match found {
            Some(it) if span <= it.start + it.size - rows.start => {
                let buffer = it.buffer.clone().map(|buffer| (buffer, (rows.start - it.start) as u64));
                Ok(Place { rows, span, kind: Some(it.kind), buffer })
            }
            None if !must_be_known => Ok(Place { rows, span, kind: None, buffer: None }),
            _ => Err(Code::INVALID_VALUE),
        }
    }

    /// Makes a place that has no buffer current on the host.
    fn fetch(&mut self, place: &Place, writes: bool) -> Outcome {
        Ok(self.run.fetch(place.address(0), place.span, writes)?)
    }

    /// With `waits`, the host may use its side as soon as this returns.
    ///
    /// # Safety
    ///
    /// A side that is the program's own memory must have these rows.
    pub unsafe fn copy(
        &mut self,
        to: Rows,
        from: Rows,
        extent: Extent,
        direction: u32,
        waits: bool,
    ) -> Outcome {
        if direction > EITHER_WAY {
            return Err(Code::INVALID_DIRECTION);
        }
        if extent.width == 0 || extent.height == 0 {
            return Ok(());
        }
        let extent @ Extent { width, height } = extent.joined(&[to, from]);
        let on_device = |side| direction <= DEVICE_TO_DEVICE && direction & side != 0;
        let (to, from) = (self.place(to, extent, on_device(1))?, self.place(from, extent, on_device(2))?);
        let waits = waits && !(to.is_device() && from.is_device());
        if to.is_device() && !from.is_device() {
            // SAFETY: the caller's promise, or the size of the allocation.
            (0..height).for_each(|row| unsafe { self.memory.displaced.search(from.address(row), width) });
        }
        match (&to.buffer, &from.buffer) {
            (Some((target, _)), Some((source, _))) if to.is_device() || from.is_device() => {
                let offsets: Vec<_> = (0..height).map(|row| [from.offset(row), to.offset(row)]).collect();
                self.run.with_device(|device| device.copy(source, target, &offsets, width))?;
            }
            (Some((target, _)), None) if to.is_device() => {
                // An idle buffer in unified memory is written in place.
                if waits {
                    self.synchronize()?;
                }
                self.fetch(&from, false)?;
                // SAFETY: the caller's promise.
                let row_of = |row| unsafe { std::slice::from_raw_parts(from.address(row), width) };
                self.run.with_device(|device| {
                    (0..height).try_for_each(|row| device.upload(target, to.offset(row), row_of(row)))
                })?;
                self.copied[0] += (width * height) as u64;
                // The bytes have been taken, so the rest of their journey can overlap the host's next step.
                return Ok(());
            }
            (None, Some((source, _))) if from.is_device() => {
                self.fetch(&to, true)?;
                // SAFETY: the caller's promise, and the rows do not overlap.
                let row_of = |row| unsafe { std::slice::from_raw_parts_mut(to.address(row), width) };
                let download = |row| Download { from: source, offset: from.offset(row), to: row_of(row) };
                self.run.with_device(|device| {
                    device.download_all(&mut (0..height).map(download).collect::<Vec<_>>())
                })?;
            }
            _ => {
                if to.buffer.is_some() || from.buffer.is_some() {
                    self.synchronize()?;
                }
                self.fetch(&from, false)?;
                self.fetch(&to, true)?;
                // SAFETY: the caller's promise, or the sizes of the allocations.
                (0..height).for_each(|row| unsafe { to.address(row).copy_from(from.address(row), width) });
            }
        }
        let is_on_gpu = |place: &Place| place.is_device() && place.buffer.is_some();
        if is_on_gpu(&to) != is_on_gpu(&from) {
            self.copied[usize::from(is_on_gpu(&from))] += (width * height) as u64;
        }
        if waits { self.synchronize() } else { Ok(()) }
    }

    pub fn fill(&mut self, to: Rows, extent: Extent, value: u8) -> Outcome {
        if extent.width == 0 || extent.height == 0 {
            return Ok(());
        }
        let extent @ Extent { width, height } = extent.joined(&[to]);
        let to = self.place(to, extent, true)?;
        match &to.buffer {
            Some((buffer, _)) if to.is_device() => {
                self.run.with_device(|device| {
                    (0..height).try_for_each(|row| device.fill(buffer, to.offset(row), width, value))
                })?;
            }
            _ => {
                self.synchronize()?;
                self.fetch(&to, true)?;
                // SAFETY: the rows lie in an allocation of the host's.
                (0..height).for_each(|row| unsafe { to.address(row).write_bytes(value, width) });
            }
        }
        Ok(())
    }
}
