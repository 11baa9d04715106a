//! For a caller that manages device memory itself, as a CUDA program does.

use super::mirrors::Tenure;
use super::{Run, RunError};
use crate::vulkan::{self, Buffer, Device};

impl Run {
    /// Does something with the open Vulkan device, in order with the run's launches. Gives `None` without one.
    pub fn with_device<T>(
        &mut self,
        action: impl FnOnce(&mut Device) -> Result<T, vulkan::Error>,
    ) -> Result<Option<T>, RunError> {
        let result = self.gpu.as_mut().map(|gpu| action(&mut gpu.device)).transpose();
        self.finish_unless_queueing(result.map_err(RunError::from))
    }

    /// Tells the run of an object that lives in a buffer of its device, and has no other copy. `start` only
    /// names it: the run never touches host memory there.
    ///
    /// # Safety
    ///
    /// No kernel that is given the object may run on the CPU, and it must overlap no other.
    pub unsafe fn track_resident(&mut self, start: *mut u8, size: usize, buffer: Buffer) {
        // SAFETY: the caller's promise, and a resident object never travels.
        unsafe { self.adopt(start, size, buffer, 0, Tenure::Resident) }
    }

    /// [Tracks](Run::track) host memory, whose copy on the device always lies at this offset in this buffer.
    ///
    /// # Safety
    ///
    /// As for `track`.
    pub unsafe fn track_anchored(&mut self, start: *mut u8, size: usize, buffer: Buffer, offset: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.adopt(start, size, buffer, offset, Tenure::Anchored) }
    }

    unsafe fn adopt(&mut self, start: *mut u8, size: usize, buffer: Buffer, offset: usize, tenure: Tenure) {
        // SAFETY: the caller's promise.
        unsafe { self.track(start, size) };
        if let Some(gpu) = self.gpu.as_mut().filter(|_| size > 0) {
            gpu.mirrors.adopt(start as usize..start as usize + size, buffer, offset, tenure);
        }
    }
}
