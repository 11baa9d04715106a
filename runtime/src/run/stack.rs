//! The stack of variable-length and large local arrays, which live on the heap.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::NonNull;

use super::{Run, RunError};

/// Enough for any vector type.
const ALIGNMENT: usize = 64;

/// One array's memory.
pub(super) struct Local {
    pointer: NonNull<u8>,
    layout: Layout,
}

impl Local {
    fn new(size: usize) -> Option<Local> {
        // The spare byte keeps the address past its end out of any other object.
        let layout = Layout::from_size_align(size + 1, ALIGNMENT).ok()?;
        // SAFETY: the size is not zero.
        Some(Local { pointer: NonNull::new(unsafe { alloc(layout) })?, layout })
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the memory was allocated with this layout.
        unsafe { dealloc(self.pointer.as_ptr(), self.layout) };
    }
}

impl Run {
    pub(super) fn push_local(&mut self, size: i64) -> Result<*mut u8, RunError> {
        let local = usize::try_from(size).ok().and_then(Local::new).ok_or(RunError::StackExhausted(size))?;
        let pointer = local.pointer.as_ptr();
        self.objects.insert(pointer as usize..pointer as usize + size as usize, true);
        self.stack.push(local);
        Ok(pointer)
    }

    /// Frees all but the oldest `depth` arrays.
    pub(super) fn pop_locals(&mut self, depth: usize) {
        while self.stack.len() > depth
            && let Some(local) = self.stack.pop()
        {
            self.forget(local.pointer.as_ptr() as usize);
        }
    }
}
