//! The manual says what is so.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;

use crate::{matches_blessed, programs, succeeded, trial};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![trial("manual lists every error code".into(), false, error_index)];
    for page in ["README.md", "docs/guide.md", "docs/embedding.md", "docs/spirv.md", "examples/README.md"] {
        trials.push(trial(format!("manual {page} has commands that work"), true, move || run_commands(page)));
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

/// Runs, in order and beside the examples, each line of a page that starts `kc` or would start it through Cargo.
fn run_commands(page: &str) {
    let scratch = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(
        Path::new("../examples").canonicalize().unwrap(),
        scratch.path().join("examples"),
    )
    .unwrap();
    let text = std::fs::read_to_string(Path::new("..").join(page)).unwrap().replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let lines = blocks
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix("kc ").or(line.strip_prefix("cargo run --release -- ")));
    let commands: Vec<&str> = lines.collect();
    assert!(!commands.is_empty());
    for arguments in commands {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("\"$0\" {arguments}")]).arg(programs().join("kc"));
        succeeded(&shell.current_dir(scratch.path()).output().unwrap());
    }
}
