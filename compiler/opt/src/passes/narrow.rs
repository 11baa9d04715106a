//! Undoes C's promotion to `int` in vectors, so that a register holds two or four times the lanes.
//!
//! A value moves to narrower lanes if it fits in them, or if nothing looks at its higher bits. It is never made
//! narrower than its operands, since packing those would cost what it saved.

use kc_ir::{Block, Builder, Function, Inst, Opcode, Scalar, SecondaryMap, Type, Value};
use smallvec::SmallVec;

use super::dead_code::remove_dead_code;
use crate::analysis::flow::Flow;
use crate::analysis::ranges::{Range, Ranges};

const FULL: u32 = 32;
const NARROW: [u32; 2] = [8, 16];

/// The narrow forms of a vector of `i32`. Those that nothing uses are removed at the end.
#[derive(Clone, Copy)]
struct Forms {
    /// The width that it is computed in, or 0 if any is as cheap.
    home: u32,
    /// Its low bits in each [`NARROW`] width from there on.
    low_bits: [Option<Value>; 2],
}

struct Narrower {
    ranges: Ranges,
    /// How many of a value's low bits are looked at.
    demands: SecondaryMap<Value, u32>,
    forms: SecondaryMap<Value, Option<Forms>>,
}

/// Computes vectors of `i32` in 8- or 16-bit lanes, where they come from such lanes and the result is the same.
pub fn narrow_lanes(func: &mut Function) {
    let is_promotion = |inst: Inst| {
        matches!(func.insts[inst].op, Opcode::ZExt | Opcode::SExt)
            && is_candidate(func.insts[inst].ty)
            && func.ty(func.args(inst)[0]).is_int()
    };
    if !func.all_insts().any(|(_, inst)| is_promotion(inst)) {
        return;
    }
    let flow = Flow::default();
    let (ranges, order) = (Ranges::new(func, &flow), flow.cfg(func).order().to_vec());
    let mut narrower = Narrower { ranges, demands: demands(func, &order), forms: SecondaryMap::new() };
    for block in order {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let to = &mut Builder::at(func, block);
        for inst in insts {
            to.span = to.func.spans[inst];
            match to.func.result(inst).and_then(|old| Some((old, narrower.inst(to, inst, old)?))) {
                Some((old, new)) => to.func.replace(old, new),
                None => to.push(inst),
            }
        }
    }
    func.apply_replacements();
    remove_dead_code(func);
}

fn is_candidate(ty: Type) -> bool {
    ty.scalar == Scalar::I32 && ty.lanes >= 8
}

/// Whether an instruction's low bits depend only on its operands' low bits.
fn wraps(func: &Function, inst: Inst) -> bool {
    use Opcode::*;
    match func.insts[inst].op {
        Shl => func.as_const(func.args(inst)[1]).is_some_and(|count| count < NARROW[0].into()),
        op => matches!(op, Add | Sub | Mul | And | Or | Xor | Not | Select),
    }
}

fn demands(func: &Function, order: &[Block]) -> SecondaryMap<Value, u32> {
    let mut demands = SecondaryMap::<Value, u32>::new();
    for &inst in order.iter().rev().flat_map(|&block| func.blocks[block].insts.iter().rev()) {
        let demand = match func.result(inst) {
            Some(result) if func.insts[inst].op == Opcode::Narrow => func.ty(result).bits(),
            Some(result) if wraps(func, inst) => demands[result],
            _ => FULL,
        };
        func.uses(inst).for_each(|value| demands[value] = demands[value].max(demand));
    }
    demands
}

/// The narrowest lanes that hold a range.
fn width_of(range: Range, is_signed: bool) -> u32 {
    let fits = |&bits: &u32| {
        let least = if is_signed { -(1 << (bits - 1)) } else { 0 };
        least <= range.low && range.high < least + (1 << bits)
    };
    NARROW.into_iter().find(fits).unwrap_or(FULL)
}

fn with_bits(ty: Type, bits: u32) -> Type {
    Type::int(bits).expect("the width is an integer's").with_lanes(ty.lanes)
}

impl Narrower {
    /// A value to stand for `result`, if the instruction is to go.
    fn inst(&mut self, to: &mut Builder<'_>, inst: Inst, result: Value) -> Option<Value> {
        use Opcode::*;
        let (data, &first) = (to.func.insts[inst], to.func.args(inst).first()?);
        let from = to.func.ty(first);
        match data.op {
            Narrow if is_candidate(from) => {
                let bits = self.home(to.func, first).max(data.ty.bits());
                (bits < FULL).then(|| {
                    let low_bits = self.low_bits(to, first, bits);
                    to.convert(Narrow, data.ty, low_bits)
                })
            }
            Eq | Ne | SLt | SLe | ULt | ULe if is_candidate(from) => self.exact(to, inst, result),
            _ if !is_candidate(data.ty) => None,
            SMin | SMax | UMin | UMax | Abs | AShr | LShr => self.exact(to, inst, result),
            SDiv | UDiv => self.quotient(to, inst),
            ZExt | SExt => {
                let home = if from.is_int() { from.bits() } else { 0 };
                let extend = |bits| (bits >= home).then(|| to.convert(data.op, with_bits(from, bits), first));
                self.forms[result] = Some(Forms { home, low_bits: NARROW.map(extend) });
                None
            }
            Splat => {
                let splat = |bits| {
                    let scalar = to.convert(Narrow, with_bits(from, bits), first);
                    Some(to.value(Splat, with_bits(data.ty, bits), 0, &[scalar]))
                };
                self.forms[result] = Some(Forms { home: 0, low_bits: NARROW.map(splat) });
                None
            }
            _ if wraps(to.func, inst) => self.wrapping(to, inst, result),
            _ => None,
        }
    }

    fn wrapping(&mut self, to: &mut Builder<'_>, inst: Inst, result: Value) -> Option<Value> {
        let (op, home) = (to.func.insts[inst].op, self.widest_home(to.func, inst));
        if home == 0 {
            let low_bits = NARROW.map(|bits| Some(self.redo(to, inst, op, bits)));
            self.forms[result] = Some(Forms { home, low_bits });
            return None;
        }
        let range = self.ranges.of(to.func, result);
        let needed = width_of(range, range.low < 0).min(self.demands[result]);
        // x86 has no such instructions for bytes.
        let least = if matches!(op, Opcode::Mul | Opcode::Shl) { 16 } else { 8 };
        let bits = home.max(needed).max(least);
        (bits < FULL).then(|| self.compute(to, inst, op, result, bits, range.low < 0))
    }

    /// An operation that needs its operands whole.
    fn exact(&mut self, to: &mut Builder<'_>, inst: Inst, result: Value) -> Option<Value> {
        use Opcode::*;
        let (op, args) = (to.func.insts[inst].op, to.func.args(inst));
        let range = args.iter().map(|&arg| self.ranges.of(to.func, arg)).reduce(Range::union)?;
        let home = Some(self.widest_home(to.func, inst)).filter(|&home| home > 0)?;
        let mut bits = home.max(width_of(range, range.low < 0 || op == Abs));
        if matches!(op, AShr | LShr) {
            let is_short = to.func.as_const(args[1]).is_some_and(|count| count < 16);
            bits = if is_short && (op == AShr || range.low >= 0) { bits.max(16) } else { FULL };
        }
        let op = match op {
            _ if width_of(range, true) <= bits => op,
            SLt => ULt,
            SLe => ULe,
            SMin => UMin,
            SMax => UMax,
            AShr => LShr,
            _ => op,
        };
        (bits < FULL).then(|| self.compute(to, inst, op, result, bits, range.low < 0 && op != Abs))
    }

    /// A small number over a constant, as a product that fits in 32 bits and a shift.
    fn quotient(&self, to: &mut Builder<'_>, inst: Inst) -> Option<Value> {
        let &[dividend, divisor] = to.func.args(inst) else { return None };
        let range = Some(self.ranges.of(to.func, dividend)).filter(|range| range.low >= 0)?;
        let divisor = i128::from(to.func.as_signed(divisor).filter(|&divisor| divisor > 0)?);
        let (shift, factor) = (0..FULL).find_map(|shift| {
            let factor = ((1 << shift) + divisor - 1) / divisor;
            let is_exact = (factor * divisor - (1 << shift)) * range.high < 1 << shift;
            (is_exact && factor * range.high < 1 << FULL).then_some((shift, factor))
        })?;
        let product = to.op_imm(Opcode::Mul, dividend, factor as i64);
        Some(to.op_imm(Opcode::LShr, product, shift.into()))
    }

    /// Computes `result` in lanes of so many bits, and gives it in its own type.
    fn compute(
        &mut self,
        to: &mut Builder<'_>,
        inst: Inst,
        op: Opcode,
        result: Value,
        home: u32,
        is_signed: bool,
    ) -> Value {
        let (narrow, ty) = (self.redo(to, inst, op, home), to.func.ty(result));
        if !ty.is_int() {
            return narrow;
        }
        let extend = |bits| (bits >= home).then(|| to.resize(narrow, with_bits(ty, bits), is_signed));
        self.forms[result] = Some(Forms { home, low_bits: NARROW.map(extend) });
        to.resize(narrow, ty, is_signed)
    }

    fn redo(&self, to: &mut Builder<'_>, inst: Inst, op: Opcode, bits: u32) -> Value {
        let mut args = SmallVec::<[Value; 3]>::from(to.func.args(inst));
        for arg in &mut args {
            if is_candidate(to.func.ty(*arg)) {
                *arg = self.low_bits(to, *arg, bits);
            }
        }
        if op == Opcode::Select { to.select(args[0], args[1], args[2]) } else { to.op(op, &args) }
    }

    fn home(&self, func: &Function, value: Value) -> u32 {
        self.forms[value].map_or(if func.as_const(value).is_some() { 0 } else { FULL }, |forms| forms.home)
    }

    fn widest_home(&self, func: &Function, inst: Inst) -> u32 {
        let numbers = func.args(inst).iter().filter(|&&arg| is_candidate(func.ty(arg)));
        numbers.map(|&arg| self.home(func, arg)).max().unwrap_or(FULL)
    }

    /// `bits` is at least the value's home.
    fn low_bits(&self, to: &mut Builder<'_>, value: Value, bits: u32) -> Value {
        let made = self.forms[value].and_then(|forms| forms.low_bits[usize::from(bits == NARROW[1])]);
        made.unwrap_or_else(|| {
            let constant = to.func.as_signed(value).expect("a value with no forms is a constant");
            to.int(with_bits(to.func.ty(value), bits), constant)
        })
    }
}
