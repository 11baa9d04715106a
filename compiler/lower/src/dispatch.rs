//! Calls through pointers in device code, which has no code addresses.
//!
//! There a function's address is a small number. A call through a pointer goes to a dispatcher, which switches on
//! that number among the functions of the right type whose addresses the program takes. When the pointer is a
//! constant, as with a function passed to a template, inlining leaves a direct call.

use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{Builder, Edge, EntityRef, FuncId, Function, Module, Opcode, Site, Type};

use crate::codes;

#[derive(Default)]
pub(crate) struct Dispatch {
    /// The functions whose addresses are taken.
    targets: Vec<FuncId>,
    /// Each with its first call.
    dispatchers: Vec<(FuncId, Span)>,
}

fn number(function: FuncId) -> u64 {
    function.index() as u64 + 1
}

impl Dispatch {
    /// The number that stands for a function's address.
    pub fn address(&mut self, function: FuncId) -> u64 {
        self.targets.push(function);
        number(function)
    }

    /// The dispatcher with these parameters, of which the first is the pointer.
    pub fn dispatcher(
        &mut self,
        module: &mut Module,
        params: Vec<Type>,
        returns: Vec<Type>,
        call: Span,
    ) -> FuncId {
        let fits = |&&(id, _): &&(FuncId, Span)| {
            module.functions[id].params == params && module.functions[id].returns == returns
        };
        self.dispatchers.iter().find(fits).map(|&(id, _)| id).unwrap_or_else(|| {
            let id = module.functions.push(Function::new("call.through_pointer", params, returns));
            self.dispatchers.push((id, call));
            id
        })
    }

    /// Gives the dispatchers their bodies, now that every target is known.
    pub fn finish(mut self, module: &mut Module, diagnostics: &mut Vec<Diagnostic>) {
        self.targets.sort();
        self.targets.dedup();
        for (id, call) in self.dispatchers {
            module.edit(id, |func, module| {
                let fits = |target: &FuncId| {
                    let target = &module.functions[*target];
                    target.params == func.params[1..] && target.returns == func.returns
                };
                let targets: Vec<FuncId> = self.targets.iter().copied().filter(fits).collect();
                if targets.is_empty() {
                    let message = "a kernel cannot call through a pointer that comes from outside it";
                    let error = Diagnostic::error(codes::HOST_ONLY, call, message);
                    diagnostics
                        .push(error.with_note("its code takes the address of no function of this type"));
                }
                let site =
                    module.sites.push(Site::Assertion(call, "the pointer is to a device function".into()));
                define(func, &targets, site.index() as u32);
            });
        }
    }
}

fn define(func: &mut Function, targets: &[FuncId], site: u32) {
    let result = func.returns.first().copied();
    let mut builder = Builder::define(func);
    let params = builder.func.param_values().to_vec();
    let address = builder.op(Opcode::PtrToInt, &params[..1]);
    let mut operands = vec![address];
    operands.extend(targets.iter().map(|&target| builder.func.constant(Type::I64, number(target))));
    let blocks: Vec<_> = operands.iter().map(|_| builder.add_block(&[])).collect();
    builder.terminate(Opcode::Switch, &operands, blocks.iter().copied().map(Edge::from));

    builder.block = blocks[0];
    let failure = [builder.bool(false), address, address];
    builder.effect(Opcode::Check, site, &failure);
    let nothing = result.map(|ty| builder.func.constant(ty, 0));
    builder.ret(nothing.as_slice());

    for (&block, target) in blocks[1..].iter().zip(targets) {
        builder.block = block;
        let call =
            builder.inst(Opcode::Call, result.unwrap_or(Type::VOID), target.index() as u32, &params[1..]);
        let value = builder.func.result(call);
        builder.ret(value.as_slice());
    }
}
