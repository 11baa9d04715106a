//! Diagnostics as text: for people, for editors and for programs.
//!
//! A position inside a macro is reported where the macro was used, since that is the line that the reader
//! wrote; further labels lead to the macro's own text.

use std::ops::Range;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::termcolor::Buffer;
use codespan_reporting::term::{self, Chars, Config};
use serde_json::{Value, json};

use crate::{Diagnostic, Label, Severity, SourceFile, SourceMap};

/// How many expansions a diagnostic shows, counted from the innermost.
const SHOWN_EXPANSIONS: usize = 4;

/// A longer line was written by a program, and would bury the message.
const LONGEST_SHOWN_LINE: usize = 1000;

/// The forms of a diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// With the source, underlined.
    Human {
        /// Whether to use a terminal's escape sequences.
        color: bool,
    },
    /// `file:line:column: error[E0123]: message`.
    Short,
    /// One object on one line.
    Json,
}

/// The text of a diagnostic, ending in a newline.
pub fn render(sources: &SourceMap, diagnostic: &Diagnostic, format: Format) -> String {
    match format {
        Format::Human { color } => human(sources, diagnostic, color),
        Format::Short => short(sources, diagnostic),
        Format::Json => format!("{}\n", to_json(sources, diagnostic)),
    }
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Note => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}

fn short(sources: &SourceMap, diagnostic: &Diagnostic) -> String {
    let position = sources.location(diagnostic.span()).map(|at| format!("{at}: ")).unwrap_or_default();
    let code = diagnostic.code.map(|code| format!("[{}]", code.id)).unwrap_or_default();
    format!("{position}{}{code}: {}\n", severity_name(diagnostic.severity), diagnostic.message)
}

/// The diagnostic's own labels, with the trail through the macros of the first. The flag marks the first.
fn labels(sources: &SourceMap, diagnostic: &Diagnostic) -> Vec<(bool, Label)> {
    let mut labels: Vec<_> = diagnostic.labels.iter().enumerate().map(|(i, l)| (i == 0, l.clone())).collect();
    for (expansion, span) in sources.expansions(diagnostic.span()).take(SHOWN_EXPANSIONS) {
        let message = format!("in this expansion of `{}`", sources.snippet(expansion.name));
        labels.push((false, Label { span, message }));
    }
    labels
}

fn human(sources: &SourceMap, diagnostic: &Diagnostic, color: bool) -> String {
    let is_readable = |(_, label): &(bool, Label)| {
        let lines = |(file, range): (&SourceFile, Range<usize>)| {
            [range.start, range.end].map(|byte| file.line_range(file.line_index(byte)).len())
        };
        sources.resolve(label.span).map(lines).into_iter().flatten().all(|len| len <= LONGEST_SHOWN_LINE)
    };
    if !labels(sources, diagnostic).iter().all(is_readable) {
        let notes = diagnostic.notes.iter().map(|note| format!("  = {note}\n"));
        return notes.fold(short(sources, diagnostic), |text, note| text + &note);
    }
    let severity = match diagnostic.severity {
        Severity::Note => codespan::Severity::Note,
        Severity::Warning => codespan::Severity::Warning,
        Severity::Error => codespan::Severity::Error,
    };
    let labels = labels(sources, diagnostic).into_iter().filter_map(|(primary, label)| {
        let span = sources.written(label.span);
        let file = sources.file_index(span.start)?;
        let style = if primary { codespan::LabelStyle::Primary } else { codespan::LabelStyle::Secondary };
        Some(codespan::Label::new(style, file, sources.files()[file].range(span)).with_message(label.message))
    });
    let report = codespan::Diagnostic {
        severity,
        code: diagnostic.code.map(|code| code.id.to_owned()),
        message: diagnostic.message.clone(),
        labels: labels.collect(),
        notes: diagnostic.notes.clone(),
    };
    let config = Config { chars: Chars::ascii(), ..Config::default() };
    let mut buffer = if color { Buffer::ansi() } else { Buffer::no_color() };
    match term::emit_to_write_style(&mut buffer, &config, &Shown(sources), &report) {
        Ok(()) => String::from_utf8_lossy(buffer.as_slice()).into_owned(),
        Err(_) => short(sources, diagnostic),
    }
}

fn to_json(sources: &SourceMap, diagnostic: &Diagnostic) -> Value {
    let labels = labels(sources, diagnostic).into_iter().filter_map(|(primary, label)| {
        let (file, range) = sources.resolve(label.span)?;
        let (start, end) = (file.location(range.start), file.location(range.end));
        Some(json!({
            "primary": primary, "message": label.message, "file": start.file,
            "line": start.line, "column": start.column, "end_line": end.line, "end_column": end.column,
        }))
    });
    let position = sources.location(diagnostic.span());
    json!({
        "severity": severity_name(diagnostic.severity),
        "code": diagnostic.code.map(|code| code.id),
        "message": diagnostic.message,
        "file": position.map(|at| at.file),
        "line": position.map(|at| at.line),
        "column": position.map(|at| at.column),
        "labels": labels.collect::<Vec<_>>(),
        "notes": diagnostic.notes,
        "rendered": human(sources, diagnostic, false),
    })
}

/// The source map as codespan-reporting wants it, without making that crate part of our interface.
struct Shown<'a>(&'a SourceMap);

impl<'a> Files<'a> for Shown<'a> {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, file: usize) -> Result<&'a str, Error> {
        Ok(self.0.files()[file].name())
    }

    fn source(&'a self, file: usize) -> Result<&'a str, Error> {
        Ok(self.0.files()[file].text())
    }

    fn line_index(&'a self, file: usize, byte: usize) -> Result<usize, Error> {
        Ok(self.0.files()[file].line_index(byte))
    }

    fn line_range(&'a self, file: usize, line: usize) -> Result<Range<usize>, Error> {
        Ok(self.0.files()[file].line_range(line))
    }
}
