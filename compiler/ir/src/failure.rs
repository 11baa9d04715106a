//! The message for a check that failed, which is the same on every device.

use kc_diagnostics::{Code, Diagnostic, Span};
use kc_interface::SiteReflection;

use crate::{Site, codes};

impl Site {
    /// What to tell the user when the `check` or `report` of this site fails with these two numbers.
    pub fn diagnostic(&self, operands: [i64; 2]) -> Diagnostic {
        let (code, span) = self.origin();
        Diagnostic::error(code, span, self.reflection().failure(operands))
    }

    /// The code of its failure, and where it is.
    pub fn origin(&self) -> (&'static Code, Span) {
        match *self {
            Site::Bounds { span, .. } => (codes::OUT_OF_BOUNDS, span),
            Site::DivisionByZero(span) => (codes::DIVISION_BY_ZERO, span),
            Site::Assertion(span, _) => (codes::ASSERTION_FAILED, span),
            Site::HalfOverflow(span) => (codes::HALF_OVERFLOW, span),
            Site::Print(_) => (codes::ASSERTION_FAILED, Span::NONE),
        }
    }

    /// What it means, for a host that has no source.
    pub fn reflection(&self) -> SiteReflection {
        match self {
            Site::Bounds { array, element_bytes, writes, .. } => SiteReflection::Bounds {
                array: array.as_deref().map(str::to_owned),
                element_bytes: *element_bytes,
                writes: *writes,
            },
            Site::DivisionByZero(_) => SiteReflection::DivisionByZero,
            Site::Assertion(_, condition) => SiteReflection::Assertion(condition.to_string()),
            Site::HalfOverflow(_) => SiteReflection::HalfOverflow,
            Site::Print(format) => SiteReflection::Print(format.to_string()),
        }
    }
}
