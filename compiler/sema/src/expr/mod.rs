//! Expressions.

mod assign;
mod call;
mod cast;
pub(crate) mod convert;
mod member;
mod operand;
mod operator;
pub(crate) mod precision;

use kc_diagnostics::Span;
use kc_syntax::Symbol;
use kc_syntax::ast::{self, Designator, Encoding, ExprKind as Syntax, Ident};

pub(crate) use self::operand::{Category, Operand};
use crate::checker::{Checker, with_stack};
use crate::decl::resolve::primitive_type;
use crate::init::Source;
use crate::scope::{Entity, Space};
use crate::{BinaryOp, ExprId, ExprKind, TypeId, codes};

impl Checker<'_> {
    pub fn operand(&mut self, id: ast::ExprId) -> Operand {
        let ast::Expr { kind, span } = self.node(id);
        let literal = match kind {
            Syntax::Int { value, ty } => self.int(value, primitive_type(ty), span),
            Syntax::Float { value, ty } => self.expr(ExprKind::Float(value), primitive_type(ty), span),
            Syntax::Bool(value) => self.int(value.into(), TypeId::BOOL, span),
            Syntax::Nullptr => self.int(0, TypeId::NULL, span),
            Syntax::Char { value, encoding } => {
                let is_int = encoding == Encoding::Plain && (!self.is_cxx || i8::try_from(value).is_err());
                self.int(value as u64, if is_int { TypeId::INT } else { character_type(encoding) }, span)
            }
            Syntax::Name(_) => {
                let source = self.source(id);
                return self.expect_operand(source, span);
            }
            _ => return with_stack(|| self.compound_operand(id)),
        };
        self.rvalue(literal)
    }

    fn compound_operand(&mut self, id: ast::ExprId) -> Operand {
        let ast::Expr { kind, span } = self.node(id);
        match kind {
            Syntax::String { units, encoding } => {
                let place = self.string(&self.nodes(units), character_type(encoding), span);
                self.lvalue(place)
            }
            Syntax::This => match self.this_pointer(span) {
                Some(pointer) => self.rvalue(pointer),
                None => self.fail(codes::WRONG_KIND_OF_NAME, span, "there is no `this` outside a method"),
            },
            Syntax::Path(_) => {
                let source = self.source(id);
                self.expect_operand(source, span)
            }
            Syntax::Unary { op, operand } => {
                let operand = self.operand(operand);
                self.unary_operation(op, operand, span)
            }
            Syntax::Binary { .. } => self.binary_chain(id),
            Syntax::Assign { op, lhs, rhs } => self.assignment(op, lhs, rhs, span),
            Syntax::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise, span)
            }
            Syntax::Call { callee, args } => self.call(callee, args, span),
            Syntax::Index { base, index } => self.subscript(base, index, span),
            Syntax::Member { base, arrow: false, member }
                if let Some(axis) = self.launch_axis(base, member, span) =>
            {
                axis
            }
            Syntax::Member { base, arrow, member } => {
                let object = self.object(base, arrow);
                let entity = self.member_entity(object, member);
                self.member(object, entity, self.last_segment(member).ident, span)
            }
            Syntax::Cast { style, ty, operand } => self.with_type(ty, span, |this, ty| {
                let source = this.source(operand);
                this.cast(source, ty, style, span)
            }),
            Syntax::Construct { ty, args } if let Some(template) = self.bare_template(ty) => {
                self.deduce_class(template, ty, Source::Arguments(args))
            }
            Syntax::CompoundLiteral { ty, init } if let Some(template) = self.bare_template(ty) => {
                self.deduce_class(template, ty, Source::List(init))
            }
            Syntax::Construct { ty, args } => {
                self.with_type(ty, span, |this, ty| this.functional_cast(ty, args, span))
            }
            Syntax::CompoundLiteral { ty, init } => {
                self.with_type(ty, span, |this, ty| this.compound_literal(ty, init, span))
            }
            Syntax::InitList(_) => self.expect_operand(Source::List(id), span),
            Syntax::SizeofExpr(operand) => self.size_of_operand(operand, span),
            Syntax::SizeofType(ty) => self.with_type(ty, span, |this, ty| this.size_of(ty, span)),
            Syntax::Alignof(ty) => self.align_of(ty, span),
            Syntax::Offsetof { ty, member } => {
                self.with_type(ty, span, |this, ty| this.offset_of(ty, member, span))
            }
            Syntax::TypesCompatible(a, b) => {
                let [a, b] = [a, b].map(|ty| self.resolve_type_here(ty).0.unqualified());
                self.int_operand(self.types().compatible(a, b).into(), TypeId::INT, span)
            }
            Syntax::Generic { control, associations } => self.generic(control, associations),
            Syntax::Statements(list) => self.statement_expression(list, span),
            Syntax::Lambda(lambda) => self.lambda(lambda, span),
            Syntax::Fold { op, left, right } => self.fold_expression(op, left, right, span),
            Syntax::PackExpansion(_) => {
                self.fail(codes::WRONG_KIND_OF_NAME, span, "a pack cannot be expanded here")
            }
            Syntax::SizeofPack(name) => match self.find(name, Space::Ordinary) {
                Some(Entity::Pack(pack)) => {
                    self.int_operand(self.scopes.packs[pack].len() as u64, TypeId::UNSIGNED_LONG, span)
                }
                _ => {
                    self.fail(codes::WRONG_KIND_OF_NAME, span, format!("`{}` is not a pack", self.text(name)))
                }
            },
            Syntax::Unsupported(construct) => {
                self.report_unsupported(span, construct);
                self.error_operand(span)
            }
            Syntax::Error => self.error_operand(span),
            Syntax::Int { .. }
            | Syntax::Float { .. }
            | Syntax::Bool(_)
            | Syntax::Nullptr
            | Syntax::Name(_)
            | Syntax::Char { .. } => self.operand(id),
        }
    }

    /// Checks an expression whose destination may give it a meaning: a braced list or an overloaded name.
    pub fn source(&mut self, id: ast::ExprId) -> Source {
        let ast::Expr { kind, span } = self.node(id);
        let (entity, segment) = match kind {
            Syntax::InitList(_) => return Source::List(id),
            Syntax::Name(name) => {
                let ident = Ident { name, span };
                let entity = match self.find(name, Space::Ordinary) {
                    Some(entity) => self.force(entity, ident),
                    None => return Source::Operand(self.undeclared(ident)),
                };
                (entity, ast::Segment { ident, args: None })
            }
            Syntax::Path(path) => (self.lookup_path(path), self.last_segment(path)),
            _ => return Source::Operand(self.operand(id)),
        };
        match entity {
            Entity::Functions(set) => self.function_name(set, segment),
            _ => Source::Operand(self.named(entity, Ident { span, ..segment.ident })),
        }
    }

    fn undeclared(&mut self, ident: Ident) -> Operand {
        if let ("__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__", Some(function)) =
            (self.text(ident.name), self.current_function())
        {
            let units: Vec<u32> = self.program.functions[function].name.bytes().map(u32::from).collect();
            let place = self.string(&units, TypeId::CHAR, ident.span);
            return self.lvalue(place);
        }
        self.report_unknown(None, ident);
        self.error_operand(ident.span)
    }

    /// What a name means as an expression.
    pub fn named(&mut self, entity: Entity, ident: Ident) -> Operand {
        let span = ident.span;
        match entity {
            Entity::Local(local, owner) => self.use_local(local, owner, span),
            Entity::Global(global) if self.variables.broken.contains(&global) => self.error_operand(span),
            Entity::Global(global) => {
                let place = self.global_place(global, span);
                self.variable(place)
            }
            Entity::Constant(value) => {
                let value = self.respan(value, span);
                self.rvalue(value)
            }
            Entity::Part(part) => {
                let (whole, index) = self.scopes.parts[part];
                let whole = self.named(whole, ident);
                match self.types().record(whole.ty) {
                    Some(record) => self.member(whole, Entity::Field(record, index), ident, span),
                    None => {
                        let element = self.nth_part(whole.expr, index.into(), span);
                        self.lvalue(element)
                    }
                }
            }
            Entity::Field(record, _) => {
                let object = self.implicit_object(record, ident);
                self.member(object, entity, ident, span)
            }
            Entity::Functions(set) => {
                let source = self.function_name(set, ast::Segment { ident, args: None });
                self.expect_operand(source, span)
            }
            _ => {
                self.report_wrong_kind(entity, ident, "a value");
                self.error_operand(span)
            }
        }
    }

    /// The operand that a source is when nothing gives it a type.
    pub fn expect_operand(&mut self, source: Source, span: Span) -> Operand {
        match source {
            Source::Operand(operand) => operand,
            Source::Overloads(_, segment) => {
                let message = format!("nothing here says which `{}` is meant", self.text(segment.ident.name));
                self.fail(codes::AMBIGUOUS_CALL, span, message)
            }
            _ => self.fail(codes::INVALID_INITIALIZER, span, "nothing here gives the braced list a type"),
        }
    }

    /// Resolves a type, and evaluates its variable lengths before the expression that `check` makes.
    fn with_type(
        &mut self,
        ty: ast::TypeId,
        span: Span,
        check: impl FnOnce(&mut Self, TypeId) -> Operand,
    ) -> Operand {
        let (ty, lengths) = self.resolve_type_here(ty);
        let operand = check(self, ty);
        Operand { expr: self.sequence(lengths, operand.expr, span), ..operand }
    }

    /// A run of binary operators, whose left operands may nest too deeply to recurse over.
    fn binary_chain(&mut self, mut id: ast::ExprId) -> Operand {
        let mut pending = smallvec::SmallVec::<[_; 4]>::new();
        while let ast::Expr { kind: Syntax::Binary { op, lhs, rhs }, span } = self.node(id) {
            pending.push((op, rhs, span));
            id = lhs;
        }
        let first = self.operand(id);
        pending.into_iter().rev().fold(first, |left, (op, right, span)| {
            let right = self.operand(right);
            self.binary_operation(op, left, right, span)
        })
    }

    /// Checks a condition, and returns it as a `bool`.
    pub fn condition(&mut self, id: ast::ExprId) -> ExprId {
        let operand = self.operand(id);
        self.truth(operand)
    }

    /// Checks an expression that `what` needs to be an integer.
    pub fn integer_value(&mut self, id: ast::ExprId, what: &str) -> Option<ExprId> {
        let operand = self.operand(id);
        let value = self.scalar_value(operand);
        let ty = self.type_of(value);
        if !self.types().is_integer(ty) && !ty.is_error() {
            let message = format!("{what} must be an integer, not `{}`", self.show(ty));
            self.error(codes::MISMATCHED_TYPES, self.span_of(value), message);
        }
        self.types().is_integer(ty).then_some(value)
    }

    fn size_of(&mut self, ty: TypeId, span: Span) -> Operand {
        let object = self.types().without_reference(ty);
        let pointer = self.program.types.pointer_to(object);
        let size = self.stride(pointer, span);
        let size = self.convert(size, TypeId::UNSIGNED_LONG);
        self.rvalue(size)
    }

    /// Only a variable-length array is evaluated (C11 6.5.3.4).
    fn size_of_operand(&mut self, expr: ast::ExprId, span: Span) -> Operand {
        let ty = self.unevaluated(|this| this.operand(expr).ty);
        if self.context.is_unevaluated || !self.types().is_variable_length(ty) {
            return self.size_of(ty, span);
        }
        let operand = self.operand(expr);
        let (effects, size) = (self.discard(operand), self.size_of(operand.ty, span));
        Operand { expr: self.sequence(vec![effects], size.expr, span), ..size }
    }

    fn align_of(&mut self, written: ast::TypeId, span: Span) -> Operand {
        let (ty, place) = match self.node(written).kind {
            ast::TypeKind::Typeof(expr) => {
                let operand = self.unevaluated(|this| this.operand(expr));
                (operand.ty, Some(self.program.exprs[operand.expr].kind))
            }
            _ => (self.resolve_type_here(written).0, None),
        };
        let ty = self.types().without_reference(ty);
        let element = self.types().innermost(ty);
        if !element.is_void() && !self.require_complete(element, span) {
            return self.error_operand(span);
        }
        let align = match place {
            Some(ExprKind::Local(local)) => self.program.locals[local].align,
            Some(ExprKind::Global(global)) => self.program.globals[global].align,
            _ => self.written_align(written, ty),
        };
        self.int_operand(align.into(), TypeId::UNSIGNED_LONG, span)
    }

    fn offset_of(&mut self, ty: TypeId, path: ast::List<Designator>, span: Span) -> Operand {
        let pointer = self.program.types.pointer_to(ty);
        let null = self.int(0, pointer, span);
        let mut object = self.pointed_to(null, span);
        let mut offset = self.int(0, TypeId::LONG, span);
        for designator in self.nodes(path) {
            let (ty, bytes) = match designator {
                Designator::Field(ident) => {
                    let entity = self.member_named(object, ast::Segment { ident, args: None });
                    let member = self.member(object, entity, ident, span);
                    let address = self.address(member);
                    let address = self.convert(address, TypeId::LONG);
                    (member.ty, self.constant(address, "the offset of a member"))
                }
                Designator::Index(index) | Designator::Range(index, _) => {
                    let Some((element, _)) = self.types().array(object.ty) else {
                        return self.mismatch(object, span, "only an array can be indexed here, not");
                    };
                    let index =
                        self.integer_value(index, "an index").map(|index| self.convert(index, TypeId::LONG));
                    let stride = self.size(element, span);
                    (element, index.map(|index| self.binary(BinaryOp::Multiply, index, stride, span)))
                }
            };
            let Some(bytes) = bytes else { return self.error_operand(span) };
            offset = self.binary(BinaryOp::Add, offset, bytes, span);
            let pointer = self.program.types.pointer_to(ty);
            let null = self.int(0, pointer, span);
            object = self.pointed_to(null, span);
        }
        let offset = self.convert(offset, TypeId::UNSIGNED_LONG);
        self.rvalue(offset)
    }

    fn generic(&mut self, control: ast::ExprId, associations: ast::List<ast::Association>) -> Operand {
        let (ty, span) = (self.unevaluated(|this| this.operand(control).ty), self.node(control).span);
        let ty = self.program.types.decay(ty);
        let associations = self.nodes(associations);
        let matching = associations.iter().find(|association| {
            let candidate = association.ty.map(|candidate| self.resolve_type_here(candidate).0);
            candidate.is_some_and(|candidate| self.types().compatible(ty, candidate))
        });
        match matching.or(associations.iter().find(|association| association.ty.is_none())) {
            _ if ty.is_error() => self.error_operand(span),
            Some(association) => self.operand(association.value),
            None => self.fail(
                codes::NO_ASSOCIATION,
                span,
                format!("`_Generic` has no association for `{}`", self.show(ty)),
            ),
        }
    }

    /// The name `operator+`, for `+`.
    pub fn operator_name(&mut self, spelling: &str) -> Symbol {
        self.unit.names.intern(&format!("operator{spelling}"))
    }
}

fn character_type(encoding: Encoding) -> TypeId {
    match encoding {
        Encoding::Plain => TypeId::CHAR,
        Encoding::Utf16 => TypeId::UNSIGNED_SHORT,
        Encoding::Utf32 => TypeId::UNSIGNED_INT,
        Encoding::Wide => TypeId::INT,
    }
}
