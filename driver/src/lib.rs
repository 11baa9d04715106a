//! Runs ordinary C loops, once they are proved parallel, and CUDA kernels on any Vulkan GPU or on the CPU.
//!
//! ```
//! let source = "void axpy(int n, float a, const float *x, float *y) {
//!                   for (int i = 0; i < n; i++) y[i] += a * x[i];
//!               }";
//! let (x, mut y) = ([1.0f32, 2.0, 3.0], [10.0f32; 3]);
//! let program = kc::compile(source, &kc::Options::default())?;
//! program.call("axpy", kc::args![x.len(), 2.0, &x[..], &mut y[..]])?;
//! assert_eq!(y, [12.0, 14.0, 16.0]);
//! # Ok::<(), kc::Error>(())
//! ```
//!
//! A [`Session`] picks the device, and keeps arrays on it between calls. [`Program::spirv`] gives the
//! kernels to any other Vulkan host.

mod array;
mod assume;
pub mod build;
pub mod codes;
mod emit;
mod error;
mod halves;
#[cfg(feature = "command")]
pub mod object;
mod options;
mod program;
mod reference;
mod scalar;
mod session;
mod specialize;
mod trace;
mod trampoline;
mod writes;

pub use array::Array;
pub use emit::Spirv;
pub use error::{Error, ErrorKind, file_error};
pub use halves::HalfReport;
pub use kc_diagnostics as diagnostics;
pub use kc_interface::Target;
pub use kc_lower::{FloatMode, Number};
pub use kc_parallel::{LoopReport, Verdict};
pub use kc_runtime as runtime;
pub use options::{Half, Language, Options};
pub use program::{Program, compile, compile_bytes, compile_file, preprocess, read_source, syntax_tree};
pub use scalar::{Element, Scalar, c_name, parse_literal};
pub use session::{Argument, Buffer, Device, DeviceReport, Grid, NestReport, Outcome, Report, Session};
pub use trace::current_stage;

/// The C types of a program's entries and variables.
pub mod interface {
    pub use kc_lower::{Array, Entry, Extent, ExtentOp, Parameter, ParameterKind, Variable};
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct Manual;

/// What to do about a machine with no Vulkan device.
pub const INSTALL_ADVICE: &str =
    "install the GPU maker's driver; on Debian, `libvulkan1` and `mesa-vulkan-drivers` serve AMD and Intel";
