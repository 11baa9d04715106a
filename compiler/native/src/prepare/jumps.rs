//! Lets `setjmp` return twice.
//!
//! A value that is needed only after the second return looks dead to the register allocator, which would
//! give its place to another. So each value that outlives a stretch of straight code gets a slot of its own.

use kc_ir::{Builder, FuncId, Function, Inst, Module, Opcode, SecondaryMap, SlotData, Value};

const RETURNS_TWICE: [&str; 6] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext", "vfork"];

pub(super) fn protect(func: &mut Function, module: &Module) {
    let callee = |func: &Function, inst: Inst| {
        let data = func.insts[inst];
        (data.op == Opcode::Call).then(|| &*module.functions[data.entity::<FuncId>()].name)
    };
    let returns_twice =
        |func: &Function, inst| callee(func, inst).is_some_and(|name| RETURNS_TWICE.contains(&name));
    if !func.all_insts().any(|(_, inst)| returns_twice(func, inst)) {
        return;
    }
    end_skipped_locals(func, |func, inst| callee(func, inst).is_some_and(|name| name.ends_with("setjmp")));
    let slots = find_slots(func, returns_twice);
    for block in func.layout.clone() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut to = Builder::at(func, block);
        let keep = |to: &mut Builder<'_>, value: Value| _ = slots[value].map(|slot| to.store(slot, value));
        to.func.blocks[block].params.clone().into_iter().for_each(|param| keep(&mut to, param));
        for inst in insts {
            let used: Vec<Value> = to.func.uses(inst).collect();
            let mut reload =
                |value: Value| slots[value].map_or(value, |slot| to.load(to.func.ty(value), slot));
            let mut reloaded = used.into_iter().map(&mut reload).collect::<Vec<_>>().into_iter();
            to.func.map_uses(inst, |value| reloaded.next().unwrap_or(value));
            to.push(inst);
            to.func.result(inst).into_iter().for_each(|result| keep(&mut to, result));
        }
    }
}

/// The frames that a `longjmp` skips do not tell the runtime that their arrays have ended, so this one does.
fn end_skipped_locals(func: &mut Function, is_setjmp: impl Fn(&Function, Inst) -> bool) {
    for block in func.layout.clone() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut to = Builder::at(func, block);
        for inst in insts {
            let mark = is_setjmp(to.func, inst).then(|| to.op(Opcode::StackMark, &[]));
            to.push(inst);
            mark.map(|mark| to.effect(Opcode::StackRelease, 0, &[mark]));
        }
    }
}

/// A new slot for each value that is used in another block, or beyond a call that returns twice.
fn find_slots(
    func: &mut Function,
    returns_twice: impl Fn(&Function, Inst) -> bool,
) -> SecondaryMap<Value, Option<Value>> {
    let (mut homes, mut uses, mut stretch) = (SecondaryMap::<Value, u32>::new(), Vec::new(), 0);
    for &block in &func.layout {
        stretch += 1;
        func.blocks[block].params.iter().for_each(|&param| homes[param] = stretch);
        for &inst in &func.blocks[block].insts {
            uses.extend(func.uses(inst).map(|value| (value, stretch)));
            stretch += u32::from(returns_twice(func, inst));
            func.result(inst).into_iter().for_each(|result| homes[result] = stretch);
        }
    }
    let mut slots = SecondaryMap::<Value, Option<Value>>::new();
    // Constants and addresses have no home.
    for (value, _) in uses.into_iter().filter(|&(value, stretch)| ![0, stretch].contains(&homes[value])) {
        let size = func.ty(value).bytes().into();
        slots[value].get_or_insert_with(|| func.add_slot(SlotData { size, align: 8, name: None }));
    }
    slots
}
