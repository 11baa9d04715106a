//! The runtime, driven by hand-written shaders and by Rust standing in for compiled code.

mod device;
mod program;
mod run;
mod shader;
