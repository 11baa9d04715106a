//! What a run asks of the program that it serves: a description of each kernel, and its code.

use kc_interface::host::{CpuCombine, CpuNest, Parameter};
use kc_interface::{Assumptions, GridPlan, KernelInterface, NestPlan, Scale, Target};
use serde::{Deserialize, Serialize};

use crate::vulkan::PrintCall;

/// The kernels that host code may launch, by number. A run asks about each kernel and variant once.
pub trait Program {
    /// Describes a kernel.
    fn kernel(&self, kernel: u32) -> KernelInfo;

    /// What a variant may assume of this launch. The run asks before each.
    fn assumptions(&self, _launch: &LaunchFacts<'_>) -> Assumptions {
        Assumptions::default()
    }

    /// Compiles a variant for a Vulkan device.
    fn compile_for_gpu(&self, variant: Variant, target: &Target) -> Result<GpuCode, Refusal>;

    /// Compiles a variant for the host. The code must stay in place for as long as the program lives.
    fn compile_for_cpu(&self, variant: Variant) -> Result<CpuCode, Refusal>;

    /// What each launch of a nest should be compared with, if anything.
    fn reference(&self, _kernel: u32) -> Option<super::Reference> {
        None
    }

    /// Shows a kernel's call of `printf`. This comes on the run's own thread, once the kernel has finished.
    fn print(&self, call: &PrintCall);
}

/// The numbers of one launch.
#[derive(Clone, Copy, Debug)]
pub struct LaunchFacts<'a> {
    /// The kernel's number.
    pub kernel: u32,
    /// The form that it takes.
    pub form: Form,
    /// Iterations of a nest, or blocks of a grid.
    pub counts: [u32; 3],
    /// One for each parameter.
    pub arguments: &'a [Given],
}

/// The value of a parameter.
#[derive(Clone, Copy, Debug)]
pub enum Given {
    /// A number's bits.
    Scalar(u64),
    /// A pointer.
    Pointer {
        /// On the host. A device's copy of a byte has the same address modulo 16.
        address: usize,
        /// The offsets from it that the kernel's checks allow.
        extent: [i64; 2],
    },
}

impl Given {
    /// How many of its low bits a variant may take to be clear.
    pub fn zero_bits(self) -> u8 {
        let bits = match self {
            // An array of halves lies at half the distance from its object's start.
            Given::Pointer { address, extent } => address as u64 | (extent[0] / 2) as u64,
            // Zero is most often the first value of a counter.
            Given::Scalar(bits) => bits.max(1),
        };
        bits.trailing_zeros().min(Assumptions::MOST_ZERO_BITS) as u8
    }
}

/// What is true of a kernel in every variant.
#[derive(Clone, Debug, Default)]
pub struct KernelInfo {
    /// Its parameters. A CUDA kernel has no footprints, so of each pointer only `writes_anywhere` matters.
    pub parameters: Vec<Parameter>,
    /// How many words of results it reduces to.
    pub accumulators: u32,
    /// The global variables that it names directly. Each must be tracked.
    pub globals: Vec<GlobalUse>,
    /// Why it can run on the CPU alone, if that is known before it is compiled.
    pub cpu_only: Option<String>,
    /// Whether it uses pointers that it finds in memory, so that on the CPU it needs every object at hand.
    pub follows_pointers: bool,
}

/// A global variable that a kernel names.
#[derive(Clone, Debug)]
pub struct GlobalUse {
    /// Its name in the kernel's interface.
    pub name: String,
    /// Where the host keeps it.
    pub address: *mut u8,
    /// Whether the kernel may write it.
    pub written: bool,
}

/// One way of compiling one kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variant {
    /// The kernel's number.
    pub kernel: u32,
    /// The way.
    pub form: Form,
    /// How much work it should be tuned for. Always the default for a CUDA kernel and on the CPU.
    pub scale: Scale,
    /// Whether every offset within its objects fits in an `i32`. Always false on the CPU.
    pub small_objects: bool,
    /// Whether the GPU would rather take descriptors than addresses. Code that needs addresses may use them.
    pub descriptors: bool,
    /// Whether the code may have [`half_arrays`](GpuCode::half_arrays). Always false on the CPU.
    pub half_storage: bool,
    /// What [`Program::assumptions`] gave. On the CPU, only the checks.
    pub assumes: Assumptions,
}

impl Variant {
    /// The variant that assumes nothing but its form.
    pub fn new(kernel: u32, form: Form) -> Variant {
        Variant {
            kernel,
            form,
            scale: Scale::default(),
            small_objects: false,
            descriptors: false,
            half_storage: false,
            assumes: Assumptions::default(),
        }
    }
}

/// What a variant may assume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    /// A nest whose footprints all lie within their objects, so that accesses inside them need no check.
    Trusting,
    /// A nest with every access checked.
    Checked,
    /// A CUDA kernel. On the CPU it is a nest over the blocks, with the grid's three sizes as last arguments.
    Grid {
        /// The threads of a block, along each axis.
        block: [u32; 3],
        /// Bytes of dynamic shared memory.
        shared_bytes: u32,
    },
    /// A CUDA kernel for any of those. On the CPU the block's sizes and the shared bytes are arguments too, before
    /// the grid's. No launch has this form, but code that was compiled ahead of time does.
    AnyGrid,
}

/// Where a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Processor {
    /// The host's cores.
    Cpu,
    /// The run's Vulkan device.
    Gpu,
}

/// A variant, compiled for a Vulkan device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuCode {
    /// The module.
    pub spirv: Vec<u32>,
    /// Its main entry point.
    pub entry: KernelInterface,
    /// How to choose its workgroups.
    pub dispatch: Dispatch,
    /// The indices in [`KernelInfo::parameters`] of the `float` arrays that it takes as f16 arrays, with
    /// every offset and extent halved. The run converts them as they travel.
    pub half_arrays: Vec<u32>,
}

/// How to choose a variant's workgroups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Dispatch {
    /// From a nest's trip counts.
    Nest {
        /// How.
        plan: NestPlan,
        /// For a reduction, the entry point that [`NestPlan::finish`] names.
        finish: Option<KernelInterface>,
    },
    /// From a CUDA launch's sizes.
    Grid(GridPlan),
}

/// A variant, compiled for the host.
#[derive(Clone, Copy, Debug)]
pub struct CpuCode {
    /// Runs a box of iterations.
    pub run: CpuNest,
    /// For a reduction, combines two boxes' results.
    pub combine: Option<CpuCombine>,
    /// Boxes run best when their edges are multiples of this.
    pub tile: [u32; 3],
}

/// Any error that a [`Program`] wants back: downcast it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a variant could not be compiled.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// This device lacks a feature, or room. When a GPU was demanded, that ends the run.
    #[error("{0}")]
    DeviceLacks(BoxError),
    /// No device of this kind could run it. A nest then runs on the CPU, whatever was demanded.
    #[error("{0}")]
    Unsupported(BoxError),
}
