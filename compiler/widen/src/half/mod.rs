//! The half rewrite: a kernel's `f32` arithmetic, and the arrays that it can, become `f16`.
//!
//! Sums that a loop or a nest accumulates stay `f32`, and so does whatever is computed from them.
//! Packing two lanes into one `f16x2` is widening's work.

mod arithmetic;
mod precision;
mod storage;

use kc_ir::{Function, Module, Nest};

/// How to make the half rewrite.
#[derive(Clone, Copy, Debug)]
pub struct HalfOptions<'a> {
    /// The nest that the function is the body of, unless it is a grid kernel.
    pub nest: Option<&'a Nest>,
    /// Whether the caller can keep arrays as `f16`.
    pub storage: bool,
    /// Whether a finite value that `f16` cannot hold fails a check.
    pub checks: bool,
}

/// Rewrites a kernel or a nest's body, which has no bounds checks yet.
///
/// Gives the places, among the kernel's or the nest's own parameters, of the pointers that now point to
/// `f16` arrays. The caller halves their offsets and extents, and converts their contents.
pub fn to_half(
    func: &mut Function,
    module: &mut Module,
    half: HalfOptions<'_>,
    options: kc_opt::Options<'_>,
) -> Vec<u32> {
    let indices = half.nest.map_or(0, |nest| nest.axes.into());
    let first_own = indices + half.nest.map_or(0, |nest| nest.accumulators.len());
    let arrays = storage::Arrays::find(func, module, half.storage);
    let wide = precision::wide_values(func, indices..first_own);
    arithmetic::narrow(func, module, &wide, &arrays, half.checks);
    arrays.halve(func, module);
    kc_opt::clean_up(func, module, options);
    (0..)
        .zip(&func.param_values()[first_own..])
        .filter(|&(_, &param)| arrays.holds(param))
        .map(|(index, _)| index)
        .collect()
}
