//! Thread coarsening: each thread of a grid kernel does the work of several neighbours in its block.

use kc_interface::{Scale, Target};
use kc_ir::{Builder, Function, Module, Opcode, Type, Value};

use crate::flow::{Values, call, rewrite_insts};
use crate::lanes::Obstacle;
use crate::profile::Profile;
use crate::tile::{Plane, Tiler};
use crate::tuning::Tuning;
use crate::{Options, memory};

/// A grid kernel that takes a smaller block than the one that it stands for.
#[derive(Clone, Debug)]
pub struct Coarsened {
    /// It has the same name and parameters.
    pub kernel: Function,
    /// Its threads along each axis.
    pub block: [u32; 3],
}

/// Coarsens `kernel`, which is optimised and has its checks, for blocks of this size on `target`.
///
/// # Errors
/// If the device would gain nothing, or the kernel's threads cannot share an invocation.
pub fn for_grid(
    module: &Module,
    kernel: &Function,
    block: [u32; 3],
    target: &Target,
    options: Options<'_>,
) -> Result<Coarsened, Obstacle> {
    let tuning =
        Tuning::new(target.class, Scale::Large, options, kernel).for_block(block).ok_or(Obstacle::NoGain)?;
    let axes = if block[1] > 1 { 2 } else { 1 };
    let body = thread_body(kernel, block, axes);
    let tiler =
        Tiler { axes, accumulators: 0, body: &body, tuning: &tuning, options: options.optimizer, step: 1 };
    let tiling = tiler.block_tiling(module, &Profile::new(&tiler), block)?;
    let size = tiling.size();

    let mut coarse = kernel.declaration();
    let b = &mut Builder::define(&mut coarse);
    let params = b.func.param_values().to_vec();
    for (&new, &old) in params.iter().zip(kernel.param_values()) {
        kernel.name_of(old).into_iter().for_each(|name| b.func.set_name(new, name.clone()));
    }
    let [columns, rows, planes] = std::array::from_fn(|axis| block[axis].div_ceil(size[axis]));
    // Some drivers fill their vectors from one row of a workgroup alone, so it gets just one.
    let number = b.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
    let place = match rows {
        1 => [number, b.int(Type::I32, 0)],
        _ => [Opcode::URem, Opcode::UDiv].map(|op| b.op_imm(op, number, columns.into())),
    };
    let at = [0, 1].map(|axis| b.op_imm(Opcode::Mul, place[axis], size[axis].into()));
    let to = [0, 1].map(|axis| b.int(Type::I32, block[axis].into()));
    tiling.run_tile(b, Plane { depth: at[0], params: &params }, at, to, &[]);
    b.ret(&[]);
    if memory::improve(&mut coarse, module, &tuning, &params, options) {
        kc_opt::clean_up(&mut coarse, module, options.optimizer);
    }
    Ok(Coarsened { kernel: coarse, block: [columns * rows, 1, planes] })
}

/// The kernel as a nest's body: the thread's place along the first axes comes before its parameters.
fn thread_body(kernel: &Function, block: [u32; 3], axes: usize) -> Function {
    let mut body =
        Function::new(kernel.name.clone(), [&vec![Type::I32; axes][..], &kernel.params].concat(), Vec::new());
    body.restricted = kernel.restricted.iter().map(|&index| index + axes as u32).collect();
    let b = &mut Builder::define(&mut body);
    let params = Values::from(b.func.param_values());
    call(b, kernel, &params[axes..]);
    b.ret(&[]);
    let asks = |func: &Function, inst| match func.insts[inst] {
        data if data.op == Opcode::ThreadIndex => (data.imm as usize) < axes,
        data => data.op == Opcode::GroupSize,
    };
    rewrite_insts(&mut body, asks, |b, inst| {
        let (op, axis) = (b.func.insts[inst].op, b.func.insts[inst].imm as usize);
        let answer: Value =
            if op == Opcode::GroupSize { b.int(Type::I32, block[axis].into()) } else { params[axis] };
        b.func.result(inst).into_iter().for_each(|old| b.func.replace(old, answer));
    });
    // The bound that was put on each index for the checks' sake would hide its stride.
    let unbounded = |func: &Function, inst| match *func.args(inst) {
        [index, bound] if func.insts[inst].op == Opcode::UMin => {
            let axis = params[..axes].iter().position(|&param| param == index)?;
            func.result(inst).zip((func.as_const(bound)? >= u64::from(block[axis] - 1)).then_some(index))
        }
        _ => None,
    };
    rewrite_insts(
        &mut body,
        |func, inst| unbounded(func, inst).is_some(),
        |b, inst| {
            unbounded(b.func, inst).into_iter().for_each(|(old, index)| b.func.replace(old, index));
        },
    );
    body
}
