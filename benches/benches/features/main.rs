//! The tables of "Features" in `docs/performance.md`: the rest of kc beside what would otherwise be used.
//!
//! Arguments name the parts to measure; by default, all. One whose peer is not installed is skipped with a message.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use kc_benches::{Race, SUITE, Shell, race};

/// The work, kc's command, the peer and its command. In a command, `@` stands for the input.
type Row = [&'static str; 4];

#[rustfmt::skip]
const COMPILING: [Row; 8] = [
    ["`kc check`", "kc check @.c", "`gcc -fsyntax-only`", "gcc -fsyntax-only @.c"],
    ["`--emit ast`", "kc @.c --emit ast", "gcc's dump", "gcc -fsyntax-only -fdump-tree-original @.c"],
    ["`--emit header,dep-info`", "kc @.c --emit header,dep-info", "`gcc -aux-info -MD`", "gcc -fsyntax-only -aux-info @.h -MD @.c"],
    ["`--emit ir,cfg`", "kc @.c --emit ir,cfg", "gcc's dumps", "gcc -O2 -S -fdump-tree-optimized-graph @.c"],
    ["`--emit spirv,spirv-asm,reflect,regions`", "kc @.c --emit spirv,spirv-asm,reflect,regions", "`gcc -O3 -S`", "gcc -O3 -S @.c"],
    ["`kc cc -c`, or `--emit obj`", "kc cc -c @.c -o @-kc.o", "`gcc -O3 -c`", "gcc -O3 -c @.c"],
    ["`--emit staticlib`", "kc @.c --emit staticlib", "The same, and `ar`", "gcc -O3 -c @.c; ar rcs gcc.a @.o"],
    ["`kc cc`, linking", "kc cc @-kc.o main.o", "gcc", "gcc @.o main.o -lm"],
];

#[rustfmt::skip]
const FILES: [Row; 7] = [
    ["`.npy` in and out", "kc run floats.c a=@-f4.npy --out a=kc.npy", "`cp`", "cp @-f4.npy cp.npy"],
    ["The same, from `double`", "kc run copy.c a=@-f8.npy --out b=kc.npy", "NumPy", "python3 files.py convert @-f8.npy py.npy"],
    ["The printed summary", "kc run floats.c a=@-f4.npy", "NumPy", "python3 files.py summarize @-f4.npy"],
    ["PNG in", "kc run bytes.c a=@.png --format json", "Pillow", "python3 files.py decode @.png"],
    ["PNG out", "kc run bytes.c a=@-u1.npy --out a=kc.png", "Pillow", "python3 files.py encode @-u1.npy py.png"],
    ["JPEG in", "kc run bytes.c a=@.jpg --format json", "Pillow", "python3 files.py decode @.jpg"],
    ["JPEG out", "kc run bytes.c a=@-u1.npy --out a=kc.jpg", "Pillow", "python3 files.py encode @-u1.npy py.jpg"],
];

const INTERPRETING: Row = [
    "`--device interp`",
    "kc run @.c --device interp",
    "gcc's sanitizers",
    "gcc -fsanitize=address,undefined @.c; ./a.out",
];

const SAXPY: &str = include_str!("../../kernels/saxpy.c");
/// Calls `saxpy` on so many elements, so many times.
const CALLER: &str = "#include <stdlib.h>
void saxpy(int, float, const float *, float *);
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    float *x = calloc(n, 4), *y = calloc(n, 4);
    for (int calls = atoi(argv[2]); calls > 0; calls--) saxpy(n, 2, x, y);
}";

macro_rules! programs {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("programs/", $name, ".c")))),*] };
}

const PROGRAMS: [(&str, &str); 6] = programs!("align" "machine" "matches" "orbit" "sort" "trees");

/// A part's name, and what prints its rows.
type Part = (&'static str, fn(&Shell) -> Result<()>);

const PARTS: [Part; 5] = [
    ("compiling", compiling),
    ("files", files),
    ("interp", interpreting),
    ("calls", calls),
    ("sequential", sequential),
];

fn main() -> Result<()> {
    let is_wanted = race::wanted_parts(&PARTS.map(|part| part.0))?;
    kc_benches::build_kc()?;
    race::keep_to_one_core()?;
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("KC_DEVICE", "cpu") };
    println!(
        "| Work | Peer | Small, ms | Times faster | Large, ms | Times faster |\n|---|---|--:|--:|--:|--:|"
    );
    for (name, measure) in PARTS.into_iter().filter(|part| is_wanted(part.0)) {
        measure(&Shell::new()?).unwrap_or_else(|cause| eprintln!("skipped {name}: {cause:#}"));
    }
    Ok(())
}

/// Runs commands that `;` separates and that need no quoting. Gives what the last one prints.
fn run(shell: &Shell, commands: &str) -> Result<String> {
    commands.split(';').try_fold(String::new(), |_, command| {
        let words: Vec<&str> = command.split_whitespace().collect();
        match words[0] {
            "kc" => shell.run(&shell.kc, &words[1..]),
            own if own.starts_with("./") => shell.run(shell.path(own), &words[1..]),
            other => shell.run(other, &words[1..]),
        }
    })
}

fn print_races(work: &str, peer: &str, races: [Result<Race>; 2]) -> Result<()> {
    let cells =
        races.map(|race| race.map(|it| format!("{:.1} | {:.2}", it.kc.as_secs_f64() * 1e3, it.ratio())));
    let [small, large] = cells;
    println!("| {work} | {peer} | {} | {} |", small?, large?);
    Ok(())
}

fn print_rows(shell: &Shell, rows: &[Row], inputs: [&'static str; 2]) -> Result<()> {
    rows.iter().try_for_each(|[work, ours, peer, theirs]| {
        let race = |input| {
            let [ours, theirs] = [ours, theirs].map(|command| command.replace('@', input));
            Race::run(input, || run(shell, &ours), || run(shell, &theirs))
        };
        print_races(work, peer, inputs.map(race))
    })
}

fn compiling(shell: &Shell) -> Result<()> {
    shell.write("one.c", SAXPY)?;
    shell.write("all.c", &SUITE.iter().map(|kernel| kernel.c).collect::<String>())?;
    shell.write("main.c", "int main(void) {}")?;
    run(shell, "gcc -c main.c")?;
    print_rows(shell, &COMPILING, ["one", "all"])
}

fn files(shell: &Shell) -> Result<()> {
    shell.write("files.py", include_str!("files.py"))?;
    shell.write("floats.c", "void touch(int h, int w, float a[h][w]) { a[0][0] = 0; }")?;
    shell.write("bytes.c", "void touch(int h, int w, unsigned char a[h][w][3]) { a[0][0][0] = 0; }")?;
    shell.write(
        "copy.c",
        "void copy(int h, int w, const float a[h][w], float b[h][w]) { __builtin_memcpy(b, a, 4L * h * w); }",
    )?;
    run(shell, "python3 files.py make 64; python3 files.py make 4096")
        .context("it needs NumPy and Pillow")?;
    print_rows(shell, &FILES, ["64", "4096"])
}

fn interpreting(shell: &Shell) -> Result<()> {
    let sort = include_str!("programs/sort.c");
    shell.write("few.c", &sort.replace("1 << 20", "1 << 8"))?;
    shell.write("many.c", sort)?;
    print_rows(shell, &[INTERPRETING], ["few", "many"])
}

fn calls(shell: &Shell) -> Result<()> {
    shell.write("saxpy.c", SAXPY)?;
    shell.write("caller.c", CALLER)?;
    run(shell, "kc saxpy.c --emit staticlib; gcc caller.c libsaxpy.a -lm -ldl -lpthread -o ours")?;
    run(shell, "gcc -O3 caller.c saxpy.c -o theirs")?;
    print_rows(
        shell,
        &[["Calls from C", "./ours @", "`gcc -O3`", "./theirs @"]],
        ["64 100000", "4000000 20"],
    )?;

    let mut session = kc::compile(SAXPY, &kc::Options::default())?.session(kc::Device::Cpu)?;
    let race = |(n, calls): (usize, u32)| {
        let (x, mut ours, mut theirs) = (vec![1f32; n], vec![0f32; n], vec![0f32; n]);
        let call = || {
            (0..calls).try_for_each(|_| {
                session.call("saxpy", kc::args![n, 2f32, &x[..], &mut ours[..]]).map(drop).map_err(Into::into)
            })
        };
        let plain = || {
            (0..calls)
                .for_each(|_| black_box(&mut theirs).iter_mut().zip(&x).for_each(|(y, x)| *y += 2.0 * x));
            Ok(())
        };
        Race::run("saxpy", call, plain)
    };
    print_races("Calls from Rust", "A Rust loop", [(64, 100_000), (4_000_000, 20)].map(race))
}

/// A table of its own, of kc's time over that of `gcc -O2`.
fn sequential(shell: &Shell) -> Result<()> {
    println!(
        "\n| Time over `gcc -O2` | {} |\n|---|{}",
        PROGRAMS.map(|it| it.0).join(" | "),
        "--:|".repeat(PROGRAMS.len())
    );
    for (way, build, ours) in [
        ("`kc cc`", "kc cc program.c", "./a.out"),
        ("`kc cc -C checks=off`", "kc cc program.c -C checks=off", "./a.out"),
        ("`kc run`, with its compiling", "kc check program.c", "kc run program.c"),
    ] {
        let cell = |(name, source)| {
            shell.write("program.c", source)?;
            let want = run(shell, &format!("{build}; gcc -O2 program.c -lm -o theirs; ./theirs"))?;
            ensure!(run(shell, ours)? == want, "{name} prints a wrong result");
            Ok(format!(
                "{:.1}",
                Race::run(name, || run(shell, ours), || run(shell, "./theirs"))?.ratio().recip()
            ))
        };
        println!("| {way} | {} |", PROGRAMS.into_iter().map(cell).collect::<Result<Vec<_>>>()?.join(" | "));
    }
    Ok(())
}
