//! Source text to a finished module, within this process.

use anyhow::Result;
use kc::{Language, Options, Spirv, Target};
use kc_benches::{Kernel, SUITE};
use naga::valid::{Capabilities, ValidationFlags, Validator};

use crate::nvrtc::Nvrtc;
use kc_benches::Race;

pub fn with_kc(source: &str, options: &Options) -> Result<Spirv> {
    Ok(kc::compile(source, options)?.spirv(&Target::portable())?)
}

pub fn cuda() -> Options {
    Options { language: Some(Language::Cuda), ..Options::default() }
}

fn with_naga(glsl: &str) -> Result<Vec<u32>> {
    let module = naga::front::glsl::Frontend::default().parse(&naga::ShaderStage::Compute.into(), glsl)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    Ok(naga::back::spv::write_vec(&module, &info, &naga::back::spv::Options::default(), None)?)
}

/// Leaves out the GLSL that naga does not take, such as arrays of bytes.
pub fn beside_naga() -> Result<Vec<Race>> {
    let options = Options { opt_level: 0, checks: false, ..cuda() };
    let race = |kernel: &Kernel| {
        Race::run(kernel.name, || with_kc(kernel.cuda, &options), || with_naga(kernel.glsl))
    };
    SUITE.iter().filter(|kernel| with_naga(kernel.glsl).is_ok()).map(race).collect()
}

pub fn cuda_beside_nvrtc() -> Result<Vec<Race>> {
    beside_nvrtc(|kernel| kernel.cuda, &cuda())
}

pub fn c_beside_nvrtc() -> Result<Vec<Race>> {
    beside_nvrtc(|kernel| kernel.c, &Options::default())
}

fn beside_nvrtc(source: fn(&Kernel) -> &str, options: &Options) -> Result<Vec<Race>> {
    let nvrtc = Nvrtc::load()?;
    let race = |kernel: &Kernel| {
        Race::run(kernel.name, || with_kc(source(kernel), options), || nvrtc.ptx(kernel.cuda))
    };
    SUITE.iter().map(race).collect()
}
