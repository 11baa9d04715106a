//! Machine code in this process's memory.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{FuncId, GlobalId, Module, Symbol};

use crate::unit::{Unit, failed, isa, unsupported};
use crate::{Purpose, codes};

/// Address space for code and globals. One reservation keeps all code within a near call's reach.
const CODE_BYTES: u64 = 1 << 30;

type Resolver = dyn Fn(&str) -> Option<*const u8> + Send + Sync;

/// Compiles functions of one module as they are needed. Their code lives until this is dropped.
pub struct Jit {
    unit: ManuallyDrop<Unit<JITModule>>,
    resolve: Arc<Resolver>,
}

impl Jit {
    /// `resolve` gives the address of each function or variable that the module imports, and of the
    /// runtime's functions that are listed in `kc_interface::host`.
    pub fn new(
        module: &Module,
        resolve: impl Fn(&str) -> Option<*const u8> + Send + Sync + 'static,
    ) -> Result<Jit, Diagnostic> {
        let resolve: Arc<Resolver> = Arc::new(resolve);
        let mut builder = JITBuilder::with_isa(isa(false, None)?, cranelift_module::default_libcall_names());
        let lookup = resolve.clone();
        builder.symbol_lookup_fn(Box::new(move |name| lookup(name)));
        let bytes = module.globals.values().fold(CODE_BYTES, |sum, global| sum.saturating_add(global.size));
        let arena = ArenaMemoryProvider::new_with_size(bytes as usize)
            .map_err(|error| unsupported(Span::NONE, format_args!("no room for the globals: {error}")))?;
        builder.memory_provider(Box::new(arena));
        Ok(Jit { unit: ManuallyDrop::new(Unit::new(JITModule::new(builder))), resolve })
    }

    /// Compiles the roots and all that they reach. The module may have grown since the last call.
    pub fn compile(&mut self, module: &Module, roots: &[Symbol], purpose: Purpose) -> Result<(), Diagnostic> {
        self.unit.define(module, roots, purpose)?;
        self.unit.define_stubs()?;
        if let Some((name, span)) = self.unit.imports.iter().find(|(name, _)| (self.resolve)(name).is_none())
        {
            return Err(Diagnostic::error(
                codes::UNDEFINED_SYMBOL,
                *span,
                format!("`{name}` is not defined"),
            ));
        }
        self.unit.imports.clear();
        self.unit.output.finalize_definitions().map_err(failed)
    }

    /// Where a compiled function starts. It follows the platform's C calling convention.
    pub fn function(&self, id: FuncId) -> Option<*const u8> {
        Some(self.unit.output.get_finalized_function(self.unit.functions[id]?))
    }

    /// Where a global that the module defines lies, if compiled code reaches it.
    pub fn global(&self, module: &Module, id: GlobalId) -> Option<*mut u8> {
        let defined = module.globals[id].linkage != kc_ir::Linkage::Import;
        let data = self.unit.globals[id].filter(|_| defined)?;
        Some(self.unit.output.get_finalized_data(data).0.cast_mut())
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: the unit is not used again, and the addresses that were handed out are documented
        // to live only as long as this.
        unsafe { ManuallyDrop::take(&mut self.unit).output.free_memory() }
    }
}
