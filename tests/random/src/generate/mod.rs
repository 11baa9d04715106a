//! The generators. Each program ends, and has one meaning in C with wrapping integers.
//!
//! Each seed switches some features off altogether, which finds more than mixing all of them every time
//! (Groce and others, "Swarm Testing").

mod c_kernel;
mod c_values;
mod csmith;
mod gotos;
mod ir_control;
mod ir_values;
mod loops;

use crate::{N, Program, ROW_WORDS};

/// A kind of program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// A parallel loop in IR, with vectors, slots, calls and any control flow.
    Ir,
    /// A parallel loop in C whose body is a random graph of gotos.
    Gotos,
    /// A parallel loop in C with every integer type, floats, structs, pointers and all statements.
    Kernel,
    /// Nests of C loops over arrays that overlap, which may or may not be parallel.
    Loops,
    /// A program from Csmith, as a kernel or as host code.
    Csmith,
}

impl Kind {
    /// The program of this kind for a seed. It fails if Csmith does.
    pub fn generate(self, seed: u64) -> Result<Program, String> {
        let mut dice = Dice(fastrand::Rng::with_seed(seed << 3 | self as u64));
        let is_portable = !matches!(self, Kind::Ir | Kind::Kernel) || dice.chance(85);
        let rows = match self {
            Kind::Loops => 0,
            Kind::Csmith => dice.chance(85).into(),
            _ => N as u32,
        };
        let (name, extension, source) = match self {
            Kind::Ir => ("ir", "kir", ir_control::generate(dice, is_portable)),
            Kind::Gotos => ("gotos", "c", gotos::generate(dice)),
            Kind::Kernel => ("kernel", "c", c_kernel::generate(dice, is_portable)),
            Kind::Loops => ("loops", "c", loops::generate(dice)),
            Kind::Csmith => ("csmith", "c", csmith::generate(dice, seed, rows > 0)?),
        };
        let path = format!("{name}-{seed}.{extension}").into();
        Ok(Program { path, source, seed, is_portable, is_exact: self == Kind::Loops, rows })
    }
}

struct Dice(fastrand::Rng);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit)
    }

    fn between(&mut self, least: i64, most: i64) -> i64 {
        self.0.i64(least..=most)
    }

    fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// One of the items that fit, if any does.
    fn pick_where<T: Clone>(&mut self, items: &[T], fits: impl Fn(&T) -> bool) -> Option<T> {
        self.0.choice(items.iter().filter(|item| fits(item)).collect::<Vec<_>>()).cloned()
    }

    /// An integer of the sort that folding and wrapping go wrong on.
    fn bits(&mut self) -> u64 {
        let power = 1u64 << self.below(64);
        let edge = 1u64 << self.pick(&[7, 8, 15, 16, 31, 32, 63]);
        let (small, noise) = (self.between(-9, 20) as u64, self.0.u64(..));
        self.pick(&[0, 1, 2, u64::MAX, small, small, power, power - 1, edge, edge - 1, noise])
    }

    /// A float that every type holds, or nearly, as both C and the IR write it.
    fn float(&mut self) -> &'static str {
        self.pick(&["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "0.1", "-3.75", "7.0", "100.3"])
    }
}

/// Source text, line by line.
#[derive(Default)]
struct Text {
    source: String,
    depth: usize,
    names: usize,
}

impl Text {
    /// Adds a line, indented by the braces around it.
    fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.depth -= usize::from(line.starts_with('}'));
        self.source.extend([&"    ".repeat(self.depth), line, "\n"]);
        self.depth += usize::from(line.ends_with('{'));
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Opens the C entry and its parallel loop, in which `in` and `out` are the iteration's rows.
    fn open_rows(&mut self) {
        self.line("void own_run(int n, int m, unsigned long *x, unsigned long *y) {");
        self.line("#pragma omp parallel for");
        self.line("for (int row = 0; row < n; row++) {");
        self.line(format!("const unsigned long *in = x + row * {ROW_WORDS};"));
        self.line(format!("unsigned long *out = y + row * {ROW_WORDS};"));
    }

    fn close_rows(mut self) -> String {
        self.line("}");
        self.line("}");
        self.source
    }
}
