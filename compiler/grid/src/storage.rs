//! Memory for a block that runs on the CPU: what its threads share, and what each keeps between phases.

use kc_diagnostics::Diagnostic;
use kc_ir::{
    AtomicOp, Block, Builder, Cfg, EntityRef, Flags, Function, Inst, Module, Opcode, Roots, Scalar,
    SecondaryMap, SlotData, Space, Type, Value, ValueDef,
};

use crate::codes;
use crate::edit::{Change, element, is_shared, replace_uses, rewrite, substitute};
use crate::flow::Homes;

const MAX_BLOCK_BYTES: u64 = 4 << 20;

/// As CUDA's, enough for any vector type.
const DYNAMIC_SHARED_ALIGNMENT: u32 = 16;

/// One thread runs the block, so atomics on shared memory become plain updates. Its size is known, too.
pub(crate) fn simplify_shared_accesses(func: &mut Function, module: &Module, dynamic_bytes: Value) {
    let roots = Roots::new(func, &Cfg::new(func));
    rewrite(func, |to, inst| {
        let (op, first) = (to.func.insts[inst].op, to.func.args(inst).first());
        let is_ours = || first.is_some_and(|&address| is_shared(to.func, module, &roots, address));
        // Only dynamic shared memory has an extent that is still to be asked for.
        match op {
            Opcode::Atomic | Opcode::CompareExchange if is_ours() => {
                Change::Replace(update_in_place(to, inst))
            }
            Opcode::ExtentBegin if is_ours() => Change::Replace(to.int(Type::I64, 0)),
            Opcode::ExtentEnd if is_ours() => Change::Replace(to.resize(dynamic_bytes, Type::I64, false)),
            _ => Change::Keep,
        }
    });
}

/// Turns shared variables into slots.
pub(crate) fn make_shared_slots(func: &mut Function, module: &Module, dynamic_bytes: u32) {
    let (mut slots, mut dynamic) = (SecondaryMap::new(), None);
    for value in (0..func.value_count()).map(Value::new) {
        let ValueDef::Global(id) = func.def(value) else { continue };
        let global = &module.globals[id];
        let mut slot = |size, align| func.add_slot(SlotData { size, align, name: Some(global.name.clone()) });
        slots[value] = match global.space {
            Space::Shared => Some(slot(global.size, global.align)),
            Space::DynamicShared => {
                Some(*dynamic.get_or_insert_with(|| slot(dynamic_bytes.into(), DYNAMIC_SHARED_ALIGNMENT)))
            }
            Space::Mutable | Space::Constant => None,
        };
    }
    substitute(func, &slots);
}

/// Does what an atomic instruction would, and gives the old value.
fn update_in_place(to: &mut Builder<'_>, inst: Inst) -> Value {
    let (data, args) = (to.func.insts[inst], to.func.args(inst).to_vec());
    to.flags = data.flags;
    let old = to.load(data.ty, args[0]);
    to.flags = Flags::empty();
    let new = if data.op == Opcode::CompareExchange {
        let matches = to.op(Opcode::Eq, &[old, args[1]]);
        to.select(matches, args[2], old)
    } else {
        let op = AtomicOp::ALL[data.imm as usize].opcode(data.ty);
        op.map_or(args[1], |op| to.op(op, &[old, args[1]]))
    };
    let store = to.store(args[0], new);
    to.func.insts[store].flags = data.flags;
    old
}

/// Makes each slot an array with an element for each thread, and builds the addresses of `thread`'s.
pub(crate) fn give_each_thread_slots(to: &mut Builder<'_>, code: &[Block], thread: Value, threads: u32) {
    let mut own = SecondaryMap::<Value, Option<Value>>::new();
    for slot in to.func.slots.keys() {
        let SlotData { size, align, .. } = to.func.slots[slot];
        let stride = size.next_multiple_of(align.into());
        to.func.slots[slot].size = stride.saturating_mul(threads.into());
        let array = to.func.intern(Type::PTR, ValueDef::Slot(slot));
        // A stride too large for this is too large for a block, and is refused afterwards.
        own[array] = Some(element(to, array, thread, stride as u32));
    }
    for &block in code {
        let mut insts = std::mem::take(&mut to.func.blocks[block].insts);
        insts.retain(|&inst| to.func.insts[inst].op != Opcode::Fresh);
        insts.iter().for_each(|&inst| to.func.map_uses(inst, |value| own[value].unwrap_or(value)));
        to.func.blocks[block].insts = insts;
    }
}

/// Passes a value through an array, with an element for each thread, to each use that a later phase may
/// make. Those are the uses that its definition no longer dominates.
pub(crate) fn keep_values_across_phases(func: &mut Function, thread: Value, threads: u32) {
    let homes = Homes::new(func);
    let is_stale = |func: &Function, value, block| homes.out_of_reach(func, value, block).is_some();
    let uses = func.all_insts().flat_map(|(block, inst)| func.uses(inst).map(move |value| (value, block)));
    let stale: Vec<_> = uses.filter(|&(value, block)| is_stale(func, value, block)).collect();
    let mut arrays = SecondaryMap::<Value, Option<Value>>::new();
    for (value, _) in stale {
        let ty = stored_type(func.ty(value));
        let data = SlotData { size: u64::from(ty.bytes() * threads), align: ty.lane().bytes(), name: None };
        arrays[value].get_or_insert_with(|| func.add_slot(data));
    }

    let keep = |to: &mut Builder<'_>, value: Value| {
        let Some(array) = arrays[value] else { return };
        let ty = stored_type(to.func.ty(value));
        let (address, stored) = (element(to, array, thread, ty.bytes()), to.convert(Opcode::ZExt, ty, value));
        to.store(address, stored);
    };
    let fetch = |to: &mut Builder<'_>, value: Value| {
        let Some(array) = arrays[value].filter(|_| is_stale(to.func, value, to.block)) else { return value };
        let ty = stored_type(to.func.ty(value));
        let address = element(to, array, thread, ty.bytes());
        let stored = to.load(ty, address);
        if ty == to.func.ty(value) { stored } else { to.op_imm(Opcode::Ne, stored, 0) }
    };
    for block in func.layout.clone() {
        let mut to = Builder { flags: Flags::SAFE, ..Builder::at(func, block) };
        let insts = std::mem::take(&mut to.func.blocks[block].insts);
        to.func.blocks[block].params.clone().into_iter().for_each(|param| keep(&mut to, param));
        for inst in insts {
            replace_uses(to.func, inst, |func, value| {
                fetch(&mut Builder { flags: Flags::SAFE, ..Builder::at(func, block) }, value)
            });
            to.push(inst);
            to.func.result(inst).into_iter().for_each(|result| keep(&mut to, result));
        }
    }
}

fn stored_type(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I8) } else { ty }
}

pub(crate) fn check_size(func: &Function) -> Result<(), Diagnostic> {
    let bytes = func.slots.values().fold(0_u64, |sum, slot| sum.saturating_add(slot.size));
    if bytes <= MAX_BLOCK_BYTES {
        return Ok(());
    }
    let message =
        format!("a block of this kernel needs {bytes} bytes on the CPU, and the limit is {MAX_BLOCK_BYTES}");
    Err(Diagnostic::error(codes::BLOCK_TOO_LARGE, func.span, message))
}
