//! Tells the `kc` package where this crate's source is, so that it can build the library that programs link.

fn main() {
    println!("cargo::metadata=source={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
