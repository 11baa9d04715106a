//! Finds whether threads pass data to one another through buffers, and at which barriers.
//!
//! A barrier must order global memory as well as shared, which costs a wait for outstanding stores. Most
//! kernels write their results after their last barrier, and need not pay.

use kc_ir::{Block, Cfg, EntitySet, Function, Inst, Opcode};

use super::{Access, Pointee, Pointers};

#[derive(Default)]
pub(crate) struct Sharing {
    pub is_through_buffers: bool,
    /// Whether that happens between workgroups too.
    pub crosses_groups: bool,
    /// The barriers that a write to a buffer can come before.
    pub publishing: EntitySet<Inst>,
}

impl Sharing {
    pub fn new(func: &Function, cfg: &Cfg, pointers: &Pointers) -> Sharing {
        let in_buffer = |inst| match pointers.pointee(func, func.args(inst)[0]) {
            Pointee::One(memory) => pointers.memories[memory].is_buffer(),
            Pointee::Any { .. } => true,
        };
        let is_barrier = |inst| {
            matches!(func.insts[inst].op, Opcode::Barrier | Opcode::BarrierCount | Opcode::SubgroupSync)
        };
        let mut sharing = Sharing::default();
        let mut has_barriers = false;
        for &inst in cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
            let is_volatile =
                Access::of(func, inst).is_some_and(|access| access.is_volatile) && in_buffer(inst);
            sharing.crosses_groups |= is_volatile || func.insts[inst].op == Opcode::Fence;
            has_barriers |= is_barrier(inst);
        }
        if has_barriers {
            let writes = |inst| {
                func.insts[inst].op != Opcode::Load && Access::of(func, inst).is_some() && in_buffer(inst)
            };
            let first_write = |block: Block| func.blocks[block].insts.iter().position(|&inst| writes(inst));
            let mut pending: Vec<_> =
                cfg.order().iter().filter_map(|&block| Some((block, first_write(block)?))).collect();
            let mut entered = EntitySet::new();
            while let Some((block, start)) = pending.pop() {
                sharing.publishing.extend(
                    func.blocks[block].insts[start..].iter().copied().filter(|&inst| is_barrier(inst)),
                );
                let unseen = func.out_edges(block).iter().filter(|edge| entered.insert(edge.target));
                pending.extend(unseen.map(|edge| (edge.target, 0)));
            }
        }
        sharing.is_through_buffers = sharing.crosses_groups || !sharing.publishing.is_empty();
        sharing
    }
}
