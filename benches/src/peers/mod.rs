//! The ways to build and run a kernel.

mod cuda;
mod gcc;
mod session;
mod shader;

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kc::{Array, Device};

use crate::{Clock, Kernel, Problem};

/// One way to run a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Peer {
    /// The C loops through kc, on Vulkan.
    KcVulkan,
    /// The CUDA kernel through kc, on Vulkan.
    KcCuda,
    /// The C loops through kc, on the CPU.
    KcCpu,
    /// The shader through glslang and `spirv-opt -O`.
    Glsl,
    /// The same for a shader tiled by hand. Only the matrix product has one.
    GlslTiled,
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
        kernel.name == "matmul" || !matches!(self, Peer::GlslTiled | Peer::Cublas)
    }
}

/// A kernel that is ready to run, with its data on its device.
trait Runner {
    /// Runs it once, and waits.
    fn run(&mut self) -> Result<()>;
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
    /// The time of so many runs, each waited for.
    pub fn time(&mut self, runs: u64, clock: Clock) -> Result<Duration> {
        let start = clock.now();
        (0..runs).try_for_each(|_| self.0.run())?;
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
        let mut runner: Box<dyn Runner> = match peer {
            Peer::KcVulkan => Box::new(session::Kc::loops(kernel, problem, Device::Vulkan(self.vulkan))?),
            Peer::KcCpu => Box::new(session::Kc::loops(kernel, problem, Device::Cpu)?),
            Peer::KcCuda => Box::new(session::Kc::cuda(kernel, problem, Device::Vulkan(self.vulkan))?),
            Peer::Glsl => Box::new(shader::Shader::plain(self, kernel, problem)?),
            Peer::GlslTiled => Box::new(shader::Shader::tiled(self, problem)?),
            Peer::Gcc | Peer::GccNative => {
                Box::new(gcc::Gcc::new(self, kernel, problem, peer == Peer::GccNative)?)
            }
            Peer::Nvcc => Box::new(cuda::Nvcc::new(self, kernel, problem)?),
            Peer::Cublas => Box::new(cuda::Cublas::new(problem)?),
        };
        runner.run()?;
        let mut found = problem.output().1.clone();
        runner.read(&mut found)?;
        match expected {
            Some(expected) => kernel.tolerance.compare(expected, &found).context("the results differ")?,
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
