//! Thread coarsening: each thread of a grid kernel does the work of several neighbours in its block.

use kc_interface::{DeviceClass, Scale, Target};
use kc_ir::{Builder, Function, Module, Opcode, Type};

use crate::flow::{Values, call, rewrite_insts};
use crate::lanes::Obstacle;
use crate::profile::Profile;
use crate::tile::{Plane, Tiler, has_barriers};
use crate::tuning::{TileSize, Tuning};
use crate::{Options, memory, strides};

/// Stands for a block that is not known. Every tile divides it.
const ROUND_BLOCK: [u32; 3] = [16, 16, 1];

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
    let (kernel, [width, height]) = coarsen(module, kernel, Some(block), target.class, options)?;
    Ok(Coarsened { kernel, block: [block[0].div_ceil(width) * block[1].div_ceil(height), 1, block[2]] })
}

/// Coarsens `kernel` for the CPU, when its block is not known. Gives the threads along the first two axes that
/// each new one stands for. The result serves any block that those divide, and is launched with the quotient.
///
/// # Errors
/// As for [`for_grid`].
pub fn for_any_block(
    module: &Module,
    kernel: &Function,
    options: Options<'_>,
) -> Result<(Function, [u32; 2]), Obstacle> {
    coarsen(module, kernel, None, DeviceClass::Cpu, options)
}

fn coarsen(
    module: &Module,
    kernel: &Function,
    block: Option<[u32; 3]>,
    class: DeviceClass,
    options: Options<'_>,
) -> Result<(Function, TileSize), Obstacle> {
    let nominal = block.unwrap_or(ROUND_BLOCK);
    let tuning =
        Tuning::new(class, Scale::Large, options, kernel).for_block(nominal).ok_or(Obstacle::NoGain)?;
    let axes = if nominal[1] > 1 { 2 } else { 1 };
    let body = thread_body(kernel, block, axes);
    let tiling_of = |body| {
        let tiler =
            Tiler { axes, accumulators: 0, body, tuning: &tuning, options: options.optimizer, step: 1 };
        tiler.block_tiling(module, &Profile::new(&tiler), nominal)
    };
    // Only a CPU can afford to run the threads that are out of step one after another.
    let counted =
        (class == DeviceClass::Cpu && !has_barriers(kernel)).then(|| strides::count(&body)).flatten();
    let tiling = match counted.as_ref().map(|counted| (tiling_of(&counted.body), &counted.test)) {
        Some((Ok(mut tiling), test)) => {
            tiling.prefer_single(body.clone(), test);
            tiling
        }
        _ => tiling_of(&body)?,
    };
    let size = tiling.size();

    let mut coarse = kernel.declaration();
    let b = &mut Builder::define(&mut coarse);
    let params = b.func.param_values().to_vec();
    for (&new, &old) in params.iter().zip(kernel.param_values()) {
        kernel.name_of(old).into_iter().for_each(|name| b.func.set_name(new, name.clone()));
    }
    let number = b.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
    // Some drivers fill their vectors from one row of a workgroup alone, so it gets just one.
    let place = match block.map(|block| [0, 1].map(|axis| block[axis].div_ceil(size[axis]))) {
        None => [number, b.value(Opcode::ThreadIndex, Type::I32, 1, &[])],
        Some([_, 1]) => [number, b.int(Type::I32, 0)],
        Some([columns, _]) => [Opcode::URem, Opcode::UDiv].map(|op| b.op_imm(op, number, columns.into())),
    };
    let at = [0, 1].map(|axis| b.op_imm(Opcode::Mul, place[axis], size[axis].into()));
    let to = [0, 1].map(|axis| b.value(Opcode::GroupSize, Type::I32, axis, &[]));
    tiling.run_tile(b, Plane { depth: at[0], params: &params }, at, to, &[]);
    b.ret(&[]);
    restore_block_size(&mut coarse, block, size);
    if memory::improve(&mut coarse, module, &tuning, &params, options) {
        kc_opt::clean_up(&mut coarse, module, options.optimizer);
    }
    Ok((coarse, [size[0], size[1]]))
}

/// Makes the size of the block that of the one which was launched: as given, or else so many times the new one's.
fn restore_block_size(func: &mut Function, block: Option<[u32; 3]>, times: [u32; 3]) {
    let asks = |func: &Function, inst| func.insts[inst].op == Opcode::GroupSize;
    rewrite_insts(func, asks, |b, inst| {
        let axis = b.func.insts[inst].imm;
        let size = match block {
            Some(block) => b.int(Type::I32, block[axis as usize].into()),
            None => {
                let own = b.value(Opcode::GroupSize, Type::I32, axis, &[]);
                b.op_imm(Opcode::Mul, own, times[axis as usize].into())
            }
        };
        b.func.result(inst).into_iter().for_each(|old| b.func.replace(old, size));
    });
}

/// The kernel as a nest's body: the thread's place along the first axes comes before its parameters.
fn thread_body(kernel: &Function, block: Option<[u32; 3]>, axes: usize) -> Function {
    let mut body =
        Function::new(kernel.name.clone(), [&vec![Type::I32; axes][..], &kernel.params].concat(), Vec::new());
    body.restricted = kernel.restricted.iter().map(|&index| index + axes as u32).collect();
    let b = &mut Builder::define(&mut body);
    let params = Values::from(b.func.param_values());
    call(b, kernel, &params[axes..]);
    b.ret(&[]);
    let asks = |func: &Function, inst| {
        func.insts[inst].op == Opcode::ThreadIndex && (func.insts[inst].imm as usize) < axes
    };
    rewrite_insts(&mut body, asks, |b, inst| {
        let index = params[b.func.insts[inst].imm as usize];
        b.func.result(inst).into_iter().for_each(|old| b.func.replace(old, index));
    });
    let Some(block) = block else { return body };
    restore_block_size(&mut body, Some(block), [1; 3]);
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
