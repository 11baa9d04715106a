//! Declarators and parameters (C11 6.7.6), turned inside out into types.

use kc_diagnostics::Span;
use smallvec::SmallVec;

use super::attribute::Attributes;
use super::name::Position;
use super::scope::{NameKind, ScopeId};
use super::specifier::{Head, qualifier};
use super::{Parsed, Parser};
use crate::Symbol;
use crate::ast::*;
use crate::limits::MAX_NESTING;
use crate::token::{Keyword, Kind};

/// Where a declarator stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    File,
    /// In the record of this name.
    Member(Symbol),
    Block,
    /// It may have a name.
    Parameter,
    /// It has none.
    TypeName,
}

/// A declarator without its initialiser.
pub(super) struct Declared {
    pub name: Option<Path>,
    /// The name, or where it would be.
    pub span: Span,
    pub bindings: List<Ident>,
    pub ty: TypeId,
    /// If it declares a function, the scope of the parameters.
    pub parameter_scope: Option<ScopeId>,
    pub attributes: Attributes,
    is_pack: bool,
}

/// One step from a type to another. Its kind refers to the base type until the real operand is known.
struct Derivation {
    ty: Type,
    /// A function's parameters, and the result that follows its `->`.
    function: Option<(ScopeId, Option<TypeId>)>,
}

type Derivations = SmallVec<[Derivation; 3]>;

impl Parser<'_> {
    /// A type as in a cast.
    pub(super) fn type_name(&mut self) -> Parsed<TypeId> {
        let head = self.typed_head("a type")?;
        Ok(self.declarator(head.base, Place::TypeName)?.ty)
    }

    fn typed_head(&mut self, what: &str) -> Parsed<Head> {
        let start = self.at;
        let head = self.head(Symbol::EMPTY)?;
        if head.has_type || (!self.is_cxx && self.at > start) { Ok(head) } else { Err(self.expected(what)) }
    }

    pub(super) fn declarator(&mut self, base: TypeId, place: Place) -> Parsed<Declared> {
        let attributes = Attributes::new();
        let mut declared = Declared {
            name: None,
            bindings: List::EMPTY,
            span: self.span(),
            ty: base,
            parameter_scope: None,
            attributes,
            is_pack: false,
        };
        // Most are a bare name.
        if self.kind() == Kind::Ident
            && matches!(self.peek(1), Kind::Comma | Kind::Semicolon | Kind::Assign | Kind::RParen)
        {
            self.declarator_name(place, &mut declared)?;
            return Ok(declared);
        }
        let mut steps = Derivations::new();
        self.derivations(place, &mut declared, &mut steps)?;
        for Derivation { mut ty, function } in steps {
            let operand = function.and_then(|(_, trailing)| trailing).unwrap_or(declared.ty);
            if let TypeKind::Pointer(to)
            | TypeKind::Reference { to, .. }
            | TypeKind::Array { element: to, .. }
            | TypeKind::Function { result: to, .. } = &mut ty.kind
            {
                *to = operand;
            }
            declared.ty = self.ast.add(ty);
            declared.parameter_scope = function.map(|(scope, _)| scope);
        }
        if declared.is_pack {
            declared.ty = self.ty(TypeKind::PackExpansion(declared.ty), declared.span);
        }
        Ok(declared)
    }

    fn qualifiers(&mut self, attributes: &mut Attributes) -> Parsed<Qualifiers> {
        let mut qualifiers = Qualifiers::empty();
        loop {
            self.attributes(attributes)?;
            match self.kind() {
                // `float * __shared__ p` and `[static 3]` add nothing to the type.
                Kind::Keyword(keyword) if keyword.is_qualifier() || keyword == Keyword::Static => {
                    qualifiers.extend(qualifier(self.bump().kind))
                }
                _ => return Ok(qualifiers),
            }
        }
    }

    /// Appends the steps from the base type to the declared one: pointers, then suffixes from the right, then
    /// whatever is in parentheses.
    fn derivations(&mut self, place: Place, declared: &mut Declared, steps: &mut Derivations) -> Parsed<()> {
        let base = declared.ty;
        loop {
            self.attributes(&mut declared.attributes)?;
            let kind = match self.kind() {
                Kind::Star => TypeKind::Pointer(base),
                Kind::Amp | Kind::AmpAmp if self.is_cxx => {
                    TypeKind::Reference { to: base, rvalue: self.kind() == Kind::AmpAmp }
                }
                _ => break,
            };
            let span = self.bump().span;
            let qualifiers = self.qualifiers(&mut declared.attributes)?;
            steps.push(Derivation { ty: Type { kind, qualifiers, span }, function: None });
        }
        let suffixes_start = steps.len();
        declared.is_pack |=
            self.is_cxx && matches!(place, Place::Parameter | Place::TypeName) && self.eat(Kind::Ellipsis);
        let mut conversion = None;
        if self.kind() == Kind::LParen && self.is_grouping(place) {
            self.nested(|p| p.parenthesized(|p| p.derivations(place, declared, steps)))?;
        } else {
            conversion = self.declarator_name(place, declared)?;
        }
        loop {
            let step = match self.kind() {
                Kind::LBracket if self.peek(1) != Kind::LBracket => self.nested(|p| p.array_suffix(base))?,
                Kind::LParen if self.holds_parameters(place) => {
                    self.nested(|p| p.function_suffix(base, conversion))?
                }
                _ => break,
            };
            steps.insert(suffixes_start, step);
            if steps.len() > MAX_NESTING as usize {
                break;
            }
        }
        if steps.len() > MAX_NESTING as usize { Err(self.too_deep()) } else { Ok(()) }
    }

    /// Whether the `(` here wraps a declarator, and is not the parameters of an unnamed function.
    fn is_grouping(&self, place: Place) -> bool {
        let inside = self.tokens.after_attributes(self.at + 1);
        match self.tokens.kind(inside) {
            _ if !matches!(place, Place::Parameter | Place::TypeName) => true,
            Kind::Star | Kind::Amp | Kind::AmpAmp | Kind::LParen | Kind::LBracket => true,
            Kind::Ident => {
                place == Place::Parameter && !self.look_at_name(inside, Position::Declaration).0.is_type()
            }
            _ => false,
        }
    }

    /// Whether the `(` after a name holds parameters, and not the arguments of C++'s `T x(1, 2)`.
    fn holds_parameters(&self, place: Place) -> bool {
        let inside = self.tokens.after_attributes(self.at + 1);
        !self.is_cxx
            || !matches!(place, Place::File | Place::Block)
            || matches!(self.tokens.kind(inside), Kind::RParen | Kind::Ellipsis)
            || self.starts_declaration(inside)
            || (place == Place::File
                && self.look_at_name(inside, Position::Declaration).0 == NameKind::Unknown)
    }

    /// Parses the name, if there is one. Returns the type that a conversion function converts to.
    fn declarator_name(&mut self, place: Place, declared: &mut Declared) -> Parsed<Option<TypeId>> {
        let start = self.span();
        let is_name =
            matches!(self.kind(), Kind::Ident | Kind::Scope | Kind::Tilde | Kind::Keyword(Keyword::Operator));
        match place {
            Place::TypeName => return Ok(None),
            Place::Parameter if self.kind() != Kind::Ident => return Ok(None),
            Place::Member(_) if self.kind() == Kind::Colon => return Ok(None),
            Place::Block if self.is_cxx && self.kind() == Kind::LBracket => {
                return self.structured_binding(declared).map(|()| None);
            }
            _ if !is_name => return Err(self.expected("a name")),
            _ => {}
        }
        let path = self.path(Position::Declaration)?;
        (declared.name, declared.span) = (Some(path), self.span_from(start));
        if self.ast[path.segments].last().is_none_or(|last| last.ident.name != Symbol::CONVERSION) {
            return Ok(None);
        }
        let mut target = self.typed_head("a type")?.base;
        while matches!(self.kind(), Kind::Star | Kind::Amp) {
            let token = self.bump();
            let kind = if token.kind == Kind::Star {
                TypeKind::Pointer(target)
            } else {
                TypeKind::Reference { to: target, rvalue: false }
            };
            target = self.ty(kind, token.span);
            self.ast[target].qualifiers = self.qualifiers(&mut declared.attributes)?;
        }
        Ok(Some(target))
    }

    fn structured_binding(&mut self, declared: &mut Declared) -> Parsed<()> {
        let start = self.span();
        declared.bindings = self.between(Kind::LBracket, Kind::RBracket, |p| {
            p.separated(Kind::End, |p| {
                p.ident("a name").inspect(|ident| p.scopes.declare(ident.name, NameKind::Value))
            })
        })?;
        declared.span = self.span_from(start);
        let ident = Ident { name: Symbol::EMPTY, span: declared.span };
        declared.name = Some(Path { segments: self.ast.add_list(&[Segment { ident, args: None }]) });
        Ok(())
    }

    fn array_suffix(&mut self, element: TypeId) -> Parsed<Derivation> {
        let start = self.span();
        let (qualifiers, len) = self.between(Kind::LBracket, Kind::RBracket, |p| {
            let qualifiers = p.qualifiers(&mut Attributes::new())?;
            let is_unspecified =
                p.kind() == Kind::RBracket || (p.peek(1) == Kind::RBracket && p.eat(Kind::Star));
            Ok((qualifiers, if is_unspecified { None } else { Some(p.assignment()?) }))
        })?;
        Ok(Derivation {
            ty: Type { kind: TypeKind::Array { element, len }, qualifiers, span: self.span_from(start) },
            function: None,
        })
    }

    fn function_suffix(&mut self, result: TypeId, conversion: Option<TypeId>) -> Parsed<Derivation> {
        let (start, depth) = (self.span(), self.scopes.depth());
        let scope = self.scopes.open(false);
        let parsed = self.signature(result);
        self.scopes.close_to(depth);
        let (kind, qualifiers, trailing) = parsed?;
        Ok(Derivation {
            ty: Type { kind, qualifiers, span: self.span_from(start) },
            function: Some((scope, trailing.or(conversion))),
        })
    }

    /// Parameters and what C++ allows after them: the function's type, its qualifiers and any trailing result.
    fn signature(&mut self, result: TypeId) -> Parsed<(TypeKind, Qualifiers, Option<TypeId>)> {
        let is_old_style = !self.is_cxx
            && match (self.peek(1), self.peek(2)) {
                (Kind::RParen, _) => true,
                (Kind::Ident, Kind::Comma | Kind::RParen) => {
                    !self.look_at_name(self.at + 1, Position::Declaration).0.is_type()
                }
                _ => false,
            };
        let (params, variadic) =
            if is_old_style { (self.old_style_parameters()?, false) } else { self.parameters()? };
        let kind = TypeKind::Function { result, params, variadic, prototype: !is_old_style };
        let (mut qualifiers, mut trailing) = (Qualifiers::empty(), None);
        while self.is_cxx {
            qualifiers |= self.qualifiers(&mut Attributes::new())?;
            if self.eat_keyword(Keyword::Noexcept) || self.eat_keyword(Keyword::Throw) {
                if self.kind() == Kind::LParen {
                    self.skip_group()?;
                }
            } else if self.eat(Kind::Arrow) {
                trailing = Some(self.type_name()?);
            } else if !(self.eat(Kind::Amp) || self.eat_word("override") || self.eat_word("final")) {
                break;
            }
        }
        Ok((kind, qualifiers, trailing))
    }

    /// Parses `(…)`, declaring the names in the current scope. Also returns whether it ends in `...`.
    pub(super) fn parameters(&mut self) -> Parsed<(List<Param>, bool)> {
        self.parenthesized(|p| {
            let mut params: SmallVec<[Param; 8]> = SmallVec::new();
            let mut more =
                p.kind() != Kind::RParen && !(p.peek(1) == Kind::RParen && p.eat_keyword(Keyword::Void));
            while more && !p.eat(Kind::Ellipsis) {
                params.push(p.parameter()?);
                more = p.eat(Kind::Comma);
            }
            Ok((p.ast.add_list(&params), more))
        })
    }

    pub(super) fn parameter(&mut self) -> Parsed<Param> {
        let start = self.span();
        let head = self.typed_head("a parameter")?;
        let mut declared = self.declarator(head.base, Place::Parameter)?;
        self.attributes(&mut declared.attributes)?;
        let ident = declared.name.map(|path| self.ast[path.segments][0].ident);
        if let Some(ident) = ident {
            self.scopes.declare(ident.name, NameKind::Value);
        }
        let default = if self.is_cxx && self.eat(Kind::Assign) { Some(self.initializer()?) } else { None };
        Ok(Param { ident, ty: declared.ty, default, span: self.span_from(start) })
    }

    /// `(a, b)`, and after it the declarations that give them types other than `int`.
    fn old_style_parameters(&mut self) -> Parsed<List<Param>> {
        let idents = self.parenthesized(|p| p.separated(Kind::RParen, |p| p.ident("a parameter's name")))?;
        let mut params: SmallVec<[Param; 8]> = SmallVec::new();
        for at in 0..idents.len() {
            let ident = self.ast[idents][at];
            let ty = self.ast.add(Type {
                kind: TypeKind::Primitive(Primitive::Int),
                qualifiers: Qualifiers::empty(),
                span: ident.span,
            });
            self.scopes.declare(ident.name, NameKind::Value);
            params.push(Param { ident: Some(ident), ty, default: None, span: ident.span });
        }
        while !params.is_empty() && self.starts_declaration(self.tokens.after_attributes(self.at)) {
            let base = self.typed_head("a type")?.base;
            loop {
                let declared = self.declarator(base, Place::Block)?;
                let name = declared.name.and_then(|path| self.unqualified(path));
                match params.iter_mut().find(|param| param.ident.map(|ident| ident.name) == name) {
                    Some(param) => param.ty = declared.ty,
                    None => {
                        return Err(self.error(
                            crate::codes::UNEXPECTED_TOKEN,
                            declared.span,
                            "this name is not among the parameters",
                        ));
                    }
                }
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
            self.semicolon()?;
        }
        Ok(self.ast.add_list(&params))
    }
}
