//! The functions whose results are exact. They work on the bits, so subnormals are safe.

use crate::values::{Float, Int};

pub fn round(x: Float<'_>) -> Float<'_> {
    let whole = x.trunc();
    (x - whole).abs().below(0.5).pick(whole, whole + x.emitter.float(1.0).with_sign_of(x))
}

pub fn next_after<'e>(x: Float<'e>, y: Float<'e>) -> Float<'e> {
    let in_order = |x: Float<'e>| x.is_negative().pick_int(0 - x.magnitude(), x.magnitude());
    let (from, to) = (in_order(x), in_order(y));
    let outwards = from.below(to) ^ x.is_negative();
    let stepped = (x.bits() + outwards.pick_int(1, -1)).as_float();
    let least = x.emitter.int(1).as_float().flipped_by(y.bits());
    (x.is_nan() | y.is_nan()).pick(f64::NAN, from.equals(to).pick(y, from.equals(0).pick(least, stepped)))
}

pub fn scalb<'e>(x: Float<'e>, n: Float<'e>) -> Float<'e> {
    let (significand, exponent) = x.unpack();
    let reach = 4.0 * x.emitter.bias() as f64;
    let scaled = significand.pack(exponent + n.clamped(-reach, reach).nearest().1).flipped_by(x.bits());
    n.is_nan().pick(n, x.is_ordinary().pick(scaled, x))
}

pub fn logb(x: Float<'_>) -> Float<'_> {
    let exponent = (x.unpack().1 + (x.emitter.precision() - 1)).small_to_float();
    x.is_ordinary().pick(exponent, x.equals(0.0).pick(f64::NEG_INFINITY, x.abs()))
}

pub fn fmod<'e>(x: Float<'e>, y: Float<'e>) -> Float<'e> {
    divide(x, y, |reduce, divisor| reduce(divisor))
}

pub fn remainder<'e>(x: Float<'e>, y: Float<'e>) -> Float<'e> {
    divide(x, y, |reduce, divisor| {
        // Of two divisors, up to half of one stays, and from one and a half on both go: ties are even.
        let (rest, half) = (reduce(divisor << 1), divisor >> 1);
        let taken = half.below(rest).pick_int(rest.below(divisor + half).pick_int(divisor, divisor << 1), 0);
        rest - taken
    })
}

/// The common part of the remainders. Both numbers become integers, in units of half the last place of
/// `y`. `rest` is given a function that reduces `|x|` by a modulus, and `|y|`.
fn divide<'e>(
    x: Float<'e>,
    y: Float<'e>,
    rest: impl FnOnce(&dyn Fn(Int<'e>) -> Int<'e>, Int<'e>) -> Int<'e>,
) -> Float<'e> {
    let ((dividend, x_exponent), (divisor, y_exponent)) = (x.unpack(), y.unpack());
    let unit = y_exponent - 1;
    let divides = x.is_ordinary() & y.is_ordinary() & !x_exponent.below(unit);
    let shift = divides.pick_int(x_exponent - unit, 0);
    let rest = rest(&|modulus| shifted_modulo(dividend, shift, modulus), divisor << 1);
    let result = rest.abs().pack(unit).flipped_by(rest ^ x.bits());
    let is_invalid = !x.is_finite() | y.is_nan() | y.magnitude().equals(0);
    is_invalid.pick(f64::NAN, divides.pick(result, x))
}

/// `number * 2^shift` modulo a larger `modulus`, by long division in digits of nearly a significand.
/// Each digit is estimated in floats; one that is off by one only leaves a negative rest.
fn shifted_modulo<'e>(number: Int<'e>, shift: Int<'e>, modulus: Int<'e>) -> Int<'e> {
    let emitter = number.emitter;
    let reciprocal = 1.0 / modulus.to_float();
    let [rest, _] = emitter.repeat(
        [number.value(), shift.value()],
        |[_, left]| Int::new(emitter, left).differs(0),
        |state| {
            let [rest, left] = state.map(|value| Int::new(emitter, value));
            let step = left.min(emitter.precision() - 6);
            let (_, digit) = (rest.to_float() * step.exp2() * reciprocal).nearest();
            [((rest << step) - digit * modulus).value(), (left - step).value()]
        },
    );
    let rest = Int::new(emitter, rest);
    rest.below(0).pick_int(rest + modulus, rest)
}
