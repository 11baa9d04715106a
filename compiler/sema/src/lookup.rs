//! Finds what a name or a path stands for, checking file-scope declarations as they are first named.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast::{self, Ident};
use kc_syntax::{Entry, EntryKind, ItemFlags, NamespaceId, Origin, Symbol};
use smallvec::SmallVec;

use crate::checker::Checker;
use crate::scope::{Entity, ScopeId, ScopeKind, Space};
use crate::{RecordId, Type, TypeId, codes};

/// What stands before `::`.
#[derive(Clone, Copy)]
pub(crate) enum Qualifier {
    Namespace(NamespaceId),
    Type(TypeId),
}

impl Checker<'_> {
    /// Unqualified lookup. The result may be [`Entity::Deferred`] or [`Entity::Pack`]; see [`Self::force`].
    pub fn find(&mut self, name: Symbol, space: Space) -> Option<Entity> {
        self.find_declared(name, space)
            .or_else(|| (space == Space::Ordinary).then(|| self.launch_variable(name))?)
    }

    /// [`find`](Self::find), among the names that some text declares.
    pub fn find_declared(&mut self, name: Symbol, space: Space) -> Option<Entity> {
        let mut usings = SmallVec::<[NamespaceId; 2]>::new();
        // C++ does not look in a dependent base. Like some compilers, kc does if all else fails.
        let (mut scope, mut inherited) = (self.context.scope, None);
        loop {
            let found = match self.scopes[scope].kind {
                ScopeKind::Namespace(namespace) => {
                    let mut entries = self.unit.index.lookup(namespace, name);
                    usings.iter().for_each(|&used| entries.extend(self.unit.index.lookup_in(used, name)));
                    if space == Space::Ordinary && self.is_declared_later(&entries, scope) {
                        return None;
                    }
                    // A tag that is first named inside another declaration is in no index.
                    return self
                        .find_among(&entries, name, space)
                        .or_else(|| self.find_in(scope, name, space))
                        .or(inherited);
                }
                ScopeKind::Class(record) => match self.find_member_with_owner(record, name, space) {
                    Some((owner, entity)) if self.classes[record].dependent_bases.contains(&owner) => {
                        inherited = inherited.or(Some(entity));
                        None
                    }
                    found => found.map(|(_, entity)| entity),
                },
                _ => self.find_in(scope, name, space),
            };
            if found.is_some() {
                self.templates.parameter_uses += u64::from(self.scopes[scope].kind == ScopeKind::Template);
                return found;
            }
            self.scopes[scope].usings.iter().for_each(|&used| usings.push(used));
            scope = self.scopes[scope].parent?;
        }
    }

    /// Whether the code in `scope` of a C file comes before all the declarations of a variable, a type or an
    /// enumerator. A function may be called before it is declared, as older compilers let it be.
    fn is_declared_later(&self, entries: &[Entry], scope: ScopeId) -> bool {
        let is_later = |entry: &Entry| {
            let item = self.unit.index.item(entry.item);
            // A header of the machine's may have replaced a built-in declaration.
            self.scopes[scope].item.is_some_and(|here| entry.item > here)
                && !item.flags.contains(ItemFlags::BODY)
                && item.origin != Origin::System
        };
        !self.is_cxx && !entries.is_empty() && entries.iter().all(is_later) && !self.is_built_in(scope)
    }

    /// What one scope binds a name to. In C++ a tag is also an ordinary name, unless that is taken.
    #[inline(always)]
    pub fn find_in(&self, scope: ScopeId, name: Symbol, space: Space) -> Option<Entity> {
        let binding = self.scopes.binding(scope, name)?;
        let tag = || binding[Space::Tag as usize].filter(|_| self.is_cxx);
        binding[space as usize].or_else(tag).map(|(entity, _)| entity)
    }

    /// Qualified lookup in a namespace.
    pub fn find_in_namespace(
        &mut self,
        namespace: NamespaceId,
        name: Symbol,
        space: Space,
    ) -> Option<Entity> {
        let entries = self.unit.index.lookup_in(namespace, name);
        let may_be_launch_variable = namespace == NamespaceId::GLOBAL && space == Space::Ordinary;
        self.find_among(&entries, name, space)
            .or_else(|| may_be_launch_variable.then(|| self.launch_variable(name))?)
    }

    /// A member of a class that is complete or being defined, or of its bases.
    pub fn find_member(&mut self, record: RecordId, name: Symbol, space: Space) -> Option<Entity> {
        self.find_member_with_owner(record, name, space).map(|(_, entity)| entity)
    }

    fn find_member_with_owner(
        &self,
        record: RecordId,
        name: Symbol,
        space: Space,
    ) -> Option<(RecordId, Entity)> {
        let own = |class: RecordId| Some((class, self.find_in(self.classes[class].scope?, name, space)?));
        own(record).or_else(|| self.classes[record].bases.iter().find_map(|&(base, _)| own(base)))
    }

    /// Declares the items of `entries`, and returns what they make of `name`.
    fn find_among(&mut self, entries: &[Entry], name: Symbol, space: Space) -> Option<Entity> {
        if entries.is_empty() {
            return None;
        }
        let is_tag =
            |entry: &Entry| matches!(entry.kind, EntryKind::TagDefinition | EntryKind::TagDeclaration);
        let mut namespaces = SmallVec::<[NamespaceId; 2]>::new();
        let mut failures = SmallVec::<[_; 2]>::new();
        for entry in entries {
            let is_wanted = if space == Space::Tag { is_tag(entry) } else { self.is_cxx || !is_tag(entry) };
            match entry.kind {
                EntryKind::Namespace(namespace) if is_wanted => return Some(Entity::Namespace(namespace)),
                EntryKind::MemberDefinition | EntryKind::UnresolvedUsing => {}
                _ if is_wanted => {
                    if let Some(failure) = self.declare_item(entry.item, name, entry.kind) {
                        failures.push(failure);
                    }
                    let namespace = self.unit.index.item(entry.item).namespace;
                    if !namespaces.contains(&namespace) {
                        namespaces.push(namespace);
                    }
                }
                _ => {}
            }
        }
        let bound = |namespace| self.find_in(self.scopes.of_namespace(namespace)?, name, space);
        let entity = match namespaces[..] {
            [only] => bound(only),
            _ => self.merge_overloads(&namespaces.into_iter().filter_map(bound).collect::<Vec<_>>()),
        };
        // An overload that does not parse is most likely host code, and the others are still of use.
        if failures.is_empty() || self.is_cxx && matches!(entity, Some(Entity::Functions(_))) {
            return entity;
        }
        failures.into_iter().for_each(|failure| self.replay(Some(failure)));
        entity.or(Some(Entity::Error))
    }

    /// Checks a deferred declaration, or picks the present element of a pack.
    #[inline]
    pub fn force(&mut self, entity: Entity, ident: Ident) -> Entity {
        let is_pending = matches!(entity, Entity::Deferred(_) | Entity::Pack(_));
        if is_pending { self.force_pending(entity, ident) } else { entity }
    }

    #[inline(never)]
    fn force_pending(&mut self, entity: Entity, ident: Ident) -> Entity {
        match (entity, &mut self.context.expansion) {
            (Entity::Deferred(deferred), _) => self.resolve_deferred(deferred, ident),
            (Entity::Pack(pack), Some((index, length))) => {
                *length = Some(self.scopes.packs[pack].len());
                self.scopes.packs[pack].get(*index).copied().unwrap_or(Entity::Error)
            }
            (Entity::Pack(_), None) => {
                let message = format!("the pack `{}` is used without `...`", self.text(ident.name));
                self.error(codes::WRONG_KIND_OF_NAME, ident.span, message);
                Entity::Error
            }
            _ => entity,
        }
    }

    /// What a name stands for, inside `qualifier` if there is one. An unknown name is an error.
    pub fn lookup(&mut self, qualifier: Option<Qualifier>, ident: Ident) -> Entity {
        let found = match qualifier {
            None => self.find(ident.name, Space::Ordinary),
            Some(Qualifier::Namespace(namespace)) => {
                self.find_in_namespace(namespace, ident.name, Space::Ordinary)
            }
            Some(Qualifier::Type(ty)) => match self.kind(ty) {
                Type::Record(record) if self.open_class(record, ident.span) => {
                    self.find_member(record, ident.name, Space::Ordinary)
                }
                Type::Record(_) | Type::Error => Some(Entity::Error),
                Type::Enum(id, _) => self.find_in(self.enums[id].scope, ident.name, Space::Ordinary),
                _ => None,
            },
        };
        match found {
            Some(entity) => self.force(entity, ident),
            None => {
                self.report_unknown(qualifier, ident);
                Entity::Error
            }
        }
    }

    /// What the segments before a path's last one stand for.
    pub fn qualifier(&mut self, path: ast::Path) -> Option<Qualifier> {
        let mut qualifier = None;
        for index in 0..path.segments.len() - 1 {
            let segment = self.unit.ast[path.segments][index];
            let argument = segment.args.and_then(|arguments| self.unit.ast[arguments].first().copied());
            qualifier = Some(match (segment.ident.name, argument) {
                (Symbol::EMPTY, _) => Qualifier::Namespace(NamespaceId::GLOBAL),
                (Symbol::DECLTYPE, Some(ast::TemplateArg::Type(ty))) => {
                    Qualifier::Type(self.resolve_type(ty))
                }
                _ => match self.lookup_segment(qualifier, segment) {
                    Entity::Namespace(namespace) => Qualifier::Namespace(namespace),
                    entity => Qualifier::Type(self.expect_type(entity, segment.ident)),
                },
            });
        }
        qualifier
    }

    /// Looks a segment up and applies its template arguments, unless it names functions.
    pub fn lookup_segment(&mut self, qualifier: Option<Qualifier>, segment: ast::Segment) -> Entity {
        match (self.lookup(qualifier, segment.ident), segment.args) {
            (entity @ (Entity::Functions(_) | Entity::Error), _) | (entity, None) => entity,
            (entity, Some(arguments)) => self.instantiate_named(entity, segment.ident, arguments),
        }
    }

    pub fn lookup_path(&mut self, path: ast::Path) -> Entity {
        let qualifier = self.qualifier(path);
        self.lookup_segment(qualifier, self.last_segment(path))
    }

    pub fn expect_type(&mut self, entity: Entity, ident: Ident) -> TypeId {
        match entity {
            Entity::Type(ty) => return ty,
            _ => self.report_wrong_kind(entity, ident, "a type"),
        }
        TypeId::ERROR
    }

    pub fn report_wrong_kind(&mut self, entity: Entity, ident: Ident, wanted: &str) {
        let kind = match entity {
            Entity::Error | Entity::Type(TypeId::ERROR) => return,
            Entity::Local(..) | Entity::Global(_) | Entity::Part(_) | Entity::Deferred(_) => "a variable",
            Entity::Constant(_) => "a constant",
            Entity::Field(..) => "a member",
            Entity::Functions(_) => "a function",
            Entity::Type(_) => "a type",
            Entity::Template(_) => "a template without arguments",
            Entity::Namespace(_) => "a namespace",
            Entity::Pack(_) => "a pack",
        };
        let message = format!("expected {wanted}, but `{}` is {kind}", self.text(ident.name));
        self.error(codes::WRONG_KIND_OF_NAME, ident.span, message);
    }

    /// Binds a name in the present scope, where it must be new.
    pub fn define(&mut self, ident: Ident, space: Space, entity: Entity) {
        let scope = self.context.scope;
        // A function's parameters and its outermost block count as one scope.
        let parameters = self.scopes[scope].parent.filter(|&parent| {
            self.scopes[parent].kind == ScopeKind::Prototype && self.scopes[scope].kind == ScopeKind::Block
        });
        let earlier = self.scopes.bind(scope, ident, space, entity);
        if let Some((earlier, span)) = earlier.or_else(|| self.scopes.get(parameters?, ident.name, space))
            && earlier != entity
            && ident.name != Symbol::EMPTY
            && earlier != Entity::Error
        {
            self.report_redefinition(ident, span);
        }
    }

    pub fn report_redefinition(&mut self, ident: Ident, earlier: Span) {
        let message = format!("`{}` is defined twice", self.text(ident.name));
        let error = Diagnostic::error(codes::REDEFINITION, ident.span, message);
        self.report(error.with_label(earlier, "first defined here"));
    }

    pub fn is_built_in(&self, scope: ScopeId) -> bool {
        self.scopes[scope].item.is_some_and(|item| self.unit.index.item(item).origin == Origin::BuiltIn)
    }
}
