//! The ways in which a run ends early.

use std::fmt;

use kc_diagnostics::{Code, Diagnostic, Span};

/// Why a run did not return.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program called `exit` with this status.
    Exit(i32),
    /// The program did something wrong, or something that the interpreter cannot do.
    Fault(Box<Diagnostic>),
}

pub(crate) type Outcome<T = ()> = Result<T, Stop>;

impl Stop {
    /// A fault that gets the position of the running instruction on its way out.
    #[cold]
    pub(crate) fn fault(code: &'static Code, message: impl Into<String>) -> Stop {
        Diagnostic::error(code, Span::NONE, message).into()
    }

    pub(crate) fn map_fault(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Stop {
        match self {
            Stop::Fault(diagnostic) => change(*diagnostic).into(),
            exit => exit,
        }
    }

    /// Gives a fault this position, unless it has one.
    pub(crate) fn at(mut self, span: Span) -> Stop {
        if let Stop::Fault(diagnostic) = &mut self
            && let Some(label) = diagnostic.labels.first_mut().filter(|label| label.span.is_none())
        {
            label.span = span;
        }
        self
    }
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Stop {
        Stop::Fault(Box::new(diagnostic))
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Exit(status) => write!(out, "the program exited with status {status}"),
            Stop::Fault(diagnostic) => out.write_str(&diagnostic.message),
        }
    }
}

impl std::error::Error for Stop {}
