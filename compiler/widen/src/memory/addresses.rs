//! Rewrites each address as a polynomial in one canonical order:
//!
//! ```text
//! object + (terms fixed outside all loops) + … + (terms of the innermost loop) + constant
//! ```
//!
//! Equal addresses then get equal code, the outer parts can be hoisted, and neighbours differ only in
//! the constant. Terms that an innermost loop's counter scales become one running offset.
//!
//! Where offsets may wrap in 32 bits, an index such as `i * n + j + 1` is taken apart in the same way.

use kc_ir::{
    Block, Builder, Cfg, Dominators, Flags, Function, Inst, Loop, Loops, Opcode, SecondaryMap, Type, Value,
    ValueDef,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::counted::{Counter, Entrances};

/// A sum with more terms, or a product with more factors, is left as it is.
const MAX_TERMS: usize = 12;
const MAX_FACTORS: usize = 4;
/// A larger constant stays inside its 32-bit index.
const MAX_DISPLACEMENT: u32 = 1 << 24;

type Factors = SmallVec<[Value; MAX_FACTORS]>;

/// A sum of products of integers, each with its coefficient, sorted. It wraps as they do.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Polynomial(SmallVec<[(Factors, i64); 3]>);

impl Polynomial {
    fn add_term(&mut self, factors: Factors, coefficient: i64) {
        match self.0.binary_search_by(|term| term.0.cmp(&factors)) {
            Ok(at) => self.0[at].1 = self.0[at].1.wrapping_add(coefficient),
            Err(at) => self.0.insert(at, (factors, coefficient)),
        }
        self.0.retain(|term| term.1 != 0);
    }

    fn constant(value: i64) -> Polynomial {
        Polynomial(if value == 0 { SmallVec::new() } else { smallvec![(Factors::new(), value)] })
    }

    fn plus(mut self, other: Polynomial, sign: i64) -> Option<Polynomial> {
        other
            .0
            .into_iter()
            .for_each(|(factors, coefficient)| self.add_term(factors, coefficient.wrapping_mul(sign)));
        (self.0.len() <= MAX_TERMS).then_some(self)
    }

    fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        let mut product = Polynomial::default();
        for (left, right) in self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right))) {
            let mut factors: Factors = left.0.iter().chain(&right.0).copied().collect();
            factors.sort_unstable();
            product.add_term(factors, left.1.wrapping_mul(right.1));
        }
        (product.0.len() <= MAX_TERMS && product.0.iter().all(|term| term.0.len() <= MAX_FACTORS))
            .then_some(product)
    }
}

/// A value as an optional object plus a polynomial.
type Sum = (Option<Value>, Polynomial);

struct Rewriter<'a> {
    cfg: &'a Cfg,
    loops: &'a Loops,
    /// Whether an offset need be right only in its low 32 bits.
    wraps: bool,
    sums: FxHashMap<Value, Sum>,
    /// How many loops surround the definition of each value.
    depths: SecondaryMap<Value, u32>,
    /// The running offset that stands for a counter times a polynomial.
    offsets: FxHashMap<(Value, Polynomial), Value>,
    /// The arithmetic that the block being rewritten holds already.
    made: FxHashMap<(Opcode, Value, Value), Value>,
}

/// Rewrites the address of each load and store.
pub fn canonicalize(func: &mut Function, wraps: bool) {
    let cfg = Cfg::new(&*func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let (sums, offsets, made) = Default::default();
    let mut rewriter =
        Rewriter { cfg: &cfg, loops: &loops, wraps, sums, depths: SecondaryMap::new(), offsets, made };
    for &block in cfg.order() {
        rewriter.block(func, block);
    }
}

impl Rewriter<'_> {
    fn block(&mut self, func: &mut Function, block: Block) {
        let depth = self.loops.innermost(block).map_or(0, |id| self.loops[id].depth);
        func.blocks[block].params.iter().for_each(|&param| self.depths[param] = depth);
        // The terminator stays, since a loop's counters are read from its edges.
        let count = func.blocks[block].insts.len() - 1;
        let insts: Vec<_> = func.blocks[block].insts.drain(..count).collect();
        let b = &mut Builder::at(func, block);
        self.made.clear();
        for inst in insts {
            if matches!(b.func.insts[inst].op, Opcode::Load | Opcode::Store) {
                b.span = b.func.spans[inst];
                self.access(b, inst, depth);
            }
            b.push(inst);
            if let Some(result) = b.func.result(inst) {
                self.depths[result] = depth;
                let sum = self.expand(b.func, inst);
                self.sums.extend(sum.map(|sum| (result, sum)));
            }
        }
    }

    fn sum(&self, func: &Function, value: Value) -> Sum {
        match (self.sums.get(&value), func.as_signed(value)) {
            (Some(sum), _) => sum.clone(),
            _ if func.ty(value) == Type::PTR => (Some(value), Polynomial::default()),
            (None, Some(constant)) => (None, Polynomial::constant(constant)),
            (None, None) => (None, Polynomial(smallvec![(smallvec![value], 1)])),
        }
    }

    fn expand(&self, func: &Function, inst: Inst) -> Option<Sum> {
        let (data, &[left, right]) = (func.insts[inst], func.args(inst)) else { return None };
        if data.ty != Type::I64 && data.op != Opcode::PtrAdd && !(self.wraps && data.ty == Type::I32) {
            return None;
        }
        let ((object, first), (_, second)) = (self.sum(func, left), self.sum(func, right));
        let polynomial = match data.op {
            Opcode::Add | Opcode::PtrAdd => first.plus(second, 1),
            Opcode::Sub => first.plus(second, -1),
            Opcode::Mul => first.times(&second),
            Opcode::Shl => {
                first.times(&Polynomial::constant(1 << (func.as_const(right)? % u64::from(data.ty.bits()))))
            }
            _ => None,
        };
        Some((object, polynomial?))
    }

    fn access(&mut self, b: &mut Builder<'_>, inst: Inst, depth: u32) {
        let (Some(mut address), mut terms) = self.sum(b.func, b.func.args(inst)[0]) else { return };
        let is_fixed = match b.func.def(address) {
            ValueDef::Param(block) => block == b.func.entry(),
            def => matches!(def, ValueDef::Global(_) | ValueDef::Slot(_)),
        };
        if self.wraps && is_fixed {
            terms = self.open_indices(b, &terms).unwrap_or(terms);
        }
        let constant =
            if terms.0.first().is_some_and(|term| term.0.is_empty()) { terms.0.remove(0).1 } else { 0 };
        // The footprint is reckoned on the host, which has made sure that its counters do not wrap.
        if !self.wraps
            && b.func.insts[inst].flags.contains(Flags::IN_FOOTPRINT)
            && let Some(id) = self.loops.innermost(b.block).filter(|&id| self.loops[id].children.is_empty())
        {
            self.reduce_strength(b.func, id, &mut terms);
        }
        for level in 0..=depth {
            let deepest =
                |factors: &Factors| factors.iter().map(|&factor| self.depths[factor].min(depth)).max();
            let here =
                Polynomial(terms.0.iter().filter(|term| deepest(&term.0) == Some(level)).cloned().collect());
            if let Some(offset) = self.evaluate(b, &here) {
                address = self.op(b, Opcode::PtrAdd, address, offset);
            }
        }
        b.func.args_mut(inst)[0] = b.offset(address, constant);
    }

    /// Puts a sum in place of each factor that is the extension of one.
    fn open_indices(&mut self, b: &mut Builder<'_>, offset: &Polynomial) -> Option<Polynomial> {
        offset.0.iter().try_fold(Polynomial::default(), |sum, (factors, coefficient)| {
            let mut factors = factors.iter().map(|&factor| self.open_index(b, factor));
            let term =
                factors.try_fold(Polynomial::constant(*coefficient), |term, factor| term.times(&factor))?;
            sum.plus(term, 1)
        })
    }

    /// Each term stays a 32-bit product. A back end may rely on the factors of two that it sees outside
    /// an extension, and those inside may have been lost by wrapping.
    fn open_index(&mut self, b: &mut Builder<'_>, factor: Value) -> Polynomial {
        let whole = Polynomial(smallvec![(smallvec![factor], 1)]);
        let Some((Opcode::SExt | Opcode::ZExt, &[word])) = b.func.operation(factor) else { return whole };
        let (_, Polynomial(terms)) = self.sum(b.func, word);
        let is_far = |(factors, constant): &(Factors, i64)| {
            factors.is_empty() && (*constant as i32).unsigned_abs() > MAX_DISPLACEMENT
        };
        if b.func.ty(word) != Type::I32 || terms.iter().any(is_far) {
            return whole;
        }
        let mut opened = Polynomial::default();
        for (factors, coefficient) in terms {
            let coefficient = i64::from(coefficient as i32);
            let Some(depth) = factors.iter().map(|&factor| self.depths[factor]).max() else {
                opened.add_term(factors, coefficient);
                continue;
            };
            let term = self.product(b, Type::I32, factors, coefficient);
            let key = (Opcode::SExt, term, term);
            let long = *self.made.entry(key).or_insert_with(|| b.resize(term, Type::I64, true));
            self.depths[long] = depth;
            opened.add_term(smallvec![long], 1);
        }
        opened
    }

    fn product(&mut self, b: &mut Builder<'_>, ty: Type, mut factors: Factors, coefficient: i64) -> Value {
        factors.sort_by_key(|&factor| self.depths[factor]);
        if coefficient != 1 || factors.is_empty() {
            factors.insert(factors.len().min(1), b.int(ty, coefficient));
        }
        factors[1..].iter().fold(factors[0], |product, &factor| self.op(b, Opcode::Mul, product, factor))
    }

    fn op(&mut self, b: &mut Builder<'_>, op: Opcode, left: Value, right: Value) -> Value {
        *self.made.entry((op, left, right)).or_insert_with(|| b.op(op, &[left, right]))
    }

    /// A polynomial's value, unless it has no terms. The terms that neighbouring accesses are likeliest
    /// to share come first, and so do the factors that change least often.
    fn evaluate(&mut self, b: &mut Builder<'_>, polynomial: &Polynomial) -> Option<Value> {
        let mut terms = polynomial.0.clone();
        let is_argument = |&factor: &Value| {
            let narrow = b.func.operation(factor).and_then(|(_, args)| args.first().copied());
            b.func.def(narrow.unwrap_or(factor)) == ValueDef::Param(b.func.entry())
        };
        terms.sort_by_key(|term| (term.0.iter().all(is_argument), std::cmp::Reverse(term.0.len())));
        let mut sum = None;
        for (factors, coefficient) in terms {
            let term = self.product(b, Type::I64, factors, coefficient);
            sum = Some(sum.map_or(term, |sum| self.op(b, Opcode::Add, sum, term)));
        }
        sum
    }

    /// Replaces the terms that are a counter times something fixed by one running offset.
    fn reduce_strength(&mut self, func: &mut Function, id: Loop, terms: &mut Polynomial) -> Option<()> {
        let entrances = Entrances::of(func, self.cfg, self.loops, id)?;
        let changes = |factor: &Value| self.depths[*factor] >= self.loops[id].depth;
        let factor = terms.0.iter().flat_map(|term| &term.0).copied().find(changes)?;
        let (extension, counter) = match func.operation(factor) {
            Some((op @ (Opcode::SExt | Opcode::ZExt), &[narrow])) => (op, entrances.counter(func, narrow)?),
            _ => (Opcode::SExt, entrances.counter(func, factor)?),
        };
        let (mut stride, mut rest) = (Polynomial::default(), Polynomial::default());
        for (factors, coefficient) in &terms.0 {
            match factors.iter().copied().filter(changes).collect::<Factors>()[..] {
                [] => rest.add_term(factors.clone(), *coefficient),
                [only] if only == factor => {
                    stride.add_term(
                        factors.iter().copied().filter(|&other| other != factor).collect(),
                        *coefficient,
                    );
                }
                _ => return None,
            }
        }
        // An addressing mode scales by a constant for nothing.
        let is_free = stride.0.iter().all(|term| term.0.is_empty()) && counter.value == factor;
        if is_free || func.ty(counter.value).bits() < 32 {
            return None;
        }
        let key = (factor, stride);
        if !self.offsets.contains_key(&key) {
            let offset = self.running_offset(func, entrances, counter, extension, &key.1)?;
            self.depths[offset] = self.loops[id].depth;
            self.offsets.insert(key.clone(), offset);
        }
        rest.add_term(smallvec![self.offsets[&key]], 1);
        *terms = rest;
        Some(())
    }

    fn running_offset(
        &mut self,
        func: &mut Function,
        entrances: Entrances,
        counter: Counter,
        extension: Opcode,
        stride: &Polynomial,
    ) -> Option<Value> {
        let b = &mut Builder::at(func, entrances.preheader);
        let in_block = std::mem::take(&mut self.made);
        let stride = self.evaluate(b, stride);
        self.made = in_block;
        let (stride, start) = (stride?, b.convert(extension, Type::I64, counter.first));
        let (first, step) =
            (b.op(Opcode::Mul, &[start, stride]), b.op_imm(Opcode::Mul, stride, counter.step));
        b.func.out_edges_mut(entrances.preheader)[0].args.push(first);
        let offset = b.func.add_param(entrances.header, Type::I64);
        let (latch, edge) = entrances.latch;
        b.block = latch;
        let next = b.op(Opcode::Add, &[offset, step]);
        b.func.out_edges_mut(latch)[edge].args.push(next);
        Some(offset)
    }
}
