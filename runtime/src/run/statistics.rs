//! What a run did: where each kernel ran and why, and what travelled.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Processor;

/// What a run has done since its statistics were last taken.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    /// Kernel dispatches. On the GPU, a reduction or a split launch makes more than one.
    pub launches: u64,
    /// Bytes sent to the GPU.
    pub bytes_uploaded: u64,
    /// Bytes fetched from it.
    pub bytes_downloaded: u64,
    /// One entry for each kernel and each processor that ran it, in the order of the kernels' numbers.
    pub kernels: Vec<KernelStatistics>,
}

/// The launches of one kernel on one processor.
#[derive(Clone, Debug)]
pub struct KernelStatistics {
    /// The kernel's number.
    pub kernel: u32,
    /// Where they ran.
    pub processor: Processor,
    /// Why the last of them ran there.
    pub reason: Reason,
    /// How many there were.
    pub launches: u64,
    /// Their total time. The GPU's is measured only while [timing](super::Run::set_timing) is on.
    pub time: Duration,
    /// Bytes sent to the GPU for them.
    pub bytes_uploaded: u64,
    /// Bytes fetched from arrays that they were the last to write, and their reductions' results.
    pub bytes_downloaded: u64,
    /// If the program has a [reference](super::Program::reference), each output's largest error.
    pub errors: Vec<super::Difference>,
}

impl Statistics {
    pub(super) fn on_gpu(&mut self, kernel: u32) -> Option<&mut KernelStatistics> {
        let at = self.kernels.binary_search_by_key(&(kernel, Processor::Gpu), |it| (it.kernel, it.processor));
        self.kernels.get_mut(at.ok()?)
    }
}

/// Why a launch ran where it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The run's options named that processor.
    Requested,
    /// It was expected to be faster there.
    Faster,
    /// The other processor would be faster, but not by enough to move the data or start the GPU.
    NotWorthMoving,
    /// No hardware GPU could be opened, for this reason.
    NoGpu(Arc<str>),
    /// Nothing says how much memory lies behind the pointer parameter with this index.
    UnknownExtent(usize),
    /// The GPU cannot take it, for this reason.
    Refused(Arc<str>),
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Requested => f.write_str("this device was asked for"),
            Reason::Faster => f.write_str("it should be faster here"),
            Reason::NotWorthMoving => f.write_str("moving the work would cost more than it saves"),
            Reason::NoGpu(why) => write!(f, "there is no GPU: {why}"),
            Reason::UnknownExtent(_) => f.write_str("it uses an array of unknown size"),
            Reason::Refused(why) => write!(f, "the GPU cannot run it: {why}"),
        }
    }
}

/// How far a run has come. Clones share the count.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<AtomicU64>);

impl Progress {
    /// The nests and kernels launched so far.
    pub fn launches(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(super) fn add_launch(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}
