//! What ten times the input costs, from source text to SPIR-V with default options.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use kc::Options;

use crate::in_process::{cuda, with_kc};

const PIECES: [usize; 2] = [300, 3_000];
const ROUNDS: usize = 5;

/// A program as pieces that are repeated with their number in place of `#`.
struct Shape {
    name: &'static str,
    /// At file scope.
    declaration: &'static str,
    /// In a kernel that has `n`, `x`, `y`, the index `i` and the `float` `v`.
    statement: &'static str,
}

const SHAPES: [Shape; 5] = [
    Shape {
        name: "Functions",
        declaration: "static float f#(float v, const float *x) { return v * x[#] + #; }",
        statement: "v = f#(v, x);",
    },
    Shape { name: "Statements", declaration: "", statement: "v = v * x[i + #] + #;" },
    Shape { name: "Branches", declaration: "", statement: "if (v > #) v -= x[i + #]; else v += 1;" },
    Shape { name: "Loops", declaration: "", statement: "for (int k = #; k < n; k++) v += x[k] * #;" },
    Shape { name: "Template instances", declaration: "", statement: "v = step<#>(v, x);" },
];

impl Shape {
    fn source(&self, pieces: usize, is_cuda: bool) -> String {
        let repeat = |piece: &str| -> String {
            (0..pieces).map(|number| piece.replace('#', &number.to_string()) + "\n").collect()
        };
        let head = if is_cuda {
            "template <int N> __device__ float step(float v, const float *x) { return v * x[N] + N; }
             __global__ void k(int n, const float *x, float *y) { { int i = threadIdx.x;"
        } else {
            "void k(int n, const float *x, float *y) { for (int i = 0; i < n; i++) {"
        };
        let (declarations, statements) = (repeat(self.declaration), repeat(self.statement));
        format!("{declarations}{head} float v = x[i];\n{statements} y[i] = v; }} }}")
    }

    /// The cells of its row for one language.
    fn cells(&self, is_cuda: bool) -> Result<String> {
        if !is_cuda && self.statement.contains("step<") {
            return Ok("| |".into());
        }
        let options = if is_cuda { cuda() } else { Options::default() };
        let sources = PIECES.map(|pieces| self.source(pieces, is_cuda));
        let (mut times, mut bytes) = ([Duration::MAX; 2], [0; 2]);
        for size in [0, 1].repeat(ROUNDS) {
            // Otherwise only the smaller input would find its pages left over from the run before.
            // SAFETY: it has no preconditions.
            unsafe { libc::malloc_trim(0) };
            HEAP.set((0, 0));
            let start = thread_time();
            with_kc(&sources[size], &options)?;
            times[size] = times[size].min(thread_time() - start);
            bytes[size] = HEAP.get().1;
        }
        let (time, memory) = (times[1].div_duration_f64(times[0]), bytes[1] as f64 / bytes[0] as f64);
        Ok(format!("{:.0} | {time:.1} | {memory:.1}", times[1].as_secs_f64() * 1e3))
    }
}

/// The processor time of this thread. Only the longer run would be interrupted by other work.
fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn print_table() -> Result<()> {
    println!("\n| From {} to {} | CUDA, ms | Time | Memory | C, ms | Time | Memory |", PIECES[0], PIECES[1]);
    println!("|---|---|---|---|---|---|---|");
    for shape in &SHAPES {
        println!("| {} | {} | {} |", shape.name, shape.cells(true)?, shape.cells(false)?);
    }
    Ok(())
}

thread_local! {
    /// The bytes that this thread has allocated and not freed, and the most that there were.
    static HEAP: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (live, peak) = HEAP.get();
    HEAP.set((live + change, peak.max(live + change)));
}

// SAFETY: each method passes its arguments on to the system's allocator, which has the same contract.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(block, layout, size) }
    }
}
