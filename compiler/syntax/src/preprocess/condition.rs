//! The arithmetic of `#if` (C11 6.10.1), in which every integer has 64 bits.

use kc_diagnostics::{Diagnostic, Span};

use super::Preprocessor;
use crate::ast::{BinaryOp, ExprKind, Primitive};
use crate::limits::MAX_MACRO_DEPTH;
use crate::parse::binary_operator;
use crate::token::{Keyword, Kind, Token};
use crate::{Interner, codes, literal};

#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    is_unsigned: bool,
}

impl From<bool> for Integer {
    fn from(value: bool) -> Integer {
        Integer { bits: value.into(), is_unsigned: false }
    }
}

impl Integer {
    fn is_true(self) -> bool {
        self.bits != 0
    }

    fn value(self, is_unsigned: bool) -> i128 {
        if is_unsigned { self.bits.into() } else { (self.bits as i64).into() }
    }

    /// `None` for a division by zero.
    fn apply(self, op: BinaryOp, other: Integer) -> Option<Integer> {
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        let is_unsigned = self.is_unsigned || (other.is_unsigned && !is_shift);
        let (a, b) = (self.value(is_unsigned), other.value(is_unsigned));
        let value = match op {
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::Div => a.checked_div(b)?,
            BinaryOp::Rem => a.checked_rem(b)?,
            BinaryOp::Add => a + b,
            BinaryOp::Sub => a - b,
            BinaryOp::Shl => a << other.bits.min(64),
            BinaryOp::Shr => a >> other.bits.min(64),
            BinaryOp::BitAnd => a & b,
            BinaryOp::BitXor => a ^ b,
            BinaryOp::BitOr => a | b,
            BinaryOp::Comma => b,
            BinaryOp::Lt => return Some((a < b).into()),
            BinaryOp::Gt => return Some((a > b).into()),
            BinaryOp::Le => return Some((a <= b).into()),
            BinaryOp::Ge => return Some((a >= b).into()),
            BinaryOp::Eq => return Some((a == b).into()),
            BinaryOp::Ne => return Some((a != b).into()),
            BinaryOp::And => return Some((a != 0 && b != 0).into()),
            BinaryOp::Or => return Some((a != 0 || b != 0).into()),
        };
        Some(Integer { bits: value as u64, is_unsigned })
    }
}

/// Each method takes whether its part is evaluated, or only has to be well formed.
struct Evaluator<'a> {
    tokens: &'a [Token],
    names: &'a Interner,
    /// Where a missing token is reported.
    end: Span,
    depth: u32,
}

type Evaluated = Result<Integer, Diagnostic>;

fn invalid(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::INVALID_CONDITION, span, message)
}

impl Evaluator<'_> {
    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.tokens.first().is_some_and(|token| token.kind == kind);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn expected(&self, what: &str) -> Diagnostic {
        match self.tokens.first() {
            Some(token) => {
                invalid(token.span, format!("expected {what} in `#if`, found {}", token.describe(self.names)))
            }
            None => invalid(self.end, format!("expected {what} in `#if`, found the end of the line")),
        }
    }

    fn expect(&mut self, kind: Kind) -> Result<(), Diagnostic> {
        if self.eat(kind) { Ok(()) } else { Err(self.expected(&format!("`{}`", kind.punctuation()))) }
    }

    fn nested(&mut self, live: bool, part: fn(&mut Self, bool) -> Evaluated) -> Evaluated {
        if self.depth == MAX_MACRO_DEPTH {
            let message = format!("the condition nests beyond the limit of {MAX_MACRO_DEPTH}");
            return Err(Diagnostic::error(codes::PREPROCESSOR_LIMIT, self.end, message));
        }
        self.depth += 1;
        let value = part(self, live);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, live: bool) -> Evaluated {
        let condition = self.binary(1, live)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        let then = self.nested(live && condition.is_true(), Self::conditional)?;
        self.expect(Kind::Colon)?;
        let otherwise = self.nested(live && !condition.is_true(), Self::conditional)?;
        let bits = if condition.is_true() { then.bits } else { otherwise.bits };
        Ok(Integer { bits, is_unsigned: then.is_unsigned || otherwise.is_unsigned })
    }

    fn binary(&mut self, lowest: u8, live: bool) -> Evaluated {
        let mut left = self.unary(live)?;
        while let [token, rest @ ..] = self.tokens
            && let Some((op, precedence)) = binary_operator(token.kind)
            && precedence >= lowest
        {
            self.tokens = rest;
            let is_decided = op == if left.is_true() { BinaryOp::Or } else { BinaryOp::And };
            let right = self.binary(precedence + 1, live && !is_decided)?;
            left = match left.apply(op, right) {
                None if live => return Err(invalid(token.span, "division by zero in `#if`")),
                value => value.unwrap_or(left),
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Evaluated {
        let [token, rest @ ..] = self.tokens else { return Err(self.expected("a value")) };
        let all = std::mem::replace(&mut self.tokens, rest);
        match token.kind {
            Kind::Plus => self.nested(live, Self::unary),
            Kind::Minus => {
                self.nested(live, Self::unary).map(|x| Integer { bits: x.bits.wrapping_neg(), ..x })
            }
            Kind::Tilde => self.nested(live, Self::unary).map(|x| Integer { bits: !x.bits, ..x }),
            Kind::Bang => self.nested(live, Self::unary).map(|x| (!x.is_true()).into()),
            Kind::LParen => {
                let value = self.nested(live, Self::conditional)?;
                self.expect(Kind::RParen).map(|()| value)
            }
            Kind::Number | Kind::Char => self.constant(*token),
            Kind::Ident | Kind::Keyword(_) if self.eat(Kind::LParen) => Err(invalid(
                token.span,
                format!("`#if` cannot call `{}`, which is no macro", token.spelling(self.names)),
            )),
            Kind::Ident | Kind::Keyword(_) => Ok((token.kind == Kind::Keyword(Keyword::True)).into()),
            _ => {
                self.tokens = all;
                Err(self.expected("a value"))
            }
        }
    }

    fn constant(&self, token: Token) -> Evaluated {
        let text = token.spelling(self.names);
        let constant =
            if token.kind == Kind::Char { literal::character(text) } else { literal::number(text) };
        match constant.map_err(|message| invalid(token.span, message))? {
            ExprKind::Int { value, ty } => {
                let too_large = ty != Primitive::Int && i64::try_from(value).is_err();
                Ok(Integer { bits: value, is_unsigned: too_large || text.contains(['u', 'U']) })
            }
            ExprKind::Char { value, .. } => Ok(Integer { bits: value as u64, is_unsigned: false }),
            _ => Err(invalid(token.span, format!("`#if` works on integers, and `{text}` is not one"))),
        }
    }
}

impl Preprocessor<'_> {
    /// Whether the condition of an `#if` or `#elif` holds. One with a mistake does not.
    pub(super) fn condition(&mut self, directive: Span, line: &[Token]) -> bool {
        let earlier = self.diagnostics.len();
        self.in_condition = true;
        let mut tokens = self.expand_all(line);
        self.in_condition = false;
        if self.diagnostics.len() > earlier {
            return false;
        }
        for token in tokens.iter_mut().filter(|token| token.kind == Kind::Ident) {
            token.kind = self.word(token.symbol).kind;
        }
        let end = line.last().map_or(directive, |token| token.span);
        let mut evaluator = Evaluator { tokens: &tokens, names: self.names, end, depth: 0 };
        let value = evaluator.conditional(true).and_then(|value| match evaluator.tokens {
            [] => Ok(value),
            _ => Err(evaluator.expected("an operator")),
        });
        value.map_err(|error| self.report(error)).is_ok_and(Integer::is_true)
    }
}
