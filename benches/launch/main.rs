//! Prints what a call of a tiny kernel on resident data costs, alone and in a batch.
//!
//! kc runs with its checks on. The peers get the same kernel without them, and with their descriptors made
//! beforehand. Every call depends on the one before, as time steps do.

mod plain;

use std::time::Instant;

use anyhow::Result;
use kc::{Device, Grid, Language, Options, Target, args};
use kc_wgpu::Argument;

const CUDA: &str = include_str!("../../examples/saxpy.cu");
const C: &str = "void saxpy(int n, float a, const float *x, float *y) {
                     for (int i = 0; i < n; i++) y[i] += a * x[i];
                 }";
const LENGTH: u32 = 64;
const BATCH: u32 = 1000;
const ROUNDS: usize = 15;

/// Makes so many calls, and then waits.
type Calls = Box<dyn FnMut(u32) -> Result<()>>;

fn through_kc(source: &str, language: Language) -> Result<Calls> {
    let options = Options { language: Some(language), ..Options::default() };
    let mut session = kc::compile(source, &options)?.session(Device::Vulkan(None))?;
    let zeros = [0.0f32; LENGTH as usize];
    let (x, y) = (session.buffer(&zeros)?, session.buffer(&zeros)?);
    let grid = Grid { blocks: [1; 3], threads: [LENGTH, 1, 1], shared_bytes: 0 };
    Ok(Box::new(move |count| {
        let call = |session: &mut kc::Session| match language {
            Language::Cuda => session.launch("saxpy", grid, args![LENGTH, 2f32, &x, &y]),
            _ => session.call("saxpy", args![LENGTH, 2f32, &x, &y]).map(drop),
        };
        Ok(session.batch(|session| (0..count).try_for_each(|_| call(session)))?)
    }))
}

fn through_wgpu(spirv: &kc::Spirv) -> Result<Calls> {
    let reflection = serde_json::to_value(spirv.reflection())?;
    let gpu = kc_wgpu::Gpu::open(&reflection)?;
    let [x, y] = [(); 2].map(|()| gpu.array(&[0; 4 * LENGTH as usize]));
    let [n, a] = [LENGTH, 2f32.to_bits()].map(|bits| Argument::Scalar(bits.into()));
    let arguments = [n, a, Argument::Array(&x), Argument::Array(&y)];
    // SAFETY: kc has just made both.
    let dispatch = unsafe { gpu.prepare(spirv.bytes(), &reflection, LENGTH, &arguments) }?;
    Ok(Box::new(move |count| gpu.run(&dispatch, count)))
}

fn main() -> Result<()> {
    let options =
        Options { language: Some(Language::Cuda), descriptors: true, checks: false, ..Options::default() };
    let spirv = kc::compile(CUDA, &options)?.spirv(&Target::portable())?;
    let name = kc::runtime::vulkan::devices()?.remove(0).name;
    let mut hosts = [
        ("kc, a C loop", through_kc(C, Language::C)?),
        ("kc, a CUDA kernel", through_kc(CUDA, Language::Cuda)?),
        ("wgpu", through_wgpu(&spirv)?),
        ("Plain Vulkan", plain::calls(&spirv, &name)?),
    ];
    // The hosts take turns, so that a drift in the machine's speed falls on all alike.
    let mut times = hosts.each_ref().map(|_| [Vec::new(), Vec::new()]);
    for _ in 0..ROUNDS {
        for ((_, calls), times) in hosts.iter_mut().zip(&mut times) {
            for (size, times) in [1, BATCH].into_iter().zip(times) {
                calls(1)?;
                let start = Instant::now();
                (0..BATCH / size).try_for_each(|_| calls(size))?;
                times.push(start.elapsed().as_secs_f64() * 1e6 / f64::from(BATCH));
            }
        }
    }
    println!("{name}\n\n| Host | Single, µs | Batched, µs |\n|---|---:|---:|");
    for ((host, _), times) in hosts.iter().zip(times) {
        let [single, batched] =
            times.map(|mut times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        println!("| {host} | {single:.1} | {batched:.2} |");
    }
    Ok(())
}
