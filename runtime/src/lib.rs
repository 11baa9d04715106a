//! Runs kc's kernels on Vulkan devices and on the CPU.
//!
//! There are two layers. [`vulkan`] stands alone: it loads SPIR-V with its description and launches it.
//! Above it, a [`Run`] serves compiled host code through the C functions of [`kc_interface::host`]. It
//! knows the program's objects and where their bytes are valid, picks a device for each launch, and asks
//! a [`Program`] for the code as it is needed. Neither layer knows the compiler's stages.

mod run;
pub mod system;
mod threads;
pub mod vulkan;

pub use run::*;
