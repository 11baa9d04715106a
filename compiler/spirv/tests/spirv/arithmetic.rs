//! Every lane-wise operation, in every type and on awkward operands, against `eval_lane`.

use kc_interface::Features;
use kc_ir::{Builder, Flags, Function, Module, Opcode, Rule, Scalar, Type, eval_lane};

use crate::harness::{EMULATED, Run, THREADS, new_kernel, open_device, ways};

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
/// Each operand takes so many values, and every pair of them is tried.
const SAMPLES: usize = 32;
const CASES: usize = SAMPLES * SAMPLES;

/// An operation, its result type, and its right operand if that is a constant.
type Operation = (Opcode, Type, Option<u64>);

fn samples(ty: Type) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut samples = if ty.is_float() {
        let magnitudes = [0.0, 1.0, 2.5, 0.3, 127.5, 65504.0, f64::INFINITY];
        let near_half_ties =
            [1.0 + 2f64.powi(-11), 1.0 + 2f64.powi(-11) + 2f64.powi(-40), 65520.0, 3.0 * 2f64.powi(-25)];
        let values =
            magnitudes.into_iter().flat_map(|x| [x, -x]).chain(near_half_ties).chain([f64::NAN, 3.5, 3e9]);
        values.map(|value| ty.float_bits(value)).collect()
    } else {
        let small = [0, 1, 2, 3, 7, 31, 33, 64, -1, -2, -7].map(|value: i64| value as u64);
        [&small[..], &[ty.sign_bit(), ty.sign_bit() - 1, 1 << 32, 2049]].concat()
    };
    samples.resize_with(SAMPLES, || {
        if ty.is_float() { ty.float_bits(rng.f64() * 200.0 - 100.0) } else { rng.u64(..) }
    });
    samples.into_iter().map(|bits| ty.truncate(bits)).collect()
}

fn operations(from: Type) -> Vec<Operation> {
    use Opcode::*;
    let mut operations = Vec::new();
    for &op in Opcode::ALL.iter().filter(|op| !op.is_library_math()) {
        let accepts = |to: &Type| match op {
            SExt | ZExt => from.is_int() && to.is_int() && to.bits() > from.bits(),
            Narrow => from.is_int() && to.is_int() && to.bits() < from.bits(),
            FConvert => from.is_float() && to.is_float() && *to != from,
            SToF | UToF => from.is_int() && to.is_float(),
            FToS | FToU => from.is_float() && to.is_int(),
            Bitcast => to.bits() == from.bits() && *to != from,
            _ => false,
        };
        operations.extend(INTEGERS.iter().chain(&FLOATS).copied().filter(accepts).map(|to| (op, to, None)));
        match (op.rule(), from.is_float()) {
            (Rule::Int(_) | Rule::Bits(_), false) | (Rule::Float(_), true) => {
                operations.push((op, from, None))
            }
            (Rule::IntCompare, false) | (Rule::FloatCompare, true) => operations.push((op, Type::BOOL, None)),
            _ => {}
        }
        // A constant takes another path here, and tempts the driver to fold.
        let constants = match op {
            SDiv | SRem | UDiv | URem | Shl | AShr if from.is_int() => vec![u64::MAX, 3, -5i64 as u64, 68],
            FMul | FAdd | FSub if from.is_float() => vec![0, from.sign_bit()],
            _ => vec![],
        };
        operations.extend(constants.into_iter().map(|bits| (op, from, Some(from.truncate(bits)))));
    }
    operations
}

fn arity(op: Opcode) -> usize {
    match op.rule() {
        Rule::Int(count) | Rule::Bits(count) | Rule::Float(count) => count.into(),
        Rule::IntCompare | Rule::FloatCompare => 2,
        _ => 1,
    }
}

/// The input is three arrays of operands. The output is one array of results for each operation.
fn kernel(from: Type, lanes: u8, operations: &[Operation]) -> Function {
    let mut func = new_kernel("sweep");
    let mut builder = Builder::define(&mut func);
    let [input, output] = [0, 1].map(|index| builder.func.param_values()[index]);
    let [group, thread] =
        [Opcode::GroupIndex, Opcode::ThreadIndex].map(|op| builder.value(op, Type::I32, 0, &[]));
    let first = builder.op_imm(Opcode::Mul, group, THREADS.into());
    let index = builder.op(Opcode::Add, &[first, thread]);
    let index = builder.resize(index, Type::I64, true);
    let element = |builder: &mut Builder, base, array: usize, ty: Type| {
        let bytes = builder.op_imm(Opcode::Mul, index, ty.bytes().into());
        let address = builder.op(Opcode::PtrAdd, &[base, bytes]);
        builder.offset(address, (array * CASES * 8) as i64)
    };
    let from = from.with_lanes(lanes);
    let operands = [0, 1, 2].map(|array| {
        let address = element(&mut builder, input, array, from);
        builder.load(from, address)
    });
    for (array, &(op, to, constant)) in operations.iter().enumerate() {
        let right = constant.map_or(operands[1], |bits| builder.func.constant(from, bits));
        builder.flags = if op == Opcode::Fma { Flags::CONTRACT } else { Flags::empty() };
        let result =
            builder.value(op, to.with_lanes(lanes), 0, &[operands[0], right, operands[2]][..arity(op)]);
        builder.flags = Flags::empty();
        let result = builder.convert(Opcode::ZExt, stored_type(to).with_lanes(lanes), result);
        let address = element(&mut builder, output, array, stored_type(to).with_lanes(lanes));
        builder.store(address, result);
    }
    builder.ret(&[]);
    func
}

fn stored_type(ty: Type) -> Type {
    if ty == Type::BOOL { Type::I8 } else { ty }
}

/// Whether a device may give `actual`, within the liberties that kc documents.
fn is_right((op, to, _): Operation, from: Type, args: [u64; 3], actual: u64) -> bool {
    let Some(expected) = eval_lane(op, to.scalar, from.scalar, args) else { return true };
    let least_normal = |ty: Type| 2f64.powi(if ty.scalar == Scalar::F16 { -14 } else { -126 });
    let is_subnormal = |ty: Type, bits| {
        ty.is_float() && (f64::MIN_POSITIVE..least_normal(ty)).contains(&ty.float_value(bits).abs())
    };
    let may_flush = is_subnormal(to, expected) && actual & !to.sign_bit() == 0
        || args.iter().any(|&arg| is_subnormal(from, arg));
    let (x, both_nan) = (
        from.float_value(args[0]),
        to.is_float() && [expected, actual].iter().all(|&bits| to.float_value(bits).is_nan()),
    );
    let range = 2f64.powi(to.bits() as i32);
    actual == expected
        || both_nan
        || may_flush
        || match op {
            Opcode::FToS => !(-range / 2.0..range / 2.0).contains(&x),
            Opcode::FToU => !(0.0..range).contains(&x),
            Opcode::FDiv | Opcode::Sqrt => actual.abs_diff(expected) <= 3,
            Opcode::FMin | Opcode::FMax => to.float_value(actual) == to.float_value(expected),
            Opcode::Fma => {
                let product = eval_lane(Opcode::FMul, to.scalar, to.scalar, args).unwrap();
                let unfused = is_right((Opcode::FAdd, to, None), from, [product, args[2], 0], actual);
                // An emulated f16 is rounded to f32 first.
                unfused || is_subnormal(to, product) || (to == Type::F16 && actual.abs_diff(expected) == 1)
            }
            _ => false,
        }
}

fn sweep(types: &[Type]) {
    let mut device = open_device();
    let mut mistakes = Vec::new();
    for (&from, (lanes, hidden)) in
        types.iter().flat_map(|ty| [(1, Features::empty()), (2, EMULATED)].map(|way| (ty, way)))
    {
        let (samples, operations) = (samples(from), operations(from));
        let args = |case: usize| [case / SAMPLES, case, case / 7].map(|index| samples[index % SAMPLES]);
        let mut input = vec![0; 3 * CASES * 8];
        for (case, array) in (0..CASES).flat_map(|case| [0, 1, 2].map(|array| (case, array))) {
            let size = from.bytes() as usize;
            input[array * CASES * 8 + case * size..][..size]
                .copy_from_slice(&args(case)[array].to_le_bytes()[..size]);
        }
        let mut module = Module::default();
        let kernel = module.functions.push(kernel(from, lanes, &operations));
        let groups = CASES as u32 / THREADS / u32::from(lanes);
        let run =
            Run { input, output_bytes: operations.len() * CASES * 8, groups, ..Run::new(&module, kernel) };
        let output = run.execute(&mut device, (ways()[0].0, hidden)).unwrap().unwrap();
        for (&operation, results) in operations.iter().zip(output.chunks(CASES * 8)) {
            let results = results.chunks(stored_type(operation.1).bytes() as usize).take(CASES);
            let cases = results.enumerate().map(|(case, bytes)| {
                let [a, b, c] = args(case);
                let mut args = [a, operation.2.unwrap_or(b), c];
                args[arity(operation.0)..].fill(0);
                (args, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            });
            let wrong = cases.into_iter().find(|&(args, actual)| !is_right(operation, from, args, actual));
            mistakes.extend(
                wrong.map(|wrong| format!("{operation:x?} of {}: {wrong:x?}", from.with_lanes(lanes))),
            );
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn integers() {
    sweep(&INTEGERS);
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn floats() {
    sweep(&FLOATS);
}
