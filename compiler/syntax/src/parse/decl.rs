//! Whole declarations, wherever they stand.

use kc_diagnostics::Span;
use smallvec::SmallVec;

use super::declarator::{Declared, Place};
use super::name::Position;
use super::scope::{NameKind, ScopeId};
use super::specifier::Head;
use super::{Parsed, Parser};
use crate::ast::*;
use crate::token::{Keyword, Kind};
use crate::{Symbol, codes};

impl Parser<'_> {
    /// Parses all of the input as one file-scope declaration.
    pub(crate) fn item(mut self) -> DeclId {
        let span = self.span();
        if self.kind() == Kind::End {
            return self.ast.add(Decl { kind: DeclKind::Empty, span });
        }
        let parsed = self.declaration(Place::File);
        if parsed.is_ok() && self.kind() != Kind::End && self.last_error.is_none() {
            self.expected("a declaration");
        }
        parsed.unwrap_or_else(|_| self.ast.add(Decl { kind: DeclKind::Error, span }))
    }

    pub(super) fn decl(&mut self, kind: DeclKind, start: Span) -> DeclId {
        let span = self.span_from(start);
        self.ast.add(Decl { kind, span })
    }

    pub(super) fn declaration(&mut self, place: Place) -> Parsed<DeclId> {
        let start = self.span();
        let kind = match (self.kind(), self.peek(1)) {
            (Kind::Semicolon, _) => DeclKind::Empty,
            (Kind::Keyword(Keyword::Template), Kind::Lt) => return self.nested(|p| p.template(place)),
            (Kind::Keyword(Keyword::Template), _)
            | (Kind::Keyword(Keyword::Extern), Kind::Keyword(Keyword::Template)) => {
                self.eat_keyword(Keyword::Extern);
                self.bump();
                let decl = self.simple_declaration(place)?;
                return Ok(self.decl(DeclKind::Instantiation(decl), start));
            }
            (Kind::Keyword(Keyword::StaticAssert), _) => {
                self.bump();
                self.parenthesized(|p| {
                    let condition = p.conditional()?;
                    let message = if p.eat(Kind::Comma) { Some(p.assignment()?) } else { None };
                    Ok(DeclKind::StaticAssert { condition, message })
                })?
            }
            (Kind::Keyword(Keyword::Using), _) => self.using()?,
            (Kind::Keyword(Keyword::Namespace), _) => {
                self.bump();
                let ident = self.ident("a name")?;
                self.expect(Kind::Assign)?;
                let target = self.path(Position::Declaration)?;
                self.scopes.declare(ident.name, self.kind_of_path(target));
                DeclKind::NamespaceAlias { ident, target }
            }
            (Kind::Keyword(Keyword::Asm), _) => {
                return Err(self.error(
                    codes::UNSUPPORTED_SYNTAX,
                    start,
                    "assembly at file scope is not supported",
                ));
            }
            _ => return self.simple_declaration(place),
        };
        self.semicolon()?;
        Ok(self.decl(kind, start))
    }

    fn using(&mut self) -> Parsed<DeclKind> {
        self.bump();
        if self.eat_keyword(Keyword::Namespace) {
            let path = self.path(Position::Declaration)?;
            if let NameKind::Namespace(namespace) = self.kind_of_path(path) {
                self.scopes.use_namespace(namespace);
            }
            return Ok(DeclKind::UsingNamespace(path));
        }
        let is_type = self.eat_keyword(Keyword::Typename);
        let path = self.path(Position::Declaration)?;
        let Ident { name, span } = self.ast[path.segments][path.segments.len() - 1].ident;
        self.skip_attributes();
        if !self.eat(Kind::Assign) {
            self.scopes.declare(name, if is_type { NameKind::Type } else { self.kind_of_path(path) });
            return Ok(DeclKind::Using(path));
        }
        let ty = self.type_name()?;
        self.scopes.declare(name, NameKind::Type);
        let alias = Declarator {
            name: Some(path),
            bindings: List::EMPTY,
            ty,
            init: Initializer::None,
            bit_width: None,
            attributes: List::EMPTY,
            span,
        };
        Ok(DeclKind::Simple {
            specifiers: Specifiers::TYPEDEF,
            base: ty,
            declarators: self.ast.add_list(&[alias]),
        })
    }

    fn simple_declaration(&mut self, place: Place) -> Parsed<DeclId> {
        let (start, first) = (self.span(), self.at);
        let head = self.head(if let Place::Member(class) = place { class } else { Symbol::EMPTY })?;
        let can_be_typeless =
            matches!(self.kind(), Kind::Ident | Kind::Scope | Kind::Tilde | Kind::Keyword(Keyword::Operator));
        if !head.has_type && !can_be_typeless && (self.is_cxx || self.at == first) {
            return Err(self.expected("a declaration"));
        }
        let mut declarators: SmallVec<[Declarator; 4]> = SmallVec::new();
        let mut more = !matches!(self.kind(), Kind::Semicolon | Kind::End);
        let mut body_start = None;
        while more {
            let mut declared = self.named_declarator(&head, place)?;
            let bit_width = self.bit_width(place, &mut declared)?;
            let init = match (declared.parameter_scope, self.kind()) {
                (Some(scope), Kind::LBrace | Kind::Colon) if declarators.is_empty() => {
                    body_start = Some(self.previous_span());
                    self.deferred_body(scope, place)?
                }
                _ => self.declarator_initializer(declared.parameter_scope.is_some()),
            };
            declarators.push(self.finish_declarator(declared, &head, init, bit_width));
            more = body_start.is_none() && self.eat(Kind::Comma);
        }
        let span = self.sources.join(start, body_start.unwrap_or(self.previous_span()));
        if body_start.is_none() {
            self.semicolon()?;
        }
        let kind = match head.specifiers.contains(Specifiers::FRIEND) && declarators.is_empty() {
            true => DeclKind::Empty,
            false => DeclKind::Simple {
                specifiers: head.specifiers,
                base: head.base,
                declarators: self.ast.add_list(&declarators),
            },
        };
        Ok(self.ast.add(Decl { kind, span }))
    }

    /// Parses a declarator up to its initialiser, and declares its name.
    pub(super) fn named_declarator(&mut self, head: &Head, place: Place) -> Parsed<Declared> {
        let mut declared = self.declarator(head.base, place)?;
        self.link_name(&mut declared.attributes)?;
        self.attributes(&mut declared.attributes)?;
        let Some(path) = declared.name else { return Ok(declared) };
        if self.is_cxx && !head.has_type {
            declared.name = Some(self.as_special_member(path));
        } else if let Some(name) = self.unqualified(path)
            // C's members are in no scope, and a template's name outlives that of its parameters.
            && (self.is_cxx || !matches!(place, Place::Member(_)))
            && !self.scopes.is_in_template_head()
            && !head.specifiers.contains(Specifiers::FRIEND)
        {
            let is_overload =
                declared.parameter_scope.is_some() && self.scopes.get(name) == Some(NameKind::ValueTemplate);
            if !is_overload {
                self.scopes.declare(
                    name,
                    if head.specifiers.contains(Specifiers::TYPEDEF) {
                        NameKind::Type
                    } else {
                        NameKind::Value
                    },
                );
            }
        }
        Ok(declared)
    }

    /// The name of a function that has no result type: a constructor, unless it says otherwise.
    fn as_special_member(&mut self, path: Path) -> Path {
        let mut segments: SmallVec<[Segment; 4]> = self.ast[path.segments].into();
        match segments.last_mut() {
            Some(last) if !matches!(last.ident.name, Symbol::DESTRUCTOR | Symbol::CONVERSION) => {
                *last = Segment { ident: Ident { name: Symbol::CONSTRUCTOR, ..last.ident }, args: None };
                Path { segments: self.ast.add_list(&segments) }
            }
            _ => path,
        }
    }

    fn bit_width(&mut self, place: Place, declared: &mut Declared) -> Parsed<Option<ExprId>> {
        if !matches!(place, Place::Member(_)) || declared.parameter_scope.is_some() || !self.eat(Kind::Colon)
        {
            return Ok(None);
        }
        let width = self.conditional()?;
        self.attributes(&mut declared.attributes)?;
        Ok(Some(width))
    }

    pub(super) fn finish_declarator(
        &mut self,
        mut declared: Declared,
        head: &Head,
        init: Initializer,
        bit_width: Option<ExprId>,
    ) -> Declarator {
        if !head.attributes.is_empty() {
            declared.attributes.insert_from_slice(0, &head.attributes);
        }
        let attributes = self.ast.add_list(&declared.attributes);
        Declarator {
            name: declared.name,
            bindings: declared.bindings,
            ty: declared.ty,
            init,
            bit_width,
            attributes,
            span: declared.span,
        }
    }

    /// Parses any initialiser. After a mistake in it the name is still declared, so that its uses are not errors too.
    pub(super) fn declarator_initializer(&mut self, is_function: bool) -> Initializer {
        let (start, first) = (self.span(), self.at);
        let parsed = match (self.kind(), self.peek(1)) {
            (Kind::Assign, Kind::Keyword(keyword @ (Keyword::Default | Keyword::Delete))) if is_function => {
                self.at += 2;
                Ok(if keyword == Keyword::Default { Initializer::Defaulted } else { Initializer::Deleted })
            }
            (Kind::Assign, _) => {
                self.bump();
                self.initializer().map(Initializer::Value)
            }
            (Kind::LBrace, _) if self.is_cxx => self.initializer().map(Initializer::Value),
            (Kind::LParen, _) if self.is_cxx => self.arguments().map(Initializer::Arguments),
            _ => Ok(Initializer::None),
        };
        parsed.unwrap_or_else(|_| {
            self.recover(first);
            self.at -= usize::from(self.tokens.kind(self.at - 1) == Kind::Semicolon);
            self.last_error = Some(self.at);
            Initializer::Value(self.expr(ExprKind::Error, start))
        })
    }

    fn deferred_body(&mut self, scope: ScopeId, place: Place) -> Parsed<Initializer> {
        if place == Place::Block {
            return Err(self.error(
                codes::UNSUPPORTED_SYNTAX,
                self.span(),
                "a function cannot be defined inside another",
            ));
        }
        let start = self.at as u32;
        self.at = self.tokens.after_body(self.at);
        let body =
            DeferredBody { start, end: self.at as u32, scope, namespace: self.namespace, parsed: None };
        Ok(Initializer::Body(self.ast.add(body)))
    }

    /// Parses all of the input as the body of a function whose parameters are in `scope`.
    pub(crate) fn body(mut self, scope: ScopeId) -> Body {
        let span = self.span();
        self.scopes.enter_with_parents(scope);
        let member_inits = match self.eat(Kind::Colon) {
            true => self.separated(Kind::End, Self::member_init),
            false => Ok(List::EMPTY),
        };
        let parsed = member_inits.and_then(|member_inits| Ok((member_inits, self.block()?)));
        let (member_inits, block) = parsed.unwrap_or_else(|_| {
            (List::EMPTY, self.ast.add(Stmt { kind: StmtKind::Block(List::EMPTY), span }))
        });
        Body { member_inits, block, has_errors: self.last_error.is_some() }
    }

    fn member_init(&mut self) -> Parsed<MemberInit> {
        let name = self.path(Position::Declaration)?;
        let init = match self.kind() {
            Kind::LBrace => Initializer::Value(self.initializer()?),
            _ => Initializer::Arguments(self.arguments()?),
        };
        Ok(MemberInit { name, init })
    }
}
