//! The preprocessor (C11 6.10): files in, the parser's tokens out, in one pass.
//!
//! Tokens come from a stack of pending ones, which is where expansions go, or else from the current file's
//! lexer. A marker after each expansion says when its macro may expand again, so tokens need no hide sets.

mod condition;
mod define;
mod directive;
mod expand;
mod include;
mod pragma;

use std::borrow::Cow;
use std::path::PathBuf;

use kc_diagnostics::{Code, Diagnostic, SourceMap, Span};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use self::define::{Binding, Macro};
pub use self::include::MissingHeader;
use self::include::{Headers, OpenFile};
pub(crate) use self::pragma::Pragmas;
use crate::lex::Lexer;
use crate::library::{self, FileSet};
use crate::limits::{MAX_ERRORS, MAX_TOKENS};
use crate::token::{Flags, Keyword, Kind, Token};
use crate::{Files, Interner, Options, Symbol, codes};

/// What preprocessing gives.
#[derive(Default)]
pub(crate) struct Preprocessed {
    /// The program, and then the declarations that it needs from the library.
    pub tokens: Vec<Token>,
    /// Where the library's tokens start.
    pub library_start: usize,
    pub pragmas: Pragmas,
    pub files_read: Vec<PathBuf>,
    pub missing_headers: Vec<MissingHeader>,
    pub has_abridged_headers: bool,
    pub is_abandoned: bool,
}

/// What is known of one word. It is worked out when the word is first met.
#[derive(Clone, Copy)]
struct Word {
    /// A keyword, or an identifier.
    kind: Kind,
    binding: Binding,
    /// Whether the library has declarations for it that have not been asked for yet.
    in_library: bool,
}

struct Preprocessor<'a> {
    options: &'a Options,
    files: &'a mut dyn Files,
    sources: &'a mut SourceMap,
    names: &'a mut Interner,
    diagnostics: &'a mut Vec<Diagnostic>,
    output: Preprocessed,
    file: OpenFile,
    /// The files that are waiting for an `#include` to end.
    includers: Vec<OpenFile>,
    headers: Headers,
    /// The library's files whose macros are defined.
    included: FileSet,
    /// Tokens to read before the file's; the next is the last.
    pending: Vec<Token>,
    words: Vec<Option<Word>>,
    macros: Vec<Macro>,
    /// The bodies of all macros, end to end.
    bodies: Vec<Token>,
    /// The names to declare from the library.
    wanted: SmallVec<[Symbol; 16]>,
    /// How many arguments are being expanded, one inside another.
    argument_depth: u32,
    /// Whether `defined` is an operator.
    in_condition: bool,
    counter: u32,
    /// How many more tokens macros and includes may produce.
    budget: usize,
    /// A limit was reached, and the input has ended.
    halted: bool,
}

/// Preprocesses a main file.
pub(crate) fn preprocess(
    path: &str,
    bytes: &[u8],
    options: &Options,
    files: &mut dyn Files,
    sources: &mut SourceMap,
    names: &mut Interner,
    diagnostics: &mut Vec<Diagnostic>,
) -> Preprocessed {
    const USUAL_BYTES_PER_TOKEN: usize = 3;
    const USUAL_LIBRARY_TOKENS: usize = 96;
    let tokens = Vec::with_capacity(bytes.len().min(1 << 20) / USUAL_BYTES_PER_TOKEN + USUAL_LIBRARY_TOKENS);
    let mut preprocessor = Preprocessor {
        options,
        files,
        sources,
        names,
        diagnostics,
        output: Preprocessed { tokens, ..Preprocessed::default() },
        file: OpenFile::empty(options.language),
        includers: Vec::new(),
        headers: Headers::default(),
        included: FileSet::of_header(""),
        pending: Vec::new(),
        words: Vec::new(),
        macros: Vec::new(),
        bodies: Vec::new(),
        wanted: SmallVec::new(),
        argument_depth: 0,
        in_condition: false,
        counter: 0,
        budget: MAX_TOKENS,
        halted: false,
    };
    preprocessor.open_main_file(path, bytes);
    preprocessor.run();
    preprocessor.output
}

impl Preprocessor<'_> {
    fn run(&mut self) {
        loop {
            self.copy_plain_text();
            let token = self.next_expanded();
            match token.kind {
                Kind::End => break,
                Kind::Ident if token.symbol == Symbol::PRAGMA => self.pragma_operator(token),
                _ => self.emit_from_file(token),
            }
        }
        if self.halted {
            // Half a program would only give follow-on errors.
            self.output.tokens.clear();
            self.wanted.clear();
            self.output.is_abandoned = true;
        }
        self.output.library_start = self.output.tokens.len();
        self.output.pragmas.end_packing(self.output.library_start);
        self.append_library();
    }

    /// Hands on the file's tokens up to the next that may be a macro. Most text needs nothing more.
    fn copy_plain_text(&mut self) {
        while self.pending.is_empty() && !self.halted {
            let Some(token) = self.next_in_file() else { continue };
            let is_plain = match token.kind {
                Kind::Ident => match self.word(token.symbol).binding {
                    Binding::Undefined => token.symbol != Symbol::PRAGMA,
                    Binding::Library(library_macro) => !library_macro.changes_text(self.included),
                    Binding::Defined(_) | Binding::Computed(_) => false,
                },
                kind => kind != Kind::End,
            };
            if is_plain { self.emit_from_file(token) } else { self.pending.push(token) }
        }
    }

    #[inline(always)]
    fn emit_from_file(&mut self, mut token: Token) {
        token.flags.set(Flags::SYSTEM, self.file.is_system);
        self.emit(token);
    }

    /// Hands a token to the parser.
    #[inline(always)]
    fn emit(&mut self, mut token: Token) {
        if token.kind == Kind::Ident {
            let word = self.word(token.symbol);
            token.kind = word.kind;
            if std::mem::take(&mut word.in_library) && token.kind == Kind::Ident {
                self.wanted.push(token.symbol);
            }
        }
        if token.kind != Kind::Keyword(Keyword::Ignored) {
            self.output.tokens.push(token);
        }
    }

    /// Appends the library's declarations of the names that were used, and of those that they use in turn.
    fn append_library(&mut self) {
        let mut seen = FxHashSet::with_capacity_and_hasher(2 * self.wanted.len(), Default::default());
        let mut pieces = SmallVec::<[_; 16]>::new();
        while let Some(name) = self.wanted.pop() {
            for (place, text) in library::declarations(self.names.text(name), self.options.language) {
                if matches!(text, Cow::Borrowed(_)) && !seen.insert(place) {
                    continue;
                }
                let start = self.output.tokens.len();
                let Some(mut lexer) = self.lexer_for("<built-in>", text.as_bytes()) else { return };
                while let token = lexer.next(self.names)
                    && token.kind != Kind::End
                {
                    self.emit(token);
                }
                pieces.push((place, start..self.output.tokens.len()));
            }
        }
        // The library is written to be read in order.
        pieces.sort_by_key(|&(place, _)| place);
        let (start, tokens) = (self.output.library_start, &mut self.output.tokens);
        let unordered = tokens.split_off(start);
        for (_, range) in pieces {
            tokens.extend_from_slice(&unordered[range.start - start..range.end - start]);
        }
    }

    #[inline(always)]
    fn word(&mut self, symbol: Symbol) -> &mut Word {
        if !matches!(self.words.get(symbol.index()), Some(Some(_))) {
            self.meet(symbol);
        }
        self.words[symbol.index()].as_mut().expect("it has been met")
    }

    #[inline(never)]
    fn meet(&mut self, symbol: Symbol) {
        if self.words.len() <= symbol.index() {
            self.words.resize(2 * symbol.index() + 40, None);
        }
        let (text, language) = (self.names.text(symbol), self.options.language);
        let (library_macro, in_library) = library::find(text, language);
        let (kind, binding) = (Kind::of_word(text, language), Binding::initial(text, library_macro));
        self.words[symbol.index()] = Some(Word { kind, binding, in_library });
    }

    /// The next token, with directives obeyed but macros not expanded.
    fn next_unexpanded(&mut self) -> Token {
        while !self.halted {
            let Some(mut token) = self.pending.pop() else {
                let Some(token) = self.next_in_file() else { continue };
                return token;
            };
            match token.kind {
                Kind::MacroEnd => self.macros[token.number()].is_expanding = false,
                Kind::Ident => {
                    if let Binding::Defined(id) = self.word(token.symbol).binding
                        && self.macros[id].is_expanding
                    {
                        token.flags |= Flags::PAINTED;
                    }
                    return token;
                }
                _ => return token,
            }
        }
        Token::new(Kind::End, Symbol::EMPTY, Span::NONE)
    }

    /// The file's next token, unless that began a directive, which is obeyed, or ended an included file.
    #[inline(always)]
    fn next_in_file(&mut self) -> Option<Token> {
        let token = self.file.lexer.next(self.names);
        match token.kind {
            Kind::Hash if token.starts_line() => self.directive(token),
            Kind::OpenComment => self.report_open_comment(token),
            Kind::End if self.close_file() => {}
            _ => return Some(token),
        }
        None
    }

    fn report_open_comment(&mut self, comment: Token) {
        let opener = Span::new(comment.span.start, comment.span.start + 2);
        self.error(codes::UNTERMINATED, opener, "unterminated comment: this `/*` has no `*/`");
    }

    /// Adds a text to the source map, ready to read.
    fn lexer_for(&mut self, name: &str, bytes: &[u8]) -> Option<Lexer> {
        let file = self.sources.add_file(name, bytes);
        let lexer = file.map(|file| Lexer::new(file.text().clone(), file.start(), self.options.language));
        if lexer.is_none() {
            self.halt(Span::NONE, format!("with `{name}` the source comes to more than 2 GiB"));
        }
        lexer
    }

    /// The tokens of one line that is in no file, all at `span`.
    fn tokenize(&mut self, text: &str, span: Span) -> Vec<Token> {
        let mut tokens = Lexer::new(text.into(), 0, self.options.language).rest_of_line(self.names);
        for token in &mut tokens {
            token.span = span;
            token.flags &= Flags::SPACE;
        }
        tokens
    }

    /// Tokens as text, with one space wherever they had any.
    fn spell(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for token in tokens {
            if token.flags.contains(Flags::SPACE) && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(token.spelling(self.names));
        }
        text
    }

    /// Counts tokens against the limit.
    fn spend(&mut self, tokens: usize, span: Span) {
        match self.budget.checked_sub(tokens) {
            Some(left) => self.budget = left,
            None => self.halt(span, format!("macros and includes exceed the limit of {MAX_TOKENS} tokens")),
        }
    }

    fn halt(&mut self, span: Span, message: String) {
        self.error(codes::PREPROCESSOR_LIMIT, span, message);
        self.halted = true;
    }

    fn error(&mut self, code: &'static Code, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(code, span, message));
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let errors = || self.diagnostics.iter().filter(|earlier| earlier.is_error()).count();
        let has_room =
            self.diagnostics.len() < MAX_ERRORS || (diagnostic.is_error() && errors() < MAX_ERRORS);
        if has_room && !self.halted {
            self.diagnostics.push(diagnostic);
        }
    }
}
