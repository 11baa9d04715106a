//! Distribution: runs the statements of a region in several kernels, one after another.
//!
//! Statements that depend on each other in a cycle stay together. The groups are put in an order that
//! keeps every dependence, and neighbours are joined again where that costs nothing.

use super::{Kernel, Slice, Statement};
use crate::dependence::{Analysis, Proof};

/// The most statements that are tried in separate kernels.
const MAX_STATEMENTS: usize = 12;

impl Analysis<'_> {
    /// Kernels that share out the statements, if they beat the one that runs all.
    pub(super) fn distribute(
        &mut self,
        statements: &[Statement],
        whole: Option<&Kernel>,
        proof: &mut Proof,
    ) -> Option<Vec<Kernel>> {
        let is_traceable = self.strays.is_empty() && self.accesses.iter().all(|it| it.is_sole || !it.writes);
        let may_gain = (2..=MAX_STATEMENTS).contains(&statements.len())
            && whole.is_none_or(|kernel| !kernel.proof.updates.is_empty() || !self.uses_every_loop(kernel));
        (is_traceable && may_gain).then_some(())?;
        let mut order = proof.clone();
        let groups = Some(self.ordered_groups(statements, &mut order)).filter(|groups| groups.len() > 1)?;
        let mut kernels = Vec::<Kernel>::new();
        for group in groups {
            let slice = self.slice(&group);
            let alone = self.kernel(slice)?;
            let joined = kernels.last().and_then(|last| {
                let slice = self.slice(&[&last.slice.statements[..], &group].concat());
                self.kernel(slice).filter(|joined| self.cost(joined) <= self.cost(last) + self.cost(&alone))
            });
            kernels.truncate(kernels.len() - usize::from(joined.is_some()));
            kernels.push(joined.unwrap_or(alone));
        }
        let cost: f64 = kernels.iter().map(|kernel| self.cost(kernel)).sum();
        (kernels.len() > 1 && whole.is_none_or(|whole| cost < self.cost(whole))).then_some(())?;
        *proof = order;
        Some(kernels)
    }

    /// The strongly connected components of the statements' dependences, each after those it needs.
    fn ordered_groups(&mut self, statements: &[Statement], proof: &mut Proof) -> Vec<Vec<Statement>> {
        let slices: Vec<Slice> = statements.iter().map(|&statement| self.slice(&[statement])).collect();
        // Bit `s` of `needs[t]`: some instance of `s` must run before one of `t`.
        let mut needs: Vec<u32> = (0..slices.len()).map(|at| 1 << at).collect();
        for (t, s) in (0..slices.len()).flat_map(|t| (0..slices.len()).map(move |s| (t, s))) {
            if needs[t] >> s & 1 == 0 && !self.is_never_before(&slices[s], &slices[t], proof) {
                let gained = needs[s];
                needs.iter_mut().filter(|needed| **needed >> t & 1 == 1).for_each(|needed| *needed |= gained);
            }
        }
        // With these sets as numbers, a statement sorts after all that it needs, and beside its cycle.
        let mut order: Vec<usize> = (0..slices.len()).collect();
        order.sort_by_key(|&at| needs[at]);
        let groups = order.chunk_by(|&a, &b| needs[a] == needs[b]);
        groups.map(|group| group.iter().map(|&at| statements[at]).collect()).collect()
    }

    /// Whether no access of one slice comes before one of another that it conflicts with.
    fn is_never_before(&mut self, first: &Slice, second: &Slice, proof: &mut Proof) -> bool {
        let mut attempt = Proof::default();
        for group in 0..self.groups.len() {
            if !self.groups[group].is_written || self.groups[group].declared_in.is_some() {
                continue;
            }
            let [first, second] = [first, second].map(|slice| {
                let members = self.groups[group].accesses.iter().copied();
                members.filter(|&index| slice.insts.contains(self.accesses[index].inst)).collect::<Vec<_>>()
            });
            for pair in first.iter().flat_map(|&a| second.iter().map(move |&b| [a, b])) {
                let clashes = pair.iter().any(|&index| self.accesses[index].writes);
                if clashes && (!self.prove_never_before(pair, &mut attempt) || attempt.is_fragile) {
                    return false;
                }
            }
        }
        proof.absorb(&attempt);
        true
    }
}
