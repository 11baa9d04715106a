//! Random `goto` graphs whose values cross every kind of region.

use fastrand::Rng;
use kc_interface::Target;
use kc_ir::{Block, Builder, Cfg, Dominators, Edge, Function, Module, Opcode, SecondaryMap, Type, Value};
use kc_spirv::Options;

use crate::harness::{Run, emit, new_kernel, open_device, validate, ways};

/// A thread hashes its way through the graph, storing as it goes, until it has taken so many steps.
const STEPS: i64 = 40;

fn random_kernel(rng: &mut Rng, size: usize) -> Function {
    let mut func = new_kernel("maze");
    let mut builder = Builder::define(&mut func);
    let [group, thread] =
        [Opcode::GroupIndex, Opcode::ThreadIndex].map(|op| builder.value(op, Type::I32, 0, &[]));
    let first = builder.op_imm(Opcode::Shl, group, 5);
    let seed = builder.op(Opcode::Add, &[first, thread]);
    let row = builder.resize(seed, Type::I64, true);
    let row = builder.op_imm(Opcode::Mul, row, 256);
    let start = builder.op(Opcode::PtrAdd, &[builder.func.param_values()[1], row]);
    let end = builder.offset(start, 4 * STEPS);
    let blocks: Vec<Block> = (0..=size).map(|_| builder.add_block(&[Type::I32, Type::PTR])).collect();
    let first_hash = builder.op_imm(Opcode::Mul, seed, 0x61c8_8647);
    builder.jump(blocks[0], &[first_hash, start]);

    let mut hashes: SecondaryMap<Block, Option<Value>> = SecondaryMap::new();
    let mut mixers = Vec::new();
    let wild_percent = rng.choice([0, 5, 25]).unwrap();
    for (index, &block) in blocks.iter().enumerate() {
        builder.block = block;
        let [hash, cursor] = [0, 1].map(|param| builder.func.blocks[block].params[param]);
        let mixed = builder.op(Opcode::Xor, &[hash, seed]);
        let hash = builder.op_imm(Opcode::Mul, mixed, (rng.u32(..) | 1).into());
        mixers.push((block, mixed));
        hashes[block] = Some(hash);
        builder.store(cursor, hash);
        if index == size {
            builder.ret(&[]);
            break;
        }
        let cursor = builder.offset(cursor, 4);
        let mut target = || match rng.u32(..100) {
            roll if roll < wild_percent => rng.usize(..size),
            roll if roll > 88 => index.saturating_sub(rng.usize(..4)),
            _ => size.min(index + rng.usize(1..5)),
        };
        let targets: Vec<usize> = (0..[1, 2, 2, 2, 4][index % 5]).map(|_| target()).collect();
        if targets.iter().any(|&target| target <= index) {
            let (has_room, rest) = (builder.op(Opcode::ULt, &[cursor, end]), builder.add_block(&[]));
            builder.branch(has_room, rest, Edge::new(blocks[size], &[hash, cursor]));
            builder.block = rest;
        }
        let choice = builder.op_imm(Opcode::LShr, hash, 30);
        let args: Vec<Value> = (0..targets.len() as i64)
            .map(|case| if case == 0 { choice } else { builder.int(Type::I32, case) })
            .collect();
        let edge = |&target: &usize| {
            Edge::new(blocks[target], &[if rng.u32(..6) == 0 { mixed } else { hash }, cursor])
        };
        builder.terminate(Opcode::Switch, &args, targets.iter().map(edge).collect::<Vec<_>>());
    }

    // Now that the graph is known, have each block use what its dominator computed.
    let dominators = Dominators::new(&Cfg::new(&func));
    for (block, mixed) in mixers {
        let earlier = std::iter::successors(dominators.parent(block), |&above| dominators.parent(above))
            .find_map(|above| hashes[above]);
        let mixer = func.def_inst(mixed).unwrap();
        func.args_mut(mixer)[1] = earlier.unwrap_or(seed);
    }
    func
}

#[test]
#[ignore = "needs Vulkan and SPIRV-Tools"]
fn random_graphs() {
    let mut device = open_device();
    for seed in 0..crate::harness::seeds(40) {
        let mut module = Module::default();
        let kernel = module.functions.push(random_kernel(&mut Rng::with_seed(seed), 3 + seed as usize % 20));
        Run::new(&module, kernel).assert_agrees(&mut device, &ways()[..1]);
    }
}

fn kernel_of(body: impl Iterator<Item = String>) -> String {
    format!(
        "kir 1\ngrid @deep(%out: ptr, %x: i32) {{\n jump b0\n{}end:\n return\n}}",
        body.collect::<String>()
    )
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_long_else_if_chain_stays_within_the_nesting_limit() {
    let arm = |n| {
        format!(
            "b{n}:\n %c{n} = eq %x, {n}\n branch %c{n}, a{n}, b{}\na{n}:\n store %out, i32 {n}\n jump end\n",
            n + 1
        )
    };
    let chain = |arms| {
        let text = kernel_of((0..arms).map(arm).chain([format!("b{arms}:\n jump end\n")]));
        emit(&text, &Target::portable(), &Options::default()).unwrap()
    };
    // The validator takes minutes over the longer one.
    validate(&chain(80));
    assert!(chain(3000).words.len() < 3000 * 150);
}

#[test]
fn loops_past_the_nesting_limit_are_refused() {
    let head = |n| format!("b{n}:\n jump b{}\n", n + 1);
    let tail = |n| format!("b{n}:\n %c{n} = eq %x, {n}\n branch %c{n}, b{}, b{}\n", 2199 - n, n + 1);
    let text = kernel_of(
        (0..1100).map(head).chain((1100..2200).map(tail)).chain(["b2200:\n jump end\n".to_owned()]),
    );
    let error = emit(&text, &Target::portable(), &Options::default()).unwrap_err();
    assert_eq!(error.code, Some(kc_spirv::codes::TOO_COMPLEX));
}
