//! Takes floats apart into exponent and significand, and puts them together.

use crate::emitter::Emitter;
use crate::values::{Float, Int, Mask};

pub fn power_of_two(exponent: i64) -> f64 {
    2f64.powi(exponent as i32)
}

impl<'e> Emitter<'e> {
    /// Added to a small number, this leaves it rounded in the low bits, without a slow conversion.
    fn rounder(&self) -> f64 {
        1.5 * power_of_two(self.precision() - 1)
    }

    fn rounder_bits(&self) -> i64 {
        self.ty.float_bits(self.rounder()) as i64
    }

    /// The bits of infinity.
    pub fn infinity_bits(&self) -> i64 {
        self.ty.float_bits(f64::INFINITY) as i64
    }

    pub fn sign_bit(&self) -> i64 {
        1 << (self.width() - 1)
    }

    /// Below this, a number's square is lost beside 1.
    pub fn negligible(&self) -> f64 {
        power_of_two(-self.precision() / 2 - 1)
    }
}

impl<'e> Float<'e> {
    /// The nearest whole number, as a float and as an integer. It must be below 2^(precision - 2).
    pub fn nearest(self) -> (Float<'e>, Int<'e>) {
        let shifted = self + self.emitter.rounder();
        (shifted - self.emitter.rounder(), shifted.bits() - self.emitter.rounder_bits())
    }

    /// The exponent field of a positive number, without its bias.
    pub fn exponent(self) -> Int<'e> {
        (self.bits() >> (self.emitter.precision() - 1)) - self.emitter.bias()
    }

    /// `self * 2^exponent` for up to twice the range of exponents, rounded once if `self` is near 1.
    pub fn scaled(self, exponent: Int<'e>) -> Float<'e> {
        let half = exponent >> 1;
        self * half.exp2() * (exponent - half).exp2()
    }

    /// A positive number with subnormals scaled into the normal range, and the exponent that undoes that.
    pub fn normalized(self) -> (Float<'e>, Int<'e>) {
        let (precision, is_subnormal) =
            (self.emitter.precision(), self.below(power_of_two(1 - self.emitter.bias())));
        (is_subnormal.pick(self * power_of_two(precision), self), is_subnormal.pick_int(-precision, 0))
    }

    /// The number with its sign flipped where the top bit of `sign` is set.
    pub fn flipped_by(self, sign: Int<'e>) -> Float<'e> {
        (self.bits() ^ (sign & self.emitter.sign_bit())).as_float()
    }

    /// The bits without the sign.
    pub fn magnitude(self) -> Int<'e> {
        self.bits() & !self.emitter.sign_bit()
    }

    /// Whether it is neither zero, infinite nor NaN. A subnormal counts even where it would be flushed.
    pub fn is_ordinary(self) -> Mask<'e> {
        (self.magnitude() - 1).unsigned_below(self.emitter.infinity_bits() - 1)
    }

    /// An ordinary number's magnitude as `significand * 2^exponent`, with exactly `precision` bits.
    pub fn unpack(self) -> (Int<'e>, Int<'e>) {
        let (emitter, magnitude) = (self.emitter, self.magnitude());
        let fraction_bits = emitter.precision() - 1;
        let field = (magnitude >> fraction_bits).max(1);
        let significand = magnitude - ((field - 1) << fraction_bits);
        let shift = significand.leading_zeros() - (emitter.width() - emitter.precision());
        (significand << shift, field - shift - (emitter.bias() + fraction_bits))
    }
}

impl<'e> Int<'e> {
    /// `2^self`, for the exponent of a normal number.
    pub fn exp2(self) -> Float<'e> {
        ((self + self.emitter.bias()) << (self.emitter.precision() - 1)).as_float()
    }

    /// A number below 2^(precision - 2) as a float.
    pub fn small_to_float(self) -> Float<'e> {
        (self + self.emitter.rounder_bits()).as_float() - self.emitter.rounder()
    }

    /// The float nearest to `self * 2^exponent`, for `self` ≥ 0: ties to even, subnormal or infinite.
    pub fn pack(self, exponent: Int<'e>) -> Float<'e> {
        let emitter = self.emitter;
        let (top, fraction_bits) = (emitter.width() - 2, emitter.precision() - 1);
        let spare = self.leading_zeros() - 1;
        let (significand, field) = (self << spare, exponent - spare + (top + emitter.bias()));
        let dropped = (1 - field).max(0) + (top - fraction_bits);
        let nearly_half = (emitter.int(1) << (dropped - 1)) - 1;
        let rounded = (significand + nearly_half + ((significand >> dropped) & 1)).unsigned_shr(dropped);
        // The implicit bit, and any carry out of the rounding, add themselves to the field.
        let bits = ((field - 1).max(0).min(2 * emitter.bias()) << fraction_bits) + rounded;
        let is_nonzero = self.differs(0) & dropped.below(emitter.width());
        is_nonzero.pick_int(bits.unsigned_min(emitter.infinity_bits()), 0).as_float()
    }
}
