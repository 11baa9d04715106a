//! Constant bounds on an integer.

use std::ops::{Add, Mul};

/// The integers `low..=high`. Arithmetic saturates, far outside any machine type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    const FAR: i128 = 1 << 100;

    /// No bounds.
    pub const ANY: Interval = Interval { low: -Self::FAR, high: Self::FAR };

    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Interval {
        Interval {
            low: low.into().clamp(-Self::FAR, Self::FAR),
            high: high.into().clamp(-Self::FAR, Self::FAR),
        }
    }

    pub fn point(value: i64) -> Interval {
        Interval::new(value, value)
    }

    /// The values of an integer type.
    pub fn of_type(bits: u32, signed: bool) -> Interval {
        let low: i128 = if signed { -(1 << (bits - 1)) } else { 0 };
        Interval { low, high: low + (1 << bits) - 1 }
    }

    pub fn intersect(self, other: Interval) -> Interval {
        Interval { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub fn contains(self, other: Interval) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> i128 {
        self.low.abs().max(self.high.abs())
    }
}

impl Add for Interval {
    type Output = Interval;

    fn add(self, other: Interval) -> Interval {
        // A saturated end stands for infinity, which nothing cancels.
        let low = if self.low.min(other.low) <= -Self::FAR { -Self::FAR } else { self.low + other.low };
        let high = if self.high.max(other.high) >= Self::FAR { Self::FAR } else { self.high + other.high };
        Interval::new(low, high)
    }
}

impl Mul for Interval {
    type Output = Interval;

    fn mul(self, other: Interval) -> Interval {
        let [a, b] = [other.low, other.high].map(|end| self.low.saturating_mul(end));
        let [c, d] = [other.low, other.high].map(|end| self.high.saturating_mul(end));
        Interval::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }
}
