//! The kernel's inputs: each is asked for where it is first used, and all are laid out at the end.

use kc_interface::{Argument, Features, KernelInterface, Location, Role};
use kc_ir::{Scalar, Type, Value};
use rspirv::spirv::{Decoration, MemoryAccess, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::Kernel;
use crate::Bindings;
use crate::code::{Body, Reg, Regs};
use crate::writer::{Id, Section, Writer};

/// A member of the argument block, as one function reads it.
struct Member {
    role: Role,
    name: String,
    reg: Reg,
    function: usize,
}

pub(super) struct Arguments {
    members: Vec<Member>,
    known: FxHashMap<Role, Reg>,
    bound: Vec<Argument>,
    function: usize,
}

impl Arguments {
    /// With room for those of a kernel that has so many parameters.
    pub fn new(parameters: usize) -> Arguments {
        let count = parameters + 3;
        let known = FxHashMap::with_capacity_and_hasher(count, Default::default());
        Arguments { members: Vec::with_capacity(count), known, bound: Vec::new(), function: 0 }
    }

    /// Later arguments are read by the entry point's wrapper, which shares none with the body.
    pub fn start_next_function(&mut self) {
        self.function += 1;
    }

    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    pub fn last_binding(&self) -> u32 {
        self.bound.len() as u32 - 1
    }
}

impl Kernel<'_> {
    /// A member of the argument block, whose type has 32 or 64 bits.
    pub(super) fn argument(&mut self, role: Role, ty: Type, name: &str) -> Reg {
        if let Some(&reg) = self.arguments.known.get(&role) {
            return reg;
        }
        // Declared now, so that a missing feature is reported where it is needed.
        self.code.writer.ty(ty);
        let reg = Reg { id: self.code.writer.id(), ty };
        self.arguments.known.insert(role.clone(), reg);
        self.arguments.members.push(Member {
            role,
            name: name.to_owned(),
            reg,
            function: self.arguments.function,
        });
        reg
    }

    pub(super) fn parameter_index(&self, param: Value) -> Option<u32> {
        self.func.param_values().iter().position(|&other| other == param).map(|index| index as u32)
    }

    pub(super) fn scalar_parameter(&mut self, param: Value) -> Regs {
        let role = Role::Scalar(self.parameter_index(param).expect("it is the entry's"));
        let (ty, name) = (self.func.ty(param), self.func.name_of(param).map_or("", |name| name));
        if !ty.is_vector() && ty.bits() >= 32 {
            return Regs::from_slice(&[self.argument(role, ty, name)]);
        }
        let carrier = if ty.bytes() > 4 { Type::I64 } else { Type::I32 };
        let bits = self.argument(role, carrier, name);
        if ty == Type::BOOL {
            return Regs::from_slice(&[self.code.bits_as(bits, Scalar::Bool)]);
        }
        if !ty.is_vector() {
            let field = self.code.truncate(bits, ty.scalar);
            return Regs::from_slice(&[self.code.bits_as(field, ty.scalar)]);
        }
        let lanes = self.code.regroup(&[bits], carrier.scalar, ty.scalar);
        self.code.gather(&lanes[..ty.lanes.into()])
    }

    /// Declares the next binding as a storage buffer of this block type.
    pub(super) fn bind(&mut self, role: Role, name: &str, block: Id) -> Id {
        let binding = self.arguments.bound.len() as u32;
        self.arguments.bound.push(Argument {
            name: name.to_owned(),
            role,
            location: Location::Binding(binding),
        });
        let variable = self.bound_variable(binding, block);
        self.code.writer.name(variable, name);
        variable
    }

    /// A variable for a binding, which may have several.
    pub(super) fn bound_variable(&mut self, binding: u32, block: Id) -> Id {
        let variable = self.global_variable(StorageClass::StorageBuffer, block, None);
        self.code.writer.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.code.writer.decorate(variable, Decoration::Binding, &[binding]);
        variable
    }

    /// Declares the argument block, and has each function read its members.
    pub(super) fn lay_out_arguments(&mut self, functions: &mut [(Id, Body)]) -> KernelInterface {
        let mut members = std::mem::take(&mut self.arguments.members);
        // Wide members first leaves no gaps.
        members.sort_by(|a, b| (b.reg.ty.bytes(), &a.role).cmp(&(a.reg.ty.bytes(), &b.role)));
        let (mut offsets, mut block_bytes) = (Vec::with_capacity(members.len()), 0);
        for member in &members {
            offsets.push(block_bytes);
            block_bytes += member.reg.ty.bytes();
        }
        let block_in_buffer = block_bytes > self.target.limits.push_constant_bytes;
        if !members.is_empty() {
            self.declare_block(&members, &offsets, block_in_buffer, functions);
        }
        let in_block = members.into_iter().zip(offsets).map(|(Member { role, name, reg, .. }, offset)| {
            Argument { name, role, location: Location::Block { offset, size: reg.ty.bytes() } }
        });
        KernelInterface {
            name: String::from(&*self.func.name),
            features: Features::empty(),
            arguments: in_block.chain(std::mem::take(&mut self.arguments.bound)).collect(),
            block_bytes,
            block_in_buffer,
            shared_bytes: self.plan.pointers.shared_bytes() as u32 + self.group.shared_bytes(),
        }
    }

    fn declare_block(
        &mut self,
        members: &[Member],
        offsets: &[u32],
        is_in_buffer: bool,
        functions: &mut [(Id, Body)],
    ) {
        let writer = &mut *self.code.writer;
        let types: Vec<Id> = members.iter().map(|member| writer.ty(member.reg.ty)).collect();
        let block = writer.define_type(Op::TypeStruct, &types);
        writer.lay_out_block(block, offsets.iter().copied());
        for (index, member) in (0..).zip(members).filter(|(_, member)| !member.name.is_empty()) {
            writer.name_member(block, index, &member.name);
        }

        let (class, bases) = match (is_in_buffer, self.options.bindings) {
            (false, _) => (
                StorageClass::PushConstant,
                [self.global_variable(StorageClass::PushConstant, block, None); 2],
            ),
            (true, Bindings::Descriptors) => {
                let variable = self.bind(Role::Block, "arguments", block);
                self.code.writer.decorate(variable, Decoration::NonWritable, &[]);
                (StorageClass::StorageBuffer, [variable; 2])
            }
            (true, Bindings::Addresses) => {
                (StorageClass::PhysicalStorageBuffer, self.pushed_pointer(block, functions))
            }
        };
        for (index, &Member { reg, function, .. }) in (0..).zip(members) {
            let out = &mut functions[function].1.argument_loads;
            read_member(self.code.writer, out, class, bases[function], index, reg);
        }
    }

    /// Makes the push constants the block's address, and gives the pointer that each function makes of it.
    fn pushed_pointer(&mut self, block: Id, functions: &mut [(Id, Body)]) -> [Id; 2] {
        let address_type = self.code.writer.ty(Type::I64);
        let pushed = self.code.writer.define_type(Op::TypeStruct, &[address_type]);
        let variable = self.global_variable(StorageClass::PushConstant, pushed, None);
        let writer = &mut *self.code.writer;
        writer.lay_out_block(pushed, [0]);
        let pointer_type = writer.pointer_type(StorageClass::PhysicalStorageBuffer, block);
        let pointers = [(); 2].map(|()| writer.id());
        for ((_, body), pointer) in functions.iter_mut().zip(pointers) {
            let address = Reg { id: writer.id(), ty: Type::I64 };
            read_member(writer, &mut body.argument_loads, StorageClass::PushConstant, variable, 0, address);
            body.argument_loads.push(Op::ConvertUToPtr, &[pointer_type, pointer, address.id]);
        }
        pointers
    }
}

/// Loads a member of the block at `base` into a register whose id is already in use.
fn read_member(
    writer: &mut Writer,
    out: &mut Section,
    class: StorageClass,
    base: Id,
    member: u32,
    into: Reg,
) {
    let (ty, is_addressed) = (writer.ty(into.ty), class == StorageClass::PhysicalStorageBuffer);
    let pointer_type =
        if is_addressed { writer.address_type(into.ty) } else { writer.pointer_type(class, ty) };
    let (index, pointer) = (writer.word(member), writer.id());
    out.push(Op::AccessChain, &[pointer_type, pointer, base, index]);
    let aligned = [MemoryAccess::ALIGNED.bits(), into.ty.bytes()];
    out.push_parts(Op::Load, &[ty, into.id, pointer], if is_addressed { &aligned } else { &[] });
}
