//! Reports a name that lookup did not find, with the likeliest cause.

use kc_diagnostics::{Diagnostic, Span, closest};
use kc_syntax::ast::Ident;
use kc_syntax::{Entry, EntryKind, NamespaceId, Symbol, library};

use crate::checker::Checker;
use crate::lookup::Qualifier;
use crate::scope::{ScopeId, Space};
use crate::{Local, Type, codes};

/// The keywords that an unknown name may be a misspelling of.
const KEYWORDS: &str = "void char short int long unsigned signed float double const static struct return break \
                        continue sizeof";

impl Checker<'_> {
    pub fn report_unknown(&mut self, qualifier: Option<Qualifier>, ident: Ident) {
        if self.report_unsupported_name(ident) {
            return;
        }
        let name = self.text(ident.name);
        let (code, message) = match qualifier {
            None | Some(Qualifier::Namespace(NamespaceId::GLOBAL)) => {
                (codes::UNKNOWN_NAME, format!("cannot find `{name}` in this scope"))
            }
            Some(Qualifier::Namespace(namespace)) => {
                let namespace = self.text(self.unit.index.namespace(namespace).name);
                (codes::UNKNOWN_MEMBER, format!("namespace `{namespace}` has no member `{name}`"))
            }
            Some(Qualifier::Type(ty)) => {
                (codes::UNKNOWN_MEMBER, format!("`{}` has no member `{name}`", self.show(ty.unqualified())))
            }
        };
        let error = Diagnostic::error(code, ident.span, message);
        let error = if self.reports.is_flooded() { error } else { self.with_hint(error, qualifier, ident) };
        self.report(error);
    }

    /// Adds the likeliest cause of an unknown name.
    fn with_hint(&self, error: Diagnostic, qualifier: Option<Qualifier>, ident: Ident) -> Diagnostic {
        let name = self.text(ident.name);
        let visible = self.visible_names(qualifier);
        let visible = || visible.iter().map(|&name| self.text(name));
        let is_tag = |entry: &Entry| entry.kind == EntryKind::TagDefinition;
        if qualifier.is_none() && self.unit.index.entries(NamespaceId::GLOBAL, ident.name).iter().any(is_tag)
        {
            return error
                .with_help(format!("`{name}` is a tag: write `struct`, `union` or `enum` before it"));
        }
        if let (None, Some(entry)) =
            (qualifier, self.unit.index.entries(NamespaceId::GLOBAL, ident.name).first())
            && entry.kind != EntryKind::TagDeclaration
            && !self.is_cxx
        {
            return error
                .with_label(self.unit.index.item(entry.item).span, "it is declared only here, further down");
        }
        if let (None, Some(header)) = (qualifier, library::header_of_macro(name, self.unit.language)) {
            return error.with_help(format!("it is a macro: add `#include <{header}>`"));
        }
        if let (None, Some(declaration)) = (qualifier, self.ended_local(ident)) {
            return error.with_label(declaration, "it is declared here, in a scope that has ended");
        }
        let built_in = || KEYWORDS.split(' ').chain(library::names(self.unit.language));
        let similar =
            closest(name, visible()).or_else(|| closest(name, built_in().filter(|_| qualifier.is_none())));
        match (similar, qualifier, &self.unit.missing_headers[..]) {
            (Some(similar), ..) => error.with_help(format!("did you mean `{similar}`?")),
            (None, Some(Qualifier::Type(_)), _) if (1..=8).contains(&visible().count()) => {
                error.with_note(format!("its members are `{}`", visible().collect::<Vec<_>>().join("`, `")))
            }
            (None, None, missing @ [_, ..]) => {
                let headers: Vec<_> = missing.iter().take(4).map(|header| &*header.name).collect();
                error.with_note(format!("it may be in a header that was not found: {}", headers.join(", ")))
            }
            _ => error,
        }
    }

    /// The latest variable of this name in the present function.
    fn ended_local(&self, ident: Ident) -> Option<Span> {
        let function = self.program.functions[self.current_function()?].span;
        let is_it = |local: &&Local| {
            local.name == Some(ident.name) && (function.start..ident.span.start).contains(&local.span.start)
        };
        self.program.locals.values().rev().find(is_it).map(|local| local.span)
    }

    fn visible_names(&self, qualifier: Option<Qualifier>) -> Vec<Symbol> {
        let in_namespace = |wanted: NamespaceId| {
            self.unit.index.names().filter(move |&(namespace, _)| namespace == wanted).map(|(_, name)| name)
        };
        let in_scope = |scope: ScopeId| self.scopes[scope].names.iter().copied();
        match qualifier {
            None => (self.scopes.chain(self.context.scope).flat_map(in_scope))
                .chain(in_namespace(self.scopes.namespace(self.context.scope)))
                .collect(),
            Some(Qualifier::Namespace(namespace)) => in_namespace(namespace).collect(),
            Some(Qualifier::Type(ty)) => {
                let scope = match self.kind(ty) {
                    Type::Record(record) => self.classes[record].scope,
                    Type::Enum(id, _) => Some(self.enums[id].scope),
                    _ => None,
                };
                let is_ordinary = |&name: &Symbol| {
                    name != Symbol::CONSTRUCTOR
                        && scope.and_then(|s| self.scopes.get(s, name, Space::Ordinary)).is_some()
                };
                scope.into_iter().flat_map(in_scope).filter(is_ordinary).collect()
            }
        }
    }
}
