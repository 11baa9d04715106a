//! Moves each computation to the preheader of the outermost loop that it does not vary in.
//!
//! What could fail moves only if it was sure to run: from the start of a header. A load also needs a
//! loop that does not write its bytes; one from a fixed place in a variable cannot fail.

use std::cell::OnceCell;

use kc_ir::{
    Block, Builder, Effects, Flags, Function, Inst, Loop, Loops, Module, Opcode, SecondaryMap, Space,
    ValueDef,
};

use crate::analysis::alias::{Access, Aliases, Written, split_address, static_size};
use crate::analysis::flow::{Flow, defining_blocks};
use crate::analysis::memory::written_by;
use crate::analysis::{is_division, is_speculatable};
use crate::edit::loop_form::shape_loops;
use crate::manager::Unit;

pub fn run(unit: &mut Unit<'_>) -> bool {
    if !unit.flow.has_cycle(unit.func) {
        return false;
    }
    let mut changed = shape_loops(unit.func, &mut unit.flow);
    let (func, module, flow) = (&mut *unit.func, unit.module, &unit.flow);
    let (loops, writes) = (flow.loops(func), OnceCell::new());
    let mut defined = defining_blocks(func);
    for (block, innermost) in blocks_in_loops(loops) {
        let mut sure_to_run = loops[innermost].header == block;
        let mut kept = Vec::with_capacity(func.blocks[block].insts.len());
        for index in 0..func.blocks[block].insts.len() {
            let inst = func.blocks[block].insts[index];
            let data = &func.insts[inst];
            sure_to_run &= data.op == Opcode::Store || !data.effects().contains(Effects::WRITES);
            let is_load = data.op == Opcode::Load && !data.flags.contains(Flags::VOLATILE);
            let is_movable = is_load || data.op.is_pure() || is_division(data.op);
            let can_leave = |&id: &Loop| {
                let is_inside = |&arg| defined[arg].is_some_and(|home| loops.contains(id, home));
                let cannot_fail =
                    || is_speculatable(func, inst) || is_load && reads_within_variable(func, module, inst);
                is_movable
                    && !func.args(inst).iter().any(is_inside)
                    && (sure_to_run && id == innermost || cannot_fail())
                    && !(is_load
                        && writes.get_or_init(|| LoopWrites::new(func, module, flow)).reach(func, id, inst))
            };
            let Some(outermost) = loops.ancestors(innermost).take_while(can_leave).last() else {
                kept.push(inst);
                continue;
            };
            let ((preheader, _), _) = flow.entry_and_back_edge(func, outermost);
            Builder::at(func, preheader).push(inst);
            func.result(inst).into_iter().for_each(|result| defined[result] = Some(preheader));
            changed = true;
        }
        func.blocks[block].insts = kept;
    }
    changed
}

/// Each block that is in a loop, with the innermost one.
fn blocks_in_loops(loops: &Loops) -> impl Iterator<Item = (Block, Loop)> {
    loops.order().iter().filter_map(|&block| Some((block, loops.innermost(block)?)))
}

/// What each loop writes, inner loops included.
struct LoopWrites<'m> {
    aliases: Aliases<'m>,
    written: SecondaryMap<Loop, Written>,
}

impl<'m> LoopWrites<'m> {
    fn new(func: &Function, module: &'m Module, flow: &Flow) -> Self {
        let (loops, aliases) = (flow.loops(func), Aliases::new(func, flow.cfg(func), module));
        let mut written = SecondaryMap::<Loop, Written>::new();
        blocks_in_loops(loops).for_each(|(block, id)| written[id] |= written_by(func, &aliases, block));
        for (id, parent) in loops.loops.iter().filter_map(|(id, data)| Some((id, data.parent?))) {
            let inner = written[id];
            written[parent] |= inner;
        }
        LoopWrites { aliases, written }
    }

    /// Whether a loop may change what a load reads.
    fn reach(&self, func: &Function, id: Loop, load: Inst) -> bool {
        !matches!(self.aliases.access(func, load), Access::Load(at) if !self.written[id].may_change(&at))
    }
}

fn reads_within_variable(func: &Function, module: &Module, load: Inst) -> bool {
    let (base, offset) = split_address(func, func.args(load)[0]);
    let end = u64::try_from(offset).map(|start| start + u64::from(func.insts[load].ty.bytes()));
    // Another thread may be writing shared memory on the paths where the load did not run.
    let is_shared =
        matches!(func.def(base), ValueDef::Global(id) if module.globals[id].space == Space::Shared);
    !is_shared && end.is_ok_and(|end| Some(end) <= static_size(func, module, base))
}
