//! The stages between a program's module and a back end, for one device and one variant at a time.

use std::collections::BTreeMap;

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::{Assumptions, DeviceClass, NestPlan, Scale, Target};
use kc_ir::{EntityRef, FuncId, Function, FunctionKind, Module, Nest, NestId};
use kc_opt::{Prover, Trust};
use kc_residency::Scope;
use kc_widen::{CpuKernels, HalfOptions, Obstacle};

use crate::Half;
use crate::assume::Study;
use crate::program::{Compiled, Program};

/// Something that the runtime can launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    Nest(NestId),
    Grid(FuncId),
}

impl Kernel {
    /// The runtime numbers the nests first, as host code does.
    pub(crate) fn from_number(number: u32, module: &Module) -> Kernel {
        match (number as usize).checked_sub(module.nests.len()) {
            None => Kernel::Nest(NestId::from_u32(number)),
            Some(function) => Kernel::Grid(FuncId::new(function)),
        }
    }

    pub(crate) fn number(self, module: &Module) -> u32 {
        match self {
            Kernel::Nest(nest) => nest.as_u32(),
            Kernel::Grid(function) => module.nests.len() as u32 + function.as_u32(),
        }
    }

    /// A program's nests, then its CUDA kernels.
    pub(crate) fn all(program: &Program) -> impl Iterator<Item = Kernel> {
        let grids = program.entries().iter().filter(|entry| program.is_kernel(entry));
        program.ir().nests.keys().map(Kernel::Nest).chain(grids.map(|entry| Kernel::Grid(entry.function)))
    }

    pub(crate) fn nest(self, module: &Module) -> Option<&Nest> {
        if let Kernel::Nest(id) = self { Some(&module.nests[id]) } else { None }
    }

    /// The function that it was written in, and its line.
    pub(crate) fn locate(self, program: &Program) -> (String, u32) {
        let module = program.ir();
        let source = self.nest(module).and_then(|nest| nest.source).map(|id| &module.source_loops[id]);
        let function = source.map_or(&module.functions[self.body(module)].name, |source| &source.function);
        (function.to_string(), program.line(self.span(module)))
    }

    /// Where it was written.
    pub(crate) fn span(self, module: &Module) -> Span {
        let source = self.nest(module).and_then(|nest| nest.source);
        source.map_or(module.functions[self.body(module)].span, |id| module.source_loops[id].span)
    }

    /// The function that each iteration or thread runs.
    pub(crate) fn body(self, module: &Module) -> FuncId {
        match self {
            Kernel::Nest(nest) => module.nests[nest].body,
            Kernel::Grid(function) => function,
        }
    }

    /// What every variant for one block starts from.
    fn optimize(
        self,
        mut body: Function,
        block: Option<[u32; 3]>,
        program: &Program,
        module: &Module,
    ) -> Function {
        let Compiled { trace, options, .. } = &*program.0;
        if self.nest(module).is_none() {
            kc_grid::specialize(&mut body, module, block);
        }
        if options.opt_level > 0 || self.nest(module).is_some() {
            kc_opt::optimize_kernel(&mut body, module, trace.optimizer(options));
        } else if options.passes.is_some() {
            kc_opt::remove_unreachable(&mut body);
        }
        body
    }
}

/// A kernel as SPIR-V can take it: the main function, then any that finishes a reduction.
pub(crate) struct GpuKernel {
    pub(crate) functions: Vec<FuncId>,
    pub(crate) group_size: [u32; 3],
    /// For a nest.
    pub(crate) plan: Option<NestPlan>,
    /// The pointer parameters whose floats it takes as f16.
    pub(crate) half_arrays: Vec<u32>,
    /// Why its threads or iterations do not share invocations, if they do not.
    pub(crate) obstacle: Option<Obstacle>,
}

/// What a variant may assume. The default assumes nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request {
    /// Whether a nest's footprints lie within their objects.
    pub(crate) trusts_footprint: bool,
    pub(crate) scale: Scale,
    /// A CUDA kernel's block. Without one, it takes any through its specialisation constants.
    pub(crate) block: Option<[u32; 3]>,
    pub(crate) shared_bytes: u32,
    /// Whether the runtime can keep arrays as f16.
    pub(crate) half_storage: bool,
    pub(crate) assumes: Assumptions,
    /// Whether every object is under 2 GiB.
    pub(crate) small_objects: bool,
}

/// A copy of a program's module, to which variants and their check sites are added.
pub(crate) struct Specializer {
    pub(crate) program: Program,
    pub(crate) module: Module,
    /// By a kernel's number and its block.
    studies: BTreeMap<(u32, Option<[u32; 3]>), Study>,
    /// Whether each kernel gets one variant, which assumes nothing of its launches.
    is_single_use: bool,
}

impl Specializer {
    pub(crate) fn new(program: &Program) -> Specializer {
        Specializer {
            program: program.clone(),
            module: program.0.trace.stage("copy module", || program.0.module.clone()),
            studies: BTreeMap::new(),
            is_single_use: false,
        }
    }

    /// One that is asked for each kernel once, and so has no use for studies.
    pub(crate) fn single_use(program: &Program) -> Specializer {
        Specializer { is_single_use: true, ..Specializer::new(program) }
    }

    /// Gives host code its checks, and its requests for memory that a device may hold.
    pub(crate) fn prepare_host_code(&mut self) {
        let Compiled { trace, options, .. } = &*self.program.0;
        trace.stage("guards", || kc_parallel::tidy(&mut self.module));
        let is_host = |func: &Function| func.kind == FunctionKind::Plain && func.is_defined();
        let host: Vec<FuncId> =
            self.module.functions.iter().filter(|(_, func)| is_host(func)).map(|(id, _)| id).collect();
        for &id in host.iter().filter(|_| options.opt_level >= 2) {
            let unroll =
                |func: &mut _, module: &mut _| kc_opt::optimize_host(func, module, trace.optimizer(options));
            trace.stage("optimize host code", || self.module.edit(id, unroll));
        }
        for id in host.into_iter().filter(|_| options.checks) {
            let check = |func: &mut Function, module: &mut Module| {
                if options.separate {
                    kc_residency::waive_costly_checks(func);
                }
                kc_opt::insert_checks(func, module, Trust::Nothing, trace.optimizer(options));
            };
            trace.stage("host checks", || self.module.edit(id, check));
        }
        let scope = if options.separate { Scope::OneFile } else { Scope::WholeProgram };
        trace.stage("residency", || kc_residency::insert_acquires(&mut self.module, scope));
    }

    pub(crate) fn has_studied(&self, kernel: Kernel, block: Option<[u32; 3]>) -> bool {
        self.studies.contains_key(&(kernel.number(&self.module), block))
    }

    /// A kernel's optimised body, with what its launches have shown.
    pub(crate) fn study(&mut self, kernel: Kernel, block: Option<[u32; 3]>) -> &mut Study {
        let (program, module) = (&self.program, &self.module);
        let study = || {
            let body = kernel.optimize(module.functions[kernel.body(module)].clone(), block, program, module);
            Study::new(Prover::new(body, module), kernel.nest(module).map_or(0, |nest| nest.axes.into()))
        };
        let known = self.studies.entry((kernel.number(module), block));
        known.or_insert_with(|| program.0.trace.stage("prepare kernel", study))
    }

    /// An optimised and checked copy of a kernel's body, and the parameters that it takes as f16 arrays.
    fn prepare(&mut self, kernel: Kernel, request: Request) -> (Function, Vec<u32>) {
        let mut body = if self.is_single_use {
            let id = kernel.body(&self.module);
            let func = &mut self.module.functions[id];
            let body = match kernel {
                Kernel::Grid(_) => std::mem::replace(func, func.declaration()),
                // Nests may share one.
                Kernel::Nest(_) => func.clone(),
            };
            let optimize = || kernel.optimize(body, request.block, &self.program, &self.module);
            self.program.0.trace.stage("prepare kernel", optimize)
        } else {
            self.study(kernel, request.block).prover.trusting(request.assumes.safe_checks)
        };
        let Compiled { trace, options, .. } = &*self.program.0;
        let (module, optimizer) = (&mut self.module, trace.optimizer(options));
        trace.stage("prepare kernel", || {
            let nest = kernel.nest(module).cloned();
            let half =
                HalfOptions { nest: nest.as_ref(), storage: request.half_storage, checks: options.checks };
            let half_arrays = match options.half {
                Half::Off => Vec::new(),
                Half::Single | Half::Pairs => kc_widen::to_half(&mut body, module, half, optimizer),
            };
            if options.checks {
                let trust = if request.trusts_footprint { Trust::Footprint } else { Trust::Nothing };
                kc_opt::insert_checks(&mut body, module, trust, optimizer);
            }
            (body, half_arrays)
        })
    }

    /// A kernel's body after the half rewrite, with nothing in it that the source does not compute.
    pub(crate) fn narrowed_without_checks(&mut self, kernel: Kernel, block: Option<[u32; 3]>) -> Function {
        let mut body = self.study(kernel, block).prover.function().clone();
        let (Compiled { trace, options, .. }, nest) = (&*self.program.0, kernel.nest(&self.module).cloned());
        let half = HalfOptions { nest: nest.as_ref(), storage: true, checks: false };
        kc_widen::to_half(&mut body, &mut self.module, half, trace.optimizer(options));
        body
    }

    /// Gives every kernel the precision that it would have on a device, for the interpreter.
    pub(crate) fn apply_half(&mut self) {
        let Compiled { trace, options, .. } = &*self.program.0;
        for kernel in Kernel::all(&self.program).filter(|_| options.half != Half::Off) {
            let nest = kernel.nest(&self.module).cloned();
            let half = HalfOptions { nest: nest.as_ref(), storage: false, checks: options.checks };
            self.module.edit(kernel.body(&self.module), |body, module| {
                kc_widen::to_half(body, module, half, trace.optimizer(options))
            });
        }
    }

    pub(crate) fn for_gpu(
        &mut self,
        kernel: Kernel,
        request: Request,
        target: &Target,
    ) -> Result<GpuKernel, Diagnostic> {
        let (mut body, half_arrays) = self.prepare(kernel, request);
        let Compiled { trace, options, .. } = &*self.program.0;
        let (module, optimizer) = (&mut self.module, trace.optimizer(options));
        let widening = kc_widen::Options {
            optimizer,
            pack_halves: options.half == Half::Pairs,
            zero_bits: &request.assumes.zero_bits,
            small_objects: request.small_objects,
        };
        if let Some(nest) = kernel.nest(module).cloned() {
            let made = trace
                .stage("widen", || kc_widen::for_gpu(module, &nest, &body, target, request.scale, widening));
            let functions = [made.main].into_iter().chain(made.finish).collect();
            return Ok(GpuKernel {
                functions,
                group_size: made.plan.group_size,
                plan: Some(made.plan),
                half_arrays,
                obstacle: made.obstacle,
            });
        }
        let (mut block, mut obstacle) = (request.block, None);
        match block
            .map(|block| trace.stage("widen", || kc_widen::for_grid(module, &body, block, target, widening)))
        {
            Some(Ok(coarse)) => (body, block) = (coarse.kernel, Some(coarse.block)),
            Some(Err(found)) => obstacle = Some(found),
            None => {}
        }
        let plan = trace.stage("grid", || kc_grid::for_gpu(&mut body, module, block, target, optimizer))?;
        kc_grid::fit_shared_memory(&mut body, module, request.shared_bytes, target);
        let group_size = plan.map_or(kc_spirv::Options::default().group_size, |plan| plan.group_size);
        Ok(GpuKernel {
            functions: vec![module.functions.push(body)],
            group_size,
            plan: None,
            half_arrays,
            obstacle,
        })
    }

    pub(crate) fn for_cpu(&mut self, kernel: Kernel, request: Request) -> Result<CpuKernels, Diagnostic> {
        let (body, _) = self.prepare(kernel, Request { half_storage: false, ..request });
        let Compiled { trace, options, .. } = &*self.program.0;
        let (module, optimizer) = (&mut self.module, trace.optimizer(options));
        if let Some(nest) = kernel.nest(module).cloned() {
            return Ok(trace.stage("widen", || kc_widen::for_cpu(module, &nest, &body, optimizer)));
        }
        let lower = |module: &mut Module, body: &Function, block| {
            trace.stage("grid", || kc_grid::for_cpu(body, module, block, request.shared_bytes, optimizer))
        };
        // Threads become the lanes of vectors where they can. That may take more memory than a block has.
        let nest = if let Some(block) = request.block {
            let target = Target { class: DeviceClass::Cpu, ..Target::portable() };
            let coarse =
                trace.stage("widen", || kc_widen::for_grid(module, &body, block, &target, optimizer.into()));
            let nest = coarse.ok().and_then(|coarse| lower(module, &coarse.kernel, Some(coarse.block)).ok());
            nest.map_or_else(|| lower(module, &body, Some(block)), Ok)?
        } else {
            let plain = lower(module, &body, None)?;
            let coarse = trace.stage("widen", || kc_widen::for_any_block(module, &body, optimizer.into()));
            match coarse.ok().and_then(|(kernel, tile)| Some((lower(module, &kernel, None).ok()?, tile))) {
                Some((coarse, tile)) => kc_grid::prefer_coarse(module, plain, &coarse, tile, optimizer),
                None => plain,
            }
        };
        // One iteration is a whole block, so there are no neighbours to take along.
        let (body, plain) = (module.functions[nest.body].clone(), kc_opt::Options { level: 0, ..optimizer });
        Ok(trace.stage("widen", || kc_widen::for_cpu(module, &nest, &body, plain)))
    }

    pub(crate) fn spirv(
        &self,
        functions: &[FuncId],
        target: &Target,
        options: kc_spirv::Options,
    ) -> Result<kc_spirv::Shader, Diagnostic> {
        self.program.0.trace.stage("spirv", || kc_spirv::emit(&self.module, functions, target, &options))
    }
}
