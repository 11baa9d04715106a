//! Changes to tokens. Line breaks and line markers all stay, so the C++ compiler reports the user's own lines.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::tokens::Tokens;

/// Pragmas that only nvcc knows, of which another compiler would warn.
const NVCC_PRAGMAS: [&[u8]; 3] = [b"#pragma unroll", b"#pragma nv_", b"#pragma hd_warning_disable"];

pub(crate) struct Edits {
    erased: Vec<bool>,
    /// What comes before each token, erased or not.
    inserted: BTreeMap<usize, String>,
}

impl Edits {
    pub fn new(tokens: &Tokens<'_>) -> Edits {
        Edits { erased: vec![false; tokens.len()], inserted: BTreeMap::new() }
    }

    pub fn is_erased(&self, at: usize) -> bool {
        self.erased.get(at) == Some(&true)
    }

    pub fn erase(&mut self, range: Range<usize>) {
        self.erased[range].fill(true);
    }

    /// Puts text before a token, and after any that was put there earlier.
    pub fn insert(&mut self, at: usize, text: &str) {
        self.inserted.entry(at).or_default().extend([" ", text, " "]);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.insert(range.start, text);
        self.erase(range);
    }

    pub fn apply(self, tokens: &Tokens<'_>) -> Vec<u8> {
        let mut blanked = tokens.source.to_vec();
        let is_unwanted = |(next, bytes): &&(usize, Range<usize>)| {
            self.is_erased(*next) && self.is_erased(next.wrapping_sub(1))
                || NVCC_PRAGMAS.iter().any(|pragma| tokens.source[bytes.clone()].starts_with(pragma))
        };
        let pragmas = tokens.pragmas.iter().filter(is_unwanted).map(|(_, bytes)| bytes);
        let erased = tokens.all.iter().zip(&self.erased).filter(|(_, erased)| **erased);
        for bytes in erased.map(|(token, _)| &token.bytes).chain(pragmas) {
            blanked[bytes.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        let (mut text, mut done) = (Vec::with_capacity(blanked.len()), 0);
        for (at, inserted) in self.inserted {
            let end = tokens.all.get(at).map_or(blanked.len(), |token| token.bytes.start);
            text.extend(&blanked[std::mem::replace(&mut done, end)..end]);
            text.extend(inserted.bytes());
        }
        text.extend(&blanked[done..]);
        text
    }
}
