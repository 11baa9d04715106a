//! Bounds that keep checking quick on any input. Past one, the error is [`LIMIT`](crate::codes::LIMIT).

/// How deep template instances, and `constexpr` calls, may nest.
pub const DEPTH: u32 = 256;
/// How many template instances a file may have.
pub const INSTANCES: usize = 50_000;
/// How many statements constant evaluation may run for one file.
pub const STEPS: u64 = 5_000_000;
/// The size in bytes that every type stays below.
pub const TYPE_BYTES: u64 = 1 << 47;
/// The size in bytes of a static object that does not start as all zeros.
pub const INITIAL_BYTES: u64 = 1 << 28;
/// How many values a `first ... last` range may cover.
pub const RANGE: u64 = 1 << 20;
/// How many operations and operands the checked tree may hold. A statement has about ten.
pub const NODES: usize = 8_000_000;
