//! Gives a parsed C or CUDA file its meaning: names, types, layout, overloads, templates and constants.
//!
//! [`check`] starts from the entries and checks only what they reach. Its result is a [`Program`], a small
//! tree in which nothing is implicit and nothing of C++ is left.

mod builder;
mod checker;
pub mod codes;
mod constant;
mod cxx;
mod decl;
mod entries;
mod expr;
mod init;
mod layout;
pub mod limits;
mod lookup;
mod relations;
mod report;
mod scope;
mod show;
mod stmt;
pub mod tree;
mod types;
mod unknown;
mod unsupported;

use kc_diagnostics::Diagnostic;
use kc_syntax::Unit;
pub use tree::*;
pub use types::*;

/// What to check.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The entries, each with any template arguments: `scale<float,4>`. With none, they are the functions of
    /// a C file that other files can call, or the `__global__` ones of a CUDA file that are not templates.
    pub entries: &'a [String],
    /// Whether a C file's non-static variables are defined even if nothing reaches them, as an object
    /// file needs.
    pub exports_globals: bool,
}

/// Checks the entries and all that they reach. The program is fit to lower only if no error is added to
/// `diagnostics`, and none was there.
pub fn check(unit: &mut Unit, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Program {
    let mut checker = checker::Checker::new(unit);
    checker.check_unit(options);
    diagnostics.extend(checker.reports.finish(&checker.unit.sources));
    checker.program
}
