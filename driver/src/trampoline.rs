//! Calls of an entry whose arguments come as an array of words.

use kc_ir::{Builder, FuncId, Function, Module, Opcode, Type};

/// A function that reads an entry's arguments from an array of words, and leaves its result in the first.
pub(crate) fn build_trampoline(module: &mut Module, entry: FuncId) -> FuncId {
    let callee = &module.functions[entry];
    let mut func = Function::new(format!("{}.call", callee.name), vec![Type::PTR], vec![]);
    let mut to = Builder::define(&mut func);
    let words = to.func.param_values()[0];
    let load = |(index, &ty): (usize, &Type)| {
        let address = to.offset(words, 8 * index as i64);
        to.load(ty, address)
    };
    let arguments: Vec<_> = callee.params.iter().enumerate().map(load).collect();
    let call = to.inst(
        Opcode::Call,
        callee.returns.first().copied().unwrap_or(Type::VOID),
        entry.as_u32(),
        &arguments,
    );
    if let Some(result) = to.func.result(call) {
        to.store(words, result);
    }
    to.ret(&[]);
    module.functions.push(func)
}
