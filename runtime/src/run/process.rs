//! The one run that serves all the threads of a built program.
//!
//! Host code that no [`Run::call`] has entered finds its run here. Threads take turns at it, and a failure
//! ends the process, since there is no caller to return it to.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, TryLockError};

use super::lessons::Lessons;
use super::{Reason, Run, RunError};

/// What the process's run needs from the library that is linked into the program.
#[derive(Clone, Copy)]
pub struct Host {
    /// Makes the run, when it is first needed. Its program must be usable from any thread.
    pub start: fn() -> Result<Run, RunError>,
    /// Ends the process.
    pub fail: fn(RunError) -> !,
    /// Whether code at this address asks for memory before it touches it, as kc's does.
    pub owns_code: fn(usize) -> bool,
    /// Whether every `free` and `realloc` in the process first calls [`before_free`].
    pub sees_frees: bool,
}

/// While this is 0 all memory is the host's, and compiled code skips its requests. Bit 0 is the process's run,
/// and the other bits count the [listeners](Listener).
#[unsafe(export_name = "kc_resident")]
pub(super) static RESIDENT: AtomicU32 = AtomicU32::new(0);

struct Shared(Option<Run>);

// SAFETY: `Host::start` promises it of the program, and the rest of a run is bound to no thread.
unsafe impl Send for Shared {}

static HOST: OnceLock<Host> = OnceLock::new();
static RUN: Mutex<Shared> = Mutex::new(Shared(None));

/// How many living threads have run compiled code that needed the run.
static THREADS: AtomicU32 = AtomicU32::new(0);

struct Member;

impl Drop for Member {
    fn drop(&mut self) {
        THREADS.fetch_sub(1, Ordering::Relaxed);
    }
}

thread_local! {
    static MEMBER: Member = {
        THREADS.fetch_add(1, Ordering::Relaxed);
        Member
    };
    /// Whether this thread has the run. A signal's handler must then do without.
    static INSIDE: Cell<bool> = const { Cell::new(false) };
    /// Held across `fork`, so that the child's copy of the run is whole.
    static FORKING: Cell<Option<MutexGuard<'static, Shared>>> = const { Cell::new(None) };
}

/// Gives the process a run. Only the first call counts.
pub fn install(host: Host) {
    if HOST.set(host).is_ok() {
        // SAFETY: the handlers are functions of this library, which is never unloaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork_in_child)) };
    }
}

pub(super) fn host() -> Option<&'static Host> {
    HOST.get()
}

/// When to give up on getting the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Start it if need be, and wait for other threads.
    Full,
    /// Give up if it has not started.
    IfStarted,
    /// Give up if another thread has it.
    IfIdle,
}

/// Does `action` with the process's run, and ends the process if that fails. Gives `None` if `patience` runs
/// out, if no host is installed, or if this thread is in the run already.
pub fn with_run<T>(patience: Patience, action: impl FnOnce(&mut Run) -> Result<T, RunError>) -> Option<T> {
    let host = host()?;
    if INSIDE.replace(true) {
        return None;
    }
    // The program may be about to read it.
    let errno = crate::system::errno();
    // SAFETY: the C library gives each thread a valid place for its `errno`.
    let saved = unsafe { *errno };
    if patience != Patience::IfStarted {
        _ = MEMBER.try_with(|_| ());
    }
    let shared = match RUN.try_lock() {
        Err(TryLockError::WouldBlock) if patience == Patience::IfIdle => None,
        Ok(shared) => Some(shared),
        Err(_) => Some(lock()),
    };
    let result = shared.filter(|it| it.0.is_some() || patience != Patience::IfStarted).map(|mut shared| {
        let run = match shared.0 {
            Some(ref mut run) => run,
            None => shared.0.insert((host.start)()?),
        };
        run.has_company = THREADS.load(Ordering::Relaxed) > 1;
        let result = action(run).or_else(|error| run.finish(Err(error)));
        FAVOURS_GPU.store(run.favours_gpu(), Ordering::Relaxed);
        STARTED.store(true, Ordering::Release);
        VERSION.store(run.objects.version, Ordering::Relaxed);
        OBJECTS.store(run.objects.count(), Ordering::Relaxed);
        publish(run.has_launched || (!host.sees_frees && !run.heap.is_empty()));
        result
    });
    INSIDE.set(false);
    // SAFETY: as above.
    unsafe { *errno = saved };
    result.map(|result| result.unwrap_or_else(|error| (host.fail)(error)))
}

static STARTED: AtomicBool = AtomicBool::new(false);
static FAVOURS_GPU: AtomicBool = AtomicBool::new(false);

/// What the run would say, once it has started. Each tiny loop asks, so this takes no lock.
pub(super) fn favours_gpu() -> Option<bool> {
    STARTED.load(Ordering::Acquire).then(|| FAVOURS_GPU.load(Ordering::Relaxed))
}

/// The version of the run's objects. A thread that is given a pointer has seen every change before that.
static VERSION: AtomicU64 = AtomicU64::new(0);

/// The object that a pointer may reach. Each thread has lessons of its own, and none waits for another's nest
/// just to learn a size.
#[inline]
pub(super) fn reach(address: usize) -> Option<Range<usize>> {
    thread_local!(static LESSONS: RefCell<Lessons> = const { RefCell::new(Lessons::NONE) });
    let study = || with_run(Patience::IfIdle, |run| Ok(run.objects.study(address)));
    LESSONS
        .with(|lessons| lessons.try_borrow_mut().ok()?.reach(address, VERSION.load(Ordering::Relaxed), study))
}

static OBJECTS: AtomicUsize = AtomicUsize::new(0);

/// How many objects the run knew when it was last used.
pub(super) fn object_count() -> usize {
    OBJECTS.load(Ordering::Relaxed)
}

fn lock() -> MutexGuard<'static, Shared> {
    RUN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn publish(is_resident: bool) {
    if (RESIDENT.load(Ordering::Relaxed) & 1 == 1) != is_resident {
        RESIDENT.fetch_xor(1, Ordering::Release);
    }
}

pub(super) fn is_anything_resident() -> bool {
    RESIDENT.load(Ordering::Acquire) != 0
}

/// While one lives, compiled code makes its requests.
pub(super) struct Listener(());

impl Listener {
    pub(super) fn new() -> Listener {
        RESIDENT.fetch_add(2, Ordering::Relaxed);
        Listener(())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        RESIDENT.fetch_sub(2, Ordering::Relaxed);
    }
}

/// Keeps compiled code making its requests while `work` calls it under some other run.
pub fn with_requests<T>(work: impl FnOnce() -> T) -> T {
    let _listener = Listener::new();
    work()
}

/// Tells the run that foreign code is about to free or move an allocation.
///
/// # Safety
///
/// The pointer must be null, or a live allocation of the C library's.
pub unsafe fn before_free(pointer: *mut std::ffi::c_void) {
    // SAFETY: the caller's promise.
    if unsafe { super::heap::take_mark(pointer) } {
        with_run(Patience::IfStarted, |run| Ok(run.forget(pointer as usize)));
    }
}

extern "C" fn before_fork() {
    // A driver may start a helper process while this thread has the run.
    FORKING.set((!INSIDE.get()).then(lock));
}

extern "C" fn after_fork() {
    FORKING.take();
}

/// Neither a device nor the workers survive a `fork`. It is foreign code, so all data was brought home first.
extern "C" fn after_fork_in_child() {
    crate::threads::abandon();
    if let Some(Shared(Some(run))) = FORKING.take().as_deref_mut()
        && let Some(gpu) = run.gpu.take()
    {
        std::mem::forget(gpu);
        run.no_gpu = Some(Reason::NoGpu("it belongs to the process that this one was forked from".into()));
    }
}
