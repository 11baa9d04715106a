//! Turns a branch on a reduction's running value into selects, so that reductions are data flow alone.
//!
//! ```text
//!     branch c, arm, join(best)            jump arm
//! arm:                                 arm:
//!     v = load p                  =>       v = load p
//!     jump join(v)                         jump join(select c, v, best)
//! ```
//!
//! The arm may hold any branches, but no effect. Its loads now always run, which the guard must allow.

use kc_ir::{Block, Builder, Edge, Flags, Inst, Opcode, Rule, Value};

use super::{Flow, Region};

/// The most branches that are rewritten in a region.
const MAX_GATES: usize = 16;

/// A branch that runs or skips the blocks that `arm` dominates.
struct Gate {
    block: Block,
    condition: Value,
    /// The value of the condition that runs the arm.
    opens_on: bool,
    arm: Block,
    skip: Edge,
}

impl Region {
    pub(super) fn ungate(&mut self) {
        for _ in 0..MAX_GATES {
            let Some(gate) = self.find_gate() else { break };
            self.open(&gate);
            kc_opt::remove_unreachable(&mut self.func);
            self.flow = Flow::new(&self.func);
            self.roots = self.flow.loops.outermost().collect();
            self.refresh();
        }
    }

    fn find_gate(&self) -> Option<Gate> {
        use Opcode::*;
        let func = &self.func;
        let keeps_or_tests = |inst: Inst| {
            let op = func.insts[inst].op;
            matches!(op, SExt | ZExt | Narrow | Select | SMin | SMax | UMin | UMax | And | Or | Not)
                || matches!(op.rule(), Rule::IntCompare | Rule::FloatCompare)
        };
        let carried = &func.blocks[self.header(self.last_root())].params;
        carried.iter().filter(|&&param| !self.is_plain_counter(param)).find_map(|&param| {
            let (_, others) = self.users().closure(func, param, keeps_or_tests);
            let only_tested = others.iter().all(|&inst| func.insts[inst].op == Branch);
            others
                .iter()
                .filter(|_| only_tested)
                .find_map(|&branch| (0..2).find_map(|arm| self.gate(branch, arm)))
        })
    }

    fn gate(&self, branch: Inst, arm_edge: usize) -> Option<Gate> {
        let (func, flow, block) = (&self.func, &self.flow, self.block_of(branch));
        let (enter, mut skip) = (&func.edges(branch)[arm_edge], &func.edges(branch)[1 - arm_edge]);
        if let [jump] = func.blocks[skip.target].insts[..]
            && let ([onward], [], [_]) =
                (func.edges(jump), &skip.args[..], flow.cfg.predecessors(skip.target))
        {
            skip = onward;
        }
        let is_harmless = |&inst: &Inst| match func.insts[inst].op {
            Opcode::Load => !func.insts[inst].flags.contains(Flags::VOLATILE),
            op => op.is_pure() || matches!(op, Opcode::Jump | Opcode::Branch),
        };
        let stays =
            |edge: &Edge| edge.target == skip.target || flow.dominators.dominates(enter.target, edge.target);
        let is_plain = |&part: &Block| {
            flow.loops.innermost(part) == flow.loops.innermost(block)
                && func.blocks[part].insts.iter().all(is_harmless)
                && func.out_edges(part).iter().all(stays)
        };
        let is_arm = flow.cfg.predecessors(enter.target).len() == 1
            && flow.loops.innermost(skip.target) == flow.loops.innermost(block)
            && flow.dominators.subtree(enter.target).iter().all(is_plain);
        let (condition, arm) = (func.args(branch)[0], enter.target);
        is_arm.then(|| Gate { block, condition, opens_on: arm_edge == 0, arm, skip: skip.clone() })
    }

    fn open(&mut self, gate: &Gate) {
        let enter = self.func.out_edges(gate.block)[usize::from(!gate.opens_on)].clone();
        self.func.blocks[gate.block].insts.pop();
        self.func.blocks[gate.block].merge = None;
        Builder::at(&mut self.func, gate.block).jump(enter.target, &enter.args);
        for &part in self.flow.dominators.subtree(gate.arm) {
            let insts = self.func.blocks[part].insts.iter();
            self.speculated.extend(insts.filter(|&&inst| self.func.insts[inst].op == Opcode::Load));
            let mut merger = Merger { builder: Builder::at(&mut self.func, part), gate, masks: Vec::new() };
            for index in 0..merger.builder.func.out_edges(part).len() {
                let Edge { target, args } = merger.builder.func.out_edges(part)[index].clone();
                if target == gate.skip.target {
                    let args =
                        args.iter().zip(&gate.skip.args).map(|(&new, &old)| merger.merge(new, old)).collect();
                    merger.builder.func.out_edges_mut(part)[index].args = args;
                }
            }
        }
    }
}

/// Chooses, in one block of an arm, between the arm's values and those that skip it.
struct Merger<'a> {
    builder: Builder<'a>,
    gate: &'a Gate,
    /// For a further condition and its wanted value: that and the gate's together.
    masks: Vec<((Value, bool), Value)>,
}

impl Merger<'_> {
    fn merge(&mut self, new: Value, old: Value) -> Value {
        let (condition, new) = match self.builder.func.operation(new) {
            _ if new == old => return old,
            Some((Opcode::Select, &[mask, taken, kept])) if kept == old => (self.masked(mask, true), taken),
            Some((Opcode::Select, &[mask, kept, taken])) if kept == old => (self.masked(mask, false), taken),
            _ if self.gate.opens_on => (self.gate.condition, new),
            _ => return self.builder.select(self.gate.condition, old, new),
        };
        self.builder.select(condition, new, old)
    }

    fn masked(&mut self, mask: Value, wanted: bool) -> Value {
        if let Some(&(_, both)) = self.masks.iter().find(|(key, _)| *key == (mask, wanted)) {
            return both;
        }
        let literals = [(self.gate.condition, self.gate.opens_on), (mask, wanted)]
            .map(|(value, wanted)| if wanted { value } else { self.builder.op(Opcode::Not, &[value]) });
        let both = self.builder.op(Opcode::And, &literals);
        self.masks.push(((mask, wanted), both));
        both
    }
}
