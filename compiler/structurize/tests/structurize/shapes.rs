//! The trees of the control flow that people write.

use kc_structurize::{Exits, Region, RegionTree};

use crate::check::{TestGraph, structurize_and_check};

/// The tree on one line, with each region's children in braces.
fn outline(graph: &TestGraph, exits: Exits) -> String {
    let text = structurize_and_check(graph, exits).display(|node| node).to_string();
    let (mut outline, mut depth) = (String::new(), 0);
    for line in text.lines().chain([""]) {
        let indent = (line.len() - line.trim_start().len()) / 2;
        outline += &if indent > depth { " { ".to_owned() } else { " }".repeat(depth - indent) + "; " };
        outline += line.trim_start();
        depth = indent;
    }
    outline.trim_matches([';', ' ']).to_owned()
}

fn is_in_loop(tree: &RegionTree, node: usize) -> bool {
    let the_loop = tree.roots().find(|&root| tree.region(root) == Region::Loop).unwrap();
    tree.is_descendant(tree.region_of(node).unwrap(), the_loop)
}

#[test]
fn diamond() {
    let graph = TestGraph::new(&[&[1, 2], &[3], &[3], &[]]);
    assert_eq!(outline(&graph, Exits::Selectors), "0; if 0 { edge 0 { 1 }; edge 1 { 2 } }; 3");
}

#[test]
fn short_circuit_or() {
    let graph = TestGraph::new(&[&[2, 1], &[2, 3], &[3], &[]]);
    assert_eq!(
        outline(&graph, Exits::MultiLevel),
        "block @0 { 0; if 0 { edge 1 { 1; if 1 { edge 1 { break @0 } } } }; 2 }; 3"
    );
    assert_eq!(
        outline(&graph, Exits::Selectors),
        "0; if 0 { edge 0 { exit = 2 }; edge 1 { 1; if 1 { edge 0 { exit = 2 }; edge 1 { exit = 3 } } } }; \
         if exit == 2 { 2 }; 3"
    );
}

#[test]
fn search_loop_needs_no_selector() {
    let graph = TestGraph::new(&[&[1, 4], &[2, 3], &[4], &[0], &[]]);
    assert_eq!(
        outline(&graph, Exits::Selectors),
        "loop @0 { 0; if 0 { edge 1 { break @0 } }; 1; if 1 { edge 0 { 2; break @0 } }; 3 }; 4"
    );
}

#[test]
fn cases_are_ordered_for_fall_through() {
    // Edge 3 falls into edges 0 and 2, which fall into edge 1.
    let graph = TestGraph::new(&[&[1, 2, 1, 3, 4], &[2], &[4], &[1], &[]]);
    assert_eq!(
        outline(&graph, Exits::Selectors),
        "0; switch @1 0 { case [3], falls through { 3 }; case [0, 2], falls through { 1 }; case [1] { 2 }; case [4] }; 4"
    );
}

#[test]
fn nothing_falls_through_into_a_barrier_or_a_hinted_merge() {
    let plain = TestGraph::new(&[&[1, 2, 3], &[2], &[3], &[]]);
    assert!(outline(&plain, Exits::Selectors).contains("falls through"));
    for graph in
        [TestGraph { convergent: vec![2], ..plain.clone() }, TestGraph { hints: vec![(0, 2)], ..plain }]
    {
        assert!(outline(&graph, Exits::Selectors).ends_with("if exit == 2 { 2 }; 3"));
    }
}

#[test]
fn two_entries_get_a_dispatcher() {
    let graph = TestGraph::new(&[&[1, 2], &[2], &[1, 3], &[]]);
    let outline = outline(&graph, Exits::MultiLevel);
    assert!(
        outline
            .starts_with("0; if 0 { edge 0 { entry = 1 }; edge 1 { entry = 2 } }; loop @6 { switch @7 entry")
    );
}

#[test]
fn a_hint_keeps_a_convergent_exit_in_its_loop() {
    // for (;0;3) { if (1) { 2; break; } } 4
    let graph = TestGraph { convergent: vec![2], ..TestGraph::new(&[&[1, 4], &[2, 3], &[4], &[0], &[]]) };
    assert!(!is_in_loop(&structurize_and_check(&graph, Exits::Selectors), 2));
    let hinted = structurize_and_check(&TestGraph { hints: vec![(0, 4)], ..graph }, Exits::Selectors);
    assert!(is_in_loop(&hinted, 2) && !is_in_loop(&hinted, 4));
}

#[test]
fn a_barrier_that_bypasses_the_merge_comes_after_the_loop() {
    // for (;0;3) { if (1) goto 2; } 4: return; 2: barrier
    let graph = TestGraph::new(&[&[1, 4], &[2, 3], &[], &[0], &[]]);
    let graph = TestGraph { hints: vec![(0, 4)], convergent: vec![2], ..graph };
    assert!(!is_in_loop(&structurize_and_check(&graph, Exits::Selectors), 2));
}

#[test]
fn unreachable_nodes_have_no_region() {
    let tree = structurize_and_check(&TestGraph::new(&[&[], &[0]]), Exits::Selectors);
    assert_eq!(tree.region_of(1), None);
}
