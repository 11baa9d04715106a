//! Large graphs give shallow trees of linear size, and overflow no stack.

use kc_structurize::{BRANCH_DEPTH, Exits};

use crate::check::{TestGraph, depth, structurize_and_check};

const SIZE: usize = 20_000;

/// The depth with selectors of the graph of `SIZE` nodes, followed by one that returns.
fn depth_of(successors: impl Fn(usize) -> Vec<usize>) -> usize {
    let graph =
        TestGraph { successors: (0..SIZE).map(successors).chain([vec![]]).collect(), ..TestGraph::default() };
    structurize_and_check(&graph, Exits::MultiLevel);
    depth(&structurize_and_check(&graph, Exits::Selectors))
}

fn assert_bounded(depth: usize) {
    assert!(depth <= BRANCH_DEPTH as usize + 4, "nested {depth} deep");
}

#[test]
fn else_if_chain() {
    assert_bounded(depth_of(|node| if node % 2 == 0 { vec![node + 1, node + 2] } else { vec![SIZE] }));
}

#[test]
fn jumps_to_one_exit() {
    assert_bounded(depth_of(|node| vec![SIZE, node + 1]));
}

#[test]
fn jumps_to_nested_clean_ups() {
    assert_bounded(depth_of(
        |node| if node < SIZE / 2 { vec![SIZE - node, node + 1] } else { vec![node + 1] },
    ));
}

#[test]
fn early_returns_do_not_nest() {
    assert_eq!(depth_of(|node| if node % 2 == 0 { vec![node + 1, node + 2] } else { vec![] }), 1);
}

#[test]
fn branches_in_sequence_do_not_nest() {
    assert_eq!(depth_of(|node| if node % 2 == 0 { vec![node + 1, node + 2] } else { vec![node + 1] }), 1);
}

#[test]
fn switch_that_falls_through_every_case() {
    assert_eq!(depth_of(|node| if node == 0 { (1..=SIZE).collect() } else { vec![node + 1] }), 1);
}

#[test]
fn nested_irreducible_loops_share_one_dispatcher() {
    assert_bounded(depth_of(
        |node| if node == 0 { (1..SIZE).collect() } else { vec![node + 1, 1.max(node - 1)] },
    ));
}

#[test]
fn nested_loops_that_all_jump_to_the_end() {
    let depth =
        depth_of(|node| if node < SIZE / 2 { vec![node + 1, SIZE] } else { vec![SIZE - 1 - node, node + 1] });
    assert!((SIZE / 2..=SIZE + 4).contains(&depth));
}
