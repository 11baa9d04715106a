//! Function declarations: their overload sets and signatures. Bodies are in [`super::body`].

use std::collections::VecDeque;

use cranelift_entity::PrimaryMap;
use kc_diagnostics::Span;
use kc_syntax::ast::{self, Ident, Initializer, Specifiers, TypeKind};
use kc_syntax::{ItemId, Symbol};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Declaration;
use crate::checker::Checker;
use crate::cxx::lambda::Closure;
use crate::cxx::template::Arguments;
use crate::report::FailureId;
use crate::scope::{Entity, ScopeId, ScopeKind, Space};
use crate::tree::ids;
use crate::{Function, FunctionId, RecordId, TypeId};

ids! {
    /// The functions and function templates that one name stands for.
    OverloadsId;
}

/// A member of an overload set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Candidate {
    Function(FunctionId),
    /// The template that a set has among its declarations, at this index.
    Template(OverloadsId, u32),
}

#[derive(Default)]
pub(crate) struct Overloads {
    pub declarations: SmallVec<[Declaration; 1]>,
    /// Other sets that belong to this one, through `using`.
    imports: Vec<OverloadsId>,
    /// The candidates that the first `checked` declarations make.
    candidates: SmallVec<[Candidate; 4]>,
    checked: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Unreached,
    Queued,
    /// Its body is being checked, or has been.
    Started,
}

/// What checking knows of a function besides what the checked tree holds.
#[derive(Clone)]
pub(crate) struct FunctionInfo {
    /// Its definition, or else its first declaration. For an instance, the scope binds the arguments.
    pub declaration: Declaration,
    /// The item that first declares it.
    pub first_item: Option<ItemId>,
    /// The class that it is a member of, static or not.
    pub class: Option<RecordId>,
    pub has_this: bool,
    pub is_entry: bool,
    pub is_constexpr: bool,
    /// Its result type is written with `auto`, and no `return` has settled it yet.
    pub deduces_result: bool,
    /// For each parameter but `this`, its default argument and the scope of that.
    pub defaults: Vec<Option<(ast::ExprId, ScopeId)>>,
    /// The template that it is an instance of, with the arguments.
    pub instance: Option<(OverloadsId, u32, Arguments)>,
    /// What is wrong with its declarations.
    pub failure: Option<FailureId>,
    pub progress: Progress,
    /// Whether its body was reported as wrong.
    pub has_errors: bool,
    /// Where the program first needed it.
    pub required_at: Span,
    /// How many template instances led to it.
    pub depth: u32,
}

#[derive(Default)]
pub(crate) struct Functions {
    pub sets: PrimaryMap<OverloadsId, Overloads>,
    pub info: PrimaryMap<FunctionId, FunctionInfo>,
    /// The functions that are reached and whose bodies await checking.
    pub queue: VecDeque<FunctionId>,
    pub closures: FxHashMap<RecordId, Closure>,
}

impl Checker<'_> {
    /// Adds a function or a function template to the set that its name has in `scope`.
    pub fn declare_function(&mut self, mut scope: ScopeId, declaration: Declaration) {
        if let (true, ScopeKind::Class(record)) =
            (declaration.is(Specifiers::FRIEND), self.scopes[scope].kind)
        {
            if !declaration.has_initializer() {
                return;
            }
            let friends =
                self.classes[record].friends.unwrap_or_else(|| self.scopes.open(scope, ScopeKind::Block));
            (self.classes[record].friends, scope) = (Some(friends), friends);
        }
        let ident = declaration.ident;
        if let (Initializer::Defaulted, Some(class)) =
            (declaration.declarator.init, self.class_of(&declaration))
        {
            // It does what the class does when it declares nothing.
            let is_default = ident.name == Symbol::CONSTRUCTOR && self.parameters_of(&declaration).is_empty();
            return self.classes[class].has_defaulted_constructor |= is_default;
        }
        match self.scopes.get(scope, ident.name, Space::Ordinary) {
            Some((Entity::Functions(set), _)) => {
                return self.functions.sets[set].declarations.push(declaration);
            }
            Some((Entity::Deferred(id), _)) if self.may_be_function(id) => {}
            Some(_) if self.is_built_in(declaration.scope) => return,
            Some((_, earlier)) => self.report_redefinition(ident, earlier),
            None => {}
        }
        let set = self
            .functions
            .sets
            .push(Overloads { declarations: smallvec![declaration], ..Overloads::default() });
        self.scopes.bind(scope, ident, Space::Ordinary, Entity::Functions(set));
    }

    /// `using a::f;`: makes the functions of `imported` part of the set that `f` has in the present scope.
    pub fn import_overloads(&mut self, ident: Ident, imported: OverloadsId) {
        match self.scopes.get(self.context.scope, ident.name, Space::Ordinary) {
            Some((Entity::Functions(set), _)) if set != imported => {
                self.functions.sets[set].imports.push(imported)
            }
            _ => {
                let set =
                    self.functions.sets.push(Overloads { imports: vec![imported], ..Overloads::default() });
                self.scopes.bind(self.context.scope, ident, Space::Ordinary, Entity::Functions(set));
            }
        }
    }

    /// One entity for what several namespaces make of a name: the first, with any other overloads.
    pub fn merge_overloads(&mut self, entities: &[Entity]) -> Option<Entity> {
        let set = |entity: &Entity| if let Entity::Functions(set) = *entity { Some(set) } else { None };
        if entities.len() < 2 || set(&entities[0]).is_none() {
            return entities.first().copied();
        }
        let imports = entities.iter().filter_map(set).collect();
        Some(Entity::Functions(self.functions.sets.push(Overloads { imports, ..Overloads::default() })))
    }

    /// The distinct functions and templates of some sets.
    pub fn candidates(&mut self, sets: &[OverloadsId]) -> Vec<Candidate> {
        let (mut sets, mut candidates, mut next) = (SmallVec::<[_; 4]>::from_slice(sets), Vec::new(), 0);
        while let Some(&set) = sets.get(next) {
            if !sets[..next].contains(&set) {
                self.check_declarations(set);
                candidates.extend(&self.functions.sets[set].candidates);
                sets.extend(self.functions.sets[set].imports.iter().copied());
            }
            next += 1;
        }
        candidates
    }

    /// Resolves the signatures of a set, and joins the declarations that are of one function.
    fn check_declarations(&mut self, set: OverloadsId) {
        while let Some(&declaration) =
            self.functions.sets[set].declarations.get(self.functions.sets[set].checked)
        {
            let index = self.functions.sets[set].checked as u32;
            self.functions.sets[set].checked += 1;
            let candidate = match declaration.template {
                // An explicit specialisation is found from its template's instance.
                Some(parameters) if parameters.is_empty() => continue,
                Some(_) => Candidate::Template(set, index),
                None if self.has_auto_parameters(&declaration) => Candidate::Template(set, index),
                None => {
                    let function = self.new_function(declaration);
                    let earlier = self.functions.sets[set].candidates.iter().position(|&other| {
                        matches!(other, Candidate::Function(other) if self.is_redeclaration(other, function))
                    });
                    if let Some(earlier) = earlier {
                        self.redeclare(set, earlier, function);
                        continue;
                    }
                    Candidate::Function(function)
                }
            };
            self.functions.sets[set].candidates.push(candidate);
        }
    }

    fn is_redeclaration(&self, a: FunctionId, b: FunctionId) -> bool {
        let (first, second) = (&self.functions.info[a], &self.functions.info[b]);
        if !self.is_cxx && !self.program.functions[b].is_built_in {
            return true;
        }
        let (x, y) = (self.signature(a), self.signature(b));
        x.parameters == y.parameters
            && (x.result == y.result || first.declaration.ident.name != Symbol::CONVERSION)
            && first.failure.is_none()
            && second.failure.is_none()
            && self.side(&first.declaration) * self.side(&second.declaration) >= 0
    }

    /// 1 for a function that is only `__device__`, -1 for one that is only `__host__`.
    pub fn side(&self, declaration: &Declaration) -> i8 {
        i8::from(declaration.is(Specifiers::DEVICE)) - i8::from(declaration.is(Specifiers::HOST))
    }

    /// Folds `later` into the earlier declaration of the same function.
    fn redeclare(&mut self, set: OverloadsId, position: usize, later: FunctionId) {
        let Candidate::Function(id) = self.functions.sets[set].candidates[position] else { return };
        let (old, new) = (self.functions.info[id].clone(), self.functions.info[later].clone());
        let (old_type, new_type) = (self.program.functions[id].ty, self.program.functions[later].ty);
        let (was_defined, is_defined) =
            (old.declaration.has_initializer(), new.declaration.has_initializer());
        let was_built_in = self.program.functions[id].is_built_in;
        if was_built_in && (is_defined || old_type != new_type) {
            self.functions.sets[set].candidates[position] = Candidate::Function(later);
            return;
        }
        let ((), failure) = self.attempt(|this| {
            [old.failure, new.failure].into_iter().for_each(|failure| this.replay(failure));
            // One member of a template's instance may be specialised.
            if was_defined && is_defined && !this.scopes[old.declaration.scope].is_generic {
                this.report_redefinition(new.declaration.ident, old.declaration.ident.span);
            } else if !this.types().compatible(old_type, new_type) && !this.is_old_style(&new.declaration) {
                this.report_conflict(new.declaration.ident, new_type, old.declaration.ident.span, old_type);
            }
        });
        let is_better = is_defined || !was_defined && self.signature(id).is_unspecified();
        let (is_public, link_name) =
            (self.program.functions[later].is_public, self.link_name(&new.declaration));
        let (function, info) = (&mut self.program.functions[id], &mut self.functions.info[id]);
        let specifiers = old.declaration.specifiers | new.declaration.specifiers;
        if is_better {
            (info.declaration, function.span) = (new.declaration, new.declaration.ident.span);
            function.ty = new_type;
        }
        if link_name != new.declaration.ident.name {
            function.link_name = link_name;
        }
        function.is_public = !specifiers.contains(Specifiers::STATIC) && (function.is_public || is_public);
        function.is_kernel = specifiers.contains(Specifiers::GLOBAL);
        (info.declaration.specifiers, info.failure) = (specifiers, failure);
        info.is_constexpr |= new.is_constexpr;
        info.defaults.resize(info.defaults.len().max(new.defaults.len()), None);
        info.defaults.iter_mut().zip(new.defaults).for_each(|(old, new)| *old = old.or(new));
    }

    fn is_old_style(&self, declaration: &Declaration) -> bool {
        matches!(self.node(declaration.declarator.ty).kind, TypeKind::Function { prototype: false, params, .. } if !params.is_empty())
    }

    pub fn parameters_of(&self, declaration: &Declaration) -> ast::List<ast::Param> {
        match self.node(declaration.declarator.ty).kind {
            TypeKind::Function { params, .. } => params,
            _ => ast::List::EMPTY,
        }
    }

    pub fn signature(&self, function: FunctionId) -> &crate::Signature {
        let ty = self.program.functions[function].ty;
        self.types().signature(ty).expect("every function has a function type")
    }

    /// The class that code in `scope` is a member of.
    pub fn enclosing_class(&self, scope: ScopeId) -> Option<RecordId> {
        match self
            .scopes
            .chain(scope)
            .map(|scope| self.scopes[scope].kind)
            .find(|&kind| kind != ScopeKind::Template)
        {
            Some(ScopeKind::Class(record)) => Some(record),
            _ => None,
        }
    }

    /// Resolves a declaration's signature, and makes a function of it.
    pub fn new_function(&mut self, declaration: Declaration) -> FunctionId {
        let written = self.node(declaration.declarator.ty);
        let TypeKind::Function { result, params, variadic, prototype } = written.kind else {
            unreachable!("only declarators of function type enter an overload set");
        };
        let class = self.class_of(&declaration);
        let this = class.filter(|_| !declaration.is(Specifiers::STATIC)).map(|class| {
            let object = self.record_type(class).with(written.qualifiers.into());
            self.program.types.pointer_to(object)
        });
        let deduces_result = self.has_auto(result);
        let is_variadic = variadic || !prototype && params.is_empty() && !declaration.has_initializer();
        let (ty, failure) = self.attempt(|checker| {
            checker.elsewhere(declaration.scope, |checker| {
                checker.context.this = this.map(|this| checker.int(0, this, written.span));
                checker.attributes(declaration.declarator.attributes);
                checker.in_prototype(|checker| {
                    let parameters = checker.declare_parameters(params, None);
                    let result = if deduces_result { TypeId::VOID } else { checker.resolve_result(result) };
                    checker.function_type(result, this, &parameters, is_variadic)
                })
            })
        });
        let id = self.push_function(declaration, ty);
        let defaults = self.unit.ast[params].iter().map(|param| Some((param.default?, declaration.scope)));
        let info = &mut self.functions.info[id];
        if defaults.clone().any(|default| default.is_some()) {
            info.defaults = defaults.collect();
        }
        (info.class, info.has_this, info.deduces_result, info.failure) =
            (class, this.is_some(), deduces_result, failure);
        if let Some(class) = class {
            let owner = &self.types()[class].name;
            let name = match declaration.ident.name {
                Symbol::CONSTRUCTOR => format!("{owner}::{owner}"),
                Symbol::DESTRUCTOR => format!("{owner}::~{owner}"),
                Symbol::CONVERSION => format!("{owner}::operator {}", self.show(self.signature(id).result)),
                name => format!("{owner}::{}", self.text(name)),
            };
            self.program.functions[id].name = name;
        }
        id
    }

    /// The class that a function is a member of.
    pub fn class_of(&self, declaration: &Declaration) -> Option<RecordId> {
        self.enclosing_class(declaration.scope).filter(|_| !declaration.is(Specifiers::FRIEND))
    }

    fn push_function(&mut self, declaration: Declaration, ty: TypeId) -> FunctionId {
        let is_inline_only = declaration.is(Specifiers::INLINE) && !declaration.is(Specifiers::EXTERN);
        let is_built_in = self.is_built_in(declaration.scope);
        let is_exported = if self.is_cxx { declaration.is(Specifiers::GLOBAL) } else { !is_inline_only };
        self.program.functions.push(Function {
            name: self.text(declaration.ident.name).to_owned(),
            link_name: self.link_name(&declaration),
            span: declaration.ident.span,
            ty,
            is_kernel: declaration.is(Specifiers::GLOBAL),
            is_public: is_exported && !is_built_in && !declaration.is(Specifiers::STATIC),
            is_built_in,
            max_threads: None,
            body: None,
        });
        self.functions.info.push(FunctionInfo {
            declaration,
            first_item: self.scopes[declaration.scope].item,
            class: None,
            has_this: false,
            is_entry: false,
            is_constexpr: declaration.is(Specifiers::CONSTEXPR),
            deduces_result: false,
            defaults: Vec::new(),
            instance: None,
            failure: None,
            progress: Progress::Unreached,
            has_errors: false,
            required_at: Span::NONE,
            depth: 0,
        })
    }

    /// A function that is declared in a block, or through a typedef, and defined elsewhere.
    pub fn external_function(&mut self, declaration: Declaration, ty: TypeId) -> Entity {
        let declaration = Declaration {
            declarator: ast::Declarator { init: Initializer::None, ..declaration.declarator },
            ..declaration
        };
        let candidates = smallvec![Candidate::Function(self.push_function(declaration, ty))];
        Entity::Functions(self.functions.sets.push(Overloads { candidates, ..Overloads::default() }))
    }

    pub fn declaration_of(&self, candidate: Candidate) -> Declaration {
        match candidate {
            Candidate::Function(function) => self.functions.info[function].declaration,
            Candidate::Template(set, index) => self.functions.sets[set].declarations[index as usize],
        }
    }
}
