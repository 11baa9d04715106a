//! Vulkan compute: devices, buffers, kernels and batched launches.
//!
//! This layer stands alone. Given SPIR-V and its [`KernelInterface`](kc_interface::KernelInterface),
//! a [`Device`] launches it, in either binding style. Vulkan is loaded when it is first asked for, so
//! a program that links this crate still starts on a machine without it.
//!
//! Uploads and launches are queued, and take effect in order. They are recorded into a few command
//! buffers that are used in turn, with a barrier only where two commands conflict over a buffer. A
//! failed check is reported by the next call that waits, before any result is handed over.

mod abilities;
mod arguments;
mod batch;
mod buffer;
mod commands;
mod context;
mod device;
mod error;
mod instance;
mod kernel;
mod launch;
mod print;
mod queue;
mod split;
mod transfer;

pub use abilities::{DeviceInfo, DeviceKind, devices};
pub use buffer::{Buffer, Memory};
pub use commands::Mark;
pub use device::{Counters, Device, DeviceOptions, Restrictions};
pub use error::Error;
pub use kernel::Kernel;
pub use launch::{Launch, Value};
pub use print::{PrintCall, Printed};
pub use transfer::Download;
