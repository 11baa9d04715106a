//! The run that compiled host code talks to.

mod adopt;
mod calls;
mod cost;
mod cpu;
mod error;
mod format;
mod gpu;
mod heap;
mod job;
mod launch;
mod lessons;
mod loans;
mod mirrors;
mod objects;
mod originals;
pub mod process;
mod program;
mod report;
mod route;
mod shape;
mod stack;
mod statistics;
mod verify;

use std::collections::BTreeSet;
use std::sync::Arc;

use kc_interface::host::UNBOUNDED;

pub use calls::host_symbols;
pub use error::RunError;
pub use job::GridLaunch;
pub use program::{
    BoxError, CpuCode, Dispatch, Form, Given, GlobalUse, GpuCode, KernelInfo, LaunchFacts, Processor,
    Program, Refusal, Variant,
};
pub use report::{DeviceReport, NestReport, Report};
pub use statistics::{KernelStatistics, Progress, Reason, Statistics};
pub use verify::{Difference, Output, Reference};

use crate::vulkan::{self, Device, DeviceInfo, DeviceOptions};
use calls::Ending;
use gpu::{ALL, Gpu};
use job::Job;
use launch::KernelState;
use lessons::Lessons;
use objects::{Objects, intersect, offset_range};

/// Where kernels should run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// On a hardware GPU where that pays, and otherwise on the CPU. Vulkan is not loaded until it would pay.
    #[default]
    Auto,
    /// On a Vulkan device, however small they are.
    Vulkan,
    /// On the CPU.
    Cpu,
}

/// How to set up a [`Run`].
#[derive(Clone, Copy, Debug, Default)]
pub struct RunOptions {
    /// Where kernels should run.
    pub device: DeviceChoice,
    /// Which Vulkan device to open, when one is needed.
    pub vulkan: DeviceOptions,
}

impl std::str::FromStr for RunOptions {
    type Err = &'static str;

    /// Reads a device's name: `auto`, `cpu`, `vulkan` or `vulkan:N`.
    fn from_str(text: &str) -> Result<RunOptions, Self::Err> {
        let (device, index) = match text {
            "auto" => (DeviceChoice::Auto, None),
            "cpu" => (DeviceChoice::Cpu, None),
            "vulkan" => (DeviceChoice::Vulkan, None),
            _ => {
                let index = text.strip_prefix("vulkan:").and_then(|index| index.parse().ok());
                (DeviceChoice::Vulkan, Some(index.ok_or("expected auto, vulkan, vulkan:N or cpu")?))
            }
        };
        Ok(RunOptions { device, vulkan: DeviceOptions { index, ..DeviceOptions::default() } })
    }
}

/// The state that a program's calls share: its objects, its compiled kernels and its device.
///
/// Data stays where it was last used, from one [call](Run::call) to the next. Between calls,
/// [`fetch`](Run::fetch) tracked memory before using it, or [`synchronize`](Run::synchronize) all of it.
pub struct Run {
    options: RunOptions,
    objects: Objects,
    lessons: Box<Lessons>,
    /// The starts of the allocations that foreign code could free without our knowing.
    heap: BTreeSet<usize>,
    /// Whether the GPU may have been used since everything was last brought home.
    has_launched: bool,
    /// Whether other threads of the program may be using memory during a launch.
    has_company: bool,
    loans: Vec<loans::Loan>,
    /// Indexed by kernel number.
    kernels: Vec<Option<Box<KernelState>>>,
    gpu: Option<Gpu>,
    /// Set once opening a GPU has failed.
    no_gpu: Option<Reason>,
    /// The seconds that a GPU would have saved so far, while none is open.
    lost_without_gpu: f64,
    /// Where the latest launch ran.
    latest: Processor,
    timing: bool,
    queueing: bool,
    progress: Progress,
    /// The device's count of dispatches when statistics were last taken.
    dispatches_reported: u64,
    program: Arc<dyn Program>,
}

impl Run {
    /// Starts a run. A device that is demanded is opened now.
    pub fn new(program: Arc<dyn Program>, options: RunOptions) -> Result<Run, RunError> {
        let device =
            (options.device == DeviceChoice::Vulkan).then(|| Device::open(&options.vulkan)).transpose()?;
        Ok(Run {
            options,
            objects: Objects::default(),
            lessons: Box::default(),
            heap: BTreeSet::new(),
            has_launched: false,
            has_company: false,
            loans: Vec::new(),
            kernels: Vec::new(),
            gpu: device.map(Gpu::new),
            no_gpu: None,
            lost_without_gpu: 0.0,
            latest: Processor::Cpu,
            timing: false,
            queueing: false,
            progress: Progress::default(),
            dispatches_reported: 0,
            program,
        })
    }

    /// The Vulkan device, if one has been opened.
    pub fn device(&self) -> Option<&DeviceInfo> {
        self.gpu.as_ref().map(|gpu| gpu.device.info())
    }

    /// Tells the run of an object, such as an argument array or a global variable.
    ///
    /// Where one object ends just as another starts, a pointer there could belong to either, and an access
    /// just outside them can go unnoticed. A byte of padding between them prevents that.
    ///
    /// # Safety
    ///
    /// The memory must stay valid until it is untracked or the run is dropped. If a kernel may write it, the
    /// run may write it during any of its methods.
    pub unsafe fn track(&mut self, start: *mut u8, size: usize) {
        self.objects.insert(start as usize..start as usize + size);
    }

    /// Forgets the object that starts here, and whatever the device holds of it.
    pub fn untrack(&mut self, start: *mut u8) {
        self.forget(start as usize);
    }

    /// Calls host code, and waits for the work that it queued. Data is left where it is.
    ///
    /// # Safety
    ///
    /// The program's code must be sound for these arguments. A failure jumps out of `host_code` without
    /// unwinding, so none of its frames may hold anything that needs dropping, and it must not panic.
    pub unsafe fn call<T>(&mut self, host_code: impl FnOnce() -> T) -> Result<T, RunError> {
        let depth = stack::depth();
        // SAFETY: the caller's promise.
        let result = unsafe { calls::enter(self, host_code) }.map_err(|ending| {
            stack::release(depth, |start| _ = self.forget(start));
            match ending {
                Ending::Failed(error) => error,
                Ending::Panicked(panic) => std::panic::resume_unwind(panic),
            }
        });
        self.finish_unless_queueing(result)
    }

    /// Runs a CUDA kernel, and waits for it. Data is left where it is.
    ///
    /// # Safety
    ///
    /// The program's code must be sound for these arguments.
    pub unsafe fn launch_grid(&mut self, launch: &GridLaunch<'_>) -> Result<(), RunError> {
        // SAFETY: the caller's promise. The job asks for the whole of each object.
        let result = unsafe {
            self.launch(launch.kernel, |run, info| Job::of_grid(launch, info, &run.objects).map(Some))
        };
        self.finish_unless_queueing(result)
    }

    /// Makes these bytes current on the host. Unless it `writes` them, the device keeps its copy.
    pub fn fetch(&mut self, start: *const u8, size: usize, writes: bool) -> Result<(), RunError> {
        let result = self.acquire(start as usize, [0, size as i64], writes);
        self.finish_unless_queueing(result)
    }

    /// Makes all memory current on the host and nowhere else, so that the host may change it.
    pub fn synchronize(&mut self) -> Result<(), RunError> {
        let result = self.acquire_everything();
        self.finish(result)
    }

    /// While this is on, calls and launches return as soon as their work is queued. A kernel's fault is then
    /// reported by some later one, or by [`wait`](Run::wait).
    pub fn set_queueing(&mut self, queueing: bool) {
        self.queueing = queueing;
    }

    /// Finishes all queued work. Data is left where it is.
    pub fn wait(&mut self) -> Result<(), RunError> {
        self.finish(Ok(()))
    }

    /// A count of launches that another thread can watch.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Starts or stops measuring each kernel on the GPU. This slows short launches a little.
    pub fn set_timing(&mut self, timing: bool) {
        self.timing = timing;
        if let Some(gpu) = &mut self.gpu {
            gpu.device.set_timing(timing);
        }
    }

    /// What the run has done since this was last called.
    pub fn take_statistics(&mut self) -> Statistics {
        let mut all = Statistics::default();
        all.kernels.extend(
            self.kernels.iter_mut().flatten().flat_map(|it| std::mem::take(&mut it.statistics)).flatten(),
        );
        all.launches =
            all.kernels.iter().filter(|it| it.processor == Processor::Cpu).map(|it| it.launches).sum();
        if let Some(gpu) = &mut self.gpu {
            let dispatches = gpu.device.counters().dispatches;
            all.launches += dispatches - std::mem::replace(&mut self.dispatches_reported, dispatches);
            all.bytes_uploaded = std::mem::take(&mut gpu.mirrors.bytes_uploaded);
            for (kernel, bytes) in std::mem::take(&mut gpu.mirrors.bytes_downloaded) {
                all.bytes_downloaded += bytes;
                all.on_gpu(kernel).into_iter().for_each(|it| it.bytes_downloaded += bytes);
            }
            for (tag, time) in gpu.device.take_times() {
                all.on_gpu(gpu.variant(tag).kernel).into_iter().for_each(|it| it.time += time);
            }
        }
        all
    }

    fn finish_unless_queueing<T>(&mut self, result: Result<T, RunError>) -> Result<T, RunError> {
        if self.queueing && result.is_ok() { result } else { self.finish(result) }
    }

    /// Waits for the GPU, and settles what to report. A kernel's fault comes before anything that the host
    /// met later.
    fn finish<T>(&mut self, result: Result<T, RunError>) -> Result<T, RunError> {
        match (self.wait_for_gpu().and(result), &self.gpu) {
            (Err(RunError::Device(vulkan::Error::Fault { tag, fault })), Some(gpu)) => {
                Err(RunError::Fault { origin: Some((gpu.variant(tag), Processor::Gpu)), fault })
            }
            (result, _) => result,
        }
    }

    fn wait_for_gpu(&mut self) -> Result<(), RunError> {
        let Some(gpu) = &mut self.gpu else { return Ok(()) };
        // What a kernel printed before it failed is still shown.
        let (finished, printed) = (gpu.device.wait(), gpu.device.take_printed());
        printed.iter().flat_map(|printed| &printed.calls).for_each(|call| self.program.print(call));
        if finished.and(printed)?.truncated { Err(RunError::TooMuchPrinted) } else { Ok(()) }
    }

    fn acquire(&mut self, address: usize, offsets: [i64; 2], writes: bool) -> Result<(), RunError> {
        let Some(Gpu { device, mirrors, .. }) = self.gpu.as_mut().filter(|gpu| !gpu.mirrors.is_empty())
        else {
            return Ok(());
        };
        let range = offset_range(address, offsets);
        // Two offsets say exactly which bytes are meant, even from a pointer that has strayed from its object.
        if offsets[0] > -UNBOUNDED && offsets[1] < UNBOUNDED {
            return Ok(mirrors.acquire(device, &range, writes)?);
        }
        Ok(match self.objects.reach(address, &mut self.lessons) {
            Some(object) => mirrors.acquire(device, &intersect(&range, &object), writes),
            None => mirrors.acquire_inferred(device, &range, writes),
        }?)
    }

    fn acquire_everything(&mut self) -> Result<(), RunError> {
        if let Some(Gpu { device, mirrors, .. }) = &mut self.gpu {
            mirrors.acquire(device, &ALL, true)?;
            mirrors.discard_inferred();
        }
        self.has_launched = false;
        self.wait_for_gpu()
    }

    /// Forgets the object that starts here, and says whether there was one.
    fn forget(&mut self, start: usize) -> bool {
        self.heap.remove(&start);
        let object = self.objects.remove(start);
        if let (Some(object), Some(gpu)) = (&object, &mut self.gpu) {
            gpu.mirrors.discard(object);
        }
        object.is_some()
    }
}
