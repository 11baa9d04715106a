//! Moves each computation into the branch that needs it.
//!
//! Checks find an object's extent where its pointer is made, and ranges are computed in front of requests
//! that are seldom made. Most paths need neither.

use kc_ir::{Block, Cfg, Dominators, Function, Inst, Loops, SecondaryMap, Value};

/// How far up the dominator tree one search goes, which keeps the time linear.
const MAX_CLIMB: usize = 256;

pub(super) fn into_branches(func: &mut Function) {
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let loops = Loops::new(&cfg, &dominators);
    let upwards =
        |block| std::iter::successors(Some(block), |&block| dominators.parent(block)).take(MAX_CLIMB);
    // For each value, a block that dominates all the uses that have been seen.
    let mut wanted = SecondaryMap::<Value, Option<Block>>::new();
    let mut arrivals = SecondaryMap::<Block, Vec<Inst>>::new();
    for &block in cfg.order().iter().rev() {
        let mut insts = func.blocks[block].insts.clone();
        let is_rarer = |&other: &Block| {
            matches!(cfg.predecessors(other), &[(from, _)] if func.out_edges(from).len() > 1)
                && loops.innermost(other).is_none_or(|id| loops.contains(id, block))
        };
        insts.reverse();
        insts.retain(|&inst| {
            let below = func.result(inst).filter(|_| func.insts[inst].op.is_pure()).and_then(|it| wanted[it]);
            let place = below
                .filter(|&below| dominators.dominates(block, below))
                .and_then(|below| upwards(below).take_while(|&it| it != block).find(is_rarer));
            let user = place.unwrap_or(block);
            for value in func.uses(inst).filter(|&value| func.def_inst(value).is_some()) {
                let mut around = upwards(wanted[value].unwrap_or(user));
                wanted[value] = around.find(|&it| dominators.dominates(it, user)).or(Some(func.entry()));
            }
            place.inspect(|&place| arrivals[place].push(inst)).is_none()
        });
        insts.reverse();
        func.blocks[block].insts = insts;
    }
    for (block, insts) in arrivals.iter().filter(|(_, insts)| !insts.is_empty()) {
        func.blocks[block].insts.splice(..0, insts.iter().rev().copied());
    }
}
