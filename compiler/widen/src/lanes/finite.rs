//! A cheap guard for the code that packed halves run when one of them is not finite.
//!
//! Comparing each lane would cost more than the arithmetic that is being watched. But a sum of all the
//! lanes is not finite if any of them is not. It may also overflow, which only runs the guarded code in vain.

use kc_ir::{Builder, Function, Opcode, Type, Value};

use crate::flow::halves_of;

/// Whether a float is finite.
pub fn is_finite(b: &mut Builder<'_>, value: Value) -> Value {
    let (size, infinity) = (b.op(Opcode::FAbs, &[value]), b.float(b.func.ty(value), f64::INFINITY));
    b.op(Opcode::FLt, &[size, infinity])
}

/// The half that is not finite in each lane where `mask` has this truth, if its logic shows one.
pub fn culprit(func: &Function, mask: Value, truth: bool) -> Option<Value> {
    match (func.operation(mask)?, truth) {
        ((Opcode::Not, &[inner]), _) => culprit(func, inner, !truth),
        ((Opcode::And, &[_, condition]), true) => culprit(func, condition, true),
        // The lanes of a mask that did not take a branch's other edge.
        ((Opcode::Xor, &[all, others]), true) => match func.operation(others)? {
            (Opcode::And, &[same, condition]) if same == all => culprit(func, condition, false),
            _ => None,
        },
        ((Opcode::FLt, &[size, limit]), false) if func.ty(size) == Type::F16 => {
            let is_infinity = func.as_const(limit) == Some(Type::F16.float_bits(f64::INFINITY));
            let (Opcode::FAbs, &[half]) = func.operation(size).filter(|_| is_infinity)? else { return None };
            Some(half)
        }
        _ => None,
    }
}

/// True if some lane of a vector is not finite, and sometimes if none is.
pub fn may_be_infinite(b: &mut Builder<'_>, mut vector: Value) -> Value {
    while b.func.ty(vector).is_vector() {
        let halves = halves_of(b, vector);
        vector = b.op(Opcode::FAdd, &halves);
    }
    let is_finite = is_finite(b, vector);
    b.op(Opcode::Not, &[is_finite])
}
