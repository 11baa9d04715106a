//! Questions about types: their families, compatibility (C11 6.2.7) and arithmetic conversions (6.3.1).

use crate::checker::with_stack;
use crate::{FloatKind, IntKind, Length, RecordId, Repr, Signature, Type, TypeId, Types};

impl Types {
    /// The integer that holds an integer, an enumeration or a `bool`.
    pub(crate) fn integer(&self, ty: TypeId) -> Option<IntKind> {
        match self.repr(ty) {
            Repr::Int(kind) => Some(kind),
            Repr::Bool => Some(IntKind::UnsignedChar),
            _ => None,
        }
    }

    pub(crate) fn is_integer(&self, ty: TypeId) -> bool {
        self.integer(ty).is_some()
    }

    pub(crate) fn is_signed(&self, ty: TypeId) -> bool {
        self.integer(ty).is_some_and(IntKind::is_signed)
    }

    pub(crate) fn is_arithmetic(&self, ty: TypeId) -> bool {
        matches!(self.repr(ty), Repr::Bool | Repr::Int(_) | Repr::Float(_))
    }

    pub(crate) fn is_scalar(&self, ty: TypeId) -> bool {
        !matches!(self.repr(ty), Repr::Void | Repr::Aggregate)
    }

    pub(crate) fn is_aggregate(&self, ty: TypeId) -> bool {
        self.repr(ty) == Repr::Aggregate
    }

    pub(crate) fn is_function(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Function(_))
    }

    pub(crate) fn record(&self, ty: TypeId) -> Option<RecordId> {
        match self[ty] {
            Type::Record(record) => Some(record),
            _ => None,
        }
    }

    /// What a pointer, but not a reference, points to.
    pub(crate) fn target(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            Type::Pointer(to) => Some(to),
            _ => None,
        }
    }

    /// What a reference refers to.
    pub(crate) fn referent(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            Type::Reference(to) | Type::RvalueReference(to) => Some(to),
            _ => None,
        }
    }

    pub(crate) fn without_reference(&self, ty: TypeId) -> TypeId {
        self.referent(ty).unwrap_or(ty)
    }

    /// A reference to `ty`. A reference to a reference collapses.
    pub(crate) fn reference_to(&mut self, ty: TypeId, is_rvalue: bool) -> TypeId {
        match self[ty] {
            Type::Error | Type::Reference(_) => ty.unqualified(),
            _ if is_rvalue => self.intern(Type::RvalueReference(self.without_reference(ty))),
            _ => self.intern(Type::Reference(self.without_reference(ty))),
        }
    }

    /// Whether the size of an array is known only at run time.
    pub(crate) fn is_variable_length(&self, ty: TypeId) -> bool {
        std::iter::successors(self.array(ty), |&(element, _)| self.array(element))
            .any(|(_, length)| matches!(length, Length::Variable(_)))
    }

    /// The type that an expression of type `ty` has as a value.
    pub(crate) fn decay(&mut self, ty: TypeId) -> TypeId {
        match self.array(ty) {
            Some((element, _)) => self.pointer_to(element),
            None if self.is_function(ty) => self.pointer_to(ty),
            None => ty.unqualified(),
        }
    }

    /// The integer promotions.
    pub(crate) fn promote(&self, ty: TypeId) -> TypeId {
        self.integer(ty).map_or(ty.unqualified(), |kind| kind.max(IntKind::Int).ty())
    }

    /// The usual arithmetic conversions.
    pub(crate) fn common(&self, a: TypeId, b: TypeId) -> TypeId {
        let (a, b) = (self.promote(a), self.promote(b));
        match (self[a], self[b]) {
            (Type::Float(x), Type::Float(y)) => [a, b][usize::from(x < y)],
            (Type::Int(x), Type::Int(y)) => match (x.min(y), x.max(y)) {
                // The one case where the higher rank is signed and cannot hold the other's values.
                (IntKind::UnsignedLong, IntKind::LongLong) => TypeId::UNSIGNED_LONG_LONG,
                (_, higher) => higher.ty(),
            },
            (Type::Float(_), _) => a,
            _ => b,
        }
    }

    /// The type of an argument that no parameter describes.
    pub(crate) fn promote_argument(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Float(FloatKind::Half | FloatKind::Float) => TypeId::DOUBLE,
            _ => self.promote(ty),
        }
    }

    /// Whether two types may describe the same thing: they differ at most in what one leaves unsaid.
    pub(crate) fn compatible(&self, mut a: TypeId, mut b: TypeId) -> bool {
        while a != b && !a.is_error() && !b.is_error() {
            (a, b) = match (self[a], self[b]) {
                _ if a.qualifiers() != b.qualifiers() => return false,
                (Type::Pointer(a), Type::Pointer(b)) => (a, b),
                (Type::Array(_, Length::Fixed(m)), Type::Array(_, Length::Fixed(n))) if m != n => {
                    return false;
                }
                (Type::Array(a, _), Type::Array(b, _)) => (a, b),
                (Type::Function(a), Type::Function(b)) => {
                    return with_stack(|| self.compatible_signatures(&self[a], &self[b]));
                }
                _ => return false,
            };
        }
        true
    }

    fn compatible_signatures(&self, a: &Signature, b: &Signature) -> bool {
        let same_parameters = || {
            (a.is_variadic, a.parameters.len()) == (b.is_variadic, b.parameters.len())
                && a.parameters.iter().zip(&b.parameters).all(|(&a, &b)| self.compatible(a, b))
        };
        self.compatible(a.result, b.result) && (a.is_unspecified() || b.is_unspecified() || same_parameters())
    }
}

impl Signature {
    /// Whether it is C's `()`, which says nothing of the parameters.
    pub(crate) fn is_unspecified(&self) -> bool {
        self.is_variadic && self.parameters.is_empty()
    }
}
