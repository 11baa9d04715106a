//! Source positions, coded diagnostics and their rendering.

mod diagnostic;
mod span;

pub use diagnostic::{Code, Diagnostic, Label, Severity};
pub use span::Span;
