//! The contract between compiled host code, CPU kernels and the runtime.
//!
//! Host code imports the C functions below. They act on the calling thread's current run. One that
//! fails does not return: it ends the run with the error.
//!
//! | Function | Meaning |
//! |---|---|
//! | `void kc_launch(uint32_t kernel, const uint64_t *words)` | Runs a nest; see [`LaunchHeader`] |
//! | `uint32_t kc_favours_gpu(void)` | Whether to launch even a nest that is too small to repay it on the CPU |
//! | `void kc_acquire(void *p, int64_t begin, int64_t end, uint32_t writes)` | Makes those bytes around `p` valid on the host; [`UNBOUNDED`] offsets stop at the ends of its object |
//! | `Extent kc_extent(void *p)` | The offsets from `p` to the ends of its object: [`UNBOUNDED`] if unknown, 0 if `p` is null |
//! | `void kc_track(void *p, int64_t size)`, `kc_untrack(void *p)` | An object's life begins, or ends |
//! | `void *kc_stack_mark(void)`, `kc_stack_alloc(int64_t size)`, `kc_stack_release(void *mark)` | Tracked memory for variable-length and large local arrays |
//! | `void kc_wait(void)` | Waits for queued work and moves no data, before a timer or `printf` |
//! | `void kc_synchronize(void)` | Waits for queued work and brings all data home, before foreign code runs |
//! | `void kc_leave(void *code)` | The same, unless the code that is about to run is in one of kc's objects |
//! | `void kc_fail(uint32_t site, int64_t a, int64_t b)` | A check failed |
//! | `void kc_print(uint32_t site, const uint64_t *words, uint32_t count)` | A CPU kernel's `printf`; the only one that kernels call |
//! | `kc_malloc`, `kc_calloc`, `kc_realloc`, `kc_aligned_alloc`, `kc_posix_memalign`, `kc_free`, `kc_exit` | As in C, with objects tracked |
//!
//! It skips `kc_acquire`, `kc_wait`, `kc_synchronize` and `kc_leave` while `uint32_t kc_resident` is 0. An object
//! file also calls `void kc_register(UnitRecord *)` before `main`, and announces MPI's messages to
//! `kc_mpi_message` and `kc_mpi_complete`.

use serde::{Deserialize, Serialize};

/// The distance to the end of an object of unknown size; its start is at `-UNBOUNDED`.
pub const UNBOUNDED: i64 = 1 << 61;

/// The most bytes of shared memory that a block of a built program has on the CPU: as many as on Volta.
pub const CPU_SHARED_BYTES: u32 = 96 << 10;

/// The offsets from a pointer to the ends of its object. It is returned in two registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Extent {
    /// 0 or less.
    pub begin: i64,
    /// 0 or more.
    pub end: i64,
}

/// The first failed check of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Fault {
    /// 0 until a check fails.
    pub failed: u32,
    /// The check's index among the module's sites, or [`Fault::LOOP_CUT_SHORT`].
    pub site: u32,
    /// Two numbers whose meaning the site gives.
    pub operands: [i64; 2],
}

impl Fault {
    /// The site that says that the driver cut a loop short.
    pub const LOOP_CUT_SHORT: u32 = u32::MAX;
}

/// The first words of a launch. One word follows for each scalar parameter (its bits, zero-extended)
/// and one [`PointerArgument`] for each pointer, in order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LaunchHeader {
    /// Trip counts below 2^31, fastest-varying first. Nothing runs unless all are positive.
    pub counts: [i64; 3],
    /// An estimate of the operations in one iteration.
    pub work: i64,
    /// Receives one word for each accumulator, unless nothing runs.
    pub results: *mut u64,
}

/// A pointer, with the byte offsets from it that the launch's predictable accesses stay within.
/// A range whose end is not past its start is empty.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PointerArgument {
    /// The host address.
    pub address: *mut u8,
    /// Read or written.
    pub touched: [i64; 2],
    /// Written.
    pub written: [i64; 2],
}

/// How a nest uses one pointer parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PointerUse {
    /// Some read may fall outside `touched`, so the whole object must be at hand.
    pub reads_anywhere: bool,
    /// Some write may fall outside `written`.
    pub writes_anywhere: bool,
    /// Every byte of `written` is written and nothing is read, so none of it need be uploaded.
    pub overwrites: bool,
    /// Both ends of each range are certainly accessed, so it may stand in for an unknown extent.
    pub exact: bool,
}

/// One parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Parameter {
    /// A number.
    Scalar,
    /// An address.
    Pointer(PointerUse),
}

/// A nest compiled for the CPU: runs the iterations `range[axis][0]..range[axis][1]`.
///
/// `arguments` holds one word for each scalar, and three for each pointer: its address and its two
/// extents. `accumulators` receives one word for each, starting from the identity.
pub type CpuNest = unsafe extern "C" fn(
    arguments: *const u64,
    range: *const [[u32; 2]; 3],
    accumulators: *mut u64,
    fault: *mut Fault,
);

/// Combines the accumulators of `other` into `accumulators`.
pub type CpuCombine = unsafe extern "C" fn(accumulators: *mut u64, other: *const u64);

/// What an object file tells the runtime about itself.
#[derive(Debug)]
#[repr(C)]
pub struct UnitRecord {
    /// Set by the runtime. Host code adds it to its kernels' numbers.
    pub first_kernel: u32,
    /// Likewise, for its sites.
    pub first_site: u32,
    /// The x86-64 level that its code needs, from 1 to 4; 0 on other machines.
    pub level: u64,
    /// Where its machine code starts and ends.
    pub code: [usize; 2],
    /// Its kernels and sites, encoded.
    pub bundle: *const u8,
    /// In bytes.
    pub bundle_len: usize,
    /// The address and size of each function or variable that the runtime must know. A function has size 0.
    pub symbols: *const [usize; 2],
    /// How many there are.
    pub symbol_count: usize,
}

/// The level of this machine, as the x86-64 psABI counts them; 0 on other machines.
pub fn machine_level() -> u8 {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
        }
        let levels = [
            has!("cmpxchg16b" "popcnt" "sse3" "sse4.1" "sse4.2" "ssse3"),
            has!("avx" "avx2" "bmi1" "bmi2" "fma" "lzcnt"),
            has!("avx512f" "avx512dq" "avx512vl"),
        ];
        1 + levels.into_iter().take_while(|&has| has).count() as u8
    }
    #[cfg(not(target_arch = "x86_64"))]
    0
}
