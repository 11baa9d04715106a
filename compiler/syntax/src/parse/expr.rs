//! Operators, by precedence (C11 6.5).

use kc_diagnostics::Span;

use super::name::Position;
use super::{Parsed, Parser};
use crate::ast::{BinaryOp, CastStyle, Expr, ExprId, ExprKind, List, TypeId, TypeKind, UnaryOp, Unsupported};
use crate::token::{Keyword, Kind};

/// An infix operator with its precedence, from 1 upwards; not the comma.
pub(crate) fn binary_operator(kind: Kind) -> Option<(BinaryOp, u8)> {
    Some(match kind {
        Kind::PipePipe => (BinaryOp::Or, 1),
        Kind::AmpAmp => (BinaryOp::And, 2),
        Kind::Pipe => (BinaryOp::BitOr, 3),
        Kind::Caret => (BinaryOp::BitXor, 4),
        Kind::Amp => (BinaryOp::BitAnd, 5),
        Kind::EqEq => (BinaryOp::Eq, 6),
        Kind::Ne => (BinaryOp::Ne, 6),
        Kind::Lt => (BinaryOp::Lt, 7),
        Kind::Gt => (BinaryOp::Gt, 7),
        Kind::Le => (BinaryOp::Le, 7),
        Kind::Ge => (BinaryOp::Ge, 7),
        Kind::Shl => (BinaryOp::Shl, 8),
        Kind::Shr => (BinaryOp::Shr, 8),
        Kind::Plus => (BinaryOp::Add, 9),
        Kind::Minus => (BinaryOp::Sub, 9),
        Kind::Star => (BinaryOp::Mul, 10),
        Kind::Slash => (BinaryOp::Div, 10),
        Kind::Percent => (BinaryOp::Rem, 10),
        _ => return None,
    })
}

fn assignment_operator(kind: Kind) -> Option<Option<BinaryOp>> {
    Some(Some(match kind {
        Kind::Assign => return Some(None),
        Kind::PlusAssign => BinaryOp::Add,
        Kind::MinusAssign => BinaryOp::Sub,
        Kind::StarAssign => BinaryOp::Mul,
        Kind::SlashAssign => BinaryOp::Div,
        Kind::PercentAssign => BinaryOp::Rem,
        Kind::AmpAssign => BinaryOp::BitAnd,
        Kind::PipeAssign => BinaryOp::BitOr,
        Kind::CaretAssign => BinaryOp::BitXor,
        Kind::ShlAssign => BinaryOp::Shl,
        Kind::ShrAssign => BinaryOp::Shr,
        _ => return None,
    }))
}

fn prefix_operator(kind: Kind) -> Option<UnaryOp> {
    Some(match kind {
        Kind::Plus => UnaryOp::Plus,
        Kind::Minus => UnaryOp::Negate,
        Kind::Bang => UnaryOp::Not,
        Kind::Tilde => UnaryOp::Complement,
        Kind::Star => UnaryOp::Deref,
        Kind::Amp => UnaryOp::AddressOf,
        Kind::Increment => UnaryOp::PreIncrement,
        Kind::Decrement => UnaryOp::PreDecrement,
        _ => return None,
    })
}

impl Parser<'_> {
    /// Adds an expression that runs from `start` to the last token taken.
    pub(super) fn expr(&mut self, kind: ExprKind, start: Span) -> ExprId {
        let span = self.span_from(start);
        self.ast.add(Expr { kind, span })
    }

    /// Parses all of the input as one expression.
    pub(crate) fn whole_expression(mut self) -> ExprId {
        let start = self.span();
        let parsed = self.expression().and_then(|expr| match self.kind() {
            Kind::End => Ok(expr),
            _ => Err(self.expected("nothing more")),
        });
        parsed.unwrap_or_else(|_| self.expr(ExprKind::Error, start))
    }

    pub(super) fn expression(&mut self) -> Parsed<ExprId> {
        let mut lhs = self.assignment()?;
        while self.peek(1) != Kind::Ellipsis && self.eat(Kind::Comma) {
            let rhs = self.assignment()?;
            lhs = self.expr(ExprKind::Binary { op: BinaryOp::Comma, lhs, rhs }, self.ast[lhs].span);
        }
        Ok(lhs)
    }

    /// What parentheses hold: an expression, or C++'s fold over a pack.
    pub(super) fn expression_or_fold(&mut self) -> Parsed<ExprId> {
        let start = self.span();
        let operator =
            |kind| if kind == Kind::Comma { Some(BinaryOp::Comma) } else { Some(binary_operator(kind)?.0) };
        let left = if self.is_cxx && self.kind() == Kind::Ellipsis { None } else { Some(self.expression()?) };
        let before = operator(self.kind()).filter(|_| self.is_cxx && self.peek(1) == Kind::Ellipsis);
        if let (Some(inner), None) = (left, before) {
            return Ok(inner);
        }
        self.at += 1 + usize::from(left.is_some());
        let after = operator(self.kind()).filter(|&after| before.is_none_or(|before| before == after));
        let Some(op) = before.or(after) else { return Err(self.expected("an operator")) };
        self.at += usize::from(after.is_some());
        let right = after.map(|_| self.unary()).transpose()?;
        Ok(self.expr(ExprKind::Fold { op, left, right }, start))
    }

    pub(super) fn assignment(&mut self) -> Parsed<ExprId> {
        let lhs = self.conditional()?;
        let Some(op) = assignment_operator(self.kind()) else { return Ok(lhs) };
        self.bump();
        let rhs = self.nested(Self::argument)?;
        Ok(self.expr(ExprKind::Assign { op, lhs, rhs }, self.ast[lhs].span))
    }

    /// An assignment expression; in C++ also a braced list, or either followed by `...`.
    pub(super) fn argument(&mut self) -> Parsed<ExprId> {
        let value = if self.is_cxx { self.initializer()? } else { self.assignment()? };
        Ok(self.pack_expansion(value))
    }

    pub(super) fn pack_expansion(&mut self, value: ExprId) -> ExprId {
        match self.is_cxx && self.eat(Kind::Ellipsis) {
            true => self.expr(ExprKind::PackExpansion(value), self.ast[value].span),
            false => value,
        }
    }

    pub(super) fn arguments(&mut self) -> Parsed<List<ExprId>> {
        self.parenthesized(|p| p.separated(Kind::RParen, Self::argument))
    }

    pub(super) fn conditional(&mut self) -> Parsed<ExprId> {
        let condition = self.binary(1)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let then = if self.kind() == Kind::Colon { None } else { Some(self.nested(Self::expression)?) };
        self.expect(Kind::Colon)?;
        let otherwise = self.nested(if self.is_cxx { Self::assignment } else { Self::conditional })?;
        Ok(self.expr(ExprKind::Conditional { condition, then, otherwise }, self.ast[condition].span))
    }

    fn binary(&mut self, lowest: u8) -> Parsed<ExprId> {
        let mut lhs = self.unary()?;
        while let Some((op, precedence)) = binary_operator(self.kind())
            && precedence >= lowest
            && self.peek(1) != Kind::Ellipsis
            && !(self.in_angles && matches!(op, BinaryOp::Gt | BinaryOp::Shr))
        {
            self.bump();
            let rhs = self.binary(precedence + 1)?;
            lhs = self.expr(ExprKind::Binary { op, lhs, rhs }, self.ast[lhs].span);
        }
        Ok(lhs)
    }

    fn unary(&mut self) -> Parsed<ExprId> {
        if !self.is_plain_name() {
            return self.compound_unary();
        }
        let name = self.bump();
        let operand = self.ast.add(Expr { kind: ExprKind::Name(name.symbol), span: name.span });
        self.postfix(operand)
    }

    fn compound_unary(&mut self) -> Parsed<ExprId> {
        let start = self.span();
        if let Some(op) = prefix_operator(self.kind()) {
            self.bump();
            let operand = self.nested(Self::unary)?;
            return Ok(self.expr(ExprKind::Unary { op, operand }, start));
        }
        let kind = match self.kind() {
            Kind::Keyword(Keyword::Sizeof) => self.nested(Self::sizeof)?,
            Kind::Keyword(Keyword::Alignof) => {
                self.bump();
                ExprKind::Alignof(self.nested(Self::type_or_expression)?)
            }
            Kind::AmpAmp if self.peek(1) == Kind::Ident => {
                self.at += 2;
                ExprKind::Unsupported(Unsupported::ComputedGoto)
            }
            Kind::Keyword(Keyword::New | Keyword::Delete) => self.skip_operand(Unsupported::Allocation)?,
            Kind::Keyword(Keyword::Throw) => self.skip_operand(Unsupported::Exceptions)?,
            Kind::LParen if self.holds_type() => return self.nested(Self::cast),
            _ => {
                let operand = self.nested(Self::primary)?;
                return self.postfix(operand);
            }
        };
        Ok(self.expr(kind, start))
    }

    /// Steps over the rest of an expression that kc does not compile.
    fn skip_operand(&mut self, what: Unsupported) -> Parsed<ExprKind> {
        loop {
            match self.kind() {
                Kind::Comma | Kind::Colon | Kind::Semicolon | Kind::RParen | Kind::RBrace | Kind::End => {
                    return Ok(ExprKind::Unsupported(what));
                }
                Kind::LParen | Kind::LBracket => self.skip_group()?,
                Kind::LBrace => self.at = self.tokens.after_braces(self.at),
                Kind::Ident => self.at = self.look_at_name(self.at, Position::Expression).1,
                _ => self.at += 1,
            }
        }
    }

    fn sizeof(&mut self) -> Parsed<ExprKind> {
        self.bump();
        if self.is_cxx && self.eat(Kind::Ellipsis) {
            return Ok(ExprKind::SizeofPack(self.parenthesized(|p| p.ident("the name of a pack"))?.name));
        }
        let is_literal =
            || self.tokens.after_group(self.at).is_some_and(|end| self.tokens.kind(end) == Kind::LBrace);
        if self.holds_type() && !is_literal() {
            return Ok(ExprKind::SizeofType(self.parenthesized(Self::type_name)?));
        }
        Ok(ExprKind::SizeofExpr(self.unary()?))
    }

    /// `(type)`, or `(expression)` for its type.
    pub(super) fn type_or_expression(&mut self) -> Parsed<TypeId> {
        if self.holds_type() {
            return self.parenthesized(Self::type_name);
        }
        let start = self.span();
        let operand = self.parenthesized(Self::expression)?;
        Ok(self.ty(TypeKind::Typeof(operand), start))
    }

    /// A cast or a compound literal.
    fn cast(&mut self) -> Parsed<ExprId> {
        let start = self.span();
        let ty = self.parenthesized(Self::type_name)?;
        if self.kind() == Kind::LBrace {
            let init = self.initializer()?;
            let literal = self.expr(ExprKind::CompoundLiteral { ty, init }, start);
            return self.postfix(literal);
        }
        let operand = self.unary()?;
        Ok(self.expr(ExprKind::Cast { style: CastStyle::C, ty, operand }, start))
    }

    #[inline]
    fn postfix(&mut self, base: ExprId) -> Parsed<ExprId> {
        use Kind::*;
        let has_suffix = matches!(self.kind(), LBracket | LParen | Dot | Arrow | Increment | Decrement | Shl);
        if has_suffix { self.suffixes(base) } else { Ok(base) }
    }

    #[inline(never)]
    fn suffixes(&mut self, mut base: ExprId) -> Parsed<ExprId> {
        loop {
            let kind = match self.kind() {
                Kind::LBracket => ExprKind::Index {
                    base,
                    index: self.nested(|p| p.between(Kind::LBracket, Kind::RBracket, Self::expression))?,
                },
                Kind::LParen => ExprKind::Call { callee: base, args: self.nested(Self::arguments)? },
                Kind::Dot | Kind::Arrow => {
                    let arrow = self.bump().kind == Kind::Arrow;
                    ExprKind::Member { base, arrow, member: self.path(Position::Member)? }
                }
                Kind::Increment | Kind::Decrement => {
                    let increments = self.bump().kind == Kind::Increment;
                    let op = if increments { UnaryOp::PostIncrement } else { UnaryOp::PostDecrement };
                    ExprKind::Unary { op, operand: base }
                }
                // `<<<`, which editors sometimes split into `<< <`.
                Kind::Shl if self.is_cxx && self.peek(1) == Kind::Lt => {
                    self.skip_operand(Unsupported::KernelLaunch).and_then(|kind| {
                        while self.eat(Kind::Comma) {
                            self.skip_operand(Unsupported::KernelLaunch)?;
                        }
                        Ok(kind)
                    })?
                }
                _ => return Ok(base),
            };
            base = self.expr(kind, self.ast[base].span);
        }
    }
}
