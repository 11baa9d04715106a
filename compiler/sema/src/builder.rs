//! Makes nodes of the checked tree from operands of the right types, folding constants on the way.

use kc_diagnostics::Span;
use kc_syntax::ast::Ident;

use crate::checker::Checker;
use crate::constant::fold::{self, Number};
use crate::{
    BinaryOp, CompareOp, Expr, ExprId, ExprKind, ExprList, Field, Length, Local, LocalId, Stmt, StmtId, Type,
    TypeId, UnaryOp,
};

impl Checker<'_> {
    #[inline]
    pub fn expr(&mut self, kind: ExprKind, ty: TypeId, span: Span) -> ExprId {
        use ExprKind::*;
        self.effects += u64::from(matches!(kind, Call(..) | Assign { .. } | Update { .. } | Statement(..)));
        let is_computed = !matches!(kind, Float(_) | Local(_) | Global(_) | Deref(_) | Field(..));
        if ty == TypeId::LONG_DOUBLE && is_computed && !self.context.is_unevaluated {
            return self.refuse_long_double(span);
        }
        self.program.exprs.push(Expr { kind, ty, span })
    }

    #[cold]
    fn refuse_long_double(&mut self, span: Span) -> ExprId {
        self.unsupported(span, "arithmetic on `long double`");
        self.error_expr(span)
    }

    pub fn error_expr(&mut self, span: Span) -> ExprId {
        self.expr(ExprKind::Error, TypeId::ERROR, span)
    }

    pub fn expr_list(&mut self, exprs: &[ExprId]) -> ExprList {
        ExprList::from_slice(exprs, &mut self.program.lists)
    }

    pub fn stmt(&mut self, stmt: Stmt) -> StmtId {
        self.program.stmts.push(stmt)
    }

    pub fn int(&mut self, value: u64, ty: TypeId, span: Span) -> ExprId {
        self.expr(ExprKind::Int(value), ty, span)
    }

    pub fn number(&mut self, number: Number, ty: TypeId, span: Span) -> ExprId {
        match number {
            Number::Int(value) => self.int(value, ty, span),
            Number::Float(value) => self.expr(ExprKind::Float(value), ty, span),
        }
    }

    /// The value of an expression that has been folded.
    pub fn folded(&self, expr: ExprId) -> Option<Number> {
        match self.program.exprs[expr].kind {
            ExprKind::Int(value) => Some(Number::Int(value)),
            ExprKind::Float(value) => Some(Number::Float(value)),
            _ => None,
        }
    }

    /// The same expression, as if written at `span`.
    pub fn respan(&mut self, expr: ExprId, span: Span) -> ExprId {
        self.program.exprs.push(Expr { span, ..self.program.exprs[expr] })
    }

    pub fn new_local(&mut self, ident: Option<Ident>, ty: TypeId, span: Span) -> LocalId {
        let (name, align) = (ident.map(|ident| ident.name), self.types().align(ty));
        self.program.locals.push(Local { name, span, ty, align, is_addressed: false, length: None })
    }

    pub fn local_place(&mut self, local: LocalId, span: Span) -> ExprId {
        self.expr(ExprKind::Local(local), self.program.locals[local].ty, span)
    }

    /// The place of a new temporary.
    pub fn temporary(&mut self, ty: TypeId, span: Span) -> ExprId {
        let local = self.new_local(None, ty, span);
        self.local_place(local, span)
    }

    /// Evaluates a scalar once, as one of `steps`, and returns an expression that reads it back.
    pub fn spill(&mut self, value: ExprId, steps: &mut Vec<ExprId>) -> ExprId {
        let Expr { ty, span, .. } = self.program.exprs[value];
        let place = self.temporary(ty, span);
        steps.push(self.assign(place, value, span));
        self.expr(ExprKind::Load(place), ty, span)
    }

    /// Converts a scalar value.
    #[inline]
    pub fn convert(&mut self, value: ExprId, to: TypeId) -> ExprId {
        let (from, to) = (self.type_of(value), to.unqualified());
        if from == to || from.is_error() { value } else { self.change_type(value, to) }
    }

    fn change_type(&mut self, value: ExprId, to: TypeId) -> ExprId {
        let Expr { kind, ty: from, span } = self.program.exprs[value];
        if to.is_error() {
            return self.error_expr(span);
        }
        if from == TypeId::HALF
            && let Some(&unrounded) = self.precisions.unrounded.get(&value)
        {
            return self.convert(unrounded, to);
        }
        let (source, target) = (self.types().repr(from), self.types().repr(to));
        match (kind, self.folded(value).and_then(|number| fold::convert(number, source, target))) {
            (_, Some(number)) => self.number(number, to, span),
            // C's comparisons give an `int`, which a condition turns straight back.
            (ExprKind::Convert(inner), _) if self.type_of(inner) == TypeId::BOOL && to == TypeId::BOOL => {
                inner
            }
            _ => self.expr(ExprKind::Convert(value), to, span),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, operand: ExprId, span: Span) -> ExprId {
        let ty = self.type_of(operand);
        match self.folded(operand) {
            Some(number) => self.number(fold::unary(op, number, self.types().repr(ty)), ty, span),
            None => self.expr(ExprKind::Unary(op, operand), ty, span),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let ty = self.type_of(left);
        let operands = self.folded(left).zip(self.folded(right));
        match operands.and_then(|(a, b)| fold::binary(op, a, b, self.types().repr(ty))) {
            Some(number) => self.number(number, ty, span),
            None => self.expr(ExprKind::Binary(op, left, right), ty, span),
        }
    }

    pub fn compare(&mut self, op: CompareOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let is_signed = self.types().is_signed(self.type_of(left));
        match self.folded(left).zip(self.folded(right)) {
            Some((a, b)) => self.int(fold::compare(op, a, b, is_signed).into(), TypeId::BOOL, span),
            None => self.expr(ExprKind::Compare(op, left, right), TypeId::BOOL, span),
        }
    }

    /// `left && right`, or else `left || right`.
    pub fn logical(&mut self, is_and: bool, left: ExprId, right: ExprId, span: Span) -> ExprId {
        match self.folded(left) {
            Some(known) => self.respan(if known.is_true() == is_and { right } else { left }, span),
            None if is_and => self.expr(ExprKind::And(left, right), TypeId::BOOL, span),
            None => self.expr(ExprKind::Or(left, right), TypeId::BOOL, span),
        }
    }

    pub fn choose(&mut self, condition: ExprId, then: ExprId, otherwise: ExprId, span: Span) -> ExprId {
        match self.folded(condition) {
            Some(known) => self.respan(if known.is_true() { then } else { otherwise }, span),
            None => self.expr(ExprKind::Conditional(condition, then, otherwise), self.type_of(then), span),
        }
    }

    /// `steps`, then `last`.
    pub fn sequence(&mut self, mut steps: Vec<ExprId>, last: ExprId, span: Span) -> ExprId {
        if steps.is_empty() {
            return last;
        }
        steps.push(last);
        let list = self.expr_list(&steps);
        self.expr(ExprKind::Sequence(list), self.type_of(last), span)
    }

    /// The `void` expression that does nothing.
    pub fn nothing(&mut self, span: Span) -> ExprId {
        self.expr(ExprKind::Sequence(ExprList::new()), TypeId::VOID, span)
    }

    pub fn assign(&mut self, place: ExprId, value: ExprId, span: Span) -> ExprId {
        let ty = self.type_of(place).unqualified();
        if self.type_of(value).is_error() {
            return value;
        }
        if self.is_empty_class(ty) {
            // Its one byte may belong to another member, if it is a base class.
            return self.sequence(vec![value], place, span);
        }
        self.expr(ExprKind::Assign { place, value }, ty, span)
    }

    /// The place that a pointer or a reference points to.
    pub fn deref(&mut self, pointer: ExprId, span: Span) -> ExprId {
        match self.types().pointee(self.type_of(pointer)) {
            Some(ty) => self.expr(ExprKind::Deref(pointer), ty, span),
            None => self.error_expr(span),
        }
    }

    /// The object of type `ty` that lies `offset` bytes into a place.
    pub fn part(&mut self, place: ExprId, offset: u64, ty: TypeId, span: Span) -> ExprId {
        match self.program.exprs[place].kind {
            ExprKind::Field(base, outer) => self.expr(ExprKind::Field(base, outer + offset), ty, span),
            _ => {
                self.mark_addressed(place);
                self.expr(ExprKind::Field(place, offset), ty, span)
            }
        }
    }

    /// A member of the record at a place, which lends it its qualifiers.
    pub fn field(&mut self, place: ExprId, field: Field, span: Span) -> ExprId {
        let qualifiers = self.type_of(place).qualifiers();
        match field.bits {
            None => self.part(place, field.offset, field.ty.with(qualifiers), span),
            Some((unit, bits)) => {
                let unit = self.part(place, field.offset, unit.ty().with(qualifiers), span);
                self.expr(ExprKind::BitField(unit, bits), field.ty.with(qualifiers), span)
            }
        }
    }

    pub fn mark_addressed(&mut self, place: ExprId) {
        if let ExprKind::Local(local) = self.program.exprs[place].kind {
            self.program.locals[local].is_addressed = true;
        }
    }

    /// `pointer + index`, in elements of a complete type.
    pub fn offset(&mut self, pointer: ExprId, index: ExprId, span: Span) -> ExprId {
        let ty = self.type_of(pointer);
        let stride = self.stride(ty, span);
        let index = self.convert(index, TypeId::LONG);
        self.expr(ExprKind::Offset { pointer, index, stride }, ty, span)
    }

    /// The size of what a pointer points to, as a `long`. As in GNU C, `void` takes one byte.
    pub fn stride(&mut self, pointer: TypeId, span: Span) -> ExprId {
        let element = self.types().pointee(pointer).unwrap_or(TypeId::ERROR);
        match self.kind(element) {
            Type::Void | Type::Function(_) => self.int(1, TypeId::LONG, span),
            _ if self.require_complete(element, span) => self.size(element, span),
            _ => self.error_expr(span),
        }
    }

    /// The size of a complete type, as a `long`.
    pub fn size(&mut self, mut ty: TypeId, span: Span) -> ExprId {
        let (mut fixed, mut variable) = (1u64, None);
        while let Some((element, length)) = self.types().array(ty) {
            match length {
                Length::Fixed(length) => fixed = fixed.wrapping_mul(length),
                Length::Variable(local) => {
                    let place = self.local_place(local, span);
                    let length = self.expr(ExprKind::Load(place), TypeId::LONG, span);
                    variable =
                        Some(variable.map_or(length, |v| self.binary(BinaryOp::Multiply, v, length, span)));
                }
                Length::Unknown => {}
            }
            ty = element;
        }
        let fixed = self.int(fixed.wrapping_mul(self.types().size(ty).unwrap_or(0)), TypeId::LONG, span);
        variable.map_or(fixed, |variable| self.binary(BinaryOp::Multiply, variable, fixed, span))
    }
}
