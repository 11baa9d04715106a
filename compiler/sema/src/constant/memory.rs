//! The objects of constant evaluation: bytes, with pointers kept beside them.

use std::collections::BTreeMap;

use super::fold::Number;
use crate::{Address, FloatKind, Repr, limits};

/// What a pointer points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Base {
    Static(Address),
    /// The evaluator's object with this index.
    Object(usize),
    /// A variable of the running program: it can be pointed to, but not read.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    /// Also a null pointer, or one made from an integer.
    Number(Number),
    Pointer(Base, i64),
}

impl Value {
    pub const ZERO: Value = Value::int(0);

    pub const fn int(value: u64) -> Value {
        Value::Number(Number::Int(value))
    }

    pub fn is_true(self) -> bool {
        match self {
            Value::Number(number) => number.is_true(),
            Value::Pointer(..) => true,
        }
    }

    /// This address, so many bytes further.
    pub fn advance(self, bytes: u64) -> Value {
        match self {
            Value::Number(Number::Int(address)) => Value::int(address.wrapping_add(bytes)),
            Value::Pointer(base, offset) => Value::Pointer(base, offset.wrapping_add(bytes as i64)),
            Value::Number(Number::Float(_)) => self,
        }
    }
}

/// A run of memory. Whatever lies past its bytes is zero.
#[derive(Clone, Default)]
pub(crate) struct Bytes {
    pub data: Vec<u8>,
    pub pointers: BTreeMap<u64, (Base, i64)>,
}

impl Bytes {
    /// The part of `data` that lies in a range.
    pub fn clipped(data: &[u8], offset: u64, size: u64) -> Vec<u8> {
        let clip = |position: u64| position.min(data.len() as u64) as usize;
        data[clip(offset)..clip(offset + size)].to_vec()
    }

    pub fn read(&self, offset: u64, size: u64) -> Bytes {
        let pointers =
            self.pointers.range(offset..offset + size).map(|(at, &to)| (at - offset, to)).collect();
        Bytes { data: Self::clipped(&self.data, offset, size), pointers }
    }

    /// Replaces `size` bytes. Returns false if that would take too much memory.
    pub fn write(&mut self, offset: u64, size: u64, source: &Bytes) -> bool {
        let end = offset + source.data.len() as u64;
        if !source.data.is_empty() && end > self.data.len() as u64 {
            if end > limits::INITIAL_BYTES {
                return false;
            }
            self.data.resize(end as usize, 0);
        }
        let old = self.data.iter_mut().skip(offset as usize).take(size as usize);
        old.zip(source.data.iter().chain(std::iter::repeat(&0))).for_each(|(old, &new)| *old = new);
        while let Some((&stale, _)) = self.pointers.range(offset..offset + size).next() {
            self.pointers.remove(&stale);
        }
        self.pointers.extend(source.pointers.iter().map(|(at, &to)| (at + offset, to)));
        true
    }

    pub fn encode(value: Value, repr: Repr, size: u64) -> Bytes {
        let mut pointers = BTreeMap::new();
        let bits = match (value, repr) {
            (Value::Number(Number::Int(bits)), _) => bits,
            (Value::Number(Number::Float(x)), Repr::Float(FloatKind::Half)) => {
                half::f16::from_f64_const(x).to_bits().into()
            }
            (Value::Number(Number::Float(x)), Repr::Float(FloatKind::Float)) => (x as f32).to_bits().into(),
            (Value::Number(Number::Float(x)), _) => x.to_bits(),
            (Value::Pointer(base, offset), _) => {
                pointers.insert(0, (base, offset));
                0
            }
        };
        Bytes { data: Self::clipped(&bits.to_le_bytes(), 0, size), pointers }
    }

    /// The scalar that these bytes hold; `None` if it is a part of a pointer.
    pub fn decode(&self, repr: Repr, size: u64) -> Option<Value> {
        if let Some((&at, &(base, offset))) = self.pointers.first_key_value() {
            return (at == 0 && size == 8).then_some(Value::Pointer(base, offset));
        }
        let bits = self.data.iter().rev().fold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        Some(Value::Number(match repr {
            Repr::Int(kind) => Number::Int(kind.wrap(bits)),
            Repr::Float(FloatKind::Half) => Number::Float(half::f16::from_bits(bits as u16).to_f64()),
            Repr::Float(FloatKind::Float) => Number::Float(f32::from_bits(bits as u32).into()),
            Repr::Float(_) => Number::Float(f64::from_bits(bits)),
            _ => Number::Int(bits),
        }))
    }
}
