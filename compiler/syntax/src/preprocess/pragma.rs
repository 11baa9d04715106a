//! `#pragma` and `_Pragma`. Those about loops go on to the parser as tokens; unknown ones are dropped.

use kc_diagnostics::Span;
use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::define::Binding;
use crate::token::{Kind, Token};
use crate::{Symbol, codes, literal};

/// What pragmas have said about the file as a whole.
#[derive(Default)]
pub(crate) struct Pragmas {
    /// For each of OpenMP's atomics and critical sections, the position of the next token.
    pub synchronizations: Vec<usize>,
    /// Whether OpenMP's threads have globals of their own.
    pub has_thread_private: bool,
    /// Each change of `#pragma pack`, with the position of the next token.
    packing: Vec<(usize, Option<u32>)>,
    pushed_packing: Vec<Option<u32>>,
    pushed_macros: FxHashMap<Symbol, Vec<Binding>>,
}

impl Pragmas {
    /// The `#pragma pack` that is in force at a token.
    pub fn packing_at(&self, position: usize) -> Option<u32> {
        self.packing[..self.packing.partition_point(|&(start, _)| start <= position)].last()?.1
    }

    pub(super) fn end_packing(&mut self, position: usize) {
        if !self.packing.is_empty() {
            self.packing.push((position, None));
        }
    }
}

impl Preprocessor<'_> {
    /// Obeys the `_Pragma("…")` whose name has just been read.
    pub(super) fn pragma_operator(&mut self, operator: Token) {
        let Some(operand) = self.operand(operator) else { return };
        match self.expand_all(&operand)[..] {
            [string] if string.kind == Kind::String => {
                let text = literal::contents(string.spelling(self.names))
                    .replace("\\\"", "\"")
                    .replace("\\\\", "\\");
                let line = self.tokenize(&text, operator.span);
                self.pragma(operator.span, &line);
            }
            _ => self.error(codes::MALFORMED_DIRECTIVE, operator.span, "`_Pragma` takes one string"),
        }
    }

    pub(super) fn pragma(&mut self, directive: Span, line: &[Token]) {
        let word = |at: usize| line.get(at).map_or("", |token| token.spelling(self.names));
        let span = line.last().map_or(directive, |last| self.sources.join(directive, last.span));
        match (word(0), word(1)) {
            ("once", _) => self.remember_once(),
            ("pack", _) => self.pack(line),
            ("push_macro" | "pop_macro", "(") if word(2).starts_with('"') => {
                let (pushes, name) = (word(0) == "push_macro", literal::contents(word(2)).to_owned());
                self.save_macro(&name, pushes);
            }
            ("unroll" | "nounroll", _) => self.pass_to_parser(span, line),
            ("GCC", "unroll") => self.pass_to_parser(span, &line[1..]),
            ("omp", "atomic" | "critical" | "ordered") => {
                self.output.pragmas.synchronizations.push(self.output.tokens.len())
            }
            ("omp", "threadprivate") => self.output.pragmas.has_thread_private = true,
            ("omp", _) if (1..line.len()).any(|at| (word(at), word(at + 1)) == ("parallel", "for")) => {
                self.pass_to_parser(span, line);
            }
            _ => {}
        }
    }

    fn pass_to_parser(&mut self, span: Span, line: &[Token]) {
        self.pending.push(Token::new(Kind::PragmaEnd, Symbol::EMPTY, span));
        self.pending.extend(line[1..].iter().rev());
        self.pending.push(Token::new(Kind::Pragma, line[0].symbol, span));
    }

    fn save_macro(&mut self, name: &str, pushes: bool) {
        let name = self.names.intern(name);
        let current = self.word(name).binding;
        let saved = self.output.pragmas.pushed_macros.entry(name).or_default();
        if pushes {
            saved.push(current);
        } else if let Some(binding) = saved.pop() {
            self.word(name).binding = binding;
        }
    }

    /// `pack()`, `pack(N)`, `pack(push)`, `pack(push, N)` or `pack(pop)`.
    fn pack(&mut self, line: &[Token]) {
        let line = self.expand_all(&line[1..]);
        let words = || line.iter().map(|token| token.spelling(self.names));
        let given = words().find_map(|word| word.parse::<u32>().ok()).filter(|align| align.is_power_of_two());
        let pragmas = &mut self.output.pragmas;
        let current = pragmas.packing_at(usize::MAX);
        let packing = match words().nth(1) {
            Some("push") => {
                pragmas.pushed_packing.push(current);
                given.or(current)
            }
            Some("pop") => given.or(pragmas.pushed_packing.pop().flatten()),
            _ => given,
        };
        pragmas.packing.push((self.output.tokens.len(), packing));
    }
}
