//! Gives a short counted loop a faster copy, which runs first. The loop itself takes the trips that are left.
//!
//! The copy takes several trips at once, so that their accesses can merge. It also lacks the checks that
//! are seen, before it starts, to pass in every trip; if one would not, the copy takes no trip at all.

use kc_ir::{Cfg, Dominators, Effects, Function, Inst, Loops, Opcode};

use super::ends::Ends;
use crate::counted::Straight;
use crate::flow::Values;
use crate::tuning::Tuning;

/// The most instructions in an unrolled loop.
const BUDGET: usize = 640;

/// Treats each loop of the user's that is one straight path. Whether any was changed.
pub fn straight_loops(func: &mut Function, tuning: &Tuning) -> bool {
    // A loop of our own making holds a tile's worth of work already, or a tail.
    if func.layout.iter().all(|&block| func.blocks[block].source_loop.is_none()) {
        return false;
    }
    let source = func.clone();
    let cfg = Cfg::new(&source);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let users = loops.loops.keys().filter(|&id| source.blocks[loops[id].header].source_loop.is_some());
    let straight = users.filter_map(|id| Straight::of(&source, &cfg, &loops, id));
    straight.filter_map(|found| speed_up(func, &found, tuning)).count() > 0
}

fn speed_up(func: &mut Function, found: &Straight<'_>, tuning: &Tuning) -> Option<()> {
    let ops = found.insts().map(|inst| found.func.insts[inst].op);
    let room = BUDGET / ops.clone().count().max(1);
    if room == 0 || ops.clone().any(|op| op.effects().contains(Effects::CONVERGENT)) {
        return None;
    }
    let ends = Ends::new(found);
    let checks = found.insts().filter(|&inst| found.func.insts[inst].op == Opcode::Check);
    let (hoisted, kept): (Vec<Inst>, Vec<Inst>) = checks.partition(|&check| ends.decide(check));
    // Accesses can neither merge nor overlap across a check.
    let gains = kept.is_empty()
        && ops.clone().any(|op| op == Opcode::Load)
        && !ops.clone().any(Opcode::is_library_math);
    let factor = if gains { 1 << room.min(tuning.unroll as usize).ilog2() } else { 1 };
    if factor == 1 && hoisted.is_empty() {
        return None;
    }

    let (mut b, state, mut trips) = found.interpose(func);
    if !hoisted.is_empty() {
        let (pass, none) = (ends.all_pass(&mut b, &hoisted), b.int(b.func.ty(trips), 0));
        trips = b.select(pass, trips, none);
    }
    let end = found.end_of_batches(&mut b, trips, factor);
    let state = found.batches(&mut b, &state, end, |b, state| {
        let trip = |state: Values, _| found.trip_without(&hoisted, b, &state, |_, _, value| value);
        (0..factor).fold(state.into(), trip)
    });
    b.jump(found.entrances.header, &state);
    Some(())
}
