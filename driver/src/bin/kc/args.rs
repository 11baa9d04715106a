//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use kc::{Device, Language};

/// Runs ordinary C loops, once proved parallel, and CUDA kernels on any Vulkan GPU or on the CPU.
#[derive(Parser)]
#[command(name = "kc", version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The source: .c, .cu, .kir, or - for standard input
    #[arg(required_unless_present = "explain")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub source: Source,
    /// What to write: ast, ir, cfg, regions, spirv, spirv-asm, reflect, obj, staticlib, header or dep-info
    #[arg(long, value_name = "KIND[=PATH],...", value_delimiter = ',', default_value = "spirv", value_parser = emit)]
    pub emit: Vec<(Emit, Option<PathBuf>)>,
    /// Where to write it; - is standard output
    #[arg(short = 'o', value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The folder for outputs that have no path
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// Explain an error code
    #[arg(long, value_name = "CODE", conflicts_with = "file")]
    pub explain: Option<String>,
    /// How to show diagnostics
    #[arg(long, global = true, value_enum, default_value_t)]
    pub error_format: ErrorFormat,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show diagnostics, and a verdict on each loop
    Check {
        /// The source: .c, .cu, .kir, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        source: Source,
        /// The form of the verdicts
        #[arg(long, value_enum, default_value_t)]
        format: OutputFormat,
    },
    /// Compile and run one function or kernel
    Run(Box<Run>),
    /// Build objects and programs, in place of cc or nvcc
    #[command(disable_help_flag = true)]
    Cc {
        /// Files, and the options of gcc or nvcc
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        words: Vec<OsString>,
    },
    /// List what can run kernels here
    Devices {
        /// The form of the list
        #[arg(long, value_enum, default_value_t)]
        format: OutputFormat,
    },
    /// Print a script that completes kc's options in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How to read and compile the source.
#[derive(Args)]
#[command(next_help_heading = "Compiling")]
pub struct Source {
    /// The function or kernel, with any template arguments: 'scale<float,4>'
    #[arg(long = "entry", value_name = "NAME")]
    pub entries: Vec<String>,
    /// The language, if the file's name does not say: c, cuda or kir
    #[arg(short = 'x', value_name = "LANGUAGE")]
    pub language: Option<Language>,
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// opt-level=0..3, fp=strict|default|fast, half=off|half|half2, checks=on|off, bindings=addresses|descriptors,
    /// block=X,Y,Z
    #[arg(short = 'C', value_name = "KEY=VALUE")]
    pub codegen: Vec<String>,
    /// For work on kc itself: time-passes, verify-each, print-after=PASS, passes=A,B, restrict=A,B
    #[arg(short = 'Z', value_name = "KEY[=VALUE]")]
    pub debugging: Vec<String>,
}

#[derive(Args)]
pub struct Run {
    /// The source: .c, .cu, .kir, or - for standard input
    pub file: PathBuf,
    /// A parameter or global: a C literal, a .npy file, an image, [1,2,3], zeros or random. Or another
    /// file of a whole program
    #[arg(value_name = "NAME=VALUE", value_parser = assignment_or_file)]
    pub arguments: Vec<(String, String)>,
    /// The arguments of main
    #[arg(last = true, value_name = "PROGRAM-ARGUMENTS")]
    pub program_arguments: Vec<String>,
    /// auto, vulkan[:N], cpu or interp
    #[arg(long, env = "KC_DEVICE", default_value = "auto")]
    pub device: Device,
    /// The blocks of a CUDA launch
    #[arg(long, value_name = "X,Y,Z", value_parser = axes)]
    pub grid: Option<[u32; 3]>,
    /// The threads in each block
    #[arg(long, value_name = "X,Y,Z", value_parser = axes)]
    pub block: Option<[u32; 3]>,
    /// The dynamic shared memory of each block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub shared: u32,
    /// Save each array that the entry may have written as DIR/NAME.npy
    #[arg(long, value_name = "DIR")]
    pub out_dir: Option<PathBuf>,
    /// Save one array as .npy, PNG or JPEG
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    pub out: Vec<(String, String)>,
    /// Also run sequentially at full precision, and report each output's largest error
    #[arg(long)]
    pub verify: bool,
    /// Time N calls after a warm-up, with the data already on the device
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: Option<u32>,
    /// Write the JSON report to a file
    #[arg(long, value_name = "PATH")]
    pub report: Option<PathBuf>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    pub format: OutputFormat,
    #[command(flatten)]
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    Ast,
    Ir,
    Cfg,
    Regions,
    Spirv,
    SpirvAsm,
    Reflect,
    Obj,
    Staticlib,
    Header,
    DepInfo,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum ErrorFormat {
    #[default]
    Human,
    Short,
    Json,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    #[default]
    Text,
    Json,
}

fn emit(text: &str) -> Result<(Emit, Option<PathBuf>), String> {
    let (kind, path) = text.split_once('=').map_or((text, None), |(kind, path)| (kind, Some(path.into())));
    Ok((Emit::from_str(kind, false).map_err(|_| format!("`{kind}` is no kind of output"))?, path))
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

/// A file has an empty name.
fn assignment_or_file(text: &str) -> Result<(String, String), &'static str> {
    let extension = text.rsplit_once('.').map_or(String::new(), |(_, it)| it.to_ascii_lowercase());
    let is_file = !text.contains('=') && ["c", "cu", "cpp", "cc", "o", "a"].contains(&&*extension);
    if is_file { Ok((String::new(), text.into())) } else { assignment(text) }
}

fn axes(text: &str) -> Result<[u32; 3], String> {
    let mut axes = [1; 3];
    for (axis, word) in text.split(',').enumerate() {
        let place = axes.get_mut(axis).ok_or("there are at most three axes")?;
        *place = word.trim().parse().map_err(|error| format!("`{word}`: {error}"))?;
    }
    Ok(axes)
}
