//! The CUDA runtime API, for programs that `kc cc` builds from `.cu` files.
//!
//! A program sees one device. On a GPU its pointers are the buffers' own device addresses, so they may be stored
//! in memory and followed there; on the CPU they are ordinary ones. All streams share the device's one queue.
//! The calls that are only other forms of those in `api` are written in the headers.

mod api;
pub mod catalog;
mod context;
mod copy;
mod displaced;
mod error;
mod events;
mod launch;
mod memory;
mod print;
mod registry;

pub(crate) use context::take_reports;
pub(crate) use print::print;
