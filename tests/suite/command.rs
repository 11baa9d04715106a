//! The command as a person uses it: files as they are really saved, and mistakes.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use npyz::Order;
use serde_json::Value;

use crate::folder::{Folder, folder_trials};
use crate::{data, failed, succeeded};

const SCALE: &str = "void scale(int h, int w, float by, const float a[h][w], float b[h][w]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) b[y][x] = by * a[y][x];
}
";
const INVERT: &str = "void invert(int h, int w, unsigned char p[h][w][3]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            for (int c = 0; c < 3; c++) p[y][x][c] = 255 - p[y][x][c];
}
";

pub fn trials() -> Vec<Trial> {
    folder_trials![
        &[("scale.c", SCALE), ("invert.c", INVERT)],
        needs_vulkan: false,
        infers_extents_and_allocates_outputs,
        reads_any_array_layout,
        saves_in_the_type_that_came_in,
        reads_and_writes_pictures,
        reads_source_as_people_save_it,
        explains_bad_arguments,
        a_failed_run_leaves_files_whole,
        an_interrupted_run_leaves_no_trace,
        a_closed_pipe_is_no_error,
        runs_main_and_sets_globals,
        endless_recursion_is_an_error,
        the_library_may_resize_a_block,
        verifies_and_repeats,
        says_what_half2_packs,
        emits_every_kind,
        the_passes_times_add_up,
        wrong_usage_is_status_2,
        works_without_vulkan
    ]
}

fn infers_extents_and_allocates_outputs(here: &Folder) {
    let report = here.json("run scale.c by=2.5f a=[[1,2,3],[4,5,6]] --out-dir out");
    assert_eq!(report["outputs"], serde_json::json!({"b": "out/b.npy"}));
    assert_eq!(data::load(&here.path("out/b.npy")).shape(), [2, 3]);
    assert_eq!(here.numbers("out/b.npy"), [2.5, 5.0, 7.5, 10.0, 12.5, 15.0]);

    here.write("pairs.c", "int last(int n, const int a[2 * n + 1]) { return a[2 * n] * n; }");
    assert_eq!(here.json("run pairs.c a=[1,2,3,4,5]")["return"], 10);
    here.write("count.c", "void count(int n, int *a) { for (int i = 0; i < n; i++) a[i] = i; }");
    assert!(succeeded(&here.kc("run count.c n=3")).starts_with("a = int[3] {0, 1, 2}\nran on cpu"));
}

fn reads_any_array_layout(here: &Folder) {
    let by_columns: Vec<u8> = [1i64, 4, 2, 5, 3, 6].iter().flat_map(|number| number.to_be_bytes()).collect();
    data::save_raw(&here.path("A.NPY"), ">i8", Order::Fortran, &[2, 3], &by_columns);
    here.json("run scale.c by=1 a=A.NPY --out b=b.npy");
    assert_eq!(here.numbers("b.npy"), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);

    let by_columns: Vec<u8> = (0..33 * 2 * 3 * 35u16).flat_map(u16::to_le_bytes).collect();
    data::save_raw(&here.path("four.npy"), "<u2", Order::Fortran, &[33, 2, 3, 35], &by_columns);
    here.write("keep.c", "void keep(unsigned short *a) {}");
    here.json("run keep.c a=four.npy --out a=b.npy");
    let source = |at: usize| at / 210 + 33 * (at / 105 % 2 + 2 * (at / 35 % 3 + 3 * (at % 35)));
    assert!(here.numbers("b.npy").into_iter().eq((0..33 * 210).map(|at| source(at) as f64)));

    data::save_raw(&here.path("empty.npy"), "<f4", Order::C, &[0, 3], &[]);
    here.json("run scale.c by=1 a=empty.npy --out b=b.npy");
    assert_eq!(data::load(&here.path("b.npy")).shape(), [0, 3]);
}

fn saves_in_the_type_that_came_in(here: &Folder) {
    data::save_raw(&here.path("b.npy"), "<f8", Order::C, &[1, 1], &[0; 8]);
    data::save_raw(&here.path("whole.npy"), "<i8", Order::C, &[1, 1], &[0; 8]);
    here.json("run scale.c by=0.5 a=[[3]] b=b.npy --out b=double.npy");
    assert_eq!(data::load(&here.path("double.npy")).as_slice::<f64>(), Some(&[1.5][..]));
    // 1.5 is no integer, and must not be lost.
    here.json("run scale.c by=0.5 a=[[3]] b=whole.npy --out b=kept.npy");
    assert_eq!(here.numbers("kept.npy"), [1.5]);
}

fn reads_and_writes_pictures(here: &Folder) {
    image::RgbaImage::from_pixel(3, 2, image::Rgba([10, 20, 30, 255])).save(here.path("rgba.png")).unwrap();
    image::ImageBuffer::from_pixel(3, 2, image::Luma([0x4040u16])).save(here.path("deep.png")).unwrap();
    for (name, want) in [("rgba.png", [245, 235, 225]), ("deep.png", [191; 3])] {
        here.json(&format!("run invert.c p={name} --out p=out.png"));
        let result = image::open(here.path("out.png")).unwrap().into_rgb8();
        assert_eq!((result.dimensions(), result.get_pixel(2, 1).0), ((3, 2), want));
    }
    here.json("run scale.c by=1 a=[[-1,0,3]] --out b=grey.png");
    assert_eq!(image::open(here.path("grey.png")).unwrap().as_bytes(), [0, 64, 255]);
}

fn reads_source_as_people_save_it(here: &Folder) {
    here.write("SAVED.C", [b"\xef\xbb\xbf// caf\xe9\r\n", SCALE.replace('\n', "\r\n").as_bytes()].concat());
    here.json("run SAVED.C by=2 a=[[4]] --out b=b.npy");
    assert_eq!(here.numbers("b.npy"), [8.0]);
}

fn explains_bad_arguments(here: &Folder) {
    data::save_raw(&here.path("cut.npy"), "<f4", Order::C, &[2, 3], &[0; 23]);
    data::save_raw(&here.path("complex.npy"), "<c8", Order::C, &[1, 1], &[0; 8]);
    for (words, message) in [
        ("scale.c by=1", "E0903.*no value for `h`, `w`, `a`"),
        ("scale.c By=1", "E0902.*did you mean `by`"),
        ("scale.c by=1 by=2", "given twice"),
        ("scale.c by=x", "E0904.*not a number"),
        ("scale.c by=1 a=3", "it is an array"),
        ("scale.c by=1 a=[1,2]", "E0905.*rank"),
        ("scale.c by=1 w=3 a=[[1,2]]", r"E0905.*\[1, 3\] is needed"),
        ("scale.c by=1 h=2 a=[[1,2]]", "too small"),
        ("scale.c by=1 a=[[1e300]]", "does not fit in `float`"),
        ("invert.c p=[[[1,2,256]]]", "element 2 is 256"),
        ("scale.c by=1 a=absent.npy", "E0900.*absent.npy"),
        ("scale.c by=1 a=cut.npy", "cut.npy.*cut short"),
        ("scale.c by=1 a=complex.npy", "complex.npy.*c8"),
        ("scale.c by=1 a=invert.c", "invert.c.*no `.npy` file"),
        ("scale.c by=1 a=[[1]] --out c=c.npy", "no array `c`"),
        ("scale.c by=1 a=[[1]] --grid 1", "E0841"),
        ("scale.c by=1 h=2000000000 w=2000000000 a=zeros", "E0842"),
        ("absent.c", "E0900.*absent.c"),
    ] {
        failed(&here.kc(&format!("run {words}")), 1, message);
    }
}

fn a_failed_run_leaves_files_whole(here: &Folder) {
    here.json("run scale.c by=1 a=[[7]] --out-dir .");
    failed(&here.kc("run scale.c by=2 a=b.npy --out-dir ."), 1, "inputs never change");
    failed(&here.kc("run scale.c by=2 a=[[1]] --out-dir . --out a=scale.c/a.npy"), 1, "cannot write");
    assert_eq!(here.numbers("b.npy"), [7.0]);
    assert_eq!(std::fs::read_dir(here.path("")).unwrap().count(), 3);
}

fn an_interrupted_run_leaves_no_trace(here: &Folder) {
    // `a` is staged first. `b` goes to a pipe that is too small for it, which holds kc up meanwhile.
    let words = "run scale.c by=1 a=zeros[600,600] --out a=a.npy --out b=/dev/stdout";
    let mut child = here.command(words).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    succeeded(&Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).output().unwrap());
    // On a busy machine the signal could otherwise still be waiting when kc has finished.
    let status = format!("/proc/{}/status", child.id());
    while !std::fs::read_to_string(&status).unwrap().contains("ShdPnd:\t0000000000000000") {
        std::thread::yield_now();
    }
    assert_eq!(child.wait_with_output().unwrap().status.signal(), Some(15));
    assert_eq!(std::fs::read_dir(here.path("")).unwrap().count(), 2);
}

fn a_closed_pipe_is_no_error(here: &Folder) {
    let (_, writer) = std::io::pipe().unwrap();
    succeeded(&here.command("scale.c --emit ir=-").stdout(writer).output().unwrap());
}

fn runs_main_and_sets_globals(here: &Folder) {
    let source = r#"#include <stdio.h>
        int base = 1;
        int table[3];
        int main(int argc, char **argv) {
            for (int i = 0; i < 3; i++) table[i] += base * i;
            printf("%s %.1f\n", argv[1], argc / 4.0);
            return table[2];
        }"#;
    here.write("main.c", source);
    for device in ["cpu", "interp"] {
        let output = here.kc(&format!(
            "run main.c base=5 table=[1,1,1] --device {device} --out table=t.npy --report r.json -- hello"
        ));
        assert_eq!((output.status.code(), &*output.stdout), (Some(11), &b"hello 0.5\n"[..]));
        assert_eq!(here.numbers("t.npy"), [1.0, 6.0, 11.0]);
        assert_eq!(
            serde_json::from_slice::<Value>(&std::fs::read(here.path("r.json")).unwrap()).unwrap()["return"],
            11
        );
    }
}

fn endless_recursion_is_an_error(here: &Folder) {
    here.write(
        "deep.c",
        "int down(int n) { volatile char room[4000]; room[n & 7] = 1; return down(n + 1) + room[1]; }",
    );
    failed(&here.kc("run deep.c n=0"), 1, "E0844.*recursion");
}

fn the_library_may_resize_a_block(here: &Folder) {
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main(void) {
            size_t room = 8;
            char *line = malloc(room);
            long length = getline(&line, &room, fopen("text", "r"));
            return line[length - 1] != '!';
        }"#;
    here.write("line.c", source);
    here.write("text", "fourteen long!");
    succeeded(&here.kc("run line.c"));
}

fn verifies_and_repeats(here: &Folder) {
    let report = here.json("run invert.c p=[[[1,2,3]]] --repeat 3 --verify --out p=p.npy");
    assert_eq!(report["verify"]["p"]["absolute"], 0.0);
    assert_eq!(here.numbers("p.npy"), [254.0, 253.0, 252.0]);
}

fn says_what_half2_packs(here: &Folder) {
    let packed = &here.json("check scale.c -C half=half2")["halves"][0];
    assert_eq!((&packed["packed"], packed["arrays"].as_array().map(Vec::len)), (&Value::Bool(true), Some(2)));
    here.write("warp.cu", "__global__ void f(float *x) { x[threadIdx.x] += __shfl_xor_sync(~0, x[0], 1); }");
    assert_eq!(
        here.json("check warp.cu -C half=half2")["halves"][0]["reason"],
        "not packed: it has warp operations"
    );
    succeeded(&here.kc("scale.c -C half=half2 --emit reflect=scale.json"));
    assert_eq!(std::fs::read_to_string(here.path("scale.json")).unwrap().matches("holds_halves").count(), 2);
}

fn the_passes_times_add_up(here: &Folder) {
    for (command, stages) in [
        ("scale.c --emit spirv-asm", ["spirv", "disassemble", "write outputs"]),
        ("check scale.c", ["parallelize", "render diagnostics", "format outputs"]),
        ("run scale.c by=2 a=[[1,2]] --out-dir out", ["read inputs", "run", "write outputs"]),
    ] {
        let printed = String::from_utf8(here.kc(&format!("{command} -Z time-passes")).stderr).unwrap();
        let rows = printed.lines().filter_map(|line| line.trim().split_once(" ms  "));
        let (times, names): (Vec<f64>, Vec<&str>) =
            rows.map(|(time, name)| (time.parse::<f64>().unwrap(), name)).unzip();
        assert!(stages.iter().all(|stage| names.contains(stage)), "{printed}");
        assert!(names.ends_with(&["other", "total"]), "{printed}");
        let (total, parts) = times.split_last().unwrap();
        assert!((parts.iter().sum::<f64>() - total).abs() < 0.001 * times.len() as f64, "{printed}");
    }
}

fn emits_every_kind(here: &Folder) {
    succeeded(&here.kc("scale.c --emit ast,ir,cfg,regions,spirv,spirv-asm,reflect,dep-info --out-dir out"));
    let read = |extension| {
        String::from_utf8_lossy(&std::fs::read(here.path(&format!("out/scale.{extension}"))).unwrap())
            .into_owned()
    };
    for (extension, text) in [
        ("ast", "scale"),
        ("kir", "launch"),
        ("dot", "digraph"),
        ("regions", "scale"),
        ("spv", "\x03\x02\x23\x07"),
        ("spvasm", "OpEntryPoint GLCompute"),
        ("json", "\"version\""),
        ("d", "out/scale.d: scale.c"),
    ] {
        assert!(read(extension).contains(text), "scale.{extension} lacks {text}");
    }
    data::save_raw(&here.path("zero.npy"), "<f4", Order::C, &[1], &[0; 4]);
    here.json("run out/scale.kir h=1 w=1 by=3 a=zero.npy b=zero.npy --out b=b.npy");
    assert_eq!(here.numbers("b.npy"), [0.0]);
    assert!(succeeded(&here.kc("--explain E0905")).contains("wrong shape"));
}

fn wrong_usage_is_status_2(here: &Folder) {
    for words in [
        "",
        "scale.c --emit pdf",
        "scale.c -C fp=loose",
        "scale.c -Z passes=magic",
        "run scale.c --device tpu",
        "rnu",
    ] {
        failed(&here.kc(words), 2, "usage|--help");
    }
}

fn works_without_vulkan(here: &Folder) {
    let run = |words| here.command(words).env("VK_ICD_FILENAMES", "/nonexistent").output().unwrap();
    assert!(succeeded(&run("run scale.c by=2 a=[[4]]")).contains("ran on cpu"));
    assert!(succeeded(&run("devices")).contains("There is no GPU"));
    failed(&run("run scale.c by=2 a=[[4]] --device vulkan"), 1, "E0840.*install");
}
