//! The hyperbolic functions and their inverses.

use super::exponential::{Reduced, exp_scaled};
use super::logarithm::log_of_sum;
use crate::tables;
use crate::values::Float;

pub fn sinh(x: Float<'_>) -> Float<'_> {
    let (size, half) = (x.abs(), exp_scaled(x.abs(), -1));
    size.below(1.0).pick(size.odd_series(&tables::SINH), half - 0.25 / half).with_sign_of(x)
}

pub fn cosh(x: Float<'_>) -> Float<'_> {
    let half = exp_scaled(x.abs(), -1);
    x.abs().below(x.emitter.negligible()).pick(1.0, half + 0.25 / half)
}

pub fn tanh(x: Float<'_>) -> Float<'_> {
    let size = x.abs();
    let reduced = Reduced::new((size + size).capped(40.0), None);
    let large = 1.0 - 2.0 / reduced.significand().mul_add(reduced.exponent.exp2(), 1.0);
    size.below(0.625).pick(size.odd_series(&tables::TANH), large).with_sign_of(x)
}

/// `log(x + √(x² + one))` for `x` ≥ 0, where `one` is 1 or -1.
fn area(x: Float<'_>, one: f64) -> Float<'_> {
    let emitter = x.emitter;
    let is_huge = x.above(1.0 / emitter.negligible());
    let sum = x.widen() + (x.times(x) + emitter.float(one).widen()).sqrt();
    log_of_sum(is_huge.pick_wide(x.widen(), sum), is_huge.to_int())
}

pub fn asinh(x: Float<'_>) -> Float<'_> {
    x.abs().below(x.emitter.negligible()).pick(x, area(x.abs(), 1.0).with_sign_of(x))
}

pub fn acosh(x: Float<'_>) -> Float<'_> {
    x.below(1.0).pick(f64::NAN, area(x, -1.0))
}

pub fn atanh(x: Float<'_>) -> Float<'_> {
    let (emitter, size) = (x.emitter, x.abs());
    let one = emitter.float(1.0);
    let ratio = (one.plus_smaller(size) / one.plus_smaller(-size)).renormalized();
    let outside = size.equals(1.0).pick(f64::INFINITY, f64::NAN);
    let result = size.below(1.0).pick(log_of_sum(ratio, emitter.int(0)) * 0.5, outside);
    size.below(emitter.negligible()).pick(x, result.with_sign_of(x))
}
