//! Unrolls short counted loops, so that the accesses of consecutive trips can merge.
//!
//! A copy that takes several trips at once runs first, and the loop itself takes those that are left.

use kc_ir::{Builder, Cfg, Copier, Dominators, Edge, Effects, Function, Inst, Loop, Loops, Opcode, Value};

use super::counted::Entrances;
use crate::flow::{Values, types_of};

/// The most instructions in an unrolled loop.
const BUDGET: usize = 640;

/// Unrolls each innermost loop that is one straight path, up to `factor` times. Whether any was.
pub fn innermost_loops(func: &mut Function, factor: u32) -> bool {
    let cfg = Cfg::new(&*func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    if loops.loops.is_empty() {
        return false;
    }
    let source = func.clone();
    let unrolled = loops.loops.keys().filter_map(|id| unroll(func, &source, &cfg, &loops, id, factor));
    unrolled.count() > 0
}

fn unroll(func: &mut Function, source: &Function, cfg: &Cfg, loops: &Loops, id: Loop, factor: u32) -> Option<()> {
    let (&[header, body], entrances) = (loops.blocks(id), Entrances::of(source, cfg, loops, id)?) else { return None };
    let (counter, bound, less) = entrances.bound(source, loops, id)?;
    let straight = |block| source.blocks[block].insts.split_last().map_or(&[][..], |(_, rest)| rest);
    let insts: Vec<Inst> = [straight(header), straight(body)].concat();
    let factor = 1 << (factor as usize).min(BUDGET / insts.len()).checked_ilog2()?;
    let bulky = |op: Opcode| op.is_library_math() || op.effects().contains(Effects::CONVERGENT);
    let ops = || insts.iter().map(|&inst| source.insts[inst].op);
    // Only loops that the user wrote; one of ours is a tile's worth of work already, or a tail.
    let is_users = source.blocks[header].source_loop.is_some();
    if factor == 1 || !is_users || ops().any(bulky) || !ops().any(|op| op == Opcode::Load) {
        return None;
    }

    let b = &mut Builder::at(func, entrances.preheader);
    let runs = b.op(less, &[counter.first, bound]);
    let trips = b.op(Opcode::Sub, &[bound, counter.first]);
    let whole = b.op_imm(Opcode::And, trips, -factor);
    let end = b.op(Opcode::Add, &[counter.first, whole]);
    let end = b.select(runs, end, counter.first);

    let params = &source.blocks[header].params;
    let (top, inside, after) = (b.add_block(&types_of(source, params)), b.add_block(&[]), b.add_block(&[]));
    b.func.out_edges_mut(entrances.preheader)[0].target = top;
    let mut state: Values = b.func.blocks[top].params.clone();
    b.block = top;
    let more = b.op(less, &[state[params.iter().position(|&param| param == counter.value)?], end]);
    b.branch(more, inside, after);
    b.block = after;
    b.jump(header, &state);

    b.block = inside;
    let mut copier = Copier::new(source);
    let (into_body, back): (&Edge, &Edge) = (&source.out_edges(header)[0], &source.out_edges(body)[0]);
    let uses = insts.iter().flat_map(|&inst| source.uses(inst)).chain(into_body.args.iter().chain(&back.args).copied());
    copier.values.extend(uses.map(|value| (value, value)));
    let pass = |copier: &mut Copier<'_>, params: &[Value], args: Values| copier.values.extend(params.iter().copied().zip(args));
    for _ in 0..factor {
        for (block, edge) in [(header, into_body), (body, back)] {
            pass(&mut copier, &source.blocks[block].params, state);
            straight(block).iter().for_each(|&inst| _ = copier.inst(b, inst));
            state = edge.args.iter().map(|arg| copier.values[arg]).collect();
        }
    }
    b.jump(top, &state);
    Some(())
}
