//! Declares and defines, in a Cranelift module, whatever a function reaches.

use cranelift_codegen::Context;
use cranelift_codegen::ir::{AbiParam, Signature};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_module::{self as clif, DataDescription, DataId, ModuleRelocTarget};
use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{FuncId, GlobalId, Linkage, Module, Name, SecondaryMap, Space, Symbol, Type};

use crate::stubs::Stubs;
use crate::translate::{part_types, translate};
use crate::{Purpose, codes, prepare};

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) fn unsupported(span: Span, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(codes::UNSUPPORTED, span, format!("cannot compile for the CPU: {cause}"))
}

pub(crate) fn failed(error: clif::ModuleError) -> Diagnostic {
    unsupported(Span::NONE, error)
}

/// What each x86-64 level from 2 on adds, by Cranelift's names.
const LEVELS: [&[&str]; 3] = [
    &["has_cmpxchg16b", "has_popcnt", "has_sse3", "has_sse41", "has_sse42", "has_ssse3"],
    &["has_avx", "has_avx2", "has_bmi1", "has_bmi2", "has_fma", "has_lzcnt"],
    &["has_avx512f", "has_avx512dq", "has_avx512vl"],
];

/// The C functions that the runtime replaces, since it must know every object and outlive the program.
const REPLACED: [&str; 7] =
    ["aligned_alloc", "calloc", "exit", "free", "malloc", "posix_memalign", "realloc"];

/// The machine that kc runs on, or any of its kind that has this x86-64 level.
pub(crate) fn isa(position_independent: bool, level: Option<u8>) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let switch = |on| if on { "true" } else { "false" };
    for (name, value) in [
        ("is_pic", switch(position_independent)),
        ("enable_verifier", switch(cfg!(debug_assertions))),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("enable_multi_ret_implicit_sret", "true"),
        // `va_start` finds the arguments on the stack through the frame pointer.
        ("preserve_frame_pointers", "true"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let mut builder = cranelift_native::builder_with_options(level.is_none())
        .map_err(|cause| unsupported(Span::NONE, cause))?;
    for feature in LEVELS.into_iter().take(level.map_or(0, |level| level.saturating_sub(1).into())).flatten()
    {
        builder.enable(feature).expect("Cranelift has this feature");
    }
    builder.finish(settings::Flags::new(flags)).map_err(|cause| unsupported(Span::NONE, cause))
}

/// A Cranelift module, and what each of our symbols has become in it.
pub(crate) struct Unit<M> {
    pub(crate) output: M,
    pub(crate) functions: SecondaryMap<FuncId, Option<clif::FuncId>>,
    pub(crate) globals: SecondaryMap<GlobalId, Option<DataId>>,
    /// The names that something else must define, with a place that uses each.
    pub(crate) imports: Vec<(Name, Span)>,
    /// An object file's [`UnitRecord`](kc_interface::host::UnitRecord).
    pub(crate) record: Option<DataId>,
    /// Whether variables that start as zero give way to another file's of the same name.
    pub(crate) common: bool,
    pub(crate) stubs: Stubs,
    undefined: Vec<Symbol>,
}

impl<M: clif::Module> Unit<M> {
    pub(crate) fn new(output: M) -> Self {
        Unit {
            output,
            functions: SecondaryMap::new(),
            globals: SecondaryMap::new(),
            imports: Vec::new(),
            record: None,
            common: false,
            stubs: Stubs::default(),
            undefined: Vec::new(),
        }
    }

    /// Defines the roots and all that they reach, unless that was done before.
    pub(crate) fn define(&mut self, module: &Module, roots: &[Symbol], purpose: Purpose) -> Result<()> {
        for &root in roots {
            self.symbol(module, root, Span::NONE)?;
        }
        let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
        while let Some(symbol) = self.undefined.pop() {
            match symbol {
                Symbol::Global(id) => self.define_global(module, id)?,
                Symbol::Function(id) => {
                    let func = prepare::prepare(&module.functions[id], module, purpose, self.has_fma());
                    self.output.clear_context(&mut context);
                    translate(self, module, &func, &mut context.func, &mut scratch)?;
                    let declared = self.functions[id].expect("it was declared before it was queued");
                    self.output.define_function(declared, &mut context).map_err(|error| match error {
                        clif::ModuleError::Compilation(cranelift_codegen::CodegenError::Verifier(faults)) => {
                            panic!("invalid code for `{}`:\n{faults}\n{}", func.name, context.func)
                        }
                        error => unsupported(func.span, error),
                    })?;
                }
            }
        }
        Ok(())
    }

    fn has_fma(&self) -> bool {
        self.output.isa().has_native_fma()
    }

    pub(crate) fn is_x86_64(&self) -> bool {
        self.output.isa().name() == "x64"
    }

    pub(crate) fn signature(&self, params: impl IntoIterator<Item = Type>, returns: &[Type]) -> Signature {
        let mut signature = self.output.make_signature();
        signature.params.extend(params.into_iter().flat_map(part_types).map(AbiParam::new));
        signature.returns.extend(returns.iter().copied().flat_map(part_types).map(AbiParam::new));
        signature
    }

    pub(crate) fn symbol(
        &mut self,
        module: &Module,
        symbol: Symbol,
        span: Span,
    ) -> Result<ModuleRelocTarget> {
        Ok(match symbol {
            Symbol::Global(id) => self.global(module, id, span)?.into(),
            Symbol::Function(id) => self.function(module, id, span)?.into(),
        })
    }

    /// A function from elsewhere. Each call gives its own signature, as C's declarations may differ.
    pub(crate) fn import(&mut self, name: &str, span: Span) -> Result<clif::FuncId> {
        if let Some(clif::FuncOrDataId::Func(known)) = self.output.get_name(name) {
            return Ok(known);
        }
        self.imports.push((name.into(), span));
        let signature = self.output.make_signature();
        let declared = self.output.declare_function(name, clif::Linkage::Import, &signature);
        declared.map_err(|error| unsupported(span, error))
    }

    pub(crate) fn function(&mut self, module: &Module, id: FuncId, span: Span) -> Result<clif::FuncId> {
        let func = &module.functions[id];
        if !func.is_defined() {
            if REPLACED.contains(&&*func.name) {
                return self.import(&format!("kc_{}", func.name), span);
            }
            let import = self.import(&func.name, span)?;
            return if func.variadic && self.is_x86_64() {
                self.variadic_stub(id, import)
            } else {
                Ok(import)
            };
        }
        if let Some(known) = self.functions[id] {
            return Ok(known);
        }
        let signature = self.output.make_signature();
        let declared = match func.linkage {
            Linkage::Export if self.exports() => {
                self.output.declare_function(&func.name, clif::Linkage::Export, &signature)
            }
            _ => self.output.declare_function(&local_name(&func.name), clif::Linkage::Local, &signature),
        };
        self.undefined.push(Symbol::Function(id));
        Ok(*self.functions[id].insert(declared.map_err(|error| unsupported(func.span, error))?))
    }

    /// Only an object file has names that others link to.
    pub(crate) fn exports(&self) -> bool {
        self.output.isa().flags().is_pic()
    }

    pub(crate) fn global(&mut self, module: &Module, id: GlobalId, span: Span) -> Result<DataId> {
        if let Some(known) = self.globals[id] {
            return Ok(known);
        }
        let global = &module.globals[id];
        if matches!(global.space, Space::Shared | Space::DynamicShared) {
            return Err(unsupported(
                span,
                format_args!("`{}` is shared memory, outside a launch", global.name),
            ));
        }
        let (name, linkage) = match global.linkage {
            Linkage::Import => (global.name.to_string(), clif::Linkage::Import),
            Linkage::Export if self.common && global.init.is_empty() && global.relocations.is_empty() => {
                (global.name.to_string(), clif::Linkage::Preemptible)
            }
            Linkage::Export if self.exports() => (global.name.to_string(), clif::Linkage::Export),
            _ => (local_name(&global.name), clif::Linkage::Local),
        };
        match global.linkage {
            Linkage::Import => self.imports.push((global.name.clone(), span)),
            _ => self.undefined.push(Symbol::Global(id)),
        }
        // Constants are writable too, so that a program that writes to one cannot crash kc.
        let declared = self.output.declare_data(&name, linkage, true, false);
        Ok(*self.globals[id].insert(declared.map_err(|error| unsupported(span, error))?))
    }

    fn define_global(&mut self, module: &Module, id: GlobalId) -> Result<()> {
        let global = &module.globals[id];
        // The spare byte keeps a pointer just past this object from pointing into the next.
        let size = global.size as usize + 1;
        let mut data = DataDescription::new();
        data.set_align(global.align.max(16).into());
        if global.init.is_empty() && global.relocations.is_empty() {
            data.define_zeroinit(size);
        } else {
            let mut bytes = global.init.clone();
            bytes.resize(size, 0);
            data.define(bytes.into());
        }
        for relocation in &global.relocations {
            let target = self.symbol(module, relocation.target, Span::NONE)?;
            let target = data.import_global_value(target);
            data.write_data_addr(relocation.offset as u32, target, relocation.addend);
        }
        let declared = self.globals[id].expect("it was declared before it was queued");
        self.output.define_data(declared, &data).map_err(failed)
    }
}

/// A name that no C function has, so that a program's own `memset` does not replace the library's.
fn local_name(name: &str) -> String {
    format!("{name}.kc")
}
