//! Gives each innermost loop its own copies of the floats that it only reads.
//!
//! No float's register survives a call. Cranelift leaves one that meets several calls, anywhere in its function,
//! in memory, and then loads it and stores it back in every iteration. A copy is judged on its own.

use kc_ir::{Block, Builder, Cfg, Dominators, Function, Loop, Loops, Opcode, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

fn is_call(op: Opcode) -> bool {
    use Opcode::*;
    op.is_library_math()
        || matches!(op, Call | CallIndirect | Launch | ExtentBegin | ExtentEnd | FavoursGpu | Resident)
}

pub(super) fn copy_for_loops(func: &mut Function) {
    let has_call = |func: &Function, blocks: &[Block]| {
        blocks.iter().flat_map(|&block| &func.blocks[block].insts).any(|&inst| is_call(func.insts[inst].op))
    };
    if !has_call(func, &func.layout) {
        return;
    }
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let (loops, homes) = (Loops::new(&cfg, &dominators), func.inst_blocks());
    let is_invariant = |func: &Function, value: Value, id: Loop| match func.def(value) {
        ValueDef::Param(block) => !loops.contains(id, block),
        ValueDef::Result(inst) => homes[inst].is_some_and(|block| !loops.contains(id, block)),
        _ => false,
    };
    for (id, data) in loops.loops.iter().filter(|(_, data)| data.children.is_empty()) {
        let preheader = dominators.parent(data.header).filter(|&block| func.out_edges(block).len() == 1);
        let Some(preheader) = preheader.filter(|_| !has_call(func, loops.blocks(id))) else { continue };
        let (mut to, mut copies) = (Builder::at(func, preheader), FxHashMap::default());
        for &block in loops.blocks(id) {
            for inst in to.func.blocks[block].insts.clone() {
                for at in 0..to.func.args(inst).len() {
                    let value = to.func.args(inst)[at];
                    if matches!(to.func.ty(value), Type::F32 | Type::F64) && is_invariant(to.func, value, id)
                    {
                        to.func.args_mut(inst)[at] =
                            *copies.entry(value).or_insert_with(|| copy(&mut to, value));
                    }
                }
            }
        }
    }
}

/// It takes some arithmetic, since the allocator would see through a move.
fn copy(to: &mut Builder<'_>, value: Value) -> Value {
    let negated = to.op(Opcode::FNeg, &[value]);
    to.op(Opcode::FNeg, &[negated])
}
