//! How much source kc takes. Past a limit it stops with a coded error.

/// How deeply expressions, statements and declarations may nest.
pub const MAX_NESTING: u32 = 1024;

/// How deeply `#include`s may nest.
pub const MAX_INCLUDE_DEPTH: usize = 200;

/// How deeply macro calls may nest inside one another's arguments, and parentheses in an `#if`.
pub const MAX_MACRO_DEPTH: u32 = 256;

/// How many tokens macros and includes may produce in one file, counting those that are expanded further.
pub const MAX_TOKENS: usize = 1 << 24;

/// How many errors are reported before the rest are left out.
pub const MAX_ERRORS: usize = 100;

/// Runs one step of a recursion over the source, on a new stack if this one is running out.
///
/// `depth` counts the steps around it. Asking how much stack is left is slow the first time, so ordinary programs
/// never do.
#[inline(always)]
pub fn with_stack<T>(depth: u32, step: impl FnOnce() -> T) -> T {
    const STEPS_BETWEEN_CHECKS: u32 = 32;
    if depth > 0 && depth.is_multiple_of(STEPS_BETWEEN_CHECKS) { with_checked_stack(step) } else { step() }
}

#[cold]
#[inline(never)]
fn with_checked_stack<T>(step: impl FnOnce() -> T) -> T {
    const BYTES_BETWEEN_CHECKS: usize = 1 << 20;
    stacker::maybe_grow(BYTES_BETWEEN_CHECKS, 8 * BYTES_BETWEEN_CHECKS, step)
}
