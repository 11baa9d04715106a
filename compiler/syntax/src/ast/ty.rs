//! Types as they are written.

use bitflags::bitflags;
use kc_diagnostics::Span;

use super::*;

/// A type with its qualifiers.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    /// What it is.
    pub kind: TypeKind,
    /// For an array, those inside the brackets; for a function, those after the parameters.
    pub qualifiers: Qualifiers,
    /// The specifiers, or the part of the declarator that derives this type.
    pub span: Span,
}

bitflags! {
    /// Type qualifiers.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Qualifiers: u8 {
        /// `const`.
        const CONST = 1;
        /// `volatile`.
        const VOLATILE = 2;
        /// `restrict`.
        const RESTRICT = 4;
        /// `_Atomic`, in either form.
        const ATOMIC = 8;
    }
}

/// The forms of type.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum TypeKind {
    /// Something that did not parse and has been reported.
    Error,
    /// A type made of keywords.
    Primitive(Primitive),
    /// A typedef, class, template parameter or template instance.
    Named(Path),
    /// `struct`, `union` or `class`. The declarators of one declaration share it: define it once.
    Record(RecordId),
    /// `enum`, shared in the same way.
    Enum(EnumId),
    /// `typeof(expression)`; `typeof(type)` is just that type.
    Typeof(ExprId),
    /// `decltype(expression)`.
    Decltype(ExprId),
    /// C++'s `auto`, or `__auto_type`.
    Auto,
    /// `T *`.
    Pointer(TypeId),
    /// `T &` or `T &&`.
    Reference { to: TypeId, rvalue: bool },
    /// `element[len]`; `[]` and `[*]` have no length.
    Array { element: TypeId, len: Option<ExprId> },
    /// `result(params)`. `(void)` has no parameters. C's `()` has no `prototype`, and neither has an old-style
    /// definition, whose parameters have the types that it declares for them.
    Function { result: TypeId, params: List<Param>, variadic: bool, prototype: bool },
    /// `T...`, as a template argument or a parameter's type.
    PackExpansion(TypeId),
    /// A type that kc does not compile; an error only if it is needed.
    Unsupported(Unsupported),
}

/// The types that keywords spell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "C's own names")]
pub enum Primitive {
    Void,
    Bool,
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
    Float16,
    Float,
    Double,
    LongDouble,
}

/// A function's parameter.
#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its name, if it has one.
    pub ident: Option<Ident>,
    /// As written: arrays and functions have not decayed.
    pub ty: TypeId,
    /// C++'s default argument.
    pub default: Option<ExprId>,
    /// The whole parameter.
    pub span: Span,
}

/// The keyword of a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// `struct` or `class`; access control is not kept.
    Struct,
    /// `union`.
    Union,
}

/// A mention or definition of a `struct`, `union` or `class`.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    /// Which.
    pub kind: RecordKind,
    /// The tag; that of a specialisation has template arguments.
    pub name: Option<Path>,
    /// Base classes.
    pub bases: List<TypeId>,
    /// `None` without braces.
    pub members: Option<List<DeclId>>,
    /// From before and after the braces, and from `#pragma pack`.
    pub attributes: List<Attribute>,
    /// The keyword and the tag.
    pub span: Span,
}

/// A mention or definition of an `enum`.
#[derive(Clone, Copy, Debug)]
pub struct Enum {
    /// The tag.
    pub name: Option<Path>,
    /// `enum class`.
    pub scoped: bool,
    /// `: type`.
    pub underlying: Option<TypeId>,
    /// `None` without braces.
    pub enumerators: Option<List<Enumerator>>,
    /// From before and after the braces.
    pub attributes: List<Attribute>,
    /// The keyword and the tag.
    pub span: Span,
}

/// One constant of an `enum`.
#[derive(Clone, Copy, Debug)]
pub struct Enumerator {
    /// Its name.
    pub ident: Ident,
    /// `= value`.
    pub value: Option<ExprId>,
}

/// The attributes that change meaning, however they were spelled. The parser drops the others.
#[derive(Clone, Copy, Debug)]
pub enum Attribute {
    /// `_Alignas`, `alignas`, `aligned` or `__align__`. A type operand comes as its [`ExprKind::Alignof`].
    Aligned(ExprId),
    /// `packed`.
    Packed,
    /// `#pragma pack(N)` was in force: no member is aligned beyond N bytes.
    MaxFieldAlign(u32),
    /// `__launch_bounds__`'s first argument.
    LaunchBounds(ExprId),
    /// `asm("name")` after a declarator: the name that the linker sees.
    LinkName(crate::Symbol),
    /// One that changes meaning and that kc does not implement, such as `vector_size` or `cleanup`.
    Unsupported(Ident),
}
