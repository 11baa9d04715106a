//! Reductions into memory, such as `bins[x[i]]++`: a load and a store that may happen in any order
//! with others of their kind, provided that each is atomic.

use kc_ir::{AtomicOp, Inst, Opcode, Value};

use super::{Analysis, Remedies};
use crate::region::Region;
use crate::scalars::Fold;

/// `*p = *p op x`. If the load gave the identity of `op`, the store would write `x`.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    pub load: Inst,
    pub store: Inst,
    pub op: Opcode,
    /// Whether it compares floats, so that the order still decides between zeros and NaNs.
    is_ordered: bool,
}

impl Update {
    /// The atomic operation that does the same, if it needs no loop around `compare_exchange`.
    pub fn atomic(&self) -> Option<AtomicOp> {
        Some(match self.op {
            Opcode::Add | Opcode::FAdd => AtomicOp::Add,
            Opcode::SMin => AtomicOp::SMin,
            Opcode::SMax => AtomicOp::SMax,
            Opcode::UMin => AtomicOp::UMin,
            Opcode::UMax => AtomicOp::UMax,
            Opcode::And => AtomicOp::And,
            Opcode::Or => AtomicOp::Or,
            Opcode::Xor => AtomicOp::Xor,
            _ => return None,
        })
    }
}

impl Analysis<'_> {
    /// The updates that some accesses of a group belong to, if those may happen in any order.
    pub(super) fn commute(
        &self,
        group: usize,
        accesses: &[usize],
        remedies: Remedies,
    ) -> Option<Vec<Update>> {
        let region = self.model.region;
        (remedies != Remedies::Free).then_some(())?;
        let updates: Vec<Update> =
            accesses.iter().map(|&index| self.update(group, index)).collect::<Option<_>>()?;
        let kind = |update: &Update| (update.op, region.accessed_type(update.load));
        let fits = |update: &Update| {
            kind(update) == kind(&updates[0]) && (remedies == Remedies::Any || !update.is_ordered)
        };
        updates.iter().all(fits).then_some(updates)
    }

    /// The update that an access is part of.
    fn update(&self, group: usize, access: usize) -> Option<Update> {
        let (region, func, members) =
            (self.model.region, &self.model.region.func, &self.groups[group].accesses);
        let at = members.binary_search(&access).ok()?;
        let at = at + members[at..].iter().position(|&index| self.accesses[index].writes)?;
        let store = &self.accesses[members[at]];
        let earlier = members[..at].iter().map(|&index| &self.accesses[index]).rev();
        let load = earlier
            .take_while(|it| !it.writes)
            .find(|it| func.args(it.inst)[0] == func.args(store.inst)[0])?;
        let ty = (func.insts[load.inst].op == Opcode::Load).then(|| region.accessed_type(load.inst))?;
        let is_pair = func.insts[store.inst].op == Opcode::Store
            && store.is_sole
            && [load.inst, store.inst].contains(&self.accesses[access].inst)
            && region.accessed_type(store.inst) == ty
            && func.insts[store.inst].imm >= ty.bytes()
            && region.flow.dominators.dominates(load.block, store.block)
            && region.flow.loops.innermost(load.block) == region.flow.loops.innermost(store.block);
        let (old, new) = (func.result(load.inst).filter(|_| is_pair)?, func.args(store.inst)[1]);
        let is_fold = |(fold, others): &(Fold, Vec<Inst>)| {
            !fold.logical && *others == [store.inst] && fold.members.contains(&new)
        };
        let folded = Fold::starting_at(region, old).ok().filter(is_fold).map(|(fold, _)| fold.op);
        let op = folded.or_else(|| extreme(region, old, store.inst))?;
        Some(Update { load: load.inst, store: store.inst, op, is_ordered: folded.is_none() && ty.is_float() })
    }
}

/// Recognises `if (x < *p) *p = x` and `*p = x < *p ? x : *p`, and the like for the greatest.
fn extreme(region: &Region, old: Value, store: Inst) -> Option<Opcode> {
    use Opcode::*;
    let (func, users) = (&region.func, region.users());
    let only_use = |value| {
        let mut uses = users.of(value);
        uses.next().filter(|_| uses.next().is_none()).map(|it| it.inst)
    };
    let (compare, stored) = (users.of(old).next()?.inst, func.args(store)[1]);
    let (&[a, b], choice) = (func.args(compare), only_use(func.result(compare)?)?) else { return None };
    let candidate = if a == old { b } else { a };
    let wins = match (func.insts[choice].op, func.args(choice)) {
        (Select, &[_, x, y]) if [x, y] == [candidate, old] || [x, y] == [old, candidate] => {
            (users.of(old).count() == 2 && only_use(func.result(choice)?)? == store)
                .then_some(x == candidate)?
        }
        (Branch, _) if stored == candidate && only_use(old).is_some() => {
            let arm = region.block_of(store);
            let taken = func.edges(choice).iter().position(|edge| edge.target == arm)?;
            let is_alone = func.blocks[arm]
                .insts
                .iter()
                .all(|&inst| inst == store || func.insts[inst].op.is_pure() || func.insts[inst].op == Jump);
            let rejoins = func.out_edges(arm) == &func.edges(choice)[1 - taken..][..1];
            (is_alone && rejoins && region.flow.cfg.predecessors(arm).len() == 1).then_some(taken == 0)?
        }
        _ => return None,
    };
    let [most, least] = match func.insts[compare].op {
        SLt | SLe => [SMax, SMin],
        ULt | ULe => [UMax, UMin],
        FLt | FLe => [FMax, FMin],
        _ => return None,
    };
    Some(if (a == candidate) == wins { least } else { most })
}
