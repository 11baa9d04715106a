//! Prints a Markdown table of how many times faster kc is than its peers, and plots it.

mod plot;
mod table;

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use kc_benches::{Bench, Clock, Contestant, Kernel, Peer, SUITE, Size};

use table::{Pair, Row, Table};

/// Times kernels under several peers, in turns, and keeps each one's best.
#[derive(Parser)]
struct Arguments {
    /// The columns, each as OURS:THEIRS. A cell is their time over ours
    #[arg(
        value_delimiter = ',',
        default_value = "kc-vulkan:glsl,kc-vulkan:glsl-tiled,kc-cuda:glsl,kc-cpu:gcc,kc-cpu:gcc-native,kc-cuda-cpu:gcc"
    )]
    pairs: Vec<Pair>,
    /// Only these kernels
    #[arg(short, long, value_delimiter = ',', value_parser = SUITE.iter().map(|kernel| kernel.name).collect::<Vec<_>>())]
    kernels: Vec<String>,
    /// The sizes
    #[arg(short, long, value_delimiter = ',', default_value = "small,large,awkward")]
    sizes: Vec<Size>,
    /// Seconds of timing for each peer, kernel and size
    #[arg(long, default_value_t = 0.3)]
    seconds: f64,
    /// What is timed
    #[arg(long, default_value = "wall")]
    clock: Clock,
    /// How many runs are queued before each wait
    #[arg(long, default_value = "1")]
    batch: NonZeroU64,
    /// Also print the times themselves
    #[arg(long)]
    times: bool,
    /// Write the plot to this SVG file
    #[arg(long)]
    plot: Option<PathBuf>,
    /// The Vulkan device, as `kc devices` numbers them
    #[arg(long)]
    vulkan: Option<usize>,
    /// Where shaders, libraries and cubins are kept
    #[arg(long, default_value = "target/peers")]
    folder: PathBuf,
    /// Only build the shaders, so that the folder serves on a machine without glslang
    #[arg(long)]
    build_shaders: bool,
}

/// Each turn lasts about this long, so that a peer's caches and threads are warm for most of it.
const TURN: Duration = Duration::from_millis(20);
const LEAST_ROUNDS: usize = 3;

fn main() -> Result<ExitCode> {
    let arguments = Arguments::parse();
    let bench = Bench { vulkan: arguments.vulkan, folder: arguments.folder.clone() };
    if arguments.build_shaders {
        return bench.build_shaders().map(|()| ExitCode::SUCCESS);
    }
    let mut table = Table { pairs: arguments.pairs.clone(), rows: Vec::new() };
    let mut status = ExitCode::SUCCESS;
    let chosen = |kernel: &&Kernel| {
        arguments.kernels.is_empty() || arguments.kernels.iter().any(|name| name == kernel.name)
    };
    for kernel in SUITE.iter().filter(chosen) {
        for &size in &arguments.sizes {
            let mut contestants = enter(&bench, &table.peers(), kernel, size, &mut status);
            let times = best_times(&mut contestants, &arguments)?;
            table.rows.push(Row { kernel: kernel.name, size, times });
        }
    }
    print!("{}", table.ratios());
    if arguments.times {
        print!("\n{}", table.times());
    }
    if let Some(path) = &arguments.plot {
        plot::draw(&table, path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(status)
}

/// Readies each peer that has the kernel. One that fails is reported and left out.
fn enter(
    bench: &Bench,
    peers: &[Peer],
    kernel: &Kernel,
    size: Size,
    status: &mut ExitCode,
) -> Vec<(Peer, Contestant)> {
    let (problem, mut expected, mut contestants) = (kernel.problem(size), None, Vec::new());
    for &peer in peers.iter().filter(|peer| peer.offers(kernel)) {
        match bench.enter(peer, kernel, &problem, &mut expected) {
            Ok(contestant) => contestants.push((peer, contestant)),
            Err(error) => {
                eprintln!("error: {peer} on {} ({size}): {error:#}", kernel.name);
                *status = ExitCode::FAILURE;
            }
        }
    }
    contestants
}

/// Each contestant's shortest run, in milliseconds.
fn best_times(contestants: &mut [(Peer, Contestant)], arguments: &Arguments) -> Result<Vec<(Peer, f64)>> {
    let mut best: Vec<_> = contestants.iter().map(|&(peer, _)| (peer, f64::INFINITY)).collect();
    let (start, seconds) = (Instant::now(), arguments.seconds * contestants.len() as f64);
    for _ in (0..).take_while(|&round| round < LEAST_ROUNDS || start.elapsed().as_secs_f64() < seconds) {
        for ((_, contestant), (_, best)) in contestants.iter_mut().zip(&mut best) {
            let turn = Instant::now();
            while turn.elapsed() < TURN {
                let runs = arguments.batch.get();
                *best = best.min(contestant.time(runs, arguments.clock)?.as_secs_f64() * 1e3 / runs as f64);
            }
        }
    }
    Ok(best)
}
