//! From the command line to a compiled program.

use std::io::Read;
use std::path::{Path, PathBuf};

use kc::{Error, Language, Options, Program};

use crate::args::{self, ErrorFormat};
use crate::{console, wrong_usage};

/// A source file that has been read, and how to compile it.
pub struct Source {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub options: Options,
}

impl Source {
    pub fn read(file: &Path, args: &args::Source) -> Result<Source, Error> {
        let mut options = Options {
            language: args.language,
            entries: args.entries.clone(),
            include_dirs: args.include_dirs.clone(),
            defines: args.defines.clone(),
            ..Options::default()
        };
        for setting in &args.codegen {
            options
                .set_codegen(setting)
                .unwrap_or_else(|cause| wrong_usage(format!("`-C {setting}`: {cause}")));
        }
        for setting in &args.debugging {
            options
                .set_debugging(setting)
                .unwrap_or_else(|cause| wrong_usage(format!("`-Z {setting}`: {cause}")));
        }
        if args.language.or(Language::of_path(file)).is_none() {
            wrong_usage(format!(
                "`{}` is no command, nor a .c, .cu or .kir file; `-x` names a language",
                file.display()
            ));
        }
        let (path, bytes) = read(file)?;
        Ok(Source { path, bytes, options })
    }

    /// Compiles it, and shows any warnings.
    pub fn compile(&self, errors: ErrorFormat) -> Result<Program, Error> {
        let program = kc::compile_bytes(&self.path, &self.bytes, &self.options)?;
        for warning in program.warnings() {
            console::complain(&program.render(warning, errors.format()));
        }
        Ok(program)
    }
}

/// A file's name for diagnostics, and its bytes. `-` is standard input.
pub fn read(file: &Path) -> Result<(PathBuf, Vec<u8>), Error> {
    if file != Path::new("-") {
        return Ok((file.into(), kc::read_source(file)?));
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(|cause| kc::file_error("read", file, cause))?;
    Ok(("stdin".into(), bytes))
}
