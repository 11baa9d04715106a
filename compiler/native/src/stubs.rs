//! Small functions that stand between compiled code and what it imports.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Type, types};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{self as clif, DataId, ModuleReloc};
use kc_diagnostics::Span;
use kc_ir::FuncId;
use rustc_hash::FxHashMap;

use crate::unit::{Result, Unit, failed};

#[derive(Default)]
pub(crate) struct Stubs {
    variadic: FxHashMap<FuncId, clif::FuncId>,
    /// Those of them that are yet to be defined, each with its target.
    pending: Vec<(clif::FuncId, clif::FuncId)>,
    /// By their targets.
    saving: FxHashMap<clif::FuncId, clif::FuncId>,
}

impl<M: clif::Module> Unit<M> {
    /// System V wants `al` to bound the vector registers that a variadic call uses, and Cranelift
    /// cannot set it. Such calls therefore pass through `mov eax, 8; jmp target`.
    pub(crate) fn variadic_stub(&mut self, id: FuncId, target: clif::FuncId) -> Result<clif::FuncId> {
        if let Some(&known) = self.stubs.variadic.get(&id) {
            return Ok(known);
        }
        let stub = self.output.declare_anonymous_function(&self.output.make_signature()).map_err(failed)?;
        self.stubs.variadic.insert(id, stub);
        self.stubs.pending.push((stub, target));
        Ok(stub)
    }

    /// Stubs lead to foreign code, so an object file keeps them apart from its own.
    pub(crate) fn define_stubs(&mut self) -> Result<()> {
        let (code, kind, offset, addend): (&[u8], _, _, _) = if self.exports() {
            (&[0xb8, 8, 0, 0, 0, 0xe9, 0, 0, 0, 0], Reloc::X86CallPLTRel4, 6, -4)
        } else {
            // In memory the target may be far away: `jmp [rip]`, then its address.
            (&[0xb8, 8, 0, 0, 0, 0xff, 0x25, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0], Reloc::Abs8, 11, 0)
        };
        for (stub, target) in std::mem::take(&mut self.stubs.pending) {
            let relocation = ModuleReloc { offset, kind, name: target.into(), addend };
            self.output.define_function_bytes(stub, 16, code, &[relocation]).map_err(failed)?;
        }
        Ok(())
    }

    /// Calls one of the runtime's functions, which returns nothing, and leaves every register as it was.
    pub(crate) fn saving_stub(&mut self, name: &str, params: &[Type]) -> Result<clif::FuncId> {
        let target = self.import(name, Span::NONE)?;
        if let Some(&known) = self.stubs.saving.get(&target) {
            return Ok(known);
        }
        let mut signature = Signature::new(CallConv::PreserveAll);
        signature.params.extend(params.iter().copied().map(AbiParam::new));
        let stub = self.forwarder(signature, target, None)?;
        self.stubs.saving.insert(target, stub);
        Ok(stub)
    }

    /// A function that passes its parameters to `target`, and then the address of `data`.
    pub(crate) fn forwarder(
        &mut self,
        signature: Signature,
        target: clif::FuncId,
        data: Option<DataId>,
    ) -> Result<clif::FuncId> {
        let id = self.output.declare_anonymous_function(&signature).map_err(failed)?;
        let (mut context, mut scratch) = (self.output.make_context(), FunctionBuilderContext::new());
        context.func.signature = signature;
        let target = self.output.declare_func_in_func(target, &mut context.func);
        let data = data.map(|data| self.output.declare_data_in_func(data, &mut context.func));

        let mut to = FunctionBuilder::new(&mut context.func, &mut scratch);
        let entry = to.create_block();
        to.append_block_params_for_function_params(entry);
        to.switch_to_block(entry);
        let mut args = to.block_params(entry).to_vec();
        args.extend(data.map(|data| to.ins().symbol_value(types::I64, data)));
        let mut called = self.output.make_signature();
        called.params.extend(args.iter().map(|&arg| AbiParam::new(to.func.dfg.value_type(arg))));
        to.func.dfg.ext_funcs[target].signature = to.import_signature(called);
        to.ins().call(target, &args);
        to.ins().return_(&[]);
        to.seal_all_blocks();
        to.finalize(self.output.target_config());
        self.output.define_function(id, &mut context).map_err(failed)?;
        Ok(id)
    }
}
