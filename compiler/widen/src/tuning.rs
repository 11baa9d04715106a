//! What each class of device rewards. Every figure that is a matter of speed alone is here.

use kc_interface::{DeviceClass, Scale};
use kc_ir::{Function, Opcode, Scalar};

use crate::Options;
use crate::lanes::Packing;

/// Iterations along axes 0 and 1.
pub type TileSize = [u32; 2];

/// The choices for one class of device.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The tile of a body that has no loop and rereads nothing.
    pub stream: TileSize,
    /// The tile of a body that reads its neighbours' elements.
    pub stencil: TileSize,
    /// The tile of a body that walks one array by rows and another by columns.
    pub crossing: TileSize,
    /// The tile of a body whose loop reads one array along each axis.
    pub contraction: TileSize,
    /// The tile of any other body that has a loop.
    pub looping: TileSize,
    /// The lanes or invocations that share the trips of a loop along a row.
    pub row_sharers: u32,
    /// The most instructions in a tile, which shrinks to fit.
    pub tile_budget: u32,
    /// A body of fewer instructions than this takes as many lanes as a vector has, to repay its loop's overhead.
    pub light_body: u32,
    /// Which of a tile's lanes along axis 0 are vectors.
    pub packing: Packing,
    /// Whether a tile comes in a second form, for rows that start on round addresses.
    pub aligns: bool,
    /// Whether lanes along axis 0 lie a workgroup apart, so that adjacent invocations touch adjacent elements.
    pub spread: bool,
    /// Whether a workgroup passes a contraction's operands through shared memory.
    pub stages: bool,
    /// How many trips of a short innermost loop become one.
    pub unroll: u32,
    /// The most bytes that adjacent accesses merge into.
    pub access_bytes: u32,
    /// Invocations in a workgroup.
    pub group_invocations: u32,
    /// The same where each has much to do, so that there may be few.
    pub busy_group_invocations: u32,
    /// How many of them lie along axis 0, in a nest of several axes.
    pub group_width: u32,
    /// The fewest invocations that coarsening leaves in a CUDA block.
    pub least_invocations: u32,
    /// Workgroups in a launch that strides over its iterations.
    pub group_limit: u32,
    /// The tiles that each of its invocations should have, to repay the workgroup's reduction.
    pub strides: u32,
    /// Bytes of a contraction's operands that a CPU thread packs, and the rows that should reuse them.
    pub panel: Option<(u32, u32)>,
    /// Bytes of histogram that a workgroup or a thread keeps to itself.
    pub histogram_bytes: u32,
    /// Whether atomics are so slow that each invocation of a workgroup should have its own histogram.
    pub own_histograms: bool,
}

const GPU: Tuning = Tuning {
    stream: [4, 1],
    stencil: [1, 4],
    crossing: [1, 8],
    contraction: [8, 8],
    looping: [1, 1],
    row_sharers: 8,
    tile_budget: 2048,
    light_body: 0,
    packing: Packing::None,
    aligns: false,
    spread: true,
    stages: true,
    unroll: 4,
    access_bytes: 16,
    group_invocations: 256,
    busy_group_invocations: 128,
    group_width: 64,
    least_invocations: u32::MAX,
    group_limit: 1024,
    strides: 1,
    panel: None,
    histogram_bytes: 16 << 10,
    own_histograms: false,
};

/// Bytes and halves fill a GPU's wide accesses only if each invocation takes adjacent ones.
const GPU_NARROW: Tuning = Tuning { stream: [16, 1], stencil: [4, 4], aligns: true, spread: false, ..GPU };

const SOFTWARE_VULKAN: Tuning = Tuning {
    stream: [8, 1],
    stencil: [4, 4],
    crossing: [4, 4],
    contraction: [8, 8],
    looping: [4, 1],
    row_sharers: 1,
    tile_budget: 2048,
    light_body: 0,
    packing: Packing::None,
    aligns: false,
    spread: false,
    stages: false,
    unroll: 4,
    access_bytes: 32,
    group_invocations: 64,
    busy_group_invocations: 32,
    group_width: 64,
    least_invocations: 8,
    group_limit: 256,
    strides: 8,
    panel: None,
    histogram_bytes: 32 << 10,
    own_histograms: true,
};

/// Eight bytes are just one of its accesses.
const SOFTWARE_NARROW: Tuning = Tuning { stream: [16, 1], ..SOFTWARE_VULKAN };

const CPU: Tuning = Tuning {
    stream: [8, 1],
    stencil: [16, 1],
    crossing: [4, 16],
    contraction: [8, 4],
    looping: [8, 1],
    row_sharers: 16,
    tile_budget: 4096,
    light_body: 40,
    packing: Packing::All,
    aligns: false,
    spread: false,
    stages: false,
    unroll: 4,
    access_bytes: 16,
    group_invocations: 1,
    busy_group_invocations: 1,
    group_width: 1,
    least_invocations: 1,
    group_limit: 1,
    strides: 1,
    panel: Some((128 << 10, 64)),
    histogram_bytes: 64 << 10,
    own_histograms: true,
};

/// Sixteen bytes fill a register.
const CPU_NARROW: Tuning = Tuning { stream: [16, 1], looping: [16, 1], ..CPU };

/// Atomics go lane by lane, and each lane takes a register for its address.
pub fn has_atomics(body: &Function) -> bool {
    body.all_insts().any(|(_, inst)| body.insts[inst].op == Opcode::Atomic)
}

impl Tuning {
    /// The choices for running `body` in a launch of this scale.
    pub fn new(class: DeviceClass, scale: Scale, options: Options<'_>, body: &Function) -> Tuning {
        let mut types = body.all_insts().map(|(_, inst)| body.insts[inst].ty);
        let packs_halves =
            options.pack_halves && class != DeviceClass::Cpu && types.any(|ty| ty.scalar == Scalar::F16);
        let loads = body.all_insts().map(|(_, inst)| body.insts[inst]).filter(|data| data.op == Opcode::Load);
        let is_narrow = loads.map(|data| data.ty.bytes()).max().is_some_and(|bytes| bytes < 4);
        let full = match class {
            DeviceClass::Gpu if is_narrow || packs_halves => GPU_NARROW,
            DeviceClass::Gpu => GPU,
            DeviceClass::SoftwareVulkan if is_narrow => SOFTWARE_NARROW,
            DeviceClass::SoftwareVulkan => SOFTWARE_VULKAN,
            DeviceClass::Cpu if is_narrow && !has_atomics(body) => CPU_NARROW,
            DeviceClass::Cpu => CPU,
        };
        let halved = |size: TileSize| size.map(|side| side.div_ceil(2));
        let tuning = match (options.optimizer.level, scale) {
            (0, _) => Tuning {
                tile_budget: 0,
                row_sharers: 1,
                unroll: 1,
                access_bytes: 0,
                histogram_bytes: 0,
                ..full
            },
            (_, Scale::Small) => Tuning { tile_budget: 0, row_sharers: 4 * full.row_sharers, ..full },
            (_, Scale::Medium) => Tuning {
                stream: halved(full.stream),
                stencil: halved(full.stencil),
                crossing: halved(full.crossing),
                contraction: halved(full.contraction),
                ..full
            },
            (_, Scale::Large) => full,
        };
        if packs_halves { Tuning { packing: Packing::Halves, ..tuning } } else { tuning }
    }

    /// The least tile along axis 0, whatever the budget.
    pub fn least_width(&self) -> u32 {
        if self.packing == Packing::Halves { 2 } else { 1 }
    }

    /// The choices for the threads of a CUDA block, whose author has chosen a shape already. `None`
    /// if the block is best left as it is.
    pub fn for_block(self, block: [u32; 3]) -> Option<Tuning> {
        if self.packing == Packing::Halves {
            return Some(Tuning { tile_budget: 0, least_invocations: 1, ..self });
        }
        let may_shrink = self.tile_budget > 0 && block.iter().product::<u32>() / 2 >= self.least_invocations;
        may_shrink.then_some(self)
    }
}
