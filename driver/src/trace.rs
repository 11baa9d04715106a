//! Watches the passes, for `-Z time-passes` and `-Z print-after`, and adds up compile time.

use std::fmt::Write;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use kc_ir::{Function, Module};

use crate::Options;

struct Log {
    start: Instant,
    /// The passes under way, each with its start and the time spent in those inside it.
    open: Vec<(Instant, Duration)>,
    /// Each pass's own time, in the order of first use.
    times: Vec<(&'static str, Duration)>,
    printed: String,
}

impl Log {
    fn new() -> Log {
        Log { start: Instant::now(), open: Vec::new(), times: Vec::new(), printed: String::new() }
    }
}

pub(crate) struct Trace {
    times_passes: bool,
    print_after: Option<String>,
    log: Mutex<Log>,
}

impl Trace {
    pub(crate) fn new(options: &Options) -> Trace {
        Trace {
            times_passes: options.time_passes,
            print_after: options.print_after.clone(),
            log: Mutex::new(Log::new()),
        }
    }

    /// The optimiser's options, with this as its observer if there is anything to watch.
    pub(crate) fn optimizer(&self, options: &Options) -> kc_opt::Options<'_> {
        let observer =
            (self.times_passes || self.print_after.is_some()).then_some(self as &dyn kc_opt::Observer);
        kc_opt::Options { level: options.opt_level, verify_each: options.verify_each, observer }
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn begin(&self) {
        self.log().open.push((Instant::now(), Duration::ZERO));
    }

    fn end(&self, name: &'static str) {
        let mut log = self.log();
        let Some((start, inside)) = log.open.pop() else { return };
        let total = start.elapsed();
        if let Some((_, outer)) = log.open.last_mut() {
            *outer += total;
        }
        match log.times.iter_mut().find(|(known, _)| *known == name) {
            Some((_, time)) => *time += total.saturating_sub(inside),
            None => log.times.push((name, total.saturating_sub(inside))),
        }
    }

    /// Runs one stage. If it panics, [`current_stage`] still names it.
    pub(crate) fn stage<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let outer = STAGE.replace(Some(name));
        if self.times_passes {
            self.begin();
        }
        let result = work();
        if self.times_passes {
            self.end(name);
        }
        STAGE.set(outer);
        result
    }

    /// What was gathered since the last call. The times add up to all that has passed since then.
    pub(crate) fn take(&self) -> String {
        let Log { start, times, mut printed, .. } = std::mem::replace(&mut *self.log(), Log::new());
        if self.times_passes {
            let total = start.elapsed();
            let other = total.saturating_sub(times.iter().map(|&(_, time)| time).sum());
            for (name, time) in times.into_iter().chain([("other", other), ("total", total)]) {
                _ = writeln!(printed, "{:>10.3} ms  {name}", time.as_secs_f64() * 1e3);
            }
        }
        printed
    }
}

impl kc_opt::Observer for Trace {
    fn before(&self, _: &'static str) {
        self.begin();
    }

    fn after(&self, pass: &'static str, func: &Function, module: &Module) {
        self.end(pass);
        if self.print_after.as_deref() == Some(pass) {
            _ = write!(self.log().printed, "; after {pass}\n{}", func.display(module));
        }
    }
}

thread_local! {
    static STAGE: std::cell::Cell<Option<&'static str>> = const { std::cell::Cell::new(None) };
}

/// The stage of the compiler that this thread is in, for a report of a bug.
pub fn current_stage() -> Option<&'static str> {
    STAGE.get()
}
