//! Bodies whose loops walk along rows, such as a matrix times a vector, a norm or a softmax.
//!
//! Neighbouring iterations are then a row apart, and it is neighbouring *trips* that touch neighbouring
//! memory. So the trips are what is shared out: over the lanes of a CPU's vectors, or over a team of a
//! GPU's invocations. The loop as it was stays behind the new one, and takes any trips that are left.

mod fold;
pub mod lanes;
pub mod team;

use kc_ir::{
    Builder, Cfg, Copier, Dominators, Effects, Function, Inst, Loops, Opcode, Root, Roots, Value, ValueDef,
};

use crate::counted::Straight;
use crate::flow::{Values, types_of};
use crate::lanes::{Analysed, Assumes, Lanes, Packing, Shape};
use crate::memory::Access;
use crate::profile::{self, is_far};
use fold::Fold;

/// A body whose innermost loops can all run their trips in any order.
pub struct Rows<'a> {
    func: &'a Function,
    loops: Vec<RowLoop<'a>>,
}

/// One such loop.
struct RowLoop<'a> {
    found: Straight<'a>,
    /// All that it carries, but for its counter.
    folds: Vec<Fold>,
    /// One trip: `(counter, the folds' values, captured) -> the folds' values`.
    trip: Function,
    captured: Values,
    /// Whether it reads or writes in order what neighbouring iterations are far from.
    walks_row: bool,
}

/// Gives `rewrite` the loops of a body that walks along rows.
pub fn rewrite<T>(body: &Function, rewrite: impl FnOnce(&Rows<'_>) -> Option<T>) -> Option<T> {
    let across = profile::along(body, 0)?;
    let (func, cfg) = (&across.func, Cfg::new(&across.func));
    let (loops, roots) = (Loops::new(&cfg, &Dominators::new(&cfg)), Roots::new(func, &cfg));
    let innermost = loops.loops.keys().filter(|&id| loops[id].children.is_empty());
    let study = |id| RowLoop::new(Straight::of(func, &cfg, &loops, id)?, &across, &roots);
    let loops: Vec<_> = innermost.map(study).collect::<Option<_>>()?;
    loops.iter().any(|it| it.walks_row).then(|| rewrite(&Rows { func, loops }))?
}

/// The root of an address, if no other parameter can point into its object.
fn sole_root(func: &Function, roots: &Roots, address: Value) -> Option<Value> {
    let Root::One(root) = roots.of(func, address) else { return None };
    func.restricted.iter().any(|&index| func.param_values()[index as usize] == root).then_some(root)
}

impl<'a> RowLoop<'a> {
    fn new(found: Straight<'a>, across: &Analysed, roots: &Roots) -> Option<Self> {
        let func = found.func;
        let carried = func.blocks[found.entrances.header].params.iter().enumerate();
        let carried = carried.filter(|&(index, _)| index != found.counter_index());
        let folds: Vec<Fold> = carried.map(|(index, _)| Fold::of(&found, index)).collect::<Option<_>>()?;
        let (trip, captured) = outline(&found, &folds);
        let mut row = RowLoop { found, folds, trip, captured, walks_row: false };

        // The copies of the accesses come in the order of the originals.
        let along = row.analyse(Lanes { count: 2, packing: Packing::None, assumes: Assumes::Nothing })?;
        let touches = |func: &Function, inst: Inst| {
            func.insts[inst].effects().intersects(Effects::READS | Effects::WRITES)
                && func.insts[inst].op != Opcode::Check
        };
        let accesses: Vec<Inst> = row.found.insts().filter(|&inst| touches(func, inst)).collect();
        let copies = along.func.all_insts().map(|(_, inst)| inst).filter(|&inst| touches(&along.func, inst));
        for (&inst, copy) in accesses.iter().zip(copies) {
            let (bytes, address) = (Access::moved(func, inst)?.bytes(), func.args(inst)[0]);
            let step = along.shapes.of(&along.func, along.func.args(copy)[0]).stride();
            let apart = across.shapes.of(func, address).stride();
            if !is_far(apart) && apart != Some(0) {
                return None;
            }
            row.walks_row |= is_far(apart) && !is_far(step) && step != Some(0);
            if func.insts[inst].op == Opcode::Store {
                let root = sole_root(func, roots, address)
                    .filter(|_| step.unwrap_or(0).unsigned_abs() >= bytes.into())?;
                let is_harmless =
                    |&other: &Inst| match (func.args(other)[0], roots.of(func, func.args(other)[0])) {
                        (same, _) if same == address => {
                            Access::moved(func, other).is_some_and(|ty| ty.bytes() == bytes)
                        }
                        (_, found) => matches!(found, Root::One(other) if other != root),
                    };
                // Such a fold may run the loop a second time.
                let may_repeat = row.folds.iter().any(Fold::keeps_first);
                (accesses.iter().all(is_harmless) && !may_repeat).then_some(())?;
            }
        }
        Some(row)
    }

    /// The trip, analysed for lanes that take consecutive trips.
    fn analyse(&self, lanes: Lanes) -> Option<Analysed> {
        let mut params = vec![Shape::UNIFORM; self.trip.params.len()];
        params[0] = Shape::Strided(1);
        params[1..=self.folds.len()].fill(Shape::Varying);
        Analysed::new(&self.trip, &params, lanes).ok()
    }

    /// Enters the loop as it was, with `state` if each fold is sure to be right, or else from its start.
    fn resume(&self, b: &mut Builder<'_>, start: &[Value], mut state: Values) {
        let doubts: Values = self.folds.iter().filter_map(|fold| fold.doubt(b, state[fold.index])).collect();
        if let Some(again) = doubts.into_iter().reduce(|any, one| b.op(Opcode::Or, &[any, one])) {
            state = start.iter().zip(state).map(|(&first, last)| b.select(again, first, last)).collect();
        }
        b.jump(self.found.entrances.header, &state);
    }
}

/// One trip of a loop as a function, and the values from outside that it takes last.
fn outline(found: &Straight<'_>, folds: &[Fold]) -> (Function, Values) {
    let (source, state) = (found.func, &found.func.blocks[found.entrances.header].params);
    let (inside, next) = (found.defined(), found.next_state());
    let mut params: Values =
        [found.counter.value].into_iter().chain(folds.iter().map(|fold| state[fold.index])).collect();
    for value in found.insts().flat_map(|inst| source.uses(inst)) {
        let is_computed = matches!(source.def(value), ValueDef::Param(_) | ValueDef::Result(_));
        if is_computed && !inside.contains(value) && !params.contains(&value) {
            params.push(value);
        }
    }
    let returns = types_of(source, &params[1..=folds.len()]);
    let mut trip = Function::new(source.name.clone(), types_of(source, &params), returns);
    let (b, mut copier) = (&mut Builder::define(&mut trip), Copier::new(source));
    copier.values.extend(params.iter().copied().zip(b.func.param_values().iter().copied()));
    found.insts().for_each(|inst| _ = copier.inst(b, inst));
    let results: Values = folds.iter().map(|fold| copier.values[&next[fold.index]]).collect();
    b.ret(&results);
    (trip, params[1 + folds.len()..].into())
}
