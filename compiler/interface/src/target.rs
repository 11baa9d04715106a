//! All that a compiler stage knows of a device.

use serde::{Deserialize, Serialize};

/// Devices that reward the same tuning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceClass {
    /// A hardware GPU.
    Gpu,
    /// A Vulkan driver that runs on the CPU, such as lavapipe.
    SoftwareVulkan,
    /// The host's own cores.
    Cpu,
}

bitflags::bitflags! {
    /// Optional abilities that a device has, or that a kernel needs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Features: u32 {
        /// `shaderFloat16`.
        const FLOAT16 = 1 << 0;
        /// `shaderFloat64`.
        const FLOAT64 = 1 << 1;
        /// `shaderInt8`.
        const INT8 = 1 << 2;
        /// `shaderInt16`.
        const INT16 = 1 << 3;
        /// `shaderInt64`.
        const INT64 = 1 << 4;
        /// `storageBuffer8BitAccess`.
        const STORAGE8 = 1 << 5;
        /// `storageBuffer16BitAccess`.
        const STORAGE16 = 1 << 6;
        /// `bufferDeviceAddress`.
        const DEVICE_ADDRESSES = 1 << 7;
        /// `shaderBufferInt64Atomics` and `shaderSharedInt64Atomics`.
        const ATOMIC_INT64 = 1 << 8;
        /// `shaderBufferFloat32AtomicAdd`.
        const ATOMIC_ADD_FLOAT32 = 1 << 9;
        /// `shaderBufferFloat64AtomicAdd`.
        const ATOMIC_ADD_FLOAT64 = 1 << 10;
        /// Subgroup shuffles, votes and ballots in compute shaders.
        const SUBGROUP_EXCHANGE = 1 << 11;
        /// `shaderSignedZeroInfNanPreserveFloat16`.
        const PRESERVE_FLOAT16 = 1 << 12;
        /// `shaderSignedZeroInfNanPreserveFloat32`.
        const PRESERVE_FLOAT32 = 1 << 13;
        /// `shaderSignedZeroInfNanPreserveFloat64`.
        const PRESERVE_FLOAT64 = 1 << 14;
        /// A fused multiply-add is known to round once.
        const FUSED_FMA = 1 << 15;
        /// `shaderRoundingModeRTEFloat16`, `shaderRoundingModeRTEFloat32` and `shaderRoundingModeRTEFloat64`.
        const ROUND_TO_EVEN = 1 << 16;
        /// `vulkanMemoryModel`.
        const MEMORY_MODEL = 1 << 17;
        /// `shaderSubgroupUniformControlFlow`: a subgroup that parts at a branch meets again at its merge.
        const SUBGROUP_RECONVERGENCE = 1 << 18;
    }
}

impl Features {
    /// What Vulkan calls them.
    pub fn vulkan_names(self) -> impl Iterator<Item = &'static str> {
        const NAMES: &[(Features, &[&str])] = &[
            (Features::FLOAT16, &["shaderFloat16"]),
            (Features::FLOAT64, &["shaderFloat64"]),
            (Features::INT8, &["shaderInt8"]),
            (Features::INT16, &["shaderInt16"]),
            (Features::INT64, &["shaderInt64"]),
            (Features::STORAGE8, &["storageBuffer8BitAccess"]),
            (Features::STORAGE16, &["storageBuffer16BitAccess"]),
            (Features::DEVICE_ADDRESSES, &["bufferDeviceAddress"]),
            (Features::ATOMIC_INT64, &["shaderBufferInt64Atomics", "shaderSharedInt64Atomics"]),
            (Features::ATOMIC_ADD_FLOAT32, &["shaderBufferFloat32AtomicAdd"]),
            (Features::ATOMIC_ADD_FLOAT64, &["shaderBufferFloat64AtomicAdd"]),
            (
                Features::SUBGROUP_EXCHANGE,
                &["VK_SUBGROUP_FEATURE_BALLOT_BIT", "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"],
            ),
            (Features::PRESERVE_FLOAT16, &["shaderSignedZeroInfNanPreserveFloat16"]),
            (Features::PRESERVE_FLOAT32, &["shaderSignedZeroInfNanPreserveFloat32"]),
            (Features::PRESERVE_FLOAT64, &["shaderSignedZeroInfNanPreserveFloat64"]),
            (
                Features::ROUND_TO_EVEN,
                &[
                    "shaderRoundingModeRTEFloat16",
                    "shaderRoundingModeRTEFloat32",
                    "shaderRoundingModeRTEFloat64",
                ],
            ),
            (Features::MEMORY_MODEL, &["vulkanMemoryModel"]),
            (Features::SUBGROUP_RECONVERGENCE, &["shaderSubgroupUniformControlFlow"]),
        ];
        NAMES.iter().filter(move |row| self.contains(row.0)).flat_map(|row| row.1.iter().copied())
    }
}

/// Sizes that a kernel or a dispatch must not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Bytes of push constants.
    pub push_constant_bytes: u32,
    /// Bytes of shared memory in a workgroup.
    pub shared_bytes: u32,
    /// Invocations in a workgroup.
    pub group_invocations: u32,
    /// Invocations along each axis of a workgroup.
    pub group_size: [u32; 3],
    /// Workgroups along each axis of a dispatch.
    pub group_count: [u32; 3],
}

/// A device, as the compiler sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// Selects the tuning.
    pub class: DeviceClass,
    /// What it can do.
    pub features: Features,
    /// What it can hold.
    pub limits: Limits,
    /// Known when every subgroup is full, has this size, and holds consecutive invocations.
    pub subgroup_size: Option<u32>,
    /// Whether the driver silently cuts long loops short, so that kernels must watch for it. Only old lavapipe
    /// does, and the back end then steers round its other faults too.
    pub cuts_loops: bool,
}

impl Target {
    /// A desktop GPU of unknown make: the target of SPIR-V that is written to a file.
    pub fn portable() -> Target {
        let uncommon = Features::ATOMIC_ADD_FLOAT32
            | Features::ATOMIC_ADD_FLOAT64
            | Features::FUSED_FMA
            | Features::MEMORY_MODEL
            | Features::SUBGROUP_RECONVERGENCE;
        Target {
            class: DeviceClass::Gpu,
            features: Features::all() - uncommon,
            limits: Limits {
                push_constant_bytes: 128,
                shared_bytes: 32 * 1024,
                group_invocations: 1024,
                group_size: [1024, 1024, 64],
                group_count: [65_535; 3],
            },
            subgroup_size: None,
            cuts_loops: false,
        }
    }
}
