//! The two kinds of time.

use std::time::Duration;

/// What is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Clock {
    /// The time that passes.
    Wall,
    /// The processor time of all threads, which other programs disturb less.
    Cpu,
}

impl Clock {
    /// The time since some fixed moment.
    pub(crate) fn now(self) -> Duration {
        let id = if self == Clock::Wall { libc::CLOCK_MONOTONIC } else { libc::CLOCK_PROCESS_CPUTIME_ID };
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable, and every POSIX system has both clocks.
        unsafe { libc::clock_gettime(id, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}
