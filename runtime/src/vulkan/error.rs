//! What can go wrong on a Vulkan device.

use ash::vk;
use kc_interface::Features;
use kc_interface::host::Fault;

/// A failure of the device, of a request made of it, or of a kernel's check.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The Vulkan loader library is missing.
    #[error("the Vulkan loader is not installed ({0})")]
    NoLoader(String),
    /// The loader found no driver, or no driver found a device.
    #[error("no Vulkan driver has a device on this machine")]
    NoDriver,
    /// Devices are present, but no hardware GPU that can run kernels.
    #[error("the only Vulkan devices that can run kernels here are software ones")]
    NoHardware,
    /// A device was asked for by an index past the last.
    #[error("there is no Vulkan device {index}: this machine has {count}")]
    NoSuchDevice {
        /// The index that was asked for.
        index: usize,
        /// How many there are.
        count: usize,
    },
    /// The device cannot run kernels.
    #[error("{name} cannot run kernels: {reason}")]
    Unusable {
        /// The device's name.
        name: String,
        /// Why not.
        reason: &'static str,
    },
    /// The kernel needs these features, which the device lacks.
    #[error("the device lacks {}", feature_names(*.0))]
    MissingFeatures(Features),
    /// A size is past one of the device's limits.
    #[error("{asked} {what} is past the device's limit of {limit}")]
    PastLimit {
        /// What is being counted.
        what: &'static str,
        /// How many were asked for.
        asked: u64,
        /// How many the device allows.
        limit: u64,
    },
    /// A request that contradicts the kernel's interface or a buffer's size.
    #[error("{0}")]
    Misuse(String),
    /// There is no room for a buffer.
    #[error("the device is out of memory: no room for {0} bytes")]
    OutOfMemory(u64),
    /// The driver gave up on the device. The contents of every buffer are gone.
    #[error("the device was lost: it was reset or removed, or a kernel ran for too long")]
    DeviceLost,
    /// A kernel's check failed. Work that was queued after it has run too.
    #[error("a check failed in a kernel")]
    Fault {
        /// The [`tag`](super::Launch::tag) of the launch.
        tag: u32,
        /// What the kernel recorded.
        fault: Fault,
    },
    /// Any other failure of a Vulkan call.
    #[error("{call} failed: {result:?}")]
    Call {
        /// The Vulkan function.
        call: &'static str,
        /// What it returned.
        result: vk::Result,
    },
}

impl Error {
    /// Whether the device only declined what was asked. Its buffers and its queued work are then unharmed.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Error::MissingFeatures(_) | Error::PastLimit { .. } | Error::OutOfMemory(_))
    }

    /// Converts the failure of the named Vulkan function.
    pub(super) fn from_call(call: &'static str) -> impl Fn(vk::Result) -> Error {
        move |result| match result {
            vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost,
            _ => Error::Call { call, result },
        }
    }

    /// Fails if `asked` is past `limit`.
    pub(super) fn check_limit(what: &'static str, asked: u64, limit: u64) -> Result<(), Error> {
        if asked > limit { Err(Error::PastLimit { what, asked, limit }) } else { Ok(()) }
    }
}

fn feature_names(features: Features) -> String {
    features.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(", ")
}
