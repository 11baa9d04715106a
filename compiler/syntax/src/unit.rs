//! A preprocessed file, and the parts of it that have been parsed so far.

use std::ops::Range;
use std::path::{Path, PathBuf};

use kc_diagnostics::{Diagnostic, SourceMap, Span};

use crate::ast::{Ast, Body, BodyId, DeclId, ExprId};
use crate::lex::Lexer;
use crate::parse::{Parser, Scopes};
use crate::preprocess::{Pragmas, preprocess};
use crate::token::{Keyword, Kind, Token};
use crate::{
    Files, Index, Interner, ItemId, Language, MissingHeader, NamespaceId, Options, Origin, index, lookahead,
};

/// One file with all that it includes.
pub struct Unit {
    /// Its language.
    pub language: Language,
    /// The map that was given to [`parse`], with this unit's files and expansions added.
    pub sources: SourceMap,
    /// Every spelling.
    pub names: Interner,
    /// Its file-scope declarations.
    pub index: Index,
    /// What has been parsed.
    pub ast: Ast,
    /// The main file and each header that was read, once.
    pub files_read: Vec<PathBuf>,
    /// The headers that were not found.
    pub missing_headers: Vec<MissingHeader>,
    /// Whether [`Options::prefer_system_headers`] might make more names known.
    pub has_abridged_headers: bool,
    /// Whether an error stopped the preprocessor, leaving no declarations to check.
    pub is_abandoned: bool,
    pub(crate) tokens: Vec<Token>,
    /// How many of the tokens are the program's. The library's follow them.
    pub(crate) program_len: usize,
    pub(crate) pragmas: Pragmas,
    pub(crate) scopes: Scopes,
}

/// Preprocesses a file and indexes its declarations. Only the preprocessor's mistakes are reported now.
pub fn parse(
    mut sources: SourceMap,
    path: &str,
    bytes: &[u8],
    options: &Options,
    files: &mut dyn Files,
    diagnostics: &mut Vec<Diagnostic>,
) -> Unit {
    let mut names = Interner::default();
    let mut text = preprocess(path, bytes, options, files, &mut sources, &mut names, diagnostics);
    lookahead::match_braces(&mut text.tokens);
    let symbols = names.count();
    Unit {
        language: options.language,
        index: index::skim(&text.tokens, text.library_start, options.language, &mut names),
        sources,
        names,
        ast: Ast::with_usual_capacity(),
        files_read: text.files_read,
        missing_headers: text.missing_headers,
        has_abridged_headers: text.has_abridged_headers,
        is_abandoned: text.is_abandoned,
        tokens: text.tokens,
        program_len: text.library_start,
        pragmas: text.pragmas,
        scopes: Scopes::new(symbols),
    }
}

/// [`parse`] for a text, named `input`, that includes only built-in headers.
pub fn parse_str(text: &str, language: Language) -> (Unit, Vec<Diagnostic>) {
    let (options, mut diagnostics) = (Options { language, ..Options::default() }, Vec::new());
    let unit = parse(
        SourceMap::default(),
        "input",
        text.as_bytes(),
        &options,
        &mut |_: &Path| None,
        &mut diagnostics,
    );
    (unit, diagnostics)
}

fn range(start: u32, end: u32) -> Range<usize> {
    start as usize..end as usize
}

impl Unit {
    /// An item's declaration, without the bodies of its functions. Mistakes are reported the first time.
    pub fn parse_item(&mut self, id: ItemId, diagnostics: &mut Vec<Diagnostic>) -> DeclId {
        let item = *self.index.item(id);
        item.parsed.unwrap_or_else(|| {
            let decl = Parser::new(self, range(item.start, item.end), item.namespace, diagnostics).item();
            self.index.items[id.index()].parsed = Some(decl);
            decl
        })
    }

    /// A function's body. Mistakes are reported the first time.
    pub fn parse_body(&mut self, id: BodyId, diagnostics: &mut Vec<Diagnostic>) -> Body {
        let deferred = self.ast[id];
        deferred.parsed.unwrap_or_else(|| {
            let tokens = range(deferred.start, deferred.end);
            let body = Parser::new(self, tokens, deferred.namespace, diagnostics).body(deferred.scope);
            self.ast[id].parsed = Some(body);
            body
        })
    }

    /// Parses all of the program's own declarations, bodies and all.
    pub fn parse_program(&mut self, diagnostics: &mut Vec<Diagnostic>) -> Vec<DeclId> {
        let own = self.index.items().filter(|(_, item)| item.origin == Origin::Program);
        let items: Vec<ItemId> = own.map(|(id, _)| id).collect();
        let decls = items.into_iter().map(|item| self.parse_item(item, diagnostics)).collect();
        // A body may hold a class with more bodies.
        let mut parsed = 0;
        while let Some(body) = self.ast.body(parsed) {
            self.parse_body(body, diagnostics);
            parsed += 1;
        }
        decls
    }

    /// Parses a text from outside the file, such as the name `scale<float,4>`, at file scope.
    pub fn parse_expression(&mut self, text: &str, diagnostics: &mut Vec<Diagnostic>) -> ExprId {
        let start = self.tokens.len();
        if let Some(file) = self.sources.add_file("<command line>", text.as_bytes()) {
            for mut token in
                Lexer::new(file.text().clone(), file.start(), self.language).rest_of_line(&mut self.names)
            {
                if token.kind == Kind::Ident {
                    token.kind = Kind::of_word(self.names.text(token.symbol), self.language);
                }
                self.tokens.push(token);
            }
        }
        let tokens = start..self.tokens.len();
        Parser::new(self, tokens, NamespaceId::GLOBAL, diagnostics).whole_expression()
    }

    /// The program's tokens after preprocessing, with a space between each two and a line for each of the source's.
    pub fn preprocessed(&self) -> String {
        let mut text = String::new();
        for (at, token) in self.tokens[..self.program_len].iter().enumerate() {
            let breaks = token.starts_line() || token.kind == Kind::Pragma;
            text.extend((at > 0 && !text.ends_with('\n')).then_some(if breaks { '\n' } else { ' ' }));
            match token.kind {
                Kind::Pragma => text.extend(["#pragma ", self.names.text(token.symbol)]),
                Kind::PragmaEnd => text.push('\n'),
                _ => text.push_str(token.spelling(&self.names)),
            }
        }
        text
    }

    /// The first of the program's own words that asks the linker or the loader for something, such as `weak`.
    /// Nothing need reach it for it to matter in an object file.
    pub fn linker_request(&self) -> Option<(Span, &str)> {
        const REQUESTS: [&str; 8] =
            ["alias", "constructor", "destructor", "ifunc", "section", "symver", "weak", "weakref"];
        let own = self.index.items().filter(|(_, item)| item.origin == Origin::Program);
        let (mut depth, mut attribute_depth) = (0, None);
        let found = own.flat_map(|(_, item)| &self.tokens[range(item.start, item.end)]).find(|token| {
            match token.kind {
                Kind::Keyword(Keyword::Attribute) => attribute_depth = Some(depth),
                Kind::LParen => depth += 1,
                Kind::RParen => {
                    depth -= 1;
                    attribute_depth.take_if(|outer| depth <= *outer);
                }
                _ => {}
            }
            let names_attribute = token.kind == Kind::Ident && attribute_depth == Some(depth - 2);
            token.kind == Kind::Keyword(Keyword::ThreadLocal)
                || (names_attribute && REQUESTS.contains(&self.names.text(token.symbol).trim_matches('_')))
        });
        found.map(|token| (token.span, token.spelling(&self.names)))
    }

    /// The smallest span that covers both.
    pub fn join(&self, first: Span, last: Span) -> Span {
        self.sources.join(first, last)
    }
}
