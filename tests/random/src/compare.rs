//! Runs each program in every way, and compares the results with its reference.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use kc::{Device, FloatMode, Options, Target};

use crate::stages::{check_module, check_passes, interpret};
use crate::tool::output_of;
use crate::{Data, ENTRY, M, N, Program, WORDS, gcc, input, same};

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

    let settings = format!("opt-level={} checks={}", options.opt_level, options.checks);
    let compiled = compile(&options).map_err(during(&settings))?;
    check_module(compiled.ir(), &expected).map_err(during(&format!("the parallel module, {settings}")))?;
    if devices >= Devices::Cpu {
        run(&compiled, Device::Cpu, &expected).map_err(during(&format!("the CPU, {settings}")))?;
    }
    if devices >= Devices::Vulkan && compiled.ir().nests.values().any(|nest| nest.cpu_only.is_none()) {
        let ran_there = || run(&compiled, Device::Vulkan(None), &expected);
        let offloaded = program.is_portable && ran_there().map_err(during(&format!("Vulkan, {settings}")))?;
        tally.offloaded += usize::from(offloaded);
        validate(&compiled)
            .map_err(during(&format!("SPIR-V, {settings} descriptors={}", options.descriptors)))?;
        tally.validated += 1;
    }
    Ok(())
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
fn run(program: &kc::Program, device: Device, expected: &[u64]) -> Result<bool, Box<dyn std::error::Error>> {
    let (mut session, mut data) = (program.session(device)?, input());
    let (x, y) = data.split_at_mut(WORDS);
    session.call(ENTRY, kc::args![N, M, x, y])?;
    same(expected, &data)?;
    Ok(session.take_report().nests.iter().any(|nest| nest.device == "vulkan"))
}

fn validate(program: &kc::Program) -> Result<(), Box<dyn std::error::Error>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, bytemuck::cast_slice(program.spirv(&Target::portable())?.words()))?;
    output_of(Command::new("spirv-val").args(["--target-env", "vulkan1.2"]).arg(file.path()))?;
    Ok(())
}
