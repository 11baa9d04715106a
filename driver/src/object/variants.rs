//! Which variants of a kernel an object file carries.
//!
//! A launch takes the first that is right for it, favouring its own class of device and its own scale. So
//! the common devices come first, with what they would be given by `kc run`, and the last suit any device.

use kc_interface::{Assumptions, DeviceClass, Features, Limits, Scale, Target};
use kc_runtime::{Form, Variant};

use crate::{Half, Options};

pub(super) fn for_cpu(options: &Options) -> Vec<Form> {
    [Form::Trusting].into_iter().filter(|_| options.checks).chain([Form::Checked]).collect()
}

/// What AMD's and Intel's GPUs have in common, with the subgroups that the runtime asks them for.
fn desktop() -> Target {
    Target { subgroup_size: Some(32), ..Target::portable() }
}

fn nvidia() -> Target {
    Target { features: Features::all(), ..desktop() }
}

/// On a CPU with 256-bit vectors.
fn lavapipe(cuts_loops: bool) -> Target {
    let features = Target::portable().features | Features::ATOMIC_ADD_FLOAT32 | Features::MEMORY_MODEL;
    Target {
        class: DeviceClass::SoftwareVulkan,
        features,
        subgroup_size: Some(8),
        cuts_loops,
        ..Target::portable()
    }
}

/// The least that Vulkan promises, and the features that a kernel cannot work around if it uses them.
fn least() -> Target {
    let limits = Limits {
        shared_bytes: 16 << 10,
        group_invocations: 128,
        group_size: [128, 128, 64],
        ..Target::portable().limits
    };
    Target {
        // Its code also steers clear of lavapipe's unsafe folding.
        class: DeviceClass::SoftwareVulkan,
        features: Features::FLOAT64 | Features::INT64 | Features::ATOMIC_INT64 | Features::DEVICE_ADDRESSES,
        limits,
        subgroup_size: None,
        cuts_loops: true,
    }
}

/// `hopes` go from the most that may be assumed down to nothing.
pub(super) fn for_gpu(kernel: u32, hopes: &[Assumptions], options: &Options) -> Vec<(Variant, Target)> {
    let checked = Variant::new(kernel, Form::Checked);
    let trusting = Variant { form: for_cpu(options)[0], ..checked };
    let usual = Variant { small_objects: true, half_storage: true, ..trusting };
    let mut all = Vec::new();
    for &assumes in hopes {
        let usual = Variant { assumes, ..usual };
        // A small launch takes one element at a time, so alignment gains it nothing.
        let scales = [Scale::Large, Scale::Medium]
            .into_iter()
            .chain((assumes == Assumptions::default()).then_some(Scale::Small));
        all.extend(
            scales.flat_map(|scale| [nvidia(), desktop()].map(|target| (Variant { scale, ..usual }, target))),
        );
        all.extend([false, true].map(|cuts| (Variant { descriptors: true, ..usual }, lavapipe(cuts))));
    }
    all.push((Variant { half_storage: options.half == Half::Off, ..usual }, lavapipe(true)));
    all.push((trusting, Target::portable()));
    all.extend(options.checks.then_some((checked, Target::portable())));
    all.push((checked, least()));
    let without_addresses = Target { features: least().features - Features::DEVICE_ADDRESSES, ..least() };
    all.push((Variant { small_objects: true, descriptors: true, ..checked }, without_addresses));
    all
}

/// The variants of a CUDA kernel, each of which takes any block. Only one that uses warps cares about subgroups.
pub(super) fn for_grid(any: Variant, uses_warps: bool) -> Vec<(Variant, Target)> {
    let usual = Variant { small_objects: true, ..any };
    let without_subgroups = |target| Target { subgroup_size: None, ..target };
    let mut all = Vec::new();
    if uses_warps {
        all.extend(
            [nvidia(), desktop(), Target { subgroup_size: Some(64), ..desktop() }].map(|it| (usual, it)),
        );
        all.push((any, desktop()));
    }
    all.extend([nvidia(), desktop()].map(|target| (usual, without_subgroups(target))));
    all.extend(
        [false, true].map(|cuts| (Variant { descriptors: true, ..usual }, without_subgroups(lavapipe(cuts)))),
    );
    // Old lavapipe's code leaves out some fences, so no other device may fall back on it.
    let cutting = Target { features: lavapipe(true).features, ..least() };
    all.extend(
        [Target::portable(), Target { cuts_loops: false, ..least() }, cutting].map(|target| (any, target)),
    );
    // The launch tests the shared memory against the real device's.
    all.iter_mut().for_each(|(_, target)| target.limits.shared_bytes = u32::MAX);
    all
}
