//! Cache tiling of a contraction: the vectors that a column of tiles shares are packed into a panel.
//!
//! In their array they lie a row apart, in a few sets of the cache, or must be gathered lane by lane.
//! The first tile of a column copies them side by side, and every tile of the column reads the copy.
//!
//! ```text
//! if the panel is of another column { for each trip that fits: panel[trip] = the shared vectors }
//! for each trip that fits: the trip, reading panel[trip]
//! the loop as it was, for any trips that are left
//! ```

use kc_ir::{Builder, Function, Inst, Opcode, SlotData, Type, Value};

use crate::flow::{Values, only_if};
use crate::sharing::SharedLoop;

/// A panel starts with the index of its column, which has a cache line to itself.
const HEADER_BYTES: u32 = 64;

/// The address of a new panel of so many bytes.
pub fn allocate(b: &mut Builder<'_>, bytes: u32) -> Value {
    b.func.add_slot(SlotData { size: (HEADER_BYTES + bytes).into(), align: HEADER_BYTES, name: None })
}

/// Marks a panel as holding no column.
pub fn clear(b: &mut Builder<'_>, panel: Value) {
    let none = b.int(Type::I32, -1);
    b.store(panel, none);
}

/// A copy of `tile` that packs, if it shares anything. It takes a panel of `bytes` as one more parameter.
pub fn pack(tile: &Function, bytes: u32) -> Option<Function> {
    let shared = SharedLoop::find(tile, [1, 1])?;
    let found = &shared.found;
    let is_packed = |&inst: &Inst| {
        let data = tile.insts[inst];
        let follows = tile.result(inst).is_some_and(|result| shared.follows(result, 0));
        follows
            && matches!(data.op, Opcode::Load | Opcode::Vector)
            && data.ty.is_vector()
            && data.ty.bits() >= 8
    };
    let (mut offsets, mut pitch) = (Vec::new(), 0);
    for inst in found.insts().filter(is_packed) {
        offsets.push((inst, pitch));
        pitch += tile.insts[inst].ty.bytes().next_multiple_of(8);
    }
    let capacity = bytes.checked_div(pitch).filter(|_| tile.ty(found.counter.value).bits() >= 32)?;
    let offset_of =
        |inst| offsets.iter().find(|&&(packed, _)| packed == inst).map(|&(_, offset)| i64::from(offset));

    let mut func = tile.clone();
    func.params.push(Type::PTR);
    let (column, panel) = (func.param_values()[0], func.add_param(func.entry(), Type::PTR));
    let (mut b, state, trips) = found.interpose(&mut func);
    let packed_trips = b.op_imm(Opcode::UMin, trips, capacity.into());
    let end = b.op(Opcode::Add, &[found.counter.first, packed_trips]);
    // Both loops carry their place in the panel after the loop's own state.
    let (own, start) = (state.len(), [&state[..], &[b.offset(panel, HEADER_BYTES.into())]].concat());
    let sweep = |b: &mut Builder<'_>, visit: &dyn Fn(&mut Builder<'_>, Value, Value) -> Value| {
        found.batches(b, &start, end, |b, state| {
            let mut next = found.trip(b, &state[..own], |b, inst, value| {
                offset_of(inst).map_or(value, |offset| {
                    let address = b.offset(state[own], offset);
                    visit(b, address, value)
                })
            });
            next.push(b.offset(state[own], pitch.into()));
            next
        })
    };

    let held = b.load(Type::I32, panel);
    let is_stale = b.op(Opcode::Ne, &[held, column]);
    only_if(&mut b, is_stale, |b| {
        b.store(panel, column);
        sweep(b, &|b, address, value| {
            b.store(address, value);
            value
        });
    });
    let state: Values = sweep(&mut b, &|b, address, value| b.load(b.func.ty(value), address));
    b.jump(found.entrances.header, &state[..own]);
    Some(func)
}
