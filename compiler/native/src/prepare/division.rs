//! Division by a constant as multiplication, after Granlund and Montgomery, "Division by Invariant
//! Integers using Multiplication", figures 4.1 and 5.1.

use kc_ir::{Builder, Inst, Opcode, Value};

pub(super) fn by_constant(to: &mut Builder<'_>, inst: Inst) -> Option<Value> {
    let data = to.func.insts[inst];
    let &[dividend, divisor] = to.func.args(inst) else { return None };
    let bits = to.func.as_const(divisor).filter(|&bits| bits > 1)?;
    let quotient = match data.op {
        Opcode::UDiv | Opcode::URem => unsigned(to, dividend, bits),
        Opcode::SDiv | Opcode::SRem if data.ty.sign_extend(bits) > 1 => signed(to, dividend, bits),
        _ => return None,
    };
    if matches!(data.op, Opcode::UDiv | Opcode::SDiv) {
        return Some(quotient);
    }
    let whole = to.op(Opcode::Mul, &[quotient, divisor]);
    Some(to.op(Opcode::Sub, &[dividend, whole]))
}

fn ceiling_log2(divisor: u64) -> u32 {
    (divisor - 1).ilog2() + 1
}

fn unsigned(to: &mut Builder<'_>, dividend: Value, divisor: u64) -> Value {
    let (width, log) = (to.func.ty(dividend).bits(), ceiling_log2(divisor));
    if divisor.is_power_of_two() {
        return to.op_imm(Opcode::LShr, dividend, log.into());
    }
    let multiplier = (((1u128 << log) - u128::from(divisor)) << width) / u128::from(divisor) + 1;
    let high = to.op_imm(Opcode::UMulHigh, dividend, multiplier as i64);
    let rest = to.op(Opcode::Sub, &[dividend, high]);
    let half = to.op_imm(Opcode::LShr, rest, 1);
    let sum = to.op(Opcode::Add, &[half, high]);
    to.op_imm(Opcode::LShr, sum, (log - 1).into())
}

fn signed(to: &mut Builder<'_>, dividend: Value, divisor: u64) -> Value {
    let (width, log) = (to.func.ty(dividend).bits(), ceiling_log2(divisor));
    let sign = to.op_imm(Opcode::AShr, dividend, (width - 1).into());
    if divisor.is_power_of_two() {
        let bias = to.op_imm(Opcode::LShr, sign, (width - log).into());
        let biased = to.op(Opcode::Add, &[dividend, bias]);
        return to.op_imm(Opcode::AShr, biased, log.into());
    }
    let multiplier = (1u128 << (width + log - 1)) / u128::from(divisor) + 1;
    let high = to.op_imm(Opcode::SMulHigh, dividend, multiplier as i64);
    let sum = to.op(Opcode::Add, &[dividend, high]);
    let floor = to.op_imm(Opcode::AShr, sum, (log - 1).into());
    to.op(Opcode::Sub, &[floor, sign])
}
