//! A seeded slice of the random tests. The README says how to run more.

use kc_random::{Devices, Kind, Tally, compare};

fn check(kind: Kind, seeds: std::ops::Range<u64>, devices: Devices) -> Tally {
    let mut tally = Tally::default();
    compare(&seeds.map(|seed| kind.generate(seed).unwrap()).collect::<Vec<_>>(), devices, &mut tally)
        .unwrap();
    assert!(tally.failures.is_empty(), "{}", tally.failures.join("\n"));
    tally
}

#[test]
fn ir_agrees_with_itself() {
    check(Kind::Ir, 0..8, Devices::Cpu);
}

#[test]
fn gotos_agree_with_gcc() {
    check(Kind::Gotos, 0..8, Devices::Cpu);
}

#[test]
fn kernels_agree_with_gcc() {
    check(Kind::Kernel, 0..4, Devices::Cpu);
}

#[test]
fn loops_agree_with_gcc() {
    check(Kind::Loops, 0..8, Devices::Cpu);
}

#[test]
#[ignore = "needs a Vulkan device and spirv-val"]
fn every_kind_agrees_on_vulkan() {
    for kind in [Kind::Ir, Kind::Gotos, Kind::Kernel, Kind::Loops] {
        assert!(check(kind, 100..104, Devices::Vulkan).offloaded > 0, "no {kind:?} ran on Vulkan");
    }
}

/// Each has a loop that is entered again from later in an irreducible cycle, and once got no preheader.
#[test]
fn loops_within_tangles_agree_with_gcc() {
    check(Kind::Gotos, 2026..2027, Devices::Cpu);
    check(Kind::Kernel, 1622..1623, Devices::Cpu);
}
