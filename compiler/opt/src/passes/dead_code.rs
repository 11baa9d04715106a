//! Removes the instructions and block parameters that no effect depends on.

use kc_ir::{Block, Effects, EntityRef, Function, Inst, Value, ValueDef};
use smallvec::SmallVec;

use crate::edit::blocks::retain_params;

/// Removes unused values, cycles of them included, and says whether there were any. The graph stays.
pub fn remove_dead_code(func: &mut Function) -> bool {
    func.apply_replacements();
    let live = live_values(func);
    let is_live = |value: Value| live[value.index()];
    let mut changed = false;
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        let before = insts.len();
        insts.retain(|&inst| must_stay(func, inst) || func.result(inst).is_some_and(is_live));
        changed |= insts.len() < before;
        func.blocks[block].insts = insts;
    }
    if func.layout[1..].iter().any(|&block| !func.blocks[block].params.iter().copied().all(is_live)) {
        retain_params(func, |_, param| is_live(param));
        changed = true;
    }
    changed
}

fn must_stay(func: &Function, inst: Inst) -> bool {
    func.insts[inst].effects().intersects(Effects::WRITES | Effects::CONVERGENT | Effects::TERMINATOR)
}

fn live_values(func: &Function) -> Vec<bool> {
    let mut incoming = kc_ir::filled_map::<Block, SmallVec<[&[Value]; 2]>>(func.blocks.len());
    let mut places = vec![0; func.value_count()];
    let mut live =
        Live { marks: vec![false; func.value_count()], pending: Vec::with_capacity(func.value_count()) };
    for &block in &func.layout {
        let data = &func.blocks[block];
        data.params.iter().zip(0u32..).for_each(|(param, place)| places[param.index()] = place);
        for &inst in data.insts.iter().filter(|&&inst| must_stay(func, inst)) {
            func.args(inst).iter().for_each(|&arg| live.mark(arg));
        }
        for edge in func.out_edges(block).iter().filter(|edge| !edge.args.is_empty()) {
            incoming[edge.target].push(&edge.args);
        }
    }
    while let Some(value) = live.pending.pop() {
        match func.def(value) {
            ValueDef::Result(inst) => func.args(inst).iter().for_each(|&arg| live.mark(arg)),
            ValueDef::Param(block) => {
                incoming[block].iter().for_each(|args| live.mark(args[places[value.index()] as usize]));
            }
            _ => {}
        }
    }
    live.marks
}

struct Live {
    marks: Vec<bool>,
    /// The marked values whose operands may not be.
    pending: Vec<Value>,
}

impl Live {
    #[inline]
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.marks[value.index()], true) {
            self.pending.push(value);
        }
    }
}
