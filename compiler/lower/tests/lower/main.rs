//! Tests of the front end as a whole: what its IR computes, what shape it has, and how entries are described.

mod interface;
mod meaning;
mod shape;

use std::path::Path;

use kc_diagnostics::{Format, SourceMap, render};
use kc_lower::{Compilation, Lowered, Options};
use kc_syntax::Language;

/// Compiles a text that has no mistakes, and verifies the result.
#[track_caller]
fn compile_with(name: &str, text: &str, mut options: Options) -> Compilation {
    options.syntax.language = if name.ends_with(".cu") { Language::Cuda } else { Language::C };
    let mut compilation =
        kc_lower::compile(SourceMap::default(), name, text.as_bytes(), &options, &mut |_: &Path| None);
    compilation
        .diagnostics
        .extend(compilation.output.iter().flat_map(|lowered| kc_ir::verify(&lowered.module)));
    let shown = compilation
        .diagnostics
        .iter()
        .map(|diagnostic| render(&compilation.unit.sources, diagnostic, Format::Short));
    assert_eq!(shown.collect::<String>(), "");
    compilation
}

#[track_caller]
fn lower(name: &str, text: &str) -> Lowered {
    compile_with(name, text, Options::default()).output.unwrap()
}
