//! The values that any thread of a block can work out for itself, and will find the same.
//!
//! They come by pure operations from the kernel's parameters, the block's place in the grid, and the
//! counters of loops that all threads go round together. Nothing that is loaded counts.

use kc_ir::{Block, Builder, Effects, Function, Inst, Loop, Opcode, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::flow::Flow;

/// A value that takes more operations than this is taken to vary.
const MAX_OPERATIONS: usize = 128;

/// A parameter of a loop's header that starts uniform and stays so.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub param: Value,
    pub first: Value,
    pub next: Value,
}

/// The loop of each counter that has been admitted.
#[derive(Default)]
pub(crate) struct Uniform(FxHashMap<Value, Loop>);

/// Whether an instruction gives every thread of a block the same result from the same operands.
pub(crate) fn is_same_for_all(func: &Function, inst: Inst) -> bool {
    let op = func.insts[inst].op;
    (op.is_pure() || is_division(op)) && !matches!(op, Opcode::ThreadIndex | Opcode::SubgroupLane)
}

fn is_division(op: Opcode) -> bool {
    op.effects() == Effects::MAY_FAIL
}

impl Uniform {
    /// Whether a value is uniform where `block` uses it.
    pub fn holds(&self, func: &Function, flow: &Flow, value: Value, block: Block) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            let is_uniform = match func.def(value) {
                ValueDef::Const(_) | ValueDef::Global(_) | ValueDef::Function(_) => true,
                ValueDef::Param(home) => {
                    home == func.entry()
                        || self.0.get(&value).is_some_and(|&id| flow.loops.contains(id, block))
                }
                ValueDef::Result(inst) => {
                    if seen.insert(inst) {
                        pending.extend(func.args(inst));
                    }
                    is_same_for_all(func, inst) && seen.len() <= MAX_OPERATIONS
                }
                ValueDef::Slot(_) | ValueDef::Undef | ValueDef::Alias(_) => false,
            };
            if !is_uniform {
                return false;
            }
        }
        true
    }

    /// Takes it that all threads go round a loop together, and returns the counters that this makes uniform.
    /// The loops around it must have been considered already.
    pub fn admit(&mut self, func: &Function, flow: &Flow, id: Loop) -> Vec<Counter> {
        let header = flow.loops[id].header;
        let passed = |inside: bool| {
            let mut edges = flow.cfg.predecessors(header).iter();
            let &(from, edge) =
                edges.find(|&&(from, _)| flow.loops.contains(id, from) == inside).expect("it is a loop");
            &func.out_edges(from)[edge as usize].args
        };
        let all = func.blocks[header].params.iter().zip(passed(false)).zip(passed(true));
        let mut counters: Vec<_> =
            all.map(|((&param, &first), &next)| Counter { param, first, next }).collect();
        counters.retain(|counter| self.holds(func, flow, counter.first, header));
        self.0.extend(counters.iter().map(|counter| (counter.param, id)));
        loop {
            let (kept, varying): (Vec<_>, Vec<_>) =
                counters.into_iter().partition(|counter| self.holds(func, flow, counter.next, header));
            if varying.is_empty() {
                return kept;
            }
            self.withdraw(&varying);
            counters = kept;
        }
    }

    pub fn withdraw(&mut self, counters: &[Counter]) {
        counters.iter().for_each(|counter| _ = self.0.remove(&counter.param));
    }
}

/// Computes a uniform value afresh, with `stand_ins` in place of the counters that it comes from.
pub(crate) fn recompute(to: &mut Builder<'_>, value: Value, stand_ins: &FxHashMap<Value, Value>) -> Value {
    fn copy(
        to: &mut Builder<'_>,
        value: Value,
        stand_ins: &FxHashMap<Value, Value>,
        copies: &mut FxHashMap<Value, Value>,
    ) -> Value {
        let known = stand_ins.get(&value).or(copies.get(&value)).copied();
        let (None, Some(inst)) = (known, to.func.def_inst(value)) else { return known.unwrap_or(value) };
        let mut args: SmallVec<[Value; 3]> = to.func.args(inst).into();
        args.iter_mut().for_each(|arg| *arg = copy(to, *arg, stand_ins, copies));
        let data = to.func.insts[inst];
        if is_division(data.op) {
            // It now runs before its check, and in threads that would not have got to it.
            let (is_zero, one) = (to.op_imm(Opcode::Eq, args[1], 0), to.int(data.ty, 1));
            args[1] = to.select(is_zero, one, args[1]);
        }
        let result = to.value(data.op, data.ty, data.imm, &args);
        let made = to.func.def_inst(result).expect("it was just made");
        to.func.insts[made].flags = data.flags;
        copies.insert(value, result);
        result
    }
    copy(to, value, stand_ins, &mut FxHashMap::default())
}
