//! The cost of structurizing and of emitting SPIR-V, from one small kernel to 100,000 blocks.
//! Throughput is in blocks, so linear cost shows as a steady rate.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use kc_interface::Target;
use kc_ir::{Builder, Edge, FuncId, Function, FunctionKind, Module, Opcode, Type};
use kc_spirv::Options;
use kc_structurize::{Exits, structurize};

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];

/// The successors of a node, given the number of the last node, which returns.
type Shape = fn(usize, usize) -> Vec<usize>;

const SHAPES: [(&str, Shape); 6] = [
    ("branches", |node, _| if node % 2 == 0 { vec![node + 1, node + 2] } else { vec![node + 1] }),
    ("else_if", |node, last| if node % 2 == 0 { vec![node + 1, node + 2] } else { vec![last] }),
    ("early_exits", |node, last| vec![last, node + 1]),
    ("loop_nests", |node, last| match node % 100 {
        ..50 => vec![node + 1, last],
        closing => vec![node + 99 - 2 * closing, node + 1],
    }),
    (
        "irreducible",
        |node, _| if node % 10 == 0 { vec![node + 1, node + 5] } else { vec![node + 1, node - 1] },
    ),
    ("random_gotos", |node, last| vec![node + 1, node * 7919 % last]),
];

fn graph(shape: Shape, size: usize) -> Vec<Vec<usize>> {
    (0..size).map(|node| shape(node, size)).chain([vec![]]).collect()
}

/// Each block scrambles a number, stores it, and branches on it.
fn kernel(graph: &[Vec<usize>]) -> Function {
    let mut func = Function::new("kernel", vec![Type::PTR, Type::I32], vec![]);
    func.kind = FunctionKind::Grid;
    let mut builder = Builder::define(&mut func);
    let [out, seed] = [0, 1].map(|index| builder.func.param_values()[index]);
    let blocks: Vec<_> = graph.iter().map(|_| builder.add_block(&[Type::I32])).collect();
    builder.jump(blocks[0], &[seed]);
    for (&block, successors) in blocks.iter().zip(graph) {
        builder.block = block;
        let value = builder.op(Opcode::Mul, &[builder.func.blocks[block].params[0], seed]);
        builder.store(out, value);
        match successors[..] {
            [] => builder.ret(&[]),
            [next] => builder.jump(blocks[next], &[value]),
            [then, otherwise, ..] => {
                let is_less = builder.op(Opcode::ULt, &[value, seed]);
                builder.branch(
                    is_less,
                    Edge::new(blocks[then], &[value]),
                    Edge::new(blocks[otherwise], &[value]),
                )
            }
        };
    }
    func
}

fn emit(module: &Module) -> usize {
    let kernels: Vec<FuncId> = module.functions.keys().collect();
    let options = Options { small_objects: true, ..Options::default() };
    kc_spirv::emit(module, &kernels, &Target::portable(), &options)
        .expect("the kernel is within the limits")
        .words
        .len()
}

fn scaling(criterion: &mut Criterion) {
    for (name, shape) in SHAPES {
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10);
        for size in SIZES {
            let graph = graph(shape, size);
            group.throughput(Throughput::Elements(size as u64));
            group.bench_function(BenchmarkId::new("structurize", size), |bencher| {
                bencher.iter(|| structurize(&graph[..], Exits::Selectors));
            });
            // Its one dispatcher would pass SPIR-V's limit on cases.
            if name == "random_gotos" && size > 10_000 {
                continue;
            }
            let mut module = Module::default();
            module.functions.push(kernel(&graph));
            group.bench_function(BenchmarkId::new("emit", size), |bencher| bencher.iter(|| emit(&module)));
        }
    }
}

fn small_kernel(criterion: &mut Criterion) {
    let module =
        kc_ir::parse(include_str!("../../compiler/spirv/examples/saxpy.kir"), 1).expect("it is valid");
    criterion.bench_function("emit/saxpy", |bencher| bencher.iter(|| emit(&module)));
}

criterion_group!(benches, small_kernel, scaling);
criterion_main!(benches);
