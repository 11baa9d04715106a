//! Loops in which only one iteration, the *pivot*, conflicts with others.
//!
//! In `for (i…) d[i][j] += d[k][j]`, every iteration reads the row that iteration `k` writes. Those before
//! it can run at once, then it, then all those after it. This is index-set splitting.

use kc_ir::Loop;

use super::{Analysis, Proof, Remedies};
use crate::algebra::Poly;
use crate::model::Access;

/// The most iterations that are tried as the pivot of a loop.
const MAX_CANDIDATES: usize = 2;

impl Analysis<'_> {
    /// Finds the number of an iteration without which a loop's `chosen` accesses are independent.
    pub fn find_pivot(
        &mut self,
        id: Loop,
        chosen: &dyn Fn(&Access) -> bool,
        proof: &mut Proof,
    ) -> Option<Poly> {
        let loops = &self.model.region.flow.loops;
        let is_inside = |access: &Access| !chosen(access) || loops.contains(id, access.block);
        self.accesses.iter().all(is_inside).then_some(())?;
        self.candidates(id, chosen).into_iter().find(|pivot| {
            let mut attempt = Proof { pivot: Some((id, pivot.clone())), ..proof.clone() };
            let is_proved = self.prove_axis(&[id], chosen, Remedies::Free, &mut attempt).is_ok()
                && !attempt.is_fragile
                && attempt.private.is_empty();
            if is_proved {
                *proof = Proof { pivot: None, ..attempt };
            }
            is_proved
        })
    }

    /// The iterations at which a subscript that moves with a loop passes one that stands still.
    fn candidates(&mut self, id: Loop, chosen: &dyn Fn(&Access) -> bool) -> Vec<Poly> {
        let (counter, mut found) = (self.model.counter(id), Vec::new());
        for group in 0..self.groups.len() {
            let members =
                self.groups[group].accesses.iter().copied().filter(|&it| chosen(&self.accesses[it]));
            let (moving, still): (Vec<usize>, Vec<usize>) =
                members.partition(|&index| self.accesses[index].offset.mentions(counter));
            let Some(&write) = moving.iter().find(|&&index| self.accesses[index].writes) else { continue };
            for other in still.into_iter().take(MAX_CANDIDATES) {
                let Some(pair) = self.pair([write, other]) else { continue };
                let passing = pair.subscripts.iter().chain([&pair.rests]).find_map(|[a, b]| {
                    let (step, gap) = (a - b).split(counter);
                    (gap.is_invariant() && !step.terms().is_empty()).then(|| (-gap).divide_exactly(&step))?
                });
                found.extend(passing.filter(|pivot| !found.contains(pivot)));
            }
        }
        found.truncate(MAX_CANDIDATES);
        found
    }
}
