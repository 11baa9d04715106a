//! Templates and their arguments. No type here depends on a parameter: a template stays syntax, and is
//! checked anew for each instance, in a scope that binds the parameters.

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use kc_diagnostics::Span;
use kc_syntax::ast::{self, Ident, Segment, TemplateArg, TemplateParam, TemplateParamKind, TypeKind};
use rustc_hash::FxHashMap;

use crate::checker::Checker;
use crate::decl::function::OverloadsId;
use crate::decl::{Declaration, Parameters};
use crate::report::FailureId;
use crate::scope::{Entity, ScopeId, ScopeKind, Space};
use crate::show::LONGEST_NAME;
use crate::tree::ids;
use crate::{ExprKind, FunctionId, TypeId, codes};

ids! {
    /// A template of a class, an alias or a variable.
    TemplateId;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Argument {
    Type(TypeId),
    Int(i128, TypeId),
    Function(FunctionId),
    /// A name of several functions, until a parameter's type chooses one.
    Overloads(OverloadsId),
    Template(TemplateId),
    Pack(Arguments),
}

pub(crate) type Arguments = Rc<[Argument]>;

impl Argument {
    /// Whether two arguments are the same once they are converted to one parameter's type.
    pub fn agrees_with(&self, other: &Argument) -> bool {
        self == other || matches!((self, other), (Argument::Int(a, _), Argument::Int(b, _)) if a == b)
    }
}

/// The arguments, with the elements of each pack in its place.
pub(crate) fn flatten(arguments: &[Argument]) -> Vec<Argument> {
    fn elements(argument: &Argument) -> &[Argument] {
        if let Argument::Pack(pack) = argument { pack } else { std::slice::from_ref(argument) }
    }
    arguments.iter().flat_map(elements).cloned().collect()
}

/// What a class is an instance of.
#[derive(Clone)]
pub(crate) struct Instance {
    pub template: TemplateId,
    /// Flat, and with defaults filled in.
    pub arguments: Arguments,
    /// Whether its definition is that of a specialisation; known once it is complete.
    pub is_specialized: bool,
}

pub(crate) struct Template {
    pub ident: Ident,
    /// Never empty. The first is not a specialisation.
    pub patterns: Vec<Pattern>,
}

/// One declaration of a template, or of a specialisation of it.
#[derive(Clone, Copy)]
pub(crate) struct Pattern {
    pub scope: ScopeId,
    pub parameters: Parameters,
    /// The arguments that a specialisation is for.
    pub arguments: Option<ast::List<TemplateArg>>,
    pub subject: Subject,
}

#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Class(ast::RecordId),
    /// An alias or a variable.
    Other(Declaration),
}

#[derive(Default)]
pub(crate) struct Templates {
    pub all: PrimaryMap<TemplateId, Template>,
    pub instances: FxHashMap<(TemplateId, Arguments), (Entity, Option<FailureId>)>,
    pub functions: FxHashMap<(OverloadsId, u32, Arguments), FunctionId>,
    /// How often lookup has found a template's parameter: code that leaves it alone depends on none.
    pub parameter_uses: u64,
    /// A limit has been reported, and nothing more is instantiated.
    pub is_exhausted: bool,
}

impl Checker<'_> {
    pub fn declare_class_template(&mut self, base: ast::TypeId, parameters: Parameters) {
        if let TypeKind::Record(record) = self.node(base).kind
            && let Some(name) = self.node(record).name
        {
            self.add_pattern(name, Space::Tag, parameters, Subject::Class(record));
        }
    }

    pub fn declare_other_template(&mut self, declaration: Declaration, parameters: Parameters) {
        if let Some(name) = declaration.declarator.name {
            self.add_pattern(name, Space::Ordinary, parameters, Subject::Other(declaration));
        }
    }

    fn add_pattern(&mut self, name: ast::Path, space: Space, parameters: Parameters, subject: Subject) {
        let (scope, Segment { ident, args }) = (self.context.scope, self.last_segment(name));
        let pattern = Pattern { scope, parameters, arguments: args, subject };
        let home = self.declared_in(name).unwrap_or(scope);
        match (self.scopes.get(home, ident.name, space), args) {
            (Some((Entity::Template(template), _)), _) => self.templates.all[template].patterns.push(pattern),
            (_, Some(_)) => self.error(
                codes::TEMPLATE_ARGUMENTS,
                ident.span,
                format!("`{}` is not a template", self.text(ident.name)),
            ),
            (_, None) => {
                let template = self.templates.all.push(Template { ident, patterns: vec![pattern] });
                self.define(ident, space, Entity::Template(template));
            }
        }
    }

    /// Evaluates arguments as they are written, before any parameter is known.
    pub fn template_arguments(&mut self, list: ast::List<TemplateArg>) -> Option<Vec<Argument>> {
        let mut arguments = Vec::with_capacity(list.len());
        for written in self.nodes(list) {
            match self.expansion_of(written) {
                Some((pattern, span)) => {
                    arguments.extend(self.expand(span, |this| this.template_argument(pattern)))
                }
                None => arguments.push(self.template_argument(written)),
            }
        }
        arguments.into_iter().collect()
    }

    /// The pattern of an argument that ends in `...`.
    pub fn expansion_of(&self, written: TemplateArg) -> Option<(TemplateArg, Span)> {
        match written {
            TemplateArg::Type(ty) if let TypeKind::PackExpansion(pattern) = self.node(ty).kind => {
                Some((TemplateArg::Type(pattern), self.node(ty).span))
            }
            TemplateArg::Expr(expr) if let ast::ExprKind::PackExpansion(pattern) = self.node(expr).kind => {
                Some((TemplateArg::Expr(pattern), self.node(expr).span))
            }
            _ => None,
        }
    }

    fn template_argument(&mut self, written: TemplateArg) -> Option<Argument> {
        // The parser cannot always tell what a name is, so one is looked up whichever way it came.
        let (entity, segment) = match written {
            TemplateArg::Type(ty) => match self.node(ty) {
                ast::Type { kind: TypeKind::Named(path), qualifiers, .. } if qualifiers.is_empty() => {
                    (self.lookup_path(path), self.last_segment(path))
                }
                _ => {
                    return Some(self.resolve_type_here(ty).0)
                        .filter(|ty| !ty.is_error())
                        .map(Argument::Type);
                }
            },
            TemplateArg::Expr(expr) => match self.node(expr) {
                ast::Expr { kind: ast::ExprKind::Path(path), .. } => {
                    (self.lookup_path(path), self.last_segment(path))
                }
                ast::Expr { kind: ast::ExprKind::Name(name), span } => {
                    let ident = Ident { name, span };
                    (self.lookup(None, ident), Segment { ident, args: None })
                }
                _ => {
                    let operand = self.operand(expr);
                    return self.value_argument(operand);
                }
            },
        };
        let operand = match entity {
            Entity::Type(ty) => return (!ty.is_error()).then_some(Argument::Type(ty)),
            Entity::Template(template) => return Some(Argument::Template(template)),
            Entity::Functions(set) => match self.function_name(set, segment) {
                crate::init::Source::Operand(function) => function,
                _ => return Some(Argument::Overloads(set)),
            },
            _ => self.named(entity, segment.ident),
        };
        self.value_argument(operand)
    }

    fn value_argument(&mut self, operand: crate::expr::Operand) -> Option<Argument> {
        let value = self.scalar_value(operand);
        let literal = self.constant(value, "a template argument")?;
        match self.program.exprs[literal].kind {
            ExprKind::Function(function) => Some(Argument::Function(function)),
            ExprKind::Float(_) => {
                self.unsupported(self.span_of(literal), "a floating template argument");
                None
            }
            _ => Some(Argument::Int(self.exact_value(literal)?, self.type_of(literal))),
        }
    }

    /// Gives flat arguments to parameters in order; a pack takes all that are left. `None` if some are over.
    pub fn distribute_arguments(
        &self,
        parameters: Parameters,
        mut arguments: &[Argument],
    ) -> Option<Vec<Option<Argument>>> {
        let mut take = |parameter: &TemplateParam| match parameter.is_pack {
            true => Some(std::mem::take(&mut arguments))
                .filter(|rest| !rest.is_empty())
                .map(|rest| Argument::Pack(rest.into())),
            false => arguments.split_off_first().cloned(),
        };
        let given = self.unit.ast[parameters].iter().map(&mut take).collect();
        arguments.is_empty().then_some(given)
    }

    /// Opens a scope in `outer` that binds each parameter to its argument, or else to its default. Returns
    /// the scope, and the arguments as converted.
    pub fn bind_arguments(
        &mut self,
        outer: ScopeId,
        parameters: Parameters,
        given: Vec<Option<Argument>>,
        span: Span,
    ) -> Option<(ScopeId, Vec<Argument>)> {
        let (scope, parameters) = (self.scopes.open(outer, ScopeKind::Template), self.nodes(parameters));
        let arguments = self.elsewhere(scope, |this| {
            let bind = |(index, (parameter, given)): (usize, (TemplateParam, Option<Argument>))| {
                let name = |this: &Self| match parameter.ident {
                    Some(ident) => format!("template parameter `{}`", this.text(ident.name)),
                    None => format!("template parameter {}", index + 1),
                };
                let argument = match (given, parameter.default) {
                    (Some(given), _) => given,
                    (None, _) if parameter.is_pack => Argument::Pack(Rc::new([])),
                    (None, Some(default)) => this.nested(span, |this| this.template_argument(default))??,
                    (None, None) => {
                        this.error(
                            codes::TEMPLATE_ARGUMENTS,
                            span,
                            format!("the argument for {} is missing", name(this)),
                        );
                        return None;
                    }
                };
                let argument = this.convert_argument(argument, parameter.kind, span, &name)?;
                if let Some(ident) = parameter.ident {
                    let entity = this.argument_entity(&argument, ident.span);
                    this.scopes.bind(scope, ident, Space::Ordinary, entity);
                }
                Some(argument)
            };
            parameters.into_iter().zip(given).enumerate().map(bind).collect::<Option<Vec<_>>>()
        })?;
        Some((scope, arguments))
    }

    fn convert_argument(
        &mut self,
        argument: Argument,
        kind: TemplateParamKind,
        span: Span,
        name: &impl Fn(&Self) -> String,
    ) -> Option<Argument> {
        let wanted = match (kind, &argument) {
            (_, Argument::Pack(elements)) => {
                return elements
                    .iter()
                    .map(|element| self.convert_argument(element.clone(), kind, span, name))
                    .collect::<Option<_>>()
                    .map(Argument::Pack);
            }
            (TemplateParamKind::Type, Argument::Type(_))
            | (TemplateParamKind::Template, Argument::Template(_)) => return Some(argument),
            (TemplateParamKind::Value(ty), Argument::Int(..) | Argument::Function(_))
                if self.has_auto(ty) =>
            {
                return Some(argument);
            }
            (TemplateParamKind::Value(ty), _) => {
                let ty = self.resolve_type(ty);
                let ty = self.program.types.decay(self.types().without_reference(ty));
                let converted = match argument {
                    _ if ty.is_error() => return None,
                    Argument::Int(value, _) if ty == TypeId::BOOL => {
                        Some(Argument::Int((value != 0).into(), ty))
                    }
                    Argument::Int(0, _) if self.types().target(ty).is_some() => Some(Argument::Int(0, ty)),
                    Argument::Int(value, _) => self
                        .types()
                        .integer(ty)
                        .filter(|kind| kind.holds(value))
                        .map(|_| Argument::Int(value, ty)),
                    Argument::Function(function) => (self.types().target(ty)
                        == Some(self.program.functions[function].ty))
                    .then_some(Argument::Function(function)),
                    Argument::Overloads(set) => {
                        let segment =
                            Segment { ident: Ident { name: kc_syntax::Symbol::EMPTY, span }, args: None };
                        self.pick_overload(set, segment, ty).map(Argument::Function)
                    }
                    _ => None,
                };
                if converted.is_some() {
                    return converted;
                }
                format!("a constant of type `{}`", self.show(ty))
            }
            (TemplateParamKind::Type, _) => "a type".to_owned(),
            (TemplateParamKind::Template, _) => "a template".to_owned(),
        };
        self.error(
            codes::TEMPLATE_ARGUMENTS,
            span,
            format!("{} needs {wanted}, not `{}`", name(self), self.show_argument(&argument)),
        );
        None
    }

    fn argument_entity(&mut self, argument: &Argument, span: Span) -> Entity {
        match *argument {
            Argument::Type(ty) => Entity::Type(ty),
            Argument::Int(value, ty) => Entity::Constant(self.int(value as u64, ty, span)),
            Argument::Function(function) => Entity::Constant(self.function_operand(function, span).expr),
            Argument::Overloads(set) => Entity::Functions(set),
            Argument::Template(template) => Entity::Template(template),
            Argument::Pack(ref elements) => {
                let elements = elements.iter().map(|element| self.argument_entity(element, span)).collect();
                Entity::Pack(self.scopes.packs.push(elements))
            }
        }
    }

    fn show_argument(&self, argument: &Argument) -> String {
        match *argument {
            Argument::Type(ty) => self.show(ty),
            Argument::Int(value, TypeId::BOOL) => (value != 0).to_string(),
            Argument::Int(value, _) => value.to_string(),
            Argument::Function(function) => self.program.functions[function].name.clone(),
            Argument::Template(template) => self.text(self.templates.all[template].ident.name).to_owned(),
            Argument::Overloads(_) | Argument::Pack(_) => "…".to_owned(),
        }
    }

    /// `name<arguments>`, as a person would write it.
    pub fn instance_name(&self, name: &str, arguments: &[Argument]) -> String {
        let list = flatten(arguments)
            .iter()
            .map(|argument| self.show_argument(argument))
            .collect::<Vec<_>>()
            .join(",");
        format!("{name}<{}>", if list.len() > LONGEST_NAME { "…" } else { &list })
    }
}
