//! Unrolls short counted loops, so that the accesses of consecutive trips can merge.
//!
//! A copy that takes several trips at once runs first, and the loop itself takes those that are left.

use kc_ir::{Cfg, Dominators, Effects, Function, Loops, Opcode};

use crate::counted::Straight;

/// The most instructions in an unrolled loop.
const BUDGET: usize = 640;

/// Unrolls each loop of the user's that is one straight path, up to `factor` times. Whether any was.
pub fn straight_loops(func: &mut Function, factor: u32) -> bool {
    // A loop of our own making holds a tile's worth of work already, or a tail.
    if factor == 1 || func.layout.iter().all(|&block| func.blocks[block].source_loop.is_none()) {
        return false;
    }
    let source = func.clone();
    let cfg = Cfg::new(&source);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let users = loops.loops.keys().filter(|&id| source.blocks[loops[id].header].source_loop.is_some());
    let straight = users.filter_map(|id| Straight::of(&source, &cfg, &loops, id));
    straight.filter_map(|found| unroll(func, &found, factor)).count() > 0
}

fn unroll(func: &mut Function, found: &Straight<'_>, factor: u32) -> Option<()> {
    let ops = found.insts().map(|inst| func.insts[inst].op);
    let factor = 1 << (factor as usize).min(BUDGET / ops.clone().count()).checked_ilog2()?;
    let bulky = |op: Opcode| op.is_library_math() || op.effects().contains(Effects::CONVERGENT);
    if factor == 1 || ops.clone().any(bulky) || ops.clone().all(|op| op != Opcode::Load) {
        return None;
    }
    let (mut b, state, trips) = found.interpose(func);
    let end = found.end_of_batches(&mut b, trips, factor);
    let state = found.batches(&mut b, &state, end, |b, state| {
        (0..factor)
            .fold(state.into(), |state: crate::flow::Values, _| found.trip(b, &state, |_, _, value| value))
    });
    b.jump(found.entrances.header, &state);
    Some(())
}
