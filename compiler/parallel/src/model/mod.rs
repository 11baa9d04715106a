//! A region in terms of polynomials: how its loops count, and which bytes each access touches.
//!
//! Machine arithmetic wraps and polynomials do not. Wherever the two could differ, or a sign must be
//! known, the model *assumes* an inequality among symbols, which the host tests before it launches.

mod access;
mod bounds;
mod conditions;
mod counting;
mod evolution;
mod opaque;

use std::cell::Cell;

use kc_ir::{Block, Loop, Module, SecondaryMap, Value};
use rustc_hash::FxHashMap;

pub use access::Access;
pub use conditions::{Constraint, Domain};

use crate::algebra::{Atom, AtomData, Atoms, Interval, Meaning, Place, Poly};
use crate::obstacle::Obstacle;
use crate::region::Region;

/// A size for each symbol at which any reasonable assumption holds.
const MODEST: f64 = 16.0;

/// What is known of a region, worked out as it is asked for.
pub struct Model<'r> {
    pub region: &'r Region,
    pub module: &'r Module,
    pub atoms: Atoms,
    /// Polynomials in symbols that must not be negative.
    pub assumptions: Vec<Poly>,
    /// The work that has gone into solving systems about the region.
    pub effort: Cell<usize>,
    counters: Vec<Atom>,
    countings: SecondaryMap<Loop, counting::Progress>,
    steps: FxHashMap<Value, Option<Poly>>,
    polys: FxHashMap<Value, Poly>,
    domains: SecondaryMap<Block, Option<Domain>>,
    /// How deeply questions are nested.
    depth: u32,
}

impl<'r> Model<'r> {
    pub fn new(region: &'r Region, module: &'r Module) -> Result<Model<'r>, Obstacle> {
        let mut atoms = Atoms::default();
        let counter = |(id, data): (Loop, &kc_ir::LoopData)| {
            let place = Place { home: id, rank: 2 * region.flow.cfg.position(data.header)? as u32 };
            let mut counter =
                AtomData::new(Meaning::Counter(id), Some(place), Interval::new(0, Interval::ANY.high));
            counter.range[0] = 0.into();
            atoms.add(counter)
        };
        let counters =
            region.flow.loops.loops.iter().map(counter).collect::<Option<_>>().ok_or(Obstacle::TooLarge)?;
        Ok(Model {
            region,
            module,
            atoms,
            assumptions: Vec::new(),
            effort: Cell::new(0),
            counters,
            countings: SecondaryMap::new(),
            steps: FxHashMap::default(),
            polys: FxHashMap::default(),
            domains: SecondaryMap::new(),
            depth: 0,
        })
    }

    /// The number of iterations that a loop has finished.
    pub fn counter(&self, id: Loop) -> Atom {
        self.counters[kc_ir::EntityRef::index(id)]
    }

    /// Whether an atom may change while a loop runs.
    pub fn varies_in(&self, atom: Atom, id: Loop) -> bool {
        self.atoms[atom].place.is_some_and(|place| self.region.flow.encloses(id, place.home))
    }

    /// Whether a polynomial is known not to be negative.
    pub fn holds(&self, poly: &Poly) -> bool {
        self.follows(poly, 2)
    }

    /// The same, looking through at most `depth` derived symbols.
    fn follows(&self, poly: &Poly, depth: u32) -> bool {
        let follows = |assumed: &Poly| poly.exceeds(assumed).is_some_and(|margin| margin >= 0);
        if self.atoms.interval(poly).low >= 0 || self.assumptions.iter().any(follows) {
            return true;
        }
        let mut derived =
            poly.atoms().filter(|&atom| !atom.is_variant() && !self.atoms[atom].facts.is_empty());
        if depth > 0 && derived.any(|atom| self.follows_from_parts(poly, atom, depth - 1)) {
            return true;
        }
        // Intervals miss that `w * h - w` is `w * (h - 1)`.
        let Some(&(lead, _)) = poly.terms().last().filter(|_| poly.degree() == 2 || poly.degree() == 3)
        else {
            return false;
        };
        lead.atoms().any(|atom| {
            let Ok(low @ 0..) = i64::try_from(self.atoms[atom].interval.low) else { return false };
            let (quotient, remainder) = poly.divide(&(Poly::from(atom) - low));
            self.atoms.interval(&remainder).low >= 0 && self.follows(&quotient, depth)
        })
    }

    /// Whether a polynomial holds by what a minimum or a quotient in it is made of.
    fn follows_from_parts(&self, poly: &Poly, atom: Atom, depth: u32) -> bool {
        let (factor, rest) = poly.divide(&atom.into());
        let sign = self.atoms.interval(&factor);
        let holds_with = |part: &Poly| self.follows(&(&factor * part + &rest), depth);
        match &self.atoms[atom].meaning {
            Meaning::Min(a, b) if sign.high <= 0 => holds_with(a) || holds_with(b),
            Meaning::Min(a, b) => holds_with(a) && holds_with(b),
            Meaning::Quotient { dividend, divisor, floor: true } if sign.high <= 0 || sign.low >= 0 => {
                let multiple = if sign.high <= 0 { dividend.clone() } else { dividend - divisor + 1 };
                factor
                    .divide_exactly(divisor)
                    .is_some_and(|times| self.follows(&(times * multiple + &rest), depth))
            }
            _ => false,
        }
    }

    /// Takes it that a polynomial in symbols is not negative, unless that is unlikely.
    pub fn assume(&mut self, poly: Poly) -> bool {
        if !poly.is_invariant() || self.holds(&poly) {
            return poly.is_invariant();
        }
        let may_grow = poly.proper_terms().iter().any(|term| term.1 > 0);
        (may_grow || self.atoms.evaluate(&poly, &|_| MODEST) >= 0.0) && self.insist(poly)
    }

    /// Takes it that a polynomial in symbols is not negative, unless that is impossible.
    pub fn insist(&mut self, poly: Poly) -> bool {
        if !poly.is_invariant() || self.atoms.interval(&poly).high < 0 {
            return false;
        } else if self.holds(&poly) {
            return true;
        }
        let poly = poly.tightened();
        if let [(monomial, sign)] = *poly.proper_terms()
            && let Some((atom, crate::algebra::Monomial::ONE)) = monomial.split_last()
        {
            let (interval, constant) = (&mut self.atoms[atom].interval, i128::from(poly.constant()));
            if sign > 0 { interval.low = -constant } else { interval.high = constant }
        }
        self.assumptions.retain(|weaker| weaker.exceeds(&poly).is_none());
        self.assumptions.push(poly);
        true
    }

    /// Whether a polynomial in symbols is not negative for some small sizes, of which one may be huge.
    pub fn is_plausible(&self, poly: &Poly) -> bool {
        let holds_at = |size: f64, huge: Option<Atom>| {
            let value = |atom: Atom| {
                let Interval { low, high } = self.atoms[atom].interval;
                (low.max(0) as f64 + if Some(atom) == huge { 1e9 } else { size }).min(high as f64)
            };
            self.atoms.evaluate(poly, &value) >= 0.0
        };
        let mut choices = std::iter::once(None).chain(self.atoms.free_symbols().take(32).map(Some));
        poly.is_invariant() && choices.any(|huge| holds_at(MODEST, huge) || holds_at(3.0, huge))
    }

    /// Asks a question that may lead to others, unless they are nested too deeply.
    fn nested<T>(&mut self, question: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        const MAX_DEPTH: u32 = 40;
        self.depth += 1;
        let answer = if self.depth < MAX_DEPTH { question(self) } else { None };
        self.depth -= 1;
        answer
    }
}
