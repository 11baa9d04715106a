//! kc's kernels beside their peers: the same work, on the same data, with the results compared.
//!
//! Each kernel of the [`SUITE`] is in `kernels/` three times: as plain C loops, as a plain GLSL shader,
//! and as a plain CUDA kernel. A [`Peer`] is one way to build and run one of those.

mod clock;
mod peers;
mod problem;
pub mod race;
mod shell;
mod suite;

pub use clock::Clock;
pub use peers::{Bench, Contestant, Peer};
pub use problem::{Input, Problem};
pub use race::Race;
pub use shell::{Shell, build_kc};
pub use suite::{Kernel, SUITE, Size};

/// Writes a choice as the command line spells it.
fn write_name(choice: &impl clap::ValueEnum, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
    choice.to_possible_value().map_or(Ok(()), |value| out.write_str(value.get_name()))
}
