//! Comments at the ends of lines: the verdict that a loop must get, or the error that a mistake must.

use std::path::{Path, PathBuf};

use libtest_mimic::Trial;
use regex::Regex;

use crate::{failed, kc, matches_blessed, succeeded, trial};

/// With `blessed`, all that kc says must also match the file's `.stderr`.
pub fn trials(path: &Path, blessed: bool) -> Vec<Trial> {
    let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    let marked = |pattern: &str| -> Vec<(usize, String)> {
        let pattern = Regex::new(pattern).unwrap();
        text.lines()
            .zip(1..)
            .filter_map(|(line, number)| Some((number, pattern.captures(line)?[1].into())))
            .collect()
    };
    let (verdicts, errors) = (marked(r"\S.* // (parallel|carried)$"), marked(r"\S.* (?://|;) error: (.+)$"));
    let (mut trials, name) = (Vec::new(), path.display());
    if !verdicts.is_empty() {
        let path = path.to_owned();
        trials.push(trial(format!("{name} verdicts"), false, move || check_verdicts(&path, &verdicts)));
    }
    if !errors.is_empty() {
        let path = path.to_owned();
        trials.push(trial(format!("{name} errors"), false, move || check_errors(&path, &errors)));
    }
    if blessed {
        let path = path.to_owned();
        let commands = marked(r"^// kc: (.+)$");
        trials.push(trial(format!("{name} wording"), false, move || {
            let said = match commands.is_empty() {
                true => {
                    String::from_utf8_lossy(&kc().arg("check").arg(&path).output().unwrap().stderr).into()
                }
                false => {
                    commands.iter().map(|(_, command)| failing_command(&path, command)).collect::<String>()
                }
            };
            matches_blessed(&path.with_extension("stderr"), &said);
        }));
    }
    trials
}

/// Runs `ARGUMENTS => CODE`, in which `FILE` stands for the path, and returns a transcript.
fn failing_command(path: &Path, command: &str) -> String {
    let (arguments, code) = command.split_once(" => ").expect("a command names its error");
    let arguments = arguments.replace("FILE", path.to_str().unwrap());
    let output = kc().args(shlex::split(&arguments).unwrap()).output().unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)), "kc {arguments}: {}", output.status);
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains(&format!("error[{code}]")), "kc {arguments} gives no {code}:\n{said}");
    format!("$ kc {arguments}\n{said}")
}

/// Every code has been seen, but for a few whose tests lie elsewhere.
pub fn every_code_is_shown(files: &[PathBuf]) {
    // The first four need a caller of the library, and the rest depend on the machine's devices and tools.
    const TESTED_ELSEWHERE: &[&str] =
        &["E0523", "E0791", "E0825", "E0830", "E0700", "E0840", "E0843", "E0844", "E0920", "E0921"];
    let read = |path: &PathBuf| std::fs::read_to_string(path.with_extension("stderr")).unwrap_or_default();
    let said: String = files.iter().map(read).collect();
    let is_shown = |id: &&str| said.contains(&format!("[{id}]")) || TESTED_ELSEWHERE.contains(id);
    let missing: Vec<_> = kc::codes::every().iter().map(|code| code.id).filter(|id| !is_shown(id)).collect();
    assert!(missing.is_empty(), "no file in tests/ui shows {missing:?}");
}

fn check_verdicts(path: &Path, marks: &[(usize, String)]) {
    let output = kc().arg("check").arg(path).args(["--format", "json"]).output().unwrap();
    let report: serde_json::Value = serde_json::from_str(&succeeded(&output)).unwrap();
    for (line, mark) in marks {
        let here: Vec<_> =
            report["loops"].as_array().unwrap().iter().filter(|it| it["line"] == *line).collect();
        let is_parallel = here.iter().all(|it| it["verdict"] != "sequential");
        assert!(
            !here.is_empty() && is_parallel == (mark == "parallel"),
            "line {line} is marked {mark}: {here:?}"
        );
    }
}

/// Each marked line has its error, and no other line has one.
fn check_errors(path: &Path, marks: &[(usize, String)]) {
    let output = kc().arg("check").arg(path).args(["--error-format", "short"]).output().unwrap();
    let file = regex::escape(path.to_str().unwrap());
    for (line, pattern) in marks {
        failed(&output, 1, &format!(r"(?-s){file}:{line}:\d+: error.*({pattern})"));
    }
    let text = String::from_utf8_lossy(&output.stderr);
    for found in Regex::new(&format!(r"{file}:(\d+):\d+: error.*")).unwrap().captures_iter(&text) {
        assert!(marks.iter().any(|(line, _)| line.to_string() == found[1]), "unexpected {}", &found[0]);
    }
}
