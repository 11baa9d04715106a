//! The tables of "Compiling" in `docs/performance.md`: kc beside its peers, in one run and on one core.
//!
//! Arguments name the parts to measure; by default, all. A peer that is not installed is skipped with a message.

mod commands;
mod growth;
mod in_process;
mod nvrtc;
mod race;

use anyhow::{Result, ensure};

use crate::commands::Commands;
use crate::race::Race;

/// A part's name, the work that it measures, and how.
type Row = (&'static str, &'static str, fn() -> Result<Vec<Race>>);

const ROWS: [Row; 6] = [
    ("naga", "CUDA to SPIR-V at `opt-level=0`, `checks=off` | naga, on GLSL", in_process::beside_naga),
    ("nvrtc", "CUDA to SPIR-V | NVRTC", in_process::cuda_beside_nvrtc),
    ("nvrtc", "C loops to SPIR-V | NVRTC, on CUDA", in_process::c_beside_nvrtc),
    ("glslang", "The command `kc file.cu` | glslang and `spirv-opt -O`", || {
        Commands::new()?.beside_glslang()
    }),
    ("gcc", "`kc run` on the CPU | `gcc -O2`, and running", || Commands::new()?.beside_gcc()),
    ("taichi", "`kc run` on Vulkan | A Taichi script", || Commands::new()?.beside_taichi()),
];

fn main() -> Result<()> {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let known: Vec<&str> = ROWS.iter().map(|row| row.0).chain(["growth", "size"]).collect();
    ensure!(names.iter().all(|name| known.contains(&&**name)), "the parts are {}", known.join(", "));
    let is_wanted = |part: &str| names.is_empty() || names.iter().any(|name| name == part);
    if ["glslang", "gcc", "taichi", "size"].into_iter().any(is_wanted) {
        commands::build_kc()?;
    }
    race::keep_to_one_core()?;

    println!(
        "| Work | Peer | Kernels | kc, ms | Peer, ms | Ratio | Lowest ratio |\n|---|---|---|---|---|---|---|"
    );
    for (name, work, measure) in ROWS.into_iter().filter(|row| is_wanted(row.0)) {
        match measure() {
            Ok(races) => println!("| {work} | {} |", race::summary(&races)),
            Err(cause) => eprintln!("skipped {name}: {cause:#}"),
        }
    }
    if is_wanted("growth") {
        growth::print_table()?;
    }
    if is_wanted("size") {
        Commands::new()?.print_sizes().unwrap_or_else(|cause| eprintln!("skipped size: {cause:#}"));
    }
    Ok(())
}
