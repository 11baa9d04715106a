//! All that kc asks of Linux and glibc beyond C and POSIX. A port to another Unix starts here.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::null_mut;

/// The bytes of memory that the machine has.
pub fn physical_memory() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE)) as usize }
}

/// In pages of the usual size, first touching a large array takes several times as long as filling it.
pub fn ask_for_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    if let Some(bytes) = size_of_val(memory).checked_sub(skipped).filter(|&bytes| bytes >= HUGE_PAGE) {
        // SAFETY: the pages lie within the memory, and the advice changes none of it. It may be refused.
        unsafe { libc::madvise(start.add(skipped).cast(), bytes - bytes % HUGE_PAGE, libc::MADV_HUGEPAGE) };
    }
}

/// Maps memory at this address if nothing is there yet, for `munmap` to free. An old kernel may put it elsewhere.
pub fn map_at(start: usize, size: usize) -> Option<*mut c_void> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: this kind of mapping replaces none.
    let made =
        unsafe { libc::mmap(start as *mut c_void, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    (made != libc::MAP_FAILED).then_some(made)
}

/// The addresses of the calling thread's stack.
pub fn stack_of_this_thread() -> Option<Range<usize>> {
    let (mut attributes, mut start, mut size) = (MaybeUninit::uninit(), null_mut(), 0);
    // SAFETY: the attributes are read only if they were filled in, and are destroyed once.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    Some(start as usize..start as usize + size)
}

pub(crate) fn is_main_thread() -> bool {
    // SAFETY: both calls only name a thread.
    unsafe { libc::gettid() == libc::getpid() }
}

/// The calling thread's `errno`.
pub(crate) fn errno() -> *mut c_int {
    // SAFETY: it has no preconditions.
    unsafe { libc::__errno_location() }
}

/// As `aligned_alloc`, for any alignment and size.
pub(crate) fn allocate_aligned(alignment: usize, size: usize) -> *mut c_void {
    // SAFETY: any alignment and size may be asked for.
    unsafe { libc::memalign(alignment, size) }
}

/// The bytes in a block, which may be more than were asked for.
///
/// # Safety
///
/// The pointer must be a live allocation of the C library's.
pub(crate) unsafe fn usable_size(block: *mut c_void) -> usize {
    // SAFETY: the caller's promise.
    unsafe { libc::malloc_usable_size(block) }
}
