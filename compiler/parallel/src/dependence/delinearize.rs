//! Recovers subscripts from a pair of offsets.
//!
//! Write each offset as `stride * subscript + rest`. If the rests of both, with their sizes, fit in a
//! stretch no longer than the stride, the accesses overlap only if their subscripts are equal and their
//! rests overlap. That condition becomes a guard, so any choice of stride is sound; the choices here
//! only decide how often it holds.

use kc_ir::{Opcode, Value};

use super::Analysis;
use super::pair::Pair;
use crate::algebra::{Meaning, Monomial, Poly, gcd};

/// A constant stride of fewer elements than this is more likely a step than the length of a row.
const SHORT_ROW: i64 = 16;

/// A factor that an index is multiplied by in an address.
struct Stride {
    factor: Poly,
    /// Whether it is symbolic, or the same address has an index with a smaller factor.
    is_outer: bool,
}

impl Analysis<'_> {
    pub(super) fn delinearize(&mut self, accesses: [usize; 2]) -> Pair {
        let offsets = accesses.map(|index| self.accesses[index].offset.clone());
        let mut pair = Pair { rests: offsets.clone(), ..Pair::default() };
        let indices = |poly: &Poly| poly.proper_terms().len();
        if offsets.iter().all(|offset| offset.degree() <= 1 && indices(offset) <= 1) {
            return pair;
        }
        for stride in self.strides(accesses) {
            self.split(&mut pair, accesses, &stride);
        }
        // `a[to + y * w + x]` and `a[from + y * w + x]` can only be told apart as wholes.
        let is_tangled =
            |rest: &Poly| rest.terms().iter().any(|term| term.0.variant().is_some() && term.0.degree() > 1);
        let is_pinned =
            |guard: &Poly| pair.guards.iter().any(|other| (guard + other).as_constant() == Some(0));
        if (pair.rests.iter().any(is_tangled) || pair.guards.iter().any(is_pinned))
            && let [Some(a), Some(b)] = accesses.map(|index| self.accesses[index].span.as_ref())
        {
            pair.apart = [&b[0] - &a[1], &a[0] - &b[1]]
                .into_iter()
                .filter(|gap| self.model.is_plausible(gap))
                .collect();
        }
        pair
    }

    /// The strides that the source uses in two addresses, greatest first.
    fn strides(&mut self, accesses: [usize; 2]) -> Vec<Stride> {
        let mut strides = Vec::<Stride>::new();
        for index in accesses {
            let mut factors = Vec::new();
            let address =
                self.model.region.func.args(self.accesses[index].inst)[self.accesses[index].operand];
            self.collect_factors(address, 1.into(), &mut factors, &mut 40);
            let least = factors.iter().filter_map(Poly::as_constant).map(i64::unsigned_abs).min();
            for factor in factors {
                let rises =
                    self.model.sign_by_limits(&factor).or(factor.terms().last().map(|term| term.1 > 0));
                let lead = if rises == Some(false) { -1 } else { 1 };
                let unit = if factor.degree() == 0 { lead } else { lead * factor.content() };
                let Some(factor) = factor.divide_exactly(&unit.into()) else { continue };
                let is_outer =
                    factor.as_constant().is_none_or(|constant| Some(constant.unsigned_abs()) != least);
                match strides.iter_mut().find(|held| held.factor == factor) {
                    Some(held) => held.is_outer |= is_outer,
                    None => strides.push(Stride { factor, is_outer }),
                }
            }
        }
        strides.retain(|stride| stride.is_outer);
        strides.sort_by_key(|Stride { factor, .. }| {
            (std::cmp::Reverse((factor.degree(), factor.as_constant())), factor.terms().len())
        });
        strides
    }

    /// Finds what each index in an address is multiplied by, outer indices first.
    fn collect_factors(&mut self, value: Value, factor: Poly, found: &mut Vec<Poly>, fuel: &mut u32) {
        let (region, func) = (self.model.region, &self.model.region.func);
        if *fuel == 0 || func.as_const(value).is_some() || !factor.is_invariant() {
            return;
        }
        *fuel -= 1;
        match func.operation(value) {
            Some((Opcode::Add | Opcode::Sub | Opcode::PtrAdd, &[a, b])) => {
                self.collect_factors(a, factor.clone(), found, fuel);
                self.collect_factors(b, factor, found, fuel);
            }
            Some((Opcode::SExt | Opcode::ZExt | Opcode::Narrow, &[a])) => {
                self.collect_factors(a, factor, found, fuel)
            }
            Some((Opcode::Shl, &[a, by])) if let Some(scale) = self.model.power_of_two(by) => {
                self.collect_factors(a, factor * scale, found, fuel);
            }
            Some((Opcode::Mul, &[a, b])) if region.is_invariant(a) || region.is_invariant(b) => {
                let keeps_order = region.is_invariant(b) && func.as_const(a).is_none();
                let (index, scale) = if keeps_order { (a, b) } else { (b, a) };
                if !region.is_invariant(index) || func.as_const(scale).is_some() {
                    let factor = factor * self.model.modular(scale);
                    self.collect_factors(index, factor, found, fuel);
                } else {
                    // A product of two symbols does not say which of them is the index.
                    found.extend([scale, index].map(|operand| &factor * self.model.modular(operand)));
                }
            }
            _ => {
                if let Some(((_, first, _), step)) = region.carried(value).zip(self.model.step(value)) {
                    self.collect_factors(first, factor.clone(), found, fuel);
                    found.extend((&factor * step).known().filter(|factor| !factor.terms().is_empty()));
                }
                if func.ty(value).is_int() && !factor.terms().is_empty() {
                    found.push(factor);
                }
            }
        }
    }

    /// Takes one more subscript out of a pair, if the guard for that is reasonable.
    fn split(&mut self, pair: &mut Pair, accesses: [usize; 2], stride: &Stride) -> Option<()> {
        let factor = &stride.factor;
        let (mut subscripts, mut remainders) = (<[Poly; 2]>::default(), <[Poly; 2]>::default());
        let mut varies = false;
        for side in 0..2 {
            let variant = pair.rests[side].filter(|monomial| monomial.variant().is_some());
            let (outer, _) = divide(&variant, factor);
            let rest = &pair.rests[side] - &outer * factor;
            let (shift, remainder) =
                divide(&self.model.lower(&rest, &self.accesses[accesses[side]].domain), factor);
            varies |= !outer.terms().is_empty();
            (subscripts[side], remainders[side]) = (outer + shift, remainder);
        }
        let unit =
            if factor.degree() == 0 { 1 } else { gcd(subscripts[0].content(), subscripts[1].content()) };
        let is_fixed_row = !varies && factor.degree() > 0;
        (unit > 0 && !(is_fixed_row && subscripts[0] == subscripts[1])).then_some(())?;
        let (mut starts, mut ends, mut rests) = (Vec::new(), Vec::new(), <[Poly; 2]>::default());
        for side in 0..2 {
            // `a[i][n - 1]` is the end of row `i`, not what comes before row `i + 1`.
            let terms = remainders[side].terms();
            if !terms.is_empty() && terms.iter().all(|term| term.1 < 0) {
                subscripts[side] = &subscripts[side] - unit;
            }
            let access = &self.accesses[accesses[side]];
            rests[side] = &pair.rests[side] - &subscripts[side] * factor;
            starts.push(self.model.lower(&rests[side], &access.domain));
            ends.push(self.model.upper(&(&rests[side] + &access.size), &access.domain));
        }
        let length = factor * unit;
        let mut guards: Vec<Poly> = ends
            .iter()
            .flat_map(|end| starts.iter().map(|start| &length - end + start).collect::<Vec<_>>())
            .collect();
        guards.retain(|guard| !self.model.holds(guard));
        let size = self.accesses[accesses[0]].size.as_constant().unwrap_or(1).max(1);
        let is_step = length.as_constant().is_some_and(|length| length / size < SHORT_ROW)
            && (rests.iter().all(Poly::is_invariant)
                || subscripts
                    .iter()
                    .flat_map(Poly::variants)
                    .any(|atom| rests.iter().any(|rest| rest.mentions(atom))));
        let is_minimum = |atom| matches!(self.model.atoms[atom].meaning, Meaning::Min(..));
        // Rows that stay put can be told apart without this, so it is worth no more than a test of a sign.
        let is_fair = |guard: &Poly| match guard.proper_terms() {
            &[(monomial, scale)] if is_fixed_row => {
                monomial.degree() == 1 && scale > 0 && guard.constant() >= 0
            }
            // A minimum with a constant could be met by cutting the loops short.
            _ if factor.degree() == 0 && guard.atoms().any(is_minimum) => false,
            _ => !is_fixed_row && !is_step && self.model.is_plausible(guard),
        };
        guards.iter().all(is_fair).then_some(())?;
        let [a, b] = subscripts.map(|subscript| subscript.divide_exactly(&unit.into()));
        pair.subscripts.push([a?, b?]);
        pair.guards.extend(guards.into_iter().map(Poly::tightened));
        pair.rests = rests;
        Some(())
    }
}

/// `(quotient, remainder)`. By a constant, each coefficient is divided to the nearest.
fn divide(poly: &Poly, divisor: &Poly) -> (Poly, Poly) {
    let Some(by) = divisor.as_constant().filter(|_| poly.is_known()) else { return poly.divide(divisor) };
    let nearest =
        |scale: i64| scale.signum() * ((scale.unsigned_abs() + (by as u64 - 1) / 2) / by as u64) as i64;
    let terms = poly.proper_terms().iter();
    let mut quotient =
        terms.fold(Poly::default(), |sum, &(monomial, scale)| sum + Poly::term(monomial, nearest(scale)));
    let is_fixed = (poly - &quotient * by).as_constant().is_some();
    quotient = quotient
        + Poly::term(
            Monomial::ONE,
            if is_fixed { poly.constant().div_euclid(by) } else { nearest(poly.constant()) },
        );
    let remainder = poly - &quotient * by;
    (quotient, remainder)
}
