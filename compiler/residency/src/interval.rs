//! Writes code, before a loop, that bounds the bytes that one of its accesses will touch.
//!
//! This is interval arithmetic that runs with the program, in `i64`. An interval holds a number that is
//! congruent to the value, modulo its type's width, so sums and products may wrap freely. It must hold the
//! value itself only where that is extended or compared. Such requirements, and those that keep the
//! arithmetic from overflowing, are gathered into one condition; if it fails, the bounds mean nothing.

use kc_ir::{Block, Builder, Loop, Opcode, Type, Value};

use crate::acquire::Flow;

/// How many values are visited for one address.
const MAX_VISITS: u32 = 48;

/// Bounds are kept within this many bits, which leaves room for the few that a sum adds.
const MAX_BITS: u32 = 58;

#[derive(Clone, Copy)]
struct Interval {
    /// Both inclusive. If they cross, the access never runs.
    low: Value,
    high: Value,
    /// Both lie in `-2^bits..2^bits`.
    bits: u32,
}

struct Bounder<'a, 'f> {
    to: &'a mut Builder<'f>,
    flow: &'a Flow,
    /// The loop that the code goes before.
    left: Loop,
    /// The block of the access.
    block: Block,
    visits: u32,
    holds: Value,
}

/// For an access of `bytes` at `address` in `block`: a pointer and the two offsets from it that the access
/// stays between throughout the loop, and the condition under which that is true.
pub(crate) fn footprint(
    to: &mut Builder<'_>,
    flow: &Flow,
    left: Loop,
    block: Block,
    address: Value,
    bytes: Value,
) -> Option<([Value; 3], Value)> {
    let holds = to.bool(true);
    let mut bounder = Bounder { to, flow, left, block, visits: 0, holds };
    let (mut base, mut offset) = (address, bounder.constant(0));
    while !flow.is_known_before(bounder.to.func, base, left) {
        let Some((Opcode::PtrAdd, &[inner, step])) = bounder.to.func.operation(base) else { return None };
        let step = bounder.value(step)?;
        (base, offset) = (inner, bounder.add(offset, step));
    }
    let bytes = bounder.value(bytes)?;
    let end = bounder.add(offset, bytes);
    Some(([base, offset.low, end.high], bounder.holds))
}

impl Bounder<'_, '_> {
    fn value(&mut self, value: Value) -> Option<Interval> {
        self.visits += 1;
        let ty = self.to.func.ty(value);
        if self.visits > MAX_VISITS || !ty.is_int() || ty.is_vector() {
            return None;
        }
        if let Some(number) = self.to.func.as_signed(value) {
            return Some(self.constant(number));
        }
        if self.flow.is_known_before(self.to.func, value, self.left) {
            let wide = self.to.resize(value, Type::I64, true);
            return Some(Interval { low: wide, high: wide, bits: ty.bits() - 1 });
        }
        match self.to.func.operation(value) {
            None => self.counter(value),
            Some((Opcode::SExt, &[narrow])) => self.signed(narrow),
            Some((Opcode::ZExt, &[narrow])) => self.unsigned(narrow),
            Some((Opcode::Narrow, &[wide])) => self.value(wide),
            Some((Opcode::Shl, &[a, count])) => {
                let factor = 1 << (self.to.func.as_const(count)? % u64::from(ty.bits()));
                let (a, factor) = (self.value(a)?, self.constant(factor));
                Some(self.multiply(a, factor))
            }
            Some((op @ (Opcode::Add | Opcode::Sub | Opcode::Mul), &[a, b])) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                Some(match op {
                    Opcode::Add => self.add(a, b),
                    Opcode::Sub => self.sum(Opcode::Sub, a, b),
                    _ => self.multiply(a, b),
                })
            }
            Some(_) => None,
        }
    }

    /// An interval that holds the value itself, read as signed.
    fn signed(&mut self, value: Value) -> Option<Interval> {
        let interval = self.value(value)?;
        Some(self.within(interval, (self.to.func.ty(value).bits() - 1).min(MAX_BITS)))
    }

    /// Likewise, on condition that its sign bit is clear.
    fn unsigned(&mut self, value: Value) -> Option<Interval> {
        let interval = self.signed(value)?;
        let zero = self.to.int(Type::I64, 0);
        self.require(Opcode::SLe, zero, interval.low);
        Some(interval)
    }

    /// Bounds a counter with a constant step, in the body of a loop whose header tests it.
    fn counter(&mut self, counter: Value) -> Option<Interval> {
        let (func, loops) = (&*self.to.func, &self.flow.loops);
        let (id, first, next) = self.flow.recurrence(func, counter)?;
        let step = match func.operation(next)? {
            (Opcode::Add, &[from, step]) if from == counter => {
                func.as_signed(step).filter(|&step| step != 0)?
            }
            _ => return None,
        };
        let test = func.terminator(loops[id].header).filter(|&test| func.insts[test].op == Opcode::Branch)?;
        let stays = [0, 1].map(|edge| loops.contains(id, func.edges(test)[edge].target));
        if stays[0] == stays[1] || self.block == loops[id].header || !loops.contains(id, self.block) {
            return None;
        }
        let (op, &[a, b]) = func.operation(func.args(test)[0])? else { return None };
        let (is_signed, strict) = match op {
            Opcode::SLt | Opcode::SLe => (true, op == Opcode::SLt),
            Opcode::ULt | Opcode::ULe => (false, op == Opcode::ULt),
            _ => return None,
        };
        let (lesser, greater, strict) = if stays[0] { (a, b, strict) } else { (b, a, !strict) };
        let (tested, limit) = if step > 0 { (lesser, greater) } else { (greater, lesser) };
        if tested != counter {
            return None;
        }

        let width = (func.ty(counter).bits() - 1).min(MAX_BITS);
        let read = if is_signed { Self::signed } else { Self::unsigned };
        let (first, limit) = (read(self, first)?, read(self, limit)?);
        let (gap, step_by) = (self.constant(if strict { -step.signum() } else { 0 }), self.constant(step));
        let last = self.add(limit, gap);
        // The step past the last value must not wrap round into the loop again.
        let after = self.add(last, step_by);
        self.within(after, width);
        if !is_signed {
            let zero = self.to.int(Type::I64, 0);
            self.require(Opcode::SLe, zero, after.low);
        }
        let (low, high) = if step > 0 { (first.low, last.high) } else { (last.low, first.high) };
        Some(Interval { low, high, bits: width })
    }

    fn constant(&mut self, number: i64) -> Interval {
        let value = self.to.int(Type::I64, number);
        Interval { low: value, high: value, bits: i64::BITS - number.unsigned_abs().leading_zeros() }
    }

    fn add(&mut self, a: Interval, b: Interval) -> Interval {
        self.sum(Opcode::Add, a, b)
    }

    fn sum(&mut self, op: Opcode, a: Interval, b: Interval) -> Interval {
        let (a, b) = (self.within(a, MAX_BITS), self.within(b, MAX_BITS));
        let (for_low, for_high) = if op == Opcode::Add { (b.low, b.high) } else { (b.high, b.low) };
        let (low, high) = (self.to.op(op, &[a.low, for_low]), self.to.op(op, &[a.high, for_high]));
        Interval { low, high, bits: a.bits.max(b.bits) + 1 }
    }

    fn multiply(&mut self, a: Interval, b: Interval) -> Interval {
        let (small, large) = if a.bits < b.bits { (a, b) } else { (b, a) };
        let small = self.within(small, MAX_BITS / 2);
        let large = self.within(large, MAX_BITS - small.bits);
        let bits = small.bits + large.bits + 1;
        let corners = [large.low, large.high]
            .map(|x| [small.low, small.high].map(|y| self.to.op(Opcode::Mul, &[x, y])));
        if self.to.func.as_signed(small.low).is_some_and(|factor| factor >= 0 && small.low == small.high) {
            return Interval { low: corners[0][0], high: corners[1][0], bits };
        }
        let [low, high] = [Opcode::SMin, Opcode::SMax].map(|op| {
            let pairs = corners.map(|pair| self.to.op(op, &pair));
            self.to.op(op, &pairs)
        });
        Interval { low, high, bits }
    }

    /// Requires an interval to lie in `-2^bits..2^bits`, unless it is known to.
    fn within(&mut self, interval: Interval, bits: u32) -> Interval {
        if interval.bits <= bits {
            return interval;
        }
        let [least, most] = [-(1 << bits), (1 << bits) - 1].map(|limit| self.to.int(Type::I64, limit));
        self.require(Opcode::SLe, least, interval.low);
        self.require(Opcode::SLe, interval.high, most);
        Interval { bits, ..interval }
    }

    fn require(&mut self, comparison: Opcode, a: Value, b: Value) {
        let condition = self.to.op(comparison, &[a, b]);
        self.holds = self.to.op(Opcode::And, &[self.holds, condition]);
    }
}
