//! How the library's tables are hashed. The build script sorts by this, and kc looks names up by it.

/// Which of `count` buckets holds a key; `count` is a power of two.
pub fn bucket(key: &str, count: usize) -> usize {
    key.bytes().fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) as usize
        & (count - 1)
}
