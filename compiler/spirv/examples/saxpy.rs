//! Compiles a kernel from IR text, and prints its SPIR-V and where its arguments go.

use kc_interface::Target;
use kc_spirv::Options;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let module = kc_ir::parse(include_str!("saxpy.kir"), 1).map_err(|errors| errors[0].message.clone())?;
    let kernels: Vec<_> = module.functions.keys().collect();
    let options = Options { small_objects: true, ..Options::default() };
    let shader =
        kc_spirv::emit(&module, &kernels, &Target::portable(), &options).map_err(|error| error.message)?;
    print!("{}", kc_spirv::disassemble(&shader.words)?);
    for argument in &shader.kernels[0].arguments {
        println!("; {:?} goes in {:?}", argument.role, argument.location);
    }
    Ok(())
}
