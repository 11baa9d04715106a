//! Numbers held as the sum of two floats, for about twice the precision (Dekker, "A Floating-Point
//! Technique for Extending the Available Precision"). None of this survives overflow or underflow.

use std::ops;

use crate::emitter::{Emitter, Table};
use crate::values::{Float, Mask};

/// `high + low`, where `low` is much the smaller.
#[derive(Clone, Copy)]
pub struct Wide<'e> {
    pub high: Float<'e>,
    pub low: Float<'e>,
}

impl<'e> Emitter<'e> {
    /// A constant that a table holds in two parts.
    pub fn wide(&'e self, table: &Table) -> Wide<'e> {
        let parts = self.floats(table);
        Wide { high: parts[0], low: parts[1] }
    }
}

impl<'e> Mask<'e> {
    pub fn pick_wide(self, then: Wide<'e>, otherwise: Wide<'e>) -> Wide<'e> {
        Wide { high: self.pick(then.high, otherwise.high), low: self.pick(then.low, otherwise.low) }
    }
}

impl<'e> Float<'e> {
    pub fn widen(self) -> Wide<'e> {
        // Adding -0 changes nothing, so a folder can drop it.
        Wide { high: self, low: self.emitter.float(-0.0) }
    }

    /// The exact sum.
    pub fn plus(self, other: Float<'e>) -> Wide<'e> {
        let high = self + other;
        let taken = high - self;
        Wide { high, low: (self - (high - taken)) + (other - taken) }
    }

    /// The exact sum with a number that is no larger, unless this one is zero.
    pub fn plus_smaller(self, other: Float<'e>) -> Wide<'e> {
        let high = self + other;
        Wide { high, low: other - (high - self) }
    }

    /// The product, exact but for the last bit or two of an `f64`'s low part.
    pub fn times(self, other: Float<'e>) -> Wide<'e> {
        let high = self * other;
        if self.emitter.fused_fma {
            return Wide { high, low: self.mul_add(other, -high) };
        }
        let ((a, a_low), (b, b_low)) = (self.halves(), other.halves());
        Wide { high, low: a_low.mul_add(b_low, a_low.mul_add(b, a.mul_add(b_low, a.mul_add(b, -high)))) }
    }

    fn halves(self) -> (Float<'e>, Float<'e>) {
        let upper = (self.bits() & (-1 << ((self.emitter.precision() + 1) / 2))).as_float();
        (upper, self - upper)
    }
}

impl<'e> Wide<'e> {
    pub fn rounded(self) -> Float<'e> {
        self.high + self.low
    }

    /// The same number with `high` as near to it as can be.
    pub fn renormalized(self) -> Self {
        self.high.plus_smaller(self.low)
    }

    /// Times a power of two, or another factor that rounds nothing.
    pub fn scaled_by(self, factor: Float<'e>) -> Self {
        Wide { high: self.high * factor, low: self.low * factor }
    }

    /// The sum with a number that is no larger.
    pub fn plus_smaller(self, other: Wide<'e>) -> Self {
        let sum = self.high.plus_smaller(other.high);
        Wide { low: sum.low + (self.low + other.low), ..sum }
    }

    /// The square root: the device's own, and a correction.
    pub fn sqrt(self) -> Self {
        let root = self.high.sqrt();
        let square = root.times(root);
        let excess = (self.high - square.high) - square.low + self.low;
        Wide { high: root, low: root.equals(0.0).pick(0.0, excess / (root + root)) }
    }
}

impl ops::Neg for Wide<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Wide { high: -self.high, low: -self.low }
    }
}

impl ops::Add for Wide<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = self.high.plus(other.high);
        sum.high.plus_smaller(sum.low + (self.low + other.low))
    }
}

impl<'e> ops::Mul<Float<'e>> for Wide<'e> {
    type Output = Self;

    fn mul(self, factor: Float<'e>) -> Self {
        let product = self.high.times(factor);
        Wide { low: self.low.mul_add(factor, product.low), ..product }
    }
}

impl ops::Mul for Wide<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self * other.high;
        Wide { low: self.high.mul_add(other.low, product.low), ..product }
    }
}

impl ops::Div for Wide<'_> {
    type Output = Self;

    /// The device's own quotient, and a correction.
    fn div(self, divisor: Self) -> Self {
        let reciprocal = 1.0 / divisor.high;
        let high = self.high * reciprocal;
        let product = divisor * high;
        Wide { high, low: ((self.high - product.high) - product.low + self.low) * reciprocal }
    }
}
