//! Turns the host half of a CUDA file into plain C++, and supplies its headers.
//!
//! Preprocess the file with [`headers`] on the search path and [`PRELUDE`] included first, [`rewrite`] it, compile
//! that, and ask [`HostSource::instances`] which kernels the object wants.
//!
//! ```
//! let host = kc_cuda_host::rewrite(b"__global__ void k() { __syncthreads(); } void f() { k<<<1, 2>>>(); }", "");
//! let text = String::from_utf8(host.text).unwrap();
//! assert!(!text.contains("<<<") && !text.contains("__syncthreads"));
//! ```

mod declaration;
mod edits;
mod headers;
mod instances;
mod lambdas;
mod launches;
mod spaces;
mod stubs;
mod tokens;

pub use headers::{PRELUDE, headers};
pub use instances::Instance;

use edits::Edits;
use tokens::Tokens;

/// A CUDA file as the host's compiler should see it.
pub struct HostSource {
    /// Preprocessed C++.
    pub text: Vec<u8>,
    /// CUDA that the device's compiler should read after the file: the classes of its lambdas.
    pub device_epilogue: String,
    kernels: Vec<stubs::Kernel>,
}

/// Rewrites a preprocessed file. `tag` is part of an identifier, and must differ between a program's files.
///
/// What is not understood is left as it is, for the C++ compiler to explain.
pub fn rewrite(preprocessed: &[u8], tag: &str) -> HostSource {
    let tokens = Tokens::new(preprocessed);
    let mut edits = Edits::new(&tokens);
    let kernels = spaces::separate(&tokens, &mut edits);
    let device_epilogue = lambdas::rewrite(&tokens, &mut edits, tag);
    launches::rewrite(&tokens, &mut edits);
    HostSource { text: edits.apply(&tokens), device_epilogue, kernels }
}
