//! Casts, and the expressions that make an object of a named type.

use kc_diagnostics::Span;
use kc_syntax::ast::{self, CastStyle};

use super::{Category, Operand};
use crate::checker::Checker;
use crate::init::Source;
use crate::{ExprId, ExprKind, Repr, Type, TypeId, codes};

impl Checker<'_> {
    pub fn cast(&mut self, source: Source, to: TypeId, style: CastStyle, span: Span) -> Operand {
        let Source::Operand(operand) = source else {
            let value = self.coerce(source, to, span);
            return self.result(value, to, span);
        };
        if operand.ty.is_error() || to.is_error() {
            return self.error_operand(span);
        }
        let value = match self.kind(to) {
            Type::Void => {
                let effect = self.discard(operand);
                Some(self.convert(effect, TypeId::VOID))
            }
            Type::Reference(referent) | Type::RvalueReference(referent) => {
                Some(self.cast_to_reference(operand, to, referent, style, span))
            }
            Type::Record(_) if self.is_cxx => {
                return self.new_object(to, span, |this, place, steps| {
                    this.construct(place, vec![source], true, steps)
                });
            }
            Type::Record(_) if operand.ty.unqualified() == to.unqualified() => Some(operand.expr),
            _ => {
                let converted = self.convert_class(operand, to.unqualified(), true).unwrap_or(operand);
                let value = self.value(converted);
                self.cast_scalar(value, to, style)
            }
        };
        match value {
            Some(value) => {
                let value = self.respan(value, span);
                self.result(value, to, span)
            }
            None => {
                let message =
                    format!("cannot cast `{}` to `{}`", self.show(operand.ty.unqualified()), self.show(to));
                self.fail(codes::INVALID_CAST, span, message)
            }
        }
    }

    /// The operand that a cast or a call of type `ty` is.
    pub fn result(&mut self, value: ExprId, ty: TypeId, span: Span) -> Operand {
        match self.kind(ty) {
            Type::Reference(_) | Type::RvalueReference(_) => {
                let pointer = self.program.types.pointer_to(self.types().without_reference(ty));
                let pointer = self.convert(value, pointer);
                let is_lvalue = matches!(self.kind(ty), Type::Reference(_));
                Operand {
                    category: if is_lvalue { Category::Lvalue } else { Category::Expiring },
                    ..self.pointed_to(pointer, span)
                }
            }
            _ => self.rvalue(value),
        }
    }

    fn cast_scalar(&mut self, value: ExprId, to: TypeId, style: CastStyle) -> Option<ExprId> {
        match (self.types().repr(self.type_of(value)), self.types().repr(to)) {
            (Repr::Void | Repr::Aggregate, _) | (_, Repr::Void | Repr::Aggregate) => None,
            (Repr::Pointer, Repr::Float(_)) | (Repr::Float(_), Repr::Pointer) => None,
            (Repr::Pointer, Repr::Pointer) if style != CastStyle::Reinterpret => {
                Some(self.convert_pointer(value, to))
            }
            _ => Some(self.convert(value, to)),
        }
    }

    fn cast_to_reference(
        &mut self,
        operand: Operand,
        to: TypeId,
        referent: TypeId,
        style: CastStyle,
        span: Span,
    ) -> ExprId {
        let is_related = operand.ty.unqualified() == referent.unqualified()
            || self.derives(operand.ty, referent).or_else(|| self.derives(referent, operand.ty)).is_some();
        // A C cast means `static_cast` wherever that is possible, as it is through a temporary.
        let converts = matches!(style, CastStyle::Static | CastStyle::C)
            && self.rank(Source::Operand(operand), to, true).is_some();
        if !is_related && (converts || style == CastStyle::Static || operand.category == Category::Value) {
            return self.coerce(Source::Operand(operand), to, span);
        }
        let (address, pointer) = (self.address(operand), self.program.types.pointer_to(referent));
        self.cast_scalar(address, pointer, style).unwrap_or(address)
    }

    /// Converts a pointer, moving it between a class and its base where one is the other's.
    pub fn convert_pointer(&mut self, value: ExprId, to: TypeId) -> ExprId {
        let targets =
            self.types().target(self.type_of(value)).zip(self.types().target(to)).filter(|_| self.is_cxx);
        let bytes = targets.and_then(|(from, to)| {
            self.derives(from, to).or_else(|| self.derives(to, from).map(u64::wrapping_neg))
        });
        let (value, span) = (self.convert(value, to), self.span_of(value));
        let Some(bytes @ 1..) = bytes else { return value };
        let mut steps = Vec::new();
        let pointer = self.spill(value, &mut steps);
        let [index, stride] = [bytes, 1].map(|number| self.int(number, TypeId::LONG, span));
        let moved = self.expr(ExprKind::Offset { pointer, index, stride }, to.unqualified(), span);
        let is_set = self.convert(pointer, TypeId::BOOL);
        let result = self.choose(is_set, moved, pointer, span);
        self.sequence(steps, result, span)
    }

    /// `T(arguments)`.
    pub fn functional_cast(&mut self, ty: TypeId, arguments: ast::List<ast::ExprId>, span: Span) -> Operand {
        let arguments = self.arguments(arguments);
        match arguments[..] {
            [only] => self.cast(only, ty, CastStyle::C, span),
            [] if ty.is_void() => {
                let nothing = self.nothing(span);
                self.rvalue(nothing)
            }
            _ => {
                self.new_object(ty, span, |this, place, steps| this.initialize_from(place, arguments, steps))
            }
        }
    }

    /// A temporary of a complete type, which `fill` initialises, as a value.
    pub fn new_object(
        &mut self,
        ty: TypeId,
        span: Span,
        fill: impl FnOnce(&mut Self, ExprId, &mut Vec<ExprId>),
    ) -> Operand {
        if !self.require_complete(ty, span) {
            return self.error_operand(span);
        }
        self.note_temporary(ty, span);
        let (place, mut steps) = (self.temporary(ty.unqualified(), span), Vec::new());
        fill(self, place, &mut steps);
        let value = match steps[..] {
            [only]
                if self.types().is_scalar(ty)
                    && let ExprKind::Assign { value, .. } = self.program.exprs[only].kind =>
            {
                value
            }
            _ => {
                let value = self.read(place);
                self.sequence(steps, value, span)
            }
        };
        self.result(value, ty, span)
    }

    /// C's `(T){…}`, which is an object, or C++'s `T{…}`, which is a value.
    pub fn compound_literal(&mut self, ty: TypeId, list: ast::ExprId, span: Span) -> Operand {
        if self.is_cxx && self.types().array(ty).is_none() {
            return self.new_object(ty, span, |this, place, steps| {
                this.initialize(place, Source::List(list), steps)
            });
        }
        if self.types().is_variable_length(ty) {
            return self.fail(
                codes::INVALID_INITIALIZER,
                span,
                "a compound literal cannot have a variable length",
            );
        }
        if self.context.frame.is_none() && !self.context.is_unevaluated {
            let global = self.new_global("literal".to_owned(), ty, span);
            self.initialize_global(global, Source::List(list));
            self.variables.literals.insert(global);
            let place = self.global_place(global, span);
            return self.lvalue(place);
        }
        let (place, mut steps) = (self.temporary(ty, span), Vec::new());
        self.initialize_object(place, Source::List(list), &mut steps);
        let object = self.sequence(steps, place, span);
        self.lvalue(object)
    }

    /// A braced list as an array of its first element's type, for a loop to walk.
    pub fn list_as_array(&mut self, list: ast::ExprId) -> Operand {
        let span = self.node(list).span;
        let Some(first) = self.list_items(list).first().map(|item| item.value) else {
            return self.expect_operand(Source::List(list), span);
        };
        let element = self.unevaluated(|this| this.operand(first).ty);
        let element = self.program.types.decay(element);
        let ty = self.program.types.array_of(element, crate::Length::Unknown);
        self.compound_literal(ty, list, span)
    }
}
