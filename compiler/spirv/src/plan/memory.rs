//! The memories of a kernel, and the one element type that each is declared with.
//!
//! Apart from device addresses, SPIR-V has no pointer casts: a memory is an array of one type. If all its
//! accesses agree, that is the type. Otherwise it is an array of unsigned integers; a wider access takes
//! several elements, and a narrower one takes a field of one.

use kc_interface::Features;
use kc_ir::{AtomicOp, Flags, Function, GlobalId, Inst, Name, Opcode, Scalar, Type};

/// An index into [`Pointers::memories`](super::Pointers::memories).
pub(crate) type MemoryId = usize;

/// What the host passes a buffer for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Supplier {
    Parameter(u32),
    Global(GlobalId),
    Constants,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Storage {
    /// One or more slots.
    Local,
    /// A constant small enough to be written into the module.
    Table,
    /// One or more shared globals, and perhaps the dynamic shared memory after them.
    Shared {
        is_dynamic: bool,
    },
    Buffer(Supplier),
}

pub(crate) struct Memory {
    pub storage: Storage,
    pub name: Option<Name>,
    /// The size, except of buffers that belong to the host.
    pub bytes: u64,
    /// The contents of constants.
    pub contents: Vec<u8>,
    pub holds_addresses: bool,
    pub usage: Usage,
}

impl Memory {
    pub fn new(storage: Storage, name: Option<Name>) -> Memory {
        Memory {
            storage,
            name,
            bytes: 0,
            contents: Vec::new(),
            holds_addresses: false,
            usage: Usage::default(),
        }
    }

    /// Makes room for an object, and returns its offset.
    pub fn append(&mut self, bytes: u64, align: u32) -> u64 {
        // CUDA programs read arrays of scalars as vectors, and count on their being aligned for it.
        let align = if bytes >= Access::MAX_ALIGN.into() { align.max(Access::MAX_ALIGN) } else { align };
        let offset = self.bytes.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX);
        self.bytes = offset.saturating_add(bytes);
        offset
    }

    pub fn element(&self, available: Features) -> Scalar {
        let Usage { scalars, stored, atomic, .. } = self.usage;
        let narrowest = |set: ScalarSet| set.iter().map(Scalar::bits).min();
        let only = scalars.iter().next().filter(|&only| scalars == ScalarSet::of(only));
        if let Some(bits) = atomic.iter().map(Scalar::bits).max() {
            let adds_natively = only.is_some_and(|only| self.is_buffer() && adds_atomically(only, available));
            return only
                .filter(|_| adds_natively && !self.usage.has_other_atomics)
                .unwrap_or(unsigned(bits.max(32)));
        }
        let holds = |scalar: &Scalar| match (self.storage, scalar) {
            (_, Scalar::I32 | Scalar::I64 | Scalar::F32 | Scalar::F64) => true,
            (Storage::Buffer(_), _) => buffer_holds(*scalar, available),
            (Storage::Table, _) => false,
            (_, Scalar::F16) => available.contains(Features::FLOAT16),
            // A field of a local is cheap to update; one that threads share takes an atomic loop.
            (Storage::Local, _) => false,
            (Storage::Shared { .. }, _) => available.contains(narrow_features(*scalar, false)),
        };
        let by_stores = narrowest(stored).map(unsigned).filter(|scalar| scalar.bits() < 32).filter(holds);
        only.filter(holds).or(by_stores).unwrap_or(unsigned(narrowest(scalars).unwrap_or(32).max(32)))
    }

    /// Whether it holds the host's data, which other pointers may point to as well.
    pub fn is_hosts(&self) -> bool {
        matches!(self.storage, Storage::Buffer(Supplier::Parameter(_) | Supplier::Global(_)))
    }

    /// Whether no other pointer can lead to a part of it that is written.
    pub fn is_alone(&self, func: &Function) -> bool {
        match self.storage {
            Storage::Buffer(Supplier::Parameter(index)) => func.restricted.contains(&index),
            storage => !matches!(storage, Storage::Buffer(Supplier::Global(_))),
        }
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.storage, Storage::Buffer(_))
    }
}

fn unsigned(bits: u32) -> Scalar {
    Type::int(bits).expect("a scalar has this width").scalar
}

/// What a device needs in order to keep this scalar in a buffer, or else in a variable.
pub(crate) fn narrow_features(scalar: Scalar, is_in_buffer: bool) -> Features {
    match (scalar, is_in_buffer) {
        (Scalar::I8, true) => Features::STORAGE8,
        (Scalar::I16, true) => Features::STORAGE16,
        (Scalar::F16, true) => Features::STORAGE16 | Features::FLOAT16,
        (Scalar::I8, false) => Features::INT8,
        (Scalar::I16, false) => Features::INT16,
        _ => Features::empty(),
    }
}

pub(crate) fn buffer_holds(scalar: Scalar, available: Features) -> bool {
    available.contains(narrow_features(scalar, true))
}

/// What a device needs in order to add to this scalar in a buffer with one instruction.
pub(crate) fn atomic_add_feature(scalar: Scalar) -> Option<Features> {
    match scalar {
        Scalar::F32 => Some(Features::ATOMIC_ADD_FLOAT32),
        Scalar::F64 => Some(Features::ATOMIC_ADD_FLOAT64),
        _ => None,
    }
}

pub(crate) fn adds_atomically(scalar: Scalar, available: Features) -> bool {
    atomic_add_feature(scalar).is_some_and(|feature| available.contains(feature))
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct ScalarSet(u16);

impl ScalarSet {
    fn of(scalar: Scalar) -> ScalarSet {
        ScalarSet(1 << scalar as u16)
    }

    fn iter(self) -> impl Iterator<Item = Scalar> {
        Scalar::ALL.into_iter().filter(move |&scalar| self.0 & ScalarSet::of(scalar).0 != 0)
    }
}

/// The accesses that a memory gets.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    scalars: ScalarSet,
    stored: ScalarSet,
    atomic: ScalarSet,
    has_other_atomics: bool,
    has_long_words: bool,
}

impl Usage {
    pub fn add(&mut self, other: Usage) {
        self.scalars.0 |= other.scalars.0;
        self.stored.0 |= other.stored.0;
        self.atomic.0 |= other.atomic.0;
        self.has_other_atomics |= other.has_other_atomics;
        self.has_long_words |= other.has_long_words;
    }

    /// Whether some access [fills long words](Access::fills_long_words).
    pub fn has_long_words(&self) -> bool {
        self.has_long_words
    }

    pub fn is_accessed(&self) -> bool {
        self.scalars.0 != 0
    }

    pub fn is_written(&self) -> bool {
        self.stored.0 != 0
    }
}

/// A load, a store or an atomic update.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub ty: Type,
    pub align: u32,
    pub is_volatile: bool,
}

impl Access {
    /// The widest access that hardware makes at once, beyond which alignment gains nothing.
    pub const MAX_ALIGN: u32 = 16;
    pub const WORD: Access = Access { ty: Type::I32, align: 4, is_volatile: false };

    /// The access that an instruction makes through its first operand.
    #[inline(always)]
    pub fn of(func: &Function, inst: Inst) -> Option<Access> {
        let data = &func.insts[inst];
        let (ty, align) = match data.op {
            Opcode::Load => (data.ty, data.imm),
            Opcode::Store => (func.ty(func.args(inst)[1]), data.imm),
            Opcode::Atomic | Opcode::CompareExchange => (data.ty, data.ty.bytes()),
            _ => return None,
        };
        Some(Access { ty, align, is_volatile: data.flags.contains(Flags::VOLATILE) })
    }

    /// The scalar in which it is best moved: its own lane, unless that is misaligned or fills whole words.
    pub fn granule(&self) -> Scalar {
        let lane = self.ty.lane();
        if self.align < lane.bytes() {
            unsigned(8 * self.align)
        } else if lane.bytes() < 4 && self.align >= 4 && self.ty.bytes().is_multiple_of(4) {
            Scalar::I32
        } else if lane == Type::PTR {
            Scalar::I64
        } else {
            lane.scalar
        }
    }

    /// Whether it is of several lanes, which make up aligned 64-bit words.
    pub fn fills_long_words(&self) -> bool {
        self.ty.is_vector() && self.align >= 8 && self.ty.bytes().is_multiple_of(8)
    }

    pub fn usage(&self, func: &Function, inst: Inst) -> Usage {
        let (data, set) = (&func.insts[inst], ScalarSet::of(self.granule()));
        let is_atomic = matches!(data.op, Opcode::Atomic | Opcode::CompareExchange);
        let set_if = |condition| if condition { set } else { ScalarSet::default() };
        Usage {
            scalars: set,
            stored: set_if(data.op != Opcode::Load),
            atomic: set_if(is_atomic),
            has_other_atomics: is_atomic && (data.op != Opcode::Atomic || data.imm != AtomicOp::Add as u32),
            has_long_words: self.fills_long_words(),
        }
    }
}
