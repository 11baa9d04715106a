//! Rewrites a function until Cranelift has a good instruction for each operation in it.

mod division;
mod fuse;
mod halves;
mod invariants;
mod jumps;
mod requests;
mod sink;

use kc_ir::{Builder, Function, Inst, Module, Opcode, Value};

use crate::Purpose;

pub(crate) fn prepare(func: &Function, module: &Module, purpose: Purpose, has_fma: bool) -> Function {
    let mut func = func.clone();
    rewrite(&mut func, halves::compute_in_floats);
    if purpose == Purpose::Kernel && has_fma {
        fuse::multiply_adds(&mut func);
    }
    // The C library is at least as quick for scalars. Where there are vectors, their tails must agree with them.
    let is_vector_math =
        |inst: Inst| func.insts[inst].op.is_library_math() && func.insts[inst].ty.is_vector();
    if purpose == Purpose::Kernel && func.all_insts().any(|(_, inst)| is_vector_math(inst)) {
        kc_math::expand(
            &mut func,
            &kc_math::Options { fused_fma: has_fma, native: |op, _| op == Opcode::InverseSqrt },
        );
    }
    kc_opt::narrow_lanes(&mut func);
    rewrite(&mut func, |to, inst| {
        division::replace(to, inst).or_else(|| halves::convert(to, inst)).or_else(|| inverse_sqrt(to, inst))
    });
    let tests = requests::guard(&mut func);
    if purpose == Purpose::Host {
        sink::into_branches(&mut func);
    }
    requests::add_bare_version(&mut func, &tests);
    if purpose == Purpose::Host {
        invariants::copy_for_loops(&mut func);
    }
    jumps::protect(&mut func, module);
    func
}

/// Offers each instruction to `rule`, which may build a value to stand for its result.
fn rewrite(func: &mut Function, mut rule: impl FnMut(&mut Builder<'_>, Inst) -> Option<Value>) {
    for block in func.layout.clone() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut to = Builder::at(func, block);
        for inst in insts {
            to.span = to.func.spans[inst];
            match to.func.result(inst).and_then(|old| Some((old, rule(&mut to, inst)?))) {
                Some((old, new)) => to.func.replace(old, new),
                None => to.push(inst),
            }
        }
    }
    func.apply_replacements();
}

/// The one math operation that the C library lacks.
fn inverse_sqrt(to: &mut Builder<'_>, inst: Inst) -> Option<Value> {
    let data = to.func.insts[inst];
    (data.op == Opcode::InverseSqrt).then(|| {
        let (one, operand) = (to.float(data.ty, 1.0), to.func.args(inst)[0]);
        let root = to.op(Opcode::Sqrt, &[operand]);
        to.op(Opcode::FDiv, &[one, root])
    })
}
