//! Each thread's local arrays: those in its frames, and the variable-length and large ones, which live on
//! the heap. Keeping both in one stack lets a jump across frames end them together.
//!
//! Most never meet a launch, so the run is told of them only when it needs to be.

use std::alloc::{Layout, alloc, dealloc};
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Range;

use super::process::{Patience, with_run};
use super::{Run, RunError};

/// Enough for any vector type.
const ALIGNMENT: usize = 64;

/// How many of the newest arrays are searched, before it is quicker to tell the run of them all.
const MOST_SEARCHED: usize = 8;

struct Local {
    range: Range<usize>,
    /// Of its memory on the heap, unless it lies in a frame.
    layout: Option<Layout>,
    /// Whether it is among the run's objects. If so, all older ones are.
    is_known: bool,
}

impl Drop for Local {
    fn drop(&mut self) {
        if let Some(layout) = self.layout {
            // SAFETY: the memory was allocated with this layout.
            unsafe { dealloc(self.range.start as *mut u8, layout) };
        }
    }
}

/// Ends what a thread leaves behind when it exits from within its frames.
struct Sweeper;

impl Drop for Sweeper {
    fn drop(&mut self) {
        release(0, |start| _ = with_run(Patience::IfStarted, |run| Ok(run.forget(start))));
        with_locals(|locals| *locals = Vec::new());
    }
}

thread_local! {
    /// It has no destructor, so that it outlasts those of the thread's other variables.
    static LOCALS: RefCell<ManuallyDrop<Vec<Local>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    /// The least and the greatest address that any of them may hold.
    static SPAN: Cell<(usize, usize)> = const { Cell::new((usize::MAX, 0)) };
    static SWEEPER: Sweeper = const { Sweeper };
}

/// Gives `None` to a signal's handler that has interrupted a use of them.
#[inline]
fn with_locals<T>(action: impl FnOnce(&mut Vec<Local>) -> T) -> Option<T> {
    LOCALS.with(|locals| locals.try_borrow_mut().ok().map(|mut locals| action(&mut locals)))
}

/// How many local arrays this thread has.
pub(super) fn depth() -> usize {
    with_locals(|locals| locals.len()).unwrap_or(usize::MAX)
}

fn push(start: usize, size: usize, layout: Option<Layout>) -> Option<()> {
    with_locals(|locals| {
        // The main thread's variables end at `exit`, whose handlers may yet use its arrays.
        if locals.capacity() == 0 && !crate::system::is_main_thread() {
            _ = SWEEPER.try_with(|_| ());
        }
        let (least, greatest) = if locals.is_empty() { (start, start) } else { SPAN.get() };
        SPAN.set((least.min(start), greatest.max(start + size)));
        locals.push(Local { range: start..start + size, layout, is_known: false });
    })
}

pub(super) fn track(start: usize, size: usize) {
    push(start, size, None);
}

/// Ends an array in a frame, and says whether the run knew of it.
pub(super) fn untrack(start: usize) -> bool {
    let remove = |locals: &mut Vec<Local>| match locals.iter().rposition(|it| it.range.start == start)? {
        newest if newest + 1 == locals.len() => locals.pop(),
        older => Some(locals.remove(older)),
    };
    with_locals(remove).flatten().is_some_and(|local| local.is_known)
}

pub(super) fn allocate(size: i64) -> Result<*mut u8, RunError> {
    // The spare byte keeps the address past its end out of any other object.
    let layout =
        usize::try_from(size).ok().and_then(|size| Layout::from_size_align(size + 1, ALIGNMENT).ok());
    // SAFETY: the size is not zero.
    let pointer = layout.map(|layout| unsafe { alloc(layout) }).filter(|pointer| !pointer.is_null());
    let pointer = pointer.ok_or(RunError::StackExhausted(size))?;
    push(pointer as usize, size as usize, layout);
    Ok(pointer)
}

/// Ends all but the oldest `depth` of this thread's arrays. Each that the run knows goes to `forget` first.
pub(super) fn release(depth: usize, mut forget: impl FnMut(usize)) {
    while let Some(local) = with_locals(|locals| (locals.len() > depth).then(|| locals.pop())?).flatten() {
        if local.is_known {
            forget(local.range.start);
        }
    }
}

/// Where an address is, as far as the arrays that the run has not been told of can say.
pub(super) enum Search {
    Found(Range<usize>),
    Elsewhere,
    TooMany,
}

/// A quick test that spares most addresses a [`search`].
#[inline]
pub(super) fn may_hold(address: usize) -> bool {
    let (least, greatest) = SPAN.get();
    (least..=greatest).contains(&address)
}

#[inline]
pub(super) fn search(address: usize) -> Search {
    let search = |locals: &mut Vec<Local>| {
        for (searched, local) in locals.iter().rev().take_while(|it| !it.is_known).enumerate() {
            if (local.range.start..=local.range.end).contains(&address) {
                return Search::Found(local.range.clone());
            } else if searched == MOST_SEARCHED {
                return Search::TooMany;
            }
        }
        Search::Elsewhere
    };
    with_locals(search).unwrap_or(Search::Elsewhere)
}

impl Run {
    /// Learns of this thread's arrays, except the oldest `depth`, which are some other run's.
    pub(super) fn learn_locals(&mut self, depth: usize) {
        with_locals(|locals| {
            let first = locals.iter().rposition(|it| it.is_known).map_or(0, |known| known + 1);
            for local in locals.iter_mut().skip(first.max(depth)) {
                self.objects.insert(local.range.clone());
                local.is_known = true;
            }
        });
    }
}
