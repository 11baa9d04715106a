//! Makes test kernels from GLSL.

use std::process::Command;

use kc_interface::{Argument, Features, KernelInterface, Location, Role};

const PRELUDE: &str = "
    #version 460
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
    layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
    layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
    layout(buffer_reference, buffer_reference_align = 2) buffer Halves { float16_t at[]; };
    layout(buffer_reference, buffer_reference_align = 8) buffer Fault { uint failed, site; int64_t a, b; };
";

/// Compiles a compute shader whose entry point is `main`.
pub fn compile(source: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.comp"), format!("{PRELUDE}{source}")).unwrap();
    let output = Command::new("glslangValidator")
        .args(["--target-env", "vulkan1.2", "k.comp", "-o", "k.spv"])
        .current_dir(folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    bytemuck::pod_collect_to_vec(&std::fs::read(folder.path().join("k.spv")).unwrap())
}

/// Describes a shader whose argument block is these roles at 8 bytes each, and whose bindings are those.
pub fn interface(block: &[Role], bindings: &[Role]) -> KernelInterface {
    let in_block =
        block.iter().zip(0..).map(|(role, at)| (role, Location::Block { offset: 8 * at, size: 8 }));
    let bound = bindings.iter().zip(0..).map(|(role, at)| (role, Location::Binding(at)));
    let argument =
        |(role, location): (&Role, _)| Argument { name: String::new(), role: role.clone(), location };
    KernelInterface {
        name: "main".to_owned(),
        features: Features::INT64 | Features::DEVICE_ADDRESSES,
        arguments: in_block.chain(bound).map(argument).collect(),
        block_bytes: 8 * block.len() as u32,
        block_in_buffer: false,
        shared_bytes: 0,
    }
}
