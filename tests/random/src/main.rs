//! The command for long runs of the random tests, and for looking into one program.

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use kc_random::{Devices, Kind, Program, Tally, compare};

/// How many seeds share one run of gcc.
const BATCH: usize = 25;

/// Compares kc with gcc and with itself on random programs.
#[derive(Parser)]
enum Command {
    /// Compare a program of each kind for each seed.
    Run {
        /// The first seed.
        first: u64,
        /// How many seeds.
        count: u64,
        /// Only these kinds.
        #[arg(long, value_delimiter = ',', default_values = ["ir", "gotos", "kernel", "loops"])]
        kinds: Vec<Kind>,
        #[arg(long, default_value = "vulkan")]
        devices: Devices,
    },
    /// Print one program.
    Show { kind: Kind, seed: u64 },
    /// Compare files that have the same entry, such as a program that is being reduced.
    Files {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Take the options that go with this kind and seed.
        #[arg(long, num_args = 2, value_names = ["KIND", "SEED"], default_values = ["gotos", "0"])]
        like: Vec<String>,
        #[arg(long, default_value = "vulkan")]
        devices: Devices,
    },
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut tally = Tally::default();
    let mut compare_batch = |programs: &[Program], devices| {
        let known = tally.failures.len();
        compare(programs, devices, &mut tally)?;
        tally.failures[known..].iter().for_each(|failure| println!("FAILED {failure}"));
        Ok::<_, String>(())
    };
    match Command::parse() {
        Command::Show { kind, seed } => {
            print!("{}", kind.generate(seed)?.source);
            return Ok(ExitCode::SUCCESS);
        }
        Command::Run { first, count, kinds, devices } => {
            let end = first.saturating_add(count);
            for start in (first..end).step_by(BATCH) {
                let programs = (start..end)
                    .take(BATCH)
                    .flat_map(|seed| kinds.iter().map(move |kind| kind.generate(seed)));
                compare_batch(&programs.collect::<Result<Vec<_>, _>>()?, devices)?;
            }
        }
        Command::Files { paths, like, devices } => {
            let model = Kind::from_str(&like[0], true)?.generate(like[1].parse()?)?;
            let read =
                |path| std::fs::read_to_string(&path).map(|source| Program { path, source, ..model.clone() });
            for batch in paths.into_iter().map(read).collect::<Result<Vec<_>, _>>()?.chunks(BATCH) {
                compare_batch(batch, devices)?;
            }
        }
    }
    let Tally { programs, validated, offloaded, failures } = tally;
    println!(
        "{programs} programs, {} failed; {validated} passed spirv-val, {offloaded} ran on Vulkan",
        failures.len()
    );
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
