//! What the targets ask of any input: no panic, diagnostics that can be shown, and valid IR if there are none.

use std::path::Path;

use kc_diagnostics::{Diagnostic, Format, SourceMap, render};
use kc_syntax::Language;

/// Renders diagnostics as JSON, which holds the human form too.
pub fn show(sources: &SourceMap, diagnostics: &[Diagnostic]) {
    for diagnostic in diagnostics.iter().take(8) {
        assert!(diagnostic.code.is_some(), "{diagnostic:?} has no code");
        render(sources, diagnostic, Format::Json);
    }
}

/// Takes source through the parser, the checker and lowering.
pub fn compile(source: &[u8], language: Language) {
    let syntax = kc_syntax::Options { language, ..Default::default() };
    let options = kc_lower::Options { syntax, ..Default::default() };
    let compilation =
        kc_lower::compile(SourceMap::default(), "input", source, &options, &mut |_: &Path| None);
    show(&compilation.unit.sources, &compilation.diagnostics);
    match &compilation.output {
        Some(lowered) => assert_eq!(kc_ir::verify(&lowered.module), []),
        None => assert!(compilation.diagnostics.iter().any(Diagnostic::is_error)),
    }
}
