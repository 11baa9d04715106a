//! The math functions. Each is computed in f64 by the `libm` crate, which does not vary with the
//! host's C library, and rounded to its own type.

use crate::{Opcode, Type};

/// The nearest float of this type, with one NaN for all.
#[inline(always)]
pub(super) fn round(ty: Type, value: f64) -> u64 {
    if value.is_nan() { ty.quiet_nan() } else { ty.float_bits(value) }
}

/// The result of a math function, if `op` is one.
pub(super) fn function(op: Opcode, ty: Type, args: [u64; 3]) -> Option<u64> {
    use Opcode::*;
    let [x, y, z] = args.map(|bits| ty.float_value(bits));
    let value = match op {
        // The two zeros are ordered, so that these commute.
        FMin if x == y => return Some(args[0] | args[1]),
        FMax if x == y => return Some(args[0] & args[1]),
        FMin => libm::fmin(x, y),
        FMax => libm::fmax(x, y),
        Fma if ty == Type::F32 => libm::fmaf(x as f32, y as f32, z as f32).into(),
        Fma => libm::fma(x, y, z),
        Sqrt => libm::sqrt(x),
        Floor => libm::floor(x),
        Ceil => libm::ceil(x),
        Trunc => libm::trunc(x),
        Rint => libm::rint(x),
        Round => libm::round(x),
        Fmod => libm::fmod(x, y),
        Remainder => libm::remainder(x, y),
        NextAfter | Scalb if x.is_nan() || y.is_nan() => f64::NAN,
        NextAfter => return Some(next_after(ty, args[0], args[1])),
        Scalb => libm::scalbn(x, y as i32),
        Logb if x == 0.0 => f64::NEG_INFINITY,
        Logb if !x.is_finite() => x.abs(),
        Logb => libm::ilogb(x).into(),
        InverseSqrt => 1.0 / libm::sqrt(x),
        Cbrt => libm::cbrt(x),
        Hypot => libm::hypot(x, y),
        Exp => libm::exp(x),
        Exp2 => libm::exp2(x),
        Exp10 => libm::pow(10.0, x),
        Expm1 => libm::expm1(x),
        Log => libm::log(x),
        Log2 => libm::log2(x),
        Log10 => libm::log10(x),
        Log1p => libm::log1p(x),
        Pow => libm::pow(x, y),
        Sin => libm::sin(x),
        Cos => libm::cos(x),
        Tan => libm::tan(x),
        Asin => libm::asin(x),
        Acos => libm::acos(x),
        Atan => libm::atan(x),
        Atan2 => libm::atan2(x, y),
        Sinh => libm::sinh(x),
        Cosh => libm::cosh(x),
        Tanh => libm::tanh(x),
        Asinh => libm::asinh(x),
        Acosh if x < 1.0 => f64::NAN,
        Acosh => libm::acosh(x),
        Atanh => libm::atanh(x),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Tgamma => libm::tgamma(x),
        Lgamma => libm::lgamma(x),
        _ => return None,
    };
    Some(round(ty, value))
}

/// Floats of one sign are ordered as their bits are, so a neighbour is one step away.
fn next_after(ty: Type, from: u64, towards: u64) -> u64 {
    let (x, y) = (ty.float_value(from), ty.float_value(towards));
    if x == y {
        towards
    } else if x == 0.0 {
        towards & ty.sign_bit() | 1
    } else if (x < y) == (x > 0.0) {
        from + 1
    } else {
        from - 1
    }
}
