//! Integer division without the instruction, which is slow and takes no vectors.

use kc_ir::{Builder, Inst, Opcode, Scalar, Value};

pub(super) fn replace(to: &mut Builder<'_>, inst: Inst) -> Option<Value> {
    let data = to.func.insts[inst];
    let &[dividend, divisor] = to.func.args(inst) else { return None };
    let is_signed = matches!(data.op, Opcode::SDiv | Opcode::SRem);
    let quotient = match to.func.as_const(divisor) {
        _ if !is_signed && !matches!(data.op, Opcode::UDiv | Opcode::URem) => return None,
        Some(bits) if !is_signed && bits > 1 => unsigned(to, dividend, bits),
        Some(bits) if is_signed && data.ty.sign_extend(bits) > 1 => signed(to, dividend, bits),
        _ if data.ty.lanes >= 4 && data.ty.bits() <= 32 => in_doubles(to, [dividend, divisor], is_signed),
        _ => return None,
    };
    if matches!(data.op, Opcode::UDiv | Opcode::SDiv) {
        return Some(quotient);
    }
    let whole = to.op(Opcode::Mul, &[quotient, divisor]);
    Some(to.op(Opcode::Sub, &[dividend, whole]))
}

/// A quotient of 32-bit numbers that is not whole lies too far from one for a double to round it there.
fn in_doubles(to: &mut Builder<'_>, operands: [Value; 2], is_signed: bool) -> Value {
    let (ty, widen) = (to.func.ty(operands[0]), if is_signed { Opcode::SToF } else { Opcode::UToF });
    let doubles = operands.map(|operand| to.convert(widen, ty.with_scalar(Scalar::F64), operand));
    let quotient = to.op(Opcode::FDiv, &doubles);
    to.convert(if is_signed { Opcode::FToS } else { Opcode::FToU }, ty, quotient)
}

fn ceiling_log2(divisor: u64) -> u32 {
    (divisor - 1).ilog2() + 1
}

/// This and [`signed`] follow Granlund and Montgomery, "Division by Invariant Integers using Multiplication",
/// figures 4.1 and 5.1.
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
