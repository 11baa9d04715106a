//! Stands between the whole process and the C library's `free` and `realloc`, so that the run hears of an
//! object's end even when `getline`, say, or another compiler's code brings it about.
//!
//! `kc cc` has the linker give these functions the plain names, unless the program defines those itself.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use kc_runtime::process::before_free;

type Free = unsafe extern "C" fn(*mut c_void);
type Realloc = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;

/// The function of this name that ours hides, or null within the search for one, which may itself free.
fn hidden(name: &CStr, known: &AtomicPtr<c_void>) -> *mut c_void {
    thread_local!(static SEARCHING: Cell<bool> = const { Cell::new(false) });
    if known.load(Relaxed).is_null() && !SEARCHING.replace(true) {
        // SAFETY: the name is a C string.
        known.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
        SEARCHING.set(false);
    }
    known.load(Relaxed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kc_watched_free(pointer: *mut c_void) {
    static FREE: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    // SAFETY: as in C, the caller passes null or a live allocation, and `free` has this signature.
    unsafe {
        before_free(pointer);
        if let Some(free) = std::mem::transmute::<*mut c_void, Option<Free>>(hidden(c"free", &FREE)) {
            free(pointer);
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kc_watched_realloc(pointer: *mut c_void, size: usize) -> *mut c_void {
    static REALLOC: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    // SAFETY: likewise.
    unsafe {
        before_free(pointer);
        let realloc = std::mem::transmute::<*mut c_void, Option<Realloc>>(hidden(c"realloc", &REALLOC));
        realloc.map_or(std::ptr::null_mut(), |realloc| realloc(pointer, size))
    }
}

/// Whether the process's `free` and `realloc` are ours.
pub(crate) fn are_seen() -> bool {
    let ours = [(c"free", kc_watched_free as *mut c_void), (c"realloc", kc_watched_realloc as *mut c_void)];
    // SAFETY: each name is a C string.
    ours.into_iter().all(|(name, ours)| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } == ours)
}
