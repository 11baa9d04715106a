//! Floats, integers of the same width, and masks, whose operators emit instructions.
//!
//! Every operation rounds as written; only [`Float::mul_add`] leaves the device a choice.

use std::ops;

use kc_ir::{Opcode, Value};

use crate::emitter::{Emitter, Table};

/// Something that can stand as a `T`: a `T` itself, or a literal.
pub trait Operand<'e, T> {
    fn in_emitter(self, emitter: &'e Emitter<'e>) -> T;
}

impl<'e> Operand<'e, Float<'e>> for f64 {
    fn in_emitter(self, emitter: &'e Emitter<'e>) -> Float<'e> {
        emitter.float(self)
    }
}

impl<'e> Operand<'e, Int<'e>> for i64 {
    fn in_emitter(self, emitter: &'e Emitter<'e>) -> Int<'e> {
        emitter.int(self)
    }
}

macro_rules! value_type {
    (
        $(#[$doc:meta])* $name:ident
        operators { $($operator:ident $method:ident $operator_op:ident),* }
        binary { $($binary:ident $binary_op:ident -> $result:ident),* }
        unary { $($unary:ident $unary_op:ident),* }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<'e> {
            pub emitter: &'e Emitter<'e>,
            value: Value,
        }

        impl<'e> $name<'e> {
            pub fn new(emitter: &'e Emitter<'e>, value: Value) -> Self {
                $name { emitter, value }
            }

            pub fn value(self) -> Value {
                self.value
            }

            fn with(self, op: Opcode, other: impl Operand<'e, Self>) -> Value {
                self.emitter.op(op, &[self.value, other.in_emitter(self.emitter).value])
            }

            $(pub fn $binary(self, other: impl Operand<'e, Self>) -> $result<'e> {
                $result::new(self.emitter, self.with(Opcode::$binary_op, other))
            })*

            $(pub fn $unary(self) -> Self {
                Self::new(self.emitter, self.emitter.op(Opcode::$unary_op, &[self.value]))
            })*
        }

        impl<'e> Operand<'e, $name<'e>> for $name<'e> {
            fn in_emitter(self, _: &'e Emitter<'e>) -> Self {
                self
            }
        }

        $(impl<'e, T: Operand<'e, $name<'e>>> ops::$operator<T> for $name<'e> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self::new(self.emitter, self.with(Opcode::$operator_op, other))
            }
        })*
    };
}

value_type! {
    /// A float in each lane.
    Float
    operators { Add add FAdd, Sub sub FSub, Mul mul FMul, Div div FDiv }
    binary { equals FEq -> Mask, differs FNe -> Mask, below FLt -> Mask, at_most FLe -> Mask, with_sign_of CopySign -> Float }
    unary { abs FAbs, sqrt Sqrt, trunc Trunc, rint Rint }
}

value_type! {
    /// An integer as wide as the float. `>>` keeps the sign.
    Int
    operators { Add add Add, Sub sub Sub, Mul mul Mul, BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr AShr }
    binary {
        equals Eq -> Mask, differs Ne -> Mask, below SLt -> Mask, unsigned_below ULt -> Mask,
        min SMin -> Int, max SMax -> Int, unsigned_min UMin -> Int, unsigned_shr LShr -> Int, mul_high UMulHigh -> Int
    }
    unary { abs Abs, leading_zeros Clz }
}

value_type! {
    /// A truth value in each lane.
    Mask
    operators { BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor }
    binary {}
    unary {}
}

macro_rules! literal_on_the_left {
    ($($literal:ident $name:ident $operator:ident $method:ident),*) => {
        $(impl<'e> ops::$operator<$name<'e>> for $literal {
            type Output = $name<'e>;

            fn $method(self, other: $name<'e>) -> $name<'e> {
                ops::$operator::$method(self.in_emitter(other.emitter), other)
            }
        })*
    };
}

literal_on_the_left!(f64 Float Sub sub, f64 Float Div div, i64 Int Sub sub);

impl ops::Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Float::new(self.emitter, self.emitter.op(Opcode::FNeg, &[self.value]))
    }
}

impl ops::Not for Mask<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Mask::new(self.emitter, self.emitter.op(Opcode::Not, &[self.value]))
    }
}

impl<'e> Mask<'e> {
    /// `then` where the mask holds, and `otherwise` elsewhere.
    pub fn pick(
        self,
        then: impl Operand<'e, Float<'e>>,
        otherwise: impl Operand<'e, Float<'e>>,
    ) -> Float<'e> {
        let args =
            [self.value, then.in_emitter(self.emitter).value, otherwise.in_emitter(self.emitter).value];
        Float::new(self.emitter, self.emitter.op(Opcode::Select, &args))
    }

    /// [`pick`](Self::pick) for integers.
    pub fn pick_int(self, then: impl Operand<'e, Int<'e>>, otherwise: impl Operand<'e, Int<'e>>) -> Int<'e> {
        let args =
            [self.value, then.in_emitter(self.emitter).value, otherwise.in_emitter(self.emitter).value];
        Int::new(self.emitter, self.emitter.op(Opcode::Select, &args))
    }

    /// 1 or 0.
    pub fn to_int(self) -> Int<'e> {
        self.pick_int(1, 0)
    }
}

impl<'e> Int<'e> {
    /// The float with these bits.
    pub fn as_float(self) -> Float<'e> {
        Float::new(self.emitter, self.emitter.convert(Opcode::Bitcast, self.emitter.ty, self.value))
    }

    /// The nearest float.
    pub fn to_float(self) -> Float<'e> {
        Float::new(self.emitter, self.emitter.convert(Opcode::SToF, self.emitter.ty, self.value))
    }

    pub fn has_bit(self, bit: i64) -> Mask<'e> {
        (self & (1 << bit)).differs(0)
    }
}

impl<'e> Float<'e> {
    pub fn bits(self) -> Int<'e> {
        Int::new(self.emitter, self.emitter.convert(Opcode::Bitcast, self.emitter.int_type(), self.value))
    }

    pub fn above(self, other: impl Operand<'e, Self>) -> Mask<'e> {
        other.in_emitter(self.emitter).below(self)
    }

    pub fn is_nan(self) -> Mask<'e> {
        self.differs(self)
    }

    pub fn is_finite(self) -> Mask<'e> {
        self.abs().below(f64::INFINITY)
    }

    /// Whether the sign bit is set, as it is for -0.
    pub fn is_negative(self) -> Mask<'e> {
        self.bits().below(0)
    }

    /// No more than `limit`; NaN stays.
    pub fn capped(self, limit: f64) -> Self {
        self.above(limit).pick(limit, self)
    }

    /// From `low` to `high`; NaN stays.
    pub fn clamped(self, low: f64, high: f64) -> Self {
        self.below(low).pick(low, self.capped(high))
    }

    /// `self * factor + addend`, rounded once or twice.
    pub fn mul_add(self, factor: impl Operand<'e, Self>, addend: impl Operand<'e, Self>) -> Self {
        let args = [self.value, factor.in_emitter(self.emitter).value, addend.in_emitter(self.emitter).value];
        Float::new(self.emitter, self.emitter.mul_add(args))
    }

    /// A table's polynomial at this point, by Horner's rule.
    pub fn polynomial(self, table: &Table) -> Self {
        let coefficients = self.emitter.floats(table).into_iter().rev();
        coefficients.reduce(|sum, next| sum.mul_add(self, next)).expect("a polynomial has a coefficient")
    }

    /// `x³ P(x²)`: all of an odd function but its first term.
    pub fn odd_tail(self, table: &Table) -> Self {
        let square = self * self;
        self * square * square.polynomial(table)
    }

    /// `x + x³ P(x²)`.
    pub fn odd_series(self, table: &Table) -> Self {
        let square = self * self;
        (square * square.polynomial(table)).mul_add(self, self)
    }
}
