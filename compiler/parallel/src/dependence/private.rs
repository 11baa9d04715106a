//! Scratch arrays: those that each iteration writes before it reads, so that each can have its own.

use kc_ir::{Block, Loop, Value, ValueDef};
use smallvec::SmallVec;

use super::Analysis;
use crate::algebra::Poly;

/// The largest array, in bytes, that moves into a kernel's own memory unless it is declared there.
const MAX_LOCAL: u64 = 4096;
/// The most writes that are pieced together.
const MAX_WRITES: usize = 64;

/// An array of which each iteration of a loop has its own.
#[derive(Clone, Debug)]
pub struct Private {
    pub base: Value,
    pub scope: Loop,
    pub storage: Storage,
}

/// Where the copies of a private array are.
#[derive(Clone, Debug)]
pub enum Storage {
    /// In a slot of the kernel.
    Local,
    /// Side by side in a buffer. Afterwards, these ranges of the last one go back to the array.
    Expanded { kept: Vec<[Poly; 2]> },
}

impl Analysis<'_> {
    /// Finds the innermost loop, within those of an axis, of which each iteration can have its own array.
    pub(super) fn privatize_within(&mut self, axis: &[Loop], group: usize) -> Option<Private> {
        let (flow, first) = (&self.model.region.flow, self.groups[group].accesses[0]);
        let is_within = |&id: &Loop| axis.iter().any(|&outer| flow.encloses(outer, id));
        flow.around(self.accesses[first].block).take_while(is_within).find_map(|id| self.privatize(group, id))
    }

    /// Shows that no iteration of a loop reads what another wrote to a group's array, and that the last
    /// one leaves all that is needed of it.
    fn privatize(&mut self, group: usize, scope: Loop) -> Option<Private> {
        let (region, base, members) =
            (self.model.region, self.groups[group].base, self.groups[group].accesses.clone());
        let is_inside = |index: usize| {
            let access = &self.accesses[index];
            region.flow.loops.contains(scope, access.block) && access.span.is_some() && access.is_sole
        };
        let (writes, reads): (Vec<usize>, Vec<usize>) =
            members.iter().partition(|&&index| self.accesses[index].writes);
        (members.iter().copied().all(is_inside) && writes.len() <= MAX_WRITES).then_some(())?;
        for read in reads {
            let pieces: Vec<_> =
                writes.iter().flat_map(|&write| self.written_before(write, read, scope)).collect();
            self.covers(&pieces, read).then_some(())?;
        }
        let storage = match region.func.def(base) {
            ValueDef::Slot(slot) if self.confined.contains(&base) => {
                let is_small = region.func.slots[slot].size <= MAX_LOCAL;
                if is_small { Storage::Local } else { Storage::Expanded { kept: Vec::new() } }
            }
            _ => Storage::Expanded { kept: self.last_values(&writes, scope)? },
        };
        Some(Private { base, scope, storage })
    }

    /// The ranges that every iteration of a loop overwrites, if no write goes elsewhere.
    fn last_values(&mut self, writes: &[usize], scope: Loop) -> Option<Vec<[Poly; 2]>> {
        let region = self.model.region;
        let latch = region.flow.latch(scope);
        let mut kept: Vec<_> =
            writes.iter().filter_map(|&write| self.dense_range(write, Some(scope), latch)).collect();
        kept.retain(|range| range.iter().all(Poly::is_invariant));
        kept.dedup();
        writes.iter().all(|&write| self.covers(&kept, write)).then_some(())?;
        let root = region.flow.loops.ancestors(scope).last()?;
        self.model.is_certain(latch, root).then_some(())?;
        for id in region.flow.loops.ancestors(scope) {
            let limit = self.model.counting(id).limit.clone()?;
            self.model.assume(limit - 1).then_some(())?;
        }
        Some(kept)
    }

    /// Ranges that a write has filled by the time of a read, in the same iteration of `scope`.
    fn written_before(&mut self, write: usize, read: usize, scope: Loop) -> SmallVec<[[Poly; 2]; 2]> {
        let (region, mut pieces) = (self.model.region, SmallVec::new());
        let (block, inst) = (self.accesses[read].block, self.accesses[read].inst);
        let common =
            region.flow.around(self.accesses[write].block).find(|&id| region.flow.loops.contains(id, block));
        if region.order_of(self.accesses[write].inst) < region.order_of(inst) {
            pieces.extend(self.dense_range(write, common, block));
        }
        // The earlier iterations of an inner loop count too, as in `t[j] = t[j - 1] + x`.
        if let Some(inner) = common.filter(|&id| id != scope)
            && let Some([start, end]) = self.dense_range(write, common, region.flow.latch(inner))
        {
            let (step, first) = start.split(self.model.counter(inner));
            let length = &end - &start;
            if length.is_invariant() && step == length {
                pieces.push([first, start]);
            } else if length.is_invariant() && step == -&length {
                pieces.push([end, first + length]);
            }
        }
        pieces
    }

    /// The bytes that a write has surely filled, without gaps, when one iteration of `outer` reaches a
    /// block. Without `outer`, those that it fills in all.
    pub fn dense_range(&mut self, write: usize, outer: Option<Loop>, reached: Block) -> Option<[Poly; 2]> {
        let (flow, access) = (&self.model.region.flow, &self.accesses[write]);
        let inner: SmallVec<[Loop; 4]> =
            flow.around(access.block).take_while(|&id| Some(id) != outer).collect();
        let top = inner.last().map_or(access.block, |&id| flow.loops[id].header);
        let is_counter = |atom| self.model.atoms.counted(atom).is_some();
        let is_plain =
            access.is_sole && access.offset.variants().all(is_counter) && access.size.is_invariant();
        (is_plain && flow.dominators.dominates(top, reached)).then_some(())?;
        inner.last().is_none_or(|&id| flow.is_unconditional(access.block, id)).then_some(())?;
        let mut limits = SmallVec::<[_; 4]>::new();
        for &id in &inner {
            let limit = self.model.counting(id).limit.clone()?;
            let is_fixed = |atom| self.model.atoms.counted(atom).is_some_and(|id| !inner.contains(&id));
            limit.variants().all(is_fixed).then_some(())?;
            limits.push((self.model.counter(id), limit));
        }
        let (mut start, mut length) = (access.offset.clone(), access.size.clone());
        while !limits.is_empty() {
            let extends = |(counter, limit): &(_, Poly)| {
                let step = start.split(*counter).0;
                let repeats = step.as_constant() == Some(0) && self.model.holds(&(limit - 1));
                repeats || (step == length || step == -&length) && self.model.holds(&length)
            };
            let (counter, limit) = limits.remove(limits.iter().position(extends)?);
            let (step, rest) = start.split(counter);
            if step.as_constant() != Some(0) {
                start = if step == length { rest } else { rest + step * (&limit - 1) };
                length = length * limit;
            }
        }
        let end = (&start + length).known()?;
        Some([start, end])
    }

    /// Whether ranges, put end to end, hold every byte of an access.
    fn covers(&mut self, pieces: &[[Poly; 2]], access: usize) -> bool {
        let access = &self.accesses[access];
        let mut holds = |poly: Poly| {
            let least = self.model.lower(&poly, &access.domain);
            self.model.holds(&least)
        };
        // Each end closes a covered stretch that starts no later than the access.
        let (mut ends, mut unused) = (vec![access.offset.clone()], pieces.to_vec());
        while let Some(reached) = ends.pop() {
            for [_, end] in unused.extract_if(.., |[start, _]| holds(&reached - &*start)).collect::<Vec<_>>()
            {
                if holds(&end - &access.offset - &access.size) {
                    return true;
                }
                ends.push(end);
            }
        }
        false
    }
}
