//! `kc FILE`: compiles, and writes what `--emit` asks for.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kc::object::ObjectOptions;
use kc::{Error, Language, Program, Target};

use crate::args::{Cli, Emit};
use crate::files::Outputs;
use crate::source::Source;
use crate::{cc, console, wrong_usage};

fn extension(kind: Emit) -> &'static str {
    match kind {
        Emit::Ast => "ast",
        Emit::Ir => "kir",
        Emit::Cfg => "dot",
        Emit::Regions => "regions",
        Emit::Spirv => "spv",
        Emit::SpirvAsm => "spvasm",
        Emit::Reflect => "json",
        Emit::Obj => "o",
        Emit::Staticlib => "a",
        Emit::Header => "h",
        Emit::DepInfo => "d",
    }
}

pub fn emit(file: &Path, cli: &Cli) -> Result<(), Error> {
    if cli.output.is_some() && cli.emit.iter().filter(|(_, path)| path.is_none()).count() != 1 {
        wrong_usage("`-o` names one output; give the others as `--emit KIND=PATH`, or use `--out-dir`");
    }
    let mut source = Source::read(file, &cli.source)?;
    let wants = |kinds: &[Emit]| cli.emit.iter().any(|(kind, _)| kinds.contains(kind));
    source.options.separate = wants(&[Emit::Obj, Emit::Staticlib, Emit::Header]);
    if source.options.separate && source.options.language.or(Language::of_path(file)) == Some(Language::Cuda)
    {
        wrong_usage(
            "`obj`, `staticlib` and `header` are for C; `kc cc -c` compiles a CUDA file with its host code",
        );
    }
    let stem = Path::new(source.path.file_name().unwrap_or_default());
    let default_path = |kind| {
        let mut name = OsString::from(if kind == Emit::Staticlib { "lib" } else { "" });
        name.push(stem.with_extension(extension(kind)));
        cli.output.clone().unwrap_or_else(|| cli.out_dir.clone().unwrap_or_default().join(name))
    };
    let wanted: Vec<(Emit, PathBuf)> = cli
        .emit
        .iter()
        .map(|(kind, path)| (*kind, path.clone().unwrap_or_else(|| default_path(*kind))))
        .collect();

    let program = source.compile(cli.error_format)?;
    let spirv = wants(&[Emit::Regions, Emit::Spirv, Emit::SpirvAsm, Emit::Reflect])
        .then(|| program.spirv(&Target::portable()))
        .transpose()?;
    let kernels = || spirv.as_ref().expect("it was made for these kinds");
    let options = ObjectOptions { context_forms: true, ..ObjectOptions::default() };
    let object = if wants(&[Emit::Obj, Emit::Staticlib]) { program.object(options)? } else { Vec::new() };
    let mut outputs = Outputs::protecting(program.files_read());
    let contents = |kind| {
        let text = match kind {
            Emit::Spirv => return Ok(Cow::from(kernels().bytes())),
            Emit::Obj => return Ok(Cow::from(&object)),
            Emit::Staticlib => return cc::archive(&[(stem, &object)]).map(Cow::from),
            Emit::Header => program.header(),
            Emit::Ast => kc::syntax_tree(&source.path, &source.bytes, &source.options)?,
            Emit::Ir => program.tidy_ir().to_string(),
            Emit::Cfg => kc_ir::graphviz(&program.tidy_ir()).to_string(),
            Emit::Regions => kernels().regions(),
            Emit::SpirvAsm => kernels().disassembly() + "\n",
            Emit::Reflect => kernels().reflection_json(),
            Emit::DepInfo => make_rule(&wanted, &program),
        };
        Ok(text.into_bytes().into())
    };
    for (kind, path) in &wanted {
        let bytes = program.timed("format outputs", || contents(*kind))?;
        program.timed("write outputs", || outputs.add_bytes(path, &bytes))?;
    }
    let written = program.timed("write outputs", || outputs.commit());
    console::complain(&program.take_trace());
    written
}

pub fn escape_for_make(path: &Path) -> String {
    path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}

/// A rule for Make: the outputs depend on every file that was read.
fn make_rule(outputs: &[(Emit, PathBuf)], program: &Program) -> String {
    let escape = |path: &PathBuf| escape_for_make(path);
    let targets: Vec<String> =
        outputs.iter().map(|(_, path)| escape(path)).filter(|path| path != "-").collect();
    let sources: Vec<String> = program.files_read().iter().map(escape).collect();
    format!("{}: {}\n", targets.join(" "), sources.join(" "))
}
