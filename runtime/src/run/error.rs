//! The ways in which a call ends early.

use kc_interface::host::Fault;

use super::{Processor, Refusal, Variant};
use crate::vulkan;

/// Why a call did not return.
///
/// After a failure on the GPU, whatever had been computed there and not brought home is lost. Host memory
/// keeps what it last held.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// A check failed.
    #[error("check {} failed", .fault.site)]
    Fault {
        /// The code whose site it is, or `None` for host code.
        origin: Option<(Variant, Processor)>,
        /// The site and its operands.
        fault: Fault,
    },
    /// The program called `exit` with this status.
    #[error("the program exited with status {0}")]
    Exit(i32),
    /// The device could not be opened, or failed.
    #[error(transparent)]
    Device(#[from] vulkan::Error),
    /// A kernel could not be compiled for where it had to run.
    #[error("{refusal}")]
    Refused {
        /// What was asked for.
        variant: Variant,
        /// Why not.
        refusal: Refusal,
    },
    /// A CUDA launch whose sizes or arguments CUDA does not allow.
    #[error("{0}")]
    InvalidLaunch(String),
    /// An array that the GPU keeps as f16 holds this finite value, which f16 cannot.
    #[error("an array holds {0}, which is too large for half precision (f16 ends at 65504)")]
    TooLargeForHalf(f32),
    /// Kernels on the GPU printed more between two waits than there is room for.
    #[error("kernels printed more than the device has room for; the rest is lost")]
    TooMuchPrinted,
    /// A local array of this many bytes could not be allocated.
    #[error("there is no room for a local array of {0} bytes")]
    StackExhausted(i64),
}
