//! Each test lists the runtime's instructions in `@f`, with the depth of loops around each.

use kc_ir::{Cfg, Dominators, Loops, Opcode};

use crate::rewritten;

/// An acquire reads as `read` or `write`, then `all` for a whole object or its constant length.
fn runtime_calls(text: &str) -> Vec<String> {
    let mut module = rewritten(text);
    let id = module.function_named("f").unwrap();
    module.edit(id, |func, module| kc_opt::clean_up(func, module, kc_opt::Options::default()));
    let func = &module.functions[id];
    let cfg = Cfg::new(func);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let describe = |(block, inst)| {
        let (op, args) = (func.insts[inst].op, func.args(inst));
        let what = match op {
            Opcode::Acquire => {
                let mode = if func.as_const(args[3]) == Some(1) { "write" } else { "read" };
                match func.as_signed(args[1]).zip(func.as_signed(args[2])) {
                    Some((begin, _)) if begin == -kc_interface::host::UNBOUNDED => format!("{mode} all"),
                    Some((begin, end)) => format!("{mode} {}", end - begin),
                    None => format!("{mode} some"),
                }
            }
            Opcode::Launch | Opcode::Wait | Opcode::Synchronize | Opcode::Track | Opcode::Untrack => {
                op.name().to_owned()
            }
            Opcode::StackAlloc | Opcode::StackRelease => op.name().to_owned(),
            _ => return None,
        };
        Some(format!("{}{what}", ">".repeat(loops.innermost(block).map_or(0, |id| loops[id].depth as usize))))
    };
    func.all_insts().filter_map(describe).collect()
}

/// `for (NAME = 0; NAME < LIMIT; NAME++) BODY`, where `%NAME.at` is `4 * NAME`.
fn counted(name: &str, limit: &str, body: &str) -> String {
    format!(
        "jump {name}_head(0)\n{name}_head(%{name}: i32) loop:\n %{name}.more = slt %{name}, {limit}
         branch %{name}.more, {name}_body, {name}_done\n{name}_body:
         %{name}.wide: i64 = sext %{name}\n %{name}.at = mul %{name}.wide, 4\n {body}
         %{name}.next = add %{name}, 1\n jump {name}_head(%{name}.next)\n{name}_done:\n"
    )
}

fn function(body: &str) -> String {
    format!("export func @f(%a: ptr, %b: ptr, %n: i32) {{\n{body}\n return\n}}\n")
}

#[test]
fn a_module_that_launches_nothing_acquires_nothing() {
    let text = format!("import func @g()\n{}", function("start:\n store %a, %n\n call @g()"));
    assert_eq!(runtime_calls(&text), [""; 0]);
}

#[test]
fn a_small_piece_between_kernels_takes_only_its_range() {
    let edge =
        counted("i", "10", "%p = ptr_add %a, %i.at\n %x: i32 = load %p\n %y = add %x, 1\n store %p, %y");
    let step = format!("LAUNCH(%a)\n {edge} %v: i64 = load %a\n store %b, %v");
    let calls = runtime_calls(&function(&format!("start:\n{}", counted("t", "%n", &step))));
    assert_eq!(calls, [">launch", ">write 40", ">read 8", ">write 8"]);
}

#[test]
fn an_irregular_or_deep_access_takes_its_object_once() {
    let gather = counted(
        "i",
        "%n",
        "%p = ptr_add %a, %i.at\n %at: i64 = load %p\n %q = ptr_add %b, %at\n store %q, %i",
    );
    assert_eq!(
        runtime_calls(&function(&format!("start:\n LAUNCH(%a)\n{gather}"))),
        ["launch", "read some", "write all"]
    );
    let deep =
        counted("i", "%n", &counted("j", "%n", &counted("k", "%n", "%p = ptr_add %a, %k.at\n store %p, %j")));
    assert_eq!(runtime_calls(&function(&format!("start:\n LAUNCH(%a)\n{deep}"))), ["launch", "write all"]);
}

#[test]
fn a_loaded_row_is_acquired_outside_its_own_loop() {
    let row = counted("j", "8", "%p = ptr_add %row, %j.at\n store %p, %j");
    let rows = counted("i", "%n", &format!("%cell = ptr_add %a, %i.at\n %row: ptr = load %cell\n{row}"));
    assert_eq!(
        runtime_calls(&function(&format!("start:\n LAUNCH(%b)\n{rows}"))),
        ["launch", "read some", ">write 32"]
    );
}

#[test]
fn a_call_that_launches_keeps_acquires_in_the_loop() {
    let callees = "func @launches(%p: ptr) {\n b:\n call @inner(%p)\n return\n }
                   func @inner(%p: ptr) {\n b:\n LAUNCH(%p)\n return\n }
                   func @quiet(%p: ptr) {\n b:\n return\n }\n";
    for (callee, expected) in [("launches", ">write 4"), ("quiet", "write 4")] {
        let body = counted("t", "%n", &format!("call @{callee}(%a)\n store %a, %t"));
        assert_eq!(runtime_calls(&format!("{callees}{}", function(&format!("start:\n{body}")))), [expected]);
    }
}

#[test]
fn foreign_code_gets_what_it_could_touch() {
    let imports =
        "import func @printf(ptr, ...) -> i32\n import func @strlen(ptr) -> i64\n import func @mystery()
                   import func @free(ptr)\n constant @format size 3 align 1 = [\"%d\"]\n";
    let calls = |body: &str| {
        runtime_calls(&format!("{imports}{}", function(&format!("start:\n LAUNCH(%a)\n{body}"))))
    };
    assert_eq!(calls(&counted("i", "%n", "%r: i32 = call @printf(@format, %i)")), ["launch", "wait"]);
    assert_eq!(calls("%r: i64 = call @strlen(%b)\n call @free(%a)"), ["launch", "read all"]);
    assert_eq!(calls(&counted("i", "%n", "call @mystery()")), ["launch", "synchronize"]);
}

#[test]
fn a_callback_that_launches_brings_its_data_home() {
    let user = "import func @run(ptr)\n export func @main() {\n b:\n call @run(@f)\n return\n }\n";
    assert_eq!(
        runtime_calls(&format!("{user}{}", function("start:\n LAUNCH(%a)"))),
        ["launch", "synchronize"]
    );
}

#[test]
fn only_slots_that_reach_the_runtime_are_tracked_and_acquired() {
    let callees = "func @fills(%p: ptr) {\n b:\n store %p, i32 1\n return\n }
                   func @measures(%p: ptr) -> i64 {\n b:\n %end = extent_end %p\n return %end\n }\n";
    let calls = |body: &str| {
        let slot = "slot %s size 64 align 4\n start:\n %wide: i64 = sext %n\n %p = ptr_add %s, %wide\n store.volatile %p, %n";
        runtime_calls(&format!("{callees}{}", function(&format!("{slot}\n{body}"))))
    };
    assert_eq!(calls("LAUNCH(%p)"), ["track", "write 4", "launch", "untrack"]);
    assert_eq!(calls("call @fills(%p)\n LAUNCH(%a)"), ["launch"]);
    assert_eq!(calls("%e: i64 = call @measures(%p)"), ["track", "untrack"]);
    assert_eq!(calls("store %a, %p"), ["track", "untrack"]);
}

#[test]
fn a_large_slot_leaves_the_threads_stack() {
    let text = function("slot %s size 1000000 align 4\n start:\n fresh %s\n store.volatile %s, %n");
    assert_eq!(runtime_calls(&text), ["stack_alloc", "stack_release"]);
    assert!(rewritten(&text).functions.values().all(|func| func.slots.values().all(|slot| slot.size == 0)));
}
