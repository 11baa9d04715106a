//! What a stage reports, as plain data.

use crate::Span;

/// A stable name for one kind of mistake. Each crate lists its own with [`codes!`](crate::codes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    /// Such as `E0123`.
    pub id: &'static str,
    /// What it means, in one line.
    pub title: &'static str,
    /// What `kc --explain` prints: the cause and the cure, in Markdown.
    pub explanation: &'static str,
}

/// Defines one [`Code`] constant for each row, and `ALL`, which lists them.
///
/// ```
/// kc_diagnostics::codes! {
///     UNKNOWN_NAME = "E0200", "unknown name", "Declare the name before its first use.";
/// }
/// assert_eq!(ALL[0].id, "E0200");
/// ```
#[macro_export]
macro_rules! codes {
    ($($name:ident = $id:literal, $title:literal, $explanation:expr;)*) => {
        $(
            #[doc = concat!($id, ": ", $title, ".")]
            pub const $name: &$crate::Code =
                &$crate::Code { id: $id, title: $title, explanation: $explanation };
        )*
        /// Every code of this crate, in order.
        pub const ALL: &[&$crate::Code] = &[$($name),*];
    };
}

/// Whether a diagnostic stops the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Information, such as a loop's verdict.
    Note,
    /// Probably a mistake; the job goes on.
    Warning,
    /// The job fails.
    Error,
}

/// A piece of source with a remark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    /// Where.
    pub span: Span,
    /// May be empty.
    pub message: String,
}

/// One message to the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// How serious it is.
    pub severity: Severity,
    /// Every error and warning has one.
    pub code: Option<&'static Code>,
    /// One line that stands alone: lower case, no full stop.
    pub message: String,
    /// The first label is the diagnostic's own position.
    pub labels: Vec<Label>,
    /// Lines that follow the source, each starting with `note: ` or `help: `.
    pub notes: Vec<String>,
}

impl Diagnostic {
    fn new(severity: Severity, code: Option<&'static Code>, span: Span, message: String) -> Self {
        let labels = vec![Label { span, message: String::new() }];
        Diagnostic { severity, code, message, labels, notes: Vec::new() }
    }

    /// An error at `span`, which may be [`Span::NONE`].
    pub fn error(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, Some(code), span, message.into())
    }

    /// A warning at `span`.
    pub fn warning(code: &'static Code, span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, Some(code), span, message.into())
    }

    /// Information about the code at `span`.
    pub fn remark(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, None, span, message.into())
    }

    /// The diagnostic's own position.
    pub fn span(&self) -> Span {
        self.labels.first().map_or(Span::NONE, |label| label.span)
    }

    /// Whether the job fails.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Sets the text under the diagnostic's own position.
    pub fn with_caption(mut self, message: impl Into<String>) -> Self {
        if let Some(label) = self.labels.first_mut() {
            label.message = message.into();
        }
        self
    }

    /// Points at related source.
    pub fn with_label(mut self, span: Span, message: impl Into<String>) -> Self {
        self.labels.push(Label { span, message: message.into() });
        self
    }

    /// Adds background.
    pub fn with_note(mut self, message: impl AsRef<str>) -> Self {
        self.notes.push(format!("note: {}", message.as_ref()));
        self
    }

    /// Suggests a fix.
    pub fn with_help(mut self, message: impl AsRef<str>) -> Self {
        self.notes.push(format!("help: {}", message.as_ref()));
        self
    }
}
