//! Structs, classes and unions. One is laid out only when its size or a member is needed, so that merely
//! pointing to it costs nothing and cannot run into a cycle.

use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::Symbol;
use kc_syntax::ast::{self, DeclKind, Ident, RecordKind, Specifiers, TypeKind};

use super::resolve::Attributes;
use crate::checker::Checker;
use crate::cxx::special::Traits;
use crate::cxx::template::Instance;
use crate::layout::{RecordLayout, unit_for};
use crate::report::FailureId;
use crate::scope::{Entity, ScopeId, ScopeKind, Space, Tag};
use crate::{Field, Layout, Length, Record, RecordId, Type, TypeId, codes, limits};

/// What checking knows of a record besides its layout.
pub(crate) struct Class {
    /// Its tag.
    pub ident: Option<Ident>,
    /// The scope that declares it.
    pub home: ScopeId,
    /// Its braces, and the scope that they are in. An instance finds its own when it is completed.
    definition: Option<(ast::RecordId, ScopeId)>,
    pub instance: Option<Instance>,
    /// Holds its members, from the moment that its definition is opened.
    pub scope: Option<ScopeId>,
    /// Holds the functions that it defines as friends.
    pub friends: Option<ScopeId>,
    /// Its direct and indirect bases, each with its offset.
    pub bases: Vec<(RecordId, u64)>,
    /// Those among them that depend on a template's parameter.
    pub dependent_bases: Vec<RecordId>,
    /// How many of its first fields are its direct bases.
    pub base_count: usize,
    /// For each field, the `= value` that it is declared with.
    pub defaults: Vec<Option<ast::ExprId>>,
    /// Whether it has a `const` member, at any depth.
    pub has_const: bool,
    /// The names of its `mutable` fields.
    pub mutable: Vec<Symbol>,
    /// The bytes that it takes as a base class.
    base_size: u64,
    /// The base whose constructors it inherits, by `using`.
    pub inherits_from: Option<TypeId>,
    /// Whether it says `T() = default`.
    pub has_defaulted_constructor: bool,
    pub traits: Option<Traits>,
    is_started: bool,
    failure: Option<FailureId>,
}

impl Class {
    pub fn is_defined(&self) -> bool {
        self.definition.is_some()
    }
}

/// A record whose fields are being placed.
struct Builder {
    record: RecordId,
    layout: RecordLayout,
    attributes: Attributes,
    /// Each bit-field's index, first bit and width. Its unit depends on the size of the whole.
    bit_fields: Vec<(usize, u64, u32)>,
}

impl Checker<'_> {
    pub fn new_record(
        &mut self,
        name: String,
        ident: Option<Ident>,
        is_union: bool,
        home: ScopeId,
    ) -> RecordId {
        self.program.types.records.push(Record { name, is_union, fields: Vec::new(), layout: None });
        self.classes.push(Class {
            ident,
            home,
            definition: None,
            instance: None,
            scope: None,
            friends: None,
            bases: Vec::new(),
            dependent_bases: Vec::new(),
            base_count: 0,
            defaults: Vec::new(),
            has_const: false,
            mutable: Vec::new(),
            base_size: 0,
            inherits_from: None,
            has_defaulted_constructor: false,
            traits: None,
            is_started: false,
            failure: None,
        })
    }

    pub fn record_type(&mut self, record: RecordId) -> TypeId {
        self.program.types.intern(Type::Record(record))
    }

    /// The scope that a tag declared here belongs to.
    pub fn tag_scope(&self) -> ScopeId {
        let holds_tags = |&scope: &ScopeId| match self.scopes[scope].kind {
            ScopeKind::Prototype | ScopeKind::Template | ScopeKind::Members => false,
            ScopeKind::Namespace(_) | ScopeKind::Class(_) | ScopeKind::Block => true,
        };
        self.scopes.chain(self.context.scope).find(holds_tags).unwrap_or(self.context.scope)
    }

    /// The type that a `struct` or `union` specifier names or defines.
    pub fn resolve_record(&mut self, id: ast::RecordId) -> TypeId {
        let node = self.node(id);
        let Some(path) = node.name.filter(|_| node.members.is_none()) else {
            return self.declare_record(id, None);
        };
        let segment = self.last_segment(path);
        let found = match (path.segments.len(), segment.args) {
            (1, None) => self.find(segment.ident.name, Space::Tag),
            _ => Some(self.lookup_path(path)),
        };
        match found.map(|entity| self.force(entity, segment.ident)) {
            Some(entity) => self.expect_type(entity, segment.ident),
            None => {
                let is_class = |scope: &ScopeId| matches!(self.scopes[*scope].kind, ScopeKind::Class(_));
                let scope = self.scopes.chain(self.tag_scope()).find(|scope| !is_class(scope));
                self.in_scope(scope.unwrap_or(self.context.scope), |this| this.declare_record(id, None))
            }
        }
    }

    /// Declares a tag in the present scope, with its definition if it has one.
    pub fn declare_record(&mut self, id: ast::RecordId, alias: Option<Symbol>) -> TypeId {
        let (node, here) = (self.node(id), self.tag_scope());
        if let Some(&ty) = self.scopes.tags.get(&(here, Tag::Record(id))) {
            return ty;
        }
        let scope = node.name.and_then(|path| self.declared_in(path)).unwrap_or(here);
        let tag = node.name.map(|path| self.last_segment(path).ident);
        let is_union = node.kind == RecordKind::Union;
        let earlier = tag.and_then(|tag| self.scopes.get(scope, tag.name, Space::Tag));
        let reusable = earlier.and_then(|(entity, _)| match entity {
            Entity::Type(ty) => self.types().record(ty),
            _ => None,
        });
        let record = match reusable {
            Some(record) if node.members.is_none() || !self.classes[record].is_defined() => record,
            _ => {
                let keyword = if is_union { "union" } else { "struct" };
                let name = match (tag, alias) {
                    (Some(tag), _) if !self.is_cxx => format!("{keyword} {}", self.text(tag.name)),
                    (Some(Ident { name, .. }), _) | (None, Some(name)) => self.text(name).to_owned(),
                    (None, None) => format!("(unnamed {keyword})"),
                };
                self.new_record(name, tag, is_union, scope)
            }
        };
        let ty = self.record_type(record);
        if let Some(tag) = tag {
            self.in_scope(scope, |this| this.define(tag, Space::Tag, Entity::Type(ty)));
        }
        self.scopes.tags.insert((here, Tag::Record(id)), ty);
        if node.members.is_some() {
            self.program.types.records[record].is_union = is_union;
            self.classes[record].definition = Some((id, scope));
            match (self.scopes[self.context.scope].kind, self.scopes[scope].item) {
                (ScopeKind::Namespace(_), Some(item)) => {
                    self.scopes.records.entry(item).or_insert(record);
                }
                (ScopeKind::Class(_), _) => {}
                _ => _ = self.open_class(record, node.span),
            }
        }
        ty
    }

    /// Whether a type has a size, which is an error if not.
    pub fn require_complete(&mut self, ty: TypeId, span: Span) -> bool {
        let is_complete = match self.kind(ty) {
            Type::Error => return false,
            Type::Record(record) if !self.open_class(record, span) => return false,
            Type::Record(record) => self.types()[record].layout.is_some(),
            Type::Void | Type::Function(_) | Type::Array(_, Length::Unknown) => false,
            _ => true,
        };
        if !is_complete {
            let (code, message) = match self.kind(ty) {
                Type::Record(_) => (codes::CIRCULAR, "is needed whole inside its own definition"),
                _ => (codes::INCOMPLETE_TYPE, "has no size"),
            };
            self.error(code, span, format!("`{}` {message}", self.show(ty)));
        }
        is_complete
    }

    /// Whether a record's members can be looked up, which is an error if not.
    pub fn open_class(&mut self, record: RecordId, span: Span) -> bool {
        self.complete_class(record);
        let Class { scope, failure, ident, .. } = self.classes[record];
        self.replay(failure);
        if scope.is_none() && failure.is_none() {
            let message = format!("`{}` is declared but never defined", self.types()[record].name);
            let error = Diagnostic::error(codes::INCOMPLETE_TYPE, span, message);
            self.report(error.with_label(ident.map_or(span, |ident| ident.span), "declared here"));
        }
        scope.is_some()
    }

    /// Checks a record's definition, if it has one and that is yet to be done.
    pub fn complete_class(&mut self, record: RecordId) {
        let class = &mut self.classes[record];
        if class.definition.is_none() && class.instance.is_none()
            || std::mem::replace(&mut class.is_started, true)
        {
            return;
        }
        let (definition, span) = (class.definition, class.ident.map_or(Span::NONE, |ident| ident.span));
        let define = |this: &mut Self| {
            if let Some((id, scope)) = definition.or_else(|| this.instance_definition(record)) {
                this.define_class(record, id, scope);
            }
        };
        let ((), failure) = self.attempt(|this| match definition {
            Some(_) => define(this),
            None => _ = this.nested(span, define),
        });
        self.classes[record].failure = failure;
    }

    fn define_class(&mut self, record: RecordId, id: ast::RecordId, outer: ScopeId) {
        let node = self.node(id);
        let scope = self.scopes.open(outer, ScopeKind::Class(record));
        self.classes[record].scope = Some(scope);
        let members = self.nodes(node.members.unwrap_or_default());
        // C's members are not in scope in their own struct.
        let inside = if self.is_cxx { scope } else { self.scopes.open(outer, ScopeKind::Members) };
        self.elsewhere(inside, |this| {
            let (layout, attributes) =
                (RecordLayout::new(node.kind == RecordKind::Union), this.attributes(node.attributes));
            let mut builder = Builder { record, layout, attributes, bit_fields: Vec::new() };
            this.nodes(node.bases).into_iter().for_each(|base| this.add_base(&mut builder, base));
            if let Some(tag) = this.classes[record].ident.filter(|_| this.is_cxx) {
                let ty = this.record_type(record);
                this.scopes.bind(scope, tag, Space::Tag, Entity::Type(ty));
            }
            members.iter().for_each(|&member| this.add_member(&mut builder, member));
            this.finish_class(builder, node.span);
            for &member in &members {
                if let DeclKind::StaticAssert { condition, message } = this.node(member).kind {
                    this.check_static_assert(condition, message);
                }
            }
            if this.is_cxx {
                this.declare_outside_members(record);
            }
        });
    }

    fn add_base(&mut self, builder: &mut Builder, written: ast::TypeId) {
        let uses = self.templates.parameter_uses;
        let (ty, span) = (self.resolve_type(written).unqualified(), self.node(written).span);
        let is_dependent =
            self.templates.parameter_uses != uses && self.scopes[self.context.scope].is_generic;
        let Some(base) = self.types().record(ty) else {
            if !ty.is_error() {
                self.invalid(span, format!("`{}` is not a class, so it cannot be a base", self.show(ty)));
            }
            return;
        };
        if !self.require_complete(ty, span) {
            return;
        }
        let offset = match self.classes[base].base_size {
            0 => 0,
            size => builder.layout.member(Layout { size, align: self.types().align(ty) }),
        };
        let inherited =
            self.classes[base].bases.clone().into_iter().map(|(base, inner)| (base, offset + inner));
        let class = &mut self.classes[builder.record];
        let known = class.bases.clone();
        class.bases.push((base, offset));
        class.bases.extend(inherited.filter(|&(base, _)| known.iter().all(|&(other, _)| other != base)));
        class
            .dependent_bases
            .extend(class.bases[known.len()..].iter().filter(|_| is_dependent).map(|base| base.0));
        class.base_count += 1;
        self.push_field(builder.record, Field { name: None, span, ty, offset, bits: None }, None);
    }

    fn add_member(&mut self, builder: &mut Builder, member: ast::DeclId) {
        let ast::Decl { kind, span } = self.node(member);
        let DeclKind::Simple { specifiers, base, declarators } = kind else {
            return self.declare(member, None);
        };
        if specifiers.contains(Specifiers::VIRTUAL) {
            self.unsupported(span, "a class with virtual functions");
        }
        if specifiers.intersects(Specifiers::TYPEDEF | Specifiers::STATIC | Specifiers::FRIEND) {
            return self.declare(member, None);
        }
        self.declare_tag(base, specifiers, declarators);
        self.anonymous_member(member).into_iter().for_each(|anonymous| self.add_field(builder, anonymous));
        for declarator in self.nodes(declarators) {
            match (declarator.name, self.node(declarator.ty).kind) {
                (Some(path), TypeKind::Function { .. }) if self.is_cxx => {
                    let (scope, ident) = (self.context.scope, self.last_segment(path).ident);
                    self.declare_function(
                        scope,
                        super::Declaration { scope, ident, specifiers, declarator, template: None },
                    );
                }
                (name, _) => {
                    let mutable = name
                        .filter(|_| specifiers.contains(Specifiers::MUTABLE))
                        .map(|path| self.last_segment(path).ident.name);
                    self.classes[builder.record].mutable.extend(mutable);
                    self.add_field(builder, declarator);
                }
            }
        }
    }

    /// The declarator that `struct { … };` or `union { … };` implies.
    pub fn anonymous_member(&self, decl: ast::DeclId) -> Option<ast::Declarator> {
        let ast::Decl { kind: DeclKind::Simple { base, declarators, .. }, span } = self.node(decl) else {
            return None;
        };
        let TypeKind::Record(record) = self.node(base).kind else { return None };
        (declarators.is_empty() && self.node(record).name.is_none())
            .then(|| super::implied_declarator(base, span))
    }

    fn add_field(&mut self, builder: &mut Builder, declarator: ast::Declarator) {
        let ast::Declarator { name, span, .. } = declarator;
        let name = name.map(|path| self.last_segment(path).ident.name);
        let mut ty = self.resolve_type(declarator.ty);
        let is_flexible = matches!(self.kind(ty), Type::Array(_, Length::Unknown));
        if !is_flexible && !self.require_complete(ty, span) {
            ty = TypeId::ERROR;
        }
        let record = &self.types()[builder.record];
        if let Some(last) = record.fields.last().filter(|_| !record.is_union)
            && let Type::Array(_, Length::Unknown) = self.kind(last.ty)
        {
            self.invalid(last.span, "only the last member can be an array without a length");
        }
        let own = self.attributes(declarator.attributes);
        let is_packed = own.is_packed || builder.attributes.is_packed;
        let natural = if is_packed { 1 } else { self.written_align(declarator.ty, ty) }.max(own.align);
        let align = builder.attributes.max_field_align.map_or(natural, |most| natural.min(most));
        let size = self.types().size(ty).unwrap_or(0);
        let mut field = Field { name, span, ty, offset: 0, bits: None };
        if let Some(width) = declarator.bit_width {
            let width = self.bit_width(width, ty, name.is_some());
            let is_tight = is_packed || builder.attributes.max_field_align.is_some();
            let first = builder.layout.bit_field(size.max(1) as u32, width, is_tight);
            if name.is_none() {
                return;
            }
            builder.layout.align_to(align);
            builder.bit_fields.push((self.types()[builder.record].fields.len(), first, width));
        } else if builder.layout.size() + size >= limits::TYPE_BYTES {
            self.error(codes::LIMIT, span, "the struct is too large");
        } else {
            field.offset = builder.layout.member(Layout { size, align });
        }
        let default = if let ast::Initializer::Value(value) = declarator.init { Some(value) } else { None };
        self.push_field(builder.record, field, default);
    }

    fn bit_width(&mut self, width: ast::ExprId, ty: TypeId, is_named: bool) -> u32 {
        let span = self.node(width).span;
        let most = if ty.unqualified() == TypeId::BOOL && !self.is_cxx {
            Some(1)
        } else {
            self.types().integer(ty).map(|kind| kind.bits())
        };
        match (self.integer_constant(width, "a bit-field's width"), most) {
            (Some((width, _)), Some(most)) if (i128::from(is_named)..=most.into()).contains(&width) => {
                return width as u32;
            }
            (Some((width, _)), Some(_)) => {
                self.invalid(
                    span,
                    format!("a bit-field of type `{}` cannot have {width} bits", self.show(ty)),
                );
            }
            (_, None) if !ty.is_error() => {
                self.invalid(span, format!("a bit-field must be an integer, not `{}`", self.show(ty)));
            }
            _ => {}
        }
        1
    }

    /// Adds a field, and binds its name, or the names of its members if it is anonymous.
    pub fn push_field(&mut self, record: RecordId, field: Field, default: Option<ast::ExprId>) {
        let index = self.types()[record].fields.len();
        self.program.types.records[record].fields.push(field);
        self.classes[record].defaults.push(default);
        self.classes[record].has_const |= self.holds_const(field.ty);
        let Some(scope) = self.classes[record].scope.filter(|_| index >= self.classes[record].base_count)
        else {
            return;
        };
        let mut fields: smallvec::SmallVec<[Field; 4]> = smallvec::smallvec![field];
        while let Some(Field { name, span, ty, .. }) = fields.pop() {
            match (name, self.types().record(ty)) {
                (Some(name), _) => self.in_scope(scope, |this| {
                    this.define(Ident { name, span }, Space::Ordinary, Entity::Field(record, index as u32));
                }),
                (None, Some(inner)) => fields.extend(self.types()[inner].fields.iter().rev().copied()),
                (None, None) => {}
            }
        }
    }

    fn finish_class(&mut self, builder: Builder, span: Span) {
        let record = builder.record;
        let layout = builder.layout.finish(builder.attributes.align, self.is_cxx.into());
        for (index, first, width) in builder.bit_fields {
            let field = &mut self.program.types.records[record].fields[index];
            match unit_for(first, width, layout.size) {
                Some((offset, unit, bits)) => (field.offset, field.bits) = (offset, Some((unit, bits))),
                None => self.unsupported(span, "a packed bit-field that spans nine bytes"),
            }
        }
        self.program.types.records[record].layout = Some(layout);
        // Itanium C++ ABI 2.4: a derived class reuses the padding at the end of a base that is not plain data.
        let class = &self.classes[record];
        let has_constructor =
            class.scope.and_then(|s| self.scopes.get(s, Symbol::CONSTRUCTOR, Space::Ordinary));
        let is_plain =
            class.bases.is_empty() && has_constructor.is_none() && class.defaults.iter().all(Option::is_none);
        let used = builder.layout.size();
        self.classes[record].base_size = if is_plain && used > 0 { layout.size } else { used };
    }

    /// Whether any part of an object is `const`.
    pub fn holds_const(&self, ty: TypeId) -> bool {
        let record = self.types().record(self.types().innermost(ty));
        ty.is_const() || record.is_some_and(|record| self.classes[record].has_const)
    }

    /// Whether a type is a C++ class without data.
    pub fn is_empty_class(&self, ty: TypeId) -> bool {
        let is_empty = |record| self.classes[record].is_started && self.classes[record].base_size == 0;
        self.is_cxx && self.types().record(ty).is_some_and(is_empty)
    }

    /// Where `base` lies in `derived`, if it is that class or one of its bases.
    pub fn base_offset(&mut self, derived: RecordId, base: RecordId) -> Option<u64> {
        if derived == base {
            return Some(0);
        }
        self.complete_class(derived);
        self.classes[derived].bases.iter().find(|&&(other, _)| other == base).map(|&(_, offset)| offset)
    }

    /// The fields that lead from a record to its member `name`, which is in the one with this index.
    pub fn field_path(
        &mut self,
        record: RecordId,
        index: u32,
        name: Symbol,
    ) -> smallvec::SmallVec<[(usize, Field); 2]> {
        let mut path = smallvec::SmallVec::new();
        let mut next = Some(Entity::Field(record, index));
        while let Some(Entity::Field(record, index)) = next {
            let field = self.types()[record].fields[index as usize];
            path.push((index as usize, field));
            let anonymous = self.types().record(field.ty).filter(|_| field.name.is_none());
            next = anonymous.and_then(|inner| self.find_member(inner, name, Space::Ordinary));
        }
        path
    }
}
