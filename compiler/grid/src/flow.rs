//! A kernel's loops, and where in them its threads meet.

use kc_ir::{
    Block, Cfg, Dominators, Effects, EntitySet, Function, Inst, Loop, Loops, Opcode, SecondaryMap, Value,
    ValueDef,
};

/// Whether threads wait for each other here. A `warp_sync` that is left by now needs a barrier too.
pub(crate) fn is_meeting(op: Opcode) -> bool {
    matches!(op, Opcode::Barrier | Opcode::BarrierCount | Opcode::WarpSync)
}

/// The meeting just before a block's terminator, which is where `end_blocks_at_meetings` leaves each.
pub(crate) fn meeting_of(func: &Function, block: Block) -> Option<Inst> {
    func.blocks[block].insts.iter().nth_back(1).copied().filter(|&inst| is_meeting(func.insts[inst].op))
}

pub(crate) struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// The loops that hold a meeting.
    pub meeting_loops: EntitySet<Loop>,
    /// Those of them that hold a barrier for the whole block, and not only for warps.
    pub barrier_loops: EntitySet<Loop>,
}

impl Flow {
    pub fn new(func: &Function) -> Flow {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let (mut meeting_loops, mut barrier_loops) = (EntitySet::new(), EntitySet::new());
        for &block in cfg.order() {
            if let Some((meeting, innermost)) = meeting_of(func, block).zip(loops.innermost(block)) {
                loops.ancestors(innermost).take_while(|&id| meeting_loops.insert(id)).for_each(drop);
                if func.insts[meeting].op != Opcode::WarpSync {
                    loops.ancestors(innermost).take_while(|&id| barrier_loops.insert(id)).for_each(drop);
                }
            }
        }
        Flow { cfg, dominators, loops, meeting_loops, barrier_loops }
    }

    /// The blocks from which a thread may yet come to an operation of this kind.
    pub fn blocks_leading_to(&self, func: &Function, wanted: impl Fn(Opcode) -> bool) -> EntitySet<Block> {
        let holders =
            func.all_insts().filter(|&(_, inst)| wanted(func.insts[inst].op)).map(|(block, _)| block);
        let (mut found, mut pending) = (EntitySet::new(), holders.collect::<Vec<_>>());
        while let Some(block) = pending.pop() {
            if found.insert(block) {
                pending.extend(self.cfg.predecessors(block).iter().map(|&(from, _)| from));
            }
        }
        found
    }

    /// The blocks from which a thread may yet come to an operation that involves others.
    pub fn blocks_that_will_meet(&self, func: &Function) -> EntitySet<Block> {
        self.blocks_leading_to(func, |op| op.effects().contains(Effects::CONVERGENT))
    }

    /// The loop with a meeting that this block is the header of.
    pub fn meeting_loop_at(&self, block: Block) -> Option<Loop> {
        self.loops
            .innermost(block)
            .filter(|&id| self.loops[id].header == block && self.meeting_loops.contains(id))
    }
}

/// Where values are defined, in a function whose edges have changed under them.
pub(crate) struct Homes {
    dominators: Dominators,
    blocks: SecondaryMap<Inst, Option<Block>>,
}

impl Homes {
    pub fn new(func: &Function) -> Homes {
        Homes { dominators: Dominators::new(&Cfg::new(func)), blocks: func.inst_blocks() }
    }

    /// The block that defines a value, if it no longer dominates `user`.
    pub fn out_of_reach(&self, func: &Function, value: Value, user: Block) -> Option<Block> {
        let home = match func.def(value) {
            ValueDef::Result(inst) => self.blocks[inst]?,
            ValueDef::Param(block) => block,
            _ => return None,
        };
        (!self.dominators.dominates(home, user)).then_some(home)
    }
}
