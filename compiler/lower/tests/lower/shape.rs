//! What later stages rely on finding in the IR.

use kc_ir::{Flags, FunctionKind, Linkage, Module, Opcode, Site};
use kc_lower::{FloatMode, Options};

use crate::{compile_with, lower};

fn instructions(module: &Module) -> impl Iterator<Item = kc_ir::InstData> {
    module.functions.values().flat_map(|func| func.all_insts().map(|(_, inst)| func.insts[inst]))
}

fn count(module: &Module, op: Opcode) -> usize {
    instructions(module).filter(|inst| inst.op == op).count()
}

#[test]
fn only_what_a_loop_changes_is_carried() {
    let text = "int f(int n, int k) { int s = 0, t; k++; for (int i = 0; i < n; i++) { int u; if (i) u = k; t = u; s += t; } return s; }";
    let module = lower("a.c", text).module;
    let func = module.functions.values().next().unwrap();
    let header = func
        .layout
        .iter()
        .map(|&block| &func.blocks[block])
        .find(|block| block.source_loop.is_some())
        .unwrap();
    let carried: Vec<&str> = header.params.iter().map(|&value| &**func.name_of(value).unwrap()).collect();
    assert_eq!((carried, header.merge.is_some(), func.slots.len()), (vec!["s", "i"], true, 0));
}

#[test]
fn a_slot_is_fresh_where_it_is_declared() {
    let module = lower("a.c", "void g(int *); void f(void) { for (;;) { int x; g(&x); } }").module;
    let func = module.functions.values().next().unwrap();
    let (block, _) = func.all_insts().find(|&(_, inst)| func.insts[inst].op == Opcode::Fresh).unwrap();
    assert_ne!(block, func.entry());
}

#[test]
fn a_pragma_vouches_only_for_what_is_private() {
    let vouched = |name: &str| {
        let text = format!(
            "int g; void f(int n) {{ int s, t[2];\n#pragma omp parallel for private({name})\nfor (; n; n--) do ; while (0); }}"
        );
        lower("a.c", &text).module.source_loops.values().map(|source| source.vouched).collect::<Vec<_>>()
    };
    assert_eq!([vouched("s"), vouched("t"), vouched("g")], [[true], [false], [false]]);
}

#[test]
fn the_float_mode_sets_flags() {
    let flags = |fp| {
        let compilation = compile_with(
            "a.c",
            "float f(float x) { return sinf(x * x); }",
            Options { fp, ..Options::default() },
        );
        instructions(&compilation.output.unwrap().module).take(2).map(|inst| inst.flags).collect::<Vec<_>>()
    };
    let usual = Flags::CONTRACT | Flags::REORDER;
    assert_eq!(flags(FloatMode::Strict), [Flags::empty(); 2]);
    assert_eq!(flags(FloatMode::Default), [usual, Flags::empty()]);
    assert_eq!(flags(FloatMode::Fast), [usual | Flags::FAST; 2]);
}

#[test]
fn a_name_is_an_operation_only_with_its_usual_type() {
    let module = lower("a.c", "int cos(int); static float sinf(float x) { return x; } double f(void) { return cos(1) + sinf(1) + tan(1); }").module;
    assert_eq!(
        [Opcode::Call, Opcode::Cos, Opcode::Sin, Opcode::Tan].map(|op| count(&module, op)),
        [2, 0, 0, 1]
    );
}

#[test]
fn only_what_is_reached_is_kept() {
    let text = "struct S { int a; }; int used, unused; int outside(struct S); int g(void) { struct S s = {used}; return outside(s); }\n\
                int f(void) { return g(); } int h(void) { return unused; }";
    let module = compile_with("a.c", text, Options { entries: vec!["f".into()], ..Options::default() })
        .output
        .unwrap()
        .module;
    let functions: Vec<_> = module.functions.values().map(|func| (&*func.name, func.linkage)).collect();
    assert_eq!(functions, [("f", Linkage::Export), ("g", Linkage::Internal), ("outside", Linkage::Import)]);
    assert_eq!(module.globals.len(), 1);
}

#[test]
fn a_kernel_has_no_imports() {
    let text = r#"__global__ void k(int *p, int *__restrict__ q) { printf("%-4s|%d%%", "a%", p[threadIdx.y]); assert(*q); __syncthreads(); }"#;
    let module = lower("a.cu", text).module;
    let kernel = module.functions.values().next().unwrap();
    assert_eq!((kernel.kind, &kernel.restricted[..]), (FunctionKind::Grid, &[1][..]));
    assert!(module.functions.values().all(|func| func.is_defined()) && module.globals.is_empty());
    assert_eq!([Opcode::ThreadIndex, Opcode::Check, Opcode::Barrier].map(|op| count(&module, op)), [1; 3]);
    assert_eq!(module.sites.values().next(), Some(&Site::Print("a%%  |%d%%".into())));
}
