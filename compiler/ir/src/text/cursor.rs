//! Walks the tokens, and reads the small things that declarations and instructions share.

use kc_diagnostics::{Code, Diagnostic, Span};

use super::lexer::{Kind, Token, tokenize};
use super::literal;
use crate::{Name, Type, codes};

/// Says that a diagnostic was recorded, and the rest of the line should be skipped.
pub(super) struct Reported;

pub(super) type Parsed<T> = Result<T, Reported>;

pub(super) struct Cursor<'t> {
    tokens: Vec<Token<'t>>,
    /// The index of the next token.
    pub position: usize,
    start: u32,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str, start: u32) -> Self {
        Cursor { tokens: tokenize(text), position: 0, start, diagnostics: Vec::new() }
    }

    pub fn peek(&self) -> Token<'t> {
        self.peek_past(0)
    }

    pub fn peek_past(&self, count: usize) -> Token<'t> {
        self.tokens[(self.position + count).min(self.tokens.len() - 1)]
    }

    pub fn advance(&mut self) -> Token<'t> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    pub fn span(&self, token: Token<'_>) -> Span {
        let place = |offset: usize| self.start.saturating_add(offset.try_into().unwrap_or(u32::MAX));
        Span::new(place(token.offset), place(token.offset + token.text.len()))
    }

    /// From a token to the last one that was taken.
    pub fn span_from(&self, first: Token<'_>) -> Span {
        Span::new(self.span(first).start, self.span(self.tokens[self.position.saturating_sub(1)]).end)
    }

    pub fn error(&mut self, code: &'static Code, token: Token<'_>, message: String) -> Reported {
        self.diagnostics.push(Diagnostic::error(code, self.span(token), message));
        Reported
    }

    pub fn undefined(&mut self, token: Token<'_>) -> Reported {
        self.error(codes::UNDEFINED_NAME, token, format!("`{}` is not defined", token.text))
    }

    pub fn redefined(&mut self, token: Token<'_>, first: Span) {
        let message = format!("`{}` is defined twice", token.text);
        let error = Diagnostic::error(codes::DUPLICATE_NAME, self.span(token), message);
        self.diagnostics.push(error.with_label(first, "first defined here"));
    }

    /// Complains about the next token.
    pub fn expected(&mut self, what: &str) -> Reported {
        let token = self.peek();
        let found = match token.kind {
            Kind::LineEnd => "the end of the line".into(),
            Kind::End => "the end of the file".into(),
            _ => format!("`{}`", token.text.escape_debug()),
        };
        self.error(codes::SYNTAX, token, format!("expected {what}, found {found}"))
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    /// Whether nothing more is on this line. A closing brace may share a line with what it follows.
    pub fn is_at_line_end(&self) -> bool {
        matches!(self.peek().kind, Kind::LineEnd | Kind::End) || self.is_at("}")
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Takes the next token if `read` makes something of it.
    pub fn accept<T>(&mut self, read: impl FnOnce(Token<'t>) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| self.position += 1)
    }

    /// As [`accept`](Self::accept), but it must.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(Token<'t>) -> Option<T>) -> Parsed<T> {
        self.accept(read).ok_or_else(|| self.expected(what))
    }

    pub fn token(&mut self, kind: Kind, what: &str) -> Parsed<Token<'t>> {
        self.take(what, |token| (token.kind == kind).then_some(token))
    }

    pub fn skip_blank_lines(&mut self) {
        while self.peek().kind == Kind::LineEnd {
            self.advance();
        }
    }

    /// Demands the end of the line, unless reading it failed already, and goes there.
    pub fn finish_line(&mut self, outcome: Parsed<()>) {
        if outcome.is_ok() && !self.is_at_line_end() {
            self.expected("the end of the line");
        }
        while !self.is_at_line_end() {
            self.advance();
        }
    }

    /// Whether another line comes before the closing brace, which is taken otherwise.
    pub fn next_line_in_braces(&mut self) -> bool {
        self.skip_blank_lines();
        !(self.eat("}") || self.peek().kind == Kind::End)
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.is_at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    pub fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        self.take("a number in range", |token| literal::parse_integer(token.text)?.try_into().ok())
    }

    /// The number after `keyword`, if that comes next.
    pub fn number_after<T: TryFrom<i128>>(&mut self, keyword: &str) -> Parsed<Option<T>> {
        self.eat(keyword).then(|| self.number()).transpose()
    }

    /// Any number of `takes` and `gives` clauses.
    pub fn structs(&mut self) -> Parsed<Vec<crate::ByValue>> {
        let mut all = Vec::new();
        while self.is_at("takes") || self.is_at("gives") {
            let (is_result, position) = (self.advance().text == "gives", self.number()?);
            let size = self.expect("size").and_then(|()| self.number())?;
            let align = self.expect("align").and_then(|()| self.number())?;
            let registers = std::iter::from_fn(|| self.accept(|word| Type::from_name(word.text))).collect();
            all.push(crate::ByValue { position, is_result, size, align, registers });
        }
        Ok(all)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.take("a type", |token| Type::from_name(token.text))
    }

    /// The bits that a word means in a type.
    pub fn constant(&mut self, ty: Type, token: Token<'_>) -> Parsed<u64> {
        literal::parse_constant(ty, token.text)
            .ok_or_else(|| self.error(codes::BAD_LITERAL, token, format!("`{}` is no `{ty}`", token.text)))
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.take("a well-formed string", |token| Some(literal::parse_string(token.text)?.0))
    }

    pub fn text(&mut self) -> Parsed<Name> {
        self.take("a string of UTF-8", |token| Some(unquote(token.text)?.0))
    }

    /// A function's or a global's name.
    pub fn symbol(&mut self) -> Parsed<(Token<'t>, Name)> {
        self.take("a name such as `@f`", |token| Some((token, symbol_name(token)?)))
    }

    /// A value's label, and the variable that it stands for.
    pub fn local(&mut self) -> Parsed<(Token<'t>, Option<Name>)> {
        self.take("a value such as `%x`", |token| {
            let label = token.text.strip_prefix('%').filter(|_| token.kind == Kind::Name(b'%'))?;
            let quoted = if label.starts_with('"') { Some(unquote(label)?.0) } else { None };
            Some((token, quoted.or_else(|| literal::plain_variable(label).map(Name::from))))
        })
    }
}

/// The name that an `@` token spells.
pub(super) fn symbol_name(token: Token<'_>) -> Option<Name> {
    let name = token.text.strip_prefix('@').filter(|_| token.kind == Kind::Name(b'@'))?;
    if !name.starts_with('"') {
        return Some(name.into());
    }
    unquote(name).filter(|(_, rest)| rest.is_empty()).map(|(name, _)| name)
}

fn unquote(text: &str) -> Option<(Name, &str)> {
    let (bytes, rest) = literal::parse_string(text)?;
    Some((str::from_utf8(&bytes).ok()?.into(), rest))
}
