//! Ctrl-C. It ends kc at once, except while there are half-written files to remove first.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

struct Signals {
    end_at_once: Arc<AtomicBool>,
    /// The last one that came, or 0.
    received: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { end_at_once: Arc::default(), received: Arc::default() };
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, signals.end_at_once.clone())
            .and_then(|_| flag::register_usize(signal, signals.received.clone(), signal as usize))
            .expect("these signals can be caught");
    }
    signals
});

/// While this lives, a signal is only noted. It takes effect when this is dropped.
pub struct Deferral(());

impl Deferral {
    pub fn begin() -> Deferral {
        SIGNALS.end_at_once.store(false, SeqCst);
        Deferral(())
    }

    pub fn was_interrupted(&self) -> bool {
        SIGNALS.received.load(SeqCst) != 0
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        SIGNALS.end_at_once.store(true, SeqCst);
        if self.was_interrupted() {
            _ = signal_hook::low_level::emulate_default_handler(SIGNALS.received.load(SeqCst) as i32);
        }
    }
}
