//! Tests of verdicts and of outlined code, judged by the interpreter.

mod files;
mod generate;
mod program;
mod random;

use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let mut trials = files::trials();
    trials.push(Trial::test("random::verdicts_agree_with_enumerated_accesses", random::verdicts));
    trials.push(Trial::test("random::launches_give_the_sequential_results", random::launches));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
