//! The optimiser's cost on functions of 1,000 to 100,000 blocks, in shapes that tempt a pass to be
//! quadratic. Throughput is in blocks, so linear cost shows as a steady rate.

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use kc_ir::Module;
use kc_opt::{Options, Trust};

/// A shape's name, how many blocks one piece has, and the piece. `#` is its number and `$` the next's.
/// A piece may use `%a`, `%n` and the slot `%x`, and may leave for `out`.
const SHAPES: [(&str, usize, &str); 6] = [
    (
        "diamonds",
        3,
        "p#:\n %v#: i32 = load %x\n %c# = slt %v#, #\n branch %c#, t#, e#
         t#:\n %t# = mul %v#, 3\n store %x, %t#\n jump p$
         e#:\n %e# = add %v#, %n\n store %x, %e#\n jump p$",
    ),
    (
        "loops",
        3,
        "p#:\n jump h#(0)
         h#(%i#: i32):\n %c# = slt %i#, %n\n branch %c#, b#, p$
         b#:\n %w#: i64 = sext %i#\n %q# = ptr_add %a, %w#\n %v#: i32 = load %q#\n %s#: i32 = load %x
          %t# = add %s#, %v#\n store %x, %t#\n %j# = add %i#, 4\n jump h#(%j#)",
    ),
    (
        "short_loops",
        2,
        "p#:\n jump h#(0)
         h#(%i#: i32):\n %s#: i32 = load %x\n %t# = mul %s#, %n\n store %x, %t#\n %j# = add %i#, 1
          %c# = slt %j#, 2\n branch %c#, h#(%j#), p$",
    ),
    (
        "else_if",
        2,
        "p#:\n %c# = eq %n, #\n branch %c#, t#, p$
         t#:\n store %x, i32 #\n store %a, i32 #\n jump out",
    ),
    (
        "early_exits",
        1,
        "p#:\n %q# = ptr_add %a, #\n %v#: i32 = load %q# align 1\n store %x, %v#\n %c# = eq %v#, %n
          branch %c#, out, p$",
    ),
    ("calls", 1, "p#:\n %v#: i32 = load %x\n %r#: i32 = call @step(%a, %v#)\n store %x, %r#\n jump p$"),
];

fn module(piece: &str, pieces: usize) -> Module {
    let mut text = "kir 1
        func @step(%p: ptr, %v: i32) -> i32 {\n %old: i32 = load %p\n store %p, %v\n return %old\n }
        export func @f(%a: ptr, %n: i32) -> i32 {\n slot %x size 4 align 4\n store %x, %n\n jump p0\n"
        .to_owned();
    for number in 0..pieces {
        text += &piece.replace('#', &number.to_string()).replace('$', &(number + 1).to_string());
        text += "\n";
    }
    text += &format!("p{pieces}:\n jump out\n out:\n %result: i32 = load %x\n return %result\n }}\n");
    kc_ir::parse(&text, 1).expect("the shapes are valid")
}

fn optimize(mut module: Module) -> Module {
    let options = Options::default();
    kc_opt::canonicalize(&mut module, options).expect("host code is never too large");
    let id = module.function_named("f").expect("it is exported");
    module.edit(id, |func, module| {
        kc_opt::optimize_kernel(func, module, options);
        kc_opt::insert_checks(func, module, Trust::Nothing, options);
    });
    module
}

fn scaling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("opt");
    group.sample_size(10);
    for (name, piece_blocks, piece) in SHAPES {
        for blocks in [1_000, 10_000, 100_000] {
            let input = std::cell::LazyCell::new(|| module(piece, blocks / piece_blocks));
            group.throughput(Throughput::Elements(blocks as u64));
            group.bench_function(BenchmarkId::new(name, blocks), |bencher| {
                bencher.iter_batched(|| input.clone(), optimize, BatchSize::PerIteration);
            });
        }
    }
}

criterion_group!(benches, scaling);
criterion_main!(benches);
