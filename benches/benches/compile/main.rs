//! The tables of "Compiling" in `docs/performance.md`: kc beside its peers, in one run and on one core.
//!
//! Arguments name the parts to measure; by default, all. A peer that is not installed is skipped with a message.

mod commands;
mod growth;
mod in_process;
mod nvrtc;

use std::time::Duration;

use anyhow::Result;
use kc_benches::{Race, Shell, race};

/// A part's name, the work that it measures, and how.
type Row = (&'static str, &'static str, fn() -> Result<Vec<Race>>);

const ROWS: [Row; 6] = [
    ("naga", "CUDA to SPIR-V at `opt-level=0`, `checks=off` | naga, on GLSL", in_process::beside_naga),
    ("nvrtc", "CUDA to SPIR-V | NVRTC", in_process::cuda_beside_nvrtc),
    ("nvrtc", "C loops to SPIR-V | NVRTC, on CUDA", in_process::c_beside_nvrtc),
    ("glslang", "The command `kc file.cu` | glslang and `spirv-opt -O`", || {
        commands::beside_glslang(&Shell::new()?)
    }),
    ("gcc", "`kc run` on the CPU | `gcc -O2`, and running", || commands::beside_gcc(&Shell::new()?)),
    ("taichi", "`kc run` on Vulkan | A Taichi script", || commands::beside_taichi(&Shell::new()?)),
];

fn main() -> Result<()> {
    let known: Vec<&str> = ROWS.iter().map(|row| row.0).chain(["growth", "size"]).collect();
    let is_wanted = race::wanted_parts(&known)?;
    if ["glslang", "gcc", "taichi", "size"].into_iter().any(is_wanted) {
        kc_benches::build_kc()?;
    }
    race::keep_to_one_core()?;

    println!(
        "| Work | Peer | Kernels | kc, ms | Peer, ms | Ratio | Lowest ratio |\n|---|---|---|---|---|---|---|"
    );
    for (name, work, measure) in ROWS.into_iter().filter(|row| is_wanted(row.0)) {
        match measure() {
            Ok(races) => println!("| {work} | {} |", summary(&races)),
            Err(cause) => eprintln!("skipped {name}: {cause:#}"),
        }
    }
    if is_wanted("growth") {
        growth::print_table()?;
    }
    if is_wanted("size") {
        commands::print_sizes(&Shell::new()?).unwrap_or_else(|cause| eprintln!("skipped size: {cause:#}"));
    }
    Ok(())
}

/// The cells of a row: geometric means, and the kernel on which kc does worst.
fn summary(races: &[Race]) -> String {
    let mean_ms = |time: fn(&Race) -> Duration| {
        (races.iter().map(|race| time(race).as_secs_f64().ln()).sum::<f64>() / races.len() as f64).exp() * 1e3
    };
    let (kc, peer) = (mean_ms(|race| race.kc), mean_ms(|race| race.peer));
    let worst = races.iter().min_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    let worst = worst.map(|race| format!("{:.1}, {}", race.ratio(), race.kernel)).unwrap_or_default();
    format!("{} | {kc:.3} | {peer:.3} | {:.1} | {worst}", races.len(), peer / kc)
}
