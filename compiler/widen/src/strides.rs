//! Makes the trips of a grid-stride loop a count that is known before it starts.
//!
//! ```text
//! for (i = first; i < n; i += step)    =>    for (k = 0, i = first; k < (n - 1 - first) / step + 1; k++, i += step)
//! ```
//!
//! All but a few groups of neighbouring threads have the same count, so widening can assume that they stay in
//! step, and needs no masks. The index is also kept in 64 bits, which shows their elements to be adjacent.

use kc_ir::{Block, Builder, Cfg, Copier, Dominators, EntitySet, Function, Loops, Opcode, Type, Value};

use crate::counted::Entrances;
use crate::flow::rewrite_insts;

/// A body whose loops are counted.
pub struct Counted {
    pub body: Function,
    /// Takes the same parameters, and tells whether `body` is right: each step is forward, and no index wraps.
    pub test: Function,
}

/// A loop that runs while `index < limit`.
struct Stride {
    entrances: Entrances,
    less: Opcode,
    index: Value,
    first: Value,
    limit: Value,
    step: Value,
}

/// Counts each loop that starts at a place that depends on the first parameter, if there is one.
pub fn count(source: &Function) -> Option<Counted> {
    let cfg = Cfg::new(source);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let mut test = Function::new(source.name.clone(), source.params.clone(), vec![Type::BOOL]);
    let (b, mut copier) = (&mut Builder::define(&mut test), Copier::new(source));
    // The test gets all that the parameters alone decide, and what it does not need is dropped later.
    let (mut known, mut varying) = (EntitySet::new(), EntitySet::new());
    known.extend(source.param_values().iter().copied());
    varying.insert(source.param_values()[0]);
    copier.values.extend(source.param_values().iter().copied().zip(b.func.param_values().iter().copied()));
    let is_known =
        |known: &EntitySet<Value>, value| known.contains(value) || source.as_const(value).is_some();
    for &inst in cfg.order().iter().flat_map(|&block| &source.blocks[block].insts) {
        let args = source.args(inst);
        if source.insts[inst].op.is_pure() && args.iter().all(|&arg| is_known(&known, arg)) {
            copier.inst(b, inst);
            known.extend(source.result(inst));
            if args.iter().any(|&arg| varying.contains(arg)) {
                varying.extend(source.result(inst));
            }
        }
    }

    let strides = loops.loops.keys().filter_map(|id| {
        let mut inside = loops.blocks(id).iter().flat_map(|&block| &source.blocks[block].insts);
        let is_shared = |value| is_known(&known, value) && !varying.contains(value);
        let stride = Stride::of(source, Entrances::of(source, &cfg, &loops, id)?)?;
        let stays = loops.contains(id, source.out_edges(stride.entrances.header)[0].target);
        let fixed = [stride.limit, stride.step];
        let is_late = inside.any(|&inst| source.result(inst).is_some_and(|result| fixed.contains(&result)));
        (stays && !is_late && varying.contains(stride.first) && fixed.into_iter().all(is_shared))
            .then_some(stride)
    });
    let (mut body, mut conditions) = (None, Vec::new());
    for stride in strides {
        let [limit, step] = [stride.limit, stride.step].map(|value| copier.value(b.func, value));
        let (zero, end) = (b.int(b.func.ty(step), 0), b.op(Opcode::Add, &[limit, step]));
        conditions.extend([b.op(Opcode::SLt, &[zero, step]), b.op(stride.less, &[limit, end])]);
        stride.count(body.get_or_insert_with(|| source.clone()));
    }
    let all = conditions.into_iter().reduce(|all, one| b.op(Opcode::And, &[all, one]))?;
    b.ret(&[all]);
    Some(Counted { body: body?, test })
}

impl Stride {
    fn of(func: &Function, entrances: Entrances) -> Option<Stride> {
        let test = func.terminator(entrances.header).filter(|&test| func.insts[test].op == Opcode::Branch)?;
        let (less @ (Opcode::SLt | Opcode::ULt), &[index, limit]) = func.operation(func.args(test)[0])?
        else {
            return None;
        };
        let (first, next) = entrances.ends(func, index)?;
        let step = match func.operation(next)? {
            (Opcode::Add, &[same, step] | &[step, same]) if same == index => step,
            _ => return None,
        };
        (func.ty(index).bits() >= 32).then_some(Stride { entrances, less, index, first, limit, step })
    }

    fn count(&self, func: &mut Function) {
        let Stride { entrances: Entrances { header, preheader, latch }, less, index, first, limit, step } =
            *self;
        let (ty, is_signed) = (func.ty(index), less == Opcode::SLt);
        let [done, wide_index] = [ty, Type::I64].map(|ty| func.add_param(header, ty));
        let (trips, wide_step, at_entry) = before_end(func, preheader, |b| {
            let (last, zero) = (b.op_imm(Opcode::Sub, limit, 1), b.int(ty, 0));
            let (span, divisor) = (b.op(Opcode::Sub, &[last, first]), b.op_imm(Opcode::SMax, step, 1));
            let (steps, runs) = (b.op(Opcode::UDiv, &[span, divisor]), b.op(less, &[first, limit]));
            let trips = b.op_imm(Opcode::Add, steps, 1);
            let [wide_first, wide_step] = [first, step].map(|value| b.resize(value, Type::I64, is_signed));
            (b.select(runs, trips, zero), wide_step, [zero, wide_first])
        });
        func.out_edges_mut(preheader)[0].args.extend(at_entry);
        let next = before_end(func, latch.0, |b| {
            [b.op_imm(Opcode::Add, done, 1), b.op(Opcode::Add, &[wide_index, wide_step])]
        });
        func.out_edges_mut(latch.0)[latch.1].args.extend(next);
        let more = before_end(func, header, |b| b.op(Opcode::ULt, &[done, trips]));
        let test = func.terminator(header).expect("the header tests the index");
        func.args_mut(test)[0] = more;

        let extension = if is_signed { Opcode::SExt } else { Opcode::ZExt };
        let extends = |func: &Function, inst| func.insts[inst].op == extension && func.args(inst) == [index];
        rewrite_insts(func, extends, |b, inst| {
            b.func.result(inst).into_iter().for_each(|old| b.func.replace(old, wide_index));
        });
    }
}

/// Builds just before a block's terminator.
fn before_end<T>(func: &mut Function, block: Block, build: impl FnOnce(&mut Builder<'_>) -> T) -> T {
    let last = func.blocks[block].insts.pop();
    let built = build(&mut Builder::at(func, block));
    func.blocks[block].insts.extend(last);
    built
}
