//! Initialisers (C11 6.7.9), flattened to assignments to the parts of an object.
//!
//! Every step reaches its part through the one node of the whole object, so that changing that node moves
//! the whole initialiser to another object.

use kc_diagnostics::Span;
use kc_syntax::ast::{self, Designator, InitItem, Initializer, Segment};
use smallvec::SmallVec;

use crate::checker::{Checker, with_stack};
use crate::decl::function::OverloadsId;
use crate::expr::Operand;
use crate::expr::convert::{Level, Rank};
use crate::lookup::Qualifier;
use crate::scope::Entity;
use crate::{ExprId, ExprKind, Length, Type, TypeId, codes, limits};

/// What an object or a parameter gets its value from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Operand(Operand),
    /// A braced list, not yet checked.
    List(ast::ExprId),
    /// A name of several functions, among which the destination's type chooses.
    Overloads(OverloadsId, Segment),
    /// In a declaration only: no initialiser.
    Default,
    /// In a declaration only: `= value`, not yet checked.
    Unchecked(ast::ExprId),
    /// In a declaration only: `(arguments)`, not yet checked.
    Arguments(ast::List<ast::ExprId>),
}

impl From<Initializer> for Source {
    fn from(initializer: Initializer) -> Source {
        match initializer {
            Initializer::Value(value) => Source::Unchecked(value),
            Initializer::Arguments(list) => Source::Arguments(list),
            _ => Source::Default,
        }
    }
}

/// An aggregate that a list is filling, and which of its parts comes next.
#[derive(Clone, Copy)]
struct Cursor {
    place: ExprId,
    index: u64,
}

/// The walk of one braced list over one aggregate.
struct Walk<'s> {
    /// From the list's own aggregate inwards, through those whose braces are left out.
    cursors: SmallVec<[Cursor; 4]>,
    steps: &'s mut Vec<ExprId>,
    /// How many of the list's own parts are reached.
    length: u64,
    /// How many bytes have been given a value, unless a designator has made that hard to tell.
    covered: Option<u64>,
}

impl Checker<'_> {
    /// Initialises a variable or a compound literal, whose type may lack a length, and returns its type.
    pub fn initialize_object(&mut self, place: ExprId, source: Source, steps: &mut Vec<ExprId>) -> TypeId {
        let (ty, span) = (self.type_of(place), self.span_of(place));
        let source = if let Source::Unchecked(value) = source { self.source(value) } else { source };
        let Some((element, Length::Unknown)) = self.types().array(ty) else {
            if self.require_complete(ty, span) {
                self.initialize(place, source, steps);
                return ty;
            }
            return TypeId::ERROR;
        };
        let length = match source {
            Source::List(list) => self.initialize_aggregate(place, list, steps),
            _ => self.initialize_array(place, source, steps),
        };
        let ty = self.program.types.array_of(element, Length::Fixed(length));
        self.program.exprs[place].ty = ty;
        if let ExprKind::Local(local) = self.program.exprs[place].kind {
            self.program.locals[local].ty = ty;
        }
        ty
    }

    /// Appends the steps that initialise a place.
    pub fn initialize(&mut self, place: ExprId, source: Source, steps: &mut Vec<ExprId>) {
        let (ty, span) = (self.type_of(place), self.span_of(place));
        match (source, self.kind(ty)) {
            (Source::Unchecked(value), _) => {
                let source = self.source(value);
                self.initialize(place, source, steps);
            }
            (Source::Arguments(list), _) => {
                let arguments = self.arguments(list);
                self.initialize_from(place, arguments, steps);
            }
            (_, Type::Error) => {}
            _ if !self.has_room(span) => {}
            (Source::Default, _) => self.default_initialize(place, steps),
            (Source::List(list), Type::Record(_) | Type::Array(..)) if self.is_plain_aggregate(ty) => {
                with_stack(|| self.initialize_aggregate(place, list, steps));
            }
            (Source::List(list), _) if self.types().referent(ty).is_none() => {
                let mut arguments = Vec::new();
                for item in self.list_items(list) {
                    if !item.designators.is_empty() {
                        return self.bad_initializer(
                            self.node(list).span,
                            format!("`{}` has no parts to designate", self.show(ty)),
                        );
                    }
                    self.push_sources(item.value, &mut arguments);
                }
                with_stack(|| self.initialize_from(place, arguments, steps));
            }
            (_, Type::Array(..)) => _ = self.initialize_array(place, source, steps),
            (_, Type::Record(_)) if self.is_cxx => self.construct(place, vec![source], false, steps),
            _ => {
                let value = self.coerce(source, ty, span);
                steps.push(self.assign(place, value, span));
            }
        }
    }

    /// Initialises a place from what stands in parentheses, or in the braces of what is no aggregate.
    pub fn initialize_from(&mut self, place: ExprId, arguments: Vec<Source>, steps: &mut Vec<ExprId>) {
        let (ty, span) = (self.type_of(place), self.span_of(place));
        match arguments[..] {
            [] => self.value_initialize(place, steps),
            _ if self.is_cxx && self.types().record(ty).is_some() => {
                self.construct(place, arguments, true, steps)
            }
            [Source::Operand(only)]
                if matches!(self.kind(ty), Type::Enum(..))
                    || self.is_overloadable(only) && self.types().is_arithmetic(ty) =>
            {
                let value = self.cast(arguments[0], ty, ast::CastStyle::Static, span);
                self.initialize(place, Source::Operand(value), steps);
            }
            [only] => self.initialize(place, only, steps),
            _ if ty.is_error() => {}
            _ => self.bad_initializer(
                span,
                format!("`{}` takes one initial value, not {}", self.show(ty), arguments.len()),
            ),
        }
    }

    pub fn zero(&mut self, place: ExprId) -> ExprId {
        let (ty, span) = (self.type_of(place), self.span_of(place));
        if self.is_empty_class(ty) {
            return self.nothing(span);
        }
        if self.types().is_aggregate(ty) {
            return self.expr(ExprKind::Zero(place), TypeId::VOID, span);
        }
        let zero = self.int(0, TypeId::INT, span);
        let zero = self.convert(zero, ty);
        self.assign(place, zero, span)
    }

    pub fn bad_initializer(&mut self, span: Span, message: impl Into<String>) {
        self.error(codes::INVALID_INITIALIZER, span, message);
    }

    pub fn list_items(&self, list: ast::ExprId) -> SmallVec<[InitItem; 4]> {
        match self.node(list).kind {
            ast::ExprKind::InitList(items) => self.nodes(items),
            _ => SmallVec::new(),
        }
    }

    /// Whether an operand is a string literal that can fill an array of this type.
    fn fills_with_text(&self, operand: Operand, array: TypeId) -> bool {
        let unit = |ty| {
            self.types()
                .array(ty)
                .and_then(|(element, _)| self.types().integer(element))
                .map(|kind| kind.bits())
        };
        unit(array).is_some() && unit(array) == unit(operand.ty) && self.is_string(operand.expr)
    }

    /// Initialises an array without braces, which only a string can do. Returns the length that it needs.
    fn initialize_array(&mut self, place: ExprId, source: Source, steps: &mut Vec<ExprId>) -> u64 {
        let ty = self.type_of(place);
        let text = match source {
            Source::Operand(operand) if self.fills_with_text(operand, ty) => operand,
            Source::Operand(operand) if operand.ty.is_error() => return 1,
            Source::Default => {
                self.require_complete(ty, self.span_of(place));
                return 1;
            }
            _ => {
                self.bad_initializer(
                    self.span_of(place),
                    format!("the initialiser of `{}` needs braces", self.show(ty)),
                );
                return 1;
            }
        };
        let span = self.span_of(text.expr);
        let (Some((element, room)), Some((_, Length::Fixed(length)))) =
            (self.types().array(ty), self.types().array(text.ty))
        else {
            return 1;
        };
        let room = if let Length::Fixed(room) = room { room } else { length };
        if room + 1 < length {
            self.bad_initializer(
                span,
                format!("a string of {} characters does not fit in `{}`", length - 1, self.show(ty)),
            );
        } else if room > length {
            steps.push(self.zero(place));
        }
        let copied = self.program.types.array_of(element.unqualified(), Length::Fixed(room.min(length)));
        let [to, from] = [place, text.expr].map(|whole| self.part(whole, 0, copied, span));
        steps.push(self.assign(to, from, span));
        length
    }

    /// Initialises an array or a plain record from a list. Returns how many of its parts the list reaches.
    fn initialize_aggregate(&mut self, place: ExprId, list: ast::ExprId, steps: &mut Vec<ExprId>) -> u64 {
        let (ty, items) = (self.type_of(place), self.list_items(list));
        let start = steps.len();
        let mut walk = Walk {
            cursors: SmallVec::from_slice(&[Cursor { place, index: 0 }]),
            steps,
            length: 0,
            covered: Some(0),
        };
        let mut sources = Vec::new();
        for item in &items {
            self.push_sources(item.value, &mut sources);
            if let (1, true, &[source @ Source::Operand(only)]) =
                (items.len(), item.designators.is_empty(), &sources[..])
            {
                if self.fills_with_text(only, ty) {
                    return self.initialize_array(place, source, walk.steps);
                } else if self.is_cxx && self.derives(only.ty, ty).is_some() {
                    self.initialize(place, source, walk.steps);
                    return 1;
                }
            }
            let (designators, span) = (self.nodes(item.designators), self.node(item.value).span);
            if !sources
                .drain(..)
                .all(|source| self.place_item(&mut walk, &designators, source, span).is_some())
            {
                break;
            }
        }
        while let Some(cursor) = walk.cursors.pop() {
            self.construct_skipped(cursor, u64::MAX, walk.steps);
        }
        let size = match self.types().array(ty) {
            Some((element, Length::Unknown)) => self.types().size(element).map(|size| size * walk.length),
            _ => self.types().size(ty),
        };
        if walk.covered != size {
            let zero = self.zero(place);
            walk.steps.insert(start, zero);
        }
        walk.length
    }

    /// Gives one element of a list to the part that its designators choose, or else to the next one.
    fn place_item(
        &mut self,
        walk: &mut Walk,
        designators: &[Designator],
        source: Source,
        span: Span,
    ) -> Option<()> {
        if !designators.is_empty() {
            let next = walk.cursors[0].index + u64::from(walk.cursors.len() > 1);
            while let [_, .., inner] = walk.cursors[..] {
                self.construct_skipped(inner, u64::MAX, walk.steps);
                walk.cursors.pop();
            }
            walk.cursors[0].index = next;
            return self.designate(walk, designators, source, span);
        }
        while let [_, .., inner] = walk.cursors[..]
            && inner.index >= self.part_count(inner.place)
        {
            walk.cursors.pop();
            self.advance(walk.cursors.last_mut()?);
        }
        self.fill_next(walk, source, span)
    }

    /// Follows designators from the innermost cursor, and initialises what they reach.
    fn designate(
        &mut self,
        walk: &mut Walk,
        designators: &[Designator],
        source: Source,
        span: Span,
    ) -> Option<()> {
        let (&designator, rest) = designators.split_first()?;
        let cursor = *walk.cursors.last()?;
        let ty = self.type_of(cursor.place);
        walk.covered = None;
        let (first, last) = match (designator, self.kind(ty)) {
            (Designator::Field(ident), Type::Record(_)) => {
                let entity = self.lookup(Some(Qualifier::Type(ty)), ident);
                let Entity::Field(record, index) = entity else {
                    self.report_wrong_kind(entity, ident, "a field");
                    return None;
                };
                let path = self.field_path(record, index, ident.name);
                for &(index, _) in &path[..path.len() - 1] {
                    walk.cursors.last_mut()?.index = index as u64;
                    self.descend(walk, span)?;
                }
                (path.last()?.0 as u64, path.last()?.0 as u64)
            }
            (Designator::Index(index), Type::Array(..)) => {
                self.designated_index(index, cursor.place).map(|index| (index, index))?
            }
            (Designator::Range(first, last), Type::Array(..)) => {
                (self.designated_index(first, cursor.place)?, self.designated_index(last, cursor.place)?)
            }
            (_, Type::Error) => return None,
            _ => {
                self.bad_initializer(span, format!("the designator does not fit `{}`", self.show(ty)));
                return None;
            }
        };
        if last > first && last - first + walk.steps.len() as u64 >= limits::RANGE {
            self.error(codes::LIMIT, span, "the range has too many elements");
            return None;
        }
        let source = if last > first { self.evaluate_once(source, walk.steps) } else { source };
        self.construct_skipped(*walk.cursors.last()?, first, walk.steps);
        let depth = walk.cursors.len();
        for index in first..=last {
            walk.cursors.truncate(depth);
            walk.cursors[depth - 1].index = index;
            if rest.is_empty() {
                self.fill_next(walk, source, span)?;
            } else {
                self.descend(walk, span)?;
                with_stack(|| self.designate(walk, rest, source, span))?;
            }
        }
        Some(())
    }

    fn evaluate_once(&mut self, source: Source, steps: &mut Vec<ExprId>) -> Source {
        match source {
            Source::Operand(operand)
                if self.types().is_scalar(operand.ty) && self.folded(operand.expr).is_none() =>
            {
                let value = self.value(operand);
                let value = self.spill(value, steps);
                Source::Operand(self.rvalue(value))
            }
            _ => source,
        }
    }

    fn designated_index(&mut self, expr: ast::ExprId, array: ExprId) -> Option<u64> {
        let (index, _) = self.integer_constant(expr, "a designated index")?;
        let inside = u64::try_from(index).ok().filter(|&index| index < self.part_count(array));
        if inside.is_none() {
            let message = format!("`{}` has no element {index}", self.show(self.type_of(array)));
            self.bad_initializer(self.node(expr).span, message);
        }
        inside
    }

    /// Initialises the part under the innermost cursor, or its first part if the source is not for all of it.
    fn fill_next(&mut self, walk: &mut Walk, source: Source, span: Span) -> Option<()> {
        let mut part = self.current_part(walk, span)?;
        while let Source::Operand(operand) = source
            && self.is_plain_aggregate(self.type_of(part))
            && !self.fills_with_text(operand, self.type_of(part))
            && (self.types().array(self.type_of(part)).is_some()
                || self.rank(source, self.type_of(part), self.is_cxx).is_none())
        {
            walk.cursors.push(Cursor { place: part, index: 0 });
            part = self.current_part(walk, span)?;
        }
        self.initialize(part, source, walk.steps);
        let is_bit_field = matches!(self.program.exprs[part].kind, ExprKind::BitField(..));
        let size = self.types().size(self.type_of(part)).filter(|_| !is_bit_field);
        walk.covered = walk.covered.zip(size).map(|(covered, size)| covered + size);
        self.advance(walk.cursors.last_mut()?);
        Some(())
    }

    fn descend(&mut self, walk: &mut Walk, span: Span) -> Option<()> {
        let place = self.current_part(walk, span)?;
        walk.cursors.push(Cursor { place, index: 0 });
        Some(())
    }

    /// The part under the innermost cursor; it is an error if none is left.
    fn current_part(&mut self, walk: &mut Walk, span: Span) -> Option<ExprId> {
        let cursor = *walk.cursors.last()?;
        if cursor.index >= self.part_count(cursor.place) {
            self.bad_initializer(
                span,
                format!("too many initial values for `{}`", self.show(self.type_of(cursor.place))),
            );
            return None;
        }
        walk.length = walk.length.max(walk.cursors[0].index + 1);
        let part = self.nth_part(cursor.place, cursor.index, span);
        if matches!(self.kind(self.type_of(part)), Type::Array(_, Length::Unknown))
            && self.context.frame.is_some()
        {
            self.bad_initializer(span, "only a static object can initialise a flexible array member");
            return None;
        }
        Some(part)
    }

    /// Moves past the part just filled. A union has room for only one.
    fn advance(&self, cursor: &mut Cursor) {
        let is_union = self
            .types()
            .record(self.type_of(cursor.place))
            .is_some_and(|record| self.types()[record].is_union);
        cursor.index = if is_union { self.part_count(cursor.place) } else { cursor.index + 1 };
    }

    fn part_count(&self, place: ExprId) -> u64 {
        match self.kind(self.type_of(place)) {
            Type::Array(_, Length::Fixed(length)) => length,
            Type::Array(element, _) => limits::TYPE_BYTES / self.types().size(element).unwrap_or(1).max(1),
            Type::Record(record) => self.types()[record].fields.len() as u64,
            _ => 0,
        }
    }

    /// An element of an array, or a field of a record.
    pub fn nth_part(&mut self, place: ExprId, index: u64, span: Span) -> ExprId {
        let ty = self.type_of(place);
        match (self.types().array(ty), self.types().record(ty)) {
            (Some((element, _)), _) => {
                self.part(place, index * self.types().size(element).unwrap_or(0), element, span)
            }
            (_, Some(record)) => self.field(place, self.types()[record].fields[index as usize], span),
            _ => self.error_expr(span),
        }
    }

    /// In C++, the parts from a cursor up to `end` that a list leaves out may need more than zeros.
    fn construct_skipped(&mut self, cursor: Cursor, end: u64, steps: &mut Vec<ExprId>) {
        let (ty, end) = (self.type_of(cursor.place), end.min(self.part_count(cursor.place)));
        if self.is_cxx && self.types().size(ty).is_some() && self.traits(ty).needs_construction {
            self.default_parts(cursor.place, cursor.index..end, steps);
        }
    }

    /// How well a braced list fits a parameter. Only its length is looked at.
    pub fn rank_list(&mut self, list: ast::ExprId, to: TypeId) -> Option<Rank> {
        let length = self.list_items(list).len();
        match self.kind(to) {
            Type::Record(record) => {
                self.complete_class(record);
                let fields = &self.types()[record].fields;
                let is_flat = fields.iter().all(|field| self.types().is_scalar(field.ty));
                let spare = fields.len().abs_diff(length).min(100) as u8;
                (length <= fields.len() || !is_flat || !self.is_plain_aggregate(to))
                    .then_some(Rank::new(Level::User, spare))
            }
            Type::Array(..) => Some(Rank::new(Level::Conversion, 0)),
            _ => (length <= 1).then_some(Rank::new(Level::Conversion, 0)),
        }
    }
}
