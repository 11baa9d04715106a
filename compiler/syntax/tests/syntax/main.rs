//! Tests of the preprocessor, the index and the parser.

mod index;
mod limits;
mod parse;
mod preprocess;

use kc_diagnostics::Diagnostic;
use kc_syntax::{Language, parse_str};

fn codes(diagnostics: &[Diagnostic]) -> Vec<&'static str> {
    diagnostics.iter().filter_map(|diagnostic| Some(diagnostic.code?.id)).collect()
}

/// The codes that parsing all of a text reports.
fn mistakes(text: &str, language: Language) -> Vec<&'static str> {
    let (mut unit, mut diagnostics) = parse_str(text, language);
    unit.parse_program(&mut diagnostics);
    codes(&diagnostics)
}

/// A text with each run of white space as one space.
fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
