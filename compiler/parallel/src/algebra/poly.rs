//! Polynomials with integer coefficients, linear in whatever varies.
//!
//! A result that is too large, or not linear in the variant atoms, is [`Poly::unknown`]. Like NaN
//! it spreads through arithmetic and equals nothing, so only final results need testing.

use std::ops::{Add, Mul, Neg, Sub};

use smallvec::{SmallVec, smallvec};

const ATOM_BITS: u32 = 10;
const MAX_DEGREE: usize = 6;
const MAX_TERMS: usize = 30;

/// The greatest common divisor, which is not negative.
pub fn gcd(a: i64, b: i64) -> i64 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.min(i64::MAX as u64) as i64
}

/// An unknown integer. It is *variant* if it may change while the region runs, else a *symbol*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Atom(u16);

impl Atom {
    const VARIANT: u16 = 1 << (ATOM_BITS - 1);

    /// The atom with this index among its kind, if there can be so many.
    pub(super) fn new(index: usize, variant: bool) -> Option<Atom> {
        (index + 1 < Self::VARIANT.into())
            .then(|| Atom(index as u16 + 1 + u16::from(variant) * Self::VARIANT))
    }

    pub(super) fn index(self) -> usize {
        usize::from(self.0 % Self::VARIANT) - 1
    }

    pub fn is_variant(self) -> bool {
        self.0 >= Self::VARIANT
    }
}

/// A product of atoms, packed in rising order so that comparing words orders by degree first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Monomial(u64);

impl Monomial {
    pub const ONE: Monomial = Monomial(0);
    const UNKNOWN: Monomial = Monomial(u64::MAX);

    fn of(atoms: &[Atom]) -> Monomial {
        Monomial(atoms.iter().rev().fold(0, |word, atom| word << ATOM_BITS | u64::from(atom.0)))
    }

    pub fn degree(self) -> usize {
        (u64::BITS - self.0.leading_zeros()).div_ceil(ATOM_BITS) as usize
    }

    fn at(self, place: usize) -> Atom {
        Atom((self.0 >> (place as u32 * ATOM_BITS)) as u16 % (1 << ATOM_BITS))
    }

    pub fn atoms(self) -> impl Iterator<Item = Atom> {
        (0..self.degree()).map(move |place| self.at(place))
    }

    /// Its last atom, which is the variant one if there is one, and the product of the others.
    pub fn split_last(self) -> Option<(Atom, Monomial)> {
        let last = self.degree().checked_sub(1)?;
        Some((self.at(last), Monomial(self.0 % (1 << (last as u32 * ATOM_BITS)))))
    }

    pub fn variant(self) -> Option<Atom> {
        self.split_last().map(|(atom, _)| atom).filter(|atom| atom.is_variant())
    }

    fn times(self, other: Monomial) -> Option<Monomial> {
        if self == Monomial::ONE || other == Monomial::ONE {
            return Some(Monomial(self.0 | other.0));
        }
        let mut atoms: SmallVec<[Atom; 2 * MAX_DEGREE]> = self.atoms().chain(other.atoms()).collect();
        atoms.sort_unstable();
        (atoms.len() <= MAX_DEGREE && !atoms[atoms.len() - 2].is_variant()).then(|| Monomial::of(&atoms))
    }

    fn over(self, divisor: Monomial) -> Option<Monomial> {
        let mut atoms: SmallVec<[Atom; MAX_DEGREE]> = self.atoms().collect();
        for atom in divisor.atoms() {
            atoms.remove(atoms.iter().position(|&held| held == atom)?);
        }
        Some(Monomial::of(&atoms))
    }
}

impl From<Atom> for Monomial {
    fn from(atom: Atom) -> Monomial {
        Monomial(atom.0.into())
    }
}

/// A sum of terms, in rising order and with no zero coefficient. The default is 0.
#[derive(Debug, Default)]
pub struct Poly(SmallVec<[(Monomial, i64); 4]>);

/// A `SmallVec` clones one element at a time.
impl Clone for Poly {
    fn clone(&self) -> Poly {
        Poly(SmallVec::from_slice(&self.0))
    }
}

impl Poly {
    pub fn unknown() -> Poly {
        Poly(smallvec![(Monomial::UNKNOWN, 1)])
    }

    pub fn term(monomial: Monomial, coefficient: i64) -> Poly {
        if coefficient == 0 { Poly::default() } else { Poly(smallvec![(monomial, coefficient)]) }
    }

    pub fn is_known(&self) -> bool {
        self.0.first().is_none_or(|term| term.0 != Monomial::UNKNOWN)
    }

    pub fn known(self) -> Option<Poly> {
        self.is_known().then_some(self)
    }

    /// Its terms; none if it is unknown.
    pub fn terms(&self) -> &[(Monomial, i64)] {
        if self.is_known() { &self.0 } else { &[] }
    }

    /// Its terms but the constant.
    pub fn proper_terms(&self) -> &[(Monomial, i64)] {
        &self.terms()[usize::from(self.constant() != 0)..]
    }

    pub fn constant(&self) -> i64 {
        self.0.first().filter(|term| term.0 == Monomial::ONE).map_or(0, |term| term.1)
    }

    pub fn as_constant(&self) -> Option<i64> {
        (self.is_known() && self.proper_terms().is_empty()).then(|| self.constant())
    }

    /// `self - other`, if that is a constant.
    pub fn exceeds(&self, other: &Poly) -> Option<i64> {
        let alike = self.is_known() && other.is_known() && self.proper_terms() == other.proper_terms();
        self.constant().checked_sub(other.constant()).filter(|_| alike)
    }

    pub fn degree(&self) -> usize {
        self.terms().last().map_or(0, |term| term.0.degree())
    }

    /// Each occurrence of an atom.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.terms().iter().flat_map(|term| term.0.atoms())
    }

    /// Each occurrence of a variant atom.
    pub fn variants(&self) -> impl Iterator<Item = Atom> + '_ {
        self.terms().iter().filter_map(|term| term.0.variant())
    }

    pub fn mentions(&self, atom: Atom) -> bool {
        self.atoms().any(|held| held == atom)
    }

    /// Whether it is known, and the same throughout the region.
    pub fn is_invariant(&self) -> bool {
        self.is_known() && self.variants().next().is_none()
    }

    /// The terms whose monomials pass a test.
    pub fn filter(&self, keep: impl Fn(Monomial) -> bool) -> Poly {
        if !self.is_known() {
            return Poly::unknown();
        }
        Poly(self.0.iter().copied().filter(|term| keep(term.0)).collect())
    }

    /// The terms that hold no variant atom.
    pub fn invariant_part(&self) -> Poly {
        self.filter(|monomial| monomial.variant().is_none())
    }

    /// `(c, rest)`, such that this is `c * atom + rest`, for a variant atom.
    pub fn split(&self, atom: Atom) -> (Poly, Poly) {
        let factor = |&(monomial, coefficient): &(Monomial, i64)| {
            monomial.split_last().filter(|(last, _)| *last == atom).map(|(_, rest)| (rest, coefficient))
        };
        let rest = self.filter(|monomial| monomial.variant() != Some(atom));
        (Poly(self.terms().iter().filter_map(factor).collect()), rest)
    }

    /// This with `value` in the place of a variant atom.
    pub fn substitute(&self, atom: Atom, value: &Poly) -> Poly {
        let (coefficient, rest) = self.split(atom);
        rest + &coefficient * value
    }

    /// The greatest number that divides every coefficient.
    pub fn content(&self) -> i64 {
        self.terms().iter().fold(0, |common, term| gcd(common, term.1))
    }

    /// The polynomial with the smallest coefficients that is negative for the same integers.
    pub fn tightened(mut self) -> Poly {
        let common = self.proper_terms().iter().fold(0, |common, term| gcd(common, term.1));
        if common > 1 {
            self.0.iter_mut().for_each(|term| term.1 = term.1.div_euclid(common));
            self.0.retain(|term| term.1 != 0);
        }
        self
    }

    /// `(quotient, remainder)`, where no term of the remainder is a multiple of the divisor's highest.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let (mut quotient, mut remainder) = (Poly::default(), self.clone());
        let Some(&(lead, scale)) = divisor.terms().last() else { return (quotient, remainder) };
        let multiple = |&(monomial, coefficient): &(Monomial, i64)| {
            let whole = coefficient.checked_rem(scale) == Some(0);
            monomial.over(lead).filter(|_| whole).map(|factor| Poly::term(factor, coefficient / scale))
        };
        while let Some(step) = remainder.terms().iter().rev().find_map(multiple) {
            remainder = remainder - &step * divisor;
            quotient = quotient + step;
        }
        (quotient, remainder)
    }

    /// The quotient, if nothing remains.
    pub fn divide_exactly(&self, divisor: &Poly) -> Option<Poly> {
        let (quotient, remainder) = self.divide(divisor);
        (remainder.as_constant() == Some(0)).then_some(quotient)
    }

    /// `self + other * scale`.
    fn add_scaled(&self, other: &Poly, scale: i64) -> Poly {
        if !self.is_known() || !other.is_known() {
            return Poly::unknown();
        }
        let (mut sum, mut left) = (SmallVec::new(), &self.0[..]);
        for &(monomial, coefficient) in &other.0 {
            let mut held = 0;
            while let [term, rest @ ..] = left
                && term.0 <= monomial
            {
                if term.0 == monomial {
                    held = term.1
                } else {
                    sum.push(*term)
                }
                left = rest;
            }
            match coefficient.checked_mul(scale).and_then(|product| product.checked_add(held)) {
                None => return Poly::unknown(),
                Some(0) => {}
                Some(total) => sum.push((monomial, total)),
            }
        }
        left.iter().for_each(|&term| sum.push(term));
        if sum.len() <= MAX_TERMS { Poly(sum) } else { Poly::unknown() }
    }

    fn times(&self, other: &Poly) -> Poly {
        if !self.is_known() || !other.is_known() {
            return Poly::unknown();
        } else if let Some(scale) = self.as_constant() {
            return Poly::default().add_scaled(other, scale);
        }
        self.0.iter().fold(Poly::default(), |product, &(monomial, scale)| {
            // Multiplying by one monomial keeps the order of terms.
            let shifted = other.0.iter().map(|term| Some((term.0.times(monomial)?, term.1)));
            product.add_scaled(&shifted.collect::<Option<_>>().map_or_else(Poly::unknown, Poly), scale)
        })
    }
}

impl PartialEq for Poly {
    fn eq(&self, other: &Poly) -> bool {
        self.is_known() && self.0 == other.0
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Poly {
        Poly::term(Monomial::ONE, constant)
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Poly {
        Poly::term(atom.into(), 1)
    }
}

/// Implements an operator for every mix of owned and borrowed operands, and with a constant.
macro_rules! operator {
    ($name:ident $method:ident |$a:ident, $b:ident| $result:expr) => {
        operator!(@one $name $method Poly, Poly, |$a, $b| (&$a, &$b), $result);
        operator!(@one $name $method Poly, &Poly, |$a, $b| (&$a, $b), $result);
        operator!(@one $name $method Poly, i64, |$a, $b| (&$a, &Poly::from($b)), $result);
        operator!(@one $name $method &Poly, Poly, |$a, $b| ($a, &$b), $result);
        operator!(@one $name $method &Poly, &Poly, |$a, $b| ($a, $b), $result);
        operator!(@one $name $method &Poly, i64, |$a, $b| ($a, &Poly::from($b)), $result);
    };
    (@one $name:ident $method:ident $left:ty, $right:ty, |$a:ident, $b:ident| $borrowed:expr, $result:expr) => {
        impl $name<$right> for $left {
            type Output = Poly;

            fn $method(self, $b: $right) -> Poly {
                let $a = self;
                let ($a, $b) = $borrowed;
                $result
            }
        }
    };
}

operator!(Add add |a, b| a.add_scaled(b, 1));
operator!(Sub sub |a, b| a.add_scaled(b, -1));
operator!(Mul mul |a, b| b.times(a));

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        Poly::default().add_scaled(self, -1)
    }
}

impl Neg for Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        -&self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn atom(index: usize, variant: bool) -> Poly {
        Atom::new(index, variant).unwrap().into()
    }

    #[test]
    fn division_recovers_the_subscripts_of_a_padded_row() {
        let (w, y, x) = (atom(0, false), atom(0, true), atom(1, true));
        let pitch = w + 2;
        let (row, column) = ((&y + 1) * &pitch + &x).divide(&pitch);
        assert_eq!((row, column), (y + 1, x));
    }

    #[test]
    fn what_cannot_be_represented_spreads_and_equals_nothing() {
        let square = atom(0, true) * atom(0, true);
        assert!(!(&square - &square).is_known());
        assert_ne!(square, square.clone());
        assert!(!(Poly::from(i64::MAX) + 1).is_known());
    }
}
