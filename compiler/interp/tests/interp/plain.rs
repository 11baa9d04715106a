//! Plain functions: control, calls, memory and their faults.

use kc_interp::{Event, Options};

use crate::Program;

#[test]
fn block_arguments_are_passed_all_at_once() {
    let rotate = Program::new(
        "func @f(%n: i32) -> i32, i8x2, i32 {
            jump head(1, 2, 3, 4, %n)
        head(%a: i32, %b: i32, %u: i8x2, %v: i8x2, %left: i32):
            %less = sub %left, 1
            %more = ne %left, 0
            branch %more, head(%b, %a, %v, %u, %less), done
        done:
            return %a, %u, %b
        }",
    );
    assert_eq!(rotate.call(&[3]), Ok(vec![2, 4, 4, 1]));
    assert_eq!(rotate.call(&[4]), Ok(vec![1, 3, 3, 2]));
}

#[test]
fn a_switch_finds_its_case() {
    let choose = Program::new(
        "func @f(%x: i8) -> i32 {
            switch %x, done(0) [9: done(1), -1: done(2), 3: done(3)]
        done(%r: i32):
            return %r
        }",
    );
    assert_eq!([9, u64::MAX, 3, 4].map(|x| choose.call(&[x]).unwrap()[0]), [1, 2, 3, 0]);
}

#[test]
fn recursion_is_deep_but_bounded() {
    let sum = Program::new(
        "func @f(%n: i64) -> i64 {
            %zero = eq %n, 0
            branch %zero, base, step
        base:
            return 0
        step:
            %less = sub %n, 1
            %rest: i64 = call_indirect @f, %less
            %sum = add %rest, %n
            return %sum
        }",
    );
    assert_eq!(sum.call(&[100_000]), Ok(vec![5_000_050_000]));
    let endless = Program::new("func @f() {\n slot %big size 100000000\n fresh %big\n call @f()\n return }");
    assert_eq!(endless.call(&[]).unwrap_err().code, "E0826");
}

#[test]
fn vectors_pass_through_memory() {
    let reverse = Program::new(
        "func @f(%data: ptr) {
            %v: i32x4 = load %data
            %negative = slt %v, 0
            %flipped = sub 0, %v
            %positive = select %negative, %flipped, %v
            %reversed = swizzle %positive, %v, 3, 2, 1, 4
            store %data, %reversed
            return
        }",
    );
    assert_eq!(reverse.on(&[-1, 2, -3, 4], None), Ok(vec![4, 3, 2, -1]));
}

#[test]
fn pointers_survive_memory_integers_and_relocations() {
    let program = Program::new(
        "constant @table = [i32 10, 20, 30]
        global @middle size 8 align 8 addresses [0: @table + 4]
        func @f(%bytes: i64) -> i32 {
            slot %copy size 8 align 8
            copy %copy, @middle, 8
            %p: ptr = load %copy
            %number = ptr_to_int %p
            %moved = add %number, %bytes
            %q = int_to_ptr %moved
            %x: i32 = load %q
            return %x
        }",
    );
    assert_eq!(program.call(&[4]), Ok(vec![30]));
    let fault = program.call(&[-8i64 as u64]).unwrap_err();
    assert_eq!(fault.places, ["%x: i32 = load %q"]);
    assert!(
        fault.message.starts_with("read out of bounds: index -1 of") && fault.message.ends_with("length 3")
    );
    assert_eq!(program.call(&[1 << 34]).unwrap_err().code, "E0800");
    assert_eq!(program.call(&[1 << 40]).unwrap_err().code, "E0820");
}

#[test]
fn faults_have_codes_and_messages() {
    for (body, code, message) in [
        (
            "%p = ptr_add %data, 8\n store %p, i32 1",
            "E0800",
            "write out of bounds: index 2 of `data`, which has length 2",
        ),
        ("fill %data, 0, -1", "E0800", "write out of bounds: index 8 of `data`, which has length 8"),
        ("%p = ptr_add null, 4\n %x: i32 = load %p", "E0800", "index 1 of `p`, which is null"),
        ("atomic add null, i32 1", "E0800", "write out of bounds"),
        ("urem i32 1, 0", "E0801", "division by zero"),
        ("check assertion(\"n\") false, 0, 0", "E0802", "assertion failed: `n`"),
        ("report half_overflow 0, 0\n urem i32 1, 0", "E0803", "f16"),
        ("store @fixed, i8 1", "E0820", "write of `fixed`, which is constant"),
        ("%p = call @local()\n %x: i8 = load %p", "E0820", "went out of scope"),
        ("%m = stack_mark\n %a = stack_alloc 4\n stack_release %m\n store %a, i8 1", "E0820", "`a`, after"),
        ("%x: i8 = load @elsewhere", "E0824", "`elsewhere`, which is defined outside"),
        ("call @fork()", "E0824", "cannot call `fork`"),
        ("jump spin\n spin:\n jump spin\n never:", "E0825", "within 1000 steps"),
        ("stack_alloc -1", "E0826", "no room"),
        ("unreachable\n never:", "E0827", "unreachable"),
        ("call_indirect %data", "E0829", "no function"),
        ("%x: i32 = call_indirect @local", "E0829", "`local` is called through a pointer of another type"),
        ("barrier", "E0829", "grid kernel"),
        ("thread_index axis 0", "E0829", "grid kernel"),
        ("%p = ptr_add %data, 2\n store %p, i32 1", "E0830", "byte 2 of `data` is not aligned to 4"),
    ] {
        let program = Program::new(&format!(
            "constant @fixed size 1
            import global @elsewhere
            import func @fork()
            func @local() -> ptr {{\n slot %s size 1\n return %s }}
            func @f(%data: ptr) {{\n {body}\n return }}"
        ));
        let options = Options { step_limit: Some(1000), check_alignment: true, ..Options::default() };
        let fault = program.with(options).on(&[0, 0], None).unwrap_err();
        assert!(
            fault.code == code && fault.message.contains(message) && !fault.places.is_empty(),
            "{body}: {fault:?}"
        );
    }
}

#[test]
fn a_fault_shows_its_callers_and_arguments_are_checked() {
    let program = Program::new("func @g() {\n unreachable }\n func @f() {\n call @g()\n return }");
    assert_eq!(program.call(&[]).unwrap_err().places, ["unreachable", "call @g()"]);
    assert_eq!(program.call(&[1]).unwrap_err().message, "`f` takes 0 arguments, not 1");
}

#[test]
fn a_buffer_that_was_removed_is_gone() {
    let program = Program::new("func @f(%p: ptr) {\n store %p, i8 9\n return }");
    let mut interpreter = program.interpreter();
    let address = interpreter.add_buffer("x", vec![1, 2]).unwrap();
    interpreter.bytes_mut(address + 1).unwrap()[0] = 5;
    interpreter.call(program.entry, &[address]).unwrap();
    assert_eq!(interpreter.remove_buffer(address), Some(vec![9, 5]));
    assert_eq!(program.fault(interpreter.call(program.entry, &[address]).unwrap_err()).code, "E0820");
}

#[test]
fn extents_measure_from_the_pointer() {
    let program = Program::new(
        "global @g size 12
        func @f() -> i64, i64, i64 {
            %p = ptr_add @g, 4
            %begin = extent_begin %p
            %end = extent_end %p
            %none = extent_end null
            return %begin, %end, %none
        }",
    );
    assert_eq!(program.call(&[]), Ok(vec![-4i64 as u64, 8, 0]));
}

#[test]
fn an_observer_sees_accesses_and_edges() {
    let program = Program::new(
        "global @g size 4
        func @f() {
            %x: i16 = load @g
            jump next
        next:
            store @g, i32 1
            return
        }",
    );
    let mut seen = Vec::new();
    let mut interpreter = program.interpreter();
    interpreter.on_event(|event| match event {
        Event::Access { bytes, writes, .. } => seen.push(format!("{bytes} {writes}")),
        Event::Edge { from, to, .. } => seen.push(format!("{from} {to}")),
        Event::Iteration { .. } => unreachable!("there is no nest"),
    });
    interpreter.call(program.entry, &[]).unwrap();
    assert_eq!(interpreter.steps(), 4);
    drop(interpreter);
    assert_eq!(seen, ["2 false", "b0 b1", "4 true"]);
}
