//! What host code asks of the runtime, and how an object file's requests differ from those of code in memory.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, types};
use cranelift_module::{DataId, Linkage};
use kc_interface::host::UnitRecord;
use kc_ir::{Block, EntitySet, FuncId, Function, Inst, Opcode, ValueDef};
use smallvec::smallvec;

use super::{Parts, Translator};
use crate::unit::{Result, unsupported};

/// The blocks that can run while nothing is resident.
pub(super) fn common_blocks(func: &Function) -> EntitySet<Block> {
    let (mut common, mut pending) = (EntitySet::new(), vec![func.entry()]);
    while let Some(block) = pending.pop() {
        if common.insert(block) {
            let condition = func.terminator(block).and_then(|last| func.operation(*func.args(last).first()?));
            let rare = usize::from(matches!(condition, Some((Opcode::Resident, _))));
            pending.extend(func.out_edges(block).iter().skip(rare).map(|edge| edge.target));
        }
    }
    common
}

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
        let is_known = |(block, _): &(Block, Parts)| self.dominators.dominates(*block, self.current);
        if !self.extents.get(&pointer).is_some_and(is_known) {
            let address = self.scalar(pointer)?;
            let ends = self.call_named("kc_extent", &[address], [types::I64; 2])?;
            self.extents.insert(pointer, (self.current, ends));
        }
        Ok(smallvec![self.extents[&pointer].1[usize::from(self.func.insts[inst].op == Opcode::ExtentEnd)]])
    }

    pub(super) fn resident(&mut self) -> Result<Parts> {
        let flag = self.unit.output.declare_data("kc_resident", Linkage::Import, true, false);
        let count = self.load_word(flag.map_err(|error| unsupported(self.span, error))?, 0);
        let zero = self.int(types::I32, 0);
        Ok(smallvec![self.to.ins().icmp(IntCC::NotEqual, count, zero)])
    }

    /// A request is seldom made, so its call must not cost the code around it any registers.
    pub(super) fn request(&mut self, inst: Inst) -> Result<Parts> {
        let (op, args) = (self.func.insts[inst].op, self.func.args(inst));
        let operands = match args.first().filter(|_| op == Opcode::Leave).map(|&it| self.func.def(it)) {
            Some(ValueDef::Const(_)) => smallvec![self.to.ins().get_return_address(types::I64)],
            Some(ValueDef::Function(id)) if !self.module.functions[id].is_defined() => {
                smallvec![self.import_address(id)?]
            }
            _ => self.runtime_operands(args)?,
        };
        let params: Vec<clif::Type> = operands.iter().map(|&operand| self.type_of(operand)).collect();
        let stub = self.unit.saving_stub(&format!("kc_{}", op.name()), &params)?;
        let stub = self.unit.output.declare_func_in_func(stub, self.to.func);
        self.to.ins().call(stub, &operands);
        Ok(Parts::new())
    }

    /// That of the function itself, not of a stub that leads there.
    fn import_address(&mut self, id: FuncId) -> Result<clif::Value> {
        let import = self.unit.import(&self.module.functions[id].name, self.span)?;
        let reference = self.unit.output.declare_func_in_func(import, self.to.func);
        Ok(self.to.ins().func_addr(types::I64, reference))
    }
}
