//! Why a job failed.

use std::fmt;
use std::sync::Arc;

use kc_diagnostics::{Diagnostic, Format, SourceMap};

/// Mistakes in a program or its data, or a failure of the device. It prints as kc's command shows it.
#[derive(Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    sources: Arc<SourceMap>,
}

impl Error {
    /// Diagnostics with the source that they point into.
    pub fn new(diagnostics: Vec<Diagnostic>, sources: Arc<SourceMap>) -> Error {
        Error { diagnostics, sources }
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
