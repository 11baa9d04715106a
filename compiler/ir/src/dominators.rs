//! The dominator tree, after Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in a
//! Flowgraph". Their simple form takes O(m log n) on every graph. The iterative algorithms and
//! semi-NCA are quadratic on some, such as a long chain whose nodes all branch to common targets.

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
    let place = |node| cfg.position(node).unwrap_or(0);
    // First the number that the search gave each node, and in the end the answer.
    let mut by_place = vec![0; cfg.search.len()];
    for (number, &(node, _)) in cfg.search.iter().enumerate() {
        by_place[place(node)] = number;
    }
    let number = |node| by_place[place(node)];
    let vertices = cfg.search.iter().enumerate().map(|(at, &(_, from))| Vertex::new(at, number(from)));
    let mut forest = Forest { vertices: vertices.collect(), path: Vec::new() };
    for (at, &(node, from)) in cfg.search.iter().enumerate().skip(1).rev() {
        forest.settle_bucket(at);
        let mut semi = number(from);
        for &(predecessor, _) in cfg.predecessors(node) {
            let least = forest.least_on_path(number(predecessor), at);
            semi = semi.min(forest.vertices[least].semi);
        }
        forest.vertices[at].semi = semi;
        forest.vertices[at].next_in_bucket = std::mem::replace(&mut forest.vertices[semi].bucket, at);
    }
    forest.settle_bucket(0);
    let mut vertices = forest.vertices;
    for at in 0..vertices.len() {
        if vertices[at].dominator != vertices[at].semi {
            vertices[at].dominator = vertices[vertices[at].dominator].dominator;
        }
        by_place[place(cfg.search[at].0)] = place(cfg.search[vertices[at].dominator].0);
    }
    by_place
}

/// A node, named like all that it refers to by its number in the search.
#[derive(Clone, Copy)]
struct Vertex {
    /// The semidominator: the lowest node with a path here whose inner nodes are all higher than this.
    semi: usize,
    /// The parent in the search at first; path compression moves it up.
    ancestor: usize,
    /// The node with the lowest `semi` from here up to, but without, `ancestor`.
    least: usize,
    /// The immediate dominator if it equals `semi`, else a node that has the same one.
    dominator: usize,
    /// The first node of the list of those whose `semi` is this one. The entry, 0, ends a list.
    bucket: usize,
    next_in_bucket: usize,
}

impl Vertex {
    fn new(number: usize, parent: usize) -> Vertex {
        Vertex { semi: number, ancestor: parent, least: number, dominator: 0, bucket: 0, next_in_bucket: 0 }
    }
}

struct Forest {
    vertices: Vec<Vertex>,
    path: Vec<usize>,
}

impl Forest {
    /// The node with the lowest `semi` among `node` and those of its ancestors that are above `limit`.
    fn least_on_path(&mut self, node: usize, limit: usize) -> usize {
        if node <= limit {
            return node;
        }
        let mut top = node;
        while self.vertices[top].ancestor > limit {
            self.path.push(top);
            top = self.vertices[top].ancestor;
        }
        while let Some(below) = self.path.pop() {
            let (upper, lower) = (self.vertices[top], self.vertices[below]);
            if self.vertices[upper.least].semi < self.vertices[lower.least].semi {
                self.vertices[below].least = upper.least;
            }
            self.vertices[below].ancestor = upper.ancestor;
            top = below;
        }
        self.vertices[node].least
    }

    /// Decides for the nodes whose semidominator is `semi`, once every higher node has its own.
    fn settle_bucket(&mut self, semi: usize) {
        let mut node = self.vertices[semi].bucket;
        while node != 0 {
            let least = self.least_on_path(node, semi);
            self.vertices[node].dominator = if self.vertices[least].semi < semi { least } else { semi };
            node = self.vertices[node].next_in_bucket;
        }
    }
}
