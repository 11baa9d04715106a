//! How the cost of kc-ir grows with the size of a function, and the speed of the interpreter.

use std::fmt::Write;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use kc_interp::{Interpreter, Options};
use kc_ir::{Cfg, Dominators, Loops};

/// Where block `at` of `count` may go besides the next.
type Shape = fn(at: usize, count: usize) -> usize;

const SHAPES: [(&str, Shape); 4] = [
    ("diamonds", |at, count| count.min(at + 2)),
    ("one exit", |_, count| count),
    ("nested loops", |at, count| if at > count / 2 { count - at } else { at + 1 }),
    ("tangle", |at, count| 1 + at * 7919 % count),
];

fn function(shape: Shape, count: usize) -> String {
    let mut text = String::from("kir 1\nfunc @f(%n: i32) -> i32 {\n    jump b1(0)\n");
    for at in 1..count {
        let (next, other) = (at + 1, shape(at, count));
        _ = writeln!(text, "b{at}(%x{at}: i32):\n    %y{at} = add %x{at}, 1\n    %c{at} = slt %y{at}, %n");
        _ = writeln!(text, "    branch %c{at}, b{next}(%y{at}), b{other}(%x{at})");
    }
    text + &format!("b{count}(%result: i32):\n    return %result\n}}\n")
}

fn scaling(criterion: &mut Criterion) {
    for (name, shape) in SHAPES {
        let mut group = criterion.benchmark_group(format!("ir/{name}"));
        group.sample_size(10);
        for count in [1_000, 10_000, 100_000] {
            let text = function(shape, count);
            let module = kc_ir::parse(&text, 1).expect("the text is sound");
            let func = module.functions.values().next().expect("it has a function");
            let id = |job| BenchmarkId::new(job, count);
            group.throughput(Throughput::Elements(count as u64));
            group.bench_function(id("parse"), |bencher| bencher.iter(|| kc_ir::parse(&text, 1)));
            group.bench_function(id("print"), |bencher| bencher.iter(|| module.to_string()));
            group.bench_function(id("verify"), |bencher| bencher.iter(|| kc_ir::verify(&module)));
            group.bench_function(id("dominators and loops"), |bencher| {
                bencher.iter(|| {
                    let cfg = Cfg::new(func);
                    Loops::new(&cfg, &Dominators::new(&cfg))
                })
            });
        }
    }
}

const SCALE: &str = "kir 1
global @x size 262144 align 4
func @scale() {
    jump head(0)
head(%i: i32):
    %index: i64 = sext %i
    %offset = mul %index, 4
    %address = ptr_add @x, %offset
    %old: f32 = load %address
    %half = fmul %old, 0.5
    %new = fadd %half, 1.0
    store %address, %new
    %next = add %i, 1
    %more = slt %next, 65536
    branch %more, head(%next), done
done:
    return
}";

fn interpreter(criterion: &mut Criterion) {
    let module = kc_ir::parse(SCALE, 1).expect("the text is sound");
    let scale = module.function_named("scale").expect("the text defines it");
    let mut interpreter = Interpreter::new(&module, Options::default()).expect("the global fits");
    interpreter.call(scale, &[]).expect("it stays in bounds");
    let mut group = criterion.benchmark_group("interpreter");
    group.throughput(Throughput::Elements(interpreter.steps()));
    group.bench_function("instructions", |bencher| bencher.iter(|| interpreter.call(scale, &[])));
}

criterion_group!(benches, scaling, interpreter);
criterion_main!(benches);
