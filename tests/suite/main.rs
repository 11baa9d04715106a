//! End-to-end tests of the `kc` command. `README.md` gives the formats.

mod annotations;
mod cases;
mod cc;
mod command;
mod cuda;
mod data;
mod folder;
mod limits;
mod manual;
mod oracle;
mod pipelines;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use libtest_mimic::{Arguments, Trial};

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for path in sources("cases") {
        trials.extend(cases::trials(&path));
        trials.extend(annotations::trials(&path, false));
    }
    trials.extend(sources("ui").iter().flat_map(|path| annotations::trials(path, true)));
    trials.push(trial("ui/ shows every code".into(), false, || {
        annotations::every_code_is_shown(&sources("ui"))
    }));
    trials.extend(pipelines::trials(&sources("cases")));
    trials.extend(cc::trials());
    trials.extend(command::trials());
    trials.extend(limits::trials());
    trials.extend(cuda::trials());
    trials.extend(manual::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A test that fails by panicking.
fn trial(name: String, needs_vulkan: bool, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
    .with_ignored_flag(needs_vulkan)
}

/// The programs below a folder, in order. Cargo starts a test in its package's folder.
fn sources(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let within = |path: PathBuf| match path.extension().and_then(OsStr::to_str) {
        _ if path.is_dir() => sources(path),
        Some("c" | "cu" | "kir") => vec![path],
        _ => Vec::new(),
    };
    paths.into_iter().flat_map(within).collect()
}

/// The folder where Cargo put `kc`.
fn programs() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into()
}

fn kc() -> Command {
    let mut command = Command::new(programs().join("kc"));
    command.env_remove("KC_DEVICE");
    command
}

/// Standard output, from a command that succeeded in silence. The validation layers would break it.
#[track_caller]
fn succeeded(output: &Output) -> String {
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}:\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into()
}

#[track_caller]
fn failed(output: &Output, status: i32, pattern: &str) {
    let text = String::from_utf8_lossy(&output.stderr);
    let matches = regex::Regex::new(&format!("(?is){pattern}")).unwrap().is_match(&text);
    assert!(
        output.status.code() == Some(status) && matches,
        "want status {status} and /{pattern}/, got {}:\n{text}",
        output.status
    );
}

/// Compares with a file that `KC_BLESS=1` rewrites.
fn matches_blessed(path: &Path, text: &str) {
    if std::env::var_os("KC_BLESS").is_some() {
        std::fs::write(path, text).unwrap();
    }
    let blessed = std::fs::read_to_string(path).unwrap_or_default();
    assert!(blessed == text, "{} differs; KC_BLESS=1 would make it:\n{text}", path.display());
}
