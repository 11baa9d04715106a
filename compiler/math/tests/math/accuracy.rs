//! The error of each inexact function. `KC_MATH_SAMPLES` sets the number of random operands for each
//! function, width and device; with `--nocapture` the test prints the table of `docs/numerics.md`.

use kc_ir::{Opcode, Type};

use crate::device::{DEVICES, Device, Program, is_subnormal, operand_count};
use crate::reference::{correct, operands, special_values};

/// The distance in units of the last place. For `f64` the reference is itself rounded, by half of one.
fn error(ty: Type, got: u64, wanted: f64) -> f64 {
    let (got, rounded) = (ty.float_value(got), ty.float_value(ty.float_bits(wanted)));
    if got.is_nan() || wanted.is_nan() {
        return if got.is_nan() == wanted.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if got.is_sign_negative() != wanted.is_sign_negative() {
        return f64::INFINITY;
    }
    let bits = ty.float_bits(wanted.abs());
    if ty == Type::F64 || got.is_infinite() || rounded.is_infinite() {
        return bits.abs_diff(ty.float_bits(got.abs())) as f64;
    }
    let below = bits - u64::from(rounded.abs() > wanted.abs());
    (got - wanted).abs() / (ty.float_value(below + 1) - ty.float_value(below))
}

/// The largest error, and its operands.
fn worst(op: Opcode, ty: Type, device: Device, samples: usize) -> (f64, [f64; 2]) {
    let (mut program, mut random) = (Program::new(op, ty, device), fastrand::Rng::with_seed(op as u64));
    let (count, special) = (operand_count(op), special_values(ty));
    let seconds = &special[..if count == 2 { special.len() } else { 1 }];
    let fixed = special.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y]));
    let mut worst = (0.0, [0.0; 2]);
    for args in fixed.chain(std::iter::repeat_with(|| operands(op, ty, &mut random)).take(samples)) {
        let [x, y] = args.map(|bits| ty.float_value(bits));
        let wanted = correct(op, x, y).unwrap();
        // A result just above the subnormals may be rounded down into them.
        let near_subnormal = is_subnormal(ty, ty.float_bits(wanted * 0.999));
        if device.flushes && (near_subnormal || args[..count].iter().any(|&bits| is_subnormal(ty, bits))) {
            continue;
        }
        let error = error(ty, program.call(&args[..count]), wanted);
        if error > worst.0 {
            worst = (error, [x, y]);
        }
    }
    worst
}

#[test]
fn every_function_is_within_four_ulp_on_every_device() {
    let samples = std::env::var("KC_MATH_SAMPLES").map_or(300, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for &op in Opcode::ALL.iter().filter(|&&op| correct(op, 1.0, 1.0).is_some()) {
        print!("| `{}` |", op.name());
        for (ty, limit) in [(Type::F32, 4.0), (Type::F64, 3.0)] {
            let errors = DEVICES.map(|device| (worst(op, ty, device, samples), device));
            let overall = errors.iter().map(|it| it.0.0).fold(0.0, f64::max);
            let digits = usize::from(ty == Type::F32);
            print!(" {:.digits$} | {overall:.digits$} |", errors[0].0.0);
            let too_large = errors.into_iter().filter(|it| it.0.0 > limit);
            failures.extend(
                too_large.map(|((error, at), device)| format!("{op:?} {ty} {at:?}: {error} on {device:?}")),
            );
        }
        println!();
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
