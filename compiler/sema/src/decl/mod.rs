//! Declarations. Outside functions they only bind names; each thing is checked when it is first needed.

pub(crate) mod body;
pub(crate) mod enumeration;
pub(crate) mod function;
mod launch;
mod local;
pub(crate) mod record;
pub(crate) mod resolve;
pub(crate) mod variable;

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast::{self, DeclKind, Ident, Specifiers, TypeKind};
use kc_syntax::{EntryKind, ItemId, Symbol};

use crate::checker::Checker;
use crate::codes;
use crate::lookup::Qualifier;
use crate::report::FailureId;
use crate::scope::{Entity, ScopeId, Space};

/// The parameters of a template.
pub(crate) type Parameters = ast::List<ast::TemplateParam>;

/// One declarator, with all that it takes to check it later.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    pub scope: ScopeId,
    pub ident: Ident,
    pub specifiers: Specifiers,
    pub declarator: ast::Declarator,
    /// Empty for an explicit specialisation.
    pub template: Option<Parameters>,
}

impl Declaration {
    pub fn is(&self, specifiers: Specifiers) -> bool {
        self.specifiers.intersects(specifiers)
    }

    pub fn has_initializer(&self) -> bool {
        !matches!(self.declarator.init, ast::Initializer::None)
    }
}

/// The declarator of something that the source does not name.
pub(crate) fn implied_declarator(ty: ast::TypeId, span: Span) -> ast::Declarator {
    let (init, attributes) = (ast::Initializer::None, ast::List::EMPTY);
    ast::Declarator { name: None, bindings: ast::List::EMPTY, ty, init, bit_width: None, attributes, span }
}

impl Checker<'_> {
    /// An item's declaration. The parser reports its mistakes only once, perhaps to an attempt.
    pub fn parse_item(&mut self, id: ItemId) -> ast::DeclId {
        let (decl, failure) =
            self.attempt(|this| this.parse(|unit, diagnostics| unit.parse_item(id, diagnostics)));
        if let Some(failure) = failure {
            self.scopes.unparsable.insert(id, failure);
        }
        self.replay(self.scopes.unparsable.get(&id).copied());
        decl
    }

    /// Binds the names of a file-scope declaration, once, because `name` is wanted from it.
    pub fn declare_item(&mut self, id: ItemId, name: Symbol, kind: EntryKind) -> Option<FailureId> {
        let namespace = self.unit.index.item(id).namespace;
        if !self.scopes.items.contains_key(&id) {
            self.scopes.items.insert(id, None);
            let scope = self.scopes.open_item(namespace, Some(id));
            let ((), failure) = self.attempt(|this| {
                let decl = this.parse_item(id);
                this.elsewhere(scope, |this| this.declare(decl, None));
            });
            self.scopes.items.insert(id, failure);
        }
        // In C, what is declared inside a struct belongs to the file, and appears once that is complete.
        let space = if kind == EntryKind::Enumerator { Space::Ordinary } else { Space::Tag };
        if !self.is_cxx
            && matches!(kind, EntryKind::Enumerator | EntryKind::TagDefinition)
            && !self.is_tag_defined(name, space)
            && let Some(record) = self.scopes.records.get(&id).copied()
        {
            self.complete_class(record);
        }
        self.scopes.items[&id]
    }

    fn is_tag_defined(&self, name: Symbol, space: Space) -> bool {
        match self.scopes.get(crate::scope::Scopes::FILE, name, space) {
            Some((Entity::Type(ty), _)) => {
                self.types().record(ty).is_none_or(|r| self.classes[r].is_defined())
            }
            bound => bound.is_some(),
        }
    }

    /// Binds the names that a declaration in a namespace or a class introduces, fields excepted.
    pub fn declare(&mut self, decl: ast::DeclId, template: Option<Parameters>) {
        match self.node(decl).kind {
            DeclKind::Template { params, decl } => self.declare(decl, Some(params)),
            DeclKind::Simple { specifiers, base, declarators } => {
                match template {
                    Some(parameters) if declarators.is_empty() => {
                        self.declare_class_template(base, parameters)
                    }
                    _ => self.declare_tag(base, specifiers, declarators),
                }
                for index in 0..declarators.len() {
                    let declarator = self.unit.ast[declarators][index];
                    let Some(path) = declarator.name else { continue };
                    let (scope, ident) = (self.context.scope, self.last_segment(path).ident);
                    self.declare_name(Declaration { scope, ident, specifiers, declarator, template });
                }
            }
            DeclKind::Using(_) | DeclKind::UsingNamespace(_) | DeclKind::NamespaceAlias { .. }
                if self.scopes[self.context.scope].parent.is_some() =>
            {
                self.declare_using(decl);
            }
            _ => {}
        }
    }

    fn declare_name(&mut self, declaration: Declaration) {
        match declaration.template {
            _ if self.declares_function(&declaration) => {
                self.declare_function(declaration.scope, declaration)
            }
            Some(parameters) => self.declare_other_template(declaration, parameters),
            None => self.declare_deferred(declaration),
        }
    }

    pub fn declares_function(&self, declaration: &Declaration) -> bool {
        !declaration.is(Specifiers::TYPEDEF)
            && matches!(self.node(declaration.declarator.ty).kind, TypeKind::Function { .. })
    }

    /// Declares the `struct`, `union` or `enum` that a declaration's specifiers define or announce.
    pub fn declare_tag(
        &mut self,
        base: ast::TypeId,
        specifiers: Specifiers,
        names: ast::List<ast::Declarator>,
    ) {
        // `typedef struct { … } Name;` is known as `Name`.
        let first = self.unit.ast[names].first().filter(|_| specifiers.contains(Specifiers::TYPEDEF));
        let alias =
            first.and_then(|declarator| declarator.name).map(|path| self.last_segment(path).ident.name);
        match self.node(base).kind {
            TypeKind::Record(record) if names.is_empty() || self.node(record).members.is_some() => {
                self.declare_record(record, alias);
            }
            TypeKind::Enum(enumeration) if self.node(enumeration).enumerators.is_some() => {
                self.resolve_enum(enumeration, alias);
            }
            _ => {}
        }
    }

    /// `using` or a namespace alias, in a block or a class. The index handles those of namespaces.
    fn declare_using(&mut self, decl: ast::DeclId) {
        let (path, alias) = match self.node(decl).kind {
            DeclKind::Using(path) => (path, Some(self.last_segment(path).ident)),
            DeclKind::NamespaceAlias { ident, target } => (target, Some(ident)),
            DeclKind::UsingNamespace(path) => (path, None),
            _ => return,
        };
        if let (Some(class), [.., base, member]) =
            (self.enclosing_class(self.context.scope), &self.nodes(path.segments)[..])
            && [base.ident.name, Symbol::CONSTRUCTOR].contains(&member.ident.name)
            && let Some(Qualifier::Type(base)) = self.qualifier(path)
        {
            return self.classes[class].inherits_from = Some(base.unqualified());
        }
        // What cannot be found is an error only if it is used.
        let Some(entity) = self.quietly(|this| Some(this.lookup_path(path))) else { return };
        match (alias, entity) {
            (Some(ident), Entity::Functions(set)) => self.import_overloads(ident, set),
            (Some(ident), _) => _ = self.scopes.bind(self.context.scope, ident, Space::Ordinary, entity),
            (None, Entity::Namespace(namespace)) => self.scopes.add_using(self.context.scope, namespace),
            (None, _) => self.report_wrong_kind(entity, self.last_segment(path).ident, "a namespace"),
        }
    }

    pub fn check_static_assert(&mut self, condition: ast::ExprId, message: Option<ast::ExprId>) {
        if self.constant_condition(condition, "a static assertion") == Some(false) {
            self.report_failed_assertion(condition, message);
        }
    }

    pub fn report_failed_assertion(&mut self, condition: ast::ExprId, message: Option<ast::ExprId>) {
        let mut text = "static assertion failed".to_owned();
        if let Some(ast::ExprKind::String { units, .. }) = message.map(|message| self.node(message).kind) {
            let bytes: Vec<u8> = self.unit.ast[units].iter().map(|&unit| unit as u8).collect();
            text = format!("{text}: {}", String::from_utf8_lossy(&bytes).escape_debug());
        }
        let error = Diagnostic::error(codes::STATIC_ASSERTION, self.node(condition).span, text);
        self.report(error.with_caption("this is false"));
    }

    /// The class or namespace that a declarator's qualified name puts it in.
    pub fn declared_in(&mut self, path: ast::Path) -> Option<ScopeId> {
        match self.qualifier(path)? {
            Qualifier::Namespace(namespace) => self.scopes.of_namespace(namespace),
            Qualifier::Type(ty) => {
                let record = self.types().record(ty)?;
                self.complete_class(record);
                self.classes[record].scope
            }
        }
    }
}
