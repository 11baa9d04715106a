//! Optimisation passes over kc's IR.
//!
//! [`canonicalize`] takes a module as a front end leaves it, [`optimize_kernel`] goes further on one
//! function that is about to run many times, [`insert_checks`] guards its accesses and divisions, and
//! [`clean_up`] tidies after any other rewrite. [`run_passes`] runs passes by name. A [`Prover`]
//! finds the checks that one launch can do without. The rest are editing tools for other stages.
//!
//! Every pass keeps a program's meaning to the bit, unless an instruction's flags allow more. An
//! access or a division that could fail may be dropped when nothing uses it, but never runs where it
//! did not before.

mod analysis;
mod edit;
mod manager;
mod passes;
mod pipeline;

pub use edit::blocks::{remove_unreachable, split_block, split_edge};
pub use edit::loop_form::{canonicalize_loops, close_loops};
pub use edit::variables::{Variable, Variables, repair_ssa, repair_ssa_of_copies};
pub use manager::{Observer, Options};
pub use passes::checks::{Trust, lower_checks};
pub use passes::dead_code::remove_dead_code;
pub use passes::narrow::narrow_lanes;
pub use passes::proofs::{Known, LaunchSizes, Prover};
pub use pipeline::{
    canonicalize, clean_up, insert_checks, optimize_host, optimize_kernel, pass_names, run_passes,
    unroll_loops,
};

/// The errors that this crate reports.
pub mod codes {
    kc_diagnostics::codes! {
        KERNEL_TOO_LARGE = "E0790", "kernel too large after inlining",
            "A kernel makes no calls, so each function that it reaches is copied into it, once for each \
             call. That may add at most 500,000 instructions. The usual cause is a chain of functions or \
             templates that each call the next several times; write the repetition as a loop.";
        UNKNOWN_PASS = "E0791", "unknown pass",
            "`-Z passes` takes the names of passes, separated by commas. The message lists them all.";
    }
}
