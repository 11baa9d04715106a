//! f16 as a storage format: Cranelift has neither its arithmetic nor its conversions.
//!
//! f32 has more than twice f16's digits, so rounding a basic operation's result twice is harmless.

use kc_ir::{Builder, Inst, Opcode, Rule, Scalar, Type, Value};
use smallvec::SmallVec;

/// The difference between the two formats' exponent biases, in f32's exponent field.
const REBIAS: i64 = (127 - 15) << 23;
const DROPPED_DIGITS: i64 = 23 - 10;

/// Leaves `fconvert` as the only operation that looks into an f16.
pub(super) fn compute_in_floats(to: &mut Builder<'_>, inst: Inst) -> Option<Value> {
    let data = to.func.insts[inst];
    let is_half = |ty: Type| ty.scalar == Scalar::F16;
    let computes = matches!(data.op.rule(), Rule::Float(_) | Rule::FloatCompare | Rule::Convert);
    let has_half = is_half(data.ty) || to.func.args(inst).iter().any(|&arg| is_half(to.func.ty(arg)));
    if !computes || !has_half || data.op == Opcode::FConvert {
        return None;
    }
    let wide = if data.op == Opcode::Fma { Scalar::F64 } else { Scalar::F32 };
    let widen = |ty: Type| if is_half(ty) { ty.with_scalar(wide) } else { ty };
    let mut args: SmallVec<[Value; 3]> = to.func.args(inst).into();
    for arg in &mut args {
        *arg = to.convert(Opcode::FConvert, widen(to.func.ty(*arg)), *arg);
    }
    let result = to.value(data.op, widen(data.ty), 0, &args);
    Some(to.convert(Opcode::FConvert, data.ty, result))
}

/// Spells out a conversion to or from f16.
pub(super) fn convert(to: &mut Builder<'_>, inst: Inst) -> Option<Value> {
    let data = to.func.insts[inst];
    let value = *to.func.args(inst).first().filter(|_| data.op == Opcode::FConvert)?;
    match (to.func.ty(value).scalar, data.ty.scalar) {
        (Scalar::F16, _) => {
            let single = extend(to, value);
            Some(to.convert(Opcode::FConvert, data.ty, single))
        }
        (Scalar::F32, Scalar::F16) => Some(round(to, value)),
        (_, Scalar::F16) => {
            let single = round_to_odd(to, value);
            Some(round(to, single))
        }
        _ => None,
    }
}

fn recast(to: &mut Builder<'_>, op: Opcode, scalar: Scalar, value: Value) -> Value {
    to.convert(op, to.func.ty(value).with_scalar(scalar), value)
}

fn extend(to: &mut Builder<'_>, half: Value) -> Value {
    let bits = recast(to, Opcode::Bitcast, Scalar::I16, half);
    let bits = recast(to, Opcode::ZExt, Scalar::I32, bits);
    let magnitude = to.op_imm(Opcode::And, bits, 0x7fff);
    let sign = to.op(Opcode::Xor, &[bits, magnitude]);
    let sign = to.op_imm(Opcode::Shl, sign, 16);

    let shifted = to.op_imm(Opcode::Shl, magnitude, DROPPED_DIGITS);
    let normal = to.op_imm(Opcode::Add, shifted, REBIAS);
    let special = to.op_imm(Opcode::Or, shifted, 0x7f80_0000);
    let count = recast(to, Opcode::SToF, Scalar::F32, magnitude);
    let least = to.float(to.func.ty(count), 2f64.powi(-24));
    let subnormal = to.op(Opcode::FMul, &[count, least]);
    let subnormal = recast(to, Opcode::Bitcast, Scalar::I32, subnormal);

    let is_finite = to.op_imm(Opcode::SLt, magnitude, 0x7c00);
    let is_subnormal = to.op_imm(Opcode::SLt, magnitude, 0x400);
    let result = to.select(is_finite, normal, special);
    let result = to.select(is_subnormal, subnormal, result);
    let result = to.op(Opcode::Or, &[result, sign]);
    recast(to, Opcode::Bitcast, Scalar::F32, result)
}

fn round(to: &mut Builder<'_>, single: Value) -> Value {
    let bits = recast(to, Opcode::Bitcast, Scalar::I32, single);
    let magnitude = to.op_imm(Opcode::And, bits, 0x7fff_ffff);
    let sign = to.op(Opcode::Xor, &[bits, magnitude]);
    let sign = to.op_imm(Opcode::LShr, sign, 16);

    // Adding just under half a unit, and one more if the last kept digit is odd, rounds ties to even.
    let odd = to.op_imm(Opcode::LShr, magnitude, DROPPED_DIGITS);
    let odd = to.op_imm(Opcode::And, odd, 1);
    let normal = to.op_imm(Opcode::Add, magnitude, 0xfff - REBIAS);
    let normal = to.op(Opcode::Add, &[normal, odd]);
    let normal = to.op_imm(Opcode::AShr, normal, DROPPED_DIGITS);
    let normal = to.op_imm(Opcode::SMin, normal, 0x7c00);
    // A unit in the last place of 0.5 is the least f16, so this sum does the rounding.
    let (size, half) = (to.op(Opcode::FAbs, &[single]), to.float(to.func.ty(single), 0.5));
    let subnormal = to.op(Opcode::FAdd, &[size, half]);
    let subnormal = recast(to, Opcode::Bitcast, Scalar::I32, subnormal);
    let subnormal = to.op_imm(Opcode::Sub, subnormal, 0.5f32.to_bits().into());

    let is_subnormal = to.op_imm(Opcode::SLt, magnitude, REBIAS + (1 << 23));
    let is_number = to.op_imm(Opcode::SLe, magnitude, 0x7f80_0000);
    let nan = to.int(to.func.ty(bits), 0x7e00);
    let result = to.select(is_subnormal, subnormal, normal);
    let result = to.select(is_number, result, nan);
    let result = to.op(Opcode::Or, &[result, sign]);
    let result = recast(to, Opcode::Narrow, Scalar::I16, result);
    recast(to, Opcode::Bitcast, Scalar::F16, result)
}

/// An f64 as an f32 whose last digit is set if any were lost, so that it can be rounded again.
fn round_to_odd(to: &mut Builder<'_>, double: Value) -> Value {
    const LOST: i64 = (1 << (52 - 23)) - 1;
    let bits = recast(to, Opcode::Bitcast, Scalar::I64, double);
    let lost = to.op_imm(Opcode::And, bits, LOST);
    let carried = to.op_imm(Opcode::Add, lost, LOST);
    let sticky = to.op(Opcode::Or, &[bits, carried]);
    let exact = to.op_imm(Opcode::And, sticky, !LOST);
    let exact = recast(to, Opcode::Bitcast, Scalar::F64, exact);
    recast(to, Opcode::FConvert, Scalar::F32, exact)
}
