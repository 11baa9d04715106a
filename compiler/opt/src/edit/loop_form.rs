//! The canonical form of loops, and their closed form.

use kc_ir::{Block, Function, Loop, Opcode, SecondaryMap};
use smallvec::SmallVec;

use super::blocks::{gather_edges, normalize};
use super::variables::reroute_uses;
use crate::analysis::flow::{EdgeRef, Flow, closes_cycle};

/// Gives each natural loop a preheader that ends in a jump, one back edge, and exit blocks that only
/// the loop leads to. The layout becomes [`Loops::order`](kc_ir::Loops::order).
pub fn canonicalize_loops(func: &mut Function) {
    let mut flow = normalize(func);
    shape_loops(func, &mut flow);
}

/// [`canonicalize_loops`] for a function without unreachable blocks.
pub(crate) fn shape_loops(func: &mut Function, flow: &mut Flow) -> bool {
    let mut changed = false;
    let has_cycle = flow.has_cycle(func);
    if has_cycle {
        for find_groups in [shared_exits, header_edges] {
            let groups = find_groups(func, flow);
            for edges in &groups {
                gather_edges(func, edges);
            }
            if !groups.is_empty() {
                flow.invalidate();
                changed = true;
            }
        }
    }
    let cfg = flow.cfg(func);
    let order = if has_cycle { flow.loops(func).order() } else { cfg.order() };
    func.layout.copy_from_slice(order);
    // A loop that is entered in the middle keeps its mark, since it is still a cycle.
    if !has_cycle || !flow.loops(func).irreducible {
        for &block in order.iter().filter(|&&block| !closes_cycle(cfg, block)) {
            func.blocks[block].source_loop = None;
        }
    }
    changed
}

/// For each exit block that is also reached from elsewhere, the edges to it from each loop.
fn shared_exits(func: &Function, flow: &Flow) -> Vec<Vec<EdgeRef>> {
    let (cfg, loops) = (flow.cfg(func), flow.loops(func));
    let mut groups = Vec::new();
    for &block in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        let left = |&(from, _): &EdgeRef| loops.innermost(from).filter(|&id| !loops.contains(id, block));
        let edges = cfg.predecessors(block);
        if edges.iter().any(|edge| left(edge) != left(&edges[0])) {
            let mut leaving: Vec<_> = edges.iter().copied().filter(|edge| left(edge).is_some()).collect();
            leaving.sort_by_key(left);
            groups.extend(leaving.chunk_by(|a, b| left(a) == left(b)).map(Vec::from));
        }
    }
    groups
}

/// The entry edges of each loop that lacks a preheader, and the back edges of each that has several.
fn header_edges(func: &Function, flow: &Flow) -> Vec<Vec<EdgeRef>> {
    let (cfg, loops) = (flow.cfg(func), flow.loops(func));
    let jumps = |block| func.terminator(block).is_some_and(|last| func.insts[last].op == Opcode::Jump);
    let mut groups = Vec::new();
    for (id, data) in &loops.loops {
        // Within a cycle that has several entries, an entry may come after a back edge.
        let (backs, entries): (SmallVec<[EdgeRef; 2]>, SmallVec<[EdgeRef; 2]>) =
            cfg.predecessors(data.header).iter().copied().partition(|&(from, _)| loops.contains(id, from));
        if entries.len() > 1 || !jumps(entries[0].0) {
            groups.push(entries.to_vec());
        }
        if backs.len() > 1 {
            groups.push(backs.to_vec());
        }
    }
    groups
}

/// Puts loops in canonical form, and lets a value leave its loop only as a parameter of an exit block.
pub fn close_loops(func: &mut Function) {
    let mut flow = normalize(func);
    shape_loops(func, &mut flow);
    // Each round takes every value out of one more loop.
    let loops = flow.loops(func);
    while close(func, &flow, |block| loops.innermost(block)) {}
}

/// Closes, for each block's values, the canonical loop around it that `loop_of` gives.
pub(crate) fn close(func: &mut Function, flow: &Flow, loop_of: impl Fn(Block) -> Option<Loop>) -> bool {
    let (cfg, dominators, loops) = (flow.cfg(func), flow.dominators(func), flow.loops(func));
    let mut exit_blocks = SecondaryMap::<Loop, Option<Vec<Block>>>::new();
    let leaves = |defined, used| loop_of(defined).is_some_and(|id| !loops.contains(id, used));
    reroute_uses(func, flow, leaves, |func, value, defined| {
        let id = loop_of(defined).expect("the value leaves a loop");
        let exits = exit_blocks[id].get_or_insert_with(|| {
            let target = |(from, edge): EdgeRef| func.out_edges(from)[edge as usize].target;
            let mut targets: Vec<_> = flow.exits(func, id).map(target).collect();
            targets.sort_unstable();
            targets.dedup();
            targets
        });
        let pass_out = |&exit: &Block| {
            for &(from, edge) in cfg.predecessors(exit) {
                func.out_edges_mut(from)[edge as usize].args.push(value);
            }
            (exit, func.add_param(exit, func.ty(value)))
        };
        exits.iter().filter(|&&exit| dominators.dominates(defined, exit)).map(pass_out).collect()
    })
}
