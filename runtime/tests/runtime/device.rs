//! The Vulkan layer on its own.

use kc_interface::host::Fault;
use kc_interface::{Features, KernelInterface, Role};
use kc_runtime::vulkan::{
    Buffer, Device, DeviceKind, DeviceOptions, Error, Kernel, Launch, Memory, PrintCall, Restrictions, Value,
    devices,
};

use crate::shader::{compile, interface};

fn open(restrictions: Restrictions) -> Device {
    Device::open(&DeviceOptions { restrictions, ..DeviceOptions::default() }).unwrap()
}

/// The device as it is, and as if it were a discrete GPU with a tiny staging buffer.
fn direct_and_staged() -> [Device; 2] {
    [None, Some(1000)].map(|staging_bytes| open(Restrictions { staging_bytes, ..Restrictions::default() }))
}

fn load(device: &mut Device, source: &str, interface: &KernelInterface) -> Kernel {
    // SAFETY: glslang's output is valid, and each test describes its shader truly.
    unsafe { device.kernel(&compile(source), interface) }.unwrap()
}

fn launch(device: &mut Device, launch: Launch<'_>, arguments: &[Value<'_>]) -> Result<(), Error> {
    // SAFETY: each test sizes its buffers for its launch.
    unsafe { device.launch(&Launch { arguments, ..launch }) }
}

fn zeros(device: &mut Device, words: usize) -> Buffer {
    let buffer = device.buffer(4 * words as u64).unwrap();
    device.upload(&buffer, 0, &vec![0; 4 * words]).unwrap();
    buffer
}

fn read(device: &mut Device, buffer: &Buffer) -> Vec<u32> {
    let mut words = vec![0; buffer.size() as usize / 4];
    device.download(buffer, 0, bytemuck::cast_slice_mut(&mut words)).unwrap();
    words
}

/// `to[i] = from[i] + 1`, in either binding style.
fn increment(device: &mut Device, descriptors: bool) -> Kernel {
    let pointers = [Role::Pointer(0), Role::Pointer(1)];
    let main = "void main() { to.at[gl_GlobalInvocationID.x] = from.at[gl_GlobalInvocationID.x] + 1; }";
    if descriptors {
        let bindings = "layout(binding = 0) readonly buffer A { uint at[]; } from;
                        layout(binding = 1) buffer B { uint at[]; } to;";
        load(device, &format!("{bindings}{main}"), &interface(&[], &pointers))
    } else {
        load(
            device,
            &format!("layout(push_constant) uniform A {{ Words from, to; }};{main}"),
            &interface(&pointers, &[]),
        )
    }
}

fn step(device: &mut Device, kernel: &Kernel, from: &Buffer, to: &Buffer) -> Result<(), Error> {
    let sizes = Launch::new(kernel, [to.size() as u32 / 4 / 8, 1, 1], [8, 1, 1]);
    launch(device, sizes, &[Value::Memory(from.reading()), Value::Memory(to.writing())])
}

#[test]
#[ignore = "needs Vulkan"]
fn the_best_device_is_listed_first_and_can_run() {
    let all = devices().unwrap();
    assert!(all[0].unusable.is_none() && all[0].kind != DeviceKind::CompileOnly);
    assert_eq!(open(Restrictions::default()).info(), &all[0]);
    let past_the_last = Device::open(&DeviceOptions { index: Some(all.len()), ..DeviceOptions::default() });
    assert_eq!(past_the_last.err(), Some(Error::NoSuchDevice { index: all.len(), count: all.len() }));
}

#[test]
#[ignore = "needs Vulkan"]
fn transfers_of_any_size_and_offset_keep_their_order() {
    for mut device in direct_and_staged() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut expected = vec![0_u8; 20_000];
        let buffer = zeros(&mut device, expected.len() / 4);
        for round in 0..60 {
            let start = random.usize(..expected.len());
            let part = start..random.usize(start..=expected.len());
            if round % 3 == 2 {
                let mut got = vec![0; part.len()];
                device.download(&buffer, start as u64, &mut got).unwrap();
                assert!(got == expected[part], "round {round}");
            } else {
                random.fill(&mut expected[part.clone()]);
                device.upload(&buffer, start as u64, &expected[part]).unwrap();
            }
        }
        assert!(matches!(device.upload(&buffer, 19_999, &[0, 0]), Err(Error::Misuse(_))));
    }
}

#[test]
#[ignore = "needs Vulkan"]
fn a_large_transfer_is_copied_by_several_threads() {
    let mut device = open(Restrictions { staging_bytes: Some(3 << 20), ..Restrictions::default() });
    let words: Vec<u32> = (0..(10 << 20) / 4 + 3).collect();
    let buffer = device.buffer(4 * words.len() as u64).unwrap();
    device.upload(&buffer, 0, bytemuck::cast_slice(&words)).unwrap();
    assert!(read(&mut device, &buffer) == words);
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn dependent_launches_are_batched_in_order() {
    for mut device in direct_and_staged() {
        for descriptors in [false, true] {
            let kernel = increment(&mut device, descriptors);
            let buffers = [zeros(&mut device, 64), zeros(&mut device, 64)];
            let before = device.counters().submissions;
            for round in 0..500 {
                step(&mut device, &kernel, &buffers[round % 2], &buffers[1 - round % 2]).unwrap();
            }
            assert_eq!(read(&mut device, &buffers[0]), [500; 64]);
            assert!(device.counters().submissions - before <= 10);
        }
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn only_conflicts_get_barriers() {
    let mut device = open(Restrictions::default());
    let kernel = increment(&mut device, true);
    let [a, b, c] = [(); 3].map(|()| zeros(&mut device, 8));
    device.wait().unwrap();
    let mut barriers_after = |from, to| {
        step(&mut device, &kernel, from, to).unwrap();
        device.counters().barriers
    };
    let shared_reads = [barriers_after(&a, &b), barriers_after(&a, &c)];
    assert_eq!(shared_reads, [0, 0]);
    assert_eq!(barriers_after(&b, &a), 1);
    assert_eq!(barriers_after(&c, &b), 2, "a write must wait for an earlier read");
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn an_upload_waits_for_queued_readers_and_dropped_buffers_outlive_their_work() {
    for mut device in direct_and_staged() {
        let kernel = increment(&mut device, false);
        let [from, to] = [(); 2].map(|()| zeros(&mut device, 8));
        step(&mut device, &kernel, &from, &to).unwrap();
        device.upload(&from, 0, &[9; 32]).unwrap();
        drop((from, kernel));
        assert_eq!(read(&mut device, &to), [1; 8]);
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn launches_past_the_group_or_work_limit_are_split() {
    let source = "layout(push_constant) uniform A { Words seen; uint64_t x, y, z, width, height; };
        void main() {
            uvec3 group = gl_WorkGroupID + uvec3(x, y, z);
            seen.at[(group.z * uint(height) + group.y) * uint(width) + group.x] += 1;
        }";
    let first = [0, 1, 2].map(Role::FirstGroup);
    let roles = [&[Role::Pointer(0)], &first[..], &[Role::GroupCount(0), Role::GroupCount(1)]].concat();
    let by_count = Restrictions { group_count: Some(3), ..Restrictions::default() };
    let by_work = Restrictions { dispatch_work: Some(1500), ..Restrictions::default() };
    for (restrictions, dispatches) in [(by_count, 3 * 2 * 2), (by_work, 4 * 5)] {
        let mut device = open(restrictions);
        let kernel = load(&mut device, source, &interface(&roles, &[]));
        let seen = zeros(&mut device, 7 * 5 * 4);
        let sizes = Launch { group_work: 100, ..Launch::new(&kernel, [7, 5, 4], [1; 3]) };
        launch(&mut device, sizes, &[Value::Memory(seen.writing())]).unwrap();
        assert_eq!(read(&mut device, &seen), [1; 7 * 5 * 4]);
        assert_eq!(device.counters().dispatches, dispatches);
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn the_first_fault_comes_before_any_result() {
    let source = "layout(push_constant) uniform A { Fault fault; uint64_t site; };
        void main() { if (site != 0 && atomicExchange(fault.failed, 1) == 0) { fault.site = uint(site); fault.a = -5; } }";
    for mut device in direct_and_staged() {
        let kernel = load(&mut device, source, &interface(&[Role::Fault, Role::Scalar(0)], &[]));
        let buffer = zeros(&mut device, 1);
        for (tag, site) in [(1, 0), (2, 7), (3, 8)] {
            let sizes = Launch { tag, ..Launch::new(&kernel, [4, 1, 1], [8, 1, 1]) };
            launch(&mut device, sizes, &[Value::Scalar(site)]).unwrap();
        }
        let mut result = [9; 4];
        let fault = Fault { failed: 1, site: 7, operands: [-5, 0] };
        assert_eq!(device.download(&buffer, 0, &mut result), Err(Error::Fault { tag: 2, fault }));
        assert_eq!(result, [9; 4]);

        launch(&mut device, Launch::new(&kernel, [1; 3], [1; 3]), &[Value::Scalar(0)]).unwrap();
        assert_eq!(device.wait(), Ok(()), "the device is usable afterwards");
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn arguments_too_large_for_push_constants_go_in_a_buffer() {
    let source = "layout(buffer_reference) buffer Block { Words sum; uint64_t terms[600]; };
        layout(push_constant) uniform A { Block block; };
        void main() { for (int i = 0; i < 600; i++) block.sum.at[0] += uint(block.terms[i]); }";
    let roles: Vec<_> = [Role::Pointer(0)].into_iter().chain((1..=600).map(Role::Scalar)).collect();
    let mut device = open(Restrictions::default());
    let kernel =
        load(&mut device, source, &KernelInterface { block_in_buffer: true, ..interface(&roles, &[]) });
    let sum = zeros(&mut device, 1);
    for round in 0..100 {
        let arguments: Vec<_> =
            [Value::Memory(sum.writing())].into_iter().chain([Value::Scalar(round); 600]).collect();
        launch(&mut device, Launch::new(&kernel, [1; 3], [1; 3]), &arguments).unwrap();
    }
    assert_eq!(read(&mut device, &sum), [600 * 4950]);
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn a_descriptor_reaches_any_offset_and_constant_tables() {
    let source = "layout(push_constant) uniform A { uint64_t offset; };
        layout(binding = 0) buffer B { uint to[]; };
        layout(binding = 1) readonly buffer C { uint table[]; };
        void main() { to[uint(offset) / 4 - 1] = table[1]; }";
    let table = Role::Constants(vec![0, 0, 0, 0, 42, 0, 0, 0]);
    for mut device in direct_and_staged() {
        let described = interface(&[Role::BindingOffset(0)], &[Role::Pointer(0), table.clone()]);
        let kernel = load(&mut device, source, &described);
        let to = zeros(&mut device, 4);
        let inside = Value::Memory(Memory { offset: 12, ..to.writing() });
        launch(&mut device, Launch::new(&kernel, [1; 3], [1; 3]), &[inside]).unwrap();
        assert_eq!(read(&mut device, &to), [0, 0, 42, 0]);
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn printed_records_are_collected_until_there_is_no_room() {
    let source = "layout(push_constant) uniform A { Words log; };
        void main() {
            uint record[6] = uint[](3, 2, 7, 1, 8, 0);
            uint start = atomicAdd(log.at[0], 6);
            if (start + 6 <= log.at[1]) for (int i = 0; i < 6; i++) log.at[2 + start + i] = record[i];
        }";
    let mut device = open(Restrictions::default());
    let kernel = load(&mut device, source, &interface(&[Role::Print], &[]));
    for (groups, calls, truncated) in [(1, 64, false), (3000, (1 << 20) / 6, true), (2, 128, false)] {
        launch(&mut device, Launch::new(&kernel, [groups, 1, 1], [64, 1, 1]), &[]).unwrap();
        let printed = device.take_printed().unwrap();
        assert_eq!((printed.calls.len(), printed.truncated), (calls, truncated));
        assert!(
            printed.calls.iter().all(|call| *call == PrintCall { site: 3, operands: vec![7 | 1 << 32, 8] })
        );
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn subgroups_are_full_and_of_the_promised_size() {
    let source = "layout(push_constant) uniform A { Words to; };
        void main() { to.at[gl_LocalInvocationIndex] = subgroupBallotBitCount(subgroupBallot(true)); }";
    let mut device = open(Restrictions::default());
    let size = device.info().target.subgroup_size.expect("the devices that we test on all promise a size");
    let mut described = interface(&[Role::Pointer(0)], &[]);
    described.features |= Features::SUBGROUP_EXCHANGE;
    let kernel = load(&mut device, source, &described);
    let to = zeros(&mut device, 128);
    launch(&mut device, Launch::new(&kernel, [1; 3], [64, 2, 1]), &[Value::Memory(to.writing())]).unwrap();
    assert_eq!(read(&mut device, &to), [size; 128]);
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn launches_are_timed_by_tag() {
    let mut device = open(Restrictions::default());
    let kernel = increment(&mut device, false);
    let buffer = zeros(&mut device, 8);
    for (timing, tags) in [(false, vec![]), (true, vec![0])] {
        device.set_timing(timing);
        (0..100).for_each(|_| step(&mut device, &kernel, &buffer, &buffer).unwrap());
        device.wait().unwrap();
        assert_eq!(device.take_times().into_keys().collect::<Vec<_>>(), tags);
    }
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn what_a_device_cannot_do_is_a_typed_error() {
    let restrictions = Restrictions {
        hidden_features: Features::FLOAT64,
        memory_bytes: Some(1000),
        ..Restrictions::default()
    };
    let (mut device, mut other) = (open(restrictions), open(Restrictions::default()));
    let needs_doubles = KernelInterface { features: Features::FLOAT64, ..interface(&[], &[]) };
    // SAFETY: the module is valid.
    let refused = unsafe { device.kernel(&compile("void main() {}"), &needs_doubles) };
    assert_eq!(refused.err(), Some(Error::MissingFeatures(Features::FLOAT64)));

    let first = device.buffer(800).unwrap();
    assert_eq!(device.buffer(800).err(), Some(Error::OutOfMemory(800)));
    drop(first);
    let buffer = device.buffer(800).unwrap();
    assert!(other.buffer(u64::MAX - 3).is_err_and(|error| error.is_refusal()));
    assert!(matches!(other.upload(&buffer, 0, &[1]), Err(Error::Misuse(_))));

    let kernel = increment(&mut device, false);
    assert!(matches!(kernel.prepare([1 << 20, 1, 1], 0), Err(Error::PastLimit { .. })));
    assert!(matches!(kernel.prepare([1; 3], 1 << 30), Err(Error::PastLimit { .. })));
    assert!(matches!(launch(&mut device, Launch::new(&kernel, [1; 3], [1; 3]), &[]), Err(Error::Misuse(_))));
}

#[test]
#[ignore = "needs Vulkan and glslang"]
fn a_lost_device_stays_lost() {
    let mut device = open(Restrictions { submissions: Some(0), ..Restrictions::default() });
    let kernel = increment(&mut device, false);
    let buffer = zeros(&mut device, 8);
    step(&mut device, &kernel, &buffer, &buffer).unwrap();
    assert_eq!(device.download(&buffer, 0, &mut [0; 4]), Err(Error::DeviceLost));
    assert_eq!(step(&mut device, &kernel, &buffer, &buffer), Err(Error::DeviceLost));
}
