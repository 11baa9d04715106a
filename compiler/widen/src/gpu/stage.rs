//! Shared-memory tiling of a contraction, for a square workgroup.
//!
//! In a tile's loop, some loads give the same values to a whole column of invocations, and some to a
//! whole row. So the loop runs in batches of as many trips as the workgroup has rows. Each invocation
//! fetches its column's values for one trip of the batch and its row's for another, and all of them
//! then read shared memory. The next batch is fetched while this one is worked on.
//!
//! ```text
//! held = fetch(first)
//! for each whole batch { barrier; shared = held; barrier; held = fetch(next batch); trips, from shared }
//! if the invocation is past the end, return
//! the loop as it was, for the trips that are left
//! ```

use kc_ir::{Builder, Function, Inst, Module, Opcode, Type, Value};

use super::group::shared;
use crate::counted::Straight;
use crate::flow::{Values, element, only_if, rewrite_insts, when};
use crate::profile::{Pattern, Profile};
use crate::sharing::{SharedLoop, writes};
use crate::tile::{Tiler, Tiling};
use crate::tuning::TileSize;

/// The bytes of one wide access to shared memory.
const QUAD: u32 = 16;

/// The loads that depend on one axis alone, and their place in shared memory.
struct Panel {
    axis: u32,
    loads: Vec<Inst>,
    ty: Type,
    /// The workgroup's side.
    side: u32,
}

/// A staged tile, where the device gains and the body allows. Every invocation must run it.
pub fn tiling(
    module: &mut Module,
    tiler: &Tiler<'_>,
    profile: &Profile,
    group_size: [u32; 3],
    shared_bytes: u32,
) -> Option<Tiling> {
    let ([side, rows, _], size) = (group_size, profile.tile(tiler.tuning));
    if !tiler.tuning.stages || profile.pattern != Pattern::Contraction || side != rows || size[1] == 1 {
        return None;
    }
    let tile = stage(&tiler.clamping(module, size)?, module, size, side, shared_bytes)?;
    Some(tiler.of_clamping(tile, size))
}

/// A copy of `tile` that stages its operands, if it can. `tile` takes the index of each lane of `size`.
/// The copy takes one more parameter, which is false in an invocation that must write nothing.
fn stage(
    tile: &Function,
    module: &mut Module,
    size: TileSize,
    side: u32,
    shared_bytes: u32,
) -> Option<Function> {
    let (sharing, before) = (SharedLoop::find(tile, size)?, &tile.blocks[tile.entry()].insts);
    let found = &sharing.found;
    // Nothing may keep an invocation from the barriers.
    if found.entrances.preheader != tile.entry()
        || before.iter().any(|&inst| tile.insts[inst].op == Opcode::Check)
    {
        return None;
    }
    let (columns, rows) = (Panel::new(tile, &sharing, 0, side)?, Panel::new(tile, &sharing, 1, side)?);
    if (columns.trip_bytes() + rows.trip_bytes()) * side > shared_bytes {
        return None;
    }

    let mut func = tile.clone();
    func.params.push(Type::BOOL);
    let live = func.add_param(func.entry(), Type::BOOL);
    let (mut b, state, trips) = found.interpose(&mut func);
    let end = found.end_of_batches(&mut b, trips, side);
    let panels =
        [columns, rows].map(|panel| (shared(&mut b, module, (panel.trip_bytes() * side).into()), panel));
    let state = Stager { found, panels, side }.batches(&mut b, &state, end);
    let (rest, idle) = (b.add_block(&[]), b.add_block(&[]));
    b.branch(live, rest, idle);
    b.block = rest;
    b.jump(found.entrances.header, &state);
    b.block = idle;
    b.ret(&[]);
    let is_early_store = |_: &Function, inst| before.contains(&inst) && writes(tile, inst);
    rewrite_insts(&mut func, is_early_store, |b, store| only_if(b, live, |b| b.push(store)));
    Some(func)
}

impl Panel {
    fn new(tile: &Function, sharing: &SharedLoop<'_>, axis: u32, side: u32) -> Option<Panel> {
        let is_shared =
            |&inst: &Inst| tile.insts[inst].op == Opcode::Load && sharing.follows(tile.args(inst)[0], axis);
        let mut loads: Vec<Inst> = sharing.found.insts().filter(is_shared).collect();
        let ty = tile.insts[*loads.first()?].ty;
        loads.retain(|&load| tile.insts[load].ty == ty);
        (!ty.is_vector() && ty != Type::PTR && (ty.bits() >= 32 || ty == Type::F16)).then_some(Panel {
            axis,
            loads,
            ty,
            side,
        })
    }

    /// The bytes for one trip. Invocations that fill different trips then use different banks.
    fn trip_bytes(&self) -> u32 {
        (self.loads.len() as u32 * self.ty.bytes()).next_multiple_of(QUAD) * self.side + QUAD
    }

    /// Where this invocation's values for one trip of a batch start.
    fn place(&self, b: &mut Builder<'_>, memory: Value, trip: Value) -> Value {
        let owner = b.value(Opcode::ThreadIndex, Type::I32, self.axis, &[]);
        let own = element(b, memory, owner, QUAD);
        element(b, own, trip, self.trip_bytes())
    }

    /// The address and alignment of one of those values. Neighbours' quads lie side by side.
    fn slot(&self, b: &mut Builder<'_>, place: Value, index: usize) -> (Value, u32) {
        let at = index as u32 * self.ty.bytes();
        let align = if at.is_multiple_of(QUAD) { QUAD } else { self.ty.bytes() };
        (b.offset(place, (at / QUAD * QUAD * self.side + at % QUAD).into()), align)
    }

    /// The trip of each batch that this invocation fetches.
    fn duty(&self, b: &mut Builder<'_>) -> Value {
        b.value(Opcode::ThreadIndex, Type::I32, 1 - self.axis, &[])
    }
}

struct Stager<'a> {
    found: &'a Straight<'a>,
    /// Each panel with its shared memory.
    panels: [(Value, Panel); 2],
    side: u32,
}

impl Stager<'_> {
    /// Runs the whole batches, and gives the loop's state after them.
    fn batches(&self, b: &mut Builder<'_>, state: &[Value], end: Value) -> Values {
        let (counter, own) = (self.found.counter_index(), state.len());
        let nothing = self.panels.iter().flat_map(|(_, panel)| panel.loads.iter().map(|_| panel.ty));
        let nothing: Values = nothing.map(|ty| b.undef(ty)).collect();
        let fetch_unless_done = |b: &mut Builder<'_>, start| {
            let more = b.op(Opcode::Ne, &[start, end]);
            when(b, more, &nothing, |b| self.fetch(b, state, start))
        };
        let held = fetch_unless_done(b, state[counter]);
        let last = self.found.batches(b, &[state, &held].concat(), end, |b, state| {
            b.effect(Opcode::Barrier, 0, &[]);
            self.publish(b, &state[own..]);
            b.effect(Opcode::Barrier, 0, &[]);
            let next = b.op_imm(Opcode::Add, state[counter], self.side.into());
            let held = fetch_unless_done(b, next);
            let mut state =
                (0..self.side).fold(state[..own].into(), |state: Values, trip| self.trip(b, &state, trip));
            state.extend(held);
            state
        });
        last[..own].into()
    }

    /// This invocation's share of the batch that starts at `start`.
    fn fetch(&self, b: &mut Builder<'_>, state: &[Value], start: Value) -> Values {
        let (mut state, mut held) = (Values::from(state), Values::new());
        for (_, panel) in &self.panels {
            let duty = panel.duty(b);
            let duty = b.resize(duty, b.func.ty(start), false);
            state[self.found.counter_index()] = b.op(Opcode::Add, &[start, duty]);
            self.found.trip(b, &state, |_, inst, value| {
                held.extend(panel.loads.contains(&inst).then_some(value));
                value
            });
        }
        held
    }

    fn publish(&self, b: &mut Builder<'_>, held: &[Value]) {
        let mut held = held.iter();
        for (memory, panel) in &self.panels {
            let duty = panel.duty(b);
            let place = panel.place(b, *memory, duty);
            for (index, &value) in held.by_ref().take(panel.loads.len()).enumerate() {
                let (address, align) = panel.slot(b, place, index);
                b.effect(Opcode::Store, align, &[address, value]);
            }
        }
    }

    /// One trip of a batch, reading shared memory.
    fn trip(&self, b: &mut Builder<'_>, state: &[Value], trip: u32) -> Values {
        let trip = b.int(Type::I32, trip.into());
        let places = self.panels.each_ref().map(|(memory, panel)| panel.place(b, *memory, trip));
        self.found.trip(b, state, |b, inst, value| {
            let staged = self.panels.iter().zip(places).find_map(|((_, panel), place)| {
                let (address, align) =
                    panel.slot(b, place, panel.loads.iter().position(|&load| load == inst)?);
                Some(b.value(Opcode::Load, panel.ty, align, &[address]))
            });
            staged.unwrap_or(value)
        })
    }
}
