//! Shows what kernels print, in order with what the host does.

use std::sync::{Mutex, PoisonError};

use kc_interface::{SiteReflection, printf};
use kc_runtime::vulkan::PrintCall;

use crate::Unit;

/// The unit whose kernels may have printed. Each numbers its sites from 0, so only one may at a time.
static PRINTER: Mutex<Option<&'static Unit>> = Mutex::new(None);

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

pub(super) fn printer() -> Option<&'static Unit> {
    *PRINTER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn set_printer(unit: Option<&'static Unit>) {
    *PRINTER.lock().unwrap_or_else(PoisonError::into_inner) = unit;
}

pub(crate) fn print(call: &PrintCall) {
    if let Some(site) = printer().and_then(|unit| unit.bundle().sites.get(call.site as usize))
        && let SiteReflection::Print(format) = &site.what
        && let Ok(text) = printf::format_print(format, &call.operands)
    {
        // SAFETY: the text has this length, and the stream is the C library's.
        unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
    }
}
