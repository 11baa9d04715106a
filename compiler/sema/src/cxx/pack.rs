//! Expands parameter packs, by checking a pattern once for each element.

use kc_diagnostics::Span;
use kc_syntax::ast::{self, BinaryOp};

use crate::checker::Checker;
use crate::expr::Operand;
use crate::{TypeId, codes};

impl Checker<'_> {
    /// Checks `pattern` once for each element of the packs that it names; it must name one.
    pub fn expand<T>(&mut self, span: Span, pattern: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let ((elements, has_pack), failure) = self.attempt(|this| this.expand_if_pack(pattern));
        self.replay(failure);
        if !has_pack && failure.is_none() {
            self.error(codes::WRONG_KIND_OF_NAME, span, "`...` has no pack to expand");
        }
        elements
    }

    /// Also says whether the pattern names a pack. One that does not is checked once.
    fn expand_if_pack<T>(&mut self, mut pattern: impl FnMut(&mut Self) -> T) -> (Vec<T>, bool) {
        let (outer, mut elements) = (self.context.expansion, Vec::new());
        loop {
            // Only checking it shows which packs it names, so the first round is thrown away if they are empty.
            self.context.expansion = Some((elements.len(), None));
            let (element, failure) = self.attempt(&mut pattern);
            let length = self.context.expansion.and_then(|(_, length)| length);
            if length != Some(0) {
                self.replay(failure);
                elements.push(element);
            }
            if elements.len() >= length.unwrap_or(0) {
                self.context.expansion = outer;
                return (elements, length.is_some());
            }
        }
    }

    /// `(left op ... op right)`, which groups from the right if the pack is on the left.
    pub fn fold_expression(
        &mut self,
        op: BinaryOp,
        left: Option<ast::ExprId>,
        right: Option<ast::ExprId>,
        span: Span,
    ) -> Operand {
        let [(left, from_right), (right, _)] = [left, right]
            .map(|side| side.map(|side| self.expand_if_pack(|this| this.operand(side))).unwrap_or_default());
        let operands = left.into_iter().chain(right);
        let folded = match from_right {
            true => operands.rev().reduce(|rest, operand| self.binary_operation(op, operand, rest, span)),
            false => operands.reduce(|rest, operand| self.binary_operation(op, rest, operand, span)),
        };
        folded.unwrap_or_else(|| match op {
            BinaryOp::And | BinaryOp::Or => {
                self.int_operand((op == BinaryOp::And).into(), TypeId::BOOL, span)
            }
            BinaryOp::Comma => {
                let nothing = self.nothing(span);
                self.rvalue(nothing)
            }
            _ => self.fail(
                codes::INVALID_OPERANDS,
                span,
                format!("`{}` cannot fold an empty pack", op.spelling()),
            ),
        })
    }
}
