//! What was uploaded for one launch, kept while other threads may be writing among its elements.
//!
//! A footprint is one range of addresses, and the gaps between a strided nest's elements may be another
//! thread's. So only the bytes that the launch changed may be written back.

use std::ops::Range;

use rangemap::RangeSet;

use super::objects::intersect;

/// Copies of host memory, each with the address that it came from.
#[derive(Default)]
pub(super) struct Originals(Vec<(usize, Vec<u8>)>);

impl Originals {
    /// Copies a range, and gives the addresses of the copy, which is what must be uploaded.
    ///
    /// # Safety
    ///
    /// The range must be readable.
    pub unsafe fn keep(&mut self, range: &Range<usize>) -> Range<usize> {
        let mut copy = vec![0; range.len()];
        // SAFETY: the caller's promise. A byte that changes meanwhile is one that the launch does not use.
        unsafe { copy.as_mut_ptr().copy_from_nonoverlapping(range.start as *const u8, range.len()) };
        let (_, copy) = self.0.push_mut((range.start, copy));
        copy.as_ptr() as usize..copy.as_ptr() as usize + copy.len()
    }

    /// Stores at `start` those of these downloaded bytes that differ from their originals, or have none.
    ///
    /// # Safety
    ///
    /// The memory there must be writable.
    pub unsafe fn merge(&self, start: usize, bytes: &[u8]) {
        let (whole, mut compared) = (start..start + bytes.len(), RangeSet::new());
        // SAFETY: the caller's promise.
        let store = |address: usize| unsafe { (address as *mut u8).write(bytes[address - start]) };
        for (from, original) in &self.0 {
            let common = intersect(&whole, &(*from..from + original.len()));
            common
                .clone()
                .filter(|address| bytes[address - start] != original[address - from])
                .for_each(store);
            compared.extend((!common.is_empty()).then_some(common));
        }
        compared.gaps(&whole).flatten().for_each(store);
    }
}
