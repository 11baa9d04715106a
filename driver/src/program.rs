//! Source text to a module of host code and kernels: every stage that knows no device.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use kc_diagnostics::{Diagnostic, Format, SourceMap, Span};
use kc_ir::{FunctionKind, Linkage, Module};
use kc_lower::{Entry, Interface, Number, ParameterKind, Variable};
use kc_parallel::LoopReport;

use crate::trace::Trace;
use crate::{Error, Language, Options, codes, writes};

/// A compiled program. It is cheap to clone, and can be used from several threads.
///
/// Its kernels are finished for a device when they are first launched there.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub(crate) options: Options,
    pub(crate) module: Module,
    pub(crate) trace: Trace,
    pub(crate) time: Duration,
    pub(crate) sources: Arc<SourceMap>,
    /// C's declarations of the entries, if it is [separate](Options::separate).
    #[cfg_attr(not(feature = "command"), expect(dead_code))]
    pub(crate) declarations: String,
    interface: Interface,
    /// For each entry and each of its parameters, whether it may be written through. Only a launch asks that of
    /// a CUDA kernel, which stays as it is; other functions are looked at before their loops are outlined.
    written: Vec<OnceLock<Vec<bool>>>,
    verdicts: Vec<LoopReport>,
    warnings: Vec<Diagnostic>,
    files_read: Vec<PathBuf>,
}

/// Compiles source text.
pub fn compile(source: &str, options: &Options) -> Result<Program, Error> {
    compile_bytes(Path::new("<source>"), source.as_bytes(), options)
}

/// Compiles a file.
pub fn compile_file(path: impl AsRef<Path>, options: &Options) -> Result<Program, Error> {
    compile_bytes(path.as_ref(), &read_source(path.as_ref())?, options)
}

/// The bytes of a source file.
pub fn read_source(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path).map_err(|cause| crate::file_error("read", path, cause))
}

/// Compiles the contents of a file. Its path names it in diagnostics, and is where `#include "…"` looks first.
pub fn compile_bytes(path: &Path, bytes: &[u8], options: &Options) -> Result<Program, Error> {
    let (start, trace) = (Instant::now(), Trace::new(options));
    let Front { sources, mut diagnostics, lowered, files_read, declarations } =
        trace.stage("front end", || match language(path, options) {
            Language::Kir => Front::of_ir(path, bytes, options),
            _ => Front::of_source(path, bytes, options),
        });
    let sources = Arc::new(sources);
    let Some((mut module, interface)) = lowered else { return Err(Error::new(diagnostics, sources)) };

    let optimizer = trace.optimizer(options);
    let optimized = trace.stage("optimize", || match &options.passes {
        Some(passes) => {
            kc_opt::run_passes(&mut module, &passes.iter().map(String::as_str).collect::<Vec<_>>(), optimizer)
        }
        None => kc_opt::canonicalize(&mut module, optimizer),
    });
    if let Err(error) = optimized {
        return Err(Error::new(vec![error], sources));
    }
    let written = |entry: &Entry| match &module.functions[entry.function] {
        func if func.kind == FunctionKind::Grid => OnceLock::new(),
        func => writes::written_parameters(entry, func).into(),
    };
    let written = trace.stage("find outputs", || interface.entries.iter().map(written).collect());

    let mut verdicts = Vec::new();
    if options.parallelize && options.passes.is_none() {
        let wanted = kc_parallel::Options { explain: options.explain, is_library: options.separate };
        let outcome = trace.stage("parallelize", || kc_parallel::parallelize(&mut module, &wanted));
        verdicts = outcome.loops;
        diagnostics.extend(outcome.diagnostics);
    }
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::new(diagnostics, sources));
    }
    let (options, time, warnings) = (options.clone(), start.elapsed(), diagnostics);
    let compiled = Compiled {
        options,
        module,
        trace,
        time,
        sources,
        declarations,
        interface,
        written,
        verdicts,
        warnings,
        files_read,
    };
    Ok(Program(Arc::new(compiled)))
}

/// The syntax tree of a C or CUDA file, as text.
pub fn syntax_tree(path: &Path, bytes: &[u8], options: &Options) -> Result<String, Error> {
    let mut compilation = lower(path, bytes, options);
    if compilation.output.is_none() {
        return Err(Error::new(compilation.diagnostics, Arc::new(compilation.unit.sources)));
    }
    Ok(compilation.unit.dump())
}

fn language(path: &Path, options: &Options) -> Language {
    options.language.or_else(|| Language::of_path(path)).unwrap_or_default()
}

fn syntax_options(path: &Path, options: &Options) -> kc_syntax::Options {
    kc_syntax::Options {
        language: match language(path, options) {
            Language::Cuda => kc_syntax::Language::Cuda,
            Language::C | Language::Kir => kc_syntax::Language::C,
        },
        defines: options.defines.clone(),
        undefines: options.undefines.clone(),
        includes: options.includes.clone(),
        include_dirs: options.include_dirs.clone(),
        system_dirs: options.all_system_dirs().map(PathBuf::from).collect(),
        prefer_system_headers: is_separate_c(path, options),
    }
}

fn is_separate_c(path: &Path, options: &Options) -> bool {
    options.separate && language(path, options) == Language::C
}

/// A device or a pipe might never end.
fn read_header(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok()).flatten()
}

/// A build tells what the machine has by which headers are found, so there each must be.
fn missing_headers(unit: &kc_syntax::Unit) -> impl Iterator<Item = Diagnostic> {
    unit.missing_headers.iter().map(|header| {
        let message = format!("cannot find the header `{}`", header.name);
        Diagnostic::error(kc_syntax::codes::HEADER_NOT_FOUND, header.span, message)
    })
}

/// A file after preprocessing, and every file that was read for it.
pub fn preprocess(path: &Path, bytes: &[u8], options: &Options) -> Result<(String, Vec<PathBuf>), Error> {
    let (name, syntax, mut diagnostics) = (path.to_string_lossy(), syntax_options(path, options), Vec::new());
    let unit =
        kc_syntax::parse(SourceMap::default(), &name, bytes, &syntax, &mut read_header, &mut diagnostics);
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(missing_headers(&unit));
    }
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::new(diagnostics, Arc::new(unit.sources)));
    }
    Ok((unit.preprocessed() + "\n", unit.files_read))
}

fn lower(path: &Path, bytes: &[u8], options: &Options) -> kc_lower::Compilation {
    let exports_globals = is_separate_c(path, options);
    let (syntax, entries) = (syntax_options(path, options), options.entries.clone());
    let options = kc_lower::Options { syntax, entries, fp: options.fp, exports_globals };
    let mut compilation =
        kc_lower::compile(SourceMap::default(), &path.to_string_lossy(), bytes, &options, &mut read_header);
    if exports_globals && compilation.output.is_some() {
        let unsupported = compilation.unit.linker_request().map(|(span, what)| {
            Diagnostic::error(
                kc_sema::codes::UNSUPPORTED,
                span,
                format!("`{what}` is not supported in an object file"),
            )
        });
        compilation.diagnostics.extend(missing_headers(&compilation.unit).chain(unsupported));
        compilation.output.take_if(|_| compilation.diagnostics.iter().any(Diagnostic::is_error));
    }
    compilation
}

/// What reading the source gives. `lowered` is missing if there were errors.
struct Front {
    sources: SourceMap,
    diagnostics: Vec<Diagnostic>,
    lowered: Option<(Module, Interface)>,
    files_read: Vec<PathBuf>,
    declarations: String,
}

impl Front {
    fn of_source(path: &Path, bytes: &[u8], options: &Options) -> Front {
        let compilation = lower(path, bytes, options);
        let declarations = if options.separate { compilation.c_declarations() } else { String::new() };
        let kc_lower::Compilation { unit, diagnostics, output } = compilation;
        let lowered = output.map(|output| (output.module, output.interface));
        Front { sources: unit.sources, diagnostics, lowered, files_read: unit.files_read, declarations }
    }

    fn of_ir(path: &Path, bytes: &[u8], options: &Options) -> Front {
        let mut sources = SourceMap::default();
        let mut read = || {
            let too_large =
                || vec![Diagnostic::error(codes::FILE, Span::NONE, "the source is larger than 4 GiB")];
            let file = sources.add_file(&path.to_string_lossy(), bytes).ok_or_else(too_large)?;
            let module = kc_ir::parse(file.text(), file.start())?;
            let faults = kc_ir::verify(&module);
            if !faults.is_empty() {
                return Err(faults);
            }
            let interface = describe(&module, &options.entries).map_err(|error| vec![error])?;
            Ok((module, interface))
        };
        let (lowered, diagnostics) =
            read().map_or_else(|errors| (None, errors), |lowered| (Some(lowered), Vec::new()));
        Front { sources, diagnostics, lowered, files_read: vec![path.into()], declarations: String::new() }
    }
}

/// The entries of a module that came as IR, where integers count as signed and arrays have no type.
fn describe(module: &Module, wanted: &[String]) -> Result<Interface, Diagnostic> {
    use Number::*;
    let number = |ty| [I8, I16, I32, I64, F16, F32, F64].into_iter().find(|number| number.ir_type() == ty);
    let entry = |(function, func): (_, &kc_ir::Function)| {
        let parameter = |(position, &value)| {
            let bytes = kc_lower::Array {
                number: None,
                element_bytes: 1,
                is_const: false,
                extents: vec![kc_lower::Extent::Unknown],
            };
            let kind = match func.ty(value) {
                kc_ir::Type::PTR => ParameterKind::Pointer(bytes),
                ty => ParameterKind::Scalar(number(ty)?),
            };
            let name =
                func.name_of(value).map_or_else(|| format!("arg{}", position + 1), |name| name.to_string());
            Some(kc_lower::Parameter { name, span: func.span, kind, position, offset: 0 })
        };
        let parameters = func.param_values().iter().enumerate().map(parameter).collect::<Option<_>>()?;
        let result = match func.returns[..] {
            [] => None,
            [ty] => Some(number(ty)?),
            _ => return None,
        };
        Some(Entry {
            name: func.name.to_string(),
            function,
            span: func.span,
            parameters,
            result,
            max_threads: None,
        })
    };
    let is_wanted = |func: &kc_ir::Function| {
        let is_entry =
            func.linkage == Linkage::Export && func.kind != FunctionKind::NestPart && func.is_defined();
        is_entry && (wanted.is_empty() || wanted.iter().any(|name| **name == *func.name))
    };
    let entries: Vec<Entry> =
        module.functions.iter().filter(|(_, func)| is_wanted(func)).filter_map(entry).collect();
    match wanted.iter().find(|&name| entries.iter().all(|entry| entry.name != *name)) {
        Some(name) => {
            let message =
                format!("no exported function `{name}` takes and returns only numbers and pointers");
            Err(Diagnostic::error(codes::NO_ENTRY, Span::NONE, message))
        }
        None => Ok(Interface { entries, variables: Vec::new() }),
    }
}

impl Program {
    /// The functions and kernels that can be called.
    pub fn entries(&self) -> &[Entry] {
        &self.0.interface.entries
    }

    /// The entry with this name.
    pub fn entry(&self, name: &str) -> Result<&Entry, Error> {
        self.entries().iter().find(|entry| entry.name == name).ok_or_else(|| {
            let error =
                Diagnostic::error(codes::NO_ENTRY, Span::NONE, format!("the program has no entry `{name}`"));
            let near = kc_diagnostics::closest(name, self.entries().iter().map(|entry| &*entry.name));
            near.into_iter()
                .fold(error, |error, near| error.with_help(format!("did you mean `{near}`?")))
                .into()
        })
    }

    pub(crate) fn entry_of(&self, function: kc_ir::FuncId) -> &Entry {
        self.entries().iter().find(|entry| entry.function == function).expect("only entries are started")
    }

    /// Whether an entry is a CUDA kernel, which is launched rather than called.
    pub fn is_kernel(&self, entry: &Entry) -> bool {
        self.0.module.functions[entry.function].kind == FunctionKind::Grid
    }

    /// Whether an entry may write through its parameter with this index.
    pub fn may_write(&self, entry: &Entry, parameter: usize) -> bool {
        let index = self.entries().iter().position(|known| known.function == entry.function);
        let find = || writes::written_parameters(entry, &self.ir().functions[entry.function]);
        index.is_some_and(|index| self.0.written[index].get_or_init(find)[parameter])
    }

    /// The global variables that a caller can set.
    pub fn variables(&self) -> &[Variable] {
        &self.0.interface.variables
    }

    /// With [`Options::explain`], one for each loop of the source.
    pub fn verdicts(&self) -> &[LoopReport] {
        &self.0.verdicts
    }

    /// What the compiler found doubtful.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The source file and every header that it included.
    pub fn files_read(&self) -> &[PathBuf] {
        &self.0.files_read
    }

    /// The host code and kernels, before anything is done for a device. It prints as a `.kir` file.
    pub fn ir(&self) -> &Module {
        &self.0.module
    }

    /// The same for people to read: the guards of its launches are simplified, as they are before a run.
    pub fn tidy_ir(&self) -> Module {
        let mut module = self.ir().clone();
        self.timed("guards", || kc_parallel::tidy(&mut module));
        module
    }

    /// The line on which a span starts, or 0 if it points nowhere.
    pub fn line(&self, span: Span) -> u32 {
        self.0.sources.line(span).map_or(0, |(_, line)| line)
    }

    /// Shows a diagnostic with this program's source.
    pub fn render(&self, diagnostic: &Diagnostic, format: Format) -> String {
        self.timed("render diagnostics", || kc_diagnostics::render(&self.0.sources, diagnostic, format))
    }

    /// An error that points into this program's source.
    pub fn error(&self, diagnostic: Diagnostic) -> Error {
        Error::new(vec![diagnostic], self.0.sources.clone())
    }

    /// Does some of the caller's own work, such as writing a file, which [`Options::time_passes`] lists by this name.
    pub fn timed<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        self.0.trace.stage(name, work)
    }

    /// What [`Options::print_after`] and [`Options::time_passes`] have gathered since the last call.
    pub fn take_trace(&self) -> String {
        self.0.trace.take()
    }
}
