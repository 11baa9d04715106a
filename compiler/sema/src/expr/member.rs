//! Subscripts and members.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast::{self, Ident};

use super::{Category, Operand};
use crate::checker::Checker;
use crate::init::Source;
use crate::lookup::Qualifier;
use crate::scope::Entity;
use crate::types::Qualifiers;
use crate::{RecordId, TypeId, codes, limits};

impl Checker<'_> {
    pub fn subscript(&mut self, base: ast::ExprId, index: ast::ExprId, span: Span) -> Operand {
        let (base, index) = (self.operand(base), self.source(index));
        if self.is_overloadable(base)
            && let Some(result) = self.overloaded_operator("[]", vec![Source::Operand(base), index], span)
        {
            return result;
        }
        let index = self.expect_operand(index, span);
        let (mut pointer, mut position) = (self.scalar_value(base), self.scalar_value(index));
        if self.types().target(self.type_of(position)).is_some()
            && self.types().is_integer(self.type_of(pointer))
        {
            (pointer, position) = (position, pointer);
        }
        if self.types().target(self.type_of(pointer)).is_none() {
            return self.mismatch(base, span, "`[]` needs an array or a pointer, not");
        }
        if !self.types().is_integer(self.type_of(position)) {
            return self.mismatch(index, self.span_of(position), "an index must be an integer, not");
        }
        let address = self.offset(pointer, position, span);
        self.pointed_to(address, span)
    }

    /// The object before `.` or `->`.
    pub fn object(&mut self, base: ast::ExprId, is_arrow: bool) -> Operand {
        let (mut object, span) = (self.operand(base), self.node(base).span);
        if is_arrow {
            for _ in 0..limits::DEPTH {
                let next = self
                    .is_overloadable(object)
                    .then(|| self.overloaded_operator("->", vec![Source::Operand(object)], span));
                let Some(next) = next.flatten() else { break };
                object = next;
            }
        }
        let ty = self.program.types.decay(object.ty);
        let (is_record, target) = (self.types().record(ty).is_some(), self.types().target(ty));
        let help = match (is_arrow, is_record, target.and_then(|target| self.types().record(target))) {
            (false, true, _) => return object,
            (true, _, Some(_)) => {
                let pointer = self.value(object);
                return self.pointed_to(pointer, span);
            }
            (true, true, _) => "it is not a pointer: write `.`",
            (false, _, Some(_)) => "it is a pointer: write `->`",
            (true, ..) => return self.mismatch(object, span, "`->` needs a pointer to a struct, not"),
            (false, ..) => return self.mismatch(object, span, "`.` needs a struct, not"),
        };
        let message =
            format!("`{}` cannot be applied to `{}`", if is_arrow { "->" } else { "." }, self.show(ty));
        self.report(Diagnostic::error(codes::INVALID_OPERANDS, span, message).with_help(help));
        self.error_operand(span)
    }

    pub fn member_entity(&mut self, object: Operand, member: ast::Path) -> Entity {
        match member.segments.len() {
            1 => self.member_named(object, self.last_segment(member)),
            _ => self.lookup_path(member),
        }
    }

    pub fn member_named(&mut self, object: Operand, segment: ast::Segment) -> Entity {
        self.lookup_segment(Some(Qualifier::Type(object.ty)), segment)
    }

    /// A member of an object, once it is looked up.
    pub fn member(&mut self, object: Operand, entity: Entity, ident: Ident, span: Span) -> Operand {
        let Entity::Field(record, index) = entity else { return self.named(entity, ident) };
        let owner = self.record_type(record);
        let Some(Operand { expr: mut place, .. }) = self.as_base(object, owner) else {
            return self.mismatch(object, span, &format!("`{}` is not a member of", self.text(ident.name)));
        };
        // A conditional's node has the qualifiers of only one arm.
        let qualifiers = object.ty.qualifiers();
        for (_, field) in self.field_path(record, index, ident.name) {
            place = self.field(place, crate::Field { ty: field.ty.with(qualifiers), ..field }, span);
        }
        if self.classes[record].mutable.contains(&ident.name) {
            self.program.exprs[place].ty = self.type_of(place).without(Qualifiers::CONST);
        }
        let is_lasting =
            object.category == Category::Lvalue || self.types().referent(self.type_of(place)).is_some();
        Operand {
            category: if is_lasting { Category::Lvalue } else { Category::Expiring },
            ..self.variable(place)
        }
    }

    /// Where `base` lies in `derived`, if both are classes and it is that class or one of its bases.
    pub fn derives(&mut self, derived: TypeId, base: TypeId) -> Option<u64> {
        self.base_offset(self.types().record(derived)?, self.types().record(base)?)
    }

    /// An object seen as its own class or as one of its bases.
    pub fn as_base(&mut self, object: Operand, base: TypeId) -> Option<Operand> {
        if object.ty.unqualified() == base.unqualified() {
            return Some(object);
        }
        let (offset, ty) = (self.derives(object.ty, base)?, base.unqualified().with(object.ty.qualifiers()));
        let category =
            if object.category == Category::Lvalue { Category::Lvalue } else { Category::Expiring };
        Some(Operand { expr: self.part(object.expr, offset, ty, self.span_of(object.expr)), ty, category })
    }

    /// `*this`, for a member of `record` that is named alone.
    pub fn implicit_object(&mut self, record: RecordId, ident: Ident) -> Operand {
        let pointer = match self.context.is_unevaluated && self.context.this.is_none() {
            true => {
                let ty = self.record_type(record);
                let ty = self.program.types.pointer_to(ty);
                Some(self.int(0, ty, ident.span))
            }
            false => self.this_pointer(ident.span),
        };
        match pointer {
            Some(pointer) => self.pointed_to(pointer, ident.span),
            None => {
                let message = format!("the member `{}` needs an object", self.text(ident.name));
                self.fail(codes::WRONG_KIND_OF_NAME, ident.span, message)
            }
        }
    }
}
