//! Prints what `exp` of an `f32` becomes.

fn main() {
    let source = "kir 1\nfunc @f(%x: f32) -> f32 {\n %y = exp %x\n return %y\n}";
    let mut module = kc_ir::parse(source, 1).expect("the source is valid");
    for func in module.functions.values_mut() {
        kc_math::expand(func, &kc_math::Options::default());
    }
    print!("{module}");
}
