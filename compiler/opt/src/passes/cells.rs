//! Keeps a memory cell in a register across a loop that accesses it in every iteration.
//!
//! ```text
//!                                     if k < n: c = load p
//! while k < n:                 →      while k < n: c += …
//!     store p, (load p) + …           if it ran: store p, c
//! ```
//!
//! Nothing else in the loop may overlap the cell. One that is only read is simply loaded once. The
//! guards make sure that no access happens which did not before; they are left out if the cell was
//! stored to just before the loop.

use kc_ir::{Block, Builder, Effects, Function, Inst, Loop, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::alias::{Access, Aliases, Location};
use crate::analysis::flow::{EdgeRef, Flow, defining_blocks, edge_args, edge_condition};
use crate::analysis::is_speculatable;
use crate::edit::blocks::{split_block, split_edge};
use crate::edit::loop_form::shape_loops;
use crate::edit::variables::Variables;
use crate::manager::Unit;

/// Loops with more accesses are left alone, since each pair is compared.
const ACCESS_LIMIT: usize = 256;
/// The most cells of one loop, which all need a register.
const CELL_LIMIT: usize = 32;

#[derive(Clone, Copy)]
struct Touch {
    block: Block,
    inst: Inst,
    location: Location,
    ty: Type,
    writes: bool,
}

struct Cell {
    touches: Vec<Touch>,
    /// A store in the preheader that gives the cell its first value.
    initializer: Option<Inst>,
}

struct Promotion {
    entry: EdgeRef,
    exit: EdgeRef,
    /// Whether the loop may run no iteration.
    top_tested: bool,
    cells: Vec<Cell>,
}

pub fn run(unit: &mut Unit<'_>) -> bool {
    if !unit.flow.has_cycle(unit.func) {
        return false;
    }
    let reshaped = shape_loops(unit.func, &mut unit.flow);
    let (func, flow) = (&mut *unit.func, &unit.flow);
    let (loops, defined) = (flow.loops(func), defining_blocks(func));
    let aliases = Aliases::new(func, flow.cfg(func), unit.module);
    let innermost = loops.loops.iter().filter(|(_, data)| data.children.is_empty());
    let promotions = innermost.filter_map(|(id, _)| {
        plan(func, flow, &aliases, id, |value| defined[value].is_none_or(|home| !loops.contains(id, home)))
    });
    let promotions: Vec<_> = promotions.collect();
    if promotions.is_empty() {
        return reshaped;
    }
    let mut variables = Variables::default();
    promotions.iter().for_each(|promotion| promote(func, &mut variables, promotion));
    unit.graph_changed();
    variables.finish_with(unit.func, &unit.flow);
    true
}

fn plan(
    func: &Function,
    flow: &Flow,
    aliases: &Aliases<'_>,
    id: Loop,
    is_invariant: impl Fn(Value) -> bool,
) -> Option<Promotion> {
    let (loops, dominators) = (flow.loops(func), flow.dominators(func));
    let (header, (entry, (latch, _))) = (loops[id].header, flow.entry_and_back_edge(func, id));
    let [exit] = flow.exits(func, id).collect::<SmallVec<[_; 2]>>()[..] else { return None };
    let top_tested = exit.0 != latch;
    let test = func.blocks[header].insts.split_last()?.1;
    let can_repeat_test =
        edge_condition(func, exit).is_some() && test.iter().all(|&it| is_speculatable(func, it));
    if top_tested && !(exit.0 == header && can_repeat_test) {
        return None;
    }
    let touches = touches(func, aliases, loops.blocks(id))?;
    let always = |touch: &Touch| dominators.dominates(touch.block, latch);
    let mut cells = Vec::new();
    for first in touches.iter().filter(|it| it.ty != Type::PTR && is_invariant(func.args(it.inst)[0])) {
        let (same, others): (Vec<Touch>, Vec<Touch>) = touches
            .iter()
            .filter(|it| it.location.may_overlap(&first.location))
            .partition(|it| it.location.is_same(&first.location) && it.ty == first.ty);
        let writes = same.iter().any(|it| it.writes);
        if same[0].inst == first.inst
            && others.iter().all(|it| !it.writes && !writes)
            && same.iter().any(|it| always(it) && it.writes == writes)
            && cells.len() < CELL_LIMIT
        {
            let initializer = writes.then(|| initializer(func, aliases, entry.0, first)).flatten();
            cells.push(Cell { touches: same, initializer });
        }
    }
    (!cells.is_empty()).then_some(Promotion { entry, exit, top_tested, cells })
}

/// The accesses of these blocks, if all are plain loads and stores and nothing can stop the thread.
fn touches(func: &Function, aliases: &Aliases<'_>, blocks: &[Block]) -> Option<Vec<Touch>> {
    let mut touches = Vec::new();
    for (block, &inst) in
        blocks.iter().flat_map(|&block| func.blocks[block].insts.iter().map(move |it| (block, it)))
    {
        let (location, ty, writes) = match aliases.access(func, inst) {
            Access::Load(location) => (location, func.insts[inst].ty, false),
            Access::Store(location) => (location, func.ty(func.args(inst)[1]), true),
            _ if func.insts[inst].effects().contains(Effects::WRITES) => return None,
            _ => continue,
        };
        touches.push(Touch { block, inst, location, ty, writes });
    }
    (touches.len() <= ACCESS_LIMIT).then_some(touches)
}

/// The last access to a cell in the preheader, if that stores all of it.
fn initializer(func: &Function, aliases: &Aliases<'_>, preheader: Block, cell: &Touch) -> Option<Inst> {
    for &inst in func.blocks[preheader].insts.iter().rev().take(ACCESS_LIMIT) {
        match aliases.access(func, inst) {
            Access::Store(at) if at.is_same(&cell.location) && func.ty(func.args(inst)[1]) == cell.ty => {
                return Some(inst);
            }
            Access::Load(at) | Access::Store(at) if !at.may_overlap(&cell.location) => {}
            Access::None => {}
            _ => break,
        }
    }
    None
}

fn promote(func: &mut Function, variables: &mut Variables, promotion: &Promotion) {
    let (preheader, cells) = (promotion.entry.0, &promotion.cells);
    let guard = promotion.top_tested.then(|| first_test(func, promotion));
    let after = split_edge(func, promotion.exit.0, promotion.exit.1 as usize);
    let (mut loading, mut storing) = (None, None);
    for cell in cells {
        let first = cell.touches[0];
        let address = func.args(first.inst)[0];
        let variable = variables.declare(first.ty, None);
        if let Some(store) = cell.initializer {
            variables.write(func, variable, preheader, func.args(store)[1]);
            func.blocks[preheader].insts.retain(|&inst| inst != store);
        } else if let Some(load) = cell.touches.iter().find(|it| !it.writes) {
            // Left undefined where the loop is skipped, so that no value comes round an outer loop.
            let undefined = func.intern(first.ty, kc_ir::ValueDef::Undef);
            variables.write(func, variable, preheader, undefined);
            let block = *loading.get_or_insert_with(|| guarded_end(func, preheader, guard));
            let value = repeat(func, block, load.inst, &[address]).expect("a load gives a value");
            variables.write(func, variable, block, value);
        }
        for touch in &cell.touches {
            if let Some(result) = func.result(touch.inst) {
                let value = variables.read(func, variable, touch.block);
                func.replace(result, value);
            } else {
                variables.write(func, variable, touch.block, func.args(touch.inst)[1]);
            }
            func.blocks[touch.block].insts.retain(|&inst| inst != touch.inst);
        }
        if let Some(store) = cell.initializer.or(cell.touches.iter().find(|it| it.writes).map(|it| it.inst)) {
            let is_sure = cell.initializer.is_some();
            let block =
                if is_sure { after } else { *storing.get_or_insert_with(|| guarded_end(func, after, guard)) };
            let value = variables.read(func, variable, block);
            repeat(func, block, store, &[address, value]);
        }
    }
}

/// Repeats the header's test in the preheader. Gives its condition, and the answer that enters the loop.
fn first_test(func: &mut Function, promotion: &Promotion) -> (Value, bool) {
    let (preheader, header) = (promotion.entry.0, promotion.exit.0);
    let starts = edge_args(func, promotion.entry).iter().copied();
    let mut copies: FxHashMap<Value, Value> =
        func.blocks[header].params.iter().copied().zip(starts).collect();
    for index in 0..func.blocks[header].insts.len() - 1 {
        let inst = func.blocks[header].insts[index];
        let args: SmallVec<[Value; 4]> =
            func.args(inst).iter().map(|it| *copies.get(it).unwrap_or(it)).collect();
        let copy = repeat(func, preheader, inst, &args);
        copies.extend(func.result(inst).zip(copy));
    }
    let (condition, leaves_if) = edge_condition(func, promotion.exit).expect("the header ends with a branch");
    (*copies.get(&condition).unwrap_or(&condition), !leaves_if)
}

/// Adds an instruction like `model` to the end of a block, with other operands.
fn repeat(func: &mut Function, block: Block, model: Inst, args: &[Value]) -> Option<Value> {
    let (data, span) = (func.insts[model], func.spans[model]);
    let copy = Builder { func, block, span, flags: data.flags }.inst(data.op, data.ty, data.imm, args);
    func.result(copy)
}

/// A block that runs just before the jump that ends `block`, if the guard gives its answer.
fn guarded_end(func: &mut Function, block: Block, guard: Option<(Value, bool)>) -> Block {
    let Some((condition, answer)) = guard else { return block };
    let rest = split_block(func, block, func.blocks[block].insts.len() - 1);
    let guarded = func.add_block();
    Builder::at(func, guarded).jump(rest, &[]);
    let [then, otherwise] = if answer { [guarded, rest] } else { [rest, guarded] };
    Builder::at(func, block).branch(condition, then, otherwise);
    func.blocks[block].merge.get_or_insert(rest);
    guarded
}
