//! Leads every thread of a block through every stage of a [`Schedule`].
//!
//! Each thread has a variable, `next`, that names the block that it wants to run next, or none once it has
//! returned. A stage starts by switching on it, and an edge that leaves a stage sets it and goes to the
//! stage's end. There all threads take the barrier, whether or not they asked for it.
//!
//! ```text
//! if (i >= n) return;            next = i >= n ? RETURNED : A;
//! while (varying) {              while (barrier_count(next == A) != 0) {
//!     A;                  =>         if (next == A) { if (varying) { A; next = B; } else next = C; }
//!     barrier;                       barrier;
//!     B;                             if (next == B) { B; next = A; }
//! }                              }
//! C;                             if (next == C) C;
//! ```
//!
//! A loop goes round while any thread wants its header. Asking costs a counting barrier, so where the trip
//! count is uniform the threads ask once, and then all keep count.
//!
//! A thread that skips a stage would carry that stage's values from the trip before, and each would hold a
//! register all round the loop. So every value is made undefined as soon as no thread can want it. Loops
//! must be closed for that: what is used after one leaves it on an edge.

use std::collections::BTreeMap;

use kc_ir::{Block, Builder, Edge, EntitySet, Function, Inst, Opcode, SecondaryMap, Type, Value, ValueDef};
use kc_opt::{Variable, Variables};
use rustc_hash::FxHashMap;

use crate::edit::{Change, replace_uses, rewrite, substitute};
use crate::flow::Homes;
use crate::schedule::{Place, Schedule, Scope, Stage, Trips};
use crate::uniform::recompute;

/// The value of `next` in a thread that has returned. Any other is a block's number plus one.
const RETURNED: i64 = 0;

/// The blocks that are made for a stage.
struct Frame {
    start: Block,
    end: Block,
    /// The blocks of the stage that threads come to from another, each with the variables of its parameters.
    entries: BTreeMap<Block, Vec<(Variable, Type)>>,
}

struct Leader<'a> {
    func: &'a mut Function,
    schedule: &'a Schedule,
    variables: Variables,
    next: Variable,
    /// The operand of the counting barrier that a thread is waiting at, and otherwise false.
    vote: Variable,
    frames: BTreeMap<Place, Frame>,
    /// The copies that all threads keep of uniform loops' counters.
    counters: FxHashMap<Value, Value>,
    /// The counting barriers that ask whether anyone wants a loop.
    polls: EntitySet<Inst>,
}

pub(crate) fn lead(func: &mut Function, schedule: &Schedule) {
    let blocks = func.layout.clone();
    let mut variables = Variables::default();
    let (next, vote) = (variables.declare(Type::I32, None), variables.declare(Type::BOOL, None));
    let no = func.constant(Type::BOOL, 0);
    variables.write(func, vote, func.entry(), no);
    let mut frames = BTreeMap::new();
    for (scope, data) in schedule.scopes.iter().enumerate() {
        for &level in data.stages.keys() {
            let frame = Frame { start: func.add_block(), end: func.add_block(), entries: BTreeMap::new() };
            frames.insert(Place { scope, level }, frame);
        }
    }
    let mut leader = Leader {
        func,
        schedule,
        variables,
        next,
        vote,
        frames,
        counters: FxHashMap::default(),
        polls: EntitySet::new(),
    };

    let mut scope_ends = vec![None; schedule.scopes.len()];
    for &block in &blocks {
        leader.leave_stage(block);
    }
    for (index, scope) in schedule.scopes.iter().enumerate() {
        leader.chain_scope(index, scope, &mut scope_ends);
    }
    let starts = leader.dispatch();

    let Leader { func, variables, counters, polls, .. } = leader;
    variables.finish(func);
    // Drivers make better code from a counter that is plainly the same in all threads.
    substitute(func, &counters.into_iter().map(|(counter, copy)| (counter, Some(copy))).collect());
    drop_foregone_polls(func, &polls);
    carry_between_stages(func, |block| starts[&schedule.places[block]]);
}

/// Removes the counting barriers that ask whether anyone wants a loop that plainly everyone does.
fn drop_foregone_polls(func: &mut Function, polls: &EntitySet<Inst>) {
    rewrite(func, |to, inst| match polls.contains(inst).then(|| to.func.operation(to.func.args(inst)[0])) {
        Some(Some((Opcode::Eq, &[next, header]))) if next == header => Change::Replace(to.int(Type::I32, 1)),
        _ => Change::Keep,
    });
}

/// Brings each value to the uses that it no longer dominates. It is undefined for a thread that has passed
/// the start of its stage without computing it.
fn carry_between_stages(func: &mut Function, start_of_stage: impl Fn(Block) -> Block) {
    let homes = Homes::new(func);
    let (mut variables, mut carriers) =
        (Variables::default(), SecondaryMap::<Value, Option<Variable>>::new());
    for (block, inst) in func.all_insts().collect::<Vec<_>>() {
        replace_uses(func, inst, |func, value| {
            let Some(home) = homes.out_of_reach(func, value, block) else { return value };
            let carrier = *carriers[value].get_or_insert_with(|| {
                let carrier = variables.declare(func.ty(value), func.name_of(value).cloned());
                forget(&mut variables, func, (carrier, func.ty(value)), start_of_stage(home));
                variables.write(func, carrier, home, value);
                carrier
            });
            variables.read(func, carrier, block)
        });
    }
    variables.finish(func);
}

fn forget(variables: &mut Variables, func: &mut Function, (variable, ty): (Variable, Type), block: Block) {
    let undefined = func.intern(ty, ValueDef::Undef);
    variables.write(func, variable, block, undefined);
}

/// Where a loop is entered from, and where all threads go when it is done.
type Ends = Option<(Block, Block)>;

impl Leader<'_> {
    fn name(&mut self, block: Block) -> Value {
        self.func.constant(Type::I32, u64::from(block.as_u32()) + 1)
    }

    /// Leads each way out of a block that also leaves its stage to the end of that stage.
    fn leave_stage(&mut self, block: Block) {
        let places = &self.schedule.places;
        let (place, end) = (places[block], self.frames[&places[block]].end);
        self.func.blocks[block].merge.take_if(|merge| places[*merge] != place);
        if self.func.out_edges(block).is_empty() {
            self.func.blocks[block].insts.pop();
            let returned = self.func.constant(Type::I32, RETURNED as u64);
            self.variables.write(self.func, self.next, block, returned);
            Builder::at(self.func, block).jump(end, &[]);
            return;
        }
        for index in 0..self.func.out_edges(block).len() {
            let Edge { target, args } = self.func.out_edges(block)[index].clone();
            if places[target] == place && target != self.schedule.scopes[place.scope].header {
                continue;
            }
            let (leaving, name) = (self.func.add_block(), self.name(target));
            let entries = &mut self.frames.get_mut(&places[target]).expect("each place has a frame").entries;
            let declare = |&arg: &Value| (self.variables.declare(self.func.ty(arg), None), self.func.ty(arg));
            let params = entries.entry(target).or_insert_with(|| args.iter().map(declare).collect());
            for (variable, value) in params.iter().map(|param| param.0).zip(args).chain([(self.next, name)]) {
                self.variables.write(self.func, variable, leaving, value);
            }
            Builder::at(self.func, leaving).jump(end, &[]);
            self.func.out_edges_mut(block)[index] = leaving.into();
        }
    }

    /// Joins the stages of a scope to each other, and the whole to the scope around it.
    fn chain_scope(&mut self, index: usize, scope: &Scope, ends: &mut [Ends]) {
        // The first stage of the whole kernel starts at the entry, which every thread runs.
        let (mut at, top) = match ends[index] {
            Some((from, after)) => self.enter_loop(scope, from, after).map(Some).into(),
            None => (None, None),
        };
        for (&level, stage) in &scope.stages {
            let Frame { start, end, .. } = self.frames[&Place { scope: index, level }];
            if let Some(from) = at {
                Builder::at(self.func, from).jump(start, &[]);
            }
            let mut block = end;
            self.meet(stage, block);
            if let (Some(trips), Some((_, after)), true) =
                (&scope.trips, ends[index], level == Default::default())
            {
                block = self.test_trips(trips, block, after);
            }
            for &inner in &stage.inner {
                let after = self.func.add_block();
                ends[inner] = Some((std::mem::replace(&mut block, after), after));
            }
            at = Some(block);
        }
        let mut to = Builder::at(self.func, at.expect("a scope has a stage"));
        let counters = scope.trips.iter().flat_map(|trips| &trips.counters);
        let nexts: Vec<_> =
            counters.map(|counter| recompute(&mut to, counter.next, &self.counters)).collect();
        match top {
            Some(top) => to.jump(top, &nexts),
            None => to.ret(&[]),
        };
    }

    /// Returns the block from which each trip goes on to the first stage, and the block that starts a trip.
    fn enter_loop(&mut self, scope: &Scope, from: Block, after: Block) -> [Block; 2] {
        let top = self.func.add_block();
        self.func.blocks[top].source_loop = self.func.blocks[scope.header].source_loop.take();
        self.func.blocks[top].merge = Some(after);
        let Some(trips) = &scope.trips else {
            Builder::at(self.func, from).jump(top, &[]);
            let (wanted, trip) = (self.anyone_wants(scope.header, top), self.func.add_block());
            Builder::at(self.func, top).branch(wanted, trip, after);
            return [trip, top];
        };
        // Without this a loop that no thread enters would still be counted out, and might never end.
        let wanted = self.anyone_wants(scope.header, from);
        let mut to = Builder::at(self.func, from);
        let firsts: Vec<_> =
            trips.counters.iter().map(|it| recompute(&mut to, it.first, &self.counters)).collect();
        to.branch(wanted, Edge::new(top, &firsts), after);
        for counter in &trips.counters {
            let ty = self.func.ty(counter.param);
            self.counters.insert(counter.param, self.func.add_param(top, ty));
        }
        [top, top]
    }

    /// Leaves the loop if its test says so, and returns the block where it goes on.
    fn test_trips(&mut self, trips: &Trips, block: Block, after: Block) -> Block {
        let mut to = Builder::at(self.func, block);
        let (condition, body) = (recompute(&mut to, trips.condition, &self.counters), to.add_block(&[]));
        let [then, otherwise] = if trips.stays_if { [body, after] } else { [after, body] };
        to.branch(condition, then, otherwise);
        // While the loop goes on, no thread has left it by this test.
        let entries = &self.frames[&self.schedule.places[trips.exit]].entries;
        for &param in entries.get(&trips.exit).into_iter().flatten() {
            forget(&mut self.variables, self.func, param, body);
        }
        body
    }

    fn anyone_wants(&mut self, header: Block, block: Block) -> Value {
        let (next, name) = (self.variables.read(self.func, self.next, block), self.name(header));
        let mut to = Builder::at(self.func, block);
        let wants = to.op(Opcode::Eq, &[next, name]);
        let count = to.op(Opcode::BarrierCount, &[wants]);
        self.polls.insert(to.func.def_inst(count).expect("it was just made"));
        to.op_imm(Opcode::Ne, count, 0)
    }

    /// Replaces a stage's meetings by one barrier in `block`.
    fn meet(&mut self, stage: &Stage, block: Block) {
        let (mut counts, mut span) = (Vec::new(), None);
        for &(waiting, meeting) in &stage.waiting {
            self.func.blocks[waiting].insts.retain(|&inst| inst != meeting);
            span = Some(self.func.spans[meeting]);
            if let Some(count) = self.func.result(meeting) {
                let vote = self.func.args(meeting)[0];
                self.variables.write(self.func, self.vote, waiting, vote);
                counts.push(count);
            }
        }
        let Some(span) = span else { return };
        if counts.is_empty() {
            Builder { span, ..Builder::at(self.func, block) }.effect(Opcode::Barrier, 0, &[]);
            return;
        }
        let (vote, no) =
            (self.variables.read(self.func, self.vote, block), self.func.constant(Type::BOOL, 0));
        let total = Builder { span, ..Builder::at(self.func, block) }.op(Opcode::BarrierCount, &[vote]);
        self.variables.write(self.func, self.vote, block, no);
        counts.into_iter().for_each(|count| self.func.replace(count, total));
    }

    /// Starts each stage by sending threads to the blocks that they want, and the rest to its end.
    /// Returns the block that starts each.
    fn dispatch(&mut self) -> BTreeMap<Place, Block> {
        let starts = self.frames.iter().map(|(&place, frame)| (place, frame.start)).collect();
        for Frame { start, end, entries } in std::mem::take(&mut self.frames).into_values() {
            let mut operands = vec![self.variables.read(self.func, self.next, start)];
            let mut edges = vec![Edge::from(end)];
            for (target, params) in entries {
                let args =
                    params.iter().map(|param| self.variables.read(self.func, param.0, start)).collect();
                params.into_iter().for_each(|param| forget(&mut self.variables, self.func, param, start));
                operands.push(self.name(target));
                edges.push(Edge { target, args });
            }
            self.func.blocks[start].merge = (edges.len() > 1).then_some(end);
            let mut to = Builder::at(self.func, start);
            match edges.len() {
                1 => to.jump(end, &[]),
                2 => {
                    let wanted = to.op(Opcode::Eq, &operands);
                    to.terminate(Opcode::Branch, &[wanted], edges.into_iter().rev())
                }
                _ => to.terminate(Opcode::Switch, &operands, edges),
            };
        }
        starts
    }
}
