//! Enumerations. In C one is just an integer type; in C++ it is a type of its own, for overloads to see.

use kc_syntax::Symbol;
use kc_syntax::ast::{self, Ident};

use crate::checker::Checker;
use crate::scope::{Entity, ScopeId, ScopeKind, Space, Tag};
use crate::{IntKind, Type, TypeId, codes};

pub(crate) struct Enumeration {
    /// Holds the enumerators, for qualified lookup.
    pub scope: ScopeId,
    /// An `enum class` converts to nothing implicitly.
    pub is_scoped: bool,
}

impl Checker<'_> {
    /// The type that an `enum` specifier names or defines. `alias` names it if it has no tag.
    pub fn resolve_enum(&mut self, id: ast::EnumId, alias: Option<Symbol>) -> TypeId {
        let (node, scope) = (self.node(id), self.tag_scope());
        let tag = node.name.map(|path| self.last_segment(path).ident);
        let Some(enumerators) = node.enumerators else {
            return match tag.map(|tag| (tag, self.find(tag.name, Space::Tag))) {
                Some((tag, Some(entity))) => self.expect_type(entity, tag),
                // GNU C lets an enumeration be named before it is defined.
                _ => TypeId::UNSIGNED_INT,
            };
        };
        if let Some(&ty) = self.scopes.tags.get(&(scope, Tag::Enum(id))) {
            return ty;
        }
        let inner = self.scopes.open(self.context.scope, ScopeKind::Block);
        let stated = node.underlying.map(|ty| self.resolve_type(ty)).or(node.scoped.then_some(TypeId::INT));
        let values = self.in_scope(inner, |this| this.enumerate(enumerators, stated));
        let is_packed = self.attributes(node.attributes).is_packed;
        let kind =
            stated.and_then(|ty| self.types().integer(ty)).unwrap_or_else(|| self.fit(&values, is_packed));
        let mut ty = kind.ty();
        if self.is_cxx {
            let name =
                tag.map(|tag| tag.name).or(alias).map_or("(unnamed enum)", |name| self.text(name)).to_owned();
            self.program.types.enum_names.push(name);
            let id = self.enums.push(Enumeration { scope: inner, is_scoped: node.scoped });
            ty = self.program.types.intern(Type::Enum(id, kind));
        }
        self.scopes.tags.insert((scope, Tag::Enum(id)), ty);
        self.in_scope(scope, |this| {
            if let Some(tag) = tag {
                this.define(tag, Space::Tag, Entity::Type(ty));
            }
            for (ident, value) in values {
                let ty = if !this.is_cxx && i32::try_from(value).is_ok() { TypeId::INT } else { ty };
                let constant = Entity::Constant(this.int(kind.wrap(value as u64), ty, ident.span));
                this.scopes.bind(inner, ident, Space::Ordinary, constant);
                if !node.scoped {
                    this.define(ident, Space::Ordinary, constant);
                }
            }
        });
        ty
    }

    /// Gives each enumerator its value, and binds it in the present scope for the later ones to use.
    fn enumerate(&mut self, list: ast::List<ast::Enumerator>, stated: Option<TypeId>) -> Vec<(Ident, i128)> {
        let mut values: Vec<(Ident, i128)> = Vec::with_capacity(list.len());
        for ast::Enumerator { ident, value } in self.nodes(list) {
            let given = value.and_then(|value| self.integer_constant(value, "an enumerator's value"));
            let value = given.map_or(values.last().map_or(0, |&(_, last)| last + 1), |(value, _)| value);
            let ty = match stated {
                Some(ty) if self.types().is_integer(ty) => self.types().promote(ty),
                _ if i32::try_from(value).is_ok() => TypeId::INT,
                _ => self.fit(&[(ident, value)], false).ty(),
            };
            if value > u64::MAX.into() {
                self.error(codes::INVALID_TYPE, ident.span, "the enumerator's value fits no integer type");
            }
            let constant = Entity::Constant(self.int(value as u64, ty, ident.span));
            self.scopes.bind(self.context.scope, ident, Space::Ordinary, constant);
            values.push((ident, value));
        }
        values
    }

    /// The integer that GCC holds these values in. C++ promotes to `int` wherever it can, so prefers that.
    fn fit(&self, values: &[(Ident, i128)], is_packed: bool) -> IntKind {
        use IntKind::*;
        let kinds: &[IntKind] = match (is_packed, self.is_cxx) {
            (true, _) => &[UnsignedChar, SignedChar, UnsignedShort, Short, UnsignedInt, Int, UnsignedLong],
            (false, true) => &[Int, UnsignedInt, Long, UnsignedLong],
            (false, false) => &[UnsignedInt, Int, UnsignedLong],
        };
        let holds = |kind: &IntKind| values.iter().all(|&(_, value)| kind.holds(value));
        kinds.iter().copied().find(holds).unwrap_or(Long)
    }

    pub fn is_scoped_enum(&self, ty: TypeId) -> bool {
        matches!(self.kind(ty), Type::Enum(id, _) if self.enums[id].is_scoped)
    }
}
