//! Single numbers of C's arithmetic types.

use std::fmt;

use half::f16;
use kc_lower::Number;
use kc_syntax::ast::ExprKind;

/// A number together with its C type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    number: Number,
    bits: u64,
}

impl Scalar {
    /// The number of this type that is stored as the low bits of `bits`.
    #[inline]
    pub fn from_bits(number: Number, bits: u64) -> Scalar {
        Scalar { number, bits: number.ir_type().truncate(bits) }
    }

    /// Its type.
    pub fn number(self) -> Number {
        self.number
    }

    /// How it is stored, zero-extended.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// Its value, unless it is a float.
    #[inline]
    pub fn as_integer(self) -> Option<i128> {
        let ty = self.number.ir_type();
        match (ty.is_float(), self.number.is_signed()) {
            (true, _) => None,
            (false, true) => Some(ty.sign_extend(self.bits).into()),
            (false, false) => Some(self.bits.into()),
        }
    }

    /// The nearest `f64`.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.as_integer() {
            Some(integer) => integer as f64,
            None => self.number.ir_type().float_value(self.bits),
        }
    }

    /// The same value in another type, if it fits. A float may be rounded, but not to infinity.
    #[inline(always)]
    pub fn convert(self, to: Number) -> Option<Scalar> {
        let (ty, value) = (to.ir_type(), self.as_f64());
        if to == self.number {
            return Some(self);
        }
        if ty.is_float() {
            let rounded = Scalar::from_bits(to, ty.float_bits(value));
            return (rounded.as_f64().is_finite() == value.is_finite()).then_some(rounded);
        }
        let whole = self.as_integer().or_else(|| (value.fract() == 0.0).then_some(value as i128))?;
        let narrowed = Scalar::from_bits(to, whole as u64);
        (narrowed.as_integer() == Some(whole) && (to != Number::Bool || whole <= 1)).then_some(narrowed)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_integer(), self.number) {
            (Some(integer), _) => write!(out, "{integer}"),
            (None, Number::F64) => fmt::Debug::fmt(&self.as_f64(), out),
            (None, _) => fmt::Debug::fmt(&(self.as_f64() as f32), out),
        }
    }
}

/// A Rust type that is stored as one of C's.
pub trait Element: bytemuck::Pod {
    /// The C type.
    const NUMBER: Number;
}

macro_rules! elements {
    ($($rust:ty: $number:ident),*) => {
        $(impl Element for $rust {
            const NUMBER: Number = Number::$number;
        })*
    };
}

elements!(i8: I8, u8: U8, i16: I16, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64, f16: F16, f32: F32, f64: F64);

impl<T: Element> From<T> for Scalar {
    fn from(value: T) -> Scalar {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Scalar::from_bits(T::NUMBER, u64::from_le_bytes(bytes))
    }
}

/// The value of an integer or floating literal of C.
pub fn parse_literal(text: &str) -> Option<Scalar> {
    match kc_syntax::parse_number(text)? {
        ExprKind::Int { value, .. } => Some(value.into()),
        ExprKind::Float { value, .. } => Some(value.into()),
        _ => None,
    }
}

/// How C spells a type.
pub fn c_name(number: Number) -> &'static str {
    match number {
        Number::Bool => "bool",
        Number::I8 => "int8_t",
        Number::U8 => "uint8_t",
        Number::I16 => "short",
        Number::U16 => "uint16_t",
        Number::I32 => "int",
        Number::U32 => "unsigned",
        Number::I64 => "long",
        Number::U64 => "uint64_t",
        Number::F16 => "_Float16",
        Number::F32 => "float",
        Number::F64 => "double",
    }
}
