//! What each class of device rewards. Every figure that is a matter of speed alone is here.

use kc_interface::{DeviceClass, Scale};

/// Iterations along axes 0 and 1.
pub type TileSize = [u32; 2];

/// The choices for one class of device.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The tile of a body that has no loop and rereads nothing.
    pub stream: TileSize,
    /// The tile of a body that reads its neighbours' elements.
    pub stencil: TileSize,
    /// The tile of a body whose loop reads one array along each axis.
    pub contraction: TileSize,
    /// The tile of any other body that has a loop.
    pub looping: TileSize,
    /// The most instructions in a tile, which shrinks to fit.
    pub tile_budget: u32,
    /// Whether a tile's lanes along axis 0 are vectors, and may run under masks.
    pub vectors: bool,
    /// Whether those lanes lie a workgroup apart, so that adjacent invocations touch adjacent elements.
    pub spread: bool,
    /// Whether a workgroup passes a contraction's operands through shared memory.
    pub stages: bool,
    /// How many trips of a short innermost loop become one.
    pub unroll: u32,
    /// The most bytes that adjacent accesses merge into.
    pub access_bytes: u32,
    /// Invocations in a workgroup.
    pub group_invocations: u32,
    /// Workgroups in a launch that strides over its iterations.
    pub group_limit: u32,
    /// Bytes of histogram that a workgroup or a thread keeps to itself.
    pub histogram_bytes: u32,
}

const GPU: Tuning = Tuning {
    stream: [4, 1],
    stencil: [1, 4],
    contraction: [8, 8],
    looping: [1, 1],
    tile_budget: 2048,
    vectors: false,
    spread: true,
    stages: true,
    unroll: 4,
    access_bytes: 16,
    group_invocations: 256,
    group_limit: 1024,
    histogram_bytes: 16 << 10,
};

const SOFTWARE_VULKAN: Tuning = Tuning {
    stream: [8, 1],
    stencil: [4, 4],
    contraction: [8, 8],
    looping: [4, 1],
    tile_budget: 2048,
    vectors: false,
    spread: false,
    stages: false,
    unroll: 4,
    access_bytes: 32,
    group_invocations: 64,
    group_limit: 256,
    histogram_bytes: 16 << 10,
};

const CPU: Tuning = Tuning {
    stream: [16, 1],
    stencil: [16, 1],
    contraction: [8, 4],
    looping: [8, 1],
    tile_budget: 4096,
    vectors: true,
    spread: false,
    stages: false,
    unroll: 4,
    access_bytes: 0,
    group_invocations: 1,
    group_limit: 1,
    histogram_bytes: 64 << 10,
};

impl Tuning {
    /// The choices for a launch of this scale, at this level of optimisation.
    pub fn new(class: DeviceClass, scale: Scale, level: u8) -> Tuning {
        let full = match class {
            DeviceClass::Gpu => GPU,
            DeviceClass::SoftwareVulkan => SOFTWARE_VULKAN,
            DeviceClass::Cpu => CPU,
        };
        match (level, scale) {
            (0, _) => Tuning { tile_budget: 0, unroll: 1, access_bytes: 0, histogram_bytes: 0, ..full },
            (_, Scale::Small) => Tuning { tile_budget: 0, ..full },
            (_, Scale::Medium) => Tuning { stream: [2, 1], stencil: [1, 2], contraction: [4, 4], ..full },
            (_, Scale::Large) => full,
        }
    }
}
