//! Fuses `a * b + c` where both operations allow it and nothing else needs the product.

use kc_ir::{EntitySet, Flags, Function, Inst, Opcode, SecondaryMap, Value, ValueDef};

pub(super) fn multiply_adds(func: &mut Function) {
    let mut uses = SecondaryMap::<Value, u32>::new();
    for value in func.all_insts().flat_map(|(_, inst)| func.uses(inst)) {
        uses[value] += 1;
    }
    let contracts = |func: &Function, inst: Inst| func.insts[inst].flags.contains(Flags::CONTRACT);
    let factors = |func: &Function, value: Value| {
        let inst = func.def_inst(value).filter(|&inst| uses[value] == 1 && contracts(func, inst))?;
        (func.insts[inst].op == Opcode::FMul).then(|| (func.args(inst)[0], func.args(inst)[1]))
    };
    let mut carried = EntitySet::new();
    // The product is left behind unused, and Cranelift emits no code for it.
    super::rewrite(func, |to, inst| {
        let op = to.func.insts[inst].op;
        if !matches!(op, Opcode::FAdd | Opcode::FSub) || !contracts(to.func, inst) {
            return None;
        }
        let &[left, right] = to.func.args(inst) else { return None };
        // A scalar sum that a loop carries waits for each addition, which is quicker than a fused one.
        let is_carried = |value| {
            matches!(to.func.def(value), ValueDef::Param(block) if block != to.func.entry())
                || carried.contains(value)
        };
        if !to.func.ty(left).is_vector() && (is_carried(left) || is_carried(right)) {
            carried.extend(to.func.result(inst));
            return None;
        }
        let (in_left, in_right) = (factors(to.func, left), factors(to.func, right));
        let mut signed = |value| if op == Opcode::FSub { to.op(Opcode::FNeg, &[value]) } else { value };
        let operands = match (in_left, in_right) {
            (_, Some((a, b))) => [signed(a), b, left],
            (Some((a, b)), None) => [a, b, signed(right)],
            (None, None) => return None,
        };
        Some(to.op(Opcode::Fma, &operands))
    });
}
