//! Tests of the checker. Each error code also has a test of its message, under `tests/ui/sema` at the root.

mod demand;
mod limits;
mod programs;

use kc_sema::Program;
use kc_syntax::Language;

/// Checks a text, and returns the program with the codes of its errors.
fn check(text: &str, language: Language, entries: &[&str]) -> (Program, Vec<&'static str>) {
    let (mut unit, mut diagnostics) = kc_syntax::parse_str(text, language);
    let entries: Vec<String> = entries.iter().map(|&entry| entry.into()).collect();
    let options = kc_sema::Options { entries: &entries, ..Default::default() };
    let program = kc_sema::check(&mut unit, &options, &mut diagnostics);
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    (program, errors.filter_map(|error| Some(error.code?.id)).collect())
}

fn c_errors(text: &str) -> Vec<&'static str> {
    check(text, Language::C, &[]).1
}

fn cuda_errors(text: &str) -> Vec<&'static str> {
    check(text, Language::Cuda, &[]).1
}
