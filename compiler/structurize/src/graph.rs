//! The caller's view of a control-flow graph, and a compact copy of its edges.

use std::ops::Range;

use crate::table::Table;

/// A control-flow graph whose nodes are numbered from 0.
///
/// A node with no successor leaves the function, one with two is an `if`, and one with more is a
/// `switch`. An edge is known by its index among its source's successors.
pub trait Graph {
    /// One more than the highest node number. Nodes that the entry does not reach are ignored.
    fn node_count(&self) -> usize;

    /// Where execution starts. Edges may lead back to it.
    fn entry(&self) -> usize {
        0
    }

    /// The targets of a node's edges, in order. A target may appear more than once.
    fn successors(&self, node: usize) -> impl Iterator<Item = usize>;

    /// Where threads that part at this loop header or switch meet again, if the source says so.
    ///
    /// That node goes after the construct, and code on the way from a loop to its merge stays inside
    /// the loop. Threads that part at an `if` need no hint: they meet at the first node that they
    /// share. A hint that makes no sense is harmless.
    fn merge_hint(&self, _node: usize) -> Option<usize> {
        None
    }

    /// Whether the node holds an operation, such as a barrier, that threads must reach together.
    ///
    /// Such a node is never entered by falling through a switch, nor drawn into a loop that it follows.
    fn is_convergent(&self, _node: usize) -> bool {
        false
    }

    /// Whether two edges of a switch that have the same target may share one case.
    ///
    /// In SSA form they may not if they pass different values.
    fn interchangeable(&self, _node: usize, _edge: usize, _other: usize) -> bool {
        true
    }
}

/// Adjacency lists, entered at node 0.
impl<Successors: AsRef<[usize]>> Graph for [Successors] {
    fn node_count(&self) -> usize {
        self.len()
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self[node].as_ref().iter().copied()
    }
}

/// Every edge of a graph, numbered so that each node's edges are consecutive.
pub(crate) struct Edges {
    starts: Table<u32>,
    pub sources: Table<u32>,
    pub targets: Table<u32>,
}

impl Edges {
    pub fn of<G: Graph + ?Sized>(graph: &G) -> Edges {
        // Each node or edge becomes a few regions at most, which are numbered in 32 bits.
        const LIMIT: usize = 1 << 28;
        let count = graph.node_count();
        assert!(graph.entry() < count, "the entry is no node");
        let mut starts = Vec::with_capacity(count + 1);
        let mut sources = Vec::with_capacity(2 * count);
        let mut targets = Vec::with_capacity(2 * count);
        for node in 0..count {
            starts.push(targets.len() as u32);
            targets.extend(graph.successors(node).map(|target| target.min(count) as u32));
            sources.resize(targets.len(), node as u32);
        }
        assert!(count + targets.len() < LIMIT, "the graph is too large");
        starts.push(targets.len() as u32);
        Edges { starts: Table(starts), sources: Table(sources), targets: Table(targets) }
    }

    pub fn node_count(&self) -> u32 {
        self.starts.len() - 1
    }

    pub fn leaving(&self, node: u32) -> Range<u32> {
        self.starts[node]..self.starts[node + 1]
    }
}
