//! Launches `examples/saxpy.cu` with no compiler at hand, from the files of `kc --emit spirv,reflect`:
//!
//! ```sh
//! cargo run -p kc-runtime --example launch saxpy.spv saxpy.json
//! ```

use kc_interface::Reflection;
use kc_runtime::vulkan::{Device, DeviceOptions, Launch, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let [spirv, reflection] = &paths[..] else { return Err("usage: launch FILE.spv FILE.json".into()) };
    let spirv: Vec<u32> = bytemuck::pod_collect_to_vec(&std::fs::read(spirv)?);
    let reflection: Reflection = serde_json::from_slice(&std::fs::read(reflection)?)?;
    let described = reflection.kernels.first().ok_or("there is no kernel")?;

    let mut device = Device::open(&DeviceOptions::default())?;
    let mut numbers = [1.0f32, 2.0, 3.0, 4.0];
    let [x, y] = [device.buffer(16)?, device.buffer(16)?];
    device.upload(&x, 0, bytemuck::cast_slice(&numbers))?;
    device.upload(&y, 0, bytemuck::cast_slice(&[10.0f32; 4]))?;
    let [n, a] = [4, 2f32.to_bits()].map(|bits| Value::Scalar(bits.into()));
    let arguments = [n, a, Value::Memory(x.reading()), Value::Memory(y.writing())];
    // SAFETY: the user vouches for the two files, and saxpy writes only `y`.
    unsafe {
        let kernel = device.kernel(&spirv, &described.interface)?;
        device.launch(&Launch {
            arguments: &arguments,
            ..Launch::new(&kernel, [1; 3], described.group_size)
        })?;
    }
    device.download(&y, 0, bytemuck::cast_slice_mut(&mut numbers))?;
    println!("{numbers:?}");
    Ok(())
}
