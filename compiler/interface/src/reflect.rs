//! How a Vulkan host calls a kernel.
//!
//! The workgroup size is specialisation constants 0, 1 and 2. Constant 3 is the number of bytes of
//! dynamic shared memory.

use serde::{Deserialize, Serialize};

use crate::Features;

/// What the host must supply as an argument.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
