//! Attributes in all their spellings. Only those that change meaning are kept.

use smallvec::SmallVec;

use super::{Parsed, Parser};
use crate::ast::{Attribute, ExprId, ExprKind, Primitive};
use crate::token::{Keyword, Kind};

pub(super) type Attributes = SmallVec<[Attribute; 2]>;

/// Attributes that could not be dropped without giving wrong results.
const UNSUPPORTED: [&str; 8] = [
    "vector_size",
    "ext_vector_type",
    "mode",
    "cleanup",
    "constructor",
    "destructor",
    "alias",
    "scalar_storage_order",
];

impl Parser<'_> {
    /// Parses any attributes that start here.
    #[inline(always)]
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        match self.kind() {
            Kind::LBracket => self.attribute_list(attributes),
            Kind::Keyword(keyword) if keyword.is_attribute() => self.attribute_list(attributes),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn attribute_list(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        loop {
            let keyword = match self.kind() {
                Kind::LBracket if self.peek(1) == Kind::LBracket => {
                    self.skip_group()?;
                    continue;
                }
                Kind::Keyword(keyword) if keyword.is_attribute() => keyword,
                _ => return Ok(()),
            };
            self.bump();
            self.nested(|p| p.attribute_arguments(keyword, attributes))?;
        }
    }

    /// Steps over attributes that have nothing to apply to.
    pub(super) fn skip_attributes(&mut self) {
        self.at = self.tokens.after_attributes(self.at);
    }

    fn attribute_arguments(&mut self, keyword: Keyword, attributes: &mut Attributes) -> Parsed<()> {
        match keyword {
            Keyword::Attribute => {
                self.parenthesized(|p| p.parenthesized(|p| p.gnu_attributes(attributes)))?
            }
            Keyword::Alignas => attributes.push(Attribute::Aligned(self.alignment()?)),
            Keyword::LaunchBounds => {
                let arguments = self.arguments()?;
                attributes
                    .extend(self.ast[arguments].first().map(|&threads| Attribute::LaunchBounds(threads)));
            }
            _ => self.skip_group()?,
        }
        Ok(())
    }

    fn alignment(&mut self) -> Parsed<ExprId> {
        if !self.holds_type() {
            return self.parenthesized(Self::conditional);
        }
        let start = self.span();
        let ty = self.parenthesized(Self::type_name)?;
        Ok(self.expr(ExprKind::Alignof(ty), start))
    }

    fn gnu_attributes(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        const LARGEST_ALIGNMENT: ExprKind = ExprKind::Int { value: 16, ty: Primitive::Int };
        loop {
            if matches!(self.kind(), Kind::Ident | Kind::Keyword(_)) {
                let name = self.bump();
                let has_arguments = self.kind() == Kind::LParen;
                match name.spelling(self.names).trim_matches('_') {
                    "aligned" if has_arguments => attributes.push(Attribute::Aligned(self.alignment()?)),
                    "aligned" => attributes.push(Attribute::Aligned(self.expr(LARGEST_ALIGNMENT, name.span))),
                    "packed" => attributes.push(Attribute::Packed),
                    other if UNSUPPORTED.contains(&other) => {
                        attributes.push(Attribute::Unsupported(name.ident()))
                    }
                    _ => {}
                }
                if self.kind() == Kind::LParen {
                    self.skip_group()?;
                }
            }
            if !self.eat(Kind::Comma) {
                return Ok(());
            }
        }
    }

    /// Parses `asm("name")` after a declarator, if it is there.
    pub(super) fn link_name(&mut self, attributes: &mut Attributes) -> Parsed<()> {
        if self.eat_keyword(Keyword::Asm)
            && let ExprKind::String { units, .. } = self.parenthesized(|p| Ok(p.string()))?
        {
            let name: String = self.ast[units].iter().map(|&unit| char::from(unit as u8)).collect();
            attributes.push(Attribute::LinkName(self.names.intern(&name)));
        }
        Ok(())
    }
}
