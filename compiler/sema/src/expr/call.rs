//! Calls.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast::{self, ExprKind as Syntax, Ident, Initializer, Segment};

use super::Operand;
use crate::checker::Checker;
use crate::cxx::overload::{Call, Form};
use crate::decl::function::{Candidate, OverloadsId};
use crate::init::Source;
use crate::report::count;
use crate::scope::{Entity, Space};
use crate::{ExprId, ExprKind, FunctionId, Signature, Type, TypeId, codes};

impl Checker<'_> {
    pub fn call(&mut self, callee: ast::ExprId, list: ast::List<ast::ExprId>, span: Span) -> Operand {
        let ast::Expr { kind, span: callee_span } = self.node(callee);
        let (object, entity, segment) = match kind {
            Syntax::Name(name) => {
                let ident = Ident { name, span: callee_span };
                let Some(entity) = self.find(name, Space::Ordinary) else {
                    return self.call_undeclared(ident, list, span);
                };
                (None, self.force(entity, ident), Segment { ident, args: None })
            }
            Syntax::Path(path) => (None, self.lookup_path(path), self.last_segment(path)),
            Syntax::Member { base, arrow, member } => {
                let object = self.object(base, arrow);
                (Some(object), self.member_entity(object, member), self.last_segment(member))
            }
            _ => {
                let callee = self.operand(callee);
                return self.call_value(callee, list, span);
            }
        };
        let callee = match (entity, object) {
            (Entity::Functions(set), _) => {
                let arguments = self.arguments(list);
                let is_qualified =
                    object.is_some() || matches!(kind, Syntax::Path(path) if path.segments.len() > 1);
                return self.call_named(set, segment, object, is_qualified, arguments, span);
            }
            (Entity::Type(ty), None) => return self.functional_cast(ty, list, span),
            (_, Some(object)) => self.member(object, entity, segment.ident, callee_span),
            (_, None) => self.named(entity, segment.ident),
        };
        self.call_value(callee, list, span)
    }

    /// Checks arguments, expanding packs.
    pub fn arguments(&mut self, list: ast::List<ast::ExprId>) -> Vec<Source> {
        let mut arguments = Vec::with_capacity(list.len() + 1);
        self.nodes(list).into_iter().for_each(|argument| self.push_sources(argument, &mut arguments));
        arguments
    }

    /// Checks one expression of a list, which as a pack expansion may make any number.
    pub fn push_sources(&mut self, expr: ast::ExprId, out: &mut Vec<Source>) {
        match self.node(expr) {
            ast::Expr { kind: Syntax::PackExpansion(pattern), span } => {
                out.extend(self.expand(span, |this| this.source(pattern)))
            }
            _ => out.push(self.source(expr)),
        }
    }

    /// A call of a name that is not in scope: one of the compiler's own, or one that the arguments bring.
    fn call_undeclared(&mut self, ident: Ident, list: ast::List<ast::ExprId>, span: Span) -> Operand {
        match (self.text(ident.name), &self.nodes(list)[..]) {
            ("__builtin_constant_p", &[expr]) => {
                let value = self.unevaluated(|this| {
                    let operand = this.operand(expr);
                    this.value(operand)
                });
                return self.int_operand(self.folded(value).is_some().into(), TypeId::INT, span);
            }
            ("__builtin_classify_type", &[expr]) => {
                let ty = self.unevaluated(|this| this.operand(expr).ty);
                return self.int_operand(self.type_class(ty), TypeId::INT, span);
            }
            ("__builtin_choose_expr", &[condition, then, otherwise]) => {
                return match self.constant_condition(condition, "the condition of `__builtin_choose_expr`") {
                    Some(holds) => self.operand(if holds { then } else { otherwise }),
                    None => self.error_operand(span),
                };
            }
            _ => {}
        }
        let arguments = self.arguments(list);
        self.call_associated(ident, arguments, span)
    }

    /// Calls a function that only its arguments' types can lead to.
    pub fn call_associated(&mut self, ident: Ident, arguments: Vec<Source>, span: Span) -> Operand {
        let sets = self.associated_functions(ident.name, &arguments);
        if sets.is_empty() {
            self.report_unknown(None, ident);
            return self.error_operand(span);
        }
        self.call_overloaded(
            &sets,
            Call { segment: Segment { ident, args: None }, form: Form::Plain, arguments, span },
        )
    }

    /// gcc's number for a kind of type.
    fn type_class(&self, ty: TypeId) -> u64 {
        match self.kind(ty) {
            Type::Void | Type::Error => 0,
            Type::Enum(..) => 3,
            Type::Bool if self.is_cxx => 4,
            Type::Bool | Type::Int(_) => 1,
            Type::Float(_) => 8,
            Type::Record(record) => 12 + u64::from(self.types()[record].is_union),
            _ => 5,
        }
    }

    fn call_named(
        &mut self,
        set: OverloadsId,
        segment: Segment,
        mut object: Option<Operand>,
        is_qualified: bool,
        mut arguments: Vec<Source>,
        span: Span,
    ) -> Operand {
        let mut sets = vec![set];
        match self.class_of_set(set) {
            Some((_, true)) if object.is_none() => {
                object = self.this_pointer(span).map(|this| self.pointed_to(this, span));
            }
            None if !is_qualified => sets.extend(self.associated_functions(segment.ident.name, &arguments)),
            _ => {}
        }
        let form = if object.is_some() { Form::Method } else { Form::Plain };
        arguments.splice(..0, object.map(Source::Operand));
        self.call_overloaded(&sets, Call { segment, form, arguments, span })
    }

    /// `object.name(arguments)`, for code that the compiler writes.
    pub fn call_method(&mut self, object: Operand, ident: Ident, arguments: Vec<Source>) -> Operand {
        let segment = Segment { ident, args: None };
        match self.member_named(object, segment) {
            Entity::Functions(set) => {
                self.call_named(set, segment, Some(object), true, arguments, ident.span)
            }
            entity => {
                self.report_wrong_kind(entity, ident, "a method");
                self.error_operand(ident.span)
            }
        }
    }

    fn call_overloaded(&mut self, sets: &[OverloadsId], call: Call) -> Operand {
        match self.choose_function(sets, &call) {
            Some(function) => self.call_function(function, call),
            None => self.error_operand(call.span),
        }
    }

    /// Calls the function that overload resolution chose.
    pub fn call_function(&mut self, function: FunctionId, call: Call) -> Operand {
        let Call { mut arguments, form, span, .. } = call;
        let has_this = self.functions.info[function].has_this;
        let mut steps = Vec::new();
        match (form, has_this, arguments.first().copied()) {
            (Form::Method | Form::Operator, true, Some(Source::Operand(object))) => {
                let pointer = self.address(object);
                arguments[0] = Source::Operand(self.rvalue(pointer));
            }
            (Form::Method, false, Some(Source::Operand(object))) => {
                arguments.remove(0);
                steps.push(self.discard(object));
            }
            _ => {}
        }
        let result = self.direct_call(function, arguments, span);
        Operand { expr: self.sequence(steps, result.expr, span), ..result }
    }

    /// Calls a function with all of its arguments but the default ones; `this` is the first.
    pub fn direct_call(&mut self, function: FunctionId, mut arguments: Vec<Source>, span: Span) -> Operand {
        let callee = self.function_operand(function, span).expr;
        let info = &self.functions.info[function];
        let (declaration, hidden) = (info.declaration, usize::from(info.has_this));
        if let Initializer::Deleted = declaration.declarator.init {
            let message = format!("`{}` is deleted", self.program.functions[function].name);
            let error = Diagnostic::error(codes::DELETED_FUNCTION, span, message);
            self.report(error.with_label(declaration.ident.span, "declared here"));
        }
        if self.program.functions[function].is_kernel {
            let message =
                format!("`{}` is a kernel, so it cannot be called", self.program.functions[function].name);
            self.report(
                Diagnostic::error(codes::NOT_CALLABLE, span, message).with_help("make it `__device__`"),
            );
        }
        while let Some(&Some((default, scope))) =
            self.functions.info[function].defaults.get(arguments.len().wrapping_sub(hidden))
        {
            let Some(argument) = self.nested(span, |this| this.in_scope(scope, |this| this.source(default)))
            else {
                break;
            };
            arguments.push(argument);
        }
        let signature = self.signature(function).clone();
        if !fits(&signature, arguments.len()) {
            let name = format!("`{}`", self.program.functions[function].name);
            let error = wrong_count(&name, &signature, arguments.len(), hidden, span);
            let is_built_in = self.program.functions[function].is_built_in;
            self.report(if is_built_in {
                error
            } else {
                error.with_label(declaration.ident.span, "declared here")
            });
            return self.error_operand(span);
        }
        self.finish_call(callee, &signature, arguments, span)
    }

    /// Calls through a pointer, or calls an object's `operator()`.
    fn call_value(&mut self, callee: Operand, list: ast::List<ast::ExprId>, span: Span) -> Operand {
        let mut arguments = self.arguments(list);
        let name = self.is_overloadable(callee).then(|| self.operator_name("()"));
        if let (Some(name), Some(record)) = (name, self.types().record(callee.ty))
            && self.open_class(record, span)
            && self.find_member(record, name, Space::Ordinary).is_some()
        {
            return self.call_method(callee, Ident { name, span }, std::mem::take(&mut arguments));
        }
        let pointer = self.scalar_value(callee);
        match self.types().signature(self.type_of(pointer)).cloned() {
            Some(signature) if fits(&signature, arguments.len()) => {
                self.finish_call(pointer, &signature, arguments, span)
            }
            Some(signature) => {
                self.report(wrong_count("this function", &signature, arguments.len(), 0, span));
                self.error_operand(span)
            }
            None if callee.ty.is_error() => self.error_operand(span),
            None => {
                let message = format!(
                    "{} cannot be called: its type is `{}`, not a function",
                    self.quote(callee.expr),
                    self.show(callee.ty.unqualified())
                );
                self.fail(codes::NOT_CALLABLE, self.span_of(callee.expr), message)
            }
        }
    }

    fn finish_call(
        &mut self,
        callee: ExprId,
        signature: &Signature,
        arguments: Vec<Source>,
        span: Span,
    ) -> Operand {
        let mut values = smallvec::SmallVec::<[ExprId; 8]>::new();
        for (index, argument) in arguments.into_iter().enumerate() {
            let value = match signature.parameters.get(index) {
                Some(&parameter) => {
                    let mark = self.reports.mark();
                    let value = self.coerce(argument, parameter, span);
                    if self.type_of(value).is_error()
                        && let Some(declared) = self.parameter_span(callee, index)
                    {
                        let label = |error: Diagnostic| error.with_label(declared, "for this parameter");
                        self.reports.amend_since(mark, codes::MISMATCHED_TYPES, label);
                    }
                    value
                }
                None => self.extra_argument(argument, span),
            };
            if self.type_of(value) == TypeId::LONG_DOUBLE && !self.context.is_unevaluated {
                self.unsupported(self.span_of(value), "an argument of type `long double`");
            }
            values.push(value);
        }
        if !signature.result.is_void() && !self.require_complete(signature.result, span) {
            return self.error_operand(span);
        }
        self.note_temporary(signature.result, span);
        if let (Some(frame), true) = (&mut self.context.frame, signature.result.is_void()) {
            frame.has_exit = true;
        }
        let list = self.expr_list(&values);
        let call = self.expr(ExprKind::Call(callee, list), signature.result, span);
        let call = self.fold_call(call);
        self.result(call, signature.result, span)
    }

    /// Where the program declares the parameter that an argument of a direct call is for.
    fn parameter_span(&self, callee: ExprId, argument: usize) -> Option<Span> {
        let ExprKind::Function(function) = self.program.exprs[callee].kind else { return None };
        let info =
            Some(&self.functions.info[function]).filter(|_| !self.program.functions[function].is_built_in)?;
        let parameters = &self.unit.ast[self.parameters_of(&info.declaration)];
        parameters.get(argument.checked_sub(info.has_this.into())?).map(|parameter| parameter.span)
    }

    /// An argument that no parameter describes.
    fn extra_argument(&mut self, argument: Source, span: Span) -> ExprId {
        let operand = self.expect_operand(argument, span);
        let value = self.value(operand);
        if !self.require_complete(self.type_of(value), self.span_of(value)) {
            return value;
        }
        let value = self.promote(value);
        self.convert(value, self.types().promote_argument(self.type_of(value)))
    }

    /// A function as an operand, which reaches it.
    pub fn function_operand(&mut self, function: FunctionId, span: Span) -> Operand {
        self.reach(function, span);
        let ty = self.program.functions[function].ty;
        let pointer = self.program.types.pointer_to(ty);
        let address = self.expr(ExprKind::Function(function), pointer, span);
        self.pointed_to(address, span)
    }

    /// A function's name outside a call: an operand if it names just one function.
    pub fn function_name(&mut self, set: OverloadsId, segment: Segment) -> Source {
        match self.named_functions(set, segment, None)[..] {
            [only] if !self.functions.info[only].has_this => {
                Source::Operand(self.function_operand(only, segment.ident.span))
            }
            _ => Source::Overloads(set, segment),
        }
    }

    /// The class that a set's functions are members of, and whether any of them needs an object.
    fn class_of_set(&mut self, set: OverloadsId) -> Option<(crate::RecordId, bool)> {
        let candidates = if self.is_cxx { self.candidates(&[set]) } else { Vec::new() };
        let declarations = || candidates.iter().map(|&candidate: &Candidate| self.declaration_of(candidate));
        let class = declarations().find_map(|declaration| self.class_of(&declaration))?;
        Some((class, declarations().any(|declaration| !declaration.is(ast::Specifiers::STATIC))))
    }
}

fn fits(signature: &Signature, arguments: usize) -> bool {
    arguments == signature.parameters.len() || signature.is_variadic && arguments > signature.parameters.len()
}

/// `hidden` is 1 if both counts include `this`.
fn wrong_count(name: &str, signature: &Signature, given: usize, hidden: usize, span: Span) -> Diagnostic {
    let (least, given) = (if signature.is_variadic { "at least " } else { "" }, given.saturating_sub(hidden));
    let takes = count(signature.parameters.len() - hidden, "argument");
    let message =
        format!("{name} takes {least}{takes}, but {given} {} given", if given == 1 { "is" } else { "are" });
    Diagnostic::error(codes::ARGUMENT_COUNT, span, message)
}
