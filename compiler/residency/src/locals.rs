//! Tells the runtime of a function's local arrays, and moves the largest off the thread's stack.

use kc_ir::{Builder, Function, Opcode, SecondaryMap, Slot, Type, Value, ValueDef};

/// A larger slot goes on the runtime's stack, so that no array overflows the thread's.
const MAX_SLOT_BYTES: u64 = 64 << 10;

/// What `stack_alloc` promises.
const STACK_ALIGNMENT: u32 = 64;

pub(crate) fn place(func: &mut Function, is_exposed: impl Fn(Value) -> bool) {
    let (mut tracked, mut large) = (Vec::new(), Vec::new());
    for slot in func.slots.keys() {
        let (size, align) = (func.slots[slot].size, func.slots[slot].align);
        let address = func.intern(Type::PTR, ValueDef::Slot(slot));
        if size > MAX_SLOT_BYTES && align <= STACK_ALIGNMENT {
            large.push(slot);
        } else if size > 0 && is_exposed(address) {
            tracked.push((address, size));
        }
    }
    if tracked.is_empty() && large.is_empty() {
        return;
    }

    let entry = func.entry();
    let body = std::mem::take(&mut func.blocks[entry].insts);
    let mut to = Builder::at(func, entry);
    for &(address, size) in &tracked {
        let size = to.int(Type::I64, size as i64);
        to.effect(Opcode::Track, 0, &[address, size]);
    }
    let mark = (!large.is_empty()).then(|| to.op(Opcode::StackMark, &[]));
    let mut moved = SecondaryMap::<Slot, Option<Value>>::new();
    for &slot in &large {
        let size = std::mem::take(&mut to.func.slots[slot].size);
        let size = to.int(Type::I64, size as i64);
        moved[slot] = Some(to.op(Opcode::StackAlloc, &[size]));
    }
    to.func.blocks[entry].insts.extend(body);

    for block in to.func.layout.clone() {
        if to.func.terminator(block).is_some_and(|last| to.func.insts[last].op == Opcode::Return) {
            to.block = block;
            // The arrays end first, so that they are not brought home for the caller.
            let insts = &to.func.blocks[block].insts;
            let is_pause =
                |&at: &usize| matches!(to.func.insts[insts[at]].op, Opcode::Leave | Opcode::Synchronize);
            let pause =
                insts.len().checked_sub(2).filter(is_pause).map(|at| to.func.blocks[block].insts.remove(at));
            mark.map(|mark| to.effect(Opcode::StackRelease, 0, &[mark]));
            tracked.iter().rev().for_each(|&(address, _)| _ = to.effect(Opcode::Untrack, 0, &[address]));
            if let Some(pause) = pause {
                to.push(pause);
            }
        }
    }
    if mark.is_some() {
        redirect(func, &moved);
    }
}

/// Makes each use of a moved slot a use of its new memory, which has no declaration to reach.
fn redirect(func: &mut Function, moved: &SecondaryMap<Slot, Option<Value>>) {
    let mut replacement = SecondaryMap::<Value, Option<Value>>::new();
    for (slot, &memory) in moved.iter() {
        replacement[func.intern(Type::PTR, ValueDef::Slot(slot))] = memory;
    }
    for block in func.layout.clone() {
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain(|&inst| {
            func.insts[inst].op != Opcode::Fresh || replacement[func.args(inst)[0]].is_none()
        });
        insts.iter().for_each(|&inst| func.map_uses(inst, |value| replacement[value].unwrap_or(value)));
        func.blocks[block].insts = insts;
    }
}
