//! Lambdas. Each is an object of a class of its own, which gains a field whenever the body first uses a
//! variable from outside.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::Symbol;
use kc_syntax::ast::{self, CaptureMode, Ident, Specifiers};

use super::overload::overloads;
use crate::checker::Checker;
use crate::decl::function::Candidate;
use crate::decl::{Declaration, implied_declarator};
use crate::expr::Operand;
use crate::init::Source;
use crate::layout::RecordLayout;
use crate::scope::{Entity, ScopeKind, Space};
use crate::{ExprId, ExprKind, Field, FunctionId, Layout, LocalId, RecordId, TypeId, codes};

/// What a field of a closure holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Captured {
    /// A variable, with the function that it belongs to.
    Local(LocalId, Option<FunctionId>),
    This,
    /// A copy of `*this`.
    Object,
}

pub(crate) struct Closure {
    pub body: ast::StmtId,
    /// Whether the function around it, and so perhaps its body, has syntax errors.
    pub has_errors: bool,
    /// How a variable that the brackets do not name is captured, if at all.
    default: Option<CaptureMode>,
    /// The type of `this` around the lambda.
    this: Option<TypeId>,
    /// One for each field.
    captures: Vec<Captured>,
    layout: RecordLayout,
    /// Its body as a function without an object, once a pointer to that is wanted.
    plain: Option<FunctionId>,
}

impl Checker<'_> {
    pub fn lambda(&mut self, id: ast::LambdaId, span: Span) -> Operand {
        let (lambda, mut steps) = (self.node(id), Vec::new());
        let outer = self.scopes.open(self.context.scope, ScopeKind::Block);
        let record = self.new_record("(lambda)".to_owned(), None, false, outer);
        let scope = self.scopes.open(outer, ScopeKind::Class(record));
        self.classes[record].scope = Some(scope);
        let (this, layout) = (self.this_type(), RecordLayout::new(false));
        let has_errors =
            self.context.frame.as_ref().is_some_and(|frame| self.functions.info[frame.function].has_errors);
        let closure = Closure {
            body: lambda.body,
            has_errors,
            default: lambda.default_capture,
            this,
            captures: Vec::new(),
            layout,
            plain: None,
        };
        self.functions.closures.insert(record, closure);
        for capture in self.nodes(lambda.captures) {
            self.in_scope(outer, |this| this.capture_named(record, capture, &mut steps));
        }

        let ident = Ident { name: self.operator_name("()"), span };
        let declarator = implied_declarator(lambda.ty, span);
        let specifiers = Specifiers::DEVICE | Specifiers::CONSTEXPR;
        self.declare_function(scope, Declaration { scope, ident, specifiers, declarator, template: None });
        let set = overloads(self.find_in(scope, ident.name, Space::Ordinary));
        match self.candidates(set.as_slice())[..] {
            [Candidate::Function(function)] => self.check_body(function, span),
            _ => self.capture_everything(record, span),
        }

        let Some(closure) = self.functions.closures.get_mut(&record) else { return self.error_operand(span) };
        closure.default = None;
        self.program.types.records[record].layout = Some(closure.layout.finish(1, 1));
        let (captures, ty) = (closure.captures.clone(), self.record_type(record));
        self.new_object(ty, span, |this, place, out| {
            out.append(&mut steps);
            for (index, captured) in captures.into_iter().enumerate() {
                let field = this.nth_part(place, index as u64, span);
                let operand = match captured {
                    Captured::Local(local, owner) => this.use_local(local, owner, span),
                    Captured::This | Captured::Object => match this.this_pointer(span) {
                        Some(pointer) if captured == Captured::Object => this.pointed_to(pointer, span),
                        Some(pointer) => this.rvalue(pointer),
                        None => this.error_operand(span),
                    },
                };
                match this.types().array(this.type_of(field)) {
                    // This binds even to the constant copy that a lambda in between may hold.
                    None if this.types().referent(this.type_of(field)).is_some() => {
                        let address = this.address(operand);
                        out.push(this.assign(field, address, span));
                    }
                    Some(_) => this.copy_members(field, operand, out),
                    None => this.initialize(field, Source::Operand(operand), out),
                }
            }
        })
    }

    /// One capture in the brackets. A new variable is a local of the function around, captured at once.
    fn capture_named(&mut self, record: RecordId, capture: ast::Capture, steps: &mut Vec<ExprId>) {
        let ast::Capture { ident, mode, init } = capture;
        if let Some(init) = init {
            let operand = self.operand(init);
            let ty = match mode {
                CaptureMode::Value => self.program.types.decay(operand.ty),
                CaptureMode::Reference => self.program.types.reference_to(operand.ty, false),
            };
            let local = self.new_local(Some(ident), ty, ident.span);
            let place = self.local_place(local, ident.span);
            self.initialize_object(place, Source::Operand(operand), steps);
            self.define(ident, Space::Ordinary, Entity::Local(local, self.current_function()));
        }
        if ident.name == Symbol::THIS {
            let captured = if mode == CaptureMode::Value { Captured::Object } else { Captured::This };
            self.add_capture(record, captured, mode, ident.span);
        } else if let Entity::Local(local, owner) = self.lookup(None, ident) {
            self.add_capture(record, Captured::Local(local, owner), mode, ident.span);
        }
    }

    /// A generic lambda's body is checked only when it is called, too late to add fields. So it captures
    /// all that it can see; what it does not use is optimised away.
    fn capture_everything(&mut self, record: RecordId, span: Span) {
        let Some(mode) = self.functions.closures[&record].default else { return };
        let mut visible = vec![Captured::This];
        for scope in self.scopes.chain(self.context.scope) {
            for &name in &self.scopes[scope].names {
                let entities = match self.find_in(scope, name, Space::Ordinary) {
                    Some(Entity::Pack(pack)) => self.scopes.packs[pack].clone(),
                    entity => entity.into_iter().collect(),
                };
                visible.extend(entities.into_iter().filter_map(|entity| match entity {
                    Entity::Local(local, owner) if self.can_see(local, owner) => {
                        Some(Captured::Local(local, owner))
                    }
                    _ => None,
                }));
            }
        }
        for captured in visible {
            self.add_capture(record, captured, mode, span);
        }
    }

    /// Whether the present function could use a variable, and would need to capture it to do so.
    fn can_see(&self, local: LocalId, owner: Option<FunctionId>) -> bool {
        let closure = self
            .context
            .frame
            .as_ref()
            .and_then(|frame| frame.closure)
            .map(|(record, _)| &self.functions.closures[&record]);
        let is_captured = |closure: &Closure| {
            closure.default.is_some() || closure.captures.contains(&Captured::Local(local, owner))
        };
        self.types().size(self.program.locals[local].ty).is_some()
            && !self.variables.constant_locals.contains_key(&local)
            && (owner == self.current_function() || closure.is_some_and(is_captured))
    }

    /// The field that holds `captured`, which is added if there is none.
    fn add_capture(
        &mut self,
        record: RecordId,
        captured: Captured,
        mode: CaptureMode,
        span: Span,
    ) -> Option<Field> {
        let closure = &self.functions.closures[&record];
        if let Some(index) = closure.captures.iter().position(|&other| other == captured) {
            return Some(self.types()[record].fields[index]);
        }
        let (name, ty) = match captured {
            Captured::This => (Some(Symbol::THIS), closure.this?),
            Captured::Object => (Some(Symbol::THIS), self.types().target(closure.this?)?.unqualified()),
            Captured::Local(local, _) => {
                let ty = self.types().without_reference(self.program.locals[local].ty);
                (
                    self.program.locals[local].name,
                    if mode == CaptureMode::Value { ty } else { self.program.types.reference_to(ty, false) },
                )
            }
        };
        if self.types().is_variable_length(self.types().without_reference(ty)) {
            self.unsupported(span, "capturing a variable-length array");
        }
        let member = Layout { size: self.types().size(ty).unwrap_or(0), align: self.types().align(ty) };
        let closure = self.functions.closures.get_mut(&record)?;
        closure.captures.push(captured);
        let field = Field { name, span, ty, offset: closure.layout.member(member), bits: None };
        self.program.types.records[record].fields.push(field);
        self.classes[record].defaults.push(None);
        Some(field)
    }

    /// The place in the present lambda's object that holds `captured`, if it may be captured.
    fn captured(&mut self, captured: Captured, span: Span) -> Option<ExprId> {
        let (record, pointer) = self.context.frame.as_ref()?.closure?;
        let closure = &self.functions.closures[&record];
        let mode = closure.default.or(closure.captures.contains(&captured).then_some(CaptureMode::Value))?;
        let field = self.add_capture(record, captured, mode, span)?;
        let object = self.deref(pointer, span);
        Some(self.field(object, field, span))
    }

    /// A variable of `owner`, as the present function sees it.
    pub fn use_local(&mut self, local: LocalId, owner: Option<FunctionId>, span: Span) -> Operand {
        let function = self.current_function();
        let place =
            if owner == function || owner.is_none() || function.is_none() || self.context.is_unevaluated {
                self.local_place(local, span)
            } else if let Some(&literal) = self.variables.constant_locals.get(&local) {
                let literal = self.respan(literal, span);
                return self.rvalue(literal);
            } else if let Some(place) = self.captured(Captured::Local(local, owner), span) {
                place
            } else {
                let variable = self.program.locals[local];
                let message =
                    format!("`{}` is not captured", variable.name.map_or("", |name| self.text(name)));
                self.report(
                    Diagnostic::error(codes::NOT_CAPTURED, span, message)
                        .with_label(variable.span, "declared here"),
                );
                self.error_expr(span)
            };
        self.variable(place)
    }

    /// The value of `this`, where there is one.
    pub fn this_pointer(&mut self, span: Span) -> Option<ExprId> {
        if let Some(pointer) = self.context.this {
            return Some(self.respan(pointer, span));
        }
        let (record, _) = self.context.frame.as_ref()?.closure?;
        if self.functions.closures[&record].captures.contains(&Captured::Object) {
            return self.captured(Captured::Object, span).map(|object| self.address_of(object));
        }
        let place = self.captured(Captured::This, span)?;
        Some(self.expr(ExprKind::Load(place), self.type_of(place).unqualified(), span))
    }

    fn this_type(&self) -> Option<TypeId> {
        let outer = || self.functions.closures[&self.context.frame.as_ref()?.closure?.0].this;
        self.context.this.map(|pointer| self.type_of(pointer)).or_else(outer)
    }

    /// The closure whose `operator()` a function is.
    pub fn closure_of(&self, function: FunctionId) -> Option<RecordId> {
        self.functions.info[function].class.filter(|class| self.functions.closures.contains_key(class))
    }

    /// The function that a lambda without captures converts to, if `to` points to its type.
    pub fn lambda_as_function(&mut self, lambda: Operand, to: TypeId) -> Option<FunctionId> {
        let (record, wanted) = (self.types().record(lambda.ty)?, self.types().target(to)?);
        let known = self.functions.closures.get(&record).filter(|closure| closure.captures.is_empty())?.plain;
        let function = known.or_else(|| {
            let name = self.operator_name("()");
            let set = overloads(self.find_member(record, name, Space::Ordinary));
            let [Candidate::Function(method)] = self.candidates(set.as_slice())[..] else { return None };
            let mut declaration = self.functions.info[method].declaration;
            declaration.specifiers |= Specifiers::STATIC;
            let function = self.new_function(declaration);
            self.functions.closures.get_mut(&record)?.plain = Some(function);
            self.check_body(function, self.span_of(lambda.expr));
            Some(function)
        })?;
        (self.program.functions[function].ty == wanted).then_some(function)
    }

    pub fn is_closure(&self, ty: TypeId) -> bool {
        self.types().record(ty).is_some_and(|record| self.functions.closures.contains_key(&record))
    }
}
