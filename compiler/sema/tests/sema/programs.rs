//! Runs the programs in `programs/`, which check their own results, on the interpreter.

use std::path::Path;

use kc_diagnostics::{Format, render};
use kc_interp::{Grid, Interpreter};
use kc_syntax::Language;

fn run(file: &str) {
    let path = format!("{}/tests/sema/programs/{file}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let names = text.lines().filter_map(|line| line.strip_prefix("TEST(")?.split(')').next());
    let language = if file.ends_with(".cu") { Language::Cuda } else { Language::C };
    let syntax = kc_syntax::Options { language, ..Default::default() };
    let options =
        kc_lower::Options { syntax, entries: names.map(String::from).collect(), ..Default::default() };
    let mut files = |path: &Path| std::fs::read(path).ok();
    let compilation = kc_lower::compile(Default::default(), &path, text.as_bytes(), &options, &mut files);
    let show = |diagnostic| render(&compilation.unit.sources, diagnostic, Format::Human { color: false });
    assert!(
        compilation.diagnostics.is_empty(),
        "{}",
        compilation.diagnostics.iter().map(show).collect::<String>()
    );

    let lowered = compilation.output.as_ref().unwrap();
    let threads = if file == "library.cu" { 64 } else { 1 };
    let mut failures = Vec::new();
    for entry in &lowered.interface.entries {
        let mut interpreter = Interpreter::new(&lowered.module, Default::default()).unwrap();
        let lines = match language {
            Language::C => interpreter.call(entry.function, &[]),
            Language::Cuda => {
                let failed = interpreter.add_buffer("failed", vec![0; 4]).unwrap();
                let grid = Grid { groups: [1; 3], threads: [threads, 1, 1], shared_bytes: 64 };
                let line = |bytes: &[u8]| vec![u32::from_le_bytes(bytes.try_into().unwrap()).into()];
                interpreter
                    .launch(entry.function, &grid, &[failed])
                    .map(|()| line(interpreter.bytes(failed).unwrap()))
            }
        };
        if !matches!(lines.as_deref(), Ok([0])) {
            failures.push(format!("{}: {lines:?}", entry.name));
        }
    }
    assert!(failures.is_empty() && !lowered.interface.entries.is_empty(), "{file}: {failures:#?}");
}

macro_rules! programs {
    ($($name:ident: $file:literal,)*) => {$(
        #[test]
        fn $name() {
            run($file);
        }
    )*};
}

programs! {
    layout: "layout.c",
    initializers: "initializers.c",
    expressions: "expressions.c",
    shading: "shading.c",
    classes: "classes.cu",
    templates: "templates.cu",
    library: "library.cu",
}
