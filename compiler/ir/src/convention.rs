//! How structs cross a call.
//!
//! In the IR a struct is always an address: a callee copies a parameter from it, and writes a result to it.
//! These notes let machine code pass the bytes themselves, as section 3.2.3 of the System V x86-64 ABI asks.

use std::fmt;

use smallvec::SmallVec;

use crate::{Scalar, Type};

/// A pointer among a call's arguments that stands for a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ByValue {
    /// Which argument.
    pub position: u32,
    /// Whether the callee writes it, as its result.
    pub is_result: bool,
    /// In bytes.
    pub size: u64,
    /// A power of two.
    pub align: u32,
    /// `i64` or `f64` for each 8 bytes, if it can travel in registers.
    pub registers: SmallVec<[Type; 2]>,
}

impl ByValue {
    /// Whether it can never travel in registers.
    pub fn is_in_memory(&self) -> bool {
        self.registers.is_empty() && self.size > 0
    }

    /// Whether it makes sense for a call with these arguments.
    pub(crate) fn suits(&self, arguments: &[Type]) -> bool {
        arguments.get(self.position as usize) == Some(&Type::PTR)
            && self.align.is_power_of_two()
            && (!self.is_result || self.position == 0)
            && (self.registers.is_empty() || self.size <= 16)
            && self.registers.len() as u64 <= self.size.div_ceil(8)
            && self
                .registers
                .iter()
                .all(|ty| !ty.is_vector() && matches!(ty.scalar, Scalar::I64 | Scalar::F64))
    }
}

/// As the text form has it, after a space.
impl fmt::Display for ByValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = if self.is_result { "gives" } else { "takes" };
        write!(out, " {word} {} size {} align {}", self.position, self.size, self.align)?;
        self.registers.iter().try_for_each(|ty| write!(out, " {ty}"))
    }
}
