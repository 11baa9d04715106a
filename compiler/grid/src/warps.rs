//! Lowers the operations of a 32-thread warp.
//!
//! A subgroup of 32 or 64 holds whole warps, and does them itself. Otherwise threads leave their values in
//! shared memory and meet at a `warp_sync`, which later becomes a barrier that the whole block is led through:
//!
//! ```text
//! r = warp_shuffle mask, v, lane    =>    offers[thread] = v;  warp_sync;  r = offers[warp + lane];  warp_sync
//! r = warp_ballot mask, c           =>    votes[warp] |= c << lane;  warp_sync;  r = votes[warp] & mask;
//!                                         warp_sync;  votes[warp] &= ~(1 << lane)
//! ```
//!
//! Each thread clears its own vote, so one that has returned or gone another way never seems to vote.

use kc_ir::{
    AtomicOp, Builder, Cfg, Flags, Function, Global, Inst, Linkage, Module, Opcode, Roots, Space, Type,
    Value, ValueDef,
};

use crate::edit::{Change, element, is_shared, open_entry, rewrite, unused_name};
use crate::geometry::{MAX_THREADS, thread_number};

const WARP: i64 = 32;

pub(crate) fn are_used(func: &Function) -> bool {
    func.contains(|op| matches!(op, Opcode::WarpSync | Opcode::WarpBallot | Opcode::WarpShuffle))
}

/// Older kernels let a warp exchange values through `volatile` shared memory with no synchronisation at all,
/// since its threads ran in step. A `warp_sync` on either side of each such store keeps that true.
pub(crate) fn order_volatile_stores(func: &mut Function, module: &Module) {
    let is_volatile_store = |func: &Function, inst: Inst| {
        func.insts[inst].op == Opcode::Store && func.insts[inst].flags.contains(Flags::VOLATILE)
    };
    if !func.all_insts().any(|(_, inst)| is_volatile_store(func, inst)) {
        return;
    }
    let roots = Roots::new(func, &Cfg::new(func));
    rewrite(func, |to, inst| {
        if !is_volatile_store(to.func, inst) || !is_shared(to.func, module, &roots, to.func.args(inst)[0]) {
            return Change::Keep;
        }
        sync(to);
        to.push(inst);
        sync(to);
        Change::Remove
    });
}

pub(crate) fn map_to_subgroups(func: &mut Function, subgroup_size: u32) {
    // The subgroup's lane at which this thread's warp starts.
    let first_lane = |to: &mut Builder<'_>| {
        let lane = to.op(Opcode::SubgroupLane, &[]);
        to.op_imm(Opcode::And, lane, i64::from(subgroup_size) - WARP)
    };
    rewrite(func, |to, inst| match (to.func.insts[inst].op, to.func.args(inst)) {
        (Opcode::WarpSync, _) => {
            to.effect(Opcode::SubgroupSync, 0, &[]);
            Change::Remove
        }
        (Opcode::WarpBallot, &[mask, condition]) => {
            let (all, first) = (to.op(Opcode::SubgroupBallot, &[condition]), first_lane(to));
            let first = to.resize(first, Type::I64, false);
            let ours = to.op(Opcode::LShr, &[all, first]);
            let ours = to.resize(ours, Type::I32, false);
            Change::Replace(masked(to, ours, mask))
        }
        (Opcode::WarpShuffle, &[_, value, lane]) => {
            let first = first_lane(to);
            let source = to.op(Opcode::Or, &[first, lane]);
            Change::Replace(to.value(Opcode::SubgroupShuffle, to.func.ty(value), 0, &[value, source]))
        }
        _ => Change::Keep,
    });
}

pub(crate) fn emulate(func: &mut Function, module: &mut Module, block: Option<[u32; 3]>) {
    let threads = block.map_or(MAX_THREADS, |block| block.iter().product()).next_multiple_of(WARP as u32);
    let shuffles =
        func.all_insts().map(|(_, inst)| func.insts[inst]).filter(|data| data.op == Opcode::WarpShuffle);
    let widest = shuffles.map(|data| carrier(data.ty).bytes()).max();
    let offers = widest.map(|bytes| (shared_array(func, module, "warp_offers", threads, bytes), bytes));
    let votes = func
        .contains(|op| op == Opcode::WarpBallot)
        .then(|| shared_array(func, module, "warp_votes", threads / WARP as u32, 4));

    let (start, entry) = (open_entry(func), func.entry());
    let mut to = Builder::at(func, entry);
    let thread = thread_number(&mut to, block);
    let lane = to.op_imm(Opcode::And, thread, WARP - 1);
    let votes = votes.map(|votes| {
        let warp = to.op_imm(Opcode::UDiv, thread, WARP);
        let word = element(&mut to, votes, warp, 4);
        clear_votes(&mut to, word, lane);
        word
    });
    to.jump(start, &[]);

    rewrite(func, |to, inst| {
        to.flags = Flags::SAFE;
        match (to.func.insts[inst].op, to.func.args(inst), offers, votes) {
            (Opcode::WarpShuffle, &[_, value, from], Some((offers, stride)), _) => {
                let first = to.op(Opcode::Sub, &[thread, lane]);
                let source = to.op(Opcode::Add, &[first, from]);
                let [ours, theirs] = [thread, source].map(|index| element(to, offers, index, stride));
                Change::Replace(shuffle(to, value, ours, theirs))
            }
            (Opcode::WarpBallot, &[mask, condition], _, Some(word)) => {
                let all = ballot(to, word, lane, condition);
                Change::Replace(masked(to, all, mask))
            }
            _ => Change::Keep,
        }
    });
}

/// The votes that a ballot's mask asks for. The mask 0 asks for those of whoever is there.
fn masked(to: &mut Builder<'_>, votes: Value, mask: Value) -> Value {
    if to.func.as_const(mask) == Some(0) { votes } else { to.op(Opcode::And, &[votes, mask]) }
}

fn shuffle(to: &mut Builder<'_>, value: Value, ours: Value, theirs: Value) -> Value {
    let ty = to.func.ty(value);
    let bits = Type::int(ty.bits()).filter(|_| ty.is_float()).unwrap_or(ty);
    let offer = to.convert(Opcode::Bitcast, bits, value);
    let offer = to.convert(Opcode::ZExt, carrier(ty), offer);
    to.store(ours, offer);
    sync(to);
    let taken = to.load(carrier(ty), theirs);
    sync(to);
    if ty == Type::BOOL {
        return to.op_imm(Opcode::Ne, taken, 0);
    }
    let taken = to.convert(Opcode::Narrow, bits, taken);
    to.convert(Opcode::Bitcast, ty, taken)
}

/// The type in which a value crosses shared memory. Few types make for few views of the array.
fn carrier(ty: Type) -> Type {
    match ty.bits() {
        _ if ty == Type::PTR => ty,
        64 => Type::I64,
        _ => Type::I32,
    }
}

fn ballot(to: &mut Builder<'_>, word: Value, lane: Value, condition: Value) -> Value {
    let vote = to.resize(condition, Type::I32, false);
    let vote = to.op(Opcode::Shl, &[vote, lane]);
    to.value(Opcode::Atomic, Type::I32, AtomicOp::Or as u32, &[word, vote]);
    sync(to);
    let all = to.load(Type::I32, word);
    sync(to);
    let others = to.op(Opcode::Not, &[vote]);
    to.value(Opcode::Atomic, Type::I32, AtomicOp::And as u32, &[word, others]);
    all
}

/// Has each warp's first thread zero its word.
fn clear_votes(to: &mut Builder<'_>, word: Value, lane: Value) {
    let (clear, cleared, zero) = (to.add_block(&[]), to.add_block(&[]), to.int(Type::I32, 0));
    let is_first = to.op(Opcode::Eq, &[lane, zero]);
    to.branch(is_first, clear, cleared);
    to.block = clear;
    let store = to.store(word, zero);
    to.func.insts[store].flags = Flags::SAFE;
    to.jump(cleared, &[]);
    to.block = cleared;
    sync(to);
}

fn sync(to: &mut Builder<'_>) {
    let everyone = to.int(Type::I32, -1);
    to.effect(Opcode::WarpSync, 0, &[everyone]);
}

fn shared_array(func: &mut Function, module: &mut Module, name: &str, count: u32, stride: u32) -> Value {
    let global = module.globals.push(Global {
        name: unused_name(module, name),
        linkage: Linkage::Internal,
        space: Space::Shared,
        size: u64::from(count * stride),
        align: stride,
        init: Vec::new(),
        relocations: Vec::new(),
    });
    func.intern(Type::PTR, ValueDef::Global(global))
}
