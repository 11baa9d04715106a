//! The pragmas before a loop: `unroll` and OpenMP's `parallel for`.

use kc_diagnostics::Span;

use super::{Parsed, Parser};
use crate::ast::{ExprKind, Id, Ident, LoopHints, Primitive, StmtId, Unroll};
use crate::token::{Keyword, Kind, Token};
use crate::{Entry, Origin, codes, literal};

impl Parser<'_> {
    /// Parses the pragmas that start here, and the statement after them.
    pub(super) fn hinted_statement(&mut self) -> Parsed<StmtId> {
        let mut hints = LoopHints::default();
        let mut parallel_for = None;
        while self.kind() == Kind::Pragma {
            let pragma = self.bump();
            let end = (self.at..)
                .find(|&at| matches!(self.tokens.kind(at), Kind::PragmaEnd | Kind::End))
                .unwrap_or(self.at);
            match self.names.text(pragma.symbol) {
                "omp" => {
                    parallel_for = Some(pragma.span);
                    self.parallel_clauses(pragma.span, end, &mut hints);
                }
                "nounroll" => {
                    hints.unroll = Some(Unroll::Count(
                        self.expr(ExprKind::Int { value: 1, ty: Primitive::Int }, pragma.span),
                    ));
                }
                _ if self.at == end => hints.unroll = Some(Unroll::Full),
                _ => hints.unroll = self.conditional().ok().map(Unroll::Count),
            }
            self.at = self.tokens.0.len().min(self.at.max(end + 1));
        }
        match (self.kind(), parallel_for) {
            (Kind::Keyword(Keyword::For), _) | (Kind::Keyword(Keyword::While | Keyword::Do), None) => {
                let (start, earlier) = (self.at, self.vouched.len());
                let statement = self.loop_statement(Some(hints));
                if hints.parallel.is_some() && self.relies_on_threads(start) {
                    self.vouched.drain(earlier..).for_each(|hints| self.ast[hints].parallel = None);
                }
                return statement;
            }
            (_, Some(span)) => {
                self.collapsed = None;
                self.error(
                    codes::MISPLACED_PRAGMA,
                    span,
                    "`#pragma omp parallel for` must be followed by a `for` loop",
                );
            }
            (_, None) => {}
        }
        self.statement_or_nothing()
    }

    /// Whether the loop from `start` to here may be parallel only because OpenMP's threads take turns or know their
    /// numbers. kc has no such threads, so the pragma then does not say that iterations are independent.
    fn relies_on_threads(&self, start: usize) -> bool {
        let positions = &self.pragmas.synchronizations;
        let thread_number = self.names.get("omp_get_thread_num");
        if positions.is_empty() && thread_number.is_none() {
            return false;
        }
        let is_built_in = |entry: &Entry| self.index.item(entry.item).origin == Origin::BuiltIn;
        let calls_unknown_code = |pair: &[Token]| match (pair[0].kind, pair[1].kind) {
            (Kind::Ident, Kind::LParen) => {
                Some(pair[0].symbol) == thread_number
                    || !self.index.lookup(self.namespace, pair[0].symbol).first().is_some_and(is_built_in)
            }
            _ => false,
        };
        let first_inside = positions.get(positions.partition_point(|&position| position < start));
        first_inside.is_some_and(|&position| position < self.at)
            || self.tokens.0[start..self.at].windows(2).any(calls_unknown_code)
    }

    /// Reads the clauses up to `end`. Where they give threads their own memory, the pragma vouches for nothing.
    fn parallel_clauses(&mut self, pragma: Span, end: usize, hints: &mut LoopHints) {
        let (mut privatized, mut loops, mut vouches): (Vec<Ident>, _, _) =
            (Vec::new(), 1, !self.pragmas.has_thread_private);
        while self.at < end {
            let clause = self.bump();
            if self.kind() != Kind::LParen {
                continue;
            }
            let close = self.tokens.after_group(self.at).unwrap_or(end).min(end);
            let arguments = &self.tokens.0[self.at + 1..close.max(self.at + 1)];
            self.at += 1 + arguments.len();
            match clause.spelling(self.names) {
                "private" | "firstprivate" | "lastprivate" | "reduction" | "linear" => {
                    let colon = arguments.iter().position(|token| token.kind == Kind::Colon);
                    let skipped = colon.filter(|_| clause.spelling(self.names) == "reduction").unwrap_or(0);
                    vouches &= arguments.iter().all(|token| token.kind != Kind::LBracket);
                    privatized.extend(
                        arguments[skipped..]
                            .iter()
                            .filter(|token| token.kind == Kind::Ident)
                            .map(|token| token.ident()),
                    );
                }
                "collapse" => {
                    if let Some(Ok(ExprKind::Int { value, .. })) =
                        arguments.first().map(|count| literal::number(count.spelling(self.names)))
                    {
                        loops = value;
                    }
                }
                // The loop may be parallel only when the condition holds.
                "if" | "ordered" => vouches = false,
                _ => {}
            }
        }
        if vouches {
            (hints.parallel, hints.privatized) = (Some(pragma), self.ast.add_list(&privatized));
            self.collapsed = Some((loops, LoopHints { unroll: None, ..*hints }));
        }
    }

    /// The hints of the loop that starts here: its own, and those of a `collapse` that reaches it.
    pub(super) fn loop_hints(&mut self, own: Option<LoopHints>) -> Option<Id<LoopHints>> {
        let inherited = self.collapsed.take().map(|(loops, hints)| {
            self.collapsed = (loops > 1).then(|| (loops - 1, hints));
            LoopHints { unroll: own.and_then(|own| own.unroll), ..hints }
        });
        let id = inherited.or(own).map(|hints| self.ast.add(hints));
        self.vouched.extend(id.filter(|&id| self.ast[id].parallel.is_some()));
        id
    }
}
