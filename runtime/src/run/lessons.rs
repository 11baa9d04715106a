//! Remembers which objects pointers reach, since checked code asks about the same few over and over.

use std::ops::Range;

/// How many lessons are found by their address at once, and how many of the latest are searched after that.
const HASHED: usize = 128;
const LATEST: usize = 6;

/// What some addresses may reach, for as long as the objects keep their version.
#[derive(Clone)]
pub(super) struct Lesson {
    pub version: u64,
    pub addresses: Range<usize>,
    pub reach: Option<Range<usize>>,
}

impl Lesson {
    const NONE: Lesson = Lesson { version: 0, addresses: 0..0, reach: None };

    #[inline]
    fn tells_of(&self, address: usize, version: u64) -> bool {
        self.version == version && self.addresses.contains(&address)
    }
}

pub(super) struct Lessons {
    hashed: [Lesson; HASHED],
    /// These serve a pointer that wanders through a large object.
    latest: [Lesson; LATEST],
    next: usize,
}

impl Default for Lessons {
    fn default() -> Lessons {
        Lessons::NONE
    }
}

impl Lessons {
    pub const NONE: Lessons =
        Lessons { hashed: [Lesson::NONE; HASHED], latest: [Lesson::NONE; LATEST], next: 0 };

    /// What an address may reach. Where nothing is remembered, `study` finds out if it can.
    #[inline]
    pub fn reach(
        &mut self,
        address: usize,
        version: u64,
        study: impl FnOnce() -> Option<Lesson>,
    ) -> Option<Range<usize>> {
        // Blocks of the heap are aligned to 16 bytes, and large ones lie alike in their pages.
        let place = ((address >> 4) ^ (address >> 12)) % HASHED;
        if !self.hashed[place].tells_of(address, version) {
            self.learn(place, address, version, study)?;
        }
        self.hashed[place].reach.clone()
    }

    #[inline(never)]
    fn learn(
        &mut self,
        place: usize,
        address: usize,
        version: u64,
        study: impl FnOnce() -> Option<Lesson>,
    ) -> Option<()> {
        self.hashed[place] = match self.latest.iter().find(|it| it.tells_of(address, version)) {
            Some(lesson) => lesson.clone(),
            None => {
                self.next = (self.next + 1) % LATEST;
                self.latest[self.next] = study()?;
                self.latest[self.next].clone()
            }
        };
        Some(())
    }
}
