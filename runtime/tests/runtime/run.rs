//! The run, with Rust closures standing in for host code.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is host code, on arrays that its test owns"
)]
#![allow(clippy::arc_with_non_send_sync, reason = "a run and its program stay on one thread")]

use std::sync::Arc;

use kc_interface::Features;
use kc_interface::host::UNBOUNDED;
use kc_runtime::vulkan::{DeviceKind, DeviceOptions, Error, Restrictions};
use kc_runtime::{DeviceChoice, Form, GridLaunch, Processor, Reason, Run, RunError, RunOptions};

use crate::program::*;

fn start(device: DeviceChoice, restrictions: Restrictions) -> (Run, Arc<TestProgram>) {
    let program = Arc::new(TestProgram::default());
    let vulkan = DeviceOptions { restrictions, ..DeviceOptions::default() };
    (Run::new(program.clone(), RunOptions { device, vulkan }).unwrap(), program)
}

fn on(device: DeviceChoice) -> Run {
    start(device, Restrictions::default()).0
}

/// Tracks all but the last word, which is padding.
fn track(run: &mut Run, words: &mut [u32]) -> *mut u32 {
    unsafe { run.track(words.as_mut_ptr().cast(), 4 * (words.len() - 1)) };
    words.as_mut_ptr()
}

fn traffic(run: &mut Run) -> (u64, u64) {
    let statistics = run.take_statistics();
    (statistics.bytes_uploaded, statistics.bytes_downloaded)
}

fn placements(run: &mut Run) -> Vec<(Processor, Reason)> {
    run.take_statistics().kernels.into_iter().map(|kernel| (kernel.processor, kernel.reason)).collect()
}

#[test]
fn extents_follow_the_lives_of_objects() {
    let extent = |pointer| unsafe { [kc_extent(pointer).begin, kc_extent(pointer).end] };
    let seen = unsafe {
        on(DeviceChoice::Cpu).call(|| {
            let (mark, local, heap) = (kc_stack_mark(), kc_stack_alloc(12), kc_calloc(5, 4));
            let alive = [extent(local.add(3)), extent(heap.add(1)), extent(std::ptr::null_mut())];
            let heap = kc_realloc(heap, 400);
            let grown = extent(heap);
            kc_free(heap);
            kc_stack_release(mark);
            (alive, grown, [extent(local), extent(heap)])
        })
    };
    assert_eq!(seen.unwrap(), ([[-12, 0], [-4, 16], [0, 0]], [0, 400], [[-UNBOUNDED, UNBOUNDED]; 2]));
}

#[test]
fn failures_leave_host_code_and_the_run_goes_on() {
    let mut run = on(DeviceChoice::Cpu);
    let (mut local, mut went_on) = (std::ptr::null_mut(), false);
    let failed = unsafe {
        run.call(|| {
            local = kc_stack_alloc(8);
            kc_fail(3, 4, 5);
            went_on = true;
        })
    };
    assert!(
        matches!(failed, Err(RunError::Fault { origin: None, fault }) if (fault.site, fault.operands) == (3, [4, 5]))
    );
    assert!(!went_on);
    assert_eq!(unsafe { run.call(|| kc_extent(local).end) }.unwrap(), UNBOUNDED);
    assert!(matches!(unsafe { run.call(|| kc_exit(7)) }, Err(RunError::Exit(7))));
    assert!(matches!(unsafe { run.call(|| kc_stack_alloc(-1)) }, Err(RunError::StackExhausted(-1))));
}

#[test]
#[should_panic(expected = "there is no such kernel")]
fn a_panic_in_the_program_crosses_host_code() {
    let _ = unsafe {
        on(DeviceChoice::Cpu).call(|| increment(99, 1, std::ptr::null_mut(), std::ptr::null_mut()))
    };
}

#[test]
fn a_reduction_combines_its_boxes_in_order() {
    let (mut run, program) = start(DeviceChoice::Cpu, Restrictions::default());
    let sum = unsafe { run.call(|| harmonic(500_000)) }.unwrap();
    let mut edges = program.printed.take();
    assert!(edges.len() > 1 && edges.is_sorted());
    edges.push(500_000);
    let boxes = edges.windows(2).map(|edge| (edge[0]..edge[1]).map(|i| 1.0 / (i + 1) as f32).sum::<f32>());
    assert_eq!(sum, boxes.sum::<f32>());
}

#[test]
fn auto_opens_no_device_for_small_jobs() {
    let (mut run, mut words) = (on(DeviceChoice::Auto), [0; 101]);
    let a = track(&mut run, &mut words);
    unsafe { run.call(|| (0..100).for_each(|_| increment(INCREMENT, 100, a, a))) }.unwrap();
    assert_eq!(words[..100], [100; 100]);
    assert!(run.device().is_none());
    assert!(matches!(placements(&mut run)[..], [(Processor::Cpu, Reason::Faster | Reason::NotWorthMoving)]));
}

#[test]
fn a_grid_that_cuda_forbids_is_refused() {
    for (grid, block) in [([1; 3], [4096, 1, 1]), ([1; 3], [1, 1, 65]), ([0, 1, 1], [1; 3]), ([1; 3], [0; 3])]
    {
        let launch = GridLaunch { kernel: INCREMENT, grid, block, shared_bytes: 0, arguments: &[0, 0] };
        assert!(matches!(
            unsafe { on(DeviceChoice::Cpu).launch_grid(&launch) },
            Err(RunError::InvalidLaunch(_))
        ));
    }
}

fn the_footprint_picks_the_variant(device: DeviceChoice, processor: Processor) {
    let ((mut run, program), mut words) = (start(device, Restrictions::default()), vec![0; 50_001]);
    let a = track(&mut run, &mut words);
    unsafe { run.call(|| [0, 50_000, 9].map(|count| increment(INCREMENT, count, a, a))) }.unwrap();
    assert_eq!(program.compiled.take(), [Form::Trusting]);
    let failed = unsafe {
        run.call(|| {
            increment(INCREMENT, 90_000, a, a);
            kc_exit(0);
        })
    };
    let Err(RunError::Fault { origin: Some((variant, place)), fault }) = failed else { panic!("{failed:?}") };
    assert_eq!((variant.form, place, fault.site), (Form::Checked, processor, BOUNDS_SITE));
    assert_eq!(words[50_000], 0);
}

#[test]
fn the_footprint_picks_the_variant_on_the_cpu() {
    the_footprint_picks_the_variant(DeviceChoice::Cpu, Processor::Cpu);
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn the_footprint_picks_the_variant_on_the_gpu() {
    the_footprint_picks_the_variant(DeviceChoice::Vulkan, Processor::Gpu);
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn only_needed_bytes_travel() {
    let (mut run, mut first, mut second) = (on(DeviceChoice::Vulkan), [0; 1001], [0; 1001]);
    let (a, b) = (track(&mut run, &mut first), track(&mut run, &mut second));
    let steps = || unsafe {
        for _ in 0..10 {
            increment(INCREMENT, 900, a, b);
            kc_wait();
            increment(INCREMENT, 900, b, a);
        }
    };
    unsafe { run.call(steps) }.unwrap();
    assert_eq!(traffic(&mut run), (3600, 0));
    let patch = || unsafe {
        kc_acquire(a, 8, 12, 1);
        *a.add(2) += 100;
        increment(INCREMENT, 900, a, b);
    };
    unsafe { run.call(patch) }.unwrap();
    assert_eq!(traffic(&mut run), (4, 4));
    [a, b].into_iter().for_each(|array| run.fetch(array.cast(), 4000, false).unwrap());
    assert_eq!(traffic(&mut run), (0, 2 * 3600 - 4));
    assert_eq!((&first[1..4], &second[1..4], second[900]), (&[20, 120, 20][..], &[21, 121, 21][..], 0));
    unsafe { run.call(|| increment(INCREMENT, 900, a, b)) }.unwrap();
    assert_eq!(traffic(&mut run), (0, 0), "bringing data home leaves it on the device too");
}

/// Mixes launches on both processors and host accesses, over known and unknown objects, against a model.
#[test]
#[ignore = "needs Vulkan and glslang"]
fn random_programs_see_sequential_memory() {
    const WORDS: usize = 3000;
    let staged = Restrictions { staging_bytes: Some(5000), ..Restrictions::default() };
    let cramped = Restrictions { memory_bytes: Some(4 * 5 * WORDS as u64), ..Restrictions::default() };
    for (seed, restrictions) in [(1, Restrictions::default()), (2, staged), (3, cramped)] {
        let (mut run, mut random) =
            (start(DeviceChoice::Vulkan, restrictions).0, fastrand::Rng::with_seed(seed));
        let mut arrays = vec![vec![0_u32; WORDS + 1]; 8];
        let mut model = arrays.clone();
        let pointers: Vec<_> = arrays.iter_mut().map(|array| array.as_mut_ptr()).collect();
        arrays[..6].iter_mut().for_each(|array| _ = track(&mut run, array));
        for step in 0..600 {
            let (from, count) = (random.usize(..8), random.usize(1..WORDS / 2));
            let to = (from + random.usize(1..8)) % 8;
            let (read_at, write_at) = (random.usize(..WORDS - count), random.usize(..WORDS - count));
            let (source, target) =
                (pointers[from].wrapping_add(read_at), pointers[to].wrapping_add(write_at));
            if let Some(&kernel) =
                [INCREMENT, INCREMENT, INCREMENT, INEXACT, UNSUPPORTED].get(random.usize(..8))
            {
                unsafe { run.call(|| increment(kernel, count, source, target)) }.unwrap();
                (0..count).for_each(|i| model[to][write_at + i] = model[from][read_at + i] + 1);
                continue;
            }
            let [begin, end] = if random.bool() { [0, 4] } else { [-UNBOUNDED, UNBOUNDED] };
            let exchange = || unsafe {
                if step % 50 == 0 {
                    kc_synchronize()
                } else {
                    kc_acquire(target, begin, end, 1)
                }
                target.replace(step)
            };
            let old = unsafe { run.call(exchange) }.unwrap();
            assert_eq!(old, std::mem::replace(&mut model[to][write_at], step), "seed {seed}, step {step}");
        }
        run.synchronize().unwrap();
        assert!(arrays == model, "seed {seed}");
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn freed_memory_never_comes_home() {
    let mut run = on(DeviceChoice::Vulkan);
    let scratch = || unsafe {
        let (mark, heap) = (kc_stack_mark(), kc_calloc(100, 4));
        increment(INCREMENT, 100, heap, kc_stack_alloc(400));
        increment(INCREMENT, 100, heap, heap);
        kc_free(heap);
        kc_stack_release(mark);
    };
    unsafe { run.call(scratch) }.unwrap();
    run.synchronize().unwrap();
    assert_eq!(traffic(&mut run), (400, 0));
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn a_demanded_device_gives_way_only_when_no_gpu_would_do() {
    let no_doubles = Restrictions { hidden_features: Features::FLOAT64, ..Restrictions::default() };
    let (mut run, mut words) = (start(DeviceChoice::Vulkan, no_doubles).0, [0; 8]);
    let unknown = words.as_mut_ptr();
    let mut placement = |kernel| {
        unsafe { run.call(|| increment(kernel, 8, unknown, unknown)) }.map(|()| placements(&mut run))
    };
    assert_eq!(placement(INCREMENT).unwrap(), [(Processor::Gpu, Reason::Requested)]);
    assert_eq!(placement(INEXACT).unwrap(), [(Processor::Cpu, Reason::UnknownExtent(0))]);
    assert_eq!(placement(UNSUPPORTED).unwrap(), [(Processor::Cpu, Reason::Refused("it recurses".into()))]);
    assert!(matches!(placement(NEEDS_DOUBLES), Err(RunError::Refused { .. })));
    assert_eq!(words, [3; 8]);
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn device_failures_leave_host_memory_whole() {
    let no_room = Restrictions { memory_bytes: Some(100), ..Restrictions::default() };
    let lost = Restrictions { submissions: Some(1), ..Restrictions::default() };
    for (restrictions, expected) in [(no_room, Error::OutOfMemory(0)), (lost, Error::DeviceLost)] {
        let (mut run, mut small, mut large) = (start(DeviceChoice::Vulkan, restrictions).0, [0; 9], [5; 101]);
        let (a, b) = (track(&mut run, &mut small), track(&mut run, &mut large));
        let both = || unsafe {
            increment(INCREMENT, 8, a, a);
            kc_acquire(a, 0, 32, 0);
            increment(INCREMENT, 100, b, b);
        };
        let Err(RunError::Device(error)) = (unsafe { run.call(both) }) else {
            panic!("the device should fail")
        };
        assert_eq!(std::mem::discriminant(&error), std::mem::discriminant(&expected));
        assert_eq!((&small[..8], large), (&[1; 8][..], [5; 101]));
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn float_arrays_are_kept_as_halves_where_they_can_be() {
    let (mut run, mut first, mut second) = (on(DeviceChoice::Vulkan), [0.1_f32; 9], [0.3_f32; 9]);
    let [a, b] = [&mut first, &mut second].map(|floats| track(&mut run, bytemuck::cast_slice_mut(floats)));
    let mut double = |kernel, from, to| {
        unsafe { run.call(|| increment(kernel, 6, from, to)) }?;
        run.synchronize().map(|()| traffic(&mut run))
    };
    let narrowed = 0.099_975_586;
    assert_eq!(double(DOUBLE_BOTH, a, b.wrapping_add(2)).unwrap(), (24, 12));
    assert_eq!(
        second[1..5],
        [0.3, 2.0 * narrowed, 0.3, 2.0 * narrowed],
        "unwritten elements keep their bits"
    );
    assert_eq!(double(DOUBLE_FROM, a, a).unwrap(), (24, 24), "one object cannot have two formats");
    assert_eq!(first[..2], [0.2, 0.1]);
    unsafe { a.cast::<f32>().write(70_000.0) };
    assert!(matches!(double(DOUBLE_BOTH, a, b), Err(RunError::TooLargeForHalf(70_000.0))));
}

/// Launches a nest that claims so much work that any GPU would pay at once, and then a small one.
fn heavy_then_light(restrictions: Restrictions, kernel: u32) -> [(Processor, Reason); 2] {
    let (mut run, mut words) = (start(DeviceChoice::Auto, restrictions).0, vec![0; 100_001]);
    let a = track(&mut run, &mut words);
    let places = [(1 << 30, 100_000), (1, 10)].map(|(work, count)| {
        unsafe { run.call(|| increment_claiming(work, kernel, count, a, a)) }.unwrap();
        placements(&mut run).remove(0)
    });
    run.synchronize().unwrap();
    assert_eq!([words[0], words[10], words[99_999]], [2, 1, 1]);
    places
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn auto_uses_a_gpu_that_pays_and_falls_back_from_one_that_cannot() {
    let posing_as = |kind| Restrictions { kind: Some(kind), ..Restrictions::default() };
    let hardware = posing_as(DeviceKind::Discrete);
    let on_gpu = heavy_then_light(hardware, INCREMENT);
    assert_eq!(on_gpu, [(Processor::Gpu, Reason::Faster), (Processor::Gpu, Reason::NotWorthMoving)]);

    let [software, _] = heavy_then_light(posing_as(DeviceKind::Software), INCREMENT);
    assert!(matches!(software, (Processor::Cpu, Reason::NoGpu(_))));
    for lesser in [
        Restrictions { hidden_features: Features::FLOAT64, ..hardware },
        Restrictions { hidden_features: Features::INT64, ..hardware },
        Restrictions { memory_bytes: Some(1000), ..hardware },
    ] {
        assert!(matches!(heavy_then_light(lesser, NEEDS_DOUBLES)[0], (Processor::Cpu, Reason::Refused(_))));
    }
}
