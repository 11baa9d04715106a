//! Bounds on a polynomial over a domain, in terms of what stays fixed.
//!
//! Atoms are replaced by their own bounds, innermost first. Where several constraints bound one atom,
//! as a stencil's border test and its loop's test do, each gives a valid result and the best is kept.

use kc_ir::Loop;
use smallvec::SmallVec;

use super::{Domain, Model};
use crate::algebra::{Atom, Poly};

/// How many second choices one question may explore.
const ALTERNATIVES: u32 = 12;
/// An atom's constant bounds say something useful if they are this small, as those of a byte are.
const NARROW: i128 = 1 << 24;

impl Model<'_> {
    /// A polynomial in symbols that is never less than this one.
    pub fn upper(&mut self, poly: &Poly, domain: &Domain) -> Poly {
        self.upper_within(poly, domain, None)
    }

    /// A polynomial in symbols that is never greater than this one.
    pub fn lower(&mut self, poly: &Poly, domain: &Domain) -> Poly {
        -self.upper(&-poly, domain)
    }

    /// An upper bound during one run of a loop, or of the whole region.
    pub fn upper_within(&mut self, poly: &Poly, domain: &Domain, scope: Option<Loop>) -> Poly {
        self.raise(poly.clone(), domain, scope, &mut { ALTERNATIVES })
    }

    /// The better of two upper bounds.
    pub(super) fn tighter(&mut self, a: Poly, b: Poly) -> Poly {
        if !a.is_known() || self.holds(&(&a - &b)) {
            b
        } else if a.is_invariant() && b.is_invariant() && !self.holds(&(&b - &a)) {
            self.atoms.min(a.clone(), b).known().unwrap_or(a)
        } else {
            a
        }
    }

    /// Whether a coefficient is positive rather than negative, by assumption if need be.
    pub fn is_rising(&mut self, coefficient: &Poly) -> Option<bool> {
        let rising = match coefficient.as_constant() {
            Some(constant) => return Some(constant > 0),
            None if self.holds(coefficient) => return Some(true),
            // A row is as long as some loop along it.
            None if let Some(rising) = self.sign_by_limits(coefficient) => rising,
            None => coefficient.terms().last()?.1 > 0 && !self.holds(&-coefficient),
        };
        self.assume(if rising { coefficient.clone() } else { -coefficient }).then_some(rising)
    }

    fn raise(&mut self, poly: Poly, domain: &Domain, scope: Option<Loop>, fuel: &mut u32) -> Poly {
        let Some(atom) =
            self.atoms.latest(&poly).filter(|&atom| scope.is_none_or(|id| self.varies_in(atom, id)))
        else {
            return poly;
        };
        let (coefficient, rest) = poly.split(atom);
        let mut best = Poly::unknown();
        for (index, term) in self.term_bounds(atom, &coefficient, domain).into_iter().enumerate() {
            if index > 0 {
                let Some(left) = fuel.checked_sub(1) else { break };
                *fuel = left;
            }
            let bound = self.raise(&rest + term, domain, scope, fuel);
            best = self.tighter(best, bound);
        }
        best
    }

    /// Upper bounds on `coefficient * atom`, in terms of atoms of lower rank.
    fn term_bounds(&mut self, atom: Atom, coefficient: &Poly, domain: &Domain) -> SmallVec<[Poly; 2]> {
        let mut bounds = SmallVec::<[Poly; 2]>::new();
        let Some(rising) = self.is_rising(coefficient) else { return bounds };
        let mut offer = |bound: Poly| match bounds.iter_mut().find(|held| held.exceeds(&bound).is_some()) {
            Some(held) if held.constant() > bound.constant() => *held = bound,
            None if bound.is_known() => bounds.push(bound),
            _ => {}
        };
        let mut ends =
            SmallVec::<[Poly; 2]>::from_iter(self.atoms[atom].range[usize::from(rising)].clone().known());
        let facts = if self.atoms[atom].is_extreme { self.atoms[atom].facts.clone() } else { Vec::new() };
        for poly in domain.not_negative().chain(&facts) {
            if self.atoms.latest(poly) != Some(atom) {
                continue;
            }
            let (scale, room) = poly.split(atom);
            let step = if rising { -&scale } else { scale.clone() };
            if self.atoms.interval(&step).low < 1 {
                continue;
            } else if step.as_constant() == Some(1) {
                ends.push(if rising { room } else { -room });
            } else if let Some(factor) = coefficient.divide_exactly(&-scale) {
                offer(factor * room);
            } else if room.is_invariant() {
                let steps = self.atoms.quotient(room, step, true);
                ends.push(if rising { steps } else { -steps });
            }
        }
        for (index, end) in ends.iter().enumerate() {
            let beats = |(at, other): (usize, &Poly)| {
                let margin = if rising { end.exceeds(other) } else { other.exceeds(end) };
                margin.is_some_and(|margin| margin > 0 || margin == 0 && at < index)
            };
            if !ends.iter().enumerate().any(beats) {
                offer(coefficient * end);
            }
        }
        let interval = self.atoms[atom].interval;
        let end = if rising { interval.high } else { interval.low };
        if bounds.is_empty() && end.abs() <= NARROW {
            bounds.push(coefficient * end as i64);
        }
        bounds
    }
}
