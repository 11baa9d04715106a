//! Runs each `files/*.kir`. A file names its passes in a comment, and each function says what must
//! become of it:
//!
//! - `// expect: a | b`: its text holds `a`, and later `b`;
//! - `// absent: a | b`: it holds neither;
//! - `// run: 1 buffer | 2 null`: with each list of arguments it does the same as before.

use std::path::Path;

use kc_interp::Interpreter;
use kc_ir::{Function, Module};
use kc_opt::{Options, Trust};

fn apply(module: &mut Module, step: &str) {
    let options = Options { verify_each: true, ..Options::default() };
    let edit: fn(&mut Function, &mut Module, Options<'_>) = match step {
        "canonicalize" => return kc_opt::canonicalize(module, options).unwrap(),
        "optimize_kernel" => |func, module, options| kc_opt::optimize_kernel(func, module, options),
        "insert_checks" => {
            |func, module, options| kc_opt::insert_checks(func, module, Trust::Footprint, options)
        }
        "close_loops" => |func, _, _| kc_opt::close_loops(func),
        "lower_checks" => |func, _, _| _ = kc_opt::lower_checks(func),
        _ => return kc_opt::run_passes(module, &[step], options).unwrap(),
    };
    for id in module.functions.keys() {
        module.edit(id, |func, module| edit(func, module, options));
    }
}

/// What a call returns and leaves in its buffers, or nothing if it fails.
pub fn behaviour(module: &Module, name: &str, arguments: &str) -> Option<(Vec<u64>, Vec<Vec<u8>>)> {
    let id = module.function_named(name).unwrap();
    let mut machine = Interpreter::new(module, kc_interp::Options::default()).unwrap();
    let mut buffers = Vec::new();
    let mut argument = |(word, ty): (&str, &kc_ir::Type)| match word {
        "null" => 0,
        "buffer" => {
            buffers.push(machine.add_buffer("buffer", (1..=64).collect()).unwrap());
            buffers[buffers.len() - 1]
        }
        _ => word.strip_prefix("0x").map_or_else(
            || ty.truncate(word.parse::<i64>().unwrap() as u64),
            |digits| u64::from_str_radix(digits, 16).unwrap(),
        ),
    };
    let bits: Vec<u64> =
        arguments.split_whitespace().zip(&module.functions[id].params).map(&mut argument).collect();
    let results = machine.call(id, &bits).ok()?;
    Some((results, buffers.iter().map(|&buffer| machine.bytes(buffer).unwrap().to_vec()).collect()))
}

/// The directives of one file that do not hold.
fn failures(source: &str) -> Vec<String> {
    let before = kc_ir::parse(source, 1).unwrap();
    let (mut after, mut name, mut failures) = (before.clone(), "", Vec::new());
    for line in source.lines() {
        if let Some((_, signature)) = line.split_once('@').filter(|_| line.ends_with('{')) {
            name = signature.split('(').next().unwrap();
        }
        let Some((kind, rest)) = line.trim().strip_prefix("// ").and_then(|it| it.split_once(':')) else {
            continue;
        };
        if kind == "passes" {
            rest.split(',').for_each(|step| apply(&mut after, step.trim()));
            assert_eq!(kc_ir::verify(&after), []);
            continue;
        }
        let text = after.functions[after.function_named(name).unwrap()].display(&after).to_string();
        let body = text.split_once('\n').map_or("", |(_, body)| body);
        let mut unread = body;
        for part in rest.split('|').map(str::trim) {
            let holds = match kind {
                "expect" => unread.split_once(part).map(|(_, later)| unread = later).is_some(),
                "absent" => !body.contains(part),
                "run" => behaviour(&before, name, part) == behaviour(&after, name, part),
                _ => panic!("unknown directive `{kind}`"),
            };
            if !holds {
                failures.push(format!("{kind}: {part}\n{text}"));
            }
        }
    }
    failures
}

#[test]
fn every_file_meets_its_expectations() {
    let mut report = String::new();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/opt/files").read_dir().unwrap() {
        let path = entry.unwrap().path();
        println!("{}", path.display());
        for failure in failures(&std::fs::read_to_string(&path).unwrap()) {
            report += &format!("{}: {failure}\n", path.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}
