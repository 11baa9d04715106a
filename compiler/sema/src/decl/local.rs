//! Declarations inside functions, which are checked where they stand.

use kc_syntax::Symbol;
use kc_syntax::ast::{self, DeclKind, Specifiers};

use super::Declaration;
use crate::checker::Checker;
use crate::init::Source;
use crate::scope::{Entity, Space};
use crate::{ExprId, ExprKind, GlobalId, Length, LocalId, Stmt, StmtId, Type, TypeId, codes, limits};

/// A local array with this many constant initialisers comes from a table, and is not stored piece by piece.
const TABLE_ELEMENTS: usize = 64;

impl Checker<'_> {
    pub fn local_declaration(&mut self, decl: ast::DeclId, out: &mut Vec<StmtId>) {
        match self.node(decl).kind {
            DeclKind::Simple { specifiers, base, declarators } => {
                self.declare_tag(base, specifiers, declarators);
                if let Some(declarator) = self.anonymous_member(decl).filter(|_| self.is_cxx) {
                    let (scope, ident) =
                        (self.context.scope, ast::Ident { name: Symbol::EMPTY, span: declarator.span });
                    self.local_name(
                        Declaration { scope, ident, specifiers, declarator, template: None },
                        out,
                    );
                    self.expose_members(base);
                }
                for index in 0..declarators.len() {
                    let declarator = self.unit.ast[declarators][index];
                    let Some(path) = declarator.name else { continue };
                    let (scope, ident) = (self.context.scope, self.last_segment(path).ident);
                    self.local_name(
                        Declaration { scope, ident, specifiers, declarator, template: None },
                        out,
                    );
                }
            }
            DeclKind::StaticAssert { condition, message } => self.check_static_assert(condition, message),
            _ => self.declare(decl, None),
        }
    }

    fn local_name(&mut self, declaration: Declaration, out: &mut Vec<StmtId>) {
        let Declaration { ident, declarator, .. } = declaration;
        if let ast::Initializer::Body(_) = declarator.init {
            self.unsupported(ident.span, "a function inside a function");
            return self.define(ident, Space::Ordinary, Entity::Error);
        }
        let (ty, source) = if self.has_auto(declarator.ty) {
            self.deduce_variable(&declarator)
        } else if let Some(template) = self.bare_template(declarator.ty) {
            let object = self.deduce_class(template, declarator.ty, declarator.init.into());
            (object.ty.with(self.node(declarator.ty).qualifiers.into()), Source::Operand(object))
        } else {
            let (ty, lengths) = self.resolve_type_here(declarator.ty);
            self.emit(lengths, out);
            (ty, declarator.init.into())
        };
        let ty = self.with_constexpr(&declaration, ty);
        if declaration.is(Specifiers::TYPEDEF) {
            let ty = self.typedef_type(&declaration, ty);
            self.define(ident, Space::Ordinary, Entity::Type(ty));
        } else if self.types().is_function(ty)
            || declaration.is(Specifiers::EXTERN) && !declaration.is(Specifiers::SHARED)
        {
            let entity = self.external(declaration, ty);
            self.define(ident, Space::Ordinary, entity);
        } else if declaration
            .is(Specifiers::STATIC | Specifiers::SHARED | Specifiers::CONSTANT | Specifiers::CONSTEXPR)
            && !self.is_closure(ty)
        {
            let global = self.declare_global(&declaration, ty);
            self.define(ident, Space::Ordinary, Entity::Global(global));
            self.elsewhere(declaration.scope, |this| this.define_global(global, &declaration));
        } else {
            let align =
                self.attributes(declarator.attributes).align.max(self.written_align(declarator.ty, ty));
            let local = self.local_variable(ident, ty, source, out);
            self.program.locals[local].align = self.program.locals[local].align.max(align);
            if let Some(Entity::Global(table)) = self.find_in(self.context.scope, ident.name, Space::Ordinary)
            {
                self.program.globals[table].align = self.program.locals[local].align;
            }
            self.bind_parts(local, declarator.bindings);
        }
    }

    /// `auto [a, b]`: gives a name to each element or field of a variable.
    pub fn bind_parts(&mut self, local: LocalId, names: ast::List<ast::Ident>) {
        let (ty, span) =
            (self.types().without_reference(self.program.locals[local].ty), self.program.locals[local].span);
        let count = match self.kind(ty) {
            _ if names.is_empty() => return,
            Type::Array(_, Length::Fixed(length)) => length as usize,
            Type::Record(record) if self.open_class(record, span) => {
                self.types()[record].fields.iter().map_while(|field| field.name).count()
            }
            _ => 0,
        };
        if count != names.len() && !ty.is_error() {
            self.bad_initializer(
                span,
                format!("`{}` does not come apart into {} names", self.show(ty), names.len()),
            );
        }
        for (index, ident) in (0..).zip(self.nodes(names)) {
            let part = self.scopes.parts.push((Entity::Local(local, self.current_function()), index));
            self.define(
                ident,
                Space::Ordinary,
                if count == names.len() { Entity::Part(part) } else { Entity::Error },
            );
        }
    }

    /// Makes a name in the present scope for each member of the anonymous union just declared.
    fn expose_members(&mut self, union: ast::TypeId) {
        let ty = self.resolve_type(union);
        let whole = self.find_in(self.context.scope, Symbol::EMPTY, Space::Ordinary);
        let members = self.types().record(ty).and_then(|record| self.classes[record].scope);
        let Some((whole, members)) = whole.zip(members) else { return };
        for name in self.scopes[members].names.clone() {
            if let Some((Entity::Field(_, index), span)) = self.scopes.get(members, name, Space::Ordinary) {
                let part = self.scopes.parts.push((whole, index));
                self.define(ast::Ident { name, span }, Space::Ordinary, Entity::Part(part));
            }
        }
    }

    /// What `extern` or a function declaration in a block refers to.
    fn external(&mut self, declaration: Declaration, ty: TypeId) -> Entity {
        let ident = declaration.ident;
        let namespace = self.scopes.namespace(declaration.scope);
        let outer = self
            .find_in_namespace(namespace, ident.name, Space::Ordinary)
            .map(|found| self.force(found, ident));
        if let Some(entity @ (Entity::Global(_) | Entity::Functions(_))) =
            outer.or(self.variables.externals.get(&ident.name).copied())
        {
            return entity;
        }
        let entity = match self.types().is_function(ty) {
            true => self.external_function(declaration, ty),
            false => Entity::Global(self.declare_global(&declaration, ty)),
        };
        self.variables.externals.insert(ident.name, entity);
        entity
    }

    /// Declares and initialises a variable of automatic storage.
    pub fn local_variable(
        &mut self,
        ident: ast::Ident,
        ty: TypeId,
        source: Source,
        out: &mut Vec<StmtId>,
    ) -> LocalId {
        let local = self.new_local(Some(ident), ty, ident.span);
        self.define(ident, Space::Ordinary, Entity::Local(local, self.current_function()));
        out.push(self.stmt(Stmt::Declare(local)));
        if self.types().is_variable_length(ty) {
            if !matches!(source, Source::Default) {
                self.error(
                    codes::INVALID_INITIALIZER,
                    ident.span,
                    "a variable-length array cannot have an initialiser",
                );
            }
            self.guard_scope(local, None);
            return local;
        }
        let (place, mut steps) = (self.local_place(local, ident.span), Vec::new());
        let ty = self.initialize_object(place, source, &mut steps);
        (self.program.locals[local].ty, self.program.locals[local].align) = (ty, self.types().align(ty));
        if let (true, &[step]) =
            (ty.is_const() && !ty.is_volatile() && self.types().is_scalar(ty), &steps[..])
            && let ExprKind::Assign { value, .. } = self.program.exprs[step].kind
            && let Some(literal) = self.try_constant(value)
        {
            self.variables.constant_locals.insert(local, literal);
            steps[0] = self.assign(place, literal, ident.span);
        }
        // Whatever needs it to be a constant would only complain again.
        if ty.is_const() && steps.iter().any(|&step| self.type_of(step).is_error()) {
            self.scopes.bind(self.context.scope, ident, Space::Ordinary, Entity::Error);
        }
        if steps.len() > TABLE_ELEMENTS
            && matches!(self.kind(ty), Type::Array(_, Length::Fixed(_)))
            && let Some(table) = self.as_table(ident, place, &steps)
        {
            steps.clear();
            if ty.is_const() && !ty.is_volatile() {
                self.scopes.bind(self.context.scope, ident, Space::Ordinary, Entity::Global(table));
            } else {
                let source = self.global_place(table, ident.span);
                steps.push(self.assign(place, source, ident.span));
            }
        }
        self.emit(steps, out);
        if let Some(destruction) = self.destruction(place) {
            self.guard_scope(local, Some(destruction));
        }
        local
    }

    /// A global with the value that `steps` give an array, if all of that is literals.
    fn as_table(&mut self, ident: ast::Ident, place: ExprId, steps: &[ExprId]) -> Option<GlobalId> {
        let is_literal = |&step: &ExprId| match self.program.exprs[step].kind {
            ExprKind::Assign { value, .. } => self.folded(value).is_some(),
            kind => matches!(kind, ExprKind::Zero(_)),
        };
        let crate::Expr { kind, ty, span } = self.program.exprs[place];
        if !steps.iter().all(is_literal) || self.types().size(ty)? > limits::INITIAL_BYTES {
            return None;
        }
        let table = self.new_global(self.text(ident.name).to_owned(), ty, span);
        self.program.globals[table].is_read_only = true;
        // Every step goes through the one node for the array, so changing that redirects them all.
        self.program.exprs[place].kind = ExprKind::Global(table);
        self.evaluate_initializer(table, steps);
        self.program.exprs[place].kind = kind;
        self.variables.known.insert(table);
        Some(table)
    }

    /// Appends expressions as statements.
    pub fn emit(&mut self, exprs: Vec<ExprId>, out: &mut Vec<StmtId>) {
        out.extend(exprs.into_iter().map(|expr| self.stmt(Stmt::Expr(expr))));
    }
}
