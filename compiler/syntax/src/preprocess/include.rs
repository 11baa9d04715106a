//! Finding, opening and closing files.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use kc_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::Preprocessor;
use super::directive::Conditional;
use crate::lex::Lexer;
use crate::library::FileSet;
use crate::limits::MAX_INCLUDE_DEPTH;
use crate::token::{Kind, Token};
use crate::{Language, Symbol, codes, literal};

/// The built-in headers that hold only part of what the machine's do.
const ABRIDGED: [&str; 5] = ["math.h", "stdint.h", "stdio.h", "stdlib.h", "string.h"];

/// What CUDA has without asking.
const IMPLICIT_IN_CUDA: [&str; 7] =
    ["float.h", "limits.h", "math.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h"];

/// The one built-in header that is read as text, because each inclusion looks at `NDEBUG` anew.
const ASSERT_H: &str = include_str!("../../library/assert.h");

/// A header that was not found. That matters only if a name from it turns out to be needed.
#[derive(Clone, Debug)]
pub struct MissingHeader {
    /// As it was written, without its quotes or brackets.
    pub name: String,
    /// Its `#include`.
    pub span: Span,
}

/// A file that is being read.
pub(super) struct OpenFile {
    pub lexer: Lexer,
    pub is_system: bool,
    pub conditionals: Vec<Conditional>,
    /// The offset of its first token.
    pub first_token: u32,
    /// What `#line` adds to line numbers.
    pub line_shift: i64,
    /// The name that `#line` gave it.
    pub presumed_name: Option<String>,
    /// Its place in [`Headers::files`].
    number: Option<usize>,
    /// The first search directory after the one that it was found in.
    next_directory: usize,
}

impl OpenFile {
    fn new(mut lexer: Lexer, is_system: bool) -> OpenFile {
        lexer.is_exhausted();
        OpenFile {
            first_token: lexer.here().start,
            lexer,
            is_system,
            conditionals: Vec::new(),
            line_shift: 0,
            presumed_name: None,
            number: None,
            next_directory: 0,
        }
    }

    pub fn empty(language: Language) -> OpenFile {
        OpenFile::new(Lexer::new(Arc::default(), 0, language), false)
    }
}

/// A file that has been read.
struct Header {
    path: PathBuf,
    /// At its start.
    lexer: Lexer,
    is_once: bool,
    /// A macro whose definition makes the whole file empty.
    guard: Option<Symbol>,
}

/// Every path that has been tried, so that each is read once.
#[derive(Default)]
pub(super) struct Headers {
    files: Vec<Header>,
    by_path: FxHashMap<PathBuf, Option<usize>>,
}

struct HeaderName {
    text: String,
    is_quoted: bool,
    span: Span,
}

enum Found {
    File { number: usize, is_system: bool, next_directory: usize },
    Library(FileSet),
    Assert,
}

/// A path without `.` and `..`, so that `#pragma once` knows a file under any of its names.
fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}

impl Preprocessor<'_> {
    /// Opens the main file, and before it what the options ask for.
    pub(super) fn open_main_file(&mut self, path: &str, bytes: &[u8]) {
        let Some(number) = self.add_header(Path::new(path), bytes) else { return };
        self.file = OpenFile {
            number: Some(number),
            ..OpenFile::new(self.headers.files[number].lexer.clone(), false)
        };
        if self.options.language == Language::Cuda {
            for header in IMPLICIT_IN_CUDA {
                self.included.add(FileSet::of_header(header));
            }
            // Only the command line can have defined `NDEBUG` by now. Without it, the library's `assert` is right.
            if !self.options.defines.is_empty() || !self.options.includes.is_empty() {
                self.open_text("<assert.h>", ASSERT_H, true);
            }
        }
        let defines = self.options.defines.iter().map(|define| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            format!("#define {name} {}\n", value.replace('\n', " "))
        });
        let undefines = self.options.undefines.iter().map(|name| format!("#undef {name}\n"));
        let includes = self.options.includes.iter().map(|path| format!("#include \"{}\"\n", path.display()));
        let text: String = defines.chain(undefines).chain(includes).collect();
        if !text.is_empty() {
            self.open_text("<command line>", &text, false);
        }
    }

    fn open_text(&mut self, name: &str, text: &str, is_system: bool) {
        if let Some(lexer) = self.lexer_for(name, text.as_bytes()) {
            self.open(OpenFile::new(lexer, is_system));
        }
    }

    fn open(&mut self, file: OpenFile) {
        self.includers.push(std::mem::replace(&mut self.file, file));
    }

    /// Ends the current file. Returns whether another goes on.
    pub(super) fn close_file(&mut self) -> bool {
        for conditional in std::mem::take(&mut self.file.conditionals) {
            let message = format!("`{}` has no `#endif`", self.sources.snippet(conditional.span));
            self.error(codes::UNBALANCED_CONDITIONAL, conditional.span, message);
        }
        self.includers.pop().map(|includer| self.file = includer).is_some()
    }

    fn add_header(&mut self, path: &Path, bytes: &[u8]) -> Option<usize> {
        let lexer = self.lexer_for(&path.to_string_lossy(), bytes)?;
        self.output.files_read.push(path.to_owned());
        self.headers.files.push(Header { path: path.to_owned(), lexer, is_once: false, guard: None });
        Some(self.headers.files.len() - 1)
    }

    fn load(&mut self, path: &Path) -> Option<usize> {
        let key = normalized(path);
        if let Some(&known) = self.headers.by_path.get(&key) {
            return known;
        }
        let number = self.files.read(path).and_then(|bytes| self.add_header(path, &bytes));
        self.headers.by_path.insert(key, number);
        number
    }

    pub(super) fn remember_guard(&mut self, name: Symbol) {
        if let Some(number) = self.file.number {
            self.headers.files[number].guard = Some(name);
        }
    }

    pub(super) fn remember_once(&mut self) {
        if let Some(number) = self.file.number {
            self.headers.files[number].is_once = true;
        }
    }

    fn header_name(&mut self, directive: Span, line: &[Token]) -> Option<HeaderName> {
        let expanded;
        let mut tokens = line;
        if line.first().is_some_and(|token| token.kind == Kind::Ident) {
            expanded = self.expand_all(line);
            tokens = &expanded;
        }
        let close = tokens.iter().position(|token| token.kind == Kind::Gt);
        let (text, last) = match (tokens.first(), close) {
            (Some(name), _) if name.kind == Kind::String => {
                (literal::contents(name.spelling(self.names)).to_owned(), 0)
            }
            (Some(open), Some(close)) if open.kind == Kind::Lt => (self.spell(&tokens[1..close]), close),
            _ => (String::new(), 0),
        };
        if text.is_empty() {
            let span = line.first().map_or(directive, |token| token.span);
            self.error(codes::MALFORMED_DIRECTIVE, span, "expected a header, as `\"file\"` or `<file>`");
            return None;
        }
        Some(HeaderName {
            text,
            is_quoted: last == 0,
            span: self.sources.join(tokens[0].span, tokens[last].span),
        })
    }

    fn search(&mut self, name: &HeaderName, is_next: bool) -> Option<Found> {
        if name.is_quoted && !is_next {
            let includer = self.file.number.map(|number| &self.headers.files[number].path);
            let directory = includer.and_then(|path| path.parent()).unwrap_or(Path::new(""));
            if let Some(number) = self.load(&directory.join(&name.text)) {
                return Some(Found::File { number, is_system: self.file.is_system, next_directory: 0 });
            }
        }
        let built_in = match &*name.text {
            "assert.h" | "cassert" => Some(Found::Assert),
            text => Some(FileSet::of_header(text)).filter(|files| !files.is_empty()).map(Found::Library),
        };
        // NVIDIA's own headers are of no use here, even if `-I` leads to them.
        if self.options.language == Language::Cuda && built_in.is_some() {
            return built_in;
        }
        // The machine's headers need the insides of one another.
        let wants_whole =
            ABRIDGED.contains(&&*name.text) && (self.file.is_system || self.options.prefer_system_headers);
        let options = self.options;
        let system_dirs = if built_in.is_none() || wants_whole { &options.system_dirs[..] } else { &[] };
        let first = if is_next { self.file.next_directory } else { 0 };
        let found = options.include_dirs.iter().chain(system_dirs).enumerate().skip(first).find_map(
            |(at, directory)| {
                let number = self.load(&directory.join(&name.text))?;
                Some(Found::File {
                    number,
                    is_system: at >= options.include_dirs.len(),
                    next_directory: at + 1,
                })
            },
        );
        found.or(built_in)
    }

    pub(super) fn has_include(&mut self, operator: Token, operand: &[Token], is_next: bool) -> bool {
        self.header_name(operator.span, operand).and_then(|name| self.search(&name, is_next)).is_some()
    }

    /// Obeys `#include` or `#include_next`.
    pub(super) fn include(&mut self, directive: Span, line: &[Token], is_next: bool) {
        let Some(name) = self.header_name(directive, line) else { return };
        if self.includers.len() >= MAX_INCLUDE_DEPTH {
            return self.halt(name.span, format!("includes nest beyond the limit of {MAX_INCLUDE_DEPTH}"));
        }
        match self.search(&name, is_next) {
            Some(Found::File { number, is_system, next_directory }) => {
                let Header { is_once, guard, .. } = self.headers.files[number];
                if !is_once && !guard.is_some_and(|guard| self.is_defined(guard)) {
                    const COST_OF_OPENING: usize = 64;
                    let lexer = self.headers.files[number].lexer.clone();
                    self.spend(COST_OF_OPENING + lexer.bytes_left() / 4, name.span);
                    self.open(OpenFile {
                        number: Some(number),
                        next_directory,
                        ..OpenFile::new(lexer, is_system)
                    });
                }
            }
            Some(Found::Library(files)) => {
                self.included.add(files);
                self.output.has_abridged_headers |= ABRIDGED.contains(&&*name.text);
            }
            Some(Found::Assert) => self.open_text("<assert.h>", ASSERT_H, true),
            None => {
                if name.is_quoted && self.options.language == Language::C {
                    let message = format!("cannot find the header `{}`", name.text);
                    let error = Diagnostic::error(codes::HEADER_NOT_FOUND, name.span, message);
                    self.report(error.with_help("name its directory with `-I`"));
                    // Every name from it would be another error.
                    self.halted = true;
                }
                self.output.missing_headers.push(MissingHeader { name: name.text, span: name.span });
            }
        }
    }
}
