//! Statements (C11 6.8).

use kc_diagnostics::{Diagnostic, Span, closest};
use smallvec::SmallVec;

use super::declarator::Place;
use super::scope::NameKind;
use super::{Parsed, Parser};
use crate::ast::*;
use crate::token::{Keyword, Kind};
use crate::{Symbol, codes};

/// The statements that C++ declares in a condition's parentheses.
type Preamble = SmallVec<[StmtId; 2]>;

/// One `if` of a chain, before its `else` is known.
struct Arm {
    span: Span,
    is_constexpr: bool,
    preamble: Preamble,
    condition: ExprId,
    then: StmtId,
}

impl Parser<'_> {
    fn stmt(&mut self, kind: StmtKind, start: Span) -> StmtId {
        let span = self.span_from(start);
        self.ast.add(Stmt { kind, span })
    }

    pub(super) fn block(&mut self) -> Parsed<StmtId> {
        let start = self.span();
        let statements = self.block_statements()?;
        Ok(self.stmt(StmtKind::Block(statements), start))
    }

    pub(super) fn block_statements(&mut self) -> Parsed<List<StmtId>> {
        let opener = self.expect(Kind::LBrace)?;
        let in_angles = std::mem::replace(&mut self.in_angles, false);
        let mut statements: SmallVec<[StmtId; 16]> = SmallVec::new();
        self.scoped(|p| {
            while !matches!(p.kind(), Kind::RBrace | Kind::End) {
                statements.push(p.statement());
            }
        });
        self.in_angles = in_angles;
        if !self.eat(Kind::RBrace) {
            self.unclosed(opener, Kind::RBrace);
        }
        Ok(self.ast.add_list(&statements))
    }

    /// Parses a statement, or steps over one that has a mistake.
    fn statement(&mut self) -> StmtId {
        let (first, start) = (self.at, self.span());
        self.nested(Self::try_statement).unwrap_or_else(|_| {
            self.recover(first);
            self.stmt(StmtKind::Error, start)
        })
    }

    /// The statement after labels or pragmas, which may end their block.
    pub(super) fn statement_or_nothing(&mut self) -> Parsed<StmtId> {
        Ok(if self.kind() == Kind::RBrace {
            self.stmt(StmtKind::Empty, self.previous_span())
        } else {
            self.statement()
        })
    }

    fn try_statement(&mut self) -> Parsed<StmtId> {
        let start = self.span();
        let after_attributes = self.tokens.after_attributes(self.at);
        let declares = self.tokens.kind(after_attributes + 1) != Kind::Colon
            && self.starts_declaration(after_attributes);
        if declares
            || matches!(
                self.kind(),
                Kind::Keyword(Keyword::StaticAssert | Keyword::Using | Keyword::Namespace)
            )
        {
            let decl = self.declaration(Place::Block)?;
            return Ok(self.stmt(StmtKind::Decl(decl), start));
        }
        self.at = after_attributes;
        let kind = match self.kind() {
            Kind::LBrace => return self.block(),
            Kind::Pragma => return self.hinted_statement(),
            Kind::Keyword(Keyword::If) => return self.scoped(Self::if_chain),
            Kind::Keyword(Keyword::Switch) => return self.scoped(Self::switch),
            Kind::Keyword(Keyword::For | Keyword::While | Keyword::Do) => return self.loop_statement(None),
            Kind::Keyword(Keyword::Case | Keyword::Default) => return self.labeled(),
            Kind::Ident if self.peek(1) == Kind::Colon => return self.labeled(),
            Kind::Keyword(Keyword::Else) => {
                self.bump();
                let error = Diagnostic::error(codes::UNEXPECTED_TOKEN, start, "this `else` has no `if`");
                self.report(
                    error.with_help("an `if` of several statements needs braces, and no `;` after them"),
                );
                return Ok(self.statement());
            }
            Kind::Keyword(Keyword::Try) => return self.try_block(),
            Kind::Keyword(Keyword::Goto | Keyword::Break | Keyword::Continue | Keyword::Return) => {
                self.jump()?
            }
            Kind::Keyword(Keyword::Asm) => self.assembly()?,
            Kind::Semicolon => StmtKind::Empty,
            _ => self.expression_statement()?,
        };
        self.semicolon()?;
        Ok(self.stmt(kind, start))
    }

    fn expression_statement(&mut self) -> Parsed<StmtKind> {
        let (first, expr) = (self.token(), self.expression()?);
        // `whille (x) {` reads as a call.
        if self.kind() != Kind::Semicolon
            && first.kind == Kind::Ident
            && self.kind_of(None, first.symbol) == NameKind::Unknown
            && let name = first.spelling(self.names)
            && let Some(keyword) = closest(name, ["while", "for", "switch", "else", "return", "case"])
        {
            let error = Diagnostic::error(
                codes::UNEXPECTED_TOKEN,
                first.span,
                format!("`{name}` starts no statement"),
            );
            return Err(self.report(error.with_help(format!("did you mean `{keyword}`?"))));
        }
        Ok(StmtKind::Expr(expr))
    }

    fn unsupported(&mut self, what: Unsupported, span: Span) -> StmtKind {
        StmtKind::Expr(self.ast.add(Expr { kind: ExprKind::Unsupported(what), span }))
    }

    fn jump(&mut self) -> Parsed<StmtKind> {
        let keyword = self.bump();
        Ok(match (keyword.kind, self.kind()) {
            (Kind::Keyword(Keyword::Break), _) => StmtKind::Break,
            (Kind::Keyword(Keyword::Continue), _) => StmtKind::Continue,
            (Kind::Keyword(Keyword::Goto), Kind::Star) => {
                self.expression()?;
                self.unsupported(Unsupported::ComputedGoto, keyword.span)
            }
            (Kind::Keyword(Keyword::Goto), _) => StmtKind::Goto(self.ident("a label")?),
            (_, Kind::Semicolon) => StmtKind::Return(None),
            (_, Kind::LBrace) if self.is_cxx => StmtKind::Return(Some(self.initializer()?)),
            _ => StmtKind::Return(Some(self.expression()?)),
        })
    }

    /// `asm(…)`. One without instructions only restrains an optimiser, and is dropped.
    fn assembly(&mut self) -> Parsed<StmtKind> {
        let keyword = self.bump();
        while matches!(self.kind(), Kind::Keyword(Keyword::Volatile | Keyword::Inline | Keyword::Goto)) {
            self.bump();
        }
        let is_empty = self.peek(1) == Kind::String
            && self.peek(2) != Kind::String
            && self.tokens.0[self.at + 1].spelling(self.names) == "\"\"";
        self.skip_group()?;
        Ok(if is_empty {
            StmtKind::Empty
        } else {
            self.unsupported(Unsupported::InlineAssembly, keyword.span)
        })
    }

    fn try_block(&mut self) -> Parsed<StmtId> {
        let keyword = self.bump();
        self.at = self.tokens.after_body(self.at);
        while self.eat_word("catch") {
            self.at = self.tokens.after_body(self.at);
        }
        let kind = self.unsupported(Unsupported::Exceptions, keyword.span);
        Ok(self.stmt(kind, keyword.span))
    }

    fn labeled(&mut self) -> Parsed<StmtId> {
        let start = self.span();
        let mut labels: SmallVec<[Label; 4]> = SmallVec::new();
        loop {
            labels.push(match self.kind() {
                Kind::Ident if self.peek(1) == Kind::Colon => Label::Named(self.bump().ident()),
                Kind::Keyword(Keyword::Default) => Label::Default(self.bump().span),
                Kind::Keyword(Keyword::Case) => {
                    self.bump();
                    let first = self.conditional()?;
                    Label::Case(
                        first,
                        if self.eat(Kind::Ellipsis) { Some(self.conditional()?) } else { None },
                    )
                }
                _ => break,
            });
            self.expect(Kind::Colon)?;
        }
        let (span, labels) = (self.span_from(start), self.ast.add_list(&labels));
        let body = self.statement_or_nothing()?;
        Ok(self.ast.add(Stmt { kind: StmtKind::Labeled { labels, body }, span }))
    }

    /// Parses the parentheses after a keyword. After a mistake in them it moves on to the statement that they govern.
    fn header<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let open = self.at;
        let parsed = self.parenthesized(inner).ok();
        if parsed.is_none() && !self.has_given_up {
            let mut depth = 0;
            let mut ends = |at: &usize| {
                match self.tokens.kind(*at) {
                    Kind::LParen => depth += 1,
                    Kind::RParen => depth -= 1,
                    Kind::LBrace | Kind::RBrace | Kind::End => return true,
                    _ => return *at >= self.at && self.tokens.0[*at].starts_line(),
                }
                depth <= 0 && *at >= self.at
            };
            let end = (open..).find(&mut ends).unwrap_or(open);
            self.at = self.at.max(end + usize::from(self.tokens.kind(end) == Kind::RParen));
            (self.half_shift, self.last_error) = (false, Some(self.at));
        }
        parsed
    }

    /// `(condition)`, with C++'s declarations in it.
    fn condition(&mut self) -> (Preamble, ExprId) {
        let start = self.span();
        let parsed = self.header(|p| {
            let mut preamble = Preamble::new();
            if p.is_cxx && p.has_initial_statement() {
                preamble.extend(p.for_init()?);
            }
            if !p.is_cxx || !p.starts_declaration(p.at) {
                return Ok((preamble, p.expression()?));
            }
            let (statement, declarator) = p.single_declaration()?;
            preamble.push(statement);
            let name = declarator.name.and_then(|path| p.unqualified(path)).unwrap_or(Symbol::EMPTY);
            Ok((preamble, p.ast.add(Expr { kind: ExprKind::Name(name), span: declarator.span })))
        });
        parsed.unwrap_or_else(|| (Preamble::new(), self.expr(ExprKind::Error, start)))
    }

    /// Whether the parentheses just opened hold a `;`, and are closed after it.
    fn has_initial_statement(&self) -> bool {
        let mut at = self.at;
        let mut semicolons = 0;
        while semicolons < 2 {
            at = match self.tokens.kind(at) {
                Kind::RParen => return semicolons == 1,
                Kind::RBrace | Kind::End => break,
                Kind::LBrace => self.tokens.after_braces(at),
                Kind::LParen | Kind::LBracket => self.tokens.after_group(at).unwrap_or(self.tokens.0.len()),
                kind => {
                    semicolons += usize::from(kind == Kind::Semicolon);
                    at + 1
                }
            };
        }
        false
    }

    /// Declares one variable, with no `;` after it.
    fn single_declaration(&mut self) -> Parsed<(StmtId, Declarator)> {
        let start = self.span();
        let head = self.head(Symbol::EMPTY)?;
        let declared = self.named_declarator(&head, Place::Block)?;
        let init = self.declarator_initializer(false);
        let declarator = self.finish_declarator(declared, &head, init, None);
        let declarators = self.ast.add_list(&[declarator]);
        let decl =
            self.decl(DeclKind::Simple { specifiers: head.specifiers, base: head.base, declarators }, start);
        Ok((self.stmt(StmtKind::Decl(decl), start), declarator))
    }

    /// Adds a statement, in a block with its preamble if it has one.
    fn after_preamble(&mut self, mut preamble: Preamble, kind: StmtKind, span: Span) -> StmtId {
        let statement = self.ast.add(Stmt { kind, span });
        if preamble.is_empty() {
            return statement;
        }
        preamble.push(statement);
        let statements = self.ast.add_list(&preamble);
        self.ast.add(Stmt { kind: StmtKind::Block(statements), span })
    }

    /// `if … else if … else …`, without recursion along the chain.
    fn if_chain(&mut self) -> Parsed<StmtId> {
        let mut arms: SmallVec<[Arm; 2]> = SmallVec::new();
        let mut otherwise = None;
        loop {
            let start = self.bump().span;
            let is_constexpr = self.eat_keyword(Keyword::Constexpr);
            let (preamble, condition) = self.condition();
            let span = self.span_from(start);
            arms.push(Arm { span, is_constexpr, preamble, condition, then: self.statement() });
            if !self.eat_keyword(Keyword::Else) {
                break;
            }
            if !self.at_keyword(Keyword::If) {
                otherwise = Some(self.statement());
                break;
            }
        }
        for Arm { span, is_constexpr, preamble, condition, then } in arms.into_iter().rev() {
            otherwise = Some(self.after_preamble(
                preamble,
                StmtKind::If { condition, then, otherwise, is_constexpr },
                span,
            ));
        }
        Ok(otherwise.expect("a chain has an arm"))
    }

    fn switch(&mut self) -> Parsed<StmtId> {
        let start = self.bump().span;
        let (preamble, value) = self.condition();
        let span = self.span_from(start);
        let body = self.statement();
        Ok(self.after_preamble(preamble, StmtKind::Switch { value, body }, span))
    }

    pub(super) fn loop_statement(&mut self, hints: Option<LoopHints>) -> Parsed<StmtId> {
        let hints = self.loop_hints(hints);
        let keyword = self.bump();
        let parsed = self.scoped(|p| match keyword.kind {
            Kind::Keyword(Keyword::For) => Ok(p.for_loop(keyword.span, hints)),
            Kind::Keyword(Keyword::While) => Ok(p.while_loop(keyword.span, hints)),
            _ => {
                let body = p.statement();
                if !p.eat_keyword(Keyword::While) {
                    return Err(p.expected("`while`"));
                }
                let condition = p.loop_condition();
                p.semicolon()?;
                Ok(Stmt { kind: StmtKind::DoWhile { body, condition, hints }, span: keyword.span })
            }
        });
        self.collapsed = None;
        Ok(self.ast.add(parsed?))
    }

    /// `while (T x = v) body` comes as `while (true) { T x = v; if (x) body else break; }`.
    fn while_loop(&mut self, keyword: Span, hints: Option<Id<LoopHints>>) -> Stmt {
        let (preamble, mut condition) = self.condition();
        let span = self.span_from(keyword);
        let mut body = self.statement();
        if !preamble.is_empty() {
            let otherwise = Some(self.ast.add(Stmt { kind: StmtKind::Break, span }));
            body = self.after_preamble(
                preamble,
                StmtKind::If { condition, then: body, otherwise, is_constexpr: false },
                span,
            );
            condition = self.ast.add(Expr { kind: ExprKind::Bool(true), span });
        }
        Stmt { kind: StmtKind::While { condition, body, hints }, span }
    }

    fn loop_condition(&mut self) -> ExprId {
        let start = self.span();
        self.header(Self::expression).unwrap_or_else(|| self.expr(ExprKind::Error, start))
    }

    fn for_loop(&mut self, keyword: Span, hints: Option<Id<LoopHints>>) -> Stmt {
        let (mut init, mut condition, mut step, mut range) = (None, None, None, None);
        self.header(|p| {
            if p.is_range_for() {
                let (statement, _) = p.single_declaration()?;
                p.expect(Kind::Colon)?;
                range = Some((statement, p.initializer()?));
                return Ok(());
            }
            init = p.for_init()?;
            condition = if p.kind() == Kind::Semicolon { None } else { Some(p.expression()?) };
            p.expect(Kind::Semicolon)?;
            step = if p.kind() == Kind::RParen { None } else { Some(p.expression()?) };
            Ok(())
        });
        let span = self.span_from(keyword);
        let body = self.statement();
        let kind = match range.map(|(variable, range)| (self.ast[variable].kind, range)) {
            Some((StmtKind::Decl(variable), range)) => StmtKind::RangeFor { variable, range, body, hints },
            _ => StmtKind::For { init, condition, step, body, hints },
        };
        Stmt { kind, span }
    }

    /// Whether the `for` whose `(` has just been taken has no `;` in its parentheses.
    fn is_range_for(&self) -> bool {
        self.is_cxx && self.tokens.after_group(self.at - 1).is_some()
    }

    fn for_init(&mut self) -> Parsed<Option<StmtId>> {
        let start = self.span();
        let kind = if self.eat(Kind::Semicolon) {
            return Ok(None);
        } else if self.starts_declaration(self.at) {
            StmtKind::Decl(self.declaration(Place::Block)?)
        } else {
            let value = self.expression()?;
            self.expect(Kind::Semicolon)?;
            StmtKind::Expr(value)
        };
        Ok(Some(self.stmt(kind, start)))
    }
}
