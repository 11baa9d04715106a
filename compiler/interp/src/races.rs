//! Finds data races, and reads of shared memory that nothing has written.
//!
//! Memory has a shadow that remembers each cell's last write and two of its reads. One clock ticks
//! at every synchronisation, and a thread knows up to what time the accesses of others are ordered
//! before its own: those of its group by barriers, and those of its neighbours by warp barriers.
//!
//! No correct kernel should be stopped, so these are not reported:
//! - an atomic or volatile access against another, or as a write against a plain read (the first
//!   read of a compare-and-swap loop);
//! - a write that stores what is there already (many threads setting one flag);
//! - whatever came before a fence, once the thread has made an atomic or volatile access after it;
//! - races in memory beyond the first [`MAX_CELLS`] cells that a launch touches, shared memory aside.

use kc_diagnostics::Diagnostic;
use kc_ir::{AtomicOp, Module, Opcode};
use rustc_hash::FxHashMap;

use crate::access::{Access, Place};
use crate::grid::Grid;
use crate::memory::Kind;
use crate::nest::coordinates;
use crate::stop::Outcome;
use crate::{Interpreter, Stop, codes};

const PAGE_BYTES: u64 = 1024;
const MAX_CELL_BYTES: u64 = 16;
/// Bounds the shadow to about 400 MB.
const MAX_CELLS: usize = 1 << 23;
/// Every warp and subgroup lies within an aligned run of this many threads.
const NEIGHBOURS: usize = 64;

/// What may race.
#[derive(Clone, Copy)]
pub(crate) enum Threads {
    Grid(Grid),
    /// Those of a nest with these trip counts. Each is a group of one thread.
    Iterations([u32; 3]),
}

impl Threads {
    fn describe(&self, number: u32) -> String {
        match *self {
            Threads::Grid(grid) => grid.describe(number.into()),
            Threads::Iterations(counts) => format!("iteration {:?}", coordinates(number.into(), counts)),
        }
    }
}

#[derive(Clone, Copy)]
struct Record {
    /// Its number in the whole launch.
    thread: u32,
    time: std::num::NonZeroU32,
    place: Place,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Option<Record>,
    /// The latest read, and an earlier one that is not ordered before it.
    reads: [Option<Record>; 2],
}

/// The shadow of [`PAGE_BYTES`] bytes, in cells as large as the accesses so far allow.
type Page = Vec<Cell>;

/// Which accesses are ordered before a thread's next.
#[derive(Clone, Default)]
struct Knowledge {
    /// All before this time.
    horizon: u32,
    /// Each neighbour's before this time. Empty until the thread has passed a warp barrier.
    neighbours: Vec<u32>,
}

struct Clock {
    now: u32,
    group_start: u32,
    last_barrier: u32,
    last_fence: u32,
    /// The number of the group's first thread in the whole launch.
    first: u64,
    /// The running thread, within the group.
    current: usize,
    knowledge: Vec<Knowledge>,
}

impl Clock {
    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    /// A record of an access by the running thread, unless the numbers have outgrown it.
    fn record(&self, place: Place) -> Option<Record> {
        let thread = u32::try_from(self.first + self.current as u64).ok().filter(|_| self.now < u32::MAX)?;
        Some(Record { thread, time: self.now.try_into().ok()?, place })
    }

    fn is_in_group(&self, record: &Record) -> bool {
        record.time.get() >= self.group_start
    }

    /// Whether nothing orders an earlier access before the running thread's next.
    fn is_concurrent(&self, record: &Record) -> bool {
        let (known, time) = (&self.knowledge[self.current], record.time.get());
        let other = u64::from(record.thread).wrapping_sub(self.first) as usize;
        let is_heard_of = || {
            other / NEIGHBOURS == self.current / NEIGHBOURS
                && known.neighbours.get(other % NEIGHBOURS).is_some_and(|&until| time < until)
        };
        let is_ordered =
            self.is_in_group(record) && (time < self.last_barrier || other == self.current || is_heard_of());
        !is_ordered && time >= known.horizon
    }
}

pub(crate) struct Races {
    threads: Threads,
    clock: Clock,
    pages: FxHashMap<u64, Page>,
    cell_count: usize,
    /// The first read of unwritten shared memory since the last barrier. It waits, because a write
    /// that comes too late makes it a race, which is the better message.
    uninitialised: Option<(Access, u32)>,
}

/// An access as the detector sees it.
#[derive(Clone, Copy)]
struct Visit {
    record: Record,
    writes: bool,
    changes_nothing: bool,
    is_atomic: bool,
    is_shared: bool,
}

/// An earlier access that races with this one, and whether it wrote.
type Rival = (Record, bool);

impl Races {
    pub fn new(threads: Threads) -> Races {
        let size = match threads {
            Threads::Grid(grid) => grid.group_size() as usize,
            Threads::Iterations(_) => 1,
        };
        let knowledge = vec![Knowledge::default(); size];
        let clock =
            Clock { now: 0, group_start: 0, last_barrier: 0, last_fence: 0, first: 0, current: 0, knowledge };
        Races { threads, clock, pages: FxHashMap::default(), cell_count: 0, uninitialised: None }
    }

    pub fn start_group(&mut self, group: u64) {
        self.clock.group_start = self.clock.tick();
        self.clock.first = group.saturating_mul(self.clock.knowledge.len() as u64);
        self.clock.knowledge.fill(Knowledge::default());
    }

    pub fn switch_to(&mut self, thread: usize) {
        self.clock.current = thread;
    }

    pub fn fence(&mut self) {
        self.clock.last_fence = self.clock.tick();
    }

    pub fn barrier(&mut self) {
        self.clock.last_barrier = self.clock.tick();
        let horizon = self.clock.knowledge.iter().map(|known| known.horizon).max().unwrap_or(0);
        self.clock.knowledge.iter_mut().for_each(|known| known.horizon = horizon);
    }

    /// A barrier among some neighbouring threads of the group.
    pub fn synchronize(&mut self, threads: impl Iterator<Item = usize> + Clone) {
        let now = self.clock.tick();
        let mut all = Knowledge { horizon: 0, neighbours: vec![0; NEIGHBOURS] };
        for thread in threads.clone() {
            let known = &self.clock.knowledge[thread];
            all.horizon = all.horizon.max(known.horizon);
            all.neighbours.iter_mut().zip(&known.neighbours).for_each(|(all, &own)| *all = own.max(*all));
            all.neighbours[thread % NEIGHBOURS] = now;
        }
        threads.for_each(|thread| self.clock.knowledge[thread].clone_from(&all));
    }

    /// Enters an access in the shadow, and says whether this group had written any of its bytes.
    fn visit(&mut self, module: &Module, access: Access, visit: Visit) -> Result<bool, Rival> {
        let (mut start, end) = (access.address, access.address + access.length);
        let cell_bytes = 1 << (start | end | MAX_CELL_BYTES).trailing_zeros();
        let mut was_written = false;
        while start < end {
            let (number, offset) = (start / PAGE_BYTES, start % PAGE_BYTES);
            let length = (end - start).min(PAGE_BYTES - offset);
            start += length;
            if self.cell_count > MAX_CELLS && !visit.is_shared && !self.pages.contains_key(&number) {
                continue;
            }
            let page = self.pages.entry(number).or_default();
            self.cell_count += refine(page, (PAGE_BYTES / cell_bytes) as usize);
            let scale = |bytes: u64| bytes as usize * page.len() / PAGE_BYTES as usize;
            let cells = scale(offset)..scale(offset + length);
            for cell in &mut page[cells] {
                was_written |= cell.write.is_some_and(|write| self.clock.is_in_group(&write));
                cell.visit(module, &self.clock, visit)?;
            }
        }
        Ok(was_written)
    }
}

/// Splits a page into at least `count` cells, and says how many it gained.
fn refine(page: &mut Page, count: usize) -> usize {
    let old = page.len();
    if old < count {
        *page = (0..count).map(|index| page.get(index * old / count).copied().unwrap_or_default()).collect();
    }
    page.len() - old
}

impl Cell {
    fn visit(&mut self, module: &Module, clock: &Clock, visit: Visit) -> Result<(), Rival> {
        // Each group has shared memory of its own.
        let concurrent = |record: Option<Record>| {
            record.filter(|record| {
                clock.is_concurrent(record) && (!visit.is_shared || clock.is_in_group(record))
            })
        };
        if let Some(write) = concurrent(self.write) {
            let is_allowed = match visit.writes && !visit.is_atomic {
                true => visit.changes_nothing,
                false => write.place.is_atomic_or_volatile(module),
            };
            if !is_allowed {
                return Err((write, true));
            }
        }
        if !visit.writes {
            // A read by an earlier group stays concurrent with all that follows, so it is the one to keep.
            let has_lasting = concurrent(self.reads[1]).is_some_and(|read| !clock.is_in_group(&read));
            let earlier = concurrent(self.reads[0]).filter(|_| !has_lasting).or(self.reads[1]);
            self.reads = [Some(visit.record), earlier];
            return Ok(());
        }
        let rival = self
            .reads
            .into_iter()
            .find_map(concurrent)
            .filter(|_| !visit.is_atomic && !visit.changes_nothing);
        self.write = Some(visit.record);
        rival.map_or(Ok(()), |read| Err((read, false)))
    }
}

impl Interpreter<'_> {
    pub(crate) fn check_races(&mut self, access: Access, changes_nothing: bool) -> Outcome {
        let (module, place) = (self.module, access.place);
        let Some(races) = &mut self.races else { return Ok(()) };
        let Some(record) = races.clock.record(place) else { return Ok(()) };
        let is_atomic = place.is_atomic_or_volatile(module);
        let is_shared = self.memory.object(access.address).kind == Kind::Shared;
        if is_atomic {
            races.clock.knowledge[races.clock.current].horizon = races.clock.last_fence;
        }
        match races.visit(
            module,
            access,
            Visit { record, writes: access.writes, changes_nothing, is_atomic, is_shared },
        ) {
            Ok(false) if is_shared && (!access.writes || uses_old_value(module, place)) => {
                races.uninitialised.get_or_insert((access, record.thread));
                Ok(())
            }
            Ok(_) => Ok(()),
            Err((rival, wrote)) => {
                races.uninitialised = None;
                let [one, other] = [record, rival].map(|record| races.threads.describe(record.thread));
                let verb = |writes| if writes { "writes" } else { "reads" };
                let (one, other) =
                    (format!("{one} {}", verb(access.writes)), format!("{other} {}", verb(wrote)));
                let message = format!("data race: {one} {}, which {other}", self.describe_target(access));
                let error = Diagnostic::error(codes::DATA_RACE, place.span(module), message)
                    .with_caption(one + " here");
                Err(error.with_label(rival.place.span(module), other + " here").into())
            }
        }
    }

    /// A read of unwritten shared memory comes before whatever happened after it.
    pub(crate) fn with_uninitialised_reads(&mut self, outcome: Outcome) -> Outcome {
        let Some(races) = &mut self.races else { return outcome };
        let Some((access, thread)) = races.uninitialised.take() else { return outcome };
        let who = races.threads.describe(thread);
        let message =
            format!("read of uninitialised shared memory: {who} reads {}", self.describe_target(access));
        Err(Stop::fault(codes::UNINITIALISED_SHARED, message).at(access.place.span(self.module)))
    }
}

fn uses_old_value(module: &Module, write: Place) -> bool {
    let data = write.data(module);
    data.op == Opcode::CompareExchange || data.op == Opcode::Atomic && data.imm != AtomicOp::Exchange as u32
}
