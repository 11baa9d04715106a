//! Conversions that a class defines: its constructors of one argument, and its `operator T`.

use kc_syntax::Symbol;
use kc_syntax::ast::{Ident, Segment, Specifiers};

use super::overload::{Call, Form, Resolution, overloads};
use crate::checker::Checker;
use crate::decl::function::Candidate;
use crate::expr::Operand;
use crate::expr::convert::{Level, Rank};
use crate::init::Source;
use crate::scope::Space;
use crate::{ExprId, FunctionId, Repr, TypeId};

impl Checker<'_> {
    /// The constructor or the conversion function that makes a `to` of an operand.
    pub fn user_conversion(
        &mut self,
        operand: Operand,
        to: TypeId,
        is_explicit: bool,
    ) -> Option<(FunctionId, Rank)> {
        if !self.is_cxx {
            return None;
        }
        let constructor = self.types().record(to).and_then(|record| {
            let (candidates, span) = (self.constructors(record), self.span_of(operand.expr));
            let segment = Segment { ident: Ident { name: Symbol::CONSTRUCTOR, span }, args: None };
            let form = Form::Constructor { allows_explicit: is_explicit, allows_user: false };
            match self.resolve(
                &candidates,
                None,
                &Call { segment, form, arguments: vec![Source::Operand(operand)], span },
            ) {
                Resolution::Best(best) => Some((best.function, Rank::new(Level::User, 0))),
                _ => None,
            }
        });
        constructor
            .or_else(|| self.conversion_function(operand, to, is_explicit))
            .or_else(|| Some((self.lambda_as_function(operand, to)?, Rank::new(Level::User, 0))))
    }

    /// The conversion functions that can be called on an operand, each with how well it fits the object.
    fn conversions(
        &mut self,
        operand: Operand,
        to: Option<TypeId>,
        is_explicit: bool,
    ) -> Vec<(FunctionId, Rank)> {
        let Some(record) = self.types().record(operand.ty).filter(|_| self.is_cxx) else { return Vec::new() };
        self.complete_class(record);
        let classes: Vec<_> =
            std::iter::once(record).chain(self.classes[record].bases.iter().map(|&(base, _)| base)).collect();
        let sets: Vec<_> = classes
            .into_iter()
            .filter_map(|class| overloads(self.find_member(class, Symbol::CONVERSION, Space::Ordinary)))
            .collect();
        let candidates = self.candidates(&sets);
        let callable = |candidate| {
            let function = match candidate {
                _ if !is_explicit && self.declaration_of(candidate).is(Specifiers::EXPLICIT) => return None,
                Candidate::Function(function) => function,
                Candidate::Template(set, index) => self.deduce_conversion(set, index, to?)?,
            };
            let this = *self.signature(function).parameters.first()?;
            self.rank_object(operand, this)
                .filter(|_| self.functions.info[function].failure.is_none())
                .map(|rank| (function, rank))
        };
        candidates.into_iter().filter_map(callable).collect()
    }

    fn conversion_function(
        &mut self,
        operand: Operand,
        to: TypeId,
        is_explicit: bool,
    ) -> Option<(FunctionId, Rank)> {
        let span = self.span_of(operand.expr);
        let mut fitting = Vec::new();
        for (function, object) in self.conversions(operand, Some(to), is_explicit) {
            let ty = self.signature(function).result;
            let stand_in = self.expr(crate::ExprKind::Error, TypeId::VOID, span);
            self.program.exprs[stand_in].ty = ty;
            let result = self.result(stand_in, ty, span);
            // A class that converts to a pointer may still be tested, or cast to another pointer.
            let is_cast = is_explicit
                && self.types().repr(ty) == Repr::Pointer
                && self.types().repr(to) == Repr::Pointer;
            let rank = self
                .rank(Source::Operand(result), to, false)
                .or(is_cast.then_some(Rank::new(Level::User, 0)));
            fitting.extend(rank.map(|rank| (function, object, rank)));
        }
        let (function, _, rank) = fitting
            .into_iter()
            .reduce(|a, b| if b.1.compare(a.1).then(b.2.compare(a.2)).is_lt() { b } else { a })?;
        Some((function, Rank::new(Level::User, rank.level as u8)))
    }

    /// Calls the conversion function that takes a class towards `to`, if it has one.
    pub fn convert_class(&mut self, operand: Operand, to: TypeId, is_explicit: bool) -> Option<Operand> {
        self.types().record(operand.ty)?;
        if let Some(function) = self.lambda_as_function(operand, to) {
            return Some(self.function_operand(function, self.span_of(operand.expr)));
        }
        let (function, _) = self.conversion_function(operand, to, is_explicit)?;
        Some(self.call_conversion(function, operand))
    }

    fn call_conversion(&mut self, function: FunctionId, operand: Operand) -> Operand {
        let pointer = self.address(operand);
        self.direct_call(function, vec![Source::Operand(self.rvalue(pointer))], self.span_of(operand.expr))
    }

    /// The conversion that lets a built-in operator take a class. Of several, one to a float loses least.
    pub fn scalar_conversion(&mut self, operand: Operand) -> Option<FunctionId> {
        let result = |this: &Self, function| this.types().without_reference(this.signature(function).result);
        let mut conversions = self.conversions(operand, None, false);
        conversions.retain(|&(function, _)| self.types().is_scalar(result(self, function)));
        let is_float = |function| matches!(self.types().repr(result(self, function)), Repr::Float(_));
        let best = conversions.into_iter().reduce(|a, b| {
            if b.1.compare(a.1).then(is_float(a.0).cmp(&is_float(b.0))).is_lt() { b } else { a }
        });
        best.map(|(function, _)| function)
    }

    /// An operand's value for a built-in operator.
    pub fn scalar_value(&mut self, operand: Operand) -> ExprId {
        let conversion = if self.is_overloadable(operand) { self.scalar_conversion(operand) } else { None };
        let operand = conversion.map_or(operand, |function| self.call_conversion(function, operand));
        self.value(operand)
    }
}
