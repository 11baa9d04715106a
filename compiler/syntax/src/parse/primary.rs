//! Expressions that need no operator: names, literals, braced lists, lambdas and the forms that keywords start.

use smallvec::SmallVec;

use super::name::Position;
use super::scope::NameKind;
use super::{Parsed, Parser};
use crate::ast::*;
use crate::token::{Keyword, Kind};
use crate::{Symbol, codes, literal};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Parsed<ExprId> {
        let token = self.token();
        let kind = match self.kind() {
            Kind::Ident | Kind::Scope | Kind::Keyword(Keyword::Operator) => self.name_or_construction()?,
            Kind::Number | Kind::Char => {
                let text = self.bump().spelling(self.names);
                let (value, code) = match token.kind {
                    Kind::Number => (literal::number(text), codes::INVALID_NUMBER),
                    _ => (literal::character(text), codes::INVALID_LITERAL),
                };
                value.map_err(|message| self.error(code, token.span, message)).unwrap_or(ExprKind::Error)
            }
            Kind::String => self.string(),
            Kind::LParen if self.peek(1) == Kind::LBrace => {
                ExprKind::Statements(self.parenthesized(Self::block_statements)?)
            }
            Kind::LParen => {
                let inner = self.parenthesized(Self::expression_or_fold)?;
                self.ast[inner].span = self.span_from(token.span);
                return Ok(inner);
            }
            Kind::LBracket if self.is_cxx => ExprKind::Lambda(self.scoped(Self::lambda)?),
            _ if self.after_decltype_qualifier(self.at).is_some() => self.name_or_construction()?,
            Kind::Keyword(keyword) if self.is_cxx && keyword.is_type_specifier() => {
                let ty = self.simple_type()?;
                self.construction(ty)?
            }
            Kind::Keyword(keyword) => self.keyword_expression(keyword)?,
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.expr(kind, token.span))
    }

    /// Whether an identifier is here that is an expression by itself, whatever it names.
    pub(super) fn is_plain_name(&self) -> bool {
        self.kind() == Kind::Ident
            && !(self.is_cxx && matches!(self.peek(1), Kind::Lt | Kind::Scope | Kind::LParen | Kind::LBrace))
    }

    fn name_or_construction(&mut self) -> Parsed<ExprKind> {
        let start = self.span();
        let path = self.path(Position::Expression)?;
        let constructs = match (self.kind_of_path(path), self.kind()) {
            (NameKind::Unknown, Kind::LBrace) => true,
            (name, next) => name.is_type() && matches!(next, Kind::LParen | Kind::LBrace),
        };
        if constructs {
            let ty = self.ty(TypeKind::Named(path), start);
            return self.construction(ty);
        }
        Ok(match self.ast[path.segments] {
            [Segment { ident, args: None }] => ExprKind::Name(ident.name),
            _ => ExprKind::Path(path),
        })
    }

    /// What follows the type in `T(…)` or `T{…}`.
    fn construction(&mut self, ty: TypeId) -> Parsed<ExprKind> {
        Ok(match self.kind() {
            Kind::LBrace => ExprKind::CompoundLiteral { ty, init: self.initializer()? },
            _ => ExprKind::Construct { ty, args: self.arguments()? },
        })
    }

    fn keyword_expression(&mut self, keyword: Keyword) -> Parsed<ExprKind> {
        let parse: fn(&mut Self) -> Parsed<ExprKind> = match keyword {
            Keyword::True => |_| Ok(ExprKind::Bool(true)),
            Keyword::False => |_| Ok(ExprKind::Bool(false)),
            Keyword::Nullptr => |_| Ok(ExprKind::Nullptr),
            Keyword::This => |_| Ok(ExprKind::This),
            Keyword::StaticCast => |p| p.named_cast(CastStyle::Static),
            Keyword::ReinterpretCast => |p| p.named_cast(CastStyle::Reinterpret),
            Keyword::ConstCast => |p| p.named_cast(CastStyle::Const),
            Keyword::Generic => |p| p.parenthesized(Self::generic),
            Keyword::Offsetof => |p| p.parenthesized(Self::offsetof),
            Keyword::TypesCompatible => |p| p.parenthesized(Self::types_compatible),
            _ => return Err(self.expected("an expression")),
        };
        self.bump();
        parse(self)
    }

    fn named_cast(&mut self, style: CastStyle) -> Parsed<ExprKind> {
        let ty = self.angled(Self::type_name)?;
        Ok(ExprKind::Cast { style, ty, operand: self.parenthesized(Self::expression)? })
    }

    fn generic(&mut self) -> Parsed<ExprKind> {
        let control = self.assignment()?;
        self.expect(Kind::Comma)?;
        let associations = self.separated(Kind::RParen, |p| {
            let ty = if p.eat_keyword(Keyword::Default) { None } else { Some(p.type_name()?) };
            p.expect(Kind::Colon)?;
            Ok(Association { ty, value: p.assignment()? })
        })?;
        Ok(ExprKind::Generic { control, associations })
    }

    fn offsetof(&mut self) -> Parsed<ExprKind> {
        let ty = self.type_name()?;
        self.expect(Kind::Comma)?;
        let first = Designator::Field(self.ident("the name of a member")?);
        Ok(ExprKind::Offsetof { ty, member: self.designators(Some(first))? })
    }

    fn types_compatible(&mut self) -> Parsed<ExprKind> {
        let first = self.type_name()?;
        self.expect(Kind::Comma)?;
        Ok(ExprKind::TypesCompatible(first, self.type_name()?))
    }

    /// Joins adjacent strings. A prefix on any of them holds for all.
    pub(super) fn string(&mut self) -> ExprKind {
        let tokens = &self.tokens.0[self.at..];
        let pieces = &tokens[..tokens.iter().take_while(|token| token.kind == Kind::String).count()];
        self.at += pieces.len();
        let mut encodings = pieces.iter().map(|piece| literal::encoding(piece.spelling(self.names)));
        let encoding = encodings.find(|&encoding| encoding != Encoding::Plain).unwrap_or(Encoding::Plain);
        let mut units = Vec::new();
        for piece in pieces {
            if let Err(message) = literal::decode(piece.spelling(self.names), encoding, &mut units) {
                self.error(codes::INVALID_LITERAL, piece.span, message);
                return ExprKind::Error;
            }
        }
        ExprKind::String { units: self.ast.add_list(&units), encoding }
    }

    /// An assignment expression or a braced list.
    pub(super) fn initializer(&mut self) -> Parsed<ExprId> {
        if self.kind() != Kind::LBrace {
            return self.assignment();
        }
        let start = self.span();
        let items = self.nested(|p| {
            p.between(Kind::LBrace, Kind::RBrace, |p| p.separated(Kind::RBrace, Self::init_item))
        })?;
        Ok(self.expr(ExprKind::InitList(items), start))
    }

    fn init_item(&mut self) -> Parsed<InitItem> {
        let is_lambda = || {
            self.is_cxx
                && self.tokens.after_group(self.at).is_none_or(|end| self.tokens.kind(end) != Kind::Assign)
        };
        let designators = match (self.kind(), self.peek(1)) {
            // GNU's old `name: value`.
            (Kind::Ident, Kind::Colon) => {
                let field = Designator::Field(self.bump().ident());
                self.bump();
                self.ast.add_list(&[field])
            }
            (Kind::LBracket, _) if is_lambda() => List::EMPTY,
            (Kind::Dot | Kind::LBracket, _) => {
                let designators = self.designators(None)?;
                if self.kind() != Kind::LBrace {
                    self.expect(Kind::Assign)?;
                }
                designators
            }
            _ => List::EMPTY,
        };
        let value = self.initializer()?;
        Ok(InitItem { designators, value: self.pack_expansion(value) })
    }

    fn designators(&mut self, first: Option<Designator>) -> Parsed<List<Designator>> {
        let mut designators: SmallVec<[Designator; 4]> = first.into_iter().collect();
        loop {
            designators.push(match self.kind() {
                Kind::Dot => {
                    self.bump();
                    Designator::Field(self.ident("the name of a member")?)
                }
                Kind::LBracket => self.between(Kind::LBracket, Kind::RBracket, |p| {
                    let first = p.conditional()?;
                    Ok(if p.eat(Kind::Ellipsis) {
                        Designator::Range(first, p.conditional()?)
                    } else {
                        Designator::Index(first)
                    })
                })?,
                _ => return Ok(self.ast.add_list(&designators)),
            });
        }
    }

    fn lambda(&mut self) -> Parsed<LambdaId> {
        let start = self.span();
        let (default_capture, captures) = self.between(Kind::LBracket, Kind::RBracket, |p| {
            let default = match (p.kind(), p.peek(1)) {
                (Kind::Assign, _) => Some(CaptureMode::Value),
                (Kind::Amp, Kind::Comma | Kind::RBracket) => Some(CaptureMode::Reference),
                _ => None,
            };
            if default.is_some() {
                p.bump();
                p.eat(Kind::Comma);
            }
            Ok((default, p.separated(Kind::RBracket, Self::capture)?))
        })?;
        let mut is_mutable = self.lambda_specifiers()?;
        let (params, variadic) =
            if self.kind() == Kind::LParen { self.parameters()? } else { (List::EMPTY, false) };
        is_mutable |= self.lambda_specifiers()?;
        let result = if self.eat(Kind::Arrow) { self.type_name()? } else { self.ty(TypeKind::Auto, start) };
        let ty = self.ty(TypeKind::Function { result, params, variadic, prototype: true }, start);
        self.ast[ty].qualifiers.set(Qualifiers::CONST, !is_mutable);
        let body = self.block()?;
        Ok(self.ast.add(Lambda { default_capture, captures, ty, body }))
    }

    /// Takes `__device__`, `constexpr` and the like. Returns whether `mutable` is among them.
    fn lambda_specifiers(&mut self) -> Parsed<bool> {
        let mut is_mutable = false;
        loop {
            self.at = self.tokens.after_attributes(self.at);
            match self.kind() {
                Kind::Keyword(keyword) if keyword.is_storage() => is_mutable |= keyword == Keyword::Mutable,
                Kind::Keyword(Keyword::Noexcept) => {}
                _ => return Ok(is_mutable),
            }
            self.bump();
        }
    }

    fn capture(&mut self) -> Parsed<Capture> {
        let (by_reference, is_copy_of_this) = (self.eat(Kind::Amp), self.eat(Kind::Star));
        let is_this = self.at_keyword(Keyword::This);
        let ident = if is_this {
            Ident { name: Symbol::THIS, span: self.bump().span }
        } else {
            self.ident("a variable")?
        };
        let init = if self.eat(Kind::Assign) { Some(self.initializer()?) } else { None };
        self.scopes.declare(ident.name, NameKind::Value);
        let mode = if by_reference || (is_this && !is_copy_of_this) {
            CaptureMode::Reference
        } else {
            CaptureMode::Value
        };
        Ok(Capture { ident, mode, init })
    }
}
