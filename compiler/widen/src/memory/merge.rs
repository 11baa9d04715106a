//! Merges loads, or stores, of adjacent elements within a block into one vector access.

use kc_ir::{Block, Builder, Effects, Flags, Function, Inst, Opcode, SecondaryMap, Type, Value};

use crate::flow::Values;

/// The most lanes in one access, and in one that is aligned only as its elements are.
const MAX_LANES: u32 = 16;
const MAX_UNALIGNED_LANES: u32 = 4;
/// The most stores that wait for neighbours, which keeps the search for conflicts linear.
const MAX_PENDING: usize = 64;

/// A scalar access at a constant distance from a base.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    base: Value,
    ty: Type,
    offset: i64,
    /// Its place in the block.
    position: usize,
    inst: Inst,
    align: u32,
}

/// What becomes of an instruction.
#[derive(Clone, Default)]
enum Fate {
    #[default]
    Stays,
    Goes,
    /// These accesses, in order of address, happen here.
    Hosts(Vec<Access>),
}

/// Which accesses merge, into vectors of how many bytes.
#[derive(Clone, Copy)]
enum Goal {
    AnyUpTo(u32),
    /// Only stores of lanes that lie in vectors already, into just so many bytes.
    Registers(u32),
}

/// Merges accesses into vectors of at most `bytes`, and says whether there were any.
pub fn adjacent_accesses(func: &mut Function, bytes: u32) -> bool {
    merge(func, Goal::AnyUpTo(bytes))
}

/// Where the lanes of several vectors are stored in turn, as the fields of structs are, stores whole registers.
pub fn interleaved_stores(func: &mut Function, bytes: u32) {
    merge(func, Goal::Registers(bytes));
}

fn merge(func: &mut Function, goal: Goal) -> bool {
    let mut fates = SecondaryMap::new();
    for block in func.layout.clone() {
        plan(func, block, goal, &mut fates);
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let b = &mut Builder::at(func, block);
        for inst in insts {
            match &fates[inst] {
                Fate::Stays => b.push(inst),
                Fate::Goes => {}
                Fate::Hosts(run) => emit(b, run),
            }
        }
    }
    func.apply_replacements();
    !fates.is_empty()
}

/// An address as a base and a constant.
pub fn split_address(func: &Function, address: Value) -> (Value, i64) {
    match func.operation(address) {
        Some((Opcode::PtrAdd, &[base, offset])) => {
            func.as_signed(offset).map_or((address, 0), |offset| (base, offset))
        }
        _ => (address, 0),
    }
}

impl Access {
    /// The type that an instruction loads or stores, unless it is volatile.
    pub fn moved(func: &Function, inst: Inst) -> Option<Type> {
        match func.insts[inst] {
            data if data.flags.contains(Flags::VOLATILE) => None,
            data if data.op == Opcode::Store => Some(func.ty(func.args(inst)[1])),
            data => (data.op == Opcode::Load).then_some(data.ty),
        }
    }

    fn of(func: &Function, inst: Inst, position: usize) -> Option<Access> {
        let ty = Access::moved(func, inst).filter(|&ty| !ty.is_vector() && ty != Type::PTR)?;
        let (base, offset) = split_address(func, func.args(inst)[0]);
        Some(Access { base, ty, offset, position, inst, align: func.insts[inst].imm })
    }
}

/// Loads move up, past other loads. Stores move down, past stores to other bytes of the same base.
fn plan(func: &Function, block: Block, goal: Goal, fates: &mut SecondaryMap<Inst, Fate>) {
    let (mut loads, mut stores) = (Vec::new(), Vec::<Access>::new());
    for (position, &inst) in func.blocks[block].insts.iter().enumerate() {
        let (effects, this) = (func.insts[inst].effects(), Access::of(func, inst, position));
        if !effects.intersects(Effects::READS | Effects::WRITES | Effects::TERMINATOR) {
            continue;
        }
        let is_store = effects.contains(Effects::WRITES);
        let apart = |this: Access, other: &Access| {
            (this.base, this.ty) == (other.base, other.ty)
                && this.offset.abs_diff(other.offset) >= this.ty.bytes().into()
        };
        if is_store || this.is_none() {
            group(&mut loads, goal, fates, |run| run.iter().min_by_key(|access| access.position));
        }
        if !this.is_some_and(|this| is_store && stores.iter().all(|other| apart(this, other)))
            || stores.len() == MAX_PENDING
        {
            group(&mut stores, goal, fates, |run| run.iter().max_by_key(|access| access.position));
        }
        let is_lane = || matches!(func.operation(func.args(inst)[1]), Some((Opcode::Extract, _)));
        let is_wanted = |_: &Access| matches!(goal, Goal::AnyUpTo(_)) || is_store && is_lane();
        if is_store { &mut stores } else { &mut loads }.extend(this.filter(is_wanted));
    }
}

/// Splits the pending accesses into adjacent runs, each of which happens at its `host`.
fn group(
    pending: &mut Vec<Access>,
    goal: Goal,
    fates: &mut SecondaryMap<Inst, Fate>,
    host: fn(&[Access]) -> Option<&Access>,
) {
    pending.sort_unstable();
    let adjacent = |a: &Access, b: &Access| {
        (a.base, a.ty) == (b.base, b.ty) && a.offset.checked_add(a.ty.bytes().into()) == Some(b.offset)
    };
    for mut stretch in pending.chunk_by(adjacent) {
        while !stretch.is_empty() {
            let run;
            (run, stretch) = stretch.split_at(run_length(stretch, goal));
            if let Some(host) = host(run).filter(|_| run.len() > 1) {
                run.iter().for_each(|access| fates[access.inst] = Fate::Goes);
                fates[host.inst] = Fate::Hosts(run.to_vec());
            }
        }
    }
    pending.clear();
}

/// How many of these adjacent accesses to take together. A run stops short of a better-aligned one.
fn run_length(stretch: &[Access], goal: Goal) -> usize {
    let (first, size) = (stretch[0], stretch[0].ty.bytes());
    let bytes = match goal {
        Goal::AnyUpTo(bytes) => bytes,
        Goal::Registers(bytes) => {
            let lanes = (bytes / size).max(MAX_UNALIGNED_LANES) as usize;
            return if stretch.len() < lanes { 1 } else { lanes };
        }
    };
    let most = (first.align / size).clamp(MAX_UNALIGNED_LANES, MAX_LANES).min(bytes / size);
    let length =
        1 + stretch.iter().take(most as usize).skip(1).take_while(|next| next.align <= first.align).count();
    if length > MAX_UNALIGNED_LANES as usize { 1 << length.ilog2() } else { length }
}

fn emit(b: &mut Builder<'_>, run: &[Access]) {
    let (first, data) = (run[0], b.func.insts[run[0].inst]);
    let ty = first.ty.with_lanes(run.len() as u8);
    (b.span, b.flags) = (b.func.spans[first.inst], Flags::empty());
    let address = b.offset(first.base, first.offset);
    let merged = if data.op == Opcode::Store {
        let lanes: Values = run.iter().map(|access| b.func.args(access.inst)[1]).collect();
        let vector = b.value(Opcode::Vector, ty, 0, &lanes);
        b.effect(Opcode::Store, data.imm, &[address, vector])
    } else {
        b.inst(Opcode::Load, ty, data.imm, &[address])
    };
    b.func.insts[merged].flags =
        run.iter().fold(data.flags, |flags, access| flags & b.func.insts[access.inst].flags);
    for (lane, access) in (0..).zip(run) {
        if let Some((vector, old)) = b.func.result(merged).zip(b.func.result(access.inst)) {
            let new = b.value(Opcode::Extract, first.ty, lane, &[vector]);
            b.func.replace(old, new);
        }
    }
}
