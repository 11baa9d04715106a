//! The functions, by family.

mod exact;
mod exponential;
mod fma;
mod hyperbolic;
mod inverse_trig;
mod logarithm;
mod power;
mod special;
mod trig;

use kc_ir::Opcode;

use crate::values::Float;

/// The result of a library operation or an `fma`. `from_half` says that the operands were `f16`, and
/// that the result will be again.
pub fn apply<'e>(op: Opcode, args: &[Float<'e>], from_half: bool) -> Float<'e> {
    use Opcode::*;
    match (op, args) {
        (Fma, &[a, b, c]) if from_half => fma::of_halves(a, b, c),
        (Fma, &[a, b, c]) => fma::fma(a, b, c),
        (Round, &[x]) => exact::round(x),
        (Fmod, &[x, y]) => exact::fmod(x, y),
        (Remainder, &[x, y]) => exact::remainder(x, y),
        (NextAfter, &[x, y]) => exact::next_after(x, y),
        (Scalb, &[x, n]) => exact::scalb(x, n),
        (Logb, &[x]) => exact::logb(x),
        (InverseSqrt, &[x]) => power::inverse_sqrt(x),
        (Cbrt, &[x]) => power::cbrt(x),
        (Hypot, &[x, y]) => power::hypot(x, y),
        (Pow, &[x, y]) => power::pow(x, y),
        (Exp, &[x]) => exponential::exp(x),
        (Exp2, &[x]) => exponential::exp2(x),
        (Exp10, &[x]) => exponential::exp10(x),
        (Expm1, &[x]) => exponential::expm1(x),
        (Log, &[x]) => logarithm::log(x),
        (Log2, &[x]) => logarithm::log2(x),
        (Log10, &[x]) => logarithm::log10(x),
        (Log1p, &[x]) => logarithm::log1p(x),
        (Sin, &[x]) => trig::sin(x),
        (Cos, &[x]) => trig::cos(x),
        (Tan, &[x]) => trig::tan(x),
        (Asin, &[x]) => inverse_trig::asin(x),
        (Acos, &[x]) => inverse_trig::acos(x),
        (Atan, &[x]) => inverse_trig::atan(x),
        (Atan2, &[y, x]) => inverse_trig::atan2(y, x),
        (Sinh, &[x]) => hyperbolic::sinh(x),
        (Cosh, &[x]) => hyperbolic::cosh(x),
        (Tanh, &[x]) => hyperbolic::tanh(x),
        (Asinh, &[x]) => hyperbolic::asinh(x),
        (Acosh, &[x]) => hyperbolic::acosh(x),
        (Atanh, &[x]) => hyperbolic::atanh(x),
        (Erf, &[x]) => special::erf(x),
        (Erfc, &[x]) => special::erfc(x),
        (Tgamma, &[x]) => special::tgamma(x),
        (Lgamma, &[x]) => special::lgamma(x),
        _ => unreachable!("`{}` of {} operands is no library function", op.name(), args.len()),
    }
}
