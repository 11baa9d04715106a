//! Statements, and the jumps between them.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use kc_diagnostics::{Diagnostic, Span, closest};
use kc_syntax::Symbol;
use kc_syntax::ast::{self, Ident, Label, StmtKind, Unroll};
use rustc_hash::FxHashMap;

use crate::checker::{Checker, with_stack};
use crate::expr::{Category, Operand};
use crate::init::Source;
use crate::scope::{ScopeKind, Space};
use crate::{
    BinaryOp, CompareOp, ExprId, ExprKind, FunctionId, LabelId, Length, LocalId, Loop, RecordId, Signature,
    Stmt, StmtId, Switch, TypeId, codes, limits,
};

/// The state of one function body's check.
pub(crate) struct Frame {
    pub function: FunctionId,
    /// As written, for deducing `auto`.
    result: ast::TypeId,
    /// In a lambda: its class, and the pointer to its object.
    pub closure: Option<(RecordId, ExprId)>,
    /// Whether control may do other than fall off the end: by `return`, an endless loop or a call like `abort`.
    pub has_exit: bool,
    /// Where objects with destructors are made that no variable has taken over.
    pub homeless: Vec<(Span, TypeId)>,
    label_count: u32,
    labels: FxHashMap<Symbol, NamedLabel>,
    /// Each `goto`, with the innermost guard around it.
    gotos: Vec<(Ident, Option<usize>)>,
    /// The loops and switches around the present statement.
    targets: Vec<Target>,
    /// Every guard so far, and the innermost one around the present statement.
    guards: Vec<Guard>,
    guard: Option<usize>,
}

/// A variable whose scope no jump may enter: a variable-length array, or one with a destructor.
#[derive(Clone, Copy)]
struct Guard {
    local: LocalId,
    destruction: Option<ExprId>,
    outer: Option<usize>,
}

struct NamedLabel {
    id: LabelId,
    /// Where it is defined, and the innermost guard there.
    definition: Option<(Span, Option<usize>)>,
}

/// What `break` leaves.
struct Target {
    guard: Option<usize>,
    /// `None` for a loop.
    cases: Option<Cases>,
}

struct Cases {
    ty: TypeId,
    values: BTreeMap<u64, (LabelId, Span)>,
    default: Option<(LabelId, Span)>,
}

impl Frame {
    pub fn new(function: FunctionId, result: ast::TypeId) -> Self {
        Frame {
            function,
            result,
            closure: None,
            has_exit: false,
            homeless: Vec::new(),
            label_count: 0,
            labels: FxHashMap::default(),
            gotos: Vec::new(),
            targets: Vec::new(),
            guards: Vec::new(),
            guard: None,
        }
    }

    fn new_label(&mut self) -> LabelId {
        self.label_count += 1;
        LabelId::new(self.label_count as usize - 1)
    }

    fn label(&mut self, name: Symbol) -> &mut NamedLabel {
        let id = self.labels.get(&name).map(|label| label.id).unwrap_or_else(|| self.new_label());
        self.labels.entry(name).or_insert(NamedLabel { id, definition: None })
    }

    /// The guards from `inner` outwards, up to `outer` or else to the outermost.
    fn guards_between(&self, inner: Option<usize>, outer: Option<usize>) -> impl Iterator<Item = Guard> {
        let chain = std::iter::successors(inner, |&index| self.guards[index].outer);
        chain.take_while(move |&index| Some(index) != outer).map(|index| self.guards[index])
    }
}

impl Checker<'_> {
    pub fn frame(&mut self) -> &mut Frame {
        self.context.frame.as_mut().expect("statements are checked only inside a function")
    }

    pub fn block(&mut self, stmts: Vec<StmtId>) -> StmtId {
        match stmts[..] {
            [only] if !matches!(self.program.stmts[only], Stmt::Declare(_)) => only,
            _ => self.stmt(Stmt::Block(stmts.into())),
        }
    }

    /// Runs `fill` in a scope of its own, and returns the statement that it makes.
    pub fn scoped(&mut self, fill: impl FnOnce(&mut Self, &mut Vec<StmtId>)) -> StmtId {
        let (outer, mut stmts) = (self.frame().guard, Vec::new());
        self.in_new_scope(ScopeKind::Block, |this| with_stack(|| fill(this, &mut stmts)));
        self.leave_guards(outer, &mut stmts);
        self.frame().guard = outer;
        self.block(stmts)
    }

    /// A statement that is a part of another.
    fn substatement(&mut self, id: ast::StmtId) -> StmtId {
        self.scoped(|this, out| match this.node(id).kind {
            StmtKind::Block(list) => this.statements(list, out),
            _ => this.statement(id, out),
        })
    }

    fn statements(&mut self, list: ast::List<ast::StmtId>, out: &mut Vec<StmtId>) {
        out.reserve(2 * list.len());
        for index in 0..list.len() {
            self.statement(self.unit.ast[list][index], out);
        }
    }

    pub fn statement(&mut self, id: ast::StmtId, out: &mut Vec<StmtId>) {
        let ast::Stmt { kind, span } = self.node(id);
        let stmt = match kind {
            _ if !self.has_room(span) => return,
            StmtKind::Error | StmtKind::Empty => return,
            StmtKind::Decl(decl) => return self.local_declaration(decl, out),
            StmtKind::Expr(expr) => {
                let operand = self.operand(expr);
                let effect = self.discard(operand);
                self.stmt(Stmt::Expr(effect))
            }
            StmtKind::Block(_) => self.substatement(id),
            StmtKind::If { .. } => self.if_chain(id),
            StmtKind::Switch { value, body } => self.switch(value, body),
            StmtKind::While { condition, body, hints } => {
                let condition = Some(self.condition(condition));
                self.repeat(span, condition, None, hints, |this| this.substatement(body))
            }
            StmtKind::DoWhile { body, condition, hints } => {
                let stmt = self.repeat(span, None, None, hints, |this| this.substatement(body));
                let condition = Some(self.condition(condition));
                if let Stmt::Loop(repeat) = &mut self.program.stmts[stmt] {
                    (repeat.condition, repeat.tests_first) = (condition, false);
                }
                stmt
            }
            StmtKind::For { init, condition, step, body, hints } => self.scoped(|this, out| {
                init.into_iter().for_each(|init| this.statement(init, out));
                let condition = condition.map(|condition| this.condition(condition));
                let step = step.map(|step| this.operand(step)).map(|step| this.discard(step));
                out.push(this.repeat(span, condition, step, hints, |this| this.substatement(body)));
            }),
            StmtKind::RangeFor { variable, range, body, hints } => {
                self.scoped(|this, out| this.range_for(span, variable, range, body, hints, out))
            }
            StmtKind::Labeled { labels, body } => {
                self.nodes(labels).into_iter().for_each(|label| self.label(label, out));
                return self.statement(body, out);
            }
            StmtKind::Goto(ident) => {
                let frame = self.frame();
                frame.gotos.push((ident, frame.guard));
                frame.has_exit = true;
                let label = frame.label(ident.name).id;
                self.stmt(Stmt::Goto(label))
            }
            StmtKind::Break => return self.leave(Stmt::Break, span, out),
            StmtKind::Continue => return self.leave(Stmt::Continue, span, out),
            StmtKind::Return(value) => return self.return_statement(value, span, out),
        };
        out.push(stmt);
    }

    /// An `if` with all of its `else if`s, which may be too many to recurse over.
    fn if_chain(&mut self, first: ast::StmtId) -> StmtId {
        let (mut arms, mut next) = (Vec::new(), Some(first));
        while let Some(StmtKind::If { condition, then, otherwise, is_constexpr }) =
            next.map(|id| self.node(id).kind)
        {
            if !is_constexpr {
                arms.push((self.condition(condition), self.substatement(then)));
                next = otherwise;
                continue;
            }
            next = match self.constant_condition(condition, "the condition of `if constexpr`") {
                Some(true) => Some(then),
                Some(false) => otherwise,
                None => None,
            };
        }
        let mut rest = next.map(|last| self.substatement(last));
        for (condition, then) in arms.into_iter().rev() {
            rest = Some(self.stmt(Stmt::If { condition, then, otherwise: rest }));
        }
        rest.unwrap_or_else(|| self.block(Vec::new()))
    }

    /// A loop that tests first.
    pub fn repeat(
        &mut self,
        span: Span,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        hints: Option<ast::Id<ast::LoopHints>>,
        body: impl FnOnce(&mut Self) -> StmtId,
    ) -> StmtId {
        let hints = hints.map(|hints| self.node(hints)).unwrap_or_default();
        // A count that is no constant is a hint that cannot be taken, not a mistake.
        let unroll = hints.unroll.and_then(|unroll| match unroll {
            Unroll::Full => Some(u32::MAX),
            Unroll::Count(count) => self.quietly(|this| this.integer_constant(count, "")?.0.try_into().ok()),
        });
        let privatized = self.unit.ast[hints.privatized].iter().map(|ident| ident.name).collect();
        let frame = self.frame();
        frame.targets.push(Target { guard: frame.guard, cases: None });
        frame.has_exit = true;
        let body = body(self);
        self.frame().targets.pop();
        let vouched = hints.parallel;
        self.stmt(Stmt::Loop(Box::new(Loop {
            span,
            condition,
            tests_first: true,
            step,
            body,
            vouched,
            privatized,
            unroll,
        })))
    }

    /// `for (variable : range)`, over an array or a class with `begin` and `end`.
    fn range_for(
        &mut self,
        span: Span,
        variable: ast::DeclId,
        range: ast::ExprId,
        body: ast::StmtId,
        hints: Option<ast::Id<ast::LoopHints>>,
        out: &mut Vec<StmtId>,
    ) {
        let mut steps = Vec::new();
        let Some((condition, step, element)) = self.iterate(range, &mut steps) else { return };
        self.emit(steps, out);
        let ast::DeclKind::Simple { declarators, .. } = self.node(variable).kind else { return };
        let Some(&ast::Declarator { name: Some(name), ty, bindings, .. }) =
            self.unit.ast[declarators].first()
        else {
            return;
        };
        out.push(self.repeat(span, Some(condition), Some(step), hints, |this| {
            this.scoped(|this, out| {
                let ty =
                    if this.has_auto(ty) { this.deduce_auto(ty, element) } else { this.resolve_type(ty) };
                let local =
                    this.local_variable(this.last_segment(name).ident, ty, Source::Operand(element), out);
                this.bind_parts(local, bindings);
                this.statement(body, out);
            })
        }));
    }

    /// Sets up a walk over a range in `steps`, and returns its condition, its step and its element.
    fn iterate(&mut self, range: ast::ExprId, steps: &mut Vec<ExprId>) -> Option<(ExprId, ExprId, Operand)> {
        let span = self.node(range).span;
        let range = match self.node(range).kind {
            ast::ExprKind::InitList(_) => self.list_as_array(range),
            _ => self.operand(range),
        };
        let pointer = self.address(range);
        let pointer = self.spill(pointer, steps);
        let range = self.pointed_to(pointer, span);
        if let Some((_, Length::Fixed(length))) = self.types().array(range.ty) {
            let first = self.value(range);
            let (index, condition, step) = self.counter(0..length, span, steps);
            let element = self.offset(first, index, span);
            return Some((condition, step, self.pointed_to(element, span)));
        }
        let [cursor, end] = ["begin", "end"].map(|name| {
            let name = self.unit.names.intern(name);
            let value = match self.types().record(range.ty) {
                Some(record)
                    if self.open_class(record, span)
                        && self.find_member(record, name, Space::Ordinary).is_none() =>
                {
                    self.call_associated(Ident { name, span }, vec![Source::Operand(range)], span)
                }
                _ => self.call_method(range, Ident { name, span }, Vec::new()),
            };
            let place = self.temporary(value.ty, span);
            self.initialize(place, Source::Operand(value), steps);
            self.lvalue(place)
        });
        let condition = self.binary_operation(ast::BinaryOp::Ne, cursor, end, span);
        let step = self.unary_operation(ast::UnaryOp::PreIncrement, cursor, span);
        let element = self.unary_operation(ast::UnaryOp::Deref, cursor, span);
        (!element.ty.is_error()).then(|| (self.truth(condition), self.discard(step), element))
    }

    /// Starts a hidden index over a range in `steps`; returns it, its test, and its increment.
    pub fn counter(
        &mut self,
        range: std::ops::Range<u64>,
        span: Span,
        steps: &mut Vec<ExprId>,
    ) -> (ExprId, ExprId, ExprId) {
        let [start, one, limit] =
            [range.start, 1, range.end].map(|value| self.int(value, TypeId::LONG, span));
        let place = self.temporary(TypeId::LONG, span);
        steps.push(self.assign(place, start, span));
        let index = self.expr(ExprKind::Load(place), TypeId::LONG, span);
        let next = self.binary(BinaryOp::Add, index, one, span);
        (index, self.compare(CompareOp::Less, index, limit, span), self.assign(place, next, span))
    }

    fn switch(&mut self, value: ast::ExprId, body: ast::StmtId) -> StmtId {
        let span = self.node(value).span;
        let value =
            self.integer_value(value, "the operand of `switch`").unwrap_or_else(|| self.error_expr(span));
        let value = self.promote(value);
        let cases = Some(Cases { ty: self.type_of(value), values: BTreeMap::new(), default: None });
        let frame = self.frame();
        frame.targets.push(Target { guard: frame.guard, cases });
        let body = self.substatement(body);
        let Some(Target { cases: Some(cases), .. }) = self.frame().targets.pop() else { return body };
        let default = cases.default.map(|(label, _)| label);
        let cases = cases.values.into_iter().map(|(value, (label, _))| (value, label)).collect();
        self.stmt(Stmt::Switch(Box::new(Switch { value, cases, default, body })))
    }

    fn label(&mut self, label: Label, out: &mut Vec<StmtId>) {
        let id = match label {
            Label::Named(ident) => {
                let guard = self.frame().guard;
                let label = self.frame().label(ident.name);
                let (id, earlier) = (label.id, label.definition.replace((ident.span, guard)));
                earlier.into_iter().for_each(|(earlier, _)| self.report_redefinition(ident, earlier));
                id
            }
            Label::Default(span) => self.case(None, span),
            Label::Case(first, last) => {
                let mut bound = |expr| self.integer_constant(expr, "a `case` value").map(|(value, _)| value);
                let Some(low) = bound(first) else { return };
                let Some(high) = last.map_or(Some(low), bound) else { return };
                self.case(Some(low..=high), self.node(first).span)
            }
        };
        out.push(self.stmt(Stmt::Label(id)));
    }

    /// Adds `default`, or some values, to the innermost switch.
    fn case(&mut self, values: Option<std::ops::RangeInclusive<i128>>, span: Span) -> LabelId {
        let frame = self.context.frame.as_mut().expect("statements are checked only inside a function");
        let (label, guard) = (frame.new_label(), frame.guard);
        let switch =
            frame.targets.iter_mut().rev().find_map(|target| Some((target.guard, target.cases.as_mut()?)));
        let Some((outer, cases)) = switch else {
            self.error(codes::MISPLACED_STATEMENT, span, "this label is outside any `switch`");
            return label;
        };
        let earlier = match (values, self.program.types.integer(cases.ty)) {
            (None, _) => cases.default.replace((label, span)).map(|(_, at)| ("`default`".to_owned(), at)),
            (Some(values), _)
                if values.end() - values.start() + cases.values.len() as i128 >= limits::RANGE.into() =>
            {
                self.error(codes::LIMIT, span, "the `switch` has too many values");
                return label;
            }
            (Some(values), Some(kind)) => {
                let insert =
                    |value| Some((value, cases.values.insert(kind.wrap(value as u64), (label, span))?));
                values.filter_map(insert).last().map(|(value, (_, at))| (format!("`case {value}`"), at))
            }
            (Some(_), None) => None,
        };
        if let Some((case, earlier)) = earlier {
            let error =
                Diagnostic::error(codes::DUPLICATE_CASE, span, format!("duplicate {case} in this `switch`"));
            self.report(error.with_label(earlier, "it is already handled here"));
        }
        self.check_jump(span, outer, guard);
        label
    }

    /// `break` or `continue`.
    fn leave(&mut self, stmt: Stmt, span: Span, out: &mut Vec<StmtId>) {
        let is_break = matches!(stmt, Stmt::Break);
        match self.frame().targets.iter().rev().find(|target| is_break || target.cases.is_none()) {
            Some(&Target { guard, .. }) => self.leave_guards(guard, out),
            None if is_break => {
                self.error(codes::MISPLACED_STATEMENT, span, "`break` is outside any loop or `switch`")
            }
            None => self.error(codes::MISPLACED_STATEMENT, span, "`continue` is outside any loop"),
        }
        out.push(self.stmt(stmt));
    }

    fn return_statement(&mut self, value: Option<ast::ExprId>, span: Span, out: &mut Vec<StmtId>) {
        self.frame().has_exit = true;
        let (function, written) = (self.frame().function, self.frame().result);
        let mut source = value.map(|value| self.source(value));
        if std::mem::take(&mut self.functions.info[function].deduces_result) {
            let result = match source {
                Some(Source::Operand(operand)) => self.deduce_auto(written, operand).unqualified(),
                Some(_) => self.invalid(span, "a braced list gives `auto` no type"),
                None => TypeId::VOID,
            };
            let signature = Signature { result, ..self.signature(function).clone() };
            self.program.functions[function].ty = self.program.types.function(signature);
        }
        let (result, mut steps) = (self.signature(function).result, Vec::new());
        let name = |this: &Self| this.program.functions[function].name.clone();
        match (source, result.is_void()) {
            (None, false) if !result.is_error() => {
                let message = format!("`{}` must return a value of type `{}`", name(self), self.show(result));
                self.error(codes::RETURN_MISMATCH, span, message);
            }
            (Some(Source::Operand(operand)), true) if operand.ty.is_void() || operand.ty.is_error() => {
                steps.push(operand.expr);
                source = None;
            }
            (Some(_), true) => {
                let message = format!("`{}` returns `void`, so `return` takes no value", name(self));
                self.error(codes::RETURN_MISMATCH, span, message);
                source = None;
            }
            _ => {}
        }
        let mut value = source.map(|source| self.returned_value(source, result, span));
        let frame = self.frame();
        if frame.guards_between(frame.guard, None).any(|guard| guard.destruction.is_some()) {
            // Destructors run after the result is computed.
            value = value.map(|value| {
                let place = self.temporary(result, span);
                steps.push(self.assign(place, value, span));
                self.read(place)
            });
        }
        self.emit(steps, out);
        self.leave_guards(None, out);
        out.push(self.stmt(Stmt::Return(value, span)));
    }

    fn returned_value(&mut self, mut source: Source, result: TypeId, span: Span) -> ExprId {
        // C++17 15.8.3: a variable that is about to go is moved from.
        if let Source::Operand(operand) = source
            && let ExprKind::Local(_) = self.program.exprs[operand.expr].kind
            && self.traits(result).has_custom_copy
        {
            source = Source::Operand(Operand { category: Category::Expiring, ..operand });
        }
        let value = self.coerce(source, result, span);
        if self.types().record(result).is_some() {
            self.give_home(value);
        }
        value
    }

    /// Keeps jumps out of the rest of the present block, and runs `destruction` whenever control leaves it.
    pub fn guard_scope(&mut self, local: LocalId, destruction: Option<ExprId>) {
        let frame = self.frame();
        frame.guards.push(Guard { local, destruction, outer: frame.guard });
        frame.guard = Some(frame.guards.len() - 1);
    }

    fn leave_guards(&mut self, outer: Option<usize>, out: &mut Vec<StmtId>) {
        let frame = self.frame();
        let destructions =
            frame.guards_between(frame.guard, outer).filter_map(|guard| guard.destruction).collect();
        self.emit(destructions, out);
    }

    /// Checks a jump from inside one guard to inside another.
    fn check_jump(&mut self, span: Span, from: Option<usize>, to: Option<usize>) {
        let frame = self.frame();
        let left = frame.guards_between(from, to).last();
        if let Some(entered) = to.filter(|_| left.map_or(from, |guard| guard.outer) != to) {
            let local = frame.guards[entered].local;
            let error = Diagnostic::error(
                codes::JUMP_INTO_SCOPE,
                span,
                "this jump skips a declaration that must run",
            );
            self.report(error.with_label(self.program.locals[local].span, "it enters the scope of this"));
        } else if frame.guards_between(from, to).any(|guard| guard.destruction.is_some()) {
            self.unsupported(span, "a `goto` out of the scope of an object with a destructor");
        }
    }

    /// Checks the function's `goto`s, and returns how many labels it has. A body with syntax errors may
    /// have lost some.
    pub fn finish_jumps(&mut self, has_errors: bool) -> u32 {
        let (gotos, labels) =
            (std::mem::take(&mut self.frame().gotos), std::mem::take(&mut self.frame().labels));
        for (ident, guard) in gotos {
            match labels[&ident.name].definition {
                Some((_, target)) => self.check_jump(ident.span, guard, target),
                None if has_errors => {}
                None => {
                    let name = self.text(ident.name);
                    let mut error = Diagnostic::error(
                        codes::UNKNOWN_LABEL,
                        ident.span,
                        format!("cannot find the label `{name}` in this function"),
                    );
                    let defined = labels.iter().filter(|(_, label)| label.definition.is_some());
                    if !self.reports.is_flooded()
                        && let Some(similar) = closest(name, defined.map(|(&name, _)| self.text(name)))
                    {
                        error = error.with_help(format!("did you mean `{similar}`?"));
                    }
                    self.report(error);
                }
            }
        }
        self.frame().label_count
    }

    /// GNU's `({ … })`, whose value is that of its last statement.
    pub fn statement_expression(&mut self, list: ast::List<ast::StmtId>, span: Span) -> Operand {
        if self.context.frame.is_none() {
            self.error(codes::MISPLACED_STATEMENT, span, "statements cannot stand outside a function");
            return self.error_operand(span);
        }
        let mut value = self.nothing(span);
        let block = self.scoped(|this, out| {
            let stmts = this.nodes(list);
            let Some((&(mut last), before)) = stmts.split_last() else { return };
            before.iter().for_each(|&stmt| this.statement(stmt, out));
            if let StmtKind::Labeled { labels, body } = this.node(last).kind {
                this.nodes(labels).into_iter().for_each(|label| this.label(label, out));
                last = body;
            }
            let StmtKind::Expr(expr) = this.node(last).kind else { return this.statement(last, out) };
            let operand = this.operand(expr);
            let mut step = this.value(operand);
            if !operand.ty.is_void() {
                let place = this.temporary(this.type_of(step).unqualified(), span);
                (step, value) = (this.assign(place, step, span), this.read(place));
            }
            this.emit(vec![step], out);
        });
        let expr = self.expr(ExprKind::Statement(block, value), self.type_of(value), span);
        self.rvalue(expr)
    }
}
