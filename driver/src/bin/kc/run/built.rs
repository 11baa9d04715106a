//! Runs a whole program by building it as `kc cc` would, for what one file in kc's own process cannot do.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;

use kc::{Device, Error, Options, Program, file_error};
use serde_json::Value;

use crate::args::{ErrorFormat, OutputFormat, Run};
use crate::cc::options::{Input, Invocation, Source};
use crate::cc::tools::Scratch;
use crate::files::Outputs;
use crate::{cc, console, wrong_usage};

/// What needs a process of the program's own, if only so that the runtime sees the C library resize its blocks.
const NEEDS_PROCESS: [&str; 8] =
    ["atexit", "fork", "getdelim", "getline", "on_exit", "pthread_create", "reallocarray", "thrd_create"];

/// Whether a program that is all in one file must be built even so.
pub fn is_needed(args: &Run, program: &Program) -> bool {
    let imports = |name: &&str| {
        program.ir().function_named(name).is_some_and(|id| !program.ir().functions[id].is_defined())
    };
    program.entry("main").is_ok() && args.device != Device::Interp && NEEDS_PROCESS.iter().any(imports)
}

/// Whether a CUDA file is to run from its `main`. kc does not read host C++, so this goes by the text.
pub fn is_cuda_program(args: &Run, source: &crate::source::Source) -> bool {
    let crate::source::Source { path, bytes, options } = source;
    let starts_main = |at: usize| {
        let continues_word =
            bytes[..at].last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        !continues_word && bytes[at + "main".len()..].trim_ascii_start().starts_with(b"(")
    };
    let is_launch = args.grid.is_some() || args.block.is_some() || !args.arguments.is_empty();
    options.language.or(kc::Language::of_path(path)) == Some(kc::Language::Cuda)
        && match &options.entries[..] {
            [] => !is_launch && memchr::memmem::find_iter(bytes, "main").any(starts_main),
            entries => entries == ["main"],
        }
}

/// The files after the first.
pub fn other_files(args: &Run) -> impl Iterator<Item = &Path> {
    args.arguments.iter().filter(|(name, _)| name.is_empty()).map(|(_, path)| Path::new(path))
}

fn device_name(device: Device) -> String {
    match device {
        Device::Auto => "auto".into(),
        Device::Cpu => "cpu".into(),
        Device::Vulkan(index) => index.map_or("vulkan".into(), |index| format!("vulkan:{index}")),
        Device::Interp => wrong_usage("the interpreter runs one file; use `--device cpu`"),
    }
}

/// Gives the exit status.
pub fn run(args: &Run, options: &Options, errors: ErrorFormat) -> Result<u8, Error> {
    let sets_values =
        args.arguments.len() > other_files(args).count() || !args.out.is_empty() || args.out_dir.is_some();
    if sets_values || args.repeat.is_some() || options.entries.iter().any(|entry| entry != "main") {
        wrong_usage(
            "a whole program runs from `main`, and takes no `NAME=VALUE`, `--entry`, `--out` or `--repeat`",
        );
    }
    let device = device_name(args.device);
    let files: Vec<&Path> = [&*args.file].into_iter().chain(other_files(args)).collect();
    let language = options.language.map(|language| if language == kc::Language::Cuda { "cu" } else { "c" });
    let input =
        |path: &&Path| Source::new(path, language).map_or_else(|| Input::File(path.into()), Input::Source);
    let defines = options.defines.iter().map(|define| format!("-D{define}").into());
    let invocation = Invocation {
        inputs: files.iter().map(input).collect(),
        options: Options { separate: true, verify: args.verify, entries: Vec::new(), ..options.clone() },
        host_flags: options
            .include_dirs
            .iter()
            .flat_map(|it| ["-I".into(), it.into()])
            .chain(defines)
            .chain(["-O2".into()])
            .collect(),
        errors,
        ..Invocation::default()
    };
    let scratch = Scratch::new()?;
    let (program, report) = (scratch.path("program"), scratch.path("report.json"));
    cc::build(&invocation, &program)?;

    let wants_report = args.report.is_some() || args.format == OutputFormat::Json;
    let mut command = Command::new(&program);
    command.arg0(&args.file).args(&args.program_arguments).env("KC_DEVICE", device);
    command.envs(wants_report.then_some(("KC_REPORT", &report)));
    let ended = command.status().map_err(|cause| file_error("run", &program, cause))?;
    // As a shell reports it.
    let status = ended.code().or(ended.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8;

    // A program that fails writes no report.
    if let Some(mut summary) =
        std::fs::read(report).ok().and_then(|json| serde_json::from_slice::<Value>(&json).ok())
    {
        (summary["return"], summary["outputs"]) = (status.into(), serde_json::json!({}));
        let mut outputs = Outputs::protecting(files);
        let wanted = args
            .report
            .as_deref()
            .into_iter()
            .chain((args.format == OutputFormat::Json).then_some(Path::new("-")));
        for path in wanted {
            outputs.add_bytes(path, console::json_line(&summary).as_bytes())?;
        }
        outputs.commit()?;
    }
    Ok(status)
}
