//! The command line of gcc and of nvcc, sorted by who needs each word.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use kc::object::ObjectOptions;
use kc::{FloatMode, Options};

use crate::args::ErrorFormat;

/// A response file may name another, but not without end.
const MAX_RESPONSE_FILES: usize = 1000;

/// nvcc's options that mean nothing here, and take a value.
const IGNORED_WITH_VALUE: &str = "-arch --gpu-architecture -gencode --generate-code -code --gpu-code -Xptxas \
    --ptxas-options -Xcudafe -Xfatbin -Xnvlink -maxrregcount --maxrregcount --threads -t -cudart --cudart -rdc \
    --relocatable-device-code -default-stream --default-stream -ftz --ftz -prec-div --prec-div -prec-sqrt \
    --prec-sqrt -diag-suppress --diag-suppress -Xpreprocessor";

/// Likewise, with no value.
const IGNORED: &str = "-lineinfo --generate-line-info -G --device-debug --expt-relaxed-constexpr \
    -expt-relaxed-constexpr --expt-extended-lambda --extended-lambda -extended-lambda -res-usage --resource-usage \
    -forward-unknown-to-host-compiler --forward-unknown-to-host-compiler -forward-unknown-to-host-linker \
    -Wno-deprecated-gpu-targets --allow-unsupported-compiler -allow-unsupported-compiler --keep -keep";

/// The linker's options that take a value as the next word.
const LINKER_WITH_VALUE: &str = "-Xlinker -T -u -z -e";

/// The starts of the linker's other options.
const LINKER: &str =
    "-l -L -Wl, -static -shared -pie -no-pie -rdynamic -nostdlib -nostartfiles -nodefaultlibs -fuse-ld=";

/// The starts of the options that the system's compiler needs both to compile and to link.
const COMPILER_AND_LINKER: &str =
    "-pthread -fopenmp -fsanitize -flto -fprofile- --coverage -pg -m32 --sysroot -B";

/// The starts of the options that change what a C program means, in ways that kc does not follow.
const FOREIGN: &str = "-m32 -mx32 -funsigned-char -fno-signed-char -fshort-enums -fshort-wchar -fpack-struct \
    -fgnu89-inline -std=gnu89 -std=gnu90 -fsingle-precision-constant -nostdinc -imacros --sysroot -isysroot -dM -dD";

/// The starts of questions about the toolchain.
const QUESTIONS: &str = "-print- --print- -dumpmachine -dumpversion -dumpfullversion -dumpspecs";

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|name| name == word)
}

fn starts_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|start| word.starts_with(start))
}

/// Where to stop. Of several, the earliest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// `-M`, `-MM`
    Dependencies,
    /// `-E`
    Preprocess,
    /// `-fsyntax-only`
    Check,
    /// `-S`
    Assembly,
    /// `-c`
    Object,
    #[default]
    Link,
}

/// Who compiles a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    C,
    Cuda,
    /// The system's C++ compiler.
    Cxx,
    /// The system's C compiler, which also knows assembly.
    Other,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub kind: Kind,
    /// What `-x` called its language.
    pub language: Option<String>,
}

/// A word for the linker. Their order matters.
#[derive(Clone, Debug)]
pub enum Input {
    Source(Source),
    /// An object file or a library.
    File(PathBuf),
    Flag(OsString),
}

/// `-MD` and its kin.
#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    /// Whether a rule is written beside each object.
    pub beside: bool,
    pub skips_system: bool,
    /// `-MP`: each header gets an empty rule, so that it can be deleted.
    pub phony: bool,
    pub file: Option<PathBuf>,
    /// As they are to be written.
    pub targets: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Invocation {
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    pub options: Options,
    pub object: ObjectOptions,
    pub dependencies: Dependencies,
    /// For the system's compiler, when it compiles.
    pub host_flags: Vec<OsString>,
    /// `-ccbin`
    pub host_compiler: Option<OsString>,
    /// An option that only the system's compiler can honour for C.
    pub foreign_option: Option<String>,
    /// Whether C that kc cannot compile is an error, rather than the system compiler's job.
    pub no_fallback: bool,
    pub errors: ErrorFormat,
    /// `-w`
    pub quiet: bool,
    pub verbose: bool,
    pub wants_version: bool,
    pub wants_help: bool,
    /// Such as `-dumpmachine`.
    pub question: Option<OsString>,
    /// `--emit-runtime`
    pub runtime_library: Option<PathBuf>,
}

struct Parser {
    words: VecDeque<OsString>,
    /// The word at hand.
    word: OsString,
    language: Option<String>,
    made: Invocation,
}

pub fn parse(words: impl IntoIterator<Item = OsString>) -> Result<Invocation, String> {
    let made =
        Invocation { options: Options { separate: true, ..Options::default() }, ..Invocation::default() };
    let mut parser =
        Parser { words: expand(words.into_iter().collect())?, word: OsString::new(), language: None, made };
    while let Some(word) = parser.words.pop_front() {
        let text = word.to_string_lossy().into_owned();
        parser.word = word;
        if !text.starts_with('-') || text == "-" {
            parser.input();
        } else if !(parser.own(&text)?
            || parser.nvcc(&text)?
            || parser.driver(&text)?
            || parser.preprocessor(&text)?
            || parser.linker(&text)?)
        {
            parser.compiler(&text)?;
        }
    }
    Ok(parser.made)
}

/// Replaces each `@FILE` with the words in it. As with gcc, one that cannot be read stays as it is.
fn expand(mut words: VecDeque<OsString>) -> Result<VecDeque<OsString>, String> {
    let (mut expanded, mut files) = (VecDeque::new(), 0);
    while let Some(word) = words.pop_front() {
        let path = word.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)));
        let Some(text) = path.and_then(|path| std::fs::read(path).ok()) else {
            expanded.push_back(word);
            continue;
        };
        files += 1;
        if files > MAX_RESPONSE_FILES {
            return Err(format!(
                "more than {MAX_RESPONSE_FILES} response files; does `{}` name itself?",
                word.display()
            ));
        }
        let inner =
            shlex::bytes::split(&text).ok_or_else(|| format!("`{}` has an open quote", word.display()))?;
        inner.iter().rev().for_each(|word| words.push_front(OsStr::from_bytes(word).into()));
    }
    Ok(expanded)
}

fn text(value: OsString) -> String {
    value.to_string_lossy().into_owned()
}

impl Source {
    /// `None` for what goes straight to the linker.
    pub fn new(path: &Path, language: Option<&str>) -> Option<Source> {
        let kind = match (language, path.extension().and_then(OsStr::to_str).unwrap_or_default()) {
            (Some("c" | "cpp-output"), _) | (None, "c" | "i") => Kind::C,
            (None, _) if path == Path::new("-") => Kind::C,
            (Some("cu" | "cuda"), _) | (None, "cu") => Kind::Cuda,
            (Some("c++"), _) | (None, "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "ii") => Kind::Cxx,
            (Some(_), _) | (None, "s" | "S" | "sx" | "h" | "f" | "f90" | "F" | "F90") => Kind::Other,
            (None, _) => return None,
        };
        Some(Source { path: path.into(), kind, language: language.map(String::from) })
    }
}

impl Parser {
    fn input(&mut self) {
        let path = PathBuf::from(&self.word);
        self.made
            .inputs
            .push(Source::new(&path, self.language.as_deref()).map_or(Input::File(path), Input::Source));
    }

    fn next_word(&mut self) -> Result<OsString, String> {
        self.words.pop_front().ok_or_else(|| format!("`{}` needs a value", self.word.display()))
    }

    /// The value, if the word at hand is one of these options: after `joint` within it, or else the next word.
    fn value_after(&mut self, names: &str, joint: &str) -> Result<Option<OsString>, String> {
        for name in names.split_whitespace() {
            match self
                .word
                .as_bytes()
                .strip_prefix(name.as_bytes())
                .map(|rest| (rest, rest.strip_prefix(joint.as_bytes())))
            {
                Some(([], _)) => return self.next_word().map(Some),
                Some((_, Some(value))) => return Ok(Some(OsStr::from_bytes(value).into())),
                _ => {}
            }
        }
        Ok(None)
    }

    /// For `-Ivalue` or `-I value`. The system's compiler hears of it too.
    fn shared_value(&mut self, name: &str) -> Result<Option<OsString>, String> {
        let value = self.value_after(name, "")?;
        self.made.host_flags.extend(value.iter().flat_map(|value| [name.into(), value.clone()]));
        Ok(value)
    }

    /// kc's own options.
    fn own(&mut self, word: &str) -> Result<bool, String> {
        // gcc's `-C` has no value.
        let is_setting =
            |next: &OsString| next.as_bytes().contains(&b'=') && !next.as_bytes().starts_with(b"-");
        let takes_setting = word != "-CC" && (word != "-C" || self.words.front().is_some_and(is_setting));
        if takes_setting && let Some(setting) = self.value_after("-C", "")?.map(text) {
            self.made.options.set_codegen(&setting).map_err(|cause| format!("`-C {setting}`: {cause}"))?;
        } else if let Some(setting) = self.value_after("-Z", "")?.map(text) {
            self.made.options.set_debugging(&setting).map_err(|cause| format!("`-Z {setting}`: {cause}"))?;
        } else if let Some(format) = self.value_after("--error-format", "=")? {
            self.made.errors = ErrorFormat::from_str(&text(format), false)?;
        } else if let Some(path) = self.value_after("--emit-runtime", "=")? {
            self.made.runtime_library = Some(path.into());
        } else {
            match word {
                "--no-fallback" => self.made.no_fallback = true,
                "--verify" => self.made.options.verify = true,
                "--help" => self.made.wants_help = true,
                "--version" | "-V" => self.made.wants_version = true,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    fn nvcc(&mut self, word: &str) -> Result<bool, String> {
        let split = |list: OsString| -> Vec<OsString> {
            let words = list.as_bytes().split(|byte| b", ".contains(byte)).filter(|word| !word.is_empty());
            words.map(|word| OsStr::from_bytes(word).into()).collect()
        };
        if let Some(list) = self.value_after("-Xcompiler --compiler-options", "=")? {
            split(list).into_iter().rev().for_each(|word| self.words.push_front(word));
        } else if word != "-Xlinker"
            && let Some(list) = self.value_after("-Xlinker --linker-options", "=")?
        {
            self.made
                .inputs
                .extend(split(list).into_iter().flat_map(|word| ["-Xlinker".into(), word]).map(Input::Flag));
        } else if let Some(compiler) = self.value_after("-ccbin --compiler-bindir", "=")? {
            self.made.host_compiler = Some(compiler);
        } else if let Some(standard) =
            (!word.starts_with("-std=")).then(|| self.value_after("-std --std", "=")).transpose()?.flatten()
        {
            self.words.push_front(format!("-std={}", standard.display()).into());
        } else if let Some(fuses) = self.value_after("-fmad --fmad", "=")? {
            self.words.extend((fuses == "false").then(|| "-ffp-contract=off".into()));
        } else {
            match word {
                "--use_fast_math" | "-use_fast_math" => self.made.options.fp = FloatMode::Fast,
                "-dc" | "--device-c" | "--compile" => self.words.push_front("-c".into()),
                _ => {
                    return Ok(
                        is_among(word, IGNORED) || self.value_after(IGNORED_WITH_VALUE, "=")?.is_some()
                    );
                }
            }
        }
        Ok(true)
    }

    /// What to make, and where.
    fn driver(&mut self, word: &str) -> Result<bool, String> {
        let stage = match word {
            "-M" | "-MM" => Some(Stage::Dependencies),
            "-E" => Some(Stage::Preprocess),
            "-fsyntax-only" => Some(Stage::Check),
            "-S" => Some(Stage::Assembly),
            "-c" => Some(Stage::Object),
            _ => None,
        };
        if let Some(stage) = stage {
            self.made.stage = self.made.stage.min(stage);
            self.made.dependencies.skips_system |= word == "-MM";
        } else if let Some(path) = self.value_after("-o", "")? {
            self.made.output = Some(path.into());
        } else if let Some(language) = self.value_after("-x", "")? {
            self.language = Some(text(language)).filter(|language| language != "none");
        } else if word == "-v" || word == "--verbose" {
            self.made.verbose = true;
        } else if starts_among(word, QUESTIONS) {
            self.made.question = Some(self.word.clone());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn define(&mut self, definition: String) {
        let name = definition.split(['=', '(']).next().unwrap_or_default();
        self.made.options.undefines.retain(|removed| removed != name);
        self.made.options.defines.push(definition);
    }

    fn preprocessor(&mut self, word: &str) -> Result<bool, String> {
        if let Some(definition) = self.shared_value("-D")? {
            self.define(text(definition));
        } else if let Some(name) = self.shared_value("-U")?.map(text) {
            self.made.options.defines.retain(|known| known.split(['=', '(']).next() != Some(&name));
            self.made.options.undefines.push(name);
        } else if let Some(folder) =
            self.shared_value("-I")?.map_or_else(|| self.shared_value("-iquote"), |it| Ok(Some(it)))?
        {
            self.made.options.include_dirs.push(folder.into());
        } else if let Some(folder) = self
            .shared_value("-isystem")?
            .map_or_else(|| self.shared_value("-idirafter"), |it| Ok(Some(it)))?
        {
            self.made.options.system_dirs.push(folder.into());
        } else if let Some(header) = self.shared_value("-include")? {
            self.made.options.includes.push(header.into());
        } else if let Some(list) = word.strip_prefix("-Wp,") {
            // There, `-MD` takes the file's name.
            let list = list.replacen("MD,", "MD,-MF,", 1);
            list.rsplit(',').for_each(|word| self.words.push_front(word.into()));
        } else if let Some(path) = self.value_after("-MF", "")? {
            self.made.dependencies.file = Some(path.into());
        } else if let Some(target) = self.value_after("-MT", "")? {
            self.made.dependencies.targets.push(text(target));
        } else if let Some(target) = self.value_after("-MQ", "")? {
            self.made.dependencies.targets.push(crate::emit::escape_for_make(target.as_ref()));
        } else if word == "-MD" || word == "-MMD" {
            (self.made.dependencies.beside, self.made.dependencies.skips_system) = (true, word == "-MMD");
        } else if word == "-MP" {
            self.made.dependencies.phony = true;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn linker(&mut self, word: &str) -> Result<bool, String> {
        let flag = if word == "-l" || word == "-L" {
            [self.word.clone(), self.next_word()?].into_iter().collect()
        } else if is_among(word, LINKER_WITH_VALUE) {
            self.made.inputs.push(Input::Flag(self.word.clone()));
            self.next_word()?
        } else if starts_among(word, LINKER) || word == "-s" || word == "-r" {
            self.word.clone()
        } else {
            return Ok(false);
        };
        self.made.inputs.push(Input::Flag(flag));
        Ok(true)
    }

    /// All the rest are the system compiler's, and a few mean something to kc as well.
    fn compiler(&mut self, word: &str) -> Result<(), String> {
        self.made.host_flags.push(self.word.clone());
        if is_among(word, "--param -imacros -isysroot -Xassembler") {
            let value = self.next_word()?;
            self.made.host_flags.push(value);
        }
        if starts_among(word, COMPILER_AND_LINKER) {
            self.made.inputs.push(Input::Flag(self.word.clone()));
        }
        if starts_among(word, FOREIGN) {
            self.made.foreign_option = Some(word.into());
        }
        let Invocation { options, object: ObjectOptions { machine, .. }, quiet, .. } = &mut self.made;
        match word {
            "-w" => *quiet = true,
            "-ffast-math" | "-Ofast" => options.fp = FloatMode::Fast,
            "-fno-fast-math" if options.fp == FloatMode::Fast => options.fp = FloatMode::Default,
            "-ffp-contract=off" => options.fp = FloatMode::Strict,
            "-fcommon" | "-fno-common" => machine.common = word == "-fcommon",
            "-march=x86-64" => machine.level = Some(1),
            "-march=x86-64-v2" => machine.level = Some(2),
            "-march=x86-64-v3" | "-march=x86-64-v4" => machine.level = Some(3),
            "-pthread" => self.define("_REENTRANT".into()),
            _ if word == "-ansi" || (word.starts_with("-std=c") && !word.contains('+')) => {
                self.define("__STRICT_ANSI__".into())
            }
            _ => {}
        }
        Ok(())
    }
}

impl Invocation {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs
            .iter()
            .filter_map(|input| if let Input::Source(source) = input { Some(source) } else { None })
    }

    /// Whether the linker is told this.
    pub fn links_with(&self, flag: &str) -> bool {
        self.inputs.iter().any(|input| matches!(input, Input::Flag(given) if given == flag))
    }
}
