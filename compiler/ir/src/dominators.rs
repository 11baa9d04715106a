//! The dominator tree, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm".

use cranelift_entity::EntityRef;

use crate::{Block, Cfg};

/// Which nodes lie on every path to which. Unreachable nodes dominate nothing and have no dominator.
#[derive(Clone, Debug)]
pub struct Dominators<N = Block> {
    nodes: Vec<Option<Place<N>>>,
    preorder: Vec<N>,
}

#[derive(Clone, Copy, Debug)]
struct Place<N> {
    parent: Option<N>,
    /// The node's subtree is `preorder[start..end]`.
    start: u32,
    end: u32,
}

impl<N: EntityRef> Dominators<N> {
    /// Computes the tree.
    pub fn new(cfg: &Cfg<N>) -> Self {
        let order = cfg.order();
        let parents = immediate_dominators(cfg);
        let mut sizes = vec![1; order.len()];
        for at in (1..order.len()).rev() {
            sizes[parents[at]] += sizes[at];
        }
        let mut nodes = vec![None; order.iter().map(|node| node.index() + 1).max().unwrap_or(0)];
        let mut preorder = order.to_vec();
        let mut next_child = vec![0; order.len()];
        for (at, &node) in order.iter().enumerate() {
            let start = next_child[parents[at]];
            next_child[parents[at]] += sizes[at];
            next_child[at] = start + 1;
            preorder[start as usize] = node;
            let parent = (at > 0).then(|| order[parents[at]]);
            nodes[node.index()] = Some(Place { parent, start, end: start + sizes[at] });
        }
        Dominators { nodes, preorder }
    }

    fn place(&self, node: N) -> Option<Place<N>> {
        *self.nodes.get(node.index())?
    }

    /// The nearest other node that dominates this one.
    pub fn parent(&self, node: N) -> Option<N> {
        self.place(node)?.parent
    }

    /// Whether every path to `below` passes `above`, in constant time. A node dominates itself.
    pub fn dominates(&self, above: N, below: N) -> bool {
        self.place(above).zip(self.place(below)).is_some_and(|(a, b)| (a.start..a.end).contains(&b.start))
    }

    /// The reachable nodes, each directly before those it dominates; siblings in reverse postorder.
    pub fn preorder(&self) -> &[N] {
        &self.preorder
    }

    /// A node and all that it dominates.
    pub fn subtree(&self, node: N) -> &[N] {
        self.place(node).map_or(&[], |place| &self.preorder[place.start as usize..place.end as usize])
    }
}

/// Each node's parent, with nodes named by their place in reverse postorder.
fn immediate_dominators<N: EntityRef>(cfg: &Cfg<N>) -> Vec<usize> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; cfg.order().len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (at, &node) in cfg.order().iter().enumerate().skip(1) {
            let known = cfg.predecessors(node).iter().rev().filter_map(|&(from, _)| cfg.position(from));
            let common = known.filter(|&from| parents[from] != UNKNOWN).reduce(|mut a, mut b| {
                while a != b {
                    if a > b { a = parents[a] } else { b = parents[b] }
                }
                a
            });
            let common = common.expect("a predecessor comes earlier in reverse postorder");
            changed |= std::mem::replace(&mut parents[at], common) != common;
        }
    }
    parents
}
