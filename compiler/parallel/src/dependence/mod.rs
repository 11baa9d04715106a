//! Whether accesses in different iterations can touch the same bytes, and what guard would rule it out.
//!
//! Accesses with one base are compared here. Different bases are kept apart by the host's guard.

mod delinearize;
mod encoding;
mod pair;
mod pivot;
mod private;
mod update;

use std::rc::Rc;

use kc_ir::{Loop, Opcode, Space, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use pair::{Meeting, Question};
pub use private::{Private, Storage};
pub use update::Update;

use crate::algebra::Poly;
use crate::model::{Access, Model};
use crate::obstacle::Obstacle;
use crate::scalars::Scalars;

/// The most pairs of accesses that are compared in a region.
const MAX_PAIRS: usize = 4000;
/// The most times that pairs are asked about, whether or not the answer is at hand.
const MAX_QUESTIONS: usize = 8 * MAX_PAIRS;
/// With more accesses to an array than these, first their hull is tried, and then they are tried as updates.
const SEVERAL: usize = 8;
const MANY: usize = 64;
/// The most bases of a region; the guard compares them in pairs.
const MAX_BASES: usize = 100;

/// Polynomials in symbols, of which at least one must not be negative.
pub type Clause = SmallVec<[Poly; 2]>;

/// Two accesses, by index, that may touch the same bytes, and the order in which they would.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub accesses: [usize; 2],
    pub less: Option<[Option<Loop>; 2]>,
}

/// The accesses with one base.
pub struct Group {
    pub base: Value,
    pub accesses: Vec<usize>,
    pub is_written: bool,
    /// If it is declared in a loop: that loop, of which each iteration has its own.
    pub declared_in: Option<Loop>,
}

/// What makes iterations independent.
#[derive(Clone, Default)]
pub struct Proof {
    /// What the guard must test.
    pub clauses: Vec<Clause>,
    /// Whether some clause keeps two stretches of one array apart, and so may well fail.
    pub is_fragile: bool,
    /// Those of such clauses that leave no choice.
    demands: Vec<Poly>,
    /// While one is being tried: a loop, and the iteration of it that is left out.
    pivot: Option<(Loop, Poly)>,
    /// Updates of memory that must be atomic.
    pub updates: Vec<Update>,
    /// Arrays of which each thread needs a copy, besides those declared in the loops.
    pub private: Vec<Private>,
}

impl Proof {
    pub fn require(&mut self, clause: Clause) {
        let implies = |strong: &Clause, weak: &Clause| {
            strong
                .iter()
                .all(|part| weak.iter().any(|other| other.exceeds(part).is_some_and(|margin| margin >= 0)))
        };
        if !self.clauses.iter().any(|held| implies(held, &clause)) {
            self.clauses.retain(|held| !implies(&clause, held));
            self.clauses.push(clause);
        }
    }

    fn add_updates(&mut self, updates: Vec<Update>) {
        for update in updates {
            if self.updates.iter().all(|held| held.store != update.store) {
                self.updates.push(update);
            }
        }
    }

    /// Adds the guards of another proof.
    pub fn absorb(&mut self, other: &Proof) {
        other.clauses.iter().for_each(|clause| self.require(clause.clone()));
        self.is_fragile |= other.is_fragile;
    }
}

/// What may be done about accesses that do conflict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedies {
    /// Only what costs nothing: a small scratch array becomes local.
    Free,
    /// Also atomic updates, and a copy of a scratch array for each iteration.
    Costly,
    /// Also updates for which there is no atomic operation. For verdicts alone.
    Any,
    /// The costly ones; and what is left is taken on the programmer's word.
    Vouched,
}

/// A region that is ready for questions about dependences.
pub struct Analysis<'r> {
    pub model: Model<'r>,
    pub scalars: &'r Scalars,
    pub accesses: Vec<Access>,
    pub groups: Vec<Group>,
    /// The accesses whose objects are not known.
    pub strays: Vec<usize>,
    /// What keeps the hoisted loads valid.
    pub hoisting: Proof,
    /// The slots that the host does not read outside the region.
    confined: &'r [Value],
    pairs: FxHashMap<[usize; 2], Rc<pair::Pair>>,
    /// For each access that stands for all of a group: the group's index.
    hulls: Vec<(usize, usize)>,
    questions: usize,
}

impl<'r> Analysis<'r> {
    pub fn new(
        mut model: Model<'r>,
        scalars: &'r Scalars,
        confined: &'r [Value],
    ) -> Result<Analysis<'r>, Obstacle> {
        let (region, accesses) = (model.region, model.accesses()?);
        let (mut groups, mut strays) = (Vec::<Group>::new(), Vec::new());
        for (index, access) in accesses.iter().enumerate() {
            let Some(base) = access.base else {
                strays.push(index);
                continue;
            };
            let at = groups.iter().position(|group| group.base == base).unwrap_or_else(|| {
                groups.push(Group { base, accesses: Vec::new(), is_written: false, declared_in: None });
                groups.len() - 1
            });
            groups[at].accesses.push(index);
            groups[at].is_written |= access.writes;
            if groups.len() > MAX_BASES {
                return Err(Obstacle::TooLarge);
            }
        }
        for (block, inst) in region.insts().filter(|&(_, inst)| region.func.insts[inst].op == Opcode::Fresh) {
            if let Some(group) = groups.iter_mut().find(|group| group.base == region.func.args(inst)[0]) {
                let holds_all = |&id: &Loop| {
                    group.accesses.iter().all(|&index| region.flow.loops.contains(id, accesses[index].block))
                };
                let renewed = region.flow.loops.innermost(block).filter(holds_all);
                group.declared_in = group.declared_in.or(renewed);
            }
        }
        let (hoisting, pairs, hulls) = Default::default();
        Ok(Analysis {
            model,
            scalars,
            accesses,
            groups,
            strays,
            hoisting,
            confined,
            pairs,
            hulls,
            questions: 0,
        })
    }

    /// Whether an access is made by the host, before or after the loops.
    pub fn is_hoisted(&self, index: usize) -> bool {
        self.accesses[index].block == self.model.region.func.entry()
    }

    /// The pairs of groups that the guard must keep apart. If the programmer vouches for the loop, that
    /// is only for the sake of what the host loads and stores.
    pub fn rivals(&self, vouched: bool) -> Vec<[usize; 2]> {
        let (func, globals) = (&self.model.region.func, &self.model.module.globals);
        let is_object =
            |group: &Group| matches!(func.def(group.base), ValueDef::Slot(_) | ValueDef::Global(_));
        let is_shared = |group: &Group| {
            let is_constant =
                matches!(func.def(group.base), ValueDef::Global(id) if globals[id].space == Space::Constant);
            group.declared_in.is_none() && !is_constant
        };
        let pairs = (0..self.groups.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        let may_clash = |pair: &[usize; 2]| {
            let groups = pair.map(|index| &self.groups[index]);
            groups.iter().any(|group| group.is_written)
                && groups.into_iter().all(is_shared)
                && !groups.into_iter().all(is_object)
                && (!vouched || groups.iter().any(|group| self.is_hoisted(group.accesses[0])))
        };
        pairs.filter(may_clash).collect()
    }

    /// Shows that nothing disturbs the hoisted loads and cells, and gives the addresses of the others.
    pub fn check_hoisting(&mut self, vouched: bool) -> Vec<Value> {
        let (mut proof, mut unstable) = (Proof::default(), Vec::new());
        for index in (0..self.accesses.len()).take_while(|&index| self.is_hoisted(index)).collect::<Vec<_>>()
        {
            let Access { base, writes, inst, is_sole, .. } = self.accesses[index];
            let clashes = |&other: &usize| other != index && (writes || self.accesses[other].writes);
            let group = self.groups.iter().filter(|group| Some(group.base) == base);
            let rivals: Vec<usize> =
                group.flat_map(|group| &group.accesses).copied().filter(clashes).collect();
            let (is_exposed, mut attempt) =
                (!is_sole || !vouched && self.strays.iter().any(clashes), proof.clone());
            if !is_exposed
                && rivals.into_iter().all(|other| self.separate([index, other], Question::EVER, &mut attempt))
            {
                proof = attempt;
            } else {
                unstable.push(self.model.region.func.args(inst)[0]);
            }
        }
        self.hoisting = proof;
        unstable
    }

    /// Shows that among the `chosen` accesses, none conflict that fall to different iterations of the
    /// `axis` loops. A write outside those loops falls to iteration 0, and a read to all of them.
    pub fn prove_axis(
        &mut self,
        axis: &[Loop],
        chosen: &dyn Fn(&Access) -> bool,
        remedies: Remedies,
        proof: &mut Proof,
    ) -> Result<(), Conflict> {
        let entry = self.model.region.func.entry();
        let chosen = |access: &Access| access.block != entry && chosen(access);
        if remedies != Remedies::Vouched {
            self.check_strays(&chosen)?;
        }
        for group in 0..self.groups.len() {
            let mut members = self.groups[group].accesses.clone();
            members.retain(|&index| chosen(&self.accesses[index]));
            let Some(&write) = members.iter().find(|&&index| self.accesses[index].writes) else { continue };
            let base = self.groups[group].base;
            let private =
                proof.private.iter().find(|private| private.base == base).map(|private| private.scope);
            let conflict = match self.groups[group].declared_in.or(private) {
                Some(scope) if self.keeps_private(axis, scope, &members) => continue,
                Some(_) => Conflict { accesses: [write; 2], less: None },
                None => match self.prove_group(axis, group, &members, remedies, proof) {
                    Ok(()) => continue,
                    Err(conflict) => conflict,
                },
            };
            let is_whole = members.len() == self.groups[group].accesses.len();
            let found = is_whole.then(|| self.privatize_within(axis, group)).flatten();
            match found
                .filter(|private| remedies != Remedies::Free || matches!(private.storage, Storage::Local))
            {
                Some(private) => {
                    proof.private.retain(|held| held.base != base);
                    proof.private.push(private);
                }
                None if remedies == Remedies::Vouched => {}
                None => return Err(conflict),
            }
        }
        Ok(())
    }

    /// Whether an array of which each iteration of `scope` has its own is whole in each thread of an axis.
    pub fn keeps_private(&self, axis: &[Loop], scope: Loop, accesses: &[usize]) -> bool {
        let flow = &self.model.region.flow;
        let mut writes = accesses.iter().map(|&index| &self.accesses[index]).filter(|access| access.writes);
        writes.all(|write| {
            axis.iter().all(|&id| !flow.loops.contains(id, write.block) || flow.encloses(id, scope))
        })
    }

    /// A pointer that may point anywhere conflicts with every write that other iterations could see.
    fn check_strays(&self, chosen: &dyn Fn(&Access) -> bool) -> Result<(), Conflict> {
        let strays = || self.strays.iter().copied().filter(|&index| chosen(&self.accesses[index]));
        let Some(stray) = strays().next() else { return Ok(()) };
        let shared =
            self.groups.iter().filter(|group| group.declared_in.is_none()).flat_map(|group| &group.accesses);
        let write = strays()
            .chain(shared.copied())
            .find(|&index| self.accesses[index].writes && !self.is_hoisted(index));
        write.map_or(Ok(()), |write| Err(Conflict { accesses: [write, stray], less: None }))
    }

    fn prove_group(
        &mut self,
        axis: &[Loop],
        group: usize,
        members: &[usize],
        remedies: Remedies,
        proof: &mut Proof,
    ) -> Result<(), Conflict> {
        let mut attempt = proof.clone();
        if members.len() > SEVERAL
            && let Some(hull) = self.hull(group)
            && self.prove_pair(axis, [hull; 2], &mut attempt).is_ok()
        {
            *proof = attempt;
            return Ok(());
        }
        attempt = proof.clone();
        if members.len() > MANY
            && let Some(updates) = self.commute(group, members, remedies)
        {
            proof.add_updates(updates);
            return Ok(());
        }
        let writes: Vec<usize> =
            members.iter().copied().filter(|&index| self.accesses[index].writes).collect();
        let mut waived = None;
        for &write in &writes {
            // Reads come first, since a conflict with one explains the most.
            let reads = members.iter().filter(|index| writes.binary_search(index).is_err());
            for &other in reads.chain(writes.iter().filter(|&&other| other >= write)) {
                self.questions += 1;
                if self.questions > MAX_QUESTIONS {
                    return Err(Conflict { accesses: [write, other], less: None });
                }
                let Err(conflict) = self.prove_pair(axis, [write, other], &mut attempt) else { continue };
                match self.commute(group, &[write, other], remedies) {
                    Some(updates) => attempt.add_updates(updates),
                    None if remedies == Remedies::Vouched && self.pairs.len() < MAX_PAIRS => {
                        waived = Some(conflict)
                    }
                    None => return Err(conflict),
                }
            }
        }
        waived.map_or(Ok(()), Err)?;
        *proof = attempt;
        Ok(())
    }

    fn prove_pair(&mut self, axis: &[Loop], accesses: [usize; 2], proof: &mut Proof) -> Result<(), Conflict> {
        let loops = &self.model.region.flow.loops;
        let [a, b] = accesses
            .map(|index| axis.iter().copied().find(|&id| loops.contains(id, self.accesses[index].block)));
        let is_replicated =
            |index: usize, place: Option<Loop>| place.is_none() && !self.accesses[index].writes;
        let orders: SmallVec<[_; 2]> = if is_replicated(accesses[0], a) || is_replicated(accesses[1], b) {
            [Conflict { accesses, less: None }].into_iter().collect()
        } else {
            let forwards = b.map(|_| Conflict { accesses, less: Some([a, b]) });
            let backwards = a.map(|_| Conflict { accesses: [accesses[1], accesses[0]], less: Some([b, a]) });
            forwards.into_iter().chain(backwards.filter(|_| accesses[0] != accesses[1])).collect()
        };
        let mut orders = orders.into_iter();
        orders
            .find(|it| !self.separate(it.accesses, Question { same: &[], less: it.less }, proof))
            .map_or(Ok(()), Err)
    }

    /// One write that covers a whole group, if its accesses lie at fixed distances from each other.
    fn hull(&mut self, group: usize) -> Option<usize> {
        if let Some(&(hull, _)) = self.hulls.iter().find(|&&(_, of)| of == group) {
            return Some(hull);
        }
        let (flow, members) = (&self.model.region.flow, &self.groups[group].accesses);
        let first = &self.accesses[members[0]];
        let (mut start, mut end, mut block) = (0, 0, first.block);
        for access in members.iter().map(|&index| &self.accesses[index]) {
            let mut above = std::iter::successors(Some(block), |&block| flow.dominators.parent(block));
            block = above.find(|&above| flow.dominators.dominates(above, access.block))?;
            let is_alike = flow.loops.innermost(block) == flow.loops.innermost(access.block)
                && flow.loops.innermost(block) == flow.loops.innermost(first.block);
            let distance = access.offset.exceeds(&first.offset).filter(|_| is_alike)?;
            (start, end) = (distance.min(start), distance.checked_add(access.size.as_constant()?)?.max(end));
        }
        let (offset, size) = (&first.offset + start, end.checked_sub(start)?.into());
        let domain = self.model.domain(block);
        self.accesses.push(Access { offset, size, writes: true, span: None, block, domain, ..first.clone() });
        self.hulls.push((self.accesses.len() - 1, group));
        Some(self.accesses.len() - 1)
    }

    /// Shows that no instance of the first access comes before one of the second that it conflicts with.
    pub fn prove_never_before(&mut self, accesses: [usize; 2], proof: &mut Proof) -> bool {
        let region = self.model.region;
        let [first, second] = accesses.map(|index| (self.accesses[index].block, self.accesses[index].inst));
        let mut common: SmallVec<[Loop; 4]> =
            region.flow.around(first.0).filter(|&id| region.flow.loops.contains(id, second.0)).collect();
        common.reverse();
        let carried = (0..common.len())
            .map(|level| Question { same: &common[..level], less: Some([Some(common[level]); 2]) });
        let in_one_iteration = region.order_of(first.1) <= region.order_of(second.1);
        let mut questions = carried.chain(in_one_iteration.then_some(Question { same: &common, less: None }));
        questions.all(|question| self.separate(accesses, question, proof))
    }
}
