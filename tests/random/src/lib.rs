//! Random differential tests: seeded programs whose every way of running must give the same bits.
//!
//! Each program has the entry `void own_run(int n, int m, unsigned long *x, unsigned long *y)`, and
//! gets the same arguments. The reference is gcc for C, and the interpreter for IR.

mod compare;
mod gcc;
mod generate;
mod grid;
mod stages;
mod tool;

use std::path::PathBuf;

pub use compare::{Devices, Tally, compare};
pub use generate::Kind;

const ENTRY: &str = "own_run";
/// The argument `n`: an odd count of rows, so that no vector or workgroup divides it.
const N: usize = 37;
/// The argument `m`.
const M: usize = 13;
/// The words of `x` and of `y` that belong to one row.
const ROW_WORDS: usize = 32;
/// The length of each of `x` and `y`.
const WORDS: usize = 2048;

/// One program to compare.
#[derive(Clone, Debug)]
pub struct Program {
    /// Its name in messages, which ends in `.c` or `.kir`.
    pub path: PathBuf,
    /// In C, every name at file scope starts with `own_`, so that programs can share a run of gcc.
    pub source: String,
    /// Chooses the optimisation level and an order of passes.
    pub seed: u64,
    /// Whether it avoids the float operations that Vulkan may round differently.
    pub is_portable: bool,
    /// Whether its float arithmetic is all exact, so that fusing and reordering change nothing.
    pub is_exact: bool,
    /// How many independent rows it has. A call with `n` = 1 does the one that `x` and `y` point to.
    pub rows: u32,
}

impl Program {
    fn is_ir(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "kir")
    }
}

/// `x` and then `y`.
type Data = Vec<u64>;

/// What every program starts from: small numbers, extremes and noise, in halves of words.
fn input() -> Data {
    let mut random = fastrand::Rng::with_seed(0);
    let mut half = || match random.u8(..8) {
        0 | 1 => random.u32(..8),
        2 => random.i32(-100..100) as u32,
        3 => [0, u32::MAX, 1 << 31, u32::MAX >> 1][random.usize(..4)],
        _ => random.u32(..),
    };
    (0..2 * WORDS).map(|_| u64::from(half()) << 32 | u64::from(half())).collect()
}

/// Where two results first differ.
fn same(expected: &[u64], found: &[u64]) -> Result<(), String> {
    let Some(at) = expected.iter().zip(found).position(|(a, b)| a != b) else { return Ok(()) };
    Err(format!("{}[{}] is {:#x}, not {:#x}", ["x", "y"][at / WORDS], at % WORDS, found[at], expected[at]))
}
