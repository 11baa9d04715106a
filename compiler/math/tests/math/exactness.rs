//! What must come out to the bit.

use kc_ir::Opcode::{self, *};
use kc_ir::{Type, eval_lane};

use crate::device::{DEVICES, Program, is_subnormal, operand_count};
use crate::reference::{sample, special_values};

fn library() -> impl Iterator<Item = Opcode> {
    Opcode::ALL.iter().copied().filter(|&op| op.is_library_math() || op == Fma)
}

fn same(ty: Type, a: u64, b: u64) -> bool {
    a == b || ty.float_value(a).is_nan() && ty.float_value(b).is_nan()
}

#[test]
fn exact_functions_are_exact() {
    let samples = std::env::var("KC_MATH_SAMPLES").map_or(1500, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    for op in [Round, Fmod, Remainder, NextAfter, Scalb, Logb, Fma] {
        for (ty, device) in
            [Type::F16, Type::F32, Type::F64].into_iter().flat_map(|ty| DEVICES.map(|it| (ty, it)))
        {
            let (mut program, special) = (Program::new(op, ty, device), special_values(ty));
            for _ in 0..samples {
                let mut args = [(); 3].map(|()| match random.u8(0..4) {
                    0 => special[random.usize(..special.len())],
                    _ => sample(ty, &mut random),
                });
                let run = |op, args| eval_lane(op, ty.scalar, ty.scalar, args).unwrap();
                match op {
                    Scalb => args[1] = run(Trunc, [args[1], 0, 0]),
                    Fma if random.bool() => args[2] = run(FMul, args) ^ ty.sign_bit() ^ random.u64(0..4),
                    _ => {}
                }
                if device.flushes && args.iter().any(|&bits| is_subnormal(ty, bits)) {
                    continue;
                }
                let (got, wanted) = (program.call(&args[..operand_count(op)]), run(op, args));
                assert!(
                    same(ty, got, wanted),
                    "{op:?} {ty} {args:x?}: {got:x}, not {wanted:x}, on {device:?}"
                );
            }
        }
    }
}

/// Programs write `(int)pow(10, 2)` and `(int)log10(1000)`.
#[test]
fn whole_results_are_whole() {
    for (ty, device) in [Type::F32, Type::F64].into_iter().flat_map(|ty| DEVICES.map(|it| (ty, it))) {
        let mut programs =
            [Pow, Log10, Log2, Exp2, Cbrt, Tgamma, Hypot].map(|op| (op, Program::new(op, ty, device)));
        let mut expect = |op, args: &[f64], wanted: f64| {
            let program = &mut programs.iter_mut().find(|it| it.0 == op).unwrap().1;
            let got = program.call(&args.iter().map(|&it| ty.float_bits(it)).collect::<Vec<_>>());
            assert_eq!(ty.float_value(got), wanted, "{op:?} {ty} {args:?} on {device:?}");
        };
        for n in 0..=10 {
            let number = f64::from(n);
            for base in (2..40).map(f64::from).filter(|base| base.powi(n) < 16e6) {
                expect(Pow, &[base, number], base.powi(n));
            }
            expect(Log10, &[10f64.powi(n)], number);
            expect(Log2, &[2f64.powi(n)], number);
            expect(Exp2, &[number], 2f64.powi(n));
            expect(Cbrt, &[number.powi(3)], number);
            expect(Tgamma, &[number + 1.0], (1..=n).map(f64::from).product());
            expect(Hypot, &[3.0 * number, 4.0 * number], 5.0 * number);
        }
    }
}

#[test]
fn each_lane_of_a_vector_is_as_the_scalar() {
    let mut random = fastrand::Rng::with_seed(3);
    for (op, ty) in library().flat_map(|op| [Type::F16, Type::F32, Type::F64].map(|ty| (op, ty))) {
        let [mut scalar, mut vector] = [ty, ty.with_lanes(2)].map(|ty| Program::new(op, ty, DEVICES[0]));
        for _ in 0..40 {
            let args: Vec<_> =
                (0..operand_count(op)).map(|_| [(); 2].map(|()| sample(ty, &mut random))).collect();
            let apart = [0, 1].map(|lane| scalar.call(&args.iter().map(|arg| arg[lane]).collect::<Vec<_>>()));
            assert_eq!(vector.call_lanes(&args), apart, "{op:?} {ty} {args:x?}");
        }
    }
}

#[test]
fn single_precision_needs_no_64_bit_type() {
    for op in library() {
        let func = Program::new(op, Type::F32, DEVICES[0]).func;
        assert!(func.all_insts().all(|(_, inst)| func.insts[inst].ty.bits() <= 32), "{op:?}");
    }
}
