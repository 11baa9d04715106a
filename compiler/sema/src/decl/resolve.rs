//! Turns types as they are written into interned types.

use kc_diagnostics::Span;
use kc_syntax::ast::{self, Attribute, Primitive, TypeKind};

use crate::checker::{Checker, with_stack};
use crate::expr::Category;
use crate::scope::{Entity, ScopeKind, Space};
use crate::types::Qualifiers;
use crate::{FunctionId, Length, Parameter, Signature, Type, TypeId, codes, limits};

/// What a declaration's attributes ask of its layout.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attributes {
    /// The least alignment, or 0.
    pub align: u32,
    pub is_packed: bool,
    pub max_field_align: Option<u32>,
}

impl Checker<'_> {
    pub fn resolve_type(&mut self, id: ast::TypeId) -> TypeId {
        let ast::Type { kind, qualifiers, span } = self.node(id);
        let ty = match kind {
            TypeKind::Primitive(primitive) => primitive_type(primitive),
            _ => with_stack(|| self.resolve_derived(id)),
        };
        if qualifiers.contains(ast::Qualifiers::ATOMIC) {
            self.unsupported(span, "`_Atomic`");
        }
        match (kind, self.kind(ty)) {
            // These qualifiers are those of a decayed parameter or of `this`.
            (TypeKind::Array { .. }, _) | (_, Type::Function(_)) => ty,
            (_, Type::Error | Type::Reference(_) | Type::RvalueReference(_)) => ty,
            _ => ty.with(qualifiers.into()),
        }
    }

    fn resolve_derived(&mut self, id: ast::TypeId) -> TypeId {
        let ast::Type { kind, span, .. } = self.node(id);
        match kind {
            TypeKind::Error => TypeId::ERROR,
            TypeKind::Primitive(primitive) => primitive_type(primitive),
            TypeKind::Named(path) => {
                let entity = self.lookup_path(path);
                self.expect_type(entity, self.last_segment(path).ident)
            }
            TypeKind::Record(record) => self.resolve_record(record),
            TypeKind::Enum(enumeration) => self.resolve_enum(enumeration, None),
            TypeKind::Typeof(expr) => self.unevaluated(|this| this.operand(expr).ty),
            TypeKind::Decltype(expr) => self.unevaluated(|this| this.declared_type(expr)),
            TypeKind::Auto => {
                self.context.auto.unwrap_or_else(|| self.invalid(span, "nothing here gives `auto` a type"))
            }
            TypeKind::Pointer(to) => match self.resolve_type(to) {
                to if self.types().referent(to).is_some() => {
                    self.invalid(span, "a pointer cannot point to a reference")
                }
                to => self.program.types.pointer_to(to),
            },
            TypeKind::Reference { to, rvalue } => match self.resolve_type(to) {
                to if to.is_void() => self.invalid(span, "a reference cannot refer to `void`"),
                to => self.program.types.reference_to(to, rvalue),
            },
            TypeKind::Array { element, len } => self.resolve_array(element, len, span),
            TypeKind::Function { result, params, variadic, prototype } => self.in_prototype(|this| {
                let parameters = this.declare_parameters(params, None);
                let result = this.resolve_result(result);
                this.function_type(result, None, &parameters, variadic || !prototype && params.is_empty())
            }),
            TypeKind::PackExpansion(_) => self.invalid(span, "a pack cannot be expanded here"),
            TypeKind::Unsupported(construct) => {
                self.report_unsupported(span, construct);
                TypeId::ERROR
            }
        }
    }

    pub fn invalid(&mut self, span: Span, message: impl Into<String>) -> TypeId {
        self.error(codes::INVALID_TYPE, span, message);
        TypeId::ERROR
    }

    /// `decltype`: the declared type of a name, or else the type of the expression with its category.
    fn declared_type(&mut self, expr: ast::ExprId) -> TypeId {
        let operand = self.operand(expr);
        let is_name = matches!(
            self.node(expr).kind,
            ast::ExprKind::Name(_) | ast::ExprKind::Path(_) | ast::ExprKind::Member { .. }
        );
        match (operand.category, self.program.exprs[operand.expr].kind) {
            (_, crate::ExprKind::Deref(reference)) if is_name => match self.type_of(reference) {
                ty if self.types().referent(ty).is_some() => ty,
                _ => operand.ty,
            },
            (Category::Value, _) => operand.ty,
            _ if is_name => operand.ty,
            (category, _) => self.program.types.reference_to(operand.ty, category == Category::Expiring),
        }
    }

    fn resolve_array(&mut self, element: ast::TypeId, length: Option<ast::ExprId>, span: Span) -> TypeId {
        let element = self.resolve_type(element);
        let length = match length {
            Some(length) => self.resolve_length(length),
            None => Some(Length::Unknown),
        };
        if self.types().is_function(element) || self.types().referent(element).is_some() {
            return self.invalid(span, format!("an array cannot hold `{}`", self.show(element)));
        }
        // `[*]` comes without a length, and only a prototype may have it.
        let is_lenient = self.scopes[self.context.scope].kind == ScopeKind::Prototype;
        let checked = if is_lenient { self.types().innermost(element) } else { element };
        let Some(length) = length.filter(|_| self.require_complete(checked, span)) else {
            return TypeId::ERROR;
        };
        if let (Length::Fixed(length), Some(size)) = (length, self.types().size(element))
            && size.max(1).saturating_mul(length) >= limits::TYPE_BYTES
        {
            self.error(codes::LIMIT, span, "the array is too large");
            return TypeId::ERROR;
        }
        self.program.types.array_of(element, length)
    }

    fn resolve_length(&mut self, expr: ast::ExprId) -> Option<Length> {
        const WHAT: &str = "the length of this array";
        let value = self.integer_value(expr, WHAT)?;
        let span = self.span_of(value);
        let may_vary =
            self.context.frame.is_some() || self.scopes[self.context.scope].kind == ScopeKind::Prototype;
        let literal = if may_vary { self.try_constant(value) } else { Some(self.constant(value, WHAT)?) };
        let Some(literal) = literal else {
            let (value, local) =
                (self.convert(value, TypeId::LONG), self.new_local(None, TypeId::LONG, span));
            self.program.locals[local].length = Some(value);
            let place = self.local_place(local, span);
            let assignment = self.assign(place, value, span);
            self.context.lengths.push(assignment);
            return Some(Length::Variable(local));
        };
        let length = self.exact_value(literal)?;
        if length < 0 {
            self.invalid(span, format!("an array cannot have {length} elements"));
        }
        length.try_into().ok().map(Length::Fixed)
    }

    /// Resolves a type inside an expression, and returns what must run before that.
    pub fn resolve_type_here(&mut self, id: ast::TypeId) -> (TypeId, Vec<crate::ExprId>) {
        let mark = self.context.lengths.len();
        let ty = self.resolve_type(id);
        (ty, self.context.lengths.split_off(mark))
    }

    /// Runs `work` in the scope of a function type's parameters, whose lengths are never evaluated.
    pub fn in_prototype<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.context.lengths.len();
        let result = self.in_new_scope(ScopeKind::Prototype, work);
        self.context.lengths.truncate(mark);
        result
    }

    pub fn resolve_result(&mut self, id: ast::TypeId) -> TypeId {
        let ty = self.resolve_type(id);
        match self.kind(ty) {
            Type::Array(..) | Type::Function(_) => {
                self.invalid(self.node(id).span, format!("a function cannot return `{}`", self.show(ty)))
            }
            _ => ty.unqualified(),
        }
    }

    pub fn function_type(
        &mut self,
        result: TypeId,
        this: Option<TypeId>,
        parameters: &[Parameter],
        is_variadic: bool,
    ) -> TypeId {
        let declared =
            parameters.iter().map(|parameter| self.program.locals[parameter.local].ty.unqualified());
        let parameters = this.into_iter().chain(declared).collect();
        self.program.types.function(Signature { result, parameters, is_variadic })
    }

    /// Makes a local for each parameter, in the present scope.
    pub fn declare_parameters(
        &mut self,
        list: ast::List<ast::Param>,
        owner: Option<FunctionId>,
    ) -> Vec<Parameter> {
        let mut parameters = Vec::with_capacity(list.len());
        for index in 0..list.len() {
            let (param, first) = (self.unit.ast[list][index], parameters.len());
            let entity = if let TypeKind::PackExpansion(pattern) = self.node(param.ty).kind {
                parameters.extend(self.expand(param.span, |this| this.new_parameter(param, pattern)));
                let elements = parameters[first..].iter().map(|p: &Parameter| Entity::Local(p.local, owner));
                Entity::Pack(self.scopes.packs.push(elements.collect()))
            } else {
                let auto = self.auto_parameter(index, param.ty);
                parameters.push(self.with_auto(auto, |this| this.new_parameter(param, param.ty)));
                Entity::Local(parameters[first].local, owner)
            };
            if let Some(ident) = param.ident {
                self.define(ident, Space::Ordinary, entity);
            }
        }
        parameters
    }

    fn new_parameter(&mut self, param: ast::Param, ty: ast::TypeId) -> Parameter {
        let declared = match self.resolve_type(ty) {
            ty if ty.is_void() => self.invalid(param.span, "a parameter cannot be `void`"),
            ty => ty,
        };
        let adjusted = match (self.kind(declared), self.node(ty)) {
            (Type::Array(..), ast::Type { kind: TypeKind::Array { .. }, qualifiers, .. }) => {
                self.program.types.decay(declared).with(qualifiers.into())
            }
            (Type::Array(..) | Type::Function(_), _) => self.program.types.decay(declared),
            _ => declared,
        };
        let span = param.ident.map_or(param.span, |ident| ident.span);
        let is_restrict = self.node(ty).qualifiers.contains(ast::Qualifiers::RESTRICT)
            && self.types().target(adjusted).is_some();
        Parameter { local: self.new_local(param.ident, adjusted, span), declared, is_restrict }
    }

    pub fn with_auto<T>(&mut self, auto: Option<TypeId>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context.auto, auto);
        let result = work(self);
        self.context.auto = outer;
        result
    }

    /// Whether a declarator's type derives from `auto`.
    pub fn has_auto(&self, mut ty: ast::TypeId) -> bool {
        loop {
            match self.node(ty).kind {
                TypeKind::Pointer(to) | TypeKind::Reference { to, .. } => ty = to,
                kind => return matches!(kind, TypeKind::Auto),
            }
        }
    }

    pub fn attributes(&mut self, list: ast::List<Attribute>) -> Attributes {
        let mut attributes = Attributes::default();
        for index in 0..list.len() {
            match self.unit.ast[list][index] {
                Attribute::Aligned(expr) => match self.integer_constant(expr, "an alignment") {
                    Some((align @ 1..=0x1000_0000, _)) if (align as u32).is_power_of_two() => {
                        attributes.align = attributes.align.max(align as u32);
                    }
                    Some((0, _)) | None => {}
                    Some((align, _)) => {
                        self.invalid(
                            self.node(expr).span,
                            format!("the alignment {align} is not a small power of two"),
                        );
                    }
                },
                Attribute::Packed => attributes.is_packed = true,
                Attribute::MaxFieldAlign(align) => attributes.max_field_align = Some(align.max(1)),
                Attribute::Unsupported(ident) => {
                    self.unsupported(ident.span, &format!("the attribute `{}`", self.text(ident.name)));
                }
                Attribute::LaunchBounds(_) | Attribute::LinkName(_) => {}
            }
        }
        attributes
    }
}

impl From<ast::Qualifiers> for Qualifiers {
    fn from(written: ast::Qualifiers) -> Self {
        let pick = |flag, qualifier| if written.contains(flag) { qualifier } else { Qualifiers::NONE };
        pick(ast::Qualifiers::CONST, Qualifiers::CONST)
            .union(pick(ast::Qualifiers::VOLATILE, Qualifiers::VOLATILE))
    }
}

pub(crate) fn primitive_type(primitive: Primitive) -> TypeId {
    match primitive {
        Primitive::Void => TypeId::VOID,
        Primitive::Bool => TypeId::BOOL,
        Primitive::Char => TypeId::CHAR,
        Primitive::SignedChar => TypeId::SIGNED_CHAR,
        Primitive::UnsignedChar => TypeId::UNSIGNED_CHAR,
        Primitive::Short => TypeId::SHORT,
        Primitive::UnsignedShort => TypeId::UNSIGNED_SHORT,
        Primitive::Int => TypeId::INT,
        Primitive::UnsignedInt => TypeId::UNSIGNED_INT,
        Primitive::Long => TypeId::LONG,
        Primitive::UnsignedLong => TypeId::UNSIGNED_LONG,
        Primitive::LongLong => TypeId::LONG_LONG,
        Primitive::UnsignedLongLong => TypeId::UNSIGNED_LONG_LONG,
        Primitive::Float16 => TypeId::HALF,
        Primitive::Float => TypeId::FLOAT,
        Primitive::Double => TypeId::DOUBLE,
        Primitive::LongDouble => TypeId::LONG_DOUBLE,
    }
}
