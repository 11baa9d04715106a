//! Facts about a function that several passes need.

pub mod alias;
pub mod flow;
pub mod memory;
pub mod ranges;

use kc_ir::{Effects, Function, Inst, Opcode};

/// Whether an instruction may run where it would not have.
pub fn is_speculatable(func: &Function, inst: Inst) -> bool {
    let op = func.insts[inst].op;
    op.is_pure() || is_division(op) && func.as_const(func.args(inst)[1]).is_some_and(|divisor| divisor != 0)
}

/// Whether an operation fails on a zero second operand, and does nothing else.
pub fn is_division(op: Opcode) -> bool {
    op.effects() == Effects::MAY_FAIL
}

/// Whether an instruction meets other threads.
pub fn is_convergent(func: &Function, inst: Inst) -> bool {
    func.insts[inst].op.effects().contains(Effects::CONVERGENT)
}
