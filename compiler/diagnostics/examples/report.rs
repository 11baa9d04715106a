//! Prints one diagnostic in each form.

use kc_diagnostics::{Diagnostic, Format, SourceMap, Span, closest, render};

mod codes {
    kc_diagnostics::codes! {
        UNKNOWN_NAME = "E0200", "unknown name", "Declare the name before its first use.";
    }
}

fn main() {
    let mut sources = SourceMap::default();
    let start = sources.add_file("scale.c", b"values[i] = valeus[i] * 2;\n").expect("a small file").start();
    let span = Span::new(start + 12, start + 18);
    let name = sources.snippet(span);
    let mut error = Diagnostic::error(codes::UNKNOWN_NAME, span, format!("cannot find `{name}`"));
    if let Some(meant) = closest(name, ["count", "values"]) {
        error = error.with_help(format!("did you mean `{meant}`?"));
    }
    for format in [Format::Human { color: false }, Format::Short, Format::Json] {
        print!("{}", render(&sources, &error, format));
    }
    println!("{}: {}", codes::ALL[0].id, codes::ALL[0].explanation);
}
