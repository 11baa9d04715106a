//! Times two ways of doing one job.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The two take turns, so that both meet whatever else the machine is doing.
const ROUNDS: usize = 5;
/// How long each repeats its job in one round.
const TURN: Duration = Duration::from_millis(8);

/// The fastest run of kc and of a peer on one kernel.
pub struct Race {
    kernel: &'static str,
    kc: Duration,
    peer: Duration,
}

impl Race {
    pub fn run<A, B>(
        kernel: &'static str,
        mut kc: impl FnMut() -> Result<A>,
        mut peer: impl FnMut() -> Result<B>,
    ) -> Result<Race> {
        let mut race = Race { kernel, kc: Duration::MAX, peer: Duration::MAX };
        for _ in 0..ROUNDS {
            race.peer = race.peer.min(turn(&mut peer)?);
            race.kc = race.kc.min(turn(&mut kc)?);
        }
        Ok(race)
    }

    fn ratio(&self) -> f64 {
        self.peer.div_duration_f64(self.kc)
    }
}

/// The fastest run of a job in one turn.
pub fn turn<T>(mut job: impl FnMut() -> Result<T>) -> Result<Duration> {
    let (end, mut fastest) = (Instant::now() + TURN, Duration::MAX);
    loop {
        let start = Instant::now();
        std::hint::black_box(job()?);
        fastest = fastest.min(start.elapsed());
        if Instant::now() >= end {
            return Ok(fastest);
        }
    }
}

/// The cells of a row: geometric means, and the kernel on which kc does worst.
pub fn summary(races: &[Race]) -> String {
    let mean_ms = |time: fn(&Race) -> Duration| {
        (races.iter().map(|race| time(race).as_secs_f64().ln()).sum::<f64>() / races.len() as f64).exp() * 1e3
    };
    let (kc, peer) = (mean_ms(|race| race.kc), mean_ms(|race| race.peer));
    let worst = races.iter().min_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    let worst = worst.map(|race| format!("{:.1}, {}", race.ratio(), race.kernel)).unwrap_or_default();
    format!("{} | {kc:.3} | {peer:.3} | {:.1} | {worst}", races.len(), peer / kc)
}

/// Binds this process, and all that it starts, to the core that it is on.
pub fn keep_to_one_core() -> Result<()> {
    // SAFETY: a set of zeros is empty, and its own size is passed with it.
    let status = unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(usize::try_from(libc::sched_getcpu())?, &mut cores);
        libc::sched_setaffinity(0, size_of_val(&cores), &cores)
    };
    ensure!(status == 0, "cannot keep to one core: {}", std::io::Error::last_os_error());
    Ok(())
}
