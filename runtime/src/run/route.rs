//! Gets a job onto the GPU, or finds the reason why it must stay on the CPU.

use super::gpu::Gpu;
use super::job::Job;
use super::launch::KernelState;
use super::{DeviceChoice, Program, Reason, Refusal, Run, RunError, Variant};
use crate::vulkan::{self, Device, DeviceOptions};

/// Why a job was not queued on the GPU.
pub(super) enum Obstacle {
    /// It can run on the CPU instead.
    FallBack(Reason),
    Fatal(RunError),
}

impl Obstacle {
    fn of_device(error: vulkan::Error, demanded: bool) -> Obstacle {
        if error.is_refusal() && !demanded {
            Obstacle::FallBack(Reason::Refused(error.to_string().into()))
        } else {
            Obstacle::Fatal(error.into())
        }
    }
}

impl Run {
    /// Queues the job on the GPU.
    ///
    /// # Safety
    ///
    /// As for [`Run::launch`].
    pub(super) unsafe fn run_on_gpu(&mut self, state: &mut KernelState, job: &Job) -> Result<(), Obstacle> {
        let gpu = match self.gpu {
            Some(ref mut gpu) => gpu,
            None => match Device::open(&DeviceOptions { hardware_only: true, ..self.options.vulkan }) {
                Ok(mut device) => {
                    device.set_timing(self.timing);
                    self.gpu.insert(Gpu::new(device))
                }
                Err(error) => {
                    let reason = self.no_gpu.insert(Reason::NoGpu(error.to_string().into()));
                    return Err(Obstacle::FallBack(reason.clone()));
                }
            },
        };
        gpu.mirrors.originals = (self.has_company && !job.is_grid()).then(Default::default);
        let (variant, demanded) = (gpu.variant_for(job), self.options.device == DeviceChoice::Vulkan);
        let tag_of = |gpu: &mut Gpu, state: &mut KernelState, variant| {
            let loaded = match state.loaded(variant) {
                Some(loaded) => loaded.clone(),
                // SAFETY: the program's code is trusted.
                None => match unsafe { load(gpu, &*self.program, variant, job, demanded) } {
                    Ok(tag) => state.remember(variant, Ok(tag)),
                    Err(Obstacle::FallBack(reason)) => state.remember(variant, Err(reason)),
                    Err(fatal) => return Err(fatal),
                },
            };
            loaded.map_err(Obstacle::FallBack)
        };
        let mut tag = tag_of(gpu, state, variant)?;
        if !gpu.can_store(tag, job) {
            tag = tag_of(gpu, state, Variant { half_storage: false, ..variant })?;
        }
        let shape =
            gpu.reserve(tag, job, &state.info).map_err(|error| Obstacle::of_device(error, demanded))?;
        // SAFETY: the caller's promise.
        unsafe { gpu.run(tag, job, &state.info, shape) }.map_err(Obstacle::Fatal)
    }
}

/// # Safety
///
/// The program's code must be valid.
unsafe fn load(
    gpu: &mut Gpu,
    program: &dyn Program,
    variant: Variant,
    job: &Job,
    demanded: bool,
) -> Result<u32, Obstacle> {
    let code = program.compile_for_gpu(variant, &gpu.device.info().target).map_err(|refusal| {
        // A CUDA kernel has no other meaning than to run on the device that was asked for.
        if demanded && (job.is_grid() || matches!(refusal, Refusal::DeviceLacks(_))) {
            Obstacle::Fatal(RunError::Refused { variant, refusal })
        } else {
            Obstacle::FallBack(Reason::Refused(refusal.to_string().into()))
        }
    })?;
    // SAFETY: the caller's promise.
    unsafe { gpu.load(variant, code) }.map_err(|error| Obstacle::of_device(error, demanded))
}
