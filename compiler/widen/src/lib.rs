//! Maps a parallel loop nest to a device, several neighbouring iterations to each invocation.
//!
//! [`for_gpu`] and [`for_cpu`] take a [`Nest`](kc_ir::Nest) and its body, optimised and with its checks
//! in place, and add the functions that a runtime starts. The body is widened to a *tile* of
//! iterations, chosen from how it walks memory and from a table for each class of device. What a tile
//! cannot take, at edges and tails, goes to a smaller one. At level 0 a tile is one iteration.
//!
//! [`for_grid`] does the same for the threads of a CUDA block, and [`to_half`] turns a kernel's floats into
//! halves, which widening can then pack in pairs.

mod accumulators;
mod coarsen;
mod counted;
mod cpu;
mod flow;
mod gpu;
mod half;
mod histogram;
mod lanes;
mod memory;
mod profile;
mod rows;
mod sharing;
mod sink;
mod strides;
mod tile;
mod tuning;

pub use coarsen::{Coarsened, for_any_block, for_grid};
pub use cpu::{CpuKernels, for_cpu};
pub use gpu::{GpuKernels, for_gpu};
pub use half::{HalfOptions, to_half};
pub use lanes::Obstacle;

use kc_ir::{FuncId, Function, FunctionKind, Linkage, Module, Type};

/// How to map.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The level, and how to clean up.
    pub optimizer: kc_opt::Options<'a>,
    /// Whether neighbours' `f16` values must share vectors, even where that is not expected to pay.
    pub pack_halves: bool,
    /// How many low bits are clear in each of the first parameters of a grid kernel, or of a nest's own.
    pub zero_bits: &'a [u8],
    /// Whether every object is under 2 GiB, and the back end will compute offsets in 32 bits. An offset
    /// may then be made from another that is right only in its low 32 bits.
    pub small_objects: bool,
}

impl<'a> From<kc_opt::Options<'a>> for Options<'a> {
    fn from(optimizer: kc_opt::Options<'a>) -> Self {
        Options { optimizer, ..Options::default() }
    }
}

/// An exported function with no body yet, named after `body`.
fn declare(body: &Function, role: &str, kind: FunctionKind, params: Vec<Type>) -> Function {
    let mut func = Function::new(format!("{}_{role}", body.name), params, Vec::new());
    (func.kind, func.linkage, func.span) = (kind, Linkage::Export, body.span);
    func
}

fn add(module: &mut Module, mut func: Function, options: kc_opt::Options<'_>) -> FuncId {
    kc_opt::clean_up(&mut func, module, options);
    module.add_function(func)
}
