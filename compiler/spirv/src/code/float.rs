//! Float operations that the driver may not rearrange, and `f16` on devices that lack it.
//!
//! Vulkan lets a driver fuse, reassociate and assume that NaN never occurs. `NoContraction` forbids the
//! first two and the `SignedZeroInfNanPreserve` mode the third, so everything not flagged `fast` gets both.

use kc_interface::Features;
use kc_ir::{Flags, Opcode, Scalar, Type};
use rspirv::spirv::{Decoration, GlslStd450Op, Op};

use super::{Code, Reg, Regs};

impl Code<'_> {
    /// The device's own version of a library function, which serves `fast` code in `f32`.
    pub fn native_math(op: Opcode, ty: Type) -> Option<GlslStd450Op> {
        let native = match op {
            Opcode::InverseSqrt => GlslStd450Op::InverseSqrt,
            Opcode::Exp => GlslStd450Op::Exp,
            Opcode::Exp2 => GlslStd450Op::Exp2,
            Opcode::Log => GlslStd450Op::Log,
            Opcode::Log2 => GlslStd450Op::Log2,
            Opcode::Sin => GlslStd450Op::Sin,
            Opcode::Cos => GlslStd450Op::Cos,
            Opcode::Tan => GlslStd450Op::Tan,
            _ => return None,
        };
        (ty.scalar == Scalar::F32).then_some(native)
    }

    /// Arithmetic or a comparison on operands of the IR type `ty`.
    pub fn float(&mut self, op: Opcode, ty: Scalar, args: &[Reg], flags: Flags) -> Reg {
        if self.is_emulated(ty) {
            // One operation in f32 and a rounding to f16 is the correctly rounded f16 operation.
            let wide: Regs = args.iter().map(|&arg| self.half_bits_to_single(arg)).collect();
            let result = self.float(op, Scalar::F32, &wide, flags);
            return if result.ty.is_float() { self.single_to_half_bits(result) } else { result };
        }
        let (a, b) = (args[0], args[args.len() - 1]);
        self.rely_on_ieee(ty, flags);
        let result = match op {
            Opcode::FEq => return self.compare(Op::FOrdEqual, a, b),
            Opcode::FNe => return self.compare(Op::FUnordNotEqual, a, b),
            Opcode::FLt => return self.compare(Op::FOrdLessThan, a, b),
            Opcode::FLe => return self.compare(Op::FOrdLessThanEqual, a, b),
            Opcode::CopySign => return self.copy_sign(ty, a, b),
            Opcode::FAdd => self.binary(Op::FAdd, a, b),
            Opcode::FSub => self.binary(Op::FSub, a, b),
            Opcode::FMul => self.binary(Op::FMul, a, b),
            Opcode::FDiv => self.binary(Op::FDiv, a, b),
            Opcode::FNeg => self.unary(Op::FNegate, a),
            Opcode::FAbs => self.glsl(GlslStd450Op::FAbs, args),
            Opcode::FMin => self.glsl(GlslStd450Op::NMin, args),
            Opcode::FMax => self.glsl(GlslStd450Op::NMax, args),
            Opcode::Fma => self.glsl(GlslStd450Op::Fma, args),
            Opcode::Sqrt => self.glsl(GlslStd450Op::Sqrt, args),
            Opcode::Floor => self.glsl(GlslStd450Op::Floor, args),
            Opcode::Ceil => self.glsl(GlslStd450Op::Ceil, args),
            Opcode::Trunc => self.glsl(GlslStd450Op::Trunc, args),
            Opcode::Rint => self.glsl(GlslStd450Op::RoundEven, args),
            _ => self.glsl(Self::native_math(op, a.ty).expect("library math is expanded"), args),
        };
        if !flags.contains(Flags::FAST) {
            self.writer.decorate(result.id, Decoration::NoContraction, &[]);
        }
        result
    }

    /// `trunc` or `rint` for lavapipe, whose own lose the sign of a zero and misround ties in `f64`.
    pub fn round_double(&mut self, op: Opcode, a: Reg) -> Reg {
        let mut exact = |op, args: &[Reg]| self.float(op, Scalar::F64, args, Flags::empty());
        let magnitude = exact(Opcode::FAbs, &[a]);
        let mut rounded = exact(Opcode::Floor, &[magnitude]);
        if op == Opcode::Rint {
            // Round up past a half, and at a half if the floor is odd.
            let [half, one] = [0.5f64, 1.0].map(|value| self.constant(a.ty, value.to_bits()));
            let mut exact = |op, args: &[Reg]| self.float(op, Scalar::F64, args, Flags::empty());
            let (fraction, halved) =
                (exact(Opcode::FSub, &[magnitude, rounded]), exact(Opcode::FMul, &[rounded, half]));
            let whole_half = exact(Opcode::Floor, &[halved]);
            let is_odd = exact(Opcode::FLt, &[whole_half, halved]);
            let [reaches, passes] = [Opcode::FLe, Opcode::FLt].map(|op| exact(op, &[half, fraction]));
            let next = exact(Opcode::FAdd, &[rounded, one]);
            let goes_up = self.select(is_odd, reaches, passes);
            rounded = self.select(goes_up, next, rounded);
        }
        self.copy_sign(Scalar::F64, rounded, a)
    }

    pub fn convert_float(&mut self, a: Reg, from: Scalar, to: Scalar, flags: Flags) -> Reg {
        [from, to].into_iter().for_each(|ty| self.rely_on_ieee(ty, flags));
        if to != Scalar::F16 {
            let a = if self.is_emulated(from) { self.half_bits_to_single(a) } else { a };
            return self.convert(Op::FConvert, to, a);
        }
        let single = if from == Scalar::F64 { self.round_to_odd_single(a) } else { a };
        if self.available.contains(Features::FLOAT16 | Features::ROUND_TO_EVEN) {
            // Without this mode a driver may truncate.
            self.modes |= Features::ROUND_TO_EVEN;
            let half = self.convert(Op::FConvert, Scalar::F16, single);
            self.writer.decorate(half.id, Decoration::NoContraction, &[]);
            return half;
        }
        let bits = self.single_to_half_bits(single);
        self.bits_as(bits, Scalar::F16)
    }

    pub fn integer_to_float(&mut self, a: Reg, from: Scalar, to: Scalar, is_signed: bool) -> Reg {
        let wide = self.widen(a, from, is_signed);
        let op = if is_signed { Op::ConvertSToF } else { Op::ConvertUToF };
        if to != Scalar::F16 {
            return self.convert(op, to, wide);
        }
        // An integer that f32 would round is past f16's range either way.
        let single = self.convert(op, Scalar::F32, wide);
        self.convert_float(single, Scalar::F32, to, Flags::empty())
    }

    pub fn float_to_integer(&mut self, a: Reg, from: Scalar, to: Scalar, is_signed: bool) -> Reg {
        let a =
            if from == Scalar::F16 { self.convert_float(a, from, Scalar::F32, Flags::empty()) } else { a };
        let register = self.register_type(Type::of(to)).scalar;
        let integer = self.convert(if is_signed { Op::ConvertFToS } else { Op::ConvertFToU }, register, a);
        self.truncate(integer, to)
    }

    fn is_emulated(&self, ty: Scalar) -> bool {
        ty == Scalar::F16 && !self.available.contains(Features::FLOAT16)
    }

    /// Whether the driver can be told to keep NaN, infinities and signed zeros in this type's arithmetic.
    pub fn can_preserve(&self, ty: Scalar) -> bool {
        self.available.contains(preservation(if self.is_emulated(ty) { Scalar::F32 } else { ty }))
    }

    fn rely_on_ieee(&mut self, ty: Scalar, flags: Flags) {
        if !flags.contains(Flags::FAST) && !self.is_emulated(ty) {
            self.modes |= preservation(ty) & self.available;
        }
    }

    fn copy_sign(&mut self, ty: Scalar, magnitude: Reg, sign: Reg) -> Reg {
        let sign_bit = Type::of(ty).sign_bit();
        let [magnitude, sign] = [(magnitude, sign_bit - 1), (sign, sign_bit)].map(|(operand, mask)| {
            let bits = self.bits_of(operand);
            self.binary_with(Op::BitwiseAnd, bits, mask)
        });
        let joined = self.binary(Op::BitwiseOr, magnitude, sign);
        self.bits_as(joined, ty)
    }

    /// Truncates, and sets the last bit if that lost anything, so that rounding again is rounding once.
    fn round_to_odd_single(&mut self, double: Reg) -> Reg {
        let single = self.convert(Op::FConvert, Scalar::F32, double);
        self.writer.decorate(single.id, Decoration::NoContraction, &[]);
        let back = self.convert(Op::FConvert, Scalar::F64, single);
        let [rounded, exact] = [back, double].map(|value| self.glsl(GlslStd450Op::FAbs, &[value]));
        let (grew, shrank) =
            (self.compare(Op::FOrdLessThan, exact, rounded), self.compare(Op::FOrdLessThan, rounded, exact));
        let is_inexact = self.binary(Op::LogicalOr, grew, shrank);
        let [step, sticky] = [grew, is_inexact].map(|flag| self.widen(flag, Scalar::Bool, false));
        let bits = self.bits_of(single);
        let truncated = self.binary(Op::ISub, bits, step);
        let odd = self.binary(Op::BitwiseOr, truncated, sticky);
        self.bits_as(odd, Scalar::F32)
    }

    fn half_bits_to_single(&mut self, half: Reg) -> Reg {
        let magnitude = self.binary_with(Op::BitwiseAnd, half, 0x7fff);
        let moved = self.binary_with(Op::ShiftLeftLogical, magnitude, 13);
        let normal = self.binary_with(Op::IAdd, moved, REBIAS);
        let special = self.binary_with(Op::BitwiseOr, moved, SINGLE_INFINITY);
        let units = self.convert(Op::ConvertUToF, Scalar::F32, magnitude);
        let subnormal = self.with_single(Opcode::FMul, units, 2f32.powi(-24));
        let finite = self.select_below(magnitude, 0x0400, subnormal, normal);
        let unsigned = self.select_below(magnitude, HALF_INFINITY, finite, special);
        let sign = self.binary_with(Op::BitwiseAnd, half, 0x8000);
        let sign = self.binary_with(Op::ShiftLeftLogical, sign, 16);
        let bits = self.binary(Op::BitwiseOr, unsigned, sign);
        self.bits_as(bits, Scalar::F32)
    }

    /// Rounds to nearest, ties to even.
    fn single_to_half_bits(&mut self, single: Reg) -> Reg {
        let bits = self.bits_of(single);
        let magnitude = self.binary_with(Op::BitwiseAnd, bits, 0x7fff_ffff);
        let kept = self.binary_with(Op::ShiftRightLogical, magnitude, 13);
        let is_odd = self.binary_with(Op::BitwiseAnd, kept, 1);
        let nudged = self.binary_with(Op::IAdd, magnitude, 0xfff_u64.wrapping_sub(REBIAS));
        let rounded = self.binary(Op::IAdd, nudged, is_odd);
        let normal = self.binary_with(Op::ShiftRightLogical, rounded, 13);
        // The last place of 0.5 is f16's smallest step, so the addition rounds for us.
        let absolute = self.bits_as(magnitude, Scalar::F32);
        let biased = self.with_single(Opcode::FAdd, absolute, 0.5);
        let subnormal = self.binary_with(Op::ISub, biased, 0.5f32.to_bits().into());
        let finite = self.select_below(magnitude, 2f32.powi(-14).to_bits().into(), subnormal, normal);
        let [infinity, nan] =
            [HALF_INFINITY, Type::F16.quiet_nan()].map(|bits| self.constant(magnitude.ty, bits));
        let special = self.select_below(magnitude, SINGLE_INFINITY + 1, infinity, nan);
        let unsigned = self.select_below(magnitude, 65536f32.to_bits().into(), finite, special);
        let sign = self.binary_with(Op::ShiftRightLogical, bits, 16);
        let sign = self.binary_with(Op::BitwiseAnd, sign, 0x8000);
        self.binary(Op::BitwiseOr, unsigned, sign)
    }

    /// The bits of the result of an exact `f32` operation with a constant.
    fn with_single(&mut self, op: Opcode, a: Reg, constant: f32) -> Reg {
        let b = self.constant(a.ty, constant.to_bits().into());
        let result = self.float(op, Scalar::F32, &[a, b], Flags::empty());
        self.bits_of(result)
    }

    fn select_below(&mut self, value: Reg, bound: u64, below: Reg, otherwise: Reg) -> Reg {
        let is_below = self.compare_with(Op::ULessThan, value, bound);
        self.select(is_below, below, otherwise)
    }
}

fn preservation(ty: Scalar) -> Features {
    match ty {
        Scalar::F16 => Features::PRESERVE_FLOAT16,
        Scalar::F32 => Features::PRESERVE_FLOAT32,
        _ => Features::PRESERVE_FLOAT64,
    }
}

/// The difference of the two exponent biases, in `f32`'s exponent field.
const REBIAS: u64 = (127 - 15) << 23;
const SINGLE_INFINITY: u64 = 0x7f80_0000;
const HALF_INFINITY: u64 = 0x7c00;
