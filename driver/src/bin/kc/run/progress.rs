//! Shows on a terminal that a long call is under way.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use kc::runtime::Progress;

/// A call that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

pub fn while_running<T>(name: &str, progress: Progress, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (running, ended) = channel::<()>();
    let show = move || {
        let style = ProgressStyle::with_template("{spinner} {prefix}: {elapsed}{msg}");
        let line = ProgressBar::new_spinner().with_style(style.expect("the template is well formed"));
        let (line, mut pause) = (line.with_prefix(name.to_owned()), PATIENCE);
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            match progress.launches() {
                0 | 1 => line.tick(),
                launches => line.set_message(format!(", {} launches", HumanCount(launches))),
            }
            pause = TICK;
        }
        line.finish_and_clear();
    };
    std::thread::scope(|scope| {
        scope.spawn(show);
        let _running = running;
        work()
    })
}
