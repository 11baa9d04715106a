//! The meaning of pure operations, at their edges.

use kc_ir::{Datum, Effects, Opcode, Rule, Scalar, Type, eval, eval_lane};

use crate::module;

/// Evaluates the one instruction `%r: TYPE = …`, and compares it with a constant or a `vector` of them.
#[track_caller]
fn gives(ty: &str, inst: &str, expected: &str) {
    let maker = if expected.contains(',') { "vector" } else { "select true, undef," };
    let module =
        module(&format!("kir 1\nfunc @f() {{\n%r: {ty} = {inst}\n%e: {ty} = {maker} {expected}\nreturn }}"));
    let func = module.functions.values().next().unwrap();
    let [inst, holder, _] = func.blocks[func.entry()].insts[..] else { panic!("three instructions") };
    let expected =
        func.as_datum(func.result(holder).unwrap()).or_else(|| func.as_datum(func.args(holder)[2]));
    let args: Vec<Datum> = func.args(inst).iter().map(|&arg| func.as_datum(arg).unwrap()).collect();
    let data = func.insts[inst];
    assert_eq!(eval(data.op, data.ty, data.imm, &args), expected);
}

#[test]
fn integers_wrap_in_their_own_width() {
    gives("i8", "add 127, 1", "-128");
    gives("i16", "mul 300, 300", "24464");
    gives("i8", "sdiv -128, -1", "-128");
    gives("i64", "sdiv 0x8000000000000000, -1", "0x8000000000000000");
    gives("i32", "srem -7, 3", "-1");
    gives("i32", "urem -7, 3", "0");
    gives("i32", "sdiv 1, 0", "undef");
    gives("i32x2", "urem 1, 0", "undef");
    gives("i8", "smul_high -128, 3", "-2");
    gives("i64", "umul_high -1, -1", "-2");
    gives("i8", "shl 1, 9", "2");
    gives("i16", "ashr -8, 17", "-4");
    gives("i16", "lshr -8, 1", "0x7ffc");
    gives("i8", "abs -128", "-128");
    gives("i16", "clz 0", "16");
    gives("i8", "ctz 0", "8");
    gives("i8", "bit_reverse 3", "0xc0");
    gives("bool", "not true", "false");
    gives("bool", "slt i8 200, i8 0", "true");
    gives("bool", "ult i8 200, i8 0", "false");
}

#[test]
fn floats_round_once_in_their_own_type() {
    gives("f32", "fadd 16777216, 1", "16777216");
    gives("f16", "fadd 2048, 3", "2052");
    gives("f16", "fmul 256, 256", "inf");
    gives("f32", "fma 0x3f800001, 0x33fffffe, 0x40000001", "0x40000001");
    gives("f16", "fconvert f64 1.00048828125000022", "0x3c01");
    gives("f32", "stof i64 0x4000004000000001", "0x5e800001");
    gives("f32", "utof i32 -1", "4294967296");
    gives("f16", "nextafter 0, -1", "0x8001");
    gives("f32", "nextafter -1, 0", "0xbf7fffff");
    gives("f32", "scalb 1, -149", "0x1");
    gives("f32", "logb 0x1", "-149");
    gives("f64", "exp10 22", "1e22");
    gives("f32", "sin 1e6", "-0.3499935");
}

#[test]
fn special_values_survive() {
    gives("f32", "fmul nan, 0", "nan");
    gives("f64", "fsub inf, inf", "nan");
    gives("f32", "fneg 0x7f800001", "0xff800001");
    gives("f32", "fmin 0, -0.0", "-0.0");
    gives("f32", "fmax -0.0, 0", "0");
    gives("f64", "fmax nan, -1", "-1");
    gives("f64", "fmin 0x7ff0000000000001, 2", "2");
    gives("f32", "inversesqrt -0.0", "-inf");
    gives("f32", "round -2.5", "-3");
    gives("f32", "rint -0.5", "-0.0");
    gives("bool", "fne f32 nan, f32 nan", "true");
    gives("i8", "ftos f32 -1e9", "-128");
    gives("i16", "ftou f64 1e9", "65535");
    gives("i32", "ftos f32 nan", "0");
}

#[test]
fn vectors_are_rearranged() {
    gives("i8x4", "bitcast i32 0x04030201", "1, 2, 3, 4");
    gives("i32", "bitcast f16x2 1", "0x3c003c00");
    gives("i8x3", "insert 7, 9 lane 1", "7, 9, 7");
    gives("i8x3", "swizzle i8x2 1, i8x4 2, 5, 1, 2", "2, 1, 2");
    gives("f32", "extract f32x4 2 lane 3", "2");
    gives("i8x2", "select false, 1, 2", "2");
    gives("i32x2", "zext boolx2 true", "1");
    gives("bool", "any_lane boolx4 false", "false");
}

#[test]
fn every_lane_wise_opcode_is_defined_and_commutes_if_it_says_so() {
    let mut random = fastrand::Rng::with_seed(5);
    for &op in Opcode::ALL {
        let ty = match op.rule() {
            Rule::Int(_) | Rule::Bits(_) | Rule::IntCompare | Rule::Convert => Type::I16,
            Rule::Float(_) | Rule::FloatCompare => Type::F16,
            Rule::Fixed(..) | Rule::Special => {
                let defined = eval_lane(op, Scalar::I64, Scalar::I64, [1; 3]).is_some();
                assert!(op.is_pure() || !defined, "{op:?}");
                continue;
            }
        };
        for _ in 0..300 {
            let [a, b] = [(); 2].map(|()| u64::from(random.u16(1..) | [0, 0x7c00][random.usize(..2)]));
            let result = eval_lane(op, ty.scalar, ty.scalar, [a, b, 1]);
            assert!(result.is_some_and(|bits| bits <= 0xffff), "{op:?}");
            if op.effects().contains(Effects::COMMUTES) {
                assert_eq!(result, eval_lane(op, ty.scalar, ty.scalar, [b, a, 1]), "{op:?} {a} {b}");
            }
        }
    }
}
