//! The ways to build and run a kernel.

mod cuda;
mod gcc;
mod session;
mod shader;
mod taichi;

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kc::{Array, Device, Half};

use crate::problem::Tolerance;
use crate::{Clock, Kernel, Problem};

/// One way to run a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Peer {
    /// The C loops through kc, on Vulkan.
    KcVulkan,
    /// The same with `-C half=half2`.
    KcHalf2,
    /// The CUDA kernel through kc, on Vulkan.
    KcCuda,
    /// The C loops through kc, on the CPU.
    KcCpu,
    /// The CUDA kernel through kc, on the CPU.
    KcCudaCpu,
    /// The shader through glslang and `spirv-opt -O`.
    Glsl,
    /// The same for a shader tiled by hand. Only the matrix product has one.
    GlslTiled,
    /// The same loops in Taichi, on Vulkan.
    Taichi,
    /// The C loops through `gcc -O3`.
    Gcc,
    /// The same with `-march=native -ffast-math`, and OpenMP on the outer loop.
    GccNative,
    /// The CUDA kernel through nvcc.
    Nvcc,
    /// cuBLAS in fp32, for the matrix product.
    Cublas,
}

impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        crate::write_name(self, out)
    }
}

impl Peer {
    /// Whether it has a form of this kernel.
    pub fn offers(self, kernel: &Kernel) -> bool {
        match self {
            Peer::GlslTiled | Peer::Cublas => kernel.name == "matmul",
            Peer::KcHalf2 => kernel.fits_halves(),
            _ => true,
        }
    }
}

/// A kernel that is ready to run, with its data on its device.
trait Runner {
    /// Runs it so many times, and then waits.
    fn run(&mut self, runs: u64) -> Result<()>;
    /// Copies the written array's present contents.
    fn read(&mut self, output: &mut Array) -> Result<()>;
}

/// Where the peers run and keep what they build.
pub struct Bench {
    /// The Vulkan device, by index; by default the best.
    pub vulkan: Option<usize>,
    /// Holds shaders, libraries and cubins. A tool runs only if what it would make is not there.
    pub folder: PathBuf,
}

/// A peer whose result has been checked.
pub struct Contestant(Box<dyn Runner>);

impl Contestant {
    /// The time of so many runs, which are queued together where the peer can do that.
    pub fn time(&mut self, runs: u64, clock: Clock) -> Result<Duration> {
        let start = clock.now();
        self.0.run(runs)?;
        Ok(clock.now() - start)
    }
}

impl Bench {
    /// Readies a peer and runs it once. Its result must agree with `expected`, or else becomes that.
    pub fn enter(
        &self,
        peer: Peer,
        kernel: &Kernel,
        problem: &Problem,
        expected: &mut Option<Array>,
    ) -> Result<Contestant> {
        let vulkan = Device::Vulkan(self.vulkan);
        let mut runner: Box<dyn Runner> = match peer {
            Peer::KcVulkan => Box::new(session::Kc::loops(kernel, problem, vulkan, Half::Off)?),
            Peer::KcHalf2 => Box::new(session::Kc::loops(kernel, problem, vulkan, Half::Pairs)?),
            Peer::KcCpu => Box::new(session::Kc::loops(kernel, problem, Device::Cpu, Half::Off)?),
            Peer::KcCuda => Box::new(session::Kc::cuda(kernel, problem, vulkan)?),
            Peer::KcCudaCpu => Box::new(session::Kc::cuda(kernel, problem, Device::Cpu)?),
            Peer::Glsl => Box::new(shader::Shader::plain(self, kernel, problem)?),
            Peer::GlslTiled => Box::new(shader::Shader::tiled(self, problem)?),
            Peer::Gcc | Peer::GccNative => {
                Box::new(gcc::Gcc::new(self, kernel, problem, peer == Peer::GccNative)?)
            }
            Peer::Taichi => Box::new(taichi::Taichi::new(self, kernel, problem)?),
            Peer::Nvcc => Box::new(cuda::Nvcc::new(self, kernel, problem)?),
            Peer::Cublas => Box::new(cuda::Cublas::new(problem)?),
        };
        runner.run(1)?;
        let mut found = problem.output().1.clone();
        runner.read(&mut found)?;
        let tolerance = if peer == Peer::KcHalf2 { Tolerance::HALVES } else { kernel.tolerance };
        match expected {
            Some(expected) => tolerance.compare(expected, &found).context("the results differ")?,
            None => *expected = Some(found),
        }
        Ok(Contestant(runner))
    }

    /// Builds every shader, for a machine that has no glslang.
    pub fn build_shaders(&self) -> Result<()> {
        let plain = crate::SUITE.iter().map(|kernel| (kernel.name, kernel.glsl));
        plain
            .chain([shader::TILED_MATMUL])
            .try_for_each(|(name, glsl)| shader::build(self, name, glsl).map(drop))
    }

    /// The file that `make` turns `source` into. Its name holds a hash of the source, so it is never stale.
    fn built(
        &self,
        name: &str,
        source: &str,
        [from, to]: [&str; 2],
        make: impl FnOnce(&OsStr, &OsStr) -> Result<()>,
    ) -> Result<PathBuf> {
        let hash = std::hash::BuildHasher::hash_one(
            &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new(),
            source,
        );
        let [input, partial, output] =
            [from, "partial", to].map(|ending| self.folder.join(format!("{name}-{hash:016x}.{ending}")));
        if !output.exists() {
            std::fs::create_dir_all(&self.folder)?;
            std::fs::write(&input, source)?;
            make(input.as_os_str(), partial.as_os_str())?;
            std::fs::rename(&partial, &output)?;
        }
        Ok(output)
    }
}

/// Runs `program` with `options`, from one file to another.
fn tool(program: &str, options: &[&str], input: &OsStr, output: &OsStr) -> Result<()> {
    let ran = Command::new(program).arg(input).args(options).arg("-o").arg(output).output();
    let ran = ran.with_context(|| format!("cannot run {program}"))?;
    ensure!(
        ran.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat())
    );
    Ok(())
}

/// The workgroups that cover a problem's threads.
fn groups(problem: &Problem, group: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| problem.threads[axis].div_ceil(group[axis]))
}
