//! Finds the loops that old lavapipe would get a value wrong after.
//!
//! It runs a loop for all of its SIMD lanes until the last one has left, and before Mesa 23.2 it masked only the
//! writes to phis. Any other value is computed again in the lanes that have left, from loads that give 0 and from
//! registers that have been reused. So a value must leave a loop through a phi, and the driver removes phis that
//! have one input. Each loop found here gets a second exit that is never taken, which keeps them.
//!
//! The usual counted loop needs none: it gives out only its header's parameters, and tests before it changes any.

use kc_ir::{Block, EntityRef, Function, Value, ValueDef};
use kc_structurize::{Region, RegionId, RegionTree, Step};

/// For each region, whether it is such a loop.
pub(super) fn leaking_loops(func: &Function, tree: &RegionTree) -> Vec<bool> {
    let (nesting, homes) = (Nesting::new(func, tree), func.inst_blocks());
    let mut leaks = vec![false; tree.region_count()];
    let mut note_use = |value: Value, user: Block| {
        let home = match func.def(value) {
            ValueDef::Result(inst) => homes[inst],
            ValueDef::Param(block) => Some(block),
            _ => None,
        };
        let region_of = |block: Block| tree.region_of(block.index());
        let Some((home, user)) = home.and_then(region_of).zip(region_of(user)) else { return };
        let around = |id: RegionId| nesting.loop_around[id.index()];
        let loops = std::iter::successors(around(home), |&id| around(id));
        for id in loops.take_while(|&id| !tree.is_descendant(user, id)) {
            let is_carried = func.def_inst(value).is_none() && home.index() == id.index() + 1;
            leaks[id.index()] |= !is_carried || nesting.changes_before_exit[id.index()];
        }
    };
    for (block, inst) in func.all_insts() {
        func.uses(inst).for_each(|value| note_use(value, block));
        func.edges(inst).iter().for_each(|edge| edge.args.iter().for_each(|&arg| note_use(arg, edge.target)));
    }
    leaks
}

/// Facts about each region.
struct Nesting {
    loop_around: Vec<Option<RegionId>>,
    /// For a loop: whether a value for its next trip may be computed before it is left.
    changes_before_exit: Vec<bool>,
}

impl Nesting {
    fn new(func: &Function, tree: &RegionTree) -> Nesting {
        let count = tree.region_count();
        let mut nesting = Nesting { loop_around: vec![None; count], changes_before_exit: vec![false; count] };
        let mut is_passed = vec![false; func.value_count()];
        for edge in func.layout.iter().flat_map(|&block| func.out_edges(block)) {
            edge.args.iter().for_each(|arg| is_passed[arg.index()] = true);
        }
        let (mut loops, mut latest) = (Vec::new(), None);
        for step in tree.walk() {
            let Step::Enter(id) = step else {
                loops.pop_if(|&mut open| step == Step::Leave(open));
                continue;
            };
            nesting.loop_around[id.index()] = loops.last().copied();
            match tree.region(id) {
                Region::Loop => loops.push(id),
                Region::Simple(node) => latest = Some((id, Block::new(node))),
                Region::Break(left) => {
                    let mut results = latest.iter().flat_map(|&(_, block)| &func.blocks[block].insts);
                    let changes = &mut nesting.changes_before_exit[left.index()];
                    *changes = *changes
                        || latest.is_none_or(|(region, _)| region.index() != left.index() + 1)
                        || results.any(|&inst| func.result(inst).is_some_and(|it| is_passed[it.index()]));
                }
                _ => {}
            }
        }
        nesting
    }
}
