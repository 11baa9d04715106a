//! What the names declared inside an item are: types, templates or values.
//!
//! Scopes are kept after they close, so that a body parsed later can reopen those around it. By then a class's
//! scope holds all of its members, as C++ requires.

use smallvec::SmallVec;

use crate::{NamespaceId, Symbol};

/// All that the grammar needs to know of a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NameKind {
    Value,
    /// A function or variable template.
    ValueTemplate,
    Type,
    /// A class or alias template.
    TypeTemplate,
    Namespace(NamespaceId),
    /// Undeclared, or a member of a class.
    Unknown,
}

impl NameKind {
    pub fn is_type(self) -> bool {
        matches!(self, NameKind::Type | NameKind::TypeTemplate)
    }

    pub fn is_template(self) -> bool {
        matches!(self, NameKind::ValueTemplate | NameKind::TypeTemplate)
    }
}

/// A scope that is or was open.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScopeId(u32);

#[derive(Clone, Copy)]
enum Meaning {
    Name(Symbol, NameKind),
    UsingNamespace(NamespaceId),
}

struct Binding {
    meaning: Meaning,
    /// The one before it in its scope.
    previous: Option<u32>,
}

struct Scope {
    parent: Option<ScopeId>,
    last_binding: Option<u32>,
    /// It holds a template's parameters, and what it declares belongs to its parent.
    is_template: bool,
}

/// An open scope, with the lengths to go back to when it closes.
#[derive(Clone, Copy)]
struct Open {
    id: ScopeId,
    shadowed: usize,
    usings: usize,
}

pub(crate) struct Scopes {
    scopes: Vec<Scope>,
    bindings: Vec<Binding>,
    open: Vec<Open>,
    /// By symbol, what the open scopes make it.
    visible: Vec<Option<NameKind>>,
    /// What to put back in `visible`.
    shadowed: Vec<(Symbol, Option<NameKind>)>,
    usings: Vec<NamespaceId>,
}

impl Scopes {
    /// For a unit that has about so many symbols.
    pub(crate) fn new(symbols: usize) -> Scopes {
        Scopes {
            scopes: Vec::with_capacity(16),
            bindings: Vec::with_capacity(32),
            open: Vec::with_capacity(8),
            visible: vec![None; symbols],
            shadowed: Vec::with_capacity(32),
            usings: Vec::new(),
        }
    }

    /// Closes every scope.
    pub(super) fn reset(&mut self) {
        self.close_to(0);
    }

    /// How many scopes are open.
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    pub(super) fn open(&mut self, is_template: bool) -> ScopeId {
        let id = ScopeId(self.scopes.len() as u32);
        self.scopes.push(Scope {
            parent: self.open.last().map(|open| open.id),
            last_binding: None,
            is_template,
        });
        self.enter(id);
        id
    }

    /// Opens a scope again, inside those that are open, with all that was declared in it.
    pub(super) fn enter(&mut self, id: ScopeId) {
        self.open.push(Open { id, shadowed: self.shadowed.len(), usings: self.usings.len() });
        let last = self.scopes[id.0 as usize].last_binding;
        let bindings: SmallVec<[u32; 16]> =
            std::iter::successors(last, |&at| self.bindings[at as usize].previous).collect();
        for &at in bindings.iter().rev() {
            self.show(self.bindings[at as usize].meaning);
        }
    }

    /// Opens a scope again, with all those that were around it.
    pub(super) fn enter_with_parents(&mut self, id: ScopeId) {
        let chain: SmallVec<[ScopeId; 8]> =
            std::iter::successors(Some(id), |id| self.scopes[id.0 as usize].parent).collect();
        for &id in chain.iter().rev() {
            self.enter(id);
        }
    }

    /// Closes scopes until `depth` are left.
    pub(super) fn close_to(&mut self, depth: usize) {
        let Some(&outermost) = self.open.get(depth) else { return };
        self.open.truncate(depth);
        for (name, kind) in self.shadowed.drain(outermost.shadowed..).rev() {
            self.visible[name.index()] = kind;
        }
        self.usings.truncate(outermost.usings);
    }

    fn show(&mut self, meaning: Meaning) {
        match meaning {
            Meaning::Name(name, kind) => {
                if self.visible.len() <= name.index() {
                    self.visible.resize(2 * name.index() + 64, None);
                }
                self.shadowed.push((name, self.visible[name.index()].replace(kind)));
            }
            Meaning::UsingNamespace(namespace) => self.usings.push(namespace),
        }
    }

    fn bind(&mut self, meaning: Meaning) {
        let Some(open) = self.open.last() else { return };
        let previous = self.scopes[open.id.0 as usize].last_binding.replace(self.bindings.len() as u32);
        self.bindings.push(Binding { meaning, previous });
        self.show(meaning);
    }

    /// Declares a name in the innermost scope. At file scope there is none, and the index has the name already.
    pub(super) fn declare(&mut self, name: Symbol, kind: NameKind) {
        self.bind(Meaning::Name(name, kind));
    }

    pub(super) fn use_namespace(&mut self, namespace: NamespaceId) {
        self.bind(Meaning::UsingNamespace(namespace));
    }

    /// Whether the innermost scope is that of a template's parameters.
    pub(super) fn is_in_template_head(&self) -> bool {
        self.open.last().is_some_and(|open| self.scopes[open.id.0 as usize].is_template)
    }

    pub(super) fn get(&self, name: Symbol) -> Option<NameKind> {
        self.visible.get(name.index()).copied().flatten()
    }

    /// The namespaces that the open scopes use.
    pub(super) fn usings(&self) -> &[NamespaceId] {
        &self.usings
    }
}
