//! What a compilation may be told.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use kc_lower::FloatMode;
use kc_runtime::vulkan::Restrictions;

/// Where a C compiler on Linux finds the machine's headers.
const SYSTEM_HEADERS: [&str; 4] =
    ["/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include/aarch64-linux-gnu", "/usr/include"];

/// The language of a source text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// C11.
    #[default]
    C,
    /// CUDA C++.
    Cuda,
    /// The text form of kc's IR.
    Kir,
}

impl Language {
    /// The language that a file's extension names, in either case.
    pub fn of_path(path: &Path) -> Option<Language> {
        use Language::*;
        let (extension, known) =
            (path.extension()?, [("c", C), ("h", C), ("cu", Cuda), ("cuh", Cuda), ("kir", Kir)]);
        known.into_iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|(_, language)| language)
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(text: &str) -> Result<Language, String> {
        choose(text, &[("c", Language::C), ("cuda", Language::Cuda), ("kir", Language::Kir)])
    }
}

/// Whether kernels compute `float` in 16 bits. Callers still pass `float`, and accumulators keep it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Half {
    /// They do not.
    #[default]
    Off,
    /// They do.
    Single,
    /// They do, and two neighbouring iterations or threads share each instruction.
    Pairs,
}

/// How to compile. The defaults give C's answer, with checks on.
#[derive(Clone, Debug)]
pub struct Options {
    /// By default a file's extension decides, and text is C.
    pub language: Option<Language>,
    /// The functions or kernels to compile. By default, all that are not `static` or templates.
    pub entries: Vec<String>,
    /// Folders to search for headers.
    pub include_dirs: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Macros to remove, after those are defined.
    pub undefines: Vec<String>,
    /// Headers to include before the source's first line.
    pub includes: Vec<PathBuf>,
    /// Folders to search before the machine's own, after the built-in headers.
    pub system_dirs: Vec<PathBuf>,
    /// Whether the source is one file of a program that the system's linker puts together. It then has the
    /// machine's own headers, and defines all its variables.
    pub separate: bool,
    /// 0 to 3.
    pub opt_level: u8,
    /// The liberties that may be taken with floats.
    pub fp: FloatMode,
    /// The precision of kernels.
    pub half: Half,
    /// Whether accesses and divisions are checked. Without, only [`Program::session_unchecked`] runs it.
    ///
    /// [`Program::session_unchecked`]: crate::Program::session_unchecked
    pub checks: bool,
    /// Whether SPIR-V that is emitted takes its memory through descriptors, not device addresses.
    pub descriptors: bool,
    /// The only block that emitted CUDA kernels will be launched with. They may be quicker for it, and their
    /// reflection gives the workgroup that stands for a block.
    pub block: Option<[u32; 3]>,
    /// Whether to look for parallel loops. Without, the program runs as sequential C.
    pub parallelize: bool,
    /// Whether each loop's verdict comes with its explanation, which takes time.
    pub explain: bool,
    /// Whether each launch of a nest is compared with its iterations run in turn at full precision. The errors
    /// are in the [report](crate::NestReport::verify).
    pub verify: bool,
    /// Whether to verify the IR after every pass. Debug builds always do.
    pub verify_each: bool,
    /// Whether to keep the time that each pass takes; see [`Program::take_trace`](crate::Program::take_trace).
    pub time_passes: bool,
    /// The pass after which to keep the IR, likewise.
    pub print_after: Option<String>,
    /// Passes to run in place of the whole optimiser and paralleliser.
    pub passes: Option<Vec<String>>,
    /// Ways in which a Vulkan device should seem a lesser one.
    pub restrictions: Restrictions,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            language: None,
            entries: Vec::new(),
            include_dirs: Vec::new(),
            defines: Vec::new(),
            undefines: Vec::new(),
            includes: Vec::new(),
            system_dirs: Vec::new(),
            separate: false,
            opt_level: 2,
            fp: FloatMode::Default,
            half: Half::Off,
            checks: true,
            descriptors: false,
            block: None,
            parallelize: true,
            explain: false,
            verify: false,
            verify_each: false,
            time_passes: false,
            print_after: None,
            passes: None,
            restrictions: Restrictions::default(),
        }
    }
}

impl Options {
    pub(crate) fn all_system_dirs(&self) -> impl Iterator<Item = &Path> {
        self.system_dirs.iter().map(PathBuf::as_path).chain(SYSTEM_HEADERS.map(Path::new))
    }

    /// Whether a header is the machine's, rather than the program's own.
    pub fn is_system_header(&self, path: &Path) -> bool {
        self.all_system_dirs().any(|folder| path.starts_with(folder))
    }

    /// Applies what the command takes after `-C`, such as `fp=strict`.
    pub fn set_codegen(&mut self, setting: &str) -> Result<(), String> {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        match key {
            "opt-level" => self.opt_level = choose(value, &[("0", 0), ("1", 1), ("2", 2), ("3", 3)])?,
            "fp" => {
                let modes = [
                    ("strict", FloatMode::Strict),
                    ("default", FloatMode::Default),
                    ("fast", FloatMode::Fast),
                ];
                self.fp = choose(value, &modes)?;
            }
            "half" => {
                self.half =
                    choose(value, &[("off", Half::Off), ("half", Half::Single), ("half2", Half::Pairs)])?
            }
            "checks" => self.checks = choose(value, &[("on", true), ("off", false)])?,
            "bindings" => self.descriptors = choose(value, &[("addresses", false), ("descriptors", true)])?,
            "block" => {
                self.block =
                    Some(parse_block(value).ok_or("expected X[,Y[,Z]], with 1 to 1024 threads in all")?)
            }
            _ => return Err("expected opt-level, fp, half, checks, bindings or block".into()),
        }
        Ok(())
    }

    /// Applies what the command takes after `-Z`, such as `time-passes`.
    pub fn set_debugging(&mut self, setting: &str) -> Result<(), String> {
        let passes: Vec<(&str, &str)> = kc_opt::pass_names().map(|name| (name, name)).collect();
        let pass = |name| choose(name, &passes).map(String::from);
        match setting.split_once('=') {
            None if setting == "time-passes" => self.time_passes = true,
            None if setting == "verify-each" => self.verify_each = true,
            Some(("print-after", name)) => self.print_after = Some(pass(name)?),
            Some(("passes", names)) => {
                self.passes = Some(names.split_terminator(',').map(pass).collect::<Result<_, _>>()?)
            }
            Some(("restrict", list)) => list.split(',').try_for_each(|one| self.restrictions.set(one))?,
            _ => {
                return Err(
                    "expected time-passes, verify-each, print-after=PASS, passes=A,B or restrict=A,B".into(),
                );
            }
        }
        Ok(())
    }
}

fn parse_block(text: &str) -> Option<[u32; 3]> {
    let mut block = [1u32; 3];
    for (axis, size) in text.split(',').enumerate() {
        *block.get_mut(axis)? = size.parse().ok()?;
    }
    (1..=1024).contains(&block.into_iter().fold(1, u32::saturating_mul)).then_some(block)
}

fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| *name == text).map(|&(_, value)| value);
    found.ok_or_else(|| {
        format!("expected {}", choices.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(", "))
    })
}
