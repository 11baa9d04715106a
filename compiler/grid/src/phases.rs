//! Turns a kernel whose threads all reach the same barriers into a function that runs one block.
//!
//! The code from one barrier to the next is a *phase*. Each thread runs it in turn, and they all stop at
//! the same barrier, which names the next phase. No code is copied:
//!
//! ```text
//! for (phase = 0; phase != DONE; phase = stopped_at)
//!     for (thread = 0; thread < threads; thread++)
//!         switch (phase) { case 0: A; stopped_at = 1; break;  case 1: B; stopped_at = DONE; break; }
//! ```
//!
//! The idea is that of the work-item loops of MCUDA and pocl.

use kc_ir::{
    Block, Builder, Cfg, Edge, EntitySet, Function, FunctionKind, Linkage, Opcode, Scope, Type, Value,
    ValueDef,
};

use crate::edit::{Change, end_blocks_at_meetings, open_entry, rewrite};
use crate::flow::meeting_of;
use crate::geometry::Shape;
use crate::storage;
use crate::uniform::is_same_for_all;

const DONE: i64 = -1;

/// The loops around the kernel's code.
struct Skeleton {
    /// Starts one thread's share of a phase. It is left unterminated.
    each_thread: Block,
    /// Ends that share. It takes the next phase, and the thread's vote as 0 or 1.
    thread_done: Block,
    phase: Value,
    thread: Value,
    /// The count of the barrier that started the phase.
    votes: Value,
}

pub(crate) fn split(func: &mut Function, shape: Shape) {
    let threads = shape.capacity();
    take_grid_parameters(func);
    end_blocks_at_meetings(func);
    let start = open_entry(func);
    let code = func.layout[1..].to_vec();
    hoist_uniform_values(func, start);
    let skeleton = skeleton(func, shape);
    let resumes = cut_at_barriers(func, &code, &skeleton);

    let entry = func.entry();
    let mut to = Builder::at(func, skeleton.each_thread);
    let indices = shape.thread_indices(&mut to, skeleton.thread, entry);
    if resumes.is_empty() {
        to.jump(start, &[]);
    } else {
        storage::give_each_thread_slots(&mut to, &code, skeleton.thread, threads);
        let cases = (1..=resumes.len()).map(|phase| to.int(Type::I32, phase as i64));
        let operands: Vec<_> = [skeleton.phase].into_iter().chain(cases).collect();
        to.terminate(Opcode::Switch, &operands, [start].iter().chain(&resumes).map(|&it| Edge::from(it)));
    }
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::ThreadIndex => Change::Replace(indices[data.imm as usize]),
        data if data.op == Opcode::Fence && data.imm == Scope::Group as u32 => Change::Remove,
        _ => Change::Keep,
    });
    if !resumes.is_empty() {
        storage::keep_values_across_phases(func, skeleton.thread, threads);
    }
}

/// Gives the function a nest's signature, with the block's place first and the grid's size last.
fn take_grid_parameters(func: &mut Function) {
    let entry = func.entry();
    let [counts, places] = [(); 2].map(|()| [(); 3].map(|()| func.add_param(entry, Type::I32)));
    func.blocks[entry].params.rotate_right(3);
    func.params = func.param_values().iter().map(|&param| func.ty(param)).collect();
    func.restricted.iter_mut().for_each(|index| *index += 3);
    (func.kind, func.linkage) = (FunctionKind::NestPart, Linkage::Internal);
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::GroupIndex => Change::Replace(places[data.imm as usize]),
        data if data.op == Opcode::GroupCount => Change::Replace(counts[data.imm as usize]),
        _ => Change::Keep,
    });
}

/// Moves what depends on the parameters alone to the entry, where it is found once and never needs keeping.
fn hoist_uniform_values(func: &mut Function, start: Block) {
    let entry = func.entry();
    Builder::at(func, entry).jump(start, &[]);
    let (cfg, mut hoisted) = (Cfg::new(func), EntitySet::new());
    func.blocks[entry].insts.clear();
    for &block in &cfg.order()[1..] {
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let is_ready = |&arg: &Value| match func.def(arg) {
                ValueDef::Result(source) => hoisted.contains(source),
                ValueDef::Param(home) => home == entry,
                def => !matches!(def, ValueDef::Slot(_)),
            };
            let moves = func.insts[inst].op.is_pure()
                && is_same_for_all(func, inst)
                && func.args(inst).iter().all(is_ready);
            if moves {
                hoisted.insert(inst);
            }
            func.blocks[if moves { entry } else { block }].insts.push(inst);
        }
    }
}

fn skeleton(func: &mut Function, shape: Shape) -> Skeleton {
    let entry = func.entry();
    let mut to = Builder::at(func, entry);
    let [each_phase, each_thread, thread_done] = [(); 3].map(|()| to.add_block(&[Type::I32; 2]));
    let [phase_done, block_done] = [(); 2].map(|()| to.add_block(&[]));
    let params = |block: Block| [0, 1].map(|index| to.func.blocks[block].params[index]);
    let ([phase, votes], [thread, votes_so_far], [stopped_at, vote]) =
        (params(each_phase), params(each_thread), params(thread_done));
    let (zero, threads) = (to.int(Type::I32, 0), shape.threads(&mut to));

    to.jump(each_phase, &[zero, zero]);
    to.block = each_phase;
    to.jump(each_thread, &[zero, zero]);
    to.block = thread_done;
    let (next_thread, all_votes) =
        (to.op_imm(Opcode::Add, thread, 1), to.op(Opcode::Add, &[votes_so_far, vote]));
    let more_threads = to.op(Opcode::SLt, &[next_thread, threads]);
    to.branch(more_threads, Edge::new(each_thread, &[next_thread, all_votes]), phase_done);
    to.block = phase_done;
    let is_done = to.op_imm(Opcode::Eq, stopped_at, DONE);
    to.branch(is_done, block_done, Edge::new(each_phase, &[stopped_at, all_votes]));
    to.block = block_done;
    to.ret(&[]);
    Skeleton { each_thread, thread_done, phase, thread, votes }
}

/// Ends a thread's turn at each barrier and return. Returns the block where each phase but the first starts.
fn cut_at_barriers(func: &mut Function, code: &[Block], skeleton: &Skeleton) -> Vec<Block> {
    let mut resumes = Vec::new();
    for &block in code {
        (func.blocks[block].merge, func.blocks[block].source_loop) = (None, None);
        let (mut stopped_at, mut vote) = (DONE, None);
        if let Some(barrier) = meeting_of(func, block) {
            let (resume, after) = (func.add_block(), func.out_edges(block)[0].target);
            let mut to = Builder::at(func, resume);
            if let Some(count) = to.func.result(barrier) {
                // A value of this phase's own, so that it is kept for later ones.
                let votes = to.op_imm(Opcode::Add, skeleton.votes, 0);
                to.func.replace(count, votes);
                vote = Some(to.func.args(barrier)[0]);
            }
            to.jump(after, &[]);
            func.blocks[block].insts.pop();
            resumes.push(resume);
            stopped_at = resumes.len() as i64;
        } else if !func.out_edges(block).is_empty() {
            continue;
        }
        func.blocks[block].insts.pop();
        let mut to = Builder::at(func, block);
        let vote = vote.map(|vote| to.resize(vote, Type::I32, false)).unwrap_or_else(|| to.int(Type::I32, 0));
        let stopped_at = to.int(Type::I32, stopped_at);
        to.jump(skeleton.thread_done, &[stopped_at, vote]);
    }
    resumes
}
