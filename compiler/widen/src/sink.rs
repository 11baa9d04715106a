//! Moves work that only one arm of a branch needs into that arm.

use kc_ir::{Block, Cfg, Function, SecondaryMap, Value};

/// Where a value is used.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Home {
    #[default]
    Nowhere,
    In(Block),
    Several,
}

/// The test for overflow of packed halves leaves its lanes' masks before its branch, where they would
/// cost more than the arithmetic does.
pub fn into_arms(func: &mut Function) {
    let cfg = Cfg::new(&*func);
    let mut homes = SecondaryMap::<Value, Home>::new();
    // Each value's users are met before it.
    for &block in cfg.order().iter().rev() {
        let is_arm =
            |arm: Block| arm != block && matches!(cfg.predecessors(arm), &[(only, _)] if only == block);
        let (mut kept, mut moved) = (Vec::new(), Vec::new());
        for inst in std::mem::take(&mut func.blocks[block].insts).into_iter().rev() {
            let place = match func.result(inst).map(|result| homes[result]) {
                Some(Home::In(arm)) if is_arm(arm) && func.insts[inst].op.is_pure() => arm,
                _ => block,
            };
            for value in func.uses(inst) {
                homes[value] = if [Home::Nowhere, Home::In(place)].contains(&homes[value]) {
                    Home::In(place)
                } else {
                    Home::Several
                };
            }
            if place == block { kept.push(inst) } else { moved.push((place, inst)) }
        }
        func.blocks[block].insts.extend(kept.into_iter().rev());
        moved.sort_by_key(|&(arm, _)| arm);
        for group in moved.chunk_by(|a, b| a.0 == b.0) {
            func.blocks[group[0].0].insts.splice(..0, group.iter().rev().map(|&(_, inst)| inst));
        }
    }
}
