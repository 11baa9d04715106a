//! The system's compilers, linker and archiver.

use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use kc::diagnostics::{Diagnostic, Span};
use kc::{Error, codes, file_error};

use super::options::Invocation;
use crate::console;

/// Set for each tool, so that a `cc` which is really kc fails rather than recurs.
const NESTED: &str = "KC_INSIDE_CC";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    /// It is the linker too.
    C,
    Cxx,
    Archiver,
}

fn failure(message: String) -> Diagnostic {
    Diagnostic::error(codes::TOOL, Span::NONE, message)
}

fn is_on_path(name: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(name).is_file())
}

impl Tool {
    /// `CC` and `CXX` are not heeded, since they may well name kc.
    pub fn command(self, invocation: &Invocation) -> Result<Command, Error> {
        let (variable, names, what, package): (_, &[&str], _, _) = match self {
            Tool::C => ("KC_CC", &["cc", "gcc", "clang"], "C compiler, which links programs", "gcc"),
            Tool::Cxx => {
                ("KC_CXX", &["c++", "g++", "clang++"], "C++ compiler, which compiles host C++", "g++")
            }
            Tool::Archiver => ("KC_AR", &["ar"], "archiver, which makes static libraries", "binutils"),
        };
        if std::env::var_os(NESTED).is_some() {
            return Err(
                failure(format!("the system's compiler is kc itself; set {variable} to a real one")).into()
            );
        }
        // nvcc's `-ccbin` names either the compiler or its folder.
        let chosen = invocation.host_compiler.as_ref().filter(|_| self == Tool::Cxx).map(PathBuf::from);
        let chosen =
            chosen.map(|path| if path.is_dir() { path.join("g++") } else { path }).map(OsString::from);
        let found = || names.iter().find(|name| is_on_path(name)).map(OsString::from);
        let program = chosen.or_else(|| std::env::var_os(variable)).or_else(found).ok_or_else(|| {
            failure(format!("cannot find the system's {what}"))
                .with_help(format!("install `{package}`, as with `apt install {package}`, or set {variable}"))
        })?;
        let mut command = Command::new(program);
        command.env(NESTED, "1");
        Ok(command)
    }
}

/// Runs a tool to its end, with these bytes as its input. Gives what it wrote to any stream that is piped.
pub fn attempt(
    command: &mut Command,
    input: Option<&[u8]>,
    invocation: &Invocation,
) -> Result<Output, Error> {
    let program = command.get_program().to_owned();
    if invocation.verbose {
        let words = [&*program].into_iter().chain(command.get_args()).map(OsStr::to_string_lossy);
        let quoted: Vec<String> =
            words.map(|word| shlex::try_quote(&word).unwrap_or_default().into_owned()).collect();
        console::complain(&format!(" {}\n", quoted.join(" ")));
    }
    let mut run = || {
        let mut child = command.stdin(input.map_or_else(Stdio::null, |_| Stdio::piped())).spawn()?;
        std::thread::scope(|scope| {
            if let Some((mut pipe, input)) = child.stdin.take().zip(input) {
                // A tool that stops reading says why itself.
                scope.spawn(move || pipe.write_all(input));
            }
            child.wait_with_output()
        })
    };
    run().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => failure(format!("cannot find `{}`; install it", program.display())).into(),
        _ => file_error("run", Path::new(&program), cause),
    })
}

/// Runs a tool, which shows its own messages.
pub fn run(command: &mut Command, input: Option<&[u8]>, invocation: &Invocation) -> Result<(), Error> {
    let status = attempt(command, input, invocation)?.status;
    let failed = || failure(format!("`{}` failed ({status})", command.get_program().display())).into();
    if status.success() { Ok(()) } else { Err(failed()) }
}

/// A folder for the files that pass between tools. It goes away when it is dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Result<Scratch, Error> {
        let folder = tempfile::Builder::new().prefix("kc-").tempdir();
        folder.map(Scratch).map_err(|cause| file_error("write in", &std::env::temp_dir(), cause))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<PathBuf, Error> {
        let path = self.path(name);
        std::fs::write(&path, bytes).map_err(|cause| file_error("write", &path, cause))?;
        Ok(path)
    }
}
