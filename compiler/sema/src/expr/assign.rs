//! Assignment, compound assignment, `++` and `--`.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast::{self, BinaryOp as Infix, UnaryOp as Prefix};

use super::{Category, Operand};
use crate::checker::Checker;
use crate::init::Source;
use crate::{ExprId, ExprKind, TypeId, codes};

impl Checker<'_> {
    pub fn assignment(
        &mut self,
        op: Option<Infix>,
        lhs: ast::ExprId,
        rhs: ast::ExprId,
        span: Span,
    ) -> Operand {
        let target = self.operand(lhs);
        let before = self.effects;
        let source = self.source(rhs);
        let has_effects = self.effects != before;
        let Some(op) = op else {
            if self.is_cxx && self.types().record(target.ty).is_some() {
                return self.assign_class(target, source, span);
            }
            let Some(place) = self.writable(target, span) else { return self.error_operand(span) };
            let (mut steps, mut value) = (Vec::new(), self.coerce(source, target.ty, span));
            // C++17 evaluates the right side first.
            if self.is_cxx && has_effects && !matches!(self.program.exprs[place].kind, ExprKind::Local(_)) {
                value = self.spill(value, &mut steps);
            }
            let store = self.assign(place, value, span);
            return self.stored(steps, store, target.ty, span);
        };
        let mut right = self.expect_operand(source, span);
        if self.is_overloadable(target) || self.is_overloadable(right) {
            let arguments = vec![Source::Operand(target), Source::Operand(right)];
            if let Some(result) = self.overloaded_operator(&format!("{}=", op.spelling()), arguments, span) {
                return result;
            }
        }
        let (mut steps, value) = (Vec::new(), self.scalar_value(right));
        right = self.rvalue(value);
        // The right side may write the target, which is read only afterwards.
        if has_effects && self.types().is_scalar(right.ty) {
            let value = self.promote(value);
            let value = self.spill(value, &mut steps);
            right = self.rvalue(value);
        }
        let update = self.update(op, target, right, false, span);
        self.stored(steps, update, target.ty, span)
    }

    pub fn increment(&mut self, op: Prefix, target: Operand, span: Span) -> Operand {
        if !self.types().is_scalar(target.ty) {
            return self.mismatch(
                target,
                span,
                &format!("`{}` needs a number or a pointer, not", op.spelling()),
            );
        }
        let is_up = matches!(op, Prefix::PreIncrement | Prefix::PostIncrement);
        let is_postfix = matches!(op, Prefix::PostIncrement | Prefix::PostDecrement);
        let one = self.int_operand(1, TypeId::INT, span);
        let update = self.update(if is_up { Infix::Add } else { Infix::Sub }, target, one, is_postfix, span);
        if is_postfix { self.rvalue(update) } else { self.stored(Vec::new(), update, target.ty, span) }
    }

    fn update(&mut self, op: Infix, target: Operand, right: Operand, gives_old: bool, span: Span) -> ExprId {
        let Some(place) = self.writable(target, span) else { return self.error_expr(span) };
        let ty = target.ty.unqualified();
        if !self.types().is_scalar(ty) {
            return self.mismatch(target, span, &format!("`{}=` cannot be applied to", op.spelling())).expr;
        }
        let current = self.expr(ExprKind::Current, ty, self.span_of(place));
        let current = self.convert(current, self.promoted_type(place));
        let result = self.built_in_binary(op, self.rvalue(current), right, span);
        let value = match self.types().is_arithmetic(ty) && self.types().is_arithmetic(result.ty) {
            true => self.convert(result.expr, ty),
            false => self.coerce(Source::Operand(result), ty, span),
        };
        self.expr(ExprKind::Update { place, value, gives_old }, ty, span)
    }

    /// The result of an assignment: its target in C++, and the value stored in C.
    fn stored(&mut self, steps: Vec<ExprId>, store: ExprId, ty: TypeId, span: Span) -> Operand {
        let expr = self.sequence(steps, store, span);
        if self.is_cxx && !self.type_of(expr).is_error() {
            Operand { expr, ty, category: Category::Lvalue }
        } else {
            self.rvalue(expr)
        }
    }

    /// The place of an operand that may be assigned to; any other is an error.
    pub fn writable(&mut self, target: Operand, span: Span) -> Option<ExprId> {
        let ty = target.ty;
        if self.types().array(ty).is_some() {
            let message =
                format!("{} is an array, which cannot be assigned as a whole", self.quote(target.expr));
            let error = Diagnostic::error(codes::NOT_ASSIGNABLE, span, message);
            self.report(error.with_help("assign its elements, or call `memcpy`"));
        } else if (target.category != Category::Lvalue || self.types().is_function(ty)) && !ty.is_error() {
            let message =
                format!("cannot assign to {}, which is not an object (an lvalue)", self.quote(target.expr));
            self.error(codes::NOT_ASSIGNABLE, span, message);
        } else if self.holds_const(ty) && !ty.is_error() {
            self.report_read_only(target, span);
        } else if self.require_complete(ty, span) {
            return Some(self.place(target));
        }
        None
    }

    fn report_read_only(&mut self, target: Operand, span: Span) {
        let (name, ty) = (self.quote(target.expr), self.show(target.ty));
        let message = match target.ty.is_const() {
            true => format!("cannot assign to {name}, which is a read-only `{ty}`"),
            false => format!("cannot assign to {name}, since `{ty}` has a `const` member"),
        };
        let error = Diagnostic::error(codes::READ_ONLY, span, message);
        let mut expr = target.expr;
        let declaration = loop {
            expr = match self.program.exprs[expr].kind {
                ExprKind::Local(local) => {
                    break self.program.locals[local].name.map(|_| self.program.locals[local].span);
                }
                ExprKind::Global(global) => break Some(self.program.globals[global].span),
                ExprKind::Deref(inner)
                | ExprKind::Load(inner)
                | ExprKind::AddressOf(inner)
                | ExprKind::Field(inner, _)
                | ExprKind::BitField(inner, _)
                | ExprKind::Offset { pointer: inner, .. } => inner,
                _ => break None,
            };
        };
        self.report(match declaration {
            Some(declaration) => error.with_label(declaration, "declared here"),
            None => error,
        });
    }
}
