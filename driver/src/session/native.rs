//! Runs host code as machine code, and its kernels through the runtime.

use std::ffi::CString;
use std::sync::{Arc, LazyLock};

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::host::Fault;
use kc_ir::{FuncId, GlobalId, SecondaryMap, SiteId, Symbol};
use kc_native::{Jit, Purpose};
use kc_runtime::vulkan::{self, DeviceOptions};
use kc_runtime::{DeviceChoice, GridLaunch, Progress, Refusal, Run, RunError, RunOptions};

use super::argument::{Memory, Operand};
use super::kernels::{Kernels, Refused};
use super::{Device, Ending, Engine, Grid, Report};
use crate::specialize::{Kernel, Specializer};
use crate::trampoline::build_trampoline;
use crate::{Error, Program, codes};

/// Reads an entry's arguments from an array of words, and leaves its result in the first.
type Trampoline = unsafe extern "C" fn(*mut u64);

pub(super) struct Native {
    program: Program,
    run: Run,
    kernels: Arc<Kernels>,
    trampolines: SecondaryMap<FuncId, Option<Trampoline>>,
    was_launched: SecondaryMap<FuncId, bool>,
    is_tracked: SecondaryMap<GlobalId, bool>,
}

/// The runtime's functions, then the C library's.
fn resolve(name: &str) -> Option<*const u8> {
    static C_LIBRARY: LazyLock<[Option<libloading::Library>; 2]> = LazyLock::new(|| {
        // SAFETY: the math library is the system's own, and safe to initialise.
        [
            Some(libloading::os::unix::Library::this().into()),
            unsafe { libloading::Library::new("libm.so.6") }.ok(),
        ]
    });
    let own =
        kc_runtime::host_symbols().into_iter().find(|&(known, _)| known == name).map(|(_, address)| address);
    let find = |library: &libloading::Library| {
        // SAFETY: the symbol is only taken as an address.
        unsafe { library.get::<*const u8>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    };
    own.or_else(|| C_LIBRARY.iter().flatten().find_map(find))
}

impl Native {
    pub(super) fn new(program: &Program, device: Device) -> Result<Native, Error> {
        let (device, index) = match device {
            Device::Vulkan(index) => (DeviceChoice::Vulkan, index),
            Device::Auto => (DeviceChoice::Auto, None),
            Device::Cpu | Device::Interp => (DeviceChoice::Cpu, None),
        };
        #[allow(clippy::arc_with_non_send_sync, reason = "the runtime shares a program this way")]
        let kernels = Arc::new(Kernels {
            stages: Specializer::new(program).into(),
            jit: Jit::new(program.ir(), resolve)?.into(),
            compile_time: program.0.time.into(),
            interruptions: Default::default(),
        });
        kernels.compile(Specializer::prepare_host_code);
        let options = RunOptions {
            device,
            vulkan: DeviceOptions {
                index,
                restrictions: program.0.options.restrictions,
                ..DeviceOptions::default()
            },
        };
        let run = program.0.trace.stage("open device", || Run::new(kernels.clone(), options));
        let mut run = run.map_err(|error| failure(&kernels, error))?;
        run.set_queueing(true);
        Ok(Native {
            program: program.clone(),
            run,
            kernels,
            trampolines: SecondaryMap::new(),
            was_launched: SecondaryMap::new(),
            is_tracked: SecondaryMap::new(),
        })
    }

    /// Compiles host code or data, and tells the runtime of each global that this brings into being.
    fn load(&mut self, roots: &[Symbol]) -> Result<(), Error> {
        self.kernels.assemble(roots, Purpose::Host).map_err(|error| self.program.error(error))?;
        let (jit, module) = (self.kernels.jit.borrow(), self.program.ir());
        for (id, global) in &module.globals {
            if let Some(address) = jit.global(module, id)
                && !std::mem::replace(&mut self.is_tracked[id], true)
            {
                // SAFETY: the run keeps the JIT, which owns this memory, alive.
                unsafe { self.run.track(address, global.size as usize) };
            }
        }
        Ok(())
    }

    /// No host code reaches the globals of a kernel that is launched from outside.
    fn load_globals_of(&mut self, kernel: FuncId) -> Result<(), Error> {
        if std::mem::replace(&mut self.was_launched[kernel], true) {
            return Ok(());
        }
        let module = self.program.ir();
        let globals = kc_grid::memory_use(&module.functions[kernel], module).globals;
        self.load(&globals.into_iter().map(|(id, _)| Symbol::Global(id)).collect::<Vec<_>>())
    }

    fn trampoline(&mut self, entry: FuncId) -> Result<Trampoline, Error> {
        if let Some(known) = self.trampolines[entry] {
            return Ok(known);
        }
        let start = std::time::Instant::now();
        let id = build_trampoline(&mut self.kernels.stages.borrow_mut().module, entry);
        self.load(&[Symbol::Function(id)])?;
        self.kernels.interruptions.update(|time| time + start.elapsed());
        // SAFETY: it was built with this signature.
        Ok(*self.trampolines[entry]
            .insert(unsafe { std::mem::transmute::<*const u8, Trampoline>(self.kernels.address(id)) }))
    }
}

impl Engine for Native {
    fn run(
        &mut self,
        function: FuncId,
        grid: Option<Grid>,
        operands: &[Operand<'_>],
    ) -> Result<Ending, Error> {
        let mut string_lists = Vec::new();
        let word = |operand: &Operand<'_>| match operand {
            Operand::Scalar(scalar) => scalar.bits(),
            Operand::Borrowed(memory) | Operand::Held(memory) => memory.start as u64,
            Operand::Strings(strings) => {
                let strings: Vec<CString> =
                    strings.iter().map(|text| CString::new(&**text).unwrap_or_default()).collect();
                let pointers: Vec<u64> = strings.iter().map(|text| text.as_ptr() as u64).chain([0]).collect();
                string_lists.push_mut((pointers, strings)).0.as_ptr() as u64
            }
        };
        let mut words: Vec<u64> = operands.iter().map(word).chain([0]).collect();
        let ended = if let Some(Grid { blocks, threads, shared_bytes }) = grid {
            self.load_globals_of(function)?;
            let kernel = Kernel::Grid(function).number(self.program.ir());
            let launch = GridLaunch {
                kernel,
                grid: blocks,
                block: threads,
                shared_bytes,
                arguments: &words[..operands.len()],
            };
            // SAFETY: the session has matched the arguments to the kernel's parameters, and holds their memory.
            unsafe { self.run.launch_grid(&launch) }
        } else {
            let (trampoline, words) = (self.trampoline(function)?, words.as_mut_ptr());
            // SAFETY: likewise. The closure holds nothing that needs dropping.
            unsafe { self.run.call(|| trampoline(words)) }
        };
        // SAFETY: a null stream means all of them. What the program printed must precede what follows.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        match ended {
            Ok(()) => Ok(Ending::Returned(words[0])),
            Err(RunError::Exit(status)) => Ok(Ending::Exited(status)),
            Err(error) => Err(failure(&self.kernels, error)),
        }
    }

    fn hold(&mut self, memory: Memory) {
        // SAFETY: the session releases the memory, or drops this engine, before the memory goes away.
        unsafe { self.run.track(memory.start, memory.size) }
    }

    fn release(&mut self, memory: Memory) {
        self.run.untrack(memory.start);
    }

    fn fetch(&mut self, memory: Memory, host_writes: bool) -> Result<(), Error> {
        self.run.fetch(memory.start, memory.size, host_writes).map_err(|error| failure(&self.kernels, error))
    }

    fn global(&mut self, id: GlobalId) -> Result<&mut [u8], Error> {
        self.load(&[Symbol::Global(id)])?;
        let module = self.program.ir();
        let start = self.kernels.jit.borrow().global(module, id).expect("a variable is defined here");
        let size = module.globals[id].size as usize;
        self.run.fetch(start, size, true).map_err(|error| failure(&self.kernels, error))?;
        // SAFETY: the JIT owns this many bytes there, and no code runs while `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, size) })
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.run.wait().map_err(|error| failure(&self.kernels, error))
    }

    fn progress(&self) -> Progress {
        self.run.progress()
    }

    fn set_timing(&mut self, timing: bool) {
        self.run.set_timing(timing);
    }

    fn take_report(&mut self) -> Report {
        let locate = |number| Kernel::from_number(number, self.program.ir()).locate(&self.program);
        Report {
            compile_ms: self.kernels.compile_time.get().as_secs_f64() * 1e3,
            run_ms: -self.kernels.interruptions.take().as_secs_f64() * 1e3,
            ..self.run.take_report(locate)
        }
    }
}

fn failure(kernels: &Kernels, error: RunError) -> Error {
    let stages = kernels.stages.borrow();
    let plain = |code, error: &dyn std::fmt::Display| Diagnostic::error(code, Span::NONE, error.to_string());
    stages.program.error(match error {
        RunError::Fault { fault, .. } if fault.site == Fault::LOOP_CUT_SHORT => {
            plain(codes::DEVICE, &"the Vulkan driver cut a loop short, so the result would be wrong")
                .with_note("lavapipe in Mesa 22 stops after 65,535 loop iterations in one invocation")
                .with_help("use `--device cpu`, or a newer driver")
        }
        RunError::Fault { fault, .. } => {
            stages.module.sites[SiteId::from_u32(fault.site)].diagnostic(fault.operands)
        }
        RunError::Refused { refusal: Refusal::DeviceLacks(cause) | Refusal::Unsupported(cause), .. } => {
            cause.downcast::<Refused>().map_or_else(|cause| plain(codes::DEVICE, &cause), |refused| refused.0)
        }
        RunError::Device(vulkan::Error::OutOfMemory(_)) | RunError::StackExhausted(_) => {
            plain(codes::OUT_OF_MEMORY, &error)
        }
        RunError::Device(vulkan::Error::NoLoader(_) | vulkan::Error::NoDriver) => {
            plain(codes::DEVICE, &error).with_help(crate::INSTALL_ADVICE)
        }
        RunError::Device(_) => plain(codes::DEVICE, &error),
        RunError::TooLargeForHalf(_) => plain(kc_ir::codes::HALF_OVERFLOW, &error),
        RunError::InvalidLaunch(_) => plain(codes::BAD_LAUNCH, &error),
        _ => plain(codes::RUN_FAILED, &error),
    })
}
