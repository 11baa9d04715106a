//! A test graph, and the proof that a tree behaves as its graph does.

use kc_structurize::{Exits, Graph, Region, RegionId, RegionTree, Selector, Step, Test, structurize};

#[derive(Clone, Debug, Default)]
pub struct TestGraph {
    pub successors: Vec<Vec<usize>>,
    /// Pairs of a node and its merge.
    pub hints: Vec<(usize, usize)>,
    pub convergent: Vec<usize>,
    /// Whether even and odd edges of a switch pass different values.
    pub edges_differ: bool,
}

impl TestGraph {
    pub fn new(successors: &[&[usize]]) -> TestGraph {
        TestGraph {
            successors: successors.iter().map(|targets| targets.to_vec()).collect(),
            ..TestGraph::default()
        }
    }
}

impl Graph for TestGraph {
    fn node_count(&self) -> usize {
        self.successors.len()
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.successors[node].iter().copied()
    }

    fn merge_hint(&self, node: usize) -> Option<usize> {
        self.hints.iter().find(|hint| hint.0 == node).map(|hint| hint.1)
    }

    fn is_convergent(&self, node: usize) -> bool {
        self.convergent.contains(&node)
    }

    fn interchangeable(&self, _node: usize, edge: usize, other: usize) -> bool {
        !self.edges_differ || edge % 2 == other % 2
    }
}

/// Structurizes the graph and checks the tree's form, its size, and a random walk through it.
pub fn structurize_and_check(graph: &TestGraph, exits: Exits) -> RegionTree {
    let tree = structurize(graph, exits);
    check_form(graph, &tree, exits);
    let size = graph.successors.iter().map(|targets| 1 + targets.len()).sum::<usize>();
    assert!(tree.region_count() <= 6 * size, "{} regions for a graph of size {size}", tree.region_count());
    walk_side_by_side(graph, &tree, &mut fastrand::Rng::with_seed(1), 400);
    tree
}

/// How deeply branches, switches, guards and loops nest.
pub fn depth(tree: &RegionTree) -> usize {
    let counts = |id| {
        matches!(
            tree.region(id),
            Region::If(_) | Region::Switch(_) | Region::Dispatch | Region::Guard(_) | Region::Loop
        )
    };
    let mut depth = 0;
    let depths = tree.walk().map(|step| {
        match step {
            Step::Enter(id) => depth += usize::from(counts(id)),
            Step::Leave(id) => depth -= usize::from(counts(id)),
        }
        depth
    });
    depths.max().unwrap()
}

fn check_form(graph: &TestGraph, tree: &RegionTree, exits: Exits) {
    let (mut loops, mut breakables) = (Vec::new(), Vec::new());
    for step in tree.walk() {
        let id = match step {
            Step::Enter(id) => id,
            Step::Leave(id) => {
                loops.pop_if(|open| *open == id);
                breakables.pop_if(|open| *open == id);
                continue;
            }
        };
        match tree.region(id) {
            Region::Simple(node) => assert_eq!(tree.region_of(node), Some(id), "node {node} is duplicated"),
            Region::Loop => {
                loops.push(id);
                breakables.push(id);
            }
            Region::Switch(node) => {
                breakables.push(id);
                for choices in tree.children(id).map(|case| choices(tree, case)) {
                    assert!(choices.iter().all(|&edge| graph.interchangeable(node, choices[0], edge)));
                }
            }
            Region::Dispatch => breakables.push(id),
            Region::Block => assert_eq!(exits, Exits::MultiLevel),
            Region::Guard(_) | Region::Set(Selector::Exit, _) => assert_eq!(exits, Exits::Selectors),
            Region::Break(target) | Region::Continue(target) => {
                assert!(tree.is_descendant(id, target));
                assert_eq!(tree.next_sibling(id), None, "code after a jump");
                let innermost = if tree.region(id) == Region::Break(target) { &breakables } else { &loops };
                assert!(exits == Exits::MultiLevel || innermost.last() == Some(&target));
            }
            Region::If(_) | Region::Arm(_) | Region::Case { .. } | Region::Set(Selector::Entry, _) => {}
        }
    }
}

fn choices(tree: &RegionTree, case: RegionId) -> &[usize] {
    let Region::Case { choices, .. } = tree.region(case) else { panic!("a switch holds only cases") };
    choices
}

/// Runs the tree, taking random edges, and asserts that each node it runs is the one that the graph
/// goes to. Selectors are forgotten at every node, so a stale one cannot be relied on.
pub fn walk_side_by_side(graph: &TestGraph, tree: &RegionTree, rng: &mut fastrand::Rng, nodes: usize) {
    let case_for =
        |switch, choice| tree.children(switch).find(|&case| choices(tree, case).contains(&choice)).unwrap();
    let (mut expected, mut edge, mut entry, mut exit) = (0, 0, None, None);
    let (mut visited, mut idle) = (0, 0);
    let mut step = Step::Enter(tree.roots().next().unwrap());
    while visited < nodes {
        idle += 1;
        assert!(idle <= 4 * tree.region_count(), "the tree spins without running a node");
        let descend = |id| tree.children(id).next().map_or(Step::Leave(id), Step::Enter);
        step = match step {
            Step::Enter(id) => match tree.region(id) {
                Region::Simple(node) => {
                    assert_eq!(node, expected);
                    let targets = &graph.successors[node];
                    if targets.is_empty() {
                        return;
                    }
                    edge = rng.usize(..targets.len());
                    (expected, entry, exit) = (targets[edge], None, None);
                    (visited, idle) = (visited + 1, 0);
                    Step::Leave(id)
                }
                Region::If(_) => {
                    Step::Enter(tree.children(id).find(|&arm| tree.region(arm) == Region::Arm(edge)).unwrap())
                }
                Region::Switch(_) => Step::Enter(case_for(id, edge)),
                Region::Dispatch => Step::Enter(case_for(id, entry.unwrap())),
                Region::Guard(Test::Is(label)) if exit.unwrap() != label => Step::Leave(id),
                Region::Guard(Test::IsNot(label)) if exit.unwrap() == label => Step::Leave(id),
                Region::Arm(_) | Region::Case { .. } | Region::Loop | Region::Block | Region::Guard(_) => {
                    descend(id)
                }
                Region::Set(selector, label) => {
                    *(if selector == Selector::Entry { &mut entry } else { &mut exit }) = Some(label);
                    Step::Leave(id)
                }
                Region::Break(target) => Step::Leave(target),
                Region::Continue(target) => Step::Enter(target),
            },
            Step::Leave(id) => match (tree.region(id), tree.next_sibling(id), tree.parent(id)) {
                (Region::Arm(_) | Region::Case { falls_through: false, .. }, _, parent) => {
                    Step::Leave(parent.unwrap())
                }
                (Region::Case { .. }, next, _) => Step::Enter(next.unwrap()),
                (_, Some(next), _) => Step::Enter(next),
                (_, None, Some(parent)) if tree.region(parent) == Region::Loop => Step::Enter(parent),
                (_, None, parent) => Step::Leave(parent.expect("control ran off the end of the tree")),
            },
        };
    }
}
