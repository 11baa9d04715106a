//! How to choose the workgroups of a dispatch.

use serde::{Deserialize, Serialize};

use crate::DeviceClass;

/// How much work a launch brings, as far as that changes the best kernel for it.
///
/// A kernel is right at every scale. It is fastest at the one that it was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scale {
    /// Too few iterations to fill the device, even with one to each invocation.
    Small,
    /// Enough for small tiles.
    Medium,
    /// Enough for any tile.
    #[default]
    Large,
}

impl Scale {
    /// The scale of a launch with these trip counts. Only a hardware GPU is hard to fill.
    pub fn of(class: DeviceClass, counts: [u32; 3]) -> Scale {
        let iterations: u128 = counts.iter().map(|&count| u128::from(count)).product();
        match (class, iterations) {
            (DeviceClass::Gpu, ..0x2_0000) => Scale::Small,
            (DeviceClass::Gpu, ..0x20_0000) => Scale::Medium,
            _ => Scale::Large,
        }
    }
}

/// What a kernel may take for granted, because the host tests it before each launch. By default, nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Assumptions {
    /// The set of its checks that cannot fail, as the compiler numbers them.
    pub safe_checks: u64,
    /// How many low bits are clear in each of its first arguments, as the device sees them.
    pub zero_bits: [u8; Assumptions::ARGUMENTS],
}

impl Assumptions {
    /// Nothing is assumed of later arguments.
    pub const ARGUMENTS: usize = 24;
    /// No device gains from a rounder address.
    pub const MOST_ZERO_BITS: u32 = 4;
}

/// How to dispatch the kernel that was made from a loop nest.
///
/// The kernel's parameters are the three trip counts (`i32`, fastest-varying first), then a pointer
/// to the partial results if the nest reduces, then the nest's own parameters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NestPlan {
    /// Iterations that one invocation takes at a time along each axis.
    pub tile: [u32; 3],
    /// Adjacent invocations along axis 0 that share one tile.
    pub team: u32,
    /// The preferred workgroup size, in powers of two.
    pub group_size: [u32; 3],
    /// Whether the host may reshape the workgroup to suit the trip counts, keeping its volume.
    pub reshapeable: bool,
    /// When set, the kernel strides along every axis, and gains nothing from more workgroups than this.
    pub group_limit: Option<u32>,
    /// Such a kernel is fastest if each invocation gets at least this many tiles.
    pub strides: u32,
    /// For a reduction: the entry point that combines the partial results.
    ///
    /// Each workgroup writes one 8-byte word for each accumulator. This kernel runs as one workgroup
    /// of the same volume along x. It takes the number of workgroups (`i32`), the partial results, and
    /// a pointer to one word for each accumulator.
    pub finish: Option<String>,
}

impl NestPlan {
    /// How many of the kernel's parameters come before the nest's own.
    pub fn hidden_parameters(&self) -> usize {
        3 + usize::from(self.finish.is_some())
    }

    /// The workgroups of this size that give each invocation one tile of these trip counts.
    pub fn groups(&self, counts: [u32; 3], group_size: [u32; 3]) -> [u32; 3] {
        let teams = [group_size[0] / self.team, group_size[1], group_size[2]];
        std::array::from_fn(|axis| counts[axis].div_ceil(self.tile[axis]).div_ceil(teams[axis]))
    }
}

/// How to dispatch a CUDA kernel: one workgroup for each block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GridPlan {
    /// The workgroup size that stands for the block size that the kernel was compiled for.
    pub group_size: [u32; 3],
}
