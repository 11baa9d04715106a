//! Loads, stores and atomic updates of any type, in memory whose cells may have another.
//!
//! A value moves in *pieces*: as it is if the memory allows, else as the widest integers that do.

use kc_interface::Features;
use kc_ir::{AtomicOp, Flags, Opcode, Scalar, Type};
use rspirv::spirv::{LoopControl, MemoryAccess, MemorySemantics, Op, Scope, StorageClass};
use smallvec::SmallVec;

use super::Kernel;
use super::place::{Backing, Cell, Place};
use crate::code::{Lanes, Reg, Regs, RightOperand};
use crate::plan::{Access, adds_atomically, atomic_add_feature, buffer_holds};

/// What an atomic instruction does to memory.
#[derive(Clone, Copy)]
pub(super) enum Update {
    Combine(AtomicOp, Reg),
    CompareExchange { expected: Reg, new: Reg },
}

/// One cell's share of an access.
#[derive(Clone, Copy)]
struct Piece {
    ty: Type,
    offset: u32,
    align: u32,
}

impl Kernel<'_> {
    pub(super) fn load(&mut self, place: Place, access: Access) -> Regs {
        let place = self.show_alignment(place, access);
        let pieces = self.pieces(place, access);
        let regs: Lanes =
            pieces.iter().map(|&piece| self.load_piece(place, piece, access.is_volatile)).collect();
        let scalar = pieces[0].ty.scalar;
        if are_registers(&pieces) {
            return self.code.reinterpret(&regs, scalar, access.ty.scalar);
        }
        let regs = self.code.lanes(&regs);
        let lanes = self.code.regroup(&regs, scalar, access.ty.scalar);
        self.code.gather(&lanes)
    }

    pub(super) fn store(&mut self, place: Place, access: Access, value: &[Reg]) {
        let place = self.show_alignment(place, access);
        let pieces = self.pieces(place, access);
        let scalar = pieces[0].ty.scalar;
        let regs: Lanes = if are_registers(&pieces) {
            self.code.reinterpret(value, access.ty.scalar, scalar).into_iter().collect()
        } else {
            let lanes = self.code.lanes(value);
            let lanes = self.code.regroup(&lanes, access.ty.scalar, scalar);
            lanes.chunks(pieces[0].ty.lanes.into()).map(|piece| self.code.construct(piece)).collect()
        };
        pieces
            .into_iter()
            .zip(regs)
            .for_each(|(piece, reg)| self.store_piece(place, piece, reg, access.is_volatile));
    }

    fn pieces(&self, place: Place, access: Access) -> SmallVec<[Piece; 16]> {
        let granule = Type::of(access.granule());
        let as_integer = |ty: Type| Type::int(ty.bits()).unwrap_or(ty);
        let (scalar, most_lanes) = match place.backing {
            Backing::Array(array) if array.element.bits() == 64 && access.fills_long_words() => {
                (array.element.lane(), array.element.lanes.into())
            }
            Backing::Array(array) if array.element.bits() <= granule.bits() => (array.element, 1),
            Backing::Array(_) => (as_integer(granule), 1),
            Backing::Address(_) if granule.bits() >= 32 => (granule, 4),
            Backing::Address(_) if buffer_holds(granule.scalar, self.target.features) => (granule, 1),
            Backing::Address(_) => (as_integer(granule), 1),
        };
        let count = access.ty.bytes() / scalar.bytes();
        let piece = |first: u32| {
            let offset = first * scalar.bytes();
            let align = 1 << (access.align | offset).trailing_zeros();
            Piece { ty: scalar.with_lanes((count - first).min(most_lanes) as u8), offset, align }
        };
        (0..count).step_by(most_lanes as usize).map(piece).collect()
    }

    fn cell(&mut self, place: Place, ty: Type) -> Cell {
        match place.backing {
            Backing::Array(array) => self.array_cell(array, place.offset, ty.bytes()),
            Backing::Address(base) if buffer_holds(ty.scalar, self.target.features) => {
                self.device_cell(base, place.offset, ty)
            }
            Backing::Address(base) => self.device_field(base, place.offset),
        }
    }

    fn load_piece(&mut self, place: Place, piece: Piece, is_volatile: bool) -> Reg {
        let cell = self.cell(place.plus(piece.offset), piece.ty);
        let mut operands = self.memory_operands(cell, piece, is_volatile, MemoryAccess::MAKE_POINTER_VISIBLE);
        operands.insert(0, cell.pointer);
        let loaded = self.code.op(Op::Load, cell.ty, &operands);
        let whole = self.code.convert(Op::UConvert, self.code.register_type(cell.ty).scalar, loaded);
        self.field_of(whole, cell, piece.ty.scalar)
    }

    fn store_piece(&mut self, place: Place, piece: Piece, mut value: Reg, is_volatile: bool) {
        let cell = self.cell(place.plus(piece.offset), piece.ty);
        if cell.field.is_some() {
            if !is_private(cell.class) {
                // Another thread may be writing the next field.
                self.update_by_loop(cell, piece.ty.scalar, Update::Combine(AtomicOp::Exchange, value));
                return;
            }
            let old = self.code.op(Op::Load, cell.ty, &[cell.pointer]);
            value = self.with_field(old, cell, piece.ty.scalar, value);
        }
        let narrowed = self.code.convert(Op::UConvert, cell.ty.scalar, value);
        let mut operands =
            self.memory_operands(cell, piece, is_volatile, MemoryAccess::MAKE_POINTER_AVAILABLE);
        operands.insert_from_slice(0, &[cell.pointer, narrowed.id]);
        self.code.effect(Op::Store, &operands);
    }

    /// `publish` is the flag that makes a volatile access reach other threads under Vulkan's memory model.
    fn memory_operands(
        &mut self,
        cell: Cell,
        piece: Piece,
        is_volatile: bool,
        publish: MemoryAccess,
    ) -> SmallVec<[u32; 5]> {
        let mut mask = MemoryAccess::NONE;
        let mut operands = SmallVec::new();
        if cell.class == StorageClass::PhysicalStorageBuffer {
            mask |= MemoryAccess::ALIGNED;
            operands.push(if cell.field.is_some() { cell.ty.bytes() } else { piece.align });
        }
        if !is_private(cell.class) {
            mask.set(MemoryAccess::VOLATILE, is_volatile);
            mask.set(MemoryAccess::NON_PRIVATE_POINTER, self.has_memory_model());
            if is_volatile && self.has_memory_model() && self.may_order_memory() {
                mask |= publish;
                operands.push(self.scope_of(cell));
            }
        }
        if !mask.is_empty() {
            operands.insert(0, mask.bits());
        }
        operands
    }

    /// The part of a cell's value that is meant, which is an integer unless it is the whole.
    fn field_of(&mut self, whole: Reg, cell: Cell, ty: Scalar) -> Reg {
        let Some(position) = cell.field else { return whole };
        let moved = self.code.binary(Op::ShiftRightLogical, whole, position);
        let word = self.code.convert(Op::UConvert, Scalar::I32, moved);
        self.code.truncate(word, ty)
    }

    fn with_field(&mut self, whole: Reg, cell: Cell, ty: Scalar, field: Reg) -> Reg {
        let Some(position) = cell.field else { return field };
        let ones = self.code.constant(whole.ty, Type::of(ty).truncate(u64::MAX));
        let field = self.code.convert(Op::UConvert, whole.ty.scalar, field);
        let [mask, moved] = [ones, field].map(|bits| self.code.binary(Op::ShiftLeftLogical, bits, position));
        let others = self.code.unary(Op::Not, mask);
        let kept = self.code.binary(Op::BitwiseAnd, whole, others);
        self.code.binary(Op::BitwiseOr, kept, moved)
    }

    /// Updates a scalar of the IR type `ty` atomically, and gives its old value.
    pub(super) fn update(&mut self, place: Place, ty: Type, update: Update) -> Reg {
        let is_sum = matches!(update, Update::Combine(AtomicOp::Add, _));
        let cell = match place.backing {
            Backing::Array(array) if is_private(array.class) => {
                let access = Access { ty, align: ty.bytes(), is_volatile: false };
                let old = self.load(place, access)[0];
                let new = self.combine(ty.scalar, old, update);
                self.store(place, access, &[new]);
                return old;
            }
            Backing::Array(array) => self.array_cell(array, place.offset, ty.bytes()),
            Backing::Address(base) if ty.bits() < 32 => self.device_field(base, place.offset),
            Backing::Address(base) if is_sum && adds_atomically(ty.scalar, self.target.features) => {
                self.device_cell(base, place.offset, ty)
            }
            Backing::Address(base) => {
                self.device_cell(base, place.offset, Type::int(ty.bits()).unwrap_or(ty))
            }
        };
        if cell.field.is_some() || (is_sum && cell.ty != ty) {
            return self.update_by_loop(cell, ty.scalar, update);
        }
        let (op, value) = match update {
            Update::CompareExchange { expected, new } => return self.compare_exchange(cell, expected, new),
            Update::Combine(_, value) if cell.ty.is_float() => (Op::AtomicFAddEXT, value),
            Update::Combine(op, value) => (atomic_instruction(op), self.code.bits_of(value)),
        };
        let old = self.atomic(op, cell, &[value.id]);
        if cell.ty == ty { old } else { self.code.bits_as(old, ty.scalar) }
    }

    /// What memory holds after an update.
    fn combine(&mut self, ty: Scalar, old: Reg, update: Update) -> Reg {
        let (op, value) = match update {
            Update::Combine(op, value) => (op, value),
            Update::CompareExchange { expected, new } => {
                let matches = self.code.compare(Op::IEqual, old, expected);
                return self.code.select(matches, new, old);
            }
        };
        match op.opcode(Type::of(ty)) {
            None => value,
            Some(op @ Opcode::FAdd) => self.code.float(op, ty, &[old, value], Flags::empty()),
            Some(op) => self.code.integer(op, ty, &[old, value], RightOperand::Unknown),
        }
    }

    /// Compares and exchanges the whole cell until no other thread has come between.
    fn update_by_loop(&mut self, cell: Cell, ty: Scalar, update: Update) -> Reg {
        let (guess, first) = (self.code.variable(cell.ty), self.atomic(Op::AtomicLoad, cell, &[]));
        self.code.write(guess, first);
        let labels = self.code.begin_loop(LoopControl::DONT_UNROLL);
        let expected = self.code.read(guess);
        let bits = self.field_of(expected, cell, ty);
        let old = self.code.bits_as(bits, ty);
        let new = self.combine(ty, old, update);
        let bits = self.code.bits_of(new);
        let whole = self.with_field(expected, cell, ty, bits);
        let found = self.compare_exchange(cell, expected, whole);
        self.code.write(guess, found);
        let succeeded = self.code.compare(Op::IEqual, found, expected);
        self.code.break_if(succeeded, labels);
        self.code.end_loop(labels);
        old
    }

    fn compare_exchange(&mut self, cell: Cell, expected: Reg, new: Reg) -> Reg {
        let on_failure = self.code.writer.word(MemorySemantics::RELAXED.bits());
        self.atomic(Op::AtomicCompareExchange, cell, &[on_failure, new.id, expected.id])
    }

    pub(super) fn atomic(&mut self, op: Op, cell: Cell, operands: &[u32]) -> Reg {
        let wide = (cell.ty == Type::I64).then_some(Features::ATOMIC_INT64);
        self.code.writer.features |= wide.or(atomic_add_feature(cell.ty.scalar)).unwrap_or_default();
        let head =
            [cell.pointer, self.scope_of(cell), self.code.writer.word(MemorySemantics::RELAXED.bits())];
        let operands: SmallVec<[u32; 6]> = head.iter().chain(operands).copied().collect();
        self.code.op(op, cell.ty, &operands)
    }

    /// The constant that names all the threads that can see a cell.
    fn scope_of(&mut self, cell: Cell) -> u32 {
        let scope =
            if cell.class == StorageClass::Workgroup { Scope::Workgroup } else { self.launch_scope() };
        self.code.writer.word(scope as u32)
    }
}

/// Whether the pieces are vectors that part a value just as its registers do.
fn are_registers(pieces: &[Piece]) -> bool {
    pieces[0].ty.lanes == 4 || pieces.len() == 1 && pieces[0].ty.is_vector()
}

fn is_private(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Private)
}

fn atomic_instruction(op: AtomicOp) -> Op {
    match op {
        AtomicOp::Exchange => Op::AtomicExchange,
        AtomicOp::Add => Op::AtomicIAdd,
        AtomicOp::SMin => Op::AtomicSMin,
        AtomicOp::SMax => Op::AtomicSMax,
        AtomicOp::UMin => Op::AtomicUMin,
        AtomicOp::UMax => Op::AtomicUMax,
        AtomicOp::And => Op::AtomicAnd,
        AtomicOp::Or => Op::AtomicOr,
        AtomicOp::Xor => Op::AtomicXor,
    }
}
