//! Simplifies the graph without copying a block.
//!
//! ```text
//! branch c, a, b                       x = …; y = …
//! a: x = …; jump j(x)          →       jump j(select c, x, y)
//! b: y = …; jump j(y)
//!
//! branch c, a, f                       d = …
//! a: d = …; branch d, t, f     →       branch (and c, d), t, f
//! ```
//!
//! Branches on constants become jumps, and a block joins its only predecessor. Empty blocks stay: they
//! cost nothing, and keep the structure of the source. A loop's header keeps its own test. Where
//! threads must meet, so does every block that a merge hint names.

use kc_ir::{Block, Builder, Edge, Function, Inst, Opcode, SecondaryMap, Span, Value};

use super::constants::fold_branches;
use crate::analysis::{is_convergent, is_speculatable};
use crate::edit::blocks::set_jump;
use crate::manager::Unit;

/// The most instructions of one arm that may run for nothing, and the most selects for one branch.
const SPECULATION_LIMIT: usize = 4;
/// Joining upwards copies the lower block, so until the last sweep only short ones are joined.
const SHORT_BLOCK: usize = 16;

pub fn run(unit: &mut Unit<'_>) -> bool {
    if unit.func.layout.len() == 1 {
        return false;
    }
    let folded = fold_branches(unit.func) | strip_negations(unit.func);
    if folded {
        unit.graph_changed();
    }
    let func = &mut *unit.func;
    let cfg = unit.flow.cfg(func);
    let entries = kc_ir::filled_map(func.blocks.len());
    let mut graph = Graph { func, entries, hints: None, changed: false };
    cfg.order().iter().for_each(|&block| graph.entries[block] = cfg.predecessors(block).len() as u32);
    graph.entries[cfg.order()[0]] = u32::MAX;
    graph.count_hints();
    for &block in cfg.order().iter().rev() {
        while graph.entries[block] > 0
            && (graph.flatten(block) || graph.chain_conditions(block) || graph.join(block, SHORT_BLOCK))
        {
        }
    }
    for &block in cfg.order() {
        while graph.entries[block] > 0 && graph.join(block, usize::MAX) {}
    }
    if !graph.changed {
        return folded;
    }
    unit.graph_changed();
    unit.func.apply_replacements();
    true
}

/// Swaps the edges of each branch on a `not`.
fn strip_negations(func: &mut Function) -> bool {
    let mut changed = false;
    for position in 0..func.layout.len() {
        if let Some(last) = func.terminator(func.layout[position])
            && func.insts[last].op == Opcode::Branch
            && let Some((Opcode::Not, &[inner])) = func.operation(func.args(last)[0])
        {
            func.args_mut(last)[0] = inner;
            func.edges_mut(last).swap(0, 1);
            changed = true;
        }
    }
    changed
}

struct Graph<'f> {
    func: &'f mut Function,
    /// How many edges lead to each block; 0 once it is gone.
    entries: SecondaryMap<Block, u32>,
    /// How many merge hints name each block, if the function has a convergent operation.
    hints: Option<SecondaryMap<Block, u32>>,
    changed: bool,
}

impl Graph<'_> {
    fn count_hints(&mut self) {
        let func = &*self.func;
        if func.all_insts().any(|(_, inst)| is_convergent(func, inst)) {
            let hints = self.hints.insert(SecondaryMap::new());
            func.layout
                .iter()
                .filter_map(|&block| func.blocks[block].merge)
                .for_each(|merge| hints[merge] += 1);
        }
    }

    /// Whether a block may vanish into its only predecessor.
    fn is_absorbable(&self, block: Block) -> bool {
        self.entries[block] == 1 && self.hints.as_ref().is_none_or(|hints| hints[block] == 0)
    }

    /// The condition and edges of the branch that ends a block.
    fn branch(&self, block: Block) -> Option<(Value, &[Edge; 2])> {
        let last = self.func.terminator(block).filter(|&last| self.func.insts[last].op == Opcode::Branch)?;
        Some((self.func.args(last)[0], self.func.edges(last).try_into().ok()?))
    }

    /// The edges out of a block that ends with `op` and is cheap and safe to run in its predecessor.
    fn speculable(&self, block: Block, op: Opcode) -> Option<&[Edge]> {
        let func = &*self.func;
        let (&last, body) = func.blocks[block].insts.split_last()?;
        let is_slow = |op: Opcode| op.is_library_math() || matches!(op, Opcode::FDiv | Opcode::Sqrt);
        let is_cheap = |&inst| is_speculatable(func, inst) && !is_slow(func.insts[inst].op);
        let fits = func.insts[last].op == op && self.is_absorbable(block) && body.len() <= SPECULATION_LIMIT;
        (fits && body.iter().all(is_cheap)).then(|| func.edges(last))
    }

    /// Moves the instructions of an edge's target, all but its terminator, to the end of `block`.
    fn absorb(&mut self, block: Block, edge: &Edge) -> Inst {
        let params = std::mem::take(&mut self.func.blocks[edge.target].params);
        params.iter().zip(&edge.args).for_each(|(&param, &arg)| self.func.replace(param, arg));
        let mut moved = std::mem::take(&mut self.func.blocks[edge.target].insts);
        let terminator = moved.pop().expect("the block is terminated");
        let insts = &mut self.func.blocks[block].insts;
        let end = insts.len() - 1;
        insts.splice(end..end, moved);
        self.entries[edge.target] = 0;
        self.changed = true;
        terminator
    }

    fn builder(&mut self, block: Block) -> Builder<'_> {
        let span = self.func.terminator(block).map_or(Span::NONE, |last| self.func.spans[last]);
        Builder { span, ..Builder::at(self.func, block) }
    }

    /// One edge that does what `then` does if the condition holds, and `otherwise` if not.
    fn blend(&mut self, block: Block, condition: Value, then: &Edge, otherwise: &Edge) -> Edge {
        self.entries[then.target] -= 1;
        self.changed = true;
        let mut to = self.builder(block);
        let choose = |(&a, &b)| if a == b { a } else { to.select(condition, a, b) };
        Edge { target: then.target, args: then.args.iter().zip(&otherwise.args).map(choose).collect() }
    }

    /// Replaces a branch whose arms meet at once by selects.
    fn flatten(&mut self, block: Block) -> bool {
        let Some((condition, edges)) = self.branch(block) else { return false };
        let [then_onward, else_onward] =
            [0, 1].map(|arm| Some(&self.speculable(edges[arm].target, Opcode::Jump)?[0]));
        let ends = [
            (Some(&edges[0]), Some(&edges[1])),
            (then_onward, Some(&edges[1])),
            (Some(&edges[0]), else_onward),
            (then_onward, else_onward),
        ];
        let Some((then, otherwise)) =
            ends.into_iter().filter_map(|(a, b)| a.zip(b)).find(|(a, b)| can_blend(a, b))
        else {
            return false;
        };
        let (edges, ends) = (edges.clone(), [then.clone(), otherwise.clone()]);
        for (edge, end) in edges.iter().zip(&ends) {
            if edge.target != end.target {
                self.absorb(block, edge);
            }
        }
        let edge = self.blend(block, condition, &ends[0], &ends[1]);
        let hint = self.func.blocks[block].merge;
        set_jump(self.func, block, edge);
        if let (Some(hints), Some(dropped), None) = (&mut self.hints, hint, self.func.blocks[block].merge) {
            hints[dropped] -= 1;
        }
        true
    }

    /// Makes one branch of two in a row that share a target.
    fn chain_conditions(&mut self, block: Block) -> bool {
        let Some((first, edges)) = self.branch(block) else { return false };
        if self.func.blocks[block].source_loop.is_some() {
            return false;
        }
        let found = (0..2).find_map(|arm| {
            let inner = edges[arm].target;
            let shared = self
                .speculable(inner, Opcode::Branch)?
                .iter()
                .position(|it| can_blend(it, &edges[1 - arm]))?;
            let loses_hint = self.hints.is_some() && self.func.blocks[inner].merge.is_some();
            (!loses_hint).then_some((arm, shared, self.branch(inner)?))
        });
        let Some((arm, shared, (mut second, inner_edges))) = found else { return false };
        let (edges, inner_edges) = (edges.clone(), inner_edges.clone());
        self.absorb(block, &edges[arm]);
        let mut new_edges = edges.clone();
        new_edges[arm] = inner_edges[1 - shared].clone();
        let mut to_shared = edges;
        to_shared[arm] = inner_edges[shared].clone();
        new_edges[1 - arm] = self.blend(block, first, &to_shared[0], &to_shared[1]);
        let mut to = self.builder(block);
        if shared == arm {
            second = to.op(Opcode::Not, &[second]);
        }
        let both = to.op([Opcode::And, Opcode::Or][arm], &[first, second]);
        let last = self.func.terminator(block).expect("the block ends with a branch");
        self.func.args_mut(last)[0] = both;
        self.func.edges_mut(last).clone_from_slice(&new_edges);
        true
    }

    /// Appends the target of a block's jump to it, if that has no more than `limit` instructions.
    fn join(&mut self, block: Block, limit: usize) -> bool {
        let func = &*self.func;
        let Some(last) = func.terminator(block).filter(|&last| func.insts[last].op == Opcode::Jump) else {
            return false;
        };
        let edge = &func.edges(last)[0];
        let (upper, lower) = (&func.blocks[block], &func.blocks[edge.target]);
        let loses_hint = self.hints.is_some() && upper.merge.is_some() && lower.merge.is_some();
        if !self.is_absorbable(edge.target) || lower.insts.len() > limit || loses_hint {
            return false;
        }
        let hint = upper.merge.or(lower.merge);
        let terminator = self.absorb(block, &edge.clone());
        let data = &mut self.func.blocks[block];
        data.insts.pop();
        data.insts.push(terminator);
        data.merge = hint;
        true
    }
}

fn can_blend(a: &Edge, b: &Edge) -> bool {
    a.target == b.target && a.args.iter().zip(&b.args).filter(|(a, b)| a != b).count() <= SPECULATION_LIMIT
}
