//! The writes that lie before each point of a function, for a walk down the dominator tree.
//!
//! Each point has a chain of events that leads back to the entry. Where paths meet, one event sums up
//! all that any of them wrote since the immediate dominator. Two loads from one address give the same
//! value if the latest event that may have changed it is the same for both.

use kc_ir::{Block, Effects, Function, Inst, SecondaryMap, Value};

use super::alias::{Access, Aliases, Location, Written};
use super::flow::Flow;

/// How many events a search passes before it gives up, which keeps the cost linear.
const SEARCH_LIMIT: usize = 64;

/// An event's number. 0 is the function's entry.
pub type EventId = u32;

enum Event {
    /// A write to one place, with the value if it is a plain store.
    Write(Location, Option<Value>),
    Summary(Written),
}

pub struct History {
    /// Each event with the one before it.
    events: Vec<(Event, EventId)>,
    at_end: SecondaryMap<Block, EventId>,
    since_dominator: SecondaryMap<Block, Written>,
    latest: EventId,
}

impl History {
    pub fn new(func: &Function, flow: &Flow, aliases: &Aliases<'_>) -> History {
        History {
            events: vec![(Event::Summary(Written::default()), 0)],
            at_end: kc_ir::filled_map(func.blocks.len()),
            since_dominator: written_since_dominator(func, flow, aliases),
            latest: 0,
        }
    }

    /// Moves to the start of a block whose immediate dominator was left already.
    pub fn enter(&mut self, block: Block, dominator: Option<Block>) {
        self.latest = dominator.map_or(0, |above| self.at_end[above]);
        if !self.since_dominator[block].is_empty() {
            self.push(Event::Summary(self.since_dominator[block]));
        }
    }

    pub fn leave(&mut self, block: Block) {
        self.at_end[block] = self.latest;
    }

    /// Moves past an instruction with these operands.
    pub fn record(&mut self, access: Access, args: &[Value]) {
        match access {
            Access::None | Access::Load(_) => {}
            Access::Store(location) => self.push(Event::Write(location, Some(args[1]))),
            Access::Update(location) => self.push(Event::Write(location, None)),
            Access::Opaque => self.push(Event::Summary(access.written())),
        }
    }

    fn push(&mut self, event: Event) {
        self.events.push((event, self.latest));
        self.latest = self.events.len() as EventId - 1;
    }

    /// An event since which a location has not changed, and its value if that event stored all of it.
    pub fn last_change(&self, location: &Location) -> (EventId, Option<Value>) {
        let mut at = self.latest;
        for _ in 0..SEARCH_LIMIT {
            match &self.events[at as usize] {
                (Event::Write(place, value), _) if place.may_overlap(location) => {
                    return (at, value.filter(|_| place.is_same(location)));
                }
                (Event::Summary(written), _) if at == 0 || written.may_change(location) => break,
                (_, before) => at = *before,
            }
        }
        (at, None)
    }
}

/// What a block's own instructions write.
pub fn written_by(func: &Function, aliases: &Aliases<'_>, block: Block) -> Written {
    let mut written = Written::default();
    let writes = |inst: &&Inst| func.insts[**inst].effects().contains(Effects::WRITES);
    func.blocks[block]
        .insts
        .iter()
        .filter(writes)
        .for_each(|&inst| written |= aliases.access(func, inst).written());
    written
}

/// For each block, what may be written between the end of its immediate dominator and its start.
fn written_since_dominator(
    func: &Function,
    flow: &Flow,
    aliases: &Aliases<'_>,
) -> SecondaryMap<Block, Written> {
    let (cfg, dominators) = (flow.cfg(func), flow.dominators(func));
    if cfg.order().iter().all(|&block| cfg.predecessors(block).len() < 2) {
        return SecondaryMap::new();
    }
    let mut within = kc_ir::filled_map(func.blocks.len());
    for &block in cfg.order() {
        within[block] = written_by(func, aliases, block);
    }
    let mut since = kc_ir::filled_map::<Block, Written>(func.blocks.len());
    let mut visited = kc_ir::filled_map::<Block, u32>(func.blocks.len());
    let (mut visit, mut changed) = (0, true);
    while std::mem::take(&mut changed) {
        for &join in cfg.order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            visit += 1;
            let (top, mut written) = (dominators.parent(join), since[join]);
            for &(from, _) in cfg.predecessors(join) {
                let upwards = std::iter::successors(Some(from), |&block| dominators.parent(block));
                for block in upwards.take_while(|&block| Some(block) != top) {
                    if std::mem::replace(&mut visited[block], visit) == visit {
                        break;
                    }
                    written |= within[block];
                    written |= since[block];
                }
            }
            changed |= std::mem::replace(&mut since[join], written) != written;
        }
    }
    since
}
