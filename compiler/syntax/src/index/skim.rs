//! Splits a unit's tokens into items and finds the names that each declares, without parsing.
//!
//! It reports nothing and accepts anything: what it gets wrong shows as a syntax error if the item is reached.
//! Where a `;` or a bracket is missing it ends the item early, so that the next one survives.

use kc_diagnostics::Span;
use smallvec::SmallVec;

use super::{Entry, EntryKind, Index, Item, ItemFlags, ItemId, NamespaceId, Origin};
use crate::ast::Ident;
use crate::lookahead::Tokens;
use crate::token::{Flags, Keyword, Kind, Token};
use crate::{Interner, Language, Symbol};

/// Indexes the library's tokens, which follow the program's, and then the program's.
pub(crate) fn skim(
    tokens: &[Token],
    library_start: usize,
    language: Language,
    names: &mut Interner,
) -> Index {
    let mut index = Index::new();
    for (start, end, is_library) in [(library_start, tokens.len(), true), (0, library_start, false)] {
        let tokens = Tokens(&tokens[..end]);
        let is_cxx = language == Language::Cuda;
        Skimmer { tokens, at: start, is_cxx, is_library, names, index: &mut index, blocks: Vec::new() }.run();
    }
    index
}

/// An open `namespace` or `extern "C"` block.
#[derive(Clone, Copy)]
struct Block {
    namespace: NamespaceId,
    is_extern_c: bool,
}

/// A name as it was written, without template arguments.
#[derive(Default)]
struct Name {
    /// A leading `::` is an empty first one.
    segments: SmallVec<[Ident; 2]>,
    has_arguments: bool,
}

/// What has been seen of the current declaration.
#[derive(Default)]
struct Declaration {
    is_typedef: bool,
    has_type: bool,
    /// The name of the current declarator, so far.
    name: Option<Name>,
    /// The declarator's name is settled, and only suffixes can follow.
    is_named: bool,
    is_function: bool,
}

struct Skimmer<'a> {
    tokens: Tokens<'a>,
    at: usize,
    is_cxx: bool,
    is_library: bool,
    names: &'a mut Interner,
    index: &'a mut Index,
    blocks: Vec<Block>,
}

impl Skimmer<'_> {
    fn kind(&self, ahead: usize) -> Kind {
        self.tokens.kind(self.at + ahead)
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind(0) == kind;
        self.at += usize::from(found);
        found
    }

    fn block(&self) -> Block {
        self.blocks
            .last()
            .copied()
            .unwrap_or(Block { namespace: NamespaceId::GLOBAL, is_extern_c: !self.is_cxx })
    }

    /// The item that is being skimmed.
    fn item(&mut self) -> &mut Item {
        self.index.items.last_mut().expect("an item has been started")
    }

    fn run(&mut self) {
        while let Some(&first) = self.tokens.0.get(self.at) {
            let is_linkage = first.kind == Kind::Keyword(Keyword::Extern) && self.kind(1) == Kind::String;
            match first.kind {
                Kind::Semicolon => self.at += 1,
                Kind::RBrace if self.blocks.pop().is_some() => self.at += 1,
                Kind::Pragma => {
                    while !matches!(self.kind(0), Kind::PragmaEnd | Kind::End) {
                        self.at += 1;
                    }
                    self.at += 1;
                }
                _ if is_linkage && self.kind(2) == Kind::LBrace => {
                    self.blocks.push(Block { is_extern_c: self.is_c_linkage(), ..self.block() });
                    self.at += 3;
                }
                _ => self.skim_item(
                    first,
                    if is_linkage { self.is_c_linkage() } else { self.block().is_extern_c },
                ),
            }
        }
    }

    fn is_c_linkage(&self) -> bool {
        self.tokens.0[self.at + 1].spelling(self.names) == "\"C\""
    }

    fn skim_item(&mut self, first: Token, is_extern_c: bool) {
        let origin = match (self.is_library, first.flags.contains(Flags::SYSTEM)) {
            (true, _) => Origin::BuiltIn,
            (false, true) => Origin::System,
            (false, false) => Origin::Program,
        };
        let flags = if is_extern_c { ItemFlags::EXTERN_C } else { ItemFlags::empty() };
        let (start, namespace) = (self.at as u32, self.block().namespace);
        let span = first.span;
        self.index.items.push(Item {
            namespace,
            origin,
            flags,
            ident: None,
            span,
            start,
            end: start,
            parsed: None,
        });
        match (first.kind, self.kind(1)) {
            (Kind::Keyword(Keyword::Namespace), _)
            | (Kind::Keyword(Keyword::Inline), Kind::Keyword(Keyword::Namespace)) => {
                if self.namespace() {
                    // It stays empty, as its contents are items of their own.
                    return;
                }
            }
            (Kind::Keyword(Keyword::Template), next)
            | (Kind::Keyword(Keyword::Extern), next @ Kind::Keyword(Keyword::Template))
                if next != Kind::Lt =>
            {
                self.skip_to_semicolon()
            }
            (Kind::Keyword(Keyword::StaticAssert | Keyword::Asm), _) => self.skip_to_semicolon(),
            (Kind::RBrace, _) => {}
            _ => self.declaration(),
        }
        self.at = self.at.clamp(start as usize + 1, self.tokens.0.len());
        self.item().end = self.at as u32;
    }

    fn skip_to_semicolon(&mut self) {
        while !matches!(self.kind(0), Kind::RBrace | Kind::End) && !self.eat(Kind::Semicolon) {
            self.skip_token();
        }
    }

    /// Steps over a token, or over a bracket with its contents.
    fn skip_token(&mut self) {
        self.at = match self.kind(0) {
            Kind::LBrace => self.tokens.after_braces(self.at),
            Kind::LParen | Kind::LBracket => self.tokens.after_group(self.at).unwrap_or_else(|| {
                let ends = |at: &usize| {
                    matches!(self.tokens.kind(*at), Kind::LBrace | Kind::RBrace | Kind::Semicolon)
                };
                (self.at..self.tokens.0.len()).find(ends).unwrap_or(self.tokens.0.len())
            }),
            _ => self.at + 1,
        };
    }

    /// Steps over `<…>`, if it is here.
    fn skip_angles(&mut self) -> bool {
        let end =
            (self.is_cxx && self.kind(0) == Kind::Lt).then(|| self.tokens.after_angles(self.at, |_| false));
        end.flatten().map(|end| self.at = end).is_some()
    }

    fn name(&mut self) -> Name {
        let mut name = Name::default();
        if self.eat(Kind::Scope) {
            name.segments.push(Ident { name: Symbol::EMPTY, span: Span::NONE });
        }
        loop {
            self.eat(Kind::Tilde);
            let Some(token) = self.tokens.0.get(self.at) else { return name };
            let (symbol, end) = match token.kind {
                Kind::Ident => (token.symbol, self.at + 1),
                Kind::Keyword(Keyword::Operator) => self.tokens.operator_name(self.at, self.names),
                _ => return name,
            };
            name.segments.push(Ident { name: symbol, span: token.span });
            self.at = end;
            name.has_arguments = self.skip_angles();
            if !self.eat(Kind::Scope) {
                return name;
            }
            self.eat(Kind::Keyword(Keyword::Template));
        }
    }

    /// The declarations of a name, as far as the index can tell yet.
    fn resolve(&self, segments: &[Ident]) -> SmallVec<[Entry; 4]> {
        match self.namespace_prefix(segments) {
            (None, [name]) => self.index.lookup(self.block().namespace, name.name),
            (Some(namespace), [name]) => self.index.lookup_in(namespace, name.name),
            _ => SmallVec::new(),
        }
    }

    /// The namespace that the first segments of a name lead to, and the rest, which include the last.
    fn namespace_prefix<'n>(&self, mut segments: &'n [Ident]) -> (Option<NamespaceId>, &'n [Ident]) {
        let mut namespace = None;
        while let [first, _, ..] = segments {
            let entries = match namespace {
                None => self.index.lookup(self.block().namespace, first.name),
                Some(namespace) => self.index.lookup_in(namespace, first.name),
            };
            let root = (first.name == Symbol::EMPTY).then_some(NamespaceId::GLOBAL);
            let Some(inner) = root.or(entries.iter().find_map(|entry| entry.kind.namespace())) else { break };
            (namespace, segments) = (Some(inner), &segments[1..]);
        }
        (namespace, segments)
    }

    fn resolve_namespace(&mut self) -> Option<NamespaceId> {
        let name = self.name();
        self.resolve(&name.segments).iter().find_map(|entry| entry.kind.namespace())
    }

    /// Adds an entry for the current item. With `replaces`, the library's entries of that name make way for it.
    fn add_entry(&mut self, namespace: NamespaceId, name: Symbol, kind: EntryKind, replaces: bool) {
        let Index { items, entries, .. } = &mut *self.index;
        let entries = entries.entry((namespace, name)).or_default();
        let is_built_in = |entry: &Entry| items[entry.item.index()].origin == Origin::BuiltIn;
        if replaces && !self.is_library && entries.first().is_some_and(is_built_in) {
            entries.retain(|entry| {
                !is_built_in(entry) || (!self.is_cxx && entry.kind.is_tag() != kind.is_tag())
            });
        }
        let entry = Entry { item: ItemId(items.len() as u32 - 1), kind };
        if entries.last() != Some(&entry) {
            entries.push(entry);
        }
    }

    fn declare(&mut self, name: &Name, kind: EntryKind, replaces: bool) {
        let (Some(&last), (namespace, rest)) = (name.segments.last(), self.namespace_prefix(&name.segments))
        else {
            return;
        };
        let namespace = namespace.unwrap_or(self.block().namespace);
        *self.item() = Item { namespace, ident: Some(last), ..*self.item() };
        match rest {
            [_] => self.add_entry(namespace, last.name, kind, replaces),
            _ => self.add_entry(namespace, rest[0].name, EntryKind::MemberDefinition, false),
        }
    }

    /// Skims an alias, or opens a namespace and returns true.
    fn namespace(&mut self) -> bool {
        let is_inline = self.eat(Kind::Keyword(Keyword::Inline));
        self.at = self.tokens.after_attributes(self.at + 1);
        let (name, mut block) = (self.name(), self.block());
        self.at = self.tokens.after_attributes(self.at);
        if !self.eat(Kind::LBrace) {
            if let (true, [alias], Some(target)) =
                (self.eat(Kind::Assign), &name.segments[..], self.resolve_namespace())
            {
                self.add_entry(block.namespace, alias.name, EntryKind::Namespace(target), true);
            }
            self.skip_to_semicolon();
            return false;
        }
        for segment in &name.segments {
            let parent = block.namespace;
            let known =
                self.index.entries(parent, segment.name).iter().find_map(|entry| entry.kind.namespace());
            let too_deep = self.blocks.len() + name.segments.len() > crate::limits::MAX_NESTING as usize;
            block.namespace = known.unwrap_or_else(|| {
                let namespace = if is_inline || too_deep {
                    parent
                } else {
                    self.index.add_namespace(parent, segment.name)
                };
                self.add_entry(parent, segment.name, EntryKind::Namespace(namespace), true);
                namespace
            });
            // `std::sqrt`, `std::size_t` and the rest are the C library's.
            if self.is_library && self.names.text(segment.name) == "std" {
                self.index.add_using(block.namespace, NamespaceId::GLOBAL);
            }
        }
        self.blocks.push(block);
        true
    }

    fn using(&mut self) {
        self.at += 1;
        let here = self.block().namespace;
        if self.eat(Kind::Keyword(Keyword::Namespace)) {
            if let Some(used) = self.resolve_namespace() {
                self.index.add_using(here, used);
            }
            return self.skip_to_semicolon();
        }
        let name = self.name();
        if self.tokens.kind(self.tokens.after_attributes(self.at)) == Kind::Assign {
            self.declare(&name, EntryKind::Typedef, true);
        } else if let Some(last) = name.segments.last() {
            let targets = self.resolve(&name.segments);
            if targets.is_empty() && self.index.entries(here, last.name).is_empty() {
                self.add_entry(here, last.name, EntryKind::UnresolvedUsing, false);
            }
            for target in targets {
                let entries = self.index.entries.entry((here, last.name)).or_default();
                if !entries.contains(&target) {
                    entries.push(target);
                }
            }
        }
        self.skip_to_semicolon();
    }

    /// Whether a new declaration seems to start here, on a line of its own, although the last has not ended.
    fn starts_anew(&self) -> bool {
        let starts = |keyword: Keyword| {
            keyword.is_type_specifier()
                || keyword.is_storage()
                || matches!(keyword, Keyword::Template | Keyword::Namespace)
        };
        let ends = |kind| {
            matches!(
                kind,
                Kind::Ident | Kind::Number | Kind::String | Kind::RParen | Kind::RBracket | Kind::RBrace
            )
        };
        self.tokens.keyword(self.at).is_some_and(starts)
            && self.tokens.0[self.at].starts_line()
            && ends(self.tokens.kind(self.at - 1))
    }

    fn declaration(&mut self) {
        let mut state = Declaration::default();
        loop {
            self.at = self.tokens.after_attributes(self.at);
            match self.kind(0) {
                Kind::End | Kind::RBrace => break,
                Kind::Semicolon => {
                    self.at += 1;
                    break;
                }
                Kind::Keyword(Keyword::Using) if !state.has_type && !state.is_named => return self.using(),
                Kind::Keyword(_)
                    if (state.is_named || (state.has_type && state.name.is_some())) && self.starts_anew() =>
                {
                    break;
                }
                Kind::Ident | Kind::Scope | Kind::Keyword(Keyword::Operator) if !state.is_named => {
                    self.name_or_type(&mut state)
                }
                Kind::Keyword(keyword) => {
                    if !self.keyword(keyword, &mut state) {
                        break;
                    }
                }
                Kind::LParen if state.name.is_none() && !state.is_named => self.at += 1,
                Kind::LParen => self.parameters(&mut state),
                Kind::LBrace | Kind::Colon if state.is_function => {
                    self.end_declarator(&mut state);
                    return self.body();
                }
                Kind::Comma => {
                    self.end_declarator(&mut state);
                    self.at += 1;
                }
                Kind::Assign => self.initializer(&mut state),
                kind => {
                    state.is_named |= matches!(kind, Kind::LBracket | Kind::LBrace);
                    self.skip_token();
                }
            }
        }
        self.end_declarator(&mut state);
    }

    fn end_declarator(&mut self, state: &mut Declaration) {
        if let Some(name) = state.name.take() {
            let kind = if state.is_typedef { EntryKind::Typedef } else { EntryKind::Value };
            // The machine's prototype would turn a function that kc can run anywhere into a call of the C library.
            let is_ours = |entry: &Entry| self.index.item(entry.item).origin == Origin::BuiltIn;
            let is_known = state.is_function && self.resolve(&name.segments).first().is_some_and(is_ours);
            if !(is_known && self.item().origin == Origin::System) {
                self.declare(&name, kind, !(self.is_cxx && state.is_function));
            }
        }
        (state.is_named, state.is_function) = (false, false);
    }

    /// Of several names in a row the last is the declarator's; the others are its type, or unknown macros.
    fn name_or_type(&mut self, state: &mut Declaration) {
        let name = self.name();
        let is_type =
            |entry: &Entry| entry.kind == EntryKind::Typedef || (self.is_cxx && entry.kind.is_tag());
        // A constructor, or a function of old C that returns `int`.
        let is_typeless = || {
            self.kind(0) == Kind::LParen
                && !matches!(self.kind(1), Kind::Star | Kind::Amp)
                && !self.resolve(&name.segments).iter().any(is_type)
        };
        let is_conversion = name.segments.last().is_some_and(|last| last.name == Symbol::CONVERSION);
        let is_implicit_int = !self.is_cxx
            && matches!(self.kind(0), Kind::Assign | Kind::Semicolon | Kind::Comma | Kind::LBracket);
        if state.has_type || is_conversion || is_implicit_int || is_typeless() {
            state.name = Some(name);
            state.is_named = is_conversion;
        }
        state.has_type = true;
    }

    /// Takes a keyword with what belongs to it. Returns whether the declaration goes on.
    fn keyword(&mut self, keyword: Keyword, state: &mut Declaration) -> bool {
        self.at += 1;
        let flag = match keyword {
            Keyword::Static => ItemFlags::STATIC,
            Keyword::Inline => ItemFlags::INLINE,
            Keyword::Global => ItemFlags::KERNEL,
            Keyword::Template if self.kind(1) == Kind::Gt => ItemFlags::TEMPLATE | ItemFlags::SPECIALIZATION,
            Keyword::Template => ItemFlags::TEMPLATE,
            _ => ItemFlags::empty(),
        };
        self.item().flags |= flag;
        match keyword {
            Keyword::Typedef => state.is_typedef = true,
            Keyword::Template => drop(self.skip_angles()),
            Keyword::Struct | Keyword::Union | Keyword::Enum if !state.is_named => {
                state.has_type = true;
                let is_definition = self.tag(keyword);
                return !(is_definition
                    && self.tokens.keyword(self.at).is_some_and(Keyword::is_type_specifier));
            }
            Keyword::Typeof
            | Keyword::Decltype
            | Keyword::Atomic
            | Keyword::Asm
            | Keyword::Noexcept
            | Keyword::Throw => {
                if self.kind(0) == Kind::LParen {
                    state.has_type = true;
                    self.skip_token();
                }
            }
            _ => state.has_type |= keyword.is_simple_type(),
        }
        true
    }

    /// Takes what follows `struct`, `union` or `enum`. Returns whether it has braces.
    fn tag(&mut self, keyword: Keyword) -> bool {
        let is_scoped = keyword == Keyword::Enum && self.eat(Kind::Keyword(Keyword::Struct));
        self.at = self.tokens.after_attributes(self.at);
        let mut name = self.name();
        // An unknown macro before the tag, or `final` after it.
        if self.is_cxx && self.kind(0) == Kind::Ident && matches!(self.kind(1), Kind::LBrace | Kind::Colon) {
            match self.tokens.0[self.at].spelling(self.names) {
                "final" => self.at += 1,
                _ => name = self.name(),
            }
        }
        if self.kind(0) == Kind::Colon {
            while !matches!(self.kind(0), Kind::LBrace | Kind::RBrace | Kind::Semicolon | Kind::End) {
                self.skip_token();
            }
        }
        if self.kind(0) != Kind::LBrace {
            if self.kind(0) == Kind::Semicolon
                || !self.resolve(&name.segments).iter().any(|entry| entry.kind.is_tag())
            {
                self.declare(&name, EntryKind::TagDeclaration, false);
            }
            return false;
        }
        self.item().flags |= if name.has_arguments { ItemFlags::SPECIALIZATION } else { ItemFlags::empty() };
        self.declare(&name, EntryKind::TagDefinition, !name.has_arguments);
        let end = self.tokens.after_braces(self.at);
        match keyword {
            Keyword::Enum if !is_scoped => self.enumerators(),
            Keyword::Struct | Keyword::Union if !self.is_cxx => self.nested_tags(end),
            _ => {}
        }
        self.at = end;
        true
    }

    /// In C, what is defined inside a struct belongs to the file.
    fn nested_tags(&mut self, end: usize) {
        while self.at < end {
            let keyword = self.tokens.keyword(self.at);
            self.at += 1;
            if let Some(keyword @ (Keyword::Struct | Keyword::Union | Keyword::Enum)) = keyword {
                self.at = self.tokens.after_attributes(self.at);
                if (self.kind(0), self.kind(1)) == (Kind::Ident, Kind::LBrace) {
                    self.add_entry(
                        NamespaceId::GLOBAL,
                        self.tokens.0[self.at].symbol,
                        EntryKind::TagDefinition,
                        true,
                    );
                    self.at += 1;
                }
                if keyword == Keyword::Enum && self.kind(0) == Kind::LBrace {
                    self.enumerators();
                }
            }
        }
    }

    /// Declares the constants in the braces that start here.
    fn enumerators(&mut self) {
        let end = self.tokens.after_braces(self.at);
        self.at += 1;
        while self.at < end {
            if self.kind(0) == Kind::Ident
                && matches!(self.tokens.kind(self.at - 1), Kind::LBrace | Kind::Comma)
            {
                self.add_entry(
                    self.block().namespace,
                    self.tokens.0[self.at].symbol,
                    EntryKind::Enumerator,
                    true,
                );
            }
            self.skip_token();
        }
    }

    /// Steps over parameters, and over the declarations that follow those of an old-style definition.
    fn parameters(&mut self, state: &mut Declaration) {
        let open = self.at;
        self.skip_token();
        (state.is_named, state.is_function) = (true, true);
        let are_names = (open + 1..self.at - 1)
            .all(|at| self.tokens.kind(at) == [Kind::Comma, Kind::Ident][(at - open) % 2]);
        let declares = self.kind(0) == Kind::Ident
            || self.tokens.keyword(self.at).is_some_and(|k| k.is_specifier() && !k.is_attribute());
        if !self.is_cxx && self.at > open + 2 && are_names && declares {
            const LONGEST_DECLARATIONS: usize = 1024;
            let brace = (self.at..self.at + LONGEST_DECLARATIONS)
                .find(|&at| matches!(self.tokens.kind(at), Kind::LBrace | Kind::Assign | Kind::End));
            if let Some(brace) = brace.filter(|&at| self.tokens.kind(at - 1) == Kind::Semicolon) {
                self.at = brace;
            }
        }
    }

    /// Steps over a constructor's initialisers, a function's braces and any `catch` after them.
    fn body(&mut self) {
        self.item().flags |= ItemFlags::BODY;
        self.at = self.tokens.after_body(self.at);
        while self.kind(1) == Kind::LParen && self.tokens.0[self.at].spelling(self.names) == "catch" {
            self.at = self.tokens.after_body(self.at);
        }
    }

    fn initializer(&mut self, state: &mut Declaration) {
        (state.is_named, state.is_function) = (true, false);
        self.at += 1;
        while !matches!(self.kind(0), Kind::Comma | Kind::Semicolon | Kind::RBrace | Kind::End)
            && !self.starts_anew()
        {
            let follows_name = self.tokens.kind(self.at - 1) == Kind::Ident;
            if !(follows_name && self.skip_angles()) {
                self.skip_token();
            }
        }
    }
}
