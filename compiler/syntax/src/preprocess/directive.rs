//! Lines that start with `#`, and the groups that conditionals skip.

use kc_diagnostics::{Diagnostic, Span, closest};

use super::Preprocessor;
use super::define::Binding;
use crate::token::{Kind, Token};
use crate::{codes, literal};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Directive {
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Define,
    Undef,
    Include { is_next: bool },
    Line,
    Error,
    Warning,
    Pragma,
    Ignored,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Expression,
    Defined,
    NotDefined,
}

const DIRECTIVES: &[(&str, Directive)] = &[
    ("define", Directive::Define),
    ("include", Directive::Include { is_next: false }),
    ("if", Directive::If(Test::Expression)),
    ("ifdef", Directive::If(Test::Defined)),
    ("ifndef", Directive::If(Test::NotDefined)),
    ("endif", Directive::Endif),
    ("else", Directive::Else),
    ("elif", Directive::Elif(Test::Expression)),
    ("elifdef", Directive::Elif(Test::Defined)),
    ("elifndef", Directive::Elif(Test::NotDefined)),
    ("pragma", Directive::Pragma),
    ("undef", Directive::Undef),
    ("include_next", Directive::Include { is_next: true }),
    ("line", Directive::Line),
    ("error", Directive::Error),
    ("warning", Directive::Warning),
    ("ident", Directive::Ignored),
];

/// An `#if` whose `#endif` has not come.
pub(super) struct Conditional {
    pub span: Span,
    /// Whether one of its groups has been taken.
    taken: bool,
    else_span: Option<Span>,
}

impl Preprocessor<'_> {
    fn directive_named(&self, name: Token) -> Option<Directive> {
        let text = name.spelling(self.names);
        DIRECTIVES.iter().find(|&&(known, _)| known == text).map(|&(_, directive)| directive)
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        let mut line = self.file.lexer.rest_of_line(self.names);
        if let Some(comment) = line.pop_if(|last| last.kind == Kind::OpenComment) {
            self.report_open_comment(comment);
        }
        line
    }

    /// Obeys the directive whose `#` has just been read.
    pub(super) fn directive(&mut self, hash: Token) {
        let name = self.file.lexer.next_in_line(self.names);
        let span = Span::new(hash.span.start, name.span.end);
        let mut line = self.rest_of_line();
        let Some(directive) = self.directive_named(name) else {
            return match name.kind {
                Kind::End => {}
                // A line marker, which preprocessed files have.
                Kind::Number => {
                    line.insert(0, name);
                    self.set_line(span, &line);
                }
                _ => self.report_unknown_directive(name, span),
            };
        };
        match directive {
            Directive::If(test) => self.open_conditional(test, hash, span, &line),
            Directive::Elif(_) | Directive::Else | Directive::Endif => {
                if !self.next_group(directive, span, &line) {
                    self.skip_groups();
                }
            }
            Directive::Define => {
                if self.macro_name(span, &line).is_some() {
                    self.define(&line);
                }
            }
            Directive::Undef => {
                if let Some(name) = self.macro_name(span, &line).filter(|name| self.is_defined(name.symbol)) {
                    self.word(name.symbol).binding = Binding::Undefined;
                }
            }
            Directive::Include { is_next } => self.include(span, &line, is_next),
            Directive::Line => self.set_line(span, &line),
            Directive::Error => {
                self.error(codes::ERROR_DIRECTIVE, span, format!("#error {}", self.spell(&line)))
            }
            Directive::Warning if !self.file.is_system => {
                let message = format!("#warning {}", self.spell(&line));
                self.report(Diagnostic::warning(codes::ERROR_DIRECTIVE, span, message));
            }
            Directive::Pragma => self.pragma(span, &line),
            Directive::Warning | Directive::Ignored => {}
        }
    }

    fn report_unknown_directive(&mut self, name: Token, span: Span) {
        let text = name.spelling(self.names);
        let mut error =
            Diagnostic::error(codes::MALFORMED_DIRECTIVE, span, format!("unknown directive `#{text}`"));
        if let Some(meant) = closest(text, DIRECTIVES.iter().map(|&(known, _)| known)) {
            error = error.with_help(format!("did you mean `#{meant}`?"));
        }
        self.report(error);
    }

    /// The name that a directive's line starts with.
    fn macro_name(&mut self, directive: Span, line: &[Token]) -> Option<Token> {
        let name = line.first().copied().filter(|token| token.kind == Kind::Ident);
        if name.is_none() {
            let message = format!("expected the name of a macro after `{}`", self.sources.snippet(directive));
            self.error(
                codes::MALFORMED_DIRECTIVE,
                line.first().map_or(directive, |token| token.span),
                message,
            );
        }
        name
    }

    fn holds(&mut self, test: Test, span: Span, line: &[Token]) -> bool {
        match test {
            Test::Expression => self.condition(span, line),
            _ => self
                .macro_name(span, line)
                .is_some_and(|name| self.is_defined(name.symbol) == (test == Test::Defined)),
        }
    }

    fn open_conditional(&mut self, test: Test, hash: Token, span: Span, line: &[Token]) {
        let taken = self.holds(test, span, line);
        self.file.conditionals.push(Conditional { span, taken, else_span: None });
        if taken {
            return;
        }
        let skipped_one_group = self.skip_groups() == 1 && self.file.conditionals.is_empty();
        if let (Test::NotDefined, [name]) = (test, line)
            && skipped_one_group
            && hash.span.start == self.file.first_token
            && self.file.lexer.is_exhausted()
        {
            self.remember_guard(name.symbol);
        }
    }

    /// Obeys an `#elif`, `#else` or `#endif`, and says whether the text after it is to be read.
    fn next_group(&mut self, directive: Directive, span: Span, line: &[Token]) -> bool {
        let Some(mut conditional) = self.file.conditionals.pop() else {
            let message = format!("`{}` has no `#if`", self.sources.snippet(span));
            self.error(codes::UNBALANCED_CONDITIONAL, span, message);
            return true;
        };
        if directive == Directive::Endif {
            return true;
        }
        if let Some(else_span) = conditional.else_span {
            let message = format!("`{}` comes after `#else`", self.sources.snippet(span));
            let error = Diagnostic::error(codes::UNBALANCED_CONDITIONAL, span, message);
            self.report(error.with_label(else_span, "the `#else`"));
        }
        let enters = match directive {
            Directive::Elif(test) => !conditional.taken && self.holds(test, span, line),
            _ => {
                conditional.else_span = Some(span);
                !conditional.taken
            }
        };
        conditional.taken |= enters;
        self.file.conditionals.push(conditional);
        enters
    }

    /// Skips to a group of the innermost conditional that is to be read, or past its end. Returns how many it skipped.
    fn skip_groups(&mut self) -> usize {
        let (mut depth, mut skipped) = (0usize, 0);
        while self.file.lexer.skip_to_directive() {
            let start = self.file.lexer.here().start - 1;
            let name = self.file.lexer.next_in_line(self.names);
            match self.directive_named(name) {
                Some(Directive::If(_)) => depth += 1,
                Some(Directive::Endif) if depth > 0 => depth -= 1,
                Some(directive @ (Directive::Elif(_) | Directive::Else | Directive::Endif)) if depth == 0 => {
                    skipped += 1;
                    let line = self.rest_of_line();
                    if self.next_group(directive, Span::new(start, name.span.end), &line) {
                        break;
                    }
                }
                _ => {}
            }
        }
        skipped
    }

    /// Obeys `#line`. It changes `__LINE__` and `__FILE__`; diagnostics keep to the real position.
    fn set_line(&mut self, span: Span, line: &[Token]) {
        let line = self.expand_all(line);
        let Some(number) = line.first().and_then(|token| token.spelling(self.names).parse::<u32>().ok())
        else {
            return self.error(codes::MALFORMED_DIRECTIVE, span, "expected a line number after `#line`");
        };
        let real = self.sources.line(self.file.lexer.here()).map_or(0, |(_, line)| line);
        self.file.line_shift = i64::from(number) - i64::from(real) - 1;
        if let Some(name) = line.get(1).filter(|token| token.kind == Kind::String) {
            self.file.presumed_name = Some(literal::contents(name.spelling(self.names)).to_owned());
        }
    }

    /// The values of `__FILE__` and `__LINE__` at a span.
    pub(super) fn presumed_position(&self, span: Span) -> (&str, i64) {
        let (file, line) = self.sources.line(span).unwrap_or_default();
        (self.file.presumed_name.as_deref().unwrap_or(file), (i64::from(line) + self.file.line_shift).max(0))
    }
}
