//! Takes one source file as far as the command asks.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kc::diagnostics::{Diagnostic, Severity, Span};
use kc::{Error, Language, Options, codes};

use super::cuda::{Headers, mentions};
use super::options::{Dependencies, Invocation, Kind, Source, Stage};
use super::tools::{self, Tool};
use crate::emit::escape_for_make;
use crate::files::Outputs;
use crate::{console, source};

/// One source file, and where its result goes.
pub struct Job<'a> {
    pub invocation: &'a Invocation,
    pub source: &'a Source,
    /// `-` is standard output.
    pub output: &'a Path,
}

impl Job<'_> {
    pub fn run(&self) -> Result<(), Error> {
        let (path, bytes) = source::read(&self.source.path)?;
        let input = (path != self.source.path).then_some(&*bytes);
        // A C build that probes for CUDA should not find it, so there the headers must be asked for by name.
        let may_use_cuda =
            matches!(self.source.kind, Kind::Cuda | Kind::Cxx) || mentions(&bytes, "cuda_runtime");
        let headers = may_use_cuda.then(Headers::new).transpose()?;
        let served = headers.as_ref().map(|headers| headers.serve(self.invocation, self.source.kind));
        let job = Job { invocation: served.as_ref().unwrap_or(self.invocation), ..*self };
        match self.source.kind {
            Kind::C => job.compile_c(&path, &bytes).or_else(|error| job.fall_back(error, input)),
            Kind::Cuda => job.compile_cuda(&path, &bytes, input),
            Kind::Cxx => tools::run(&mut job.system_compiler(Tool::Cxx)?, input, self.invocation),
            Kind::Other => tools::run(&mut job.system_compiler(Tool::C)?, input, self.invocation),
        }
    }

    fn compile_c(&self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let Invocation { stage, options, object, dependencies, foreign_option, errors, quiet, .. } =
            self.invocation;
        if let Some(option) = foreign_option.as_deref().or((*stage == Stage::Assembly).then_some("-S")) {
            return Err(unsupported(&format!("`{option}`")));
        }
        let options = Options { language: Some(Language::C), ..options.clone() };
        let (result, files_read) = if *stage <= Stage::Preprocess {
            let (text, files_read) = kc::preprocess(path, bytes, &options)?;
            ((*stage == Stage::Preprocess).then(|| text.into_bytes()), files_read)
        } else {
            let program = kc::compile_bytes(path, bytes, &options)?;
            // The runtime allocates, so it cannot serve the allocator too.
            if program.entry("malloc").is_ok() || program.entry("free").is_ok() {
                return Err(unsupported("a file that defines `malloc` or `free`"));
            }
            let object = (*stage != Stage::Check).then(|| program.object(*object)).transpose()?;
            for warning in program.warnings().iter().filter(|_| !quiet) {
                console::complain(&program.render(warning, errors.format()));
            }
            console::complain(&program.take_trace());
            (object, program.files_read().to_vec())
        };
        let mut outputs = Outputs::protecting(&files_read);
        result.map(|bytes| outputs.add_bytes(self.output, &bytes)).transpose()?;
        if dependencies.beside || *stage == Stage::Dependencies {
            outputs.add_bytes(&self.rule_path(), self.rule(files_read).as_bytes())?;
        }
        outputs.commit()
    }

    /// A build should not fail for want of inline assembly, say. So what kc cannot compile goes to the
    /// system's compiler, and only if that fails too does kc's error stand.
    fn fall_back(&self, error: Error, input: Option<&[u8]>) -> Result<(), Error> {
        // That compiler would accept a loop that races, and the pragma would be as false as before.
        let is_final = error.code().is_some_and(|code| code.id.starts_with("E06") || code == codes::FILE);
        let command =
            self.system_compiler(Tool::C).ok().filter(|_| !is_final && !self.invocation.no_fallback);
        let Some(mut command) = command else { return Err(error) };
        let ended =
            tools::attempt(command.stdout(Stdio::piped()).stderr(Stdio::piped()), input, self.invocation);
        let Some(ended) = ended.ok().filter(|ended| ended.status.success()) else { return Err(error) };
        if !self.invocation.quiet && self.invocation.stage >= Stage::Object {
            let cause = error.diagnostics().iter().find(|it| it.is_error()).expect("an error has a cause");
            let message = format!(
                "`{}` compiles this file in kc's place: {}",
                command.get_program().display(),
                cause.message
            );
            let warning = Diagnostic {
                severity: Severity::Warning,
                code: Some(codes::FALLBACK),
                message,
                ..cause.clone()
            };
            let warning = warning.with_note(format!(
                "the loops of `{}` will run as written, on one core",
                self.source.path.display()
            ));
            console::complain(&error.with_diagnostics(vec![warning]).render(self.invocation.errors.format()));
        }
        console::complain(&String::from_utf8_lossy(&ended.stderr));
        console::print(ended.stdout)
    }

    /// The command that has the system's compiler do this job.
    pub fn system_compiler(&self, tool: Tool) -> Result<Command, Error> {
        let Invocation { stage, host_flags, dependencies, .. } = self.invocation;
        let mut command = tool.command(self.invocation)?;
        command.args(host_flags).arg(match stage {
            Stage::Dependencies if dependencies.skips_system => "-MM",
            Stage::Dependencies => "-M",
            Stage::Preprocess => "-E",
            Stage::Check => "-fsyntax-only",
            Stage::Assembly => "-S",
            Stage::Object | Stage::Link => "-c",
        });
        command.args(self.dependency_flags());
        let language =
            self.source.language.as_deref().or((self.source.path == Path::new("-")).then_some("c"));
        command.args(language.into_iter().flat_map(|language| ["-x", language]));
        command.arg(&self.source.path).arg("-o").arg(self.output);
        Ok(command)
    }

    /// What has the system's compiler write the rule that kc would.
    pub fn dependency_flags(&self) -> Vec<std::ffi::OsString> {
        let Dependencies { beside, skips_system, phony, .. } = self.invocation.dependencies;
        if !beside && self.invocation.stage != Stage::Dependencies {
            return Vec::new();
        }
        let switches = [(beside, if skips_system { "-MMD" } else { "-MD" }), (phony, "-MP")];
        let switches = switches.into_iter().filter(|&(is_on, _)| is_on).map(|(_, switch)| switch.into());
        switches
            .chain(["-MT".into(), self.rule_targets().into(), "-MF".into(), self.rule_path().into()])
            .collect()
    }

    /// What the user knows this job's result as.
    fn named_output(&self) -> PathBuf {
        let named = self.invocation.output.clone().filter(|_| self.invocation.stage > Stage::Preprocess);
        named.unwrap_or_else(|| self.source.beside_with("o"))
    }

    fn rule_path(&self) -> PathBuf {
        let default = || match self.invocation.stage {
            Stage::Dependencies => self.output.into(),
            _ => self.named_output().with_extension("d"),
        };
        self.invocation.dependencies.file.clone().unwrap_or_else(default)
    }

    fn rule_targets(&self) -> String {
        let given = &self.invocation.dependencies.targets;
        if given.is_empty() { escape_for_make(&self.named_output()) } else { given.join(" ") }
    }

    /// The first file is the source.
    fn rule(&self, files: Vec<PathBuf>) -> String {
        let Dependencies { skips_system, phony, .. } = self.invocation.dependencies;
        let is_listed = |&(index, path): &(usize, &PathBuf)| match index {
            0 => *path == self.source.path,
            _ => !(skips_system && self.invocation.options.is_system_header(path)),
        };
        let files: Vec<_> = files
            .iter()
            .enumerate()
            .filter(is_listed)
            .map(|(index, path)| (index, escape_for_make(path)))
            .collect();
        let list: Vec<&str> = files.iter().map(|(_, path)| &**path).collect();
        let empty_rules =
            files.iter().filter(|&&(index, _)| phony && index > 0).map(|(_, path)| format!("{path}:\n"));
        format!("{}: {}\n{}", self.rule_targets(), list.join(" \\\n "), empty_rules.collect::<String>())
    }
}

fn unsupported(what: &str) -> Error {
    Diagnostic::error(codes::FALLBACK, Span::NONE, format!("kc does not support {what}")).into()
}

impl Source {
    /// Its name with another extension, in the current folder.
    pub fn beside_with(&self, extension: &str) -> PathBuf {
        Path::new(self.path.file_name().unwrap_or_default()).with_extension(extension)
    }
}
