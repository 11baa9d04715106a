//! Each thread's local arrays: those in its frames, and the variable-length and large ones, which live on
//! the heap. Keeping both in one stack lets a jump across frames end them together.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::RefCell;
use std::mem::ManuallyDrop;

use super::{Run, RunError};

/// Enough for any vector type.
const ALIGNMENT: usize = 64;

struct Local {
    pointer: *mut u8,
    /// Of its memory on the heap, unless it lies in a frame.
    layout: Option<Layout>,
}

impl Drop for Local {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: the memory was allocated with this layout.
            unsafe { dealloc(self.pointer, layout) };
        }
    }
}

/// Ends what a thread leaves behind when it exits from within its frames.
struct Sweeper;

impl Drop for Sweeper {
    fn drop(&mut self) {
        if depth() > 0 {
            super::process::with_run(super::process::Patience::IfStarted, |run| {
                run.pop_locals(0);
                Ok(())
            });
        }
        with_locals(|locals| *locals = Vec::new());
    }
}

thread_local! {
    /// It has no destructor, so that it outlasts those of the thread's other variables.
    static LOCALS: RefCell<ManuallyDrop<Vec<Local>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    static SWEEPER: Sweeper = const { Sweeper };
}

/// Gives `None` to a signal's handler that has interrupted a use of them.
fn with_locals<T>(action: impl FnOnce(&mut Vec<Local>) -> T) -> Option<T> {
    LOCALS.with(|locals| locals.try_borrow_mut().ok().map(|mut locals| action(&mut locals)))
}

/// How many local arrays this thread has.
pub(super) fn depth() -> usize {
    with_locals(|locals| locals.len()).unwrap_or(usize::MAX)
}

impl Run {
    fn add_local(&mut self, local: Local, size: usize) {
        let start = local.pointer as usize;
        // SAFETY: both calls only name a thread.
        if with_locals(|locals| locals.capacity() == 0 && unsafe { libc::gettid() != libc::getpid() })
            == Some(true)
        {
            // The main thread's variables end at `exit`, whose handlers may yet use its arrays.
            _ = SWEEPER.try_with(|_| ());
        }
        if with_locals(|locals| locals.push(local)).is_some() {
            self.objects.insert(start..start + size);
        }
    }

    pub(super) fn track_slot(&mut self, pointer: *mut u8, size: usize) {
        self.add_local(Local { pointer, layout: None }, size);
    }

    pub(super) fn untrack_slot(&mut self, pointer: *mut u8) {
        with_locals(|locals| locals.iter().rposition(|it| it.pointer == pointer).map(|at| locals.remove(at)));
        self.forget(pointer as usize);
    }

    pub(super) fn push_local(&mut self, size: i64) -> Result<*mut u8, RunError> {
        // The spare byte keeps the address past its end out of any other object.
        let layout =
            usize::try_from(size).ok().and_then(|size| Layout::from_size_align(size + 1, ALIGNMENT).ok());
        // SAFETY: the size is not zero.
        let pointer = layout.map(|layout| unsafe { alloc(layout) }).filter(|pointer| !pointer.is_null());
        let pointer = pointer.ok_or(RunError::StackExhausted(size))?;
        self.add_local(Local { pointer, layout }, size as usize);
        Ok(pointer)
    }

    /// Ends all but the oldest `depth` of this thread's arrays.
    pub(super) fn pop_locals(&mut self, depth: usize) {
        while let Some(local) = with_locals(|locals| (locals.len() > depth).then(|| locals.pop())?).flatten()
        {
            self.forget(local.pointer as usize);
        }
    }
}
