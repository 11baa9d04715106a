//! The checked tree: what a program means, with nothing left implicit and nothing left of C++.
//!
//! * Every conversion is an [`ExprKind::Convert`], and every read an [`ExprKind::Load`].
//! * References are pointers. Methods, operators, constructors and lambdas are plain functions
//!   whose first parameter is `this`.
//! * Initialisers are [`ExprKind::Zero`] and assignments to [`ExprKind::Field`]s; static ones are
//!   bytes and relocations.
//! * The length of a variable-length array is a hidden local, assigned where C evaluates it.
//!
//! An expression is a *place* or a *value*. The places are `Local`, `Global`, `Deref`, `Field`,
//! `BitField`, and **every expression of array or record type**: such a `Call` is a fresh temporary,
//! an `Assign` is its target, and a `Conditional` or `Sequence` is the place that it ends in.
//! Whatever consumes an aggregate (`Assign`, an argument, `Return`) copies it.
//!
//! Operands are evaluated in the order of their fields. A side-effect-free expression may have
//! several parents, and is evaluated anew for each.

use cranelift_entity::{EntityList, ListPool, PrimaryMap};
use kc_diagnostics::Span;
use kc_syntax::Symbol;

use crate::types::{BitRange, TypeId, Types};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name);
    )*};
}
pub(crate) use ids;

ids! {
    /// An index into [`Program::functions`].
    FunctionId;
    /// An index into [`Program::globals`].
    GlobalId;
    /// An index into [`Program::locals`]. Each local belongs to one function.
    LocalId;
    /// An index into [`Program::exprs`].
    ExprId;
    /// An index into [`Program::stmts`].
    StmtId;
    /// A jump target. Each function numbers its own from zero.
    LabelId;
}

/// A list of expressions; see [`Program::list`].
pub type ExprList = EntityList<ExprId>;

/// Everything that the entries reach, and perhaps a little more: lower from the entries outwards.
#[derive(Debug, Default)]
pub struct Program {
    /// The functions that were asked for.
    pub entries: Vec<FunctionId>,
    /// The non-static variables that a C file defines, if [`Options::exports_globals`](crate::Options) asks.
    pub exported_globals: Vec<GlobalId>,
    /// Every type, with its layout.
    pub types: Types,
    /// Functions, defined or not.
    pub functions: PrimaryMap<FunctionId, Function>,
    /// Objects that outlive a call, string literals and `__shared__` variables included.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The parameters, variables and temporaries of all functions.
    pub locals: PrimaryMap<LocalId, Local>,
    /// The expressions of all functions.
    pub exprs: PrimaryMap<ExprId, Expr>,
    /// The statements of all functions.
    pub stmts: PrimaryMap<StmtId, Stmt>,
    pub(crate) lists: ListPool<ExprId>,
}

impl Program {
    /// An empty one with room for a small kernel.
    pub(crate) fn with_usual_capacity() -> Program {
        Program {
            types: Types::with_usual_capacity(),
            locals: PrimaryMap::with_capacity(32),
            exprs: PrimaryMap::with_capacity(160),
            stmts: PrimaryMap::with_capacity(32),
            ..Program::default()
        }
    }

    /// The elements of a list.
    pub fn list<'a>(&'a self, list: &'a ExprList) -> &'a [ExprId] {
        list.as_slice(&self.lists)
    }
}

/// A function.
#[derive(Clone, Debug)]
pub struct Function {
    /// As a person would write it: `dot`, `Complex::norm`, `scale<float,4>`. Overloads share one.
    pub name: String,
    /// Its bare identifier, or its `asm` label: what names it when it has no body.
    pub link_name: Symbol,
    /// Its name in the source.
    pub span: Span,
    /// A [`Type::Function`](crate::Type::Function), with `this` among its parameters.
    pub ty: TypeId,
    /// Whether it is `__global__`.
    pub is_kernel: bool,
    /// Whether other files can name it.
    pub is_public: bool,
    /// Whether it comes from kc's own library.
    pub is_built_in: bool,
    /// The most threads of a block, from `__launch_bounds__`.
    pub max_threads: Option<u32>,
    /// `None` for a function that is defined elsewhere.
    pub body: Option<Body>,
}

/// What a function does.
#[derive(Clone, Debug)]
pub struct Body {
    /// One for each parameter of the function's type.
    pub parameters: Vec<Parameter>,
    /// Assignments that give the parameters' hidden lengths their values. They run first.
    pub prologue: Vec<ExprId>,
    /// Control may fall off its end; the result is then unspecified (`main` ends in `return 0`).
    pub block: StmtId,
    /// How many [`LabelId`]s it uses.
    pub label_count: u32,
    /// About how many expressions it has.
    pub size: usize,
}

/// A parameter of a defined function.
#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// Holds the argument.
    pub local: LocalId,
    /// The type before arrays decay: `float a[h][w]` has both of its lengths here.
    pub declared: TypeId,
    /// Whether it is a `restrict` pointer.
    pub is_restrict: bool,
}

/// A parameter, variable or temporary.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// `None` for one that the compiler made up.
    pub name: Option<Symbol>,
    /// Its name in the source.
    pub span: Span,
    /// A reference type here is a pointer.
    pub ty: TypeId,
    /// At least its type's alignment.
    pub align: u32,
    /// Whether it is the operand of an `AddressOf` or a `Field`. A scalar that is not needs no memory.
    pub is_addressed: bool,
    /// For the hidden length of a variable-length array, the `long` that it is assigned.
    pub length: Option<ExprId>,
}

/// An object that outlives a call.
#[derive(Clone, Debug)]
pub struct Global {
    /// Not unique, unless the global is public.
    pub name: String,
    /// Its name in the source.
    pub span: Span,
    /// Of unknown length only if the object is `External` or `DynamicShared`.
    pub ty: TypeId,
    /// At least its type's alignment.
    pub align: u32,
    /// Where it lives.
    pub storage: Storage,
    /// Whether the program never writes it. (The host may still set a `Constant`.)
    pub is_read_only: bool,
    /// Whether other files, or the command line, can name it.
    pub is_public: bool,
    /// Its first bytes; the rest are zero. A flexible array member makes this longer than the type.
    pub bytes: Vec<u8>,
    /// The pointers among those bytes, in order of offset.
    pub relocations: Vec<Relocation>,
}

/// Where a [`Global`] lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// An ordinary static object, or a `__device__` variable.
    Static,
    /// Declared here and defined in another file.
    External,
    /// `__constant__`.
    Constant,
    /// `__shared__`: one for each block, uninitialised.
    Shared,
    /// `extern __shared__`: all such globals are the same memory, sized at the launch.
    DynamicShared,
}

/// An address inside a global's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where its eight bytes go.
    pub offset: u64,
    /// What it points into.
    pub target: Address,
    /// How many bytes past the start of the target.
    pub addend: i64,
}

/// Something whose address is known before the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// An object.
    Global(GlobalId),
    /// Code.
    Function(FunctionId),
}

/// A statement.
#[derive(Clone, Debug)]
pub enum Stmt {
    /// Evaluates an expression and drops its result.
    Expr(ExprId),
    /// A named local's lifetime starts, with no value yet. A variable-length array is allocated, until
    /// its block ends. Temporaries are never declared, and a `Goto` may jump over a declaration.
    Declare(LocalId),
    /// Statements in order.
    Block(Box<[StmtId]>),
    /// Chooses by a `bool`.
    If {
        /// A `bool`.
        condition: ExprId,
        /// Runs when it is true.
        then: StmtId,
        /// Runs when it is false.
        otherwise: Option<StmtId>,
    },
    /// `for`, `while` or `do`.
    Loop(Box<Loop>),
    /// Jumps to a label inside its body.
    Switch(Box<Switch>),
    /// Marks a point. It holds no statement, so `case 1: case 2:` does not nest.
    Label(LabelId),
    /// Jumps to a label.
    Goto(LabelId),
    /// Leaves the innermost loop or switch.
    Break,
    /// Goes to the innermost loop's step.
    Continue,
    /// Leaves the function, with a value of its result type unless that is `void`.
    Return(Option<ExprId>, Span),
}

/// A loop. The first clause of a `for` is a statement before it.
#[derive(Clone, Debug)]
pub struct Loop {
    /// From the keyword to the end of the header; for `do`, the keyword.
    pub span: Span,
    /// A `bool`; `None` is always true.
    pub condition: Option<ExprId>,
    /// False for `do`.
    pub tests_first: bool,
    /// Evaluated after the body.
    pub step: Option<ExprId>,
    /// What repeats.
    pub body: StmtId,
    /// The `#pragma omp parallel for` that vouches for it.
    pub vouched: Option<Span>,
    /// The variables that the pragma makes private to an iteration.
    pub privatized: Vec<Symbol>,
    /// From `#pragma unroll`: the count, or `u32::MAX` for all iterations.
    pub unroll: Option<u32>,
}

/// A `switch`.
#[derive(Clone, Debug)]
pub struct Switch {
    /// An integer of 32 or 64 bits.
    pub value: ExprId,
    /// Distinct values, as in [`ExprKind::Int`], and where each goes. Ranges are spelled out.
    pub cases: Vec<(u64, LabelId)>,
    /// Where other values go; `None` is past the body.
    pub default: Option<LabelId>,
    /// Holds the labels, at any depth.
    pub body: StmtId,
}

/// An expression.
#[derive(Clone, Copy, Debug)]
pub struct Expr {
    /// What it does.
    pub kind: ExprKind,
    /// The type of its value, or of the object at its place (which may be `volatile`).
    pub ty: TypeId,
    /// Its source.
    pub span: Span,
}

const _: () = assert!(size_of::<Expr>() == 32);

/// What an expression does.
#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// An integer, `bool` or pointer constant, extended to 64 bits by its type's signedness.
    Int(u64),
    /// A floating constant that its type holds exactly.
    Float(f64),
    /// The address of a function.
    Function(FunctionId),

    /// The place of a local.
    Local(LocalId),
    /// The place of a global.
    Global(GlobalId),
    /// The place that a pointer points to.
    Deref(ExprId),
    /// The place so many bytes into another.
    Field(ExprId, u64),
    /// Some bits of a place, which is an unsigned integer; from a byte they may run on into the next ones.
    /// Reading extends them by the signedness of this expression's type.
    BitField(ExprId, BitRange),

    /// The value at a scalar place.
    Load(ExprId),
    /// A pointer to a place. An array decays in this way too.
    AddressOf(ExprId),
    /// A scalar as another scalar type, by C's rules (to `bool` is `!= 0`); or anything as `void`.
    Convert(ExprId),
    /// The operand has the type of the result.
    Unary(UnaryOp, ExprId),
    /// Both operands have the type of the result: an integer of 32 or 64 bits, or a float.
    Binary(BinaryOp, ExprId, ExprId),
    /// A `bool`, from two integers, floats or pointers of one type.
    Compare(CompareOp, ExprId, ExprId),
    /// `pointer + index * stride`.
    Offset {
        /// Has the type of the result.
        pointer: ExprId,
        /// A `long`.
        index: ExprId,
        /// A `long`: the size of an element, constant unless that is a variable-length array.
        stride: ExprId,
    },
    /// How many bytes the first pointer is past the second, as a `long`.
    Distance(ExprId, ExprId),
    /// `&&` of two `bool`s.
    And(ExprId, ExprId),
    /// `||` of two `bool`s.
    Or(ExprId, ExprId),
    /// `?:` by a `bool`. Both arms have the type of the result.
    Conditional(ExprId, ExprId, ExprId),
    /// Evaluates each in turn, and gives the last. An empty one is `void`.
    Sequence(ExprList),
    /// Runs a statement and then, in its scope, gives the expression: GNU's `({ … })`.
    Statement(StmtId, ExprId),

    /// Stores a value, or copies an aggregate, and gives what the place then holds.
    Assign {
        /// Where.
        place: ExprId,
        /// Has the type of the place.
        value: ExprId,
    },
    /// Reads a scalar place once, and stores a value computed from that: `+=`, `++` and their kin.
    Update {
        /// Where.
        place: ExprId,
        /// Has the type of the place. [`ExprKind::Current`] inside it is what was read.
        value: ExprId,
        /// Whether the result is what was read, rather than what the place then holds.
        gives_old: bool,
    },
    /// What the innermost [`ExprKind::Update`] around this value read.
    Current,
    /// Fills an aggregate place with zero bytes. It is `void`.
    Zero(ExprId),

    /// Calls through a pointer, which for a direct call is an [`ExprKind::Function`]. Arguments have
    /// the parameters' types; any extra ones are promoted.
    Call(ExprId, ExprList),
    /// Stands for a mistake that was reported. A program without errors has none.
    Error,
}

/// An operation on one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    /// `-`
    Negate,
    /// `~` of an integer, or `!` of a `bool`.
    Not,
}

/// An operation on two numbers. Signedness is that of their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// A comparison. Only `NotEqual` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum CompareOp {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}
