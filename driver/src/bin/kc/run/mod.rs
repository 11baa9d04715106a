//! `kc run`: compiles one entry, calls it, and saves or shows its results.

mod bind;
mod built;
mod call;
mod literal;
mod overflow;
mod progress;
mod shape;
mod source;
mod summary;

use std::path::{Path, PathBuf};

use kc::diagnostics::{Code, Diagnostic, Span};
use kc::interface::Entry;
use kc::{Array, Device, Error, FloatMode, Half, Options, Outcome, Program, codes};

use self::bind::Bound;
use self::call::{Call, Finished};
use self::source::Given;
use self::summary::Summary;
use crate::args::{ErrorFormat, OutputFormat, Run};
use crate::console;
use crate::files::Outputs;
use crate::source::Source;

fn mistake(code: &'static Code, message: String) -> Error {
    Diagnostic::error(code, Span::NONE, message).into()
}

/// Gives the exit status.
pub fn run(args: &Run, errors: ErrorFormat) -> Result<u8, Error> {
    let mut source = Source::read(&args.file, &args.source)?;
    if built::other_files(args).next().is_some() || built::is_cuda_program(args, &source) {
        return built::run(args, &source.options, errors);
    }
    let mut program = source.compile(errors)?;
    if built::is_needed(args, &program) {
        return built::run(args, &source.options, errors);
    }
    // A program prints and reads, so it cannot be run twice. Each of its nests is instead.
    if args.verify && choose_entry(&program)?.name == "main" {
        source.options.verify = true;
        program = kc::compile_bytes(&source.path, &source.bytes, &source.options)?;
    }
    let entry = choose_entry(&program)?;
    let call = Call::new(args, &program, entry)?;
    let inputs = program
        .timed("read inputs", || bind::bind(&program, entry, call.takes_parameters(), &args.arguments))?;
    let keep_levels = inputs.arrays().any(|given| given.is_picture);
    overflow::report_as_error(errors);
    let reference = (args.verify && !source.options.verify)
        .then(|| program.timed("reference run", || run_reference(&source, &call, inputs.clone())))
        .transpose()?;
    let finished = call.run(&program, args.device, inputs, args.repeat)?;

    let sources = program.files_read().iter().map(PathBuf::as_path);
    let mut outputs =
        Outputs::protecting(sources.chain(args.arguments.iter().map(|(_, text)| Path::new(text))));
    let mut summary = program.timed("summarize", || Summary::new(&finished, reference.as_ref()));
    for (name, given) in &finished.arrays {
        let in_folder = args
            .out_dir
            .iter()
            .filter(|_| finished.is_output(name))
            .map(|dir| dir.join(format!("{name}.npy")));
        for path in
            in_folder.chain(args.out.iter().filter(|(out, _)| out == name).map(|(_, path)| path.into()))
        {
            let add =
                || outputs.add_array(&path, restored(given).as_ref().unwrap_or(&given.array), keep_levels);
            program.timed("write outputs", add)?;
            summary.saved(name, &path);
        }
    }
    if let Some(path) = &args.report {
        outputs.add_bytes(path, console::json_line(&summary).as_bytes())?;
    }
    program.timed("write outputs", || outputs.commit())?;
    console::complain(&(program.take_trace() + &finished.report.verification()));
    match args.format {
        OutputFormat::Json => console::print_json(&summary)?,
        OutputFormat::Text if call.takes_parameters() || args.repeat.is_some() => {
            console::print(summary.text(&finished))?
        }
        OutputFormat::Text => {}
    }
    Ok(match finished.outcome {
        Outcome::Exited(status) => status as u8,
        Outcome::Returned(Some(status)) if entry.name == "main" => status.bits() as u8,
        Outcome::Returned(_) => 0,
    })
}

fn choose_entry(program: &Program) -> Result<&Entry, Error> {
    let entries = program.entries();
    match (entries, entries.iter().find(|entry| entry.name == "main")) {
        (_, Some(entry)) | ([entry], _) => Ok(entry),
        ([], _) => Err(mistake(codes::NO_ENTRY, "there is no function or kernel to run".into())),
        ([first, ..], _) => {
            let names: Vec<&str> = entries.iter().map(|entry| &*entry.name).collect();
            let error = Diagnostic::error(
                codes::NO_ENTRY,
                Span::NONE,
                format!("there are several entries: {}", names.join(", ")),
            );
            Err(error.with_help(format!("choose one, as in `--entry {}`", first.name)).into())
        }
    }
}

/// The same call as sequential code that rounds every operation.
fn run_reference(source: &Source, call: &Call<'_>, inputs: Bound) -> Result<Finished, Error> {
    let options =
        Options { parallelize: false, fp: FloatMode::Strict, half: Half::Off, ..source.options.clone() };
    call.run(&kc::compile_bytes(&source.path, &source.bytes, &options)?, Device::Cpu, inputs, None)
}

/// The array in the type that it came in, unless it has that type or its results do not fit there.
fn restored(given: &Given) -> Option<Array> {
    let mut array =
        Array::zeros(Some(given.original).filter(|&it| it != given.array.number())?, given.array.shape())
            .ok()?;
    array.fill_from(&given.array).is_ok().then_some(array)
}
