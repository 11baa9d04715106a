//! The state of a kernel's reductions: how threads keep it, combine it, and hand it to the host.
//!
//! A fold has one accumulator. A selection has a *key*, which is the place of the iteration that last
//! replaced its variables or else -1, then one for each variable, then its flags if a NaN would spoil it.

use kc_ir::{Accumulator, Builder, Function, FunctionKind, Name, Opcode, Type, Value};

use super::host::Host;
use crate::region::Region;
use crate::scalars::{SAW_NAN, Scalars, Selection};

/// The accumulators of one kernel.
#[derive(Clone, Copy)]
pub struct Accumulators<'a> {
    pub region: &'a Region,
    pub scalars: &'a Scalars,
    pub key: Type,
}

/// The type in which a value crosses the boundary of a kernel.
pub fn carrier(ty: Type) -> Type {
    if ty.bits() < 32 && !ty.is_float() { Type::I32 } else { ty }
}

/// A value in its carrier.
pub fn pack(builder: &mut Builder<'_>, value: Value) -> Value {
    builder.convert(Opcode::ZExt, carrier(builder.func.ty(value)), value)
}

/// A value of this type, from its carrier.
pub fn unpack(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    if ty == Type::BOOL {
        builder.op_imm(Opcode::Ne, value, 0)
    } else {
        builder.convert(Opcode::Narrow, ty, value)
    }
}

fn watches_nan(selection: &Selection) -> bool {
    selection.order.is_some_and(|order| order.takes_nan.is_some())
}

impl<'a> Accumulators<'a> {
    fn ty(self, variable: Value) -> Type {
        self.region.func.ty(variable)
    }

    /// The value that a variable has before the loop.
    pub fn initial(self, variable: Value) -> Value {
        self.region.carried(variable).expect("a reduction's variable is carried").1
    }

    pub fn list(self) -> Vec<Accumulator> {
        let zeroed = |ty| Accumulator { ty: carrier(ty), identity: 0 };
        let folds = self.scalars.folds.iter().map(|fold| (fold, self.ty(fold.start)));
        let mut list: Vec<_> =
            folds.map(|(fold, ty)| Accumulator { identity: fold.identity(ty), ..zeroed(ty) }).collect();
        for selection in &self.scalars.selections {
            list.push(Accumulator { ty: self.key, identity: self.key.truncate(u64::MAX) });
            list.extend(selection.variables.iter().map(|&variable| zeroed(self.ty(variable))));
            list.extend(watches_nan(selection).then(|| zeroed(Type::I32)));
        }
        list
    }

    /// Each selection with its share of the accumulators.
    fn shares<'v>(self, state: &'v [Value]) -> impl Iterator<Item = (&'a Selection, &'v [Value])> {
        self.scalars.selections.iter().scan(&state[self.scalars.folds.len()..], |rest, selection| {
            Some((
                selection,
                rest.split_off(..1 + selection.variables.len() + usize::from(watches_nan(selection)))?,
            ))
        })
    }

    /// The values of [`Scalars::variables`] that a state stands for, given those from before the loop.
    pub fn open(self, builder: &mut Builder<'_>, state: &[Value], initial: &[Value]) -> Vec<Value> {
        let folds = self.scalars.folds.iter().zip(state);
        let mut values: Vec<Value> =
            folds.map(|(fold, &held)| unpack(builder, held, self.ty(fold.start))).collect();
        for (selection, share) in self.shares(state) {
            let is_unset = builder.op_imm(Opcode::SLt, share[0], 0);
            for (&variable, &held) in selection.variables.iter().zip(&share[1..]) {
                let held = unpack(builder, held, self.ty(variable));
                values.push(builder.select(is_unset, initial[values.len()], held));
            }
            values.push(builder.int(Type::I32, 0));
        }
        values
    }

    /// The state after the iteration at `place`, which began with `state` and left these variables.
    pub fn close(
        self,
        builder: &mut Builder<'_>,
        state: &[Value],
        mut variables: &[Value],
        place: Value,
    ) -> Vec<Value> {
        let mut take = |count| variables.split_off(..count).unwrap_or_default();
        let mut next: Vec<Value> =
            take(self.scalars.folds.len()).iter().map(|&value| pack(builder, value)).collect();
        for (selection, share) in self.shares(state) {
            let (values, flags) = (take(selection.variables.len()), take(1)[0]);
            let is_replaced = builder.op_imm(Opcode::Ne, flags, 0);
            next.push(builder.select(is_replaced, place, share[0]));
            next.extend(values.iter().map(|&value| pack(builder, value)));
            next.extend(share.get(1 + values.len()).map(|&seen| builder.op(Opcode::Or, &[seen, flags])));
        }
        next
    }

    /// The function that merges two states.
    pub fn combine(self, name: Name) -> Function {
        let types: Vec<Type> = self.list().iter().map(|accumulator| accumulator.ty).collect();
        let mut func = Function::new(name, types.repeat(2), types.clone());
        func.kind = FunctionKind::NestPart;
        let builder = &mut Builder::define(&mut func);
        let params = builder.func.param_values().to_vec();
        let (first, second) = params.split_at(types.len());
        let merged = self.merge(builder, first, second);
        builder.ret(&merged);
        func
    }

    pub fn merge(self, builder: &mut Builder<'_>, first: &[Value], second: &[Value]) -> Vec<Value> {
        let mut merged = Vec::new();
        for (at, fold) in self.scalars.folds.iter().enumerate() {
            let operands = [first[at], second[at]].map(|held| unpack(builder, held, self.ty(fold.start)));
            let both = builder.op(fold.op, &operands);
            merged.push(pack(builder, both));
        }
        for ((selection, a), (_, b)) in self.shares(first).zip(self.shares(second)) {
            let (wins, kept) = (self.second_wins(builder, selection, a, b), 1 + selection.variables.len());
            merged.extend((0..kept).map(|at| builder.select(wins, b[at], a[at])));
            merged.extend((kept..a.len()).map(|at| builder.op(Opcode::Or, &[a[at], b[at]])));
        }
        merged
    }

    fn second_wins(
        self,
        builder: &mut Builder<'_>,
        selection: &Selection,
        a: &[Value],
        b: &[Value],
    ) -> Value {
        let is_later = builder.op(Opcode::SLt, &[a[0], b[0]]);
        let Some(order) = selection.order else { return is_later };
        let leaders = [a[1], b[1]].map(|held| unpack(builder, held, self.ty(selection.variables[0])));
        let [a_less, b_less] =
            [[0, 1], [1, 0]].map(|order_of| builder.op(order.less, &order_of.map(|at| leaders[at])));
        let (is_better, is_worse) = if order.least { (b_less, a_less) } else { (a_less, b_less) };
        let wins_tie = if order.last_of_equals { is_later } else { builder.op(Opcode::SLt, &[b[0], a[0]]) };
        let differs = builder.op(Opcode::Or, &[is_better, is_worse]);
        let wins = builder.select(differs, is_better, wins_tie);
        // A state that was never replaced has the lesser key.
        let least_key = builder.op(Opcode::SMin, &[a[0], b[0]]);
        let is_unopposed = builder.op_imm(Opcode::SLt, least_key, 0);
        builder.select(is_unopposed, is_later, wins)
    }

    /// The values of the variables before the loop. The guard keeps those of logical folds to 0 and 1.
    pub fn initial_values(self, host: &mut Host<'_>) -> Vec<Value> {
        let values: Vec<Value> =
            self.scalars.variables().map(|variable| host.value(self.initial(variable))).collect();
        for (_, &value) in
            self.scalars.folds.iter().zip(&values).filter(|it| it.0.logical && self.ty(it.0.start).is_int())
        {
            let is_truth = host.builder.op_imm(Opcode::ULe, value, 1);
            host.require(is_truth);
        }
        values
    }

    /// The values of the variables after the launch. If a NaN spoiled one, the loop runs again on the host.
    pub fn final_values(self, host: &mut Host<'_>, state: &[Value], initial: &[Value]) -> Vec<Value> {
        for (selection, share) in self.shares(state).filter(|(selection, _)| watches_nan(selection)) {
            let seen = host.builder.op_imm(Opcode::And, share[1 + selection.variables.len()], SAW_NAN);
            let is_clean = host.builder.op_imm(Opcode::Eq, seen, 0);
            host.require(is_clean);
        }
        host.commit();
        let mut values = self.open(&mut host.builder, state, initial);
        for (at, fold) in self.scalars.folds.iter().enumerate() {
            values[at] = host.builder.op(fold.op, &[initial[at], values[at]]);
        }
        values
    }
}
