//! Finds the entries, and checks all that they reach.

use kc_diagnostics::{Diagnostic, Span, closest};
use kc_syntax::ast::{self, DeclKind, Ident, Segment, Specifiers};
use kc_syntax::{Item, ItemFlags, ItemId, Origin};

use crate::checker::Checker;
use crate::cxx::overload::overloads;
use crate::decl::function::Candidate;
use crate::scope::{Entity, Space};
use crate::{FunctionId, Options, Storage, codes};

/// Takes from an entry's text the parameters that choose among overloaded kernels, as in `fill(float *, int)`.
fn split_parameters(text: &str) -> (&str, Option<&str>) {
    let mut depth = 0;
    let open = text.rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    open.filter(|_| text.ends_with(')')).map_or((text, None), |open| (&text[..open], Some(&text[open..])))
}

impl Checker<'_> {
    pub fn check_unit(&mut self, options: &Options) {
        let is_own = |(_, item): &(ItemId, &Item)| item.origin == Origin::Program;
        let items: Vec<(ItemId, Item)> =
            self.unit.index.items().filter(is_own).map(|(id, &item)| (id, item)).collect();
        for text in options.entries {
            self.named_entry(text, &items);
        }
        for &(id, item) in &items {
            match item.ident {
                Some(ident) if options.entries.is_empty() && self.is_default_entry(&item) => {
                    self.default_entry(id, &item, ident)
                }
                Some(_)
                    if options.exports_globals && !self.is_cxx && !item.flags.contains(ItemFlags::BODY) =>
                {
                    self.export_globals(id, &item)
                }
                Some(_) => {}
                None => self.nameless_item(id, &item, options.entries.is_empty()),
            }
        }
        while let Some(function) = self.functions.queue.pop_front().filter(|_| !self.templates.is_exhausted) {
            self.check_body(function, Span::NONE);
        }
        self.program.exported_globals.sort();
        self.program.exported_globals.dedup();
    }

    fn is_default_entry(&self, item: &Item) -> bool {
        item.flags.contains(ItemFlags::BODY)
            && match self.is_cxx {
                true => item.flags.contains(ItemFlags::KERNEL) && !item.flags.contains(ItemFlags::TEMPLATE),
                false => !item.flags.contains(ItemFlags::STATIC),
            }
    }

    fn default_entry(&mut self, id: ItemId, item: &Item, ident: Ident) {
        let entity = self.find_in_namespace(item.namespace, ident.name, Space::Ordinary);
        self.replay(self.scopes.items.get(&id).copied().flatten());
        let Some(Entity::Functions(set)) = entity else { return };
        for candidate in self.candidates(&[set]) {
            if let Candidate::Function(function) = candidate
                && self.scopes[self.functions.info[function].declaration.scope].item == Some(id)
                && (self.is_cxx || self.program.functions[function].is_public)
            {
                self.add_entry(function);
            }
        }
    }

    fn add_entry(&mut self, function: FunctionId) {
        self.reach(function, Span::NONE);
        if !std::mem::replace(&mut self.functions.info[function].is_entry, true) {
            self.program.entries.push(function);
        }
    }

    fn named_entry(&mut self, text: &str, items: &[(ItemId, Item)]) {
        let mut functions = self.quietly(|this| this.entry_functions(text, items)).unwrap_or_default();
        if functions.len() > 1 {
            functions.retain(|&function| self.program.functions[function].is_kernel);
        }
        functions.retain(|&function| {
            !self.program.functions[function].is_built_in && self.find_definition(function).is_some()
        });
        if let [function] = functions[..] {
            return self.add_entry(function);
        }
        let name = text.split(['<', '(']).next().unwrap_or(text).rsplit("::").next().unwrap_or(text).trim();
        let defined = || {
            items
                .iter()
                .filter(|(_, item)| item.flags.contains(ItemFlags::BODY))
                .filter_map(|&(id, item)| Some((id, item, self.text(item.ident?.name))))
        };
        let error = |span, message: String| Diagnostic::error(codes::UNKNOWN_ENTRY, span, message);
        let error = match defined().find(|&(.., other)| other == name) {
            Some((id, ..)) if let Some(&failure @ Some(_)) = self.scopes.items.get(&id) => {
                return self.replay(failure);
            }
            Some((_, item, _)) if functions.len() > 1 => {
                error(item.span, format!("several functions are named `{text}`"))
            }
            Some((_, item, _)) if item.flags.contains(ItemFlags::TEMPLATE) => {
                let span = item.ident.map_or(item.span, |ident| ident.span);
                error(
                    span,
                    format!("`{text}` does not give the template `{name}` the arguments that it needs"),
                )
                .with_help(format!("write them after its name, as in `--entry '{name}<float,4>'`"))
            }
            _ => {
                let error = error(Span::NONE, format!("the file defines no function `{text}`"));
                match closest(name, defined().map(|(.., name)| name)) {
                    Some(similar) => error.with_help(format!("did you mean `{similar}`?")),
                    None => error,
                }
            }
        };
        self.report(error);
    }

    /// The functions that an entry's text could mean. One in a namespace need not be qualified.
    fn entry_functions(&mut self, text: &str, items: &[(ItemId, Item)]) -> Option<Vec<FunctionId>> {
        let (text, parameters) = split_parameters(text);
        let name = self.unit.names.get(text.split('<').next()?.trim());
        let is_named =
            |item: &&Item| item.flags.contains(ItemFlags::BODY) && item.ident.map(|ident| ident.name) == name;
        let definitions = items.iter().map(|(_, item)| item).filter(is_named);
        let home =
            definitions.min_by_key(|item| !item.flags.contains(ItemFlags::KERNEL)).map(|item| item.namespace);
        let (entity, segment) = match (name, home) {
            (Some(name), Some(home)) if !text.contains('<') => {
                let segment = Segment { ident: Ident { name, span: Span::NONE }, args: None };
                (self.find_in_namespace(home, name, Space::Ordinary)?, segment)
            }
            _ => {
                let outwards = std::iter::successors(home, |&inner| self.unit.index.namespace(inner).parent);
                let qualify = |text, namespace| {
                    format!("{}::{text}", self.text(self.unit.index.namespace(namespace).name))
                };
                let text = outwards.fold(text.to_owned(), qualify);
                let expr = self.parse(|unit, diagnostics| unit.parse_expression(&text, diagnostics));
                let ast::ExprKind::Path(path) = self.node(expr).kind else { return None };
                (self.lookup_path(path), self.last_segment(path))
            }
        };
        let set = overloads(Some(entity))?;
        let Some(parameters) = parameters else { return Some(self.named_functions(set, segment, None)) };
        let cast = format!("(void (*){parameters})0");
        let cast = self.parse(|unit, diagnostics| unit.parse_expression(&cast, diagnostics));
        let ast::ExprKind::Cast { ty, .. } = self.node(cast).kind else { return None };
        let ty = self.resolve_type(ty);
        Some(vec![self.pick_overload(set, segment, ty)?])
    }

    /// Defines the variables of one declaration that other files may use.
    fn export_globals(&mut self, id: ItemId, item: &Item) {
        let decl = self.parse_item(id);
        let DeclKind::Simple { specifiers, declarators, .. } = self.node(decl).kind else { return };
        for declarator in self.nodes(declarators) {
            let is_defined = !specifiers.contains(Specifiers::EXTERN)
                || !matches!(declarator.init, ast::Initializer::None);
            let is_function = matches!(self.node(declarator.ty).kind, ast::TypeKind::Function { .. });
            if let (Some(path), true, false) = (
                declarator.name,
                is_defined,
                is_function || specifiers.intersects(Specifiers::TYPEDEF | Specifiers::STATIC),
            ) && let Entity::Global(global) = self.lookup(
                Some(crate::lookup::Qualifier::Namespace(item.namespace)),
                self.last_segment(path).ident,
            ) && self.program.globals[global].storage == Storage::Static
            {
                self.program.exported_globals.push(global);
            }
        }
    }

    /// An item that no name leads to: a static assertion, or text that is no declaration at all. Host C++
    /// may be either, so there only an assertion that is understood and false is an error.
    fn nameless_item(&mut self, id: ItemId, item: &Item, is_whole_file: bool) {
        let scope = self.scopes.open_item(item.namespace, Some(id));
        let (outcome, failure) = self.attempt(|this| {
            let decl = this.parse_item(id);
            let DeclKind::StaticAssert { condition, message } = this.node(decl).kind else { return None };
            Some((
                this.elsewhere(scope, |this| this.constant_condition(condition, "a static assertion"))?,
                condition,
                message,
            ))
        });
        if let Some((false, condition, message)) = outcome {
            self.report_failed_assertion(condition, message);
        } else if is_whole_file && !self.is_cxx {
            self.replay(failure);
        }
    }
}
