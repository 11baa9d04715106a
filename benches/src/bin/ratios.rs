//! Prints a Markdown table of how much faster kc is than its peers, in a minute or so.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use kc_benches::{Bench, Contestant, Kernel, Peer, SUITE, Size};

/// Times kernels under several peers, in turns, and keeps each one's best.
#[derive(Parser)]
struct Arguments {
    /// The peers. The table gives each one's time, and that time over the first one's
    #[arg(value_delimiter = ',', default_value = "kc-vulkan,glsl,glsl-tiled")]
    peers: Vec<Peer>,
    /// Only these kernels
    #[arg(short, long, value_delimiter = ',', value_parser = SUITE.iter().map(|kernel| kernel.name).collect::<Vec<_>>())]
    kernels: Vec<String>,
    /// The sizes
    #[arg(short, long, value_delimiter = ',', default_value = "small,large,awkward")]
    sizes: Vec<Size>,
    /// Seconds of timing for each row
    #[arg(long, default_value_t = 0.5)]
    seconds: f64,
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
    let peers = &arguments.peers;
    let headings = peers[1..].iter().map(|peer| format!(" {} ms | ratio |", peer.name()));
    println!("| Kernel | Size | {} ms |{}", peers[0].name(), headings.collect::<String>());
    println!("|---|---|{}", "--:|".repeat(2 * peers.len() - 1));

    let (mut ratios, mut status) = (vec![Vec::new(); peers.len()], ExitCode::SUCCESS);
    let chosen = |kernel: &&Kernel| {
        arguments.kernels.is_empty() || arguments.kernels.iter().any(|name| name == kernel.name)
    };
    for (kernel, &size) in
        SUITE.iter().filter(chosen).flat_map(|kernel| arguments.sizes.iter().map(move |size| (kernel, size)))
    {
        let mut contestants = enter(&bench, peers, kernel, size, &mut status);
        let times = best_times(&mut contestants, arguments.seconds)?;
        print!("| {} | {} |", kernel.name, format!("{size:?}").to_lowercase());
        for (index, time) in times.iter().enumerate() {
            print!(" {} |", time.map(|ms| format!("{ms:.3}")).unwrap_or_default());
            let ratio = time.zip(times[0]).map(|(time, first)| time / first);
            ratios[index].extend(ratio);
            if index > 0 {
                print!(" {} |", ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default());
            }
        }
        println!();
    }
    let mean =
        |ratios: &[f64]| (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let least = |ratios: &[f64]| ratios.iter().copied().fold(f64::NAN, f64::min);
    for (title, summary) in [("Geometric mean", mean as fn(&[f64]) -> f64), ("Least", least)] {
        let cell = |ratios: &Vec<f64>| {
            if ratios.is_empty() { " | |".into() } else { format!(" | {:.2} |", summary(ratios)) }
        };
        println!("| **{title}** | | |{}", ratios[1..].iter().map(cell).collect::<String>());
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
) -> Vec<Option<Contestant>> {
    let (problem, mut expected) = (kernel.problem(size), None);
    let enter = |&peer: &Peer| {
        let entered = peer.offers(kernel).then(|| bench.enter(peer, kernel, &problem, &mut expected))?;
        let entered = entered.with_context(|| format!("{} on {} ({size:?})", peer.name(), kernel.name));
        entered
            .inspect_err(|error| eprintln!("error: {error:#}"))
            .inspect_err(|_| *status = ExitCode::FAILURE)
            .ok()
    };
    peers.iter().map(enter).collect()
}

/// Each contestant's shortest run, in milliseconds.
fn best_times(contestants: &mut [Option<Contestant>], seconds: f64) -> Result<Vec<Option<f64>>> {
    let (start, mut best) = (Instant::now(), vec![None::<f64>; contestants.len()]);
    for _ in (0..).take_while(|&round| round < LEAST_ROUNDS || start.elapsed().as_secs_f64() < seconds) {
        for (contestant, best) in contestants.iter_mut().zip(&mut best) {
            let turn = Instant::now();
            while let Some(contestant) = contestant.as_mut().filter(|_| turn.elapsed() < TURN) {
                let ms = contestant.time(1)?.as_secs_f64() * 1e3;
                *best = Some(best.map_or(ms, |best| best.min(ms)));
            }
        }
    }
    Ok(best)
}
