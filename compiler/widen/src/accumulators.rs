//! The state of a nest's reductions: where it starts, how two combine, and its form in memory.

use kc_ir::{Builder, Function, Module, Nest, Opcode, Type, Value};

use crate::flow::Values;

/// The bytes that each accumulator takes in a list of results.
pub const WORD_BYTES: u32 = 8;

/// A nest's accumulators. With none, every operation here does nothing.
pub struct Accumulators<'a> {
    nest: &'a Nest,
    combine: Option<Function>,
}

impl<'a> Accumulators<'a> {
    /// Those of `nest`.
    pub fn new(module: &Module, nest: &'a Nest) -> Self {
        Accumulators { nest, combine: nest.combine.map(|id| module.functions[id].clone()) }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.nest.accumulators.len()
    }

    /// Their types.
    pub fn types(&self) -> Vec<Type> {
        self.nest.accumulators.iter().map(|accumulator| accumulator.ty).collect()
    }

    /// The state that changes nothing.
    pub fn identity(&self, b: &mut Builder<'_>) -> Values {
        self.spread_identity(b, &self.types())
    }

    /// The same for several lanes, in values of these types, as many for each accumulator in turn.
    pub fn spread_identity(&self, b: &mut Builder<'_>, types: &[Type]) -> Values {
        let identity = |index: usize| self.nest.accumulators[index * self.count() / types.len()].identity;
        types.iter().enumerate().map(|(index, &ty)| b.func.constant(ty, identity(index))).collect()
    }

    /// The state that stands for both.
    pub fn combine(&self, b: &mut Builder<'_>, left: &[Value], right: &[Value]) -> Values {
        self.combine.as_ref().map_or_else(Values::new, |combine| b.inline(combine, &[left, right].concat()))
    }

    /// Combines states in pairs until one is left.
    pub fn combine_all(&self, b: &mut Builder<'_>, mut states: Vec<Values>) -> Values {
        while states.len() > 1 {
            let mut pair = |pair: &[Values]| match pair {
                [left, right] => self.combine(b, left, right),
                _ => pair[0].clone(),
            };
            states = states.chunks(2).map(&mut pair).collect();
        }
        states.pop().unwrap_or_default()
    }

    /// Reads a state from consecutive words.
    pub fn load(&self, b: &mut Builder<'_>, words: Value) -> Values {
        let load = |(index, ty)| {
            let address = b.offset(words, i64::from(WORD_BYTES) * index);
            let bits = b.load(carrier(ty), address);
            from_bits(b, bits, ty)
        };
        (0..).zip(self.types()).map(load).collect()
    }

    /// Writes a state to consecutive words.
    pub fn store(&self, b: &mut Builder<'_>, words: Value, state: &[Value]) {
        for (index, &value) in (0..).zip(state) {
            let (address, bits) = (b.offset(words, i64::from(WORD_BYTES) * index), to_bits(b, value));
            b.store(address, bits);
            if b.func.ty(bits) == Type::I32 {
                let (upper, zero) = (b.offset(address, 4), b.int(Type::I32, 0));
                b.store(upper, zero);
            }
        }
    }
}

/// The integer type, one that every device can store and exchange, that holds the bits of `ty`.
pub fn carrier(ty: Type) -> Type {
    if ty.bits() > 32 { Type::I64 } else { Type::I32 }
}

/// A scalar's bits, zero-extended to its carrier.
pub fn to_bits(b: &mut Builder<'_>, value: Value) -> Value {
    let ty = b.func.ty(value);
    let op = if ty == Type::PTR { Opcode::PtrToInt } else { Opcode::Bitcast };
    let bits = Type::int(ty.bits()).map_or(value, |int| b.convert(op, int, value));
    b.resize(bits, carrier(ty), false)
}

/// The scalar that has the low bits of an integer.
pub fn from_bits(b: &mut Builder<'_>, bits: Value, ty: Type) -> Value {
    let Some(int) = Type::int(ty.bits()) else {
        return b.op_imm(Opcode::Ne, bits, 0);
    };
    let bits = b.resize(bits, int, false);
    b.convert(if ty == Type::PTR { Opcode::IntToPtr } else { Opcode::Bitcast }, ty, bits)
}
