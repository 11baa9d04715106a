//! How a Vulkan host calls a kernel.
//!
//! The workgroup size is specialisation constants 0, 1 and 2. Constant 3 is the number of bytes of
//! dynamic shared memory.

use serde::{Deserialize, Serialize};

use crate::{Features, NestPlan};

/// What the host must supply as an argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The value of the scalar parameter with this index.
    Scalar(u32),
    /// The memory that the pointer parameter with this index points to.
    Pointer(u32),
    /// The offset in bytes, an `i64`, from that pointer to the start of its object; 0 or less.
    ExtentBegin(u32),
    /// The offset in bytes, an `i64`, from that pointer to the end of its object.
    ExtentEnd(u32),
    /// The memory of the global variable with this name.
    Global(String),
    /// A zeroed [`Fault`](crate::host::Fault), which the first failing invocation fills in.
    Fault,
    /// The index, a `u32`, of this dispatch's first workgroup along an axis of the whole launch.
    FirstGroup(u32),
    /// The number of workgroups, a `u32`, along an axis of the whole launch.
    GroupCount(u32),
    /// The offset in bytes, a `u32`, from the start of this binding to where its pointer or global is.
    /// The other kinds of memory lie at the start of their bindings.
    BindingOffset(u32),
    /// A `u32` below 2^30 that tells the buffer at this binding from others: 0 for a null pointer, and
    /// the same for two bindings only if they start at the same place.
    BindingIdentity(u32),
    /// Read-only memory that holds these bytes, aligned to 16: the kernel's larger constant tables.
    Constants(Vec<u8>),
    /// Memory of `u32` words for `printf`: the number of words asked for so far (0 at first), the number
    /// that there is room for, and then that room. A call's record is its site, its number of operands,
    /// and a low and a high word for each. A record that does not fit is counted but not written.
    Print,
    /// The argument block itself, when it is too large for the push constants and has a binding.
    Block,
}

/// Where an argument goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    /// Little-endian bytes in the argument block. Memory is given as its device address, and a scalar
    /// of under 4 bytes is zero-extended.
    Block {
        /// From the start of the block.
        offset: u32,
        /// In bytes.
        size: u32,
    },
    /// A storage buffer at this binding of set 0.
    Binding(u32),
}

/// One input of a kernel. Those that the kernel never uses are left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    /// The name in the source, if it has one.
    pub name: String,
    /// What to pass.
    pub role: Role,
    /// Where to put it.
    pub location: Location,
}

/// One entry point of a SPIR-V module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelInterface {
    /// The entry point's name.
    pub name: String,
    /// What the device must have enabled.
    pub features: Features,
    /// Its inputs.
    pub arguments: Vec<Argument>,
    /// The size of the argument block.
    pub block_bytes: u32,
    /// Normally the block is the push constants. When it is too large, it lies in a buffer whose
    /// address is the first 8 bytes of the push constants, or that is bound as [`Role::Block`].
    pub block_in_buffer: bool,
    /// Bytes of shared memory, the dynamic part aside.
    pub shared_bytes: u32,
}

/// All that a host which knows nothing of kc needs beside a SPIR-V module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reflection {
    /// [`Reflection::VERSION`], when it was written.
    pub version: u32,
    /// The Vulkan features and properties that the module needs, by their names in the specification.
    pub vulkan_features: Vec<String>,
    /// The specialisation constants of the workgroup size.
    pub group_size_ids: [u32; 3],
    /// The specialisation constant of the bytes of dynamic shared memory.
    pub shared_bytes_id: u32,
    /// Each entry point.
    pub kernels: Vec<KernelReflection>,
    /// The variables that [`Role::Global`] names.
    pub globals: Vec<GlobalReflection>,
    /// What the site of a fault or of a `printf` record means; the site is an index into this.
    pub sites: Vec<SiteReflection>,
}

impl Reflection {
    /// Rises whenever a host that reads an older document would misread this one.
    pub const VERSION: u32 = 1;
    /// The specialisation constants of the workgroup size.
    pub const GROUP_SIZE_IDS: [u32; 3] = [0, 1, 2];
    /// The specialisation constant of the bytes of dynamic shared memory.
    pub const SHARED_BYTES_ID: u32 = 3;

    /// Describes a module that has these entry points.
    pub fn new(kernels: Vec<KernelReflection>) -> Reflection {
        let features: Features = kernels.iter().map(|kernel| kernel.interface.features).collect();
        Reflection {
            version: Reflection::VERSION,
            vulkan_features: features.vulkan_names().map(str::to_owned).collect(),
            group_size_ids: Reflection::GROUP_SIZE_IDS,
            shared_bytes_id: Reflection::SHARED_BYTES_ID,
            kernels,
            globals: Vec::new(),
            sites: Vec::new(),
        }
    }
}

/// One entry point of a [`Reflection`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KernelReflection {
    /// Where its inputs go.
    #[serde(flatten)]
    pub interface: KernelInterface,
    /// All its parameters, used or not; roles refer to them by index.
    pub parameters: Vec<ParameterReflection>,
    /// The workgroup size to dispatch it with. A CUDA kernel's is its block size.
    pub group_size: [u32; 3],
    /// How to choose the workgroups, if it was made from a loop nest.
    pub nest: Option<NestPlan>,
}

/// One parameter of a [`KernelReflection`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParameterReflection {
    /// The name in the source, if it has one.
    pub name: String,
    /// `ptr`, `bool`, `i8` to `i64` or `f16` to `f64`.
    #[serde(rename = "type")]
    pub ty: String,
    /// Whether it points to what the source calls `float`, and the kernel takes as f16.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds_halves: bool,
}

/// A global variable, which the host allocates and keeps between dispatches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlobalReflection {
    /// Its name in the source.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// Its first bytes when the program starts. The rest are zero.
    pub initial: Vec<u8>,
}

/// A place where a kernel can fail or print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SiteReflection {
    /// An access left its object. The fault's operands are its offset there and the object's size, in bytes.
    Bounds {
        /// The array, if it has a name.
        array: Option<String>,
        /// The size of the access.
        element_bytes: u32,
        /// Whether it was a write.
        writes: bool,
    },
    /// An integer was divided by zero.
    DivisionByZero,
    /// This condition of an `assert` was false.
    Assertion(String),
    /// A finite value did not fit in `f16`.
    HalfOverflow,
    /// A `printf` with this format.
    Print(String),
}

impl SiteReflection {
    /// What to tell the user when it fails with these two numbers.
    pub fn failure(&self, operands: [i64; 2]) -> String {
        match self {
            SiteReflection::Bounds { array, element_bytes, writes } => {
                let array = array.as_ref().map_or("an array".into(), |name| format!("`{name}`"));
                let access = if *writes { "write" } else { "read" };
                format!(
                    "{access} out of bounds: {}",
                    describe_place(&array, (*element_bytes).into(), operands)
                )
            }
            SiteReflection::DivisionByZero => "integer division by zero".into(),
            SiteReflection::Assertion(condition) => format!("assertion failed: `{condition}`"),
            SiteReflection::HalfOverflow => {
                "overflow: a finite value is out of the range of f16 (half), which ends at 65504".into()
            }
            // No check has a format, but a device can hand back any number.
            SiteReflection::Print(_) => "a check failed".into(),
        }
    }
}

/// Speaks of elements where the numbers divide evenly, and otherwise of bytes.
fn describe_place(array: &str, element: i64, [offset, size]: [i64; 2]) -> String {
    if size == 0 && element > 0 {
        format!("index {} of {array}, which is null or has length 0", offset.div_euclid(element))
    } else if element > 0 && offset % element == 0 && size % element == 0 {
        format!("index {} of {array}, which has length {}", offset / element, size / element)
    } else {
        format!("{element} bytes at byte index {offset} of {array}, which has a length of {size} bytes")
    }
}
