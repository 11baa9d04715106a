//! The kernels, their sizes and their data.

use crate::Problem;
use crate::problem::Tolerance;

/// How large a problem is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Size {
    /// It fits in a core's cache.
    Small,
    /// Round, and larger than that cache.
    Large,
    /// Nearly as large, and a multiple of nothing useful.
    Awkward,
    /// Far larger than a data-centre GPU's cache, or enough to keep it busy for a millisecond.
    Huge,
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        crate::write_name(self, out)
    }
}

/// One kernel of the suite.
pub struct Kernel {
    /// The name of its function and of its files.
    pub name: &'static str,
    /// As C loops.
    pub c: &'static str,
    /// As a compute shader.
    pub glsl: &'static str,
    /// As a CUDA kernel.
    pub cuda: &'static str,
    /// The workgroup of the shader, and the block of the CUDA kernel.
    pub group: [u32; 3],
    pub(crate) tolerance: Tolerance,
    /// Its `n` at each size.
    sizes: [usize; 4],
    problem: fn(usize) -> Problem,
}

impl Kernel {
    /// Its arguments at one size, the same each time.
    pub fn problem(&self, size: Size) -> Problem {
        (self.problem)(self.sizes[size as usize])
    }

    /// Whether its floats lose little as halves.
    pub(crate) fn fits_halves(&self) -> bool {
        ["saxpy", "transpose", "jacobi", "heat3d", "convolve", "matmul", "matvec"].contains(&self.name)
    }
}

macro_rules! suite {
    ($($name:ident $group:expr, $sizes:expr, $tolerance:expr, $problem:expr;)*) => {
        &[$(Kernel {
            name: stringify!($name),
            c: include_str!(concat!("../kernels/", stringify!($name), ".c")),
            glsl: include_str!(concat!("../kernels/", stringify!($name), ".comp")),
            cuda: include_str!(concat!("../kernels/", stringify!($name), ".cu")),
            group: $group,
            tolerance: $tolerance,
            sizes: $sizes,
            problem: $problem,
        }),*]
    };
}

const LINE: [u32; 3] = [256, 1, 1];
const SHORT_LINE: [u32; 3] = [64, 1, 1];
const SQUARE: [u32; 3] = [16, 16, 1];

const VECTOR: [usize; 4] = [1 << 14, 1 << 21, 2_000_003, 1 << 26];
const IMAGE: [usize; 4] = [128, 1024, 1021, 8192];

const EXACT: Tolerance = Tolerance { error: 0.0, outliers: 0.0 };
const ROUNDING: Tolerance = Tolerance { error: 1e-4, outliers: 0.0 };
/// Sequential C loses this much in a long sum.
const LONG_SUM: Tolerance = Tolerance { error: 5e-3, outliers: 0.0 };
/// One fused multiply-add changes the fate of points on the set's edge.
const CHAOTIC: Tolerance = Tolerance { error: 0.0, outliers: 0.01 };

/// The length of each row in `distances` and `softmax`.
const ROW: usize = 100;

/// Every kernel.
pub const SUITE: &[Kernel] = suite! {
    saxpy LINE, VECTOR, ROUNDING, |n| Problem::new(n, 1).scalar(0.5f32).floats(n).written(n, 1f32);
    triad LINE, VECTOR, ROUNDING,
        |n| Problem::new(n, 1).read(n, fastrand::Rng::f64).read(n, fastrand::Rng::f64).written(n, 0f64);
    transpose SQUARE, IMAGE, EXACT, |n| Problem::new(n, 2).floats(n * n).written(n * n, 0f32);
    jacobi SQUARE, IMAGE, ROUNDING, |n| Problem::new(n, 2).floats(n * n).written(n * n, 0f32);
    heat3d SQUARE, [32, 128, 101, 400], ROUNDING, |n| Problem::new(n, 3).floats(n * n * n).written(n * n * n, 0f32);
    convolve SQUARE, [128, 1024, 1021, 8192], ROUNDING,
        |n| Problem::new(n, 2).floats(25).floats(n * n).written(n * n, 0f32);
    matmul SQUARE, [64, 384, 381, 4096], ROUNDING,
        |n| Problem::new(n, 2).floats(n * n).floats(n * n).written(n * n, 0f32);
    distances SQUARE, [64, 512, 509, 4096], ROUNDING,
        |n| Problem::new(n, 2).scalar(ROW as i32).floats(n * ROW).floats(n * ROW).written(n * n, 0f32);
    matvec SHORT_LINE, [256, 2048, 2039, 8192], ROUNDING,
        |n| Problem::new(n, 1).floats(n * n).floats(n).written(n, 0f32);
    dot LINE, VECTOR, LONG_SUM, |n| Problem::new(n, 1).floats(n).floats(n).written(1, 0f32);
    largest LINE, VECTOR, EXACT, |n| Problem::new(n, 1).read(n, |random| random.i32(..)).written(1, 0i32);
    histogram LINE, VECTOR, EXACT, |n| Problem::new(n, 1).bytes(n).written(256, 0i32);
    nbody SHORT_LINE, [256, 2048, 2039, 65_536], ROUNDING, |n| Problem::new(n, 1).floats(3 * n).written(3 * n, 0f32);
    black_scholes LINE, [1 << 14, 1 << 20, 1_000_003, 1 << 25], ROUNDING, options;
    softmax SHORT_LINE, [256, 8192, 8191, 1 << 19], ROUNDING,
        |n| Problem::new(n, 1).scalar(ROW as i32).floats(n * ROW).written(n * ROW, 0f32);
    mandelbrot SQUARE, [64, 512, 509, 8192], CHAOTIC,
        |n| Problem::new(n, 2).scalar(2.5 / n as f32).written(n * n, 0i32);
    spmv LINE, [1 << 11, 1 << 17, 130_003, 1 << 21], ROUNDING, sparse;
    grayscale LINE, VECTOR, EXACT, |n| Problem::new(n, 1).bytes(3 * n).written(n, 0u8);
    sobel SQUARE, IMAGE, EXACT, |n| Problem::new(n, 2).bytes(n * n).written(n * n, 0u8);
};

fn options(n: usize) -> Problem {
    let between = |low: f32, high: f32| move |random: &mut fastrand::Rng| low + (high - low) * random.f32();
    Problem::new(n, 1)
        .read(n, between(5.0, 30.0))
        .read(n, between(1.0, 100.0))
        .read(n, between(0.25, 10.0))
        .written(n, 0f32)
}

/// A matrix with 4 to 28 entries in each row, anywhere.
fn sparse(n: usize) -> Problem {
    let (mut end, mut start) = (0, 0);
    let problem = Problem::new(n, 1).read(n + 1, |random| {
        start = end;
        end += random.i32(4..=28);
        start
    });
    let entries = start as usize;
    problem.read(entries, |random| random.i32(0..n as i32)).floats(entries).floats(n).written(n, 0f32)
}
