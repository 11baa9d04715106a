//! Puts a kernel's meetings in one order that every thread can follow.
//!
//! A *scope* is the whole kernel, or the body of a loop that holds a meeting. It is a sequence of *stages*:
//! each has some of the kernel's blocks, then perhaps a barrier, then perhaps inner scopes. A block goes in
//! the earliest stage that comes after every way to it, so meetings on different branches share a barrier.
//! Warps finish all that they can do before a barrier for the whole block lets anyone through.

use std::collections::BTreeMap;

use kc_diagnostics::Diagnostic;
use kc_ir::{Block, Function, Inst, Loop, Opcode, SecondaryMap, Value};

use crate::codes;
use crate::flow::{Flow, meeting_of};
use crate::uniform::{Counter, Uniform};

/// Orders the stages of a scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level {
    /// How many of the block's barriers come before.
    barriers: u32,
    /// How many meetings of warps have come since the last of those.
    warp_meetings: u32,
}

impl Level {
    /// The stage whose end a thread at this level waits for, and the one where it goes on.
    fn meet(self, whole_block: bool) -> (Level, Level) {
        if whole_block {
            (
                Level { warp_meetings: u32::MAX, ..self },
                Level { barriers: self.barriers + 1, warp_meetings: 0 },
            )
        } else {
            (self, Level { warp_meetings: self.warp_meetings + 1, ..self })
        }
    }
}

/// A stage of a scope.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub scope: usize,
    pub level: Level,
}

#[derive(Default)]
pub(crate) struct Stage {
    /// The meetings that this stage's barrier stands for, each with its block.
    pub waiting: Vec<(Block, Inst)>,
    /// The scopes that follow the barrier.
    pub inner: Vec<usize>,
}

pub(crate) struct Scope {
    pub header: Block,
    pub stages: BTreeMap<Level, Stage>,
    pub trips: Option<Trips>,
    /// Where threads go on once the loop is done. Unused for the whole kernel.
    after: Place,
}

/// A loop whose header's test any thread can repeat. The header then has the first stage to itself.
pub(crate) struct Trips {
    pub counters: Vec<Counter>,
    pub condition: Value,
    /// The value of the condition that keeps the loop going.
    pub stays_if: bool,
    /// Where the test leads otherwise.
    pub exit: Block,
}

pub(crate) struct Schedule {
    /// The whole kernel comes first, and each loop after the one around it.
    pub scopes: Vec<Scope>,
    pub places: SecondaryMap<Block, Place>,
}

impl Schedule {
    pub fn new(func: &Function, flow: &Flow) -> Result<Schedule, Diagnostic> {
        let whole =
            Scope { header: func.entry(), stages: BTreeMap::new(), trips: None, after: Place::default() };
        let mut schedule = Schedule { scopes: vec![whole], places: SecondaryMap::new() };
        let (mut uniform, will_meet) = (Uniform::default(), flow.blocks_that_will_meet(func));
        let mut scope_of = SecondaryMap::<Loop, usize>::new();
        // Where a thread that leaves each block may go on.
        let mut onward = SecondaryMap::<Block, Place>::new();

        for &block in flow.loops.order() {
            let innermost = flow.loops.innermost(block);
            if let Some(id) = innermost.filter(|&id| flow.loops[id].header == block) {
                scope_of[id] = flow.loops[id].parent.map_or(0, |parent| scope_of[parent]);
            }
            let scope = innermost.map_or(0, |id| scope_of[id]);
            let earlier = flow.cfg.predecessors(block).iter().map(|&(from, _)| from);
            let earlier = earlier.filter(|&from| flow.cfg.position(from) < flow.cfg.position(block));
            let level = earlier.clone().map(|from| schedule.level_in(scope, onward[from])).max();
            let mut place = Place { scope, level: level.unwrap_or_default() };
            // A thread that is on its way out finishes at once, even from inside a loop: CUDA lets the
            // others through a barrier only when it has.
            if let Some(first) = earlier.clone().next().map(|from| schedule.places[from])
                && !will_meet.contains(block)
                && earlier.clone().all(|from| schedule.places[from] == first && onward[from] == first)
            {
                place = first;
            }

            onward[block] = place;
            if let Some(id) = flow.meeting_loop_at(block) {
                let trips = known_trips(func, flow, &mut uniform, id);
                let has_test = trips.is_some();
                scope_of[id] = schedule.open_scope(block, place, flow.barrier_loops.contains(id), trips);
                place = Place { scope: scope_of[id], level: Level::default() };
                onward[block] =
                    if has_test { Place { level: place.level.meet(false).1, ..place } } else { place };
            }
            schedule.places[block] = place;
            schedule.stage(place);
            if let Some(meeting) = meeting_of(func, block) {
                let (waits, resumes) = place.level.meet(func.insts[meeting].op != Opcode::WarpSync);
                schedule.stage(Place { level: waits, ..place }).waiting.push((block, meeting));
                onward[block].level = resumes;
            }
        }
        schedule.check_cycles(func, flow)?;
        Ok(schedule)
    }

    fn stage(&mut self, place: Place) -> &mut Stage {
        self.scopes[place.scope].stages.entry(place.level).or_default()
    }

    fn open_scope(
        &mut self,
        header: Block,
        entered: Place,
        has_barrier: bool,
        trips: Option<Trips>,
    ) -> usize {
        let (waits, resumes) = entered.level.meet(has_barrier);
        let scope = self.scopes.len();
        self.stage(Place { level: waits, ..entered }).inner.push(scope);
        self.scopes.push(Scope {
            header,
            stages: BTreeMap::new(),
            trips,
            after: Place { level: resumes, ..entered },
        });
        scope
    }

    /// The level of `scope` at which a thread arrives from a place in it, or in a loop inside it.
    fn level_in(&self, scope: usize, mut place: Place) -> Level {
        while place.scope > scope {
            place = self.scopes[place.scope].after;
        }
        place.level
    }

    /// A cycle that is no natural loop has no scope, so it must lie within one stage.
    fn check_cycles(&self, func: &Function, flow: &Flow) -> Result<(), Diagnostic> {
        for &block in flow.cfg.order().iter().filter(|_| flow.loops.irreducible) {
            let is_tangled = |target: Block| {
                flow.cfg.position(target) <= flow.cfg.position(block)
                    && !flow.dominators.dominates(target, block)
                    && self.places[target] != self.places[block]
            };
            if func.out_edges(block).iter().any(|edge| is_tangled(edge.target)) {
                let span = func.terminator(block).map_or(func.span, |last| func.spans[last]);
                let message = "this loop has several entries, and threads meet in it or on their way in";
                return Err(Diagnostic::error(codes::TANGLED_BARRIER, span, message));
            }
        }
        Ok(())
    }
}

/// Finds whether only a uniform test in a loop's header, or a failed check, ever takes a thread out of it.
fn known_trips(func: &Function, flow: &Flow, uniform: &mut Uniform, id: Loop) -> Option<Trips> {
    let header = flow.loops[id].header;
    let test = func.terminator(header).filter(|&last| func.insts[last].op == Opcode::Branch)?;
    let stays = [0, 1].map(|edge| flow.loops.contains(id, func.edges(test)[edge].target));
    let is_failure =
        |block: Block| func.blocks[block].insts.iter().any(|&inst| func.insts[inst].op == Opcode::Report);
    let mut targets =
        flow.loops.blocks(id)[1..].iter().flat_map(|&block| func.out_edges(block)).map(|edge| edge.target);
    if stays[0] == stays[1] || !targets.all(|target| flow.loops.contains(id, target) || is_failure(target)) {
        return None;
    }
    let (counters, condition) = (uniform.admit(func, flow, id), func.args(test)[0]);
    if uniform.holds(func, flow, condition, header) {
        let exit = func.edges(test)[usize::from(stays[0])].target;
        return Some(Trips { counters, condition, stays_if: stays[0], exit });
    }
    uniform.withdraw(&counters);
    None
}
