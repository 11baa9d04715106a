//! Operations that treat each lane alike, and so each register.

use kc_interface::DeviceClass;
use kc_ir::{Flags, Inst, Opcode, Rule, Scalar, Type, Value};
use rspirv::spirv::Op;

use super::Kernel;
use crate::code::{Code, Reg, Regs, RightOperand, chunks};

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
        let is_careless = self.is_careless(inst);
        self.each_register(inst, args, |code, regs| match (data.op, data.op.rule()) {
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
        let args = [factors[0], factors[1], self.func.args(inst)[1 - operand]];
        self.each_register(inst, &args, |code, regs| {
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

    /// A register of a value that a `select` or an edge may choose. A careless driver makes a choice between a one and a zero
    /// into a converted `bool`, whose zero has the one's sign. Hiding -1 and -0 prevents that, and costs least.
    pub(super) fn choice(&mut self, value: Value, reg: Reg) -> Reg {
        let ty = self.func.ty(value);
        let is_risky = |bits| bits == ty.sign_bit() || bits == ty.float_bits(-1.0);
        let is_hidden = self.is_careless_with(ty) && self.func.as_const(value).is_some_and(is_risky);
        if is_hidden { self.disguise(reg, ty.scalar) } else { reg }
    }

    /// Has `write` make each register of an instruction's result from those of `args`.
    #[inline]
    fn each_register(
        &mut self,
        inst: Inst,
        args: &[Value],
        mut write: impl FnMut(&mut Code, &[Reg]) -> Reg,
    ) -> Regs {
        let mut results = Regs::new();
        for (index, chunk) in chunks(self.func.insts[inst].ty).enumerate() {
            let regs = self.operands(inst, args, index, chunk.lanes);
            results.push(write(&mut self.code, &regs[..args.len()]));
        }
        results
    }

    /// The register of each operand that has this index and so many lanes. A scalar, which is a `select`'s
    /// condition, goes with every one.
    ///
    /// Hides from a careless driver the operands that it would fold: those of `x + 0`, `x * 0` and `x - x`.
    #[inline(always)]
    fn operands(&mut self, inst: Inst, args: &[Value], index: usize, lanes: u8) -> [Reg; 3] {
        use Opcode::*;
        let (func, data) = (self.func, self.func.insts[inst]);
        let mut regs = [Reg { id: 0, ty: Type::VOID }; 3];
        for (reg, &arg) in regs.iter_mut().zip(args) {
            let ty = self.code.register_type(func.ty(arg));
            let (index, ty) = if ty.is_vector() { (index, ty.with_lanes(lanes)) } else { (0, ty) };
            *reg = self.register(arg, index, ty);
            if data.op == Select {
                *reg = self.choice(arg, *reg);
            }
        }
        if matches!(data.op, FAdd | FSub | FMul | FDiv | Fma) && self.is_careless(inst) {
            for (at, &arg) in args.iter().enumerate() {
                let is_zero = func.as_const(arg).is_some_and(|bits| bits & !data.ty.sign_bit() == 0);
                if is_zero || (at == 1 && args[0] == arg && matches!(data.op, FSub | FDiv)) {
                    regs[at] = self.disguise(regs[at], data.ty.scalar);
                }
            }
        }
        if data.op == CopySign && self.target.cuts_loops {
            // Old lavapipe's LLVM miscompiles a choice between a signed magnitude and the plain one for AVX-512.
            regs[0] = self.disguise(regs[0], data.ty.scalar);
        }
        regs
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
