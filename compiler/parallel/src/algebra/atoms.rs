//! What each atom stands for, and what is known about it.

use kc_ir::{Loop, Value};

use super::{Atom, Interval, Monomial, Poly};

/// What an atom stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// How many iterations a loop has finished.
    Counter(Loop),
    /// An integer or an address that is not analysed further.
    Value { value: Value, signed: bool },
    /// A quotient of symbols by a positive divisor, rounded down or else towards zero.
    Quotient { dividend: Poly, divisor: Poly, floor: bool },
    /// The lesser of two polynomials in symbols.
    Min(Poly, Poly),
    /// A number that the program never computes, such as the quotient that goes with a remainder.
    Witness,
}

/// Where a variant atom gets its value.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The innermost loop in which it changes.
    pub home: Loop,
    /// An atom is bounded only by those of lower rank.
    pub rank: u32,
}

/// All that is known about an atom.
#[derive(Clone, Debug)]
pub struct AtomData {
    pub meaning: Meaning,
    /// Set for the variant atoms.
    pub place: Option<Place>,
    pub interval: Interval,
    /// For a variant atom: its least and greatest values in terms of symbols, where known.
    pub range: [Poly; 2],
    /// Polynomials that are never negative, and tie it to other atoms.
    pub facts: Vec<Poly>,
    /// Whether its facts bound it directly, as those of a minimum do.
    pub is_extreme: bool,
    /// A counter that is the same wherever this atom is, as `i` is for `(i + k) % n` with `i < n`.
    pub identifies: Option<Atom>,
}

impl AtomData {
    pub fn new(meaning: Meaning, place: Option<Place>, interval: Interval) -> AtomData {
        let range = [Poly::unknown(), Poly::unknown()];
        AtomData { meaning, place, interval, range, facts: Vec::new(), is_extreme: false, identifies: None }
    }
}

/// The atoms of one region.
#[derive(Default)]
pub struct Atoms {
    /// Symbols, then variant atoms.
    tables: [Vec<AtomData>; 2],
}

impl Atoms {
    /// A new atom, unless there are too many.
    pub fn add(&mut self, data: AtomData) -> Option<Atom> {
        let variant = data.place.is_some();
        let table = &mut self.tables[usize::from(variant)];
        let atom = Atom::new(table.len(), variant)?;
        table.push(data);
        Some(atom)
    }

    /// The atom of this meaning, if there is one.
    pub fn find(&self, meaning: &Meaning, variant: bool) -> Option<Atom> {
        let index = self.tables[usize::from(variant)].iter().position(|data| data.meaning == *meaning)?;
        Atom::new(index, variant)
    }

    /// The loop that an atom counts.
    pub fn counted(&self, atom: Atom) -> Option<Loop> {
        if let Meaning::Counter(id) = self[atom].meaning { Some(id) } else { None }
    }

    /// The variant atom of highest rank.
    pub fn latest(&self, poly: &Poly) -> Option<Atom> {
        poly.variants().max_by_key(|&atom| (self[atom].place.map(|place| place.rank), atom))
    }

    pub fn monomial_interval(&self, monomial: Monomial) -> Interval {
        monomial.atoms().map(|atom| self[atom].interval).reduce(|a, b| a * b).unwrap_or(Interval::point(1))
    }

    pub fn interval(&self, poly: &Poly) -> Interval {
        let start = if poly.is_known() { Interval::point(poly.constant()) } else { Interval::ANY };
        let term = |&(monomial, scale): &_| self.monomial_interval(monomial) * Interval::point(scale);
        poly.proper_terms().iter().map(term).fold(start, |sum, term| sum + term)
    }

    /// The lesser of two polynomials in symbols.
    pub fn min(&mut self, a: Poly, b: Poly) -> Poly {
        let difference = self.interval(&(&a - &b));
        if difference.high <= 0 {
            return a;
        } else if difference.low >= 0 {
            return b;
        } else if !a.is_known() || !b.is_known() {
            return Poly::unknown();
        }
        let [first, second] = [&a, &b].map(|poly| self.interval(poly));
        let interval = Interval::new(first.low.min(second.low), first.high.min(second.high));
        self.derived(Meaning::Min(a.clone(), b.clone()), interval, |min| vec![a - min, b - min])
    }

    /// The greater of two polynomials in symbols.
    pub fn max(&mut self, a: Poly, b: Poly) -> Poly {
        -self.min(-a, -b)
    }

    /// A quotient of polynomials in symbols, where the divisor is positive.
    pub fn quotient(&mut self, dividend: Poly, divisor: Poly, floor: bool) -> Poly {
        let whole = self.interval(&dividend);
        let floor = floor || whole.low >= 0;
        if let Some(exact) = dividend.divide_exactly(&divisor) {
            return exact;
        } else if let Some(by) = divisor.as_constant()
            && let Some(exact) = dividend.filter(|term| term != Monomial::ONE).divide_exactly(&divisor)
            && (floor || dividend.as_constant().is_some())
        {
            return exact + if floor { dividend.constant().div_euclid(by) } else { dividend.constant() / by };
        } else if floor && let Some(next) = (&dividend + 1).divide_exactly(&divisor) {
            return next - 1;
        } else if !dividend.is_known() || !divisor.is_known() {
            return Poly::unknown();
        }
        let least = self.interval(&divisor).low.max(1);
        let interval = Interval::new(whole.low.min(0).div_euclid(least), whole.high.max(0) / least);
        let meaning = Meaning::Quotient { dividend: dividend.clone(), divisor: divisor.clone(), floor };
        self.derived(meaning, interval, |quotient| {
            let (remainder, most) = (dividend - quotient * &divisor, divisor - 1);
            vec![&most - &remainder, if floor { remainder } else { remainder + most }]
        })
    }

    fn derived(
        &mut self,
        meaning: Meaning,
        interval: Interval,
        facts: impl FnOnce(&Poly) -> Vec<Poly>,
    ) -> Poly {
        if let Some(atom) = self.find(&meaning, false) {
            return atom.into();
        }
        let Some(atom) = self.add(AtomData::new(meaning, None, interval)) else { return Poly::unknown() };
        self[atom].facts = facts(&atom.into());
        atom.into()
    }

    /// The value of a polynomial, roughly if it is huge, given those of the atoms that are not derived.
    pub fn evaluate(&self, poly: &Poly, given: &impl Fn(Atom) -> f64) -> f64 {
        // A derived atom is made after its parts, so one pass in order suffices.
        let last = poly.atoms().filter(|atom| !atom.is_variant()).max().map_or(0, |atom| atom.index() + 1);
        let mut symbols: Vec<f64> = Vec::with_capacity(last);
        let sum = |poly: &Poly, symbols: &[f64]| -> f64 {
            let value = |atom: Atom| if atom.is_variant() { given(atom) } else { symbols[atom.index()] };
            poly.terms().iter().map(|term| term.1 as f64 * term.0.atoms().map(value).product::<f64>()).sum()
        };
        for (atom, data) in (0..last).filter_map(|index| Atom::new(index, false)).zip(&self.tables[0]) {
            symbols.push(match &data.meaning {
                Meaning::Min(a, b) => sum(a, &symbols).min(sum(b, &symbols)),
                Meaning::Quotient { dividend, divisor, .. } => {
                    (sum(dividend, &symbols) / sum(divisor, &symbols)).floor()
                }
                _ => given(atom),
            });
        }
        sum(poly, &symbols)
    }

    /// The symbols that are not derived from others.
    pub fn free_symbols(&self) -> impl Iterator<Item = Atom> + '_ {
        let free = |(_, data): &(usize, &AtomData)| matches!(data.meaning, Meaning::Value { .. });
        self.tables[0].iter().enumerate().filter(free).filter_map(|(index, _)| Atom::new(index, false))
    }
}

impl std::ops::Index<Atom> for Atoms {
    type Output = AtomData;

    fn index(&self, atom: Atom) -> &AtomData {
        &self.tables[usize::from(atom.is_variant())][atom.index()]
    }
}

impl std::ops::IndexMut<Atom> for Atoms {
    fn index_mut(&mut self, atom: Atom) -> &mut AtomData {
        &mut self.tables[usize::from(atom.is_variant())][atom.index()]
    }
}
