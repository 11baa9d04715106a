//! The C functions of `context.h`: a device of the caller's own, buffers that stay on it, and statuses.
//!
//! Each takes pointers that are null or as that header describes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, PoisonError};

use kc_runtime::Run;
use kc_runtime::process::with_requests;

use crate::failure::{Failure, Status};
use crate::process::{new_run, run_options};

/// Enough for any vector type.
const ALIGNMENT: usize = 64;

/// A buffer's handle is the address of its memory on the host, where its bytes are when the device has none.
type Handle = *mut u8;

struct Memory {
    allocation: *mut c_void,
    size: usize,
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it came from `calloc`.
        unsafe { libc::free(self.allocation) }
    }
}

struct Context {
    /// Declared before the buffers, so that it has stopped using them when they are dropped.
    run: Run,
    buffers: BTreeMap<Handle, Memory>,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

fn misuse(message: impl std::fmt::Display) -> Failure {
    Failure::new(Status::Misuse, "E0904", message)
}

fn status(action: impl FnOnce() -> Result<(), Failure>) -> Status {
    let Err(failure) = action() else { return Status::Ok };
    let text = CString::new(failure.to_string().replace('\0', " ")).unwrap_or_default();
    _ = LAST_ERROR.try_with(|last| last.replace(text));
    failure.status
}

fn with(
    context: Option<&Mutex<Context>>,
    action: impl FnOnce(&mut Context) -> Result<(), Failure>,
) -> Status {
    status(|| {
        let context = context.ok_or_else(|| misuse("the context is null"))?;
        action(&mut context.lock().unwrap_or_else(PoisonError::into_inner))
    })
}

impl Context {
    fn size_of(&self, buffer: Handle) -> Result<usize, Failure> {
        self.buffers
            .get(&buffer)
            .map(|memory| memory.size)
            .ok_or_else(|| misuse("the context has no such buffer"))
    }

    /// Makes part of a buffer current on the host, for a copy to or from `other`, and gives its address.
    fn fetch(
        &mut self,
        buffer: Handle,
        offset: usize,
        other: *const u8,
        bytes: usize,
        writes: bool,
    ) -> Result<*mut u8, Failure> {
        let size = self.size_of(buffer)?;
        if offset.checked_add(bytes).is_none_or(|end| end > size) {
            return Err(misuse(format!(
                "{bytes} bytes at offset {offset} do not lie within a buffer of {size}"
            )));
        }
        if other.is_null() && bytes > 0 {
            return Err(misuse("the memory to copy is null"));
        }
        self.run.fetch(buffer.wrapping_add(offset), bytes, writes)?;
        Ok(buffer.wrapping_add(offset))
    }
}

#[unsafe(no_mangle)]
extern "C" fn kc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kc_context_open(device: *const c_char, context: *mut *mut Mutex<Context>) -> Status {
    status(|| {
        // SAFETY: the header's contract.
        let (context, device) =
            unsafe { (context.as_mut(), device.as_ref().map(|_| CStr::from_ptr(device))) };
        let context = context.ok_or_else(|| misuse("the place for the context is null"))?;
        *context = std::ptr::null_mut();
        let run = new_run(run_options(device.map(CStr::to_string_lossy).as_deref())?)?;
        *context = Box::into_raw(Box::new(Mutex::new(Context { run, buffers: BTreeMap::new() })));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn kc_context_close(context: Option<Box<Mutex<Context>>>) {
    drop(context);
}

#[unsafe(no_mangle)]
extern "C" fn kc_context_set_queueing(context: Option<&Mutex<Context>>, queueing: c_int) -> Status {
    with(context, |context| {
        context.run.set_queueing(queueing != 0);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn kc_context_wait(context: Option<&Mutex<Context>>) -> Status {
    with(context, |context| Ok(context.run.wait()?))
}

#[unsafe(no_mangle)]
extern "C" fn kc_buffer_create(
    context: Option<&Mutex<Context>>,
    size: usize,
    buffer: Option<&mut Handle>,
) -> Status {
    with(context, |context| {
        let buffer = buffer.ok_or_else(|| misuse("the place for the buffer is null"))?;
        *buffer = std::ptr::null_mut();
        // Pages that `calloc` takes from the system cost nothing until the host touches them.
        // SAFETY: any size may be asked for.
        let allocation = unsafe { libc::calloc(1, size.saturating_add(ALIGNMENT)) };
        if allocation.is_null() {
            return Err(Failure::new(
                Status::OutOfMemory,
                "E0842",
                format!("there is no room for {size} bytes"),
            ));
        }
        *buffer = allocation.cast::<u8>().map_addr(|address| address.next_multiple_of(ALIGNMENT));
        // SAFETY: the context keeps the memory until it has been untracked.
        unsafe { context.run.track(*buffer, size) };
        context.buffers.insert(*buffer, Memory { allocation, size });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn kc_buffer_destroy(context: Option<&Mutex<Context>>, buffer: Handle) -> Status {
    with(context, |context| {
        if !buffer.is_null() {
            context.size_of(buffer)?;
            context.run.untrack(buffer);
            context.buffers.remove(&buffer);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kc_buffer_write(
    context: Option<&Mutex<Context>>,
    buffer: Handle,
    offset: usize,
    from: *const u8,
    bytes: usize,
) -> Status {
    with(context, |context| {
        let to = context.fetch(buffer, offset, from, bytes, true)?;
        // SAFETY: the buffer has these bytes, and the caller vouches for its own.
        unsafe { to.copy_from(from, bytes) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kc_buffer_read(
    context: Option<&Mutex<Context>>,
    buffer: Handle,
    offset: usize,
    to: *mut u8,
    bytes: usize,
) -> Status {
    with(context, |context| {
        let from = context.fetch(buffer, offset, to, bytes, false)?;
        // SAFETY: as for a write.
        unsafe { to.copy_from(from, bytes) };
        Ok(())
    })
}

/// What each `NAME_kc` calls. `entry` reads its arguments from `words`, and leaves any result in the first.
/// `is_buffer` has a byte for each of the `count` arguments.
#[unsafe(no_mangle)]
unsafe extern "C" fn kc_context_call(
    context: Option<&Mutex<Context>>,
    entry: unsafe extern "C" fn(*mut u64),
    words: *mut u64,
    is_buffer: *const bool,
    count: usize,
) -> Status {
    with(context, |context| {
        // SAFETY: the compiler lays out both arrays.
        let arguments = (0..count).map(|at| unsafe { (*is_buffer.add(at), words.add(at)) });
        for (_, word) in arguments.filter(|&(is_buffer, _)| is_buffer) {
            // SAFETY: a buffer's word has been written whole.
            let buffer = unsafe { *word } as Handle;
            if !buffer.is_null() {
                context.size_of(buffer)?;
            }
        }
        // SAFETY: the arguments suit the entry, and the closure holds nothing that needs dropping.
        let called = with_requests(|| unsafe { context.run.call(|| entry(words)) });
        let buffers =
            context.buffers.iter().map(|(&start, memory)| start as usize..start as usize + memory.size);
        Ok(called.and(context.run.synchronize_except(buffers))?)
    })
}
