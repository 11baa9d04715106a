//! Loops with a preheader and one latch, and the counters that they step.

use kc_ir::{Block, Cfg, Function, Loop, Loops, Opcode, Value};

/// The two ways into a loop's header.
#[derive(Clone, Copy)]
pub struct Entrances {
    pub header: Block,
    /// Ends with a jump to the header.
    pub preheader: Block,
    /// The source and index of the one back edge.
    pub latch: (Block, usize),
}

/// A header's parameter that changes by a constant in each trip.
#[derive(Clone, Copy)]
pub struct Counter {
    pub value: Value,
    pub first: Value,
    pub step: i64,
}

impl Entrances {
    /// `None` unless the loop has that form.
    pub fn of(func: &Function, cfg: &Cfg, loops: &Loops, id: Loop) -> Option<Entrances> {
        let header = loops[id].header;
        let &[(preheader, _), (latch, edge)] = cfg.predecessors(header) else { return None };
        let enters = !loops.contains(id, preheader) && func.out_edges(preheader).len() == 1;
        (enters && loops.contains(id, latch)).then_some(Entrances { header, preheader, latch: (latch, edge as usize) })
    }

    /// `value` as a counter of this loop, if it is one.
    pub fn counter(&self, func: &Function, value: Value) -> Option<Counter> {
        let index = func.blocks[self.header].params.iter().position(|&param| param == value)?;
        let next = func.out_edges(self.latch.0)[self.latch.1].args[index];
        let step = match func.operation(next)? {
            (Opcode::Add, &[same, step] | &[step, same]) if same == value => func.as_signed(step)?,
            (Opcode::Sub, &[same, step]) if same == value => func.as_signed(step)?.wrapping_neg(),
            _ => return None,
        };
        Some(Counter { value, first: func.out_edges(self.preheader)[0].args[index], step })
    }

    /// The counter and bound of a loop that goes on while `counter < bound`, tests only that, at its
    /// top, and counts up by one. Also gives the comparison.
    pub fn bound(&self, func: &Function, loops: &Loops, id: Loop) -> Option<(Counter, Value, Opcode)> {
        let exits = |block| func.out_edges(block).iter().map(|edge| !loops.contains(id, edge.target));
        let test = func.terminator(self.header).filter(|&test| func.insts[test].op == Opcode::Branch)?;
        let (less @ (Opcode::SLt | Opcode::ULt), &[counter, bound]) = func.operation(func.args(test)[0])? else {
            return None;
        };
        let inside = loops.blocks(id);
        let defines_bound = |&block: &Block| {
            let data = &func.blocks[block];
            data.params.contains(&bound) || func.def_inst(bound).is_some_and(|inst| data.insts.contains(&inst))
        };
        let counter = self.counter(func, counter).filter(|counter| counter.step == 1)?;
        let only_exit = exits(self.header).eq([false, true]) && !inside[1..].iter().flat_map(|&at| exits(at)).any(|exit| exit);
        (only_exit && !inside.iter().any(defines_bound)).then_some((counter, bound, less))
    }
}
