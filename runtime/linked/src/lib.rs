//! The library that is linked into programs that kc builds.
//!
//! It holds no compiler. Each object file carries a [`Bundle`](bundle::Bundle) of finished kernels, and
//! becomes a [`Unit`] before `main`. One run serves them all, on the device that `KC_DEVICE` names.
//!
//! `kc` builds this crate into one object file, and carries that within itself. Of its symbols, only those
//! that start with `kc_` stay visible.

pub mod bundle;
mod context;
pub mod cuda;
mod failure;
mod frees;
mod mpi;
mod packed;
mod process;
mod unit;

pub use failure::{Failure, Status};
pub use packed::Packed;
pub use process::run_options;
pub use unit::{Unit, Units};

/// The declarations of the context and its buffers, for a C header.
pub const CONTEXT_HEADER: &str = include_str!("context.h");
