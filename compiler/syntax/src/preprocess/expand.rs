//! Macro expansion (C11 6.10.3).

use kc_diagnostics::{Diagnostic, Expansion, Span};
use smallvec::SmallVec;

use super::Preprocessor;
use super::define::{Binding, Computed, Macro};
use crate::limits::MAX_MACRO_DEPTH;
use crate::token::{Flags, Kind, Token};
use crate::{Symbol, codes, lex, library};

/// The arguments of one call, as they were written.
#[derive(Default)]
struct Arguments {
    tokens: Vec<Token>,
    /// Where each ends.
    ends: SmallVec<[usize; 8]>,
    /// The closing parenthesis.
    close: Span,
}

impl Arguments {
    fn get(&self, position: usize) -> &[Token] {
        let start = position.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.tokens[start..self.ends[position]]
    }
}

/// A macro's body while its parameters are being replaced.
#[derive(Default)]
struct Replacement {
    tokens: Vec<Token>,
    /// The `##` that awaits its right operand.
    paste: Option<Span>,
    /// Whether the last operand had no tokens: the standard's placemarker.
    ends_empty: bool,
}

/// Gives a token the place in its line of the one that it replaces.
fn take_place(token: &mut Token, replaced: Token) {
    token.flags = (token.flags & Flags::PAINTED) | (replaced.flags - Flags::PAINTED);
}

/// A text with its quotes and backslashes escaped.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

impl Preprocessor<'_> {
    /// The next token that is no macro.
    pub(super) fn next_expanded(&mut self) -> Token {
        loop {
            let token = self.next_unexpanded();
            if token.kind != Kind::Ident || token.flags.contains(Flags::PAINTED) {
                return token;
            }
            match self.binding(token.symbol) {
                Binding::Defined(id) if self.expand(id, token) => {}
                Binding::Computed(computed) => return self.compute(computed, token),
                _ if self.in_condition && token.symbol == Symbol::DEFINED => {
                    return self.defined_operator(token);
                }
                _ => return token,
            }
        }
    }

    /// Expands tokens as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Vec<Token> {
        let span = tokens.first().map_or(Span::NONE, |token| token.span);
        if self.argument_depth == MAX_MACRO_DEPTH {
            self.halt(span, format!("macro calls nest beyond the limit of {MAX_MACRO_DEPTH}"));
        }
        self.spend(tokens.len(), span);
        self.argument_depth += 1;
        self.pending.push(Token::new(Kind::End, Symbol::EMPTY, Span::NONE));
        self.pending.extend(tokens.iter().rev());
        let mut expanded = Vec::with_capacity(tokens.len());
        while let token = self.next_expanded()
            && token.kind != Kind::End
        {
            expanded.push(token);
        }
        self.argument_depth -= 1;
        expanded
    }

    /// Takes the next token if it is of this kind.
    pub(super) fn eat_unexpanded(&mut self, kind: Kind) -> Option<Token> {
        let token = self.next_unexpanded();
        if token.kind != kind {
            self.pending.push(token);
        }
        Some(token).filter(|token| token.kind == kind)
    }

    /// Replaces a use of a macro, unless it needs arguments and has none.
    fn expand(&mut self, id: usize, name: Token) -> bool {
        let definition = self.macros[id].clone();
        let (arguments, call) = match definition.parameters {
            None => (Arguments::default(), name.span),
            Some(_) if self.eat_unexpanded(Kind::LParen).is_none() => return false,
            Some(count) => match self.checked_arguments(name, count, &definition) {
                Some(arguments) => {
                    let call = self.sources.join(name.span, arguments.close);
                    (arguments, call)
                }
                None => return true,
            },
        };
        let mut tokens = self.substitute(&definition, &arguments, call);
        self.spend(tokens.len() + 1, call);
        if let Some(first) = tokens.first_mut() {
            take_place(first, name);
        }
        self.macros[id].is_expanding = true;
        self.pending.push(Token::new(Kind::MacroEnd, Symbol::EMPTY, call).with_number(id));
        self.pending.extend(tokens.iter().rev());
        true
    }

    /// Reads up to the `)` of a call whose `(` has been read. After `most` arguments, commas are ordinary.
    fn arguments(&mut self, name: Token, most: usize) -> Option<Arguments> {
        let mut arguments = Arguments::default();
        let mut depth = 0usize;
        loop {
            let token = self.next_unexpanded();
            match token.kind {
                Kind::End => {
                    self.pending.push(token);
                    let message =
                        format!("expected `)` to close the call of macro `{}`", name.spelling(self.names));
                    self.error(codes::MACRO_ARGUMENTS, name.span, message);
                    return None;
                }
                Kind::RParen if depth == 0 => {
                    arguments.ends.push(arguments.tokens.len());
                    return Some(Arguments { close: token.span, ..arguments });
                }
                Kind::Comma if depth == 0 && arguments.ends.len() + 1 < most => {
                    arguments.ends.push(arguments.tokens.len());
                    continue;
                }
                Kind::LParen => depth += 1,
                Kind::RParen => depth -= 1,
                _ => {}
            }
            arguments.tokens.push(token);
        }
    }

    /// The tokens in the parentheses after an operator such as `_Pragma`.
    pub(super) fn operand(&mut self, operator: Token) -> Option<Vec<Token>> {
        if self.eat_unexpanded(Kind::LParen).is_none() {
            let message = format!("expected `(` after `{}`", operator.spelling(self.names));
            self.error(codes::MACRO_ARGUMENTS, operator.span, message);
            return None;
        }
        self.arguments(operator, 1).map(|arguments| arguments.tokens)
    }

    /// Reads exactly `count` arguments. After an error the missing ones are `0`, so that parsing goes on quietly.
    fn checked_arguments(&mut self, name: Token, count: usize, definition: &Macro) -> Option<Arguments> {
        let mut arguments = self.arguments(name, if definition.is_variadic { count } else { usize::MAX })?;
        if count == 0 && arguments.tokens.is_empty() {
            arguments.ends.pop();
        } else if definition.is_variadic && arguments.ends.len() + 1 == count {
            arguments.ends.push(arguments.tokens.len());
        }
        let given = arguments.ends.len();
        if given != count {
            let needed = count - usize::from(definition.is_variadic);
            let message = format!(
                "macro `{}` takes {}{needed} argument{}, but is given {given}",
                name.spelling(self.names),
                if definition.is_variadic { "at least " } else { "" },
                if needed == 1 { "" } else { "s" },
            );
            let error = Diagnostic::error(
                codes::MACRO_ARGUMENTS,
                self.sources.join(name.span, arguments.close),
                message,
            );
            self.report(error.with_label(definition.name, "defined here"));
            for _ in given..count {
                arguments.tokens.push(self.number(0, name));
                arguments.ends.push(arguments.tokens.len());
            }
        }
        Some(arguments)
    }

    /// Records an expansion, and says what to add to the spans of the macro's body. `None` leaves them at the call.
    fn record_expansion(&mut self, definition: &Macro, call: Span) -> Option<u32> {
        let tokens = &self.bodies[definition.body.clone()];
        let body = Span::new(tokens.first()?.span.start, tokens.last()?.span.end);
        if body.is_none() {
            return None;
        }
        self.sources.add_expansion(Expansion { name: definition.name, body, call })
    }

    /// A macro's body with its parameters replaced, and `#` and `##` applied.
    fn substitute(&mut self, definition: &Macro, arguments: &Arguments, call: Span) -> Vec<Token> {
        let shift = self.record_expansion(definition, call);
        let mut expanded: SmallVec<[Option<Vec<Token>>; 4]> = smallvec::smallvec![None; arguments.ends.len()];
        let mut out =
            Replacement { tokens: Vec::with_capacity(definition.body.len()), ..Replacement::default() };
        let last_parameter = definition.parameters.unwrap_or(0).saturating_sub(1);
        let mut at = definition.body.start;
        while at < definition.body.end && !self.halted {
            let mut token = self.bodies[at];
            token.span =
                shift.map_or(call, |shift| Span::new(token.span.start + shift, token.span.end + shift));
            at += 1;
            let before_paste = at < definition.body.end && self.bodies[at].kind == Kind::HashHash;
            match token.kind {
                Kind::HashHash => out.paste = Some(token.span),
                Kind::Hash if definition.parameters.is_some() => {
                    let string = self.stringify(arguments.get(self.bodies[at].number()), token);
                    at += 1;
                    self.append(&mut out, &[string], token);
                }
                Kind::Parameter if out.paste.is_some() || before_paste => {
                    let argument = arguments.get(token.number());
                    let is_rest = definition.is_variadic && token.number() == last_parameter;
                    let after_comma =
                        !out.ends_empty && out.tokens.last().is_some_and(|t| t.kind == Kind::Comma);
                    // GNU's `, ## __VA_ARGS__` pastes nothing, but drops the comma if there are no arguments.
                    if is_rest && after_comma && out.paste.take().is_some() && argument.is_empty() {
                        out.tokens.pop();
                    }
                    self.append(&mut out, argument, token);
                }
                Kind::Parameter | Kind::OptionalStart => {
                    let position =
                        if token.kind == Kind::Parameter { token.number() } else { last_parameter };
                    let argument =
                        expanded[position].get_or_insert_with(|| self.expand_all(arguments.get(position)));
                    if token.kind == Kind::Parameter {
                        self.append(&mut out, argument, token);
                    } else if argument.is_empty() {
                        at = definition.body.start + token.number();
                        self.append(&mut out, &[], token);
                    }
                }
                Kind::OptionalEnd => {}
                _ => self.append(&mut out, &[token], token),
            }
            if out.tokens.len() > self.budget {
                self.spend(out.tokens.len(), call);
            }
        }
        out.tokens
    }

    /// Appends what replaces one token of a body, pasting it if a `##` came before.
    fn append(&mut self, out: &mut Replacement, operand: &[Token], replaced: Token) {
        let paste = out.paste.take();
        let Some((&(mut first), rest)) = operand.split_first() else {
            out.ends_empty |= paste.is_none();
            return;
        };
        take_place(&mut first, replaced);
        match (paste, out.tokens.last_mut()) {
            (Some(span), Some(left)) if !out.ends_empty => match self.paste(*left, first, span) {
                Some(pasted) => *left = pasted,
                None => out.tokens.push(first),
            },
            _ => out.tokens.push(first),
        }
        out.tokens.extend_from_slice(rest);
        out.ends_empty = false;
    }

    fn paste(&mut self, left: Token, right: Token, span: Span) -> Option<Token> {
        let (left_text, right_text) = (left.spelling(self.names), right.spelling(self.names));
        let text = [left_text, right_text].concat();
        let scanned = (!text.is_empty()).then(|| lex::scan(text.as_bytes(), self.options.language));
        let Some((kind, _)) = scanned.filter(|&(kind, len)| len == text.len() && kind != Kind::OpenComment)
        else {
            let message = format!("pasting `{left_text}` and `{right_text}` does not give a token");
            self.error(codes::INVALID_PASTE, span, message);
            return None;
        };
        Some(self.made_token(kind, &text, Token { span, ..left }))
    }

    fn stringify(&mut self, tokens: &[Token], hash: Token) -> Token {
        let mut tokens = tokens.to_vec();
        for token in tokens.iter_mut().filter(|token| matches!(token.kind, Kind::String | Kind::Char)) {
            token.symbol = self.names.intern(&escaped(self.names.text(token.symbol)));
        }
        self.made_token(Kind::String, &format!("\"{}\"", self.spell(&tokens)), hash)
    }

    /// A new token in the place of another. Its text counts against the limit, as pasting can double it each time.
    fn made_token(&mut self, kind: Kind, text: &str, place: Token) -> Token {
        self.spend(text.len() / size_of::<Token>(), place.span);
        Token { kind, flags: place.flags - Flags::PAINTED, symbol: self.names.intern(text), span: place.span }
    }

    fn number(&mut self, value: i64, place: Token) -> Token {
        self.made_token(Kind::Number, &value.to_string(), place)
    }

    fn defined_operator(&mut self, operator: Token) -> Token {
        let parenthesized = self.eat_unexpanded(Kind::LParen).is_some();
        let name = self.eat_unexpanded(Kind::Ident);
        if name.is_none() || (parenthesized && self.eat_unexpanded(Kind::RParen).is_none()) {
            self.error(codes::INVALID_CONDITION, operator.span, "`defined` takes the name of one macro");
        }
        let value = name.is_some_and(|name| self.is_defined(name.symbol));
        self.number(value.into(), operator)
    }

    fn compute(&mut self, computed: Computed, name: Token) -> Token {
        let value = match computed {
            Computed::File => {
                let text = format!("\"{}\"", escaped(self.presumed_position(name.span).0));
                return self.made_token(Kind::String, &text, name);
            }
            Computed::Line => self.presumed_position(name.span).1,
            Computed::Counter => {
                self.counter += 1;
                i64::from(self.counter - 1)
            }
            Computed::HasInclude | Computed::HasIncludeNext => {
                let is_next = computed == Computed::HasIncludeNext;
                self.operand(name).is_some_and(|operand| self.has_include(name, &operand, is_next)).into()
            }
            Computed::HasBuiltin => {
                let operand = self.operand(name).unwrap_or_default();
                (!library::declarations(&self.spell(&operand), self.options.language).is_empty()).into()
            }
            Computed::HasOther => {
                self.operand(name);
                0
            }
        };
        self.number(value, name)
    }
}
