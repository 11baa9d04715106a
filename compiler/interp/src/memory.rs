//! Objects and their addresses.
//!
//! An address is a plain number, so it survives memory and integer casts. Each object lies in the
//! middle of its own 128 GiB of address space, and an address up to 64 GiB away still names it: an
//! overrun is never taken for an access to a neighbour. The regions in use are scattered, so that a
//! wilder address is unlikely to meet one. Every address is below 2^61.

use std::collections::VecDeque;

use kc_ir::{FuncId, Name};

use crate::Stream;

const REGION_BITS: u32 = 37;
const MIDDLE: u64 = 1 << (REGION_BITS - 1);
const MAX_OBJECTS: u64 = 1 << 24;

/// Turns an object's number into its region's, modulo `MAX_OBJECTS`.
const SCATTER: u64 = 0x9e_3779;
const GATHER: u64 = 0xb3_82c9;
const _: () = assert!(SCATTER * GATHER % MAX_OBJECTS == 1);

/// A freed object's address is not given out again until so many more have been freed.
const QUARANTINE: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// What null points to.
    Nothing,
    /// The caller's.
    Buffer,
    Global,
    Constant,
    Shared,
    Heap,
    /// A variable of host code.
    Stack,
    /// A variable of one thread or iteration of a kernel.
    Private,
    Function(FuncId),
    Stream(Stream),
    /// A variable that is defined outside the module.
    Missing,
    Freed,
}

#[derive(Debug)]
pub(crate) struct Object {
    pub kind: Kind,
    pub name: Option<Name>,
    pub address: u64,
    pub bytes: Vec<u8>,
}

impl Object {
    #[inline(always)]
    pub fn offset_of(&self, address: u64) -> i64 {
        address.wrapping_sub(self.address) as i64
    }

    /// Where these bytes lie in the object, if they all do.
    #[inline(always)]
    pub fn range(&self, address: u64, length: u64) -> Option<std::ops::Range<usize>> {
        let start = address.wrapping_sub(self.address);
        let end = start.checked_add(length).filter(|&end| end <= self.bytes.len() as u64)?;
        Some(start as usize..end as usize)
    }
}

pub(crate) struct Memory {
    objects: Vec<Object>,
    freed: VecDeque<usize>,
}

/// So many zeros, if there is room. The system maps large ones only as they are touched.
pub(crate) fn zeros(size: u64) -> Option<Vec<u8>> {
    bytemuck::try_zeroed_vec(usize::try_from(size).ok().filter(|_| size < MIDDLE)?).ok()
}

impl Memory {
    pub fn new() -> Memory {
        let nothing = Object { kind: Kind::Nothing, name: None, address: 0, bytes: Vec::new() };
        Memory { objects: vec![nothing], freed: VecDeque::new() }
    }

    /// The new object's address, which suits any alignment, unless there are too many.
    pub fn add(&mut self, kind: Kind, name: Option<Name>, bytes: Vec<u8>) -> Option<u64> {
        let recycled = if self.freed.len() > QUARANTINE { self.freed.pop_front() } else { None };
        let number =
            Some(recycled.unwrap_or(self.objects.len()) as u64).filter(|&number| number < MAX_OBJECTS)?;
        let address = (number * SCATTER % MAX_OBJECTS) << REGION_BITS | MIDDLE;
        let object = Object { kind, name, address, bytes };
        match recycled {
            Some(index) => self.objects[index] = object,
            None => self.objects.push(object),
        }
        Some(address)
    }

    /// Ends the life of the object at an address, and gives its bytes.
    pub fn free(&mut self, address: u64) -> Vec<u8> {
        let index = self.index_of(address);
        self.freed.push_back(index);
        self.objects[index].kind = Kind::Freed;
        std::mem::take(&mut self.objects[index].bytes)
    }

    #[inline(always)]
    fn index_of(&self, address: u64) -> usize {
        let index = ((address >> REGION_BITS) * GATHER % MAX_OBJECTS) as usize;
        if index < self.objects.len() { index } else { 0 }
    }

    /// The object that an address was derived from.
    #[inline(always)]
    pub fn object(&self, address: u64) -> &Object {
        &self.objects[self.index_of(address)]
    }

    #[inline(always)]
    pub fn object_mut(&mut self, address: u64) -> &mut Object {
        let index = self.index_of(address);
        &mut self.objects[index]
    }

    /// Whether an address is null, or was derived from null.
    pub fn is_near_null(address: u64) -> bool {
        (address as i64).unsigned_abs() < MIDDLE
    }
}
