//! What the caller says about a file, and how it supplies others.

use std::path::{Path, PathBuf};

/// The language of a source file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// C11 with GNU extensions.
    #[default]
    C,
    /// CUDA C++, as the device sees it.
    Cuda,
}

/// How to read a file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Its language.
    pub language: Language,
    /// As after `-D`: `NAME`, `NAME=VALUE` or `NAME(x)=VALUE`.
    pub defines: Vec<String>,
    /// As after `-U`; these follow the definitions.
    pub undefines: Vec<String>,
    /// As after `-include`; these follow both.
    pub includes: Vec<PathBuf>,
    /// As after `-I`.
    pub include_dirs: Vec<PathBuf>,
    /// Where the machine's headers are. They are searched after the built-in ones.
    pub system_dirs: Vec<PathBuf>,
    /// Takes `<stdio.h>`, `<stdlib.h>`, `<string.h>` and `<math.h>` from the machine if it has them. The built-in
    /// ones are far quicker to read, but hold little beyond standard C.
    pub prefer_system_headers: bool,
}

/// The source of included files.
pub trait Files {
    /// The bytes of a file, or `None` if there is no such file.
    fn read(&mut self, path: &Path) -> Option<Vec<u8>>;
}

impl<F: FnMut(&Path) -> Option<Vec<u8>>> Files for F {
    fn read(&mut self, path: &Path) -> Option<Vec<u8>> {
        self(path)
    }
}
