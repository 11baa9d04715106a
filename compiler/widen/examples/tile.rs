//! Prints the kernel that a desktop GPU gets for a stencil.

use kc_interface::{Scale, Target};

fn main() {
    let mut module =
        kc_ir::parse(include_str!("../tests/widen/nests/stencil.kir"), 1).expect("the text is valid");
    let nest = module.nests.values().next().expect("it has a nest").clone();
    let body = module.functions[nest.body].clone();
    let options = kc_opt::Options::default();
    let kernels = kc_widen::for_gpu(&mut module, &nest, &body, &Target::portable(), Scale::Large, options);
    println!("{:?}\n{}", kernels.plan, module.functions[kernels.main].display(&module));
}
