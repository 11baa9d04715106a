//! Expressions, names and initialisers.

use kc_diagnostics::Span;

use super::*;
use crate::Symbol;

/// An identifier where it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ident {
    /// Its spelling.
    pub name: Symbol,
    /// Where.
    pub span: Span,
}

/// One part of a [`Path`].
///
/// Special members have the names that they are spelled with, without spaces: `operator+=`, `operator()`,
/// `operator[]`. See also [`Symbol::CONSTRUCTOR`], [`Symbol::DESTRUCTOR`] and [`Symbol::CONVERSION`].
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    /// The name.
    pub ident: Ident,
    /// `<…>`, which may be empty.
    pub args: Option<List<TemplateArg>>,
}

/// A name that may be qualified: `x`, `std::numeric_limits<T>::max`. In C it has one segment.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// Never empty. A leading `::` is a first segment named [`Symbol::EMPTY`].
    pub segments: List<Segment>,
}

/// An argument of a template.
///
/// A bare name that the parser cannot classify, such as `T::value`, comes as an expression: take
/// [`ExprKind::Name`] or [`ExprKind::Path`] as a type where the parameter wants one.
#[derive(Clone, Copy, Debug)]
pub enum TemplateArg {
    /// A type, or the name of a class template.
    Type(TypeId),
    /// A constant.
    Expr(ExprId),
}

/// An expression. Parentheses leave no node, but are part of the span.
#[derive(Clone, Copy, Debug)]
pub struct Expr {
    /// What it is.
    pub kind: ExprKind,
    /// Where.
    pub span: Span,
}

/// The forms of expression.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum ExprKind {
    /// Something that did not parse and has been reported.
    Error,
    /// An integer constant, with the type that C11 6.4.4.1 gives it on LP64.
    Int { value: u64, ty: Primitive },
    /// A floating constant, already rounded to `ty`.
    Float { value: f64, ty: Primitive },
    /// A character constant; a plain one has been sign-extended from `char`.
    Char { value: i64, encoding: Encoding },
    /// Adjacent string literals, joined and decoded, without the closing zero.
    String { units: List<u32>, encoding: Encoding },
    /// `true` or `false` in C++.
    Bool(bool),
    /// `nullptr`.
    Nullptr,
    /// `this`.
    This,
    /// A plain identifier, `__func__` included.
    Name(Symbol),
    /// A name with a qualifier or template arguments.
    Path(Path),
    /// A prefix or postfix operator.
    Unary { op: UnaryOp, operand: ExprId },
    /// An infix operator, the logical ones and the comma included.
    Binary { op: BinaryOp, lhs: ExprId, rhs: ExprId },
    /// `lhs = rhs` or `lhs op= rhs`. In C++ `rhs` may be an [`InitList`](Self::InitList).
    Assign { op: Option<BinaryOp>, lhs: ExprId, rhs: ExprId },
    /// `condition ? then : otherwise`; GNU C may leave `then` out.
    Conditional { condition: ExprId, then: Option<ExprId>, otherwise: ExprId },
    /// `callee(args)`. The callee may name a type that the parser could not classify, as in `T::type(x)`.
    Call { callee: ExprId, args: List<ExprId> },
    /// `base[index]`.
    Index { base: ExprId, index: ExprId },
    /// `base.member` or `base->member`; in C++ the member may be qualified or have template arguments.
    Member { base: ExprId, arrow: bool, member: Path },
    /// `(ty)operand` or a named cast.
    Cast { style: CastStyle, ty: TypeId, operand: ExprId },
    /// C++'s `ty(args)`.
    Construct { ty: TypeId, args: List<ExprId> },
    /// `(ty){…}`, and C++'s `ty{…}`; `init` is an [`InitList`](Self::InitList).
    CompoundLiteral { ty: TypeId, init: ExprId },
    /// `{…}`: an initialiser, and in C++ also an argument or a returned value.
    InitList(List<InitItem>),
    /// `sizeof operand`.
    SizeofExpr(ExprId),
    /// `sizeof(ty)`.
    SizeofType(TypeId),
    /// `_Alignof(ty)`; GNU's `__alignof__(expression)` comes as the alignment of its `typeof`.
    Alignof(TypeId),
    /// `__builtin_offsetof(ty, a.b[2])`.
    Offsetof { ty: TypeId, member: List<Designator> },
    /// `__builtin_types_compatible_p(a, b)`.
    TypesCompatible(TypeId, TypeId),
    /// `_Generic(control, associations)`.
    Generic { control: ExprId, associations: List<Association> },
    /// GNU's `({ … })`.
    Statements(List<StmtId>),
    /// `[captures](params) { … }`.
    Lambda(LambdaId),
    /// `operand...`, in a list of arguments.
    PackExpansion(ExprId),
    /// `(left op ... op right)`, where one side may be missing.
    Fold { op: BinaryOp, left: Option<ExprId>, right: Option<ExprId> },
    /// `sizeof...(pack)`.
    SizeofPack(Symbol),
    /// A construct that parses but that kc does not compile; an error only if it is checked.
    Unsupported(Unsupported),
}

/// Constructs that the parser steps over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unsupported {
    /// `asm(…)` with at least one instruction.
    InlineAssembly,
    /// `kernel<<<…>>>(…)`.
    KernelLaunch,
    /// `new` or `delete`.
    Allocation,
    /// `throw` or `try`.
    Exceptions,
    /// `&&label` or `goto *p`.
    ComputedGoto,
    /// `_Complex`, or an imaginary constant.
    Complex,
    /// `__int128` and `_Float128`.
    WideNumber,
}

impl Unsupported {
    /// What to call it in "… is not supported".
    pub fn describe(self) -> &'static str {
        match self {
            Unsupported::InlineAssembly => "inline assembly or PTX (`asm`)",
            Unsupported::KernelLaunch => "launching a kernel from device code (dynamic parallelism)",
            Unsupported::Allocation => "allocation with `new` and `delete`",
            Unsupported::Exceptions => "exception handling",
            Unsupported::ComputedGoto => "computed `goto`",
            Unsupported::Complex => "complex arithmetic",
            Unsupported::WideNumber => "128-bit arithmetic",
        }
    }
}

/// The prefix of a character constant or string literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// None, or `u8`: `char`.
    Plain,
    /// `u`: `unsigned short`.
    Utf16,
    /// `U`: `unsigned`.
    Utf32,
    /// `L`: `int`.
    Wide,
}

/// How a cast was spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastStyle {
    /// `(T)x`.
    C,
    /// `static_cast`.
    Static,
    /// `reinterpret_cast`.
    Reinterpret,
    /// `const_cast`.
    Const,
}

macro_rules! operators {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)*
        }

        impl $name {
            /// How the operator is written.
            pub fn spelling(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }
        }
    };
}

operators! {
    /// An operator with one operand.
    UnaryOp {
        Plus = "+", Negate = "-", Not = "!", Complement = "~", Deref = "*", AddressOf = "&",
        PreIncrement = "++", PreDecrement = "--", PostIncrement = "++", PostDecrement = "--",
    }
}

operators! {
    /// An operator with two operands.
    BinaryOp {
        Mul = "*", Div = "/", Rem = "%", Add = "+", Sub = "-", Shl = "<<", Shr = ">>",
        Lt = "<", Gt = ">", Le = "<=", Ge = ">=", Eq = "==", Ne = "!=",
        BitAnd = "&", BitXor = "^", BitOr = "|", And = "&&", Or = "||", Comma = ",",
    }
}

/// One element of a braced list.
#[derive(Clone, Copy, Debug)]
pub struct InitItem {
    /// `.a[2] =`, or none.
    pub designators: List<Designator>,
    /// An expression or a nested [`ExprKind::InitList`].
    pub value: ExprId,
}

/// One step into an aggregate.
#[derive(Clone, Copy, Debug)]
pub enum Designator {
    /// `.name`.
    Field(Ident),
    /// `[index]`.
    Index(ExprId),
    /// GNU's `[first ... last]`.
    Range(ExprId, ExprId),
}

/// One arm of `_Generic`.
#[derive(Clone, Copy, Debug)]
pub struct Association {
    /// `None` is `default`.
    pub ty: Option<TypeId>,
    /// The result.
    pub value: ExprId,
}

/// The parts of a lambda expression.
#[derive(Clone, Copy, Debug)]
pub struct Lambda {
    /// `[=]` or `[&]`.
    pub default_capture: Option<CaptureMode>,
    /// The captures that are named; `this` is [`Symbol::THIS`].
    pub captures: List<Capture>,
    /// A [`TypeKind::Function`] whose result is [`TypeKind::Auto`] unless stated, and `const` unless `mutable`.
    pub ty: TypeId,
    /// A block.
    pub body: StmtId,
}

/// How a lambda holds a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    /// As a copy.
    Value,
    /// By reference.
    Reference,
}

/// `x`, `&x` or `x = init` in a lambda's brackets.
#[derive(Clone, Copy, Debug)]
pub struct Capture {
    /// The variable.
    pub ident: Ident,
    /// How it is held.
    pub mode: CaptureMode,
    /// Its value, when it is a new variable.
    pub init: Option<ExprId>,
}
