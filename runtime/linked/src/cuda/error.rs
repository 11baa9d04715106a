//! CUDA's error codes, and how kc's own failures become them.

use std::io::Write;

use kc_interface::SiteReflection;
use kc_runtime::{RunError, vulkan};

use crate::{Failure, Units};

/// A `cudaError_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct Code(u32);

pub(super) type Outcome<T = ()> = Result<T, Code>;

impl Code {
    pub const SUCCESS: Code = Code(0);
    pub const INVALID_VALUE: Code = Code(1);
    pub const OUT_OF_MEMORY: Code = Code(2);
    pub const UNLOADING: Code = Code(4);
    pub const INVALID_CONFIGURATION: Code = Code(9);
    pub const INVALID_PITCH: Code = Code(12);
    pub const INVALID_SYMBOL: Code = Code(13);
    pub const INVALID_DIRECTION: Code = Code(21);
    pub const MISSING_CONFIGURATION: Code = Code(52);
    pub const INVALID_FUNCTION: Code = Code(98);
    pub const NO_DEVICE: Code = Code(100);
    pub const NO_KERNEL_IMAGE: Code = Code(209);
    pub const INVALID_HANDLE: Code = Code(400);
    pub const ILLEGAL_ADDRESS: Code = Code(700);
    pub const OUT_OF_RESOURCES: Code = Code(701);
    pub const ASSERTION: Code = Code(710);
    pub const ALREADY_REGISTERED: Code = Code(712);
    pub const NOT_REGISTERED: Code = Code(713);
    pub const LAUNCH_FAILURE: Code = Code(719);
    pub const NOT_SUPPORTED: Code = Code(801);

    /// Whether every later call fails the same way, until the device is reset.
    pub fn is_sticky(self) -> bool {
        matches!(self, Code::ILLEGAL_ADDRESS | Code::ASSERTION | Code::LAUNCH_FAILURE)
    }
}

/// A code says little, and many programs never look at one, so its cause goes to standard error.
pub(super) fn explain(cause: impl std::fmt::Display) {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    _ = std::io::stderr().write_all(format!("{cause}\n").as_bytes());
}

impl From<RunError> for Code {
    fn from(error: RunError) -> Code {
        let code = match &error {
            RunError::Device(vulkan::Error::OutOfMemory(_)) => return Code::OUT_OF_MEMORY,
            RunError::Fault { origin: Some((variant, _)), fault } => {
                let site = Units::kernel(variant.kernel).0.bundle().sites.get(fault.site as usize);
                match site.map(|site| &site.what) {
                    Some(SiteReflection::Bounds { .. }) => Code::ILLEGAL_ADDRESS,
                    Some(SiteReflection::Assertion(_)) => Code::ASSERTION,
                    _ => Code::LAUNCH_FAILURE,
                }
            }
            RunError::Refused { .. } | RunError::Device(vulkan::Error::MissingFeatures(_)) => {
                Code::NO_KERNEL_IMAGE
            }
            RunError::Device(vulkan::Error::PastLimit { .. }) => Code::OUT_OF_RESOURCES,
            RunError::InvalidLaunch(_) => Code::INVALID_CONFIGURATION,
            _ => Code::LAUNCH_FAILURE,
        };
        explain(Failure::from(error));
        code
    }
}
