//! Why a job failed.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use kc_diagnostics::{Code, Diagnostic, Format, SourceMap, Span};

use crate::codes;

/// Mistakes in a program or its data, or a failure of the device. It prints as kc's command shows it.
#[derive(Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    sources: Arc<SourceMap>,
}

/// What an [`Error`] is about, for a caller that handles some and not others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source has mistakes, or uses what kc does not support.
    Source,
    /// The entry's name, its arguments or its launch sizes are wrong.
    Call,
    /// The program failed as it ran, as by an access out of bounds.
    Fault,
    /// There is no such device, it lacks something, or it failed.
    Device,
    /// The host or the device has no room.
    OutOfMemory,
    /// A file cannot be read or written.
    File,
}

impl Error {
    /// The code of its first error.
    pub fn code(&self) -> Option<&'static Code> {
        self.diagnostics.iter().find(|diagnostic| diagnostic.is_error())?.code
    }

    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        let id = self.code().map_or("", |code| code.id);
        let is = |codes: &[&Code]| codes.iter().any(|code| code.id == id);
        if is(&[codes::DEVICE, kc_spirv::codes::MISSING_FEATURE, kc_spirv::codes::TOO_MUCH_MEMORY]) {
            ErrorKind::Device
        } else if is(&[codes::OUT_OF_MEMORY, kc_interp::codes::OUT_OF_MEMORY]) {
            ErrorKind::OutOfMemory
        } else if is(&[codes::FILE]) {
            ErrorKind::File
        } else if is(&[codes::BAD_LAUNCH]) || id.starts_with("E09") {
            ErrorKind::Call
        } else if id.starts_with("E08") {
            ErrorKind::Fault
        } else {
            ErrorKind::Source
        }
    }

    /// Diagnostics with the source that they point into.
    pub fn new(diagnostics: Vec<Diagnostic>, sources: Arc<SourceMap>) -> Error {
        Error { diagnostics, sources }
    }

    /// Other diagnostics that point into the same source.
    pub fn with_diagnostics(self, diagnostics: Vec<Diagnostic>) -> Error {
        Error { diagnostics, ..self }
    }

    /// At least one error, perhaps among warnings. Each has a code from [`codes::every`](crate::codes::every).
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// All of them as text.
    pub fn render(&self, format: Format) -> String {
        self.diagnostics
            .iter()
            .map(|diagnostic| kc_diagnostics::render(&self.sources, diagnostic, format))
            .collect()
    }
}

/// The error that says "cannot VERB `PATH`: CAUSE".
pub fn file_error(verb: &str, path: &Path, cause: impl fmt::Display) -> Error {
    Diagnostic::error(codes::FILE, Span::NONE, format!("cannot {verb} `{}`: {cause}", path.display())).into()
}

/// For a diagnostic that points at no source.
impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::new(vec![diagnostic], Arc::default())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.render(Format::Human { color: false }).trim_end())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}
