//! The manual says what is so.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::folder::{Folder, in_folder};
use crate::{matches_blessed, programs, succeeded, trial};

/// The pages whose commands are quick enough to run.
const RUN: [&str; 6] =
    ["README.md", "docs/cc.md", "docs/guide.md", "docs/embedding.md", "docs/spirv.md", "examples/README.md"];
/// Those whose commands build with Cargo, and take minutes.
const READ: [&str; 2] = ["docs/numerics.md", "docs/performance.md"];

/// The reader's own files that the commands speak of.
const FILES: &[(&str, &str)] = &[
    (
        "main.c",
        "int solve(const char *);\nint main(int argc, char **argv) { return solve(argv[argc - 1]); }\n",
    ),
    ("solver.c", "#include <stdio.h>\nint solve(const char *path) { return !fopen(path, \"r\"); }\n"),
    ("input.dat", ""),
    (
        "app.cu",
        "#include <math_constants.h>\n__global__ void set(float *x) { *x = CUDART_INF_F; }\n\
                int main() { float *x; cudaMallocManaged(&x, 4); set<<<1, 1>>>(x); cudaDeviceSynchronize();\n\
                constexpr float want = CUDART_INF_F; return *x != want || int(CUDART_PI) != 3; }\n",
    ),
    (
        "Makefile",
        "all: $(if $(NVCC),app,main)\n\t./$<\nmain: main.o solver.o\napp: app.cu\n\t$(NVCC) -arch=sm_80 $< -o $@\n",
    ),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("manual lists every error code".into(), false, error_index),
        in_folder("manual's example launches without the compiler", true, &[], launch_without_the_compiler),
    ];
    for page in RUN {
        let name = format!("manual {page} has commands that work");
        trials.push(in_folder(&name, true, FILES, move |folder| run_commands(page, folder)));
    }
    for page in READ {
        trials.push(trial(format!("manual {page} names real targets"), false, move || {
            check_cargo_commands(page)
        }));
    }
    trials
}

fn error_index() {
    let codes = kc::codes::every();
    assert!(codes.windows(2).all(|pair| pair[0].id != pair[1].id), "two codes share a number");
    let mut page = String::from(
        "# Error codes\n\n`kc --explain CODE` gives the cause and the cure.\n\n| Code | Meaning |\n|---|---|\n",
    );
    for code in codes {
        writeln!(page, "| {} | {} |", code.id, code.title.replace('|', "\\|")).unwrap();
    }
    matches_blessed(Path::new("../docs/errors.md"), &page);
}

/// The lines of a page's blocks of shell.
fn commands(page: &str) -> Vec<String> {
    let text = std::fs::read_to_string(Path::new("..").join(page)).unwrap().replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let lines: Vec<String> = blocks.flat_map(str::lines).map(String::from).collect();
    assert!(!lines.is_empty());
    lines
}

fn link_examples(folder: &Folder) {
    std::os::unix::fs::symlink(Path::new("../examples").canonicalize().unwrap(), folder.path("examples"))
        .unwrap();
}

/// Runs them in order, beside the examples. `kc` is built already, and the tests are what is running.
fn run_commands(page: &str, folder: &Folder) {
    link_examples(folder);
    for line in commands(page).iter().filter(|line| !line.starts_with("tests/run")) {
        let mut shell = folder.shell(&line.replace("cargo run --release -- ", "kc "));
        // Open MPI may find itself run by root, on one core, with no network.
        shell.envs([
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("OMPI_MCA_btl", "self,vader"),
        ]);
        succeeded(&shell.output().unwrap());
    }
}

/// `cargo test` builds the examples too.
fn launch_without_the_compiler(folder: &Folder) {
    link_examples(folder);
    let line = "kc examples/saxpy.cu --emit spirv,reflect; \"$0\" saxpy.spv saxpy.json";
    let printed = succeeded(&folder.shell(line).arg(programs().join("examples/launch")).output().unwrap());
    assert_eq!(printed, "[12.0, 14.0, 16.0, 18.0]\n");
}

/// Each must name a target of its package, and pass it only files that exist and words that its source has.
fn check_cargo_commands(page: &str) {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .output();
    let metadata: Value = serde_json::from_str(&succeeded(&metadata.unwrap())).unwrap();
    let named =
        |list: &Value, name: &str| list.as_array().unwrap().iter().find(|it| it["name"] == name).cloned();
    for line in commands(page).iter().filter(|line| !line.starts_with("pip install ")) {
        let words = shlex::split(line).unwrap();
        let (own, passed) = words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
        let after = |option: &str| own.windows(2).find(|pair| pair[0] == option).map(|pair| &*pair[1]);
        assert!(matches!(after("cargo"), Some("run" | "bench" | "test")), "{line}");
        let package = after("-p").and_then(|name| named(&metadata["packages"], name)).expect(line);
        for kind in ["bin", "bench", "example", "test"] {
            let Some(name) = after(&format!("--{kind}")) else { continue };
            let target = named(&package["targets"], name).filter(|it| it["kind"][0] == kind).expect(line);
            let source = std::fs::read_to_string(target["src_path"].as_str().unwrap()).unwrap();
            for word in passed.iter().filter(|_| kind != "test") {
                let is_real = match word.strip_prefix("--") {
                    _ if word.contains('/') => Path::new("..").join(word).exists(),
                    Some(option) => {
                        option.is_empty() || source.contains(&format!("{}:", option.replace('-', "_")))
                    }
                    None => kind != "bench" || source.contains(&format!("\"{word}\"")),
                };
                assert!(is_real, "`{word}` in `{line}`");
            }
        }
    }
}
