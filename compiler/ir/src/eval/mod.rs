//! The one definition of every pure operation, shared by the folder and the interpreter.
//!
//! Values are bits, zero-extended to 64, and each operation works in its operands' own type and
//! width. The answer is the same on every host: an operation that makes a NaN makes the positive
//! quiet one. Operands must have the types that the verifier asks for; with others the answer means
//! nothing, but there is no panic.

mod float;

use std::fmt;

use crate::{AtomicOp, Function, Opcode, Scalar, Type, Value};

/// The contents of a value: the bits of each lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Datum {
    ty: Type,
    lanes: [u64; Type::MAX_LANES as usize],
}

impl Datum {
    /// The datum whose every lane holds the low bits of `bits`.
    pub fn splat(ty: Type, bits: u64) -> Datum {
        Datum::from_fn(ty, |_| bits)
    }

    /// The datum whose lanes hold the low bits of what `lane` gives for their numbers.
    pub fn from_fn(ty: Type, mut lane: impl FnMut(usize) -> u64) -> Datum {
        let mut lanes = [0; Type::MAX_LANES as usize];
        for (index, bits) in lanes.iter_mut().enumerate().take(ty.lanes.into()) {
            *bits = ty.truncate(lane(index));
        }
        Datum { ty, lanes }
    }

    fn try_from_fn(ty: Type, mut lane: impl FnMut(usize) -> Option<u64>) -> Option<Datum> {
        let mut complete = true;
        let datum = Datum::from_fn(ty, |index| {
            let bits = lane(index);
            complete &= bits.is_some();
            bits.unwrap_or(0)
        });
        complete.then_some(datum)
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The bits of each lane.
    pub fn lanes(&self) -> &[u64] {
        &self.lanes[..self.ty.lanes.min(Type::MAX_LANES).into()]
    }

    /// The bits of every lane, if all are the same.
    pub fn as_splat(&self) -> Option<u64> {
        self.lanes().iter().all(|&bits| bits == self.lanes[0]).then_some(self.lanes[0])
    }

    /// One lane of a vector; a scalar stands for all lanes.
    fn lane(&self, index: usize) -> u64 {
        self.lanes[if self.ty.is_vector() { index } else { 0 }]
    }

    /// Reads the same little-endian bytes as another type.
    fn bitcast(&self, ty: Type) -> Option<Datum> {
        let (from, to) = (self.ty.lane().bytes() as usize, ty.lane().bytes() as usize);
        let mut bytes = self.lanes().iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(from));
        Datum::try_from_fn(ty, |_| {
            (0..to).try_fold(0, |bits, at| Some(bits | u64::from(bytes.next()?) << (8 * at)))
        })
    }
}

impl fmt::Debug for Datum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {:x?}", self.ty, self.lanes())
    }
}

impl Function {
    /// The contents of a constant, or of a `vector` of constants.
    pub fn as_datum(&self, value: Value) -> Option<Datum> {
        let ty = self.ty(value);
        match self.operation(value) {
            Some((Opcode::Vector, lanes)) => {
                Datum::try_from_fn(ty, |lane| self.as_const(self.resolve(*lanes.get(lane)?)))
            }
            _ => self.as_const(value).map(|bits| Datum::splat(ty, bits)),
        }
    }
}

/// What an instruction with this result type and immediate gives for these operands.
///
/// `None` means that the answer is left to run time: the operation depends on more than its
/// operands, or it divides by zero.
///
/// ```
/// use kc_ir::{Datum, Opcode, Type, eval};
///
/// let ty = Type::I8.with_lanes(2);
/// let operands = [Datum::from_fn(ty, |lane| 127 + lane as u64), Datum::splat(ty, 128)];
/// assert_eq!(eval(Opcode::Add, ty, 0, &operands).unwrap().lanes(), [255, 0]);
/// ```
pub fn eval(op: Opcode, ty: Type, imm: u32, args: &[Datum]) -> Option<Datum> {
    let chosen = imm as usize;
    match (op, args) {
        (Opcode::Splat, [scalar]) => Some(Datum::splat(ty, scalar.lane(0))),
        (Opcode::Vector, _) => Datum::try_from_fn(ty, |lane| Some(args.get(lane)?.lane(0))),
        (Opcode::Extract, [vector]) => Some(Datum::splat(ty, *vector.lanes().get(chosen)?)),
        (Opcode::Insert, [vector, scalar]) => {
            Some(Datum::from_fn(ty, |lane| if lane == chosen { scalar.lane(0) } else { vector.lane(lane) }))
        }
        (Opcode::Swizzle, [a, b, picks @ ..]) => Datum::try_from_fn(ty, |lane| {
            a.lanes().iter().chain(b.lanes()).nth(picks.get(lane)?.lane(0) as usize).copied()
        }),
        (Opcode::AnyLane, [vector]) => Some(Datum::splat(ty, vector.lanes().contains(&1).into())),
        (Opcode::Bitcast, [value]) => value.bitcast(ty),
        (_, [first, ..]) => Datum::try_from_fn(ty, |lane| {
            let bits = std::array::from_fn(|index| args.get(index).map_or(0, |arg| arg.lane(lane)));
            eval_lane(op, ty.scalar, first.ty.scalar, bits)
        }),
        (_, []) => None,
    }
}

/// One lane of [`eval`], for operations that work lane by lane. `from` is the first operand's type.
///
/// Addresses are plain numbers here. A folder must remember that null is the only constant pointer.
#[inline(always)]
pub fn eval_lane(op: Opcode, to: Scalar, from: Scalar, args: [u64; 3]) -> Option<u64> {
    use Opcode::*;
    let (to, from, [a, b, c]) = (Type::of(to), Type::of(from), args);
    let signed = |bits| from.sign_extend(bits);
    let real = |bits| from.float_value(bits);
    let count = || b as u32 & from.bits().wrapping_sub(1) & 63;
    let spare = || (64 - from.bits()) % 64;
    let bits = match op {
        Add | PtrAdd => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        SMulHigh => ((i128::from(signed(a)) * i128::from(signed(b))) >> from.bits()) as u64,
        UMulHigh => ((u128::from(a) * u128::from(b)) >> from.bits()) as u64,
        SDiv | SRem if signed(b) == 0 => return None,
        SDiv => signed(a).wrapping_div(signed(b)) as u64,
        SRem => signed(a).wrapping_rem(signed(b)) as u64,
        UDiv => a.checked_div(b)?,
        URem => a.checked_rem(b)?,
        SMin => signed(a).min(signed(b)) as u64,
        SMax => signed(a).max(signed(b)) as u64,
        UMin => a.min(b),
        UMax => a.max(b),
        Abs => signed(a).unsigned_abs(),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Not => !a,
        Shl => a << count(),
        LShr => a >> count(),
        AShr => (signed(a) >> count()) as u64,
        PopCount => a.count_ones().into(),
        Clz => a.leading_zeros().wrapping_sub(spare()).into(),
        Ctz => a.trailing_zeros().min(from.bits()).into(),
        BitReverse => a.reverse_bits() >> spare(),

        Eq => (a == b).into(),
        Ne => (a != b).into(),
        SLt => (signed(a) < signed(b)).into(),
        SLe => (signed(a) <= signed(b)).into(),
        ULt => (a < b).into(),
        ULe => (a <= b).into(),
        FEq => (real(a) == real(b)).into(),
        FNe => (real(a) != real(b)).into(),
        FLt => (real(a) < real(b)).into(),
        FLe => (real(a) <= real(b)).into(),

        // Rounding these to f64 first does no harm: it has more than twice the bits of f32
        // (Figueroa, "When is double rounding innocuous?").
        FAdd => float::round(to, real(a) + real(b)),
        FSub => float::round(to, real(a) - real(b)),
        FMul => float::round(to, real(a) * real(b)),
        FDiv => float::round(to, real(a) / real(b)),
        FNeg => a ^ from.sign_bit(),
        FAbs => a & !from.sign_bit(),
        CopySign => a & !from.sign_bit() | b & from.sign_bit(),

        SExt => signed(a) as u64,
        ZExt | Narrow | PtrToInt | IntToPtr | Bitcast => a,
        FConvert => float::round(to, real(a)),
        // A 64-bit integer would round twice on its way through f64.
        SToF if to == Type::F32 => (signed(a) as f32).to_bits().into(),
        UToF if to == Type::F32 => (a as f32).to_bits().into(),
        SToF => to.float_bits(signed(a) as f64),
        UToF => to.float_bits(a as f64),
        FToS => {
            let greatest = (to.truncate(u64::MAX) >> 1) as i64;
            (real(a) as i64).clamp(!greatest, greatest) as u64
        }
        FToU => (real(a) as u64).min(to.truncate(u64::MAX)),
        Select => [c, b][usize::from(a != 0)],
        _ => float::function(op, to, args)?,
    };
    Some(to.truncate(bits))
}

impl AtomicOp {
    /// The operation that combines memory's value with the operand; none for an exchange.
    pub const fn opcode(self, ty: Type) -> Option<Opcode> {
        Some(match self {
            AtomicOp::Exchange => return None,
            AtomicOp::Add if ty.is_float() => Opcode::FAdd,
            AtomicOp::Add => Opcode::Add,
            AtomicOp::SMin => Opcode::SMin,
            AtomicOp::SMax => Opcode::SMax,
            AtomicOp::UMin => Opcode::UMin,
            AtomicOp::UMax => Opcode::UMax,
            AtomicOp::And => Opcode::And,
            AtomicOp::Or => Opcode::Or,
            AtomicOp::Xor => Opcode::Xor,
        })
    }
}
