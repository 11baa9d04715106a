//! Large inputs, stated limits and the tools that have no pass.

use std::fmt::Write;

use kc_ir::{Builder, Module};
use kc_opt::{Options, codes};

use crate::file_tests::behaviour;

/// `@top` calls `@f0`, and each function calls the next `calls` times.
fn call_tree(kind: &str, depth: usize, calls: usize) -> Module {
    let mut text = format!("kir 1\nfunc @f{depth}(%p: ptr) {{\n store.volatile %p, i32 1\n return\n}}\n");
    for level in 0..depth {
        let body = format!(" call @f{}(%p)\n", level + 1).repeat(calls);
        writeln!(text, "func @f{level}(%p: ptr) {{\n{body} return\n}}").unwrap();
    }
    writeln!(text, "export {kind} @top(%p: ptr, %c: bool) {{\n jump head\nhead:\n call @f0(%p)").unwrap();
    text += " branch %c, head, done\ndone:\n return\n}\n";
    kc_ir::parse(&text, 1).unwrap()
}

#[test]
fn a_kernel_that_explodes_is_refused() {
    let error =
        kc_opt::run_passes(&mut call_tree("grid", 40, 2), &["inline"], Options::default()).unwrap_err();
    assert_eq!(error.code, Some(codes::KERNEL_TOO_LARGE));
}

#[test]
fn host_code_that_would_explode_keeps_its_calls() {
    let mut module = call_tree("func", 20, 2);
    kc_opt::run_passes(&mut module, &["inline"], Options::default()).unwrap();
    let size: usize = module.functions.values().map(|func| func.all_insts().count()).sum();
    assert!(size < 300_000 && module.to_string().contains("call"));
}

#[test]
fn a_long_chain_of_calls_needs_no_deep_stack() {
    let mut module = call_tree("grid", 5_000, 1);
    kc_opt::run_passes(&mut module, &["inline"], Options::default()).unwrap();
    assert_eq!(module.functions.values().filter(|func| func.is_defined()).count(), 1);
}

#[test]
fn an_unknown_pass_is_an_error() {
    let error = kc_opt::run_passes(&mut Module::default(), &["fold"], Options::default()).unwrap_err();
    assert_eq!(error.code, Some(codes::UNKNOWN_PASS));
    assert!(kc_opt::pass_names().all(|name| error.notes[0].contains(name)));
}

#[test]
fn repair_follows_an_edge_around_a_definition() {
    let text = "kir 1\nfunc @f(%x: i32, %c: bool) -> i32 {\n jump define\ndefine:\n %y = add %x, 1\n \
                jump use\nuse:\n %r = select %c, %y, 7\n return %r\n}";
    let mut module = kc_ir::parse(text, 1).unwrap();
    let func = module.functions.values_mut().next().unwrap();
    let (&[entry, define, user], condition) = (&func.layout[..], func.param_values()[1]) else { panic!() };
    func.blocks[entry].insts.pop();
    Builder::at(func, entry).branch(condition, define, user);
    kc_opt::repair_ssa(func);
    assert_eq!(kc_ir::verify(&module), []);
    assert_eq!(behaviour(&module, "f", "4 1").unwrap().0, [5]);
    assert_eq!(behaviour(&module, "f", "4 0").unwrap().0, [7]);
}
