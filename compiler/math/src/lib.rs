//! C's math library as plain IR, for devices whose own functions are missing or inexact.
//!
//! [`expand`] replaces each math opcode by arithmetic that is within 4 ULP over the whole domain and
//! gives C's special values. It relies on correctly rounded sums and products and on little else: `fma`
//! need not fuse, a quotient may be 2.5 ULP off and a square root 3.5, subnormals may be flushed, and
//! `f32` code uses no 64-bit type. The code works lane by lane, and branches only around rare work.
//!
//! Each function is written once, for both widths, with operators that emit instructions.

mod emitter;
mod functions;
mod parts;
mod tables;
mod values;
mod wide;

use kc_ir::{Builder, Flags, Function, Inst, Opcode, Scalar, Type, Value};

use crate::emitter::Emitter;

/// What the device can do itself.
#[derive(Clone, Copy)]
pub struct Options {
    /// Whether its `fma` is known to round once.
    pub fused_fma: bool,
    /// Whether it has its own version of an operation. That one is used where the instruction is flagged
    /// `FAST`, and for the `f32` `inversesqrt`, which Vulkan holds to 2 ULP.
    pub native: fn(Opcode, Type) -> bool,
}

impl Default for Options {
    /// Assumes nothing.
    fn default() -> Self {
        Options { fused_fma: false, native: |_, _| false }
    }
}

impl Options {
    fn expands(&self, func: &Function, inst: Inst) -> bool {
        let data = &func.insts[inst];
        if data.op == Opcode::Fma {
            return !self.fused_fma && !data.flags.intersects(Flags::CONTRACT | Flags::FAST);
        }
        let is_bounded = data.op == Opcode::InverseSqrt && data.ty.scalar == Scalar::F32;
        let may_stay = is_bounded || data.flags.contains(Flags::FAST);
        data.op.is_library_math() && !(may_stay && (self.native)(data.op, data.ty))
    }
}

/// Replaces every library math operation, and every `fma` that must fuse but might not, by plain
/// arithmetic. This may add blocks, loops among them.
pub fn expand(func: &mut Function, options: &Options) {
    for position in 0..func.layout.len() {
        let first = func.layout[position];
        if !func.blocks[first].insts.iter().any(|&inst| options.expands(func, inst)) {
            continue;
        }
        let is_loop_header = func.blocks[first].source_loop.is_some();
        let branch_hint = func.blocks[first].merge.take_if(|_| !is_loop_header);
        let insts = std::mem::take(&mut func.blocks[first].insts);
        let mut to = Builder::at(func, first);
        for inst in insts {
            match to.func.result(inst).filter(|_| options.expands(to.func, inst)) {
                Some(result) => {
                    let value = expand_one(&mut to, inst, options.fused_fma);
                    to.func.replace(result, value);
                }
                None => to.push(inst),
            }
        }
        let merge = &mut to.func.blocks[to.block].merge;
        *merge = merge.or(branch_hint);
    }
    func.apply_replacements();
}

fn expand_one(to: &mut Builder<'_>, inst: Inst, fused_fma: bool) -> Value {
    let (op, ty) = (to.func.insts[inst].op, to.func.insts[inst].ty);
    to.span = to.func.spans[inst];
    let is_widened = ty.scalar == Scalar::F16 && op != Opcode::NextAfter;
    let working = if is_widened { ty.with_scalar(Scalar::F32) } else { ty };
    let mut args = to.func.args(inst).to_vec();
    args.iter_mut().for_each(|arg| *arg = to.convert(Opcode::FConvert, working, *arg));
    let emitter = Emitter::new(Builder { func: to.func, ..*to }, working, fused_fma);
    let args: Vec<_> = args.into_iter().map(|arg| emitter.operand(arg)).collect();
    let result = functions::apply(op, &args, is_widened).value();
    to.block = emitter.block();
    to.convert(Opcode::FConvert, ty, result)
}
