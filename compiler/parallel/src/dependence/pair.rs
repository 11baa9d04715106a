//! The test of one pair of accesses.
//!
//! If their bytes can meet, the system of constraints that says so is projected onto the symbols. The
//! negation of what remains is a guard, such as `k >= n` for `a[i + k] = a[i]`. A part of it that fails
//! once the loops are long, or by the tests of the loops around them, proves nothing and is dropped.

use std::rc::Rc;

use kc_ir::Loop;
use smallvec::SmallVec;

use super::encoding::Encoding;
use super::{Analysis, Clause, Conflict, MAX_PAIRS, Proof};
use crate::algebra::{Atom, Meaning, Poly};
use crate::model::Constraint;

/// Trip counts that no guard may forbid: the first that the loops around a region allow.
const LONG: [i128; 5] = [1 << 24, 1 << 12, 1 << 8, 1 << 5, 1 << 2];
/// Once a region has taken this much solving, a fraction of a second, nothing more is solved.
const MAX_EFFORT: usize = 4_000_000;
/// How many `!=` conditions are split into cases.
const MAX_SPLITS: usize = 2;

/// Which instances of two accesses are meant.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// Both are in the same iteration of these loops.
    pub same: &'a [Loop],
    /// The first one's counter of a loop is less than the second one's of another. No loop counts as 0.
    pub less: Option<[Option<Loop>; 2]>,
}

impl Question<'_> {
    /// Any instances.
    pub const EVER: Question<'static> = Question { same: &[], less: None };
}

/// When two accesses overlap: their subscripts are equal, and the remaining bytes overlap.
#[derive(Default)]
pub(super) struct Pair {
    pub subscripts: SmallVec<[[Poly; 2]; 2]>,
    pub rests: [Poly; 2],
    /// What makes that so.
    pub guards: Vec<Poly>,
    /// Conditions under which they lie wholly apart, so that nothing else matters.
    pub apart: Clause,
    /// An atom of the first and one of the second that must be equal.
    pub ties: SmallVec<[[Atom; 2]; 4]>,
}

/// Values of the atoms at which two accesses touch the same bytes.
pub struct Meeting {
    /// The variant atoms of each access, and then the symbols.
    pub values: [Vec<(Atom, i64)>; 3],
    /// Whether they surely meet there, whatever the data.
    pub is_certain: bool,
}

impl Analysis<'_> {
    /// Shows that no such instances of two accesses with one base overlap, adding to the proof's guard.
    pub(super) fn separate(
        &mut self,
        accesses: [usize; 2],
        question: Question<'_>,
        proof: &mut Proof,
    ) -> bool {
        let Some(pair) = self.pair(accesses) else { return false };
        let tied = |loops: [Option<Loop>; 2]| {
            let [a, b] = loops.map(|id| id.map(|id| self.model.counter(id)));
            let tie = a.zip(b).map(|(a, b)| if accesses[0] <= accesses[1] { [a, b] } else { [b, a] });
            tie.is_some_and(|tie| pair.ties.contains(&tie))
        };
        let mut clauses = Vec::<Clause>::new();
        if !question.less.is_some_and(tied) {
            if self.model.effort.get() > MAX_EFFORT {
                return false;
            }
            let conflicts: Vec<_> = self
                .encode(accesses, &pair, question, proof.pivot.as_ref())
                .filter_map(Encoding::project)
                .collect();
            // A condition is no use if it can be met only by breaking the others.
            let can_grow = |poly: &&Poly| poly.proper_terms().iter().any(|term| term.1 > 0);
            let certain = pair.guards.iter().filter(|_| pair.apart.is_empty()).filter(can_grow);
            let mut given: Vec<Poly> = certain.chain(&proof.demands).cloned().collect();
            for conflict in conflicts {
                let mut clause: Clause =
                    conflict.into_iter().map(|holds| -holds - 1).chain(pair.apart.clone()).collect();
                clause.retain(|part| self.is_worthwhile(accesses, part, &given));
                match &clause[..] {
                    [] => return false,
                    [only] => given.push(only.clone()),
                    _ => {}
                }
                clauses.push(clause);
            }
        }
        proof
            .demands
            .extend(clauses.iter().filter(|clause| clause.len() == 1).map(|clause| clause[0].clone()));
        proof.is_fragile |= !clauses.is_empty() || !pair.apart.is_empty() && !pair.guards.is_empty();
        let guards = pair.guards.iter().map(|guard| pair.apart.iter().chain([guard]).cloned().collect());
        clauses.into_iter().chain(guards).for_each(|clause| proof.require(clause));
        true
    }

    /// The pair, with the access of lower index first.
    pub(super) fn pair(&mut self, [a, b]: [usize; 2]) -> Option<Rc<Pair>> {
        let key = [a.min(b), a.max(b)];
        if key.iter().any(|&index| !self.accesses[index].offset.is_known()) {
            return None;
        } else if let Some(pair) = self.pairs.get(&key) {
            return Some(pair.clone());
        } else if self.pairs.len() >= MAX_PAIRS {
            return None;
        }
        let mut pair = self.delinearize(key);
        let size =
            key.iter().try_fold(0, |most, &index| Some(self.accesses[index].size.as_constant()?.max(most)));
        let rests = size.and_then(|size| tie(&pair.rests, size));
        pair.ties = pair.subscripts.iter().filter_map(|subscripts| tie(subscripts, 1)).chain(rests).collect();
        let alike = pair.ties.iter().filter(|[a, b]| a == b);
        let counters: SmallVec<[Atom; 2]> =
            alike.filter_map(|tie| self.model.atoms[tie[0]].identifies).collect();
        pair.ties.extend(counters.into_iter().map(|counter| [counter; 2]));
        Some(self.pairs.entry(key).or_insert(Rc::new(pair)).clone())
    }

    /// The systems of which one has a solution if such instances overlap.
    fn encode(
        &self,
        accesses: [usize; 2],
        pair: &Pair,
        question: Question<'_>,
        pivot: Option<&(Loop, Poly)>,
    ) -> impl Iterator<Item = Encoding<'_>> {
        let [first, second] = if accesses[0] <= accesses[1] { [0, 1] } else { [1, 0] };
        let counter = |id: Option<Loop>| id.map_or_else(Poly::default, |id| self.model.counter(id).into());
        let shared = pair.ties.iter().filter(|[a, b]| a == b).map(|tie| tie[0]);
        let mut encoding =
            Encoding::new(&self.model, shared.chain(question.same.iter().map(|&id| self.model.counter(id))));
        for subscripts in &pair.subscripts {
            encoding.require_equal(&subscripts[first], &subscripts[second]);
        }
        let [a, b] = accesses.map(|index| &self.accesses[index]);
        encoding.require([&(&pair.rests[first] + &a.size - 1), &-&pair.rests[second]]);
        encoding.require([&-&pair.rests[first], &(&pair.rests[second] + &b.size - 1)]);
        if !pair.subscripts.is_empty()
            && a.offset.degree() > 1
            && !a.offset.variants().all(|it| self.model.atoms.counted(it).is_some())
        {
            // Facts such as `i == w * (i / w) + i % w` speak of the whole offset.
            encoding.require([&(&a.offset + &a.size - 1), &-&b.offset]);
            encoding.require([&-&a.offset, &(&b.offset + &b.size - 1)]);
        }
        if let Some([less, more]) = question.less {
            encoding.require([&(-counter(less) - 1), &counter(more)]);
        }
        let mut splits = SmallVec::<[_; MAX_SPLITS]>::new();
        for (side, access) in [a, b].into_iter().enumerate() {
            for constraint in access.domain.iter() {
                match constraint {
                    Constraint::NotNegative(poly) => encoding.require_of(side, poly),
                    Constraint::NotZero(poly) if splits.len() < MAX_SPLITS => {
                        splits.push((side, poly.clone()))
                    }
                    Constraint::NotZero(_) => {}
                }
            }
        }
        if let Some((id, pivot)) = pivot {
            splits.extend([0, 1].map(|side| (side, counter(Some(*id)) - pivot)));
        }
        std::iter::repeat_n(encoding, 1 << splits.len()).enumerate().map(move |(case, mut encoding)| {
            for (bit, (side, poly)) in splits.iter().enumerate() {
                encoding.require_of(*side, &(poly * if case >> bit & 1 == 0 { 1 } else { -1 } - 1));
            }
            encoding
        })
    }

    /// Whether a condition on symbols can hold, beside others, while the loops around two accesses are long.
    fn is_worthwhile(&mut self, accesses: [usize; 2], condition: &Poly, given: &[Poly]) -> bool {
        let model = &mut self.model;
        if model.effort.get() > MAX_EFFORT
            || model.atoms.interval(condition).high < 0
            || condition.degree() > 1 && !model.is_plausible(condition)
        {
            return false;
        }
        let mut facts = model.context();
        let is_capped = |fact: &Poly| fact.proper_terms().iter().all(|term| term.1 < 0);
        let shorter = &LONG[..if facts.iter().any(is_capped) { LONG.len() } else { 0 }];
        let long = shorter.iter().copied().find(|&long| self.can_be_long(accesses, &facts, long));
        facts.extend(given.iter().chain([condition]).cloned());
        condition.is_known() && self.can_be_long(accesses, &facts, long.unwrap_or(LONG[0]))
    }

    /// Whether some facts about symbols leave room for the loops around two accesses to be so long.
    fn can_be_long(&self, accesses: [usize; 2], facts: &[Poly], long: i128) -> bool {
        let (model, mut encoding) = (&self.model, Encoding::new(&self.model, []));
        facts.iter().for_each(|poly| encoding.require_of(0, poly));
        for (side, access) in accesses.map(|index| &self.accesses[index]).into_iter().enumerate() {
            access.domain.not_negative().for_each(|poly| encoding.require_of(side, poly));
            encoding.require_of(side, &(&access.size - 1));
            for counter in model.region.flow.around(access.block).map(|id| model.counter(id)) {
                let long = (model.atoms[counter].interval.high / 4).min(long) as i64;
                encoding.require_of(side, &(Poly::from(counter) - long));
            }
        }
        encoding.project().is_some()
    }

    /// Finds instances at which a conflict happens.
    pub fn meeting(&mut self, conflict: &Conflict) -> Option<Meeting> {
        let accesses = conflict.accesses;
        let pair = self
            .pair(accesses)
            .filter(|_| self.accesses[accesses[0]].base == self.accesses[accesses[1]].base)?;
        let (region, context) = (self.model.region, self.model.context());
        let values = self
            .encode(accesses, &pair, Question { same: &[], less: conflict.less }, None)
            .find_map(|mut encoding| {
                context.iter().for_each(|fact| encoding.require_of(0, fact));
                encoding.solve()
            })?;
        let is_plain =
            |atom: Atom| !atom.is_variant() || matches!(self.model.atoms[atom].meaning, Meaning::Counter(_));
        let is_linear = pair.subscripts.iter().chain([&pair.rests]).all(|[a, b]| {
            (a - b).degree() <= 1 && a.filter(|monomial| monomial.variant().is_some()).degree() <= 1
        });
        let mut is_certain = is_linear && values.iter().flatten().all(|&(atom, _)| is_plain(atom));
        for index in accesses {
            is_certain &= self.accesses[index].is_sole
                && self.model.is_certain(self.accesses[index].block, region.last_root());
        }
        Some(Meeting { values, is_certain })
    }
}

/// The atoms that must be equal for two polynomials to come within `distance` of each other.
fn tie(polys: &[Poly; 2], distance: i64) -> Option<[Atom; 2]> {
    let [a, b] = polys.each_ref().map(|poly| {
        let atom = poly.variants().next()?;
        let (scale, rest) = poly.split(atom);
        Some((atom, scale.as_constant()?, rest))
    });
    let ((a, scale, rest), (b, other_scale, other_rest)) = (a?, b?);
    let gap = rest.exceeds(&other_rest).filter(|_| rest.is_invariant() && scale == other_scale)?;
    (scale.unsigned_abs() >= gap.unsigned_abs().checked_add(distance.unsigned_abs())?).then_some([a, b])
}
