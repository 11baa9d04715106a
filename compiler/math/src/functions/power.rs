//! Powers and roots.

use super::exponential::exp_wide;
use super::logarithm::log_wide;
use crate::parts::power_of_two;
use crate::tables;
use crate::values::Float;

pub fn pow<'e>(x: Float<'e>, y: Float<'e>) -> Float<'e> {
    let base = x.abs();
    // Beyond this, even a base next to 1 overflows or vanishes.
    let reach = power_of_two(x.emitter.precision() + 12);
    let ordinary = exp_wide(log_wide(base, None) * y.clamped(-reach, reach));
    let is_zero = base.equals(0.0);
    let extreme = (is_zero ^ y.below(0.0)).pick(0.0, f64::INFINITY);
    let is_extreme = is_zero | base.equals(f64::INFINITY);
    let (is_whole, half) = (y.trunc().equals(y), y * 0.5);
    let magnitude = is_extreme.pick(extreme, ordinary);
    // LLVM 15, in lavapipe, miscompiles a choice between the signed and the plain magnitude for AVX-512.
    let signed = magnitude.with_sign_of((is_whole & half.trunc().differs(half)).pick(x, 1.0));
    let is_invalid = x.is_nan() | y.is_nan() | (x.below(0.0) & !is_whole & !is_extreme);
    (y.equals(0.0) | x.equals(1.0)).pick(1.0, is_invalid.pick(f64::NAN, signed))
}

pub fn inverse_sqrt(x: Float<'_>) -> Float<'_> {
    let estimate = 1.0 / x.sqrt();
    let error = (x * estimate).mul_add(-estimate, 1.0);
    error.is_nan().pick(estimate, (estimate * 0.5).mul_add(error, estimate))
}

pub fn cbrt(x: Float<'_>) -> Float<'_> {
    let emitter = x.emitter;
    let (normal, offset) = x.abs().normalized();
    let (_, third) = ((normal.exponent() + offset - 1).small_to_float() * (1.0 / 3.0)).nearest();
    let reduced = (normal.bits() + ((offset - third * 3) << (emitter.precision() - 1))).as_float();
    // Each of Newton's steps doubles the bits. The last is exact enough for perfect cubes.
    let mut root = reduced.polynomial(&tables::CBRT);
    for _ in 0..emitter.by_width(1, 2) {
        let square = root * root;
        root = root - square.mul_add(root, -reduced) / (square * 3.0);
    }
    let square = root.times(root);
    let cube = square * root;
    root = root - ((cube.high - reduced) + cube.low) / (square.high * 3.0);
    (normal.above(0.0) & x.is_finite()).pick((root * third.exp2()).with_sign_of(x), x)
}

pub fn hypot<'e>(x: Float<'e>, y: Float<'e>) -> Float<'e> {
    let limit = x.emitter.bias() - 1;
    let exponent = x.magnitude().max(y.magnitude()).as_float().exponent().max(-limit).min(limit);
    let scale = (0 - exponent).exp2();
    let (a, b) = (x * scale, y * scale);
    let length = a.mul_add(a, b * b).widen().sqrt().rounded() * exponent.exp2();
    (x.abs().equals(f64::INFINITY) | y.abs().equals(f64::INFINITY)).pick(f64::INFINITY, length)
}
