//! For a crate's `build.rs`: compiles kernels along with the crate, so that it needs no compiler when it runs.
//!
//! ```no_run
//! // In build.rs:
//! kc::build::spirv("src/blur.cu", &kc::Options::default())?;
//! # Ok::<(), kc::Error>(())
//! ```
//!
//! The crate then has `blur.spv` and `blur.json` in `OUT_DIR`, for `kc-runtime` or any other Vulkan host.

use std::path::{Path, PathBuf};

use kc_diagnostics::Format;

use crate::error::file_error;
use crate::{Error, Options, Target};

/// Writes a file's SPIR-V and its reflection into `OUT_DIR`, and tells Cargo of warnings and of the files that
/// were read. Gives the two paths.
pub fn spirv(source: impl AsRef<Path>, options: &Options) -> Result<[PathBuf; 2], Error> {
    let source = source.as_ref();
    let folder = std::env::var_os("OUT_DIR")
        .ok_or_else(|| file_error("write", Path::new("OUT_DIR"), "only a build script has one"))?;
    let program = crate::compile_file(source, options)?;
    for path in program.files_read() {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    for warning in program.warnings() {
        program.render(warning, Format::Short).lines().for_each(|line| println!("cargo::warning={line}"));
    }
    let spirv = program.spirv(&Target::portable())?;
    let write = |extension, bytes: &[u8]| {
        let path = Path::new(&folder).join(source.file_name().unwrap_or_default()).with_extension(extension);
        std::fs::write(&path, bytes).map_err(|cause| file_error("write", &path, cause)).map(|()| path)
    };
    Ok([write("spv", spirv.bytes())?, write("json", spirv.reflection_json().as_bytes())?])
}
