//! Brings a message's bytes home before MPI sends or receives them. Host code calls these before MPI's own.
//!
//! The library is asked for each type's extent, by name, so that any implementation serves.

use std::ffi::{CStr, c_int, c_void};
use std::sync::LazyLock;

use kc_runtime::Run;
use kc_runtime::process::{Patience, with_run};

/// `MPI_Type_get_extent` and its `true` kin. A handle that is an `int` travels in the same register.
type Extent = unsafe extern "C" fn(datatype: u64, lower_bound: &mut isize, extent: &mut isize) -> c_int;

/// The offsets from a buffer that so many elements of a type lie within.
fn span(count: c_int, datatype: u64) -> Option<[isize; 2]> {
    static FUNCTIONS: LazyLock<[Option<Extent>; 2]> = LazyLock::new(|| {
        // SAFETY: MPI gives these names this signature.
        let find = |name: &CStr| unsafe {
            std::mem::transmute::<*mut c_void, Option<Extent>>(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()))
        };
        [c"PMPI_Type_get_extent", c"PMPI_Type_get_true_extent"].map(find)
    });
    if count <= 0 {
        return Some([0, 0]);
    }
    let [nominal, real] = FUNCTIONS.map(|function| {
        let (mut lower, mut extent) = (0, 0);
        // SAFETY: the program is about to give MPI the same type.
        (unsafe { function?(datatype, &mut lower, &mut extent) } == 0).then_some((lower, extent))
    });
    let ((_, stride), (lower, length)) = nominal.zip(real)?;
    let last = stride.checked_mul(count as isize - 1)?;
    Some([lower.checked_add(last.min(0))?, lower.checked_add(length)?.checked_add(last.max(0))?])
}

/// `request` is null unless the call returns before the message has travelled.
#[unsafe(no_mangle)]
extern "C" fn kc_mpi_message(
    buffer: usize,
    count: c_int,
    datatype: u64,
    writes: u32,
    request: usize,
    handle_bytes: u32,
) {
    let range = span(count, datatype).map(|offsets| offsets.map(|offset| buffer.wrapping_add_signed(offset)));
    with_run(Patience::Full, |run| match range {
        Some([start, end]) if start <= end => {
            let ticket = (request != 0).then_some(request..request + handle_bytes as usize);
            run.lend(start..end, writes != 0, ticket)
        }
        _ => run.synchronize(),
    });
}

/// A request that was not announced may be for any memory.
#[unsafe(no_mangle)]
extern "C" fn kc_mpi_complete(requests: usize, count: c_int) {
    let all_known = |run: &mut Run| run.end_loans(requests, count.max(0) as usize);
    with_run(Patience::Full, |run| if all_known(run) { Ok(()) } else { run.synchronize() });
}
