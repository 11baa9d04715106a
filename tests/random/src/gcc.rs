//! The reference for C: many programs in one executable from gcc.

use std::fmt::Write;
use std::process::Command;

use crate::tool::{output_of, scratch_folder};
use crate::{Data, M, N, Program, WORDS, input};

/// The result of each program.
pub(crate) fn run(programs: &[&Program]) -> Result<Vec<Data>, String> {
    if programs.is_empty() {
        return Ok(Vec::new());
    }
    let (mut source, mut calls) = (String::from("#include <stdio.h>\n#include <string.h>\n"), String::new());
    for (index, program) in programs.iter().enumerate() {
        let text = program.source.replace("own_", &format!("own{index}_"));
        _ = writeln!(source, "#line 1 {:?}\n{text}", program.path);
        _ = writeln!(
            calls,
            "memcpy(data, input, sizeof data); own{index}_run({N}, {M}, data, data + {WORDS});"
        );
        _ = writeln!(calls, "fwrite(data, sizeof data, 1, stdout);");
    }
    let words: Vec<String> = input().iter().map(|word| format!("{word:#x}")).collect();
    _ = writeln!(source, "static const unsigned long input[] = {{{}}};", words.join(","));
    _ = writeln!(source, "static unsigned long data[2 * {WORDS}];\nint main(void) {{\n{calls}}}");

    let folder = scratch_folder()?;
    let (file, executable) = (folder.path().join("all.c"), folder.path().join("all"));
    std::fs::write(&file, source).map_err(|error| error.to_string())?;
    // Without `-frounding-math`, gcc folds `0.0 - (double)i` to a negation, which is -0 when `i` is 0.
    let flags = [
        "-std=gnu11",
        "-w",
        "-fwrapv",
        "-fsigned-char",
        "-fno-strict-aliasing",
        "-ffp-contract=off",
        "-frounding-math",
    ];
    output_of(Command::new("gcc").args(flags).arg(file).arg("-lm").arg("-o").arg(&executable))?;
    let bytes = output_of(&mut Command::new(executable))?;
    Ok(bytes.chunks(16 * WORDS).map(bytemuck::pod_collect_to_vec).collect())
}
