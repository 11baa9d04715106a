//! The state that all checking shares. Each other module adds the methods for its part of the language.

use std::cell::Cell;
use std::ops::Index;

use cranelift_entity::PrimaryMap;
use kc_diagnostics::Span;
use kc_syntax::ast::{self, Ast};
use kc_syntax::{Language, Symbol, Unit};
use smallvec::SmallVec;

use crate::cxx::template::Templates;
use crate::decl::enumeration::Enumeration;
use crate::decl::function::Functions;
use crate::decl::record::Class;
use crate::decl::variable::Variables;
use crate::expr::precision::Precisions;
use crate::report::Reports;
use crate::scope::{ScopeId, ScopeKind, Scopes};
use crate::stmt::Frame;
use crate::{EnumId, ExprId, Program, RecordId, Type, TypeId, Types, codes, limits};

pub(crate) struct Checker<'a> {
    pub unit: &'a mut Unit,
    pub is_cxx: bool,
    pub program: Program,
    pub context: Context,
    pub reports: Reports,
    pub scopes: Scopes,
    pub classes: PrimaryMap<RecordId, Class>,
    pub enums: PrimaryMap<EnumId, Enumeration>,
    pub functions: Functions,
    pub variables: Variables,
    pub templates: Templates,
    pub precisions: Precisions,
    /// How many calls and stores have been built: an operand that leaves it alone has no side effect.
    pub effects: u64,
    /// How many statements constant evaluation has run.
    pub steps: u64,
    /// The same, for values that did not have to be constants.
    pub optional_steps: u64,
    /// How many instantiations are under way.
    depth: u32,
}

/// Where the code under check stands.
pub(crate) struct Context {
    pub scope: ScopeId,
    /// The function whose body it is in.
    pub frame: Option<Box<Frame>>,
    /// The value of `this`.
    pub this: Option<ExprId>,
    /// Whether only its type matters, as under `sizeof`.
    pub is_unevaluated: bool,
    /// What `auto` stands for in the type being resolved.
    pub auto: Option<TypeId>,
    /// The assignments to hidden lengths that the types resolved lately need to have run.
    pub lengths: Vec<ExprId>,
    /// Inside a pack expansion: which element is wanted, and the length of the packs met.
    pub expansion: Option<(usize, Option<usize>)>,
}

impl Context {
    fn new(scope: ScopeId) -> Self {
        Context {
            scope,
            frame: None,
            this: None,
            is_unevaluated: false,
            auto: None,
            lengths: Vec::new(),
            expansion: None,
        }
    }
}

/// Runs `work` with enough stack. The parser bounds nesting, but not chains of declarations that each
/// need the next.
#[inline(always)]
pub(crate) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });
    let depth = DEPTH.replace(DEPTH.get() + 1);
    let result = kc_syntax::limits::with_stack(depth, work);
    DEPTH.set(depth);
    result
}

impl<'a> Checker<'a> {
    pub fn new(unit: &'a mut Unit) -> Self {
        let scopes = Scopes::new();
        Checker {
            is_cxx: unit.language == Language::Cuda,
            unit,
            program: Program::with_usual_capacity(),
            context: Context::new(Scopes::FILE),
            reports: Reports::default(),
            scopes,
            classes: PrimaryMap::new(),
            enums: PrimaryMap::new(),
            functions: Functions::default(),
            variables: Variables::default(),
            templates: Templates::default(),
            precisions: Precisions::default(),
            effects: 0,
            steps: 0,
            optional_steps: 0,
            depth: 0,
        }
    }

    /// A copy of a node of the syntax tree, which may grow while the copy is in use.
    pub fn node<T: Copy>(&self, id: ast::Id<T>) -> T
    where
        Ast: Index<ast::Id<T>, Output = T>,
    {
        self.unit.ast[id]
    }

    /// A copy of a list of the syntax tree.
    pub fn nodes<T: Copy>(&self, list: ast::List<T>) -> SmallVec<[T; 4]>
    where
        Ast: Index<ast::List<T>, Output = [T]>,
    {
        if list.is_empty() { SmallVec::new() } else { SmallVec::from_slice(&self.unit.ast[list]) }
    }

    /// The unqualified name that a path ends in.
    pub fn last_segment(&self, path: ast::Path) -> ast::Segment {
        self.unit.ast[path.segments][path.segments.len() - 1]
    }

    pub fn text(&self, name: Symbol) -> &str {
        self.unit.names.text(name)
    }

    pub fn types(&self) -> &Types {
        &self.program.types
    }

    pub fn kind(&self, ty: TypeId) -> Type {
        self.program.types[ty]
    }

    pub fn type_of(&self, expr: ExprId) -> TypeId {
        self.program.exprs[expr].ty
    }

    pub fn span_of(&self, expr: ExprId) -> Span {
        self.program.exprs[expr].span
    }

    /// Runs `work` as part of the present code, but with the names of another scope.
    pub fn in_scope<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context.scope, scope);
        let result = work(self);
        self.context.scope = outer;
        result
    }

    /// Runs `work` in a new scope inside the present one.
    pub fn in_new_scope<T>(&mut self, kind: ScopeKind, work: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.scopes.open(self.context.scope, kind);
        self.in_scope(scope, work)
    }

    /// Sets the present code aside, and runs `work` on a declaration of `scope`.
    pub fn elsewhere<T>(&mut self, scope: ScopeId, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, Context::new(scope));
        let effects = self.effects;
        let result = with_stack(|| work(self));
        (self.context, self.effects) = (outer, effects);
        result
    }

    /// Runs `work` on an operand of which only the type matters.
    pub fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context.is_unevaluated, true);
        let result = work(self);
        self.context.is_unevaluated = outer;
        result
    }

    /// Runs `work`, which may come to need itself with other template arguments, unless that has gone on
    /// for too long.
    pub fn nested<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= limits::DEPTH {
            self.exceed(span, format!("templates nest more than {} deep", limits::DEPTH));
            return None;
        }
        self.depth += 1;
        let result = with_stack(|| work(self));
        self.depth -= 1;
        Some(result)
    }

    /// Whether more code may be made. A few macros or nested classes can ask for any amount.
    pub fn has_room(&mut self, span: Span) -> bool {
        let has_room = self.program.exprs.len() < limits::NODES;
        if !has_room && !self.templates.is_exhausted {
            self.exceed(
                span,
                format!("the code comes to more than {} operations and operands", limits::NODES),
            );
        }
        has_room
    }

    /// Reports a runaway template. That is never a mere substitution failure, and it ends all instantiation
    /// and all reporting.
    pub fn exceed(&mut self, span: Span, message: String) {
        self.definitely(|this| this.error(codes::LIMIT, span, message));
        self.templates.is_exhausted = true;
    }
}
