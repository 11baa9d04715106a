//! Arithmetic on constants, for folding and for evaluation alike.

use std::cmp::Ordering;

use crate::{BinaryOp, CompareOp, FloatKind, Repr, UnaryOp};

/// A constant, held as [`ExprKind::Int`](crate::ExprKind::Int) or [`Float`](crate::ExprKind::Float) holds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Int(u64),
    Float(f64),
}

impl Number {
    pub fn is_true(self) -> bool {
        match self {
            Number::Int(value) => value != 0,
            Number::Float(value) => value != 0.0,
        }
    }
}

/// `None` if the target is not a scalar. A float that is out of an integer's range saturates.
pub(crate) fn convert(number: Number, from: Repr, to: Repr) -> Option<Number> {
    let exact = |value: u64| match from {
        Repr::Int(kind) if kind.is_signed() => i128::from(value as i64),
        _ => i128::from(value),
    };
    Some(match (number, to) {
        (_, Repr::Void | Repr::Aggregate) | (Number::Float(_), Repr::Pointer) => return None,
        (_, Repr::Bool) => Number::Int(number.is_true().into()),
        (Number::Int(_), Repr::Pointer) => number,
        (Number::Int(value), Repr::Int(kind)) => Number::Int(kind.wrap(value)),
        // Going through `double` would round twice.
        (Number::Int(value), Repr::Float(FloatKind::Float)) => Number::Float((exact(value) as f32).into()),
        (Number::Int(value), Repr::Float(kind)) => Number::Float(kind.round(exact(value) as f64)),
        (Number::Float(value), Repr::Float(kind)) => Number::Float(kind.round(value)),
        (Number::Float(value), Repr::Int(kind)) => {
            let least = if kind.is_signed() { -1i128 << (kind.bits() - 1) } else { 0 };
            Number::Int((value as i128).clamp(least, least + (1 << kind.bits()) - 1) as u64)
        }
    })
}

pub(crate) fn unary(op: UnaryOp, number: Number, repr: Repr) -> Number {
    match (op, number, repr) {
        (_, Number::Float(value), _) => Number::Float(-value),
        (UnaryOp::Negate, Number::Int(value), Repr::Int(kind)) => {
            Number::Int(kind.wrap(value.wrapping_neg()))
        }
        (UnaryOp::Not, Number::Int(value), Repr::Int(kind)) => Number::Int(kind.wrap(!value)),
        (_, Number::Int(value), _) => Number::Int(value ^ 1),
    }
}

/// `None` for an integer division by zero, and for `long double`, whose precision an `f64` lacks.
pub(crate) fn binary(op: BinaryOp, a: Number, b: Number, repr: Repr) -> Option<Number> {
    match (a, b, repr) {
        (Number::Int(a), Number::Int(b), Repr::Int(kind)) => {
            let (is_signed, shift) = (kind.is_signed(), b % u64::from(kind.bits()));
            Some(Number::Int(kind.wrap(match op {
                BinaryOp::Add => a.wrapping_add(b),
                BinaryOp::Subtract => a.wrapping_sub(b),
                BinaryOp::Multiply => a.wrapping_mul(b),
                BinaryOp::Divide | BinaryOp::Remainder if b == 0 => return None,
                BinaryOp::Divide if is_signed => (a as i64).wrapping_div(b as i64) as u64,
                BinaryOp::Divide => a / b,
                BinaryOp::Remainder if is_signed => (a as i64).wrapping_rem(b as i64) as u64,
                BinaryOp::Remainder => a % b,
                BinaryOp::And => a & b,
                BinaryOp::Or => a | b,
                BinaryOp::Xor => a ^ b,
                BinaryOp::ShiftLeft => a << shift,
                BinaryOp::ShiftRight if is_signed => (a as i64 >> shift) as u64,
                BinaryOp::ShiftRight => a >> shift,
            })))
        }
        (Number::Float(a), Number::Float(b), Repr::Float(kind)) if kind != FloatKind::LongDouble => {
            // An f64 has over twice the digits of the narrower types, so rounding twice is harmless.
            let result = match op {
                BinaryOp::Add => a + b,
                BinaryOp::Subtract => a - b,
                BinaryOp::Multiply => a * b,
                BinaryOp::Divide => a / b,
                _ => return None,
            };
            // The sign of a new NaN would otherwise depend on the machine that compiles.
            Some(Number::Float(if result.is_nan() { f64::NAN } else { kind.round(result) }))
        }
        _ => None,
    }
}

pub(crate) fn compare(op: CompareOp, a: Number, b: Number, is_signed: bool) -> bool {
    let order = match (a, b) {
        (Number::Int(a), Number::Int(b)) if is_signed => Some((a as i64).cmp(&(b as i64))),
        (Number::Int(a), Number::Int(b)) => Some(a.cmp(&b)),
        (Number::Float(a), Number::Float(b)) => a.partial_cmp(&b),
        _ => None,
    };
    match op {
        CompareOp::Equal => order.is_some_and(Ordering::is_eq),
        CompareOp::NotEqual => order.is_none_or(Ordering::is_ne),
        CompareOp::Less => order.is_some_and(Ordering::is_lt),
        CompareOp::LessEqual => order.is_some_and(Ordering::is_le),
        CompareOp::Greater => order.is_some_and(Ordering::is_gt),
        CompareOp::GreaterEqual => order.is_some_and(Ordering::is_ge),
    }
}

/// A function of the library, by any of its names. GCC and nvcc accept these in constants.
pub(crate) fn library(name: &str, arguments: &[Number], result: Repr) -> Option<Number> {
    let name = name.trim_start_matches("__builtin_").trim_start_matches("__kc_");
    match (result, arguments) {
        (Repr::Float(kind), &[Number::Float(x)]) => math(name, &[x]).map(|y| Number::Float(kind.round(y))),
        (Repr::Float(kind), &[Number::Float(x), Number::Float(y)]) => {
            math(name, &[x, y]).map(|z| Number::Float(kind.round(z)))
        }
        (Repr::Int(kind), &[Number::Int(x)]) if matches!(name, "abs" | "labs" | "llabs") => {
            Some(Number::Int(kind.wrap((x as i64).unsigned_abs())))
        }
        (Repr::Int(kind), &[a, b]) if matches!(name, "smin" | "umin" | "smax" | "umax") => {
            Some(if compare(CompareOp::Less, a, b, kind.is_signed()) == name.ends_with("min") {
                a
            } else {
                b
            })
        }
        _ => None,
    }
}

fn math(name: &str, arguments: &[f64]) -> Option<f64> {
    let apply = |name: &str| {
        Some(match (name, arguments) {
            ("fabs", &[x]) => x.abs(),
            ("sqrt", &[x]) => libm::sqrt(x),
            ("floor", &[x]) => libm::floor(x),
            ("ceil", &[x]) => libm::ceil(x),
            ("trunc", &[x]) => libm::trunc(x),
            ("round", &[x]) => libm::round(x),
            ("exp", &[x]) => libm::exp(x),
            ("exp2", &[x]) => libm::exp2(x),
            ("log", &[x]) => libm::log(x),
            ("log2", &[x]) => libm::log2(x),
            ("log10", &[x]) => libm::log10(x),
            ("sin", &[x]) => libm::sin(x),
            ("cos", &[x]) => libm::cos(x),
            ("tan", &[x]) => libm::tan(x),
            ("asin", &[x]) => libm::asin(x),
            ("acos", &[x]) => libm::acos(x),
            ("atan", &[x]) => libm::atan(x),
            ("atan2", &[y, x]) => libm::atan2(y, x),
            ("pow", &[x, y]) => libm::pow(x, y),
            ("fmin", &[x, y]) => x.min(y),
            ("fmax", &[x, y]) => x.max(y),
            _ => return None,
        })
    };
    apply(name).or_else(|| apply(name.strip_suffix('f')?))
}
