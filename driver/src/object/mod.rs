//! A program as an object file: host code, and every kernel finished ahead of time for each class of device.
//!
//! The system's linker joins such files with the [`runtime`], and the result needs no compiler to run.

mod cuda;
mod library;
mod variants;

use std::collections::HashMap;

use kc_diagnostics::Diagnostic;
use kc_interface::Target;
use kc_ir::{FunctionKind, Linkage, Symbol};
use kc_linked::bundle::{self, Bundle, CpuVariant, GpuVariant};
use kc_native::{Object, Purpose};
use kc_runtime::{Form, Variant};
use kc_widen::CpuKernels;

pub use self::cuda::{DeviceHalf, DeviceObject};
use crate::session::kernels::{Kernels, is_lack, request};
use crate::specialize::{Kernel, Specializer};
use crate::{Error, Program};

/// The object file that every other needs.
pub fn runtime() -> Vec<u8> {
    let packed = include_bytes!(concat!(env!("OUT_DIR"), "/kc-runtime.deflate"));
    miniz_oxide::inflate::decompress_to_vec(packed).expect("the build script packed it")
}

/// How to make an object file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ObjectOptions {
    /// What its machine code may assume.
    pub machine: kc_native::ObjectOptions,
    /// Whether each entry also gets a form that takes a context and buffers, as [`Program::header`] declares.
    pub context_forms: bool,
}

/// An object file in the making.
struct Writer {
    stages: Specializer,
    object: Object,
    /// Those that the bundle refers to, by their indices here.
    symbols: Vec<Symbol>,
}

impl Program {
    /// The bytes of an object file. The program must have been compiled as [`separate`](crate::Options::separate).
    pub fn object(&self, options: ObjectOptions) -> Result<Vec<u8>, Error> {
        Writer::new(self, options)?.write(options).map_err(|error| self.error(error))
    }
}

impl Writer {
    fn new(program: &Program, options: ObjectOptions) -> Result<Writer, Diagnostic> {
        let name = program.files_read().first().and_then(|path| path.file_name()).unwrap_or_default();
        let object = Object::new(&name.to_string_lossy(), options.machine)?;
        Ok(Writer { stages: Specializer::new(program), object, symbols: Vec::new() })
    }

    fn write(mut self, options: ObjectOptions) -> Result<Vec<u8>, Diagnostic> {
        let program = self.stages.program.clone();
        self.stages.prepare_host_code();
        let module = &mut self.stages.module;
        if options.context_forms {
            library::add_context_forms(&program, module);
        }
        let functions = module
            .functions
            .iter()
            .filter(|(_, it)| it.linkage == Linkage::Export && it.kind == FunctionKind::Plain);
        let globals = module.globals.iter().filter(|(_, it)| it.linkage == Linkage::Export);
        let exports: Vec<Symbol> = functions
            .map(|(id, _)| Symbol::Function(id))
            .chain(globals.map(|(id, _)| Symbol::Global(id)))
            .collect();
        self.assemble(&exports, Purpose::Host)?;
        let variables = self.stages.module.globals.iter().filter(|(_, it)| it.linkage != Linkage::Import);
        self.symbols = variables
            .filter(|&(id, _)| self.object.has_global(id))
            .map(|(id, _)| Symbol::Global(id))
            .collect();

        let kernels = Kernel::all(&program).map(|kernel| self.kernel(kernel)).collect::<Result<_, _>>()?;
        let bundle = Bundle { kernels, ..self.sites() };
        self.finish(&bundle)
    }

    fn finish(self, bundle: &Bundle) -> Result<Vec<u8>, Diagnostic> {
        self.object.finish(&self.stages.module, bundle.encode(), &self.symbols)
    }

    fn assemble(&mut self, roots: &[Symbol], purpose: Purpose) -> Result<(), Diagnostic> {
        let Specializer { program, module, .. } = &self.stages;
        program.0.trace.stage("cranelift", || self.object.compile(module, roots, purpose))
    }

    /// Compiles something for kernels' use, and gives its index among the symbols.
    fn symbol(&mut self, symbol: Symbol) -> Result<u32, Diagnostic> {
        self.assemble(&[symbol], Purpose::Kernel)?;
        self.symbols.push(symbol);
        Ok(self.symbols.len() as u32 - 1)
    }

    fn cpu_variant(&mut self, form: Form, code: CpuKernels) -> Result<CpuVariant, Diagnostic> {
        let run = self.symbol(Symbol::Function(code.run))?;
        let combine = code.combine.map(|id| self.symbol(Symbol::Function(id))).transpose()?;
        Ok(CpuVariant { form, run, combine, tile: code.tile })
    }

    fn kernel(&mut self, kernel: Kernel) -> Result<bundle::Kernel, Diagnostic> {
        let program = self.stages.program.clone();
        let (number, (function, line)) = (kernel.number(program.ir()), kernel.locate(&program));
        let mut made = bundle::Kernel { function, line, ..Default::default() };
        if let Some(nest) = kernel.nest(program.ir()) {
            (made.parameters, made.accumulators) = (nest.parameters.clone(), nest.accumulators.len() as u32);
            (made.cpu_only, made.follows_pointers) = (nest.cpu_only.clone(), nest.cpu_only.is_some());
        }
        for form in variants::for_cpu(&program.0.options) {
            let code = self.stages.for_cpu(kernel, request(Variant::new(number, form)))?;
            made.on_cpu.push(self.cpu_variant(form, code)?);
        }
        if let Some((code, outputs)) = self.stages.reference(kernel) {
            made.reference = Some((self.cpu_variant(Form::Checked, code)?, outputs));
        }
        if made.cpu_only.is_none() {
            let hopes = self.stages.study(kernel, None).hopes(made.parameters.len());
            self.add_gpu_variants(&mut made, variants::for_gpu(number, &hopes, &program.0.options));
        }
        Ok(made)
    }

    /// A variant that cannot be compiled is left out, and the device that it was for finds no code.
    fn add_gpu_variants(&mut self, kernel: &mut bundle::Kernel, wanted: Vec<(Variant, Target)>) {
        for (variant, target) in wanted {
            match Kernels::gpu_code(&mut self.stages, variant, &target) {
                Ok(code) => {
                    let known = kernel.gpu_code.iter().position(|known| *known == code);
                    kernel.on_gpu.push(GpuVariant {
                        variant,
                        target,
                        code: known.unwrap_or(kernel.gpu_code.len()) as u32,
                    });
                    kernel.gpu_code.extend(known.is_none().then_some(code));
                }
                Err(error) if !is_lack(&error) && kernel.on_gpu.is_empty() => {
                    return kernel.refusal = Some(error.message);
                }
                Err(_) => {}
            }
        }
    }

    /// A bundle of the sites alone.
    fn sites(&self) -> Bundle {
        let (mut bundle, mut files) = (Bundle::default(), HashMap::new());
        for site in self.stages.module.sites.values() {
            let (code, span) = site.origin();
            let position = self.stages.program.0.sources.location(span).map(|at| {
                let file = files.entry(at.file).or_insert_with(|| {
                    bundle.files.push(at.file.to_owned());
                    bundle.files.len() as u32 - 1
                });
                [*file, at.line, at.column]
            });
            bundle.sites.push(bundle::Site { what: site.reflection(), code: code.id.into(), position });
        }
        bundle
    }
}
