//! A value that a loop folds its trips into, in an order that does not matter.

use kc_ir::{Builder, Flags, Function, Inst, Opcode, Value};

use crate::counted::Straight;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// An associative and commutative operation.
    Plain(Opcode),
    /// `if (x < least) least = x`, or the same with `>`.
    Pick { least: bool },
}

/// One of a loop's header's parameters.
pub struct Fold {
    /// Its place among them.
    pub index: usize,
    kind: Kind,
}

impl Fold {
    /// The parameter as a fold, if the loop does nothing else with it.
    pub fn of(found: &Straight<'_>, index: usize) -> Option<Fold> {
        let (func, next) = (found.func, found.next_state());
        let (mut value, mut kind) = (func.blocks[found.entrances.header].params[index], None);
        loop {
            let users: Vec<Inst> = found.insts().filter(|&inst| func.args(inst).contains(&value)).collect();
            let passed = next.iter().filter(|&&arg| arg == value).count();
            if value == next[index] {
                return kind.filter(|_| users.is_empty() && passed == 1).map(|kind| Fold { index, kind });
            }
            let step = step(found, value, &users)
                .filter(|&step| passed == 0 && kind.is_none_or(|kind| kind == step))?;
            (value, kind) = (func.result(*users.last()?)?, Some(step));
        }
    }

    /// What each share of the trips starts from.
    pub fn start(&self, b: &mut Builder<'_>, initial: Value) -> Value {
        let ty = b.func.ty(initial);
        match self.kind {
            Kind::Plain(Opcode::FAdd) => b.float(ty, -0.0),
            Kind::Plain(Opcode::Add | Opcode::Xor) => b.int(ty, 0),
            // The others lose nothing by meeting a value twice.
            _ => initial,
        }
    }

    pub fn combine(&self, b: &mut Builder<'_>, left: Value, right: Value) -> Value {
        match self.kind {
            Kind::Plain(op) => b.op(op, &[left, right]),
            Kind::Pick { least } => {
                let is_better = b.op(Opcode::FLt, &if least { [right, left] } else { [left, right] });
                b.select(is_better, right, left)
            }
        }
    }

    /// Whether it keeps the first of two equal values, which shares of the trips cannot tell.
    pub fn keeps_first(&self) -> bool {
        matches!(self.kind, Kind::Pick { .. })
    }

    /// The condition under which the order of the trips may have mattered: only zeros are equal and differ.
    pub fn doubt(&self, b: &mut Builder<'_>, total: Value) -> Option<Value> {
        let zero = self.keeps_first().then(|| b.float(b.func.ty(total), 0.0))?;
        Some(b.op(Opcode::FEq, &[total, zero]))
    }
}

/// What these instructions, its only users, do with a fold's value.
fn step(found: &Straight<'_>, value: Value, users: &[Inst]) -> Option<Kind> {
    use Opcode::*;
    let func: &Function = found.func;
    let data = func.insts[*users.last()?];
    match (users, data.op, func.args(*users.last()?)) {
        _ if data.ty.is_vector() => None,
        (&[test], _, &[a, b]) if a != b => match data.op {
            FAdd | FSub if !func.insts[test].flags.contains(Flags::REORDER) => None,
            FSub | Sub => (a == value).then_some(Kind::Plain(if data.op == Sub { Add } else { FAdd })),
            FAdd | FMin | FMax | Add | And | Or | Xor | SMin | SMax | UMin | UMax => {
                Some(Kind::Plain(data.op))
            }
            _ => None,
        },
        (&[test, _], Select, &[condition, new, old]) if old == value && new != value => {
            let readers = found.insts().filter(|&inst| func.args(inst).contains(&condition));
            let is_private = func.result(test) == Some(condition) && readers.count() == 1;
            let (FLt, compared) = func.operation(condition).filter(|_| is_private)? else { return None };
            (compared.contains(&new)).then_some(Kind::Pick { least: compared[0] == new })
        }
        _ => None,
    }
}
