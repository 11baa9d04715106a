//! What keeps a loop sequential. Instructions and values are those of its region.

use kc_ir::{Inst, Value};

use crate::dependence::Conflict;

/// Why a loop was not proved parallel.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// It passes one of the limits on the work of the analysis.
    TooLarge,
    /// It does something whose order shows, such as a call or a volatile access.
    Effect(Inst),
    /// It has a counted test, and also leaves at this branch.
    EarlyExit(Inst),
    /// No test of it counts iterations; this is one of them, if it has any.
    Uncounted(Option<Inst>),
    /// A variable passes from one iteration to the next.
    Recurrence(Recurrence),
    /// An access that a reduction's own test guards, and that may be invalid without it.
    Speculation(Inst),
    /// An access without known bounds to a variable-length array that the loop declares.
    Unbounded(Inst),
    /// Two iterations may touch the same bytes.
    Conflict(Conflict),
}

/// A carried variable that is neither a counter nor a reduction.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence {
    /// Its parameter of the loop's header.
    pub variable: Value,
    pub flaw: Flaw,
}

/// How a carried variable falls short of a reduction.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    /// This instruction needs its running value.
    Observed(Inst),
    /// It is updated by two operations that do not commute.
    Mixed(Inst, Inst),
    /// This floating-point update may not be reordered.
    Strict(Inst),
    /// This comparison lets a NaN restart the search, and the loop cannot be run again if one does.
    TakesNan(Inst),
    /// Some path gives it a value that no reduction would.
    Reassigned,
}
