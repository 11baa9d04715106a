//! The device half of a CUDA program's file, as an object. A kernel that cannot be compiled costs only itself.

use std::path::Path;

use kc_cuda_host::Instance;
use kc_diagnostics::{Diagnostic, Format, Severity};
use kc_ir::{FuncId, Linkage, Opcode, Space, Symbol, ValueDef};
use kc_linked::bundle::{self, Bundle, CpuVariant};
use kc_linked::cuda::catalog::{Catalog, Field, SIZE_PARAMETERS, Signature};
use kc_lower::{Entry, ParameterKind};
use kc_runtime::{Form, Variant};

use super::{ObjectOptions, Writer, variants};
use crate::session::kernels::request;
use crate::specialize::Kernel;
use crate::{Error, Language, Options, Program, compile_bytes};

/// A `.cu` file, and what its host half wants of it.
pub struct DeviceHalf<'a> {
    /// It names the file in diagnostics.
    pub path: &'a Path,
    /// The file's contents, and then any epilogue.
    pub bytes: &'a [u8],
    /// The name that the host half knows it by.
    pub tag: &'a str,
    /// The kernels that have stubs.
    pub instances: &'a [Instance],
    /// How to compile it.
    pub options: &'a Options,
}

/// An object file that holds what could be compiled.
pub struct DeviceObject {
    /// The file's bytes.
    pub bytes: Vec<u8>,
    /// The program, for its warnings and its trace.
    pub program: Program,
    /// Why each of the rest could not be, as warnings. One cause is given once.
    pub refusals: Vec<Error>,
}

type Refusals<'a> = Vec<(&'a Instance, Error)>;

impl<'a> DeviceHalf<'a> {
    /// Compiles it.
    pub fn object(&self, options: ObjectOptions) -> Result<DeviceObject, Error> {
        let (mut wanted, mut refusals): (Vec<_>, _) = (self.instances.iter().collect(), Refusals::new());
        let program = self.compile(&wanted).or_else(|error| {
            wanted = self.sift(&wanted, error, &mut refusals);
            self.compile(&wanted)
        })?;
        let mut writer = Writer::new(&program, options)?;
        let mut catalog = Catalog { tag: self.tag.into(), ..Catalog::default() };
        catalog.variables = writer.device_variables().map_err(|error| program.error(error))?;
        let mut kernels = Vec::new();
        for (instance, entry) in wanted.into_iter().zip(program.entries()) {
            match writer.grid_kernel(entry, kernels.len() as u32) {
                Ok((kernel, signature)) => {
                    kernels.push(kernel);
                    catalog.kernels.push((instance.key.clone(), Ok(signature)));
                }
                Err(error) => refusals.push((instance, program.error(error))),
            }
        }
        catalog.kernels.extend(refusals.iter().map(|(instance, error)| {
            let text = format!(
                "{}  note: so `{}` cannot be launched",
                first_cause(error).render(Format::Short),
                name(instance)
            );
            (instance.key.clone(), Err(text))
        }));
        let bundle = Bundle { kernels, cuda: Some(catalog), ..writer.sites() };
        let bytes = writer.finish(&bundle).map_err(|error| program.error(error))?;
        Ok(DeviceObject { bytes, program, refusals: as_warnings(refusals) })
    }

    fn compile(&self, instances: &[&Instance]) -> Result<Program, Error> {
        let entries = instances.iter().map(|instance| instance.entry.clone()).collect();
        // No entries would mean all of them.
        let bytes = if instances.is_empty() { &[] } else { self.bytes };
        compile_bytes(
            self.path,
            bytes,
            &Options { language: Some(Language::Cuda), entries, ..self.options.clone() },
        )
    }

    /// Of instances that together meet an error, returns those that are not to blame.
    fn sift(
        &self,
        instances: &[&'a Instance],
        error: Error,
        refusals: &mut Refusals<'a>,
    ) -> Vec<&'a Instance> {
        if instances.len() <= 1 {
            refusals.extend(instances.first().map(|&instance| (instance, error)));
            return Vec::new();
        }
        let sound = |half: &[&'a Instance]| match self.compile(half) {
            Ok(_) => half.to_vec(),
            Err(error) => self.sift(half, error, refusals),
        };
        instances.chunks(instances.len().div_ceil(2)).flat_map(sound).collect()
    }
}

fn name(instance: &Instance) -> &str {
    instance.entry.trim_start_matches("::")
}

fn first_cause(error: &Error) -> Error {
    error
        .clone()
        .with_diagnostics(error.diagnostics().iter().filter(|it| it.is_error()).take(1).cloned().collect())
}

/// The first cause of each refusal, with the kernels that share it.
fn as_warnings(refusals: Refusals<'_>) -> Vec<Error> {
    let mut causes: Vec<(String, Error, Vec<&Instance>)> = Vec::new();
    for (instance, error) in refusals {
        let first = first_cause(&error);
        let text = first.render(Format::Short);
        match causes.iter_mut().find(|(known, ..)| *known == text) {
            Some((.., instances)) => instances.push(instance),
            None => causes.push((text, first, vec![instance])),
        }
    }
    let warn = |(_, error, instances): (_, Error, Vec<&Instance>)| {
        let others =
            if instances.len() > 1 { format!(" or {} more", instances.len() - 1) } else { String::new() };
        let note = format!(
            "launching `{}`{others} will fail with `cudaErrorNoKernelImageForDevice`",
            name(instances[0])
        );
        let soften =
            |it: &Diagnostic| Diagnostic { severity: Severity::Warning, ..it.clone() }.with_note(&*note);
        let warnings = error.diagnostics().iter().map(soften).collect();
        error.with_diagnostics(warnings)
    };
    causes.into_iter().map(warn).collect()
}

impl Writer {
    /// Defines the variables that the host may name. Each file has its own, so the linker sees none.
    fn device_variables(&mut self) -> Result<Vec<(String, u32, u64)>, Diagnostic> {
        let mut named = Vec::new();
        for (id, global) in &mut self.stages.module.globals {
            let was_public = std::mem::replace(&mut global.linkage, Linkage::Internal) == Linkage::Export;
            named.extend(
                (was_public && global.space == Space::Mutable)
                    .then(|| (global.name.to_string(), id, global.size)),
            );
        }
        named.into_iter().map(|(name, id, size)| Ok((name, self.symbol(Symbol::Global(id))?, size))).collect()
    }

    /// A CUDA kernel in every variant, as the object's kernel with this index.
    fn grid_kernel(&mut self, entry: &Entry, index: u32) -> Result<(bundle::Kernel, Signature), Diagnostic> {
        let (program, kernel) = (self.stages.program.clone(), Kernel::Grid(entry.function));
        let (module, (function, line)) = (program.ir(), kernel.locate(&program));
        let variant = Variant::new(kernel.number(module), Form::AnyGrid);
        let body = self.stages.study(kernel, None).prover.trusting(0);
        let kc_grid::MemoryUse { mut parameters, globals, follows_pointers } =
            kc_grid::memory_use(&body, module);
        parameters.extend([kc_interface::host::Parameter::Scalar; SIZE_PARAMETERS]);
        let mut made = bundle::Kernel { function, line, parameters, follows_pointers, ..Default::default() };
        match self.stages.for_cpu(kernel, request(variant)) {
            Ok(code) => {
                let run = self.symbol(Symbol::Function(code.run))?;
                made.on_cpu.push(CpuVariant { form: variant.form, run, combine: None, tile: code.tile });
            }
            // A GPU may still have room.
            Err(error) if error.code == Some(kc_grid::codes::BLOCK_TOO_LARGE) => {}
            Err(error) => return Err(error),
        }
        for (id, written) in globals {
            made.globals.push((
                module.globals[id].name.to_string(),
                self.symbol(Symbol::Global(id))?,
                written,
            ));
        }
        self.add_gpu_variants(&mut made, variants::for_grid(variant, kc_grid::uses_warps(&body)));
        Ok((made, signature(&program, entry, index)))
    }
}

fn signature(program: &Program, entry: &Entry, kernel: u32) -> Signature {
    let field = |parameter: &kc_lower::Parameter| {
        let number = if let ParameterKind::Scalar(number) = parameter.kind { Some(number) } else { None };
        let bytes = number.map_or(size_of::<u64>() as u8, |number| number.bytes() as u8);
        Field {
            argument: parameter.position as u32,
            offset: parameter.offset as u32,
            bytes,
            is_pointer: number.is_none(),
        }
    };
    let body = &program.ir().functions[entry.function];
    Signature {
        kernel,
        fields: entry.parameters.iter().map(field).collect(),
        max_threads: entry.max_threads,
        shared_bytes: shared_bytes(program, entry.function),
        prints: body.all_insts().any(|(_, inst)| body.insts[inst].op == Opcode::Print),
    }
}

fn shared_bytes(program: &Program, kernel: FuncId) -> u64 {
    let (module, body) = (program.ir(), &program.ir().functions[kernel]);
    let used = body.all_insts().flat_map(|(_, inst)| body.uses(inst));
    let globals: std::collections::BTreeSet<_> = used
        .filter_map(|value| if let ValueDef::Global(id) = body.def(value) { Some(id) } else { None })
        .collect();
    globals
        .into_iter()
        .map(|id| &module.globals[id])
        .filter(|it| it.space == Space::Shared)
        .map(|it| it.size)
        .sum()
}
