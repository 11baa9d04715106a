//! Unrolls loops that run a small constant number of times, completely.
//!
//! The count is found by running the loop's test. Each pass that goes round again gets a copy of the
//! loop, and the original serves for the last, whose test fails. One call takes one level of a nest.

use kc_ir::{
    Block, BlockData, Copier, Function, Loop, Module, Opcode, Root, Roots, SecondaryMap, Value, ValueDef,
    eval_lane,
};
use smallvec::SmallVec;

use crate::analysis::flow::{EdgeRef, Flow, edge_args, edge_condition};
use crate::analysis::is_convergent;
use crate::edit::blocks::take_edge;
use crate::edit::loop_form::{close, shape_loops};
use crate::manager::Unit;

/// The most iterations, and the most instructions in all of them together.
#[derive(Clone, Copy)]
struct Budget {
    trips: usize,
    size: usize,
}

const ORDINARY: Budget = Budget { trips: 16, size: 640 };
/// For a loop that indexes a local array, which may then live in registers; and at level 3.
const GENEROUS: Budget = Budget { trips: 64, size: 2048 };
/// For `#pragma unroll`.
const REQUESTED: Budget = Budget { trips: 1024, size: 16_384 };
/// No function grows past this many instructions by unrolling.
const FUNCTION_LIMIT: usize = 40_000;
/// How deep an expression may lie between a counter and its test or its next value.
const EXPRESSION_DEPTH: u32 = 6;

struct Unrolling {
    id: Loop,
    /// The edge that ends the loop.
    exit: EdgeRef,
    /// How often the back edge is taken.
    repeats: usize,
    has_other_exits: bool,
}

pub fn run(unit: &mut Unit<'_>) -> bool {
    run_on(unit, &|_| true)
}

/// Unrolls among the loops whose headers are wanted.
pub fn run_on(unit: &mut Unit<'_>, is_wanted: &dyn Fn(&BlockData) -> bool) -> bool {
    if !unit.flow.has_cycle(unit.func) {
        return false;
    }
    let reshaped = shape_loops(unit.func, &mut unit.flow);
    let chosen = choose(unit, is_wanted);
    if chosen.is_empty() {
        return reshaped;
    }
    let (func, flow) = (&mut *unit.func, &unit.flow);
    // A value that leaves by another exit may come from any copy.
    let mut open = SecondaryMap::<Block, Option<Loop>>::new();
    for plan in chosen.iter().filter(|plan| plan.has_other_exits) {
        flow.loops(func).blocks(plan.id).iter().for_each(|&block| open[block] = Some(plan.id));
    }
    if !open.is_empty() {
        close(func, flow, |block| open[block]);
    }
    let original = func.clone();
    chosen.iter().for_each(|plan| unroll(func, &original, flow, plan));
    unit.graph_changed();
    true
}

/// The loops to unroll now, none of which is inside another.
fn choose(unit: &Unit<'_>, is_wanted: &dyn Fn(&BlockData) -> bool) -> Vec<Unrolling> {
    let (func, flow) = (&*unit.func, &unit.flow);
    let loops = flow.loops(func);
    let roots = func.slots.values().any(|slot| slot.size > 0).then(|| Roots::new(func, flow.cfg(func)));
    let mut room = FUNCTION_LIMIT.saturating_sub(func.all_insts().count());
    let mut holds_chosen = SecondaryMap::<Loop, bool>::new();
    let mut chosen = Vec::new();
    for (id, data) in &loops.loops {
        if !holds_chosen[id]
            && is_wanted(&func.blocks[data.header])
            && let Some((exit, repeats)) = count_repeats(func, flow, id)
            && let Some(budget) = budget(func, unit.module, flow, roots.as_ref(), id, unit.options.level)
        {
            let insts = || loops.blocks(id).iter().flat_map(|&block| &func.blocks[block].insts);
            let size = insts().count() * repeats;
            let has_other_exits = flow.exits(func, id).nth(1).is_some();
            // With one exit all threads run the same iterations, so they meet in the same copy.
            let parts_threads = has_other_exits && insts().any(|&inst| is_convergent(func, inst));
            if repeats <= budget.trips && size <= budget.size.min(room) && !parts_threads {
                room -= size;
                holds_chosen[id] = true;
                chosen.push(Unrolling { id, exit, repeats, has_other_exits });
            }
        }
        if let Some(parent) = data.parent {
            holds_chosen[parent] |= holds_chosen[id];
        }
    }
    chosen
}

fn budget(
    func: &Function,
    module: &Module,
    flow: &Flow,
    roots: Option<&Roots>,
    id: Loop,
    level: u8,
) -> Option<Budget> {
    let loops = flow.loops(func);
    if let Some(count) =
        func.blocks[loops[id].header].source_loop.and_then(|it| module.source_loops[it].unroll)
    {
        return (count > 1).then_some(Budget { trips: REQUESTED.trips.min(count as usize), ..REQUESTED });
    }
    let indexes_slot = |roots: &Roots| {
        loops.blocks(id).iter().flat_map(|&block| &func.blocks[block].insts).any(|&inst| {
            func.insts[inst].op == Opcode::PtrAdd
                && matches!(roots.of(func, func.args(inst)[0]), Root::One(root) if matches!(func.def(root), ValueDef::Slot(_)))
        })
    };
    if roots.is_some_and(indexes_slot) {
        return Some(GENEROUS);
    }
    loops[id].children.is_empty().then_some(if level > 2 { GENEROUS } else { ORDINARY })
}

/// The exit from the header or the latch that ends the loop, and how often it is passed by.
fn count_repeats(func: &Function, flow: &Flow, id: Loop) -> Option<(EdgeRef, usize)> {
    let loops = flow.loops(func);
    let (header, (entry, back)) = (loops[id].header, flow.entry_and_back_edge(func, id));
    [header, back.0].into_iter().find_map(|block| {
        let [first, second] = func.out_edges(block) else { return None };
        let stays = [first, second].map(|edge| loops.contains(id, edge.target));
        let exit = (block, u32::from(stays[0]));
        let (condition, leaves_if) = edge_condition(func, exit).filter(|_| stays[0] != stays[1])?;
        let params = edge_args(func, entry).iter().map(|&start| func.as_const(start)).collect();
        let mut state = Iteration { func, header, params };
        for repeats in 0..=REQUESTED.trips {
            if state.value(condition, EXPRESSION_DEPTH)? == u64::from(leaves_if) {
                return Some((exit, repeats));
            }
            let next = edge_args(func, back).iter().zip(&state.params);
            state.params =
                next.map(|(&arg, known)| known.and_then(|_| state.value(arg, EXPRESSION_DEPTH))).collect();
        }
        None
    })
}

/// The header's parameters in one iteration, where they are known.
struct Iteration<'f> {
    func: &'f Function,
    header: Block,
    params: SmallVec<[Option<u64>; 4]>,
}

impl Iteration<'_> {
    fn value(&self, value: Value, depth: u32) -> Option<u64> {
        let func = self.func;
        match func.def(value) {
            _ if func.ty(value).is_vector() => None,
            ValueDef::Const(bits) => Some(bits),
            ValueDef::Param(_) => {
                self.params[func.blocks[self.header].params.iter().position(|&it| it == value)?]
            }
            ValueDef::Result(inst) => {
                let (data, args, mut bits) = (&func.insts[inst], func.args(inst), [0; 3]);
                for (bits, &arg) in bits.iter_mut().zip(args) {
                    *bits = self.value(arg, depth.checked_sub(1)?)?;
                }
                eval_lane(data.op, data.ty.scalar, func.ty(*args.first()?).scalar, bits)
            }
            _ => None,
        }
    }
}

fn unroll(func: &mut Function, original: &Function, flow: &Flow, plan: &Unrolling) {
    let loops = flow.loops(original);
    let (header, blocks) = (loops[plan.id].header, loops.blocks(plan.id));
    let ((preheader, _), (latch, _)) = flow.entry_and_back_edge(original, plan.id);
    let (test, exit_index) = (plan.exit.0, plan.exit.1 as usize);
    // Whatever the loop does not define stands for itself; copying overwrites the rest.
    let mut copier = Copier::new(original);
    for &inst in blocks.iter().flat_map(|&block| &original.blocks[block].insts) {
        copier.values.extend(original.uses(inst).map(|value| (value, value)));
        copier.blocks.extend(original.edges(inst).iter().map(|edge| (edge.target, edge.target)));
    }
    let redirect = |func: &mut Function, (from, old): (Block, Block), new: Block| {
        func.out_edges_mut(from)
            .iter_mut()
            .filter(|edge| edge.target == old)
            .for_each(|edge| edge.target = new);
        (func.blocks[new].source_loop, func.blocks[new].merge) = (None, None);
    };
    let mut loose_end = (preheader, header);
    for _ in 0..plan.repeats {
        copier.region(func, blocks);
        take_edge(func, copier.blocks[&test], 1 - exit_index);
        redirect(func, loose_end, copier.blocks[&header]);
        loose_end = (copier.blocks[&latch], copier.blocks[&header]);
    }
    take_edge(func, test, exit_index);
    redirect(func, loose_end, header);
}
