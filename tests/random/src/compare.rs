//! Runs each program in every way, and compares the results with its reference.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use kc::{Device, FloatMode, Grid, Language, Options, Target};

use crate::stages::{check_module, check_passes, interpret};
use crate::tool::output_of;
use crate::{Data, ENTRY, M, N, Program, WORDS, gcc, grid, input, same};

/// What to compare with the reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Devices {
    /// The interpreter, before and after each pass.
    Interp,
    /// The CPU too.
    Cpu,
    /// Vulkan and spirv-val too.
    Vulkan,
}

/// What has been compared.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Programs in all.
    pub programs: usize,
    /// Those whose SPIR-V passed spirv-val.
    pub validated: usize,
    /// Those that ran a kernel on Vulkan.
    pub offloaded: usize,
    /// One message for each program that failed, which starts with its name.
    pub failures: Vec<String>,
}

/// Compares programs, and adds them to the tally. It fails if gcc does.
pub fn compare(programs: &[Program], devices: Devices, tally: &mut Tally) -> Result<(), String> {
    let in_c: Vec<&Program> = programs.iter().filter(|program| !program.is_ir()).collect();
    let mut from_gcc = gcc::run(&in_c)?.into_iter();
    for program in programs {
        let reference = if program.is_ir() { None } else { from_gcc.next() };
        let outcome = catch_unwind(AssertUnwindSafe(|| check(program, reference, devices, tally)));
        if let Err(failure) = outcome.unwrap_or_else(|panic| Err(describe(&*panic))) {
            tally.failures.push(format!("{}: {failure}", program.path.display()));
        }
        tally.programs += 1;
    }
    Ok(())
}

fn check(
    program: &Program,
    reference: Option<Data>,
    devices: Devices,
    tally: &mut Tally,
) -> Result<(), String> {
    let mut random = fastrand::Rng::with_seed(program.seed);
    let options = Options {
        entries: vec![ENTRY.into()],
        opt_level: [0, 1, 2, 2, 2, 3][random.usize(..6)],
        fp: if program.is_exact { FloatMode::Default } else { FloatMode::Strict },
        checks: random.u8(..4) > 0,
        descriptors: random.u8(..4) == 0,
        verify_each: true,
        ..Options::default()
    };
    let compile = |options| kc::compile_bytes(&program.path, program.source.as_bytes(), options);
    let without_passes = Options { passes: Some(Vec::new()), ..options.clone() };
    let lowered = compile(&without_passes).map_err(during("lowering"))?;
    let expected = reference.map_or_else(|| interpret(lowered.ir()), Ok).map_err(during("the reference"))?;
    check_module(lowered.ir(), &expected).map_err(during("the lowered module"))?;
    check_passes(lowered.ir(), &expected, random.u64(..), options.opt_level)
        .map_err(during("the optimiser"))?;

    let settings = format!(
        "opt-level={} checks={} descriptors={}",
        options.opt_level, options.checks, options.descriptors
    );
    let compiled = compile(&options).map_err(during(&settings))?;
    check_module(compiled.ir(), &expected).map_err(during(&format!("the parallel module, {settings}")))?;
    let on_devices = |compiled: &kc::Program, form: &str| {
        let settings = format!("{form}, {settings}");
        if devices >= Devices::Cpu {
            run(compiled, program, Device::Cpu, &expected)
                .map_err(during(&format!("the CPU, {settings}")))?;
        }
        if devices < Devices::Vulkan || !has_gpu_kernel(compiled) {
            return Ok([false; 2]);
        }
        validate(compiled).map_err(during(&format!("SPIR-V, {settings}")))?;
        let ran_there = || run(compiled, program, Device::Vulkan(None), &expected);
        Ok::<_, String>([
            true,
            program.is_portable && ran_there().map_err(during(&format!("Vulkan, {settings}")))?,
        ])
    };
    let mut reached = on_devices(&compiled, "as loops")?;
    let stays_on_host = if devices == Devices::Vulkan { !reached[1] } else { compiled.ir().nests.is_empty() };
    if program.rows > 0 && devices >= Devices::Cpu && (stays_on_host || random.u8(..8) == 0) {
        // Descriptors cannot express every pointer in memory.
        let options = Options { language: Some(Language::Kir), descriptors: false, ..options.clone() };
        let kernel = kc::compile(&grid::from_rows(lowered.ir()), &options).map_err(during("as a grid"))?;
        reached = on_devices(&kernel, "as a grid")?;
    }
    tally.validated += usize::from(reached[0]);
    tally.offloaded += usize::from(reached[1]);
    Ok(())
}

fn has_gpu_kernel(compiled: &kc::Program) -> bool {
    compiled.is_kernel(&compiled.entries()[0])
        || compiled.ir().nests.values().any(|nest| nest.cpu_only.is_none())
}

fn describe(panic: &dyn Any) -> String {
    let message =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    format!("panic: {}", message.and_then(|message| message.lines().next()).unwrap_or_default())
}

fn during<E: std::fmt::Display>(stage: &str) -> impl Fn(E) -> String {
    move |error| format!("{stage}: {error}")
}

/// Says whether a kernel ran on Vulkan.
fn run(
    compiled: &kc::Program,
    program: &Program,
    device: Device,
    expected: &[u64],
) -> Result<bool, Box<dyn std::error::Error>> {
    // SAFETY: the interpreter has run this call with every check.
    let (mut session, mut data) = (unsafe { compiled.session_unchecked(device) }?, input());
    let (x, y) = data.split_at_mut(WORDS);
    let arguments = kc::args![N, M, x, y];
    if compiled.is_kernel(&compiled.entries()[0]) {
        session.launch(
            ENTRY,
            Grid { blocks: [1; 3], threads: [program.rows, 1, 1], shared_bytes: 0 },
            arguments,
        )?;
    } else {
        session.call(ENTRY, arguments)?;
    }
    same(expected, &data)?;
    Ok(session.take_report().nests.iter().any(|nest| nest.device == "vulkan"))
}

fn validate(program: &kc::Program) -> Result<(), Box<dyn std::error::Error>> {
    let file = tempfile::NamedTempFile::new()?;
    let [spirv, again] = [(); 2].map(|()| program.spirv(&Target::portable()));
    let (spirv, again) = (spirv?, again?);
    if spirv.words() != again.words() {
        return Err("two compilations differ".into());
    }
    std::fs::write(&file, bytemuck::cast_slice(spirv.words()))?;
    output_of(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(file.path()))?;
    Ok(())
}
