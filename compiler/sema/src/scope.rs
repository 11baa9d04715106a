//! Scopes and what names stand for in them.
//!
//! Scopes form a tree that is never pruned, so a [`ScopeId`] is all that it takes to come back to a
//! declaration later. A template's instance is its syntax checked in a scope that binds its parameters.

use cranelift_entity::PrimaryMap;
use kc_diagnostics::Span;
use kc_syntax::{ItemId, NamespaceId, Symbol};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::cxx::template::TemplateId;
use crate::decl::function::OverloadsId;
use crate::decl::variable::DeferredId;
use crate::report::FailureId;
use crate::tree::ids;
use crate::{ExprId, FunctionId, GlobalId, LocalId, RecordId, TypeId};

ids! {
    /// A scope.
    ScopeId;
    /// The elements of a parameter pack.
    PackId;
    /// A name for a part of a variable.
    PartId;
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entity {
    /// With the function that it belongs to; a prototype's parameter has none.
    Local(LocalId, Option<FunctionId>),
    Global(GlobalId),
    /// An enumerator or a template's value argument.
    Constant(ExprId),
    /// The field with this index, or a member of that field if it is anonymous.
    Field(RecordId, u32),
    /// A structured binding, or a member of an anonymous union in a block.
    Part(PartId),
    Functions(OverloadsId),
    Type(TypeId),
    Template(TemplateId),
    Namespace(NamespaceId),
    /// A typedef or a static variable that nothing has needed yet. Lookup never returns one.
    Deferred(DeferredId),
    /// Lookup returns one of its elements.
    Pack(PackId),
    /// Something whose declaration was reported as wrong.
    Error,
}

/// C keeps the names after `struct`, `union` and `enum` apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Ordinary,
    Tag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ScopeKind {
    Namespace(NamespaceId),
    Class(RecordId),
    /// The inside of a C struct, which binds nothing.
    Members,
    /// Binds the parameters of a template.
    Template,
    /// Binds the parameters of a function type.
    Prototype,
    Block,
}

pub(crate) struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    /// The file-scope declaration that it is part of.
    pub item: Option<ItemId>,
    /// Whether it is inside a template, whose calls may find functions that are declared later.
    pub is_generic: bool,
    /// The namespaces that its `using namespace` directives name.
    pub usings: Vec<NamespaceId>,
    /// What it declares, in order.
    pub names: SmallVec<[Symbol; 8]>,
    /// The scope that holds its bindings: itself, or the first view of its namespace.
    home: ScopeId,
    /// Has the [bit](name_bit) of each name, so that most searches pass it without hashing.
    name_bits: u64,
}

fn name_bit(name: Symbol) -> u64 {
    1 << (name.index() % 64)
}

/// What one scope makes of one name in each [`Space`], and where it says so.
pub(crate) type Binding = [Option<(Entity, Span)>; 2];

pub(crate) struct Scopes {
    scopes: PrimaryMap<ScopeId, Scope>,
    bindings: FxHashMap<(ScopeId, Symbol), Binding>,
    namespaces: FxHashMap<NamespaceId, ScopeId>,
    /// The items whose names are bound, with what went wrong in each.
    pub items: FxHashMap<ItemId, Option<FailureId>>,
    /// The items that have syntax errors.
    pub unparsable: FxHashMap<ItemId, FailureId>,
    /// The record that each item defines at its outermost level.
    pub records: FxHashMap<ItemId, RecordId>,
    /// The types that `struct`, `union` and `enum` specifiers have defined, by their position.
    pub tags: FxHashMap<(ScopeId, Tag), TypeId>,
    pub packs: PrimaryMap<PackId, Vec<Entity>>,
    /// Each is a variable, and the index of a field or an element of it.
    pub parts: PrimaryMap<PartId, (Entity, u32)>,
}

/// A `struct`, `union` or `enum` specifier.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tag {
    Record(kc_syntax::ast::RecordId),
    Enum(kc_syntax::ast::EnumId),
}

impl Scope {
    fn new(kind: ScopeKind, item: Option<ItemId>, home: ScopeId) -> Scope {
        let (usings, names) = Default::default();
        Scope { kind, parent: None, item, is_generic: false, usings, names, home, name_bits: 0 }
    }
}

impl Scopes {
    /// The global namespace.
    pub const FILE: ScopeId = ScopeId::FIRST;

    pub fn new() -> Self {
        let mut scopes = Scopes {
            scopes: PrimaryMap::with_capacity(32),
            bindings: FxHashMap::with_capacity_and_hasher(56, Default::default()),
            namespaces: FxHashMap::default(),
            items: FxHashMap::with_capacity_and_hasher(14, Default::default()),
            unparsable: FxHashMap::default(),
            records: FxHashMap::default(),
            tags: FxHashMap::default(),
            packs: PrimaryMap::new(),
            parts: PrimaryMap::new(),
        };
        scopes.open_item(NamespaceId::GLOBAL, None);
        scopes
    }

    /// A scope inside `parent`.
    pub fn open(&mut self, parent: ScopeId, kind: ScopeKind) -> ScopeId {
        let Scope { item, is_generic, .. } = self[parent];
        let is_generic = is_generic || kind == ScopeKind::Template;
        let home = self.scopes.next_key();
        self.scopes.push(Scope { parent: Some(parent), is_generic, ..Scope::new(kind, item, home) })
    }

    /// A view of a namespace from one of its items. All such views share their bindings.
    pub fn open_item(&mut self, namespace: NamespaceId, item: Option<ItemId>) -> ScopeId {
        let home = *self.namespaces.entry(namespace).or_insert(self.scopes.next_key());
        self.scopes.push(Scope::new(ScopeKind::Namespace(namespace), item, home))
    }

    /// The scope that holds a namespace's bindings, once one of its items has been opened.
    pub fn of_namespace(&self, namespace: NamespaceId) -> Option<ScopeId> {
        self.namespaces.get(&namespace).copied()
    }

    /// `scope` and those around it, from the inside out.
    pub fn chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self[scope].parent)
    }

    /// The namespace that `scope` is in.
    pub fn namespace(&self, scope: ScopeId) -> NamespaceId {
        match self.chain(scope).last().map(|outermost| self[outermost].kind) {
            Some(ScopeKind::Namespace(namespace)) => namespace,
            _ => NamespaceId::GLOBAL,
        }
    }

    /// What this very scope binds `name` to, and where.
    pub fn get(&self, scope: ScopeId, name: Symbol, space: Space) -> Option<(Entity, Span)> {
        self.binding(scope, name)?[space as usize]
    }

    #[inline]
    pub fn binding(&self, scope: ScopeId, name: Symbol) -> Option<&Binding> {
        let home = self[scope].home;
        if self[home].name_bits & name_bit(name) == 0 { None } else { self.search(home, name) }
    }

    #[inline(never)]
    fn search(&self, home: ScopeId, name: Symbol) -> Option<&Binding> {
        self.bindings.get(&(home, name))
    }

    /// Binds `name`, and returns what this scope bound it to before.
    pub fn bind(
        &mut self,
        scope: ScopeId,
        ident: kc_syntax::ast::Ident,
        space: Space,
        entity: Entity,
    ) -> Option<(Entity, Span)> {
        let scope = self[scope].home;
        let binding = self.bindings.entry((scope, ident.name)).or_insert_with(|| {
            self.scopes[scope].names.push(ident.name);
            self.scopes[scope].name_bits |= name_bit(ident.name);
            [None; 2]
        });
        binding[space as usize].replace((entity, ident.span))
    }

    pub fn add_using(&mut self, scope: ScopeId, namespace: NamespaceId) {
        self.scopes[scope].usings.push(namespace);
    }
}

impl ScopeId {
    const FIRST: ScopeId = ScopeId(0);
}

impl std::ops::Index<ScopeId> for Scopes {
    type Output = Scope;
    fn index(&self, scope: ScopeId) -> &Scope {
        &self.scopes[scope]
    }
}
