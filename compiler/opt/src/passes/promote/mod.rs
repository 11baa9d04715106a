//! Splits slots into scalars and turns those into SSA values.
//!
//! A slot qualifies if its address is used only to reach bytes inside it, at constant offsets. Its
//! pieces are chosen in [`pieces`]. An access that has another type than its piece becomes a bit cast,
//! and one that spans pieces is put together with shifts, so unions and punning stay out of memory.

mod pieces;

use kc_ir::{Builder, Flags, Inst, Opcode, Span, Type, Value, ValueDef};
use smallvec::SmallVec;

use self::pieces::{Piece, Place, Plan};
use crate::edit::variables::Variables;
use crate::manager::Unit;

pub fn run(unit: &mut Unit<'_>) -> bool {
    let func = &mut *unit.func;
    if func.slots.values().all(|slot| slot.size == 0) {
        return false;
    }
    let order = unit.flow.cfg(func).order();
    let mut variables = Variables::default();
    let Some(plan) = Plan::new(func, order, &mut variables) else { return false };
    let mut rewriter = Rewriter { to: Builder::at(func, order[0]), plan: &plan, variables };
    for &block in order {
        rewriter.to.block = block;
        let insts = std::mem::take(&mut rewriter.to.func.blocks[block].insts);
        rewriter.to.func.blocks[block].insts.reserve(insts.len());
        for inst in insts {
            if rewriter.rewrite(inst).is_none() {
                rewriter.to.func.blocks[block].insts.push(inst);
            }
        }
    }
    rewriter.variables.finish_with(func, &unit.flow);
    plan.promoted().for_each(|slot| func.slots[slot].size = 0);
    true
}

struct Rewriter<'a> {
    to: Builder<'a>,
    plan: &'a Plan,
    variables: Variables,
}

impl Rewriter<'_> {
    /// Does an instruction's work on variables, unless it touches no promoted slot.
    fn rewrite(&mut self, inst: Inst) -> Option<()> {
        let func = &*self.to.func;
        let (data, args) = (func.insts[inst], func.args(inst));
        let place = |index: usize| self.plan.place(func, *args.get(index)?);
        let (span, first) = (func.spans[inst], place(0));
        if data.op == Opcode::Copy {
            let places = [first, place(1)];
            return places.iter().any(Option::is_some).then(|| self.copy(inst, span, places));
        }
        let place = first?;
        self.to.span = span;
        match (data.op, args) {
            (Opcode::Load, _) => {
                let value = self.read(place, data.ty);
                self.to.func.replace(self.to.func.result(inst)?, value);
            }
            (Opcode::Store, &[_, value]) => self.write(place, value),
            (Opcode::Fill, &[_, byte, bytes]) => {
                for piece in self.plan.pieces(place, func.as_const(bytes)?) {
                    let value = self.repeat(byte, piece.ty);
                    self.set(piece, value);
                }
            }
            (Opcode::Fresh, _) => {
                for piece in self.plan.pieces(Place { offset: 0, ..place }, u32::MAX.into()) {
                    let value = self.to.undef(piece.ty);
                    self.set(piece, value);
                }
            }
            _ => debug_assert_eq!(data.op, Opcode::PtrAdd),
        }
        Some(())
    }

    fn get(&mut self, piece: &Piece) -> Value {
        self.variables.read(self.to.func, piece.variable, self.to.block)
    }

    fn set(&mut self, piece: &Piece, value: Value) {
        self.variables.write(self.to.func, piece.variable, self.to.block, value);
    }

    fn read(&mut self, place: Place, ty: Type) -> Value {
        if ty.is_vector() {
            let lanes = (0..ty.lanes.into()).map(|lane| self.read(place.lane(ty, lane), ty.lane()));
            let lanes: SmallVec<[Value; 4]> = lanes.collect();
            return self.to.value(Opcode::Vector, ty, 0, &lanes);
        }
        let mut whole = None;
        for piece in self.plan.pieces(place, ty.bytes().into()) {
            let value = self.get(piece);
            if piece.offset == place.offset && piece.ty.bytes() == ty.bytes() {
                return self.cast(value, ty);
            }
            let bits = self.cast(value, bits_of(piece.ty));
            let bits = self.shift(Opcode::LShr, bits, place.offset - piece.offset);
            let bits = self.to.resize(bits, bits_of(ty), false);
            let bits = self.shift(Opcode::Shl, bits, piece.offset - place.offset);
            whole = Some(whole.map_or(bits, |low| self.to.op(Opcode::Or, &[low, bits])));
        }
        self.cast(whole.expect("pieces cover the slot"), ty)
    }

    /// Pieces end where stores do, so each is written whole.
    fn write(&mut self, place: Place, value: Value) {
        let ty = self.to.func.ty(value);
        if ty.is_vector() {
            for lane in 0..ty.lanes.into() {
                let scalar = self.to.value(Opcode::Extract, ty.lane(), lane, &[value]);
                self.write(place.lane(ty, lane), scalar);
            }
            return;
        }
        for piece in self.plan.pieces(place, ty.bytes().into()) {
            let mut part = value;
            if piece.ty.bytes() < ty.bytes() {
                part = self.cast(part, bits_of(ty));
                part = self.shift(Opcode::LShr, part, piece.offset - place.offset);
                part = self.to.resize(part, bits_of(piece.ty), false);
            }
            let part = self.cast(part, piece.ty);
            self.set(piece, part);
        }
    }

    /// Copies piece by piece. All is read before anything is written, since the two may overlap.
    fn copy(&mut self, inst: Inst, span: Span, [target, source]: [Option<Place>; 2]) {
        let func = &*self.to.func;
        let (data, &[to, from, bytes]) = (func.insts[inst], func.args(inst)) else { return };
        let (Some(shape), Some(bytes)) = (target.or(source), func.as_const(bytes)) else { return };
        self.to.span = span;
        let pieces = self.plan.pieces(shape, bytes);
        let access = |to: &mut Builder<'_>, base, piece: &Piece, op, ty, value: Option<Value>| {
            let distance = piece.offset - shape.offset;
            let align = 1 << (data.imm | distance as u32 | piece.ty.bytes()).trailing_zeros();
            let operands: SmallVec<[Value; 2]> =
                [to.offset(base, distance)].into_iter().chain(value).collect();
            let access = to.inst(op, ty, align, &operands);
            to.func.insts[access].flags = data.flags & (Flags::IN_FOOTPRINT | Flags::SAFE);
            to.func.result(access)
        };
        let fetch = |piece: &Piece| match source {
            Some(at) => {
                Some(self.read(Place { offset: at.offset + piece.offset - shape.offset, ..at }, piece.ty))
            }
            None => access(&mut self.to, from, piece, Opcode::Load, piece.ty, None),
        };
        let values: SmallVec<[Value; 8]> = pieces.iter().filter_map(fetch).collect();
        for (piece, value) in pieces.iter().zip(values) {
            if target.is_some() {
                self.set(piece, value);
            } else if self.to.func.def(value) != ValueDef::Undef {
                access(&mut self.to, to, piece, Opcode::Store, Type::VOID, Some(value));
            }
        }
    }

    /// A value of this type whose every byte is `byte`.
    fn repeat(&mut self, byte: Value, ty: Type) -> Value {
        const EACH_BYTE: u64 = u64::MAX / 0xff;
        match self.to.func.as_const(byte) {
            Some(bits) if bits == 0 || ty != Type::PTR => self.to.func.constant(ty, bits * EACH_BYTE),
            _ => {
                let wide = self.to.resize(byte, bits_of(ty), false);
                let bits = self.to.op_imm(Opcode::Mul, wide, EACH_BYTE as i64);
                self.cast(bits, ty)
            }
        }
    }

    /// Shifts by so many bytes, if that is a positive number.
    fn shift(&mut self, op: Opcode, value: Value, bytes: i64) -> Value {
        if bytes > 0 { self.to.op_imm(op, value, bytes * 8) } else { value }
    }

    /// The same bits as another scalar type of the same size.
    fn cast(&mut self, mut value: Value, ty: Type) -> Value {
        if self.to.func.ty(value) == ty {
            return value;
        }
        if self.to.func.ty(value) == Type::PTR {
            value = self.to.op(Opcode::PtrToInt, &[value]);
        }
        if ty != Type::PTR {
            return self.to.convert(Opcode::Bitcast, ty, value);
        }
        let bits = self.to.convert(Opcode::Bitcast, Type::I64, value);
        self.to.op(Opcode::IntToPtr, &[bits])
    }
}

fn bits_of(ty: Type) -> Type {
    Type::int(ty.bits()).expect("a type in memory has whole bytes")
}
