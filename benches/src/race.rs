//! Times two ways of doing one job.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The two take turns, so that both meet whatever else the machine is doing.
const ROUNDS: usize = 5;
/// How long each repeats its job in one round.
const TURN: Duration = Duration::from_millis(8);

/// The fastest run of kc and of a peer on one kernel.
pub struct Race {
    /// Its name.
    pub kernel: &'static str,
    /// kc's time.
    pub kc: Duration,
    /// The peer's.
    pub peer: Duration,
}

impl Race {
    /// Times both.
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

    /// How many times faster kc is.
    pub fn ratio(&self) -> f64 {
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

/// Whether to measure a part: each that the command line names, or else all of these.
pub fn wanted_parts(known: &[&str]) -> Result<impl Fn(&str) -> bool + Copy + use<>> {
    let names = || std::env::args().skip(1).filter(|argument| argument != "--bench");
    ensure!(names().all(|name| known.contains(&&*name)), "the parts are {}", known.join(", "));
    Ok(move |part: &str| names().next().is_none() || names().any(|name| name == part))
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
