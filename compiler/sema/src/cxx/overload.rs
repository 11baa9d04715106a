//! Overload resolution (C++17 16.3), for calls and for operators.

use std::cmp::Ordering;

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::Symbol;
use kc_syntax::ast::{Ident, Segment, Specifiers};
use smallvec::SmallVec;

use super::template::Argument;
use crate::checker::Checker;
use crate::decl::function::{Candidate, OverloadsId};
use crate::expr::convert::{Level, Rank};
use crate::expr::{Category, Operand};
use crate::init::Source;
use crate::report::count;
use crate::scope::{Entity, Space};
use crate::{FunctionId, RecordId, Type, TypeId, codes};

/// How a call's arguments line up with a candidate's parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// There is no object.
    Plain,
    /// The first argument is the object, which a static member ignores.
    Method,
    /// The first argument is the object of a member, and the first parameter of any other.
    Operator,
    /// The object is not among the arguments.
    Constructor { allows_explicit: bool, allows_user: bool },
}

pub(crate) struct Call {
    /// The name, with any template arguments.
    pub segment: Segment,
    pub form: Form,
    pub arguments: Vec<Source>,
    pub span: Span,
}

/// A function that can take the arguments.
pub(crate) struct Viable {
    pub function: FunctionId,
    /// One for each argument.
    pub ranks: SmallVec<[Rank; 4]>,
}

pub(crate) enum Resolution {
    Best(Viable),
    Ambiguous(FunctionId, FunctionId),
    NoMatch,
}

impl Checker<'_> {
    /// The function that a call means; it is an error if there is not exactly one.
    pub fn choose_function(&mut self, sets: &[OverloadsId], call: &Call) -> Option<FunctionId> {
        let candidates = self.candidates(sets);
        // With no choice to make, calling it finds the precise mistake, if there is one.
        if let ([Candidate::Function(only)], None) = (&candidates[..], call.segment.args)
            && (call.form == Form::Method || call.form == Form::Plain && !self.functions.info[*only].has_this)
        {
            return Some(*only);
        }
        let explicit = match call.segment.args {
            Some(list) => Some(self.template_arguments(list)?),
            None => None,
        };
        if call
            .arguments
            .iter()
            .any(|argument| matches!(argument, Source::Operand(operand) if operand.ty.is_error()))
        {
            return None;
        }
        let resolution = match self.resolve(&candidates, explicit.as_deref(), call) {
            Resolution::Ambiguous(a, b)
                if [a, b].iter().all(|&rival| self.program.functions[rival].is_built_in) =>
            {
                self.resolve_by_common_type(&candidates, call).unwrap_or(Resolution::Ambiguous(a, b))
            }
            resolution => resolution,
        };
        match resolution {
            Resolution::Best(best) => return Some(best.function),
            Resolution::Ambiguous(a, b) => self.report_ambiguity(call, [a, b]),
            Resolution::NoMatch => self.report_no_match(&candidates, call),
        }
        None
    }

    /// The library has one overload for each type, not one for each mix of types. As in C's `<tgmath.h>`,
    /// numbers of mixed types take their common type, and integers that nothing takes become `double`.
    fn resolve_by_common_type(&mut self, candidates: &[Candidate], call: &Call) -> Option<Resolution> {
        let number = |this: &Self, argument: &Source| match *argument {
            Source::Operand(operand) if this.types().is_arithmetic(operand.ty) => Some(operand),
            _ => None,
        };
        let numbers = call.arguments.iter().filter_map(|argument| number(self, argument));
        let common = numbers.fold(TypeId::INT, |common, operand| self.types().common(common, operand.ty));
        [common, TypeId::DOUBLE].into_iter().find_map(|ty| {
            let retyped = |argument| {
                number(self, argument).map_or(*argument, |operand| Source::Operand(Operand { ty, ..operand }))
            };
            let call = Call { arguments: call.arguments.iter().map(retyped).collect(), ..*call };
            Some(self.resolve(candidates, None, &call))
                .filter(|resolution| matches!(resolution, Resolution::Best(_)))
        })
    }

    pub fn resolve(
        &mut self,
        candidates: &[Candidate],
        explicit: Option<&[Argument]>,
        call: &Call,
    ) -> Resolution {
        let mut viable: Vec<_> =
            candidates.iter().filter_map(|&candidate| self.viable(candidate, explicit, call)).collect();
        // Lookup finds the whole file's declarations, but outside a template only earlier ones count.
        let scope = &self.scopes[self.context.scope];
        let is_visible = |viable: &Viable| {
            let declared = self.functions.info[viable.function].first_item;
            scope.is_generic || scope.item.is_none() || declared <= scope.item
        };
        if viable.iter().any(is_visible) {
            viable.retain(is_visible);
        }
        if viable.is_empty() {
            return Resolution::NoMatch;
        }
        let best = (1..viable.len())
            .fold(0, |best, other| if self.is_better(&viable[other], &viable[best]) { other } else { best });
        let rival = (0..viable.len()).find(|&other| {
            viable[other].function != viable[best].function && !self.is_better(&viable[best], &viable[other])
        });
        match rival {
            Some(rival) => Resolution::Ambiguous(viable[best].function, viable[rival].function),
            None => Resolution::Best(viable.swap_remove(best)),
        }
    }

    fn viable(&mut self, candidate: Candidate, explicit: Option<&[Argument]>, call: &Call) -> Option<Viable> {
        let declaration = self.declaration_of(candidate);
        let has_this = self.class_of(&declaration).is_some() && !declaration.is(Specifiers::STATIC);
        let (objects, allows_user) = match call.form {
            Form::Plain if has_this => return None,
            Form::Constructor { allows_explicit: false, .. } if declaration.is(Specifiers::EXPLICIT) => {
                return None;
            }
            Form::Constructor { allows_user, .. } => (0, allows_user),
            Form::Method => (1, true),
            Form::Plain | Form::Operator => (usize::from(has_this), true),
        };
        let (object, arguments) = call.arguments.split_at(objects);
        let function = match candidate {
            Candidate::Function(function) if explicit.is_none() => function,
            Candidate::Function(_) => return None,
            Candidate::Template(set, index) => {
                self.deduce_call(set, index, explicit.unwrap_or_default(), arguments)?
            }
        };
        let (info, signature) = (&self.functions.info[function], self.signature(function));
        let parameters = SmallVec::<[TypeId; 8]>::from_slice(&signature.parameters);
        let (this, parameters) = parameters.split_at(has_this.into());
        let has_enough = arguments.len() >= parameters.len()
            || matches!(info.defaults.get(arguments.len()), Some(Some(_)));
        if info.failure.is_some()
            || !has_enough
            || arguments.len() > parameters.len() && !signature.is_variadic
        {
            return None;
        }
        let mut ranks = SmallVec::new();
        match (object, this) {
            (&[Source::Operand(object)], &[this]) => ranks.push(self.rank_object(object, this)?),
            ([_], _) => ranks.push(Rank::new(Level::Exact, 0)),
            _ => {}
        }
        for (index, &argument) in arguments.iter().enumerate() {
            ranks.push(match parameters.get(index) {
                Some(&parameter) => self.rank(argument, parameter, allows_user)?,
                None => Rank::new(Level::Ellipsis, 0),
            });
        }
        Some(Viable { function, ranks })
    }

    /// How well an object fits a method's `this`. Even a temporary may be one.
    pub fn rank_object(&mut self, object: Operand, this: TypeId) -> Option<Rank> {
        let reference = self.program.types.reference_to(self.types().target(this)?, false);
        self.rank(Source::Operand(Operand { category: Category::Lvalue, ..object }), reference, false)
    }

    fn is_better(&mut self, a: &Viable, b: &Viable) -> bool {
        let orders = || a.ranks.iter().zip(&b.ranks).map(|(&a, &b)| a.compare(b));
        let built_in =
            (self.program.functions[a.function].is_built_in, self.program.functions[b.function].is_built_in);
        match (orders().any(Ordering::is_lt), orders().any(Ordering::is_gt)) {
            // The library may have overloads that CUDA's lacks, and must not make a call ambiguous.
            (true, true) => return built_in == (false, true),
            (false, false) => {}
            (is_better, _) => return is_better,
        }
        let [x, y] = [a, b].map(|viable| self.functions.info[viable.function].clone());
        match (&x.instance, &y.instance) {
            (None, Some(_)) => return true,
            (Some(_), None) => return false,
            _ if built_in.0 != built_in.1 => return built_in.1,
            (&Some((set, i, _)), &Some((other, j, _))) => match (
                self.is_as_specialized((set, i), (other, j)),
                self.is_as_specialized((other, j), (set, i)),
            ) {
                (true, false) => return true,
                (false, true) => return false,
                // These declare one template, and either leads to its definition.
                _ if set == other && self.signature(a.function) == self.signature(b.function) => {
                    return i < j;
                }
                _ => {}
            },
            (None, None) => {}
        }
        // A member hides the one of a base that it is like, and a kernel prefers what is meant for it.
        let height = |class: Option<RecordId>| class.map_or(0, |class| self.classes[class].bases.len());
        (height(x.class), self.side(&x.declaration)) > (height(y.class), self.side(&y.declaration))
    }

    /// The functions that a name stands for outside a call, where a template may have a type to fit.
    pub fn named_functions(
        &mut self,
        set: OverloadsId,
        segment: Segment,
        ty: Option<TypeId>,
    ) -> Vec<FunctionId> {
        let explicit = segment.args.map(|list| self.template_arguments(list));
        let candidates = self.candidates(&[set]);
        let instance = |candidate| match (candidate, &explicit) {
            (Candidate::Function(function), None) => Some(function),
            (Candidate::Function(_), _) | (_, Some(None)) => None,
            (Candidate::Template(set, index), _) => {
                let explicit = explicit.as_ref().and_then(|explicit| explicit.as_deref());
                self.deduce_from_type(set, index, explicit.unwrap_or_default(), ty)
            }
        };
        let mut functions: Vec<_> = candidates.into_iter().filter_map(instance).collect();
        if functions.len() > 1 {
            // A template that is declared and later defined gives the same function twice.
            let is_instance = |function| self.functions.info[function].instance.is_some();
            functions.dedup_by(|&mut a, &mut b| {
                is_instance(a) && is_instance(b) && self.signature(a) == self.signature(b)
            });
            let is_sound = |&function: &FunctionId| self.functions.info[function].failure.is_none();
            if functions.iter().any(is_sound) {
                functions.retain(is_sound);
            }
        }
        functions
    }

    /// The function of an overloaded name that fits a function type, or a pointer to one.
    pub fn pick_overload(&mut self, set: OverloadsId, segment: Segment, to: TypeId) -> Option<FunctionId> {
        let ty = self.types().target(to).unwrap_or(to);
        let functions = self.named_functions(set, segment, Some(ty));
        let fitting = functions.into_iter().filter(|&function| self.program.functions[function].ty == ty);
        fitting.min_by_key(|&function| self.functions.info[function].instance.is_some())
    }

    /// Argument-dependent lookup: the functions of this name beside the arguments' types.
    pub fn associated_functions(&mut self, name: Symbol, arguments: &[Source]) -> Vec<OverloadsId> {
        let mut sets = Vec::new();
        for argument in arguments.iter().filter(|_| self.is_cxx).collect::<SmallVec<[_; 4]>>() {
            let Source::Operand(operand) = argument else { continue };
            let ty = self.types().innermost(self.types().target(operand.ty).unwrap_or(operand.ty));
            let mut scopes = SmallVec::<[_; 4]>::new();
            match self.kind(ty) {
                Type::Enum(id, _) => scopes.push((self.enums[id].scope, None)),
                Type::Record(record) => {
                    self.complete_class(record);
                    let classes = std::iter::once(record)
                        .chain(self.classes[record].bases.iter().map(|&(base, _)| base));
                    scopes
                        .extend(classes.map(|class| (self.classes[class].home, self.classes[class].friends)));
                }
                _ => {}
            }
            for (home, friends) in scopes {
                let friend = friends.and_then(|friends| self.find_in(friends, name, Space::Ordinary));
                let namespace = self.scopes.namespace(home);
                let neighbour = self.quietly(|this| this.find_in_namespace(namespace, name, Space::Ordinary));
                sets.extend([friend, neighbour].into_iter().filter_map(overloads));
            }
        }
        sets
    }

    /// Whether an operand may make an operator a call.
    pub fn is_overloadable(&self, operand: Operand) -> bool {
        self.is_cxx && matches!(self.kind(operand.ty), Type::Record(_) | Type::Enum(..))
    }

    /// Applies an overloaded operator, unless none fits and the built-in one is left to try.
    pub fn overloaded_operator(
        &mut self,
        spelling: &str,
        arguments: Vec<Source>,
        span: Span,
    ) -> Option<Operand> {
        let operands: SmallVec<[Operand; 2]> = arguments
            .iter()
            .filter_map(
                |argument| if let Source::Operand(operand) = *argument { Some(operand) } else { None },
            )
            .collect();
        if operands.iter().any(|operand| operand.ty.is_error()) {
            return Some(self.error_operand(span));
        }
        let name = self.operator_name(spelling);
        let mut sets = Vec::new();
        if let Some(record) = self.types().record(operands[0].ty) {
            self.complete_class(record);
            sets.extend(overloads(self.find_member(record, name, Space::Ordinary)));
        }
        if !matches!(spelling, "=" | "[]" | "->") {
            // The members of the class that this code is in are no candidates.
            let namespace = self.scopes.chain(self.context.scope).last().unwrap_or(self.context.scope);
            for scope in [self.context.scope, namespace] {
                let set = overloads(
                    self.quietly(|this| this.in_scope(scope, |this| this.find(name, Space::Ordinary))),
                );
                let first = set.and_then(|set| self.functions.sets[set].declarations.first());
                sets.extend(set.filter(|_| first.is_none_or(|first| self.class_of(first).is_none())));
            }
            sets.extend(self.associated_functions(name, &arguments));
        }
        let call = Call {
            segment: Segment { ident: Ident { name, span }, args: None },
            form: Form::Operator,
            arguments,
            span,
        };
        let candidates = self.candidates(&sets);
        let resolution = self.resolve(&candidates, None, &call);
        // Where the operands convert to scalars, the built-in operator beats making a class of one of them.
        let has_built_in = |this: &mut Self| {
            let is_assignment = spelling.ends_with('=') && !matches!(spelling, "==" | "!=" | "<=" | ">=");
            !(is_assignment && this.types().record(operands[0].ty).is_some())
                && operands.iter().all(|&operand| {
                    this.types().record(operand.ty).is_none() || this.scalar_conversion(operand).is_some()
                })
        };
        match resolution {
            Resolution::NoMatch => None,
            Resolution::Best(best)
                if best.ranks.iter().any(|rank| rank.level == Level::User) && has_built_in(self) =>
            {
                None
            }
            Resolution::Best(best) => Some(self.call_function(best.function, call)),
            Resolution::Ambiguous(..) if has_built_in(self) => None,
            Resolution::Ambiguous(a, b) => {
                self.report_ambiguity(&call, [a, b]);
                Some(self.error_operand(span))
            }
        }
    }

    /// The call as a person would describe it: `f(int, float *)`.
    fn describe(&self, call: &Call, name: &str) -> String {
        let describe = |argument: &Source| match argument {
            Source::Operand(operand) => self.show(operand.ty),
            Source::Overloads(_, segment) => self.text(segment.ident.name).to_owned(),
            _ => "{…}".to_owned(),
        };
        let arguments: Vec<_> =
            call.arguments.iter().skip((call.form == Form::Method).into()).map(describe).collect();
        format!("{name}({})", arguments.join(", "))
    }

    pub fn report_ambiguity(&mut self, call: &Call, rivals: [FunctionId; 2]) {
        let message =
            format!("the call `{}` is ambiguous", self.describe(call, self.text(call.segment.ident.name)));
        let error = Diagnostic::error(codes::AMBIGUOUS_CALL, call.span, message);
        let error = rivals.into_iter().fold(error, |error, rival| {
            self.with_candidate(error, Candidate::Function(rival), "a candidate")
        });
        self.report(error);
    }

    pub fn report_no_match(&mut self, candidates: &[Candidate], call: &Call) {
        let failure = |candidate: &Candidate| match *candidate {
            Candidate::Function(function) => self.functions.info[function].failure,
            Candidate::Template(..) => None,
        };
        // Nothing else can be meant, so what is wrong with these declarations is the real cause.
        if let Some(failures @ [_, ..]) =
            candidates.iter().map(failure).collect::<Option<Vec<_>>>().as_deref()
        {
            return failures.iter().for_each(|&failure| self.replay(Some(failure)));
        }
        let message = format!(
            "no function matches the call `{}`",
            self.describe(call, self.text(call.segment.ident.name))
        );
        let error = Diagnostic::error(codes::NO_MATCHING_FUNCTION, call.span, message);
        let error = candidates.iter().take(6).fold(error, |error, &candidate| {
            let reason = self.quietly(|this| this.misfit(candidate, call));
            self.with_candidate(error, candidate, reason.as_deref().unwrap_or("a candidate"))
        });
        self.report(error);
    }

    /// Why a candidate cannot take a call's arguments, if that can be said simply.
    fn misfit(&mut self, candidate: Candidate, call: &Call) -> Option<String> {
        let arguments = &call.arguments[usize::from(call.form == Form::Method)..];
        let function = match candidate {
            Candidate::Function(function) => function,
            Candidate::Template(set, index) => {
                let explicit = self.template_arguments(call.segment.args.unwrap_or_default())?;
                match self.deduce_call(set, index, &explicit, arguments) {
                    Some(function) if self.functions.info[function].failure.is_none() => function,
                    _ => return Some("no arguments for this template fit the call".to_owned()),
                }
            }
        };
        let parameters =
            self.signature(function).parameters[self.functions.info[function].has_this.into()..].to_vec();
        let mismatch = (1..)
            .zip(arguments)
            .zip(&parameters)
            .find(|&((_, &argument), &ty)| self.rank(argument, ty, true).is_none());
        match mismatch {
            Some(((position, _), &ty)) => {
                Some(format!("this needs `{}` as argument {position}", self.show(ty)))
            }
            None => (parameters.len() != arguments.len())
                .then(|| format!("this takes {}", count(parameters.len(), "argument"))),
        }
    }

    fn with_candidate(&self, error: Diagnostic, candidate: Candidate, remark: &str) -> Diagnostic {
        let declaration = self.declaration_of(candidate);
        match (candidate, self.is_built_in(declaration.scope)) {
            (_, false) => error.with_label(declaration.ident.span, remark),
            (Candidate::Function(function), true) => error.with_note(format!(
                "a built-in candidate is `{}`",
                self.show(self.program.functions[function].ty)
            )),
            (Candidate::Template(..), true) => error,
        }
    }
}

pub(crate) fn overloads(entity: Option<Entity>) -> Option<OverloadsId> {
    if let Some(Entity::Functions(set)) = entity { Some(set) } else { None }
}
