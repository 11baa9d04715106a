//! The cost model behind `auto`.
//!
//! Each launch has a running time on either processor, and a cost of getting there: transfers, compiling,
//! and starting the GPU. When the faster processor is not worth reaching for one launch, the launch stays
//! put and the time that it lost is noted. Once those losses add up to the cost of moving, it moves. That
//! is the ski-rental rule, which never takes more than twice as long as the best choice in hindsight. A
//! kernel that has to move again waits twice as long, so data that the host keeps pulling back settles.
//!
//! Every launch on the CPU is timed, and a few on the GPU, so a kernel that the model misjudges goes back.
//!
//! All times are in seconds. The constants are round figures for a desktop, and need only be roughly right.

use super::job::Job;
use super::mirrors::Mirrors;
use super::{Processor, Reason};
use crate::threads;
use crate::vulkan::DeviceKind;

/// Loading Vulkan and opening a device.
const START_UP: f64 = 0.25;
/// The driver's compiling of one pipeline.
const COMPILE: f64 = 0.02;
/// One queued dispatch and its barrier.
const DISPATCH: f64 = 4e-6;
/// Submitting work and hearing that it has finished.
const ROUND_TRIP: f64 = 30e-6;
const BUS_BYTES_PER_SECOND: f64 = 8e9;

/// One in so many of a kernel's launches on the GPU is timed, which drains the queue.
const TIMING_PERIOD: u64 = 256;
const MIN_TELLING_SECONDS: f64 = 10.0 * ROUND_TRIP;

/// One operation on one core, until the kernel has been measured.
const CORE_SECONDS_PER_OPERATION: f64 = 0.15e-9;
/// How many operations the guess above counts for, beside those that have been measured.
const WEIGHT_OF_GUESS: f64 = 1e6;
/// Less work than this is not shared between cores.
const MIN_SECONDS_PER_CORE: f64 = 20e-6;
/// A core, with its vectors and its clock, does the work of this many GPU lanes.
const LANES_PER_CORE: f64 = 16.0;

/// Nothing says how much a CUDA thread does, and the kernel was written for a GPU. It goes to one unless
/// it has both fewer threads and fewer bytes than these.
const MIN_GRID_THREADS: u64 = 1 << 14;
const MIN_GRID_BYTES: usize = 1 << 20;

/// What a kernel's earlier launches have shown.
#[derive(Default)]
pub(super) struct History {
    operations: f64,
    core_seconds: f64,
    /// The time lost by staying on the slower processor since it last moved.
    lost: f64,
    moves: i32,
    gpu_launches: u64,
    /// The time that the model gave the latest launch on the GPU.
    expected: f64,
    /// How many times longer than the model says it takes there, once that has been measured.
    gpu_error: Option<f64>,
}

/// The state of the GPU, as far as it bears on the cost of a launch.
pub(super) enum GpuState<'a> {
    /// Not opened yet. Holds the time that all kernels have lost for want of it.
    Closed {
        lost: &'a mut f64,
    },
    Open {
        kind: DeviceKind,
        mirrors: &'a Mirrors,
        compiled: bool,
    },
}

/// The time of a launch on one processor, and of getting it there.
#[derive(Clone, Copy, Debug)]
struct Cost {
    running: f64,
    moving: f64,
}

impl History {
    pub fn record_cpu_time(&mut self, work: u64, core_seconds: f64) {
        self.operations += work as f64;
        self.core_seconds += core_seconds;
    }

    /// Counts a launch on the GPU, and says whether to time it. The first also moves data and compiles.
    pub fn wants_gpu_time(&mut self) -> bool {
        self.gpu_launches += 1;
        self.expected > 0.0 && self.gpu_launches % TIMING_PERIOD == 2
    }

    /// Learns from the time between submitting the latest launch alone and hearing of its end.
    pub fn record_gpu_time(&mut self, seconds: f64) {
        // So short a time says more about the driver than about the kernel.
        self.gpu_error = (seconds > MIN_TELLING_SECONDS).then(|| (seconds - ROUND_TRIP) / self.expected);
    }

    /// Picks the processor for a job. `reduces` says whether the host will wait for its result.
    pub fn choose(&mut self, job: &Job, reduces: bool, gpu: GpuState<'_>) -> (Processor, Reason) {
        let bytes: usize = job.pointers().map(|pointer| pointer.touched.len()).sum();
        if job.is_grid() {
            let tiny = job.parallelism() < MIN_GRID_THREADS && bytes < MIN_GRID_BYTES;
            return match gpu {
                GpuState::Closed { .. } if tiny => (Processor::Cpu, Reason::NotWorthMoving),
                _ => (Processor::Gpu, Reason::Faster),
            };
        }
        let per_operation = (self.core_seconds + WEIGHT_OF_GUESS * CORE_SECONDS_PER_OPERATION)
            / (self.operations + WEIGHT_OF_GUESS);
        let core_seconds = job.work as f64 * per_operation;
        let parallelism = job.parallelism() as f64;
        let cores = (core_seconds / MIN_SECONDS_PER_CORE).min(parallelism);
        let cores = if cores > 1.0 { cores.min(threads::available() as f64) } else { 1.0 };

        let (lanes, bytes_per_second) = match gpu {
            GpuState::Closed { .. } | GpuState::Open { kind: DeviceKind::Discrete, .. } => (8192.0, 400e9),
            GpuState::Open { .. } => (512.0, 40e9),
        };
        let busy =
            (core_seconds * LANES_PER_CORE / parallelism.min(lanes)).max(bytes as f64 / bytes_per_second);
        self.expected = busy;
        let busy = busy * self.gpu_error.unwrap_or(1.0);
        let (to_host, to_device) = moving_costs(job, &gpu);
        let cpu = Cost { running: core_seconds / cores, moving: to_host };
        let on_gpu = Cost { running: busy + if reduces { ROUND_TRIP } else { DISPATCH }, moving: to_device };

        if let GpuState::Closed { lost } = gpu
            && on_gpu.running < cpu.running
        {
            *lost += cpu.running - on_gpu.running;
            if *lost < START_UP + on_gpu.moving {
                self.lost += cpu.running - on_gpu.running;
                return (Processor::Cpu, Reason::NotWorthMoving);
            }
        }
        self.settle(cpu, on_gpu)
    }

    fn settle(&mut self, cpu: Cost, gpu: Cost) -> (Processor, Reason) {
        let ((faster, fast), (slower, slow)) = if gpu.running < cpu.running {
            ((Processor::Gpu, gpu), (Processor::Cpu, cpu))
        } else {
            ((Processor::Cpu, cpu), (Processor::Gpu, gpu))
        };
        let (saving, price) = (slow.running - fast.running, fast.moving - slow.moving);
        if saving < price {
            self.lost += saving;
            if self.lost < price * 2_f64.powi(self.moves) {
                return (slower, Reason::NotWorthMoving);
            }
            self.moves += 1;
            self.lost = 0.0;
        }
        (faster, Reason::Faster)
    }
}

/// The time to get a job ready on the host, and on the device. What it writes there must come back one day.
fn moving_costs(job: &Job, gpu: &GpuState<'_>) -> (f64, f64) {
    let residence = |range| match gpu {
        GpuState::Open { mirrors, .. } => mirrors.residence(range),
        GpuState::Closed { .. } => (0, 0),
    };
    let (mut to_host, mut to_device) = (0, 0);
    for pointer in job.pointers() {
        let (on_device, only_on_device) = residence(&pointer.touched);
        to_host += only_on_device;
        to_device += if pointer.overwrites { 0 } else { pointer.touched.len() - on_device };
        to_device += pointer.written.len() - residence(&pointer.written).1;
    }
    let transfer =
        |bytes: usize| if bytes == 0 { 0.0 } else { ROUND_TRIP + bytes as f64 / BUS_BYTES_PER_SECOND };
    let compiled = matches!(gpu, GpuState::Open { compiled: true, .. });
    (transfer(to_host), transfer(to_device) + if compiled { 0.0 } else { COMPILE })
}

#[cfg(test)]
mod tests {
    use super::super::job::{Argument, Bounds, Pointer};
    use super::super::{Form, Variant};
    use super::*;

    /// A nest that updates `count` floats in place.
    fn update(count: u32, work: u64) -> Job {
        let all = 64..64 + 4 * count as usize;
        let bounds = Bounds::Object(all.clone());
        let pointer = Pointer { address: 64, bounds, touched: all.clone(), written: all, overwrites: false };
        Job {
            variant: Variant::new(0, Form::Trusting),
            counts: [count, 1, 1],
            work: u64::from(count) * work,
            arguments: [Argument::Pointer(pointer)].into_iter().collect(),
            globals: Vec::new(),
            results: std::ptr::null_mut(),
        }
    }

    /// How many launches stay on the CPU before the GPU is opened, if it is within `limit`.
    fn launches_before_opening(job: &Job, limit: usize) -> Option<usize> {
        let (mut history, mut lost) = (History::default(), 0.0);
        (0..limit)
            .find(|_| history.choose(job, false, GpuState::Closed { lost: &mut lost }).0 == Processor::Gpu)
    }

    #[test]
    fn the_gpu_is_opened_only_once_it_would_have_paid() {
        assert_eq!(launches_before_opening(&update(100, 10), 100_000), None);
        assert_eq!(launches_before_opening(&update(1 << 24, 1 << 20), 1), Some(0));
        assert!(
            launches_before_opening(&update(1 << 20, 100), 100_000).is_some_and(|launches| launches > 10)
        );
    }

    #[test]
    fn a_kernel_that_proves_slower_on_the_gpu_goes_back() {
        let (job, mirrors, mut history) = (update(1 << 20, 1 << 14), Mirrors::default(), History::default());
        let place = |history: &mut History| {
            history
                .choose(
                    &job,
                    false,
                    GpuState::Open { kind: DeviceKind::Discrete, mirrors: &mirrors, compiled: true },
                )
                .0
        };
        let timed = [(); 3].map(|()| place(&mut history) == Processor::Gpu && history.wants_gpu_time());
        assert_eq!(timed, [false, true, false]);
        history.record_gpu_time(100.0);
        assert_eq!(place(&mut history), Processor::Cpu);
    }

    #[test]
    fn data_that_keeps_coming_back_stops_moving() {
        let (cpu, gpu) = (Cost { running: 1.0, moving: 0.0 }, Cost { running: 0.0, moving: 4.0 });
        let mut history = History::default();
        let moves = (0..1000).filter(|_| history.settle(cpu, gpu).0 == Processor::Gpu).count();
        assert_eq!(moves, 7);
    }

    #[test]
    fn a_tiny_nest_follows_its_data() {
        let (cpu, gpu) =
            (Cost { running: 1e-7, moving: ROUND_TRIP }, Cost { running: DISPATCH, moving: 0.0 });
        assert_eq!(History::default().settle(cpu, gpu), (Processor::Gpu, Reason::NotWorthMoving));
    }
}
