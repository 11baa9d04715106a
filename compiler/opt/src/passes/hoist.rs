//! Moves each computation to the preheader of the outermost loop that it does not vary in.
//!
//! What could fail moves only if it was sure to run: from the start of a header. A load also needs a
//! loop that does not write its bytes; one from a fixed place in a variable cannot fail.

use kc_ir::{Effects, Function, Inst, Loop, Module, Opcode, SecondaryMap};

use crate::analysis::alias::{Access, Aliases, Written, split_address, static_size};
use crate::analysis::flow::defining_blocks;
use crate::analysis::memory::written_by;
use crate::analysis::{is_division, is_speculatable};
use crate::edit::loop_form::shape_loops;
use crate::manager::Unit;

pub fn run(unit: &mut Unit<'_>) -> bool {
    if !unit.flow.has_cycle(unit.func) {
        return false;
    }
    let mut changed = shape_loops(unit.func, &mut unit.flow);
    let (func, flow) = (&mut *unit.func, &unit.flow);
    let loops = flow.loops(func);
    let aliases = Aliases::new(func, flow.cfg(func), unit.module);
    let mut written = SecondaryMap::<Loop, Written>::new();
    for (block, id) in loops.order().iter().filter_map(|&block| Some((block, loops.innermost(block)?))) {
        written[id] |= written_by(func, &aliases, block);
    }
    for (id, parent) in loops.loops.iter().filter_map(|(id, data)| Some((id, data.parent?))) {
        let inner = written[id];
        written[parent] |= inner;
    }
    let mut defined = defining_blocks(func);
    for (block, innermost) in loops.order().iter().filter_map(|&block| Some((block, loops.innermost(block)?)))
    {
        let mut sure_to_run = loops[innermost].header == block;
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain(|&inst| {
            let data = func.insts[inst];
            sure_to_run &= data.op == Opcode::Store || !data.effects().contains(Effects::WRITES);
            let (read, cannot_fail) = match aliases.access(func, inst) {
                Access::Load(location) => (Some(location), reads_within_variable(func, unit.module, inst)),
                _ if data.op.is_pure() || is_division(data.op) => (None, is_speculatable(func, inst)),
                _ => return true,
            };
            let can_leave = |&id: &Loop| {
                (cannot_fail || sure_to_run && id == innermost)
                    && func
                        .args(inst)
                        .iter()
                        .all(|&arg| defined[arg].is_none_or(|home| !loops.contains(id, home)))
                    && read.is_none_or(|location| !written[id].may_change(&location))
            };
            let Some(outermost) = loops.ancestors(innermost).take_while(can_leave).last() else {
                return true;
            };
            let preheader = flow.cfg(func).predecessors(loops[outermost].header)[0].0;
            kc_ir::Builder::at(func, preheader).push(inst);
            func.result(inst).into_iter().for_each(|result| defined[result] = Some(preheader));
            changed = true;
            false
        });
        func.blocks[block].insts = insts;
    }
    changed
}

fn reads_within_variable(func: &Function, module: &Module, load: Inst) -> bool {
    let (base, offset) = split_address(func, func.args(load)[0]);
    let end = u64::try_from(offset).map(|start| start + u64::from(func.insts[load].ty.bytes()));
    // Another thread may be writing shared memory on the paths where the load did not run.
    let is_shared = matches!(func.def(base), kc_ir::ValueDef::Global(id) if module.globals[id].space == kc_ir::Space::Shared);
    !is_shared && end.is_ok_and(|end| Some(end) <= static_size(func, module, base))
}
