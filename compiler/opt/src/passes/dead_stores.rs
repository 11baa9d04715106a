//! Removes a store that a later one in its block overwrites before anything can have read it.

use kc_ir::Opcode;
use smallvec::SmallVec;

use crate::analysis::alias::{Access, Aliases, Location};
use crate::manager::Unit;

/// How many later stores are remembered.
const WINDOW: usize = 32;

pub fn run(unit: &mut Unit<'_>) -> bool {
    let func = &mut *unit.func;
    if func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::Store).nth(1).is_none() {
        return false;
    }
    let cfg = unit.flow.cfg(func);
    let aliases = Aliases::new(func, cfg, unit.module);
    let mut changed = false;
    for &block in cfg.order() {
        let mut overwritten = SmallVec::<[Location; 4]>::new();
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.reverse();
        insts.retain(|&inst| {
            match aliases.access(func, inst) {
                Access::Store(place) if overwritten.iter().any(|later| later.is_same(&place)) => {
                    changed = true;
                    return false;
                }
                Access::Store(place) => {
                    overwritten.truncate(WINDOW - 1);
                    overwritten.insert(0, place);
                }
                Access::Load(place) => overwritten.retain(|later| !later.may_overlap(&place)),
                Access::Update(_) | Access::Opaque => overwritten.clear(),
                Access::None => {}
            }
            true
        });
        insts.reverse();
        func.blocks[block].insts = insts;
    }
    changed
}
