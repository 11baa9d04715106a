//! Typedefs and variables of static storage, each checked when something first names it.

use cranelift_entity::PrimaryMap;
use kc_diagnostics::{Diagnostic, Span};
use kc_syntax::Symbol;
use kc_syntax::ast::{self, Attribute, Ident, Specifiers};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Declaration;
use super::launch::LaunchVariables;
use crate::checker::Checker;
use crate::init::Source;
use crate::report::FailureId;
use crate::scope::{Entity, ScopeKind, Space};
use crate::tree::ids;
use crate::types::Qualifiers;
use crate::{ExprId, ExprKind, Global, GlobalId, Length, LocalId, Storage, Type, TypeId, codes};

ids! {
    /// A typedef or a static variable, checked or not.
    DeferredId;
}

#[derive(Clone, Copy)]
enum State {
    Waiting,
    /// Its type is being resolved.
    Started,
    Done(Entity, Option<FailureId>),
}

struct Deferred {
    declarations: SmallVec<[Declaration; 1]>,
    state: State,
}

#[derive(Default)]
pub(crate) struct Variables {
    deferred: PrimaryMap<DeferredId, Deferred>,
    /// The globals whose initial value is their value for good.
    pub known: FxHashSet<GlobalId>,
    /// The globals whose initialiser was reported as wrong.
    pub broken: FxHashSet<GlobalId>,
    /// The compound literals outside functions, which other initial values may copy.
    pub literals: FxHashSet<GlobalId>,
    /// The literal that each `const` scalar with a constant initialiser holds.
    pub constant_locals: FxHashMap<LocalId, ExprId>,
    /// What declarations in blocks say is defined elsewhere, and no file-scope one mentions.
    pub externals: FxHashMap<Symbol, Entity>,
    /// The alignments that typedefs ask for, by their names and types.
    typedef_aligns: FxHashMap<(Symbol, TypeId), u32>,
    pub launch: LaunchVariables,
    /// Equal string literals are one object.
    strings: FxHashMap<(TypeId, Vec<u8>), GlobalId>,
}

impl Checker<'_> {
    /// Binds a typedef or a static variable, or adds one more declaration of it.
    pub fn declare_deferred(&mut self, declaration: Declaration) {
        let Declaration { scope, ident, .. } = declaration;
        match self.scopes.get(scope, ident.name, Space::Ordinary) {
            Some((Entity::Deferred(id), _)) => self.variables.deferred[id].declarations.push(declaration),
            // A function may be declared again through a typedef of its type.
            Some((Entity::Functions(_), _))
                if !declaration.is(Specifiers::TYPEDEF) && !declaration.has_initializer() => {}
            _ => {
                let entity = self.new_deferred(declaration);
                self.define(ident, Space::Ordinary, entity);
            }
        }
    }

    pub fn new_deferred(&mut self, declaration: Declaration) -> Entity {
        Entity::Deferred(
            self.variables
                .deferred
                .push(Deferred { declarations: smallvec![declaration], state: State::Waiting }),
        )
    }

    /// Adds the definition of a static member, from outside its class.
    pub fn add_definition(&mut self, id: DeferredId, declaration: Declaration) {
        self.variables.deferred[id].declarations.push(declaration);
    }

    /// Whether a function may take the place of a deferred name, which then only declared it too.
    pub fn may_be_function(&self, id: DeferredId) -> bool {
        self.variables.deferred[id].declarations.iter().all(|declaration| {
            !declaration.is(Specifiers::TYPEDEF)
                && !declaration.has_initializer()
                && matches!(
                    self.node(declaration.declarator.ty).kind,
                    ast::TypeKind::Named(_) | ast::TypeKind::Typeof(_)
                )
        })
    }

    /// What a deferred name, used at `ident`, stands for.
    pub fn resolve_deferred(&mut self, id: DeferredId, ident: Ident) -> Entity {
        match self.variables.deferred[id].state {
            State::Waiting => {
                self.variables.deferred[id].state = State::Started;
                let (entity, failure) = self.attempt(|this| this.check_deferred(id));
                self.variables.deferred[id].state = State::Done(entity, failure);
                self.replay(failure);
                entity
            }
            State::Started => {
                let message = format!("the type of `{}` depends on itself", self.text(ident.name));
                self.error(codes::CIRCULAR, ident.span, message);
                Entity::Error
            }
            State::Done(entity, failure) => {
                self.replay(failure);
                entity
            }
        }
    }

    fn check_deferred(&mut self, id: DeferredId) -> Entity {
        let declarations = std::mem::take(&mut self.variables.deferred[id].declarations);
        let first = declarations[0];
        let mut ty = TypeId::ERROR;
        let mut definition = first;
        for (index, &declaration) in declarations.iter().enumerate() {
            let own = self.elsewhere(declaration.scope, |this| this.declared_variable_type(&declaration));
            let is_typedef = declaration.is(Specifiers::TYPEDEF);
            if is_typedef != first.is(Specifiers::TYPEDEF)
                || index > 0 && declaration.has_initializer() && definition.has_initializer()
            {
                self.report_redefinition(declaration.ident, definition.ident.span);
            } else if !self.types().compatible(ty, own) {
                self.report_conflict(declaration.ident, own, first.ident.span, ty);
            } else if ty.is_error() || matches!(self.kind(ty), Type::Array(_, Length::Unknown)) {
                ty = own;
            }
            if declaration.has_initializer()
                || !definition.has_initializer() && !declaration.is(Specifiers::EXTERN)
            {
                definition = declaration;
            }
            if is_typedef {
                // A later typedef may be written in terms of this one.
                self.variables.deferred[id].state = State::Done(Entity::Type(ty), None);
            }
        }
        definition.specifiers |= first.specifiers - Specifiers::EXTERN;
        self.elsewhere(definition.scope, |this| {
            if first.is(Specifiers::TYPEDEF) {
                return Entity::Type(this.typedef_type(&first, ty));
            }
            if this.types().is_function(ty) {
                return this.external_function(definition, ty);
            }
            let global = this.declare_global(&definition, ty);
            this.variables.deferred[id].state = State::Done(Entity::Global(global), None);
            this.define_global(global, &definition);
            Entity::Global(global)
        })
    }

    pub fn report_conflict(&mut self, ident: Ident, ty: TypeId, earlier: Span, earlier_type: TypeId) {
        let message = format!("`{}` is declared again with another type", self.text(ident.name));
        let error = Diagnostic::error(codes::CONFLICTING_TYPES, ident.span, message)
            .with_caption(format!("`{}` here", self.show(ty)))
            .with_label(earlier, format!("`{}` here", self.show(earlier_type)));
        self.report(error);
    }

    /// Notes the alignment that a typedef asks for. Types carry none of their own, so it goes with the name.
    pub fn typedef_type(&mut self, declaration: &Declaration, ty: TypeId) -> TypeId {
        let align = match self.attributes(declaration.declarator.attributes).align {
            0 => self.typedef_align(declaration.declarator.ty, ty),
            own => Some(own),
        };
        if let Some(align) = align {
            self.types().record(ty).into_iter().for_each(|record| self.complete_class(record));
            if align < self.types().align(ty) {
                self.unsupported(declaration.ident.span, "a typedef that lowers the alignment of its type");
            }
            self.variables.typedef_aligns.insert((declaration.ident.name, ty.unqualified()), align);
        }
        ty
    }

    fn typedef_align(&self, mut written: ast::TypeId, mut ty: TypeId) -> Option<u32> {
        while let ast::TypeKind::Array { element, .. } = self.node(written).kind {
            (written, ty) = (element, self.types().array(ty)?.0);
        }
        let ast::TypeKind::Named(path) = self.node(written).kind else { return None };
        self.variables.typedef_aligns.get(&(self.last_segment(path).ident.name, ty.unqualified())).copied()
    }

    /// The alignment of a type, which a typedef that it is written with may raise.
    pub fn written_align(&self, written: ast::TypeId, ty: TypeId) -> u32 {
        self.typedef_align(written, ty).unwrap_or(self.types().align(ty))
    }

    /// The type that a declarator gives a static variable, with `auto` deduced.
    pub fn declared_variable_type(&mut self, declaration: &Declaration) -> TypeId {
        let ty = if self.has_auto(declaration.declarator.ty) {
            self.unevaluated(|this| this.deduce_variable(&declaration.declarator).0)
        } else {
            self.resolve_type(declaration.declarator.ty)
        };
        self.with_constexpr(declaration, ty)
    }

    /// A `constexpr` variable is `const`.
    pub fn with_constexpr(&self, declaration: &Declaration, ty: TypeId) -> TypeId {
        let is_object = !ty.is_error() && self.types().referent(ty).is_none();
        if declaration.is(Specifiers::CONSTEXPR) && is_object { ty.with(Qualifiers::CONST) } else { ty }
    }

    /// A nameless, writable global that is all zeros.
    pub fn new_global(&mut self, name: String, ty: TypeId, span: Span) -> GlobalId {
        self.program.globals.push(Global {
            name,
            span,
            ty,
            align: self.types().align(ty),
            storage: Storage::Static,
            is_read_only: false,
            is_public: false,
            bytes: Vec::new(),
            relocations: Vec::new(),
        })
    }

    pub fn global_place(&mut self, global: GlobalId, span: Span) -> ExprId {
        self.expr(ExprKind::Global(global), self.program.globals[global].ty, span)
    }

    /// Makes a variable's global, so that its own initialiser can point to it.
    pub fn declare_global(&mut self, declaration: &Declaration, ty: TypeId) -> GlobalId {
        let storage = match declaration.is(Specifiers::EXTERN) && !declaration.has_initializer() {
            true if declaration.is(Specifiers::SHARED) => Storage::DynamicShared,
            false if declaration.is(Specifiers::SHARED) => Storage::Shared,
            true => Storage::External,
            false if declaration.is(Specifiers::CONSTANT) => Storage::Constant,
            false => Storage::Static,
        };
        let mut name = self.text(self.link_name(declaration)).to_owned();
        if let ScopeKind::Namespace(home) = self.scopes[declaration.scope].kind {
            let outwards =
                std::iter::successors(Some(home), |&inner| self.unit.index.namespace(inner).parent);
            let names = outwards.map(|namespace| self.text(self.unit.index.namespace(namespace).name));
            name =
                names.filter(|outer| !outer.is_empty()).fold(name, |name, outer| format!("{outer}::{name}"));
        }
        let id = self.new_global(name, ty, declaration.ident.span);
        let align = self.attributes(declaration.declarator.attributes).align;
        let align = align.max(self.written_align(declaration.declarator.ty, ty));
        let is_local = self.context.frame.is_some() && storage != Storage::External;
        let is_hidden =
            !self.is_cxx && declaration.is(Specifiers::STATIC) || self.scopes[declaration.scope].is_generic;
        let global = &mut self.program.globals[id];
        global.storage = storage;
        global.align = global.align.max(align);
        global.is_read_only = ty.is_const() && !ty.is_volatile() || storage == Storage::Constant;
        global.is_public = !is_local && !is_hidden && !declaration.is(Specifiers::SHARED);
        id
    }

    /// The name that the linker sees.
    pub fn link_name(&self, declaration: &Declaration) -> Symbol {
        let label = |attribute: &Attribute| {
            if let Attribute::LinkName(name) = *attribute { Some(name) } else { None }
        };
        self.unit.ast[declaration.declarator.attributes]
            .iter()
            .find_map(label)
            .unwrap_or(declaration.ident.name)
    }

    /// Completes a variable's type and gives it its initial value.
    pub fn define_global(&mut self, id: GlobalId, declaration: &Declaration) {
        let Global { mut ty, span, storage, .. } = self.program.globals[id];
        let is_elsewhere = matches!(storage, Storage::External | Storage::DynamicShared);
        if self.types().is_variable_length(ty) {
            self.error(
                codes::NOT_CONSTANT,
                span,
                "the length of a static or `__shared__` array must be a constant",
            );
        } else if storage == Storage::Shared && declaration.has_initializer() {
            self.error(
                codes::INVALID_INITIALIZER,
                span,
                "a `__shared__` variable cannot have an initialiser",
            );
        } else if let (Some((element, Length::Unknown)), false) =
            (self.types().array(ty), declaration.has_initializer())
        {
            // C11 6.9.2: a tentative definition without a length has one element.
            if !is_elsewhere {
                ty = self.program.types.array_of(element, Length::Fixed(1));
                self.program.globals[id].ty = ty;
            }
        } else if storage == Storage::Shared {
            self.require_complete(ty, span);
        } else if !is_elsewhere {
            self.initialize_global(id, declaration.declarator.init.into());
        } else if let Some(record) = self.types().record(ty) {
            self.complete_class(record);
        }
        let align = self.types().align(ty);
        self.program.globals[id].align = self.program.globals[id].align.max(align);
    }

    /// Runs a global's initialiser, now.
    pub fn initialize_global(&mut self, id: GlobalId, source: Source) {
        let place = self.global_place(id, self.program.globals[id].span);
        let mut steps = Vec::new();
        let ty = self.initialize_object(place, source, &mut steps);
        self.program.globals[id].ty = ty;
        self.program.globals[id].align = self.program.globals[id].align.max(self.types().align(ty));
        // The host may give a `const __constant__` or `const __device__` variable its value, if it has none.
        let is_final = (ty.is_const() && !ty.is_volatile() || self.types().referent(ty).is_some())
            && !(matches!(source, Source::Default) && steps.is_empty() && !self.is_empty_class(ty));
        if ty.is_error() || !self.evaluate_initializer(id, &steps) {
            self.variables.broken.insert(id);
        } else if is_final {
            self.variables.known.insert(id);
        }
    }

    /// Whether a place is a string literal.
    pub fn is_string(&self, place: ExprId) -> bool {
        let ExprKind::Global(id) = self.program.exprs[place].kind else { return false };
        let global = &self.program.globals[id];
        self.variables.strings.get(&(global.ty, global.bytes.clone())) == Some(&id)
    }

    /// The place of a string literal.
    pub fn string(&mut self, units: &[u32], element: TypeId, span: Span) -> ExprId {
        let width = self.types().align(element) as usize;
        let bytes: Vec<u8> =
            units.iter().chain(&[0]).flat_map(|unit| unit.to_le_bytes().into_iter().take(width)).collect();
        let element = if self.is_cxx { element.with(Qualifiers::CONST) } else { element };
        let ty = self.program.types.array_of(element, Length::Fixed(units.len() as u64 + 1));
        let key = (ty, bytes);
        let id = self.variables.strings.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_global("string".to_owned(), ty, span);
            (self.program.globals[id].bytes, self.program.globals[id].is_read_only) = (key.1.clone(), true);
            self.variables.known.insert(id);
            self.variables.strings.insert(key, id);
            id
        });
        self.global_place(id, span)
    }
}
