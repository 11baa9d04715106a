//! Identities on floats. Few are exact, because of NaN, the infinities and the sign of zero.

use kc_ir::Opcode::*;
use kc_ir::{Flags, Type, Value};

use super::Rewrite::{self, To};
use super::Subject;

impl Subject<'_> {
    fn number(&self, value: Value) -> Option<f64> {
        self.bits(value).map(|bits| self.func.ty(value).float_value(bits))
    }

    /// Whether a value is this constant, down to the sign of zero.
    fn is(&self, value: Value, number: f64) -> bool {
        self.number(value).is_some_and(|it| it.to_bits() == number.to_bits())
    }

    /// Becomes an operation that must round as it stands, since the source did not write it.
    fn change_unfused(&mut self, op: kc_ir::Opcode, args: &[Value]) -> Option<Rewrite> {
        self.func.insts[self.inst].flags -= Flags::CONTRACT | Flags::REORDER;
        self.change(op, args)
    }

    pub(super) fn float_arithmetic(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        let fast = self.func.insts[self.inst].flags.contains(Flags::FAST);
        let (a_is_zero, b_is_zero) = (self.number(a) == Some(0.0), self.number(b) == Some(0.0));
        match (self.op, self.source(a), self.source(b)) {
            (FMul | FDiv | Pow, ..) if self.is(b, 1.0) => Some(To(a)),
            (FMul | FDiv, ..) if self.is(b, -1.0) => self.change(FNeg, &[a]),
            (FAdd, ..) if self.is(b, -0.0) || fast && b_is_zero => Some(To(a)),
            (FSub, ..) if self.is(b, 0.0) || fast && b_is_zero => Some(To(a)),
            (FSub, ..) if self.is(a, -0.0) || fast && a_is_zero => self.change(FNeg, &[b]),
            (FSub, ..) if fast && a == b => self.constant(0),
            (FMul, ..) if fast && b_is_zero => self.constant(0),
            (FDiv, ..) if fast && a_is_zero => self.constant(0),
            (FDiv, ..) => self.divide_by_constant(a, b, fast),
            (FAdd, _, Some((FNeg, inner, _))) => self.change(FSub, &[a, inner]),
            (FSub, _, Some((FNeg, inner, _))) => self.change(FAdd, &[a, inner]),
            (FNeg, Some((FNeg, inner, _)), _) => Some(To(inner)),
            (FAbs, Some((FNeg | FAbs, inner, _)), _) => self.change(FAbs, &[inner]),
            (FMin | FMax, ..) if a == b => Some(To(a)),
            (
                Floor | Ceil | Trunc | Rint | Round,
                Some((Floor | Ceil | Trunc | Rint | Round | SToF | UToF, ..)),
                _,
            ) => Some(To(a)),
            (Pow, ..) if b_is_zero => self.constant(self.ty.float_bits(1.0)),
            (Pow, ..) if self.is(b, 2.0) => self.change_unfused(FMul, &[a, a]),
            (Pow, ..) if self.is(b, -1.0) => {
                let one = self.func.constant(self.ty, self.ty.float_bits(1.0));
                self.change(FDiv, &[one, a])
            }
            (Pow, ..) if fast && self.is(b, 0.5) => self.change(Sqrt, &[a]),
            (Pow, ..) if self.is(a, 2.0) => self.change(Exp2, &[b]),
            _ => None,
        }
    }

    /// Multiplies by the reciprocal, which is exact for a power of two.
    fn divide_by_constant(&mut self, a: Value, b: Value, fast: bool) -> Option<Rewrite> {
        let divisor = self.number(b)?;
        let reciprocal = self.ty.float_bits(1.0 / divisor);
        let least_normal = self.ty.float_value(1 << fraction_bits(self.ty));
        let is_normal = |number: f64| number.is_finite() && number.abs() >= least_normal;
        let is_power_of_two = divisor.to_bits().trailing_zeros() >= fraction_bits(Type::F64);
        if !(is_normal(divisor) && is_normal(self.ty.float_value(reciprocal)) && (fast || is_power_of_two)) {
            return None;
        }
        let factor = self.func.constant(self.ty, reciprocal);
        self.change_unfused(FMul, &[a, factor])
    }

    /// The value of the narrower type `ty` that this one equals.
    fn narrowed(&mut self, value: Value, ty: Type) -> Option<Value> {
        if let Some(number) = self.number(value) {
            let bits = ty.float_bits(number);
            return (ty.float_value(bits) == number).then(|| self.func.constant(ty, bits));
        }
        let (FConvert, inner, _) = self.source(value)? else { return None };
        (self.func.ty(inner) == ty).then_some(inner)
    }

    /// Compares `float`s that C has promoted to `double` as they were.
    pub(super) fn float_comparison(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        let ty = self.func.ty(a);
        let narrow = ty.with_scalar(kc_ir::Scalar::F32);
        if ty.bits() <= narrow.bits() {
            return None;
        }
        let operands = [self.narrowed(a, narrow)?, self.narrowed(b, narrow)?];
        self.change(self.op, &operands)
    }

    /// One basic operation in `double` on `float`s rounds to the same `float` as it would have alone
    /// (Figueroa, "When is double rounding innocuous?"), and many GPUs have little `double` or none.
    pub(super) fn float_conversion(&mut self, a: Value) -> Option<Rewrite> {
        let (op, x, y) = self.source(a)?;
        let wide = self.func.ty(a);
        let is_double_to_float = (wide.bits(), self.ty.bits()) == (64, 32);
        match op {
            FConvert if self.func.ty(x).bits() < wide.bits() => {
                if self.func.ty(x) == self.ty {
                    Some(To(x))
                } else {
                    self.change(FConvert, &[x])
                }
            }
            FAdd | FSub | FMul | FDiv | FMin | FMax if is_double_to_float => {
                let operands = [self.narrowed(x, self.ty)?, self.narrowed(y, self.ty)?];
                self.change_unfused(op, &operands)
            }
            Sqrt | FAbs | FNeg | Floor | Ceil | Trunc | Rint | Round if is_double_to_float => {
                let operand = self.narrowed(x, self.ty)?;
                self.change_unfused(op, &[operand])
            }
            _ => None,
        }
    }
}

fn fraction_bits(ty: Type) -> u32 {
    ty.float_bits(1.0).trailing_zeros()
}
