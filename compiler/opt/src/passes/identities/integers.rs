//! Identities on integers, truth values and addresses.

use kc_ir::Opcode::{self, *};
use kc_ir::{Flags, Scalar, Type, Value, ValueDef, eval_lane};

use super::Rewrite::{self, To};
use super::Subject;
use crate::analysis::alias::split_address;

impl Subject<'_> {
    pub(super) fn arithmetic(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        if let Some(bits) = self.bits(b) {
            return self.with_constant(a, b, bits);
        }
        let is_checked = self.func.insts[self.inst].flags.contains(Flags::SAFE);
        match (self.op, self.source(a), self.source(b)) {
            (Not, Some((Not, inner, _)), _) => Some(To(inner)),
            (Not, Some((op, x, y)), _) => {
                let (op, swaps) = opposite(op)?;
                self.change(op, &if swaps { [y, x] } else { [x, y] })
            }
            (Abs, Some((Abs, ..)), _) => Some(To(a)),
            (Sub | Xor, ..) if a == b => self.constant(0),
            (And | Or | SMin | SMax | UMin | UMax, ..) if a == b => Some(To(a)),
            (Shl | LShr | AShr, ..) if self.bits(a) == Some(0) => Some(To(a)),
            (SDiv | UDiv | SRem | URem, ..) if self.bits(a) == Some(0) && is_checked => Some(To(a)),
            (Sub, Some((Add, x, y)), _) if x == b => Some(To(y)),
            (Sub, Some((Add, x, y)), _) | (Add, Some((Sub, x, y)), _) if y == b => Some(To(x)),
            (Add, _, Some((Sub, x, y))) if y == a => Some(To(x)),
            (Sub, _, Some((Sub, x, y))) if x == a => Some(To(y)),
            (Add, _, Some((Sub, zero, y))) if self.bits(zero) == Some(0) => self.change(Sub, &[a, y]),
            (Add, Some((Sub, zero, y)), _) if self.bits(zero) == Some(0) => self.change(Sub, &[b, y]),
            (Sub, Some((PtrToInt, end, _)), Some((PtrToInt, start, _))) => match self.source(end)? {
                (PtrAdd, base, bytes) if base == start => Some(To(bytes)),
                _ => None,
            },
            _ => None,
        }
    }

    fn with_constant(&mut self, a: Value, b: Value, bits: u64) -> Option<Rewrite> {
        let is_ones = bits == self.ty.truncate(u64::MAX);
        match (self.op, bits) {
            (Add | Sub | Or | Xor | UMax, 0) | (Mul | SDiv | UDiv, 1) => Some(To(a)),
            (Shl | LShr | AShr, _) if bits.is_multiple_of(self.ty.bits().into()) => Some(To(a)),
            (Mul | And | UMin, 0) => Some(To(b)),
            (SRem | URem, 1) => self.constant(0),
            (And | UMin, _) if is_ones => Some(To(a)),
            (Or | UMax, _) if is_ones => Some(To(b)),
            (Xor, _) if is_ones => self.change(Not, &[a]),
            (Sub, _) => self.change_with(Add, a, bits.wrapping_neg()),
            (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax, _) => match self.source(a)? {
                (op, inner, first) if op == self.op => {
                    let both = eval_lane(op, self.ty.scalar, self.ty.scalar, [self.bits(first)?, bits, 0])?;
                    self.change_with(op, inner, both)
                }
                (ZExt, inner, _) if self.op == And && self.func.ty(inner).truncate(!bits) == 0 => Some(To(a)),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn comparison(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        if a == b {
            return self.constant(matches!(self.op, Eq | SLe | ULe).into());
        }
        if self.func.ty(a) == Type::PTR {
            return self.address_comparison(a, b);
        }
        let is_truth = self.func.ty(a).scalar == Scalar::Bool;
        match (self.op, self.source(a), self.bits(b)) {
            (ULt, _, Some(0)) => self.constant(0),
            (ULe, ..) if self.bits(a) == Some(0) => self.constant(1),
            (Eq, _, Some(1)) | (Ne, _, Some(0)) if is_truth => Some(To(a)),
            (Eq, _, Some(0)) | (Ne, _, Some(1)) if is_truth => self.change(Not, &[a]),
            (Eq | Ne, Some((ZExt, inner, _)), Some(bits)) if self.func.ty(inner).truncate(bits) == bits => {
                self.change_with(self.op, inner, bits)
            }
            (Eq | Ne, Some((SExt, inner, _)), Some(0)) => self.change_with(self.op, inner, 0),
            _ => None,
        }
    }

    fn address_comparison(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        let ((first, x), (second, y)) = (split_address(self.func, a), split_address(self.func, b));
        let is_object =
            matches!(self.func.def(a), ValueDef::Slot(_) | ValueDef::Global(_) | ValueDef::Function(_));
        match self.op {
            Eq | Ne if is_object && self.bits(b).is_some() => self.constant((self.op == Ne).into()),
            // Offsets within an object are signed, while the addresses are not.
            Eq | Ne | ULt | ULe if first == second && self.bits(first).is_none() => {
                let holds =
                    [(Eq, x == y), (Ne, x != y), (ULt, x < y), (ULe, x <= y)].contains(&(self.op, true));
                self.constant(holds.into())
            }
            _ => None,
        }
    }

    pub(super) fn conversion(&mut self, a: Value) -> Option<Rewrite> {
        let (inner_op, inner, _) = self.source(a)?;
        let from = self.func.ty(inner);
        match (self.op, inner_op) {
            (SExt, SExt) | (SExt | ZExt, ZExt) | (Narrow, Narrow) => self.change(inner_op, &[inner]),
            (Narrow, SExt | ZExt) if from == self.ty => Some(To(inner)),
            (Narrow, SExt | ZExt) => {
                self.change(if from.bits() < self.ty.bits() { inner_op } else { Narrow }, &[inner])
            }
            (SToF, SExt) if from.bits() == 32 => self.change(SToF, &[inner]),
            (SToF | UToF, ZExt) if from.bits() == 32 => self.change(UToF, &[inner]),
            _ => None,
        }
    }

    pub(super) fn address(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        match (self.op, self.source(a)) {
            (PtrAdd, _) if self.bits(b) == Some(0) => Some(To(a)),
            (PtrAdd, Some((PtrAdd, base, first))) => {
                let both = self.func.constant(Type::I64, self.bits(first)?.wrapping_add(self.bits(b)?));
                self.change(PtrAdd, &[base, both])
            }
            (IntToPtr, Some((PtrToInt, inner, _))) | (PtrToInt, Some((IntToPtr, inner, _))) => {
                Some(To(inner))
            }
            _ => None,
        }
    }
}

/// The comparison that holds exactly when this one does not, and whether its operands are swapped.
fn opposite(op: Opcode) -> Option<(Opcode, bool)> {
    Some(match op {
        Eq => (Ne, false),
        Ne => (Eq, false),
        FEq => (FNe, false),
        FNe => (FEq, false),
        SLt => (SLe, true),
        SLe => (SLt, true),
        ULt => (ULe, true),
        ULe => (ULt, true),
        _ => return None,
    })
}
