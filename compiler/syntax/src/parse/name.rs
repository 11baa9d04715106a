//! Names: parsing them, and telling from them whether a type or an expression starts.

use smallvec::SmallVec;

use super::scope::NameKind;
use super::{Parsed, Parser};
use crate::ast::{Ident, Path, Segment, TemplateArg};
use crate::token::{Keyword, Kind};
use crate::{Entry, EntryKind, ItemFlags, NamespaceId, Symbol};

/// Where a name stands, which decides what a `<` after an unknown one is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    /// No expression can be here, so it opens template arguments.
    Declaration,
    /// A statement starts: it opens them if a declarator, `(`, `{` or `::` follows them.
    Statement,
    /// It opens them if `(`, `{` or `::` follows them.
    Expression,
    /// After `.` or `->`: likewise, and the name is not looked up.
    Member,
}

impl Parser<'_> {
    /// Parses inside a new scope.
    pub(super) fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.scopes.depth();
        self.scopes.open(false);
        let result = inner(self);
        self.scopes.close_to(depth);
        result
    }

    fn kind_of_entries(&self, entries: &[Entry]) -> NameKind {
        let is_template = |entry: &Entry| self.index.item(entry.item).flags.contains(ItemFlags::TEMPLATE);
        let kinds = entries.iter().filter_map(|entry| match entry.kind {
            EntryKind::Value if is_template(entry) => Some((0, NameKind::ValueTemplate)),
            EntryKind::Value | EntryKind::Enumerator => Some((1, NameKind::Value)),
            EntryKind::TagDefinition | EntryKind::TagDeclaration if !self.is_cxx => None,
            EntryKind::Typedef | EntryKind::TagDefinition | EntryKind::TagDeclaration => {
                Some(if is_template(entry) { (2, NameKind::TypeTemplate) } else { (3, NameKind::Type) })
            }
            EntryKind::Namespace(namespace) => Some((4, NameKind::Namespace(namespace))),
            EntryKind::MemberDefinition | EntryKind::UnresolvedUsing => None,
        });
        kinds.min_by_key(|&(rank, _)| rank).map_or(NameKind::Unknown, |(_, kind)| kind)
    }

    /// What `name` is after a qualifier of the given kind, or with none.
    pub(super) fn kind_of(&self, qualifier: Option<NameKind>, name: Symbol) -> NameKind {
        match qualifier {
            Some(NameKind::Namespace(namespace)) => {
                self.kind_of_entries(&self.index.lookup_in(namespace, name))
            }
            Some(_) => NameKind::Unknown,
            None if name == Symbol::EMPTY => NameKind::Namespace(NamespaceId::GLOBAL),
            None => self.scopes.get(name).unwrap_or_else(|| {
                let mut entries = self.index.lookup(self.namespace, name);
                for &used in self.scopes.usings() {
                    entries.extend(self.index.lookup_in(used, name));
                }
                self.kind_of_entries(&entries)
            }),
        }
    }

    pub(super) fn kind_of_path(&self, path: Path) -> NameKind {
        let segments = self.ast[path.segments].iter();
        segments
            .fold(None, |qualifier, segment| Some(self.kind_of(qualifier, segment.ident.name)))
            .unwrap_or(NameKind::Unknown)
    }

    /// The position after the template arguments that start at `open`, if that is what they are.
    fn after_arguments(&self, open: usize, name: NameKind, position: Position) -> Option<usize> {
        if !self.is_cxx
            || self.tokens.kind(open) != Kind::Lt
            || (name == NameKind::Value && position != Position::Declaration)
        {
            return None;
        }
        let end = self.tokens.after_angles(open, |name| self.kind_of(None, name) == NameKind::Value);
        if name.is_template() || name.is_type() || position == Position::Declaration {
            return end.or(Some(open + 1));
        }
        let is_logic = |at| matches!(self.tokens.kind(at), Kind::AmpAmp | Kind::PipePipe | Kind::Question);
        end.filter(|&end| !(open..end).any(is_logic)).filter(|&end| match self.tokens.kind(end) {
            Kind::LParen | Kind::LBrace | Kind::Scope => true,
            // `a.b < c >> d` is arithmetic, unless these are themselves a template's arguments.
            Kind::Shr if self.tokens.kind(end - 1) != Kind::Gt => {
                self.in_angles && position != Position::Member
            }
            Kind::Gt | Kind::Shr | Kind::Comma | Kind::RParen | Kind::Semicolon | Kind::Shl | Kind::End => {
                true
            }
            Kind::Ident | Kind::Star | Kind::Amp | Kind::Keyword(Keyword::Const) => {
                position == Position::Statement
            }
            _ => false,
        })
    }

    /// The position after a `decltype(…)::` at `at`.
    pub(super) fn after_decltype_qualifier(&self, at: usize) -> Option<usize> {
        let end =
            self.tokens.is_keyword(at, Keyword::Decltype).then(|| self.tokens.after_group(at + 1))??;
        (self.tokens.kind(end) == Kind::Scope).then_some(end + 1)
    }

    /// What the name that starts at `at` is, and the position after it.
    pub(super) fn look_at_name(&self, mut at: usize, position: Position) -> (NameKind, usize) {
        let mut qualifier = None;
        if self.tokens.kind(at) == Kind::Scope {
            (qualifier, at) = (Some(NameKind::Namespace(NamespaceId::GLOBAL)), at + 1);
        } else if let Some(end) = self.after_decltype_qualifier(at) {
            (qualifier, at) = (Some(NameKind::Type), end);
        }
        loop {
            let is_template = qualifier.is_some() && self.tokens.is_keyword(at, Keyword::Template);
            at += usize::from(is_template);
            if self.tokens.kind(at) != Kind::Ident {
                return (NameKind::Value, at);
            }
            let kind = self.kind_of(qualifier, self.tokens.0[at].symbol);
            let position = if is_template { Position::Declaration } else { position };
            at = self.after_arguments(at + 1, kind, position).unwrap_or(at + 1);
            if self.tokens.kind(at) != Kind::Scope {
                return (kind, at);
            }
            (qualifier, at) = (Some(kind), at + 1);
        }
    }

    /// Parses a name, which may be qualified.
    pub(super) fn path(&mut self, position: Position) -> Parsed<Path> {
        if self.kind() == Kind::Ident && !matches!(self.peek(1), Kind::Lt | Kind::Scope) {
            let segment = Segment { ident: self.bump().ident(), args: None };
            return Ok(Path { segments: self.ast.add_list(&[segment]) });
        }
        self.compound_path(position)
    }

    fn compound_path(&mut self, position: Position) -> Parsed<Path> {
        let mut segments: SmallVec<[Segment; 4]> = SmallVec::new();
        let mut qualifier = (position == Position::Member).then_some(NameKind::Unknown);
        if self.kind() == Kind::Scope {
            segments
                .push(Segment { ident: Ident { name: Symbol::EMPTY, span: self.bump().span }, args: None });
            qualifier = Some(NameKind::Namespace(NamespaceId::GLOBAL));
        } else if self.after_decltype_qualifier(self.at).is_some() {
            let (start, ty) = (self.span(), self.decltype()?);
            let ty = self.ty(ty, start);
            let ident = Ident { name: Symbol::DECLTYPE, span: self.span_from(start) };
            segments.push(Segment { ident, args: Some(self.ast.add_list(&[TemplateArg::Type(ty)])) });
            self.bump();
            qualifier = Some(NameKind::Type);
        }
        loop {
            let is_template = self.eat_keyword(Keyword::Template);
            let ident = self.segment_name()?;
            let mut segment = Segment { ident, args: None };
            if !matches!(self.kind(), Kind::Lt | Kind::Scope) || ident.name == Symbol::CONVERSION {
                segments.push(segment);
                break;
            }
            let kind = self.kind_of(qualifier, ident.name);
            if self
                .after_arguments(self.at, kind, if is_template { Position::Declaration } else { position })
                .is_some()
            {
                segment.args = Some(self.template_arguments()?);
            }
            segments.push(segment);
            if !self.eat(Kind::Scope) {
                break;
            }
            qualifier = Some(kind);
        }
        Ok(Path { segments: self.ast.add_list(&segments) })
    }

    fn segment_name(&mut self) -> Parsed<Ident> {
        let start = self.span();
        let name = match self.kind() {
            Kind::Keyword(Keyword::Operator) => {
                let (name, end) = self.tokens.operator_name(self.at, self.names);
                self.at = end;
                name
            }
            Kind::Tilde if self.is_cxx => {
                self.bump();
                self.ident("the name of a class")?;
                Symbol::DESTRUCTOR
            }
            _ => return self.ident("a name"),
        };
        Ok(Ident { name, span: self.span_from(start) })
    }

    /// The name of a path that has no qualifier.
    pub(super) fn unqualified(&self, path: Path) -> Option<Symbol> {
        if let [only] = self.ast[path.segments] { Some(only.ident.name) } else { None }
    }

    /// The position after any `*`, `&` and qualifiers.
    fn after_pointers(&self, at: usize) -> usize {
        let is_pointer = |at: &usize| match self.tokens.kind(*at) {
            Kind::Star => true,
            Kind::Amp | Kind::AmpAmp => self.is_cxx,
            Kind::Keyword(keyword) => keyword.is_qualifier(),
            _ => false,
        };
        at + (at..).take_while(is_pointer).count()
    }

    /// Whether what follows a type's name makes it C++'s `T(x)` or `T{x}`, and not a declarator.
    fn is_construction(&self, at: usize) -> bool {
        match self.tokens.kind(at) {
            Kind::LBrace => self.is_cxx,
            Kind::LParen if self.is_cxx => {
                // `T (*)[3]`, `T (&a)[3]` and `T (*f)(int)` are declarators.
                let name = self.after_pointers(at + 1);
                let close = name + usize::from(self.tokens.kind(name) == Kind::Ident);
                let has_suffix =
                    matches!(self.tokens.kind(close + 1), Kind::LParen | Kind::LBracket | Kind::Assign);
                !(name > at + 1 && self.tokens.kind(close) == Kind::RParen && has_suffix)
            }
            _ => false,
        }
    }

    /// Whether a type starts at `at`. For an unknown name, `guess` decides from the position after it.
    fn starts_type(&self, at: usize, position: Position, guess: impl FnOnce(usize) -> bool) -> bool {
        match self.tokens.kind(at) {
            Kind::Keyword(Keyword::Typename) => {
                !self.is_construction(self.look_at_name(at + 1, Position::Declaration).1)
            }
            Kind::Keyword(Keyword::Decltype) if self.after_decltype_qualifier(at).is_some() => {
                guess(self.look_at_name(at, position).1)
            }
            Kind::Keyword(Keyword::Decltype) => {
                self.tokens.after_group(at + 1).is_none_or(|end| !self.is_construction(end))
            }
            Kind::Keyword(keyword) if keyword.is_simple_type() => !self.is_construction(at + 1),
            Kind::Keyword(keyword) => keyword.is_specifier(),
            Kind::Ident | Kind::Scope => match self.look_at_name(at, position) {
                (NameKind::Unknown, end) => guess(end),
                (kind, end) => kind.is_type() && !self.is_construction(end),
            },
            _ => false,
        }
    }

    /// Whether a declaration starts here, in a block or among what may be parameters.
    pub(super) fn starts_declaration(&self, at: usize) -> bool {
        self.starts_type(at, Position::Statement, |end| {
            let name = self.after_pointers(end);
            let ends = matches!(
                self.tokens.kind(name + 1),
                Kind::Assign | Kind::Semicolon | Kind::Comma | Kind::LBracket
            );
            let on_same_line = || !self.tokens.0[end].starts_line() || ends;
            self.tokens.kind(name) == Kind::Ident && if name == end { on_same_line() } else { ends }
        })
    }

    /// Whether the `(` here holds a type, as in a cast or after `sizeof`.
    pub(super) fn holds_type(&self) -> bool {
        self.kind() == Kind::LParen
            && self.starts_type(self.at + 1, Position::Statement, |end| {
                let close = self.after_pointers(end);
                let has_operand =
                    matches!(self.tokens.kind(close + 1), Kind::Ident | Kind::Number | Kind::LBrace);
                self.tokens.kind(close) == Kind::RParen && (close > end || has_operand)
            })
    }

    /// Whether the template argument that starts here is a type.
    pub(super) fn starts_type_argument(&self) -> bool {
        self.starts_type(self.at, Position::Statement, |end| {
            let close = self.after_pointers(end);
            close > end && matches!(self.tokens.kind(close), Kind::Comma | Kind::Gt | Kind::Shr)
        })
    }
}
