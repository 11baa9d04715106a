//! Memory that a GPU sees at another address than the host does.
//!
//! A pointer to it is translated when it is a kernel's argument, but not when it lies in memory. So if the program
//! has a kernel that follows such pointers, what goes to the GPU is searched for them, and that kernel is refused
//! once one has been seen. Pinned memory is not looked for, since a struct often holds the host's pointer beside the
//! device's; following one faults the GPU.

use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Displaced {
    /// Whether the program has such a kernel.
    is_watched: bool,
    /// The end of each allocation, by its start.
    ends: BTreeMap<usize, usize>,
    pub has_escaped: bool,
}

impl Displaced {
    pub fn new(is_watched: bool) -> Displaced {
        Displaced { is_watched, ..Displaced::default() }
    }

    pub fn insert(&mut self, start: usize, size: usize) {
        self.ends.extend(self.is_watched.then_some((start, start + size)));
    }

    pub fn remove(&mut self, start: usize) {
        self.ends.remove(&start);
    }

    /// Looks at bytes that the GPU is about to be given.
    ///
    /// # Safety
    ///
    /// The host must be able to read them.
    pub unsafe fn search(&mut self, start: *const u8, size: usize) {
        let Some(((&lowest, _), (_, &highest))) = self.ends.first_key_value().zip(self.ends.last_key_value())
        else {
            return;
        };
        // SAFETY: the caller's promise, and any bits make a word.
        let (_, words, _) = unsafe { std::slice::from_raw_parts(start, size).align_to::<usize>() };
        let is_displaced = |&word: &usize| {
            (lowest..highest).contains(&word)
                && self.ends.range(..=word).next_back().is_some_and(|(_, &end)| word < end)
        };
        self.has_escaped = self.has_escaped || words.iter().any(is_displaced);
    }
}
