//! The objects whose sizes are known, by address.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lessons::{Lesson, Lessons};

/// So many blocks may wait to be sorted, besides two for each that is alive.
const UNSORTED: usize = 1024;

#[derive(Default)]
pub(super) struct Objects {
    /// Each one's end, by its start. No two overlap.
    sorted: BTreeMap<usize, usize>,
    /// The same for blocks of the heap, with whether each is among the sorted. Most are only ever asked
    /// about by their starts, and end before anything needs their order.
    blocks: FxHashMap<usize, (usize, bool)>,
    /// The starts of the blocks that were made since the last sorting, oldest first.
    unsorted: Vec<usize>,
    /// How many of them are alive.
    waiting: usize,
    /// Rises with each change.
    pub version: u64,
}

impl Objects {
    /// Adds an object. Any that it overlaps must have ended without our knowing, and are forgotten.
    pub fn insert(&mut self, range: Range<usize>) {
        self.sort();
        self.place(range);
        self.version += 1;
    }

    /// The same for a block of the heap, which touches no other object.
    pub fn insert_block(&mut self, range: Range<usize>) {
        if self.unsorted.len() > UNSORTED + 2 * self.blocks.len() {
            self.sort();
        }
        match self.blocks.insert(range.start, (range.end, false)) {
            Some((_, true)) => _ = self.sorted.remove(&range.start),
            Some((_, false)) => self.waiting -= 1,
            None => {}
        }
        self.unsorted.push(range.start);
        self.waiting += 1;
        self.version += 1;
    }

    /// Must come between adding a block and searching the objects.
    pub fn sort(&mut self) {
        for at in 0..self.unsorted.len() {
            let start = self.unsorted[at];
            if let Some(&(end, false)) = self.blocks.get(&start) {
                self.place(start..end);
                self.blocks.insert(start, (end, true));
            }
        }
        self.unsorted.clear();
        self.waiting = 0;
    }

    fn place(&mut self, range: Range<usize>) {
        while let Some((&start, _)) =
            self.sorted.range(..range.end).next_back().filter(|&(_, &end)| end > range.start)
        {
            self.sorted.remove(&start);
            self.blocks.remove(&start);
        }
        // An empty object must not displace a neighbour that starts where it does.
        if !range.is_empty() || !self.sorted.contains_key(&range.start) {
            self.sorted.insert(range.start, range.end);
        }
    }

    /// Removes the object that starts here, and returns its range.
    pub fn remove(&mut self, start: usize) -> Option<Range<usize>> {
        let end = match self.blocks.remove(&start) {
            Some((end, false)) => {
                self.waiting -= 1;
                end
            }
            _ => self.sorted.remove(&start)?,
        };
        self.version += 1;
        Some(start..end)
    }

    pub fn count(&self) -> usize {
        self.sorted.len() + self.waiting
    }

    /// The object that an address lies in, or is one past the end of. Null has an empty one.
    pub fn owner(&self, address: usize) -> Option<Range<usize>> {
        debug_assert!(self.unsorted.is_empty());
        if address == 0 {
            return Some(0..0);
        }
        let (&start, &end) = self.sorted.range(..=address).next_back()?;
        (address <= end).then_some(start..end)
    }

    /// The object that an address is one past the end of, even if another starts there.
    pub fn ending_at(&self, address: usize) -> Option<Range<usize>> {
        let (&start, &end) = self.sorted.range(..address).next_back()?;
        (end == address).then_some(start..address)
    }

    /// The addresses around this one that no object owns.
    fn gap_around(&self, address: usize) -> Range<usize> {
        let below = self.sorted.range(..=address).next_back().map_or(0, |(_, &end)| end);
        below + 1..self.sorted.range(address..).next().map_or(usize::MAX, |(&start, _)| start)
    }

    /// All that a pointer may reach.
    #[inline]
    pub fn reach(&mut self, address: usize, lessons: &mut Lessons) -> Option<Range<usize>> {
        lessons.reach(address, self.version, || Some(self.study(address)))
    }

    /// The same, found anew. Where two objects touch it could belong to either, and may reach both.
    pub fn study(&mut self, address: usize) -> Lesson {
        let (version, alone) = (self.version, address..address.saturating_add(1));
        if let Some(&(end, _)) = self.blocks.get(&address) {
            return Lesson { version, addresses: address..end + 1, reach: Some(address..end) };
        }
        self.sort();
        let Some(owner) = self.owner(address) else {
            return Lesson { version, addresses: self.gap_around(address), reach: None };
        };
        let (addresses, reach) = match self.ending_at(owner.start) {
            Some(before) if address == owner.start => (alone, before.start..owner.end),
            _ if address == owner.end => (alone, owner),
            Some(_) => (owner.start + 1..owner.end, owner),
            None => (owner.clone(), owner),
        };
        Lesson { version, addresses, reach: Some(reach) }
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
        assert_eq!(objects.study(140).reach, Some(100..140));
        assert_eq!(objects.study(141).reach, Some(141..150));
        assert_eq!(objects.study(99).reach, None);
        assert_eq!(objects.study(151).reach, None);
    }

    #[test]
    fn a_pointer_between_touching_objects_reaches_both() {
        let mut objects = Objects::default();
        objects.insert(140..150);
        assert_eq!(objects.study(140).reach, Some(140..150));
        objects.insert(100..140);
        assert_eq!(objects.study(141).reach, Some(140..150));
        assert_eq!(objects.study(140).reach, Some(100..150));
    }

    #[test]
    fn a_new_object_replaces_those_it_overlaps() {
        let mut objects = Objects::default();
        objects.insert(100..110);
        objects.insert(120..130);
        assert_eq!(objects.study(101).reach, Some(100..110));
        objects.insert(105..125);
        assert_eq!(objects.study(101).reach, None);
        assert_eq!(objects.study(122).reach, Some(105..125));
    }

    /// Neither the sorting that is put off nor what is remembered may show.
    #[test]
    fn blocks_and_lessons_answer_as_plain_objects_do() {
        let (mut plain, mut quick, mut lessons) = (Objects::default(), Objects::default(), Lessons::NONE);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            // Even places hold blocks, and odd ones a pair of objects that may touch.
            let place = random.usize(1..9);
            let start = 64 * place + if place % 2 == 1 && random.bool() { 16 } else { 0 };
            match random.u8(..8) {
                0 => {
                    let range = start..start + random.choice([0, 5, 16]).unwrap();
                    assert_eq!(quick.remove(start), plain.remove(start));
                    plain.insert(range.clone());
                    if place.is_multiple_of(2) { quick.insert_block(range) } else { quick.insert(range) }
                }
                1 => assert_eq!(quick.remove(start), plain.remove(start)),
                _ => {
                    let address = start + random.choice([0, 0, 0, 1, 5, 16, 40]).unwrap();
                    let reach = quick.reach(address, &mut lessons);
                    assert_eq!((reach, quick.count()), (plain.study(address).reach, plain.count()));
                }
            }
        }
    }
}
