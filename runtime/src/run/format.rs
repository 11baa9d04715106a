//! How a mirror holds the host's bytes: as they are, or with each `float` narrowed to f16.

use std::ops::Range;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::RunError;
use crate::vulkan::{Buffer, Device};

/// How many elements are converted at a time, so that they are still in cache when they are copied.
const CHUNK_ELEMENTS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Exact,
    Halves,
}

impl Format {
    /// The distance on the device that stands for this one on the host.
    pub fn shrink(self, bytes: i64) -> i64 {
        if self == Format::Halves { bytes / 2 } else { bytes }
    }

    /// The least range of whole elements that holds this one.
    pub fn round_out(self, range: &Range<usize>) -> Range<usize> {
        let spare = if self == Format::Halves { size_of::<f32>() - 1 } else { 0 };
        range.start & !spare..range.end.saturating_add(spare) & !spare
    }

    /// Queues the upload of host memory to an offset in a buffer.
    ///
    /// # Safety
    ///
    /// The range must be readable, and be whole elements.
    pub unsafe fn upload(
        self,
        device: &mut Device,
        from: &Range<usize>,
        to: &Buffer,
        mut offset: u64,
    ) -> Result<(), RunError> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { std::slice::from_raw_parts(from.start as *const u8, from.len()) };
        if self == Format::Exact {
            return Ok(device.upload(to, offset, bytes)?);
        }
        let floats: &[f32] = bytemuck::cast_slice(bytes);
        let mut halves = vec![f16::ZERO; floats.len().min(CHUNK_ELEMENTS)];
        for floats in floats.chunks(CHUNK_ELEMENTS) {
            let halves = &mut halves[..floats.len()];
            halves.convert_from_f32_slice(floats);
            let overflows = |(float, half): &(&f32, &f16)| half.is_infinite() && float.is_finite();
            if let Some((&value, _)) = floats.iter().zip(&*halves).find(overflows) {
                return Err(RunError::TooLargeForHalf(value));
            }
            device.upload(to, offset, bytemuck::cast_slice(halves))?;
            offset += size_of_val(halves) as u64;
        }
        Ok(())
    }
}

/// Stores downloaded halves in the host's floats. One that still narrows to its half is left as it is, so
/// that elements which no kernel wrote keep all their bits.
pub(super) fn widen(halves: &[f16], floats: &mut [f32]) {
    let mut before = vec![f16::ZERO; halves.len().min(CHUNK_ELEMENTS)];
    let mut after = vec![0.0; before.len()];
    for (halves, floats) in halves.chunks(CHUNK_ELEMENTS).zip(floats.chunks_mut(CHUNK_ELEMENTS)) {
        let (before, after) = (&mut before[..halves.len()], &mut after[..halves.len()]);
        before.convert_from_f32_slice(floats);
        halves.convert_to_f32_slice(after);
        for ((float, new), (half, old)) in floats.iter_mut().zip(after).zip(halves.iter().zip(before)) {
            *float = if half.to_bits() == old.to_bits() { *float } else { *new };
        }
    }
}
