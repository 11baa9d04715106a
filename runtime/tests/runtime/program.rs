//! A program of one nest, `to[i] = from[i] + 1` over `u32`, and the host code's side of calling it.

use std::cell::RefCell;
use std::ffi::c_void;

use kc_interface::host::{Fault, Parameter, PointerUse};
use kc_interface::{Features, NestPlan, Role, Target};
use kc_runtime::vulkan::PrintCall;
use kc_runtime::{CpuCode, Dispatch, Form, GpuCode, KernelInfo, Program, Refusal, Variant};

use crate::shader::{compile, interface};

/// The nest, as any device can run it.
pub const INCREMENT: u32 = 0;
/// The same, but with no form for a GPU.
pub const UNSUPPORTED: u32 = 1;
/// The same, but needing doubles.
pub const NEEDS_DOUBLES: u32 = 2;
/// The same, but with a footprint that cannot stand in for an extent.
pub const INEXACT: u32 = 3;
/// Sums `1 / (i + 1)` as floats, on the CPU, and prints the start of each box.
pub const HARMONIC: u32 = 4;
/// `to[i] = 2 * from[i]` for even `i`, over floats. A GPU that may takes `from` as halves, and `to` too if
/// this is [`DOUBLE_BOTH`].
pub const DOUBLE_FROM: u32 = 5;
pub const DOUBLE_BOTH: u32 = 6;

pub const BOUNDS_SITE: u32 = 11;

unsafe extern "C" {
    fn kc_launch(kernel: u32, words: *const u64);
    fn kc_print(site: u32, words: *const u64, count: u32);
    pub fn kc_acquire(pointer: *mut u32, begin: i64, end: i64, writes: u32);
    pub fn kc_extent(pointer: *mut u32) -> kc_interface::host::Extent;
    pub fn kc_stack_mark() -> *mut c_void;
    pub fn kc_stack_alloc(size: i64) -> *mut u32;
    pub fn kc_stack_release(mark: *mut c_void);
    pub fn kc_calloc(count: usize, size: usize) -> *mut u32;
    pub fn kc_realloc(pointer: *mut u32, size: usize) -> *mut u32;
    pub fn kc_free(pointer: *mut u32);
    pub fn kc_wait();
    pub fn kc_synchronize();
    pub fn kc_fail(site: u32, a: i64, b: i64);
    pub fn kc_exit(status: i32);
}

/// Launches one of the incrementing kernels, as host code would.
pub unsafe fn increment(kernel: u32, count: usize, from: *mut u32, to: *mut u32) {
    // SAFETY: the caller's arrays are as for the other.
    unsafe { increment_claiming(50, kernel, count, from, to) }
}

/// Likewise, with an estimate of the operations in one iteration.
pub unsafe fn increment_claiming(work: u64, kernel: u32, count: usize, from: *mut u32, to: *mut u32) {
    let (count, bytes) = (count as u64, 4 * count as u64);
    let words = [count, 1, 1, work, 0, from as u64, 0, bytes, 0, 0, to as u64, 0, bytes, 0, bytes];
    // SAFETY: these are the nest's header and its two footprints.
    unsafe { kc_launch(kernel, words.as_ptr()) }
}

pub fn harmonic(count: u64) -> f32 {
    let mut sum = 0_u64;
    // SAFETY: the nest has one accumulator and no parameters.
    unsafe { kc_launch(HARMONIC, [count, 1, 1, 10, &raw mut sum as u64].as_ptr()) };
    f32::from_bits(sum as u32)
}

#[derive(Default)]
pub struct TestProgram {
    pub compiled: RefCell<Vec<Form>>,
    pub printed: RefCell<Vec<u64>>,
}

impl Program for TestProgram {
    fn kernel(&self, kernel: u32) -> KernelInfo {
        assert!(kernel <= DOUBLE_BOTH, "there is no such kernel");
        if kernel == HARMONIC {
            return KernelInfo {
                accumulators: 1,
                cpu_only: Some("it prints".to_owned()),
                ..KernelInfo::default()
            };
        }
        let from = PointerUse { exact: kernel != INEXACT, ..PointerUse::default() };
        let parameters = vec![
            Parameter::Pointer(from),
            Parameter::Pointer(PointerUse { overwrites: kernel < DOUBLE_FROM, ..from }),
        ];
        KernelInfo { parameters, ..KernelInfo::default() }
    }

    fn compile_for_gpu(&self, variant: Variant, target: &Target) -> Result<GpuCode, Refusal> {
        match variant.kernel {
            UNSUPPORTED => return Err(Refusal::Unsupported("it recurses".into())),
            NEEDS_DOUBLES if !target.features.contains(Features::FLOAT64) => {
                return Err(Refusal::DeviceLacks("no doubles".into()));
            }
            _ => self.compiled.borrow_mut().push(variant.form),
        }
        let halves = if variant.half_storage { variant.kernel.saturating_sub(HARMONIC) } else { 0 };
        let [from, to] = [0, 1].map(|index| if index < halves { "Halves" } else { "Floats" });
        let work = match variant.kernel {
            DOUBLE_FROM | DOUBLE_BOTH => {
                let element = if to == "Halves" { "float16_t" } else { "float" };
                format!("if (i % 2 == 0) {to}(to).at[i] = {element}(2 * float({from}(from).at[i]));")
            }
            _ => "to.at[i] = from.at[i] + 1;".to_owned(),
        };
        let source = format!(
            "layout(push_constant) uniform A {{ uint64_t count; Words from, to; int64_t end; Fault fault; }};
            void main() {{
                uint i = gl_GlobalInvocationID.x;
                if (i >= count) return;
                if ({} && 4 * i >= end) {{ fault.failed = 1; fault.site = {BOUNDS_SITE}; return; }}
                {work}
            }}",
            variant.form == Form::Checked
        );
        let roles = [Role::Scalar(0), Role::Pointer(3), Role::Pointer(4), Role::ExtentEnd(4), Role::Fault];
        let plan = NestPlan {
            tile: [1; 3],
            group_size: [64, 1, 1],
            reshapeable: true,
            group_limit: None,
            strides: 1,
            team: 1,
            finish: None,
        };
        let dispatch = Dispatch::Nest { plan, finish: None };
        Ok(GpuCode {
            spirv: compile(&source),
            entry: interface(&roles, &[]),
            dispatch,
            half_arrays: (0..halves).collect(),
        })
    }

    fn compile_for_cpu(&self, variant: Variant) -> Result<CpuCode, Refusal> {
        self.compiled.borrow_mut().push(variant.form);
        Ok(match variant.kernel {
            HARMONIC => CpuCode { run: harmonic_box, combine: Some(add_floats), tile: [1; 3] },
            _ => CpuCode { run: increment_box, combine: None, tile: [1; 3] },
        })
    }

    fn print(&self, call: &PrintCall) {
        self.printed.borrow_mut().extend(&call.operands);
    }
}

unsafe extern "C" fn increment_box(
    arguments: *const u64,
    range: *const [[u32; 2]; 3],
    _: *mut u64,
    fault: *mut Fault,
) {
    // SAFETY: the runtime passes three words for each pointer, and the loop stays within the extent.
    unsafe {
        let ([from, _, _, to, _, end], [[first, last], ..]) = (*arguments.cast::<[u64; 6]>(), *range);
        for i in first as usize..last as usize {
            if 4 * i as u64 >= end {
                *fault = Fault { failed: 1, site: BOUNDS_SITE, operands: [i as i64, 0] };
                return;
            }
            *(to as *mut u32).add(i) = *(from as *const u32).add(i) + 1;
        }
    }
}

unsafe extern "C" fn harmonic_box(_: *const u64, range: *const [[u32; 2]; 3], sum: *mut u64, _: *mut Fault) {
    // SAFETY: the runtime passes a range and one accumulator.
    unsafe {
        let [[first, last], ..] = *range;
        kc_print(0, &u64::from(first), 1);
        *sum = (first..last).map(|i| 1.0 / (i + 1) as f32).sum::<f32>().to_bits().into();
    }
}

unsafe extern "C" fn add_floats(sum: *mut u64, other: *const u64) {
    // SAFETY: each points to one accumulator.
    unsafe { *sum = (f32::from_bits(*sum as u32) + f32::from_bits(*other as u32)).to_bits().into() };
}
