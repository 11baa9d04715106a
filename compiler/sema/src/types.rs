//! Interned types, with their sizes and alignments on x86-64 System V.

use cranelift_entity::PrimaryMap;
use kc_diagnostics::Span;
use kc_syntax::Symbol;
use rustc_hash::FxHashMap;

use crate::tree::{LocalId, ids};

ids! {
    /// A struct, class or union.
    RecordId;
    /// An enumeration.
    EnumId;
    /// A function's parameter and result types.
    SignatureId;
}

/// A type with its qualifiers. Equal types have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);

/// The qualifiers of a type. An array has those of its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Qualifiers(u32);

impl Qualifiers {
    pub const NONE: Self = Self(0);
    pub const CONST: Self = Self(1);
    pub const VOLATILE: Self = Self(2);
    const BITS: u32 = 2;
    const MASK: u32 = (1 << Self::BITS) - 1;

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl TypeId {
    /// Whether it is `const`.
    pub fn is_const(self) -> bool {
        self.qualifiers().contains(Qualifiers::CONST)
    }

    /// Whether it is `volatile`.
    pub fn is_volatile(self) -> bool {
        self.qualifiers().contains(Qualifiers::VOLATILE)
    }

    /// The same type, neither `const` nor `volatile`.
    pub fn unqualified(self) -> TypeId {
        TypeId(self.0 & !Qualifiers::MASK)
    }

    pub(crate) fn qualifiers(self) -> Qualifiers {
        Qualifiers(self.0 & Qualifiers::MASK)
    }

    pub(crate) fn with(self, qualifiers: Qualifiers) -> TypeId {
        TypeId(self.0 | qualifiers.0)
    }

    pub(crate) fn without(self, qualifiers: Qualifiers) -> TypeId {
        TypeId(self.0 & !qualifiers.0)
    }

    pub(crate) fn is_error(self) -> bool {
        self.unqualified() == TypeId::ERROR
    }

    pub(crate) fn is_void(self) -> bool {
        self.unqualified() == TypeId::VOID
    }

    fn index(self) -> usize {
        (self.0 >> Qualifiers::BITS) as usize
    }
}

/// What a type is, apart from its qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Stands for a mistake that was reported.
    Error,
    /// `void`.
    Void,
    /// `_Bool`.
    Bool,
    /// An integer.
    Int(IntKind),
    /// A floating type.
    Float(FloatKind),
    /// The type of `nullptr`.
    Null,
    /// A C++ enumeration, with the integer that holds it. C's are plain integers.
    Enum(EnumId, IntKind),
    /// A pointer.
    Pointer(TypeId),
    /// `T &`, which is held as a pointer.
    Reference(TypeId),
    /// `T &&`, which is held as a pointer.
    RvalueReference(TypeId),
    /// An array.
    Array(TypeId, Length),
    /// A struct, class or union.
    Record(RecordId),
    /// A function.
    Function(SignatureId),
}

/// How many elements an array has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    /// A constant.
    Fixed(u64),
    /// What this hidden `long` holds.
    Variable(LocalId),
    /// Not given.
    Unknown,
}

/// The integer types, in order of rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum IntKind {
    Char,
    SignedChar,
    UnsignedChar,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
}

impl IntKind {
    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Self::Char | Self::SignedChar | Self::UnsignedChar => 8,
            Self::Short | Self::UnsignedShort => 16,
            Self::Int | Self::UnsignedInt => 32,
            Self::Long | Self::UnsignedLong | Self::LongLong | Self::UnsignedLongLong => 64,
        }
    }

    /// Whether it holds negative numbers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::SignedChar | Self::Short | Self::Int | Self::Long | Self::LongLong)
    }

    /// The low bits of `value`, extended again by this type's signedness.
    pub(crate) fn wrap(self, value: u64) -> u64 {
        extend(value, self.bits(), self.is_signed())
    }

    /// Whether `value` is in this type's range.
    pub(crate) fn holds(self, value: i128) -> bool {
        let bits = self.wrap(value as u64);
        value == if self.is_signed() { (bits as i64).into() } else { bits.into() }
    }

    /// The type of this kind.
    pub fn ty(self) -> TypeId {
        TypeId(TypeId::CHAR.0 + ((self as u32) << Qualifiers::BITS))
    }
}

/// The low `bits` of `value`, with copies of their sign or zeros above them.
pub(crate) fn extend(value: u64, bits: u32, signed: bool) -> u64 {
    let spare = 64 - bits;
    if signed { ((value << spare) as i64 >> spare) as u64 } else { value << spare >> spare }
}

/// The floating types, in order of rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FloatKind {
    /// `_Float16`, and CUDA's `__half`.
    Half,
    /// `float`.
    Float,
    /// `double`.
    Double,
    /// `long double`. It has a layout, but no expression of a checked program has this type.
    LongDouble,
}

impl FloatKind {
    /// Its width in memory.
    pub fn bits(self) -> u32 {
        16 << self as u32
    }

    /// The nearest value that this type holds.
    pub(crate) fn round(self, value: f64) -> f64 {
        match self {
            Self::Half => half::f16::from_f64_const(value).to_f64(),
            Self::Float => f64::from(value as f32),
            Self::Double | Self::LongDouble => value,
        }
    }
}

/// How a value of some type is held: all that lowering needs to know of most types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    /// No value.
    Void,
    /// A byte that is 0 or 1.
    Bool,
    /// An integer or an enumeration.
    Int(IntKind),
    /// A float.
    Float(FloatKind),
    /// A pointer or a reference.
    Pointer,
    /// An array or a record, which lives in memory.
    Aggregate,
}

/// A function's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Unqualified.
    pub result: TypeId,
    /// Unqualified, with arrays and functions decayed.
    pub parameters: Box<[TypeId]>,
    /// Whether more arguments may follow: `...`, or C's `()`.
    pub is_variadic: bool,
}

/// A struct, class or union.
#[derive(Clone, Debug)]
pub struct Record {
    /// As a person would write it.
    pub name: String,
    /// Whether its fields overlap.
    pub is_union: bool,
    /// In order. A base class is a field without a name.
    pub fields: Vec<Field>,
    /// `None` while it is incomplete.
    pub layout: Option<Layout>,
}

/// How much room an object takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// In bytes.
    pub size: u64,
    /// In bytes; a power of two.
    pub align: u32,
}

/// A member of a record.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// `None` for a base class or an anonymous struct or union.
    pub name: Option<Symbol>,
    /// Its name in the source.
    pub span: Span,
    /// As declared.
    pub ty: TypeId,
    /// In bytes; for a bit-field, of the unit that holds it.
    pub offset: u64,
    /// For a bit-field, the unsigned type of its unit and its bits in that.
    pub bits: Option<(IntKind, BitRange)>,
}

/// Some adjacent bits of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitRange {
    /// How many bits are below them.
    pub shift: u8,
    /// How many there are; at least one.
    pub width: u8,
}

impl BitRange {
    /// How many bytes hold them, from the start of their unit. Only a unit of one byte is ever outrun.
    pub fn bytes(self) -> u64 {
        u64::from(self.shift + self.width).div_ceil(8)
    }
}

macro_rules! primitives {
    ($($name:ident = $index:literal, $type:expr;)*) => {
        #[allow(missing_docs)]
        impl TypeId {
            $(pub const $name: TypeId = TypeId($index << Qualifiers::BITS);)*
        }
        const PRIMITIVES: &[Type] = &[$($type),*];
    };
}

primitives! {
    ERROR = 0, Type::Error;
    VOID = 1, Type::Void;
    BOOL = 2, Type::Bool;
    CHAR = 3, Type::Int(IntKind::Char);
    SIGNED_CHAR = 4, Type::Int(IntKind::SignedChar);
    UNSIGNED_CHAR = 5, Type::Int(IntKind::UnsignedChar);
    SHORT = 6, Type::Int(IntKind::Short);
    UNSIGNED_SHORT = 7, Type::Int(IntKind::UnsignedShort);
    INT = 8, Type::Int(IntKind::Int);
    UNSIGNED_INT = 9, Type::Int(IntKind::UnsignedInt);
    LONG = 10, Type::Int(IntKind::Long);
    UNSIGNED_LONG = 11, Type::Int(IntKind::UnsignedLong);
    LONG_LONG = 12, Type::Int(IntKind::LongLong);
    UNSIGNED_LONG_LONG = 13, Type::Int(IntKind::UnsignedLongLong);
    HALF = 14, Type::Float(FloatKind::Half);
    FLOAT = 15, Type::Float(FloatKind::Float);
    DOUBLE = 16, Type::Float(FloatKind::Double);
    LONG_DOUBLE = 17, Type::Float(FloatKind::LongDouble);
    NULL = 18, Type::Null;
}

/// The table of types. Index it with a [`TypeId`], [`RecordId`] or [`SignatureId`].
#[derive(Debug, Default)]
pub struct Types {
    derived: Vec<Type>,
    ids: FxHashMap<Type, TypeId>,
    signatures: PrimaryMap<SignatureId, Signature>,
    signature_ids: FxHashMap<Signature, SignatureId>,
    pub(crate) records: PrimaryMap<RecordId, Record>,
    pub(crate) enum_names: PrimaryMap<EnumId, String>,
}

impl Types {
    pub(crate) fn with_usual_capacity() -> Types {
        const USUAL_DERIVED: usize = 14;
        let ids = FxHashMap::with_capacity_and_hasher(USUAL_DERIVED, Default::default());
        Types { derived: Vec::with_capacity(USUAL_DERIVED), ids, ..Types::default() }
    }

    /// How a value of this type is held.
    pub fn repr(&self, ty: TypeId) -> Repr {
        match self[ty] {
            Type::Error | Type::Void | Type::Function(_) => Repr::Void,
            Type::Bool => Repr::Bool,
            Type::Int(kind) | Type::Enum(_, kind) => Repr::Int(kind),
            Type::Float(kind) => Repr::Float(kind),
            Type::Null | Type::Pointer(_) | Type::Reference(_) | Type::RvalueReference(_) => Repr::Pointer,
            Type::Array(..) | Type::Record(_) => Repr::Aggregate,
        }
    }

    /// The size in bytes; `None` if the type is incomplete, of variable length or absurdly large.
    pub fn size(&self, ty: TypeId) -> Option<u64> {
        let (mut ty, mut count) = (ty, 1u64);
        while let Type::Array(element, Length::Fixed(length)) = self[ty] {
            (ty, count) = (element, count.checked_mul(length)?);
        }
        count.checked_mul(match self[ty] {
            Type::Error | Type::Void | Type::Function(_) | Type::Array(..) => return None,
            Type::Record(record) => self[record].layout?.size,
            _ => self.align(ty).into(),
        })
    }

    /// The alignment in bytes; 1 for an incomplete type.
    pub fn align(&self, ty: TypeId) -> u32 {
        match self[self.innermost(ty)] {
            Type::Error | Type::Void | Type::Function(_) | Type::Bool | Type::Array(..) => 1,
            Type::Int(kind) | Type::Enum(_, kind) => kind.bits() / 8,
            Type::Float(kind) => kind.bits() / 8,
            Type::Null | Type::Pointer(_) | Type::Reference(_) | Type::RvalueReference(_) => 8,
            Type::Record(record) => self[record].layout.map_or(1, |layout| layout.align),
        }
    }

    /// The type with all of its array dimensions taken off.
    pub fn innermost(&self, mut ty: TypeId) -> TypeId {
        while let Some((element, _)) = self.array(ty) {
            ty = element;
        }
        ty
    }

    /// What a pointer or a reference points to.
    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty] {
            Type::Pointer(to) | Type::Reference(to) | Type::RvalueReference(to) => Some(to),
            _ => None,
        }
    }

    /// An array's element type, qualifiers included, and its length.
    pub fn array(&self, ty: TypeId) -> Option<(TypeId, Length)> {
        match self[ty] {
            Type::Array(element, length) => Some((element.with(ty.qualifiers()), length)),
            _ => None,
        }
    }

    /// The signature of a function, or of a pointer to one.
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match self[self.pointee(ty).unwrap_or(ty)] {
            Type::Function(signature) => Some(&self[signature]),
            _ => None,
        }
    }

    pub(crate) fn intern(&mut self, ty: Type) -> TypeId {
        *self.ids.entry(ty).or_insert_with(|| {
            self.derived.push(ty);
            TypeId(((PRIMITIVES.len() + self.derived.len() - 1) as u32) << Qualifiers::BITS)
        })
    }

    pub(crate) fn pointer_to(&mut self, ty: TypeId) -> TypeId {
        if ty.is_error() { TypeId::ERROR } else { self.intern(Type::Pointer(ty)) }
    }

    pub(crate) fn array_of(&mut self, element: TypeId, length: Length) -> TypeId {
        if element.is_error() {
            return TypeId::ERROR;
        }
        self.intern(Type::Array(element.unqualified(), length)).with(element.qualifiers())
    }

    pub(crate) fn function(&mut self, signature: Signature) -> TypeId {
        let entry = self.signature_ids.entry(signature);
        let id = *entry.or_insert_with_key(|signature| self.signatures.push(signature.clone()));
        self.intern(Type::Function(id))
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;
    fn index(&self, ty: TypeId) -> &Type {
        PRIMITIVES.get(ty.index()).unwrap_or_else(|| &self.derived[ty.index() - PRIMITIVES.len()])
    }
}

impl std::ops::Index<RecordId> for Types {
    type Output = Record;
    fn index(&self, record: RecordId) -> &Record {
        &self.records[record]
    }
}

impl std::ops::Index<SignatureId> for Types {
    type Output = Signature;
    fn index(&self, signature: SignatureId) -> &Signature {
        &self.signatures[signature]
    }
}
