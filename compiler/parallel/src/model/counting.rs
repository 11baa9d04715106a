//! Counters and trip counts, for any spelling of a loop.
//!
//! A *counter* is a carried value that each iteration moves by one invariant step. A test *counts* if
//! it compares two polynomials that close in on each other by a fixed amount, without wrapping.

use std::rc::Rc;

use kc_ir::{Block, Inst, Loop, Opcode, Type, Value};

use super::conditions::{Comparison, literals};
use super::evolution::type_range;
use super::{Domain, Model};
use crate::algebra::{Atom, Poly};
use crate::scalars::Scalars;

/// The most tests that are counted in one loop.
const MAX_TESTS: usize = 4;

/// A test that every iteration must pass.
#[derive(Debug)]
pub struct Test {
    pub block: Block,
    pub condition: Value,
    /// Not negative exactly while the test passes.
    pub slack: Poly,
    /// How many times it passes, if that is a polynomial and positive.
    pub limit: Option<Poly>,
}

impl Test {
    /// Adds what is known once the test has passed.
    pub(super) fn constrain(&self, counter: Atom, domain: Domain) -> Domain {
        let passed =
            self.limit.as_ref().map_or_else(|| self.slack.clone(), |limit| limit - Poly::from(counter) - 1);
        // That the loop runs at all may bound the counters around it.
        let entered = passed.split(counter).1;
        if entered.is_invariant() { domain.with(passed) } else { domain.with(entered).with(passed) }
    }
}

/// How a loop ends.
#[derive(Debug, Default)]
pub struct Counting {
    pub tests: Vec<Test>,
    /// A branch that leaves by some other test.
    pub other_exit: Option<Inst>,
    /// How many iterations are finished, if the tests decide that and it is positive.
    pub limit: Option<Poly>,
    /// Whether its only exit is in the header, before any effect.
    pub top_tested: bool,
}

impl Counting {
    /// Whether its counted tests alone end it.
    pub fn is_complete(&self) -> bool {
        self.other_exit.is_none() && !self.tests.is_empty()
    }
}

#[derive(Clone, Default)]
pub(super) enum Progress {
    #[default]
    NotBegun,
    Begun,
    Done(Rc<Counting>),
}

/// One side of a test.
struct Side {
    /// The extension that the test applies to it, if any.
    widened: Option<Value>,
    poly: Poly,
    start: Poly,
    step: Poly,
    /// The values at which the polynomial is the number that is compared.
    range: [i64; 2],
}

impl Model<'_> {
    pub(super) fn is_being_counted(&self, id: Loop) -> bool {
        matches!(self.countings[id], Progress::Begun)
    }

    /// Whether a polynomial is a positive or a negative multiple of a trip count, but for a constant.
    pub fn sign_by_limits(&self, poly: &Poly) -> Option<bool> {
        (poly.proper_terms().len() > 1).then_some(())?;
        let unit = (poly - poly.constant()).tightened();
        self.countings.values().find_map(|progress| {
            let Progress::Done(counting) = progress else { return None };
            let limit = counting.limit.as_ref()?;
            limit.exceeds(&unit).map(|_| true).or(limit.exceeds(&-&unit).map(|_| false))
        })
    }

    /// What each iteration adds to a carried value, if it is a counter.
    pub fn step(&mut self, param: Value) -> Option<Poly> {
        if let Some(step) = self.steps.get(&param) {
            return step.clone();
        }
        let (_, _, next) = self.region.carried(param)?;
        let ty = self.region.func.ty(param);
        self.steps.insert(param, None);
        let step = (ty.is_int() || ty == Type::PTR).then(|| self.advance(next, param, &mut 200)).flatten();
        let step = step.filter(Poly::is_invariant);
        self.steps.insert(param, step.clone());
        step
    }

    /// The invariant by which `value` exceeds `param`, modulo the width of `param`.
    fn advance(&mut self, value: Value, param: Value, fuel: &mut u32) -> Option<Poly> {
        let (region, func) = (self.region, &self.region.func);
        if value == param {
            return Some(Poly::default());
        }
        *fuel = fuel.checked_sub(1)?;
        let (from, added) = match func.operation(value) {
            Some((Opcode::Add | Opcode::PtrAdd, &[a, b])) if region.is_invariant(b) => (a, self.modular(b)),
            Some((Opcode::Add, &[a, b])) if region.is_invariant(a) => (b, self.modular(a)),
            Some((Opcode::Sub, &[a, b])) if region.is_invariant(b) => (a, -self.modular(b)),
            Some((Opcode::SExt | Opcode::ZExt | Opcode::Narrow, &[a]))
                if func.ty(a).bits() >= func.ty(param).bits() =>
            {
                (a, Poly::default())
            }
            Some(_) => return None,
            None => match region.carried(value) {
                Some((inner, first, _)) => {
                    (Some(inner) != region.carried(param).map(|(id, ..)| id)).then_some(())?;
                    (first, self.nested(|model| model.step(value))? * self.final_count(inner)?)
                }
                None => {
                    let mut paths =
                        region.incoming(value).map(|(.., value)| self.advance(value, param, fuel));
                    let first = paths.next()??;
                    return paths.all(|other| other.as_ref() == Some(&first)).then_some(first);
                }
            },
        };
        Some(self.advance(from, param, fuel)? + added)
    }

    /// Whether a value is a carried counter, and not treated as a reduction.
    pub fn is_counter(&mut self, value: Value, scalars: &Scalars) -> bool {
        self.region.carried(value).is_some() && !scalars.is_member(value) && self.step(value).is_some()
    }

    /// A bound in symbols on the iterations of every run of a loop.
    pub fn most_iterations(&mut self, id: Loop) -> Poly {
        let (counting, counter) = (self.counting(id), self.counter(id));
        if let Some(limit) = counting.limit.clone().filter(Poly::is_invariant) {
            return limit;
        }
        let domain = self.domain(self.region.flow.preheader(id));
        // The range of a type says next to nothing about a bound that comes from data.
        let is_telling = |atom: Atom| {
            self.atoms.counted(atom).is_some() || self.atoms[atom].range.iter().all(Poly::is_known)
        };
        let tests: Vec<&Test> =
            counting.tests.iter().filter(|test| test.slack.variants().all(is_telling)).collect();
        tests.into_iter().fold(Poly::unknown(), |best, test| {
            let (step, room) = test.slack.split(counter);
            let room = self.upper(&room, &domain);
            let most = self.atoms.quotient(room, -step, true) + 1;
            self.tighter(best, most)
        })
    }

    /// A loop's counter once it has ended.
    pub(super) fn final_count(&mut self, id: Loop) -> Option<Poly> {
        let limit = self.counting(id).limit.clone()?;
        let domain = self.domain(self.region.flow.preheader(id));
        let least = self.lower(&limit, &domain);
        if self.holds(&least) || !limit.is_invariant() {
            return self.holds(&least).then_some(limit);
        }
        // A size is not negative, but a difference such as `w - 2 * r` may be.
        if limit.constant() == 0 && limit.terms().len() == 1 && self.assume(least) {
            return Some(limit);
        }
        self.atoms.max(limit, 0.into()).known()
    }

    /// How a loop ends.
    pub fn counting(&mut self, id: Loop) -> Rc<Counting> {
        match &self.countings[id] {
            Progress::Done(counting) => return counting.clone(),
            Progress::Begun => return Rc::default(),
            Progress::NotBegun => {}
        }
        let (func, flow) = (&self.region.func, &self.region.flow);
        let domain = self.domain(flow.preheader(id));
        if let Progress::Done(counting) = &self.countings[id] {
            return counting.clone();
        }
        self.countings[id] = Progress::Begun;
        let mut counting = Counting { top_tested: flow.top_exit(func, id).is_some(), ..Counting::default() };
        for (block, _) in flow.exits(func, id) {
            let Some(branch) = func.terminator(block) else { continue };
            let is_regular = func.insts[branch].op == Opcode::Branch
                && flow.loops.innermost(block) == Some(id)
                && flow.dominators.dominates(block, flow.latch(id));
            if !is_regular {
                counting.other_exit.get_or_insert(branch);
                continue;
            }
            let stays = flow.loops.contains(id, func.edges(branch)[0].target);
            for (condition, wanted) in literals(func, func.args(branch)[0], stays) {
                let comparison =
                    Comparison::of(func, condition, wanted).filter(|_| counting.tests.len() < MAX_TESTS);
                let is_first = counting.tests.is_empty();
                match comparison.and_then(|it| self.nested(|model| model.count(id, it, &domain, is_first))) {
                    Some((slack, limit)) => counting.tests.push(Test { block, condition, slack, limit }),
                    None => _ = counting.other_exit.get_or_insert(func.def_inst(condition).unwrap_or(branch)),
                }
            }
        }
        self.settle(id, &mut counting);
        let counting = Rc::new(counting);
        self.countings[id] = Progress::Done(counting.clone());
        counting
    }

    /// Works out the trip count and the counter's interval from the tests.
    fn settle(&mut self, id: Loop, counting: &mut Counting) {
        let counter = self.counter(id);
        for test in &counting.tests {
            let bound = test.limit.clone().unwrap_or_else(|| test.slack.split(counter).1 + 1);
            let most = self.atoms.interval(&bound).high.max(0);
            self.atoms[counter].interval.high = self.atoms[counter].interval.high.min(most);
        }
        let mut limits = counting.tests.iter().map(|test| test.limit.clone());
        let first = limits.next().flatten().filter(|_| counting.is_complete());
        counting.limit = limits.fold(first, |least, limit| {
            let (least, limit) = (least?, limit?);
            (least.is_invariant() && limit.is_invariant()).then(|| self.atoms.min(least, limit).known())?
        });
        if let Some(limit) = counting.limit.clone().filter(|_| self.region.roots.contains(&id)) {
            // Where this fails there is nothing to launch.
            self.insist(limit - 1);
        }
    }

    /// What holds in a loop's header, given what holds before it.
    pub(super) fn header_domain(&mut self, id: Loop, before: Domain) -> Domain {
        let (counting, counter) = (self.counting(id), Poly::from(self.counter(id)));
        let func = &self.region.func;
        let has_access =
            func.blocks[self.region.header(id)].insts.iter().any(|&inst| func.insts[inst].op == Opcode::Load);
        let mut domain = before.clone();
        // What comes before a test runs once more than the test passes, and at least once.
        for test in counting.tests.iter().filter(|_| !counting.top_tested || has_access) {
            let Some(limit) = &test.limit else { continue };
            let least = self.lower(limit, &before);
            if self.holds(&least) {
                domain = domain.with(limit - &counter);
            } else if limit.is_invariant() {
                domain = domain.with(self.atoms.max(limit.clone(), 0.into()) - &counter);
            }
        }
        domain
    }

    /// The slack and the limit of a comparison that keeps a loop going.
    fn count(
        &mut self,
        id: Loop,
        comparison: Comparison,
        domain: &Domain,
        is_first: bool,
    ) -> Option<(Poly, Option<Poly>)> {
        let (sides, gap) = match comparison {
            Comparison::Ordered { low, high, gap, signed } => {
                ([self.side(id, low, Some(signed))?, self.side(id, high, Some(signed))?], Some(gap))
            }
            Comparison::Unequal(a, b) => ([self.side(id, a, None)?, self.side(id, b, None)?], None),
            Comparison::Equal(..) => return None,
        };
        if matches!(comparison, Comparison::Ordered { signed: false, gap: 1, .. })
            && sides[0].step.as_constant() == Some(-1)
        {
            return self.count_past_zero(sides, domain);
        }
        let [mut low, mut high] = sides;
        let closing = &low.step - &high.step;
        // The sign of a step is worth assuming only if the loop would otherwise not end.
        closing.as_constant().map_or(is_first, |closing| closing != 0).then_some(())?;
        if gap.is_none() && !self.is_rising(&closing)? {
            std::mem::swap(&mut low, &mut high);
        }
        let (closing, distance) = (&low.step - &high.step, &high.start - &low.start);
        (self.assume(-&high.step) && self.assume(low.step.clone()) && self.assume(&closing - 1))
            .then_some(())?;
        let room = &distance - gap.unwrap_or(1);
        let limit = match closing.as_constant() {
            Some(1) => Some(&room + 1),
            _ if room.is_invariant() => self.atoms.quotient(&room + &closing, closing.clone(), true).known(),
            _ => distance.divide_exactly(&closing).filter(|_| gap != Some(0)),
        };
        // Each side moves at most one step past where the other starts.
        let (last_low, last_high) = (&low.start + &room + &low.step, &high.start - &room + &high.step);
        let mut margins = Vec::new();
        if gap.is_none() {
            // The sides must meet, not pass each other, and before their difference wraps.
            margins.extend([distance.clone(), &distance - limit.as_ref()? * &closing]);
            margins.push(-&distance + (low.range[1] - low.range[0]).min(high.range[1] - high.range[0]));
        }
        for (side, last) in [(&low, last_low), (&high, last_high)] {
            if gap.is_some() || side.widened.is_some() {
                margins.extend([&side.start - side.range[0], -&side.start + side.range[1]]);
                if side.step.as_constant() != Some(0) {
                    let margin = |last: Poly| {
                        if std::ptr::eq(side, &low) { -last + side.range[1] } else { last - side.range[0] }
                    };
                    // `i > 0; i -= 2` ends only if its last step lands exactly.
                    let exact = limit
                        .as_ref()
                        .filter(|_| margin(last.clone()).as_constant().is_some_and(|it| it < 0));
                    margins.push(margin(exact.map_or(last, |limit| &side.start + &side.step * limit)));
                }
            }
        }
        self.assume_throughout(margins, domain)?;
        self.polys.extend([low, high].into_iter().filter_map(|side| Some((side.widened?, side.poly))));
        Some(((room - closing * Poly::from(self.counter(id))).known()?, limit))
    }

    /// The same for `i < n; i--` on an unsigned counter, which ends by wrapping below zero.
    fn count_past_zero(&mut self, [low, high]: [Side; 2], domain: &Domain) -> Option<(Poly, Option<Poly>)> {
        (high.step.as_constant() == Some(0) && low.widened.is_none() && high.widened.is_none())
            .then_some(())?;
        let limit = &low.start + 1;
        self.assume_throughout(
            vec![limit.clone(), &high.start - &limit, -high.start + high.range[1]],
            domain,
        )?;
        Some((low.poly, Some(limit)))
    }

    /// Takes it that no margin is negative anywhere in a domain, unless that is unlikely.
    fn assume_throughout(&mut self, mut margins: Vec<Poly>, domain: &Domain) -> Option<()> {
        margins.retain(|margin| !self.holds(margin));
        let least: Vec<Poly> = margins.iter().map(|margin| self.lower(margin, domain)).collect();
        (least.iter().all(Poly::is_known) && least.into_iter().all(|margin| self.assume(margin)))
            .then_some(())
    }

    /// One operand of a test that reads it as signed, as unsigned, or only as bits.
    fn side(&mut self, id: Loop, operand: Value, signed: Option<bool>) -> Option<Side> {
        let (func, counter) = (&self.region.func, self.counter(id));
        let is_inside =
            self.region.home(operand).is_some_and(|block| self.region.flow.loops.contains(id, block));
        let (value, reads_signed) = match func.operation(operand) {
            Some((op @ (Opcode::SExt | Opcode::ZExt), &[narrow]))
                if is_inside && func.ty(narrow) != Type::BOOL =>
            {
                (narrow, op == Opcode::SExt)
            }
            _ => (operand, signed.unwrap_or(func.ty(operand).bits() >= 32)),
        };
        let poly = self.reading(value, reads_signed);
        let (step, start) = poly.split(counter);
        start.variants().all(|atom| !self.varies_in(atom, id)).then_some(())?;
        let (_, mut range) = type_range(func.ty(value).bits(), reads_signed);
        if signed == Some(false) {
            range[0] = 0;
        }
        Some(Side {
            widened: (value != operand).then_some(operand),
            poly,
            start: start.known()?,
            step,
            range,
        })
    }
}
