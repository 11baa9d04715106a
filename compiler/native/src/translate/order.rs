//! Reorders vector arithmetic so that it fits in the registers.
//!
//! A wide vector takes several registers, and translation does each operation on all of them before the
//! next. That hides latency best, and so it stays where it fits. Elsewhere, the code between two side
//! effects finishes two of its results at a time.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, Value};

/// Those of x86-64, which has the fewest.
const VECTOR_REGISTERS: usize = 16;

pub(super) fn fit_registers(func: &mut Function) {
    if !func.dfg.values().any(|value| func.dfg.value_type(value).is_vector()) {
        return;
    }
    let blocks: Vec<Block> = func.layout.blocks().collect();
    let mut uses = SecondaryMap::<Value, u32>::new();
    for inst in blocks.iter().flat_map(|&block| func.layout.block_insts(block)) {
        func.dfg.inst_values(inst).for_each(|value| uses[value] += 1);
    }
    for block in blocks {
        let insts: Vec<Inst> = func.layout.block_insts(block).collect();
        for stretch in insts.split_inclusive(|&inst| !is_movable(func, inst)).collect::<Vec<_>>() {
            let Some((&fixed, movable)) = stretch.split_last() else { continue };
            // Cranelift would keep a load that nothing uses.
            movable.iter().for_each(|&inst| func.layout.remove_inst(inst));
            for index in Stretch::new(func, movable, &uses).best_order() {
                func.layout.insert_inst(movable[index], fixed);
            }
        }
    }
}

fn is_movable(func: &Function, inst: Inst) -> bool {
    let (data, op) = (&func.dfg.insts[inst], func.dfg.insts[inst].opcode());
    let is_volatile = data.memflags_data(&func.dfg).is_some_and(|flags| op.can_load() && !flags.notrap());
    let has_effect =
        op.can_store() || op.can_trap() || op.is_call() || op.is_terminator() || op.other_side_effects();
    !has_effect && !is_volatile && func.dfg.inst_results(inst).len() == 1
}

/// One instruction among others that may come in any order that puts operands first.
#[derive(Default)]
struct Node {
    operands: Vec<usize>,
    is_vector: bool,
    /// Whether code after the stretch uses its result.
    escapes: bool,
}

struct Stretch(Vec<Node>);

impl Stretch {
    fn new(func: &Function, insts: &[Inst], uses: &SecondaryMap<Value, u32>) -> Stretch {
        let results = || insts.iter().map(|&inst| func.dfg.first_result(inst));
        let places: rustc_hash::FxHashMap<Value, usize> = results().zip(0..).collect();
        let mut outside: Vec<u32> = results().map(|result| uses[result]).collect();
        let mut nodes = Vec::new();
        for (&inst, result) in insts.iter().zip(results()) {
            let operands: Vec<usize> =
                func.dfg.inst_values(inst).filter_map(|arg| places.get(&arg).copied()).collect();
            operands.iter().for_each(|&operand| outside[operand] -= 1);
            nodes.push(Node { operands, is_vector: func.dfg.value_type(result).is_vector(), escapes: false });
        }
        nodes.iter_mut().zip(outside).for_each(|(node, uses)| node.escapes = uses > 0);
        Stretch(nodes)
    }

    /// Fewer than two results at once would leave the processor waiting for each operation in turn.
    fn best_order(&self) -> Vec<usize> {
        let (all, pairs) = (self.order(usize::MAX), self.order(2));
        if self.pressure(&all) > VECTOR_REGISTERS.max(self.pressure(&pairs)) { pairs } else { all }
    }

    /// The live instructions, in groups that each finish so many of the vector results.
    fn order(&self, at_once: usize) -> Vec<usize> {
        let (mut groups, mut results) = (vec![None; self.0.len()], 0);
        for (group, node) in groups.iter_mut().zip(&self.0).filter(|(_, node)| node.escapes) {
            *group = Some(results / at_once);
            results += usize::from(node.is_vector);
        }
        for (index, node) in self.0.iter().enumerate().rev() {
            let Some(group) = groups[index] else { continue };
            node.operands.iter().for_each(|&operand| {
                groups[operand] = Some(groups[operand].map_or(group, |own| own.min(group)))
            });
        }
        let mut order: Vec<usize> = (0..self.0.len()).filter(|&index| groups[index].is_some()).collect();
        order.sort_by_key(|&index| groups[index]);
        order
    }

    /// The most vectors of its own making that are live at once.
    fn pressure(&self, order: &[usize]) -> usize {
        let mut is_live: Vec<bool> = self.0.iter().map(|node| node.escapes).collect();
        let mut live = self.0.iter().filter(|node| node.escapes && node.is_vector).count();
        let mut most = live;
        for node in order.iter().rev().map(|&index| &self.0[index]) {
            live -= usize::from(node.is_vector);
            for &operand in &node.operands {
                live +=
                    usize::from(!std::mem::replace(&mut is_live[operand], true) && self.0[operand].is_vector);
            }
            most = most.max(live);
        }
        most
    }
}
