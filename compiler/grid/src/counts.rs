//! Counting barriers in a kernel whose own arrays fill shared memory, and leave no word to count in.
//!
//! The threads borrow a word of one array. Each adds its vote, and takes it away again once all have seen the sum:
//!
//! ```text
//! n = barrier_count c   =>   barrier;  before = word;  barrier;  word += c;  barrier;
//!                            n = word - before;  barrier;  word -= c;  barrier
//! ```

use kc_interface::Target;
use kc_ir::{AtomicOp, EntitySet, Flags, Function, GlobalId, Module, Opcode, Space, Type, ValueDef};

use crate::edit::{Change, rewrite};

const WORD: u32 = 4;

/// Makes a result of [`for_gpu`](crate::for_gpu) count at its barriers in no shared memory of its own, if the
/// target has none to spare when the launch asks for `dynamic_bytes`.
pub fn fit_shared_memory(kernel: &mut Function, module: &Module, dynamic_bytes: u32, target: &Target) {
    if !kernel.contains(|op| op == Opcode::BarrierCount) {
        return;
    }
    let mut used = EntitySet::<GlobalId>::new();
    for value in kernel.all_insts().flat_map(|(_, inst)| kernel.uses(inst)) {
        if let ValueDef::Global(id) = kernel.def(value) {
            used.insert(id);
        }
    }
    let bytes = |id: GlobalId| match module.globals[id].space {
        Space::Shared => module.globals[id].size.next_multiple_of(module.globals[id].align.into()),
        Space::DynamicShared => dynamic_bytes.into(),
        Space::Mutable | Space::Constant => 0,
    };
    // Padding between the arrays is not counted, so leave some room for it.
    let needed =
        used.iter().map(|id| bytes(id) + u64::from(module.globals[id].align)).sum::<u64>() + u64::from(WORD);
    let lender =
        used.iter().filter(|&id| bytes(id) >= WORD.into()).max_by_key(|&id| module.globals[id].align);
    let Some(lender) = lender.filter(|_| needed > target.limits.shared_bytes.into()) else { return };
    let word = kernel.intern(Type::PTR, ValueDef::Global(lender));
    rewrite(kernel, |to, inst| {
        let (Opcode::BarrierCount, &[condition]) = (to.func.insts[inst].op, to.func.args(inst)) else {
            return Change::Keep;
        };
        let (vote, zero) = (to.resize(condition, Type::I32, false), to.int(Type::I32, 0));
        let withdrawal = to.op(Opcode::Sub, &[zero, vote]);
        let [before, _, after, _] = [zero, vote, zero, withdrawal].map(|amount| {
            to.flags = Flags::empty();
            to.effect(Opcode::Barrier, 0, &[]);
            to.flags = Flags::SAFE;
            to.value(Opcode::Atomic, Type::I32, AtomicOp::Add as u32, &[word, amount])
        });
        to.flags = Flags::empty();
        to.effect(Opcode::Barrier, 0, &[]);
        Change::Replace(to.op(Opcode::Sub, &[after, before]))
    });
}
