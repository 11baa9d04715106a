//! Compiled code against `eval`, for every operation at every type and shape.

use std::sync::LazyLock;

use fastrand::Rng;
use kc_ir::{
    Builder, Datum, Edge, Function, Global, Linkage, Module, Opcode, Relocation, Rule, Scalar, Space,
};
use kc_ir::{Symbol, Type, Value, ValueDef, eval};
use kc_native::{Jit, Object, Purpose, codes};

const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const OPERAND_BYTES: usize = 128;

type Compiled = Box<dyn Fn(&mut [u8])>;

fn c_library(name: &str) -> Option<*const u8> {
    // SAFETY: loading the math library runs no foreign initialiser that matters.
    static LIBM: LazyLock<libloading::Library> =
        LazyLock::new(|| unsafe { libloading::Library::new("libm.so.6") }.unwrap());
    // SAFETY: the symbol is only taken as an address.
    unsafe { LIBM.get::<*const u8>(name.as_bytes()) }.ok().map(|symbol| *symbol)
}

/// Compiles `void f(ptr)` and gives a way to call it.
fn compile(mut module: Module, build: impl FnOnce(&mut Builder<'_>, Value)) -> Compiled {
    let mut func = Function::new("f", vec![Type::PTR], vec![]);
    let mut to = Builder::define(&mut func);
    let memory = to.func.param_values()[0];
    build(&mut to, memory);
    to.ret(&[]);
    let id = module.functions.push(func);
    let mut jit = Jit::new(&module, c_library).unwrap();
    jit.compile(&module, &[Symbol::Function(id)], Purpose::Host).unwrap();
    Box::new(move |memory| {
        // SAFETY: this is the function's signature, and each test gives it the memory that it uses.
        unsafe {
            std::mem::transmute::<*const u8, extern "C" fn(*mut u8)>(jit.function(id).unwrap())(
                memory.as_mut_ptr(),
            )
        }
    })
}

fn stored(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I8) } else { ty }
}

fn random_lane(rng: &mut Rng, ty: Type) -> u64 {
    const SPECIAL: [f64; 9] =
        [0.0, -0.0, 0.5, -2.5, 65520.0, 3e-8, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    match (ty.is_float(), rng.u8(..4)) {
        (true, 0) => ty.float_bits(SPECIAL[rng.usize(..SPECIAL.len())]),
        (true, 1) => ty.float_bits(rng.f64() * 200.0 - 100.0),
        (false, 0) => rng.i64(-2..3) as u64,
        (false, 1) => 1 << (ty.bits() - 1),
        // Going through f64 makes a NaN quiet; libraries differ on signalling ones.
        (true, _) => ty.float_bits(ty.float_value(rng.u64(..)) + std::hint::black_box(0.0)),
        _ => rng.u64(..),
    }
}

fn bytes_of(datum: &Datum) -> Vec<u8> {
    let size = datum.ty().lane().bytes() as usize;
    datum.lanes().iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect()
}

/// `constants` follow the operands that are read from memory.
fn agrees(op: Opcode, ty: Type, imm: u32, operands: &[Type], constants: &[Datum]) {
    let run = compile(Module::default(), |to, memory| {
        let mut args = Vec::new();
        for (index, &operand) in operands.iter().enumerate() {
            let address = to.offset(memory, (index * OPERAND_BYTES) as i64);
            let value = to.load(stored(operand), address);
            args.push(if operand.scalar == Scalar::Bool { to.op_imm(Opcode::Ne, value, 0) } else { value });
        }
        args.extend(constants.iter().map(|constant| to.func.constant(constant.ty(), constant.lanes()[0])));
        let result = to.value(op, ty, imm, &args);
        let result = to.convert(Opcode::ZExt, stored(ty), result);
        to.store(memory, result);
    });
    let rng = &mut Rng::with_seed(7);
    for _ in 0..100 {
        let mut args: Vec<Datum> =
            operands.iter().map(|&ty| Datum::from_fn(ty, |_| random_lane(rng, ty))).collect();
        let mut memory = vec![0; operands.len() * OPERAND_BYTES];
        for (arg, place) in args.iter().zip(memory.chunks_mut(OPERAND_BYTES)) {
            let bytes = bytes_of(arg);
            place[..bytes.len()].copy_from_slice(&bytes);
        }
        args.extend_from_slice(constants);
        let Some(want) = eval(op, ty, imm, &args) else { continue };
        run(&mut memory);
        for (lane, (&want, got)) in
            want.lanes().iter().zip(memory.chunks(ty.lane().bytes() as usize)).enumerate()
        {
            let got = got.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let lane_of = |datum: &Datum| datum.ty().float_value(datum.lanes()[lane]);
            let is_free = match op {
                Opcode::FToS => !(0.0..2f64.powi(ty.bits() as i32 - 1)).contains(&lane_of(&args[0]).abs()),
                Opcode::FToU => !(0.0..2f64.powi(ty.bits() as i32)).contains(&lane_of(&args[0])),
                Opcode::FMin | Opcode::FMax if ty.float_value(want) == 0.0 => ty.float_value(got) == 0.0,
                Opcode::CopySign if lane_of(&args[1]).is_nan() => true,
                _ if op.is_library_math() && got.abs_diff(want) <= 4 => true,
                _ => ty.is_float() && ty.float_value(want).is_nan() && ty.float_value(got).is_nan(),
            };
            assert!(
                got == want || is_free,
                "{} {args:?}, lane {lane}: got {ty} {got:#x}, want {want:#x}",
                op.name()
            );
        }
    }
}

#[test]
fn arithmetic_and_comparisons() {
    for &op in Opcode::ALL {
        let (scalars, count, compares) = match op.rule() {
            // The C library's own error is larger here.
            _ if matches!(op, Opcode::Tgamma | Opcode::Lgamma | Opcode::Scalb) => continue,
            Rule::Int(count) => (INTS.to_vec(), count, false),
            Rule::Bits(count) => ([&INTS[..], &[Type::BOOL]].concat(), count, false),
            Rule::Float(count) => (FLOATS.to_vec(), count, false),
            Rule::IntCompare => (INTS.to_vec(), 2, true),
            Rule::FloatCompare => (FLOATS.to_vec(), 2, true),
            _ => continue,
        };
        for ty in scalars.iter().flat_map(|ty| [1, 2, 4, 16].map(|lanes| ty.with_lanes(lanes))) {
            agrees(
                op,
                if compares { ty.with_scalar(Scalar::Bool) } else { ty },
                0,
                &vec![ty; count.into()],
                &[],
            );
        }
    }
}

#[test]
fn constant_operands() {
    use Opcode::*;
    for ty in INTS.iter().flat_map(|ty| [1, 4].map(|lanes| ty.with_lanes(lanes))) {
        for op in [Mul, SDiv, UDiv, SRem, URem, Shl, LShr, AShr] {
            for constant in [1, 2, 3, 7, 64, 100, 1_000_003, i64::MAX, i64::MIN, -1, -7] {
                agrees(op, ty, 0, &[ty], &[Datum::splat(ty, constant as u64)]);
            }
        }
    }
}

#[test]
fn conversions() {
    use Opcode::*;
    let all = [&INTS[..], &FLOATS[..]].concat();
    for (from, to) in
        [&all[..], &[Type::BOOL]].concat().into_iter().flat_map(|from| all.iter().map(move |&to| (from, to)))
    {
        let ops: &[Opcode] = match (from.is_float(), to.is_float()) {
            _ if from == to || (from == Type::BOOL && to.is_float()) => &[],
            _ if from == Type::BOOL => &[ZExt],
            (false, false) if from.bits() < to.bits() => &[SExt, ZExt],
            (false, false) => &[Narrow],
            (false, true) => &[SToF, UToF],
            (true, false) => &[FToS, FToU],
            (true, true) => &[FConvert],
        };
        for (&op, lanes) in ops.iter().flat_map(|op| [(op, 1), (op, 4), (op, 16)]) {
            agrees(op, to.with_lanes(lanes), 0, &[from.with_lanes(lanes)], &[]);
        }
    }
}

#[test]
fn moving_lanes() {
    let rng = &mut Rng::with_seed(1);
    for scalar in [&INTS[..], &FLOATS[..], &[Type::BOOL]].concat() {
        for lanes in [3, 4, 8, 12, 16] {
            let ty = scalar.with_lanes(lanes);
            agrees(Opcode::Select, ty, 0, &[Type::BOOL.with_lanes(lanes), ty, ty], &[]);
            agrees(Opcode::Select, ty, 0, &[Type::BOOL, ty, ty], &[]);
            agrees(Opcode::Splat, ty, 0, &[scalar], &[]);
            agrees(Opcode::Vector, ty, 0, &vec![scalar; lanes.into()], &[]);
            agrees(Opcode::Extract, scalar, 2, &[ty], &[]);
            agrees(Opcode::Insert, ty, 2, &[ty, scalar], &[]);
            let picks: Vec<Datum> =
                (0..8).map(|_| Datum::splat(Type::I32, rng.u8(..2 * lanes).into())).collect();
            agrees(Opcode::Swizzle, scalar.with_lanes(8), 0, &[ty, ty], &picks);
        }
    }
    agrees(Opcode::AnyLane, Type::BOOL, 0, &[Type::BOOL.with_lanes(4)], &[]);
    agrees(Opcode::Bitcast, Type::I32, 0, &[Type::I8.with_lanes(4)], &[]);
    agrees(Opcode::Bitcast, Type::I16.with_lanes(8), 0, &[Type::F64.with_lanes(2)], &[]);
}

/// Builds an expression, and works out its value alongside.
struct Expression<'a, 'b> {
    to: &'a mut Builder<'b>,
    rng: &'a mut Rng,
    /// Vectors of `i32`.
    made: Vec<(Value, Datum)>,
}

impl Expression<'_, '_> {
    fn apply(&mut self, op: Opcode, ty: Type, operands: &[&(Value, Datum)]) -> (Value, Datum) {
        let (values, data): (Vec<_>, Vec<_>) = operands.iter().copied().copied().unzip();
        (self.to.value(op, ty, 0, &values), eval(op, ty, 0, &data).unwrap())
    }

    fn constant(&mut self, ty: Type, choices: &[i64]) -> (Value, Datum) {
        let number = choices[self.rng.usize(..choices.len())];
        (self.to.int(ty, number), Datum::splat(ty, number as u64))
    }

    fn operand(&mut self) -> (Value, Datum) {
        match self.rng.u8(..4) {
            0 => {
                self.constant(self.made[0].1.ty(), &[0, 1, -1, 3, 77, 127, 128, -128, 255, 256, 32768, 70000])
            }
            1 => self.made[self.made.len() - 1],
            _ => self.made[self.rng.usize(..self.made.len())],
        }
    }

    fn grow(&mut self) {
        use Opcode::*;
        const OPS: [Opcode; 25] = [
            Add, Sub, Mul, And, Or, Xor, SMin, SMax, UMin, UMax, Not, Abs, Shl, LShr, AShr, SDiv, UDiv, Eq,
            Ne, SLt, SLe, ULt, ULe, ZExt, SExt,
        ];
        let (op, a, b) = (OPS[self.rng.usize(..OPS.len())], self.operand(), self.operand());
        let ty = a.1.ty();
        let made = match op {
            Not | Abs => self.apply(op, ty, &[&a]),
            Shl | LShr | AShr | SDiv | UDiv => {
                let constant = self.constant(ty, &[1, 3, 7, 8, 9, 15, 16, 25]);
                self.apply(op, ty, &[&a, &constant])
            }
            ZExt | SExt => {
                let scalar = if self.rng.bool() { Scalar::I8 } else { Scalar::I16 };
                let narrow = self.apply(Narrow, ty.with_scalar(scalar), &[&a]);
                self.apply(op, ty, &[&narrow])
            }
            _ if op.rule() == Rule::IntCompare => {
                let holds = self.apply(op, ty.with_scalar(Scalar::Bool), &[&a, &b]);
                let (then, otherwise) = (self.operand(), self.operand());
                match self.rng.bool() {
                    true => self.apply(Select, ty, &[&holds, &then, &otherwise]),
                    false => self.apply(ZExt, ty, &[&holds]),
                }
            }
            _ => self.apply(op, ty, &[&a, &b]),
        };
        self.made.push(made);
    }
}

#[test]
fn promoted_bytes_and_shorts_keep_their_values_in_narrow_lanes() {
    for seed in 0..1000 {
        let (rng, mut memory, mut want) = (&mut Rng::with_seed(seed), Vec::new(), Vec::new());
        let ty = Type::I32.with_lanes(if rng.bool() { 8 } else { 16 });
        let run = compile(Module::default(), |to, start| {
            let mut expression = Expression { to, rng, made: Vec::new() };
            for input in [
                Type::I8.with_lanes(ty.lanes),
                Type::I8,
                Type::I8.with_lanes(ty.lanes),
                Type::I16.with_lanes(ty.lanes),
            ] {
                let address = expression.to.offset(start, memory.len() as i64);
                let loaded = (
                    expression.to.load(input, address),
                    Datum::from_fn(input, |_| random_lane(expression.rng, input)),
                );
                memory.extend(bytes_of(&loaded.1));
                let extension = if expression.rng.u8(..3) == 0 { Opcode::SExt } else { Opcode::ZExt };
                let word = expression.apply(extension, input.with_scalar(Scalar::I32), &[&loaded]);
                let vector =
                    if input.is_vector() { word } else { expression.apply(Opcode::Splat, ty, &[&word]) };
                expression.made.push(vector);
            }
            (0..10).for_each(|_| expression.grow());
            for scalar in [Scalar::I8, Scalar::I8, Scalar::I16, Scalar::I32] {
                let mut result = expression.operand();
                if scalar != Scalar::I32 {
                    result = expression.apply(Opcode::Narrow, ty.with_scalar(scalar), &[&result]);
                }
                let address = expression.to.offset(start, want.len() as i64);
                expression.to.store(address, result.0);
                want.extend(bytes_of(&result.1));
            }
        });
        memory.resize(memory.len().max(want.len()), 0);
        run(&mut memory);
        assert_eq!(memory[..want.len()], want, "seed {seed}");
    }
}

#[test]
fn a_switch_passes_arguments() {
    let run = compile(Module::default(), |to, memory| {
        let (selector, done) = (to.load(Type::I8, memory), to.add_block(&[Type::I8]));
        let [one, minus_two, a, b, c] = [1, -2, 10, 20, 30].map(|number| to.int(Type::I8, number));
        to.terminate(
            Opcode::Switch,
            &[selector, one, minus_two],
            [a, b, c].map(|result| Edge::new(done, &[result])),
        );
        to.block = done;
        to.store(memory, to.func.blocks[done].params[0]);
    });
    for (selector, want) in [(0, 10), (1, 20), (254, 30)] {
        let mut memory = [selector];
        run(&mut memory);
        assert_eq!(memory, [want]);
    }
}

fn import(name: &str, params: Vec<Type>) -> Function {
    let mut func = Function::new(name, params, vec![Type::I32]);
    (func.linkage, func.variadic) = (Linkage::Import, true);
    func
}

fn constant(name: &str, init: &[u8], relocations: Vec<Relocation>) -> Global {
    Global {
        name: name.into(),
        linkage: Linkage::Internal,
        space: Space::Constant,
        size: 8,
        align: 8,
        init: init.into(),
        relocations,
    }
}

#[test]
fn a_variadic_call_passes_floats_and_globals_hold_addresses() {
    let mut module = Module::default();
    let sprintf = module.functions.push(import("sprintf", vec![Type::PTR; 2]));
    let text = Symbol::Global(module.globals.push(constant("text", b"_%.1f", vec![])));
    let format =
        module.globals.push(constant("format", b"", vec![Relocation { offset: 0, target: text, addend: 1 }]));
    let run = compile(module, |to, memory| {
        let format = to.func.intern(Type::PTR, ValueDef::Global(format));
        let args = [memory, to.load(Type::PTR, format), to.float(Type::F64, 2.5)];
        to.value(Opcode::Call, Type::I32, sprintf.as_u32(), &args);
    });
    let mut memory = [1; 4];
    run(&mut memory);
    assert_eq!(&memory, b"2.5\0");
}

#[test]
fn a_missing_function_is_an_error_in_memory_and_an_import_in_an_object() {
    let mut module = Module::default();
    let missing = module.functions.push(import("nowhere_defined", vec![]));
    let mut func = Function::new("caller", vec![], vec![]);
    func.linkage = Linkage::Export;
    let mut to = Builder::define(&mut func);
    to.value(Opcode::Call, Type::I32, missing.as_u32(), &[]);
    to.ret(&[]);
    let roots = [Symbol::Function(module.functions.push(func))];

    let error = Jit::new(&module, c_library).unwrap().compile(&module, &roots, Purpose::Host).unwrap_err();
    assert_eq!(error.code, Some(codes::UNDEFINED_SYMBOL));

    let mut object = Object::new("unit", Default::default()).unwrap();
    object.compile(&module, &roots, Purpose::Host).unwrap();
    let text = String::from_utf8_lossy(&object.finish(&module, Vec::new(), &[]).unwrap()).into_owned();
    assert!(text.contains("caller\0") && text.contains("nowhere_defined\0"));
}
