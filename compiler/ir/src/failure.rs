//! The message for a check that failed, which is the same on every device.

use kc_diagnostics::{Diagnostic, Span};

use crate::{Site, codes};

impl Site {
    /// What to tell the user when the `check` or `report` of this site fails with these two numbers.
    pub fn diagnostic(&self, operands: [i64; 2]) -> Diagnostic {
        match self {
            Site::Bounds { span, array, element_bytes, writes } => {
                let array = array.as_ref().map_or("an array".into(), |name| format!("`{name}`"));
                let access = if *writes { "write" } else { "read" };
                let place = describe_place(&array, (*element_bytes).into(), operands);
                Diagnostic::error(codes::OUT_OF_BOUNDS, *span, format!("{access} out of bounds: {place}"))
            }
            Site::DivisionByZero(span) => {
                Diagnostic::error(codes::DIVISION_BY_ZERO, *span, "integer division by zero")
            }
            Site::Assertion(span, condition) => {
                Diagnostic::error(codes::ASSERTION_FAILED, *span, format!("assertion failed: `{condition}`"))
            }
            Site::HalfOverflow(span) => {
                let message =
                    "overflow: a finite value is out of the range of f16 (half), which ends at 65504";
                Diagnostic::error(codes::HALF_OVERFLOW, *span, message)
            }
            // The verifier keeps formats out of checks, but a device can hand back any number.
            Site::Print(_) => Diagnostic::error(codes::ASSERTION_FAILED, Span::NONE, "a check failed"),
        }
    }
}

/// Speaks of elements where the numbers divide evenly, and otherwise of bytes.
fn describe_place(array: &str, element: i64, [offset, size]: [i64; 2]) -> String {
    if size == 0 && element > 0 {
        format!("index {} of {array}, which is null or has length 0", offset.div_euclid(element))
    } else if element > 0 && offset % element == 0 && size % element == 0 {
        format!("index {} of {array}, which has length {}", offset / element, size / element)
    } else {
        format!("{element} bytes at byte index {offset} of {array}, which has a length of {size} bytes")
    }
}
