//! The types of values: scalars and short vectors of them. Aggregates live in memory.

use std::fmt;

/// The type of one lane. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scalar {
    /// The result of an instruction that has none.
    Void,
    /// A truth value. It has no form in memory.
    Bool,
    /// 8-bit integer.
    I8,
    /// 16-bit integer.
    I16,
    /// 32-bit integer.
    I32,
    /// 64-bit integer.
    I64,
    /// IEEE binary16.
    F16,
    /// IEEE binary32.
    F32,
    /// IEEE binary64.
    F64,
    /// A 64-bit address.
    Ptr,
}

impl Scalar {
    /// Every scalar type.
    pub const ALL: [Scalar; 10] = {
        use Scalar::*;
        [Void, Bool, I8, I16, I32, I64, F16, F32, F64, Ptr]
    };

    /// Its name in the text form.
    pub const fn name(self) -> &'static str {
        ["void", "bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64", "ptr"][self as usize]
    }

    /// Its width.
    #[inline]
    pub const fn bits(self) -> u32 {
        [0, 1, 8, 16, 32, 64, 16, 32, 64, 64][self as usize]
    }
}

/// A scalar, or a vector of 2 to 16 lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    /// The type of each lane.
    pub scalar: Scalar,
    /// 1 for a scalar.
    pub lanes: u8,
}

impl Type {
    /// The most lanes that a vector has.
    pub const MAX_LANES: u8 = 16;

    /// No value.
    pub const VOID: Type = Type::of(Scalar::Void);
    /// A truth value.
    pub const BOOL: Type = Type::of(Scalar::Bool);
    /// 8-bit integer.
    pub const I8: Type = Type::of(Scalar::I8);
    /// 16-bit integer.
    pub const I16: Type = Type::of(Scalar::I16);
    /// 32-bit integer.
    pub const I32: Type = Type::of(Scalar::I32);
    /// 64-bit integer.
    pub const I64: Type = Type::of(Scalar::I64);
    /// IEEE binary16.
    pub const F16: Type = Type::of(Scalar::F16);
    /// IEEE binary32.
    pub const F32: Type = Type::of(Scalar::F32);
    /// IEEE binary64.
    pub const F64: Type = Type::of(Scalar::F64);
    /// An address.
    pub const PTR: Type = Type::of(Scalar::Ptr);

    /// One lane of `scalar`.
    pub const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1 }
    }

    /// The integer type of this width, if there is one.
    pub const fn int(bits: u32) -> Option<Type> {
        match bits {
            8 => Some(Type::I8),
            16 => Some(Type::I16),
            32 => Some(Type::I32),
            64 => Some(Type::I64),
            _ => None,
        }
    }

    /// The type with this name in the text form, such as `f32x4`.
    pub fn from_name(name: &str) -> Option<Type> {
        let (scalar, lanes) = match name.split_once('x') {
            Some((scalar, lanes)) => (scalar, lanes.parse().ok().filter(|&lanes| lanes > 1)?),
            None => (name, 1),
        };
        let scalar = Scalar::ALL.into_iter().find(|known| known.name() == scalar)?;
        Some(Type { scalar, lanes }).filter(|ty| ty.holds_values())
    }

    /// Whether a value can have this type: it is not void, and has 1 to 16 lanes.
    pub const fn holds_values(self) -> bool {
        !matches!(self.scalar, Scalar::Void) && self.lanes >= 1 && self.lanes <= Type::MAX_LANES
    }

    /// The type of one lane.
    pub const fn lane(self) -> Type {
        Type::of(self.scalar)
    }

    /// The same scalar in `lanes` lanes.
    pub const fn with_lanes(self, lanes: u8) -> Type {
        Type { scalar: self.scalar, lanes }
    }

    /// As many lanes, of another scalar.
    pub const fn with_scalar(self, scalar: Scalar) -> Type {
        Type { scalar, lanes: self.lanes }
    }

    /// The width of one lane.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.scalar.bits()
    }

    /// The size of all lanes in memory.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8) * self.lanes as u32
    }

    /// Whether it has several lanes.
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether its lanes are integers, which `bool` and `ptr` are not.
    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// Whether its lanes are floats.
    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Keeps the bits that one lane holds.
    #[inline]
    pub const fn truncate(self, bits: u64) -> u64 {
        const ALL: u64 = u64::MAX;
        const MASKS: [u64; 10] = [0, 1, 0xff, 0xffff, 0xffff_ffff, ALL, 0xffff, 0xffff_ffff, ALL, ALL];
        bits & MASKS[self.scalar as usize]
    }

    /// The highest bit of one lane.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        self.truncate(u64::MAX) ^ self.truncate(u64::MAX) >> 1
    }

    /// The bits of the positive quiet NaN of this float type.
    pub const fn quiet_nan(self) -> u64 {
        match self.scalar {
            Scalar::F16 => 0x7e00,
            Scalar::F32 => 0x7fc0_0000,
            _ => 0x7ff8 << 48,
        }
    }

    /// Reads one lane's bits as a signed number.
    #[inline]
    pub const fn sign_extend(self, bits: u64) -> i64 {
        let spare = (64 - self.bits()) % 64;
        (bits << spare) as i64 >> spare
    }

    /// The bits of the float of this type that is nearest to `value`.
    #[inline]
    pub fn float_bits(self, value: f64) -> u64 {
        match self.scalar {
            Scalar::F16 => {
                // `half` ignores the low 32 bits, which can break a tie; one higher bit stands for them.
                let sticky = u64::from(value.to_bits() as u32 != 0) << 32;
                half::f16::from_f64_const(f64::from_bits(value.to_bits() | sticky)).to_bits().into()
            }
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The float of this type that has these bits.
    #[inline]
    pub fn float_value(self, bits: u64) -> f64 {
        match self.scalar {
            Scalar::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.scalar.name())?;
        if self.is_vector() { write!(out, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
