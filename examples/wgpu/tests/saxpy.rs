//! The example, on the files that a build script would make.

use std::process::Command;

#[test]
#[ignore = "needs Vulkan"]
fn runs_a_kernel_from_its_two_files() {
    let folder = tempfile::tempdir().unwrap();
    // SAFETY: this is the program's only test, so no other thread reads the environment.
    unsafe { std::env::set_var("OUT_DIR", folder.path()) };
    let files =
        kc::build::spirv("../saxpy.cu", &kc::Options { descriptors: true, ..Default::default() }).unwrap();
    let run = |count| {
        let mut host = Command::new(env!("CARGO_BIN_EXE_kc-wgpu"));
        // Without this, Mesa complains as wgpu looks for a display.
        let output = host.env("XDG_RUNTIME_DIR", folder.path()).args(&files).arg(count).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_eq!(run("4"), "[12.0, 14.0, 16.0, 18.0, 10.0]\n");
    assert!(run("6").contains("a check failed: {\"bounds\""));
}
