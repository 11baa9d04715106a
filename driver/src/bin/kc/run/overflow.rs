//! Turns an overflow of the stack, which endless recursion brings about, from a signal into an error.

use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::OnceLock;

use kc::diagnostics::{Diagnostic, Span};
use kc::runtime::system::stack_of_this_thread;
use kc::{Error, codes};

use crate::args::ErrorFormat;

/// How far from the end of the stack the fatal access may be. Compiled code touches each page of a large frame.
const MARGIN: usize = 64 << 10;

/// All that the handler needs, since it may allocate nothing.
struct Watch {
    end_of_stack: Range<usize>,
    message: String,
    previous: libc::sigaction,
}

static WATCH: OnceLock<Watch> = OnceLock::new();

/// From now on, an overflow of this thread's stack ends kc with status 1.
pub fn report_as_error(errors: ErrorFormat) {
    let Some(stack) = stack_of_this_thread() else { return };
    let message =
        format!("calls nest too deeply: the program has filled its {} MiB of stack", stack.len() >> 20);
    let error = Diagnostic::error(codes::STACK_OVERFLOW, Span::NONE, message);
    let error = Error::from(error.with_help("look for a recursion that does not end"));
    WATCH.get_or_init(|| {
        // SAFETY: zeros are a valid action, and the handler has the signature that `SA_SIGINFO` asks for. Rust has
        // given each of its threads the second stack that `SA_ONSTACK` needs.
        let previous = unsafe {
            let (mut action, mut previous): (libc::sigaction, libc::sigaction) = (zeroed(), zeroed());
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &action, &mut previous);
            previous
        };
        let end_of_stack = stack.start.saturating_sub(MARGIN)..stack.start + MARGIN;
        Watch { end_of_stack, message: error.render(errors.format()), previous }
    });
}

/// Any other fault happens again on return, and meets the handler that was there before.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(watch) = WATCH.get() else { return };
    // SAFETY: the system passes valid information, and all three calls are safe in a handler.
    unsafe {
        if watch.end_of_stack.contains(&((*info).si_addr() as usize)) {
            libc::write(libc::STDERR_FILENO, watch.message.as_ptr().cast(), watch.message.len());
            libc::_exit(1);
        }
        libc::sigaction(signal, &watch.previous, null_mut());
    }
}
