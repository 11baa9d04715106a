//! Host code that computes a region's invariants and polynomials, and tests conditions on them.
//!
//! Polynomials are computed in 64 bits. Wherever that could overflow, one more condition says that
//! it does not, so a guard that passes has told the truth.

use kc_interface::host::UNBOUNDED;
use kc_ir::{Block, Builder, Copier, Function, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use crate::algebra::{Atom, Meaning, Monomial, Poly};
use crate::model::Model;
use crate::region::{Hoisted, Safety};

/// Terms below this, as many as a polynomial may have, leave room for a constant up to `MAX_CONSTANT`.
const MAX_TERM: i64 = 1 << 56;
const MAX_CONSTANT: u64 = 5 << 60;

/// A place in the host function, on the way to a launch.
pub struct Host<'a> {
    pub builder: Builder<'a>,
    pub model: &'a Model<'a>,
    /// Where control goes if a condition fails.
    fallback: Block,
    copier: Copier<'a>,
    /// The conditions that have not been branched on.
    pending: Option<Value>,
    /// Each product, and the magnitude that it is known to stay within.
    monomials: FxHashMap<Monomial, (Value, i128)>,
    sums: Vec<(Poly, Value)>,
}

impl<'a> Host<'a> {
    pub fn new(func: &'a mut Function, model: &'a Model<'a>, start: Block, fallback: Block) -> Host<'a> {
        let mut copier = Copier::new(&model.region.func);
        copier.values.clone_from(&model.region.origins);
        let (builder, monomials) = (Builder::at(func, start), FxHashMap::default());
        Host { builder, model, fallback, copier, pending: None, monomials, sums: Vec::new() }
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.builder.int(Type::I64, value)
    }

    /// Adds a condition to the guard.
    pub fn require(&mut self, condition: Value) {
        self.pending =
            Some(self.pending.map_or(condition, |held| self.builder.op(Opcode::And, &[held, condition])));
    }

    /// Adds to the guard that one number is at most another.
    pub fn require_at_most(&mut self, low: Value, high: Value) {
        let condition = self.builder.op(Opcode::SLe, &[low, high]);
        self.require(condition);
    }

    /// Goes on only if the conditions so far hold.
    pub fn commit(&mut self) {
        if let Some(condition) = self.pending.take() {
            let next = self.builder.add_block(&[]);
            self.builder.branch(condition, next, self.fallback);
            self.builder.block = next;
        }
    }

    /// An invariant of the region.
    pub fn value(&mut self, value: Value) -> Value {
        let region = self.model.region;
        for needed in region.ingredients(value, |it| self.copier.values.contains_key(&it)) {
            let Some(inst) =
                region.func.def_inst(needed).filter(|_| !self.copier.values.contains_key(&needed))
            else {
                continue;
            };
            if let Some(hoisted) = region.hoisted.iter().find(|hoisted| hoisted.inst == inst) {
                self.make_safe(hoisted);
            }
            self.copier.inst(&mut self.builder, inst);
        }
        self.copier.value(self.builder.func, value)
    }

    /// Leaves for the sequential version if a hoisted instruction might fail where the loops would not.
    fn make_safe(&mut self, hoisted: &Hoisted) {
        let region = self.model.region;
        let args = region.func.args(hoisted.inst);
        if hoisted.safety == Safety::Certain {
            return;
        } else if let [_, divisor] = *args {
            let divisor = self.value(divisor);
            let is_valid = self.builder.op_imm(Opcode::Ne, divisor, 0);
            self.require(is_valid);
        } else {
            let (base, start) = (self.value(region.strip_offsets(args[0])), self.offset_from_base(args[0]));
            let end =
                self.builder.op_imm(Opcode::Add, start, region.accessed_type(hoisted.inst).bytes().into());
            self.require_at_most(start, end);
            self.require_inside(base, [start, end], hoisted.safety == Safety::Speculative);
        }
        self.commit();
    }

    /// The bytes that were added to an invariant pointer.
    pub fn offset_from_base(&mut self, pointer: Value) -> Value {
        let (func, mut at, mut sum) = (&self.model.region.func, pointer, None);
        while let Some((Opcode::PtrAdd, &[base, offset])) = func.operation(at) {
            let offset = self.value(offset);
            (at, sum) = (base, Some(sum.map_or(offset, |sum| self.builder.op(Opcode::Add, &[sum, offset]))));
        }
        sum.unwrap_or_else(|| self.int(0))
    }

    /// The offsets from a pointer to the ends of its object.
    pub fn extent(&mut self, pointer: Value) -> [Value; 2] {
        [Opcode::ExtentBegin, Opcode::ExtentEnd].map(|op| self.builder.op(op, &[pointer]))
    }

    /// Adds to the guard that a range is not outside its object, and if `known`, that the object is known.
    pub fn require_inside(&mut self, pointer: Value, range: [Value; 2], known: bool) {
        let [begin, end] = self.extent(pointer);
        self.require_at_most(begin, range[0]);
        self.require_at_most(range[1], end);
        if known {
            let bound = self.int(UNBOUNDED - 1);
            self.require_at_most(end, bound);
        }
    }

    /// Whether a polynomial in symbols is not negative.
    pub fn holds(&mut self, poly: &Poly) -> Value {
        let (sum, constant) = (self.sum(poly), self.int(poly.constant().saturating_neg()));
        self.builder.op(Opcode::SLe, &[constant, sum])
    }

    /// A polynomial in symbols, as an `i64`.
    pub fn number(&mut self, poly: &Poly) -> Value {
        if poly.constant().unsigned_abs() > MAX_CONSTANT {
            self.give_up();
        }
        match (poly.as_constant(), poly.constant()) {
            (Some(constant), _) => self.int(constant),
            (None, 0) => self.sum(poly),
            (None, constant) => {
                let sum = self.sum(poly);
                self.builder.op_imm(Opcode::Add, sum, constant)
            }
        }
    }

    fn give_up(&mut self) {
        let never = self.builder.bool(false);
        self.require(never);
    }

    /// A polynomial without its constant.
    fn sum(&mut self, poly: &Poly) -> Value {
        if let Some(&(_, sum)) = self.sums.iter().find(|(held, _)| held.exceeds(poly).is_some()) {
            return sum;
        } else if !poly.is_invariant() {
            self.give_up();
            return self.int(0);
        }
        let mut sum = None;
        for &(monomial, scale) in poly.proper_terms() {
            let factor = self.monomial(monomial, MAX_TERM / scale.saturating_abs());
            let term = if scale == 1 { factor } else { self.builder.op_imm(Opcode::Mul, factor, scale) };
            sum = Some(sum.map_or(term, |sum| self.builder.op(Opcode::Add, &[sum, term])));
        }
        let sum = sum.unwrap_or_else(|| self.int(0));
        self.sums.push((poly.clone(), sum));
        sum
    }

    /// A product of symbols, which the guard keeps within `limit` of zero.
    fn monomial(&mut self, monomial: Monomial, limit: i64) -> Value {
        let (value, magnitude) = match (self.monomials.get(&monomial), monomial.split_last()) {
            (Some(&known), _) => known,
            (None, None) => (self.int(1), 1),
            (None, Some((atom, Monomial::ONE))) => self.atom(atom),
            (None, Some((atom, rest))) => {
                let factors = [rest, atom.into()].map(|factor| self.monomial(factor, i64::MAX));
                let magnitude = self.monomials[&rest].1.saturating_mul(self.monomials[&atom.into()].1);
                let product = self.builder.op(Opcode::Mul, &factors);
                if magnitude > i64::MAX.into() {
                    let halves = [
                        self.builder.op(Opcode::SMulHigh, &factors),
                        self.builder.op_imm(Opcode::AShr, product, 63),
                    ];
                    let fits = self.builder.op(Opcode::Eq, &halves);
                    self.require(fits);
                }
                (product, magnitude.min(1 << 63))
            }
        };
        let is_tested = magnitude > limit.into() && limit < i64::MAX;
        if is_tested {
            let shifted = self.builder.op_imm(Opcode::Add, value, limit);
            let is_within = self.builder.op_imm(Opcode::ULe, shifted, 2 * limit);
            self.require(is_within);
        }
        self.monomials.insert(monomial, (value, if is_tested { limit.into() } else { magnitude }));
        value
    }

    /// A symbol, and a bound on its magnitude if the guard passes.
    fn atom(&mut self, atom: Atom) -> (Value, i128) {
        let data = &self.model.atoms[atom];
        let value = match &data.meaning {
            &Meaning::Value { value, signed } => {
                let value = self.value(value);
                match self.builder.func.ty(value) {
                    Type::PTR => self.builder.op(Opcode::PtrToInt, &[value]),
                    _ => self.builder.resize(value, Type::I64, signed),
                }
            }
            Meaning::Min(a, b) => {
                let operands = [a, b].map(|poly| self.number(poly));
                self.builder.op(Opcode::SMin, &operands)
            }
            Meaning::Quotient { dividend, divisor, floor } => {
                let [dividend, divisor] = [dividend, divisor].map(|poly| self.number(poly));
                // The guard may not yet have tested that the divisor is positive.
                let divisor = self.builder.op_imm(Opcode::SMax, divisor, 1);
                let quotient = self.builder.op(Opcode::SDiv, &[dividend, divisor]);
                if *floor {
                    let whole = self.builder.op(Opcode::Mul, &[quotient, divisor]);
                    let is_over = self.builder.op(Opcode::SLt, &[dividend, whole]);
                    let excess = self.builder.convert(Opcode::ZExt, Type::I64, is_over);
                    self.builder.op(Opcode::Sub, &[quotient, excess])
                } else {
                    quotient
                }
            }
            Meaning::Counter(_) | Meaning::Witness => unreachable!("a variant atom is no symbol"),
        };
        (value, data.interval.magnitude().min(1 << 63))
    }

    /// A polynomial in symbols as an `f64`, which cannot overflow.
    pub fn estimate(&mut self, poly: &Poly) -> Value {
        let mut sum = self.builder.float(Type::F64, poly.constant() as f64);
        for &(monomial, scale) in poly.proper_terms() {
            let mut term = self.builder.float(Type::F64, scale as f64);
            for atom in monomial.atoms() {
                let factor = self.monomial(atom.into(), i64::MAX);
                let factor = self.builder.convert(Opcode::SToF, Type::F64, factor);
                term = self.builder.op(Opcode::FMul, &[term, factor]);
            }
            sum = self.builder.op(Opcode::FAdd, &[sum, term]);
        }
        sum
    }
}
