//! Runs a job on the host's cores.
//!
//! The job is cut into boxes by its size alone, and their results are combined in order, so a reduction
//! gives the same bits whatever the number of threads.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use kc_interface::host::Fault;
use smallvec::SmallVec;

use super::CpuCode;
use super::job::{Argument, Job};
use crate::threads;
use crate::vulkan::PrintCall;

/// A box has at least this many operations: about what it costs to wake a thread.
const MIN_BOX_WORK: u64 = 1 << 17;

/// Each box has some set-up, so only a long job is cut finely enough for the largest machines.
const MOST_BOXES: u64 = 64;
const LONG_JOB_WORK: u64 = 1 << 30;
const MOST_BOXES_OF_LONG_JOB: u64 = 256;

/// A division of a job's iterations into boxes, numbered with axis 0 varying fastest.
struct Boxes {
    counts: [u32; 3],
    tile: [u32; 3],
    /// How many boxes lie along each axis.
    parts: [u64; 3],
}

impl Boxes {
    /// Cuts the slowest axes first, so that boxes keep whole rows where they can.
    fn new(counts: [u32; 3], tile: [u32; 3], work: u64) -> Boxes {
        let most = if work < LONG_JOB_WORK { MOST_BOXES } else { MOST_BOXES_OF_LONG_JOB };
        let mut wanted = (work / MIN_BOX_WORK).clamp(1, most);
        let mut parts = [1; 3];
        for axis in (0..3).rev() {
            parts[axis] = wanted.min(counts[axis].div_ceil(tile[axis]).into());
            wanted = wanted.div_ceil(parts[axis]);
        }
        Boxes { counts, tile, parts }
    }

    fn len(&self) -> usize {
        self.parts.iter().product::<u64>() as usize
    }

    fn get(&self, index: usize) -> [[u32; 2]; 3] {
        let mut rest = index as u64;
        std::array::from_fn(|axis| {
            let (count, tile, parts) =
                (u64::from(self.counts[axis]), u64::from(self.tile[axis]), self.parts[axis]);
            let part = rest % parts;
            rest /= parts;
            [part, part + 1].map(|edge| (count.div_ceil(tile) * edge / parts * tile).min(count) as u32)
        })
    }
}

/// How a job went.
pub(super) struct Outcome {
    /// How many threads shared it.
    pub threads: usize,
    /// That of the earliest box that failed.
    pub fault: Option<Fault>,
    /// What the boxes up to that one printed, in their order.
    pub printed: Vec<PrintCall>,
}

thread_local! {
    /// What this thread's current box has printed.
    static PRINTED: RefCell<Vec<PrintCall>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn print(call: PrintCall) {
    PRINTED.with_borrow_mut(|calls| calls.push(call));
}

/// Runs the job.
///
/// # Safety
///
/// The code must be the job's variant, and all that it touches must be current on the host.
pub(super) unsafe fn run(code: &CpuCode, job: &Job, accumulators: usize) -> Outcome {
    let words = argument_words(job);
    let boxes = Boxes::new(job.counts, code.tile, job.work);
    // Atomic only so that the threads may share the vector: each box has words of its own.
    let partials: SmallVec<[AtomicU64; 4]> =
        (0..boxes.len() * accumulators).map(|_| AtomicU64::new(0)).collect();
    let partial = |index: usize| partials[index * accumulators..].as_ptr().cast::<u64>().cast_mut();
    let events = Mutex::new(BTreeMap::new());
    let first_failed = AtomicU64::new(u64::MAX);

    let threads = threads::share_out(boxes.len(), |index| {
        if first_failed.load(Relaxed) < index as u64 {
            return;
        }
        let mut fault = Fault::default();
        // SAFETY: the caller vouches for the code and its memory, and the boxes of a nest do not conflict.
        unsafe { (code.run)(words.as_ptr(), &boxes.get(index), partial(index), &mut fault) };
        let (fault, printed) = ((fault.failed != 0).then_some(fault), PRINTED.take());
        if fault.is_some() {
            first_failed.fetch_min(index as u64, Relaxed);
        }
        if fault.is_some() || !printed.is_empty() {
            events.lock().unwrap_or_else(PoisonError::into_inner).insert(index, (fault, printed));
        }
    });
    let mut outcome = Outcome { threads, fault: None, printed: Vec::new() };
    for (fault, printed) in events.into_inner().unwrap_or_else(PoisonError::into_inner).into_values() {
        outcome.printed.extend(printed);
        if fault.is_some() {
            return Outcome { fault, ..outcome };
        }
    }
    if let Some(combine) = code.combine {
        // SAFETY: each box has filled in its words, and the job has room for the results.
        unsafe {
            (1..boxes.len()).for_each(|index| combine(partial(0), partial(index)));
            job.results.copy_from_nonoverlapping(partial(0), accumulators);
        }
    }
    outcome
}

fn argument_words(job: &Job) -> SmallVec<[u64; 32]> {
    let mut words = SmallVec::new();
    for argument in &job.arguments {
        match argument {
            Argument::Scalar(bits) => words.push(*bits),
            Argument::Pointer(pointer) => {
                words.push(pointer.address as u64);
                words.extend(pointer.extent().map(|offset| offset as u64));
            }
        }
    }
    if job.is_grid() {
        words.extend(job.counts.map(u64::from));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_cover_every_iteration_once_and_start_on_tiles() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let counts = [random.u32(1..40), random.u32(1..12), random.u32(1..5)];
            let tile = [1 << random.u32(0..5), random.u32(1..5), 1];
            let boxes = Boxes::new(counts, tile, 1 << random.u32(10..34));
            let mut visits = vec![0; (counts[0] * counts[1] * counts[2]) as usize];
            for [xs, ys, zs] in (0..boxes.len()).map(|index| boxes.get(index)) {
                assert!(xs[0] < xs[1] && ys[0] < ys[1] && zs[0] < zs[1]);
                assert_eq!([xs[0] % tile[0], ys[0] % tile[1]], [0, 0]);
                for row in (zs[0]..zs[1]).flat_map(|z| (ys[0]..ys[1]).map(move |y| z * counts[1] + y)) {
                    (xs[0]..xs[1]).for_each(|x| visits[(row * counts[0] + x) as usize] += 1);
                }
            }
            assert!(visits.iter().all(|&count| count == 1));
        }
    }

    #[test]
    fn tiny_work_is_one_box() {
        assert_eq!(Boxes::new([100, 100, 1], [1; 3], 100_000).len(), 1);
    }
}
