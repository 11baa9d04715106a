//! The text form, `.kir`, whose grammar is in `docs/ir.md`.
//!
//! Instructions are printed and parsed by the kind of their [`Immediate`](crate::Immediate), so a
//! new opcode needs no code here. The printer numbers values and blocks afresh and leaves out what
//! nothing uses, so printed text parses to a module that prints as the same text.

mod cursor;
mod keywords;
mod lexer;
mod literal;
mod parse_body;
mod parse_module;
mod print_body;
mod print_module;

use kc_diagnostics::Diagnostic;
pub(crate) use print_body::Printer;

use crate::{Module, verify};

/// The version on the first line of the text. Later versions of this crate will go on reading it.
pub const TEXT_VERSION: u32 = 1;

/// Reads a module and verifies it. Faults come in the order of the text.
///
/// `start` is the text's offset in its source map, or 1 without one. The spans of instructions,
/// functions, sites and loops point into the text.
///
/// ```
/// let text = "kir 1
///     func @twice(%x: i32) -> i32 {
///         %y = mul %x, 2
///         return %y
///     }";
/// let module = kc_ir::parse(text, 1).unwrap();
/// assert!(module.to_string().contains("%y: i32 = mul %x, 2"));
/// ```
pub fn parse(text: &str, start: u32) -> Result<Module, Vec<Diagnostic>> {
    let (module, spans, mut diagnostics) = parse_module::parse(text, start);
    if diagnostics.is_empty() {
        let span_of = |place| {
            spans.get(&place).copied().unwrap_or_else(|| verify::span_of(place, |id| &module.functions[id]))
        };
        diagnostics
            .extend(verify::find_faults(&module).into_iter().map(|fault| fault.into_diagnostic(span_of)));
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.span().start);
    if diagnostics.is_empty() { Ok(module) } else { Err(diagnostics) }
}
