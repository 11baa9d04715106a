//! Consecutive trips of a row's loop as the lanes of a CPU's vectors.

use kc_ir::{Builder, Function, Opcode, Type, Value};

use super::fold::Fold;
use super::{RowLoop, Rows};
use crate::flow::{Predictable, Values, call, halves_of, when};
use crate::lanes::{Assumes, Lanes, Packing};
use crate::profile::cost;

/// The lanes of one register, which take the trips that a wider batch leaves.
const LEAST_LANES: u8 = 4;

/// A body with vectors along its rows.
pub struct Widened {
    pub body: Function,
    /// Given the same parameters, tells whether the rows are too short for that to pay.
    pub are_short: Function,
}

/// `None` unless it pays for long rows, and the parameters alone give their length.
pub fn widen(rows: &Rows<'_>, lanes: u8) -> Option<Widened> {
    let mut body = rows.func.clone();
    for row in &rows.loops {
        let widened = |count| {
            let analysed = row.analyse(Lanes { count, packing: Packing::All, assumes: Assumes::Nothing })?;
            let wide = analysed.widen().ok()?.body;
            (cost(&wide) < cost(&row.trip) * u64::from(count)).then_some((count, wide))
        };
        let batches = [widened(lanes)?, widened(LEAST_LANES)?];
        let (mut b, start, trips) = row.found.interpose(&mut body);
        // A strided counter must not wrap, as a signed or as an unsigned number.
        let signs = b.op(Opcode::Or, &[row.found.counter.first, row.found.bound]);
        let (wraps, none) = (b.op_imm(Opcode::SLt, signs, 0), b.int(b.func.ty(trips), 0));
        let trips = b.select(wraps, none, trips);
        let run = |state: Values, (count, wide): &(u8, Function)| {
            run_batches(&mut b, row, wide, *count, trips, &state)
        };
        let state = batches.iter().fold(start.clone(), run);
        row.resume(&mut b, &start, state);
    }
    Some(Widened { body, are_short: are_short(rows, 2 * i64::from(lanes))? })
}

/// Runs as many batches of `count` trips as are left, and gives the loop's state after them.
fn run_batches(
    b: &mut Builder<'_>,
    row: &RowLoop<'_>,
    wide: &Function,
    count: u8,
    trips: Value,
    state: &[Value],
) -> Values {
    let (counter, end) = (row.found.counter_index(), row.found.end_of_batches(b, trips, count.into()));
    let has_batch = b.op(Opcode::Ne, &[state[counter], end]);
    when(b, has_batch, state, |b| {
        let mut shares = Values::from(state);
        for fold in &row.folds {
            let start = fold.start(b, state[fold.index]);
            shares[fold.index] = b.value(Opcode::Splat, b.func.ty(start).with_lanes(count), 0, &[start]);
        }
        let mut last = row.found.batches(b, &shares, end, |b, shares| {
            let own = row.folds.iter().map(|fold| shares[fold.index]);
            let args: Values =
                [shares[counter]].into_iter().chain(own).chain(row.captured.iter().copied()).collect();
            let mut next = call(b, wide, &args);
            next.insert(counter, b.op_imm(Opcode::Add, shares[counter], count.into()));
            next
        });
        for fold in &row.folds {
            let total = across_lanes(b, fold, last[fold.index]);
            last[fold.index] = fold.combine(b, state[fold.index], total);
        }
        last
    })
}

/// Folds a vector's lanes into one, by halves.
fn across_lanes(b: &mut Builder<'_>, fold: &Fold, mut vector: Value) -> Value {
    while b.func.ty(vector).lanes > LEAST_LANES {
        let [low, high] = halves_of(b, vector);
        vector = fold.combine(b, low, high);
    }
    let lanes = [0, 1, 2, 3].map(|lane| b.value(Opcode::Extract, b.func.ty(vector).lane(), lane, &[vector]));
    let pairs = [fold.combine(b, lanes[0], lanes[1]), fold.combine(b, lanes[2], lanes[3])];
    fold.combine(b, pairs[0], pairs[1])
}

fn are_short(rows: &Rows<'_>, least_trips: i64) -> Option<Function> {
    let row = rows.loops.iter().find(|row| row.walks_row)?;
    let mut test = Function::new(rows.func.name.clone(), rows.func.params.clone(), vec![Type::BOOL]);
    let b = &mut Builder::define(&mut test);
    let mut known = Predictable::copy(rows.func, b);
    let ends = [known.value(b, row.found.bound)?, known.value(b, row.found.counter.first)?];
    let trips = b.op(Opcode::Sub, &ends);
    let is_short = b.op_imm(Opcode::SLt, trips, least_trips);
    b.ret(&[is_short]);
    Some(test)
}
