//! `kc FILE`: compiles, and writes what `--emit` asks for.

use std::path::{Path, PathBuf};

use kc::{Error, Program, Target};

use crate::args::{Cli, Emit};
use crate::files::Outputs;
use crate::source::Source;
use crate::{console, wrong_usage};

fn extension(kind: Emit) -> &'static str {
    match kind {
        Emit::Ast => "ast",
        Emit::Ir => "kir",
        Emit::Cfg => "dot",
        Emit::Regions => "regions",
        Emit::Spirv => "spv",
        Emit::SpirvAsm => "spvasm",
        Emit::Reflect => "json",
        Emit::DepInfo => "d",
    }
}

pub fn emit(file: &Path, cli: &Cli) -> Result<(), Error> {
    if cli.output.is_some() && cli.emit.iter().filter(|(_, path)| path.is_none()).count() != 1 {
        wrong_usage("`-o` names one output; give the others as `--emit KIND=PATH`, or use `--out-dir`");
    }
    let source = Source::read(file, &cli.source)?;
    let default_path = |kind| {
        let name = Path::new(source.path.file_name().unwrap_or_default()).with_extension(extension(kind));
        cli.output.clone().unwrap_or_else(|| cli.out_dir.clone().unwrap_or_default().join(name))
    };
    let wanted: Vec<(Emit, PathBuf)> = cli
        .emit
        .iter()
        .map(|(kind, path)| (*kind, path.clone().unwrap_or_else(|| default_path(*kind))))
        .collect();

    let program = source.compile(cli.error_format)?;
    let needs_kernels = |kind| matches!(kind, Emit::Regions | Emit::Spirv | Emit::SpirvAsm | Emit::Reflect);
    let spirv = wanted
        .iter()
        .any(|&(kind, _)| needs_kernels(kind))
        .then(|| program.spirv(&Target::portable()))
        .transpose()?;
    let kernels = || spirv.as_ref().expect("it was made for these kinds");
    let mut outputs = Outputs::protecting(program.files_read());
    for (kind, path) in &wanted {
        let text = match kind {
            Emit::Spirv => {
                outputs.add_bytes(path, kernels().bytes())?;
                continue;
            }
            Emit::Ast => kc::syntax_tree(&source.path, &source.bytes, &source.options)?,
            Emit::Ir => program.ir().to_string(),
            Emit::Cfg => kc_ir::graphviz(program.ir()).to_string(),
            Emit::Regions => kernels().regions(),
            Emit::SpirvAsm => kernels().disassembly() + "\n",
            Emit::Reflect => kernels().reflection_json(),
            Emit::DepInfo => make_rule(&wanted, &program),
        };
        outputs.add_bytes(path, text.as_bytes())?;
    }
    console::complain(&program.take_trace());
    outputs.commit()
}

/// A rule for Make: the outputs depend on every file that was read.
fn make_rule(outputs: &[(Emit, PathBuf)], program: &Program) -> String {
    let escape =
        |path: &PathBuf| path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    let targets: Vec<String> =
        outputs.iter().map(|(_, path)| escape(path)).filter(|path| path != "-").collect();
    let sources: Vec<String> = program.files_read().iter().map(escape).collect();
    format!("{}: {}\n", targets.join(" "), sources.join(" "))
}
