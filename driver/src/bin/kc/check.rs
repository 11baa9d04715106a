//! `kc check`: diagnostics, and a verdict on each loop.

use std::path::Path;

use kc::{Error, LoopReport};
use serde_json::json;

use crate::args::{self, ErrorFormat, OutputFormat};
use crate::console;
use crate::source::Source;

pub fn check(
    file: &Path,
    args: &args::Source,
    format: OutputFormat,
    errors: ErrorFormat,
) -> Result<(), Error> {
    let mut source = Source::read(file, args)?;
    source.options.explain = true;
    let program = source.compile(errors)?;
    console::complain(&program.take_trace());
    if format == OutputFormat::Json {
        let describe = |it: &LoopReport| json!({"function": &*it.function, "line": program.line(it.span), "verdict": it.verdict.name(), "reason": it.reason});
        return console::print_json(
            &json!({"loops": program.verdicts().iter().map(describe).collect::<Vec<_>>()}),
        );
    }
    let format = match errors {
        ErrorFormat::Human => console::human(&std::io::stdout()),
        other => other.format(),
    };
    let remarks = program.verdicts().iter().map(|verdict| &verdict.remark);
    console::print(remarks.map(|remark| program.render(remark, format)).collect::<String>())
}
