//! Prints a C or CUDA file as IR, verified, with its entries' C declarations.
//!
//! `cargo run -p kc-lower --example ir -- FILE [ENTRY…]`

use std::path::Path;
use std::process::ExitCode;

use kc_diagnostics::{Format, SourceMap, render};
use kc_syntax::Language;

const SAMPLE: &str = "void scale(int n, float a[n]) { for (int i = 0; i < n; i++) a[i] *= 2; }";

fn main() -> std::io::Result<ExitCode> {
    let mut arguments = std::env::args().skip(1);
    let (path, bytes) = match arguments.next() {
        Some(path) => (path.clone(), std::fs::read(path)?),
        None => ("scale.c".to_owned(), SAMPLE.into()),
    };
    let mut options = kc_lower::Options { entries: arguments.collect(), ..Default::default() };
    options.syntax.language = if path.ends_with(".cu") { Language::Cuda } else { Language::C };
    options.syntax.system_dirs = vec!["/usr/include/x86_64-linux-gnu".into(), "/usr/include".into()];
    let mut files = |path: &Path| std::fs::read(path).ok();
    let mut compilation = kc_lower::compile(SourceMap::default(), &path, &bytes, &options, &mut files);
    if let Some(lowered) = &compilation.output {
        print!("{}\n{}", lowered.module, compilation.c_declarations());
        compilation.diagnostics.extend(kc_ir::verify(&lowered.module));
    }
    for diagnostic in &compilation.diagnostics {
        eprint!("{}", render(&compilation.unit.sources, diagnostic, Format::Human { color: false }));
    }
    Ok(ExitCode::from(u8::from(compilation.diagnostics.iter().any(|diagnostic| diagnostic.is_error()))))
}
