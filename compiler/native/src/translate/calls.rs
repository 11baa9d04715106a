//! Calls: to the module's functions, to the C library and to kc's runtime.

use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, MemFlagsData, types};
use kc_ir::{FuncId, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use super::lanes::scalar_type;
use super::{Parts, Translator};
use crate::unit::Result;

impl<M: cranelift_module::Module> Translator<'_, M> {
    fn function(&mut self, id: FuncId) -> Result<cranelift_module::FuncId> {
        self.unit.function(self.module, id, self.span)
    }

    pub(super) fn function_address(&mut self, id: FuncId) -> Result<clif::Value> {
        let function = self.function(id)?;
        let reference = self.unit.output.declare_func_in_func(function, self.to.func);
        Ok(self.to.ins().func_addr(types::I64, reference))
    }

    /// The signature is the call's own, which also serves variadic and unprototyped callees.
    fn call_declared(
        &mut self,
        callee: cranelift_module::FuncId,
        signature: clif::SigRef,
        args: &[clif::Value],
    ) -> clif::Inst {
        let reference = self.unit.output.declare_func_in_func(callee, self.to.func);
        let callee = &mut self.to.func.dfg.ext_funcs[reference];
        callee.signature = signature;
        // The linker brings whatever an object file calls within reach.
        callee.colocated |= self.unit.exports();
        self.to.ins().call(reference, args)
    }

    pub(super) fn call_named(
        &mut self,
        name: &str,
        args: &[clif::Value],
        results: impl IntoIterator<Item = clif::Type>,
    ) -> Result<Parts> {
        let callee = self.unit.import(name, self.span)?;
        let mut signature = self.unit.output.make_signature();
        signature.params.extend(args.iter().map(|&arg| AbiParam::new(self.type_of(arg))));
        signature.returns.extend(results.into_iter().map(AbiParam::new));
        let signature = self.to.import_signature(signature);
        let call = self.call_declared(callee, signature, args);
        Ok(self.to.inst_results(call).into())
    }

    /// The runtime takes a `bool` as 32 bits.
    pub(super) fn runtime_operands(&mut self, args: &[Value]) -> Result<SmallVec<[clif::Value; 8]>> {
        let mut operands = self.flatten(args)?;
        for (operand, _) in operands.iter_mut().zip(args).filter(|&(_, &arg)| self.func.ty(arg) == Type::BOOL)
        {
            *operand = self.resize(types::I32, *operand, false);
        }
        Ok(operands)
    }

    /// Calls the runtime's function that is named after an instruction.
    pub(super) fn call_runtime(&mut self, inst: Inst) -> Result<Parts> {
        let (data, operands) = (self.func.insts[inst], self.runtime_operands(self.func.args(inst))?);
        let result = (data.ty != Type::VOID).then(|| scalar_type(data.ty.scalar));
        self.call_named(&format!("kc_{}", data.op.name()), &operands, result)
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<Parts> {
        let data = self.func.insts[inst];
        let (args, structs) = (self.func.args(inst), self.module.structs_of(&data));
        if data.op == Opcode::Call {
            let callee = self.function(data.entity())?;
            return self.call_with_structs(args, structs, data.ty, |this, signature, operands| {
                this.call_declared(callee, signature, operands)
            });
        }
        let address = self.scalar(args[0])?;
        self.call_with_structs(&args[1..], structs, data.ty, |this, signature, operands| {
            this.to.ins().call_indirect(signature, address, operands)
        })
    }

    /// Passes the runtime an instruction's immediate, its operands as an array of words, and their count.
    pub(super) fn call_with_words(&mut self, inst: Inst) -> Result<Parts> {
        let data = self.func.insts[inst];
        let operands = self.flatten(self.func.args(inst))?;
        let slot = self.stack_slot(8 * operands.len().max(1) as u32);
        let words = self.to.ins().stack_addr(types::I64, slot, 0);
        for (index, &operand) in operands.iter().enumerate() {
            let bits = self.bitcast(self.type_of(operand).as_int(), operand);
            let word = self.resize(types::I64, bits, false);
            self.to.ins().store(MemFlagsData::trusted(), word, words, 8 * index as i32);
        }
        let args = [self.number(inst), words, self.int(types::I32, operands.len() as u64)];
        self.call_named(&format!("kc_{}", data.op.name()), &args, None)
    }
}
