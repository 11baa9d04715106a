//! `kc check`: diagnostics, and a verdict on each loop.

use std::path::Path;

use kc::{Error, Half, HalfReport, LoopReport, Program};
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
    let halves = program.half_reports()?;
    let answer = program.timed("format outputs", || match format {
        OutputFormat::Json => as_json(&program, (source.options.half != Half::Off).then_some(&halves)),
        OutputFormat::Text => as_text(&program, &halves, errors),
    });
    console::complain(&program.take_trace());
    console::print(answer)
}

fn as_json(program: &Program, halves: Option<&[HalfReport]>) -> String {
    let loops: Vec<_> = program.verdicts().iter().map(|report| describe(program, report)).collect();
    let mut answer = json!({"loops": loops});
    if let Some(halves) = halves {
        answer["halves"] = halves.iter().map(describe_halves).collect();
    }
    console::json_line(&answer)
}

fn as_text(program: &Program, halves: &[HalfReport], errors: ErrorFormat) -> String {
    let format = match errors {
        ErrorFormat::Human => console::human(&std::io::stdout()),
        other => other.format(),
    };
    let remarks =
        program.verdicts().iter().map(|verdict| &verdict.remark).chain(halves.iter().map(|it| &it.remark));
    let mut text: String = remarks.map(|remark| program.render(remark, format)).collect();
    if matches!(errors, ErrorFormat::Human) {
        text += &tally(program.verdicts());
    }
    text
}

fn describe(program: &Program, report: &LoopReport) -> serde_json::Value {
    let labels = report.remark.labels.iter().filter(|label| !label.message.is_empty());
    let places: Vec<_> =
        labels.map(|it| json!({"line": program.line(it.span), "message": it.message})).collect();
    json!({
        "function": &*report.function,
        "line": program.line(report.span),
        "verdict": report.verdict.name(),
        "reason": report.reason,
        "places": places,
        "notes": report.remark.notes,
    })
}

fn describe_halves(report: &HalfReport) -> serde_json::Value {
    let HalfReport { function, line, packed, reason, arrays, .. } = report;
    json!({"function": function, "line": line, "packed": packed, "reason": reason, "arrays": arrays})
}

/// A last line such as `3 loops: 2 parallel, 1 sequential`.
fn tally(reports: &[LoopReport]) -> String {
    let mut verdicts: Vec<_> = reports.iter().map(|report| report.verdict).collect();
    verdicts.sort_unstable();
    let kinds = verdicts.chunk_by(|a, b| a == b).map(|same| format!("{} {}", same.len(), same[0].name()));
    let kinds = kinds.collect::<Vec<_>>().join(", ");
    match reports.len() {
        0 => String::new(),
        1 => format!("1 loop: {kinds}\n"),
        count => format!("{count} loops: {kinds}\n"),
    }
}
