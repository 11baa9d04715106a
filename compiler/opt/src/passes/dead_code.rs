//! Removes the instructions and block parameters that no effect depends on.

use kc_ir::{Effects, EntityRef, Function, Inst, SecondaryMap, Value, ValueDef};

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
        insts.retain(|&inst| func.result(inst).is_some_and(is_live) || must_stay(func, inst));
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
    // Each value that an edge passes, with the number of the one before it that the same parameter is passed.
    let mut passed: Vec<(Value, u32)> = Vec::new();
    // Numbers count from 1.
    let mut last_passed = SecondaryMap::<Value, u32>::new();
    let mut live =
        Live { marks: vec![false; func.value_count()], pending: Vec::with_capacity(func.value_count()) };
    for &block in &func.layout {
        for &inst in func.blocks[block].insts.iter().filter(|&&inst| must_stay(func, inst)) {
            func.args(inst).iter().for_each(|&arg| live.mark(arg));
        }
        for edge in func.out_edges(block).iter().filter(|edge| !edge.args.is_empty()) {
            last_passed.resize(func.value_count());
            for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                passed.push((arg, last_passed[param]));
                last_passed[param] = passed.len() as u32;
            }
        }
    }
    while let Some(value) = live.pending.pop() {
        match func.def(value) {
            ValueDef::Result(inst) => func.args(inst).iter().for_each(|&arg| live.mark(arg)),
            ValueDef::Param(_) => {
                let mut number = last_passed[value];
                while let Some(&(arg, earlier)) = number.checked_sub(1).map(|at| &passed[at as usize]) {
                    live.mark(arg);
                    number = earlier;
                }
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
