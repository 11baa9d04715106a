//! Integer and `bool` operations, with the IR's meaning where SPIR-V's is undefined or differs.

use kc_ir::{Opcode, Scalar, Type};
use rspirv::spirv::{GlslStd450Op, Op};

use super::{Code, Reg};

/// What is known of a divisor or a shift count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RightOperand {
    Unknown,
    NotZero,
    Constant(u64),
}

impl Code<'_> {
    /// An integer or `bool` operation on operands of the IR type `ty`.
    pub fn integer(&mut self, op: Opcode, ty: Scalar, args: &[Reg], right: RightOperand) -> Reg {
        let (a, b) = (args[0], args[args.len() - 1]);
        let is_bool = ty == Scalar::Bool;
        let result = match op {
            Opcode::Add => self.binary(Op::IAdd, a, b),
            Opcode::Sub => self.binary(Op::ISub, a, b),
            Opcode::Mul => self.binary(Op::IMul, a, b),
            Opcode::SMulHigh | Opcode::UMulHigh => self.multiply_high(op == Opcode::SMulHigh, ty, a, b),
            Opcode::SDiv | Opcode::SRem => self.divide_signed(op == Opcode::SRem, ty, a, b, right),
            Opcode::UDiv => return self.divide_unsigned(Op::UDiv, a, b, right),
            Opcode::URem => return self.divide_unsigned(Op::UMod, a, b, right),
            Opcode::SMin | Opcode::SMax => {
                let signed = [self.sign_extend(a, ty), self.sign_extend(b, ty)];
                self.glsl(if op == Opcode::SMin { GlslStd450Op::SMin } else { GlslStd450Op::SMax }, &signed)
            }
            Opcode::UMin => return self.glsl(GlslStd450Op::UMin, args),
            Opcode::UMax => return self.glsl(GlslStd450Op::UMax, args),
            Opcode::Abs => {
                let signed = self.sign_extend(a, ty);
                self.glsl(GlslStd450Op::SAbs, &[signed])
            }
            Opcode::And => return self.binary(if is_bool { Op::LogicalAnd } else { Op::BitwiseAnd }, a, b),
            Opcode::Or => return self.binary(if is_bool { Op::LogicalOr } else { Op::BitwiseOr }, a, b),
            Opcode::Xor => {
                return self.binary(if is_bool { Op::LogicalNotEqual } else { Op::BitwiseXor }, a, b);
            }
            Opcode::Not => self.unary(if is_bool { Op::LogicalNot } else { Op::Not }, a),
            Opcode::Shl => self.shift(Op::ShiftLeftLogical, ty, a, b, right),
            Opcode::LShr => return self.shift(Op::ShiftRightLogical, ty, a, b, right),
            Opcode::AShr => {
                let signed = self.sign_extend(a, ty);
                self.shift(Op::ShiftRightArithmetic, ty, signed, b, right)
            }
            Opcode::PopCount | Opcode::Clz | Opcode::Ctz | Opcode::BitReverse => {
                return self.scan_bits(op, ty, a);
            }
            _ => unreachable!("`{}` is not integer arithmetic", op.name()),
        };
        self.truncate(result, ty)
    }

    pub fn compare_integers(&mut self, op: Opcode, ty: Scalar, a: Reg, b: Reg) -> Reg {
        let (instruction, is_signed) = match op {
            Opcode::Eq if ty == Scalar::Bool => return self.binary(Op::LogicalEqual, a, b),
            Opcode::Ne if ty == Scalar::Bool => return self.binary(Op::LogicalNotEqual, a, b),
            Opcode::Eq => (Op::IEqual, false),
            Opcode::Ne => (Op::INotEqual, false),
            // Mesa 22 misjudges a signed comparison of a constant with an integer that was extended to 64 bits.
            Opcode::SLt | Opcode::SLe if ty == Scalar::I64 => {
                let [a, b] = [a, b].map(|operand| self.binary_with(Op::BitwiseXor, operand, 1 << 63));
                return self.compare(
                    if op == Opcode::SLt { Op::ULessThan } else { Op::ULessThanEqual },
                    a,
                    b,
                );
            }
            Opcode::SLt => (Op::SLessThan, true),
            Opcode::SLe => (Op::SLessThanEqual, true),
            Opcode::ULt => (Op::ULessThan, false),
            Opcode::ULe => (Op::ULessThanEqual, false),
            _ => unreachable!("`{}` is not an integer comparison", op.name()),
        };
        let [a, b] = [a, b].map(|operand| self.widen(operand, ty, is_signed));
        self.compare(instruction, a, b)
    }

    /// An integer or `bool` of the IR type `from` as one of the IR type `to`.
    pub fn resize(&mut self, a: Reg, from: Scalar, to: Scalar, is_signed: bool) -> Reg {
        let wide = self.widen(a, from, is_signed);
        let register = self.register_type(Type::of(to)).scalar;
        let converted = self.convert(if is_signed { Op::SConvert } else { Op::UConvert }, register, wide);
        if is_signed || to.bits() < from.bits() { self.truncate(converted, to) } else { converted }
    }

    /// An integer register with the same numeric value.
    pub fn widen(&mut self, a: Reg, ty: Scalar, is_signed: bool) -> Reg {
        if ty == Scalar::Bool {
            let [yes, no] = [if is_signed { u64::MAX } else { 1 }, 0]
                .map(|bits| self.constant(a.ty.with_scalar(Scalar::I32), bits));
            self.select(a, yes, no)
        } else if is_signed {
            self.sign_extend(a, ty)
        } else {
            a
        }
    }

    /// Clears the bits of a register that its IR type does not have.
    pub fn truncate(&mut self, a: Reg, ty: Scalar) -> Reg {
        if ty.bits() < a.ty.bits() {
            self.binary_with(Op::BitwiseAnd, a, Type::of(ty).truncate(u64::MAX))
        } else {
            a
        }
    }

    fn sign_extend(&mut self, a: Reg, ty: Scalar) -> Reg {
        if ty.bits() >= 32 {
            return a;
        }
        let field = [a.id, self.writer.word(0), self.writer.word(ty.bits())];
        self.op(Op::BitFieldSExtract, a.ty, &field)
    }

    /// SPIR-V leaves a count of the width or more undefined.
    fn shift(&mut self, op: Op, ty: Scalar, a: Reg, count: Reg, right: RightOperand) -> Reg {
        let mask = u64::from(ty.bits() - 1);
        let count = match right {
            RightOperand::Constant(count) => self.constant(a.ty.with_scalar(Scalar::I32), count & mask),
            _ => self.binary_with(Op::BitwiseAnd, count, mask),
        };
        self.binary(op, a, count)
    }

    /// Dividing by zero is undefined behaviour, even in a lane whose result is not used.
    fn divide_unsigned(&mut self, op: Op, a: Reg, b: Reg, right: RightOperand) -> Reg {
        if matches!(right, RightOperand::NotZero | RightOperand::Constant(1..)) {
            return self.binary(op, a, b);
        }
        let one = self.constant(b.ty, 1);
        let divisor = self.glsl(GlslStd450Op::UMax, &[b, one]);
        self.binary(op, a, divisor)
    }

    /// So is the least integer over -1. And Vulkan leaves `OpSRem` of a negative number undefined, so the
    /// remainder comes from the quotient.
    fn divide_signed(&mut self, remainder: bool, ty: Scalar, a: Reg, b: Reg, right: RightOperand) -> Reg {
        let (a, b) = (self.sign_extend(a, ty), self.sign_extend(b, ty));
        let quotient = match right {
            RightOperand::Constant(bits) if !matches!(Type::of(ty).sign_extend(bits), -1 | 0) => {
                self.binary(Op::SDiv, a, b)
            }
            _ => {
                let successor = self.binary_with(Op::IAdd, b, 1);
                let is_awkward = self.compare_with(Op::ULessThanEqual, successor, 1);
                let one = self.constant(b.ty, 1);
                let divisor = self.select(is_awkward, one, b);
                let (plain, negated) = (self.binary(Op::SDiv, a, divisor), self.unary(Op::SNegate, a));
                self.select(is_awkward, negated, plain)
            }
        };
        if !remainder {
            return quotient;
        }
        let product = self.binary(Op::IMul, quotient, b);
        self.binary(Op::ISub, a, product)
    }

    fn multiply_high(&mut self, is_signed: bool, ty: Scalar, a: Reg, b: Reg) -> Reg {
        match ty {
            Scalar::I32 => {
                let half = self.writer.ty(a.ty);
                let pair = self.writer.plain_type(Op::TypeStruct, &[half, half]);
                let product = self.untyped(
                    if is_signed { Op::SMulExtended } else { Op::UMulExtended },
                    pair,
                    &[a.id, b.id],
                );
                self.op(Op::CompositeExtract, a.ty, &[product, 1])
            }
            Scalar::I64 => {
                let mut high = self.multiply_high_64(a, b);
                for (factor, other) in [(a, b), (b, a)].into_iter().filter(|_| is_signed) {
                    let sign = self.binary_with(Op::ShiftRightArithmetic, factor, 63);
                    let excess = self.binary(Op::BitwiseAnd, sign, other);
                    high = self.binary(Op::ISub, high, excess);
                }
                high
            }
            _ => {
                let [a, b] = [a, b].map(|factor| self.widen(factor, ty, is_signed));
                let product = self.binary(Op::IMul, a, b);
                self.binary_with(Op::ShiftRightLogical, product, ty.bits().into())
            }
        }
    }

    /// Long multiplication, since drivers seldom meet a 64-bit `OpUMulExtended`.
    fn multiply_high_64(&mut self, a: Reg, b: Reg) -> Reg {
        let low = |code: &mut Self, x| code.binary_with(Op::BitwiseAnd, x, u32::MAX.into());
        let high = |code: &mut Self, x| code.binary_with(Op::ShiftRightLogical, x, 32);
        let multiply_add = |code: &mut Self, x, y, addend| {
            let product = code.binary(Op::IMul, x, y);
            code.binary(Op::IAdd, product, addend)
        };
        let (a0, a1, b0, b1) = (low(self, a), high(self, a), low(self, b), high(self, b));
        let lowest = self.binary(Op::IMul, a0, b0);
        let carry = high(self, lowest);
        let first = multiply_add(self, a1, b0, carry);
        let (first_low, first_high) = (low(self, first), high(self, first));
        let second = multiply_add(self, a0, b1, first_low);
        let second_high = high(self, second);
        let sum = multiply_add(self, a1, b1, first_high);
        self.binary(Op::IAdd, sum, second_high)
    }

    /// Vulkan has these operations for 32 bits only.
    fn scan_bits(&mut self, op: Opcode, ty: Scalar, a: Reg) -> Reg {
        if ty == Scalar::I64 {
            let [low, high] = self.halves(a).map(|half| self.scan_bits(op, Scalar::I32, half));
            let count = match op {
                Opcode::BitReverse => return self.join_halves(high, low),
                Opcode::PopCount => self.binary(Op::IAdd, low, high),
                _ => {
                    let (near, far) = if op == Opcode::Clz { (high, low) } else { (low, high) };
                    let is_clear = self.compare_with(Op::IEqual, near, 32);
                    let beyond = self.binary_with(Op::IAdd, far, 32);
                    self.select(is_clear, beyond, near)
                }
            };
            return self.convert(Op::UConvert, Scalar::I64, count);
        }
        // Both searches give -1 for zero.
        match op {
            Opcode::PopCount => self.unary(Op::BitCount, a),
            Opcode::Clz => {
                let (top, found) =
                    (self.constant(a.ty, (ty.bits() - 1).into()), self.glsl(GlslStd450Op::FindUMsb, &[a]));
                self.binary(Op::ISub, top, found)
            }
            Opcode::Ctz => {
                let bounds = [self.constant(a.ty, ty.bits().into()), self.glsl(GlslStd450Op::FindILsb, &[a])];
                self.glsl(GlslStd450Op::UMin, &bounds)
            }
            _ => {
                let reversed = self.unary(Op::BitReverse, a);
                self.binary_with(Op::ShiftRightLogical, reversed, (32 - ty.bits()).into())
            }
        }
    }
}
