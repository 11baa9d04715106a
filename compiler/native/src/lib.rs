//! Host code and CPU kernels through Cranelift, in memory or as an object file.
//!
//! A function is first rewritten, still as kc's IR, until Cranelift has every operation in it, and
//! is then translated instruction by instruction. Cranelift's own optimiser stays off: the code is
//! optimised already, and it would move the arithmetic of a register tile below all of its loads.

mod jit;
mod object;
mod prepare;
mod stubs;
mod translate;
mod unit;

pub use jit::Jit;
pub use object::{Object, ObjectOptions};

/// What a function is for, which decides how its arithmetic is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Sequential code. It calls the C library for math and fuses nothing, as a C compiler would.
    Host,
    /// A CPU kernel. Math on vectors is expanded in line, and multiply-adds fuse where their flags allow.
    Kernel,
}

/// This crate's diagnostics.
pub mod codes {
    kc_diagnostics::codes! {
        UNDEFINED_SYMBOL = "E0730", "a function or variable is declared but never defined",
            "The program uses a name that neither it nor the C library defines. Add the file that \
             defines it to the command, or check the spelling.";
        UNSUPPORTED = "E0731", "the CPU back end cannot compile this",
            "The message names the operation or the limit. Thread indices, barriers and warp \
             operations have a meaning only within a kernel's launch.";
    }
}
