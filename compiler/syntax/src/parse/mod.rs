//! Recursive descent over one item or one body.
//!
//! The parser never backtracks. It decides what a name is from the index and from the scopes that it has seen,
//! and where neither knows, from the shape of the tokens that follow. After a mistake it resumes at the next
//! initialiser, statement or member.

mod attribute;
mod decl;
mod declarator;
mod expr;
mod name;
mod pragma;
mod primary;
mod scope;
mod specifier;
mod stmt;
mod tag;
mod template;

use std::ops::Range;

use kc_diagnostics::{Code, Diagnostic, SourceMap, Span};
use smallvec::SmallVec;

pub(crate) use self::expr::binary_operator;
pub(crate) use self::scope::{ScopeId, Scopes};
use crate::ast::{Ast, Element, Id, Ident, List, LoopHints};
use crate::limits::{MAX_ERRORS, MAX_NESTING, with_stack};
use crate::lookahead::Tokens;
use crate::preprocess::Pragmas;
use crate::token::{Keyword, Kind, Token};
use crate::{Index, Interner, Language, NamespaceId, Symbol, Unit, codes};

/// Proof that a mistake has been reported.
pub(crate) struct Reported;

type Parsed<T> = Result<T, Reported>;

pub(crate) struct Parser<'a> {
    tokens: Tokens<'a>,
    /// The program's token after them.
    following: Option<Token>,
    /// Where parsing began.
    start: usize,
    at: usize,
    /// The first `>` of the `>>` at the current position has been taken.
    half_shift: bool,
    /// Whether a `>` ends the expression, as in a template's argument.
    in_angles: bool,
    is_cxx: bool,
    namespace: NamespaceId,
    depth: u32,
    /// How many of the next `for` loops an OpenMP `collapse` clause still covers, and their hints.
    collapsed: Option<(u64, LoopHints)>,
    /// The hints so far that vouch for a loop.
    vouched: Vec<Id<LoopHints>>,
    /// Where the last mistake was found. Another there, or after giving up, would only be its echo.
    last_error: Option<usize>,
    has_given_up: bool,
    ast: &'a mut Ast,
    scopes: &'a mut Scopes,
    names: &'a mut Interner,
    index: &'a Index,
    sources: &'a SourceMap,
    pragmas: &'a Pragmas,
    diagnostics: &'a mut Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(
        unit: &'a mut Unit,
        range: Range<usize>,
        namespace: NamespaceId,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        unit.scopes.reset();
        Parser {
            tokens: Tokens(&unit.tokens[..range.end]),
            following: unit.tokens[..unit.program_len].get(range.end).copied(),
            start: range.start,
            at: range.start,
            half_shift: false,
            in_angles: false,
            is_cxx: unit.language == Language::Cuda,
            namespace,
            depth: 0,
            collapsed: None,
            vouched: Vec::new(),
            last_error: None,
            has_given_up: false,
            ast: &mut unit.ast,
            scopes: &mut unit.scopes,
            names: &mut unit.names,
            index: &unit.index,
            sources: &unit.sources,
            pragmas: &unit.pragmas,
            diagnostics,
        }
    }

    fn kind(&self) -> Kind {
        if self.half_shift { Kind::Gt } else { self.tokens.kind(self.at) }
    }

    fn peek(&self, ahead: usize) -> Kind {
        self.tokens.kind(self.at + ahead)
    }

    fn token(&self) -> Token {
        self.tokens
            .0
            .get(self.at)
            .copied()
            .unwrap_or_else(|| Token::new(Kind::End, Symbol::EMPTY, self.previous_span()))
    }

    fn span(&self) -> Span {
        self.token().span
    }

    fn previous_span(&self) -> Span {
        self.tokens.0[..self.at].last().map_or(Span::NONE, |token| token.span)
    }

    /// From `start` to the last token taken.
    fn span_from(&self, start: Span) -> Span {
        let last = self.previous_span();
        if start == last { start } else { self.sources.join(start, last) }
    }

    fn bump(&mut self) -> Token {
        let token = self.token();
        self.at += usize::from(token.kind != Kind::End);
        self.half_shift = false;
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        if found {
            self.bump();
        }
        found
    }

    fn at_keyword(&self, keyword: Keyword) -> bool {
        self.kind() == Kind::Keyword(keyword)
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(Kind::Keyword(keyword))
    }

    /// Takes an identifier that is a keyword only here, such as `final`.
    fn eat_word(&mut self, word: &str) -> bool {
        self.kind() == Kind::Ident && self.token().spelling(self.names) == word && self.eat(Kind::Ident)
    }

    fn expect(&mut self, kind: Kind) -> Parsed<Token> {
        if self.kind() == kind {
            Ok(self.bump())
        } else {
            Err(self.expected(&format!("`{}`", kind.punctuation())))
        }
    }

    fn ident(&mut self, what: &str) -> Parsed<Ident> {
        if self.kind() == Kind::Ident { Ok(self.bump().ident()) } else { Err(self.expected(what)) }
    }

    /// Takes a `;`. One that is missing before a new line or a keyword is reported, and then taken as read.
    fn semicolon(&mut self) -> Parsed<()> {
        match self.expect(Kind::Semicolon) {
            Err(reported)
                if !self.is_past_line() && !matches!(self.kind(), Kind::RBrace | Kind::Keyword(_)) =>
            {
                Err(reported)
            }
            _ => Ok(()),
        }
    }

    fn is_past_line(&self) -> bool {
        self.kind() == Kind::End || self.token().starts_line()
    }

    /// Parses what lies between a pair of brackets.
    fn between<T>(
        &mut self,
        open: Kind,
        close: Kind,
        inner: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let opener = self.expect(open)?;
        let in_angles = std::mem::replace(&mut self.in_angles, false);
        let result = inner(self);
        self.in_angles = in_angles;
        let value = result?;
        if self.eat(close) { Ok(value) } else { Err(self.unclosed(opener, close)) }
    }

    fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.between(Kind::LParen, Kind::RParen, inner)
    }

    /// Parses elements between commas, up to `close`, which is left. Only in braces may a comma end the list.
    fn separated<T: Element>(
        &mut self,
        close: Kind,
        mut element: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<List<T>> {
        let mut elements: SmallVec<[T; 8]> = SmallVec::new();
        while self.kind() != close || (!elements.is_empty() && close != Kind::RBrace) {
            elements.push(element(self)?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(self.ast.add_list(&elements))
    }

    /// Steps over a `(` or `[` with its contents.
    fn skip_group(&mut self) -> Parsed<()> {
        let opener = self.token();
        match (opener.kind, self.tokens.after_group(self.at)) {
            (Kind::LParen | Kind::LBracket, Some(end)) => self.at = end,
            (Kind::LParen, None) => return Err(self.unclosed(opener, Kind::RParen)),
            (Kind::LBracket, None) => return Err(self.unclosed(opener, Kind::RBracket)),
            _ => return Err(self.expected("`(`")),
        }
        Ok(())
    }

    /// Parses something that may hold more of its own kind.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = with_stack(self.depth, || inner(self));
        self.depth -= 1;
        result
    }

    fn too_deep(&mut self) -> Reported {
        let message = format!("the code nests deeper than the limit of {MAX_NESTING} levels");
        let reported = self.error(codes::NESTED_TOO_DEEPLY, self.span(), message);
        (self.has_given_up, self.at, self.half_shift) = (true, self.tokens.0.len(), false);
        reported
    }

    /// After a mistake in the statement or member that began at `start`, moves to where the next seems to begin.
    fn recover(&mut self, start: usize) {
        self.half_shift = false;
        // Leave any braces that were opened since.
        let mut at = start;
        while at < self.at {
            at = if self.tokens.kind(at) == Kind::LBrace { self.tokens.after_braces(at) } else { at + 1 };
        }
        self.at = at;
        loop {
            match self.kind() {
                Kind::End | Kind::RBrace => return,
                // One inside brackets, as a macro may leave, ends nothing.
                Kind::Semicolon if !matches!(self.peek(1), Kind::RParen | Kind::RBracket) => {
                    return self.at += 1;
                }
                Kind::LBrace => {
                    self.at = self.tokens.after_braces(self.at);
                    if self.is_past_line() && !self.at_keyword(Keyword::Else) {
                        return;
                    }
                }
                Kind::Keyword(
                    Keyword::If
                    | Keyword::For
                    | Keyword::While
                    | Keyword::Do
                    | Keyword::Switch
                    | Keyword::Return,
                ) if self.at > start && self.is_past_line() => return,
                _ => self.at += 1,
            }
        }
    }

    fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        let is_echo = self.last_error.replace(self.at) == Some(self.at) || self.has_given_up;
        if !is_echo
            && self.diagnostics.iter().filter(|earlier| earlier.is_error()).nth(MAX_ERRORS - 1).is_none()
        {
            self.diagnostics.push(diagnostic);
        }
        Reported
    }

    fn error(&mut self, code: &'static Code, span: Span, message: impl Into<String>) -> Reported {
        self.report(Diagnostic::error(code, span, message))
    }

    /// The error for a token that is not `what`. If it is on a later line, the mistake is at the end of this one.
    fn mismatch(&self, code: &'static Code, what: &str) -> Diagnostic {
        let token = self.token();
        let text = token.spelling(self.names);
        match token.kind {
            Kind::OpenQuote => Diagnostic::error(
                codes::UNTERMINATED,
                token.span,
                "unterminated literal: its closing quote is missing",
            ),
            Kind::Stray | Kind::Hash | Kind::HashHash => {
                let character = text.chars().next().unwrap_or_default();
                let number = if character.is_ascii_graphic() {
                    String::new()
                } else {
                    format!(" (U+{:04X})", u32::from(character))
                };
                Diagnostic::error(
                    codes::STRAY_CHARACTER,
                    token.span,
                    format!("stray `{}`{number} in the program", text.escape_debug()),
                )
            }
            _ => {
                let found = self.following.filter(|_| token.kind == Kind::End).unwrap_or(token);
                let message = format!("expected {what}, found {}", found.describe(self.names));
                let end = self.previous_span().end;
                let is_punctuation = what.starts_with('`');
                let span = if token.kind == Kind::End || (is_punctuation && token.starts_line()) {
                    Span::new(end, end)
                } else {
                    token.span
                };
                Diagnostic::error(code, span, message).with_caption(format!("expected {what}"))
            }
        }
    }

    fn expected(&mut self, what: &str) -> Reported {
        self.report(self.mismatch(codes::UNEXPECTED_TOKEN, what))
    }

    fn unclosed(&mut self, opener: Token, close: Kind) -> Reported {
        let error = self.mismatch(codes::UNCLOSED_DELIMITER, &format!("`{}`", close.punctuation()));
        let mut error =
            error.with_label(opener.span, format!("to close this `{}`", opener.kind.punctuation()));
        if let Some([open, close]) =
            self.misaligned_braces().filter(|_| opener.kind == Kind::LBrace && self.kind() == Kind::End)
        {
            error = error
                .with_label(open, "this may be the one that lacks its `}`")
                .with_label(close, "it is closed here, at another indentation");
        }
        self.report(error)
    }

    /// The first `}` that is less indented than the line of its `{`, with that `{`.
    fn misaligned_braces(&self) -> Option<[Span; 2]> {
        let column = |token: Token| self.sources.location(token.span).map(|at| at.column);
        let (mut open, mut line) = (Vec::new(), None);
        for &token in self
            .tokens
            .0
            .get(self.start..self.at)
            .filter(|_| !self.has_given_up && self.diagnostics.len() < MAX_ERRORS)?
        {
            line = if token.starts_line() { Some(token) } else { line };
            match token.kind {
                Kind::LBrace => open.push((token.span, line)),
                Kind::RBrace => {
                    let (opener, its_line) = open.pop()?;
                    if token.starts_line() && column(token) < its_line.and_then(column) {
                        return Some([opener, token.span]);
                    }
                }
                _ => {}
            }
        }
        None
    }
}
