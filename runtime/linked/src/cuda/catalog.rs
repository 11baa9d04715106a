//! What an object file says of its CUDA kernels and variables, beyond their code.

use serde::{Deserialize, Serialize};

/// The scalars that follow a kernel's own parameters: its block's three sizes, and its dynamic shared bytes.
pub const SIZE_PARAMETERS: usize = 4;

/// The device half of one `.cu` file.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Catalog {
    /// The name that the host half knows it by.
    pub tag: String,
    /// What each stub gives as its key, and its kernel or the error that there is none for.
    pub kernels: Vec<(String, Result<Signature, String>)>,
    /// The qualified name, symbol and size of each variable that kernels use.
    pub variables: Vec<(String, u32, u64)>,
}

/// How to launch a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    /// Its number within the object.
    pub kernel: u32,
    /// Where the host's arguments hold each of its own parameters.
    pub fields: Vec<Field>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// The size of its `__shared__` variables.
    pub shared_bytes: u64,
    /// Whether it calls `printf`.
    pub prints: bool,
}

/// An argument, or a number or pointer within one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Which argument.
    pub argument: u32,
    /// From that argument's start.
    pub offset: u32,
    /// At most 8.
    pub bytes: u8,
    /// Whether it is an address.
    pub is_pointer: bool,
}
