//! Operations that treat each lane alike, and so each register.

use kc_interface::DeviceClass;
use kc_ir::{Flags, Inst, Opcode, Rule, Scalar, Type, Value};
use rspirv::spirv::Op;
use smallvec::SmallVec;

use super::Kernel;
use crate::code::{Code, Reg, Regs, RightOperand, chunks};

type Operands = SmallVec<[Regs; 3]>;

impl Kernel<'_> {
    pub(super) fn lanewise(&mut self, inst: Inst) -> Regs {
        let (func, data) = (self.func, self.func.insts[inst]);
        if let Some((operand, factors)) = self.plan.demands.fusion(func, inst) {
            return self.fused(inst, operand, factors);
        }
        let args = func.args(inst);
        let (from, to) = (func.ty(args[0]).scalar, data.ty.scalar);
        let right = match func.as_const(args[args.len() - 1]) {
            Some(bits) => RightOperand::Constant(bits),
            None if data.flags.contains(Flags::SAFE) && !data.ty.is_vector() => RightOperand::NotZero,
            None => RightOperand::Unknown,
        };
        let (operands, is_careless) = (self.operands(inst, args), self.is_careless(inst));
        each_register(&mut self.code, data.ty, &operands, |code, regs| match (data.op, data.op.rule()) {
            (op @ (Opcode::Trunc | Opcode::Rint), _) if is_careless && to == Scalar::F64 => {
                code.round_double(op, regs[0])
            }
            (op, Rule::Int(_) | Rule::Bits(_)) => code.integer(op, from, regs, right),
            (op, Rule::IntCompare) => code.compare_integers(op, from, regs[0], regs[1]),
            (op, Rule::Float(_) | Rule::FloatCompare) => code.float(op, from, regs, data.flags),
            (Opcode::Select, _) => code.select(regs[0], regs[1], regs[2]),
            (Opcode::FConvert, _) => code.convert_float(regs[0], from, to, data.flags),
            (op @ (Opcode::SToF | Opcode::UToF), _) => {
                code.integer_to_float(regs[0], from, to, op == Opcode::SToF)
            }
            (op @ (Opcode::FToS | Opcode::FToU), _) => {
                code.float_to_integer(regs[0], from, to, op == Opcode::FToS)
            }
            (op, _) => code.resize(regs[0], from, to, op == Opcode::SExt),
        })
    }

    /// A sum or difference whose operand with this index is the product of `factors`.
    fn fused(&mut self, inst: Inst, operand: usize, factors: &[Value]) -> Regs {
        let data = self.func.insts[inst];
        let operands = self.operands(inst, &[factors[0], factors[1], self.func.args(inst)[1 - operand]]);
        each_register(&mut self.code, data.ty, &operands, |code, regs| {
            let mut regs = [regs[0], regs[1], regs[2]];
            if data.op == Opcode::FSub {
                let negated = if operand == 0 { 2 } else { 0 };
                regs[negated] = code.float(Opcode::FNeg, data.ty.scalar, &[regs[negated]], data.flags);
            }
            code.float(Opcode::Fma, data.ty.scalar, &regs, data.flags)
        })
    }

    /// Whether the driver may drop a NaN or the sign of a zero here, though it must not. Lavapipe does so
    /// whatever it is told, and a driver without float controls cannot be told.
    fn is_careless(&self, inst: Inst) -> bool {
        let data = &self.func.insts[inst];
        !data.flags.contains(Flags::FAST) && self.is_careless_with(data.ty)
    }

    fn is_careless_with(&self, ty: Type) -> bool {
        ty.is_float()
            && (self.target.class == DeviceClass::SoftwareVulkan || !self.code.can_preserve(ty.scalar))
    }

    /// A value that a `select` or an edge may choose. A careless driver makes a choice between a one and a zero
    /// into a converted `bool`, whose zero has the one's sign. Hiding -1 and -0 prevents that, and costs least.
    pub(super) fn choice(&mut self, value: Value) -> Regs {
        let (ty, regs) = (self.func.ty(value), self.whole(value));
        let is_risky = |bits| bits == ty.sign_bit() || bits == ty.float_bits(-1.0);
        if !self.is_careless_with(ty) || !self.func.as_const(value).is_some_and(is_risky) {
            return regs;
        }
        regs.into_iter().map(|reg| self.disguise(reg, ty.scalar)).collect()
    }

    /// Hides from a careless driver the operands that it would fold: those of `x + 0`, `x * 0` and `x - x`.
    fn operands(&mut self, inst: Inst, args: &[Value]) -> Operands {
        use Opcode::*;
        let (func, data) = (self.func, self.func.insts[inst]);
        let mut operands = Operands::new();
        operands.extend(
            args.iter().map(|&arg| if data.op == Select { self.choice(arg) } else { self.whole(arg) }),
        );
        if matches!(data.op, FAdd | FSub | FMul | FDiv | Fma) && self.is_careless(inst) {
            for (index, regs) in operands.iter_mut().enumerate() {
                let is_zero = func.as_const(args[index]).is_some_and(|bits| bits & !data.ty.sign_bit() == 0);
                if is_zero || (index == 1 && args[0] == args[1] && matches!(data.op, FSub | FDiv)) {
                    regs.iter_mut().for_each(|reg| *reg = self.disguise(*reg, data.ty.scalar));
                }
            }
        }
        operands
    }

    fn disguise(&mut self, value: Reg, ty: Scalar) -> Reg {
        let (bits, one) = (self.code.bits_of(value), self.opaque_one());
        let zero = self.code.binary_with(Op::BitwiseXor, one, 1);
        let zero = self.code.convert(Op::UConvert, bits.ty.scalar, zero);
        let zeros = self.code.construct(&[zero; 4][..bits.ty.lanes.into()]);
        let same = self.code.binary(Op::BitwiseXor, bits, zeros);
        self.code.bits_as(same, ty)
    }
}

/// A scalar operand, which is a `select`'s condition, goes with every register.
fn each_register(
    code: &mut Code,
    ty: Type,
    operands: &[Regs],
    mut write: impl FnMut(&mut Code, &[Reg]) -> Reg,
) -> Regs {
    let mut results = Regs::new();
    for index in 0..chunks(ty).count() {
        let operand = |at: usize| operands.get(at).unwrap_or(&operands[0]);
        let regs = [0, 1, 2].map(operand).map(|regs| regs[index.min(regs.len() - 1)]);
        results.push(write(code, &regs[..operands.len()]));
    }
    results
}
