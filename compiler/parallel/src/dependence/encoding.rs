//! Constraints on two instances, as a linear system.
//!
//! Each *side* has its own copy of the variant atoms, and both share the symbols. A product of atoms
//! is one more variable.

use smallvec::SmallVec;

use crate::algebra::{Atom, Monomial, Poly, Row, System};
use crate::model::Model;

/// Bounds beyond this come from types, and only cost rows.
const TELLING: i128 = 1 << 26;

/// A system, and what its variables stand for.
#[derive(Clone)]
pub(super) struct Encoding<'m> {
    model: &'m Model<'m>,
    /// Variant atoms that are the same on both sides.
    shared: SmallVec<[Atom; 4]>,
    variables: Vec<(Monomial, usize)>,
    /// The shared atoms that the second side mentions, whose facts hold of it too.
    mentioned: SmallVec<[Atom; 4]>,
    system: System,
}

impl<'m> Encoding<'m> {
    pub fn new(model: &'m Model<'m>, shared: impl IntoIterator<Item = Atom>) -> Encoding<'m> {
        Encoding {
            model,
            shared: shared.into_iter().collect(),
            variables: Vec::new(),
            mentioned: SmallVec::new(),
            system: System::default(),
        }
    }

    fn variable(&mut self, monomial: Monomial, side: usize) -> usize {
        let is_own = monomial.variant().is_some_and(|atom| !self.shared.contains(&atom));
        let key = (monomial, if is_own { side } else { 0 });
        if let Some(atom) =
            monomial.variant().filter(|atom| side == 1 && !is_own && !self.mentioned.contains(atom))
        {
            self.mentioned.push(atom);
        }
        self.variables.iter().position(|&held| held == key).unwrap_or_else(|| {
            self.variables.push(key);
            self.variables.len() - 1
        })
    }

    /// Requires that the sum of a polynomial from each side is not negative. What is unknown is left out.
    pub fn require(&mut self, sides: [&Poly; 2]) {
        let mut row = || {
            let constant = sides[0].constant().checked_add(sides[1].constant())?;
            let mut row = Row { constant, ..Row::default() };
            for (side, poly) in sides.into_iter().enumerate() {
                poly.is_known().then_some(())?;
                for &(monomial, coefficient) in poly.proper_terms() {
                    row.add_term(self.variable(monomial, side), coefficient)?;
                }
            }
            Some(row)
        };
        if let Some(row) = row() {
            self.system.add(row);
        }
    }

    /// Requires that a polynomial of one side is not negative.
    pub fn require_of(&mut self, side: usize, poly: &Poly) {
        let zero = Poly::default();
        self.require(if side == 0 { [poly, &zero] } else { [&zero, poly] });
    }

    pub fn require_equal(&mut self, first: &Poly, second: &Poly) {
        self.require([first, &-second]);
        self.require([&-first, second]);
    }

    /// Adds what is known of every variable, and of those that this brings in.
    fn add_facts(&mut self) {
        const MAX_VARIABLES: usize = 48;
        let (atoms, mut done) = (&self.model.atoms, 0);
        for atom in self.mentioned.clone() {
            atoms[atom].facts.iter().for_each(|fact| self.require_of(1, fact));
        }
        while let Some(&(monomial, side)) = self.variables.get(done).filter(|_| done < MAX_VARIABLES) {
            let (this, interval) = (Poly::term(monomial, 1), atoms.monomial_interval(monomial));
            if interval.low.abs() < TELLING {
                self.require_of(side, &(&this - interval.low as i64));
            }
            if interval.high.abs() < TELLING {
                self.require_of(side, &(-&this + interval.high as i64));
            }
            if let Some((atom, Monomial::ONE)) = monomial.split_last() {
                let [low, high] = &atoms[atom].range;
                let range = [&this - low, high - &this];
                range.iter().chain(&atoms[atom].facts).for_each(|fact| self.require_of(side, fact));
            } else if let Some(atom) = monomial.variant() {
                self.variable(atom.into(), side);
            }
            done += 1;
        }
        for assumed in &self.model.assumptions {
            let is_relevant = assumed.proper_terms().iter().all(|term| self.variables.contains(&(term.0, 0)));
            if is_relevant && i128::from(assumed.constant()).abs() < TELLING {
                self.require_of(0, assumed);
            }
        }
    }

    /// Polynomials in symbols, none of which is negative if there is a solution; or `None` if there is none.
    pub fn project(mut self) -> Option<Vec<Poly>> {
        let shadow = self.shadow();
        self.model.effort.update(|effort| effort + self.system.effort());
        shadow
    }

    fn shadow(&mut self) -> Option<Vec<Poly>> {
        if self.system.is_contradicted() {
            return None;
        }
        self.add_facts();
        self.system.project_out(|variable| self.variables[variable].0.variant().is_some()).then_some(())?;
        let poly = |row: &Row| {
            let terms = row.coefficients.iter().zip(&self.variables);
            terms
                .fold(Poly::from(row.constant), |sum, (&scale, variable)| sum + Poly::term(variable.0, scale))
        };
        let shadow = self.system.rows().iter().map(poly).collect();
        self.system.may_be_solved().then_some(shadow)
    }

    /// A value for the variant atoms of each side, and for the symbols.
    pub fn solve(mut self) -> Option<[Vec<(Atom, i64)>; 3]> {
        self.add_facts();
        let mut values: [Vec<(Atom, i64)>; 3] = Default::default();
        for (&(monomial, side), value) in self.variables.iter().zip(self.system.solve(self.variables.len())?)
        {
            match monomial.split_last() {
                Some((atom, Monomial::ONE)) if !atom.is_variant() => values[2].push((atom, value)),
                Some((atom, Monomial::ONE)) if self.shared.contains(&atom) => {
                    values[..2].iter_mut().for_each(|values| values.push((atom, value)));
                }
                Some((atom, Monomial::ONE)) => values[side].push((atom, value)),
                _ => {}
            }
        }
        Some(values)
    }
}
