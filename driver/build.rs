//! Builds the library that programs link, as one object file for `kc` to carry within itself.
//!
//! Cargo cannot yet hand one package another's static library, so this runs a second, offline Cargo on the
//! sources that the first has fetched. That has a folder of its own beside the profile's other output, so
//! that `build`, `clippy`, `doc` and `test` share one build.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The packages that make the library. Each says through its `links` metadata where its source is.
const PACKAGES: [&str; 3] = ["kc-linked", "kc-runtime", "kc-interface"];

/// The library is small and seldom hot, so a debug build optimises nothing, and rebuilds in seconds.
const PROFILES: &str = r#"
[profile.dev]
debug = false
panic = "abort"

[profile.release]
panic = "abort"
lto = true
opt-level = 2
"#;

/// One section of each kind, in place of one for each function, makes every later link quicker.
const SECTIONS: [&str; 8] =
    [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".tdata", ".tbss", ".gcc_except_table"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_COMMAND").is_none() {
        return;
    }
    // As gcc does: relocating a position-independent executable takes longer than compiling a kernel.
    if variable("TARGET").ends_with("linux-gnu")
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    let out = PathBuf::from(variable("OUT_DIR"));
    let (object, packed) = (out.join("kc-runtime.o"), out.join("kc-runtime.deflate"));
    // Documentation needs no library, and docs.rs allows no writing outside `OUT_DIR`.
    if env::var_os("DOCS_RS").is_some() {
        return write(&packed, "");
    }
    let folder = out
        .ancestors()
        .find(|it| it.ends_with("build"))
        .and_then(Path::parent)
        .unwrap_or(&out)
        .join("linked");
    fs::create_dir_all(&folder).expect("the target folder can be written");
    let turn = fs::File::create(folder.join("turn")).expect("the target folder can be written");
    // Where files cannot be locked, Cargo's own lock on the profile's folder still keeps builds apart.
    _ = turn.lock();
    write_package(&folder);
    prelink(&build(&folder), &object);
    // Level 0 only stores, which spares a debug build the time.
    let level = if is_release() { 6 } else { 0 };
    let bytes = miniz_oxide::deflate::compress_to_vec(&fs::read(object).expect("it was just made"), level);
    fs::write(packed, bytes).expect("the target folder can be written");
}

fn is_release() -> bool {
    variable("PROFILE") == "release"
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

/// Leaves a file alone if it has this text, so that it does not seem to have changed.
fn write(path: &Path, text: &str) {
    if fs::read_to_string(path).ok().as_deref() != Some(text) {
        fs::write(path, text).expect("the target folder can be written");
    }
}

/// The package's own crates are patched in, so that nothing looks for them in a registry.
fn write_package(folder: &Path) {
    let mut sources = Vec::new();
    for package in PACKAGES {
        let source = variable(&format!("DEP_{}_SOURCE", package.to_uppercase().replace('-', "_")));
        println!("cargo::rerun-if-changed={source}/src\ncargo::rerun-if-changed={source}/Cargo.toml");
        sources.push(format!(
            "{package} = {{ path = \"{}\" }}\n",
            source.replace('\\', "\\\\").replace('"', "\\\"")
        ));
    }
    let manifest = format!(
        "[workspace]\n[package]\nname = \"kc-static\"\nedition = \"2024\"\nrust-version = \"{}\"\n\
         [lib]\npath = \"lib.rs\"\ncrate-type = [\"staticlib\"]\n\
         [dependencies]\n{}[patch.crates-io]\n{}{PROFILES}",
        variable("CARGO_PKG_RUST_VERSION"),
        sources[0],
        sources[1..].concat()
    );
    write(&folder.join("Cargo.toml"), &manifest);
    write(&folder.join("lib.rs"), "pub use kc_linked::*;\n");
}

/// Gives the static library's path.
fn build(folder: &Path) -> PathBuf {
    let (target, is_release) = (variable("TARGET"), is_release());
    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(folder).args(["build", "--offline", "--target", &target, "--target-dir", "."]);
    cargo.args(is_release.then_some("--release"));
    // Neither clippy nor flags such as `target-cpu=native` belong in a library for other machines.
    cargo
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_BUILD_BUILD_DIR", ".");

    // Without `--locked`, `cargo install` may have fetched other versions than the lock file's.
    let package = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let locked = package.ancestors().take(2).find_map(|it| fs::read(it.join("Cargo.lock")).ok());
    let lock_file = folder.join("Cargo.lock");
    if !locked.is_some_and(|text| {
        fs::write(&lock_file, text).is_ok() && cargo.status().is_ok_and(|it| it.success())
    }) {
        _ = fs::remove_file(lock_file);
        run(&mut cargo);
    }
    folder.join(target).join(if is_release { "release" } else { "debug" }).join("libkc_static.a")
}

/// Keeps only what the `kc_` functions reach, and hides the rest, so that none of Rust's symbols can clash
/// with a program's, or stand in for the C library's.
fn prelink(library: &Path, object: &Path) {
    let tool = |name: &str| Command::new(env::var(name.to_uppercase()).unwrap_or(name.into()));
    // An archive starts with an index: a count, so many offsets, and then so many names.
    let archive = fs::read(library).expect("Cargo has built the library");
    let (count, rest) = archive[68..].split_first_chunk().expect("an archive has an index");
    let count = u32::from_be_bytes(*count) as usize;
    let names =
        rest[4 * count..].split(|&byte| byte == 0).take(count).filter(|name| name.starts_with(b"kc_"));
    let (script, rules) =
        (object.with_extension("ld"), SECTIONS.map(|name| format!("{name} 0 : {{ *({name} {name}.*) }}\n")));
    write(&script, &format!("SECTIONS {{\n{}}}\n", rules.concat()));
    let roots = names.map(|name| format!("--undefined={}", String::from_utf8_lossy(name)));
    run(tool("ld")
        .args(["-r", "--gc-sections", "--strip-debug", "--force-group-allocation", "-o"])
        .arg(object)
        .arg("-T")
        .arg(script)
        .args(roots)
        .arg(library));
    let hide =
        ["--wildcard", "--keep-global-symbol=kc_*", "--strip-unneeded", "-R", ".llvmbc", "-R", ".llvmcmd"];
    run(tool("objcopy").args(hide).arg(object));
}

fn run(command: &mut Command) {
    let program = command.get_program().to_string_lossy().into_owned();
    let status =
        command.status().unwrap_or_else(|error| panic!("cannot run `{program}`: {error}; install binutils"));
    assert!(status.success(), "`{program}` failed to build the library that programs link");
}
