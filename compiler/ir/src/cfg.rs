//! The control-flow graph of a function, or of anything else: predecessors and a good order.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use crate::{Block, Function};

/// A directed graph with an entry, whose nodes are numbered densely.
pub trait Graph {
    /// A node's name.
    type Node: EntityRef;
    /// One more than the highest node number.
    fn node_count(&self) -> usize;
    /// Where every path starts.
    fn entry(&self) -> Self::Node;
    /// The target of the node's edge with this index, or `None` past its last edge.
    fn successor(&self, node: Self::Node, edge: usize) -> Option<Self::Node>;
    /// How many edges leave a node.
    fn degree(&self, node: Self::Node) -> usize {
        (0..).take_while(|&edge| self.successor(node, edge).is_some()).count()
    }
}

impl Graph for Function {
    type Node = Block;

    fn node_count(&self) -> usize {
        self.blocks.len()
    }

    fn entry(&self) -> Block {
        self.layout[0]
    }

    #[inline]
    fn successor(&self, block: Block, edge: usize) -> Option<Block> {
        self.out_edges(block).get(edge).map(|edge| edge.target)
    }

    #[inline]
    fn degree(&self, block: Block) -> usize {
        self.out_edges(block).len()
    }
}

const UNREACHED: u32 = u32::MAX;

/// The part of a graph that its entry reaches.
#[derive(Clone, Debug)]
pub struct Cfg<N = Block> {
    order: Vec<N>,
    position: Vec<u32>,
    /// Node `n`'s predecessors are `incoming[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    incoming: Vec<(N, u32)>,
    /// The reachable nodes as the depth-first search met them, each with the node that it came from.
    pub(crate) search: Vec<(N, N)>,
}

impl<N: EntityRef> Cfg<N> {
    /// Walks the graph.
    pub fn new(graph: &impl Graph<Node = N>) -> Self {
        let count = graph.node_count();
        let mut position = vec![UNREACHED; count];
        let mut starts = vec![0; count + 2];
        let mut order = Vec::with_capacity(count);
        let mut search = Vec::with_capacity(count);
        search.push((graph.entry(), graph.entry()));
        // Edges are followed last first, so that the reversed order lists them first first.
        let mut stack = SmallVec::<[_; 16]>::new();
        stack.push((graph.entry(), graph.degree(graph.entry())));
        position[graph.entry().index()] = 0;
        while let Some((node, left)) = stack.pop() {
            let Some(next) = left.checked_sub(1).and_then(|edge| graph.successor(node, edge)) else {
                order.push(node);
                continue;
            };
            stack.push((node, left - 1));
            starts[next.index() + 2] += 1;
            if std::mem::replace(&mut position[next.index()], 0) == UNREACHED {
                search.push((next, node));
                stack.push((next, graph.degree(next)));
            }
        }
        order.reverse();
        for index in 1..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut incoming = vec![(graph.entry(), 0); starts[count + 1] as usize];
        for (index, &node) in order.iter().enumerate() {
            position[node.index()] = index as u32;
            for (edge, next) in (0..).map_while(|edge| graph.successor(node, edge)).enumerate() {
                let free = &mut starts[next.index() + 1];
                incoming[*free as usize] = (node, edge as u32);
                *free += 1;
            }
        }
        Cfg { order, position, starts, incoming, search }
    }

    /// The reachable nodes in reverse postorder: each before its successors, back edges aside.
    pub fn order(&self) -> &[N] {
        &self.order
    }

    /// A node's place in that order, if it is reachable.
    pub fn position(&self, node: N) -> Option<usize> {
        self.position.get(node.index()).filter(|&&at| at != UNREACHED).map(|&at| at as usize)
    }

    /// Whether the entry reaches a node.
    pub fn is_reachable(&self, node: N) -> bool {
        self.position(node).is_some()
    }

    /// Each edge into a node from a reachable one, as its source and its index there.
    pub fn predecessors(&self, node: N) -> &[(N, u32)] {
        &self.incoming[self.starts[node.index()] as usize..self.starts[node.index() + 1] as usize]
    }
}
