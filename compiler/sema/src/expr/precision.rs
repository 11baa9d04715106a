//! The two places where gcc's C computes in a precision that no type of ours has.
//!
//! `_Float16` arithmetic is done in `float`, and rounded only by an assignment or a cast (C11 5.2.4.2.2). A
//! bit-field wider than `int` is an integer of just its width, whose arithmetic wraps there.

use kc_diagnostics::Span;
use rustc_hash::FxHashMap;

use crate::checker::Checker;
use crate::{BinaryOp, ExprId, ExprKind, TypeId, UnaryOp};

#[derive(Default)]
pub(crate) struct Precisions {
    /// For the result of `_Float16` arithmetic, its value as a `float` before rounding.
    pub unrounded: FxHashMap<ExprId, ExprId>,
    /// For the result of arithmetic on wide bit-fields, its width.
    widths: FxHashMap<ExprId, u32>,
}

/// How an operation on numbers is done.
#[derive(Clone, Copy)]
pub(crate) enum Precision {
    /// In this type.
    Of(TypeId),
    /// In `float`, for a result of type `_Float16`.
    Excess,
    /// In the low bits of a 64-bit integer of this type.
    Bits(TypeId, u32),
}

impl Checker<'_> {
    /// The precision of an operation on promoted `operands`, whose common type is `ty`.
    pub fn precision(&self, ty: TypeId, operands: &[ExprId]) -> Precision {
        if self.is_cxx {
            return Precision::Of(ty);
        }
        let rank = |&value: &ExprId| (self.width(value), !self.types().is_signed(self.type_of(value)));
        match operands.iter().map(rank).max() {
            _ if ty == TypeId::HALF => Precision::Excess,
            Some((width @ 33..64, is_unsigned)) if self.types().is_integer(ty) => {
                Precision::Bits(if is_unsigned { TypeId::UNSIGNED_LONG } else { TypeId::LONG }, width)
            }
            _ => Precision::Of(ty),
        }
    }

    fn width(&self, value: ExprId) -> u32 {
        if let ExprKind::Load(place) | ExprKind::Assign { place, .. } | ExprKind::Update { place, .. } =
            self.program.exprs[value].kind
            && let ExprKind::BitField(_, bits) = self.program.exprs[place].kind
        {
            return bits.width.into();
        }
        let whole = self.types().integer(self.type_of(value)).map_or(0, |kind| kind.bits());
        self.precisions.widths.get(&value).copied().unwrap_or(whole)
    }

    /// An operand, converted for an operation.
    pub fn with_precision(&mut self, value: ExprId, precision: Precision) -> ExprId {
        match precision {
            Precision::Of(ty) => self.convert(value, ty),
            Precision::Excess => self.convert(value, TypeId::FLOAT),
            Precision::Bits(ty, _) => {
                let value = self.convert(value, ty);
                self.narrowed(value, precision)
            }
        }
    }

    /// The result of an operation, in the type that C gives it.
    fn narrowed(&mut self, value: ExprId, precision: Precision) -> ExprId {
        match precision {
            Precision::Of(_) => value,
            Precision::Excess => {
                let rounded = self.convert(value, TypeId::HALF);
                self.precisions.unrounded.insert(rounded, value);
                rounded
            }
            Precision::Bits(ty, width) => {
                let span = self.span_of(value);
                let spare = self.int((64 - width).into(), ty, span);
                let at_top = self.binary(BinaryOp::ShiftLeft, value, spare, span);
                let wrapped = self.binary(BinaryOp::ShiftRight, at_top, spare, span);
                self.precisions.widths.insert(wrapped, width);
                wrapped
            }
        }
    }

    pub fn unary_in(&mut self, op: UnaryOp, value: ExprId, span: Span) -> ExprId {
        let precision = self.precision(self.type_of(value), &[value]);
        let value = self.with_precision(value, precision);
        let result = self.unary(op, value, span);
        self.narrowed(result, precision)
    }

    pub fn binary_in(
        &mut self,
        precision: Precision,
        op: BinaryOp,
        operands: [ExprId; 2],
        span: Span,
    ) -> ExprId {
        let [a, b] = operands.map(|operand| self.with_precision(operand, precision));
        let result = self.binary(op, a, b, span);
        let is_rounded = |operand| {
            self.type_of(operand) == TypeId::HALF && !self.precisions.unrounded.contains_key(&operand)
        };
        if !operands.into_iter().all(is_rounded) {
            return self.narrowed(result, precision);
        }
        // One operation rounds to the same half either way, and a device may be quicker at halves.
        let rounded = self.binary(op, operands[0], operands[1], span);
        if let Precision::Excess = precision {
            self.precisions.unrounded.insert(rounded, result);
        }
        rounded
    }
}
