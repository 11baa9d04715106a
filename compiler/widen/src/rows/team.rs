//! The trips of a row's loop dealt out to a *team*: adjacent invocations of one subgroup.
//!
//! Every member runs the rest of the body, and gets the same values, but only the first has effects.

use kc_ir::{Builder, Cfg, Effects, EntitySet, Function, Inst, Opcode, Root, Roots, Type, Value};

use super::{RowLoop, Rows, sole_root};
use crate::flow::{Steps, Values, exchange, only_if, repeat, rewrite_insts};
use crate::memory::Access;

/// The body for a team of `size`, a power of two. `accumulators` are its parameters that it returns.
pub fn share_out(rows: &Rows<'_>, size: u32, accumulators: std::ops::Range<usize>) -> Option<Function> {
    let source = rows.func;
    let contested = contested_accesses(source)?;
    let mut dealt = EntitySet::<Inst>::new();
    dealt.extend(rows.loops.iter().flat_map(|row| row.found.insts()));

    let mut func = source.clone();
    for row in &rows.loops {
        let (mut b, start, trips) = row.found.interpose(&mut func);
        if row.found.insts().any(|inst| contested.contains(inst)) {
            b.effect(Opcode::SubgroupSync, 0, &[]);
        }
        let state = run_share(&mut b, row, size, &start, trips);
        row.resume(&mut b, &start, state);
    }

    let is_everyones = |func: &Function, inst: Inst| {
        let op = func.insts[inst].op;
        let is_original = source.insts.is_valid(inst) && !dealt.contains(inst);
        is_original && (contested.contains(inst) || matches!(op, Opcode::Store | Opcode::Return))
    };
    rewrite_insts(&mut func, is_everyones, |b, inst| {
        if contested.contains(inst) {
            b.effect(Opcode::SubgroupSync, 0, &[]);
        }
        let member = member(b, size);
        let is_first = b.op_imm(Opcode::Eq, member, 0);
        if b.func.insts[inst].op == Opcode::Store {
            return only_if(b, is_first, |b| b.push(inst));
        }
        for (place, param) in
            accumulators.clone().enumerate().filter(|_| source.insts[inst].op == Opcode::Return)
        {
            b.func.args_mut(inst)[place] =
                b.select(is_first, b.func.args(inst)[place], b.func.param_values()[param]);
        }
        b.push(inst);
    });
    Some(func)
}

fn member(b: &mut Builder<'_>, size: u32) -> Value {
    let thread = b.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
    b.op_imm(Opcode::And, thread, (size - 1).into())
}

/// Runs every `size`th trip, and gives the loop's last state.
fn run_share(b: &mut Builder<'_>, row: &RowLoop<'_>, size: u32, start: &[Value], trips: Value) -> Values {
    let (ty, counter, member) = (b.func.ty(trips), row.found.counter_index(), member(b, size));
    let member = b.resize(member, ty, false);
    let (rounds, spare) =
        (b.op_imm(Opcode::LShr, trips, size.ilog2().into()), b.op_imm(Opcode::And, trips, (size - 1).into()));
    let has_spare = b.op(Opcode::ULt, &[member, spare]);
    let spare = b.resize(has_spare, ty, false);
    let steps = Steps { from: b.int(ty, 0), to: b.op(Opcode::Add, &[rounds, spare]), step: b.int(ty, 1) };
    let first = b.op(Opcode::Add, &[start[counter], member]);
    let shares: Values = row.folds.iter().map(|fold| fold.start(b, start[fold.index])).collect();
    let before = b.block;
    let shares = repeat(b, steps, &shares, |b, round, shares| {
        let skipped = b.op_imm(Opcode::Mul, round, size.into());
        let trip = b.op(Opcode::Add, &[first, skipped]);
        b.inline(&row.trip, &[&[trip], shares, &row.captured].concat())
    });
    // It is now this loop that is worth unrolling.
    let header = b.func.out_edges(before)[0].target;
    b.func.blocks[header].source_loop = b.func.blocks[row.found.entrances.header].source_loop.take();

    b.effect(Opcode::SubgroupSync, 0, &[]);
    let mut state = Values::from(start);
    state[counter] = b.op(Opcode::Add, &[start[counter], trips]);
    for (fold, share) in row.folds.iter().zip(shares) {
        let total = (0..size.ilog2()).fold(share, |own, bit| {
            let other = exchange(b, own, 1 << bit);
            fold.combine(b, own, other)
        });
        state[fold.index] = fold.combine(b, start[fold.index], total);
    }
    state
}

/// The accesses to each array that is written and also accessed elsewhere, which must wait for the other
/// members. `None` if the body has an effect that the first member cannot have for them all.
fn contested_accesses(func: &Function) -> Option<EntitySet<Inst>> {
    let roots = Roots::new(func, &Cfg::new(func));
    let touches = |&inst: &Inst| {
        func.insts[inst].effects().intersects(Effects::READS | Effects::WRITES)
            && func.insts[inst].op != Opcode::Check
    };
    let accesses: Vec<Inst> = func.all_insts().map(|(_, inst)| inst).filter(touches).collect();
    let (mut written, mut seen, mut repeated) = (EntitySet::new(), EntitySet::new(), EntitySet::new());
    let root =
        |inst| if let Root::One(root) = roots.of(func, func.args(inst)[0]) { Some(root) } else { None };
    for &inst in &accesses {
        let root = Access::moved(func, inst).and_then(|_| root(inst))?;
        if func.insts[inst].op == Opcode::Store {
            written.insert(sole_root(func, &roots, root)?);
        }
        repeated.extend((!seen.insert(root)).then_some(root));
    }
    let is_contested =
        |&inst: &Inst| root(inst).is_some_and(|root| written.contains(root) && repeated.contains(root));
    let mut contested = EntitySet::new();
    contested.extend(accesses.into_iter().filter(is_contested));
    Some(contested)
}
