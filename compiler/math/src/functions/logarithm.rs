//! Logarithms. With `x = 2^k (1 + f)` and `1 + f` between √½ and √2,
//! `log(1 + f) = 2 atanh(s)` for `s = f / (2 + f)`.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

use crate::tables;
use crate::values::{Float, Int};
use crate::wide::Wide;

/// `k` and the exact `f` of a positive normal number.
fn reduce(x: Float<'_>) -> (Int<'_>, Float<'_>) {
    let fraction_bits = x.emitter.precision() - 1;
    let exponent = (x.bits() - x.emitter.ty.float_bits(FRAC_1_SQRT_2) as i64) >> fraction_bits;
    (exponent, (x.bits() - (exponent << fraction_bits)).as_float() - 1.0)
}

/// What the low part of a number with this `k` adds to its `f`.
fn low_share<'e>(low: Float<'e>, exponent: Int<'e>) -> Float<'e> {
    low * (0 - exponent).max(1 - low.emitter.bias()).exp2()
}

/// `log(1 + f) - f`, arranged so that the quotient's error hardly shows.
fn tail(f: Float<'_>) -> Float<'_> {
    let (s, half_square) = (f / (f + 2.0), f * f * 0.5);
    let z = s * s;
    s.mul_add(z.mul_add(z.polynomial(&tables::LOG), half_square), -half_square)
}

fn natural<'e>(k: Float<'e>, f: Float<'e>) -> Float<'e> {
    let ln_2 = k.emitter.wide(&tables::LN_2);
    k.mul_add(ln_2.high, f + k.mul_add(ln_2.low, tail(f)))
}

/// Gives `result` for a positive finite `x`, and what C says for the others.
fn with_special_values<'e>(x: Float<'e>, result: Float<'e>) -> Float<'e> {
    let not_positive = x.equals(0.0).pick(f64::NEG_INFINITY, f64::NAN);
    x.above(0.0).pick(x.below(f64::INFINITY).pick(result, x), not_positive)
}

/// A logarithm, from its formula in `k` and `f`.
fn logarithm<'e>(x: Float<'e>, formula: impl FnOnce(Float<'e>, Float<'e>) -> Float<'e>) -> Float<'e> {
    let (normal, offset) = x.normalized();
    let (exponent, f) = reduce(normal);
    with_special_values(normal, formula((exponent + offset).small_to_float(), f))
}

pub fn log(x: Float<'_>) -> Float<'_> {
    logarithm(x, natural)
}

pub fn log2(x: Float<'_>) -> Float<'_> {
    logarithm(x, |k, f| f.mul_add(LOG2_E, tail(f) * LOG2_E) + k)
}

/// With care, so that powers of ten give whole numbers.
pub fn log10(x: Float<'_>) -> Float<'_> {
    logarithm(x, |k, f| {
        let fraction = f.plus_smaller(tail(f)) * x.emitter.wide(&tables::LOG10_E);
        x.emitter.wide(&tables::LOG10_2).scaled_by(k).plus_smaller(fraction).rounded()
    })
}

/// `log(x * 2^offset)` for a normal `x`. The low part counts in full, as it must near 1.
pub fn log_of_sum<'e>(x: Wide<'e>, offset: Int<'e>) -> Float<'e> {
    let (exponent, f) = reduce(x.high);
    with_special_values(x.high, natural((exponent + offset).small_to_float(), f + low_share(x.low, exponent)))
}

pub fn log1p(x: Float<'_>) -> Float<'_> {
    let high = x + 1.0;
    let result = log_of_sum(Wide { high, low: x - (high - 1.0) }, x.emitter.int(0));
    x.abs().below(x.emitter.negligible().powi(2)).pick(x, result)
}

/// The logarithm of a positive finite number plus an optional low part, to a dozen bits more than a
/// float holds. That is what the largest exponent of a power magnifies.
pub fn log_wide<'e>(x: Float<'e>, low: Option<Float<'e>>) -> Wide<'e> {
    let emitter = x.emitter;
    let (normal, offset) = x.normalized();
    let (exponent, f) = reduce(normal);
    let f = low.map_or(f.widen(), |low| f.plus(low_share(low, exponent)));
    let two = emitter.float(2.0).widen();
    let s = (f / two.plus_smaller(f)).renormalized();
    let z = s * s;
    let rest = z.high * z.high.polynomial(&tables::WIDE_LOG);
    let series = emitter.wide(&tables::TWO_THIRDS).plus_smaller(rest.widen());
    let fraction = s * two.plus_smaller(z * series);
    let whole = emitter.wide(&tables::LN_2).scaled_by((exponent + offset).small_to_float());
    whole.plus_smaller(fraction).renormalized()
}
