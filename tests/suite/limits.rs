//! A device that lacks something or fails gives the right result or a clear error.

use libtest_mimic::Trial;

use crate::failed;
use crate::folder::{Folder, folder_trials};

const SOURCE: &str = "
void steps(int count, int n, int a[n], int b[n]) {
    for (int t = 0; t < count; t++) {
        for (int i = 0; i < n; i++) b[i] = a[n - 1 - i] + 1;
        for (int i = 0; i < n; i++) a[i] = b[n - 1 - i];
    }
}
void thirds(int n, double a[n]) {
    for (int i = 0; i < n; i++) a[i] = i / 3.0;
}
void number(int h, int w, int a[h][w]) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) a[y][x] = y * w + x;
}
long billions(long n, long *last) {
    long sum = 7, found = -1;
    for (long i = 3; i < n; i++) {
        sum += i >> 20;
        if (i >> 10 == 2100000) found = i;
    }
    *last = found;
    return sum;
}";

pub fn trials() -> Vec<Trial> {
    folder_trials![
        &[("k.c", SOURCE)],
        needs_vulkan: true,
        launches_are_split_at_every_limit,
        a_cuda_launch_is_timed_and_split,
        billions_of_iterations_run_in_stretches,
        many_launches_move_no_data,
        many_arguments_go_in_a_buffer,
        a_missing_feature_is_named,
        failures_leave_earlier_outputs_whole
    ]
}

fn launches_are_split_at_every_limit(here: &Folder) {
    for limit in
        ["group-count:2", "dispatch-work:50000", "group-count:2,hide:device_addresses,staging-bytes:999"]
    {
        let report = here.json(&format!(
            "run k.c --entry number h=150 w=1001 --device vulkan -Zrestrict={limit} --out a=a.npy"
        ));
        assert!(report["launches"].as_u64() > Some(1), "{limit}");
        assert!(here.numbers("a.npy").into_iter().eq((0..150 * 1001).map(f64::from)), "{limit}");
    }
}

fn a_cuda_launch_is_timed_and_split(here: &Folder) {
    here.write(
        "count.cu",
        "__global__ void count(int *a) {
             int block = blockIdx.y * gridDim.x + blockIdx.x;
             a[block * blockDim.x + threadIdx.x] += block * blockDim.x + threadIdx.x;
         }",
    );
    // A column of blocks is the sample. The rest then go all at once, or one at a time.
    for (work, launches) in [(1_u64 << 60, 2), (1, 31)] {
        let report = here.json(&format!(
            "run count.cu a=zeros[280] --grid 7,5 --block 8 --device vulkan -Zrestrict=dispatch-work:{work} --out a=a.npy"
        ));
        assert_eq!(report["launches"], launches, "{report}");
        assert!(here.numbers("a.npy").into_iter().eq((0..280).map(f64::from)), "{work}");
    }
}

fn billions_of_iterations_run_in_stretches(here: &Folder) {
    let run = "run k.c --entry billions last=[0] --out last=last.npy";
    let report = here.json(&format!("{run} n={} --device vulkan", 2051_i64 << 20));
    assert_eq!(report["return"], 7 + ((0..2051).sum::<i64>() << 20));
    assert_eq!(report["nests"][0]["launches"], 3);
    assert_eq!(here.numbers("last.npy"), [2_100_001.0 * 1024.0 - 1.0]);
}

fn many_launches_move_no_data(here: &Folder) {
    let report = here.json("run k.c --entry steps count=10000 n=8 --device vulkan --out a=a.npy");
    assert_eq!(here.numbers("a.npy"), [10000.0; 8]);
    assert!(
        report["launches"].as_u64() >= Some(10_000) && report["bytes_uploaded"].as_u64() <= Some(32),
        "{report}"
    );
}

fn many_arguments_go_in_a_buffer(here: &Folder) {
    let each = |text: &str| (0..80).map(|at| text.replace('#', &at.to_string())).collect::<String>();
    let (parameters, sum) = (each(", long p#"), each(" + p#"));
    here.write(
        "many.cu",
        format!("__global__ void many(long *a{parameters}) {{ a[threadIdx.x] = threadIdx.x{sum}; }}"),
    );
    for limit in ["", "-Zrestrict=hide:device_addresses"] {
        here.json(&format!(
            "run many.cu a=[0,0] {} --block 2 --device vulkan {limit} --out a=a.npy",
            each(" p#=#")
        ));
        assert_eq!(here.numbers("a.npy"), [3160.0, 3161.0]);
    }
}

fn a_missing_feature_is_named(here: &Folder) {
    failed(
        &here.kc("run k.c --entry thirds n=9 --device vulkan -Zrestrict=hide:float64"),
        1,
        "E0700.*double",
    );
}

fn failures_leave_earlier_outputs_whole(here: &Folder) {
    let run = "run k.c --entry number --device vulkan --out-dir out";
    here.json(&format!("{run} h=1 w=2"));
    for (limit, message) in [("memory-bytes:100", "E0842.*out of memory"), ("submissions:0", "E0840.*lost")] {
        failed(&here.kc(&format!("{run} h=9 w=9 -Zrestrict={limit}")), 1, message);
        assert_eq!(here.numbers("out/a.npy"), [0.0, 1.0]);
    }
}
