//! Programs from Csmith (Yang and others, "Finding and Understanding Bugs in C Compilers"), made into kernels.
//!
//! Each function gets a pointer to a `state`, which holds fuel for the loops that would not end. In a kernel it
//! holds the global variables too, so that an iteration has its own. Other programs keep them, as host code.

use std::process::Command;

use super::{Dice, Text};
use crate::tool::{output_of, scratch_folder};

const PRELUDE: &str = "#include <float.h>
#include <math.h>
#include <csmith/random_inc.h>
#define transparent_crc(value, name, flag) (hash = hash * 1000003 ^ (value))";

/// Programs of about a hundred lines.
const SIZE: &str = "--max-funcs 4 --max-block-depth 3 --max-block-size 3 --max-expr-complexity 6 \
                    --max-array-dim 2 --max-array-len-per-dim 4 --max-struct-fields 5";
const FEATURES: [&str; 6] = ["pointers", "bitfields", "volatiles", "unions", "structs", "arrays"];
/// How many jumps and trips of loops a program may make.
const FUEL: usize = 200;

pub(super) fn generate(mut dice: Dice, seed: u64, is_kernel: bool) -> Result<String, String> {
    // Csmith leaves a file in its working directory.
    let (folder, mut command) = (scratch_folder()?, Command::new("csmith"));
    command.current_dir(&folder).args(["--concise", "--no-argc", "--seed", &seed.to_string()]);
    command.args(SIZE.split(' '));
    let is_off = FEATURES.map(|_| dice.chance(30));
    command.args(FEATURES.iter().zip(is_off).filter(|it| it.1).map(|(feature, _)| format!("--no-{feature}")));
    // A pointer to a packed member is misaligned, and kc refuses some packed bit-fields.
    command.args((!(is_off[0] && is_off[1])).then_some("--no-packed-struct"));
    adapt(&String::from_utf8_lossy(&output_of(&mut command)?), is_kernel)
        .ok_or_else(|| "the program from csmith is not laid out as version 2.3 does".into())
}

fn adapt(program: &str, is_kernel: bool) -> Option<String> {
    let (_, program) = program.split_once("static long __undefined;")?;
    let (program, main) = program.split_once("int main (void)")?;
    let (types, program) = program.split_at(program.find("\nstatic ")?);
    let (variables, functions) = program.split_at(program[..program.find(" func_1(")?].rfind('\n')?);
    let (main, _) = main.split_once('{')?.1.split_once("platform_main_end")?;

    let mut text = Text::default();
    let variable = if is_kernel { "state->" } else { "own_" };
    text.line(PRELUDE);
    text.line(rename(types, variable));
    let (mut members, mut values) = (String::new(), String::new());
    for line in variables.lines().filter(|line| !line.is_empty()) {
        if is_kernel {
            let (declaration, value) = line.strip_prefix("static ")?.strip_suffix(';')?.split_once(" = ")?;
            members += &format!("    {};\n", rename(declaration, ""));
            values += &format!(",\n        {}", rename(value, "own."));
        } else {
            text.line(rename(line, variable));
        }
    }
    text.line(format!("struct own_state {{\n    int fuel;\n{members}}};"));
    for line in functions.lines().filter(|line| !line.trim().is_empty()) {
        text.source += &(rename(&spend_fuel(line), variable) + "\n");
    }
    text.line("void own_run(int n, int m, unsigned long *x, unsigned long *y) {");
    text.line(if is_kernel { "#pragma omp parallel for" } else { "" });
    text.line("for (int row = 0; row < (n > 0); row++) {");
    text.line(format!("struct own_state own = {{{FUEL}{values}}}, *state = &own;"));
    text.line("unsigned long hash = 0;");
    let is_own =
        |line: &&str| !["if (print_hash", "platform_", "crc32_"].iter().any(|it| line.starts_with(it));
    main.lines().map(str::trim).filter(is_own).for_each(|line| text.line(rename(line, variable)));
    text.line("y[row] = hash;");
    Some(text.close_rows())
}

/// The loops that Csmith puts a test in parentheses for may end after any trip. The others fill arrays.
fn spend_fuel(line: &str) -> String {
    match line.trim_start().split(' ').next() {
        Some("for") => line.replacen("; (", "; state->fuel-- > 0 && (", 1),
        Some("goto") => line.replacen("goto", "if (state->fuel-- > 0) goto", 1),
        _ => line.into(),
    }
}

/// Prefixes the names at file scope, and passes `state` to each function.
fn rename(line: &str, variable_prefix: &str) -> String {
    let is_numbered =
        |word: &str, prefix| word.strip_prefix(prefix).is_some_and(|it| it.parse::<u32>().is_ok());
    let state = if line.starts_with("static") { "struct own_state *state" } else { "state" };
    let separates = |character: char| !character.is_alphanumeric() && character != '_';
    let renamed = line.split_inclusive(separates).map(|piece| match piece.trim_end_matches(separates) {
        word if is_numbered(word, "g_") => format!("{variable_prefix}{piece}"),
        word if is_numbered(word, "func_") => format!("own_{piece}{state}, "),
        word if is_numbered(word, "S") || is_numbered(word, "U") => format!("own_{piece}"),
        _ => piece.into(),
    });
    renamed.collect::<String>().replace("state, void)", "state)").replace("state, )", "state)")
}
