//! The words that start a declaration: its storage, qualifiers and base type (C11 6.7.1 to 6.7.5).

use kc_diagnostics::Span;
use smallvec::SmallVec;

use super::attribute::Attributes;
use super::name::Position;
use super::scope::NameKind;
use super::{Parsed, Parser};
use crate::ast::{Primitive, Qualifiers, Specifiers, Type, TypeId, TypeKind, Unsupported};
use crate::token::{Keyword, Kind};
use crate::{Symbol, codes};

/// What a declaration's specifiers say.
pub(super) struct Head {
    pub specifiers: Specifiers,
    pub base: TypeId,
    /// False for a constructor, and for old C's implicit `int`.
    pub has_type: bool,
    pub attributes: Attributes,
}

pub(super) fn qualifier(kind: Kind) -> Option<Qualifiers> {
    Some(match kind {
        Kind::Keyword(Keyword::Const) => Qualifiers::CONST,
        Kind::Keyword(Keyword::Volatile) => Qualifiers::VOLATILE,
        Kind::Keyword(Keyword::Restrict) => Qualifiers::RESTRICT,
        Kind::Keyword(Keyword::Atomic) => Qualifiers::ATOMIC,
        _ => return None,
    })
}

fn specifier(keyword: Keyword) -> Specifiers {
    match keyword {
        Keyword::Typedef => Specifiers::TYPEDEF,
        Keyword::Extern => Specifiers::EXTERN,
        Keyword::Static => Specifiers::STATIC,
        Keyword::Register => Specifiers::REGISTER,
        Keyword::ThreadLocal => Specifiers::THREAD_LOCAL,
        Keyword::Inline => Specifiers::INLINE,
        Keyword::Noreturn => Specifiers::NORETURN,
        Keyword::Constexpr => Specifiers::CONSTEXPR,
        Keyword::Explicit => Specifiers::EXPLICIT,
        Keyword::Friend => Specifiers::FRIEND,
        Keyword::Virtual => Specifiers::VIRTUAL,
        Keyword::Mutable => Specifiers::MUTABLE,
        Keyword::Global => Specifiers::GLOBAL,
        Keyword::Device => Specifiers::DEVICE,
        Keyword::Host => Specifiers::HOST,
        Keyword::Shared => Specifiers::SHARED,
        Keyword::Constant => Specifiers::CONSTANT,
        _ => Specifiers::empty(),
    }
}

/// The type that some keywords spell, in any order.
fn keyword_type(words: &mut [Keyword]) -> Option<TypeKind> {
    use Keyword::*;
    words.sort_unstable_by_key(|&word| word as u8);
    Some(TypeKind::Primitive(match words {
        [Void] => Primitive::Void,
        [Bool] => Primitive::Bool,
        [Char] => Primitive::Char,
        [Char, Signed] => Primitive::SignedChar,
        [Char, Unsigned] => Primitive::UnsignedChar,
        [Short] | [Short, Int] | [Short, Signed] | [Short, Int, Signed] => Primitive::Short,
        [Short, Unsigned] | [Short, Int, Unsigned] => Primitive::UnsignedShort,
        [Int] | [Signed] | [Int, Signed] => Primitive::Int,
        [Unsigned] | [Int, Unsigned] => Primitive::UnsignedInt,
        [Long] | [Int, Long] | [Long, Signed] | [Int, Long, Signed] => Primitive::Long,
        [Long, Unsigned] | [Int, Long, Unsigned] => Primitive::UnsignedLong,
        [Long, Long] | [Int, Long, Long] | [Long, Long, Signed] | [Int, Long, Long, Signed] => {
            Primitive::LongLong
        }
        [Long, Long, Unsigned] | [Int, Long, Long, Unsigned] => Primitive::UnsignedLongLong,
        [Float16] => Primitive::Float16,
        [Float] => Primitive::Float,
        [Double] => Primitive::Double,
        [Long, Double] => Primitive::LongDouble,
        [.., Complex] => return Some(TypeKind::Unsupported(Unsupported::Complex)),
        [.., Wide] => return Some(TypeKind::Unsupported(Unsupported::WideNumber)),
        [AutoType] => return Some(TypeKind::Auto),
        _ => return None,
    }))
}

impl Parser<'_> {
    /// Adds a type that runs from `start` to the last token taken.
    pub(super) fn ty(&mut self, kind: TypeKind, start: Span) -> TypeId {
        let span = self.span_from(start);
        self.ast.add(Type { kind, qualifiers: Qualifiers::empty(), span })
    }

    /// Parses specifiers. `class` is the record whose member this is, or else empty.
    pub(super) fn head(&mut self, class: Symbol) -> Parsed<Head> {
        let start = self.span();
        let (mut specifiers, mut qualifiers, mut attributes) =
            (Specifiers::empty(), Qualifiers::empty(), Attributes::new());
        let mut words: SmallVec<[Keyword; 4]> = SmallVec::new();
        let mut named = None;
        loop {
            self.attributes(&mut attributes)?;
            let has_type = named.is_some() || !words.is_empty();
            match self.kind() {
                Kind::Keyword(Keyword::Atomic) if self.peek(1) == Kind::LParen => {
                    self.bump();
                    named = Some(self.nested(|p| p.parenthesized(Self::type_name))?);
                    qualifiers |= Qualifiers::ATOMIC;
                }
                Kind::Keyword(keyword) if keyword.is_qualifier() => {
                    qualifiers.extend(qualifier(self.bump().kind))
                }
                Kind::Keyword(keyword) if keyword.is_storage() => {
                    self.bump();
                    // `extern "C"` gives linkage, which the index has noted.
                    if keyword != Keyword::Extern || !self.eat(Kind::String) {
                        specifiers |= specifier(keyword);
                    }
                }
                // A second type: the `;` after the first is probably missing.
                Kind::Keyword(keyword)
                    if keyword.is_type_specifier()
                        && (named.is_some() || (has_type && !keyword.is_simple_type())) =>
                {
                    return Err(self.expected(if self.is_past_line() { "`;`" } else { "a name" }));
                }
                Kind::Keyword(keyword) if keyword.is_simple_type() => {
                    self.bump();
                    words.push(keyword);
                }
                Kind::Keyword(keyword) if keyword.is_type_specifier() => named = Some(self.simple_type()?),
                Kind::Ident | Kind::Scope
                    if !has_type && !self.starts_typeless_declarator(class, specifiers) =>
                {
                    named = Some(self.simple_type()?);
                }
                _ => break,
            }
        }
        self.check_storage(specifiers, start);
        let has_type = named.is_some() || !words.is_empty();
        let base = match named {
            Some(ty) => ty,
            None => self.primitive(&mut words, start),
        };
        self.ast[base].qualifiers |= qualifiers;
        Ok(Head { specifiers, base, has_type, attributes })
    }

    fn check_storage(&mut self, specifiers: Specifiers, start: Span) {
        let classes = Specifiers::TYPEDEF | Specifiers::EXTERN | Specifiers::STATIC | Specifiers::REGISTER;
        if (specifiers & classes).bits().count_ones() > 1 {
            self.error(
                codes::INVALID_SPECIFIERS,
                self.span_from(start),
                "a declaration can have only one storage class",
            );
        }
    }

    fn primitive(&mut self, words: &mut [Keyword], start: Span) -> TypeId {
        let kind = match words {
            [] => TypeKind::Primitive(if self.is_cxx { Primitive::Void } else { Primitive::Int }),
            _ => keyword_type(words).unwrap_or_else(|| {
                let span = self.span_from(start);
                self.error(
                    codes::INVALID_SPECIFIERS,
                    span,
                    format!("`{}` is not a type", self.sources.snippet(span)),
                );
                TypeKind::Error
            }),
        };
        self.ty(kind, start)
    }

    /// Whether the name here is that of a constructor, destructor or conversion, or has old C's implicit `int`.
    fn starts_typeless_declarator(&self, class: Symbol, specifiers: Specifiers) -> bool {
        let (name, next) = (self.token().symbol, self.peek(1));
        if !self.is_cxx {
            let is_function = next == Kind::LParen && self.peek(2) != Kind::Star;
            let is_variable = matches!(next, Kind::Assign | Kind::Semicolon | Kind::Comma | Kind::LBracket)
                && (self.scopes.depth() == 0 || !specifiers.is_empty());
            return (is_function || is_variable) && self.kind_of(None, name) != NameKind::Type;
        }
        if !matches!(next, Kind::LParen | Kind::Scope | Kind::Lt) {
            return false;
        }
        let end = self.look_at_name(self.at, Position::Declaration).1;
        match (self.tokens.kind(end), self.tokens.kind(end + 1)) {
            (Kind::Tilde | Kind::Keyword(Keyword::Operator), _) => self.tokens.kind(end - 1) == Kind::Scope,
            (Kind::LParen, Kind::Star | Kind::Amp) => false,
            (Kind::LParen, _) if name == class && self.tokens.kind(end - 2) != Kind::Scope => true,
            (Kind::LParen, _) => {
                let last = self.tokens.0[end - 1];
                let earlier = &self.tokens.0[self.at..end - 1];
                last.kind == Kind::Ident
                    && earlier.iter().any(|token| (token.kind, token.symbol) == (Kind::Ident, last.symbol))
            }
            _ => false,
        }
    }

    /// One type specifier.
    pub(super) fn simple_type(&mut self) -> Parsed<TypeId> {
        let start = self.span();
        let kind = match self.kind() {
            Kind::Keyword(Keyword::Struct | Keyword::Union) => TypeKind::Record(self.nested(Self::record)?),
            Kind::Keyword(Keyword::Enum) => TypeKind::Enum(self.nested(Self::enumeration)?),
            Kind::Keyword(Keyword::Typeof) => {
                self.bump();
                return self.nested(Self::type_or_expression);
            }
            Kind::Keyword(Keyword::Decltype) if self.after_decltype_qualifier(self.at).is_none() => {
                self.decltype()?
            }
            Kind::Keyword(keyword) if keyword.is_simple_type() => {
                self.bump();
                return Ok(self.primitive(&mut [keyword], start));
            }
            _ => {
                self.eat_keyword(Keyword::Typename);
                TypeKind::Named(self.path(Position::Declaration)?)
            }
        };
        Ok(self.ty(kind, start))
    }

    pub(super) fn decltype(&mut self) -> Parsed<TypeKind> {
        self.bump();
        if (self.peek(1), self.peek(2)) == (Kind::Keyword(Keyword::AutoType), Kind::RParen) {
            self.bump();
            return Err(self.error(
                codes::UNSUPPORTED_SYNTAX,
                self.span(),
                "`decltype(auto)` is not supported",
            ));
        }
        self.nested(|p| p.parenthesized(Self::expression)).map(TypeKind::Decltype)
    }
}
