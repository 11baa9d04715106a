//! Launches: from a stub's address and its arguments to the run's queue.

use kc_runtime::GridLaunch;
use smallvec::SmallVec;

use super::catalog::Signature;
use super::context::Context;
use super::error::{Code, Outcome, explain};
use super::print::{printer, set_printer};
use super::registry::registry;
use crate::{Failure, Status, Unit};

/// CUDA's limits along each axis.
const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];

/// What a stub launches, or why it cannot. The cause is explained only the first time.
pub(super) type Kernel = Outcome<(&'static Unit, &'static Signature)>;

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
pub(super) struct Configuration {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
}

impl Context {
    pub fn kernel(&mut self, stub: usize) -> Kernel {
        *self.kernels.entry(stub).or_insert_with(|| registry().kernel(stub))
    }

    pub fn most_threads(&self, signature: &Signature) -> u32 {
        signature.max_threads.unwrap_or(u32::MAX).min(self.description.block_threads)
    }

    fn check(
        &self,
        signature: &Signature,
        Configuration { grid, block, shared_bytes }: Configuration,
    ) -> Outcome {
        let fits = |sizes: [u32; 3], limits: [u32; 3]| {
            sizes.iter().zip(limits).all(|(size, limit)| (1..=limit).contains(size))
        };
        if !fits(grid, MAX_GRID)
            || !fits(block, MAX_BLOCK)
            || block.iter().product::<u32>() > self.description.block_threads
        {
            return Err(Code::INVALID_CONFIGURATION);
        }
        let (needed, limit) =
            (signature.shared_bytes.saturating_add(shared_bytes as u64), self.description.shared_bytes);
        if needed > limit.into() {
            let message =
                format!("a block needs {needed} bytes of shared memory, and the device has {limit}");
            explain(Failure::new(Status::Device, "E0841", message));
            return Err(Code::INVALID_VALUE);
        }
        if block.iter().product::<u32>() > self.most_threads(signature) {
            Err(Code::INVALID_VALUE)
        } else {
            Ok(())
        }
    }

    /// # Safety
    ///
    /// `arguments` must hold the address of each argument that the stub's kernel takes.
    pub unsafe fn launch(
        &mut self,
        stub: usize,
        configuration: Configuration,
        arguments: *const *const u8,
    ) -> Outcome {
        let (unit, signature) = self.kernel(stub)?;
        self.check(signature, configuration)?;
        if self.unreported.is_some() {
            return Ok(());
        }
        let Configuration { grid, block, shared_bytes } = configuration;
        let (mut words, mut strays) = (SmallVec::<[u64; 32]>::new(), Vec::new());
        for field in &signature.fields {
            let mut bytes = [0; size_of::<u64>()];
            // SAFETY: the caller's promise, and the field lies within its argument.
            unsafe {
                let argument = arguments.add(field.argument as usize).read();
                argument.add(field.offset as usize).copy_to(bytes.as_mut_ptr(), field.bytes.into());
            }
            let word = u64::from_le_bytes(bytes);
            if field.is_pointer && word != 0 && !self.memory.lend(word as usize) {
                strays.push(word as *mut u8);
            }
            words.push(word);
        }
        words.extend(block.map(u64::from).into_iter().chain([shared_bytes as u64]));
        self.prepare_for(unit, signature)?;

        let kernel = unit.kernels.start + signature.kernel;
        let launch = GridLaunch { kernel, grid, block, shared_bytes: shared_bytes as u32, arguments: &words };
        // CUDA minds a stray pointer only if it is followed, so for this launch each is an empty object.
        self.met_host_pointer |= !strays.is_empty();
        // SAFETY: the words are as the signature says, and each pointer belongs to an object.
        let launched = unsafe {
            strays.iter().for_each(|&stray| self.run.track(stray, 0));
            self.run.launch_grid(&launch)
        };
        strays.into_iter().for_each(|stray| self.run.untrack(stray));
        match launched.map_err(Code::from) {
            Err(code) if code.is_sticky() => self.unreported = Some(code),
            Err(Code::NO_KERNEL_IMAGE) => return self.refuse(stub, Code::NO_KERNEL_IMAGE),
            launched => launched?,
        }
        Ok(self.run.with_device(|device| device.start_if_idle()).map(drop)?)
    }

    fn refuse(&mut self, stub: usize, code: Code) -> Outcome {
        self.kernels.insert(stub, Err(code));
        Err(code)
    }

    /// Sees to what a kernel uses beside its arguments.
    fn prepare_for(&mut self, unit: &'static Unit, signature: &Signature) -> Outcome {
        if signature.prints {
            if printer().is_some_and(|other| !std::ptr::eq(other, unit)) {
                self.run.wait()?;
            }
            set_printer(Some(unit));
        }
        let kernel = &unit.bundle().kernels[signature.kernel as usize];
        for &(_, symbol, _) in &kernel.globals {
            self.memory.lend(unit.address(symbol) as usize);
        }
        if kernel.follows_pointers && self.is_gpu() {
            self.memory.lend_everything();
        }
        if kernel.follows_pointers && self.memory.displaced.has_escaped {
            let message = format!(
                "`{}` follows pointers that it finds in memory, and one there leads to a variable, or to managed \
                 memory, that this device sees at another address",
                kernel.function
            );
            explain(
                Failure::new(Status::Device, "E0840", message)
                    .with_help("use `cudaMalloc`, or set KC_DEVICE=cpu"),
            );
            return Err(Code::NOT_SUPPORTED);
        }
        Ok(())
    }
}
