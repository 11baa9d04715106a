//! Whole commands, from their start to their end.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use kc_benches::{Kernel, SUITE};
use tempfile::TempDir;

use crate::race::Race;

const SAXPY: &str = include_str!("../../kernels/saxpy.c");
const SAXPY_MAIN: &str = r#"
#include <stdio.h>
int main(void) {
    float x[] = {1, 2, 3}, y[] = {10, 10, 10};
    saxpy(3, 2, x, y);
    printf("%g %g %g\n", y[0], y[1], y[2]);
}"#;
const SAXPY_ARGUMENTS: [&str; 4] = ["n=3", "a=2", "x=[1,2,3]", "y=[10,10,10]"];

/// Builds the command with the profile of this benchmark, unless `KC` names one.
pub fn build_kc() -> Result<()> {
    if std::env::var_os("KC").is_none() {
        let status = Command::new(env!("CARGO")).args(["build", "--release", "-p", "kc"]).status()?;
        ensure!(status.success(), "cannot build kc");
    }
    Ok(())
}

/// The `kc` command, and a folder to work in.
pub struct Commands {
    kc: PathBuf,
    folder: TempDir,
}

impl Commands {
    pub fn new() -> Result<Commands> {
        let built = || Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release/kc");
        let kc = std::env::var_os("KC").map_or_else(built, PathBuf::from);
        Ok(Commands { kc, folder: tempfile::tempdir()? })
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.folder.path().join(name), text)?)
    }

    /// What a program prints to standard output.
    fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Result<String> {
        let name = program.as_ref().display();
        let ran = Command::new(program.as_ref()).args(arguments).current_dir(&self.folder).output();
        let ran = ran.with_context(|| format!("cannot run {name}"))?;
        ensure!(ran.status.success(), "{name} failed: {}", String::from_utf8_lossy(&ran.stderr));
        Ok(String::from_utf8(ran.stdout)?)
    }

    pub fn beside_glslang(&self) -> Result<Vec<Race>> {
        let race = |kernel: &Kernel| {
            self.write("kernel.cu", kernel.cuda)?;
            self.write("kernel.comp", kernel.glsl)?;
            let peer = || {
                self.run(
                    "glslangValidator",
                    &["--target-env", "vulkan1.2", "kernel.comp", "-o", "plain.spv"],
                )?;
                self.run("spirv-opt", &["-O", "plain.spv", "-o", "optimized.spv"])
            };
            Race::run(kernel.name, || self.run(&self.kc, &["kernel.cu"]), peer)
        };
        SUITE.iter().map(race).collect()
    }

    pub fn beside_gcc(&self) -> Result<Vec<Race>> {
        self.write("program.c", &format!("{SAXPY}{SAXPY_MAIN}"))?;
        self.race_saxpy("cpu", || {
            self.run("gcc", &["-O2", "program.c", "-o", "program"])?;
            self.run(self.folder.path().join("program"), &[])
        })
    }

    pub fn beside_taichi(&self) -> Result<Vec<Race>> {
        self.run("python3", &["-c", "import taichi"]).ok().context("it needs `pip install taichi`")?;
        self.write("saxpy.py", include_str!("saxpy.py"))?;
        self.race_saxpy("vulkan", || self.run("python3", &["saxpy.py"]))
    }

    fn race_saxpy(&self, device: &str, peer: impl Fn() -> Result<String>) -> Result<Vec<Race>> {
        self.write("saxpy.c", SAXPY)?;
        let arguments = [&["run", "saxpy.c", "--device", device], &SAXPY_ARGUMENTS[..]].concat();
        let correct = |printed: String| {
            ensure!(["12", "14", "16"].iter().all(|y| printed.contains(y)), "a wrong result: {printed}");
            Ok(())
        };
        Ok(vec![Race::run("saxpy", || correct(self.run(&self.kc, &arguments)?), || correct(peer()?))?])
    }

    /// The size of the command, and its peak memory on a small kernel.
    pub fn print_sizes(&self) -> Result<()> {
        let kc = self.kc.to_string_lossy();
        self.run("strip", &[&kc, "-o", "stripped"])?;
        let bytes = self.folder.path().join("stripped").metadata()?.len();
        println!("\nThe stripped binary has {:.1} MB.", bytes as f64 / 1e6);
        // A child of this process would start with this process's peak.
        self.write("kernel.cu", include_str!("../../kernels/matmul.cu"))?;
        let kibibytes = self.run("time", &["-f", "%M", "-o", "/dev/stdout", &kc, "kernel.cu"])?;
        println!("Compiling a small kernel takes {:.1} MB.", kibibytes.trim().parse::<f64>()? * 1024e-6);
        Ok(())
    }
}
