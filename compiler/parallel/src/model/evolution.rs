//! Integers and addresses as polynomials.
//!
//! A value of `w` bits always equals its [*modular*](Model::modular) polynomial modulo `2^w`. It equals
//! it [*exactly*](Model::exact) where the polynomial stays within the type.

use kc_ir::{Opcode, Type, Value};

use super::{Domain, Model};
use crate::algebra::{Interval, Meaning, Monomial, Poly};

/// 64-bit numbers are assumed to stay this small, which leaves room to compute with their bounds.
const WIDE_LIMIT: i64 = 1 << 61;

/// The values of a type, and the part of them that assumptions ask for.
pub(super) fn type_range(bits: u32, signed: bool) -> (Interval, [i64; 2]) {
    let whole = Interval::of_type(bits, signed);
    (whole, [whole.low, whole.high].map(|end| end.clamp((-WIDE_LIMIT).into(), WIDE_LIMIT.into()) as i64))
}

impl Model<'_> {
    /// A polynomial that is congruent to a value. It is unknown only if atoms have run out.
    pub fn modular(&mut self, value: Value) -> Poly {
        if let Some(constant) = self.region.func.as_signed(value) {
            return constant.into();
        } else if let Some(poly) = self.polys.get(&value) {
            return poly.clone();
        }
        let derived = self.nested(|model| model.derive(value)?.known());
        // Counting the loop may have settled it meanwhile.
        if let Some(poly) = self.polys.get(&value) {
            return poly.clone();
        }
        match derived {
            Some(poly) => self.polys.entry(value).or_insert(poly).clone(),
            None => self.opaque(value),
        }
    }

    fn derive(&mut self, value: Value) -> Option<Poly> {
        let (region, func) = (self.region, &self.region.func);
        let Some((op, args)) = func.operation(value) else { return self.derive_param(value) };
        let bits = func.ty(value).bits();
        Some(match (op, args) {
            (Opcode::Add | Opcode::PtrAdd, &[a, b]) => self.modular(a) + self.modular(b),
            (Opcode::Sub, &[a, b]) => self.modular(a) - self.modular(b),
            (Opcode::Mul, &[a, b]) => self.modular(a) * self.modular(b),
            (Opcode::Shl, &[a, by]) => self.modular(a) * self.power_of_two(by)?,
            (Opcode::Not, &[a]) => -self.modular(a) - 1,
            (Opcode::PtrToInt, &[a]) => self.modular(a),
            // A cast to `char` or `short` is usually meant to wrap; C's own, after `c++`, is not.
            (Opcode::Narrow, &[a]) if bits >= 32 => self.modular(a),
            (Opcode::Narrow, &[a]) if let Some(stepped) = self.narrow_step(a, func.ty(value)) => stepped,
            (Opcode::SExt | Opcode::ZExt, &[a]) if func.ty(a) != Type::BOOL => {
                let domain = self.domain_of(value);
                self.exact(a, op == Opcode::SExt, &domain)?
            }
            (Opcode::Or, &[a, b]) if bits >= 32 => {
                self.join_bits(value, a, b).or_else(|| self.join_bits(value, b, a))?
            }
            _ if region.is_invariant(value) => self.derive_symbol(op, args)?,
            (Opcode::SDiv | Opcode::UDiv | Opcode::AShr | Opcode::LShr, &[a, b]) => {
                let is_shift = matches!(op, Opcode::AShr | Opcode::LShr);
                let divisor =
                    if is_shift { self.power_of_two(b)? } else { func.as_signed(b).filter(|&by| by > 0)? };
                let dividend = self.modular(a);
                dividend.variants().all(|atom| self.atoms.counted(atom).is_some()).then_some(())?;
                dividend.divide_exactly(&divisor.into())?;
                let domain = self.domain_of(value);
                self.exact(a, matches!(op, Opcode::SDiv | Opcode::AShr), &domain)?
                    .divide_exactly(&divisor.into())?
            }
            _ => return None,
        })
    }

    /// `high | low` as a sum, if `low` fits in bits that are clear in `high`, as in `y << 8 | x`.
    fn join_bits(&mut self, value: Value, high: Value, low: Value) -> Option<Poly> {
        let (Opcode::Shl | Opcode::Mul, _) = self.region.func.operation(high)? else { return None };
        let (high, low, domain) = (self.modular(high), self.modular(low), self.domain_of(value));
        let room = 1i64 << high.content().trailing_zeros().min(30);
        let margins = [self.lower(&low, &domain), -self.upper(&low, &domain) + (room - 1)];
        margins.iter().all(|margin| self.holds(margin)).then(|| high + low)
    }

    /// The factor that a shift by a constant stands for.
    pub fn power_of_two(&self, count: Value) -> Option<i64> {
        let func = &self.region.func;
        func.as_const(count)
            .map(|bits| bits % u64::from(func.ty(count).bits()))
            .filter(|&by| by < 62)
            .map(|by| 1 << by)
    }

    /// A narrow counter after a step that C takes in `int`.
    fn narrow_step(&mut self, wide: Value, narrow: Type) -> Option<Poly> {
        let func = &self.region.func;
        let (op @ (Opcode::Add | Opcode::Sub), &[widened, step]) = func.operation(wide)? else { return None };
        let (Opcode::SExt | Opcode::ZExt, &[from]) = func.operation(widened)? else { return None };
        self.region.carried(from).filter(|_| func.ty(from) == narrow)?;
        Some(self.modular(from) + self.modular(step) * if op == Opcode::Add { 1 } else { -1 })
    }

    /// Quotients and extremes of symbols, such as the `n / 2` of a loop's bound.
    fn derive_symbol(&mut self, op: Opcode, args: &[Value]) -> Option<Poly> {
        let (&[a, b], anywhere) = (args, Domain::default()) else { return None };
        let divisor = match op {
            Opcode::SMin | Opcode::SMax => {
                let (a, b) = (self.exact(a, true, &anywhere)?, self.exact(b, true, &anywhere)?);
                return Some(if op == Opcode::SMin { self.atoms.min(a, b) } else { self.atoms.max(a, b) });
            }
            Opcode::SDiv | Opcode::UDiv => self.region.func.as_signed(b).filter(|&by| by > 0)?,
            Opcode::AShr | Opcode::LShr => self.power_of_two(b)?,
            _ => return None,
        };
        // Hashes are divided too, so a large unsigned number must not fail the guard.
        let signed = matches!(op, Opcode::SDiv | Opcode::AShr);
        let is_small =
            |poly: &Poly| poly.degree() <= 2 && poly.proper_terms().iter().all(|term| term.1.abs() < 256);
        Some(self.modular(a)).filter(|poly| is_small(poly) && (signed || divisor <= 256))?;
        let dividend = self.exact(a, signed, &anywhere)?;
        Some(self.atoms.quotient(dividend, divisor.into(), op != Opcode::SDiv))
    }

    fn derive_param(&mut self, param: Value) -> Option<Poly> {
        let region = self.region;
        if let Some((id, first, _)) = region.carried(param) {
            return Some(self.step(param)? * Poly::from(self.counter(id)) + self.modular(first));
        }
        let mut incoming = region.incoming(param);
        let ((from, _, value), None) = (incoming.next()?, incoming.next()) else { return None };
        let (mut poly, block) = (self.modular(value), region.home(param)?);
        for left in region.flow.around(from).take_while(|&id| !region.flow.loops.contains(id, block)) {
            if poly.mentions(self.counter(left)) {
                poly = poly.substitute(self.counter(left), &self.final_count(left)?);
            }
            poly.variants().all(|atom| !self.varies_in(atom, left)).then_some(())?;
        }
        Some(poly)
    }

    /// The number that a value is, read as signed or unsigned, wherever `domain` holds.
    pub fn exact(&mut self, value: Value, signed: bool, domain: &Domain) -> Option<Poly> {
        let bits = self.region.func.ty(value).bits();
        let poly = self.reading(value, signed);
        let (whole, [least, most]) = type_range(bits, signed);
        let interval = self.atoms.interval(&poly);
        if whole.contains(interval) {
            return Some(poly);
        } else if bits < 32 && poly.is_invariant() {
            return None;
        }
        let margins = [
            (interval.low < whole.low).then(|| self.lower(&poly, domain) - least),
            (interval.high > whole.high).then(|| -self.upper(&poly, domain) + most),
        ];
        let known = margins.iter().flatten().all(Poly::is_known);
        (known && margins.into_iter().flatten().all(|margin| self.assume(margin))).then_some(poly)
    }

    /// The congruent polynomial that is most likely to be within the type, read as signed or unsigned.
    pub(super) fn reading(&mut self, value: Value, signed: bool) -> Poly {
        let (func, mut poly) = (&self.region.func, self.modular(value));
        let ty = func.ty(value);
        if signed || ty.bits() == 64 {
            return poly;
        }
        for (monomial, scale) in poly.clone().terms().iter().copied().filter(|_| ty.bits() < 32) {
            if let Some((atom, Monomial::ONE)) = monomial.split_last()
                && let Meaning::Value { value, signed: true } = self.atoms[atom].meaning
                && func.ty(value) == ty
                && !atom.is_variant()
            {
                poly = poly + (self.unsigned_symbol(value) - Poly::from(atom)) * scale;
            }
        }
        // Constants are read as signed, but `unsigned char c = 200` does not start at -56.
        let only_falls = poly.proper_terms().iter().all(|term| term.1 < 0);
        let is_large =
            |start: i64| start < 0 && (poly.is_invariant() || ty.bits() < 32 && (start < -8 || only_falls));
        if poly.invariant_part().as_constant().is_some_and(is_large) { poly + (1 << ty.bits()) } else { poly }
    }
}
