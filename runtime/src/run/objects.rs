//! The objects whose sizes are known, by address.

use std::collections::BTreeMap;
use std::ops::Range;

/// Checked host code asks about the same few objects over and over.
const RECENT: usize = 8;

#[derive(Default)]
pub(super) struct Objects {
    /// Each one's end, by its start. No two overlap.
    all: BTreeMap<usize, usize>,
    /// Addresses that certainly belong to one object, which is exactly this range.
    recent: [Range<usize>; RECENT],
    next_recent: usize,
    /// Rises with each change.
    pub version: u64,
}

impl Objects {
    /// Adds an object. Any that it overlaps must have ended without our knowing, and are forgotten.
    pub fn insert(&mut self, range: Range<usize>) {
        while let Some((&start, _)) =
            self.all.range(..range.end).next_back().filter(|&(_, &end)| end > range.start)
        {
            self.all.remove(&start);
        }
        // An empty object must not displace a neighbour that starts where it does.
        if !range.is_empty() || !self.all.contains_key(&range.start) {
            self.all.insert(range.start, range.end);
        }
        self.note_change();
    }

    fn note_change(&mut self) {
        self.recent = Default::default();
        self.version += 1;
    }

    /// Removes the object that starts here, and returns its range.
    pub fn remove(&mut self, start: usize) -> Option<Range<usize>> {
        let end = self.all.remove(&start)?;
        self.note_change();
        Some(start..end)
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The object that an address lies in, or is one past the end of. Null has an empty one.
    pub fn owner(&self, address: usize) -> Option<Range<usize>> {
        if address == 0 {
            return Some(0..0);
        }
        let (&start, &end) = self.all.range(..=address).next_back()?;
        (address <= end).then_some(start..end)
    }

    /// The object that an address is one past the end of, even if another starts there.
    pub fn ending_at(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.all.range(..address).next_back()?;
        (end == address).then_some(start..address)
    }

    /// The addresses around this one that no object owns.
    pub fn gap_around(&self, address: usize) -> Range<usize> {
        let below = self.all.range(..=address).next_back().map_or(0, |(_, &end)| end);
        below + 1..self.all.range(address..).next().map_or(usize::MAX, |(&start, _)| start)
    }

    /// All that a pointer may reach. Where two objects touch it could belong to either, and may reach both.
    pub fn reach(&mut self, address: usize) -> Option<Range<usize>> {
        if let Some(range) = self.recent.iter().find(|range| range.contains(&address)) {
            return Some(range.clone());
        }
        let owner = self.owner(address)?;
        match self.ending_at(owner.start) {
            Some(before) if address == owner.start => return Some(before.start..owner.end),
            Some(_) => {}
            None => {
                self.recent[self.next_recent] = owner.clone();
                self.next_recent = (self.next_recent + 1) % RECENT;
            }
        }
        Some(owner)
    }
}

/// The addresses at these offsets from a pointer.
pub(super) fn offset_range(address: usize, [begin, end]: [i64; 2]) -> Range<usize> {
    address.saturating_add_signed(begin as isize)..address.saturating_add_signed(end as isize)
}

/// The addresses in both ranges. The result may be empty, but never runs backwards.
pub(super) fn intersect(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_past_the_end_belongs_to_its_object() {
        let mut objects = Objects::default();
        objects.insert(100..140);
        objects.insert(141..150);
        assert_eq!(objects.reach(140), Some(100..140));
        assert_eq!(objects.reach(141), Some(141..150));
        assert_eq!(objects.reach(99), None);
        assert_eq!(objects.reach(151), None);
    }

    #[test]
    fn a_pointer_between_touching_objects_reaches_both() {
        let mut objects = Objects::default();
        objects.insert(140..150);
        assert_eq!(objects.reach(140), Some(140..150));
        objects.insert(100..140);
        assert_eq!(objects.reach(141), Some(140..150));
        assert_eq!(objects.reach(140), Some(100..150));
    }

    #[test]
    fn a_new_object_replaces_those_it_overlaps() {
        let mut objects = Objects::default();
        objects.insert(100..110);
        objects.insert(120..130);
        assert_eq!(objects.reach(101), Some(100..110));
        objects.insert(105..125);
        assert_eq!(objects.reach(101), None);
        assert_eq!(objects.reach(122), Some(105..125));
    }
}
