//! `// run:` lines: kc against gcc on the same data.

use std::path::{Path, PathBuf};

use kc::{Array, Scalar};
use libtest_mimic::Trial;

use crate::data::{self, Tolerance};
use crate::{failed, kc, oracle, succeeded, trial};

/// The interpreter is spared cases with more numbers than this.
const INTERPRETER_LIMIT: usize = 2_000_000;

const OPTIMIZED: &str = "-Copt-level=2";
/// A device that takes every slow path: staged transfers, split launches, and emulated narrow types and atomics.
const LESSER_DEVICE: &str = "-Zrestrict=staging-bytes:65536,group-count:16,hide:float16,hide:int8,hide:int16,\
                             hide:storage8,hide:storage16,hide:atomic_add_float32,hide:round_to_even";
const SETTINGS: [&str; 3] = ["-Copt-level=0", OPTIMIZED, LESSER_DEVICE];

#[derive(Clone)]
pub struct Case {
    pub path: PathBuf,
    pub entry: String,
    pub flags: Vec<String>,
    arguments: Vec<String>,
    expectations: Vec<String>,
}

pub enum Value {
    Literal(String),
    Array(Array),
}

/// A file's cases, each with its line.
pub fn read(path: &Path) -> Vec<(usize, Case)> {
    let mut cases = Vec::new();
    for (number, line) in (1..).zip(std::fs::read_to_string(path).unwrap().lines()) {
        let Some(line) = line.strip_prefix("// run: ") else { continue };
        let (call, expectations) = line.split_once(" => ").unwrap_or((line, ""));
        let mut arguments = shlex::split(call).unwrap();
        let flags = arguments
            .split_off(arguments.iter().position(|word| word.starts_with('-')).unwrap_or(arguments.len()));
        let (entry, expectations) = (arguments.remove(0), shlex::split(expectations).unwrap());
        cases.push((number, Case { path: path.into(), entry, flags, arguments, expectations }));
    }
    cases
}

pub fn trials(path: &Path) -> Vec<Trial> {
    let mut trials = Vec::new();
    let text = std::fs::read_to_string(path).unwrap();
    for (line, case) in read(path) {
        for devices in [&["cpu", "interp"][..], &["vulkan"]] {
            let (name, case) =
                (format!("{}:{line} {} on {}", path.display(), case.entry, devices.join(", ")), case.clone());
            trials.push(trial(name, devices == ["vulkan"], move || case.check(devices)));
        }
    }
    if !trials.is_empty()
        && text.lines().any(|line| line.ends_with("// parallel") || line.contains("__global__"))
    {
        let path = path.to_owned();
        trials.push(trial(format!("{} is valid SPIR-V", path.display()), true, move || validate(&path)));
    }
    trials
}

fn validate(path: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let module = scratch.path().join("module.spv");
    for bindings in ["bindings=addresses", "bindings=descriptors"] {
        succeeded(&kc().arg(path).args(["-C", bindings, "-o"]).arg(&module).output().unwrap());
        succeeded(
            &std::process::Command::new("spirv-val")
                .args(["--target-env", "vulkan1.2"])
                .arg(&module)
                .output()
                .unwrap(),
        );
    }
}

impl Case {
    pub fn expectation(&self, key: &str) -> Option<&str> {
        self.expectations.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn tolerance(&self, default: Option<f64>) -> Tolerance {
        let number = |key| self.expectation(key).map(|text| text.parse().unwrap());
        number("ulp").map_or(Tolerance::Relative(number("tol").or(default)), Tolerance::Ulp)
    }

    fn check(&self, devices: &[&str]) {
        let scratch = tempfile::tempdir().unwrap();
        let (scratch, rng) = (scratch.path(), &mut fastrand::Rng::with_seed(1));
        let (mut values, mut words, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        for (name, text) in self.arguments.iter().map(|word| word.split_once('=').unwrap()) {
            let file = scratch.join(format!("{name}.npy"));
            let array = data::generate(text, rng).inspect(|array| data::save(&file, array));
            words.push(format!("{name}={}", if array.is_some() { file.to_str().unwrap() } else { text }));
            arrays.extend(array.as_ref().map(|array| (name, array.len())));
            values.push((name.to_owned(), array.map_or(Value::Literal(text.into()), Value::Array)));
        }
        let reference = self.expectation("fails").is_none().then(|| oracle::run(self, &values, scratch));
        let is_large = arrays.iter().any(|&(_, length)| length > INTERPRETER_LIMIT);
        for (&device, level) in devices.iter().flat_map(|device| SETTINGS.map(|level| (device, level))) {
            let is_needless = level == LESSER_DEVICE && device != "vulkan";
            if is_needless || is_large && (device == "interp" || level != OPTIMIZED) {
                continue;
            }
            let out = scratch.join(format!("{device} {level}"));
            let mut command = kc();
            command.arg("run").arg(&self.path).args(&words).args([
                "--entry",
                &self.entry,
                "--device",
                device,
                level,
            ]);
            let output =
                command.args(["--format", "json", "--out-dir"]).arg(&out).args(&self.flags).output().unwrap();
            if let Some(pattern) = self
                .expectation("fails")
                .or(self.expectation("may-fail").filter(|_| !output.status.success()))
            {
                failed(&output, 1, pattern);
                continue;
            }
            let report: serde_json::Value = serde_json::from_str(&succeeded(&output)).unwrap();
            let (wanted, returned) = reference.as_ref().unwrap();
            for ((name, _), want) in arrays.iter().zip(wanted) {
                let saved = [&out, scratch]
                    .map(|folder| folder.join(format!("{name}.npy")))
                    .into_iter()
                    .find(|path| path.exists());
                data::compare(
                    &format!("`{name}` ({device}, {level})"),
                    &data::load(&saved.unwrap()),
                    want,
                    self.tolerance(None),
                );
            }
            self.check_report(&report, device, *returned);
            if device == "vulkan" && level != LESSER_DEVICE {
                self.check_traffic(&report);
            }
        }
    }

    fn check_report(&self, report: &serde_json::Value, device: &str, returned: Option<Scalar>) {
        assert_eq!(report["device"]["kind"], device);
        if let Some(want) = returned {
            let value = &report["return"];
            match want.as_integer() {
                Some(want) => assert_eq!(
                    value.as_i64().or(value.as_u64().map(|it| it as i64)),
                    Some(want as i64),
                    "the return value"
                ),
                None => {
                    let got = value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap());
                    let [got, want] =
                        [got, want.as_f64()].map(|number| Array::from_slice(&[number]).unwrap());
                    data::compare("the return value", &got, &want, self.tolerance(Some(1e-5)));
                }
            }
        }
    }

    fn check_traffic(&self, report: &serde_json::Value) {
        let count = |key: &str| report[key].as_u64().unwrap();
        let (low, high) = self.expectation("launches").unwrap_or("1..").split_once("..").unwrap();
        let allowed = low.parse().unwrap()..=high.parse().unwrap_or(u64::MAX);
        assert!(allowed.contains(&count("launches")), "{} launches, want {low}..{high}", count("launches"));
        let moved = count("bytes_uploaded") + count("bytes_downloaded");
        assert!(
            self.expectation("moves").is_none_or(|most| moved <= most.parse().unwrap()),
            "{moved} bytes moved"
        );
    }
}
