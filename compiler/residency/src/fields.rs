//! Which accesses of an object file's sequential code go unchecked.
//!
//! To check an access through a pointer of unknown origin, code must ask the runtime for its object. That is
//! cheap beside a loop over an array, but would make code that follows pointers many times slower.

use kc_ir::{Block, Cfg, Dominators, Flags, Function, Loops, Opcode, Root, Roots, Value, ValueDef};

/// Marks as safe each access to a field, which lies at a fixed offset from a pointer of unknown origin, and each
/// access through a pointer that is loaded anew for it.
pub fn waive_costly_checks(func: &mut Function) {
    let cfg = Cfg::new(func);
    let (roots, loops, homes) =
        (Roots::new(func, &cfg), Loops::new(&cfg, &Dominators::new(&cfg)), func.inst_blocks());
    let is_costly = |block: Block, address: Value| {
        let base = without_fixed_offsets(func, address);
        let Root::One(root) = roots.of(func, address) else { return !is_indexed(func, base) };
        match (func.def(root), func.operation(root)) {
            (ValueDef::Result(load), Some((Opcode::Load, _))) => {
                let is_hoisted = loops
                    .innermost(block)
                    .zip(homes[load])
                    .is_some_and(|(id, home)| !loops.contains(id, home));
                base == root || !is_hoisted
            }
            (ValueDef::Param(_), _) | (_, Some((Opcode::IntToPtr, _))) => base == root,
            _ => false,
        }
    };
    let waived: Vec<_> = func
        .all_insts()
        .filter(|&(block, inst)| {
            let addresses = match func.insts[inst].op {
                Opcode::Load | Opcode::Store | Opcode::Atomic | Opcode::CompareExchange => 1,
                Opcode::Fill if func.as_const(func.args(inst)[2]).is_some() => 1,
                Opcode::Copy if func.as_const(func.args(inst)[2]).is_some() => 2,
                _ => return false,
            };
            func.args(inst)[..addresses].iter().any(|&address| is_costly(block, address))
        })
        .collect();
    waived.into_iter().for_each(|(_, inst)| func.insts[inst].flags |= Flags::SAFE);
}

fn without_fixed_offsets(func: &Function, mut address: Value) -> Value {
    while let Some((Opcode::PtrAdd, &[base, offset])) = func.operation(address)
        && func.as_const(offset).is_some()
    {
        address = base;
    }
    address
}

fn is_indexed(func: &Function, address: Value) -> bool {
    matches!(func.operation(address), Some((Opcode::PtrAdd, _)))
}
