//! Has a Vulkan driver compile a file's kernels, so that it can be asked to show their machine code.

use std::path::PathBuf;

use anyhow::{Error, Result};
use clap::Parser;
use kc::Options;
use kc::runtime::vulkan::{Device, DeviceOptions};

/// Builds a pipeline for each kernel, and runs none. The driver may be one that only compiles.
#[derive(Parser)]
struct Arguments {
    /// C loops or CUDA kernels
    file: PathBuf,
    /// As for kc
    #[arg(short = 'C', value_name = "KEY=VALUE")]
    codegen: Vec<String>,
}

fn main() -> Result<()> {
    let (arguments, mut options) = (Arguments::parse(), Options::default());
    arguments.codegen.iter().try_for_each(|setting| options.set_codegen(setting)).map_err(Error::msg)?;
    let mut device = Device::open(&DeviceOptions { compile_only: true, ..DeviceOptions::default() })?;
    let module = kc::compile_file(&arguments.file, &options)?.spirv(&device.info().target)?;
    for kernel in module.reflection().kernels {
        // SAFETY: the module is kc's own, and comes with its description.
        unsafe { device.kernel(module.words(), &kernel.interface) }?.prepare(kernel.group_size, 0)?;
    }
    Ok(())
}
