//! Each way of walking memory gets its tile, and gives the right result at awkward sizes.

use kc_ir::{Opcode, Space};

use crate::harness::{Argument, Case, GPU, MAPPINGS, Mapped, Mapping, SOFTWARE, numbers};

fn product([width, height, depth]: [u32; 3]) -> Case {
    let scalars = [width, depth].map(Argument::Int);
    let arrays = [height * depth, depth * width, height * width].map(|length| numbers(length, 100));
    Case::new(include_str!("nests/product.kir"), [width, height, 1], [&scalars[..], &arrays].concat())
}

fn stencil([width, height, depth]: [u32; 3]) -> Case {
    let (scalars, length) = ([width, height + 2].map(Argument::Int), width * (height + 2) * depth);
    let arguments = [scalars, [numbers(length, 100), numbers(length, 1)]].concat();
    Case::new(include_str!("nests/stencil.kir"), [width, height, depth], arguments)
}

fn first_least(divisors: Vec<u32>) -> Case {
    Case::new(
        include_str!("nests/first_least.kir"),
        [divisors.len() as u32, 1, 1],
        vec![Argument::Array(divisors)],
    )
}

fn histogram(limit: u32, bins: u32) -> Case {
    Case::new(include_str!("nests/histogram.kir"), [3001, 1, 1], vec![numbers(3001, limit), numbers(bins, 9)])
}

fn rows(count: u32, length: u32, missing: u32) -> Case {
    let arguments =
        vec![Argument::Int(length), numbers(count * length - missing, 1000), numbers(count * length, 9)];
    Case::new(include_str!("nests/rows.kir"), [count, 1, 1], arguments)
}

/// The lanes of each instruction of the main kernel that has this opcode.
fn lanes_of(mapped: &Mapped, op: Opcode) -> Vec<u8> {
    let func = &mapped.module.functions[mapped.main];
    func.all_insts()
        .map(|(_, inst)| func.insts[inst])
        .filter(|data| data.op == op)
        .map(|data| data.ty.lanes)
        .collect()
}

fn uses_shared_memory(mapped: &Mapped) -> bool {
    mapped.module.globals.values().any(|global| global.space == Space::Shared)
}

#[test]
fn a_contraction_is_tiled_along_both_axes() {
    for mapping in MAPPINGS {
        for size in [[1, 1, 0], [19, 13, 6], [35, 9, 37]] {
            let [width, height, _] = product(size).agrees(mapping).tile;
            assert!(width > 1 && height > 1, "{mapping:?}");
        }
    }
}

#[test]
fn a_gpu_stages_a_contraction_in_shared_memory() {
    assert!(uses_shared_memory(&product([131, 10, 16]).agrees(GPU)));
}

#[test]
fn a_stencil_is_right_at_its_edges() {
    for mapping in MAPPINGS {
        for size in [[1, 1, 1], [37, 9, 2], [64, 4, 3]] {
            stencil(size).agrees(mapping);
        }
    }
}

#[test]
fn rows_of_a_stencil_share_their_loads() {
    let mapped = stencil([5, 5, 1]).agrees(GPU);
    let (rows, fallback) = (mapped.tile[1] as usize, 3);
    assert!(rows > 1);
    assert_eq!(lanes_of(&mapped, Opcode::Load).len(), rows + 2 + fallback);
}

#[test]
fn adjacent_lanes_load_together() {
    for mapping in [Mapping::Cpu, SOFTWARE] {
        assert!(lanes_of(&stencil([5, 5, 1]).agrees(mapping), Opcode::Load).iter().any(|&lanes| lanes > 1));
    }
}

#[test]
fn level_0_runs_one_iteration_at_a_time() {
    for mapping in MAPPINGS {
        for mut case in [product([9, 9, 9]), histogram(9, 9), first_least(vec![1, 9, 9])] {
            case.level = 0;
            assert_eq!(case.agrees(mapping).tile, [1; 3]);
        }
    }
}

#[test]
fn a_reduction_keeps_the_first_of_equals() {
    for mapping in MAPPINGS {
        for length in [1, 255, 4099] {
            first_least((0..length).map(|x| 1 + (x * 7919 + 5) % 600).collect()).agrees(mapping);
        }
    }
}

#[test]
fn a_failed_check_is_reported_and_skips_no_barrier() {
    for mapping in MAPPINGS {
        let failure = first_least((0..2100).map(|x| x ^ 77).collect()).map(mapping).outcome.unwrap_err();
        assert!(failure.contains("zero"), "{mapping:?}: {failure}");
        let failure = histogram(100, 99).map(mapping).outcome.unwrap_err();
        assert!(failure.contains("bounds") && failure.contains("99"), "{mapping:?}: {failure}");
    }
}

#[test]
fn a_histogram_may_be_smaller_or_larger_than_its_private_table() {
    assert!(uses_shared_memory(&histogram(10, 10).agrees(GPU)));
    for mapping in MAPPINGS {
        histogram(10, 10).agrees(mapping);
        histogram(20_000, 20_000).agrees(mapping);
    }
}

#[test]
fn a_gpu_moves_bytes_a_word_at_a_time_where_they_are_aligned() {
    for skipped in [0, 3] {
        let arguments = vec![Argument::Int(skipped), numbers(60, u32::MAX)];
        let case = Case::new(include_str!("nests/bytes.kir"), [201, 1, 1], arguments);
        let [_, on_gpu, ..] = MAPPINGS.map(|mapping| case.agrees(mapping));
        assert!(lanes_of(&on_gpu, Opcode::Load).contains(&16));
    }
}

#[test]
fn the_trips_along_a_row_are_shared_out() {
    for (count, length) in [(1, 1), (11, 5), (9, 71)] {
        let [_, on_gpu, ..] = MAPPINGS.map(|mapping| rows(count, length, 0).agrees(mapping));
        assert_eq!(on_gpu.team, 8);
    }
}

#[test]
fn a_check_that_leaves_its_loop_still_fails() {
    for mapping in [Mapping::Cpu, SOFTWARE] {
        let failure = rows(9, 40, 1).map(mapping).outcome.unwrap_err();
        assert!(failure.contains("bounds") && failure.contains("359"), "{mapping:?}: {failure}");
    }
}
