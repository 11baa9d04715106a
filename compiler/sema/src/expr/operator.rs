//! The unary, binary and conditional operators.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast::{self, BinaryOp as Infix, UnaryOp as Prefix};

use super::{Category, Operand};
use crate::checker::Checker;
use crate::init::Source;
use crate::{BinaryOp, CompareOp, ExprId, ExprKind, Repr, TypeId, UnaryOp, codes};

/// What a built-in binary operator does.
#[derive(Clone, Copy)]
enum Meaning {
    Arithmetic(BinaryOp),
    Integer(BinaryOp),
    Shift(BinaryOp),
    Compare(CompareOp),
    Logical { is_and: bool },
    Comma,
}

fn meaning(op: Infix) -> Meaning {
    match op {
        Infix::Add => Meaning::Arithmetic(BinaryOp::Add),
        Infix::Sub => Meaning::Arithmetic(BinaryOp::Subtract),
        Infix::Mul => Meaning::Arithmetic(BinaryOp::Multiply),
        Infix::Div => Meaning::Arithmetic(BinaryOp::Divide),
        Infix::Rem => Meaning::Integer(BinaryOp::Remainder),
        Infix::BitAnd => Meaning::Integer(BinaryOp::And),
        Infix::BitOr => Meaning::Integer(BinaryOp::Or),
        Infix::BitXor => Meaning::Integer(BinaryOp::Xor),
        Infix::Shl => Meaning::Shift(BinaryOp::ShiftLeft),
        Infix::Shr => Meaning::Shift(BinaryOp::ShiftRight),
        Infix::Lt => Meaning::Compare(CompareOp::Less),
        Infix::Le => Meaning::Compare(CompareOp::LessEqual),
        Infix::Gt => Meaning::Compare(CompareOp::Greater),
        Infix::Ge => Meaning::Compare(CompareOp::GreaterEqual),
        Infix::Eq => Meaning::Compare(CompareOp::Equal),
        Infix::Ne => Meaning::Compare(CompareOp::NotEqual),
        Infix::And => Meaning::Logical { is_and: true },
        Infix::Or => Meaning::Logical { is_and: false },
        Infix::Comma => Meaning::Comma,
    }
}

impl Checker<'_> {
    pub fn unary_operation(&mut self, op: Prefix, operand: Operand, span: Span) -> Operand {
        if self.is_overloadable(operand) {
            let mut arguments = vec![Source::Operand(operand)];
            if matches!(op, Prefix::PostIncrement | Prefix::PostDecrement) {
                arguments.push(Source::Operand(self.int_operand(0, TypeId::INT, span)));
            }
            if let Some(result) = self.overloaded_operator(op.spelling(), arguments, span) {
                return result;
            }
        }
        match op {
            _ if operand.ty.is_error() => self.error_operand(span),
            Prefix::PreIncrement | Prefix::PreDecrement | Prefix::PostIncrement | Prefix::PostDecrement => {
                self.increment(op, operand, span)
            }
            Prefix::AddressOf if operand.category != Category::Lvalue => self.fail(
                codes::NOT_ASSIGNABLE,
                span,
                "cannot take the address of a value that is not an object",
            ),
            Prefix::AddressOf => {
                let address = self.address(operand);
                let address = self.respan(address, span);
                self.rvalue(address)
            }
            Prefix::Not => {
                let truth = self.truth(operand);
                let negation = self.unary(UnaryOp::Not, truth, span);
                self.boolean(negation)
            }
            Prefix::Deref | Prefix::Plus | Prefix::Negate | Prefix::Complement => {
                self.unary_on_value(op, operand, span)
            }
        }
    }

    fn unary_on_value(&mut self, op: Prefix, operand: Operand, span: Span) -> Operand {
        let value = self.scalar_value(operand);
        let value = self.promote(value);
        let result = match (op, self.types().repr(self.type_of(value))) {
            (Prefix::Deref, Repr::Pointer) if operand.ty != TypeId::NULL => {
                return self.pointed_to(value, span);
            }
            (Prefix::Deref, _) => return self.mismatch(operand, span, "`*` needs a pointer, not"),
            (Prefix::Plus, Repr::Int(_) | Repr::Float(_) | Repr::Pointer) => value,
            (Prefix::Negate, Repr::Int(_) | Repr::Float(_)) => self.unary_in(UnaryOp::Negate, value, span),
            (Prefix::Complement, Repr::Int(_)) => self.unary_in(UnaryOp::Not, value, span),
            (Prefix::Complement, _) => return self.mismatch(operand, span, "`~` needs an integer, not"),
            _ => return self.mismatch(operand, span, &format!("`{}` needs a number, not", op.spelling())),
        };
        self.rvalue(result)
    }

    /// A `bool` as the result of an operator, which in C is an `int`.
    fn boolean(&mut self, value: ExprId) -> Operand {
        let value = if self.is_cxx { value } else { self.convert(value, TypeId::INT) };
        self.rvalue(value)
    }

    pub fn binary_operation(&mut self, op: Infix, left: Operand, right: Operand, span: Span) -> Operand {
        if (self.is_overloadable(left) || self.is_overloadable(right))
            && let Some(result) = self.overloaded_operator(
                op.spelling(),
                vec![Source::Operand(left), Source::Operand(right)],
                span,
            )
        {
            return result;
        }
        self.built_in_binary(op, left, right, span)
    }

    pub fn built_in_binary(&mut self, op: Infix, left: Operand, right: Operand, span: Span) -> Operand {
        if left.ty.is_error() || right.ty.is_error() {
            return self.error_operand(span);
        }
        let result = match meaning(op) {
            Meaning::Comma => {
                let right = if self.is_cxx && !self.types().is_function(right.ty) {
                    right
                } else {
                    self.as_value(right)
                };
                let first = self.discard(left);
                return Operand { expr: self.sequence(vec![first], right.expr, span), ..right };
            }
            Meaning::Logical { is_and } => {
                let (left, right) = (self.truth(left), self.truth(right));
                Some(self.logical(is_and, left, right, span))
            }
            meaning => {
                let [a, b] =
                    [left, right].map(|operand| self.scalar_value(operand)).map(|value| self.promote(value));
                self.on_numbers(meaning, a, b, span).or_else(|| self.on_pointers(meaning, a, b, span))
            }
        };
        match result {
            Some(result) if self.type_of(result) == TypeId::BOOL => self.boolean(result),
            Some(result) => self.rvalue(result),
            None => self.report_operands(op, left, right, span),
        }
    }

    fn as_value(&mut self, operand: Operand) -> Operand {
        let value = self.value(operand);
        self.rvalue(value)
    }

    fn on_numbers(&mut self, meaning: Meaning, a: ExprId, b: ExprId, span: Span) -> Option<ExprId> {
        let (types, x, y) = (self.types(), self.type_of(a), self.type_of(b));
        let ty = match meaning {
            Meaning::Shift(_) if types.is_integer(x) && types.is_integer(y) => x,
            Meaning::Integer(_) if types.is_integer(x) && types.is_integer(y) => types.common(x, y),
            Meaning::Arithmetic(_) | Meaning::Compare(_)
                if types.is_arithmetic(x) && types.is_arithmetic(y) =>
            {
                types.common(x, y)
            }
            _ => return None,
        };
        let deciding = if let Meaning::Shift(_) = meaning { &[a][..] } else { &[a, b] };
        let precision = self.precision(ty, deciding);
        match meaning {
            Meaning::Arithmetic(op) | Meaning::Integer(op) | Meaning::Shift(op) => {
                Some(self.binary_in(precision, op, [a, b], span))
            }
            Meaning::Compare(op) => {
                let [a, b] = [a, b].map(|operand| self.with_precision(operand, precision));
                Some(self.compare(op, a, b, span))
            }
            Meaning::Logical { .. } | Meaning::Comma => None,
        }
    }

    fn on_pointers(&mut self, meaning: Meaning, a: ExprId, b: ExprId, span: Span) -> Option<ExprId> {
        let (x, y) = (self.type_of(a), self.type_of(b));
        let (left, right) = (self.types().target(x), self.types().target(y));
        Some(match (meaning, left, right) {
            _ if x.is_error() || y.is_error() => self.error_expr(span),
            (Meaning::Arithmetic(BinaryOp::Add), Some(_), _) if self.types().is_integer(y) => {
                self.offset(a, b, span)
            }
            (Meaning::Arithmetic(BinaryOp::Add), _, Some(_)) if self.types().is_integer(x) => {
                self.offset(b, a, span)
            }
            (Meaning::Arithmetic(BinaryOp::Subtract), Some(_), _) if self.types().is_integer(y) => {
                let index = self.convert(b, TypeId::LONG);
                let index = self.unary(UnaryOp::Negate, index, span);
                self.offset(a, index, span)
            }
            (Meaning::Arithmetic(BinaryOp::Subtract), Some(left), Some(right))
                if self.types().compatible(left.unqualified(), right.unqualified()) =>
            {
                let (bytes, stride) =
                    (self.expr(ExprKind::Distance(a, b), TypeId::LONG, span), self.stride(x, span));
                // The division is exact, so a shift needs no correction for a negative distance.
                match self.exact_value(stride).filter(|&stride| (stride as u64).is_power_of_two()) {
                    Some(stride) => {
                        let shift = self.int(stride.ilog2().into(), TypeId::LONG, span);
                        self.binary(BinaryOp::ShiftRight, bytes, shift, span)
                    }
                    None => self.binary(BinaryOp::Divide, bytes, stride, span),
                }
            }
            (Meaning::Compare(op), ..) => {
                let (a, b) = self.unify_pointers(a, b)?;
                self.compare(op, a, b, span)
            }
            _ => return None,
        })
    }

    /// Converts two pointers, or one and a null pointer constant, to one type (C11 6.5.15).
    fn unify_pointers(&mut self, a: ExprId, b: ExprId) -> Option<(ExprId, ExprId)> {
        let (x, y) = (self.type_of(a), self.type_of(b));
        let is_pointer = |ty| self.types().repr(ty) == Repr::Pointer;
        let ty = match (self.types().target(x), self.types().target(y)) {
            _ if is_pointer(x) && self.is_null(self.rvalue(b)) => x,
            _ if is_pointer(y) && self.is_null(self.rvalue(a)) => y,
            (Some(left), Some(right)) => {
                let is_base = |this: &mut Self, derived, base| this.derives(derived, base).is_some();
                let target = if right.is_void() || !left.is_void() && is_base(self, left, right) {
                    right
                } else {
                    left
                };
                self.program.types.pointer_to(target.with(left.qualifiers()).with(right.qualifiers()))
            }
            _ => return None,
        };
        Some((self.convert_pointer(a, ty), self.convert_pointer(b, ty)))
    }

    fn report_operands(&mut self, op: Infix, left: Operand, right: Operand, span: Span) -> Operand {
        let [x, y] = [left, right].map(|operand| self.show(operand.ty.unqualified()));
        let are_numbers = self.types().is_arithmetic(left.ty) && self.types().is_arithmetic(right.ty);
        let message = match are_numbers {
            true => format!("`{}` needs integers, not `{x}` and `{y}`", op.spelling()),
            false => format!("`{}` cannot be applied to `{x}` and `{y}`", op.spelling()),
        };
        let error = Diagnostic::error(codes::INVALID_OPERANDS, span, message);
        self.report(match op {
            Infix::Rem if are_numbers => {
                error.with_help("for the remainder of floats, call `fmodf` or `fmod`")
            }
            Infix::BitXor if are_numbers => {
                error.with_help("`^` is exclusive or; for a power, call `powf` or `pow`")
            }
            _ => error,
        });
        self.error_operand(span)
    }

    pub fn conditional(
        &mut self,
        condition: ast::ExprId,
        then: Option<ast::ExprId>,
        otherwise: ast::ExprId,
        span: Span,
    ) -> Operand {
        let (mut steps, mut condition) = (Vec::new(), self.operand(condition));
        if then.is_none() {
            let value = self.scalar_value(condition);
            let value = if self.folded(value).is_some() || !self.types().is_scalar(self.type_of(value)) {
                value
            } else {
                self.spill(value, &mut steps)
            };
            condition = self.rvalue(value);
        }
        let truth = self.truth(condition);
        let (then, otherwise) = (then.map_or(condition, |then| self.operand(then)), self.operand(otherwise));
        if then.ty.is_error() || otherwise.ty.is_error() {
            return self.error_operand(span);
        }
        let is_bit_field =
            |operand: Operand| matches!(self.program.exprs[operand.expr].kind, ExprKind::BitField(..));
        if self.is_cxx
            && [then, otherwise].iter().all(|&arm| arm.category == Category::Lvalue && !is_bit_field(arm))
            && then.ty.unqualified() == otherwise.ty.unqualified()
            && !self.types().is_function(then.ty)
        {
            let ty = then.ty.with(otherwise.ty.qualifiers());
            return Operand {
                expr: self.choose(truth, then.expr, otherwise.expr, span),
                ty,
                category: Category::Lvalue,
            };
        }
        let Some((a, b)) = self.unify(then, otherwise, span) else {
            let [x, y] = [then, otherwise].map(|arm| self.show(arm.ty.unqualified()));
            return self.fail(
                codes::MISMATCHED_TYPES,
                span,
                format!("the arms of `?:` have no common type: `{x}` and `{y}`"),
            );
        };
        let choice = self.choose(truth, a, b, span);
        let result = self.sequence(steps, choice, span);
        self.rvalue(result)
    }

    /// The values of two arms, in their common type.
    fn unify(&mut self, then: Operand, otherwise: Operand, span: Span) -> Option<(ExprId, ExprId)> {
        let [x, y] = [then, otherwise].map(|arm| self.program.types.decay(arm.ty));
        if x.is_void() || y.is_void() {
            let [a, b] =
                [then, otherwise].map(|arm| self.discard(arm)).map(|arm| self.convert(arm, TypeId::VOID));
            return Some((a, b));
        }
        let has_record = self.types().record(x).or(self.types().record(y)).is_some();
        if has_record || x == y && self.is_cxx {
            // Prefer the scalar, if one arm is that: a class converts to it without loss.
            let order = if self.types().record(x).is_some() { [y, x] } else { [x, y] };
            let ty = order.into_iter().find(|&ty| {
                [then, otherwise].iter().all(|&arm| self.rank(Source::Operand(arm), ty, true).is_some())
            })?;
            let [a, b] = [then, otherwise].map(|arm| self.coerce(Source::Operand(arm), ty, span));
            return Some((a, b));
        }
        let [a, b] = [then, otherwise].map(|arm| self.value(arm)).map(|value| self.promote(value));
        if !self.types().is_arithmetic(x) || !self.types().is_arithmetic(y) {
            return self.unify_pointers(a, b);
        }
        let ty = self.types().common(self.type_of(a), self.type_of(b));
        Some((self.convert(a, ty), self.convert(b, ty)))
    }
}
