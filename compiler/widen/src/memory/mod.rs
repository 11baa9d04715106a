//! Cheaper memory accesses for a whole kernel: canonical addresses, unrolled loops, and wide accesses.

mod addresses;
mod align;
mod ends;
mod merge;
mod residues;
mod unroll;

use kc_ir::{Function, Module, Value};

use crate::lanes::Packing;
use crate::tuning::Tuning;
use crate::{Options, sink};
pub use align::assume_aligned;
pub use merge::Access;

/// Runs the passes that `tuning` asks for. Says whether the caller must clean up after them.
///
/// `own` are the parameters that [`Options::zero_bits`] speaks of.
pub fn improve(
    func: &mut Function,
    module: &Module,
    tuning: &Tuning,
    own: &[Value],
    options: Options<'_>,
) -> bool {
    let zero_bits: Vec<_> = own.iter().copied().zip(options.zero_bits.iter().copied()).collect();
    let (wraps, options) = (options.small_objects, options.optimizer);
    if options.level == 0 {
        return true;
    }
    kc_opt::clean_up(func, module, options);
    addresses::canonicalize(func, wraps);
    if unroll::straight_loops(func, tuning) {
        addresses::canonicalize(func, wraps);
    }
    if tuning.packing == Packing::All {
        merge::interleaved_stores(func, tuning.access_bytes);
        return true;
    }
    kc_opt::clean_up(func, module, options);
    residues::raise_alignments(func, module, &zero_bits);
    if tuning.packing == Packing::Halves {
        sink::into_arms(func);
    }
    merge::adjacent_accesses(func, tuning.access_bytes)
}
