//! The time of each kernel at each size, under kc and under each peer that this machine can run.

use std::path::Path;
use std::time::Duration;

use clap::ValueEnum;
use criterion::{Criterion, SamplingMode};
use kc_benches::{Bench, Clock, Peer, SUITE, Size};

fn main() {
    let (warm_up, measurement) = (Duration::from_millis(200), Duration::from_secs(1));
    let mut criterion = Criterion::default()
        .warm_up_time(warm_up)
        .measurement_time(measurement)
        .sample_size(10)
        .configure_from_args();
    let bench = Bench { vulkan: None, folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join("peers") };
    let peers = available(&bench);
    for kernel in SUITE {
        for size in [Size::Small, Size::Large, Size::Awkward] {
            let mut group = criterion.benchmark_group(format!("{}/{size}", kernel.name));
            group.sampling_mode(SamplingMode::Flat);
            // Nothing is made until criterion's filter has let it through.
            let (mut problem, mut expected) = (None, None);
            for &peer in peers.iter().filter(|peer| peer.offers(kernel)) {
                let mut contestant = None;
                group.bench_function(peer.to_string(), |bencher| {
                    let problem = problem.get_or_insert_with(|| kernel.problem(size));
                    let enter = || {
                        bench
                            .enter(peer, kernel, problem, &mut expected)
                            .expect("the peer agrees with the others")
                    };
                    let contestant = contestant.get_or_insert_with(enter);
                    bencher.iter_custom(|runs| contestant.time(runs, Clock::Wall).expect("it ran before"));
                });
            }
        }
    }
    criterion.final_summary();
}

/// The peers whose tools and devices are here. The others are named, with the reason.
fn available(bench: &Bench) -> Vec<Peer> {
    let everyones = SUITE.iter().find(|kernel| Peer::value_variants().iter().all(|peer| peer.offers(kernel)));
    let kernel = everyones.expect("every peer has the matrix product");
    let works = |peer: &Peer| {
        let entered = bench.enter(*peer, kernel, &kernel.problem(Size::Small), &mut None);
        entered.inspect_err(|error| eprintln!("skipping {peer}: {error:#}")).is_ok()
    };
    Peer::value_variants().iter().copied().filter(works).collect()
}
