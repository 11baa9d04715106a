//! Prints the verdict on each loop of a C file, and then its host code and nests.
//!
//! `cargo run -p kc-parallel --example verdicts -- FILE [ENTRY…]`

use std::path::Path;
use std::process::ExitCode;

use kc_diagnostics::{Format, SourceMap, render};

const SAMPLE: &str = "\
void smooth(int n, float a[n], float b[n]) {
    for (int i = 1; i < n; i++) b[i] = a[i] + a[i - 1];
    for (int i = 1; i < n; i++) a[i] = b[i] + a[i - 1];
}";

fn main() -> std::io::Result<ExitCode> {
    let mut arguments = std::env::args().skip(1);
    let (path, bytes) = match arguments.next() {
        Some(path) => (path.clone(), std::fs::read(path)?),
        None => ("smooth.c".to_owned(), SAMPLE.into()),
    };
    let options = kc_lower::Options { entries: arguments.collect(), ..Default::default() };
    let mut files = |path: &Path| std::fs::read(path).ok();
    let mut compilation = kc_lower::compile(SourceMap::default(), &path, &bytes, &options, &mut files);
    let messages = &mut compilation.diagnostics;
    if let Some(kc_lower::Lowered { module, .. }) = &mut compilation.output {
        messages.extend(kc_opt::canonicalize(module, kc_opt::Options::default()).err());
        let outcome =
            kc_parallel::parallelize(module, &kc_parallel::Options { explain: true, ..Default::default() });
        messages.extend(outcome.loops.into_iter().map(|report| report.remark).chain(outcome.diagnostics));
        messages.extend(kc_ir::verify(module));
        print!("{module}");
    }
    for message in messages.iter() {
        eprint!("{}", render(&compilation.unit.sources, message, Format::Human { color: false }));
    }
    Ok(ExitCode::from(u8::from(messages.iter().any(|message| message.is_error()))))
}
