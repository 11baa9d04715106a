//! Sine, cosine and tangent: `|x| = q π/2 + r`, with `|r|` at most π/4.

use crate::tables;
use crate::values::{Float, Int};
use crate::wide::Wide;

/// `q`, of which two bits matter, and `r`.
fn reduce(x: Float<'_>) -> (Int<'_>, Wide<'_>) {
    let (emitter, x) = (x.emitter, x.abs());
    // Cody and Waite: the first three products are exact, and so are the first two sums.
    let parts = emitter.floats(&tables::HALF_PI_PARTS);
    let (count, quadrant) = (x * std::f64::consts::FRAC_2_PI).nearest();
    let count = -count;
    let sum = count.mul_add(parts[1], count.mul_add(parts[0], x)).plus_smaller(count * parts[2]);
    let usual = [quadrant.as_float(), sum.high, count.mul_add(parts[3], sum.low)];
    let [quadrant, high, low] = emitter.rarely(x.above(emitter.by_width(6400.0, 1.6e6)), usual, || {
        let (quadrant, r) = reduce_huge(x);
        [quadrant.as_float(), x.is_finite().pick(r.high, f64::NAN), r.low]
    });
    (quadrant.bits(), Wide { high, low })
}

/// Payne and Hanek: multiplies the significand by only those bits of 2/π that reach the last two of `q`
/// or the fraction.
fn reduce_huge(x: Float<'_>) -> (Int<'_>, Wide<'_>) {
    let emitter = x.emitter;
    let (width, precision) = (emitter.width(), emitter.precision());
    let significand = (x.bits() & ((1 << (precision - 1)) - 1)) | (1 << (precision - 1));
    let position = x.exponent() + (width - 1 - precision);
    let words = window(emitter.ints(&tables::TWO_OVER_PI), position >> i64::from(width.ilog2()));
    let [first, second, third] = [0, 1, 2].map(|at| shifted_left(words[at], words[at + 1], position));
    let carried = significand.mul_high(third);
    let low = significand * second + carried;
    let high = significand * first + significand.mul_high(second) + low.unsigned_below(carried).to_int();
    let quadrant = (high + (1 << (width - 3))).unsigned_shr(width - 2);

    // No float is so near a multiple of π/2 that the fraction's first word is all zeros or all ones.
    let fraction = shifted_left(high, low, emitter.int(2));
    let sign = fraction >> (width - 1);
    let zeros = (fraction ^ sign).leading_zeros();
    let leading = shifted_left(fraction ^ sign, (low << 2) ^ sign, zeros).unsigned_shr(1);
    let rest = leading & ((1 << (width - precision)) - 1);
    let turns = Wide { high: (leading - rest).to_float(), low: rest.to_float() };
    let scale = (1 - width - zeros).exp2().flipped_by(sign);
    (quadrant, turns.scaled_by(scale) * emitter.wide(&tables::HALF_PI))
}

/// The upper word of two, shifted left by a count that is taken modulo the width.
fn shifted_left<'e>(high: Int<'e>, low: Int<'e>, count: Int<'e>) -> Int<'e> {
    (high << count) | low.unsigned_shr(1).unsigned_shr(count ^ -1)
}

/// Four words from `index` on, picked by its bits in turn, since there is no memory to index.
fn window<'e>(mut words: Vec<Int<'e>>, index: Int<'e>) -> Vec<Int<'e>> {
    for bit in (0..=(words.len() - 4).ilog2()).rev() {
        let (stride, is_set) = (1 << bit, index.has_bit(bit.into()));
        let moved =
            |at: usize| words.get(at + stride).map_or(words[at], |&next| is_set.pick_int(next, words[at]));
        words = (0..stride + 3).map(moved).collect();
    }
    words
}

/// `sin(quadrant π/2 + r)`.
fn sine<'e>(quadrant: Int<'e>, r: Wide<'e>) -> Float<'e> {
    let r = r.rounded();
    let square = r * r;
    let cosine = square.mul_add(square.polynomial(&tables::COS), 1.0);
    quadrant
        .has_bit(0)
        .pick(cosine, r.odd_series(&tables::SIN))
        .flipped_by(quadrant << (r.emitter.width() - 2))
}

pub fn sin(x: Float<'_>) -> Float<'_> {
    let (quadrant, r) = reduce(x);
    sine(quadrant, r).flipped_by(x.bits())
}

pub fn cos(x: Float<'_>) -> Float<'_> {
    let (quadrant, r) = reduce(x);
    sine(quadrant + 1, r)
}

pub fn tan(x: Float<'_>) -> Float<'_> {
    let (quadrant, r) = reduce(x);
    let Wide { high, low } = r.renormalized();
    let tangent = high.plus_smaller(low.mul_add(high.mul_add(high, 1.0), high.odd_tail(&tables::TAN)));
    let cotangent = x.emitter.float(-1.0).widen() / tangent;
    quadrant.has_bit(0).pick(cotangent.rounded(), tangent.high).flipped_by(x.bits())
}
