//! The error and gamma functions.

use super::exponential::{Reduced, exp_wide};
use super::logarithm::log_wide;
use crate::parts::power_of_two;
use crate::tables;
use crate::values::{Float, Mask};
use crate::wide::Wide;

/// From here on, gamma comes from Stirling's series.
const STIRLING_FROM: f64 = 20.0;

fn erf_near_zero(x: Float<'_>) -> Float<'_> {
    x * ((x * x).polynomial(&tables::ERF) + 1.0)
}

pub fn erf(x: Float<'_>) -> Float<'_> {
    let size = x.abs().capped(x.emitter.by_width(4.0, 6.0));
    let reduced = Reduced::new(size.mul_add(-size, (size - 2.0).polynomial(&tables::ERF_TAIL)), None);
    let large = reduced.significand().mul_add(-reduced.exponent.exp2(), 1.0);
    size.below(1.0).pick(erf_near_zero(x), large.with_sign_of(x))
}

/// After Shepherd and Laframboise, "Chebyshev Approximation of (1 + 2x) exp(x²) erfc x in 0 ≤ x < ∞".
pub fn erfc(x: Float<'_>) -> Float<'_> {
    let (emitter, size) = (x.emitter, x.abs().capped(28.0));
    let (one, three) = (emitter.float(1.0), emitter.float(3.0));
    let mapped = (size.plus(-three) / size.plus(three)).rounded();
    let factor = one.plus_smaller(mapped.polynomial(&tables::ERFC)) / (size + size).plus_smaller(one);
    let tail = exp_wide(-size.times(size)) * factor.rounded();
    size.below(0.5).pick(1.0 - erf_near_zero(x), x.below(0.0).pick(2.0 - tail, tail))
}

/// `1 / gamma(1 + t)` for `|t|` ≤ 1/2, to twice the precision: `lgamma` has zeros that cancel half of it.
fn inverse_gamma(t: Float<'_>) -> Wide<'_> {
    let parts = t.emitter.floats(&tables::INVERSE_GAMMA);
    let coefficients = parts.chunks(2).rev().map(|pair| Wide { high: pair[0], low: pair[1] });
    let terms = coefficients.chain([t.emitter.float(1.0).widen()]);
    terms.reduce(|sum, next| sum * t + next).expect("there is a last term")
}

/// The magnitude of the product of `t + j`, for each whole `j` from `first` up to but not including `end`.
fn rising_product<'e>(t: Float<'e>, first: Float<'e>, end: Float<'e>) -> Wide<'e> {
    let emitter = t.emitter;
    let [_, high, low] = emitter.repeat(
        [first, emitter.float(1.0), emitter.float(0.0)].map(Float::value),
        |[j, ..]| emitter.operand(j).below(end),
        |state| {
            let [j, high, low] = state.map(|value| emitter.operand(value));
            let product = (Wide { high, low } * (t + j).abs()).renormalized();
            [j + 1.0, product.high, product.low].map(Float::value)
        },
    );
    Wide { high: emitter.operand(high), low: emitter.operand(low) }
}

/// `log |gamma(x)|` for a finite `x` that is no pole. Its high part alone is right on overflow.
///
/// Near zero the recurrence leads to `gamma(1 + t)`. Far out, `gamma(-a) = -π / (a sin(πa) gamma(a))`.
fn log_gamma(x: Float<'_>) -> Wide<'_> {
    let (emitter, size, whole) = (x.emitter, x.abs(), x.rint());
    let (t, one) = (x - whole, emitter.float(1.0).widen());
    let (is_near, rises) = (size.below(STIRLING_FROM), whole.above(0.0));
    let steps = is_near.pick(whole, 1.0);
    let product = rising_product(t, rises.pick(1.0, steps), rises.pick(steps, 1.0));
    let inverse = inverse_gamma(t);
    let below_one = is_tiny(x).pick_wide(size.widen(), (inverse * product).renormalized());
    let reflection = t.abs().plus_smaller(t.abs().odd_tail(&tables::SINC)) * size;

    let numerator = is_near.pick_wide(rises.pick_wide(product, one), size.widen());
    let denominator =
        is_near.pick_wide(rises.pick_wide(inverse, below_one), rises.pick_wide(one, reflection));
    let [above, below] = [numerator, denominator].map(|it| log_wide(it.high, Some(it.low)));

    let reciprocal = 1.0 / size;
    let correction = reciprocal * (reciprocal * reciprocal).polynomial(&tables::STIRLING);
    let leading = (above + -one) * size.plus_smaller(emitter.float(-0.5));
    let stirling = leading + emitter.wide(&tables::STIRLING_OFFSET).plus_smaller(correction.widen());
    let result = is_near.pick_wide(above, rises.pick_wide(stirling, -stirling)) + -below;
    (is_near | leading.high.is_finite()).pick_wide(result, leading.high.widen())
}

/// Whether `gamma(x)` is `1 / x` to the last bit.
fn is_tiny(x: Float<'_>) -> Mask<'_> {
    x.abs().below(power_of_two(-x.emitter.precision() - 2))
}

fn is_pole(x: Float<'_>) -> Mask<'_> {
    x.at_most(0.0) & x.trunc().equals(x)
}

pub fn lgamma(x: Float<'_>) -> Float<'_> {
    let finite = (x.equals(1.0) | x.equals(2.0)).pick(0.0, log_gamma(x).high);
    is_pole(x).pick(f64::INFINITY, x.is_finite().pick(finite, x))
}

pub fn tgamma(x: Float<'_>) -> Float<'_> {
    let (magnitude, half) = (exp_wide(log_gamma(x)), x.trunc() * 0.5);
    let signed = (x.below(0.0) & half.trunc().equals(half)).pick(-magnitude, magnitude);
    let at_pole = x.equals(0.0).pick(x.emitter.float(f64::INFINITY).with_sign_of(x), f64::NAN);
    is_pole(x).pick(at_pole, x.is_finite().pick(signed, x))
}
