//! kc's kernels beside their peers: the same work, on the same data, with the results compared.
//!
//! Each kernel of the [`SUITE`] is in `kernels/` three times: as plain C loops, as a plain GLSL shader,
//! and as a plain CUDA kernel. A [`Peer`] is one way to build and run one of those.

mod peers;
mod problem;
mod suite;

pub use peers::{Bench, Contestant, Peer};
pub use problem::{Input, Problem};
pub use suite::{Kernel, SUITE, Size};
