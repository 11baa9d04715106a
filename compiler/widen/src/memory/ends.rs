//! Decides a loop's bounds checks before it starts. An offset that moves in a straight line stays in bounds
//! if it is in them in the first trip and in the last.

use kc_ir::{Builder, EntitySet, Inst, Opcode, Type, Value};

use crate::counted::Straight;

/// How deep an offset's arithmetic is followed.
const DEPTH: u32 = 8;
/// With factors no larger than this in all, the line cannot wrap in 64 bits.
const MOST_FACTOR: u64 = 1 << 20;

/// A loop with a 32-bit counter, and the values that it defines.
pub struct Ends<'a> {
    found: &'a Straight<'a>,
    inside: EntitySet<Value>,
}

impl<'a> Ends<'a> {
    pub fn new(found: &'a Straight<'a>) -> Self {
        Ends { found, inside: found.defined() }
    }

    /// Whether the two ends decide this check.
    pub fn decide(&self, check: Inst) -> bool {
        let func = self.found.func;
        let Some((Opcode::ULt, &[offset, limit])) = func.operation(func.args(check)[0]) else { return false };
        func.ty(self.found.counter.value) == Type::I32
            && func.ty(offset) == Type::I64
            && !self.inside.contains(limit)
            && self.is_linear(offset, MOST_FACTOR, DEPTH)
    }

    /// Whether a value is a linear function of the counter, but for the wrapping of its 32-bit parts.
    fn is_linear(&self, value: Value, room: u64, depth: u32) -> bool {
        let func = self.found.func;
        if !self.inside.contains(value) || value == self.found.counter.value {
            return true;
        }
        let linear = |operand, room| room > 0 && depth > 0 && self.is_linear(operand, room, depth - 1);
        let is_long = func.ty(value) == Type::I64;
        match func.operation(value) {
            Some((Opcode::Add | Opcode::Sub, &[a, b])) => linear(a, room) && linear(b, room),
            Some((Opcode::Mul, &[a, b])) if is_long => {
                func.as_signed(b).is_some_and(|factor| linear(a, room / factor.unsigned_abs().max(1)))
            }
            Some((Opcode::Mul, &[a, b] | &[b, a])) if !self.inside.contains(b) => linear(a, room),
            Some((Opcode::SExt | Opcode::ZExt, &[word])) => func.ty(word) == Type::I32 && linear(word, room),
            _ => false,
        }
    }

    /// Whether these checks pass in every trip, of which there must be at least one.
    pub fn all_pass(&self, b: &mut Builder<'_>, checks: &[Inst]) -> Value {
        let (func, first) = (self.found.func, self.found.counter.first);
        let counters = [first, b.op_imm(Opcode::Add, first, 1), b.op_imm(Opcode::Sub, self.found.bound, 1)];
        let steps = b.op(Opcode::Sub, &[counters[2], first]);
        let steps = b.resize(steps, Type::I64, false);
        let mut conditions = Vec::new();
        for (_, args) in checks.iter().filter_map(|&check| func.operation(func.args(check)[0])) {
            let [at_first, _, at_last] = self.at(b, args[0], counters, steps, &mut conditions);
            conditions.extend([at_first, at_last].map(|offset| b.op(Opcode::ULt, &[offset, args[1]])));
        }
        let always = b.bool(true);
        conditions.into_iter().fold(always, |all, one| b.op(Opcode::And, &[all, one]))
    }

    /// A linear value in the first, second and last trips. Adds the conditions that nothing wraps.
    fn at(
        &self,
        b: &mut Builder<'_>,
        value: Value,
        counters: [Value; 3],
        steps: Value,
        conditions: &mut Vec<Value>,
    ) -> [Value; 3] {
        let func = self.found.func;
        let Some((op, args)) = func.operation(value).filter(|_| self.inside.contains(value)) else {
            return if value == self.found.counter.value { counters } else { [value; 3] };
        };
        let args: Vec<_> = args.iter().map(|&arg| self.at(b, arg, counters, steps, conditions)).collect();
        let values = [0, 1, 2].map(|trip| {
            let args: Vec<Value> = args.iter().map(|arg| arg[trip]).collect();
            b.value(op, func.ty(value), 0, &args)
        });
        // The counter stops at its bound, so it cannot wrap as the loop reads it.
        let cannot_wrap = args[0] == counters && (op == Opcode::SExt) == self.found.is_signed();
        if let ([[first, second, _]], false) = (&args[..], cannot_wrap) {
            let slope = b.op(Opcode::Sub, &[*second, *first]);
            let slope = b.resize(slope, Type::I64, true);
            let (rise, found) =
                (b.op(Opcode::Mul, &[slope, steps]), b.op(Opcode::Sub, &[values[2], values[0]]));
            conditions.push(b.op(Opcode::Eq, &[rise, found]));
        }
        values
    }
}
