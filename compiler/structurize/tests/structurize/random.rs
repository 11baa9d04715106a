//! Random `goto` graphs behave as their trees do.

use fastrand::Rng;
use kc_structurize::Exits;

use crate::check::{TestGraph, structurize_and_check, walk_side_by_side};

/// Mostly short forward edges, as in real code, with a varying share of wild ones and arbitrary hints.
fn random_graph(rng: &mut Rng, count: usize) -> TestGraph {
    let (wild_percent, reach) = (rng.choice([0, 3, 15, 50]).unwrap(), rng.usize(2..8));
    let mut graph = TestGraph { edges_differ: rng.bool(), ..TestGraph::default() };
    for node in 0..count {
        let degree = if node + 1 == count || rng.usize(..count) == 0 {
            0
        } else {
            [1, 1, 2, 2, 2, 3, 5][rng.usize(..7)]
        };
        let target = |_| match rng.u32(..100) {
            roll if roll < wild_percent => rng.usize(..count),
            roll if roll > 92 => node.saturating_sub(rng.usize(..reach)),
            roll if roll > 85 => count - 1,
            _ => (node + rng.usize(1..=reach)).min(count - 1),
        };
        graph.successors.push((0..degree).map(target).collect());
        if rng.u32(..4) == 0 {
            graph.hints.push((node, node + rng.usize(..2 * reach)));
        }
        if rng.u32(..12) == 0 {
            graph.convergent.push(node);
        }
    }
    graph
}

fn check(seed: u64, graph: &TestGraph) {
    for exits in [Exits::MultiLevel, Exits::Selectors] {
        let outcome = std::panic::catch_unwind(|| {
            let tree = structurize_and_check(graph, exits);
            let mut rng = Rng::with_seed(seed);
            (0..12).for_each(|_| walk_side_by_side(graph, &tree, &mut rng, 4 * graph.successors.len()));
        });
        assert!(outcome.is_ok(), "seed {seed}, {exits:?}: {graph:?}");
    }
}

#[test]
fn small_graphs() {
    for seed in 0..4000 {
        check(seed, &random_graph(&mut Rng::with_seed(seed), 1 + seed as usize % 24));
    }
}

#[test]
fn graphs_that_start_too_deep() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let (prefix, inner) = (rng.usize(55..70), random_graph(&mut rng, 30));
        // A chain of nested branches whose other edges are rarely taken, or the walk would not get far.
        let chain = (0..prefix).map(|node| [vec![node + 1; 60], vec![prefix + 29]].concat());
        let shifted =
            inner.successors.iter().map(|targets| targets.iter().map(|target| target + prefix).collect());
        check(seed, &TestGraph { successors: chain.chain(shifted).collect(), ..TestGraph::default() });
    }
}
