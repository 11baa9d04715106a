//! A checked expression before its context says whether it is read, written or pointed to.
//!
//! C++ makes lvalues of `a = b`, `++a`, `c ? a : b` and `(a, b)`, which the checked tree does not allow of
//! scalars. An operand may hold such a node for the moment: reading it, or taking its address, rewrites it.

use kc_diagnostics::{Code, Span};

use crate::checker::{Checker, with_stack};
use crate::{Expr, ExprId, ExprKind, TypeId, codes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Category {
    /// A scalar value, or a new aggregate that nothing else refers to.
    Value,
    Lvalue,
    /// A place that is about to go: a member of a temporary, or what `std::move` gives.
    Expiring,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    /// For a function, its address.
    pub expr: ExprId,
    pub ty: TypeId,
    pub category: Category,
}

impl Checker<'_> {
    pub fn rvalue(&self, expr: ExprId) -> Operand {
        Operand { expr, ty: self.type_of(expr).unqualified(), category: Category::Value }
    }

    pub fn lvalue(&self, place: ExprId) -> Operand {
        Operand { expr: place, ty: self.type_of(place), category: Category::Lvalue }
    }

    pub fn int_operand(&mut self, value: u64, ty: TypeId, span: Span) -> Operand {
        let literal = self.int(value, ty, span);
        self.rvalue(literal)
    }

    pub fn error_operand(&mut self, span: Span) -> Operand {
        let error = self.error_expr(span);
        self.lvalue(error)
    }

    /// Reports an error, and returns an operand that causes no more.
    pub fn fail(&mut self, code: &'static Code, span: Span, message: impl Into<String>) -> Operand {
        self.error(code, span, message);
        self.error_operand(span)
    }

    /// Reports an operand of the wrong type, which ends `message`, unless it is an error already.
    pub fn mismatch(&mut self, operand: Operand, span: Span, message: &str) -> Operand {
        if !operand.ty.is_error() {
            self.error(
                codes::INVALID_OPERANDS,
                span,
                format!("{message} `{}`", self.show(operand.ty.unqualified())),
            );
        }
        self.error_operand(span)
    }

    /// What a pointer or a reference points to.
    pub fn pointed_to(&mut self, pointer: ExprId, span: Span) -> Operand {
        match self.types().pointee(self.type_of(pointer)) {
            Some(ty) if self.types().is_function(ty) => {
                Operand { expr: pointer, ty, category: Category::Lvalue }
            }
            _ => {
                let place = self.deref(pointer, span);
                self.lvalue(place)
            }
        }
    }

    /// The variable or member at a place, or what it refers to if it is a reference.
    pub fn variable(&mut self, place: ExprId) -> Operand {
        if self.types().referent(self.type_of(place)).is_none() {
            return self.lvalue(place);
        }
        let reference = self.read(place);
        self.pointed_to(reference, self.span_of(place))
    }

    /// The operand's value: a scalar is read, and an array or a function becomes a pointer.
    pub fn value(&mut self, operand: Operand) -> ExprId {
        if let Some((element, _)) = self.types().array(operand.ty) {
            let ty = self.program.types.pointer_to(element);
            return self.expr(ExprKind::AddressOf(operand.expr), ty, self.span_of(operand.expr));
        }
        match operand.category {
            Category::Lvalue | Category::Expiring if !self.types().is_function(operand.ty) => {
                self.read(operand.expr)
            }
            _ => operand.expr,
        }
    }

    /// What a place holds. An aggregate stays a place.
    pub fn read(&mut self, place: ExprId) -> ExprId {
        let Expr { kind, ty, span } = self.program.exprs[place];
        match kind {
            ExprKind::Deref(pointer) if ty.is_void() => self.convert(pointer, TypeId::VOID),
            _ if !self.types().is_scalar(ty) => place,
            ExprKind::Assign { .. } | ExprKind::Update { .. } => place,
            ExprKind::Conditional(..) | ExprKind::Sequence(_) => self.distribute(place, Self::read),
            ExprKind::Local(local) if let Some(&literal) = self.variables.constant_locals.get(&local) => {
                self.respan(literal, span)
            }
            _ => {
                let load = self.expr(ExprKind::Load(place), ty.unqualified(), span);
                let is_known =
                    matches!(kind, ExprKind::Global(global) if self.variables.known.contains(&global));
                is_known.then(|| self.try_constant(load)).flatten().unwrap_or(load)
            }
        }
    }

    /// Applies `change` to the places that a conditional or a sequence ends in.
    fn distribute(&mut self, expr: ExprId, change: fn(&mut Self, ExprId) -> ExprId) -> ExprId {
        let Expr { kind, span, .. } = self.program.exprs[expr];
        with_stack(|| match kind {
            ExprKind::Conditional(condition, then, otherwise) => {
                let (then, otherwise) = (change(self, then), change(self, otherwise));
                self.choose(condition, then, otherwise, span)
            }
            ExprKind::Sequence(list) => {
                let mut steps = self.program.list(&list).to_vec();
                let last = steps.pop().map_or(expr, |last| change(self, last));
                self.sequence(steps, last, span)
            }
            _ => expr,
        })
    }

    /// A pointer to the operand. A scalar value is first put in a temporary.
    pub fn address(&mut self, operand: Operand) -> ExprId {
        if self.types().is_function(operand.ty) {
            return operand.expr;
        }
        if operand.category != Category::Value || !self.types().is_scalar(operand.ty) {
            return self.address_of(operand.expr);
        }
        let span = self.span_of(operand.expr);
        let place = self.temporary(operand.ty, span);
        let (store, address) = (self.assign(place, operand.expr, span), self.address_of(place));
        self.sequence(vec![store], address, span)
    }

    pub fn address_of(&mut self, place: ExprId) -> ExprId {
        let Expr { kind, ty, span } = self.program.exprs[place];
        let pointer = self.program.types.pointer_to(ty);
        match kind {
            ExprKind::Error => place,
            ExprKind::Deref(inner) if self.type_of(inner) == pointer => self.respan(inner, span),
            ExprKind::BitField(..) => {
                self.fail(codes::NOT_ASSIGNABLE, span, "a bit-field has no address").expr
            }
            ExprKind::Conditional(..) | ExprKind::Sequence(_) if self.types().is_scalar(ty) => {
                self.distribute(place, Self::address_of)
            }
            ExprKind::Assign { place: target, .. } | ExprKind::Update { place: target, .. }
                if self.types().is_scalar(ty) =>
            {
                let mut steps = Vec::new();
                let address = self.address_of(target);
                let address = self.spill(address, &mut steps);
                let (target, mut kind) = (self.deref(address, span), kind);
                if let ExprKind::Assign { place, .. } | ExprKind::Update { place, .. } = &mut kind {
                    *place = target;
                }
                steps.push(self.expr(kind, ty, span));
                self.sequence(steps, address, span)
            }
            _ => {
                self.mark_addressed(place);
                self.expr(ExprKind::AddressOf(place), pointer, span)
            }
        }
    }

    /// An lvalue as a place that the checked tree allows.
    pub fn place(&mut self, operand: Operand) -> ExprId {
        let Expr { kind, ty, span } = self.program.exprs[operand.expr];
        let is_place = !matches!(
            kind,
            ExprKind::Assign { .. }
                | ExprKind::Update { .. }
                | ExprKind::Conditional(..)
                | ExprKind::Sequence(_)
        );
        if is_place || !self.types().is_scalar(ty) {
            return operand.expr;
        }
        let address = self.address_of(operand.expr);
        self.deref(address, span)
    }

    /// An expression with the operand's side effects. Only a `volatile` object is read for nothing.
    pub fn discard(&mut self, operand: Operand) -> ExprId {
        let Expr { kind, span, .. } = self.program.exprs[operand.expr];
        match kind {
            ExprKind::Local(_) | ExprKind::Global(_) if !operand.ty.is_volatile() => self.nothing(span),
            ExprKind::Deref(pointer) if !operand.ty.is_volatile() => pointer,
            _ => self.value(operand),
        }
    }

    /// A value after the integer promotions, which make an `int` of any bit-field that fits in one.
    pub fn promote(&mut self, value: ExprId) -> ExprId {
        let ty = match self.program.exprs[value].kind {
            ExprKind::Load(place) | ExprKind::Assign { place, .. } | ExprKind::Update { place, .. } => {
                self.promoted_type(place)
            }
            _ => self.types().promote(self.type_of(value)),
        };
        self.convert(value, ty)
    }

    /// The type that the value at a place is promoted to.
    pub fn promoted_type(&self, place: ExprId) -> TypeId {
        let ty = self.type_of(place);
        match self.program.exprs[place].kind {
            ExprKind::BitField(_, bits) if bits.width < 32 => TypeId::INT,
            ExprKind::BitField(_, bits) if bits.width == 32 => {
                if self.types().is_signed(ty) {
                    TypeId::INT
                } else {
                    TypeId::UNSIGNED_INT
                }
            }
            _ => self.types().promote(ty),
        }
    }

    /// The operand as a condition.
    pub fn truth(&mut self, operand: Operand) -> ExprId {
        let span = self.span_of(operand.expr);
        let operand = self.convert_class(operand, TypeId::BOOL, true).unwrap_or(operand);
        let value = self.value(operand);
        if self.types().is_scalar(self.type_of(value)) {
            return self.convert(value, TypeId::BOOL);
        }
        self.mismatch(operand, span, "a condition must be a number or a pointer, not").expr
    }

    /// Whether an operand is a null pointer constant (C11 6.3.2.3).
    pub fn is_null(&self, operand: Operand) -> bool {
        let is_void_pointer = self.types().target(operand.ty) == Some(TypeId::VOID);
        operand.ty.unqualified() == TypeId::NULL
            || matches!(self.program.exprs[operand.expr].kind, ExprKind::Int(0))
                && (matches!(self.kind(operand.ty), crate::Type::Int(_)) || is_void_pointer)
    }
}
