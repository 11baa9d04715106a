//! Hand-written GLSL, on kc-runtime's Vulkan layer. Scalars are push constants and arrays are bindings.

use anyhow::Result;
use kc::Array;
use kc::runtime::vulkan::{self, Buffer, Device, DeviceOptions, Launch, Value};
use kc_interface::{Argument, Features, KernelInterface, Location, Role};

use super::{Bench, Runner, groups, tool};
use crate::{Input, Kernel, Problem};

/// Its name and source. One workgroup makes 64 by 64 elements.
pub const TILED_MATMUL: (&str, &str) = ("matmul_tiled", include_str!("../../kernels/matmul_tiled.comp"));

pub struct Shader {
    device: Device,
    kernel: vulkan::Kernel,
    groups: [u32; 3],
    group_size: [u32; 3],
    arguments: Vec<Held>,
    output: usize,
}

enum Held {
    Scalar(u64),
    Buffer(Buffer),
}

/// A shader's optimised SPIR-V.
pub fn build(bench: &Bench, name: &str, glsl: &str) -> Result<Vec<u32>> {
    let path = bench.built(name, glsl, ["comp", "spv"], |input, output| {
        tool("glslangValidator", &["--target-env", "vulkan1.2"], input, output)?;
        tool("spirv-opt", &["-O"], output, output)
    })?;
    Ok(bytemuck::pod_collect_to_vec(&std::fs::read(path)?))
}

impl Shader {
    pub fn plain(bench: &Bench, kernel: &Kernel, problem: &Problem) -> Result<Shader> {
        Shader::new(
            bench,
            &build(bench, kernel.name, kernel.glsl)?,
            problem,
            groups(problem, kernel.group),
            kernel.group,
        )
    }

    pub fn tiled(bench: &Bench, problem: &Problem) -> Result<Shader> {
        let spirv = build(bench, TILED_MATMUL.0, TILED_MATMUL.1)?;
        Shader::new(bench, &spirv, problem, groups(problem, [64, 64, 1]), [8, 8, 1])
    }

    fn new(
        bench: &Bench,
        spirv: &[u32],
        problem: &Problem,
        groups: [u32; 3],
        group_size: [u32; 3],
    ) -> Result<Shader> {
        let mut device = Device::open(&DeviceOptions { index: bench.vulkan, ..DeviceOptions::default() })?;
        // SAFETY: glslang made the module, and every shader of the suite lays its inputs out in this way.
        let kernel = unsafe { device.kernel(spirv, &interface(problem)) }?;
        let hold = |input: &Input| match input {
            Input::Scalar(scalar) => Ok(Held::Scalar(scalar.bits())),
            Input::Read(array) | Input::Written(array) => {
                let buffer = device.buffer(array.bytes().len() as u64)?;
                device.upload(&buffer, 0, array.bytes()).map(|()| Held::Buffer(buffer))
            }
        };
        let arguments = problem.inputs.iter().map(hold).collect::<Result<_, vulkan::Error>>()?;
        Ok(Shader { device, kernel, groups, group_size, arguments, output: problem.output().0 })
    }
}

fn interface(problem: &Problem) -> KernelInterface {
    let (mut arguments, mut block_bytes, mut bindings) = (Vec::new(), 0, 0..);
    for (index, input) in (0..).zip(&problem.inputs) {
        let (role, location) = if input.array().is_some() {
            (Role::Pointer(index), Location::Binding(bindings.next().unwrap_or_default()))
        } else {
            block_bytes += 4;
            (Role::Scalar(index), Location::Block { offset: block_bytes - 4, size: 4 })
        };
        arguments.push(Argument { name: String::new(), role, location });
    }
    let features = Features::empty();
    KernelInterface {
        name: "main".into(),
        features,
        arguments,
        block_bytes,
        block_in_buffer: false,
        shared_bytes: 0,
    }
}

impl Runner for Shader {
    fn run(&mut self, runs: u64) -> Result<()> {
        let values = self.arguments.iter().enumerate().map(|(index, held)| match held {
            Held::Scalar(bits) => Value::Scalar(*bits),
            Held::Buffer(buffer) => {
                Value::Memory(if index == self.output { buffer.writing() } else { buffer.reading() })
            }
        });
        let arguments: Vec<_> = values.collect();
        let launch =
            Launch { arguments: &arguments, ..Launch::new(&self.kernel, self.groups, self.group_size) };
        // SAFETY: each problem's arrays are as long as its kernel needs.
        (0..runs).try_for_each(|_| unsafe { self.device.launch(&launch) })?;
        Ok(self.device.wait()?)
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        if let Held::Buffer(buffer) = &self.arguments[self.output] {
            self.device.download(buffer, 0, output.bytes_mut())?;
        }
        Ok(())
    }
}
