//! Construction, copying, assignment and destruction of classes. What a class does not define itself is
//! done member by member, in line.

use std::ops::Range;

use kc_diagnostics::Span;
use kc_syntax::Symbol;
use kc_syntax::ast::{self, Ident, Initializer, Segment, Specifiers};

use super::overload::{Call, Form, Resolution, overloads};
use crate::checker::{Checker, with_stack};
use crate::decl::function::Candidate;
use crate::expr::{Category, Operand};
use crate::init::Source;
use crate::scope::{Entity, Space};
use crate::{ExprId, ExprKind, FunctionId, Length, Loop, RecordId, Stmt, TypeId};

/// Which of a type's basic operations run code, its own or that of a member.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub needs_construction: bool,
    pub has_custom_copy: bool,
    pub has_custom_assignment: bool,
    pub has_destructor: bool,
}

impl Checker<'_> {
    pub fn traits(&mut self, ty: TypeId) -> Traits {
        let record = self.types().record(self.types().innermost(ty)).filter(|_| self.is_cxx);
        let Some(record) = record.filter(|&record| self.types()[record].layout.is_some()) else {
            return Traits::default();
        };
        if let Some(traits) = self.classes[record].traits {
            return traits;
        }
        let assignment = self.operator_name("=");
        let mut traits = Traits {
            needs_construction: !self.constructors(record).is_empty()
                && !self.classes[record].has_defaulted_constructor
                || self.classes[record].defaults.iter().any(Option::is_some),
            has_custom_copy: self.copies_itself(record, Symbol::CONSTRUCTOR),
            has_custom_assignment: self.copies_itself(record, assignment),
            has_destructor: self.destructor(record).is_some(),
        };
        for field in self.member_fields(record) {
            let inner = with_stack(|| self.traits(field.ty));
            traits.needs_construction |= inner.needs_construction;
            traits.has_custom_copy |= inner.has_custom_copy;
            traits.has_custom_assignment |= inner.has_custom_assignment;
            traits.has_destructor |= inner.has_destructor;
        }
        *self.classes[record].traits.insert(traits)
    }

    /// The fields that are each an object in their own right, which those of a union are not.
    fn member_fields(&self, record: RecordId) -> Vec<crate::Field> {
        if self.types()[record].is_union { Vec::new() } else { self.types()[record].fields.clone() }
    }

    fn own_functions(&mut self, record: RecordId, name: Symbol) -> Vec<Candidate> {
        self.complete_class(record);
        let set = overloads(
            self.classes[record].scope.and_then(|scope| self.find_in(scope, name, Space::Ordinary)),
        );
        self.candidates(set.as_slice())
    }

    pub fn constructors(&mut self, record: RecordId) -> Vec<Candidate> {
        self.own_functions(record, Symbol::CONSTRUCTOR)
    }

    /// Whether a class has a function of this name that takes one of its own, and that a kernel may call.
    fn copies_itself(&mut self, record: RecordId, name: Symbol) -> bool {
        self.own_functions(record, name).into_iter().any(|candidate| {
            let Candidate::Function(function) = candidate else { return false };
            let declaration = self.declaration_of(candidate);
            let takes_own = |&[_, ty]: &[TypeId; 2]| {
                self.types().record(self.types().without_reference(ty)) == Some(record)
            };
            self.signature(function).parameters[..].try_into().is_ok_and(takes_own)
                && (declaration.is(Specifiers::DEVICE | Specifiers::CONSTEXPR)
                    || matches!(declaration.declarator.init, Initializer::Deleted))
        })
    }

    /// A destructor that a kernel runs, and that does something.
    fn destructor(&mut self, record: RecordId) -> Option<FunctionId> {
        let &[candidate @ Candidate::Function(function)] =
            &self.own_functions(record, Symbol::DESTRUCTOR)[..]
        else {
            return None;
        };
        let declaration = self.declaration_of(candidate);
        let (Initializer::Body(body), true) =
            (declaration.declarator.init, declaration.is(Specifiers::DEVICE))
        else {
            return None;
        };
        let mut block = None;
        self.definitely(|this| {
            block = Some(this.parse(|unit, diagnostics| unit.parse_body(body, diagnostics)).block)
        });
        (!matches!(self.node(block?).kind, ast::StmtKind::Block(list) if list.is_empty())).then_some(function)
    }

    /// Whether a braced list fills a type part by part.
    pub fn is_plain_aggregate(&mut self, ty: TypeId) -> bool {
        match self.types().record(ty) {
            Some(record) if self.is_cxx => {
                self.constructors(record).is_empty() && self.classes[record].inherits_from.is_none()
            }
            _ => self.types().is_aggregate(ty),
        }
    }

    /// Initialises a class from arguments; `is_direct` allows an `explicit` constructor.
    pub fn construct(
        &mut self,
        place: ExprId,
        arguments: Vec<Source>,
        is_direct: bool,
        steps: &mut Vec<ExprId>,
    ) {
        let (ty, span) = (self.type_of(place).unqualified(), self.span_of(place));
        let Some(record) = self.types().record(ty) else { return };
        if let [Source::Operand(only)] = arguments[..] {
            match self.as_base(only, ty) {
                _ if only.ty.is_error() => return steps.push(only.expr),
                Some(object) if object.category == Category::Value => {
                    return self.adopt(place, object.expr, steps);
                }
                Some(object) if !self.copies_itself(record, Symbol::CONSTRUCTOR) => {
                    return self.copy_members(place, object, steps);
                }
                _ => {}
            }
        }
        let ident =
            Ident { name: self.classes[record].ident.map_or(Symbol::CONSTRUCTOR, |tag| tag.name), span };
        let form = Form::Constructor { allows_explicit: is_direct, allows_user: is_direct };
        let (candidates, mut call) = (
            self.constructors(record),
            Call { segment: Segment { ident, args: None }, form, arguments, span },
        );
        match (self.resolve(&candidates, None, &call), &call.arguments[..]) {
            (Resolution::Best(best), _) => {
                let this = self.program.types.pointer_to(ty);
                let this = self.expr(ExprKind::AddressOf(place), this, span);
                call.arguments.insert(0, Source::Operand(self.rvalue(this)));
                steps.push(self.direct_call(best.function, call.arguments, span).expr);
            }
            (_, arguments)
                if arguments
                    .iter()
                    .any(|argument| matches!(argument, Source::Operand(o) if o.ty.is_error())) => {}
            (_, &[Source::Operand(only)])
                if let Some(converted) = self.convert_class(only, ty, is_direct) =>
            {
                self.construct(place, vec![Source::Operand(converted)], false, steps);
            }
            (Resolution::Ambiguous(a, b), _) => self.report_ambiguity(&call, [a, b]),
            _ if let Some(base) = self.classes[record].inherits_from => {
                for (index, field) in (0..).zip(self.types()[record].fields.clone()) {
                    if field.name.is_none() && field.ty == base {
                        let part = self.field(place, field, span);
                        self.construct(part, std::mem::take(&mut call.arguments), is_direct, steps);
                    } else {
                        self.default_parts(place, index..index + 1, steps);
                    }
                }
            }
            (_, &[list @ Source::List(_)]) if candidates.is_empty() => self.initialize(place, list, steps),
            (_, &[Source::Operand(only)]) if !is_direct || candidates.is_empty() => {
                self.report_mismatch(only, ty);
            }
            (Resolution::NoMatch, _) => self.report_no_match(&candidates, &call),
        }
    }

    /// Initialises a place from a value of its own class. One that is being built in a temporary is built
    /// in the place instead, as C++17 demands.
    fn adopt(&mut self, place: ExprId, value: ExprId, steps: &mut Vec<ExprId>) {
        self.give_home(value);
        if let ExprKind::Sequence(list) = self.program.exprs[value].kind
            && let Some((&object, building)) = self.program.list(&list).split_last()
            && matches!(self.program.exprs[object].kind, ExprKind::Local(local) if self.program.locals[local].name.is_none())
        {
            steps.extend(building);
            self.program.exprs[object].kind = ExprKind::Field(place, 0);
        } else {
            steps.push(self.assign(place, value, self.span_of(value)));
        }
    }

    /// Copies an object of any type into a new one, as a copy constructor that nobody wrote does.
    pub fn copy_members(&mut self, place: ExprId, from: Operand, steps: &mut Vec<ExprId>) {
        if !self.traits(from.ty).has_custom_copy {
            let value = self.read(from.expr);
            return steps.push(self.assign(place, value, self.span_of(from.expr)));
        }
        self.each_pair(place, from, steps, |this, to, from, steps| match this.types().record(from.ty) {
            Some(_) => this.construct(to, vec![Source::Operand(from)], true, steps),
            None => this.copy_members(to, from, steps),
        });
    }

    /// `target = source`, for a class.
    pub fn assign_class(&mut self, target: Operand, source: Source, span: Span) -> Operand {
        let (record, name) = (self.types().record(target.ty), self.operator_name("="));
        let is_copy =
            matches!(source, Source::Operand(operand) if self.derives(operand.ty, target.ty).is_some());
        if let Some(record) = record
            && !self.own_functions(record, name).is_empty()
            && (!is_copy || self.copies_itself(record, name))
            && let Some(result) = self.overloaded_operator("=", vec![Source::Operand(target), source], span)
        {
            return result;
        }
        let Some(mut place) = self.writable(Operand { category: Category::Lvalue, ..target }, span) else {
            return self.error_operand(span);
        };
        let same =
            if let Source::Operand(operand) = source { self.as_base(operand, target.ty) } else { None };
        let from = same.unwrap_or_else(|| {
            let value = self.coerce(source, target.ty, span);
            self.rvalue(value)
        });
        let mut steps = Vec::new();
        if self.traits(target.ty).has_custom_assignment && !from.ty.is_error() {
            place = self.pin(place, &mut steps);
            self.assign_members(place, from, &mut steps);
        } else {
            place = self.assign(place, from.expr, span);
        }
        let result = self.sequence(steps, place, span);
        self.lvalue(result)
    }

    fn assign_members(&mut self, place: ExprId, from: Operand, steps: &mut Vec<ExprId>) {
        self.each_pair(place, from, steps, |this, to, from, steps| {
            let span = this.span_of(to);
            match (this.traits(from.ty).has_custom_assignment, this.types().record(from.ty)) {
                (false, _) => {
                    let value = this.read(from.expr);
                    steps.push(this.assign(to, value, span));
                }
                (true, Some(_)) => {
                    let result = this.assign_class(this.lvalue(to), Source::Operand(from), span);
                    steps.push(this.discard(result));
                }
                (true, None) => this.assign_members(to, from, steps),
            }
        });
    }

    /// Evaluates a place once, and returns a way back to it without side effects.
    fn pin(&mut self, place: ExprId, steps: &mut Vec<ExprId>) -> ExprId {
        let address = self.address_of(place);
        let address = self.spill(address, steps);
        self.deref(address, self.span_of(place))
    }

    /// Visits the matching parts of two aggregates of one type.
    fn each_pair(
        &mut self,
        place: ExprId,
        from: Operand,
        steps: &mut Vec<ExprId>,
        visit: fn(&mut Self, ExprId, Operand, &mut Vec<ExprId>),
    ) {
        let (source, span) = (self.pin(from.expr, steps), self.span_of(place));
        match (self.types().array(from.ty), self.types().record(from.ty)) {
            _ if !self.has_room(span) => {}
            (Some((_, Length::Fixed(length))), _) => {
                self.each_index(0..length, span, steps, |this, index, steps| {
                    let (to, from) = (this.element(place, index), this.element(source, index));
                    visit(this, to, this.lvalue(from), steps);
                })
            }
            (_, Some(record)) => {
                for field in self.types()[record].fields.clone() {
                    let (to, from) = (self.field(place, field, span), self.field(source, field, span));
                    with_stack(|| visit(self, to, self.lvalue(from), steps));
                }
            }
            _ => {}
        }
    }

    fn element(&mut self, array: ExprId, index: ExprId) -> ExprId {
        let (first, span) = (self.value(self.lvalue(array)), self.span_of(array));
        let pointer = self.offset(first, index, span);
        self.deref(pointer, span)
    }

    /// A loop over some indices, as one step.
    fn each_index(
        &mut self,
        range: Range<u64>,
        span: Span,
        steps: &mut Vec<ExprId>,
        fill: impl FnOnce(&mut Self, ExprId, &mut Vec<ExprId>),
    ) {
        if range.is_empty() {
            return;
        }
        let (index, condition, step) = self.counter(range, span, steps);
        let (mut inner, mut body) = (Vec::new(), Vec::new());
        with_stack(|| fill(self, index, &mut inner));
        self.emit(inner, &mut body);
        let (body, condition, step) = (self.block(body), Some(condition), Some(step));
        let repeat = Loop {
            span,
            condition,
            tests_first: true,
            step,
            body,
            vouched: None,
            privatized: Vec::new(),
            unroll: None,
        };
        let (repeat, nothing) = (self.stmt(Stmt::Loop(Box::new(repeat))), self.nothing(span));
        steps.push(self.expr(ExprKind::Statement(repeat, nothing), TypeId::VOID, span));
    }

    /// `T x;`
    pub fn default_initialize(&mut self, place: ExprId, steps: &mut Vec<ExprId>) {
        let ty = self.type_of(place);
        if self.types().referent(ty).is_some() {
            return self.bad_initializer(self.span_of(place), "a reference needs an initialiser");
        }
        match (self.types().array(ty), self.types().record(ty)) {
            _ if !self.traits(ty).needs_construction || !self.has_room(self.span_of(place)) => {}
            (Some((_, Length::Fixed(length))), _) => self.default_parts(place, 0..length, steps),
            (_, Some(_)) if self.has_own_default(ty) => self.construct(place, Vec::new(), true, steps),
            (_, Some(record)) => {
                self.default_parts(place, 0..self.types()[record].fields.len() as u64, steps)
            }
            _ => {}
        }
    }

    fn has_own_default(&mut self, ty: TypeId) -> bool {
        self.types().record(ty).is_some_and(|record| {
            !self.constructors(record).is_empty() && !self.classes[record].has_defaulted_constructor
        })
    }

    /// `T()` and `T{}`.
    pub fn value_initialize(&mut self, place: ExprId, steps: &mut Vec<ExprId>) {
        if !self.has_own_default(self.type_of(place)) {
            steps.push(self.zero(place));
        }
        self.default_initialize(place, steps);
    }

    /// Gives some elements or fields what they get when no initialiser names them.
    pub fn default_parts(&mut self, place: ExprId, range: Range<u64>, steps: &mut Vec<ExprId>) {
        let span = self.span_of(place);
        let Some(record) = self.types().record(self.type_of(place)) else {
            return self.each_index(range, span, steps, |this, index, steps| {
                let element = this.element(place, index);
                this.default_initialize(element, steps);
            });
        };
        for index in range {
            let part = self.nth_part(place, index, span);
            match (self.classes[record].defaults[index as usize], self.classes[record].scope) {
                (Some(value), Some(scope)) => {
                    let this = self.record_type(record);
                    let this = self.program.types.pointer_to(this);
                    let this = self.expr(ExprKind::AddressOf(place), this, span);
                    let outer = self.context.this.replace(this);
                    self.nested(span, |this| {
                        this.in_scope(scope, |this| this.initialize(part, Source::Unchecked(value), steps))
                    });
                    self.context.this = outer;
                }
                _ if self.types()[record].is_union => {}
                _ => with_stack(|| self.default_initialize(part, steps)),
            }
        }
    }

    /// What a constructor does before its body: the bases and fields, in order of declaration.
    pub fn initialize_members(
        &mut self,
        class: RecordId,
        list: ast::List<ast::MemberInit>,
        span: Span,
    ) -> Vec<ExprId> {
        let (mut steps, mut given) = (Vec::new(), Vec::new());
        let Some(this) = self.context.this else { return steps };
        let object = self.deref(this, span);
        let fields = self.types()[class].fields.clone();
        for ast::MemberInit { name, init } in self.nodes(list) {
            let ident = self.last_segment(name).ident;
            // A parameter does not hide the member that it initialises.
            let member = self
                .find_member(class, ident.name, Space::Ordinary)
                .filter(|entity| matches!(entity, Entity::Field(..)));
            match member.unwrap_or_else(|| self.lookup_path(name)) {
                Entity::Type(ty) if self.types().record(ty) == Some(class) => {
                    self.initialize(object, init.into(), &mut steps);
                    return steps;
                }
                Entity::Type(ty)
                    if let Some(base) = fields
                        .iter()
                        .position(|field| field.name.is_none() && field.ty == ty.unqualified()) =>
                {
                    given.push((base, self.field(object, fields[base], ident.span), init));
                }
                Entity::Field(record, index) if record == class => {
                    let path = self.field_path(record, index, ident.name);
                    given.push((
                        index as usize,
                        path.into_iter()
                            .fold(object, |place, (_, field)| self.field(place, field, ident.span)),
                        init,
                    ));
                }
                entity => self.report_wrong_kind(entity, ident, "a field or a direct base"),
            }
        }
        for index in 0..fields.len() {
            let mut named = given.iter().filter(|&&(field, ..)| field == index).peekable();
            if named.peek().is_none() && (given.is_empty() || !self.types()[class].is_union) {
                self.default_parts(object, index as u64..index as u64 + 1, &mut steps);
            }
            named.for_each(|&(_, place, init)| self.initialize(place, init.into(), &mut steps));
        }
        steps
    }

    /// What ends the life of an object, if that does anything.
    pub fn destruction(&mut self, place: ExprId) -> Option<ExprId> {
        let (ty, span, mut steps) = (self.type_of(place), self.span_of(place), Vec::new());
        match (self.types().array(ty), self.types().record(ty)) {
            _ if !self.traits(ty).has_destructor || !self.has_room(span) => return None,
            (Some((_, Length::Fixed(length))), _) => {
                self.each_index(0..length, span, &mut steps, |this, index, steps| {
                    let last = this.int(length - 1, TypeId::LONG, span);
                    let index = this.binary(crate::BinaryOp::Subtract, last, index, span);
                    let element = this.element(place, index);
                    steps.extend(this.destruction(element));
                })
            }
            (_, Some(record)) => {
                if let Some(destructor) = self.destructor(record) {
                    let this = self.program.types.pointer_to(ty.unqualified());
                    let this = self.expr(ExprKind::AddressOf(place), this, span);
                    steps.push(
                        self.direct_call(destructor, vec![Source::Operand(self.rvalue(this))], span).expr,
                    );
                }
                for field in self.member_fields(record).into_iter().rev() {
                    let member = self.field(place, field, span);
                    steps.extend(with_stack(|| self.destruction(member)));
                }
            }
            _ => {}
        }
        let nothing = self.nothing(span);
        Some(self.sequence(steps, nothing, span))
    }

    /// Notes a new object. Only variables are destroyed, so one that needs that must become one or be returned.
    pub fn note_temporary(&mut self, ty: TypeId, span: Span) {
        if self.traits(ty).has_destructor
            && !self.context.is_unevaluated
            && let Some(frame) = &mut self.context.frame
        {
            frame.homeless.push((span, ty));
        }
    }

    /// Notes that a new object becomes another, or the function's result.
    pub fn give_home(&mut self, value: ExprId) {
        let (span, ty) = (self.span_of(value), self.type_of(value).unqualified());
        if let Some(frame) = &mut self.context.frame
            && let Some(index) =
                frame.homeless.iter().rposition(|made| (made.0, made.1.unqualified()) == (span, ty))
        {
            frame.homeless.remove(index);
        }
    }

    pub fn refuse_temporaries(&mut self) {
        for (span, ty) in std::mem::take(&mut self.frame().homeless) {
            self.unsupported(span, &format!("a temporary `{}`, which has a destructor,", self.show(ty)));
        }
    }
}
