//! Algebraic identities on one instruction. Each is exact, unless the instruction is flagged `FAST`.
//!
//! A rule gives an existing value or changes the instruction in place, so the code never grows.
//! Constants go to the right. Multiplications stay multiplications, for the sake of loop analysis.

mod floats;
mod integers;
mod vectors;

use kc_ir::{Datum, Effects, Flags, Function, Inst, Opcode, Rule, Type, Value, ValueDef};
use smallvec::SmallVec;

use super::constants::{evaluate, lane_constants};

/// What became of an instruction.
pub enum Rewrite {
    /// It equals this value.
    To(Value),
    /// It is now another operation with the same result.
    InPlace,
}

/// The instruction that the rules look at.
struct Subject<'f> {
    func: &'f mut Function,
    inst: Inst,
    op: Opcode,
    ty: Type,
}

/// Applies the first rule that fits a pure instruction or a division.
pub fn simplify(func: &mut Function, inst: Inst) -> Option<Rewrite> {
    let (op, ty) = (func.insts[inst].op, func.insts[inst].ty);
    let mut it = Subject { func, inst, op, ty };
    let args = it.func.args(inst);
    let (a, b) = (*args.first()?, *args.get(1).unwrap_or(&args[0]));
    let is_literal = |&arg: &Value| it.bits(arg).is_some() || it.func.ty(arg).is_vector();
    if args.iter().all(is_literal)
        && let Some(rewrite) = it.fold()
    {
        return Some(rewrite);
    }
    if op.effects().contains(Effects::COMMUTES) && it.bits(a).is_some() {
        return it.change(op, &[b, a]);
    }
    match op.rule() {
        Rule::Special if op == Opcode::Select => it.select(a, b, it.func.args(inst)[2]),
        Rule::Special => it.vector_rules(a),
        _ if it.is_undefined(a) || it.is_undefined(b) => it.define_operands(),
        Rule::Int(_) | Rule::Bits(_) => it.arithmetic(a, b),
        Rule::IntCompare => it.comparison(a, b),
        Rule::Float(_) => it.float_arithmetic(a, b),
        Rule::FloatCompare => it.float_comparison(a, b),
        Rule::Convert if op == Opcode::FConvert => it.float_conversion(a),
        Rule::Convert => it.conversion(a),
        Rule::Fixed(..) => it.address(a, b),
    }
}

impl Subject<'_> {
    fn bits(&self, value: Value) -> Option<u64> {
        self.func.as_const(value)
    }

    fn is_undefined(&self, value: Value) -> bool {
        self.func.def(value) == ValueDef::Undef
    }

    /// The operation that gives a value, with its first two operands; a lone one is given twice.
    #[inline]
    fn source(&self, value: Value) -> Option<(Opcode, Value, Value)> {
        let (op, args) = self.func.operation(value)?;
        Some((op, *args.first()?, *args.get(1).unwrap_or(&args[0])))
    }

    fn constant(&mut self, bits: u64) -> Option<Rewrite> {
        Some(Rewrite::To(self.func.constant(self.ty, bits)))
    }

    fn change(&mut self, op: Opcode, args: &[Value]) -> Option<Rewrite> {
        let data = &mut self.func.insts[self.inst];
        data.op = op;
        if op.immediate() == kc_ir::Immediate::None {
            data.imm = 0;
        }
        if !data.ty.is_float() && op.is_pure() {
            data.flags = Flags::empty();
        }
        self.func.set_args(self.inst, args);
        Some(Rewrite::InPlace)
    }

    /// Becomes `op` of a value and a constant of its type.
    fn change_with(&mut self, op: Opcode, value: Value, bits: u64) -> Option<Rewrite> {
        let constant = self.func.constant(self.func.ty(value), bits);
        self.change(op, &[value, constant])
    }

    fn fold(&mut self) -> Option<Rewrite> {
        let args = self.func.args(self.inst);
        let operands: SmallVec<[Datum; 3]> =
            args.iter().map(|&arg| self.func.as_datum(arg)).collect::<Option<_>>()?;
        let result = evaluate(self.op, self.ty, self.func.insts[self.inst].imm, &operands)?;
        match result.as_splat() {
            Some(bits) => self.constant(bits),
            None if self.op == Opcode::Vector => None,
            None => {
                let lanes = lane_constants(self.func, &result);
                self.change(Opcode::Vector, &lanes)
            }
        }
    }

    /// Takes undefined operands to be zero. The result is not undefined: a bit-field is set by masking
    /// a word that may be.
    fn define_operands(&mut self) -> Option<Rewrite> {
        let mut args: SmallVec<[Value; 4]> = self.func.args(self.inst).into();
        for arg in &mut args {
            if self.is_undefined(*arg) {
                *arg = self.func.constant(self.func.ty(*arg), 0);
            }
        }
        self.change(self.op, &args)
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Rewrite> {
        use Opcode::*;
        if self.bits(condition) == Some(1) || then == otherwise || self.is_undefined(otherwise) {
            return Some(Rewrite::To(then));
        }
        if self.bits(condition) == Some(0) || self.is_undefined(then) {
            return Some(Rewrite::To(otherwise));
        }
        let condition_ty = self.func.ty(condition);
        let is_logic = self.ty == condition_ty;
        match (self.source(condition), self.bits(then), self.bits(otherwise)) {
            (Some((Not, inner, _)), ..) => self.change(Select, &[inner, otherwise, then]),
            (_, Some(0), Some(1)) if is_logic => self.change(Not, &[condition]),
            (_, _, Some(0)) if is_logic => self.change(And, &[condition, then]),
            (_, Some(1), _) if is_logic => self.change(Or, &[condition, otherwise]),
            (_, Some(1), Some(0)) if self.ty.is_int() && self.ty.lanes == condition_ty.lanes => {
                self.change(ZExt, &[condition])
            }
            (Some((op @ (SLt | SLe | ULt | ULe), less, greater)), ..) if self.ty.is_int() => {
                let (least, greatest) = if matches!(op, SLt | SLe) { (SMin, SMax) } else { (UMin, UMax) };
                match (then, otherwise) {
                    arms if arms == (less, greater) => self.change(least, &[less, greater]),
                    arms if arms == (greater, less) => self.change(greatest, &[less, greater]),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
