//! Deduces template arguments and `auto` (C++17 17.8.2), by walking a type as written beside an actual one.
//!
//! Deduction only gathers values, and fails only when two disagree. Whether they really fit is found by
//! substituting them, and converting or comparing.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::Symbol;
use kc_syntax::ast::{self, Initializer, TemplateArg, TemplateParam, TemplateParamKind, TypeKind};
use smallvec::SmallVec;

use super::template::{Argument, Instance, Subject, TemplateId, flatten};
use crate::checker::{Checker, with_stack};
use crate::decl::function::OverloadsId;
use crate::decl::{Declaration, Parameters};
use crate::expr::{Category, Operand};
use crate::init::Source;
use crate::scope::{Entity, ScopeId, Space};
use crate::{FunctionId, Length, Type, TypeId, codes};

struct Deduction {
    /// Where the pattern is written.
    scope: ScopeId,
    parameters: SmallVec<[TemplateParam; 4]>,
    values: Vec<Option<Argument>>,
    /// How many of the first values were given, and so are not deduced.
    explicit: usize,
    auto: Option<TypeId>,
    is_consistent: bool,
}

impl Deduction {
    fn position(&self, name: Symbol) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.ident.is_some_and(|ident| ident.name == name))
    }

    fn set(&mut self, name: Symbol, value: Argument) {
        if let Some(index) = self.position(name).filter(|&index| index >= self.explicit) {
            self.is_consistent &= self.values[index].get_or_insert_with(|| value.clone()).agrees_with(&value);
        }
    }

    fn finish(self) -> Option<Vec<Option<Argument>>> {
        self.is_consistent.then_some(self.values)
    }
}

impl Checker<'_> {
    fn deduction(&self, scope: ScopeId, parameters: Parameters, explicit: &[Argument]) -> Option<Deduction> {
        let values = self.distribute_arguments(parameters, explicit)?;
        let explicit = values.iter().flatten().count();
        Some(Deduction {
            scope,
            parameters: self.nodes(parameters),
            values,
            explicit,
            auto: None,
            is_consistent: true,
        })
    }

    fn function_deduction(
        &self,
        set: OverloadsId,
        index: u32,
        explicit: &[Argument],
    ) -> Option<(Declaration, Deduction)> {
        let declaration = self.functions.sets[set].declarations[index as usize];
        Some((
            declaration,
            self.deduction(declaration.scope, declaration.template.unwrap_or_default(), explicit)?,
        ))
    }

    /// The instance of a function template that a call asks for.
    pub fn deduce_call(
        &mut self,
        set: OverloadsId,
        index: u32,
        explicit: &[Argument],
        arguments: &[Source],
    ) -> Option<FunctionId> {
        let (declaration, mut deduction) = self.function_deduction(set, index, explicit)?;
        let mut autos = Vec::new();
        let deduce = |this: &mut Self, deduction: &mut Deduction, pattern, argument: &Source| {
            if let Source::Operand(operand) = *argument {
                this.deduce_operand(deduction, pattern, operand);
            }
        };
        for (position, parameter) in self.nodes(self.parameters_of(&declaration)).into_iter().enumerate() {
            if let TypeKind::PackExpansion(pattern) = self.node(parameter.ty).kind {
                let rest = arguments.get(position..).unwrap_or_default();
                self.deduce_pack(&mut deduction, rest, |this, deduction, argument| {
                    deduce(this, deduction, pattern, argument)
                });
            } else if let Some(argument) = arguments.get(position) {
                deduce(self, &mut deduction, parameter.ty, argument);
                autos.extend(deduction.auto.take().map(|ty| (position, ty)));
            }
        }
        self.instantiate_function(set, index, deduction.finish()?, autos)
    }

    /// The instance that explicit arguments name, with a function type to deduce the others from.
    pub fn deduce_from_type(
        &mut self,
        set: OverloadsId,
        index: u32,
        explicit: &[Argument],
        ty: Option<TypeId>,
    ) -> Option<FunctionId> {
        let (declaration, mut deduction) = self.function_deduction(set, index, explicit)?;
        ty.into_iter().for_each(|ty| self.deduce_type(&mut deduction, declaration.declarator.ty, ty));
        self.instantiate_function(set, index, deduction.finish()?, Vec::new())
    }

    /// The instance of `template <…> operator T` that gives a `to`.
    pub fn deduce_conversion(&mut self, set: OverloadsId, index: u32, to: TypeId) -> Option<FunctionId> {
        let (declaration, mut deduction) = self.function_deduction(set, index, &[])?;
        let TypeKind::Function { result, .. } = self.node(declaration.declarator.ty).kind else {
            return None;
        };
        self.deduce_type(
            &mut deduction,
            self.without_written_reference(result),
            self.types().without_reference(to).unqualified(),
        );
        self.instantiate_function(set, index, deduction.finish()?, Vec::new())
    }

    /// The values of a specialisation's parameters that would make its arguments the actual ones.
    pub fn deduce_pattern(
        &mut self,
        scope: ScopeId,
        parameters: Parameters,
        written: ast::List<TemplateArg>,
        actual: &[Argument],
    ) -> Option<Vec<Option<Argument>>> {
        let mut deduction = self.deduction(scope, parameters, &[])?;
        self.deduce_arguments(&mut deduction, written, actual);
        deduction.finish()
    }

    /// The type that a declarator with `auto` has for this initial value.
    pub fn deduce_auto(&mut self, written: ast::TypeId, operand: Operand) -> TypeId {
        let Some(mut deduction) = self.deduction(self.context.scope, ast::List::EMPTY, &[]) else {
            return TypeId::ERROR;
        };
        self.deduce_operand(&mut deduction, written, operand);
        match deduction.auto {
            _ if operand.ty.is_error() => TypeId::ERROR,
            None => self.invalid(
                self.node(written).span,
                format!("`auto` cannot be deduced from `{}`", self.show(operand.ty)),
            ),
            auto => self.with_auto(auto, |this| this.resolve_type(written)),
        }
    }

    /// The type of a variable that is declared with `auto`, and its initialiser, which had to be checked.
    pub fn deduce_variable(&mut self, declarator: &ast::Declarator) -> (TypeId, Source) {
        let values: SmallVec<[_; 4]> = match declarator.init {
            Initializer::Value(list) if let ast::ExprKind::InitList(_) = self.node(list).kind => {
                self.list_items(list).iter().map(|item| item.value).collect()
            }
            Initializer::Value(value) => SmallVec::from_slice(&[value]),
            Initializer::Arguments(list) => self.nodes(list),
            _ => SmallVec::new(),
        };
        let [value] = values[..] else {
            self.bad_initializer(declarator.span, "a variable of type `auto` needs one initial value");
            return (TypeId::ERROR, Source::Default);
        };
        let operand = self.operand(value);
        (self.deduce_auto(declarator.ty, operand), Source::Operand(operand))
    }

    /// The class template that a type names without giving it arguments.
    pub fn bare_template(&mut self, written: ast::TypeId) -> Option<TemplateId> {
        let TypeKind::Named(path) = self.node(written).kind else { return None };
        if !self.is_cxx || self.last_segment(path).args.is_some() {
            return None;
        }
        let Entity::Template(template) = self.quietly(|this| Some(this.lookup_path(path)))? else {
            return None;
        };
        Some(template)
    }

    /// Makes an object of the instance that a constructor's arguments call for (C++17 16.3.1.8).
    pub fn deduce_class(&mut self, template: TemplateId, written: ast::TypeId, init: Source) -> Operand {
        let (mut arguments, span) = (Vec::new(), self.node(written).span);
        match init {
            Source::Arguments(list) => arguments = self.arguments(list),
            Source::List(list) | Source::Unchecked(list)
                if let ast::ExprKind::InitList(_) = self.node(list).kind =>
            {
                self.list_items(list).iter().for_each(|item| self.push_sources(item.value, &mut arguments));
            }
            Source::Unchecked(value) => arguments.push(self.source(value)),
            _ => {}
        }
        let ident = ast::Ident { span, ..self.templates.all[template].ident };
        let mut choices = self.class_arguments(template, &arguments);
        choices.dedup();
        let [given] = &choices[..] else {
            let name = self.text(ident.name);
            let message = format!("the arguments of the template `{name}` cannot be deduced here");
            let error = Diagnostic::error(codes::TEMPLATE_ARGUMENTS, span, message);
            self.report(error.with_help(format!("write them out, as in `{name}<float>`")));
            return self.error_operand(span);
        };
        let entity = self.instantiate(template, given, ident);
        let ty = self.expect_type(entity, ident);
        self.new_object(ty, span, |this, place, steps| this.initialize_from(place, arguments, steps))
    }

    /// The template arguments that each constructor of a class template deduces; or those of a lone original.
    fn class_arguments(&mut self, template: TemplateId, arguments: &[Source]) -> Vec<Vec<Argument>> {
        if let [Source::Operand(original)] = arguments
            && let Some(instance) =
                self.types().record(original.ty).and_then(|it| self.classes[it].instance.as_ref())
            && instance.template == template
        {
            return vec![instance.arguments.to_vec()];
        }
        let mut choices = Vec::new();
        for pattern in self.templates.all[template].patterns.clone() {
            let (Subject::Class(record), None) = (pattern.subject, pattern.arguments) else { continue };
            for member in self.nodes(self.node(record).members.unwrap_or_default()) {
                choices.extend(self.constructor_parameters(member, arguments.len()).and_then(|parameters| {
                    let mut deduction = self.deduction(pattern.scope, pattern.parameters, &[])?;
                    for (parameter, argument) in self.nodes(parameters).into_iter().zip(arguments) {
                        let Source::Operand(operand) = *argument else { continue };
                        self.deduce_operand(&mut deduction, parameter.ty, operand);
                    }
                    let given = deduction.finish()?;
                    self.quietly(|this| {
                        this.bind_arguments(pattern.scope, pattern.parameters, given, Span::NONE)
                    })
                    .map(|(_, bound)| flatten(&bound))
                }));
            }
        }
        choices
    }

    /// The parameters of a member, if it is a constructor that takes so many arguments.
    fn constructor_parameters(&self, member: ast::DeclId, count: usize) -> Option<ast::List<ast::Param>> {
        let ast::DeclKind::Simple { declarators, .. } = self.node(member).kind else { return None };
        let declarator = self.unit.ast[declarators].first()?;
        let TypeKind::Function { params, .. } = self.node(declarator.ty).kind else { return None };
        let needed = self.unit.ast[params].iter().filter(|parameter| parameter.default.is_none()).count();
        let is_constructor = self.last_segment(declarator.name?).ident.name == Symbol::CONSTRUCTOR;
        (is_constructor && (needed..=params.len()).contains(&count)).then_some(params)
    }

    pub fn has_auto_parameters(&self, declaration: &Declaration) -> bool {
        self.unit.ast[self.parameters_of(declaration)].iter().any(|parameter| self.has_auto(parameter.ty))
    }

    /// The name, which no program can spell, of the template parameter that an `auto` parameter implies.
    pub fn auto_name(&mut self, position: usize) -> Symbol {
        self.unit.names.intern(&format!("auto {position}"))
    }

    /// What `auto` stands for in a parameter of the present instance.
    pub fn auto_parameter(&mut self, position: usize, written: ast::TypeId) -> Option<TypeId> {
        let name = self.has_auto(written).then(|| self.auto_name(position))?;
        if let Some(Entity::Type(ty)) = self.find(name, Space::Ordinary) { Some(ty) } else { None }
    }

    fn without_written_reference(&self, written: ast::TypeId) -> ast::TypeId {
        if let TypeKind::Reference { to, .. } = self.node(written).kind { to } else { written }
    }

    /// Deduces from an argument, which decays unless the parameter is a reference.
    fn deduce_operand(&mut self, deduction: &mut Deduction, pattern: ast::TypeId, operand: Operand) {
        let (pattern, actual) = match self.node(pattern).kind {
            TypeKind::Reference { to, rvalue } => {
                let is_bare = self.node(to).qualifiers.is_empty()
                    && (self.bare_name(TemplateArg::Type(to)).is_some()
                        || matches!(self.node(to).kind, TypeKind::Auto));
                let forwards = rvalue && is_bare && operand.category == Category::Lvalue;
                (to, if forwards { self.program.types.reference_to(operand.ty, false) } else { operand.ty })
            }
            _ => (pattern, self.program.types.decay(operand.ty)),
        };
        match (self.node(pattern).kind, self.types().target(actual)) {
            // The parameter decays too.
            (TypeKind::Array { element, .. }, Some(target)) => self.deduce_type(deduction, element, target),
            (TypeKind::Function { .. }, Some(target)) => self.deduce_type(deduction, pattern, target),
            _ => self.deduce_type(deduction, pattern, actual),
        }
    }

    fn deduce_type(&mut self, deduction: &mut Deduction, pattern: ast::TypeId, actual: TypeId) {
        let ast::Type { kind, qualifiers, .. } = self.node(pattern);
        let rest = actual.without(qualifiers.into());
        with_stack(|| match (kind, self.kind(actual)) {
            (TypeKind::Auto, _) => deduction.auto = Some(rest),
            (TypeKind::Named(_), _) if let Some(name) = self.bare_name(TemplateArg::Type(pattern)) => {
                deduction.set(name, Argument::Type(rest))
            }
            (TypeKind::Named(path), _) => self.deduce_instance(deduction, path, actual),
            (TypeKind::Pointer(to), Type::Pointer(target)) => self.deduce_type(deduction, to, target),
            (TypeKind::Reference { to, .. }, Type::Reference(target) | Type::RvalueReference(target)) => {
                self.deduce_type(deduction, to, target)
            }
            (TypeKind::Array { element, len }, Type::Array(target, length)) => {
                self.deduce_type(deduction, element, target.with(actual.qualifiers()));
                if let (Some(len), Length::Fixed(length)) = (len, length) {
                    self.deduce_argument(
                        deduction,
                        TemplateArg::Expr(len),
                        &Argument::Int(length.into(), TypeId::UNSIGNED_LONG),
                    );
                }
            }
            (TypeKind::Function { result, params, .. }, Type::Function(signature)) => {
                let signature = self.types()[signature].clone();
                self.deduce_type(deduction, result, signature.result);
                let written: Vec<_> =
                    self.unit.ast[params].iter().map(|parameter| TemplateArg::Type(parameter.ty)).collect();
                self.deduce_each(
                    deduction,
                    &written,
                    &signature.parameters.iter().map(|&ty| Argument::Type(ty)).collect::<Vec<_>>(),
                );
            }
            _ => {}
        });
    }

    /// Deduces from `Name<…>`: a class template, a base that is one, or an alias.
    fn deduce_instance(&mut self, deduction: &mut Deduction, path: ast::Path, actual: TypeId) {
        let ast::Segment { ident, args: Some(written) } = self.last_segment(path) else { return };
        let mut instances = Vec::new();
        if let Some(record) = self.types().record(actual) {
            instances.extend(self.classes[record].instance.clone());
            if instances.first().is_none_or(|own| self.templates.all[own.template].ident.name != ident.name) {
                self.complete_class(record);
                instances.extend(
                    self.classes[record]
                        .bases
                        .iter()
                        .filter_map(|&(base, _)| self.classes[base].instance.clone()),
                );
            }
        }
        let is_parameter = deduction.position(ident.name).is_some();
        if let Some(Instance { template, arguments, .. }) = instances
            .into_iter()
            .find(|instance| is_parameter || self.templates.all[instance.template].ident.name == ident.name)
        {
            deduction.set(ident.name, Argument::Template(template));
            return self.deduce_arguments(deduction, written, &arguments);
        }
        let entity = self.quietly(|this| {
            this.elsewhere(deduction.scope, |this| {
                let qualifier = this.qualifier(path);
                Some(this.lookup(qualifier, ident))
            })
        });
        if let Some(Entity::Template(template)) = entity
            && let pattern = self.templates.all[template].patterns[0]
            && let Subject::Other(alias) = pattern.subject
            && let Some(mut inner) = self.deduction(pattern.scope, pattern.parameters, &[])
        {
            self.nested(ident.span, |this| this.deduce_type(&mut inner, alias.declarator.ty, actual));
            let written = self.nodes(written);
            for (position, value) in inner.values.iter().enumerate().take(written.len()) {
                match value {
                    Some(Argument::Pack(pack)) => self.deduce_each(deduction, &written[position..], pack),
                    Some(value) => self.deduce_argument(deduction, written[position], value),
                    None => {}
                }
            }
        }
    }

    fn deduce_arguments(
        &mut self,
        deduction: &mut Deduction,
        written: ast::List<TemplateArg>,
        actual: &[Argument],
    ) {
        self.deduce_each(deduction, &self.nodes(written), actual);
    }

    fn deduce_each(&mut self, deduction: &mut Deduction, written: &[TemplateArg], actual: &[Argument]) {
        for (position, &written) in written.iter().enumerate() {
            match (self.expansion_of(written), actual.get(position..).unwrap_or_default()) {
                (Some((pattern, _)), rest) => {
                    self.deduce_pack(deduction, rest, |this, deduction, argument| {
                        this.deduce_argument(deduction, pattern, argument)
                    })
                }
                (None, [argument, ..]) => self.deduce_argument(deduction, written, argument),
                (None, []) => {}
            }
        }
    }

    fn deduce_argument(&mut self, deduction: &mut Deduction, written: TemplateArg, actual: &Argument) {
        match (written, actual) {
            (TemplateArg::Type(pattern), &Argument::Type(ty)) => self.deduce_type(deduction, pattern, ty),
            _ => self.bare_name(written).into_iter().for_each(|name| deduction.set(name, actual.clone())),
        }
    }

    /// Deduces one element of the packs in a pattern from each of `actual`.
    fn deduce_pack<T>(
        &mut self,
        deduction: &mut Deduction,
        actual: &[T],
        mut deduce: impl FnMut(&mut Self, &mut Deduction, &T),
    ) {
        let packs =
            (deduction.explicit..deduction.values.len()).filter(|&index| deduction.parameters[index].is_pack);
        let mut packs: Vec<_> = packs
            .collect::<Vec<_>>()
            .into_iter()
            .map(|index| (index, deduction.values[index].take(), Vec::new()))
            .collect();
        for element in actual {
            deduce(self, deduction, element);
            packs
                .iter_mut()
                .for_each(|(index, _, elements)| elements.extend(deduction.values[*index].take()));
        }
        for (index, earlier, elements) in packs {
            deduction.values[index] =
                if elements.is_empty() { earlier } else { Some(Argument::Pack(elements.into())) };
        }
    }

    /// The one identifier that an argument is, qualifiers aside.
    fn bare_name(&self, written: TemplateArg) -> Option<Symbol> {
        match written {
            TemplateArg::Expr(expr) if let ast::ExprKind::Name(name) = self.node(expr).kind => Some(name),
            TemplateArg::Type(ty) if let TypeKind::Named(path) = self.node(ty).kind => {
                match self.unit.ast[path.segments] {
                    [ast::Segment { ident, args: None }] => Some(ident.name),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// An argument for each parameter that is like no other, to stand for any at all.
    pub fn unknowns(&mut self, parameters: Parameters) -> Vec<Option<Argument>> {
        let parameters = self.nodes(parameters);
        let unknown = |(index, parameter): (usize, TemplateParam)| {
            let argument = match parameter.kind {
                TemplateParamKind::Type => {
                    let record = self.new_record("?".to_owned(), None, false, self.context.scope);
                    Argument::Type(self.record_type(record))
                }
                // Small enough for any integer, and unlikely to be the subject of a specialisation.
                TemplateParamKind::Value(_) => Argument::Int(101 + index as i128, TypeId::INT),
                TemplateParamKind::Template => return None,
            };
            Some(if parameter.is_pack { Argument::Pack([argument].into()) } else { argument })
        };
        parameters.into_iter().enumerate().map(unknown).collect()
    }

    /// Whether one function template takes nothing that another does not (C++17 17.5.6.2).
    pub fn is_as_specialized(&mut self, narrow: (OverloadsId, u32), wide: (OverloadsId, u32)) -> bool {
        let mut compare = || {
            let ((first, _), (second, mut deduction)) = (
                self.function_deduction(narrow.0, narrow.1, &[])?,
                self.function_deduction(wide.0, wide.1, &[])?,
            );
            let unknowns = self.unknowns(first.template?);
            let function = self.instantiate_function(narrow.0, narrow.1, unknowns, Vec::new())?;
            let actual = self.bare_parameters(function);
            let written = self.nodes(self.parameters_of(&second));
            let is_pack = |this: &Self, parameters: &[ast::Param]| {
                parameters
                    .last()
                    .is_some_and(|last| matches!(this.node(last.ty).kind, TypeKind::PackExpansion(_)))
            };
            if is_pack(self, &self.nodes(self.parameters_of(&first))) != is_pack(self, &written) {
                return Some(is_pack(self, &written));
            }
            let written: Vec<_> = written
                .iter()
                .map(|parameter| TemplateArg::Type(self.without_written_reference(parameter.ty)))
                .collect();
            self.deduce_each(
                &mut deduction,
                &written,
                &actual.iter().map(|&ty| Argument::Type(ty)).collect::<Vec<_>>(),
            );
            let given = deduction
                .finish()?
                .into_iter()
                .zip(self.unknowns(second.template?))
                .map(|(value, unknown)| value.or(unknown));
            let other = self.instantiate_function(wide.0, wide.1, given.collect(), Vec::new())?;
            Some(
                self.bare_parameters(other)
                    .iter()
                    .zip(&actual)
                    .all(|(a, b)| a == b || a.is_error() || b.is_error()),
            )
        };
        compare().unwrap_or(false)
    }

    /// The types of a function's parameters, without `this`, references or qualifiers.
    fn bare_parameters(&self, function: FunctionId) -> Vec<TypeId> {
        let parameters =
            self.signature(function).parameters.iter().skip(self.functions.info[function].has_this.into());
        parameters.map(|&ty| self.types().without_reference(ty).unqualified()).collect()
    }
}
