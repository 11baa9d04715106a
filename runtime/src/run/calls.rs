//! The C functions that host code imports, as [`kc_interface::host`] describes them.
//!
//! Each finds its thread's current run. One that fails stores the failure and jumps straight back to
//! [`enter`], across the frames of host code. Those have no destructors, and ours have returned by then.
//! A thread that has no current run uses the [process's](process).

use std::any::Any;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};

use kc_interface::host::{Extent, Fault, UNBOUNDED};
use sjlj2::{JumpPoint, catch_long_jump};

use super::job::{Job, extent};
use super::process::{self, Listener, Patience};
use super::stack::{self, Search};
use super::{Run, RunError, cpu, heap};
use crate::vulkan::PrintCall;

/// Why host code was left early.
pub(super) enum Ending {
    Failed(RunError),
    /// A panic cannot unwind through host code, so it is carried across.
    Panicked(Box<dyn Any + Send>),
}

#[derive(Clone, Copy)]
struct Call {
    run: *mut Run,
    exit: *mut (),
    ending: *mut Option<Ending>,
    /// There is one once the run has a GPU.
    listener: *mut Option<Listener>,
    /// How many local arrays the thread had before.
    depth: usize,
}

thread_local! {
    static CURRENT: Cell<Option<Call>> = const { Cell::new(None) };
}

/// Calls host code with `run` as the thread's current run.
///
/// # Safety
///
/// As for [`Run::call`].
pub(super) unsafe fn enter<T>(run: &mut Run, host_code: impl FnOnce() -> T) -> Result<T, Ending> {
    let (outer, mut ending) = (CURRENT.get(), None);
    let mut listener = run.gpu.is_some().then(Listener::new);
    let flow = catch_long_jump(|exit| {
        let (ending, listener) = (&raw mut ending, &raw mut listener);
        CURRENT.set(Some(Call { run, exit: exit.as_raw(), ending, listener, depth: stack::depth() }));
        host_code()
    });
    CURRENT.set(outer);
    match flow {
        ControlFlow::Continue(value) => Ok(value),
        ControlFlow::Break(_) => Err(ending.expect("a jump stores its ending first")),
    }
}

/// Whether this thread is within [`Run::call`].
pub(super) fn has_current() -> bool {
    CURRENT.get().is_some()
}

/// Does `action` for the current run, and leaves host code if that fails.
fn serve<T: Copy>(action: impl FnOnce(&mut Run) -> Result<T, RunError>) -> T {
    try_serve(Patience::Full, action).unwrap_or_else(|| {
        match process::host() {
            Some(_) => eprintln!("error: a signal's handler needed kc's runtime while that was busy"),
            None => eprintln!("error: code compiled by kc ran on a thread that kc did not start it on"),
        }
        std::process::exit(1)
    })
}

/// For what can be left undone in a signal's handler.
fn notify(action: impl FnOnce(&mut Run) -> Result<(), RunError>) {
    if try_serve(Patience::Full, action).is_none() && process::host().is_none() {
        serve(|_| Ok(()));
    }
}

fn learn_locals(run: &mut Run) {
    run.learn_locals(CURRENT.get().map_or(0, |call| call.depth));
}

fn forget(start: usize) {
    try_serve(Patience::Full, |run| Ok(run.forget(start)));
}

fn extent_around(address: usize, object: Option<Range<usize>>) -> Extent {
    let [begin, end] = extent(address, object);
    Extent { begin, end }
}

/// This and the next are kept apart, so that neither saves the registers that the other needs.
#[inline(never)]
fn extent_of_local(address: usize) -> Extent {
    match stack::search(address) {
        Search::Found(object) => extent_around(address, Some(object)),
        Search::TooMany => extent_after_learning(address),
        Search::Elsewhere => extent_known_to_run(address),
    }
}

#[inline(never)]
fn extent_known_to_run(address: usize) -> Extent {
    let object = match CURRENT.get() {
        Some(call) => {
            // SAFETY: as in `try_serve`. This cannot fail.
            let run = unsafe { &mut *call.run };
            run.objects.reach(address, &mut run.lessons)
        }
        None => process::reach(address),
    };
    extent_around(address, object)
}

#[cold]
#[inline(never)]
fn extent_after_learning(address: usize) -> Extent {
    try_serve(Patience::IfIdle, |run| {
        learn_locals(run);
        Ok(())
    });
    extent_known_to_run(address)
}

fn try_serve<T: Copy>(patience: Patience, action: impl FnOnce(&mut Run) -> Result<T, RunError>) -> Option<T> {
    let Some(call) = CURRENT.get() else { return process::with_run(patience, action) };
    // SAFETY: `enter` holds the run's only other reference, and does not use it until host code is done.
    let ending = match catch_unwind(AssertUnwindSafe(|| action(unsafe { &mut *call.run }))) {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => Ending::Failed(error),
        Err(panic) => Ending::Panicked(panic),
    };
    // SAFETY: `enter` is still on the stack. Nothing in this frame or its caller's is left to drop, and the
    // caller of `Run::call` vouches for the frames between.
    unsafe {
        *call.ending = Some(ending);
        JumpPoint::from_raw(call.exit).long_jump(0)
    }
}

/// Has the current run `forget` a block, unless it cannot matter there. If that run is not the process's, the
/// process's forgets it too.
///
/// # Safety
///
/// The pointer must be null, or a live allocation.
unsafe fn end_block(pointer: *mut c_void, forget: impl FnOnce(&mut Run) -> Result<(), RunError>) {
    if pointer.is_null() {
        return;
    }
    // SAFETY: the caller's promise.
    unsafe {
        if has_current() {
            notify(forget);
            process::before_free(pointer);
        } else if heap::take_mark(pointer) || !heap::uses_marks() || process::is_anything_resident() {
            notify(forget);
        }
    }
}

/// Tracks what an allocator returned, unless that is null.
fn allocated(pointer: *mut c_void, size: usize) -> *mut c_void {
    if !pointer.is_null() && (has_current() || heap::is_worth_tracking(size, process::object_count())) {
        notify(|run| {
            // SAFETY: each caller has just asked for the padded size.
            unsafe { run.track_allocation(pointer, size) };
            Ok(())
        });
    }
    pointer
}

macro_rules! host_functions {
    ($(fn $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body
        )*

        /// The name and address of all that host code may import, for a JIT's symbol table.
        pub fn host_symbols() -> impl Iterator<Item = (&'static str, *const u8)> {
            [$((stringify!($name), $name as *const u8),)* ("kc_resident", process::RESIDENT.as_ptr().cast_const().cast())].into_iter()
        }
    };
}

host_functions! {
    fn kc_launch(kernel: u32, words: *const u64) {
        // SAFETY: host code lays out the words for this kernel, and states true footprints. `enter` is still
        // on the stack, and leaves its listener alone.
        serve(|run| unsafe {
            learn_locals(run);
            run.launch(kernel, |run, info| Ok(Job::of_nest(kernel, info, words, &run.objects)))?;
            if let Some(call) = CURRENT.get().filter(|_| run.gpu.is_some()) {
                (*call.listener).get_or_insert_with(Listener::new);
            }
            Ok(())
        })
    }

    fn kc_favours_gpu() -> u32 {
        let known = process::favours_gpu().filter(|_| !has_current());
        known.unwrap_or_else(|| serve(|run| Ok(run.favours_gpu()))).into()
    }

    fn kc_acquire(pointer: *mut c_void, begin: i64, end: i64, writes: u32) {
        notify(|run| run.acquire(pointer as usize, [begin, end], writes != 0))
    }

    fn kc_extent(pointer: *mut c_void) -> Extent {
        let address = pointer as usize;
        if stack::may_hold(address) { extent_of_local(address) } else { extent_known_to_run(address) }
    }

    fn kc_track(pointer: *mut c_void, size: i64) {
        stack::track(pointer as usize, size as usize)
    }

    fn kc_untrack(pointer: *mut c_void) {
        if stack::untrack(pointer as usize) {
            forget(pointer as usize)
        }
    }

    fn kc_stack_mark() -> *mut c_void {
        stack::depth() as *mut c_void
    }

    fn kc_stack_alloc(size: i64) -> *mut c_void {
        stack::allocate(size).unwrap_or_else(|error| serve(|_| Err(error))).cast()
    }

    fn kc_stack_release(mark: *mut c_void) {
        stack::release(mark as usize, forget)
    }

    fn kc_wait() {
        notify(Run::wait_for_gpu)
    }

    fn kc_synchronize() {
        notify(Run::acquire_everything)
    }

    fn kc_leave(address: *mut c_void) {
        if !process::host().is_some_and(|host| (host.owns_code)(address as usize)) {
            notify(Run::hand_over)
        }
    }

    fn kc_fail(site: u32, a: i64, b: i64) {
        serve(|_| Err(RunError::Fault { origin: None, fault: Fault { failed: 1, site, operands: [a, b] } }))
    }

    fn kc_print(site: u32, words: *const u64, count: u32) {
        // SAFETY: the kernel passes so many words.
        let operands = (0..count as usize).map(|at| unsafe { words.add(at).read() }).collect();
        cpu::print(PrintCall { site, operands });
    }

    fn kc_exit(status: c_int) {
        serve(|_| Err(RunError::Exit(status)))
    }

    fn kc_malloc(size: usize) -> *mut c_void {
        // SAFETY: any size may be asked for.
        allocated(unsafe { libc::malloc(heap::padded(size)) }, size)
    }

    fn kc_calloc(count: usize, size: usize) -> *mut c_void {
        let size = count.saturating_mul(size);
        // SAFETY: any size may be asked for.
        allocated(unsafe { libc::calloc(1, heap::padded(size)) }, size)
    }

    fn kc_aligned_alloc(alignment: usize, size: usize) -> *mut c_void {
        allocated(crate::system::allocate_aligned(alignment, heap::padded(size)), size)
    }

    fn kc_posix_memalign(result: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
        // SAFETY: as in C, the caller passes room for a pointer, which is set on success.
        unsafe {
            let status = libc::posix_memalign(result, alignment, heap::padded(size));
            if status == 0 {
                allocated(*result, size);
            }
            status
        }
    }

    fn kc_realloc(pointer: *mut c_void, size: usize) -> *mut c_void {
        // It is forgotten first, since another thread may be given its place at once.
        let forget = |run: &mut Run| {
            run.acquire(pointer as usize, [-UNBOUNDED, UNBOUNDED], true)?;
            run.forget(pointer as usize);
            Ok(())
        };
        let asked = if size == 0 && !pointer.is_null() { 0 } else { heap::padded(size) };
        // SAFETY: as in C, the caller passes null or a live allocation.
        unsafe {
            end_block(pointer, forget);
            allocated(libc::realloc(pointer, asked), size)
        }
    }

    fn kc_free(pointer: *mut c_void) {
        let forget = |run: &mut Run| {
            // Of an unknown object we cannot tell which bytes to forget, so none may be left to come home.
            let known = run.forget(pointer as usize);
            if known { Ok(()) } else { run.acquire(pointer as usize, [-UNBOUNDED, UNBOUNDED], true) }
        };
        // SAFETY: as in C, the caller passes null or a live allocation.
        unsafe {
            end_block(pointer, forget);
            libc::free(pointer)
        }
    }
}
