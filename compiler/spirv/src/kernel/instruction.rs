//! Sends each instruction to the code that knows its meaning.

use kc_diagnostics::Diagnostic;
use kc_interface::Role;
use kc_interface::host::UNBOUNDED;
use kc_ir::{AtomicOp, Inst, Opcode, Scalar, Type, Value, ValueDef};
use rspirv::spirv::{BuiltIn, Op, Scope};

use super::Kernel;
use super::access::Update;
use crate::code::{Code, Lanes, Reg, Regs};
use crate::codes;
use crate::plan::{Access, Demands, Form};

impl Kernel<'_> {
    pub(super) fn instruction(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (func, demands) = (self.func, &self.plan.demands);
        let result = func.result(inst);
        let needed = |form| result.filter(|&result| demands.needs(result, form));
        if needed(Form::Whole).is_some() || Demands::has_effect(func, inst) {
            let regs = self.operation(inst)?;
            result.into_iter().for_each(|result| self.define(result, &regs));
        }
        needed(Form::Offset).into_iter().for_each(|result| self.offset_instruction(inst, result));
        Ok(())
    }

    fn operation(&mut self, inst: Inst) -> Result<Regs, Diagnostic> {
        use Opcode::*;
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        let refuse = |what: &str| {
            Err(Diagnostic::error(
                codes::NOT_IN_KERNEL,
                self.func.spans[inst],
                format!("a kernel cannot {what}"),
            ))
        };
        let reg = match data.op {
            Eq | Ne | SLt | SLe | ULt | ULe
                if Demands::compares_offsets(self.func, &self.plan.pointers, inst) =>
            {
                self.compare_offsets(data.op, args[0], args[1])
            }
            Add | Sub | Mul | SMulHigh | UMulHigh | SDiv | UDiv | SRem | URem | SMin | SMax | UMin | UMax
            | Abs | And | Or | Xor | Not | Shl | LShr | AShr | PopCount | Clz | Ctz | BitReverse | Eq
            | Ne | SLt | SLe | ULt | ULe | FEq | FNe | FLt | FLe | FAdd | FSub | FMul | FDiv | FNeg
            | FAbs | CopySign | FMin | FMax | Fma | Sqrt | Floor | Ceil | Trunc | Rint | SExt | ZExt
            | Narrow | FConvert | SToF | UToF | FToS | FToU | Select | Round | Fmod | Remainder
            | NextAfter | Scalb | Logb | InverseSqrt | Cbrt | Hypot | Exp | Exp2 | Exp10 | Expm1 | Log
            | Log2 | Log10 | Log1p | Pow | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh
            | Tanh | Asinh | Acosh | Atanh | Erf | Erfc | Tgamma | Lgamma => return Ok(self.lanewise(inst)),
            Bitcast | Splat | Vector | Extract | Insert | Swizzle | AnyLane => {
                return Ok(self.rearrange(inst));
            }
            Load | Store | Atomic | CompareExchange => return Ok(self.access(inst)),
            Fresh | Check | Report | Print | Barrier | Fence | SubgroupSync | Jump | Branch | Switch
            | Return | Unreachable => {
                self.statement(inst);
                return Ok(Regs::new());
            }
            PtrToInt | IntToPtr => self.scalar(args[0]),
            PtrAdd => {
                let (address, bytes) = (self.scalar(args[0]), self.scalar(args[1]));
                self.code.binary(Op::IAdd, address, bytes)
            }
            ExtentBegin | ExtentEnd => self.extent(args[0], data.op == ExtentEnd),
            ThreadIndex => self.built_in_axis(BuiltIn::LocalInvocationId, data.imm),
            GroupIndex => self.group_index(data.imm),
            GroupSize => Reg { id: self.code.writer.group_size[data.imm as usize], ty: Type::I32 },
            GroupCount => self.argument(Role::GroupCount(data.imm), Type::I32, ""),
            BarrierCount => {
                let condition = self.scalar(args[0]);
                self.barrier_count(inst, condition)
            }
            SubgroupLane => self.subgroup_lane(),
            SubgroupBallot => {
                let condition = self.scalar(args[0]);
                self.ballot(condition)
            }
            SubgroupShuffle => {
                let (value, lane) = (self.scalar(args[0]), self.scalar(args[1]));
                self.shuffle(value, data.ty.scalar, lane)
            }
            WarpSync | WarpBallot | WarpShuffle => {
                return refuse("use warp operations until they are mapped to subgroups");
            }
            CallIndirect => return refuse("call through a pointer"),
            StackMark | StackAlloc | StackRelease => return refuse("declare a variable-length array"),
            VaStart => return refuse("take variable arguments"),
            Launch | FavoursGpu | Resident | Acquire | Synchronize | Leave | Wait | Track | Untrack => {
                return refuse("launch kernels or manage the host's memory");
            }
            Call | Copy | Fill => unreachable!("`{}` is expanded", data.op.name()),
        };
        Ok(Regs::from_slice(&[reg]))
    }

    fn statement(&mut self, inst: Inst) {
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        match data.op {
            Opcode::Check => self.check(args[0], data.imm, &args[1..]),
            Opcode::Report => self.report(data.imm, args),
            Opcode::Print => self.print(data.imm, args),
            Opcode::Barrier => self.barrier(inst, Scope::Workgroup),
            Opcode::Fence => self.fence(kc_ir::Scope::ALL[data.imm as usize]),
            Opcode::SubgroupSync => {
                self.subgroup();
                self.barrier(inst, Scope::Subgroup);
            }
            // `fresh` promises nothing, and the regions stand for the terminators.
            _ => {}
        }
    }

    /// An operation that moves lanes or bits about.
    fn rearrange(&mut self, inst: Inst) -> Regs {
        let (func, data, args) = (self.func, self.func.insts[inst], self.func.args(inst));
        let mut first = self.whole(args[0]);
        let (register, lane) = (data.imm as usize / 4, data.imm % 4);
        let lanes: Lanes = match data.op {
            Opcode::Bitcast => return self.code.reinterpret(&first, func.ty(args[0]).scalar, data.ty.scalar),
            Opcode::Insert => {
                let (vector, scalar) = (first[register], self.scalar(args[1]));
                first[register] = if vector.ty.is_vector() {
                    self.code.op(Op::CompositeInsert, vector.ty, &[scalar.id, vector.id, lane])
                } else {
                    scalar
                };
                return first;
            }
            Opcode::AnyLane => {
                let any = |code: &mut Code, reg: Reg| {
                    if reg.ty.is_vector() { code.op(Op::Any, Type::BOOL, &[reg.id]) } else { reg }
                };
                let answers: Regs = first.into_iter().map(|reg| any(&mut self.code, reg)).collect();
                let together = self.code.construct(&answers);
                Lanes::from_slice(&[any(&mut self.code, together)])
            }
            Opcode::Extract => Lanes::from_slice(&[self.code.extract(first[register], lane)]),
            Opcode::Splat => Lanes::from_elem(first[0], data.ty.lanes.into()),
            Opcode::Swizzle => {
                let (second, count) = (self.whole(args[1]), u64::from(func.ty(args[0]).lanes));
                let pick = |&lane: &Value| {
                    let lane = func.as_const(lane).expect("it is verified");
                    let (regs, lane) = if lane < count { (&first, lane) } else { (&second, lane - count) };
                    self.code.extract(regs[lane as usize / 4], lane as u32 % 4)
                };
                args[2..].iter().map(pick).collect()
            }
            _ => args.iter().map(|&arg| self.scalar(arg)).collect(),
        };
        self.code.gather(&lanes)
    }

    fn access(&mut self, inst: Inst) -> Regs {
        let (data, args) = (self.func.insts[inst], self.func.args(inst));
        let access = Access::of(self.func, inst).expect("it accesses memory");
        let operands: Regs = args[1..].iter().flat_map(|&arg| self.whole(arg)).collect();
        self.at_pointer(args[0], data.ty, |kernel, place| {
            let update = match data.op {
                Opcode::Load => return kernel.load(place, access),
                Opcode::Store => {
                    kernel.store(place, access, &operands);
                    return Regs::new();
                }
                Opcode::Atomic => Update::Combine(AtomicOp::ALL[data.imm as usize], operands[0]),
                _ => Update::CompareExchange { expected: operands[0], new: operands[1] },
            };
            Regs::from_slice(&[kernel.update(place, access.ty, update)])
        })
    }

    /// The offset from a root pointer to the start or the end of its object.
    fn extent(&mut self, root: Value, is_end: bool) -> Reg {
        let size = match (self.func.def(root), self.parameter_index(root)) {
            (_, Some(index)) => {
                let role = if is_end { Role::ExtentEnd(index) } else { Role::ExtentBegin(index) };
                return self.argument(role, Type::I64, "");
            }
            (ValueDef::Global(id), _)
                if self.plan.module.globals[id].space == kc_ir::Space::DynamicShared && is_end =>
            {
                let bytes = Reg { id: self.code.writer.dynamic_shared_bytes(), ty: Type::I32 };
                return self.code.convert(Op::UConvert, Scalar::I64, bytes);
            }
            (ValueDef::Global(id), _) => {
                Some(self.plan.module.globals[id].size).filter(|&size| size > 0 || !is_end)
            }
            (ValueDef::Slot(slot), _) => Some(self.func.slots[slot].size),
            (ValueDef::Const(_), _) => Some(0),
            _ => None,
        };
        let offset =
            if is_end { size.unwrap_or(UNBOUNDED as u64) } else { size.map_or(-UNBOUNDED, |_| 0) as u64 };
        self.code.constant(Type::I64, offset)
    }
}
