//! Runs a kernel that lacks a barrier, and prints the interpreter's report of the race.

use kc_diagnostics::{Format, SourceMap, render};
use kc_interp::{Grid, Interpreter, Options, Stop};

const KERNEL: &str = "kir 1
shared @tile size 256 align 4

export grid @reverse(%data: ptr) {
    %thread = thread_index axis 0
    %index: i64 = zext %thread
    %offset = mul %index, 4
    %mirrored = sub 252, %offset
    %element = ptr_add %data, %offset
    %own = ptr_add @tile, %offset
    %other = ptr_add @tile, %mirrored
    %old: i32 = load %element
    store %own, %old
    %new: i32 = load %other
    store %element, %new
    return
}";

fn main() -> Result<(), Stop> {
    let mut sources = SourceMap::default();
    let start = sources.add_file("reverse.kir", KERNEL.as_bytes()).expect("the text is small").start();
    let module = kc_ir::parse(KERNEL, start).expect("the text is sound");
    let kernel = module.function_named("reverse").expect("the text defines it");

    let mut interpreter = Interpreter::new(&module, Options::default())?;
    let data = interpreter.add_buffer("data", (0..=255).collect())?;
    let grid = Grid { groups: [1, 1, 1], threads: [64, 1, 1], shared_bytes: 0 };
    if let Err(Stop::Fault(race)) = interpreter.launch(kernel, &grid, &[data]) {
        print!("{}", render(&sources, &race, Format::Human { color: false }));
    }
    Ok(())
}
