//! What host code asks of the runtime, and how an object file's requests differ from those of code in memory.

use std::mem::offset_of;

use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_module::{DataId, Linkage};
use kc_interface::host::UnitRecord;
use kc_ir::{FuncId, Inst, Opcode, Type, ValueDef};

use super::{Parts, Translator};
use crate::unit::{Result, unsupported};

impl<M: cranelift_module::Module> Translator<'_, M> {
    fn load_word(&mut self, data: DataId, offset: usize) -> clif::Value {
        let symbol = self.unit.output.declare_data_in_func(data, self.to.func);
        let address = self.to.ins().symbol_value(types::I64, symbol);
        self.to.ins().load(types::I32, MemFlagsData::trusted(), address, offset as i32)
    }

    /// An instruction's kernel or site, as the runtime counts them across all of a program's objects.
    pub(super) fn number(&mut self, inst: Inst) -> clif::Value {
        let data = self.func.insts[inst];
        let offset = match data.op {
            Opcode::Launch => offset_of!(UnitRecord, first_kernel),
            _ => offset_of!(UnitRecord, first_site),
        };
        // A GPU cannot add to the site of a `printf`, and both processors must name it alike.
        let Some(record) = self.unit.record.filter(|_| data.op != Opcode::Print) else {
            return self.int(types::I32, data.imm.into());
        };
        let first = self.load_word(record, offset);
        self.to.ins().iadd_imm_u(first, i64::from(data.imm))
    }

    /// Either end of a pointer's object. They are mostly wanted together, and one call gives both.
    pub(super) fn extent(&mut self, inst: Inst) -> Result<Parts> {
        let pointer = self.func.args(inst)[0];
        let ends = match self.last_extent.take() {
            Some((last, ends)) if last == pointer => ends,
            _ => {
                let address = self.scalar(pointer)?;
                let ends = self.call_named("kc_extent", &[address], [types::I64; 2])?;
                self.last_extent.insert((pointer, ends)).1.clone()
            }
        };
        Ok([ends[usize::from(self.func.insts[inst].op == Opcode::ExtentEnd)]].into_iter().collect())
    }

    /// Every function of an object file makes these requests, so each first tests whether there is any point.
    pub(super) fn request(&mut self, inst: Inst) -> Result<()> {
        if self.unit.record.is_none() {
            return self.make_request(inst);
        }
        let flag = self.unit.output.declare_data("kc_resident", Linkage::Import, true, false);
        let is_resident = self.load_word(flag.map_err(|error| unsupported(self.span, error))?, 0);
        let (needed, done) = (self.to.create_block(), self.to.create_block());
        self.to.ins().brif(is_resident, needed, &[], done, &[]);
        self.to.set_cold_block(needed);
        self.to.switch_to_block(needed);
        self.make_request(inst)?;
        self.to.ins().jump(done, &[]);
        self.to.switch_to_block(done);
        Ok(())
    }

    fn make_request(&mut self, inst: Inst) -> Result<()> {
        let (op, args) = (self.func.insts[inst].op, self.func.args(inst));
        if op != Opcode::Leave {
            return self.call_import(&format!("kc_{}", op.name()), args, Type::VOID).map(drop);
        }
        let destination = match self.func.def(args[0]) {
            ValueDef::Const(_) => self.to.ins().get_return_address(types::I64),
            ValueDef::Function(id) if !self.module.functions[id].is_defined() => self.import_address(id)?,
            _ => self.scalar(args[0])?,
        };
        self.call_named("kc_leave", &[destination], None).map(drop)
    }

    /// That of the function itself, not of a stub that leads there.
    fn import_address(&mut self, id: FuncId) -> Result<clif::Value> {
        let import = self.unit.import(&self.module.functions[id].name, self.span)?;
        let reference = self.unit.output.declare_func_in_func(import, self.to.func);
        Ok(self.to.ins().func_addr(types::I64, reference))
    }
}
