//! Checks a C or CUDA file, and lists the functions that its entries reach.
//!
//! `cargo run -p kc-sema --example check -- kernel.cu [-IDIR] [-DNAME] ['scale<float,4>' …]`

use std::path::Path;
use std::process::ExitCode;

use kc_diagnostics::{Diagnostic, Format, SourceMap, render};
use kc_syntax::Language;

const SAMPLE: &str =
    "static int square(int x) { return x * x; }\nint area(int side) { return square(side); }";

fn main() -> std::io::Result<ExitCode> {
    let mut arguments = std::env::args().skip(1);
    let (path, bytes) = match arguments.next() {
        Some(path) => (path.clone(), std::fs::read(path)?),
        None => ("area.c".to_owned(), SAMPLE.into()),
    };
    let language = if path.ends_with(".c") { Language::C } else { Language::Cuda };
    let (mut syntax, mut entries) = (kc_syntax::Options { language, ..Default::default() }, Vec::new());
    for argument in arguments {
        match argument.split_at_checked(2) {
            Some(("-I", folder)) => syntax.include_dirs.push(folder.into()),
            Some(("-D", definition)) => syntax.defines.push(definition.into()),
            _ => entries.push(argument),
        }
    }

    let (mut files, mut diagnostics) = (|path: &Path| std::fs::read(path).ok(), Vec::new());
    let mut unit =
        kc_syntax::parse(SourceMap::default(), &path, &bytes, &syntax, &mut files, &mut diagnostics);
    let options = kc_sema::Options { entries: &entries, ..Default::default() };
    let program = kc_sema::check(&mut unit, &options, &mut diagnostics);

    for diagnostic in &diagnostics {
        eprint!("{}", render(&unit.sources, diagnostic, Format::Human { color: false }));
    }
    for function in program.functions.values().filter(|function| function.body.is_some()) {
        println!("{}: {}", function.name, program.types.show(function.ty));
    }
    Ok(if diagnostics.iter().any(Diagnostic::is_error) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
