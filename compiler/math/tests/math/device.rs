//! Devices that take the liberties which Vulkan allows.

use kc_ir::{Builder, EntityRef, Flags, Function, Module, Opcode, Type, Value, eval_lane};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fma {
    Unfused,
    /// It fuses, but the library is not told.
    SecretlyFused,
    Fused,
}

#[derive(Clone, Copy, Debug)]
pub struct Device {
    pub fma: Fma,
    /// Whether subnormal operands and results become zero.
    pub flushes: bool,
    /// Whether quotients are up to 2.5 ULP off, and square roots 3.5.
    pub is_loose: bool,
}

pub const DEVICES: [Device; 4] = [
    Device { fma: Fma::Unfused, flushes: false, is_loose: false },
    Device { fma: Fma::Unfused, flushes: false, is_loose: true },
    Device { fma: Fma::SecretlyFused, flushes: true, is_loose: true },
    Device { fma: Fma::Fused, flushes: false, is_loose: true },
];

/// The bits of up to two lanes.
pub type Lanes = [u64; 2];

/// One operation, expanded for a device.
pub struct Program {
    pub func: Function,
    device: Device,
    values: Vec<Lanes>,
    random: fastrand::Rng,
}

pub fn is_subnormal(ty: Type, bits: u64) -> bool {
    (1..1 << ty.float_bits(1.0).trailing_zeros()).contains(&(bits & !ty.sign_bit()))
}

pub fn operand_count(op: Opcode) -> usize {
    let kc_ir::Rule::Float(count) = op.rule() else { panic!("{op:?} is no float operation") };
    count.into()
}

impl Program {
    pub fn new(op: Opcode, ty: Type, device: Device) -> Program {
        let mut func = Function::new("f", vec![ty; operand_count(op)], vec![ty]);
        let mut to = Builder::define(&mut func);
        let args = to.func.param_values().to_vec();
        let result = to.op(op, &args);
        to.ret(&[result]);
        kc_math::expand(
            &mut func,
            &kc_math::Options { fused_fma: device.fma == Fma::Fused, ..Default::default() },
        );
        assert_eq!(kc_ir::verify_body(&Module::default(), &func), []);
        let values =
            (0..func.value_count()).map(|at| [func.as_const(Value::new(at)).unwrap_or(0); 2]).collect();
        Program { func, device, values, random: fastrand::Rng::with_seed(1) }
    }

    pub fn call(&mut self, args: &[u64]) -> u64 {
        self.call_lanes(&args.iter().map(|&bits| [bits; 2]).collect::<Vec<_>>())[0]
    }

    pub fn call_lanes(&mut self, args: &[Lanes]) -> Lanes {
        let (func, values) = (&self.func, &mut self.values);
        let (mut block, mut passed) = (func.entry(), args.to_vec());
        loop {
            func.blocks[block]
                .params
                .iter()
                .zip(&passed)
                .for_each(|(param, &arg)| values[param.index()] = arg);
            for &inst in &func.blocks[block].insts {
                let (data, args) = (&func.insts[inst], func.args(inst));
                let operand = |at: usize| args.get(at).map_or([0; 2], |arg| values[arg.index()]);
                let [a, b, c] = [operand(0), operand(1), operand(2)];
                let Some(result) = func.result(inst) else {
                    let Some(edge) =
                        func.edges(inst).get(usize::from(data.op == Opcode::Branch && a[0] == 0))
                    else {
                        return a;
                    };
                    (block, passed) =
                        (edge.target, edge.args.iter().map(|arg| values[arg.index()]).collect());
                    break;
                };
                for lane in 0..data.ty.lanes.into() {
                    let operands = [a[lane], b[lane], c[lane]];
                    values[result.index()][lane] = match data.op {
                        Opcode::AnyLane => a[0] | a[1],
                        _ => self.device.compute(data, func.ty(args[0]).lane(), operands, &mut self.random),
                    };
                }
            }
        }
    }
}

impl Device {
    fn compute(self, data: &kc_ir::InstData, from: Type, args: [u64; 3], random: &mut fastrand::Rng) -> u64 {
        let to = data.ty.lane();
        assert!(!data.op.is_library_math());
        let flushes =
            self.flushes && from.is_float() && ![from, to].contains(&Type::F16) && data.op != Opcode::Bitcast;
        let flush = |ty: Type, bits| {
            if flushes && ty.is_float() && is_subnormal(ty, bits) { bits & ty.sign_bit() } else { bits }
        };
        let run = |op, args: [u64; 3]| {
            flush(to, eval_lane(op, to.scalar, from.scalar, args.map(|bits| flush(from, bits))).unwrap())
        };
        let slack = match data.op {
            Opcode::Fma if self.fma == Fma::Unfused => {
                assert!(data.flags.contains(Flags::CONTRACT));
                return run(Opcode::FAdd, [run(Opcode::FMul, args), args[2], 0]);
            }
            Opcode::FDiv if self.is_loose => 2,
            Opcode::Sqrt if self.is_loose => 3,
            _ => return run(data.op, args),
        };
        let exact = run(data.op, args);
        let off = exact.wrapping_add_signed(random.i64(-slack..=slack));
        let is_ordinary = |bits| to.float_value(bits).is_normal() && !is_subnormal(to, bits);
        if is_ordinary(exact) && is_ordinary(off) { off } else { exact }
    }
}
