//! `kc cc`, whole programs of several files, and libraries for C.

use std::process::{Command, Output};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::folder::{Folder, folder_trials};
use crate::{succeeded, trial};

macro_rules! files {
    ($($folder:literal $name:literal),*) => { &[$(($name, include_str!(concat!($folder, $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "../programs/" "foreign.c", "../programs/" "list.c", "../programs/" "mixed.c", "../programs/" "resident.c", "../programs/" "steps.c",
    "../programs/" "structs.c", "../../examples/" "halo.c", "../../examples/library/" "blas.c",
    "../../examples/library/" "main.c"
];

pub fn trials() -> Vec<Trial> {
    let mut trials = folder_trials!(FILES, needs_vulkan: false,
        structs_cross_to_and_from_the_system_compiler, make_builds_and_rebuilds, probes_get_true_answers,
        what_kc_lacks_goes_to_the_system_compiler, a_missing_tool_is_named, several_files_run_with_no_build_step,
        verify_compares_each_nest, a_header_serves_c_and_cxx, static_programs_and_their_own_allocators_work
    );
    trials.extend(folder_trials!(FILES, needs_vulkan: true,
        arrays_stay_on_the_device_across_files, foreign_code_sees_what_c_says, a_library_replaces_its_functions,
        only_halos_travel_between_ranks, code_that_follows_pointers_notices_a_launch
    ));
    trials.push(trial(
        "cc::the_runtime_shows_only_its_own_names".into(),
        false,
        the_runtime_shows_only_its_own_names,
    ));
    trials
}

fn shell(folder: &Folder, line: &str) -> Output {
    folder.shell(line).output().unwrap()
}

#[track_caller]
fn prints(folder: &Folder, line: &str) -> String {
    succeeded(&shell(folder, line))
}

/// Gives what it wrote to standard error.
#[track_caller]
fn ends_with(status: i32, folder: &Folder, line: &str) -> String {
    let output = shell(folder, line);
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{errors}");
    errors
}

fn report(folder: &Folder, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(folder.path(name)).unwrap()).unwrap()
}

fn structs_cross_to_and_from_the_system_compiler(folder: &Folder) {
    let build = "cc -w -c structs.c -DSELF=theirs -DOTHER=ours
                 kc cc --no-fallback structs.c structs.o -DSELF=ours -DOTHER=theirs -DMAIN";
    assert_eq!(prints(folder, &format!("{build}; ./a.out")), "3 3\n");
    let alone = "kc run structs.c -DSELF=ours -DOTHER=ours -DMAIN --device";
    assert_eq!(prints(folder, &format!("{alone} cpu")), "3 3\n");
}

fn make_builds_and_rebuilds(folder: &Folder) {
    folder.write("size.h", "#define SIZE 1\n");
    folder.write("app.c", "#include <stdio.h>\n#include \"size.h\"\nint twice(int);\nint main(void) { printf(\"%s %d\\n\", NAME, twice(SIZE)); }\n");
    folder.write("twice.c", "int twice(int x) { return 2 * x; }\n");
    folder.write("flags", "-O2 -g -Wall -std=c11 -march=native -fPIC\n'-DNAME=\"two words\"' -MMD -MP");
    folder.write(
        "Makefile",
        "CFLAGS = @flags\napp: app.o libtwice.so\n\t$(CC) -o $@ app.o -L . -ltwice -Wl,-rpath,.\n\
         libtwice.so: twice.o\n\t$(CC) -shared -o $@ $^\n-include *.d\n",
    );
    assert_eq!(prints(folder, "make -s CC='kc cc --no-fallback'; ./app"), "two words 2\n");
    assert_eq!(prints(folder, "cat app.d"), "app.o: app.c \\\n size.h\nsize.h:\n");
    folder.write("size.h", "#define SIZE 4\n");
    assert_eq!(prints(folder, "make -s -W size.h CC='kc cc'; ./app"), "two words 8\n");
}

fn probes_get_true_answers(folder: &Folder) {
    assert!(prints(folder, "kc cc --version").starts_with("kc "));
    assert!(ends_with(0, folder, "kc cc -v").starts_with("kc "));
    assert_eq!(prints(folder, "echo 'A B __KC__' | kc cc -E -DA=2 -DB -UB -"), "2 B 1\n");
    assert!(
        ends_with(1, folder, "echo '#include <no/such.h>' | kc cc -c -xc - -o probe.o").contains("no/such.h")
    );
    assert!(
        ends_with(1, folder, "echo 'int absent(); int main() { absent(); }' | kc cc -xc -")
            .contains("absent")
    );
    assert!(ends_with(1, folder, "kc cc steps.c -o steps.c").contains("inputs never change"));
    assert!(ends_with(2, folder, "kc cc -c steps.c blas.c -o both.o").contains("one source file"));
    assert!(ends_with(2, folder, "echo @loop > loop; kc cc @loop").contains("response files"));
    assert_eq!(prints(folder, "test ! -e probe.o -a ! -e a.out; head -c 4 steps.c"), "void");
}

fn what_kc_lacks_goes_to_the_system_compiler(folder: &Folder) {
    folder.write("early.c", "static int n;\n__attribute__((constructor)) static void set(void) { n = 7; }\nint main(void) { return n; }\n");
    assert!(ends_with(7, folder, "kc cc early.c; ./a.out").contains("warning[E0921]"));
    assert!(ends_with(1, folder, "kc cc --no-fallback -c early.c").contains("`constructor`"));
    assert!(
        ends_with(1, folder, "echo 'int f(void) { return x; }' > bad.c; kc cc -c bad.c")
            .contains("error[E02")
    );
}

fn a_missing_tool_is_named(folder: &Folder) {
    let errors =
        ends_with(1, folder, "kc=$(command -v kc); PATH=/nowhere; $kc cc -c foreign.c; $kc cc foreign.o");
    assert!(errors.contains("E0920") && errors.contains("install `gcc`"), "{errors}");
    assert!(folder.path("foreign.o").exists());
}

fn several_files_run_with_no_build_step(folder: &Folder) {
    let output = folder.kc("run resident.c steps.c --device cpu --report r.json -- 100000");
    assert_eq!((output.status.code(), &*output.stdout), (Some(3), &b"24\n"[..]));
    let report = report(folder, "r.json");
    assert_eq!((&report["return"], &report["nests"][1]["function"]), (&3.into(), &"step".into()));
}

fn verify_compares_each_nest(folder: &Folder) {
    let source = "#include <stdio.h>\nfloat a[50000]; int b[50000];\nint main(void) {\n\
                  for (int i = 0; i < 50000; i++) b[i] += i;\nputs(\"once\");\n\
                  for (int i = 0; i < 50000; i++) a[i] += b[i] * 0.001f;\nreturn b[7] - 7; }\n";
    folder.write("twice.c", source);
    for line in
        ["kc run twice.c --verify --report r.json", "kc cc twice.c --verify; KC_REPORT=r.json ./a.out"]
    {
        let output = shell(folder, &line.replace("--verify", "--verify -C half=half"));
        assert_eq!((output.status.code(), &*output.stdout), (Some(0), &b"once\n"[..]));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("line 6 of `main` on cpu: largest error in a")
        );
        let report = report(folder, "r.json");
        let error = |nest: usize| report["nests"][nest]["verify"][0]["relative"].as_f64().unwrap();
        assert!(error(0) == 0.0 && (1e-5..1e-2).contains(&error(1)), "{report}");
    }
}

fn arrays_stay_on_the_device_across_files(folder: &Folder) {
    prints(
        folder,
        "kc cc --no-fallback -c resident.c steps.c; ar rc libsteps.a steps.o; kc cc resident.o -L. -lsteps",
    );
    assert_eq!(prints(folder, "KC_DEVICE=vulkan KC_REPORT=r.json ./a.out 100000 || test $? = 3"), "24\n");
    let report = report(folder, "r.json");
    assert_eq!((&report["launches"], &report["bytes_uploaded"]), (&11.into(), &0.into()), "{report}");
    assert!(
        report["nests"][1]["bytes_downloaded"].as_u64().is_some_and(|bytes| (8..10_000).contains(&bytes)),
        "{report}"
    );
    for device in ["cpu", "vulkan"] {
        let errors = ends_with(1, folder, &format!("KC_DEVICE={device} ./a.out 100000 overrun"));
        assert!(errors.starts_with("steps.c:6:") && errors.contains("index 100000 of `a`"), "{errors}");
    }
    assert!(ends_with(1, folder, "KC_DEVICE=gpu ./a.out 10").contains("there is no device `gpu`"));
}

/// It starts in the version of its function that makes no requests, and must cross to the other.
fn code_that_follows_pointers_notices_a_launch(folder: &Folder) {
    let expected = prints(folder, "cc -O2 list.c; ./a.out 30000; kc cc --no-fallback list.c");
    for run in [
        "KC_DEVICE=vulkan KC_REPORT=r.json ./a.out 30000",
        "kc run list.c --device vulkan --report r.json -- 30000",
    ] {
        assert_eq!(prints(folder, run), expected, "{run}");
        assert!(
            report(folder, "r.json")["bytes_downloaded"].as_u64().is_some_and(|bytes| bytes > 0),
            "{run}"
        );
    }
    // With this much work, `auto` opens the device in the middle of a call.
    let [alone, moved] = ["--device cpu", "-Z restrict=discrete"]
        .map(|how| prints(folder, &format!("kc run list.c {how} -- 300000")));
    assert_eq!(moved, alone);
}

fn foreign_code_sees_what_c_says(folder: &Folder) {
    let expected = prints(folder, "cc -c foreign.c; cc mixed.c steps.c foreign.o -pthread; ./a.out");
    // Linked by the system's compiler, the runtime does not see foreign code free memory.
    prints(folder, "kc cc --no-fallback -c mixed.c steps.c; kc cc mixed.o steps.o foreign.o -o by_kc --emit-runtime libkc.a
                    cc mixed.o steps.o foreign.o libkc.a -lm -ldl -lpthread -o by_cc");
    for run in ["KC_DEVICE=cpu ./by_kc", "KC_DEVICE=vulkan ./by_kc", "KC_DEVICE=vulkan ./by_cc"] {
        assert_eq!(prints(folder, run), expected, "{run}");
    }
}

fn a_library_replaces_its_functions(folder: &Folder) {
    prints(
        folder,
        "kc blas.c --emit staticlib,header; cc -Wall -Werror main.c libblas.a -lm -ldl -lpthread
                    c++ -fsyntax-only -xc++ main.c",
    );
    for setting in ["KC_DEVICE=vulkan", "VK_ICD_FILENAMES=/no/driver"] {
        let printed = prints(folder, &format!("{setting} ./a.out"));
        let (results, fault) = printed.split_once("blas.c:7:").expect(&printed);
        assert_eq!(results, "plain: 30000\noverlapping: 30000\nresident: 500000, each 50\n");
        assert!(fault.contains("error[E0800]") && fault.contains("index 10000"), "{fault}");
    }
    assert!(ends_with(1, folder, "KC_DEVICE=vulkan VK_ICD_FILENAMES=/no/driver ./a.out").contains("E0840"));
}

fn a_header_serves_c_and_cxx(folder: &Folder) {
    let source = "typedef struct { float x, y; } Point;\n\
                  Point middle(Point a, Point b) { return (Point){(a.x + b.x) / 2, (a.y + b.y) / 2}; }\n\
                  float corner(int n, int new, const float a[n][new], _Bool far) { return a[far][far]; }\n";
    let caller = "#include \"shapes.h\"\nint main(void) { Point a = {2, 4}, b = {4, 8}; float grid[2][2] = {{1, 2}, {3, 4}};\n\
                  return middle(a, b).y + corner(2, 2, GRID, true); }\n";
    folder.write("shapes.c", source);
    folder.write("caller.c", caller);
    prints(folder, "kc shapes.c --emit obj,header; cc -fsyntax-only -Werror -DGRID=grid caller.c");
    ends_with(10, folder, "kc cc -DGRID=*grid shapes.o -xc++ caller.c; ./a.out");
}

/// Neither can be served as other programs are.
fn static_programs_and_their_own_allocators_work(folder: &Folder) {
    let allocator = "#include <string.h>\nstatic _Alignas(16) char pool[1 << 24]; static size_t used;\n\
        void *malloc(size_t n) { return pool + (used += (n + 15) / 16 * 16) - (n + 15) / 16 * 16; }\n\
        void *calloc(size_t a, size_t b) { return malloc(a * b); }\nvoid free(void *p) {}\n\
        void *realloc(void *p, size_t n) { return p ? memmove(malloc(n), p, n) : malloc(n); }\n";
    folder.write("allocator.c", allocator);
    ends_with(3, folder, "kc cc -c resident.c steps.c; kc cc allocator.c resident.o steps.o; ./a.out 1000");
    ends_with(3, folder, "kc cc -static resident.o steps.o; ./a.out 1000");
    assert!(ends_with(1, folder, "KC_DEVICE=vulkan ./a.out 1000").contains("without `-static`"));
}

fn only_halos_travel_between_ranks(folder: &Folder) {
    const ROW_BYTES: u64 = 512 * 4;
    const STEPS: u64 = 20;
    let mpirun = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader";
    let expected = prints(folder, &format!("mpicc halo.c; {mpirun} -n 1 ./a.out"));
    let run = format!(
        "OMPI_CC='kc cc --no-fallback' mpicc halo.c; KC_DEVICE=vulkan KC_REPORT=%r.json {mpirun} -n 2 ./a.out"
    );
    assert_eq!(prints(folder, &run), expected);
    for report in ["0.json", "1.json"].map(|name| report(folder, name)) {
        let moved = ["bytes_uploaded", "bytes_downloaded"].map(|key| report[key].as_u64().unwrap());
        assert!(moved.iter().all(|bytes| (1..=2 * ROW_BYTES * (STEPS + 2)).contains(bytes)), "{report}");
    }
}

/// Any other could clash with a program's, or replace the C library's.
fn the_runtime_shows_only_its_own_names() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libkc.a");
    succeeded(&crate::kc().args(["cc", "--emit-runtime"]).arg(&library).output().unwrap());
    let names = succeeded(&Command::new("nm").args(["-gj", "--defined-only"]).arg(library).output().unwrap());
    let others: Vec<&str> =
        names.lines().filter(|name| !name.is_empty() && !name.starts_with("kc")).collect();
    assert!(names.contains("kc_launch") && others.is_empty(), "{others:?}");
}
