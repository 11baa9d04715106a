//! Cheaper memory accesses for a whole kernel: canonical addresses, unrolled loops, and wide accesses.

mod addresses;
mod align;
mod merge;
mod unroll;

use kc_ir::{Function, Module};

use crate::tuning::Tuning;
pub use align::assume_aligned;

/// Runs the passes that `tuning` asks for. The caller cleans up after them.
pub fn improve(func: &mut Function, module: &Module, tuning: &Tuning, options: kc_opt::Options<'_>) {
    if options.level == 0 {
        return;
    }
    kc_opt::clean_up(func, module, options);
    addresses::canonicalize(func);
    if unroll::straight_loops(func, tuning.unroll) {
        addresses::canonicalize(func);
    }
    if tuning.access_bytes > 0 {
        kc_opt::clean_up(func, module, options);
        merge::adjacent_accesses(func, tuning.access_bytes);
    }
}
