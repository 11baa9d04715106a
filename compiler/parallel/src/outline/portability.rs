//! Whether a body means the same on a device, where each base has an address of its own.

use kc_ir::{Cfg, Function, Opcode, Root, Roots, Type, Value};

/// The most bytes of slots that a thread of a GPU is asked to hold.
const MAX_SLOT_BYTES: u64 = 64 << 10;

/// Why a body can run on the CPU alone, if so.
pub fn cpu_only(body: &Function) -> Option<&'static str> {
    if body.slots.values().fold(0, |bytes, slot| slot.size.saturating_add(bytes)) > MAX_SLOT_BYTES {
        return Some("its local arrays are too large");
    }
    let insts = || body.all_insts().map(|(_, inst)| (body.insts[inst], body.args(inst)));
    let is_pointer = |value: Value| body.ty(value) == Type::PTR;
    let mut compares = false;
    for (data, args) in insts() {
        match (data.op, args) {
            (Opcode::Load, _) if data.ty == Type::PTR => return Some("it loads pointers from memory"),
            (Opcode::IntToPtr, _) => return Some("it makes pointers from integers"),
            (Opcode::Store, &[_, value]) if is_pointer(value) => return Some("it stores pointers in memory"),
            (Opcode::PtrToInt | Opcode::Eq | Opcode::Ne | Opcode::ULt | Opcode::ULe, _) => {
                compares |= is_pointer(args[0])
            }
            _ => {}
        }
    }
    let roots = compares.then(|| Roots::new(body, &Cfg::new(body)))?;
    let is_related = |a: Value, b: Value| match (roots.of(body, a), roots.of(body, b)) {
        (Root::One(a), Root::One(b)) => a == b || body.as_const(a).is_some() || body.as_const(b).is_some(),
        _ => true,
    };
    let address = |value| body.operation(value).filter(|it| it.0 == Opcode::PtrToInt).map(|it| it.1[0]);
    let is_portable = |(_, inst): (_, kc_ir::Inst)| match (body.insts[inst].op, body.args(inst)) {
        (Opcode::Eq | Opcode::Ne | Opcode::ULt | Opcode::ULe, &[a, b]) if is_pointer(a) => is_related(a, b),
        (Opcode::Sub, &[a, b]) if let Some((a, b)) = address(a).zip(address(b)) => is_related(a, b),
        _ => body.uses(inst).all(|value| address(value).is_none()),
    };
    (!body.all_insts().all(is_portable)).then_some("it depends on where its arrays lie in memory")
}
