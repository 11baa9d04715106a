//! Places: where objects are, and reading, writing and copying them.

use kc_ir::{Flags, Opcode, Type, Value, ValueDef};
use kc_sema::{BitRange, ExprId, ExprKind, GlobalId, LocalId, Repr, Storage, TypeId};

use super::{BodyLowering, Home};
use crate::{abi, intrinsic};

/// Memory, with what is known of it.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub pointer: Value,
    pub align: u32,
    /// Those of each access.
    flags: Flags,
}

impl Address {
    pub fn new(pointer: Value, align: u32) -> Address {
        Address { pointer, align, flags: Flags::empty() }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// A local that is not in memory.
    Local(LocalId),
    Memory(Address),
    /// Some bits of an integer of type `unit`.
    Bits {
        address: Address,
        unit: Type,
        bits: BitRange,
    },
}

impl From<Address> for Place {
    fn from(address: Address) -> Place {
        Place::Memory(address)
    }
}

impl Place {
    pub fn address(self) -> Address {
        match self {
            Place::Memory(address) | Place::Bits { address, .. } => address,
            Place::Local(_) => unreachable!("the checker marks each local whose address is needed"),
        }
    }
}

/// The alignment of an address so many bytes past one with this alignment.
fn aligned_past(align: u32, offset: u64) -> u32 {
    1 << align.trailing_zeros().min(offset.trailing_zeros())
}

/// The integer that a bit-field is worked on in. It has at least 32 bits: every device has arithmetic that wide.
fn working_type(unit: Type, bits: BitRange) -> Type {
    if unit == Type::I64 || bits.bytes() > 4 { Type::I64 } else { Type::I32 }
}

impl BodyLowering<'_, '_> {
    pub(super) fn place(&mut self, id: ExprId) -> Place {
        let mut place = self.nested(|this| this.unqualified_place(id));
        if let (Place::Memory(address) | Place::Bits { address, .. }, true) =
            (&mut place, self.node(id).ty.is_volatile())
        {
            address.flags = Flags::VOLATILE;
        }
        place
    }

    pub(super) fn address(&mut self, id: ExprId) -> Address {
        self.place(id).address()
    }

    fn unqualified_place(&mut self, id: ExprId) -> Place {
        let expr = self.node(id);
        Place::Memory(match expr.kind {
            ExprKind::Local(local) => return self.local_place(local),
            ExprKind::Global(global) => self.global_address(global, id),
            ExprKind::Deref(pointer) => Address::new(
                self.value(pointer),
                self.pointee_align(pointer).min(self.program.types.align(expr.ty)),
            ),
            ExprKind::Field(base, offset) => {
                let base = self.address(base);
                self.span = expr.span;
                self.field(base, offset)
            }
            ExprKind::BitField(unit, bits) => {
                return Place::Bits {
                    address: self.address(unit),
                    unit: abi::stored_type(self.repr_of(unit)),
                    bits,
                };
            }
            ExprKind::Call(callee, args) => {
                let result = self.temporary(expr.ty);
                self.call(id, callee, &args, Some(result));
                result
            }
            ExprKind::Assign { place, value } => {
                let target = self.address(place);
                self.assign_aggregate(target, value, place);
                target
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let (condition, pointer) = (self.value(condition), self.variables.declare(Type::PTR, None));
                let mut align = u32::MAX;
                self.diamond(condition, |this, holds| {
                    let address = this.address(if holds { then } else { otherwise });
                    align = align.min(address.align);
                    this.write(pointer, address.pointer);
                });
                Address::new(self.read(pointer), align)
            }
            ExprKind::Sequence(list) => {
                let last = self.discard_all_but_last(&list).expect("an empty sequence is no place");
                return self.place(last);
            }
            ExprKind::Statement(statement, last) => {
                return self.after_statement(statement, |this| this.place(last));
            }
            kind => unreachable!("{kind:?} is no place"),
        })
    }

    pub(super) fn local_place(&mut self, id: LocalId) -> Place {
        let home = match self.cx.homes[id] {
            // A temporary has no declaration.
            Home::None => self.declare(id),
            home => home,
        };
        let align = self.program.locals[id].align;
        match home {
            Home::Slot(pointer) => Address::new(pointer, align).into(),
            Home::Dynamic(pointer) => Address::new(self.read(pointer), align).into(),
            Home::None | Home::Fixed(_) | Home::Variable(..) => Place::Local(id),
        }
    }

    /// The operation that gives the fields of `threadIdx` or its kin, if that is what a place is.
    pub(super) fn launch_variable(&self, place: ExprId) -> Option<Opcode> {
        let ExprKind::Global(global) = self.node(place).kind else { return None };
        let global = &self.program.globals[global];
        intrinsic::launch_variable(&global.name)
            .filter(|_| self.cx.is_device && global.storage == Storage::External)
    }

    fn global_address(&mut self, global: GlobalId, place: ExprId) -> Address {
        let expr = self.node(place);
        if let Some(op) = self.launch_variable(place) {
            let copy = self.temporary(expr.ty);
            for axis in 0..3 {
                let (value, field) =
                    (self.build().value(op, Type::I32, axis, &[]), self.field(copy, 4 * u64::from(axis)));
                self.store(field.into(), value);
            }
            return copy;
        }
        let id = self.cx.global(global, expr.span);
        Address::new(self.func.intern(Type::PTR, ValueDef::Global(id)), self.program.globals[global].align)
    }

    pub(super) fn field(&mut self, base: Address, offset: u64) -> Address {
        Address {
            pointer: self.build().offset(base.pointer, offset as i64),
            align: aligned_past(base.align, offset),
            ..base
        }
    }

    /// The alignment that a pointer's type promises, or less if it visibly points into a packed struct.
    pub(super) fn pointee_align(&self, pointer: ExprId) -> u32 {
        const FURTHEST: usize = 32;
        let types = &self.program.types;
        let promised = |pointer: ExprId| types.pointee(self.node(pointer).ty).map_or(1, |to| types.align(to));
        let (mut align, mut at) = (promised(pointer), pointer);
        for _ in 0..FURTHEST {
            at = match self.node(at).kind {
                ExprKind::Offset { pointer: base, .. } | ExprKind::AddressOf(base) => base,
                ExprKind::Field(base, offset) => {
                    align = aligned_past(align, offset).min(types.align(self.node(base).ty));
                    base
                }
                ExprKind::Deref(base) => base,
                _ => break,
            };
        }
        align
    }

    /// Reads the place that an expression is.
    pub(super) fn read_place(&mut self, id: ExprId) -> Value {
        let expr = self.node(id);
        if let ExprKind::Field(base, offset @ (0 | 4 | 8)) = expr.kind
            && let Some(op) = self.launch_variable(base)
        {
            self.span = expr.span;
            return self.build().value(op, Type::I32, offset as u32 / 4, &[]);
        }
        let place = match expr.kind {
            ExprKind::Local(local) if matches!(self.cx.homes[local], Home::Fixed(_) | Home::Variable(..)) => {
                Place::Local(local)
            }
            _ => self.place(id),
        };
        self.span = expr.span;
        self.load(place, expr.ty)
    }

    fn load_from(&mut self, address: Address, ty: Type) -> Value {
        self.build_with(address.flags).value(Opcode::Load, ty, address.align, &[address.pointer])
    }

    fn store_to(&mut self, address: Address, value: Value) {
        self.build_with(address.flags).effect(Opcode::Store, address.align, &[address.pointer, value]);
    }

    pub(super) fn load(&mut self, place: Place, ty: TypeId) -> Value {
        match place {
            Place::Local(local) => match self.cx.homes[local] {
                Home::Fixed(value) => value,
                Home::Variable(variable, _) => self.read(variable),
                _ => unreachable!("the local is not in memory"),
            },
            Place::Memory(address) => {
                let stored = self.load_from(address, abi::stored_type(self.repr(ty)));
                self.unpack(stored, ty)
            }
            Place::Bits { address, unit, bits } => {
                let whole = self.load_units(address, unit, bits);
                self.extract(whole, bits, ty)
            }
        }
    }

    /// The units that hold a bit-field, as one integer.
    fn load_units(&mut self, address: Address, unit: Type, bits: BitRange) -> Value {
        let mut whole = None;
        for offset in abi::unit_offsets(unit, bits) {
            let piece = self.field(address, offset);
            let piece = self.load_from(piece, unit);
            let mut builder = self.build();
            let piece = builder.resize(piece, working_type(unit, bits), false);
            whole = Some(whole.map_or(piece, |lower| {
                let shifted = builder.op_imm(Opcode::Shl, piece, 8 * offset as i64);
                builder.op(Opcode::Or, &[lower, shifted])
            }));
        }
        whole.expect("a bit-field has a bit")
    }

    fn store_units(&mut self, address: Address, unit: Type, bits: BitRange, whole: Value) {
        for offset in abi::unit_offsets(unit, bits) {
            let mut builder = self.build();
            let piece =
                if offset == 0 { whole } else { builder.op_imm(Opcode::LShr, whole, 8 * offset as i64) };
            let (piece, address) = (builder.resize(piece, unit, false), self.field(address, offset));
            self.store_to(address, piece);
        }
    }

    /// Some bits of an integer, as a value of type `ty`.
    fn extract(&mut self, whole: Value, bits: BitRange, ty: TypeId) -> Value {
        let (repr, spare) = (self.repr(ty), i64::from(self.func.ty(whole).bits()) - i64::from(bits.width));
        let mut builder = self.build();
        let at_top = builder.op_imm(Opcode::Shl, whole, spare - i64::from(bits.shift));
        let value =
            builder.op_imm(if abi::is_signed(repr) { Opcode::AShr } else { Opcode::LShr }, at_top, spare);
        match repr {
            Repr::Bool => builder.op_imm(Opcode::Ne, value, 0),
            _ => builder.resize(value, abi::value_type(repr), abi::is_signed(repr)),
        }
    }

    pub(super) fn store(&mut self, place: Place, value: Value) {
        match place {
            Place::Local(local) => self.assign_local(local, value),
            Place::Memory(address) => {
                let stored = self.pack(value);
                self.store_to(address, stored);
            }
            Place::Bits { address, unit, bits } => {
                let mask = (u64::MAX >> (64 - bits.width) << bits.shift) as i64;
                let old = self.load_units(address, unit, bits);
                let mut builder = self.build();
                let value = builder.resize(value, working_type(unit, bits), false);
                let shifted = builder.op_imm(Opcode::Shl, value, bits.shift.into());
                let parts =
                    [builder.op_imm(Opcode::And, old, !mask), builder.op_imm(Opcode::And, shifted, mask)];
                let new = builder.op(Opcode::Or, &parts);
                self.store_units(address, unit, bits, new);
            }
        }
    }

    /// Stores a value, and gives what the place then holds.
    pub(super) fn assign(&mut self, place: Place, value: Value, ty: TypeId) -> Value {
        self.store(place, value);
        match place {
            Place::Bits { unit, bits, .. } => {
                let wide = self.build().resize(value, working_type(unit, bits), false);
                self.extract(wide, BitRange { shift: 0, ..bits }, ty)
            }
            _ => value,
        }
    }

    fn assign_local(&mut self, local: LocalId, value: Value) {
        let Home::Variable(variable, declared_in) = self.cx.homes[local] else {
            unreachable!("the local is assigned once")
        };
        self.write(variable, value);
        // Only a label lets control into a scope without passing the declaration.
        let in_entry = self.block == self.func.entry();
        let dominates_uses = declared_in == self.block && (in_entry || self.labels.is_empty());
        let is_parameter =
            || self.source.body.iter().flat_map(|body| &body.parameters).any(|p| p.local == local);
        let is_last = match self.cx.assignments[local] {
            0 => true,
            1 => self.program.locals[local].name.is_some() && !(in_entry && is_parameter()),
            _ => false,
        };
        if dominates_uses && is_last {
            self.cx.homes[local] = Home::Fixed(value);
        }
    }

    pub(super) fn copy(&mut self, to: Address, from: Address, ty: TypeId) {
        if let Some(size @ 1..) = self.program.types.size(ty) {
            let size = self.func.constant(Type::I64, size);
            self.build_with(to.flags | from.flags).effect(
                Opcode::Copy,
                to.align.min(from.align),
                &[to.pointer, from.pointer, size],
            );
        }
    }

    pub(super) fn zero(&mut self, place: ExprId) {
        let (address, expr) = (self.address(place), self.node(place));
        if let Some(size @ 1..) = self.program.types.size(expr.ty) {
            let operands =
                [address.pointer, self.func.constant(Type::I8, 0), self.func.constant(Type::I64, size)];
            self.span = expr.span;
            self.build_with(address.flags).effect(Opcode::Fill, address.align, &operands);
        }
    }

    /// Copies an aggregate to the address of `place`. Choosing between copies, and not between addresses, leaves
    /// each access with one object.
    fn assign_aggregate(&mut self, target: Address, value: ExprId, place: ExprId) {
        if let ExprKind::Conditional(condition, then, otherwise) = self.node(value).kind {
            let condition = self.value(condition);
            return self.diamond(condition, |this, holds| {
                this.nested(|this| {
                    this.assign_aggregate(target, if holds { then } else { otherwise }, place)
                });
            });
        }
        let from = self.address(value);
        self.span = self.node(place).span;
        // A string may be shorter than the array that it initialises.
        let smaller = [place, value]
            .map(|id| self.node(id).ty)
            .into_iter()
            .min_by_key(|&ty| self.program.types.size(ty));
        self.copy(target, from, smaller.unwrap_or(TypeId::VOID));
    }

    /// Evaluates an aggregate into memory that nothing else can reach.
    pub(super) fn evaluate_into(&mut self, target: Address, value: ExprId) {
        match self.node(value).kind {
            ExprKind::Call(callee, args) => drop(self.call(value, callee, &args, Some(target))),
            _ => self.assign_aggregate(target, value, value),
        }
    }
}
