//! Machine code as a position-independent object file.

use cranelift_object::{ObjectBuilder, ObjectModule};
use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{Module, Symbol};

use crate::Purpose;
use crate::unit::{Unit, host_isa, unsupported};

/// An object file for this machine, in the making. Exported functions and globals keep their names.
pub struct Object(Unit<ObjectModule>);

impl Object {
    /// An empty one.
    pub fn new(name: &str) -> Result<Object, Diagnostic> {
        let builder = ObjectBuilder::new(host_isa(true)?, name, cranelift_module::default_libcall_names());
        let builder = builder.map_err(|error| unsupported(Span::NONE, error))?;
        Ok(Object(Unit::new(ObjectModule::new(builder))))
    }

    /// Adds the roots and all that they reach.
    pub fn compile(&mut self, module: &Module, roots: &[Symbol], purpose: Purpose) -> Result<(), Diagnostic> {
        self.0.define(module, roots, purpose)
    }

    /// The file's bytes.
    pub fn finish(self) -> Result<Vec<u8>, Diagnostic> {
        self.0.output.finish().emit().map_err(|error| unsupported(Span::NONE, error))
    }
}
