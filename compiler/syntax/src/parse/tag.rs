//! `struct`, `union`, `class` and `enum`.

use super::attribute::Attributes;
use super::declarator::Place;
use super::name::Position;
use super::scope::NameKind;
use super::{Parsed, Parser};
use crate::Symbol;
use crate::ast::*;
use crate::token::{Keyword, Kind};

impl Parser<'_> {
    /// Parses a tag, if there is one. In C++ one that is being declared becomes the name of a type.
    fn tag(&mut self, attributes: &mut Attributes) -> Parsed<Option<Path>> {
        self.attributes(attributes)?;
        let name = match self.kind() {
            Kind::Ident | Kind::Scope => self.path(Position::Declaration)?,
            Kind::LBrace | Kind::Colon => return Ok(None),
            _ => return Err(self.expected("a tag or `{`")),
        };
        if self.is_cxx && matches!(self.peek(1), Kind::LBrace | Kind::Colon) {
            self.eat_word("final");
        }
        if let (true, Some(name)) = (self.is_cxx, self.unqualified(name))
            && matches!(self.kind(), Kind::LBrace | Kind::Colon | Kind::Semicolon)
        {
            self.scopes.declare(name, NameKind::Type);
        }
        Ok(Some(name))
    }

    pub(super) fn record(&mut self) -> Parsed<RecordId> {
        let keyword = self.bump();
        let kind = if keyword.kind == Kind::Keyword(Keyword::Union) {
            RecordKind::Union
        } else {
            RecordKind::Struct
        };
        let mut attributes = Attributes::new();
        let name = self.tag(&mut attributes)?;
        let span = self.span_from(keyword.span);
        let bases = if self.is_cxx && self.eat(Kind::Colon) {
            self.separated(Kind::End, Self::base)?
        } else {
            List::EMPTY
        };
        let mut members = None;
        if self.kind() == Kind::LBrace {
            attributes.extend(self.pragmas.packing_at(self.at).map(Attribute::MaxFieldAlign));
            let class = name
                .and_then(|path| self.ast[path.segments].last())
                .map_or(Symbol::EMPTY, |last| last.ident.name);
            let parse = |p: &mut Self| p.between(Kind::LBrace, Kind::RBrace, |p| Ok(p.members(class)));
            // What C declares inside a struct belongs to the scope around it.
            members = Some(if self.is_cxx { self.scoped(parse)? } else { parse(self)? });
            self.attributes(&mut attributes)?;
        }
        let attributes = self.ast.add_list(&attributes);
        Ok(self.ast.add(Record { kind, name, bases, members, attributes, span }))
    }

    fn base(&mut self) -> Parsed<TypeId> {
        while self.eat_keyword(Keyword::Access) {}
        if self.at_keyword(Keyword::Virtual) {
            return Err(self.error(
                crate::codes::UNSUPPORTED_SYNTAX,
                self.span(),
                "virtual base classes are not supported",
            ));
        }
        self.simple_type()
    }

    fn members(&mut self, class: Symbol) -> List<DeclId> {
        let mut members = Vec::new();
        while !matches!(self.kind(), Kind::RBrace | Kind::End) {
            let (first, start) = (self.at, self.span());
            if self.peek(1) == Kind::Colon && self.at_keyword(Keyword::Access) {
                self.at += 2;
                continue;
            }
            let reported = self.diagnostics.len();
            members.push(self.declaration(Place::Member(class)).unwrap_or_else(|_| {
                let mistake = self.at;
                self.recover(first);
                if self.is_host_method(first, mistake) {
                    self.diagnostics.truncate(reported);
                }
                self.decl(DeclKind::Error, start)
            }));
        }
        self.ast.add_list(&members)
    }

    /// Whether the member from `first` to here defines a function that no kernel can call, and so may be any C++.
    fn is_host_method(&self, first: usize, mistake: usize) -> bool {
        let mut head =
            (first..self.at).map(|at| self.tokens.kind(at)).take_while(|&kind| kind != Kind::LBrace);
        self.is_cxx
            && (first..mistake).any(|at| self.tokens.kind(at) == Kind::LParen)
            && self.tokens.kind(self.at - 1) == Kind::RBrace
            && !head.any(|kind| matches!(kind, Kind::Keyword(Keyword::Device | Keyword::Virtual)))
    }

    pub(super) fn enumeration(&mut self) -> Parsed<EnumId> {
        let start = self.bump().span;
        let scoped = self.is_cxx && self.eat_keyword(Keyword::Struct);
        let mut attributes = Attributes::new();
        let name = self.tag(&mut attributes)?;
        let span = self.span_from(start);
        // In C `enum E : 3` is a bit-field, and `enum E: x` an arm of `_Generic`.
        let has_base = self.kind() == Kind::Colon
            && match self.peek(1) {
                Kind::Keyword(keyword) => keyword.is_simple_type(),
                Kind::Ident | Kind::Scope => self.is_cxx || self.peek(2) == Kind::LBrace,
                _ => false,
            };
        let underlying =
            if has_base && self.eat(Kind::Colon) { Some(self.head(Symbol::EMPTY)?.base) } else { None };
        let mut enumerators = None;
        if self.kind() == Kind::LBrace {
            let parse = |p: &mut Self| {
                p.between(Kind::LBrace, Kind::RBrace, |p| p.separated(Kind::RBrace, Self::enumerator))
            };
            enumerators = Some(if scoped { self.scoped(parse)? } else { parse(self)? });
            self.attributes(&mut attributes)?;
        }
        let attributes = self.ast.add_list(&attributes);
        Ok(self.ast.add(Enum { name, scoped, underlying, enumerators, attributes, span }))
    }

    fn enumerator(&mut self) -> Parsed<Enumerator> {
        let ident = self.ident("the name of a constant")?;
        self.skip_attributes();
        let value = if self.eat(Kind::Assign) { Some(self.conditional()?) } else { None };
        self.scopes.declare(ident.name, NameKind::Value);
        Ok(Enumerator { ident, value })
    }
}
