//! Machine code as a position-independent object file, which introduces itself to the runtime before `main`.

use std::mem::offset_of;

use cranelift_module::{DataDescription, DataId, FuncId, Module as _, ModuleRelocTarget};
use cranelift_object::{ObjectBuilder, ObjectModule};
use kc_diagnostics::{Diagnostic, Span};
use kc_interface::host::{UnitRecord, machine_level};
use kc_ir::{Module, Symbol};

use crate::Purpose;
use crate::unit::{Unit, failed, isa, unsupported};

/// Priorities up to 100 are the implementation's, so this runs before any constructor of the program's.
const CONSTRUCTORS: &str = ".init_array.00099";

/// AVX-512 gains nothing with 128-bit vectors, and many machines lack it.
const HIGHEST_DEFAULT_LEVEL: u8 = 3;

/// How to make an object file.
#[derive(Clone, Copy, Debug, Default)]
pub struct ObjectOptions {
    /// The x86-64 level that its code may need. By default this machine's, up to 3.
    pub level: Option<u8>,
    /// As `-fcommon`: several files may define a variable, if at most one initialises it.
    pub common: bool,
}

/// An object file for this kind of machine, in the making. Exported functions and globals keep their names.
pub struct Object {
    unit: Unit<ObjectModule>,
    level: u8,
    code_start: FuncId,
}

/// A name for the present end of the code.
fn mark(output: &mut ObjectModule) -> Result<FuncId, Diagnostic> {
    let id = output.declare_anonymous_function(&output.make_signature()).map_err(failed)?;
    output.define_function_bytes(id, 16, &[0; 4], &[]).map_err(failed)?;
    Ok(id)
}

/// Words of data, some of which the linker replaces with addresses.
fn words(bytes: Vec<u8>, addresses: impl IntoIterator<Item = (usize, ModuleRelocTarget)>) -> DataDescription {
    let mut data = DataDescription::new();
    data.set_align(8);
    data.define(bytes.into());
    for (offset, target) in addresses {
        let target = data.import_global_value(target);
        data.write_data_addr(offset as u32, target, 0);
    }
    data
}

impl Object {
    /// An empty one.
    pub fn new(name: &str, options: ObjectOptions) -> Result<Object, Diagnostic> {
        let level = match machine_level() {
            0 => 0,
            own => options.level.unwrap_or(own.min(HIGHEST_DEFAULT_LEVEL)),
        };
        let builder =
            ObjectBuilder::new(isa(true, Some(level))?, name, cranelift_module::default_libcall_names());
        let mut unit = Unit::new(ObjectModule::new(builder.map_err(failed)?));
        unit.common = options.common;
        unit.record = Some(unit.output.declare_anonymous_data(true, false).map_err(failed)?);
        Ok(Object { code_start: mark(&mut unit.output)?, unit, level })
    }

    /// Adds the roots and all that they reach.
    pub fn compile(&mut self, module: &Module, roots: &[Symbol], purpose: Purpose) -> Result<(), Diagnostic> {
        self.unit.define(module, roots, purpose)
    }

    /// Whether it has been added, as a root or because one reaches it.
    pub fn has_global(&self, id: kc_ir::GlobalId) -> bool {
        self.unit.globals[id].is_some()
    }

    /// The file's bytes. Its [`UnitRecord`] holds the bundle, and these symbols, which must have been added.
    pub fn finish(
        mut self,
        module: &Module,
        bundle: Vec<u8>,
        symbols: &[Symbol],
    ) -> Result<Vec<u8>, Diagnostic> {
        let code_end = mark(&mut self.unit.output)?;
        self.unit.define_stubs()?;

        let (mut table, mut addresses) = (Vec::new(), Vec::new());
        for &symbol in symbols {
            addresses.push((table.len(), self.unit.symbol(module, symbol, Span::NONE)?));
            let size = if let Symbol::Global(id) = symbol { module.globals[id].size } else { 0 };
            table.extend([0, size].map(u64::to_ne_bytes).as_flattened());
        }
        let mut record = vec![0; size_of::<UnitRecord>()];
        for (offset, value) in [
            (offset_of!(UnitRecord, level), self.level.into()),
            (offset_of!(UnitRecord, bundle_len), bundle.len()),
            (offset_of!(UnitRecord, symbol_count), symbols.len()),
        ] {
            record[offset..][..size_of::<usize>()].copy_from_slice(&value.to_ne_bytes());
        }
        let addresses = [
            (offset_of!(UnitRecord, code), self.code_start.into()),
            (offset_of!(UnitRecord, code) + size_of::<usize>(), code_end.into()),
            (offset_of!(UnitRecord, bundle), self.add_data(&words(bundle, []), false)?.into()),
            (offset_of!(UnitRecord, symbols), self.add_data(&words(table, addresses), false)?.into()),
        ];
        let id = self.unit.record.expect("an object has a record");
        self.unit.output.define_data(id, &words(record, addresses)).map_err(failed)?;

        let register = self.unit.import("kc_register", Span::NONE)?;
        let constructor = self.unit.forwarder(self.unit.output.make_signature(), register, Some(id))?;
        let mut entry = words(vec![0; size_of::<usize>()], [(0, constructor.into())]);
        entry.set_custom_section(CONSTRUCTORS);
        self.add_data(&entry, true)?;
        self.unit.output.finish().emit().map_err(|error| unsupported(Span::NONE, error))
    }

    fn add_data(&mut self, data: &DataDescription, writable: bool) -> Result<DataId, Diagnostic> {
        let id = self.unit.output.declare_anonymous_data(writable, false).map_err(failed)?;
        self.unit.output.define_data(id, data).map_err(failed)?;
        Ok(id)
    }
}
