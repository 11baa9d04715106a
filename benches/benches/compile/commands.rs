//! Whole commands, from their start to their end.

use anyhow::{Context, Result, ensure};
use kc_benches::{Kernel, Race, SUITE, Shell};

const SAXPY: &str = include_str!("../../kernels/saxpy.c");
const SAXPY_MAIN: &str = r#"
#include <stdio.h>
int main(void) {
    float x[] = {1, 2, 3}, y[] = {10, 10, 10};
    saxpy(3, 2, x, y);
    printf("%g %g %g\n", y[0], y[1], y[2]);
}"#;
const SAXPY_ARGUMENTS: [&str; 4] = ["n=3", "a=2", "x=[1,2,3]", "y=[10,10,10]"];

pub fn beside_glslang(shell: &Shell) -> Result<Vec<Race>> {
    let race = |kernel: &Kernel| {
        shell.write("kernel.cu", kernel.cuda)?;
        shell.write("kernel.comp", kernel.glsl)?;
        let peer = || {
            shell
                .run("glslangValidator", &["--target-env", "vulkan1.2", "kernel.comp", "-o", "plain.spv"])?;
            shell.run("spirv-opt", &["-O", "plain.spv", "-o", "optimized.spv"])
        };
        Race::run(kernel.name, || shell.run(&shell.kc, &["kernel.cu"]), peer)
    };
    SUITE.iter().map(race).collect()
}

pub fn beside_gcc(shell: &Shell) -> Result<Vec<Race>> {
    shell.write("program.c", &format!("{SAXPY}{SAXPY_MAIN}"))?;
    race_saxpy(shell, "cpu", || {
        shell.run("gcc", &["-O2", "program.c", "-o", "program"])?;
        shell.run(shell.path("program"), &[])
    })
}

pub fn beside_taichi(shell: &Shell) -> Result<Vec<Race>> {
    shell.run("python3", &["-c", "import taichi"]).ok().context("it needs `pip install taichi`")?;
    shell.write("saxpy.py", include_str!("saxpy.py"))?;
    race_saxpy(shell, "vulkan", || shell.run("python3", &["saxpy.py"]))
}

fn race_saxpy(shell: &Shell, device: &str, peer: impl Fn() -> Result<String>) -> Result<Vec<Race>> {
    shell.write("saxpy.c", SAXPY)?;
    let arguments = [&["run", "saxpy.c", "--device", device], &SAXPY_ARGUMENTS[..]].concat();
    let correct = |printed: String| {
        ensure!(["12", "14", "16"].iter().all(|y| printed.contains(y)), "a wrong result: {printed}");
        Ok(())
    };
    Ok(vec![Race::run("saxpy", || correct(shell.run(&shell.kc, &arguments)?), || correct(peer()?))?])
}

/// The size of the command, and its peak memory on a small kernel.
pub fn print_sizes(shell: &Shell) -> Result<()> {
    let kc = shell.kc.to_string_lossy();
    shell.run("strip", &[&kc, "-o", "stripped"])?;
    let bytes = shell.path("stripped").metadata()?.len();
    println!("\nThe stripped binary has {:.1} MB.", bytes as f64 / 1e6);
    // A child of this process would start with this process's peak.
    shell.write("kernel.cu", include_str!("../../kernels/matmul.cu"))?;
    let kibibytes = shell.run("time", &["-f", "%M", "-o", "/dev/stdout", &kc, "kernel.cu"])?;
    println!("Compiling a small kernel takes {:.1} MB.", kibibytes.trim().parse::<f64>()? * 1024e-6);
    Ok(())
}
