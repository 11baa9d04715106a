//! The CUDA cases as pipelines of a real GPU's compiler, which RADV offers on any machine.
//!
//! Only a subgroup of 32 or 64 does warp operations itself, and lavapipe has neither.

use std::path::PathBuf;
use std::process::Command;

use kc::runtime::vulkan::{Device, DeviceKind, DeviceOptions, devices};
use libtest_mimic::Trial;

use crate::cases::{self, Case};
use crate::trial;

/// Makes RADV offer a device of this family that compiles but runs nothing.
const FAMILY: &str = "RADV_FORCE_FAMILY";

pub fn trials(files: &[PathBuf]) -> Vec<Trial> {
    let trial = |(family, width): (&'static str, u32)| {
        let (name, files) = (format!("CUDA cases build on RADV at width {width}"), files.to_vec());
        trial(name.clone(), true, move || match std::env::var_os(FAMILY) {
            Some(_) => build_all(&files, width),
            // The variable would reach every other test of this process.
            None => {
                let mut again = Command::new(std::env::current_exe().unwrap());
                let output =
                    again.args(["--ignored", "--exact", &name]).env(FAMILY, family).output().unwrap();
                let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
                assert!(output.status.success() && said.contains("1 passed"), "{said}");
            }
        })
    };
    [("navi21", 32), ("vega10", 64)].map(trial).into()
}

fn build_all(files: &[PathBuf], width: u32) {
    let index = devices().unwrap().iter().position(|device| device.kind == DeviceKind::CompileOnly);
    assert!(index.is_some(), "RADV is not installed");
    let mut device =
        Device::open(&DeviceOptions { index, compile_only: true, ..Default::default() }).unwrap();
    assert_eq!(device.info().target.subgroup_size, Some(width));
    let cuda = files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "cu"));
    for (_, case) in
        cuda.flat_map(|path| cases::read(path)).filter(|(_, case)| case.expectation("fails").is_none())
    {
        build(&mut device, &case);
    }
}

fn build(device: &mut Device, case: &Case) {
    let numbers = |flag: &str| {
        let value = case.flags.iter().skip_while(|word| *word != flag).nth(1);
        value.into_iter().flat_map(|value| value.split(',')).map(|number| number.parse::<u32>().unwrap())
    };
    let block = [0, 1, 2].map(|axis| numbers("--block").nth(axis).unwrap_or(1));
    let options = kc::Options { entries: vec![case.entry.clone()], block: Some(block), ..Default::default() };
    let program = kc::compile_file(&case.path, &options).unwrap();
    let module = program.spirv(&device.info().target).unwrap();
    let described = module.reflection().kernels.remove(0);
    // SAFETY: the module is kc's own, and comes with its description.
    let kernel = unsafe { device.kernel(module.words(), &described.interface) }.unwrap();
    let built = kernel.prepare(described.group_size, numbers("--shared").sum());
    built.unwrap_or_else(|error| panic!("{}: {error}", case.entry));
}
