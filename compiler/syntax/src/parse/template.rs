//! Templates' parameters and arguments.

use super::declarator::Place;
use super::scope::NameKind;
use super::{Parsed, Parser};
use crate::ast::*;
use crate::token::{Keyword, Kind};

impl Parser<'_> {
    /// Parses what lies between `<` and `>`, which may be half of a `>>`.
    pub(super) fn angled<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let opener = self.expect(Kind::Lt)?;
        let in_angles = std::mem::replace(&mut self.in_angles, true);
        let result = self.nested(inner);
        self.in_angles = in_angles;
        let value = result?;
        if self.kind() == Kind::Shr {
            self.half_shift = true;
        } else if !self.eat(Kind::Gt) {
            return Err(self.unclosed(opener, Kind::Gt));
        }
        Ok(value)
    }

    pub(super) fn template_arguments(&mut self) -> Parsed<List<TemplateArg>> {
        self.angled(|p| match p.kind() {
            Kind::Shr => Ok(List::EMPTY),
            _ => p.separated(Kind::Gt, Self::template_argument),
        })
    }

    fn template_argument(&mut self) -> Parsed<TemplateArg> {
        if self.starts_type_argument() {
            return Ok(TemplateArg::Type(self.type_name()?));
        }
        let value = self.conditional()?;
        Ok(TemplateArg::Expr(self.pack_expansion(value)))
    }

    /// `template <…>` and the declaration after it.
    pub(super) fn template(&mut self, place: Place) -> Parsed<DeclId> {
        let (start, depth) = (self.span(), self.scopes.depth());
        self.scopes.open(true);
        let parsed = self.template_parameters().and_then(|params| Ok((params, self.declaration(place)?)));
        self.scopes.close_to(depth);
        let (params, decl) = parsed?;
        self.declare_template(decl);
        let span = self.sources.join(start, self.ast[decl].span);
        Ok(self.ast.add(Decl { kind: DeclKind::Template { params, decl }, span }))
    }

    /// Makes a member template's name known to its class.
    fn declare_template(&mut self, decl: DeclId) {
        let DeclKind::Simple { specifiers, base, declarators } = self.ast[decl].kind else { return };
        let (path, kind) = match (self.ast[declarators].first(), self.ast[base].kind) {
            (Some(alias), _) if specifiers.contains(Specifiers::TYPEDEF) => {
                (alias.name, NameKind::TypeTemplate)
            }
            (Some(declarator), _) => (declarator.name, NameKind::ValueTemplate),
            (None, TypeKind::Record(record)) => (self.ast[record].name, NameKind::TypeTemplate),
            (None, _) => return,
        };
        if let Some(name) = path.and_then(|path| self.unqualified(path)) {
            self.scopes.declare(name, kind);
        }
    }

    fn template_parameters(&mut self) -> Parsed<List<TemplateParam>> {
        self.bump();
        self.angled(|p| p.separated(Kind::Gt, Self::template_parameter))
    }

    fn template_parameter(&mut self) -> Parsed<TemplateParam> {
        let is_template = self.at_keyword(Keyword::Template);
        if is_template {
            self.scoped(Self::template_parameters)?;
        }
        let name = 1 + usize::from(self.peek(1) == Kind::Ellipsis);
        let after_name = self.peek(name + usize::from(self.peek(name) == Kind::Ident));
        let is_type = matches!(self.kind(), Kind::Keyword(Keyword::Typename | Keyword::Struct))
            && matches!(after_name, Kind::Comma | Kind::Assign | Kind::Gt | Kind::Shr);
        if !is_type {
            let Param { ident, ty, default, .. } = self.parameter()?;
            let (ty, is_pack) =
                if let TypeKind::PackExpansion(ty) = self.ast[ty].kind { (ty, true) } else { (ty, false) };
            return Ok(TemplateParam {
                ident,
                kind: TemplateParamKind::Value(ty),
                default: default.map(TemplateArg::Expr),
                is_pack,
            });
        }
        self.bump();
        let is_pack = self.eat(Kind::Ellipsis);
        let ident = (self.kind() == Kind::Ident).then(|| self.bump().ident());
        let default = if self.eat(Kind::Assign) { Some(TemplateArg::Type(self.type_name()?)) } else { None };
        let (kind, name_kind) = if is_template {
            (TemplateParamKind::Template, NameKind::TypeTemplate)
        } else {
            (TemplateParamKind::Type, NameKind::Type)
        };
        if let Some(ident) = ident {
            self.scopes.declare(ident.name, name_kind);
        }
        Ok(TemplateParam { ident, kind, default, is_pack })
    }
}
