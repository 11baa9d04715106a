//! Exponentials: `b^x = 2^k b^r`, with `r` small enough for a polynomial.

use std::f64::consts::{LN_2, LOG2_10, LOG2_E};

use crate::emitter::Emitter;
use crate::tables;
use crate::values::{Float, Int};
use crate::wide::Wide;

/// Past this power of two, either way, every result has overflowed or become zero.
fn reach(emitter: &Emitter<'_>) -> f64 {
    (emitter.bias() + emitter.precision() + 2) as f64
}

/// `exp(x) = 2^exponent (1 + head + tail)`, where `head` is exact.
pub struct Reduced<'e> {
    pub exponent: Int<'e>,
    head: Float<'e>,
    tail: Float<'e>,
}

impl<'e> Reduced<'e> {
    /// Reduces `x` plus a small `extra`. `x` must be within reach.
    pub fn new(x: Float<'e>, extra: Option<Float<'e>>) -> Self {
        let ln_2 = x.emitter.wide(&tables::LN_2);
        let (count, exponent) = (x * -LOG2_E).nearest();
        let head = count.mul_add(ln_2.high, x);
        let rest = extra.map_or_else(|| count * ln_2.low, |extra| count.mul_add(ln_2.low, extra));
        let r = head + rest;
        Reduced { exponent: 0 - exponent, head, tail: (r * r).mul_add(r.polynomial(&tables::EXP), rest) }
    }

    pub fn significand(&self) -> Float<'e> {
        self.head + self.tail + 1.0
    }
}

/// `exp(x) * 2^offset`, for a small offset.
pub fn exp_scaled(x: Float<'_>, offset: i64) -> Float<'_> {
    let limit = reach(x.emitter) * LN_2;
    let reduced = Reduced::new(x.clamped(-limit, limit), None);
    reduced.significand().scaled(if offset == 0 { reduced.exponent } else { reduced.exponent + offset })
}

pub fn exp(x: Float<'_>) -> Float<'_> {
    exp_scaled(x, 0)
}

/// Close enough to half an ULP that a result which is a float comes out exactly.
pub fn exp_wide(x: Wide<'_>) -> Float<'_> {
    let emitter = x.high.emitter;
    let limit = reach(emitter) * LN_2;
    let reduced =
        Reduced::new(x.high.clamped(-limit, limit), Some(x.high.abs().below(limit).pick(x.low, 0.0)));
    let sum = emitter.float(1.0).plus_smaller(reduced.head);
    (sum.high + (sum.low + reduced.tail)).scaled(reduced.exponent)
}

pub fn exp2(x: Float<'_>) -> Float<'_> {
    let x = x.clamped(-reach(x.emitter), reach(x.emitter));
    let (whole, exponent) = x.nearest();
    let r = x - whole;
    r.mul_add(r.polynomial(&tables::EXP2), 1.0).scaled(exponent)
}

pub fn exp10(x: Float<'_>) -> Float<'_> {
    let (limit, log10_2) = (reach(x.emitter) / LOG2_10, x.emitter.wide(&tables::LOG10_2));
    let x = x.clamped(-limit, limit);
    let (count, exponent) = (x * LOG2_10).nearest();
    let r = (-count).mul_add(log10_2.low, (-count).mul_add(log10_2.high, x));
    r.mul_add(r.polynomial(&tables::EXP10), 1.0).scaled(exponent)
}

pub fn expm1(x: Float<'_>) -> Float<'_> {
    let emitter = x.emitter;
    let (low, high) = (-2.0 - emitter.precision() as f64, emitter.bias() as f64 + 1.25);
    let reduced = Reduced::new(x.clamped(low * LN_2, high * LN_2), None);
    // Half of the result, since 2^exponent alone may overflow.
    let scale = (reduced.exponent - 1).exp2();
    let half = scale.mul_add(reduced.tail, scale.mul_add(reduced.head, scale - 0.5));
    x.abs().below(emitter.negligible().powi(2)).pick(x, half + half)
}
