//! Runs `examples/saxpy.cu` on five numbers:
//!
//! ```sh
//! kc examples/saxpy.cu --emit spirv,reflect -C bindings=descriptors
//! cargo run -p kc-wgpu saxpy.spv saxpy.json 5
//! ```

use anyhow::{Result, bail};
use kc_wgpu::{Argument, Gpu};

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [spirv, reflection, count] = &words[..] else { bail!("usage: kc-wgpu FILE.spv FILE.json COUNT") };
    let (spirv, count): (_, u32) = (std::fs::read(spirv)?, count.parse()?);
    let reflection = serde_json::from_slice(&std::fs::read(reflection)?)?;

    let gpu = Gpu::open(&reflection)?;
    let [x, y] = [[1.0f32, 2.0, 3.0, 4.0, 5.0], [10.0; 5]].map(|it| gpu.array(bytemuck::cast_slice(&it)));
    let [n, a] = [count, 2f32.to_bits()].map(|bits| Argument::Scalar(bits.into()));
    // SAFETY: the user vouches for the two files.
    let dispatch = unsafe {
        gpu.prepare(&spirv, &reflection, count, &[n, a, Argument::Array(&x), Argument::Array(&y)])
    }?;
    gpu.run(&dispatch, 1)?;
    gpu.check(&dispatch)?;
    println!("{:?}", gpu.read::<f32>(&y)?);
    Ok(())
}
