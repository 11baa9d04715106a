//! Comments at the ends of lines: the verdict that a loop must get, or the error that a mistake must.

use std::path::Path;

use libtest_mimic::Trial;
use regex::Regex;

use crate::{failed, kc, matches_blessed, succeeded, trial};

/// With `blessed`, all that `kc check` says must also match the file's `.stderr`.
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
        trials.push(trial(format!("{name} wording"), false, move || {
            let output = kc().arg("check").arg(&path).output().unwrap();
            matches_blessed(
                &path.with_extension("stderr"),
                &String::from_utf8_lossy(&[output.stderr, output.stdout].concat()),
            );
        }));
    }
    trials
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
