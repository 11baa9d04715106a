//! Chooses the axes of one kernel.
//!
//! An axis is a set of loops, none inside another, and thread `t` along it runs iteration `t` of each.
//! Every thread runs the other loops whole. If no two threads conflict, this is at once an interchange
//! (the axis may lie inside a sequential loop) and a fusion (it may span several nests), as in Lim and
//! Lam, "Maximizing Parallelism and Minimizing Synchronization with Affine Transforms". Axes are legal
//! together exactly if each is legal alone.

use kc_ir::{Block, Loop};
use smallvec::{SmallVec, smallvec};

use super::slice::{Slice, Statement};
use super::{Axis, ENOUGH_THREADS, Kernel, MAX_AXES, MAX_SPARE_BUFFER, SHORT};
use crate::algebra::Poly;
use crate::dependence::{Analysis, Private, Proof, Remedies, Storage};

use crate::model::Access;

/// Each pivot triples the launches.
const MAX_PIVOTS: usize = 2;

impl Analysis<'_> {
    /// The kernel that runs a slice with the most threads.
    pub(super) fn kernel(&mut self, slice: Slice) -> Option<Kernel> {
        let (region, (blocks, heaviest)) = (self.model.region, self.statement_blocks(&slice)?);
        let mut seeds: SmallVec<[Loop; 4]> = region.flow.around(heaviest).collect();
        seeds.reverse();
        // A pointer that may point anywhere could reach another thread's private memory.
        seeds.truncate(if self.strays.is_empty() { usize::MAX } else { 1 });
        let mut kernel = Kernel::new(slice);
        for remedies in [Remedies::Free, Remedies::Costly] {
            // Short loops are better unrolled, and so come last.
            let (long, short): (SmallVec<[Loop; 4]>, SmallVec<[Loop; 4]>) =
                seeds.iter().copied().partition(|&id| !self.is_short(id));
            for (seed, is_spare) in long
                .into_iter()
                .map(|id| (id, remedies == Remedies::Costly))
                .chain(short.into_iter().map(|id| (id, true)))
            {
                if (!is_spare || self.threads(&kernel) < ENOUGH_THREADS)
                    && self.add_axis(&mut kernel, seed, &blocks, remedies).is_some()
                {
                    seeds.retain(|id| *id != seed);
                }
            }
        }
        let split =
            (kernel.proof.is_fragile || !seeds.is_empty()).then(|| self.split_kernel(&kernel, heaviest));
        self.arrange(split.flatten().unwrap_or(kernel))
    }

    /// The blocks where a slice's statements act, and the one that runs most often.
    fn statement_blocks(&mut self, slice: &Slice) -> Option<(Vec<Block>, Block)> {
        let blocks: Vec<Block> =
            slice.statements.iter().flat_map(|&statement| self.blocks_of(statement)).collect();
        let heaviest = blocks.iter().rev().copied().max_by_key(|&block| self.frequency(block))?;
        Some((blocks, heaviest))
    }

    /// A kernel with more axes than one that copies a scratch array for each thread, for when the copies are small.
    pub(super) fn wider_kernel(&mut self, narrow: &Kernel) -> Option<Kernel> {
        let is_expanded = |private: &&Private| matches!(private.storage, Storage::Expanded { .. });
        let scope = narrow.proof.private.iter().find(is_expanded).filter(|_| self.strays.is_empty())?.scope;
        let (blocks, _) = self.statement_blocks(&narrow.slice)?;
        let mut kernel = Kernel { max_buffer: MAX_SPARE_BUFFER, ..narrow.clone() };
        for id in self.model.region.flow.loops.ancestors(scope) {
            self.add_axis(&mut kernel, id, &blocks, Remedies::Free);
        }
        (kernel.axes.len() > narrow.axes.len()).then(|| self.arrange(kernel))?
    }

    /// A better kernel than `plain`, whose axes are the outermost loops around a block, and some have pivots.
    fn split_kernel(&mut self, plain: &Kernel, block: Block) -> Option<Kernel> {
        let is_simple = !plain.slice.reduces()
            && self.strays.is_empty()
            && self.groups.iter().all(|group| group.declared_in.is_none());
        is_simple.then_some(())?;
        let mut around: SmallVec<[Loop; 4]> = self.model.region.flow.around(block).collect();
        let (mut axes, mut proof) = (Vec::new(), Proof::default());
        let chosen = |access: &Access| plain.slice.insts.contains(access.inst);
        while let Some(id) = around.pop().filter(|&id| axes.len() < MAX_AXES && !self.is_short(id)) {
            let Some(count) = self.box_count(&[id]).filter(|_| self.fits(&plain.slice, &[id])) else { break };
            let is_free = plain.axis_of(id).is_some_and(|axis| plain.axes[axis].loops.len() == 1)
                && !plain.proof.is_fragile
                && plain.proof.updates.is_empty()
                && plain.proof.private.is_empty();
            let pivot = if is_free { None } else { self.find_pivot(id, &chosen, &mut proof) };
            if is_free {
                proof.absorb(&plain.proof);
            } else if pivot.is_none() {
                break;
            }
            axes.push(Axis { loops: smallvec![id], count, pivot });
        }
        let pivots = axes.iter().filter(|axis| axis.pivot.is_some()).count();
        let gains = axes.len() + usize::from(plain.proof.is_fragile) > plain.axes.len();
        (gains && (1..=MAX_PIVOTS).contains(&pivots)).then(|| Kernel {
            axes,
            proof,
            ..Kernel::new(plain.slice.clone())
        })
    }

    /// The kernel whose one axis is a root that the programmer vouches for.
    pub(super) fn vouched_kernel(&mut self, slice: Slice) -> Option<Kernel> {
        let mut kernel = Kernel::new(slice);
        self.add_axis(&mut kernel, self.model.region.last_root(), &[], Remedies::Vouched)?;
        self.arrange(kernel)
    }

    pub(super) fn is_short(&mut self, id: Loop) -> bool {
        self.model.counting(id).limit.as_ref().and_then(Poly::as_constant).is_some_and(|count| count <= SHORT)
    }

    fn add_axis(
        &mut self,
        kernel: &mut Kernel,
        seed: Loop,
        blocks: &[Block],
        remedies: Remedies,
    ) -> Option<()> {
        let loops = self.companions(kernel, seed, blocks)?;
        let count = self.box_count(&loops)?;
        self.fits(&kernel.slice, &loops).then_some(())?;
        let mut proof = kernel.proof.clone();
        self.prove_axis(&loops, &|access| kernel.slice.insts.contains(access.inst), remedies, &mut proof)
            .ok()?;
        let axes = || kernel.axes.iter().map(|axis| &axis.loops).chain([&loops]);
        for private in &proof.private {
            let group = self.groups.iter().find(|group| group.base == private.base)?;
            axes().all(|axis| self.keeps_private(axis, private.scope, &group.accesses)).then_some(())?;
            let is_kept = matches!(&private.storage, Storage::Expanded { kept } if !kept.is_empty());
            let is_boxed = |axis: &SmallVec<[Loop; 2]>| {
                axis.len() == 1 && self.model.counting(axis[0]).limit.as_ref().is_some_and(Poly::is_invariant)
            };
            (!is_kept || axes().all(is_boxed)).then_some(())?;
        }
        // Ties are broken by a thread's place, so axes must run in the order of the source.
        if kernel.slice.reduces() && !self.scalars.selections.is_empty() {
            let parent = self.model.region.flow.loops[seed].parent;
            (loops.len() == 1 && parent == kernel.axes.last().map(|axis| axis.loops[0])).then_some(())?;
        }
        kernel.proof = proof;
        kernel.axes.push(Axis { loops, count, pivot: None });
        Some(())
    }

    /// A loop, and for each statement outside it, the outermost free loop that counts as far.
    fn companions(&mut self, kernel: &Kernel, seed: Loop, blocks: &[Block]) -> Option<SmallVec<[Loop; 2]>> {
        let flow = &self.model.region.flow;
        let is_free = |id: &Loop| kernel.axes.iter().all(|axis| !axis.loops.contains(id));
        let mut loops: SmallVec<[Loop; 2]> = smallvec![seed];
        let limit = self.model.counting(seed).limit.clone();
        for &block in blocks {
            if loops.iter().any(|&id| flow.loops.contains(id, block)) {
                continue;
            }
            let own =
                flow.around(block).take_while(|&id| loops.iter().all(|&other| !flow.encloses(id, other)));
            let is_alike = |&id: &Loop| {
                let other = self.model.counting(id).limit.clone();
                let [a, b] = [&limit, &other]
                    .map(|limit| limit.as_ref().map(|limit| kernel.unify(limit, &self.model)));
                a.zip(b).and_then(|(a, b)| a.exceeds(&b)).is_some_and(|difference| difference.abs() <= SHORT)
            };
            loops.extend(own.filter(is_free).filter(is_alike).last());
        }
        is_free(&seed).then_some(loops)
    }

    /// The most iterations that any run of some loops has.
    fn box_count(&mut self, loops: &[Loop]) -> Option<Poly> {
        let mut count: Option<Poly> = None;
        for &id in loops {
            let counting = self.model.counting(id);
            let is_root = self.model.region.roots.contains(&id);
            (counting.is_complete() && (counting.top_tested || is_root)).then_some(())?;
            let most = self.model.most_iterations(id).known()?;
            count =
                Some(count.map_or_else(|| most.clone(), |count| self.model.atoms.max(count, most.clone())));
        }
        count.filter(|count| count.is_known() && self.model.atoms.interval(count).high >= 1)
    }

    /// Whether a slice has the shape that an axis needs, whatever its accesses.
    fn fits(&mut self, slice: &Slice, axis: &[Loop]) -> bool {
        let (region, func, flow) = (self.model.region, &self.model.region.func, &self.model.region.flow);
        for &id in axis {
            let mut carried =
                func.blocks[region.header(id)].params.iter().copied().filter(|&it| slice.values.contains(it));
            if !carried.all(|param| self.scalars.is_member(param) || self.model.step(param).is_some()) {
                return false;
            }
            // A thread has only its own share of a reduction to show for the loop.
            for (_, edge) in flow.exits(func, id) {
                let mut results = edge.args.iter().zip(&func.blocks[edge.target].params);
                let is_share = |value| {
                    self.scalars.is_member(value) && region.carried(value).is_some_and(|it| it.0 == id)
                };
                if results.any(|(&value, &param)| slice.values.contains(param) && !is_share(value)) {
                    return false;
                }
            }
        }
        let is_shared_out = |block| axis.iter().any(|&id| flow.loops.contains(id, block));
        let mut sites = self.blocks_of(Statement::Reductions).filter(|_| slice.reduces());
        if !sites.all(is_shared_out) {
            return false;
        }
        drop(sites);
        // A loop beside the axis would be repeated by every thread, or left to one.
        let is_beside =
            |id: Loop| axis.iter().all(|&other| !flow.encloses(id, other) && !flow.encloses(other, id));
        slice.loops.iter().all(|id| !is_beside(id) || self.is_short(id))
    }

    /// Puts first the axis that best walks memory in order, and the others from the inside out.
    fn arrange(&mut self, mut kernel: Kernel) -> Option<Kernel> {
        let flow = &self.model.region.flow;
        kernel.axes.sort_by_key(|axis| std::cmp::Reverse(flow.loops[axis.loops[0]].depth));
        let scores: Vec<i64> = kernel.axes.iter().map(|axis| self.locality(axis, &kernel.slice)).collect();
        let best = (0..scores.len()).rev().max_by_key(|&at| scores[at])?;
        if !kernel.slice.reduces() || self.scalars.selections.is_empty() {
            kernel.axes[..=best].rotate_right(1);
        }
        Some(kernel)
    }

    /// How well neighbouring threads along an axis touch neighbouring memory.
    fn locality(&mut self, axis: &Axis, slice: &Slice) -> i64 {
        let mut score = 0i64;
        for index in 0..self.accesses.len() {
            let access = &self.accesses[index];
            let step = axis.loops.iter().map(|&id| access.offset.split(self.model.counter(id)).0);
            let (step, size) =
                (step.fold(Poly::default(), |sum, step| sum + step), access.size.as_constant().unwrap_or(1));
            let merit = match step.as_constant().map(i64::saturating_abs) {
                _ if !slice.insts.contains(access.inst) => continue,
                Some(0) => 0,
                Some(step) if step <= size => 2,
                Some(step) if step <= size.saturating_mul(SHORT) => 1,
                _ => -2,
            };
            let weight = merit * if access.writes { 3 } else { 2 };
            score = score.saturating_add(self.frequency(access.block).saturating_mul(weight));
        }
        score
    }
}
