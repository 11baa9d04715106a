//! Finishes kernels when the runtime first asks for them.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::time::{Duration, Instant};

use kc_diagnostics::Diagnostic;
use kc_grid::MemoryUse;
use kc_interface::host::{CPU_SHARED_BYTES, CpuCombine, CpuNest};
use kc_interface::{Assumptions, GridPlan, Target};
use kc_ir::{FuncId, Site, SiteId, Symbol};
use kc_native::{Jit, Purpose};
use kc_runtime::vulkan::PrintCall;
use kc_runtime::{CpuCode, Dispatch, Form, GlobalUse, GpuCode, KernelInfo, LaunchFacts, Refusal, Variant};
use kc_spirv::Bindings;

use crate::specialize::{GpuKernel, Kernel, Request, Specializer};

/// The compiler's side of a run.
pub(crate) struct Kernels {
    pub(super) stages: RefCell<Specializer>,
    pub(super) jit: RefCell<Jit>,
    /// Spent in kc's own stages.
    pub(super) compile_time: Cell<Duration>,
    /// Spent in those stages or in Cranelift while a call was waiting.
    pub(super) interruptions: Cell<Duration>,
}

fn timed<T>(total: &Cell<Duration>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    total.update(|total| total + start.elapsed());
    result
}

pub(crate) fn request(variant: Variant) -> Request {
    let common = Request {
        scale: variant.scale,
        half_storage: variant.half_storage,
        assumes: variant.assumes,
        small_objects: variant.small_objects,
        ..Request::default()
    };
    match variant.form {
        Form::Trusting => Request { trusts_footprint: true, ..common },
        Form::Checked => common,
        Form::Grid { block, shared_bytes } => Request { block: Some(block), shared_bytes, ..common },
        Form::AnyGrid => Request { shared_bytes: CPU_SHARED_BYTES, ..common },
    }
}

/// Whether a kernel was refused for want of something that another device might have.
pub(crate) fn is_lack(diagnostic: &Diagnostic) -> bool {
    [kc_spirv::codes::MISSING_FEATURE, kc_spirv::codes::TOO_MUCH_MEMORY].map(Some).contains(&diagnostic.code)
}

impl Kernels {
    /// Runs kc's own stages, on the clock.
    pub(super) fn compile<T>(&self, work: impl FnOnce(&mut Specializer) -> T) -> T {
        timed(&self.compile_time, || work(&mut self.stages.borrow_mut()))
    }

    /// Machine code for these symbols.
    pub(super) fn assemble(&self, roots: &[Symbol], purpose: Purpose) -> Result<(), Diagnostic> {
        let stages = self.stages.borrow();
        stages
            .program
            .0
            .trace
            .stage("cranelift", || self.jit.borrow_mut().compile(&stages.module, roots, purpose))
    }

    pub(super) fn address(&self, function: FuncId) -> *const u8 {
        self.jit.borrow().function(function).expect("it was assembled")
    }

    fn refusal(&self, diagnostic: Diagnostic) -> Refusal {
        let is_lack = is_lack(&diagnostic);
        let error = Box::new(Refused(diagnostic));
        if is_lack { Refusal::DeviceLacks(error) } else { Refusal::Unsupported(error) }
    }

    pub(crate) fn gpu_code(
        stages: &mut Specializer,
        variant: Variant,
        target: &Target,
    ) -> Result<GpuCode, Diagnostic> {
        let kernel = Kernel::from_number(variant.kernel, &stages.module);
        let GpuKernel { functions, group_size, plan, half_arrays, .. } =
            stages.for_gpu(kernel, request(variant), target)?;
        let emit = |bindings| {
            stages.spirv(
                &functions,
                target,
                kc_spirv::Options { bindings, small_objects: variant.small_objects, group_size },
            )
        };
        let shader = match variant.descriptors.then(|| emit(Bindings::Descriptors)) {
            Some(Ok(shader)) => shader,
            _ => emit(Bindings::Addresses)?,
        };
        let mut entries = shader.kernels.into_iter();
        let (entry, finish) = (entries.next().expect("each function has an entry point"), entries.next());
        let dispatch =
            plan.map_or(Dispatch::Grid(GridPlan { group_size }), |plan| Dispatch::Nest { plan, finish });
        Ok(GpuCode { spirv: shader.words, entry, dispatch, half_arrays })
    }

    fn cpu_code(&self, variant: Variant) -> Result<CpuCode, Diagnostic> {
        let made = self.compile(|stages| {
            stages.for_cpu(Kernel::from_number(variant.kernel, &stages.module), request(variant))
        })?;
        self.load(made)
    }

    fn load(&self, made: kc_widen::CpuKernels) -> Result<CpuCode, Diagnostic> {
        let roots: Vec<Symbol> = [made.run].into_iter().chain(made.combine).map(Symbol::Function).collect();
        self.assemble(&roots, Purpose::Kernel)?;
        // SAFETY: `kc_widen::for_cpu` makes functions with these signatures.
        unsafe {
            let run = std::mem::transmute::<*const u8, CpuNest>(self.address(made.run));
            let combine =
                made.combine.map(|id| std::mem::transmute::<*const u8, CpuCombine>(self.address(id)));
            Ok(CpuCode { run, combine, tile: made.tile })
        }
    }
}

impl kc_runtime::Program for Kernels {
    fn kernel(&self, number: u32) -> KernelInfo {
        let stages = self.stages.borrow();
        match Kernel::from_number(number, &stages.module) {
            Kernel::Nest(nest) => {
                let nest = &stages.module.nests[nest];
                KernelInfo {
                    parameters: nest.parameters.clone(),
                    accumulators: nest.accumulators.len() as u32,
                    cpu_only: nest.cpu_only.clone(),
                    follows_pointers: nest.cpu_only.is_some(),
                    globals: Vec::new(),
                }
            }
            Kernel::Grid(function) => {
                let module = &stages.module;
                let MemoryUse { parameters, globals, follows_pointers } =
                    kc_grid::memory_use(&module.functions[function], module);
                let place = |(id, written)| {
                    let address = self.jit.borrow().global(module, id)?;
                    Some(GlobalUse { name: module.globals[id].name.to_string(), address, written })
                };
                KernelInfo {
                    parameters,
                    globals: globals.into_iter().filter_map(place).collect(),
                    follows_pointers,
                    ..KernelInfo::default()
                }
            }
        }
    }

    fn assumptions(&self, launch: &LaunchFacts<'_>) -> Assumptions {
        let block = if let Form::Grid { block, .. } = launch.form { Some(block) } else { None };
        let mut stages = self.stages.borrow_mut();
        let kernel = Kernel::from_number(launch.kernel, &stages.module);
        if !stages.has_studied(kernel, block) {
            timed(&self.interruptions, || timed(&self.compile_time, || _ = stages.study(kernel, block)));
        }
        stages.study(kernel, block).admit(launch)
    }

    fn reference(&self, number: u32) -> Option<kc_runtime::Reference> {
        let mut stages = self.stages.borrow_mut();
        let kernel = Kernel::from_number(number, &stages.module);
        let (made, outputs) = stages.reference(kernel)?;
        drop(stages);
        Some(kc_runtime::Reference { code: self.load(made).ok()?, outputs })
    }

    fn print(&self, call: &PrintCall) {
        if let Some(Site::Print(format)) = self.stages.borrow().module.sites.get(SiteId::from_u32(call.site))
            && let Ok(text) = kc_interface::printf::format_print(format, &call.operands)
        {
            // As in C, a stream that cannot be written does not stop the program.
            _ = std::io::stdout().write_all(&text);
        }
    }

    fn compile_for_gpu(&self, variant: Variant, target: &Target) -> Result<GpuCode, Refusal> {
        let code =
            timed(&self.interruptions, || self.compile(|stages| Kernels::gpu_code(stages, variant, target)));
        code.map_err(|diagnostic| self.refusal(diagnostic))
    }

    fn compile_for_cpu(&self, variant: Variant) -> Result<CpuCode, Refusal> {
        timed(&self.interruptions, || self.cpu_code(variant)).map_err(|diagnostic| self.refusal(diagnostic))
    }
}

/// A diagnostic on its way through the runtime.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub(super) struct Refused(pub(super) Diagnostic);
