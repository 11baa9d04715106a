//! The C files in `files/`, whose comments say what to expect.
//!
//! - A loop's line ends in `// VERDICT`, or in `// VERDICT: TEXT` if its remark must hold that text. The
//!   verdict `error` means that the loop must be refused.
//! - `// run: ENTRY ARGUMENTS => LAUNCHES` calls a function with and without its launches. An argument
//!   is a number (`2.5f` for a float), an array `TYPE[COUNT]` with an optional `:LOW..HIGH` or list of
//!   values, or `@PARAMETER+BYTES` for a pointer into an earlier array. `LAUNCHES` gives the axes of each
//!   in order, with `Nx` before one that repeats, or is `none`.
//!
//! Floats are whole and small, so that reordered sums must still agree to the bit.

use kc_diagnostics::{Format, render};
use kc_ir::{Scalar, Type};
use libtest_mimic::Trial;

use crate::program::{Argument, Program};

pub fn trials() -> Vec<Trial> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/parallel/files");
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let trial = |path: std::path::PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy().into_owned();
        Trial::test(format!("files::{name}"), move || Ok(check(&name, &std::fs::read_to_string(path)?)?))
    };
    paths.into_iter().map(trial).collect()
}

fn check(name: &str, text: &str) -> Result<(), String> {
    let program = Program::compile(name, text)?;
    let (mut failures, mut errors) = (String::new(), 0);
    for (line, number) in text.lines().zip(1..) {
        let result = match line.split_once("// ") {
            Some(("", comment)) => {
                comment.strip_prefix("run: ").map_or(Ok(()), |call| check_run(&program, call))
            }
            Some((_, expected)) => {
                errors += usize::from(expected.starts_with("error"));
                check_verdict(&program, number, expected)
            }
            None => Ok(()),
        };
        failures
            .extend(result.err().map(|failure| format!("{name}:{number}: {}\n    {failure}\n", line.trim())));
    }
    if program.outcome.diagnostics.len() != errors {
        failures += &format!("unexpected errors: {:?}", program.outcome.diagnostics);
    }
    if failures.is_empty() { Ok(()) } else { Err(failures) }
}

fn check_verdict(program: &Program, line: usize, expected: &str) -> Result<(), String> {
    let (verdict, text) = expected.split_once(": ").unwrap_or((expected, ""));
    let errors = program.outcome.diagnostics.iter().map(|error| ("error", error));
    let mut all =
        errors.chain(program.outcome.loops.iter().map(|report| (report.verdict.name(), &report.remark)));
    let (found, remark) =
        all.find(|(_, remark)| program.line(remark.span()) == line).ok_or("no loop is here")?;
    let labels = remark.labels.iter().map(|label| &label.message);
    let has_text = labels.chain(&remark.notes).chain([&remark.message]).any(|part| part.contains(text));
    if found == verdict && has_text {
        Ok(())
    } else {
        Err(render(&program.sources, remark, Format::Human { color: false }))
    }
}

fn check_run(program: &Program, line: &str) -> Result<(), String> {
    let (call, expected) = line.split_once(" => ").ok_or("the launches are missing")?;
    let (mut words, mut random) = (call.split(' '), fastrand::Rng::with_seed(1));
    let entry = words.next().unwrap_or_default();
    let arguments = words.map(|word| argument(word, &mut random).ok_or(format!("cannot read `{word}`")));
    let launches = program.compare(entry, &arguments.collect::<Result<Vec<_>, _>>()?)?;
    let spell = |same: &[u8]| {
        if same.len() > 1 { format!("{}x{}", same.len(), same[0]) } else { same[0].to_string() }
    };
    let found = if launches.is_empty() {
        "none".into()
    } else {
        launches.chunk_by(u8::eq).map(spell).collect::<Vec<_>>().join(" ")
    };
    if found == expected { Ok(()) } else { Err(format!("the launches are {found}")) }
}

fn argument(word: &str, random: &mut fastrand::Rng) -> Option<Argument> {
    if let Some((parameter, bytes)) = word.strip_prefix('@').and_then(|rest| rest.split_once('+')) {
        return Some(Argument::Within(parameter.parse().ok()?, bytes.parse().ok()?));
    } else if let Some(number) = word.strip_suffix('f').and_then(|number| number.parse().ok()) {
        return Some(Argument::Bits(Type::F32.float_bits(number)));
    } else if let Ok(number) = word.parse::<i64>() {
        return Some(Argument::Bits(number as u64));
    }
    let (name, (count, fill)) =
        word.split_once('[').and_then(|(name, rest)| Some((name, rest.split_once(']')?)))?;
    let ty = Type::of(Scalar::ALL.into_iter().find(|scalar| scalar.name() == name)?);
    let (fill, mut bytes) = (fill.strip_prefix(':').unwrap_or("-9..9"), Vec::new());
    for index in 0..count.parse().ok()? {
        let value: f64 = match fill.split_once("..") {
            Some((low, high)) => random.i32(low.parse::<i32>().ok()?..=high.parse().ok()?).into(),
            None => fill.split(',').cycle().nth(index)?.parse().ok()?,
        };
        let bits = if ty.is_float() { ty.float_bits(value) } else { value as i64 as u64 };
        bytes.extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
    }
    Some(Argument::Array(bytes))
}
