//! `kc cc`: builds objects and programs, in place of cc or nvcc.

mod compile;
mod cuda;
mod link;
pub mod options;
pub mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use kc::Error;

use self::compile::Job;
pub use self::link::archive;
use self::options::{Input, Invocation, Stage};
use self::tools::{Scratch, Tool};
use crate::files::Outputs;
use crate::{console, wrong_usage};

const HELP: &str = "\
Build objects and programs, in place of cc or nvcc

Usage: kc cc [OPTIONS] FILES

It takes the options of gcc and nvcc, and these:
  -C KEY=VALUE         opt-level=0..3, fp=strict|default|fast, half=off|half|half2, checks=on|off
  --verify             Have the program compare each nest with a sequential run, and show the errors at exit
  --no-fallback        Fail on C that kc cannot compile, rather than give it to the system's compiler
  --emit-runtime PATH  Write the static library that kc's objects need when something else links them
  --error-format FORM  human, short or json

A built program reads KC_DEVICE (auto, vulkan[:N] or cpu) and KC_REPORT (where to write a report).
";

/// Gives the exit status.
pub fn main(words: &[OsString]) -> u8 {
    let invocation = options::parse(words.iter().cloned()).unwrap_or_else(|cause| wrong_usage(cause));
    let failed = |error: Error| console::complain(&error.render(invocation.errors.format()));
    run(&invocation).map_or_else(|error| (failed(error), 1).1, |()| 0)
}

fn run(invocation: &Invocation) -> Result<(), Error> {
    let version = format!("kc {}\n", env!("CARGO_PKG_VERSION"));
    let has_files = invocation.inputs.iter().any(|input| !matches!(input, Input::Flag(_)));
    if invocation.wants_help || invocation.wants_version {
        return console::print(if invocation.wants_help { HELP } else { &version });
    }
    if let Some(question) = &invocation.question {
        return tools::run(Tool::C.command(invocation)?.arg(question), None, invocation);
    }
    if let Some(path) = &invocation.runtime_library {
        let mut outputs = Outputs::protecting(invocation.sources().map(|source| &source.path));
        outputs.add_bytes(path, &archive(&[])?)?;
        outputs.commit()?;
    }
    if invocation.verbose {
        console::complain(&version);
    }
    // `-Wl,--version` is how builds ask about the linker.
    let asks_linker = invocation
        .inputs
        .iter()
        .any(|it| matches!(it, Input::Flag(flag) if flag.to_string_lossy().starts_with("-Wl,")));
    match invocation.stage {
        _ if !has_files && (invocation.verbose || invocation.runtime_library.is_some()) => Ok(()),
        _ if !has_files && !asks_linker => wrong_usage("`kc cc` needs a file to compile or link"),
        Stage::Link => build(invocation, invocation.output.as_deref().unwrap_or(Path::new("a.out"))),
        _ => compile_each(invocation),
    }
}

fn compile_each(invocation: &Invocation) -> Result<(), Error> {
    if invocation.output.is_some() && invocation.sources().count() > 1 {
        wrong_usage("with `-c`, `-S` or `-E`, `-o` names the output of one source file");
    }
    invocation.sources().try_for_each(|source| {
        let output = invocation.output.clone().unwrap_or_else(|| match invocation.stage {
            Stage::Object => source.beside_with("o"),
            Stage::Assembly => source.beside_with("s"),
            _ => "-".into(),
        });
        Job { invocation, source, output: &output }.run()
    })
}

/// Compiles the sources, and links everything.
pub fn build(invocation: &Invocation, output: &Path) -> Result<(), Error> {
    Outputs::protecting(invocation.sources().map(|source| &source.path)).check(output)?;
    let scratch = Scratch::new()?;
    let word = |(index, input): (usize, &Input)| match input {
        Input::Flag(flag) => Ok(flag.clone()),
        Input::File(path) => Ok(path.into()),
        Input::Source(source) => {
            let name = PathBuf::from(format!("{index}-{}", source.beside_with("o").display()));
            let object = scratch.path(name);
            Job { invocation, source, output: &object }.run().map(|()| object.into())
        }
    };
    let words = invocation.inputs.iter().enumerate().map(word).collect::<Result<_, _>>()?;
    link::link(invocation, words, output, &scratch)
}
