//! Allocations that host code makes, which foreign code may free.
//!
//! An object that ended without our knowing would lend its size to whatever takes its place. Where the
//! process [shows us every `free`](super::process::Host::sees_frees), a mark in a block's last word says,
//! without a lock, that it is tracked. Elsewhere a built program forgets them all before foreign code runs.

use std::ffi::c_void;

use super::process;
use super::{Run, RunError};

/// Mixed with a block's address to make its mark.
const MARK: usize = 0x9e37_79b9_7f4a_7c15;

/// A built program with many small allocations is making nodes or strings, not arrays, and would spend most
/// of its time on tracking them. Past this many objects, those under this size are left unknown.
const MANY_OBJECTS: usize = 1024;
const SMALL_BYTES: usize = 256;

/// What to ask the allocator for. The spare word holds the mark, and keeps objects apart.
pub(super) fn padded(size: usize) -> usize {
    size.saturating_add(size_of::<usize>())
}

/// `count` is that of the known objects.
pub(super) fn is_worth_tracking(size: usize, count: usize) -> bool {
    size >= SMALL_BYTES || count < MANY_OBJECTS || process::host().is_none()
}

pub(super) fn uses_marks() -> bool {
    process::host().is_some_and(|host| host.sees_frees)
}

/// # Safety
///
/// The pointer must be a live allocation of the C library's.
unsafe fn last_word(pointer: *mut c_void) -> Option<*mut usize> {
    // SAFETY: the caller's promise.
    let offset = unsafe { crate::system::usable_size(pointer) }.checked_sub(size_of::<usize>())?;
    Some(pointer.wrapping_byte_add(offset).cast())
}

/// Removes a block's mark, and says whether it had one.
///
/// # Safety
///
/// The pointer must be null, or a live allocation of the C library's.
pub(super) unsafe fn take_mark(pointer: *mut c_void) -> bool {
    if pointer.is_null() || !uses_marks() {
        return false;
    }
    // SAFETY: the caller's promise, and the word lies within the block.
    unsafe {
        let word = last_word(pointer).filter(|word| word.read_unaligned() == MARK ^ pointer as usize);
        word.inspect(|word| word.write_unaligned(0)).is_some()
    }
}

impl Run {
    /// # Safety
    ///
    /// The pointer must be a live allocation of at least `padded(size)` bytes.
    pub(super) unsafe fn track_allocation(&mut self, pointer: *mut c_void, size: usize) {
        if !is_worth_tracking(size, self.objects.count()) {
            return;
        }
        self.objects.insert_block(pointer as usize..pointer as usize + size);
        // The marks are for the process's own run.
        if uses_marks() && !super::calls::has_current() {
            // SAFETY: the caller's promise, and the word lies past the program's bytes.
            unsafe { last_word(pointer).inspect(|word| word.write_unaligned(MARK ^ pointer as usize)) };
        } else if process::host().is_some() {
            self.heap.insert(pointer as usize);
        }
    }

    /// Readies memory for code that knows nothing of the run.
    pub(super) fn hand_over(&mut self) -> Result<(), RunError> {
        self.acquire_everything()?;
        self.forget_heap();
        Ok(())
    }

    fn forget_heap(&mut self) {
        for start in std::mem::take(&mut self.heap) {
            self.forget(start);
        }
    }

    /// Brings home all that a call left on the device, except within these ranges, which must be in order.
    pub fn synchronize_except(
        &mut self,
        kept: impl Iterator<Item = std::ops::Range<usize>>,
    ) -> Result<(), RunError> {
        let mut from = 0;
        let result = self.gpu.as_mut().map_or(Ok(()), |gpu| {
            kept.chain(std::iter::once(usize::MAX..usize::MAX)).try_for_each(|range| {
                let gap = std::mem::replace(&mut from, range.end)..range.start;
                gpu.mirrors.acquire(&mut gpu.device, &gap, true)
            })
        });
        let result = self.finish_unless_queueing(result.map_err(RunError::from));
        self.forget_heap();
        result
    }
}
