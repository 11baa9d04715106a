//! Joins objects with the runtime, as a program, a shared library or a static one.

use std::ffi::OsString;
use std::path::Path;

use kc::Error;
use kc::object::runtime;

use super::cuda;
use super::options::Invocation;
use super::tools::{self, Scratch, Tool};

const RUNTIME_NAME: &str = "kc-runtime.o";

/// A linker script that shows the runtime every `free`, unless the program has an allocator of its own.
const WATCH_FREES: &str =
    "EXTERN(free realloc)\nPROVIDE(free = kc_watched_free);\nPROVIDE(realloc = kc_watched_realloc);\n";

/// `words` are the linker's inputs and options, in their order.
pub fn link(
    invocation: &Invocation,
    mut words: Vec<OsString>,
    output: &Path,
    scratch: &Scratch,
) -> Result<(), Error> {
    words.retain(|word| !cuda::is_toolkit_library(word));
    let mut command = if cuda::needs_cxx(invocation) { Tool::Cxx } else { Tool::C }.command(invocation)?;
    command.arg("-o").arg(output);
    if invocation.links_with("-r") {
        return tools::run(command.args(words), None, invocation);
    }
    // It comes first, so that no static library's copy is taken as well.
    command.arg(scratch.write(RUNTIME_NAME, &runtime())?).args(words);
    if invocation.links_with("-shared") {
        // The runtime's threads and handlers outlive a `dlclose`.
        command.arg("-Wl,-z,nodelete");
    } else if !invocation.links_with("-static") && !invocation.links_with("-static-pie") {
        command.arg(scratch.write("frees.ld", WATCH_FREES.as_bytes())?);
    }
    tools::run(command.args(["-lm", "-ldl", "-lpthread"]), None, invocation)
}

/// A static library of these object files, each with its name, and of the runtime.
pub fn archive(objects: &[(&Path, &[u8])]) -> Result<Vec<u8>, Error> {
    let (scratch, invocation) = (Scratch::new()?, Invocation::default());
    let library = scratch.path("library.a");
    let mut command = Tool::Archiver.command(&invocation)?;
    command.arg("qcsD").arg(&library).arg(scratch.write(RUNTIME_NAME, &runtime())?);
    for (name, bytes) in objects {
        command.arg(scratch.write(name.with_extension("kc.o"), bytes)?);
    }
    tools::run(&mut command, None, &invocation)?;
    kc::read_source(&library)
}
