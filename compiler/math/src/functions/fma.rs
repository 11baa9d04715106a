//! `a * b + c`, rounded once, for devices that might round twice.

use crate::values::{Float, Int, Mask};

/// An integer of two words.
#[derive(Clone, Copy)]
struct Double<'e> {
    high: Int<'e>,
    low: Int<'e>,
}

impl<'e> Double<'e> {
    fn pick(mask: Mask<'e>, then: Self, otherwise: Self) -> Self {
        Double { high: mask.pick_int(then.high, otherwise.high), low: mask.pick_int(then.low, otherwise.low) }
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Double { high: self.high + other.high + low.unsigned_below(self.low).to_int(), low }
    }

    fn negated_if(self, mask: Mask<'e>) -> Self {
        Double::pick(
            mask,
            Double { high: 0 - self.high - self.low.differs(0).to_int(), low: 0 - self.low },
            self,
        )
    }

    /// Shifted right by any count, with the lowest bit set if a set bit is lost.
    fn shifted_right(self, count: Int<'e>) -> Self {
        let width = count.emitter.width();
        let count = count.min(2 * width - 1);
        let by_word = Double { high: count.emitter.int(0), low: self.high | self.low.differs(0).to_int() };
        let Double { high, low } = Double::pick(count.below(width), self, by_word);
        // Shifts take their count modulo the width, so a shift by the whole width takes two.
        let spill = |word: Int<'e>| (word << 1) << (width - 1 - count);
        let kept = low.unsigned_shr(count) | spill(high);
        Double { high: high.unsigned_shr(count), low: kept | spill(low).differs(0).to_int() }
    }
}

/// Adds in integers. Both terms start with their top at the third bit of two words, which leaves room
/// for a carry and a sign, and so many zeros below that bits are lost only when little cancels.
pub fn fma<'e>(a: Float<'e>, b: Float<'e>, c: Float<'e>) -> Float<'e> {
    let emitter = a.emitter;
    let (width, spare) = (emitter.width(), emitter.width() - emitter.precision());
    let [(a_bits, a_exponent), (b_bits, b_exponent), (c_bits, c_exponent)] = [a, b, c].map(Float::unpack);
    let (left, right) = (a_bits << spare, b_bits << (spare - 2));
    let product = Double { high: left.mul_high(right), low: left * right };
    let addend = Double { high: c_bits << (spare - 2), low: emitter.int(0) };
    // Each exponent is that of the low word's last bit.
    let product_exponent = a_exponent + b_exponent - (2 * spare - 2);
    let addend_exponent = c_bits.equals(0).pick_int(product_exponent, c_exponent - (width + spare - 2));
    let addend_leads = product_exponent.below(addend_exponent);
    let trailing =
        Double::pick(addend_leads, product, addend).shifted_right((product_exponent - addend_exponent).abs());
    let product_sign = a.bits() ^ b.bits();
    let sum = Double::pick(addend_leads, addend, product)
        .plus(trailing.negated_if((product_sign ^ c.bits()).below(0)));
    let sign = addend_leads.pick_int(c.bits(), product_sign) ^ sum.high;
    let sum = sum.negated_if(sum.high.below(0));
    let excess = width + 1 - sum.high.leading_zeros();
    let significand = sum.shifted_right(excess).low;
    let rounded = significand.pack(product_exponent.max(addend_exponent) + excess).flipped_by(sign);
    let finite = significand.equals(0).pick(0.0, rounded);
    (a.is_ordinary() & b.is_ordinary()).pick(c.is_finite().pick(finite, c), a * b + c)
}

/// For `f16` operands held as `f32`. Their product is exact, and a sum that is rounded to odd rounds to
/// the right `f16` (Boldo and Melquiond, "Emulation of FMA and Correctly Rounded Sums").
pub fn of_halves<'e>(a: Float<'e>, b: Float<'e>, c: Float<'e>) -> Float<'e> {
    let sum = (a * b).plus(c);
    let went_outwards = (sum.high.bits() ^ sum.low.bits()).below(0);
    let odd = (sum.high.bits() - went_outwards.to_int()) | 1;
    sum.low.abs().above(0.0).pick(odd.as_float(), sum.high)
}
