//! Gives each early way out of a kernel its own copy of the code that it shares with other ways.
//!
//! A barrier waits for each thread to arrive or to return, so the others may rely on what a thread wrote on
//! its way out. That code must run before their next barrier, which it cannot if it also follows that barrier.

use kc_diagnostics::Diagnostic;
use kc_ir::{Block, Copier, Effects, Function, Opcode};
use rustc_hash::FxHashSet;

use crate::codes;
use crate::flow::Flow;

/// The instructions that may be looked at or copied: so many times the kernel's, and so many more.
const GROWTH: usize = 8;
const ALLOWANCE: usize = 100_000;

pub(crate) fn separate(func: &mut Function, flow: &Flow) -> Result<(), Diagnostic> {
    let before_barrier =
        flow.blocks_leading_to(func, |op| matches!(op, Opcode::Barrier | Opcode::BarrierCount));
    let will_meet = flow.blocks_that_will_meet(func);
    let mut budget = GROWTH * func.insts.len() + ALLOWANCE;
    let mut shared = Vec::new();
    for &block in flow.cfg.order() {
        let edges = func.out_edges(block);
        if !edges.iter().any(|edge| before_barrier.contains(edge.target)) {
            continue;
        }
        for (index, edge) in edges.iter().enumerate().filter(|(_, edge)| !will_meet.contains(edge.target)) {
            let way_out = reachable(func, flow, edge.target);
            let size: usize = way_out.iter().map(|&block| func.blocks[block].insts.len()).sum();
            budget = budget.checked_sub(size).ok_or_else(|| {
                let message = format!("too many early exits from `{}` share the same code", func.name);
                Diagnostic::error(codes::TOO_MANY_EXITS, func.span, message)
            })?;
            if has_shared_write(func, flow, &way_out) {
                shared.push((block, index, way_out));
            }
        }
    }
    if shared.is_empty() {
        return Ok(());
    }

    let source = func.clone();
    for (block, index, way_out) in shared {
        let mut copier = Copier::new(&source);
        let insts = way_out.iter().flat_map(|&block| &source.blocks[block].insts);
        copier.values.extend(insts.flat_map(|&inst| source.uses(inst)).map(|value| (value, value)));
        copier.region(func, &way_out);
        func.out_edges_mut(block)[index].target = copier.blocks[&way_out[0]];
    }
    Ok(())
}

/// A block and all that it leads to, each after its dominators.
fn reachable(func: &Function, flow: &Flow, start: Block) -> Vec<Block> {
    let (mut seen, mut pending, mut found) = (FxHashSet::default(), vec![start], Vec::new());
    while let Some(block) = pending.pop() {
        if seen.insert(block) {
            found.push(block);
            pending.extend(func.out_edges(block).iter().map(|edge| edge.target));
        }
    }
    found[1..].sort_unstable_by_key(|&block| flow.cfg.position(block));
    found
}

/// Whether a way out writes memory in a block that some other way leads to as well.
fn has_shared_write(func: &Function, flow: &Flow, way_out: &[Block]) -> bool {
    let is_own =
        |block| flow.cfg.predecessors(way_out[0]).len() == 1 && flow.dominators.dominates(way_out[0], block);
    let mut shared =
        way_out.iter().filter(|&&block| !is_own(block)).flat_map(|&block| &func.blocks[block].insts);
    shared.any(|&inst| func.insts[inst].effects().contains(Effects::WRITES))
}
