//! Lists the Vulkan devices, then measures transfers and empty launches on the best one.

use std::time::Instant;

use kc_interface::{Features, KernelInterface};
use kc_runtime::vulkan::{Device, DeviceOptions, Error, Launch, Value, devices};

const TRANSFER_BYTES: usize = 256 << 20;
const LAUNCHES: u32 = 2000;

/// A compute shader whose `main` returns at once.
#[rustfmt::skip]
const EMPTY_SHADER: &[u32] = &[
    0x0723_0203, 0x0001_0500, 0, 5, 0,                   // SPIR-V 1.5, with ids below 5
    0x0002_0011, 1,                                      // OpCapability Shader
    0x0003_000e, 0, 1,                                   // OpMemoryModel Logical GLSL450
    0x0005_000f, 5, 1, u32::from_le_bytes(*b"main"), 0,  // OpEntryPoint GLCompute %1 "main"
    0x0006_0010, 1, 17, 1, 1, 1,                         // OpExecutionMode %1 LocalSize 1 1 1
    0x0002_0013, 2,                                      // %2 = OpTypeVoid
    0x0003_0021, 3, 2,                                   // %3 = OpTypeFunction %2
    0x0005_0036, 2, 1, 0, 3,                             // %1 = OpFunction %2 None %3
    0x0002_00f8, 4,                                      // %4 = OpLabel
    0x0001_00fd,                                         // OpReturn
    0x0001_0038,                                         // OpFunctionEnd
];

/// The seconds that the second of two runs takes, until its work has finished.
fn time(device: &mut Device, mut work: impl FnMut(&mut Device) -> Result<(), Error>) -> Result<f64, Error> {
    let mut once = || {
        let start = Instant::now();
        work(device).and_then(|()| device.wait()).map(|()| start.elapsed().as_secs_f64())
    };
    once().and_then(|_| once())
}

fn main() -> Result<(), Error> {
    let start = Instant::now();
    let mut device = Device::open(&DeviceOptions::default())?;
    println!("opening a device: {:.0} ms", start.elapsed().as_secs_f64() * 1e3);
    for info in devices()? {
        println!("{}: {} ({}, {})", info.index, info.name, info.kind, info.unusable.unwrap_or(&info.driver));
    }

    let (buffer, mut bytes) = (device.buffer(TRANSFER_BYTES as u64)?, vec![1; TRANSFER_BYTES]);
    let up = time(&mut device, |device| device.upload(&buffer, 0, &bytes))?;
    let down = time(&mut device, |device| device.download(&buffer, 0, &mut bytes))?;
    let [up, down] = [up, down].map(|seconds| TRANSFER_BYTES as f64 / seconds / 1e9);
    println!("upload: {up:.1} GB/s\ndownload: {down:.1} GB/s");

    let interface = KernelInterface {
        name: "main".to_owned(),
        features: Features::empty(),
        arguments: Vec::new(),
        block_bytes: 0,
        block_in_buffer: false,
        shared_bytes: 0,
    };
    // SAFETY: the module is valid, and takes no arguments.
    let kernel = unsafe { device.kernel(EMPTY_SHADER, &interface) }?;
    // Each launch claims to write the buffer, and so waits for the last, as time steps do.
    let arguments = [Value::Memory(buffer.writing())];
    let launch = Launch { arguments: &arguments, ..Launch::new(&kernel, [1; 3], [1; 3]) };
    for (name, waits) in [("batched", false), ("waited for", true)] {
        let step = |device: &mut Device| {
            // SAFETY: the kernel touches nothing.
            unsafe { device.launch(&launch) }?;
            if waits { device.wait() } else { Ok(()) }
        };
        let seconds = time(&mut device, |device| (0..LAUNCHES).try_for_each(|_| step(device)))?;
        println!("one launch, {name}: {:.1} µs", seconds / f64::from(LAUNCHES) * 1e6);
    }
    Ok(())
}
