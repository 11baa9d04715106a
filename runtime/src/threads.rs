//! The process's worker threads, started when work first needs them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Kernels keep their private arrays on the stack. Only the pages that they touch cost anything.
const STACK_BYTES: usize = 64 << 20;

const POLLING_TIME: Duration = Duration::from_micros(100);

static ABANDONED: AtomicBool = AtomicBool::new(false);

/// Stops using the workers, which the child of a `fork` does not have.
pub(crate) fn abandon() {
    ABANDONED.store(true, Relaxed);
}

/// The pool, unless the system refuses to start threads.
pub(crate) fn pool() -> Option<&'static ThreadPool> {
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let builder =
        || ThreadPoolBuilder::new().stack_size(STACK_BYTES).thread_name(|index| format!("kc-{index}"));
    (!ABANDONED.load(Relaxed)).then(|| POOL.get_or_init(|| builder().build().ok()).as_ref())?
}

/// How many threads can work at once. Asking starts none.
pub(crate) fn available() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Runs `task(0)` to `task(count - 1)`, starting them in order, and returns how many threads shared them.
///
/// The calling thread works too, and never waits for a sleeping worker to wake.
pub(crate) fn share_out(count: usize, task: impl Fn(usize) + Sync) -> usize {
    let next = AtomicUsize::new(0);
    let work =
        || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < count).for_each(&task);
    let Some(pool) = (count > 1).then(pool).flatten() else {
        work();
        return 1;
    };
    // SAFETY: the offer is withdrawn before `work` ends, even by a panic, and that waits for all who took it up.
    let offer =
        Offer(Arc::new(RwLock::new(Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(&work) }))));
    let threads = pool.current_num_threads().min(count);
    for _ in 1..threads {
        let offered = offer.0.clone();
        pool.spawn(move || {
            offered.read().unwrap_or_else(PoisonError::into_inner).iter().for_each(|work| work())
        });
    }
    work();
    threads
}

type Work<'a> = &'a (dyn Fn() + Sync);

/// Work that any worker may join until this is dropped. One that wakes too late finds nothing.
struct Offer(Arc<RwLock<Option<Work<'static>>>>);

impl Drop for Offer {
    fn drop(&mut self) {
        // A worker's last task is usually over sooner than this thread could sleep and wake.
        let start = Instant::now();
        while self.0.try_write().is_err() && start.elapsed() < POLLING_TIME {
            std::hint::spin_loop();
        }
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
