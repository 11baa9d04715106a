//! Shows on a terminal that a long call is under way.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use kc::Program;
use kc::runtime::Progress;

/// A call that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

/// Whether a program may write to the terminal itself, where the line would get mixed with its text.
pub fn may_print(program: &Program) -> bool {
    const TO_STANDARD_OUTPUT: [&str; 5] = ["printf", "putchar", "puts", "stdout", "vprintf"];
    let module = program.ir();
    let functions = module.functions.values().filter(|it| !it.is_defined()).map(|it| &*it.name);
    let kernels = module.sites.values().filter(|it| matches!(it, kc_ir::Site::Print(_))).map(|_| "printf");
    functions.chain(module.globals.values().map(|it| &*it.name)).chain(kernels).any(|name| {
        matches!(name, "stderr" | "perror")
            || (TO_STANDARD_OUTPUT.contains(&name) && std::io::stdout().is_terminal())
    })
}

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
            if let launches @ 2.. = progress.launches() {
                line.set_message(format!(", {} launches", HumanCount(launches)));
            }
            line.tick();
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
