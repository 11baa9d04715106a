//! Declares memories, and turns a place in one into a SPIR-V pointer.

use kc_interface::{DeviceClass, Features, Role};
use kc_ir::{Scalar, Type, Value};
use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Kernel;
use super::offset::Offset;
use crate::Bindings;
use crate::code::{Reg, Regs, Variable, chunks};
use crate::plan::{Access, Memory, MemoryId, Pointee, Pointers, Storage, Supplier, narrow_features};
use crate::writer::Id;

/// A constant up to this size is added to an address apart from the index, without overflowing it.
const MAX_DISPLACEMENT: u64 = 1 << 24;

/// A software driver spends about as long on each component of an access, whatever its width.
const LONG_WORDS: [Type; 2] = [Type::I64, Type::I64.with_lanes(2)];

/// How a memory is reached.
#[derive(Clone, Copy)]
pub(super) enum Backing {
    /// A device address.
    Address(Reg),
    Array(Array),
}

#[derive(Clone, Copy)]
pub(super) struct Array {
    pub variable: Id,
    pub class: StorageClass,
    pub element: Type,
    /// Where in a binding the memory starts.
    pub start: Option<Start>,
    /// More variables for the same binding, whose elements are [`LONG_WORDS`].
    pub views: Option<[Id; 2]>,
}

#[derive(Clone, Copy)]
pub(super) struct Start {
    binding: u32,
    bytes: Reg,
    elements: Reg,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub backing: Backing,
    pub offset: Offset,
}

impl Place {
    pub fn plus(self, bytes: u32) -> Place {
        Place { offset: self.offset.plus(bytes), ..self }
    }
}

/// What one SPIR-V access touches.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub pointer: Id,
    pub class: StorageClass,
    pub ty: Type,
    /// If only a field of it is meant: the position of the field's lowest bit.
    pub field: Option<Reg>,
}

impl Kernel<'_> {
    /// Has `access` write its code for wherever the pointer points, and gives its result, of type `ty`.
    pub(super) fn at_pointer(
        &mut self,
        pointer: Value,
        ty: Type,
        mut access: impl FnMut(&mut Self, Place) -> Regs,
    ) -> Regs {
        let (memories, device) = match self.plan.pointers.pointee(self.func, pointer) {
            Pointee::Any { memories, device } => (memories, device),
            Pointee::One(memory) => {
                let place = Place { backing: self.backing(memory), offset: self.offset(pointer) };
                return access(self, place);
            }
        };
        let types = chunks(self.code.register_type(ty)).filter(|_| ty != Type::VOID);
        let address = self.scalar(pointer);
        let candidates: Vec<Option<MemoryId>> =
            device.then_some(None).into_iter().chain(memories.iter().copied().map(Some)).collect();
        let mut access_in = |kernel: &mut Self, candidate| {
            let place = kernel.place_of(address, candidate);
            access(kernel, place)
        };
        match candidates[..] {
            // The pointer is null or undefined, so this never runs.
            [] => return types.map(|ty| self.code.constant(ty, 0)).collect(),
            [only] => return access_in(self, only),
            _ => {}
        }

        let results: Vec<Variable> = types.map(|ty| self.code.variable(ty)).collect();
        let [_, high] = self.code.halves(address);
        let mut choice = self.code.word(0);
        for (index, &memory) in (1..).zip(candidates[1..].iter().flatten()) {
            let (tag, index) = (self.tag(memory), self.code.word(index));
            let is_here = self.code.compare(Op::IEqual, high, tag);
            choice = self.code.select(is_here, index, choice);
        }
        let cases: Vec<(u64, Id)> =
            (0..candidates.len() as u64).map(|index| (index, self.code.writer.id())).collect();
        let merge = self.code.writer.id();
        self.code.switch(choice, cases[0].1, &cases[1..], merge);
        for (&candidate, (_, label)) in candidates.iter().zip(cases) {
            self.code.place(label);
            let regs = access_in(self, candidate);
            results.iter().zip(regs).for_each(|(&result, reg)| self.code.write(result, reg));
            self.code.jump(merge);
        }
        self.code.place(merge);
        results.into_iter().map(|result| self.code.read(result)).collect()
    }

    /// The place of a pointer that is a number, given its memory or that it is a device address.
    fn place_of(&mut self, address: Reg, memory: Option<MemoryId>) -> Place {
        let Some(memory) = memory else {
            return Place { backing: Backing::Address(address), offset: Offset::default() };
        };
        let backing = match self.backing(memory) {
            Backing::Array(array) => Backing::Array(Array { start: None, ..array }),
            address => address,
        };
        Place { backing, offset: Offset::scaled(self.code.convert(Op::UConvert, Scalar::I32, address), 0) }
    }

    /// A place in a memory, as a number.
    pub(super) fn address_in(&mut self, memory: MemoryId, offset: u64) -> Reg {
        if !self.plan.pointers.memories[memory].is_hosts() {
            return self
                .code
                .constant(Type::I64, (u64::from(Pointers::tag(memory)) << 32).wrapping_add(offset));
        }
        match self.backing(memory) {
            Backing::Address(address) => address,
            Backing::Array(array) => {
                let (low, high) =
                    (array.start.expect("the host's memory has a start").bytes, self.tag(memory));
                self.code.join_halves(low, high)
            }
        }
    }

    /// The high word of pointers into a memory that has no device address.
    fn tag(&mut self, memory: MemoryId) -> Reg {
        match self.backing(memory) {
            Backing::Array(Array { start: Some(start), .. }) => {
                self.argument(Role::BindingIdentity(start.binding), Type::I32, "")
            }
            _ => self.code.word(Pointers::tag(memory)),
        }
    }

    fn backing(&mut self, id: MemoryId) -> Backing {
        let backing = self.backings[id].unwrap_or_else(|| self.declare(&self.plan.pointers.memories[id]));
        *self.backings[id].insert(backing)
    }

    fn declare(&mut self, memory: &Memory) -> Backing {
        let element = Type::of(memory.element(self.target.features));
        let name = memory.name.as_deref().unwrap_or("");
        let length = (memory.bytes.div_ceil(element.bytes().into()) as u32).max(1);
        let (class, length) = match memory.storage {
            Storage::Buffer(supplier) => return self.declare_buffer(memory, supplier, element),
            Storage::Local => (StorageClass::Function, self.code.writer.word(length)),
            Storage::Table => (StorageClass::Private, self.code.writer.word(length)),
            Storage::Shared { is_dynamic: false } => (StorageClass::Workgroup, self.code.writer.word(length)),
            Storage::Shared { is_dynamic: true } => {
                (StorageClass::Workgroup, self.dynamic_length(memory.bytes as u32, element))
            }
        };
        let writer = &mut *self.code.writer;
        writer.features |= narrow_features(element.scalar, false);
        let operands = [writer.ty(element), length];
        let array = writer.plain_type(Op::TypeArray, &operands);
        let variable = match class {
            StorageClass::Function => self.code.local(array),
            StorageClass::Private => {
                let mut bytes = memory.contents.clone();
                bytes.resize((memory.bytes as usize).max(1).next_multiple_of(element.bytes() as usize), 0);
                let number = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let elements: Vec<Id> = bytes
                    .chunks(element.bytes() as usize)
                    .map(|bytes| writer.constant(element, number(bytes)))
                    .collect();
                let contents = writer.define(Op::ConstantComposite, array, &elements);
                self.global_variable(class, array, Some(contents))
            }
            _ => self.global_variable(class, array, None),
        };
        self.code.writer.name(variable, name);
        Backing::Array(Array { variable, class, element, start: None, views: None })
    }

    /// Enough elements, and at least one, for so many bytes followed by the dynamic shared memory.
    fn dynamic_length(&mut self, fixed_bytes: u32, element: Type) -> Id {
        let writer = &mut *self.code.writer;
        let (word, truth, dynamic) =
            (writer.ty(Type::I32), writer.ty(Type::BOOL), writer.dynamic_shared_bytes());
        let [padding, size, one] =
            [fixed_bytes + element.bytes() - 1, element.bytes(), 1].map(|value| writer.word(value));
        let bytes = writer.define(Op::SpecConstantOp, word, &[Op::IAdd as u32, dynamic, padding]);
        let length = writer.define(Op::SpecConstantOp, word, &[Op::UDiv as u32, bytes, size]);
        let is_empty = writer.define(Op::SpecConstantOp, truth, &[Op::ULessThan as u32, length, one]);
        writer.define(Op::SpecConstantOp, word, &[Op::Select as u32, is_empty, one, length])
    }

    fn declare_buffer(&mut self, memory: &Memory, supplier: Supplier, element: Type) -> Backing {
        let role = match supplier {
            Supplier::Parameter(index) => Role::Pointer(index),
            Supplier::Global(id) => Role::Global(self.plan.module.globals[id].name.to_string()),
            Supplier::Constants => Role::Constants(memory.contents.clone()),
        };
        let mut backing = self.buffer(role, memory.name.as_deref().unwrap_or(""), element);
        let Backing::Array(array) = &mut backing else { return backing };
        // Two pointers may be into one buffer, and drivers move reads of a `NonWritable` one past any write.
        let (is_alone, may_change) =
            (memory.is_alone(self.func), self.plan.pointers.may_change(self.func, memory));
        let binding = self.arguments.last_binding();
        let gains = self.target.class == DeviceClass::SoftwareVulkan
            && self.target.features.contains(Features::INT64);
        if gains && memory.usage.has_long_words() {
            array.views = Some(LONG_WORDS.map(|element| {
                let block = self.code.writer.buffer_type(element);
                self.bound_variable(binding, block)
            }));
        }
        let is_coherent = self.plan.sharing.is_through_buffers && !self.has_memory_model();
        let aliasing =
            if is_alone && array.views.is_none() { Decoration::Restrict } else { Decoration::Aliased };
        let decorations = [
            (!may_change, Decoration::NonWritable),
            (memory.is_hosts(), aliasing),
            (memory.is_hosts() && is_coherent, Decoration::Coherent),
        ];
        for variable in array.views.into_iter().flatten().chain([array.variable]) {
            for (_, decoration) in decorations.into_iter().filter(|&(applies, _)| applies) {
                self.code.writer.decorate(variable, decoration, &[]);
            }
        }
        if memory.is_hosts() {
            let bytes = self.argument(Role::BindingOffset(binding), Type::I32, "");
            let shift = element.bytes().ilog2().into();
            let elements =
                self.in_prologue(|kernel| kernel.code.binary_with(Op::ShiftRightLogical, bytes, shift));
            array.start = Some(Start { binding, bytes, elements });
        }
        backing
    }

    /// Memory that the host supplies, as an address or as a binding with this element.
    pub(super) fn buffer(&mut self, role: Role, name: &str, element: Type) -> Backing {
        if self.options.bindings == Bindings::Addresses {
            return Backing::Address(self.argument(role, Type::I64, name));
        }
        self.code.writer.features |= narrow_features(element.scalar, true);
        let block = self.code.writer.buffer_type(element);
        let variable = self.bind(role, name, block);
        Backing::Array(Array {
            variable,
            class: StorageClass::StorageBuffer,
            element,
            start: None,
            views: None,
        })
    }

    /// The same place, as a visible multiple of the alignment that an access of several elements has. A
    /// driver that can see this joins them into one wide access. Where the memory has a view of long words, it is a
    /// place in that.
    pub(super) fn show_alignment(&mut self, place: Place, access: Access) -> Place {
        let Backing::Array(array) = place.backing else { return place };
        if let Some(views) = array.views.filter(|_| access.fills_long_words()) {
            let view = usize::from(access.align >= 16 && access.ty.bytes().is_multiple_of(16));
            let (variable, element) = (views[view], LONG_WORDS[view]);
            let (position, shift) = (self.byte_position(array, place.offset), element.bytes().ilog2());
            let index = self.code.binary_with(Op::ShiftRightLogical, position, shift.into());
            return Place {
                backing: Backing::Array(Array { variable, element, start: None, views: None, ..array }),
                offset: Offset::scaled(index, shift),
            };
        }
        let align = access.align.min(access.ty.bytes()).min(Access::MAX_ALIGN).ilog2();
        let is_visible =
            array.start.is_none() && (place.offset.index.is_none() || place.offset.alignment() >= align);
        if is_visible || align <= array.element.bytes().ilog2() {
            return place;
        }
        let position = self.byte_position(array, place.offset);
        let index = self.code.binary_with(Op::ShiftRightLogical, position, align.into());
        Place {
            backing: Backing::Array(Array { start: None, ..array }),
            offset: Offset::scaled(index, align),
        }
    }

    fn byte_position(&mut self, array: Array, offset: Offset) -> Reg {
        let bytes = self.in_units(offset, 0);
        array.start.map_or(bytes, |start| self.code.binary(Op::IAdd, bytes, start.bytes))
    }

    /// The element that holds the `bytes` at an offset, which is a multiple of `bytes`.
    pub(super) fn array_cell(&mut self, array: Array, offset: Offset, bytes: u32) -> Cell {
        let (size, is_field) = (array.element.bytes(), bytes < array.element.bytes());
        let (index, field) = if !is_field && offset.alignment() >= size.ilog2() {
            let index = self.in_units(offset, size.ilog2());
            (array.start.map_or(index, |start| self.code.binary(Op::IAdd, index, start.elements)), None)
        } else if let (None, None) = (offset.index, array.start) {
            let position = offset.constant as u32;
            (self.code.word(position / size), is_field.then(|| self.code.word(position % size * 8)))
        } else {
            let position = self.byte_position(array, offset);
            let index = self.code.binary_with(Op::ShiftRightLogical, position, size.ilog2().into());
            (index, is_field.then(|| self.field_position(position, size)))
        };
        let writer = &mut *self.code.writer;
        let element = writer.ty(array.element);
        let ty = writer.pointer_type(array.class, element);
        let pointer = if array.class == StorageClass::StorageBuffer {
            let member = writer.word(0);
            self.code.untyped(Op::AccessChain, ty, &[array.variable, member, index.id])
        } else {
            self.code.untyped(Op::AccessChain, ty, &[array.variable, index.id])
        };
        Cell { pointer, class: array.class, ty: array.element, field }
    }

    fn field_position(&mut self, byte_position: Reg, element_bytes: u32) -> Reg {
        let byte = self.code.binary_with(Op::BitwiseAnd, byte_position, (element_bytes - 1).into());
        self.code.binary_with(Op::ShiftLeftLogical, byte, 3)
    }

    /// A value of any type that the device can keep in a buffer, at an offset from an address.
    pub(super) fn device_cell(&mut self, base: Reg, offset: Offset, ty: Type) -> Cell {
        self.code.writer.features |= narrow_features(ty.scalar, true);
        let (pointer_type, stride) =
            (self.code.writer.address_type(ty), ty.bytes().next_power_of_two().ilog2());
        let offset = self.with_safe_displacement(offset);
        // An index in bytes has no bit to spare for a displacement.
        let pointer = if offset.alignment() >= stride && (stride > 0 || offset.shift == 0) {
            let mut pointer = self.code.untyped(Op::ConvertUToPtr, pointer_type, &[base.id]);
            let parts = [Offset { constant: 0, ..offset }, Offset::constant(offset.constant)];
            for part in parts.into_iter().filter(|part| part.index.is_some() || part.constant != 0) {
                // SPIR-V reads any index as signed, but a signed type leaves a driver no doubt.
                let (index, signed) =
                    (self.in_units(part, stride), self.code.writer.plain_type(Op::TypeInt, &[32, 1]));
                let index = self.code.untyped(Op::Bitcast, signed, &[index.id]);
                pointer = self.code.untyped(Op::PtrAccessChain, pointer_type, &[pointer, index]);
            }
            pointer
        } else {
            let address = self.device_address(base, offset);
            self.code.untyped(Op::ConvertUToPtr, pointer_type, &[address.id])
        };
        Cell { pointer, class: StorageClass::PhysicalStorageBuffer, ty, field: None }
    }

    /// The word around a narrow scalar, where the device cannot access that alone.
    pub(super) fn device_field(&mut self, base: Reg, offset: Offset) -> Cell {
        let offset = self.with_safe_displacement(offset);
        let address = self.device_address(base, offset);
        let word = self.code.binary_with(Op::BitwiseAnd, address, !3);
        let low = self.code.convert(Op::UConvert, Scalar::I32, address);
        Cell {
            field: Some(self.field_position(low, 4)),
            ..self.device_cell(word, Offset::default(), Type::I32)
        }
    }

    /// The same offset, such that its index and its constant are each right when read as signed.
    fn with_safe_displacement(&mut self, offset: Offset) -> Offset {
        if offset.index.is_none() {
            Offset::constant((offset.constant as i32).into())
        } else if offset.shift > 0 && offset.constant.unsigned_abs() <= MAX_DISPLACEMENT {
            offset
        } else {
            Offset::scaled(self.in_units(offset, offset.alignment()), offset.alignment())
        }
    }

    fn device_address(&mut self, mut address: Reg, offset: Offset) -> Reg {
        if let Some(index) = offset.index {
            let wide = self.code.convert(Op::SConvert, Scalar::I64, index);
            let bytes = self.code.binary_with(Op::ShiftLeftLogical, wide, offset.shift.into());
            address = self.code.binary(Op::IAdd, address, bytes);
        }
        self.code.binary_with(Op::IAdd, address, offset.constant as u64)
    }
}
