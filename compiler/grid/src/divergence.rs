//! Decides whether all threads of a block reach the same meetings as the kernel stands.
//!
//! They do if no meeting lies between a branch that may vary and the first block that every way from that
//! branch passes through. An early return puts all the rest of the kernel there.

use kc_ir::{Block, Cfg, Dominators, EntityRef, Function, Graph, SecondaryMap};

use crate::flow::{Flow, meeting_of};
use crate::uniform::Uniform;

/// The kernel with its edges reversed, entered from one more block that follows every return.
struct Backwards<'a> {
    cfg: &'a Cfg,
    end: Block,
    returns: Vec<Block>,
}

impl Graph for Backwards<'_> {
    type Node = Block;

    fn node_count(&self) -> usize {
        self.end.index() + 1
    }

    fn entry(&self) -> Block {
        self.end
    }

    fn successor(&self, block: Block, edge: usize) -> Option<Block> {
        if block == self.end {
            self.returns.get(edge).copied()
        } else {
            self.cfg.predecessors(block).get(edge).map(|&(from, _)| from)
        }
    }
}

pub(crate) fn meetings_are_uniform(func: &Function, flow: &Flow) -> bool {
    let order = flow.cfg.order();
    let returns = order.iter().copied().filter(|&block| func.out_edges(block).is_empty()).collect();
    let end = Block::new(func.blocks.len());
    let backwards = Cfg::new(&Backwards { cfg: &flow.cfg, end, returns });
    if !order.iter().all(|&block| backwards.is_reachable(block)) {
        return false;
    }
    let postdominators = Dominators::new(&backwards);

    let mut uniform = Uniform::default();
    // For each block that only some threads may reach, where they are sure to have joined the rest.
    let mut joins = SecondaryMap::<Block, Option<Block>>::new();
    for &block in order {
        if let Some(id) = flow.meeting_loop_at(block) {
            uniform.admit(func, flow, id);
        }
        let condition = func.terminator(block).and_then(|last| func.args(last).first());
        if joins[block].is_some()
            || condition.is_none_or(|&condition| uniform.holds(func, flow, condition, block))
        {
            continue;
        }
        let join = postdominators.parent(block).unwrap_or(end);
        let mut pending: Vec<_> = func.out_edges(block).iter().map(|edge| edge.target).collect();
        while let Some(reached) = pending.pop() {
            match joins[reached] {
                _ if reached == join => {}
                // All that lies between there and its own join has been seen.
                Some(earlier) if postdominators.dominates(earlier, join) => {}
                Some(earlier) => pending.push(earlier),
                None if meeting_of(func, reached).is_some() => return false,
                None => {
                    joins[reached] = Some(join);
                    pending.extend(func.out_edges(reached).iter().map(|edge| edge.target));
                }
            }
        }
    }
    true
}
