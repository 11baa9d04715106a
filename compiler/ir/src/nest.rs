//! Parallel loop nests, in a form that suits every device.

use cranelift_entity::entity_impl;
use kc_interface::host::Parameter;

use crate::{FuncId, SourceLoopId, Type};

/// A nest of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NestId(u32);
entity_impl!(NestId, "nest");

/// One scalar of a reduction's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accumulator {
    /// Its type.
    pub ty: Type,
    /// The bits that it starts from in each thread.
    pub identity: u64,
}

/// A box of iterations, along up to three axes, that may run in any order and at once.
///
/// The operands of its `launch` are three `i64` trip counts (1 for an unused axis), an `i64` estimate
/// of the operations in one iteration, and a pointer that receives an 8-byte word for each
/// accumulator (null if there is none). Then, for each parameter, comes its value; a pointer is
/// followed by four `i64` byte offsets from it, the start and end of what the accesses flagged
/// [`IN_FOOTPRINT`](crate::Flags::IN_FOOTPRINT) touch, and of what they write.
#[derive(Clone, Debug, PartialEq)]
pub struct Nest {
    /// The outermost loop that it came from.
    pub source: Option<SourceLoopId>,
    /// One iteration: `(i32 index for each axis, accumulators…, parameters…) -> (accumulators…)`.
    ///
    /// Indices count from 0, and axis 0 is the one that best walks memory in order. A thread visits
    /// its iterations in rising order, axis 0 fastest. The body makes no calls, and names no global
    /// but small constant tables. Its slots are private to an iteration.
    pub body: FuncId,
    /// 1 to 3.
    pub axes: u8,
    /// The state of its reductions.
    pub accumulators: Vec<Accumulator>,
    /// `(accumulators…, accumulators…) -> (accumulators…)`: associative, commutative, and one block.
    pub combine: Option<FuncId>,
    /// The parameters that follow the accumulators.
    pub parameters: Vec<Parameter>,
    /// Why it can run on the CPU alone, if so.
    pub cpu_only: Option<String>,
}
