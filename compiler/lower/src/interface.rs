//! What a caller must know of the entries and variables: their C types, which the IR forgets.

use kc_diagnostics::Span;
use kc_ir::{FuncId, GlobalId, Type};

/// How to call a program.
#[derive(Clone, Debug, Default)]
pub struct Interface {
    /// In the order that they were asked for, or else defined.
    pub entries: Vec<Entry>,
    /// The globals that a caller may set.
    pub variables: Vec<Variable>,
}

/// A function or kernel that can be started from outside.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As a person would write it: `dot`, `scale<float,4>`.
    pub name: String,
    /// Its code. A `__global__` function is a [`Grid`](kc_ir::FunctionKind::Grid).
    pub function: FuncId,
    /// Its name in the source.
    pub span: Span,
    /// One for each parameter of the IR function.
    ///
    /// A struct that a kernel takes by value is spread into its fields, named like `m.width`. One that a C
    /// function takes is a pointer to one element, and one that it returns is a first parameter named `return`.
    pub parameters: Vec<Parameter>,
    /// `None` for `void` and for structs.
    pub result: Option<Number>,
    /// The most threads of a block, from `__launch_bounds__`.
    pub max_threads: Option<u32>,
}

/// One value that an entry takes.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name, or `arg3` if the third has none.
    pub name: String,
    /// Its name in the source.
    pub span: Span,
    /// What it holds.
    pub kind: ParameterKind,
    /// Which of the source's parameters it comes from.
    pub position: usize,
    /// For a field of a struct that was spread, its offset there.
    pub offset: u64,
}

/// What a parameter holds.
#[derive(Clone, Debug, PartialEq)]
pub enum ParameterKind {
    /// A number.
    Scalar(Number),
    /// The address of an array.
    Pointer(Array),
}

/// A global variable with external linkage.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name in the source.
    pub name: String,
    /// Its memory.
    pub global: GlobalId,
    /// Its type. A scalar has no extents.
    pub shape: Array,
}

/// Elements in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The one type of all the numbers in an element: `F32` for `float`, `float4` and `struct { float x[3]; }`.
    /// `None` for `void`, pointers, and structs of mixed types or with padding.
    pub number: Option<Number>,
    /// The size of an element; 0 if it is incomplete. It holds `element_bytes / number.bytes()` numbers.
    pub element_bytes: u64,
    /// Whether the elements are `const`.
    pub is_const: bool,
    /// Outermost first: `float a[h][2 * w]` has two, and `float *a` has one that is unknown.
    pub extents: Vec<Extent>,
}

/// The length of one axis of an array.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// Not stated, or too intricate to describe.
    Unknown,
    /// A constant.
    Constant(i64),
    /// The value of one of [`Entry::parameters`].
    Parameter(usize),
    /// Arithmetic on two others.
    Binary(ExtentOp, Box<Extent>, Box<Extent>),
}

/// The arithmetic of an [`Extent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "C's own operators")]
pub enum ExtentOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
}

impl Extent {
    /// Its value, if `parameter` gives all those that it needs and the arithmetic does not overflow.
    pub fn evaluate(&self, parameter: &impl Fn(usize) -> Option<i64>) -> Option<i64> {
        match self {
            Extent::Unknown => None,
            Extent::Constant(value) => Some(*value),
            Extent::Parameter(index) => parameter(*index),
            Extent::Binary(op, a, b) => {
                let (a, b) = (a.evaluate(parameter)?, b.evaluate(parameter)?);
                match op {
                    ExtentOp::Add => a.checked_add(b),
                    ExtentOp::Subtract => a.checked_sub(b),
                    ExtentOp::Multiply => a.checked_mul(b),
                    ExtentOp::Divide => a.checked_div(b),
                    ExtentOp::Remainder => a.checked_rem(b),
                    ExtentOp::ShiftLeft => a.checked_mul(2i64.checked_pow(b.try_into().ok()?)?),
                    ExtentOp::ShiftRight => a.checked_shr(b.try_into().ok()?),
                }
            }
        }
    }
}

/// C's arithmetic types, by how they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "Rust's own names")]
pub enum Number {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Number {
    /// The IR's type for it in memory, as a parameter and as a result. A `Bool` is an `i8` that is 0 or 1.
    pub fn ir_type(self) -> Type {
        match self {
            Number::Bool | Number::I8 | Number::U8 => Type::I8,
            Number::I16 | Number::U16 => Type::I16,
            Number::I32 | Number::U32 => Type::I32,
            Number::I64 | Number::U64 => Type::I64,
            Number::F16 => Type::F16,
            Number::F32 => Type::F32,
            Number::F64 => Type::F64,
        }
    }

    /// Its size.
    pub fn bytes(self) -> u32 {
        self.ir_type().bytes()
    }

    /// Whether it is an integer that may be negative.
    pub fn is_signed(self) -> bool {
        matches!(self, Number::I8 | Number::I16 | Number::I32 | Number::I64)
    }
}
