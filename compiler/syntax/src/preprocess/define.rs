//! Macro definitions, and which name has which.

use std::ops::Range;

use kc_diagnostics::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::library::{FileSet, LibraryMacro};
use crate::token::{Flags, Kind, Token};
use crate::{Symbol, codes};

/// What a name means to the preprocessor.
#[derive(Clone, Copy)]
pub(super) enum Binding {
    Undefined,
    /// The number of a [`Macro`].
    Defined(usize),
    Computed(Computed),
    /// It is defined when it is first used after its header has been included.
    Library(LibraryMacro),
}

/// The macros whose value depends on where they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Computed {
    File,
    Line,
    Counter,
    HasInclude,
    HasIncludeNext,
    HasBuiltin,
    /// Tests for attributes and features, which all fail.
    HasOther,
}

impl Binding {
    pub fn initial(name: &str, library_macro: Option<LibraryMacro>) -> Binding {
        Binding::Computed(match name {
            "__FILE__" => Computed::File,
            "__LINE__" => Computed::Line,
            "__COUNTER__" => Computed::Counter,
            "__has_include" => Computed::HasInclude,
            "__has_include_next" => Computed::HasIncludeNext,
            "__has_builtin" => Computed::HasBuiltin,
            "__has_attribute" | "__has_c_attribute" | "__has_cpp_attribute" => Computed::HasOther,
            "__has_feature" | "__has_extension" => Computed::HasOther,
            _ => return library_macro.map_or(Binding::Undefined, Binding::Library),
        })
    }
}

/// One definition.
#[derive(Clone)]
pub(super) struct Macro {
    /// Its name in the definition; none for one of the library's, whose tokens take the span of each use.
    pub name: Span,
    /// How many parameters it has, `...` included, if it is function-like.
    pub parameters: Option<usize>,
    pub is_variadic: bool,
    /// Its place in [`Preprocessor::bodies`].
    pub body: Range<usize>,
    /// Whether a different definition deserves a warning.
    pub is_programs: bool,
    pub is_expanding: bool,
}

/// A function-like macro's parameters.
#[derive(Default)]
struct Parameters {
    positions: FxHashMap<Symbol, usize>,
    is_variadic: bool,
}

fn invalid(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(codes::INVALID_MACRO, span, message)
}

impl Preprocessor<'_> {
    /// What a name means now. It is never [`Binding::Library`].
    pub(super) fn binding(&mut self, name: Symbol) -> Binding {
        let binding = self.word(name).binding;
        let Binding::Library(library_macro) = binding else { return binding };
        let Some(definition) = library_macro.definition(self.included) else { return Binding::Undefined };
        self.define_from_library(name, definition)
    }

    fn define_from_library(&mut self, name: Symbol, definition: &str) -> Binding {
        let line = self.tokenize(definition, Span::NONE);
        let binding = self.read_definition(&line).map_or(Binding::Undefined, Binding::Defined);
        self.word(name).binding = binding;
        binding
    }

    pub(super) fn is_defined(&mut self, name: Symbol) -> bool {
        !matches!(self.binding(name), Binding::Undefined)
    }

    /// Obeys a `#define`, whose line starts with a name.
    pub(super) fn define(&mut self, line: &[Token]) {
        let name = line[0];
        // The machine's `isnan` and its kin mention `long double`, and keep loops on the host.
        if let (Binding::Library(ours), true) = (self.word(name.symbol).binding, self.file.is_system)
            && let Some(definition) = ours.definition(FileSet::of_header("math.h"))
        {
            self.define_from_library(name.symbol, definition);
            return;
        }
        let id = match self.read_definition(line) {
            Ok(id) => id,
            Err(error) => return self.report(error),
        };
        if let Binding::Defined(old) = self.word(name.symbol).binding
            && self.macros[old].is_programs
            && self.macros[id].is_programs
            && !self.are_same(&self.macros[old], &self.macros[id])
        {
            let message = format!("macro `{}` is redefined", self.names.text(name.symbol));
            let warning = Diagnostic::warning(codes::MACRO_REDEFINED, name.span, message);
            self.report(warning.with_label(self.macros[old].name, "its earlier definition"));
        }
        self.word(name.symbol).binding = Binding::Defined(id);
    }

    fn are_same(&self, a: &Macro, b: &Macro) -> bool {
        let body = |m: &Macro| self.bodies[m.body.clone()].iter().map(|token| (token.kind, token.symbol));
        a.parameters == b.parameters && body(a).eq(body(b))
    }

    /// Adds the macro that a line defines, and gives its number.
    fn read_definition(&mut self, line: &[Token]) -> Result<usize, Diagnostic> {
        let (name, mut rest) = (line[0], &line[1..]);
        if name.symbol == Symbol::DEFINED {
            return Err(invalid(name.span, "`defined` cannot be the name of a macro"));
        }
        let parameters = match rest.first() {
            Some(open) if open.kind == Kind::LParen && !open.flags.contains(Flags::SPACE) => {
                Some(self.read_parameters(&mut rest)?)
            }
            _ => None,
        };
        let start = self.bodies.len();
        self.read_body(rest, parameters.as_ref())?;
        self.macros.push(Macro {
            name: name.span,
            parameters: parameters.as_ref().map(|parameters| parameters.positions.len()),
            is_variadic: parameters.is_some_and(|parameters| parameters.is_variadic),
            body: start..self.bodies.len(),
            is_programs: !name.span.is_none() && !self.file.is_system,
            is_expanding: false,
        });
        Ok(self.macros.len() - 1)
    }

    /// Takes a parameter list, with its parentheses, from the front of `rest`.
    fn read_parameters(&self, rest: &mut &[Token]) -> Result<Parameters, Diagnostic> {
        let Some(close) = rest.iter().position(|token| token.kind == Kind::RParen) else {
            return Err(invalid(rest[0].span, "expected `)` to close the macro's parameters"));
        };
        let (open, list) = (rest[0], &rest[1..close]);
        *rest = &rest[close + 1..];
        let mut parameters = Parameters::default();
        for piece in list.split(|token| token.kind == Kind::Comma).filter(|_| !list.is_empty()) {
            let span = piece.first().unwrap_or(&open).span;
            let (name, is_variadic) = match piece {
                _ if parameters.is_variadic => return Err(invalid(span, "`...` must be the last parameter")),
                [name] if name.kind == Kind::Ident => (name.symbol, false),
                [dots] if dots.kind == Kind::Ellipsis => (Symbol::VA_ARGS, true),
                [name, dots] if (name.kind, dots.kind) == (Kind::Ident, Kind::Ellipsis) => {
                    (name.symbol, true)
                }
                _ => return Err(invalid(span, "a macro's parameter must be one name")),
            };
            parameters.is_variadic = is_variadic;
            if parameters.positions.insert(name, parameters.positions.len()).is_some() {
                return Err(invalid(
                    span,
                    format!("the macro has two parameters named `{}`", self.names.text(name)),
                ));
            }
        }
        Ok(parameters)
    }

    /// Stores a body, with its parameters and `__VA_OPT__`s marked.
    fn read_body(&mut self, tokens: &[Token], parameters: Option<&Parameters>) -> Result<(), Diagnostic> {
        if let Some(end) =
            [tokens.first(), tokens.last()].into_iter().flatten().find(|t| t.kind == Kind::HashHash)
        {
            return Err(invalid(end.span, "`##` cannot be at either end of a macro"));
        }
        let Some(parameters) = parameters else {
            self.bodies.extend_from_slice(tokens);
            return Ok(());
        };
        let start = self.bodies.len();
        // For each open parenthesis, the place of the `__VA_OPT__` that it belongs to.
        let mut open = Vec::new();
        let mut tokens = tokens.iter().copied().peekable();
        while let Some(mut token) = tokens.next() {
            match token.kind {
                Kind::Ident if token.symbol == Symbol::VA_OPT && parameters.is_variadic => {
                    tokens.next_if(|next| next.kind == Kind::LParen);
                    token.kind = Kind::OptionalStart;
                    open.push(Some(self.bodies.len()));
                }
                Kind::Ident => {
                    if let Some(&position) = parameters.positions.get(&token.symbol) {
                        token = Token { kind: Kind::Parameter, ..token.with_number(position) };
                    }
                }
                Kind::LParen => open.push(None),
                Kind::RParen => {
                    if let Some(Some(optional)) = open.pop() {
                        self.bodies[optional] = self.bodies[optional].with_number(self.bodies.len() - start);
                        token.kind = Kind::OptionalEnd;
                    }
                }
                Kind::Hash => {
                    let is_parameter =
                        |t: &Token| t.kind == Kind::Ident && parameters.positions.contains_key(&t.symbol);
                    if !tokens.peek().is_some_and(is_parameter) {
                        return Err(invalid(token.span, "`#` must be followed by a parameter of the macro"));
                    }
                }
                _ => {}
            }
            self.bodies.push(token);
        }
        match open.into_iter().flatten().next() {
            Some(optional) => Err(invalid(self.bodies[optional].span, "expected `)` to close `__VA_OPT__`")),
            None => Ok(()),
        }
    }
}
