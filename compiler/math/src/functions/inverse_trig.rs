//! The inverses of sine, cosine and tangent.

use crate::parts::power_of_two;
use crate::tables;
use crate::values::{Float, Mask};
use crate::wide::Wide;

/// `quarter_turns * π/2 + angle`, for 0, 1 or 2 turns and a smaller angle.
fn turned<'e>(quarter_turns: Float<'e>, angle: Wide<'e>) -> Float<'e> {
    let turns = quarter_turns.emitter.wide(&tables::HALF_PI).scaled_by(quarter_turns);
    turns.plus_smaller(angle).rounded()
}

/// Whether `|x|` is above 1/2; then `acos |x| = 2 asin √((1 - |x|) / 2)`, and otherwise `asin |x|`.
fn arc(x: Float<'_>) -> (Mask<'_>, Wide<'_>) {
    let x = x.abs();
    let is_steep = x.above(0.5);
    let square = is_steep.pick(x.mul_add(-0.5, 0.5), x * x);
    let root = square.widen().sqrt();
    let sine = is_steep.pick_wide(Wide { high: root.high + root.high, low: root.low + root.low }, x.widen());
    (is_steep, Wide { low: (square * square.polynomial(&tables::ASIN)).mul_add(sine.high, sine.low), ..sine })
}

pub fn asin(x: Float<'_>) -> Float<'_> {
    let (is_steep, angle) = arc(x);
    is_steep.pick(turned(x.emitter.float(1.0), -angle), angle.rounded()).with_sign_of(x)
}

pub fn acos(x: Float<'_>) -> Float<'_> {
    let ((is_steep, angle), is_negative) = (arc(x), x.below(0.0));
    turned(is_steep.pick(is_negative.pick(2.0, 0.0), 1.0), (is_steep ^ is_negative).pick_wide(angle, -angle))
}

pub fn atan(x: Float<'_>) -> Float<'_> {
    let (slope, half_pi) = (x.abs(), x.emitter.wide(&tables::HALF_PI));
    let is_steep = slope.above(1.0);
    let ratio = is_steep.pick(1.0 / slope, slope);
    let tail = ratio.odd_tail(&tables::ATAN);
    is_steep.pick((half_pi.high - ratio) + (half_pi.low - tail), ratio + tail).with_sign_of(x)
}

pub fn atan2<'e>(y: Float<'e>, x: Float<'e>) -> Float<'e> {
    let emitter = x.emitter;
    let is_steep = y.abs().above(x.abs());
    let (short, long) = (is_steep.pick(x, y).abs(), is_steep.pick(y, x).abs());
    // With the divisor this large and the quotient lifted, its correction neither overflows nor underflows.
    let scale = (2 * emitter.precision() + 8 - long.exponent()).min(emitter.bias()).exp2();
    let lift = power_of_two(emitter.precision());
    let quotient = ((short * scale * lift).widen() / (long * scale).widen()).rounded() * (1.0 / lift);
    let at_infinity = short.equals(f64::INFINITY).pick(1.0, 0.0);
    let ratio = (long.equals(0.0) | long.equals(f64::INFINITY)).pick(at_infinity, quotient);
    let angle = Wide { high: ratio, low: ratio.odd_tail(&tables::ATAN) };
    let turns = is_steep.pick(1.0, x.is_negative().pick(2.0, 0.0));
    let result = turned(turns, (is_steep ^ x.is_negative()).pick_wide(-angle, angle));
    (x.is_nan() | y.is_nan()).pick(f64::NAN, result.with_sign_of(y))
}
