//! Checks the body of each function that is reached, once.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::Symbol;
use kc_syntax::ast::{self, Attribute, Ident, Initializer, Specifiers, TypeKind};

use super::Declaration;
use super::function::Progress;
use crate::checker::Checker;
use crate::scope::ScopeKind;
use crate::stmt::Frame;
use crate::{Body, ExprKind, FunctionId, Parameter, Stmt, TypeId, codes, limits};

/// The marks of a function that is meant to run in kernels.
const ON_DEVICE: Specifiers = Specifiers::DEVICE.union(Specifiers::GLOBAL).union(Specifiers::CONSTEXPR);

impl Checker<'_> {
    /// Notes that the code at `span` uses a function, whose type is final afterwards.
    pub fn reach(&mut self, function: FunctionId, span: Span) {
        self.replay(self.functions.info[function].failure);
        if self.functions.info[function].deduces_result {
            self.check_body(function, span);
            if self.functions.info[function].deduces_result {
                let name = &self.program.functions[function].name;
                self.error(
                    codes::CIRCULAR,
                    span,
                    format!("`{name}` is used before its result type is known"),
                );
            }
        }
        if self.functions.info[function].progress == Progress::Unreached && !self.context.is_unevaluated {
            self.note_requirement(function, span);
            self.functions.info[function].progress = Progress::Queued;
            self.functions.queue.push_back(function);
        }
    }

    /// The library is no place to point at, so what it needs is put down to whatever needed it.
    fn note_requirement(&mut self, function: FunctionId, span: Span) {
        let caller = self.current_function();
        let library = caller.filter(|&caller| self.program.functions[caller].is_built_in);
        let span = library.map_or(span, |caller| self.functions.info[caller].required_at);
        let is_generic = self.scopes[self.functions.info[function].declaration.scope].is_generic;
        let depth = caller.map_or(0, |caller| self.functions.info[caller].depth) + u32::from(is_generic);
        let info = &mut self.functions.info[function];
        (info.required_at, info.depth) = (span, depth);
        if depth > limits::DEPTH {
            self.exceed(span, format!("templates nest more than {} deep", limits::DEPTH));
        }
    }

    pub fn current_function(&self) -> Option<FunctionId> {
        self.context.frame.as_ref().map(|frame| frame.function)
    }

    /// Checks a function's body now, unless that has begun. `span` is what needs it.
    pub fn check_body(&mut self, function: FunctionId, span: Span) {
        match self.functions.info[function].progress {
            Progress::Unreached => self.note_requirement(function, span),
            Progress::Queued => {}
            Progress::Started => return,
        }
        self.functions.info[function].progress = Progress::Started;
        let Some(definition) = self.find_definition(function) else { return };
        let (name, required_at) =
            (self.program.functions[function].name.clone(), self.functions.info[function].required_at);
        let (is_built_in, is_generic) =
            (self.is_built_in(definition.scope), self.scopes[definition.scope].is_generic);
        let is_for_host = self.is_cxx
            && !is_built_in
            && !required_at.is_none()
            && !definition.is(ON_DEVICE)
            && !self.functions.info[function].declaration.is(ON_DEVICE);
        let diagnostics = self.definitely(|this| {
            this.nested(span, |this| {
                this.elsewhere(definition.scope, |this| this.define_function(function, &definition))
            });
        });
        let has_errors = diagnostics.iter().any(Diagnostic::is_error);
        for diagnostic in diagnostics.iter_mut().filter(|_| !required_at.is_none()) {
            match diagnostic.labels.len() {
                1.. if is_built_in => diagnostic.labels[0].span = required_at,
                1.. if is_for_host && diagnostic.is_error() => {
                    let message = format!("a kernel cannot call the host function `{name}`");
                    *diagnostic = Diagnostic::error(codes::NOT_CALLABLE, required_at, message)
                        .with_label(definition.ident.span, "it is not marked `__device__`")
                        .with_label(diagnostic.span(), diagnostic.message.clone());
                }
                ..5 if is_generic => {
                    *diagnostic =
                        diagnostic.clone().with_label(required_at, format!("in `{name}`, needed here"));
                }
                _ => {}
            }
        }
        self.functions.info[function].has_errors |= has_errors;
    }

    fn define_function(&mut self, function: FunctionId, definition: &Declaration) {
        let TypeKind::Function { params, result, .. } = self.node(definition.declarator.ty).kind else {
            return;
        };
        let source = match (definition.declarator.init, self.closure_of(function)) {
            (Initializer::Body(body), _) => {
                self.parse(|unit, diagnostics| unit.parse_body(body, diagnostics))
            }
            (_, Some(closure)) => {
                let closure = &self.functions.closures[&closure];
                ast::Body {
                    member_inits: ast::List::EMPTY,
                    block: closure.body,
                    has_errors: closure.has_errors,
                }
            }
            _ => return,
        };
        self.functions.info[function].has_errors = source.has_errors;
        let (span, earlier_exprs) = (definition.ident.span, self.program.exprs.len());
        let result_type = self.signature(function).result;
        if self.program.functions[function].is_kernel && !result_type.is_void() && !result_type.is_error() {
            self.invalid(span, "a `__global__` function must return `void`");
        } else if !result_type.is_void() {
            self.require_complete(result_type, span);
        }
        self.program.functions[function].max_threads = self.launch_bounds(definition);
        self.context.frame = Some(Box::new(Frame::new(function, result)));
        self.context.scope = self.scopes.open(definition.scope, ScopeKind::Prototype);
        let this = self.declare_this(function, span);
        let mut parameters = self.declare_parameters(params, Some(function));
        this.into_iter().for_each(|this| parameters.insert(0, this));
        parameters.iter().for_each(|parameter| self.complete_parameter(parameter));
        let prologue = std::mem::take(&mut self.context.lengths);

        let mut stmts = Vec::new();
        if let (Symbol::CONSTRUCTOR, Some(class)) =
            (definition.ident.name, self.functions.info[function].class)
        {
            let steps = self.initialize_members(class, source.member_inits, span);
            self.emit(steps, &mut stmts);
        }
        self.statement(source.block, &mut stmts);
        if !self.is_cxx && result_type == TypeId::INT && self.text(definition.ident.name) == "main" {
            let zero = self.int(0, TypeId::INT, span);
            stmts.push(self.stmt(Stmt::Return(Some(zero), span)));
        } else if !result_type.is_void() && !source.has_errors && !self.frame().has_exit {
            let message = format!(
                "`{}` never returns its `{}`",
                self.program.functions[function].name,
                self.show(result_type)
            );
            self.report(Diagnostic::warning(codes::RETURN_MISMATCH, span, message));
        }
        self.functions.info[function].deduces_result = false;
        self.refuse_temporaries();
        let label_count = self.finish_jumps(source.has_errors);
        let block = self.block(stmts);
        let size = self.program.exprs.len() - earlier_exprs;
        self.program.functions[function].body = Some(Body { parameters, prologue, block, label_count, size });
    }

    fn declare_this(&mut self, function: FunctionId, span: Span) -> Option<Parameter> {
        let declared = *self
            .signature(function)
            .parameters
            .first()
            .filter(|_| self.functions.info[function].has_this)?;
        let local = self.new_local(Some(Ident { name: Symbol::THIS, span }), declared, span);
        let place = self.local_place(local, span);
        let pointer = self.expr(ExprKind::Load(place), declared, span);
        match self.closure_of(function) {
            Some(closure) => self.frame().closure = Some((closure, pointer)),
            None => self.context.this = Some(pointer),
        }
        Some(Parameter { local, declared, is_restrict: false })
    }

    fn complete_parameter(&mut self, parameter: &Parameter) {
        let crate::Local { ty, span, .. } = self.program.locals[parameter.local];
        self.require_complete(ty, span);
        self.program.locals[parameter.local].align = self.types().align(ty);
        // Whoever calls an entry needs to know what its pointers point to.
        if let Some(record) = self.types().pointee(ty).and_then(|to| self.types().record(to)) {
            self.complete_class(record);
        }
    }

    fn launch_bounds(&mut self, definition: &Declaration) -> Option<u32> {
        self.nodes(definition.declarator.attributes).into_iter().find_map(|attribute| {
            let Attribute::LaunchBounds(expr) = attribute else { return None };
            self.integer_constant(expr, "a launch bound")?.0.try_into().ok()
        })
    }
}
