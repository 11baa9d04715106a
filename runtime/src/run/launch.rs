//! Takes a job to a processor: picks one, fetches the variant for it, and falls back when it must.

use std::time::{Duration, Instant};

use super::cost::{GpuState, History};
use super::gpu::Gpu;
use super::job::Job;
use super::route::Obstacle;
use super::{
    CpuCode, DeviceChoice, KernelInfo, KernelStatistics, Processor, Reason, Reference, Run, RunError,
    Variant, cpu,
};

/// What a run has learnt of one kernel.
pub(super) struct KernelState {
    pub info: KernelInfo,
    reference: Option<Reference>,
    history: History,
    on_cpu: Vec<(Variant, CpuCode)>,
    /// The tag of each variant that the GPU has loaded, or why it cannot.
    on_gpu: Vec<(Variant, Result<u32, Reason>)>,
    /// Indexed by [`Processor`].
    pub statistics: [Option<KernelStatistics>; 2],
}

impl KernelState {
    pub fn new(info: KernelInfo, reference: Option<Reference>) -> KernelState {
        let (on_cpu, on_gpu) = Default::default();
        KernelState { info, reference, history: History::default(), on_cpu, on_gpu, statistics: [None, None] }
    }

    /// The tag of a variant on the GPU or why it has none, if loading it has been tried.
    pub fn loaded(&self, variant: Variant) -> Option<&Result<u32, Reason>> {
        self.on_gpu.iter().find(|(known, _)| *known == variant).map(|(_, loaded)| loaded)
    }

    pub fn remember(&mut self, variant: Variant, loaded: Result<u32, Reason>) -> Result<u32, Reason> {
        self.on_gpu.push((variant, loaded.clone()));
        loaded
    }

    fn count(&mut self, job: &Job, processor: Processor, reason: Reason) -> &mut KernelStatistics {
        let statistics = self.statistics[processor as usize].get_or_insert_with(|| KernelStatistics {
            kernel: job.variant.kernel,
            processor,
            reason: reason.clone(),
            launches: 0,
            time: Duration::ZERO,
            bytes_uploaded: 0,
            bytes_downloaded: 0,
            errors: Vec::new(),
        });
        (statistics.reason, statistics.launches) = (reason, statistics.launches + 1);
        statistics
    }
}

impl Run {
    /// Runs the job that `make` describes, if there is one.
    ///
    /// # Safety
    ///
    /// The job must be true of the kernel, and the program's code must be sound.
    pub(super) unsafe fn launch(
        &mut self,
        kernel: u32,
        make: impl FnOnce(&Run, &KernelInfo) -> Result<Option<Job>, RunError>,
    ) -> Result<(), RunError> {
        let index = kernel as usize;
        if self.kernels.len() <= index {
            self.kernels.resize_with(index + 1, || None);
        }
        let mut state = self.kernels[index].take().unwrap_or_else(|| {
            Box::new(KernelState::new(self.program.kernel(kernel), self.program.reference(kernel)))
        });
        self.objects.sort();
        let result = make(self, &state.info).and_then(|job| {
            let job = job.map(|job| job.specialized(&*self.program));
            // SAFETY: the caller's promise.
            job.map_or(Ok(()), |mut job| unsafe {
                match state.reference.clone() {
                    Some(reference) => self.run_and_compare(&mut state, &mut job, &reference),
                    None => self.place_and_run(&mut state, &job),
                }
            })
        });
        self.kernels[index] = Some(state);
        self.has_launched = self.gpu.is_some();
        self.progress.add_launch();
        result
    }

    /// Whether a tiny nest should be launched, so that it can follow its data.
    pub(super) fn favours_gpu(&self) -> bool {
        self.options.device == DeviceChoice::Vulkan || self.latest == Processor::Gpu
    }

    /// # Safety
    ///
    /// As for [`Run::launch`].
    pub(super) unsafe fn place_and_run(
        &mut self,
        state: &mut KernelState,
        job: &Job,
    ) -> Result<(), RunError> {
        let (processor, mut reason) = self.place(state, job);
        if processor == Processor::Gpu {
            let uploaded = |run: &Run| run.gpu.as_ref().map_or(0, |gpu| gpu.mirrors.bytes_uploaded);
            let before = uploaded(self);
            let is_timed = state.history.wants_gpu_time();
            let start = if is_timed { Some(self.wait_for_gpu().map(|()| Instant::now())?) } else { None };
            // SAFETY: as for `launch`.
            match unsafe { self.run_on_gpu_safely(state, job) } {
                Ok(()) => {
                    if let Some(start) = start {
                        self.wait_for_gpu()?;
                        state.history.record_gpu_time(start.elapsed().as_secs_f64());
                    }
                    self.latest = processor;
                    state.count(job, processor, reason).bytes_uploaded += uploaded(self) - before;
                    self.discard_lent_memory();
                    return Ok(());
                }
                Err(Obstacle::FallBack(why)) => reason = why,
                Err(Obstacle::Fatal(error)) => return Err(error),
            }
        }
        // SAFETY: as for `launch`.
        let time = unsafe { self.run_on_cpu(state, job) }?;
        self.latest = Processor::Cpu;
        state.count(job, Processor::Cpu, reason).time += time;
        Ok(())
    }

    /// Among other threads nothing stays on the device, and only what the launch changes comes back.
    unsafe fn run_on_gpu_safely(&mut self, state: &mut KernelState, job: &Job) -> Result<(), Obstacle> {
        if !self.has_company || job.is_grid() {
            // SAFETY: as for `launch`.
            return unsafe { self.run_on_gpu(state, job) };
        }
        self.acquire_everything().map_err(Obstacle::Fatal)?;
        // SAFETY: as for `launch`.
        let queued = unsafe { self.run_on_gpu(state, job) };
        let fetched = self.acquire_everything().map_err(Obstacle::Fatal);
        self.gpu.iter_mut().for_each(|gpu| gpu.mirrors.originals = None);
        queued.and(fetched)
    }

    fn place(&mut self, state: &mut KernelState, job: &Job) -> (Processor, Reason) {
        if self.options.device == DeviceChoice::Cpu {
            return (Processor::Cpu, Reason::Requested);
        }
        let obstacle = (state.info.cpu_only.as_deref().map(|why| Reason::Refused(why.into())))
            .or_else(|| self.no_gpu.clone())
            .or_else(|| {
                self.writes_lent_memory(job)
                    .then(|| Reason::Refused("a message is arriving among what it writes".into()))
            })
            .or_else(|| job.unknown_extent().map(Reason::UnknownExtent));
        if let Some(reason) = obstacle {
            return (Processor::Cpu, reason);
        }
        if self.options.device == DeviceChoice::Vulkan {
            return (Processor::Gpu, Reason::Requested);
        }
        let gpu = match &self.gpu {
            Some(gpu) => match state.loaded(gpu.variant_for(job)) {
                Some(Err(reason)) => return (Processor::Cpu, reason.clone()),
                loaded => GpuState::Open {
                    kind: gpu.device.info().kind,
                    mirrors: &gpu.mirrors,
                    compiled: loaded.is_some(),
                },
            },
            None => GpuState::Closed { lost: &mut self.lost_without_gpu },
        };
        state.history.choose(job, state.info.accumulators > 0, gpu)
    }

    unsafe fn run_on_cpu(&mut self, state: &mut KernelState, job: &Job) -> Result<Duration, RunError> {
        let mut variant = job.variant;
        variant.assumes.zero_bits.fill(0);
        let code = match state.on_cpu.iter().find(|(known, _)| *known == variant) {
            Some(&(_, code)) => code,
            None => {
                let code = self
                    .program
                    .compile_for_cpu(variant)
                    .map_err(|refusal| RunError::Refused { variant, refusal })?;
                state.on_cpu.push((variant, code));
                code
            }
        };
        if state.info.follows_pointers {
            self.acquire_everything()?;
        }
        if let Some(Gpu { device, mirrors, .. }) = &mut self.gpu {
            for pointer in job.pointers() {
                for (range, writes) in [(&pointer.touched, false), (&pointer.written, true)] {
                    if pointer.has_object() || range.len() < usize::MAX {
                        mirrors.acquire(device, range, writes)?;
                    } else {
                        mirrors.acquire_inferred(device, range, writes)?;
                    }
                }
            }
        }
        let start = Instant::now();
        // SAFETY: as for `launch`, and the job's memory has just been acquired.
        let outcome = unsafe { cpu::run(&code, job, state.info.accumulators as usize) };
        let (time, threads) = (start.elapsed(), outcome.threads);
        outcome.printed.iter().for_each(|call| self.program.print(call));
        if let Some(fault) = outcome.fault {
            return Err(RunError::Fault { origin: Some((variant, Processor::Cpu)), fault });
        }
        state.history.record_cpu_time(job.work, time.as_secs_f64() * threads as f64);
        Ok(time)
    }
}
