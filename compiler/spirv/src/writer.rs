//! A SPIR-V module as sections of words, with each type and constant declared once.

use kc_interface::{Features, Reflection};
use kc_ir::{Scalar, Type};
use rspirv::spirv::{self, AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op, StorageClass};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) type Id = u32;

/// SPIR-V 1.5, which is what Vulkan 1.2 takes.
const VERSION: u32 = 0x0001_0500;

/// What each feature lets a module declare: a capability, and the extension that defines it.
const CAPABILITIES: &[(Features, Capability, Option<&str>)] = &[
    (Features::FLOAT16, Capability::Float16, None),
    (Features::FLOAT64, Capability::Float64, None),
    (Features::INT8, Capability::Int8, None),
    (Features::INT16, Capability::Int16, None),
    (Features::INT64, Capability::Int64, None),
    (Features::STORAGE8, Capability::StorageBuffer8BitAccess, None),
    (Features::STORAGE16, Capability::StorageBuffer16BitAccess, None),
    (Features::DEVICE_ADDRESSES, Capability::PhysicalStorageBufferAddresses, None),
    (Features::ATOMIC_INT64, Capability::Int64Atomics, None),
    (Features::ATOMIC_ADD_FLOAT32, Capability::AtomicFloat32AddEXT, Some("SPV_EXT_shader_atomic_float_add")),
    (Features::ATOMIC_ADD_FLOAT64, Capability::AtomicFloat64AddEXT, Some("SPV_EXT_shader_atomic_float_add")),
    (Features::SUBGROUP_EXCHANGE, Capability::GroupNonUniform, None),
    (Features::PRESERVE_FLOAT16, Capability::SignedZeroInfNanPreserve, None),
    (Features::PRESERVE_FLOAT32, Capability::SignedZeroInfNanPreserve, None),
    (Features::PRESERVE_FLOAT64, Capability::SignedZeroInfNanPreserve, None),
    (Features::ROUND_TO_EVEN, Capability::RoundingModeRTE, None),
    (Features::MEMORY_MODEL, Capability::VulkanMemoryModel, None),
    (Features::SUBGROUP_RECONVERGENCE, Capability::Shader, Some("SPV_KHR_subgroup_uniform_control_flow")),
];

/// A run of instructions.
#[derive(Default)]
pub(crate) struct Section(pub Vec<u32>);

impl Section {
    /// Inlined, so that words of a known number are copied without a call.
    #[inline(always)]
    pub fn push(&mut self, op: Op, operands: &[u32]) {
        self.push_parts(op, operands, &[]);
    }

    #[inline(always)]
    pub fn push_parts(&mut self, op: Op, head: &[u32], tail: &[u32]) {
        self.0.push(((1 + head.len() + tail.len()) as u32) << 16 | op as u32);
        self.0.extend_from_slice(head);
        self.0.extend_from_slice(tail);
    }

    /// An instruction with a string among its operands.
    pub fn push_text(&mut self, op: Op, head: &[u32], text: &str, tail: &[u32]) {
        let start = self.0.len();
        self.push(op, head);
        let (whole, rest) = text.as_bytes().as_chunks();
        self.0.extend(whole.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        self.0.push(rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
        self.0.extend_from_slice(tail);
        self.0[start] = ((self.0.len() - start) as u32) << 16 | op as u32;
    }
}

#[derive(Default)]
pub(crate) struct Writer {
    /// What the module has used so far.
    pub features: Features,
    pub entry_points: Section,
    pub execution_modes: Section,
    pub names: Section,
    pub globals: Section,
    pub functions: Section,
    /// Each axis of the workgroup size, as a specialisation constant.
    pub group_size: [Id; 3],
    last_id: Id,
    capabilities: SmallVec<[Capability; 8]>,
    decorations: Section,
    numeric_types: [[Id; 4]; Scalar::ALL.len()],
    declared: FxHashMap<(Op, [u32; 3]), Id>,
    glsl: Option<Id>,
    dynamic_shared_bytes: Option<Id>,
}

impl Writer {
    pub fn new(group_size: [u32; 3]) -> Writer {
        let mut writer = Writer { capabilities: smallvec![Capability::Shader], ..Writer::default() };
        writer.declared.reserve(48);
        writer.globals.0.reserve(256);
        writer.decorations.0.reserve(96);
        writer.names.0.reserve(64);
        writer.entry_points.0.reserve(16);
        writer.execution_modes.0.reserve(16);
        writer.group_size =
            [0, 1, 2].map(|axis| writer.specialization(Reflection::GROUP_SIZE_IDS[axis], group_size[axis]));
        let vector = writer.ty(Type::I32.with_lanes(3));
        let size = writer.define(Op::SpecConstantComposite, vector, &{ writer.group_size });
        writer.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize as u32]);
        writer
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn id_count(&self) -> u32 {
        self.last_id
    }

    /// Declares a capability that no feature implies by itself.
    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn glsl(&mut self) -> Id {
        let id = self.glsl.unwrap_or_else(|| self.id());
        *self.glsl.insert(id)
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.decorations.push_parts(Op::Decorate, &[id, decoration as u32], operands);
    }

    pub fn name(&mut self, id: Id, name: &str) {
        self.names.push_text(Op::Name, &[id], abridged(name), &[]);
    }

    pub fn name_member(&mut self, id: Id, member: u32, name: &str) {
        self.names.push_text(Op::MemberName, &[id, member], abridged(name), &[]);
    }

    /// A scalar, or a vector of up to four. Integers are unsigned, since operations carry the sign.
    /// The caller notes the feature that a type of under 32 bits needs, which depends on its use.
    #[inline]
    pub fn ty(&mut self, ty: Type) -> Id {
        match self.numeric_types[ty.scalar as usize][usize::from(ty.lanes) - 1] {
            0 => self.declare_numeric_type(ty),
            known => known,
        }
    }

    #[inline(never)]
    fn declare_numeric_type(&mut self, ty: Type) -> Id {
        let id = match ty.scalar {
            _ if ty.is_vector() => {
                let lane = self.ty(ty.lane());
                self.define_type(Op::TypeVector, &[lane, ty.lanes.into()])
            }
            Scalar::Void => self.define_type(Op::TypeVoid, &[]),
            Scalar::Bool => self.define_type(Op::TypeBool, &[]),
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
                self.define_type(Op::TypeInt, &[ty.bits(), 0])
            }
            Scalar::F16 | Scalar::F32 | Scalar::F64 => self.define_type(Op::TypeFloat, &[ty.bits()]),
            Scalar::Ptr => self.ty(Type::I64),
        };
        self.features |= match ty.scalar {
            Scalar::I64 => Features::INT64,
            Scalar::F16 => Features::FLOAT16,
            Scalar::F64 => Features::FLOAT64,
            _ => Features::empty(),
        };
        self.numeric_types[ty.scalar as usize][usize::from(ty.lanes) - 1] = id;
        id
    }

    /// A type of up to three operands that is declared only once; `decorate` is called that once.
    fn unique_type(&mut self, op: Op, operands: &[u32], decorate: impl FnOnce(&mut Self, Id)) -> Id {
        let key = (op, std::array::from_fn(|at| operands.get(at).copied().unwrap_or(0)));
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.define_type(op, operands);
        self.declared.insert(key, id);
        decorate(self, id);
        id
    }

    pub fn plain_type(&mut self, op: Op, operands: &[u32]) -> Id {
        self.unique_type(op, operands, |_, _| {})
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.plain_type(Op::TypePointer, &[class as u32, pointee])
    }

    /// A pointer into device memory that can be indexed.
    pub fn address_type(&mut self, pointee: Type) -> Id {
        self.features |= Features::DEVICE_ADDRESSES;
        let operands = [StorageClass::PhysicalStorageBuffer as u32, self.ty(pointee)];
        let stride = pointee.bytes().next_power_of_two();
        self.unique_type(Op::TypePointer, &operands, |writer, id| {
            writer.decorate(id, Decoration::ArrayStride, &[stride])
        })
    }

    /// A block whose one member is an array of any length.
    pub fn buffer_type(&mut self, element: Type) -> Id {
        let operands = [self.ty(element)];
        let array = self.unique_type(Op::TypeRuntimeArray, &operands, |writer, id| {
            writer.decorate(id, Decoration::ArrayStride, &[element.bytes()]);
        });
        self.unique_type(Op::TypeStruct, &[array], |writer, id| writer.lay_out_block(id, [0]))
    }

    pub fn lay_out_block(&mut self, block: Id, offsets: impl IntoIterator<Item = u32>) {
        self.decorate(block, Decoration::Block, &[]);
        for (member, offset) in (0..).zip(offsets) {
            self.decorations.push(Op::MemberDecorate, &[block, member, Decoration::Offset as u32, offset]);
        }
    }

    pub fn define_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.push_parts(op, &[id], operands);
        id
    }

    /// A new constant or variable.
    pub fn define(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.globals.push_parts(op, &[ty, id], operands);
        id
    }

    fn unique_value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let operand = |at: usize| operands.get(at).copied().unwrap_or(0);
        let key = (op, [ty, operand(0), operand(1)]);
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.define(op, ty, operands);
        self.declared.insert(key, id);
        id
    }

    /// The constant with the low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Id {
        let (type_id, bits) = (self.ty(ty), ty.truncate(bits));
        if ty.is_vector() {
            let lanes = [self.constant(ty.lane(), bits); 4];
            self.unique_value(Op::ConstantComposite, type_id, &lanes[..ty.lanes.into()])
        } else if ty == Type::BOOL {
            self.unique_value(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, type_id, &[])
        } else {
            let words = [bits as u32, (bits >> 32) as u32];
            self.unique_value(Op::Constant, type_id, &words[..ty.bits().div_ceil(32) as usize])
        }
    }

    pub fn word(&mut self, value: u32) -> Id {
        self.constant(Type::I32, value.into())
    }

    fn specialization(&mut self, spec_id: u32, default: u32) -> Id {
        let ty = self.ty(Type::I32);
        let id = self.define(Op::SpecConstant, ty, &[default]);
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        id
    }

    pub fn dynamic_shared_bytes(&mut self) -> Id {
        let id =
            self.dynamic_shared_bytes.unwrap_or_else(|| self.specialization(Reflection::SHARED_BYTES_ID, 0));
        *self.dynamic_shared_bytes.insert(id)
    }

    pub fn finish(mut self) -> Vec<u32> {
        let features = self.features;
        let mut extensions = Vec::new();
        for &(_, capability, extension) in CAPABILITIES.iter().filter(|row| features.contains(row.0)) {
            self.require(capability);
            extensions.extend(extension.filter(|extension| !extensions.contains(extension)));
        }
        // Without linkage a module must have an entry point.
        if self.entry_points.0.is_empty() {
            self.require(Capability::Linkage);
        }
        let sections = [
            self.entry_points,
            self.execution_modes,
            self.names,
            self.decorations,
            self.globals,
            self.functions,
        ];
        let mut module =
            Section(Vec::with_capacity(64 + sections.iter().map(|section| section.0.len()).sum::<usize>()));
        module.0.extend([spirv::MAGIC_NUMBER, VERSION, 0, self.last_id + 1, 0]);
        self.capabilities.iter().for_each(|&capability| module.push(Op::Capability, &[capability as u32]));
        extensions.iter().for_each(|extension| module.push_text(Op::Extension, &[], extension, &[]));
        if let Some(glsl) = self.glsl {
            module.push_text(Op::ExtInstImport, &[glsl], "GLSL.std.450", &[]);
        }
        let has_addresses = features.contains(Features::DEVICE_ADDRESSES);
        let addressing =
            if has_addresses { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
        let model = if features.contains(Features::MEMORY_MODEL) {
            MemoryModel::Vulkan
        } else {
            MemoryModel::GLSL450
        };
        module.push(Op::MemoryModel, &[addressing as u32, model as u32]);
        sections.iter().for_each(|section| module.0.extend_from_slice(&section.0));
        module.0
    }
}

/// Names are only for reading, and an instruction's length is limited.
fn abridged(name: &str) -> &str {
    &name[..name.floor_char_boundary(256)]
}
