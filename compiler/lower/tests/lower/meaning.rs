//! Each program asserts what C says that it computes, and runs in the interpreter.

use kc_diagnostics::{Format, render};
use kc_interp::{Interpreter, Stop};

use crate::compile_with;

#[track_caller]
fn returns(name: &str, text: &str) -> u64 {
    let compilation = compile_with(name, text, Default::default());
    let module = &compilation.output.as_ref().unwrap().module;
    let options =
        kc_interp::Options { check_alignment: true, step_limit: Some(10_000_000), ..Default::default() };
    match Interpreter::new(module, options)
        .and_then(|mut machine| machine.call(module.function_named("main").unwrap(), &[]))
    {
        Ok(values) => values[0],
        Err(Stop::Exit(status)) => panic!("exit {status}"),
        Err(Stop::Fault(fault)) => {
            panic!("{}", render(&compilation.unit.sources, &fault, Format::Human { color: false }))
        }
    }
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            assert_eq!(returns(stringify!($name), include_str!(concat!("programs/", stringify!($name), ".c"))), 0);
        }
    )*};
}

programs!(aggregates calls control library scalars);

#[test]
fn long_programs_need_no_deep_stack() {
    let main = |body: String| format!("int main(void) {{ int x = 1, y = 0; {body} return y; }}");
    assert_eq!(returns("sum.c", &main(format!("y = {}0;", "x + ".repeat(5_000)))), 5_000);
    assert_eq!(returns("branches.c", &main("if (x) y++;".repeat(10_000))), 10_000);
    assert_eq!(returns("chain.c", &main(format!("{} y = 7;", "if (y) y = 1; else ".repeat(2_000)))), 7);
    assert_eq!(returns("logic.c", &main(format!("if ({}x) y = 3;", "x / x && ".repeat(2_000)))), 3);
}
