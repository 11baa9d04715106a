//! The file-scope declarations of a unit, found by name without parsing them.

mod skim;

use bitflags::bitflags;
use kc_diagnostics::Span;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::skim::skim;
use crate::Symbol;
use crate::ast::{DeclId, Ident};

/// One file-scope declaration. Built-in items come first, then the program's in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ItemId(pub(crate) u32);

impl ItemId {
    /// A dense number, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A namespace. Reopening one gives the same id; unnamed and inline ones are merged into their parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NamespaceId(u32);

impl NamespaceId {
    /// File scope, the only namespace of C.
    pub const GLOBAL: NamespaceId = NamespaceId(0);
}

/// Whose text an item is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// kc's own library. The program's declaration of the same thing replaces it.
    BuiltIn,
    /// A header found among the machine's.
    System,
    /// The main file, or a header of the program.
    Program,
}

bitflags! {
    /// What an item's tokens show without parsing.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ItemFlags: u8 {
        /// It starts with `template`.
        const TEMPLATE = 1;
        /// It starts with `template <>`, or its tag has template arguments.
        const SPECIALIZATION = 2;
        /// It is a function with a body.
        const BODY = 4;
        /// It says `static`.
        const STATIC = 8;
        /// It says `inline`.
        const INLINE = 16;
        /// It says `__global__`.
        const KERNEL = 32;
        /// It has C linkage: always in C, and under `extern "C"`.
        const EXTERN_C = 64;
    }
}

/// A file-scope declaration that may not have been parsed.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// Where it is declared.
    pub namespace: NamespaceId,
    /// Whose it is.
    pub origin: Origin,
    /// What it looks like.
    pub flags: ItemFlags,
    /// The last name that it declares: a function definition's own.
    pub ident: Option<Ident>,
    /// Its first token.
    pub span: Span,
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) parsed: Option<DeclId>,
}

/// What an item declares a name to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A typedef or alias.
    Typedef,
    /// A tag with its braces, perhaps nested in C's other tags.
    TagDefinition,
    /// A tag without braces.
    TagDeclaration,
    /// A constant of an unscoped `enum`.
    Enumerator,
    /// A variable or a function.
    Value,
    /// The item defines a member of the class of this name, as `float Vec::norm() { … }` does.
    MemberDefinition,
    /// `using a::name;` of something that is not in the index. Otherwise the entries of `a::name` are copied.
    UnresolvedUsing,
    /// A namespace, or an alias of one.
    Namespace(NamespaceId),
}

/// One declaration of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The declaration.
    pub item: ItemId,
    /// What it makes the name.
    pub kind: EntryKind,
}

impl EntryKind {
    pub(crate) fn is_tag(self) -> bool {
        matches!(self, EntryKind::TagDefinition | EntryKind::TagDeclaration)
    }

    pub(crate) fn namespace(self) -> Option<NamespaceId> {
        if let EntryKind::Namespace(namespace) = self { Some(namespace) } else { None }
    }
}

/// A namespace's place among the others.
#[derive(Clone, Debug)]
pub struct Namespace {
    /// [`Symbol::EMPTY`] for file scope.
    pub name: Symbol,
    /// `None` for file scope.
    pub parent: Option<NamespaceId>,
    /// Those that its `using namespace` directives name.
    pub usings: Vec<NamespaceId>,
}

/// Every item of a unit, by position and by name.
pub struct Index {
    pub(crate) items: Vec<Item>,
    namespaces: Vec<Namespace>,
    entries: FxHashMap<(NamespaceId, Symbol), SmallVec<[Entry; 1]>>,
}

impl Index {
    /// Every item, in order.
    pub fn items(&self) -> impl Iterator<Item = (ItemId, &Item)> {
        (0..).map(ItemId).zip(&self.items)
    }

    /// One item.
    pub fn item(&self, id: ItemId) -> &Item {
        &self.items[id.index()]
    }

    /// One namespace.
    pub fn namespace(&self, id: NamespaceId) -> &Namespace {
        &self.namespaces[id.0 as usize]
    }

    /// The declarations of `name` in this very namespace, in order.
    pub fn entries(&self, namespace: NamespaceId, name: Symbol) -> &[Entry] {
        self.entries.get(&(namespace, name)).map_or(&[], |entries| entries)
    }

    /// The declarations of `namespace::name`: its own, or else those that its `using` directives bring in.
    pub fn lookup_in(&self, namespace: NamespaceId, name: Symbol) -> SmallVec<[Entry; 4]> {
        match self.entries(namespace, name) {
            [] => self.visible_in(namespace, name),
            entries => SmallVec::from_slice(entries),
        }
    }

    /// The declarations that a plain `name` finds from inside a namespace.
    pub fn lookup(&self, namespace: NamespaceId, name: Symbol) -> SmallVec<[Entry; 4]> {
        if namespace == NamespaceId::GLOBAL && self.namespace(namespace).usings.is_empty() {
            return SmallVec::from_slice(self.entries(namespace, name));
        }
        let outwards = std::iter::successors(Some(namespace), |&inner| self.namespace(inner).parent);
        outwards
            .map(|namespace| self.visible_in(namespace, name))
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// The declarations of `name` in a namespace and in all that its `using` directives lead to.
    fn visible_in(&self, namespace: NamespaceId, name: Symbol) -> SmallVec<[Entry; 4]> {
        let mut found: SmallVec<[Entry; 4]> = SmallVec::new();
        let mut reached: SmallVec<[NamespaceId; 4]> = smallvec::smallvec![namespace];
        let mut done = 0;
        while let Some(&next) = reached.get(done) {
            let earlier = found.len();
            for entry in self.entries(next, name) {
                if !found[..earlier].contains(entry) {
                    found.push(*entry);
                }
            }
            for &used in &self.namespace(next).usings {
                if !reached.contains(&used) {
                    reached.push(used);
                }
            }
            done += 1;
        }
        found
    }

    fn new() -> Index {
        const USUAL_ITEMS: usize = 14;
        let global = Namespace { name: Symbol::EMPTY, parent: None, usings: Vec::new() };
        let entries = FxHashMap::with_capacity_and_hasher(USUAL_ITEMS, Default::default());
        Index { items: Vec::with_capacity(USUAL_ITEMS), namespaces: vec![global], entries }
    }

    fn add_namespace(&mut self, parent: NamespaceId, name: Symbol) -> NamespaceId {
        self.namespaces.push(Namespace { name, parent: Some(parent), usings: Vec::new() });
        NamespaceId(self.namespaces.len() as u32 - 1)
    }

    fn add_using(&mut self, namespace: NamespaceId, used: NamespaceId) {
        let usings = &mut self.namespaces[namespace.0 as usize].usings;
        if !usings.contains(&used) {
            usings.push(used);
        }
    }

    /// Every declared name, in no particular order.
    pub fn names(&self) -> impl Iterator<Item = (NamespaceId, Symbol)> {
        self.entries.keys().copied()
    }
}
