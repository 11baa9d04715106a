//! Whole CUDA programs through `kc cc`. Those in `programs/cuda` check themselves.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::folder::{Folder, folder_trials};
use crate::{failed, kc, succeeded, trial};

/// As a Makefile for nvcc would give them.
const FLAGS: &str = "-std=c++17 -arch=sm_80 --extended-lambda -Xcompiler -Wall,-Werror -MMD";

/// Vulkan, as if the host could not see the device's memory.
const STAGED: &str = "vulkan staging-bytes:4096";

pub fn trials() -> Vec<Trial> {
    let mut trials =
        folder_trials![&[], needs_vulkan: false, host_errors_have_the_users_lines, names_what_is_missing];
    for device in ["cpu", "vulkan", STAGED] {
        for (name, test) in [("launches", launches as fn(&str)), ("memory", memory), ("errors", errors)] {
            trials.push(trial(format!("cuda {name} {device}"), device != "cpu", move || test(device)));
        }
    }
    trials
}

/// Built once, a file at a time.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda");
    std::fs::create_dir_all(&folder).unwrap();
    let build = || {
        let mut command = kc();
        command.arg("cc").args(FLAGS.split(' ')).current_dir(&folder);
        command
    };
    let sources = ["main.cpp", "launches.cu", "memory.cu", "errors.cu"];
    for source in sources {
        let output = build()
            .arg("-c")
            .arg(std::path::absolute("programs/cuda").unwrap().join(source))
            .output()
            .unwrap();
        match source {
            "errors.cu" => failed(&output, 0, r"warning\[E0261\].*launching `in_assembly` will fail"),
            _ => _ = succeeded(&output),
        }
        let rule = std::fs::read_to_string(folder.join(source).with_extension("d")).unwrap();
        assert!(rule.contains("check.h") && !rule.contains("cuda_runtime.h"), "{rule}");
    }
    let objects = sources.map(|source| Path::new(source).with_extension("o"));
    succeeded(&build().args(objects).args(["-o", "app"]).output().unwrap());
    folder.join("app")
});

/// Gives the report too, if the program lived to write one.
fn run(part: &str, device: &str) -> (Output, Value) {
    let (device, restriction) = device.split_once(' ').unwrap_or((device, ""));
    let report = tempfile::NamedTempFile::new().unwrap();
    let output = Command::new(&*PROGRAM)
        .arg(part)
        .env("KC_DEVICE", device)
        .env("KC_RESTRICT", restriction)
        .env("KC_REPORT", report.path())
        .output();
    (output.unwrap(), serde_json::from_reader(report).unwrap_or_default())
}

fn launches(device: &str) {
    let (output, report) = run("launches", device);
    assert_eq!(succeeded(&output), "before\nkernel 0 2.5\nlaunches passed\n");
    assert!(device.starts_with(report["device"]["kind"].as_str().unwrap()));
    assert_eq!(report["launches"], 21);
}

fn memory(device: &str) {
    let (output, _) = run("memory", device);
    if device == "cpu" {
        return assert_eq!(succeeded(&output), "followed\nfollowed\nmemory passed\n");
    }
    // Whether managed memory can lie at its device address depends on the driver. A variable never does.
    assert!(output.stdout.ends_with(b"refused\nmemory passed\n"), "{output:?}");
    failed(&output, 0, r"\A(error\[E0840\]: `add_through` follows pointers[^\n]*\n  help[^\n]*\n)+\z");
}

fn errors(device: &str) {
    let (output, _) = run("errors", device);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "cudaErrorAssert\n");
    let messages = [
        "errors.cu:10:40: .*`in_assembly` cannot be launched",
        "errors.cu:8:5: .*index 4 of `to`, which has length 4",
        "errors.cu:7:5: .*assertion failed",
        "no device, managed or pinned memory",
        "calls `cublasSscal`, but kc does not provide",
    ];
    failed(&output, 1, &messages.join(".*"));
}

fn host_errors_have_the_users_lines(folder: &Folder) {
    folder.write(
        "a.cu",
        "__global__ void k(int *x) {\n#pragma unroll\n}\nint main() {\n k<<<1,\n 1>>>(0);\n oops;\n}\n",
    );
    failed(&folder.kc("cc a.cu -lcudart"), 1, r"a\.cu:7:2: error: .*oops");
    assert!(!folder.path("a.out").exists());
}

fn names_what_is_missing(folder: &Folder) {
    folder.write("a.cu", "#include <cudnn.h>\n");
    failed(&folder.kc("cc -c a.cu"), 1, "needs NVIDIA's cuDNN");
    failed(
        &folder.command("cc -c a.cu").env("PATH", "").env_remove("KC_CXX").output().unwrap(),
        1,
        r"install `g\+\+`",
    );
}
