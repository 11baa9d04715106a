//! Checked C and CUDA to SSA.
//!
//! [`compile`] takes source text through the parser and the checker to a [`Module`] that holds what the entries
//! reach, and an [`Interface`] that says how to call them. Loops stay as they were written, and nothing is checked
//! or optimised here.
//!
//! ```
//! let source = b"int twice(int x) { return 2 * x; }";
//! let no_files = &mut |_: &std::path::Path| None;
//! let compilation = kc_lower::compile(Default::default(), "twice.c", source, &Default::default(), no_files);
//! assert_eq!(compilation.output.unwrap().interface.entries[0].name, "twice");
//! ```

mod abi;
mod body;
pub mod codes;
mod describe;
mod dispatch;
mod header;
mod interface;
mod intrinsic;
mod module;
mod ssa;

use kc_diagnostics::{Diagnostic, SourceMap};
use kc_ir::Module;
use kc_sema::Program;
use kc_syntax::{Files, Language, Unit};

pub use header::name_in_header;
pub use interface::{Array, Entry, Extent, ExtentOp, Interface, Number, Parameter, ParameterKind, Variable};

/// What floating-point arithmetic may be changed into.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FloatMode {
    /// Each operation is rounded as written.
    Strict,
    /// A product may fuse with a sum, and reductions may be reordered.
    #[default]
    Default,
    /// Real-number algebra and the device's own math functions are allowed too.
    Fast,
}

/// How to compile a file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How to read it.
    pub syntax: kc_syntax::Options,
    /// The functions wanted, with any template arguments. None means every non-static C function, or every
    /// kernel that is no template.
    pub entries: Vec<String>,
    /// What floating-point arithmetic may be changed into.
    pub fp: FloatMode,
    /// Whether to define a C file's non-static variables even if nothing reaches them, as an object file must.
    pub exports_globals: bool,
}

/// A program as IR.
pub struct Lowered {
    /// The entries and all that they reach.
    pub module: Module,
    /// How to call them.
    pub interface: Interface,
    /// The checked tree that it came from.
    pub program: Program,
}

/// All that came of compiling one file.
pub struct Compilation {
    /// Its sources and syntax.
    pub unit: Unit,
    /// Errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// `None` if there are errors.
    pub output: Option<Lowered>,
}

impl Compilation {
    /// C declarations of the entries and of the structs that they mention, for a header.
    pub fn c_declarations(&self) -> String {
        self.output
            .as_ref()
            .map(|lowered| header::declarations(lowered, &self.unit.names))
            .unwrap_or_default()
    }

    fn error_count(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count()
    }
}

/// Compiles a file to IR. Its text is added to `sources`, which the result holds.
pub fn compile(
    sources: SourceMap,
    path: &str,
    bytes: &[u8],
    options: &Options,
    files: &mut dyn Files,
) -> Compilation {
    let quick = attempt(sources.clone(), path, bytes, options, files);
    if quick.output.is_some() || !quick.unit.has_abridged_headers || options.syntax.prefer_system_headers {
        return quick;
    }
    // The program may need a name that the machine's `<stdio.h>` has and the built-in one lacks.
    let mut options = options.clone();
    options.syntax.prefer_system_headers = true;
    let thorough = attempt(sources, path, bytes, &options, files);
    if thorough.error_count() < quick.error_count() { thorough } else { quick }
}

fn attempt(
    sources: SourceMap,
    path: &str,
    bytes: &[u8],
    options: &Options,
    files: &mut dyn Files,
) -> Compilation {
    let mut diagnostics = Vec::new();
    let mut unit = kc_syntax::parse(sources, path, bytes, &options.syntax, files, &mut diagnostics);
    let program = (!unit.is_abandoned).then(|| check(&mut unit, path, options, &mut diagnostics));
    let program = program.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    let output = program.and_then(|program| lower(program, &unit, options.fp, &mut diagnostics));
    diagnostics.sort_by_cached_key(|diagnostic| unit.sources.written(diagnostic.span()).start);
    Compilation { unit, diagnostics, output }
}

fn check(unit: &mut Unit, path: &str, options: &Options, diagnostics: &mut Vec<Diagnostic>) -> Program {
    let wanted = kc_sema::Options { entries: &options.entries, exports_globals: options.exports_globals };
    let program = kc_sema::check(unit, &wanted, diagnostics);
    // Whoever compiles a whole C file wants to hear of bad syntax in it, even where no entry leads.
    if options.entries.is_empty() && unit.language == Language::C {
        let mut unreached = Vec::new();
        unit.parse_program(&mut unreached);
        unreached.retain(|error| unit.sources.line(error.span()).is_some_and(|(file, _)| file == path));
        diagnostics.append(&mut unreached);
    }
    program
}

/// Lowers a program that was checked without errors. Returns `None` if it needs something that the IR lacks.
pub fn lower(
    program: Program,
    unit: &Unit,
    fp: FloatMode,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Lowered> {
    let earlier = diagnostics.len();
    let (module, interface) = module::lower(&program, unit, fp, diagnostics);
    (diagnostics.len() == earlier).then_some(Lowered { module, interface, program })
}
