//! Address arithmetic in 32 bits.
//!
//! A byte offset is kept as `(index << shift) + constant`. Multiplying by an element's size only raises
//! the shift, so indexing an array of that element takes the index as it is; and a field or a neighbour
//! only changes the constant, which hardware folds into the access.
//!
//! The index wraps, so an offset is right modulo 2^(32 + shift). That is exact for any place in an object
//! of under 2 GiB, however large the terms that were added to reach it.

use kc_ir::{Inst, Opcode, Scalar, Type, Value};
use rspirv::spirv::Op;

use super::Kernel;
use crate::code::Reg;
use crate::plan::Term;

const MAX_SHIFT: u32 = 24;

#[derive(Clone, Copy, Default)]
pub(super) struct Offset {
    pub index: Option<Reg>,
    pub shift: u32,
    pub constant: i64,
}

impl Offset {
    pub fn constant(constant: i64) -> Offset {
        Offset { index: None, shift: 0, constant }
    }

    pub fn scaled(index: Reg, shift: u32) -> Offset {
        Offset { index: Some(index), shift, constant: 0 }
    }

    pub fn plus(self, bytes: u32) -> Offset {
        Offset { constant: self.constant.wrapping_add(bytes.into()), ..self }
    }

    /// The number of low bits that are visibly clear.
    pub fn alignment(&self) -> u32 {
        self.constant.trailing_zeros().min(if self.index.is_some() { self.shift } else { MAX_SHIFT })
    }
}

impl Kernel<'_> {
    /// A pointer's place in its memory, or an `i64` as an amount to add to one.
    pub(super) fn offset(&mut self, value: Value) -> Offset {
        if self.func.ty(value) == Type::PTR {
            return match self.plan.pointers.home(value) {
                Some((_, start)) => Offset::constant(start as i64),
                None => self.defined_offset(value),
            };
        }
        match Term::of(self.func, value) {
            Term::Constant(constant) => Offset::constant(constant),
            Term::Linear(_) => self.defined_offset(value),
            Term::Extended { word, is_signed, addend } => {
                let reg = self.scalar(word);
                let index = self.code.widen(reg, self.func.ty(word).scalar, is_signed);
                Offset { index: Some(index), shift: 0, constant: addend }
            }
            Term::Opaque => {
                let whole = self.scalar(value);
                Offset::scaled(self.code.convert(Op::UConvert, Scalar::I32, whole), 0)
            }
        }
    }

    /// Writes the offset form of an instruction's result, unless that is found at each use.
    pub(super) fn offset_instruction(&mut self, inst: Inst, result: Value) {
        if self.func.ty(result) != Type::PTR && !matches!(Term::of(self.func, result), Term::Linear(_)) {
            return;
        }
        let (op, args) = (self.func.insts[inst].op, self.func.args(inst));
        let [a, b] = [2, 1].map(|from_end| self.offset(args[args.len() - from_end]));
        let offset = match op {
            Opcode::PtrAdd | Opcode::Add => self.add_offsets(a, b),
            Opcode::Sub => {
                let negated = self.scale(b, -1);
                self.add_offsets(a, negated)
            }
            Opcode::Shl => self.scale(a, 1 << (b.constant & 63)),
            Opcode::Mul if a.index.is_none() => self.scale(b, a.constant),
            Opcode::Mul if b.index.is_none() => self.scale(a, b.constant),
            Opcode::Mul => {
                let [left, right] = [a, b].map(|factor| self.in_units(factor, factor.alignment()));
                let product = Offset::scaled(self.code.binary(Op::IMul, left, right), a.alignment());
                self.scale(product, 1 << b.alignment())
            }
            Opcode::Select => {
                let (condition, shift) = (self.scalar(args[0]), a.alignment().min(b.alignment()));
                let [then, otherwise] = [a, b].map(|choice| self.in_units(choice, shift));
                Offset::scaled(self.code.select(condition, then, otherwise), shift)
            }
            _ => unreachable!("`{}` gives no offset", op.name()),
        };
        self.define_offset(result, offset);
    }

    pub(super) fn compare_offsets(&mut self, op: Opcode, a: Value, b: Value) -> Reg {
        let (a, b) = (self.offset(a), self.offset(b));
        let [left, right] = [a, b].map(|offset| self.in_units(offset, a.alignment().min(b.alignment())));
        // A parameter may point into the middle of its object, so offsets have signs.
        let op = match op {
            Opcode::ULt => Opcode::SLt,
            Opcode::ULe => Opcode::SLe,
            op => op,
        };
        self.code.compare_integers(op, Scalar::I32, left, right)
    }

    /// The offset as a count of 2^`shift` bytes, which it must visibly be a multiple of.
    pub(super) fn in_units(&mut self, offset: Offset, shift: u32) -> Reg {
        debug_assert!(shift <= offset.alignment());
        let constant = (offset.constant >> shift) as u64;
        let Some(index) = offset.index else { return self.code.constant(Type::I32, constant) };
        let scaled = self.code.binary_with(Op::ShiftLeftLogical, index, (offset.shift - shift).into());
        self.code.binary_with(Op::IAdd, scaled, constant)
    }

    fn add_offsets(&mut self, a: Offset, b: Offset) -> Offset {
        let constant = a.constant.wrapping_add(b.constant);
        if a.index.is_none() || b.index.is_none() {
            return Offset { constant, ..if a.index.is_some() { a } else { b } };
        }
        let shift = a.shift.min(b.shift);
        let [a, b] = [a, b].map(|term| self.in_units(Offset { constant: 0, ..term }, shift));
        Offset { index: Some(self.code.binary(Op::IAdd, a, b)), shift, constant }
    }

    fn scale(&mut self, offset: Offset, factor: i64) -> Offset {
        let more = factor.trailing_zeros().min(MAX_SHIFT - offset.shift);
        let index = offset.index.map(|index| self.code.binary_with(Op::IMul, index, (factor >> more) as u64));
        Offset { index, shift: offset.shift + more, constant: offset.constant.wrapping_mul(factor) }
    }
}
