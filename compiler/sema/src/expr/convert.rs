//! Implicit conversions: whether one exists, how good it is, and the code that it takes.

use std::cmp::Ordering;

use kc_diagnostics::{Diagnostic, Span};

use super::{Category, Operand};
use crate::checker::Checker;
use crate::init::Source;
use crate::types::Qualifiers;
use crate::{ExprId, ExprKind, FloatKind, Repr, Type, TypeId, codes};

/// The classes of conversion, from best to worst (C++17 16.3.3.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Exact,
    Promotion,
    Conversion,
    /// CUDA's `half` is a class, so that it loses to any standard conversion.
    ToHalf,
    User,
    Ellipsis,
}

/// How well an argument fits a parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rank {
    pub level: Level,
    /// Breaks ties within a level; less is better.
    pub detail: u8,
    /// For a reference, how much it says that the argument does not; less is better.
    binding: Option<u8>,
}

impl Rank {
    pub const fn new(level: Level, detail: u8) -> Rank {
        Rank { level, detail, binding: None }
    }

    /// `Less` is better. This is no total order: bindings count only between two references.
    pub fn compare(self, other: Rank) -> Ordering {
        let binding = self.binding.zip(other.binding).map_or(Ordering::Equal, |(a, b)| a.cmp(&b));
        (self.level, self.detail).cmp(&(other.level, other.detail)).then(binding)
    }
}

impl Checker<'_> {
    /// How well `source` initialises a `to`, if it can. A user-defined conversion may be ruled out.
    pub fn rank(&mut self, source: Source, to: TypeId, allows_user: bool) -> Option<Rank> {
        let target = self.types().without_reference(to);
        let operand = match source {
            Source::Operand(operand) => operand,
            Source::Overloads(set, segment) => {
                return self.pick_overload(set, segment, target).map(|_| Rank::new(Level::Exact, 0));
            }
            Source::List(list) => return self.rank_list(list, target),
            _ => return None,
        };
        if target == to {
            let user =
                |this: &mut Self| allows_user.then(|| this.user_conversion(operand, to, false)).flatten();
            return self
                .rank_standard(operand, to.unqualified())
                .or_else(|| user(self).map(|(_, rank)| rank));
        }
        let is_lvalue_reference = matches!(self.kind(to), Type::Reference(_));
        let takes_values = !is_lvalue_reference || target.qualifiers() == Qualifiers::CONST;
        let is_lvalue = operand.category == Category::Lvalue;
        let rank = match self.relation(operand, target) {
            Some(_) if !target.qualifiers().contains(operand.ty.qualifiers()) => None,
            Some(_) if if is_lvalue { !is_lvalue_reference } else { !takes_values } => None,
            Some(rank) => Some(rank),
            None if takes_values => self.rank(source, target, allows_user),
            None => {
                allows_user.then(|| self.user_conversion(operand, to, false)).flatten().map(|(_, rank)| rank)
            }
        };
        let binding =
            4 * u8::from(is_lvalue_reference) + u8::from(target.is_const()) + u8::from(target.is_volatile());
        rank.map(|rank| Rank { binding: Some(binding), ..rank })
    }

    /// How a reference to `target` ranks, if it can refer to the operand itself.
    fn relation(&mut self, operand: Operand, target: TypeId) -> Option<Rank> {
        if matches!(self.program.exprs[operand.expr].kind, ExprKind::BitField(..)) {
            return None;
        }
        if self.types().compatible(operand.ty.unqualified(), target.unqualified()) {
            return Some(Rank::new(Level::Exact, 0));
        }
        self.rank_base(operand.ty, target)
    }

    /// A nearer base, which has more bases of its own, is better.
    fn rank_base(&mut self, derived: TypeId, base: TypeId) -> Option<Rank> {
        self.derives(derived, base)?;
        let height = self.classes[self.types().record(base)?].bases.len().min(100) as u8;
        Some(Rank::new(Level::Conversion, 100 - height))
    }

    fn rank_standard(&mut self, operand: Operand, to: TypeId) -> Option<Rank> {
        let from = self.program.types.decay(operand.ty);
        let level = match (self.kind(from), self.kind(to)) {
            _ if from == to || from.is_error() || to.is_error() => Level::Exact,
            (Type::Record(_), _) => return self.rank_base(from, to),
            (_, Type::Pointer(_) | Type::Null) if self.is_null(operand) => Level::Conversion,
            (Type::Pointer(from), Type::Pointer(to)) => return self.rank_pointer(from, to),
            (Type::Pointer(_), Type::Bool) => return Some(Rank::new(Level::Conversion, u8::MAX)),
            (_, Type::Enum(..)) => return None,
            _ if self.is_scoped_enum(from)
                || !self.types().is_arithmetic(from)
                || !self.types().is_arithmetic(to) =>
            {
                return None;
            }
            (_, Type::Float(FloatKind::Half)) => Level::ToHalf,
            (Type::Float(FloatKind::Half), Type::Float(FloatKind::Float)) => Level::Promotion,
            (Type::Float(FloatKind::Float), Type::Float(FloatKind::Double)) => Level::Promotion,
            (Type::Enum(_, kind), Type::Int(target)) if kind == target => Level::Promotion,
            _ if self.types().promote(from) == to => return Some(Rank::new(Level::Promotion, 1)),
            _ => Level::Conversion,
        };
        Some(Rank::new(level, 0))
    }

    /// Ranks a conversion between pointers to these types.
    fn rank_pointer(&mut self, from: TypeId, to: TypeId) -> Option<Rank> {
        if !to.qualifiers().contains(from.qualifiers()) {
            return None;
        }
        let added =
            u8::from(to.is_const() != from.is_const()) + u8::from(to.is_volatile() != from.is_volatile());
        if self.adds_qualifiers(from, to) {
            return Some(Rank::new(Level::Exact, added));
        }
        if to.is_void() || from.is_void() && !self.is_cxx {
            return Some(Rank::new(Level::Conversion, 200 + added));
        }
        self.rank_base(from, to).map(|rank| Rank::new(rank.level, rank.detail + added))
    }

    /// Whether `to` is `from` with qualifiers added where that is safe: below `const` pointers only.
    fn adds_qualifiers(&self, mut from: TypeId, mut to: TypeId) -> bool {
        while let (true, Some(inner_from), Some(inner_to)) =
            (to.is_const(), self.types().target(from), self.types().target(to))
        {
            if !inner_to.qualifiers().contains(inner_from.qualifiers()) {
                return false;
            }
            (from, to) = (inner_from, inner_to);
        }
        self.types().compatible(from.unqualified(), to.unqualified())
    }

    /// The value that `source` gives an object of type `to`: for a reference, a pointer. `span` is the
    /// construct that asks for it.
    pub fn coerce(&mut self, source: Source, to: TypeId, span: Span) -> ExprId {
        let operand = match source {
            Source::Operand(operand) => operand,
            Source::Overloads(set, segment) => {
                match self.pick_overload(set, segment, self.types().without_reference(to)) {
                    Some(function) => self.function_operand(function, segment.ident.span),
                    None => self.expect_operand(source, segment.ident.span),
                }
            }
            _ => self.new_object(self.types().without_reference(to), span, |this, place, steps| {
                this.initialize(place, source, steps)
            }),
        };
        let span = self.span_of(operand.expr);
        if operand.ty.is_error() || to.is_error() {
            return self.error_expr(span);
        }
        if let Some(referent) = self.types().referent(to) {
            return self.bind_reference(operand, to, referent);
        }
        let to = to.unqualified();
        if self.types().record(to).is_some() {
            return self.coerce_record(operand, to);
        }
        let converted = self.convert_class(operand, to, false).unwrap_or(operand);
        if self.rank_standard(converted, to).is_none() && !self.tolerates(converted, to) {
            return self.report_mismatch(operand, to);
        }
        let value = self.value(converted);
        self.convert_pointer(value, to)
    }

    fn coerce_record(&mut self, operand: Operand, to: TypeId) -> ExprId {
        let span = self.span_of(operand.expr);
        if !self.require_complete(to, span) {
            return self.error_expr(span);
        }
        match self.as_base(operand, to) {
            Some(object) if !self.is_cxx || object.category == Category::Value => object.expr,
            Some(object) if !self.traits(to).has_custom_copy && !self.traits(to).has_destructor => {
                object.expr
            }
            None if !self.is_cxx => self.report_mismatch(operand, to),
            _ => {
                self.new_object(to, span, |this, place, steps| {
                    this.construct(place, vec![Source::Operand(operand)], false, steps)
                })
                .expr
            }
        }
    }

    fn bind_reference(&mut self, operand: Operand, to: TypeId, referent: TypeId) -> ExprId {
        let (source, span) = (Source::Operand(operand), self.span_of(operand.expr));
        if self.rank(source, to, true).is_none() {
            return self.report_mismatch(operand, to);
        }
        let operand = match self.relation(operand, referent) {
            Some(_) => operand,
            None => self.convert_class(operand, to, false).unwrap_or(operand),
        };
        let object = match self.relation(operand, referent) {
            Some(_) => self.as_base(operand, referent).unwrap_or(operand),
            None => {
                let value = self.coerce(Source::Operand(operand), referent, span);
                self.rvalue(value)
            }
        };
        self.address(object)
    }

    /// Whether this is one of the pointer conversions that compilers let pass, at most with a warning.
    fn tolerates(&mut self, operand: Operand, to: TypeId) -> bool {
        let pointer = self.program.types.decay(operand.ty);
        let Some((from, target)) = self.types().target(pointer).zip(self.types().target(to)) else {
            return false;
        };
        if self.is_cxx {
            return self.is_string(operand.expr) && from.unqualified() == target;
        }
        let (mut a, mut b) = (from, target);
        while let Some(inner) = self.types().target(a).zip(self.types().target(b)) {
            (a, b) = inner;
        }
        let width = |ty| if let Repr::Int(kind) = self.types().repr(ty) { Some(kind.bits()) } else { None };
        let is_close = from.is_void()
            || target.is_void()
            || self.types().compatible(a.unqualified(), b.unqualified())
            || width(a).is_some() && width(a) == width(b);
        if is_close && !target.qualifiers().contains(from.qualifiers()) {
            let message =
                format!("converting `{}` to `{}` drops a qualifier", self.show(pointer), self.show(to));
            self.report(Diagnostic::warning(codes::DISCARDS_QUALIFIER, self.span_of(operand.expr), message));
        }
        is_close
    }

    pub fn report_mismatch(&mut self, operand: Operand, to: TypeId) -> ExprId {
        let (from, span) = (self.program.types.decay(operand.ty), self.span_of(operand.expr));
        let shown = self.show(if self.types().referent(to).is_some() { operand.ty } else { from });
        let error = Diagnostic::error(
            codes::MISMATCHED_TYPES,
            span,
            format!("expected `{}`, found `{shown}`", self.show(to)),
        );
        let points_to = |pointer, ty: TypeId| {
            self.types().target(pointer).map(TypeId::unqualified) == Some(ty.unqualified())
        };
        let error = if points_to(to, from) && operand.category == Category::Lvalue {
            error.with_help("take its address with `&`")
        } else if self.is_string(operand.expr) && self.types().is_integer(to) {
            error.with_help("a character takes single quotes")
        } else if points_to(from, to) {
            error.with_help("read what it points to with `*` or `[i]`")
        } else if matches!(self.kind(to), Type::Reference(_)) && operand.category != Category::Lvalue {
            error.with_note("only a `const` reference can refer to a temporary")
        } else {
            error
        };
        self.report(error);
        self.error_expr(span)
    }
}
