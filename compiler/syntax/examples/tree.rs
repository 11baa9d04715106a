//! Prints the syntax tree of a C or CUDA file, after any syntax errors in its declarations.
//!
//! `cargo run -p kc-syntax --example tree -- kernel.cu`

use std::path::Path;

use kc_diagnostics::{Format, SourceMap, render};
use kc_syntax::{Language, Options};

fn main() -> std::io::Result<()> {
    let (path, bytes) = match std::env::args().nth(1) {
        Some(path) => (path.clone(), std::fs::read(path)?),
        None => ("square.c".to_owned(), b"int square(int x) { return x * x; }".to_vec()),
    };
    let language = if path.ends_with(".cu") { Language::Cuda } else { Language::C };
    let options = Options { language, ..Options::default() };
    let mut files = |path: &Path| std::fs::read(path).ok();
    let mut diagnostics = Vec::new();
    let mut unit =
        kc_syntax::parse(SourceMap::default(), &path, &bytes, &options, &mut files, &mut diagnostics);
    unit.parse_program(&mut diagnostics);
    for diagnostic in &diagnostics {
        eprint!("{}", render(&unit.sources, diagnostic, Format::Human { color: false }));
    }
    print!("{}", unit.dump());
    Ok(())
}
