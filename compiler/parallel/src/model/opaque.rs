//! What can still be said of a value that is no polynomial: a load, a remainder, a clamped index.

use kc_ir::{Opcode, Type, Value};

use super::{Domain, Model};
use crate::algebra::{Atom, AtomData, Interval, Meaning, Place, Poly};

/// How many nested choices are looked through.
const CHOICE_DEPTH: u32 = 3;

impl Model<'_> {
    /// Makes an atom for a value.
    pub(super) fn opaque(&mut self, value: Value) -> Poly {
        let region = self.region;
        let place = region.home(value).and_then(|block| {
            let home = region.flow.loops.innermost(block)?;
            Some(Place { home, rank: 2 * region.flow.cfg.position(block)? as u32 + 1 })
        });
        let data = AtomData::new(Meaning::Value { value, signed: true }, place, self.bit_interval(value));
        let atom = self.atoms.add(data);
        let poly = atom.map_or_else(Poly::unknown, Poly::from);
        self.polys.insert(value, poly.clone());
        if let Some(atom) = atom.filter(|atom| atom.is_variant() && region.func.ty(value).is_int()) {
            self.nested(|model| model.describe(atom, value));
        }
        poly
    }

    /// An invariant of a narrow type, read as unsigned.
    pub(super) fn unsigned_symbol(&mut self, value: Value) -> Poly {
        let meaning = Meaning::Value { value, signed: false };
        let data = AtomData::new(meaning, None, Interval::of_type(self.region.func.ty(value).bits(), false));
        self.atoms
            .find(&data.meaning, false)
            .or_else(|| self.atoms.add(data))
            .map_or_else(Poly::unknown, Poly::from)
    }

    /// The bounds that follow from the last operation alone.
    fn bit_interval(&self, value: Value) -> Interval {
        let func = &self.region.func;
        let bits = func.ty(value).bits();
        let whole = Interval::of_type(bits, true);
        let Some((op, args)) = func.operation(value) else { return whole };
        let constant = args.get(1).and_then(|&arg| func.as_signed(arg)).filter(|&constant| constant > 0);
        match (op, constant) {
            (Opcode::SExt | Opcode::ZExt, _) => {
                Interval::of_type(func.ty(args[0]).bits(), op == Opcode::SExt)
            }
            (Opcode::And | Opcode::UMin, Some(most)) => Interval::new(0, most),
            (Opcode::URem, Some(divisor)) => Interval::new(0, divisor - 1),
            (Opcode::SRem, Some(divisor)) => Interval::new(1 - divisor, divisor - 1),
            (Opcode::LShr | Opcode::AShr, Some(by)) if by < bits.into() => {
                Interval::of_type(bits - by as u32, op == Opcode::AShr)
            }
            (Opcode::PopCount | Opcode::Clz | Opcode::Ctz, _) => Interval::new(0, bits),
            _ => whole,
        }
    }

    /// Gives a variant atom its range and facts.
    fn describe(&mut self, atom: Atom, value: Value) -> Option<()> {
        let (region, func, domain) = (self.region, &self.region.func, self.domain_of(value));
        match func.operation(value) {
            Some((Opcode::And, &[a, mask])) => {
                let most = self.modular(mask);
                (most.is_invariant() && self.holds(&most)).then_some(())?;
                self.exact(mask, true, &domain)?;
                self.atoms[atom].range = [0.into(), most.clone()];
                let modulus =
                    most.as_constant()?.checked_add(1).filter(|modulus| modulus.count_ones() == 1)?;
                let difference = self.modular(a) - Poly::from(atom) - self.witness(atom)? * modulus;
                self.atoms[atom].facts = vec![-&difference, difference];
            }
            Some((op @ (Opcode::SDiv | Opcode::UDiv | Opcode::SRem | Opcode::URem), &[a, b])) => {
                let divisor = region.is_invariant(b).then(|| self.exact(b, true, &domain))??;
                self.describe_division(atom, op, [a, b], divisor, &domain)?;
            }
            Some((op @ (Opcode::AShr | Opcode::LShr), &[a, by])) => {
                self.describe_division(atom, op, [a, by], self.power_of_two(by)?.into(), &domain)?;
            }
            Some((op @ (Opcode::SMin | Opcode::SMax), operands)) => {
                for &operand in operands {
                    let gap =
                        self.exact(operand, true, &domain).unwrap_or_else(Poly::unknown) - Poly::from(atom);
                    self.atoms[atom].facts.push(if op == Opcode::SMin { gap } else { -gap });
                }
                self.atoms[atom].is_extreme = true;
                self.atoms[atom].range = self.choice_range(value, &domain, 0)?;
            }
            _ => self.atoms[atom].range = self.choice_range(value, &domain, 0)?,
        }
        let [low, high] = self.atoms[atom].range.each_ref().map(|end| self.atoms.interval(end));
        self.atoms[atom].interval = self.atoms[atom].interval.intersect(Interval::new(low.low, high.high));
        Some(())
    }

    /// A new unknown that changes along with an atom.
    fn witness(&mut self, beside: Atom) -> Option<Poly> {
        self.atoms
            .add(AtomData::new(Meaning::Witness, self.atoms[beside].place, Interval::ANY))
            .map(Poly::from)
    }

    fn describe_division(
        &mut self,
        atom: Atom,
        op: Opcode,
        operands: [Value; 2],
        divisor: Poly,
        domain: &Domain,
    ) -> Option<()> {
        let (is_remainder, most) = (matches!(op, Opcode::SRem | Opcode::URem), &divisor - 1);
        let modular = self.modular(operands[0]);
        let is_counted = modular.is_known() && modular.variants().all(|it| self.atoms.counted(it).is_some());
        // A divisor of data may well be negative, or a zero that the program tests for.
        ((is_counted || self.holds(&divisor)) && self.assume(most.clone())).then_some(())?;
        if is_remainder {
            self.atoms[atom].range = [if op == Opcode::URem { 0.into() } else { -&most }, most.clone()];
        }
        let least = self.lower(&modular, domain);
        // Hashes are divided too, and are meant to wrap.
        let is_tame = modular.terms().iter().all(|term| term.0.variant().is_none() || term.0.degree() == 1);
        let context = self.context();
        let is_likely = is_counted
            && (divisor.degree() > 0 || least.atoms().all(|it| context.iter().any(|fact| fact.mentions(it))));
        if !is_tame || !(self.holds(&least) || is_likely && self.assume(least.clone())) {
            return Some(());
        }
        let (dividend, this) = (self.exact(operands[0], true, domain)?, Poly::from(atom));
        if is_remainder {
            self.atoms[atom].range[0] = 0.into();
            self.atoms[atom].identifies = self.rotated_counter(&dividend, &most, domain);
            let difference = dividend - this - self.partner_quotient(atom, op, operands)? * divisor;
            self.atoms[atom].facts = vec![-&difference, difference];
        } else {
            let greatest = self.upper(&dividend, domain);
            self.atoms[atom].range =
                [least, greatest].map(|end| self.atoms.quotient(end, divisor.clone(), true));
            let remainder = dividend - this * divisor;
            self.atoms[atom].facts = vec![most - &remainder, remainder];
        }
        Some(())
    }

    /// The one counter in a dividend whose values all lie within `most` of each other.
    fn rotated_counter(&mut self, dividend: &Poly, most: &Poly, domain: &Domain) -> Option<Atom> {
        let counter = dividend.variants().next().filter(|&atom| self.atoms.counted(atom).is_some())?;
        let (scale, rest) = dividend.split(counter);
        (rest.is_invariant() && scale.as_constant().is_some()).then_some(())?;
        let room = most - self.upper(dividend, domain) + self.lower(dividend, domain);
        self.holds(&room).then_some(counter)
    }

    /// The quotient that goes with a remainder: the program's own, if it has one.
    fn partner_quotient(&mut self, remainder: Atom, op: Opcode, operands: [Value; 2]) -> Option<Poly> {
        let func = &self.region.func;
        let division = if op == Opcode::SRem { Opcode::SDiv } else { Opcode::UDiv };
        let home = self.atoms[remainder].place?.home;
        let mut uses = self.region.users().of(operands[0]).map(|it| it.inst);
        let is_partner = |&inst: &kc_ir::Inst| {
            (func.insts[inst].op, func.args(inst)) == (division, &operands[..])
                && self.region.flow.is_unconditional(self.region.block_of(inst), home)
                && self.region.flow.loops.innermost(self.region.block_of(inst)) == Some(home)
        };
        match uses.find(is_partner).and_then(|inst| func.result(inst)) {
            Some(quotient) => Some(self.modular(quotient)),
            None => self.witness(remainder),
        }
    }

    /// The range of a value that is chosen among others, each under the condition that chooses it.
    fn choice_range(&mut self, value: Value, domain: &Domain, depth: u32) -> Option<[Poly; 2]> {
        let region = self.region;
        let mut ranges = Vec::new();
        match region.func.operation(value) {
            _ if depth >= CHOICE_DEPTH || region.is_invariant(value) => return None,
            Some((op @ (Opcode::SMin | Opcode::SMax), &[a, b])) => {
                let [[low_a, high_a], [low_b, high_b]] = [a, b].map(|arm| self.arm_range(arm, domain, depth));
                return Some(if op == Opcode::SMin {
                    [self.atoms.min(low_a, low_b), self.tighter(high_a, high_b)]
                } else {
                    [-self.tighter(-low_a, -low_b), self.atoms.max(high_a, high_b)]
                });
            }
            Some((Opcode::Select, &[condition, a, b])) if region.func.ty(condition) == Type::BOOL => {
                for (arm, side) in [(a, true), (b, false)] {
                    let domain = self.restrict(domain, condition, side);
                    ranges.push(self.arm_range(arm, &domain, depth));
                }
            }
            None if region.carried(value).is_none() && (2..=4).contains(&region.incoming(value).count()) => {
                for (from, edge, arm) in region.incoming(value) {
                    let domain = self.edge_domain(from, edge);
                    ranges.push(self.arm_range(arm, &domain, depth));
                }
            }
            _ => return None,
        }
        ranges.into_iter().reduce(|[a, b], [low, high]| [self.atoms.min(a, low), self.atoms.max(b, high)])
    }

    fn arm_range(&mut self, arm: Value, domain: &Domain, depth: u32) -> [Poly; 2] {
        self.choice_range(arm, domain, depth + 1).unwrap_or_else(|| {
            let poly = self.exact(arm, true, domain).unwrap_or_else(Poly::unknown);
            [self.lower(&poly, domain), self.upper(&poly, domain)]
        })
    }
}
