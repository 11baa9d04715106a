//! Which of an entry's arrays are outputs.

use kc_ir::{Cfg, Effects, Function, Opcode, Root, Roots, Type};
use kc_lower::{Entry, ParameterKind};

/// For each parameter, whether the entry may write through it. `func` has had its calls inlined.
pub(crate) fn written_parameters(entry: &Entry, func: &Function) -> Vec<bool> {
    let roots = Roots::new(func, &Cfg::new(func));
    let may_change = |index: usize| matches!(&entry.parameters[index].kind, ParameterKind::Pointer(array) if !array.is_const);
    let mut written = vec![false; entry.parameters.len()];
    for (_, inst) in func.all_insts() {
        let data = func.insts[inst];
        if data.op != Opcode::PtrToInt && !data.op.effects().contains(Effects::WRITES) {
            continue;
        }
        let accesses = data.op.effects().contains(Effects::MAY_FAIL);
        let pointers = func.args(inst).iter().enumerate().filter(|&(_, &arg)| func.ty(arg) == Type::PTR);
        for (position, &pointer) in pointers.take(if data.op == Opcode::Copy { 1 } else { usize::MAX }) {
            for (index, &parameter) in func.param_values().iter().enumerate() {
                // Where the pointer escapes from sight, `const` is taken at its word.
                written[index] |= match roots.of(func, pointer) {
                    Root::One(root) => root == parameter && (accesses && position == 0 || may_change(index)),
                    Root::Many => may_change(index),
                    Root::None => false,
                };
            }
        }
    }
    written
}
