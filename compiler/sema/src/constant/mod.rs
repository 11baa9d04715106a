//! Values that are known before the program runs.

mod eval;
pub(crate) mod fold;
mod memory;

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::ast;

use self::eval::{Evaluator, Stop};
use self::memory::{Base, Value};
use crate::checker::Checker;
use crate::{Address, ExprId, ExprKind, GlobalId, Relocation, TypeId, codes, limits};

impl Checker<'_> {
    /// A scalar's value as a literal or the address of a function, if it is constant.
    pub fn try_constant(&mut self, value: ExprId) -> Option<ExprId> {
        self.literal(value).ok()
    }

    /// As [`Self::try_constant`], where anything else is an error about `what`.
    pub fn constant(&mut self, value: ExprId, what: &str) -> Option<ExprId> {
        self.literal(value).map_err(|stop| self.report_stop(stop, self.span_of(value), what)).ok()
    }

    /// The value of a call of the program's `constexpr` function with literal arguments, or else the call. A
    /// kernel could not run the recursion that such functions are often written with.
    pub fn fold_call(&mut self, call: ExprId) -> ExprId {
        let ExprKind::Call(callee, arguments) = self.program.exprs[call].kind else { return call };
        let ExprKind::Function(function) = self.program.exprs[callee].kind else { return call };
        let is_worth_trying = self.functions.info[function].is_constexpr
            && !self.program.functions[function].is_built_in
            && !self.context.is_unevaluated
            && self.types().is_arithmetic(self.type_of(call))
            && self.program.list(&arguments).iter().all(|&argument| self.folded(argument).is_some());
        if !is_worth_trying {
            return call;
        }
        let needed_steps = std::mem::replace(&mut self.steps, self.optional_steps);
        let value = self.try_constant(call);
        self.optional_steps = std::mem::replace(&mut self.steps, needed_steps);
        value.unwrap_or(call)
    }

    fn literal(&mut self, value: ExprId) -> Result<ExprId, Stop> {
        let (ty, span) = (self.type_of(value), self.span_of(value));
        if self.folded(value).is_some() {
            return Ok(value);
        }
        match Evaluator::new(self, None).evaluate(value)? {
            Value::Number(number) => Ok(self.number(number, ty, span)),
            Value::Pointer(Base::Static(Address::Function(function)), 0)
                if self.types().target(ty).is_some() =>
            {
                Ok(self.expr(ExprKind::Function(function), ty, span))
            }
            Value::Pointer(..) => Err(Stop::NotConstant(span, "is an address")),
        }
    }

    /// The mathematical value of an integer literal.
    pub fn exact_value(&self, literal: ExprId) -> Option<i128> {
        let ExprKind::Int(bits) = self.program.exprs[literal].kind else { return None };
        Some(if self.types().is_signed(self.type_of(literal)) { (bits as i64).into() } else { bits.into() })
    }

    /// Checks an integer constant expression, and returns its value and type.
    pub fn integer_constant(&mut self, expr: ast::ExprId, what: &str) -> Option<(i128, TypeId)> {
        let value = self.integer_value(expr, what)?;
        let literal = self.constant(value, what)?;
        Some((self.exact_value(literal)?, self.type_of(literal)))
    }

    /// Checks a constant condition.
    pub fn constant_condition(&mut self, expr: ast::ExprId, what: &str) -> Option<bool> {
        let condition = self.condition(expr);
        let literal = self.constant(condition, what)?;
        self.folded(literal).map(|number| number.is_true())
    }

    /// Gives a global the value that `steps`, its initialiser, leave in it. Says whether that worked.
    pub fn evaluate_initializer(&mut self, global: GlobalId, steps: &[ExprId]) -> bool {
        let mut evaluator = Evaluator::new(self, Some(global));
        let outcome =
            steps.iter().try_for_each(|&step| evaluator.evaluate(step).map(drop).map_err(|s| (s, step)));
        let mut bytes = evaluator.into_target();
        let is_huge = self
            .types()
            .size(self.program.globals[global].ty)
            .is_some_and(|size| size > limits::INITIAL_BYTES);
        if is_huge && bytes.pointers.is_empty() && bytes.data.iter().all(|&byte| byte == 0) {
            bytes.data.clear();
        }
        let relocation = |(&offset, &(base, addend))| match base {
            Base::Static(target) => Some(Relocation { offset, target, addend }),
            Base::Object(_) | Base::Unknown => None,
        };
        let span = self.program.globals[global].span;
        let (stop, span) = match (outcome, bytes.pointers.iter().map(relocation).collect()) {
            (Ok(()), _) if is_huge && !bytes.data.is_empty() => {
                let message = format!(
                    "an object with an initial value may take at most {} bytes",
                    limits::INITIAL_BYTES
                );
                self.error(codes::LIMIT, span, message);
                return false;
            }
            (Ok(()), Some(relocations)) => {
                let global = &mut self.program.globals[global];
                (global.bytes, global.relocations) = (bytes.data, relocations);
                return true;
            }
            (Ok(()), None) => (Stop::NotConstant(span, "would point to a local variable"), span),
            (Err((stop, step)), _) => (stop, self.span_of(step)),
        };
        self.report_stop(stop, span, "the initial value of a static or `constexpr` object");
        false
    }

    fn report_stop(&mut self, stop: Stop, span: Span, what: &str) {
        match stop {
            Stop::Error => {}
            Stop::Limit => self.error(codes::LIMIT, span, format!("{what} takes too much work to compute")),
            Stop::NotConstant(cause, reason) => {
                let error =
                    Diagnostic::error(codes::NOT_CONSTANT, span, format!("{what} must be a constant"));
                let reason = format!("this {reason}");
                let is_here = cause == span || cause.is_none();
                self.report(if is_here {
                    error.with_caption(reason)
                } else {
                    error.with_label(cause, reason)
                });
            }
        }
    }
}
