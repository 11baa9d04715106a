//! Arithmetic, comparisons and conversions on one register at a time.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use kc_ir::{Inst, Opcode, Scalar, Type};
use smallvec::SmallVec;

use super::lanes::{is_packed, scalar_type};
use super::{Parts, Translator};
use crate::unit::Result;

impl<M: cranelift_module::Module> Translator<'_, M> {
    /// An operation that treats each lane alike: packed if the machine can, else lane by lane.
    pub(super) fn lane_wise(&mut self, inst: Inst) -> Result<Parts> {
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        if is_packed(data.ty)
            && let Some(parts) = self.packed(inst)?
        {
            return Ok(parts);
        }
        let mut operands = SmallVec::<[(Type, Parts); 3]>::new();
        for &arg in args {
            operands.push((self.func.ty(arg), self.parts(arg)?));
        }
        let constant = args.get(1).and_then(|&second| self.func.as_const(second));
        let mut lanes = SmallVec::<[clif::Value; 16]>::new();
        for lane in 0..usize::from(data.ty.lanes) {
            let pick = |(ty, parts): &(Type, Parts)| {
                if ty.is_vector() { self.lane(*ty, parts, lane) } else { parts[0] }
            };
            let scalars: SmallVec<[clif::Value; 3]> = operands.iter().map(pick).collect();
            lanes.push(self.one_lane(data.op, data.ty.scalar, &scalars, constant)?);
        }
        Ok(self.assemble(data.ty, &lanes))
    }

    /// The operations that Cranelift has for scalars and vectors alike. `constant` is the second operand's.
    pub(super) fn plain(
        &mut self,
        op: Opcode,
        args: &[clif::Value],
        constant: Option<u64>,
    ) -> Option<clif::Value> {
        use Opcode::*;
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        let to = self.to.ins();
        Some(match op {
            Add => to.iadd(a, b),
            Sub => to.isub(a, b),
            Mul => match constant.filter(|factor| factor.is_power_of_two()) {
                Some(factor) => self.shift(Shl, a, factor.ilog2()),
                None => to.imul(a, b),
            },
            SMin => to.smin(a, b),
            SMax => to.smax(a, b),
            UMin => to.umin(a, b),
            UMax => to.umax(a, b),
            Abs => to.iabs(a),
            And => to.band(a, b),
            Or => to.bor(a, b),
            Xor => to.bxor(a, b),
            Eq => to.icmp(IntCC::Equal, a, b),
            Ne => to.icmp(IntCC::NotEqual, a, b),
            SLt => to.icmp(IntCC::SignedLessThan, a, b),
            SLe => to.icmp(IntCC::SignedLessThanOrEqual, a, b),
            ULt => to.icmp(IntCC::UnsignedLessThan, a, b),
            ULe => to.icmp(IntCC::UnsignedLessThanOrEqual, a, b),
            FEq => to.fcmp(FloatCC::Equal, a, b),
            FNe => to.fcmp(FloatCC::NotEqual, a, b),
            FLt => to.fcmp(FloatCC::LessThan, a, b),
            FLe => to.fcmp(FloatCC::LessThanOrEqual, a, b),
            FAdd => to.fadd(a, b),
            FSub => to.fsub(a, b),
            FMul => to.fmul(a, b),
            FDiv => to.fdiv(a, b),
            FNeg => to.fneg(a),
            FAbs => to.fabs(a),
            Fma => to.fma(a, b, args[2]),
            Sqrt => to.sqrt(a),
            Floor => to.floor(a),
            Ceil => to.ceil(a),
            Trunc => to.trunc(a),
            Rint => to.nearest(a),
            FMin | FMax => {
                // Cranelift's own return NaN if either operand is one.
                let best = self.extreme(op == FMin, b, a);
                let first_is_nan = self.to.ins().fcmp(FloatCC::Unordered, a, a);
                self.choose(first_is_nan, b, best)
            }
            _ => return None,
        })
    }

    /// The opposite of a scalar condition, as a comparison that a branch can absorb.
    pub(super) fn negated(&mut self, condition: clif::Value) -> clif::Value {
        let dfg = &self.to.func.dfg;
        match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(clif::InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.to.ins().icmp(cond.complement(), a, b)
            }
            Some(clif::InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.to.ins().fcmp(cond.complement(), a, b)
            }
            _ => {
                let zero = self.int(self.type_of(condition), 0);
                self.to.ins().icmp(IntCC::Equal, condition, zero)
            }
        }
    }

    /// `a < b ? a : b`, or the same with `>`, in the form that Cranelift makes one instruction of.
    pub(super) fn extreme(&mut self, least: bool, a: clif::Value, b: clif::Value) -> clif::Value {
        let (low, high) = if least { (a, b) } else { (b, a) };
        let (ty, first_wins) = (self.type_of(a), self.to.ins().fcmp(FloatCC::LessThan, low, high));
        if !ty.is_vector() {
            return self.to.ins().select(first_wins, a, b);
        }
        let first_wins = self.bitcast(ty, first_wins);
        self.to.ins().bitselect(first_wins, a, b)
    }

    pub(super) fn shift(&mut self, op: Opcode, value: clif::Value, count: u32) -> clif::Value {
        let count = self.int(types::I32, count.into());
        self.shift_by(op, value, count)
    }

    fn shift_by(&mut self, op: Opcode, value: clif::Value, count: clif::Value) -> clif::Value {
        match op {
            Opcode::Shl => self.to.ins().ishl(value, count),
            Opcode::LShr => self.to.ins().ushr(value, count),
            _ => self.to.ins().sshr(value, count),
        }
    }

    /// `select`, where a vector condition has lanes as wide as the values'.
    pub(super) fn choose(
        &mut self,
        condition: clif::Value,
        then: clif::Value,
        otherwise: clif::Value,
    ) -> clif::Value {
        let (ty, mask) = (self.type_of(then), self.type_of(condition));
        if !mask.is_vector() {
            return self.to.ins().select(condition, then, otherwise);
        }
        // There is no blend of 16-bit lanes, but each of a mask's bytes is a mask too.
        let mask = if mask == types::I16X8 { types::I8X16 } else { mask };
        if self.unit.output.isa().has_blendv_lowering(mask) {
            let [condition, then, otherwise] = [condition, then, otherwise].map(|it| self.bitcast(mask, it));
            let blended = self.to.ins().blendv(condition, then, otherwise);
            return self.bitcast(ty, blended);
        }
        let condition = self.bitcast(ty, condition);
        self.to.ins().bitselect(condition, then, otherwise)
    }

    fn one_lane(
        &mut self,
        op: Opcode,
        result: Scalar,
        args: &[clif::Value],
        constant: Option<u64>,
    ) -> Result<clif::Value> {
        use Opcode::*;
        if let Some(value) = self.plain(op, args, constant) {
            return Ok(value);
        }
        let (ty, a, b) = (scalar_type(result), args[0], args[args.len().min(2) - 1]);
        Ok(match op {
            Select => self.choose(a, b, args[2]),
            Not if result == Scalar::Bool => self.to.ins().bxor_imm_u(a, 1),
            Not => self.to.ins().bnot(a),
            Shl | LShr | AShr => self.shift_by(op, a, b),
            SMulHigh => self.to.ins().smulhi(a, b),
            UMulHigh => self.to.ins().umulhi(a, b),
            UDiv => self.to.ins().udiv(a, b),
            URem => self.to.ins().urem(a, b),
            SRem => self.to.ins().srem(a, b),
            SDiv => {
                // The least integer over -1 would trap; its negation wraps.
                let (one, minus_one) = (self.int(ty, 1), self.int(ty, u64::MAX));
                let negates = self.to.ins().icmp(IntCC::Equal, b, minus_one);
                let negated = self.to.ins().ineg(a);
                let (a, b) = (self.choose(negates, negated, a), self.choose(negates, one, b));
                self.to.ins().sdiv(a, b)
            }
            PopCount => self.to.ins().popcnt(a),
            Clz => self.to.ins().clz(a),
            Ctz => self.to.ins().ctz(a),
            BitReverse => self.to.ins().bitrev(a),
            CopySign => self.to.ins().fcopysign(a, b),
            SExt | ZExt | Narrow => self.resize(ty, a, op == SExt),
            FConvert if result == Scalar::F64 => self.to.ins().fpromote(ty, a),
            FConvert => self.to.ins().fdemote(ty, a),
            SToF => self.to.ins().fcvt_from_sint(ty, a),
            UToF => self.to.ins().fcvt_from_uint(ty, a),
            FToU if result == Scalar::I64 => self.to.ins().fcvt_to_uint_sat(ty, a),
            FToS | FToU => {
                // As C compilers do here, the conversion is to the next signed type that holds the result.
                let wide = if ty.bits() + u32::from(op == FToU) > 32 { types::I64 } else { types::I32 };
                let whole = self.to.ins().fcvt_to_sint_sat(wide, a);
                self.resize(ty, whole, true)
            }
            _ => {
                debug_assert!(op.is_library_math(), "`{}` has no translation", op.name());
                let suffix = if result == Scalar::F32 { "f" } else { "" };
                self.call_named(&format!("{}{suffix}", op.name()), args, Some(ty))?[0]
            }
        })
    }
}
