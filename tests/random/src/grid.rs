//! A program as a CUDA kernel with a thread for each row.
//!
//! This takes to the devices what a parallel C loop may not hold: irreducible loops, `volatile`, and pointers in memory.

use kc_ir::{Builder, Function, FunctionKind, Linkage, Module, Opcode, Type};

use crate::{ENTRY, ROW_WORDS};

/// The text of a module whose entry is that kernel.
pub(crate) fn from_rows(module: &Module) -> String {
    let mut module = module.clone();
    let rows = module.function_named(ENTRY).expect("the program was compiled for this entry");
    let plain = &mut module.functions[rows];
    (plain.name, plain.linkage) = ("own_rows".into(), Linkage::Internal);
    let mut kernel = Function::new(ENTRY, plain.params.clone(), Vec::new());
    (kernel.kind, kernel.linkage) = (FunctionKind::Grid, Linkage::Export);

    let mut to = Builder::define(&mut kernel);
    let [m, x, y] = [1, 2, 3].map(|index| to.func.param_values()[index]);
    let thread = to.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
    let row = to.resize(thread, Type::I64, false);
    let (offset, one) = (to.op_imm(Opcode::Mul, row, 8 * ROW_WORDS as i64), to.int(Type::I32, 1));
    let [x, y] = [x, y].map(|array| to.op(Opcode::PtrAdd, &[array, offset]));
    to.effect(Opcode::Call, rows.as_u32(), &[one, m, x, y]);
    to.ret(&[]);
    module.functions.push(kernel);
    module.to_string()
}
