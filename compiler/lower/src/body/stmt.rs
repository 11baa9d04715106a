//! Statements.
//!
//! ```text
//! for (; c; step) body      header: branch c, body, exit     carries the source loop, and `exit` as its merge
//!                           body:   …; jump latch
//!                           latch:  step; jump header         where `continue` goes
//! ```

use kc_ir::{Block, EntityRef, Opcode, SourceLoop};
use kc_sema::{ExprId, ExprKind, Loop, Repr, Stmt, StmtId, Switch};

use super::{BodyLowering, Home};

/// Where a `break` or `continue` goes.
#[derive(Clone, Copy)]
pub(super) struct Target {
    block: Block,
    /// How many variable-length arrays are live there.
    stack_depth: usize,
}

impl BodyLowering<'_, '_> {
    pub(super) fn statement(&mut self, id: StmtId) {
        match &self.program.stmts[id] {
            Stmt::Expr(expr) => self.discard(*expr),
            Stmt::Declare(local) => {
                self.span = self.program.locals[*local].span;
                self.declare(*local);
            }
            Stmt::Block(statements) => {
                self.nested(|this| this.scope(|this| statements.iter().for_each(|&id| this.statement(id))))
            }
            Stmt::If { condition, then, otherwise } => {
                self.nested(|this| this.if_statement(*condition, *then, *otherwise))
            }
            Stmt::Loop(source) => self.nested(|this| this.loop_statement(source)),
            Stmt::Switch(switch) => self.nested(|this| this.switch(switch)),
            Stmt::Label(label) => {
                self.stack.note_label(*label);
                self.jump(self.labels[label.index()]);
                self.enter(self.labels[label.index()]);
            }
            Stmt::Goto(label) => {
                self.note_goto(*label);
                self.jump(self.labels[label.index()]);
                self.enter_dead_code();
            }
            Stmt::Break => self.leave(self.breaks.last().copied()),
            Stmt::Continue => self.leave(self.continues.last().copied()),
            Stmt::Return(value, span) => {
                let values = value.and_then(|value| self.returned(value));
                let values =
                    values.or_else(|| self.func.returns.first().copied().map(|ty| self.func.constant(ty, 0)));
                self.span = *span;
                self.build().ret(values.as_slice());
                self.enter_dead_code();
            }
        }
    }

    /// Evaluates a function's result, and gives it if it is a scalar.
    fn returned(&mut self, expr: ExprId) -> Option<kc_ir::Value> {
        match (self.result, self.repr_of(expr)) {
            (Some(result), Repr::Aggregate) => self.evaluate_into(result, expr),
            _ if self.func.returns.is_empty() => self.discard(expr),
            _ => return self.evaluate(expr).map(|value| self.pack(value)),
        }
        None
    }

    fn target(&self, block: Block) -> Target {
        Target { block, stack_depth: self.stack.depth() }
    }

    fn leave(&mut self, target: Option<Target>) {
        let target = target.expect("the checker has found the enclosing statement");
        self.release_to(target.stack_depth);
        self.jump(target.block);
        self.enter_dead_code();
    }

    /// Goes on in a new block if a condition holds, and jumps to `exit` if not.
    ///
    /// Each operand of `&&` can leave by itself. Other conditions become one `bool`, which keeps the graph structured.
    pub(super) fn continue_if(&mut self, condition: ExprId, exit: Block) {
        if let ExprKind::And(first, second) = self.node(condition).kind
            && !self.is_harmless(second)
        {
            self.nested(|this| this.continue_if(first, exit));
            return self.nested(|this| this.continue_if(second, exit));
        }
        let (value, next) = (self.value(condition), self.new_block());
        if self.func.as_const(value).is_none() {
            self.func.blocks[self.block].merge = Some(exit);
        }
        self.span = self.node(condition).span;
        self.branch(value, next, exit);
        self.enter_sealed(next);
    }

    fn if_statement(&mut self, condition: ExprId, then: StmtId, otherwise: Option<StmtId>) {
        if let Some(otherwise) = otherwise {
            let value = self.value(condition);
            self.span = self.node(condition).span;
            return self.diamond(value, |this, holds| this.statement(if holds { then } else { otherwise }));
        }
        let merge = self.new_block();
        self.continue_if(condition, merge);
        self.statement(then);
        self.jump(merge);
        self.enter_sealed(merge);
    }

    /// Whether each variable that a pragma gives threads their own copy of is in SSA values, where it is private or a
    /// visible reduction anyway. One in memory would be shared, and so the pragma's promise does not cover it.
    fn honours_privacy(&self, source: &Loop) -> bool {
        source.privatized.iter().all(|&name| {
            let mut named =
                self.locals.iter().filter(|&&local| self.program.locals[local].name == Some(name)).peekable();
            named.peek().is_some()
                && named.all(|&local| matches!(self.cx.homes[local], Home::Variable(..) | Home::Fixed(_)))
        })
    }

    fn loop_statement(&mut self, source: &Loop) {
        let (header, latch, exit) = (self.new_block(), self.new_block(), self.new_block());
        // `do { … } while (0)` is only a way to spell a block.
        let repeats = source.tests_first
            || !source.condition.is_some_and(|c| matches!(self.node(c).kind, ExprKind::Int(0)));
        let record = SourceLoop {
            function: self.source.name.as_str().into(),
            span: source.span,
            vouched: source.vouched.is_some() && self.honours_privacy(source),
            unroll: source.unroll,
        };
        self.span = source.span;
        self.jump(header);
        self.enter(header);
        match source.condition.filter(|_| source.tests_first) {
            Some(condition) => self.continue_if(condition, exit),
            None => {
                let body = self.new_block();
                self.jump(body);
                self.enter_sealed(body);
            }
        }
        if repeats {
            self.func.blocks[header].merge = Some(exit);
            self.func.blocks[header].source_loop = Some(self.cx.module.source_loops.push(record));
        }
        self.breaks.push(self.target(exit));
        self.continues.push(self.target(latch));
        self.statement(source.body);
        self.breaks.pop();
        self.continues.pop();
        self.jump(latch);
        self.enter_sealed(latch);
        if let Some(step) = source.step {
            self.discard(step);
        }
        let again = source.condition.filter(|_| !source.tests_first).map(|condition| self.value(condition));
        self.span = source.span;
        match again {
            Some(again) => self.branch(again, header, exit),
            None => self.jump(header),
        }
        self.seal(header);
        self.enter_sealed(exit);
    }

    fn switch(&mut self, switch: &Switch) {
        let (selector, exit) = (self.value(switch.value), self.new_block());
        let ty = self.func.ty(selector);
        let cases = switch.cases.iter().map(|&(value, _)| self.func.constant(ty, value));
        let operands: Vec<_> = [selector].into_iter().chain(cases).collect();
        let default = switch.default.map_or(exit, |label| self.labels[label.index()]);
        let targets: Vec<_> = switch.cases.iter().map(|&(_, label)| self.labels[label.index()]).collect();
        self.func.blocks[self.block].merge = Some(exit);
        self.span = self.node(switch.value).span;
        self.terminate(Opcode::Switch, &operands, [default].into_iter().chain(targets));
        self.enter_dead_code();
        self.breaks.push(self.target(exit));
        self.statement(switch.body);
        self.breaks.pop();
        self.jump(exit);
        self.enter_sealed(exit);
    }
}
