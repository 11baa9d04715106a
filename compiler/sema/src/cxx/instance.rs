//! Makes the instances of templates, and finds the specialisation or the definition that each one uses.

use kc_diagnostics::Span;
use kc_syntax::EntryKind;
use kc_syntax::ast::{self, DeclKind, Ident, Initializer, Specifiers, TemplateArg};

use super::template::{Argument, Arguments, Instance, Pattern, Subject, TemplateId, flatten};
use crate::checker::Checker;
use crate::decl::function::OverloadsId;
use crate::decl::{Declaration, Parameters};
use crate::scope::{Entity, ScopeId, ScopeKind, Space};
use crate::{FunctionId, RecordId, codes, limits};

impl Checker<'_> {
    /// `name<arguments>`, where the name is not that of functions.
    pub fn instantiate_named(
        &mut self,
        entity: Entity,
        ident: Ident,
        list: ast::List<TemplateArg>,
    ) -> Entity {
        // Inside an instance, the template's name is that of the instance until arguments follow it.
        let instance = if let Entity::Type(ty) = entity {
            self.types().record(ty).and_then(|record| self.classes[record].instance.as_ref())
        } else {
            None
        };
        let template = match (entity, instance) {
            (Entity::Template(template), _) | (_, Some(&Instance { template, .. })) => template,
            _ => {
                self.report_wrong_kind(entity, ident, "a template");
                return Entity::Error;
            }
        };
        self.template_arguments(list).map_or(Entity::Error, |given| self.instantiate(template, &given, ident))
    }

    /// The instance of a class, alias or variable template that is named at `ident`.
    pub fn instantiate(&mut self, template: TemplateId, given: &[Argument], ident: Ident) -> Entity {
        let Some(arguments) = self.complete_arguments(template, given, ident.span) else {
            return Entity::Error;
        };
        let (key, may_instantiate) = ((template, arguments), self.may_instantiate(ident.span));
        let (entity, failure) = match self.templates.instances.get(&key) {
            Some(&known) => known,
            None if !may_instantiate => return Entity::Error,
            None => self.attempt(|this| this.new_instance(template, &key.1, ident.span)),
        };
        self.templates.instances.insert(key, (entity, failure));
        self.replay(failure);
        self.nested(ident.span, |this| this.force(entity, ident)).unwrap_or(Entity::Error)
    }

    fn may_instantiate(&mut self, span: Span) -> bool {
        if self.templates.instances.len() + self.templates.functions.len() >= limits::INSTANCES {
            self.exceed(span, format!("the file has more than {} template instances", limits::INSTANCES));
        }
        !self.templates.is_exhausted
    }

    /// Converts flat arguments, and adds the defaults.
    fn complete_arguments(
        &mut self,
        template: TemplateId,
        given: &[Argument],
        span: Span,
    ) -> Option<Arguments> {
        let patterns = &self.templates.all[template].patterns;
        let has_defaults = |pattern: &&Pattern| {
            pattern.arguments.is_none()
                && self.unit.ast[pattern.parameters].iter().any(|p| p.default.is_some())
        };
        let Pattern { scope, parameters, .. } = *patterns.iter().find(has_defaults).unwrap_or(&patterns[0]);
        let Some(given) = self.distribute_arguments(parameters, given) else {
            let name = self.text(self.templates.all[template].ident.name);
            let most = crate::report::count(parameters.len(), "template argument");
            self.error(
                codes::TEMPLATE_ARGUMENTS,
                span,
                format!("`{name}` takes {most}, not {}", given.len()),
            );
            return None;
        };
        self.bind_arguments(scope, parameters, given, span).map(|(_, arguments)| flatten(&arguments).into())
    }

    fn new_instance(&mut self, template: TemplateId, arguments: &Arguments, span: Span) -> Entity {
        let (ident, primary) = (self.templates.all[template].ident, self.templates.all[template].patterns[0]);
        if let Subject::Class(record) = primary.subject {
            let name = self.instance_name(self.text(ident.name), arguments);
            let record = self.new_record(
                name,
                Some(ident),
                self.node(record).kind == ast::RecordKind::Union,
                primary.scope,
            );
            self.classes[record].instance =
                Some(Instance { template, arguments: arguments.clone(), is_specialized: false });
            return Entity::Type(self.record_type(record));
        }
        match self.select_pattern(template, arguments, span) {
            Some((Pattern { subject: Subject::Other(declaration), .. }, scope)) => {
                self.new_deferred(Declaration { scope, ..declaration })
            }
            _ => Entity::Error,
        }
    }

    /// The braces of a class instance, and the scope that binds their parameters.
    pub fn instance_definition(&mut self, record: RecordId) -> Option<(ast::RecordId, ScopeId)> {
        let Instance { template, arguments, .. } = self.classes[record].instance.clone()?;
        let (pattern, scope) =
            self.select_pattern(template, &arguments, self.templates.all[template].ident.span)?;
        self.classes[record].instance.as_mut()?.is_specialized = pattern.arguments.is_some();
        let Subject::Class(definition) = pattern.subject else { return None };
        self.node(definition).members.map(|_| (definition, scope))
    }

    /// The most specialised declaration that fits, and the scope that binds its parameters.
    fn select_pattern(
        &mut self,
        template: TemplateId,
        arguments: &[Argument],
        span: Span,
    ) -> Option<(Pattern, ScopeId)> {
        let mut patterns = self.templates.all[template].patterns.clone();
        let primary = patterns[0];
        patterns.retain(|pattern| !matches!(pattern.subject, Subject::Class(record) if self.node(record).members.is_none()));
        let matches: Vec<_> = patterns
            .iter()
            .filter_map(|&pattern| Some((pattern, self.match_pattern(template, pattern, arguments)?)))
            .collect();
        if matches.is_empty() {
            let pattern = patterns.into_iter().find(|pattern| pattern.arguments.is_none()).unwrap_or(primary);
            let given = self.distribute_arguments(pattern.parameters, arguments)?;
            return self
                .bind_arguments(pattern.scope, pattern.parameters, given, span)
                .map(|(scope, _)| (pattern, scope));
        }
        let best = (0..matches.len()).find(|&best| {
            (0..matches.len()).all(|other| {
                other == best || self.is_pattern_within(template, matches[best].0, matches[other].0)
            })
        });
        if best.is_none() {
            let name = self.instance_name(self.text(self.templates.all[template].ident.name), arguments);
            self.error(
                codes::TEMPLATE_ARGUMENTS,
                span,
                format!("several specialisations fit `{name}` equally well"),
            );
        }
        best.map(|best| matches[best])
    }

    /// The scope that binds a specialisation's parameters, if it fits these arguments.
    fn match_pattern(
        &mut self,
        template: TemplateId,
        pattern: Pattern,
        arguments: &[Argument],
    ) -> Option<ScopeId> {
        let given = self.deduce_pattern(pattern.scope, pattern.parameters, pattern.arguments?, arguments)?;
        let (scope, own) = self.substitute_pattern(template, pattern, given)?;
        (*own == *arguments).then_some(scope)
    }

    fn substitute_pattern(
        &mut self,
        template: TemplateId,
        pattern: Pattern,
        given: Vec<Option<Argument>>,
    ) -> Option<(ScopeId, Arguments)> {
        self.quietly(|this| {
            let (scope, _) = this.bind_arguments(pattern.scope, pattern.parameters, given, Span::NONE)?;
            let own = this.elsewhere(scope, |this| this.template_arguments(pattern.arguments?))?;
            Some((scope, this.complete_arguments(template, &own, Span::NONE)?))
        })
    }

    /// Whether everything that one specialisation fits, another fits too.
    fn is_pattern_within(&mut self, template: TemplateId, narrow: Pattern, wide: Pattern) -> bool {
        let unknowns = self.unknowns(narrow.parameters);
        self.substitute_pattern(template, narrow, unknowns)
            .is_some_and(|(_, own)| self.match_pattern(template, wide, &own).is_some())
    }

    /// The instance of a function template. `autos` are the types of its `auto` parameters.
    pub fn instantiate_function(
        &mut self,
        set: OverloadsId,
        index: u32,
        given: Vec<Option<Argument>>,
        autos: Vec<(usize, crate::TypeId)>,
    ) -> Option<FunctionId> {
        let declaration = self.functions.sets[set].declarations[index as usize];
        let (parameters, span) = (declaration.template.unwrap_or_default(), declaration.ident.span);
        let (scope, mut arguments) =
            self.quietly(|this| this.bind_arguments(declaration.scope, parameters, given, span))?;
        for (position, ty) in autos {
            let name = self.auto_name(position);
            self.scopes.bind(scope, Ident { name, span }, Space::Ordinary, Entity::Type(ty));
            arguments.push(Argument::Type(ty));
        }
        let key = (set, index, Arguments::from(arguments));
        if let Some(&function) = self.templates.functions.get(&key) {
            return Some(function);
        }
        if !self.may_instantiate(span) {
            return None;
        }
        let function = self.nested(span, |this| this.new_function(Declaration { scope, ..declaration }))?;
        self.program.functions[function].name =
            self.instance_name(&self.program.functions[function].name, &key.2);
        self.functions.info[function].instance = Some(key.clone());
        self.templates.functions.insert(key, function);
        Some(function)
    }

    /// The declaration that has a function's body, in the scope that its template arguments need.
    pub fn find_definition(&mut self, function: FunctionId) -> Option<Declaration> {
        let info = self.functions.info[function].clone();
        let has_body =
            |declaration: &Declaration| matches!(declaration.declarator.init, Initializer::Body(_));
        let own = Some(info.declaration).filter(|own| has_body(own) || self.closure_of(function).is_some());
        let Some((set, _, arguments)) = info.instance else { return own };
        let siblings: Vec<_> = self.functions.sets[set]
            .declarations
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, sibling)| has_body(sibling))
            .collect();
        let is_same = |this: &Self, other| {
            let (a, b) = (this.signature(function), this.signature(other));
            a.parameters == b.parameters && (a.result == b.result || info.deduces_result)
        };
        for &(_, sibling) in
            siblings.iter().filter(|(_, sibling)| sibling.template.is_some_and(|list| list.is_empty()))
        {
            let written =
                sibling.declarator.name.and_then(|path| self.last_segment(path).args).unwrap_or_default();
            let written =
                self.quietly(|this| this.elsewhere(sibling.scope, |this| this.template_arguments(written)));
            if written.is_some_and(|written| {
                written.iter().zip(&flatten(&arguments)).all(|(a, b)| a.agrees_with(b))
            }) {
                let specialization = self.new_function(sibling);
                if is_same(self, specialization) {
                    return Some(sibling);
                }
            }
        }
        own.or_else(|| {
            siblings.iter().find_map(|&(index, sibling)| {
                sibling.template.filter(|list| list.len() == arguments.len())?;
                let twin = self.instantiate_function(
                    set,
                    index as u32,
                    arguments.iter().cloned().map(Some).collect(),
                    Vec::new(),
                )?;
                is_same(self, twin).then(|| self.functions.info[twin].declaration)
            })
        })
    }

    /// Adds to a class the members that are defined outside its braces.
    pub fn declare_outside_members(&mut self, record: RecordId) {
        let (Some(ident), Some(scope)) = (self.classes[record].ident, self.classes[record].scope) else {
            return;
        };
        let classes = self.scopes.chain(scope).filter_map(|scope| match self.scopes[scope].kind {
            ScopeKind::Class(class) => self.classes[class].ident,
            _ => None,
        });
        let namespace = self.scopes.namespace(scope);
        let entries = classes.flat_map(|class| self.unit.index.entries(namespace, class.name));
        let items: Vec<_> = entries
            .filter(|entry| entry.kind == EntryKind::MemberDefinition)
            .map(|entry| entry.item)
            .collect();
        for item in items {
            // One that cannot be understood leaves its member undefined, which matters only if it is used.
            self.quietly(|this| {
                let mut decl = this.parse_item(item);
                let mut templates = Vec::new();
                while let DeclKind::Template { params, decl: inner } = this.node(decl).kind {
                    templates.push(params);
                    decl = inner;
                }
                let DeclKind::Simple { specifiers, declarators, .. } = this.node(decl).kind else {
                    return None;
                };
                let declarator = *this.unit.ast[declarators].first()?;
                let &[.., class, member] = &this.nodes(declarator.name?.segments)[..] else { return None };
                (class.ident.name == ident.name).then_some(())?;
                let scope = this.member_scope(record, class.args, &mut templates)?;
                let declaration = Declaration {
                    scope,
                    ident: member.ident,
                    specifiers,
                    declarator,
                    template: templates.pop(),
                };
                this.add_outside_member(record, declaration)
            });
        }
    }

    /// The scope of a definition outside a class, if it is meant for this instance. Takes the parameters of
    /// the class out of `templates`.
    fn member_scope(
        &mut self,
        record: RecordId,
        written: Option<ast::List<TemplateArg>>,
        templates: &mut Vec<Parameters>,
    ) -> Option<ScopeId> {
        let scope = self.classes[record].scope?;
        let Some(Instance { template, arguments, is_specialized }) = self.classes[record].instance.clone()
        else {
            return Some(scope);
        };
        let parameters = if templates.is_empty() { ast::List::EMPTY } else { templates.remove(0) };
        let primary = self.templates.all[template].patterns[0];
        let pattern = Pattern { scope, parameters, arguments: written, ..primary };
        let is_general = self.is_pattern_general(template, pattern);
        (is_general != is_specialized || parameters.is_empty())
            .then(|| self.match_pattern(template, pattern, &arguments))?
    }

    /// Whether a pattern fits any arguments at all.
    fn is_pattern_general(&mut self, template: TemplateId, pattern: Pattern) -> bool {
        let unknowns: Vec<_> = self
            .unknowns(self.templates.all[template].patterns[0].parameters)
            .into_iter()
            .flatten()
            .collect();
        let arguments =
            self.quietly(|this| this.complete_arguments(template, &flatten(&unknowns), Span::NONE));
        !pattern.parameters.is_empty()
            && arguments.is_none_or(|arguments| self.match_pattern(template, pattern, &arguments).is_some())
    }

    fn add_outside_member(&mut self, record: RecordId, mut declaration: Declaration) -> Option<()> {
        match self.find_in(self.classes[record].scope?, declaration.ident.name, Space::Ordinary)? {
            Entity::Functions(set) => {
                let declarations = &mut self.functions.sets[set].declarations;
                // Only the declaration inside the class says `static`.
                if declarations.iter().all(|inside| inside.is(Specifiers::STATIC)) {
                    declaration.specifiers |= Specifiers::STATIC;
                }
                declarations.push(declaration);
            }
            Entity::Deferred(variable) => self.add_definition(variable, declaration),
            _ => {}
        }
        Some(())
    }
}
