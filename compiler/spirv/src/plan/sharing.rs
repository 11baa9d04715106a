//! Finds whether threads pass data to one another through buffers, and at which barriers.
//!
//! A barrier must order global memory as well as shared, which costs a wait for outstanding stores. Most
//! kernels write their results after their last barrier, and need not pay.

use kc_ir::{Block, Cfg, EntitySet, Flags, Function, Inst, Opcode};

use super::{Access, Pointee, Pointers, Storage};

/// A read whose value goes to shared memory within so many instructions is held in place by that store.
const STAGING_DISTANCE: usize = 64;

#[derive(Default)]
pub(crate) struct Sharing {
    pub is_through_buffers: bool,
    /// Whether that happens between workgroups too.
    pub crosses_groups: bool,
    /// The barriers that must order buffers too.
    pub publishing: EntitySet<Inst>,
}

impl Sharing {
    pub fn new(func: &Function, cfg: &Cfg, pointers: &Pointers) -> Sharing {
        let in_buffer = |inst| match pointers.pointee(func, func.args(inst)[0]) {
            Pointee::One(memory) => pointers.memories[memory].is_buffer(),
            Pointee::Any { .. } => true,
        };
        let is_shared = |inst| match pointers.pointee(func, func.args(inst)[0]) {
            Pointee::One(memory) => matches!(pointers.memories[memory].storage, Storage::Shared { .. }),
            Pointee::Any { .. } => false,
        };
        let mut sharing = Sharing::default();
        let mut has_barriers = false;
        for &inst in cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
            let is_volatile = func.insts[inst].flags.contains(Flags::VOLATILE)
                && Access::of(func, inst).is_some()
                && in_buffer(inst);
            sharing.crosses_groups |= is_volatile || func.insts[inst].op == Opcode::Fence;
            has_barriers |= is_barrier(func, inst);
        }
        if !has_barriers {
            sharing.is_through_buffers = sharing.crosses_groups;
            return sharing;
        }
        let is_write = |inst| func.insts[inst].op != Opcode::Load && Access::of(func, inst).is_some();
        sharing.mark_barriers_after(func, cfg, |rest| is_write(rest[0]) && in_buffer(rest[0]));
        sharing.is_through_buffers = sharing.crosses_groups || !sharing.publishing.is_empty();

        // Another thread may overwrite after the barrier what this one read before it, so the read must not sink.
        let may_change = |inst| match pointers.pointee(func, func.args(inst)[0]) {
            Pointee::One(memory) => pointers.may_change(func, &pointers.memories[memory]),
            Pointee::Any { .. } => true,
        };
        let is_staged = |rest: &[Inst]| {
            let mut nearby = rest.iter().take(STAGING_DISTANCE).take_while(|&&inst| !is_barrier(func, inst));
            nearby.any(|&inst| {
                func.insts[inst].op == Opcode::Store
                    && Some(func.args(inst)[1]) == func.result(rest[0])
                    && is_shared(inst)
            })
        };
        sharing.mark_barriers_after(func, cfg, |rest| {
            func.insts[rest[0]].op == Opcode::Load && may_change(rest[0]) && !is_staged(rest)
        });
        sharing
    }

    /// Marks each barrier that can follow an instruction that `counts`, which also sees the rest of its block.
    fn mark_barriers_after(&mut self, func: &Function, cfg: &Cfg, counts: impl Fn(&[Inst]) -> bool) {
        let first = |block: Block| {
            let insts = &func.blocks[block].insts;
            Some((block, (0..insts.len()).find(|&at| counts(&insts[at..]))?))
        };
        let mut pending: Vec<_> = cfg.order().iter().copied().filter_map(first).collect();
        let mut entered = EntitySet::new();
        while let Some((block, start)) = pending.pop() {
            let insts = func.blocks[block].insts[start..].iter().copied();
            self.publishing.extend(insts.filter(|&inst| is_barrier(func, inst)));
            let unseen = func.out_edges(block).iter().filter(|edge| entered.insert(edge.target));
            pending.extend(unseen.map(|edge| (edge.target, 0)));
        }
    }
}

fn is_barrier(func: &Function, inst: Inst) -> bool {
    matches!(func.insts[inst].op, Opcode::Barrier | Opcode::BarrierCount | Opcode::SubgroupSync)
}
