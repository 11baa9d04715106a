//! Launches of nests.

use kc_interp::Options;

use crate::Program;

/// A nest of 3 by 2 that adds up `data[k]` into `data[6]`, and stores `k` in the element `target`.
fn nest(usage: &str, footprint: &str, flag: &str, target: &str) -> Program {
    Program::new(&format!(
        "nest #0 {{
            body @body
            axes 2
            accumulator i32 0
            combine @sum
            pointer {usage}
        }}
        nest_part @sum(%a: i32, %b: i32) -> i32 {{
            %c = add %a, %b
            return %c
        }}
        nest_part @body(%x: i32, %y: i32, %sum: i32, %data: ptr) -> i32 {{
            slot %own size 4 align 4
            %row = mul %y, 3
            %k = add %row, %x
            store %own, %k
            %index: i64 = sext %k
            %bytes = mul %index, 4
            %p = ptr_add %data, %bytes
            %value: i32 = load.in_footprint %p
            store{flag} {target}, %k
            %new = add %sum, %value
            return %new
        }}
        func @f(%data: ptr) {{
            %result = ptr_add %data, 24
            launch #0(3, 2, 1, 9, %result, %data, {footprint})
            launch #0(3, 0, 1, 9, null, null, 0, 0, 0, 0)
            return
        }}"
    ))
}

const DATA: [i32; 8] = [10, 20, 30, 40, 50, 60, -1, -1];

#[test]
fn a_nest_runs_each_iteration_once_on_any_number_of_threads() {
    for nest_threads in [1, 4, 100] {
        let options = Options { nest_threads, check_conflicts: true, ..Options::default() };
        let program = nest("", "0, 24, 0, 24", ".in_footprint", "%p").with(options);
        assert_eq!(program.on(&DATA, None), Ok(vec![0, 1, 2, 3, 4, 5, 210, 0]));
    }
}

#[test]
fn accesses_must_stay_within_what_the_launch_states() {
    let outcome = |usage, footprint, flag| {
        nest(usage, footprint, flag, "%p").on(&DATA, None).map(drop).map_err(|fault| fault.message)
    };
    let outside = |what| Err(format!("{what} is outside the footprint of its launch"));
    assert_eq!(outcome("reads_anywhere", "0, 20, 0, 20", ""), outside("read of `data[5]`"));
    assert_eq!(outcome("writes_anywhere", "0, 24, 4, 24", ".in_footprint"), outside("write of `data[0]`"));
    assert_eq!(outcome("reads_anywhere", "0, 24, 0, 0", ""), outside("write of `data[0]`"));
    assert_eq!(outcome("writes_anywhere", "0, 24, 0, 0", ""), Ok(()));
}

#[test]
fn conflicts_are_found_on_request() {
    let program = nest("", "0, 24, 0, 24", "", "%data");
    assert!(program.on(&DATA, None).is_ok());
    let fault =
        program.with(Options { check_conflicts: true, ..Options::default() }).on(&DATA, None).unwrap_err();
    assert_eq!(
        fault.message,
        "data race: iteration [1, 0, 0] writes `data[0]`, which iteration [0, 0, 0] writes"
    );
}
