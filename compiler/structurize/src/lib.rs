//! Turns any control-flow graph into a tree of structured regions.
//!
//! Describe the graph through [`Graph`], call [`structurize`], and [walk](RegionTree::walk) the result.
//! No node is ever duplicated, the tree is linear in the graph, the time is O(edges · log nodes), and
//! nothing recurses.
//!
//! ```
//! use kc_structurize::{Exits, structurize};
//!
//! // while (1) { 2 }; 3
//! let graph: &[&[usize]] = &[&[1], &[2, 3], &[1], &[]];
//! let tree = structurize(graph, Exits::Selectors);
//! let expected = "\
//! node 0
//! loop @1
//!   node 1
//!   if node 1
//!     edge 1
//!       break @1
//!   node 2
//! node 3
//! ";
//! assert_eq!(tree.to_string(), expected);
//! ```
//!
//! The steps, one module each:
//!
//! 1. `loops` finds the loops, and which of them have several entries.
//! 2. `flow` copies the graph in topological order, giving each such loop one dispatching header.
//! 3. `place` nests each node under the last node that all ways to it pass through.
//! 4. `route` decides how each edge reaches its target from there.
//! 5. `assemble` writes the regions.

mod ancestry;
mod assemble;
mod flow;
mod graph;
mod loops;
mod place;
mod print;
mod route;
mod table;
mod tree;

pub use graph::Graph;
pub use tree::{Label, Region, RegionId, RegionTree, Selector, Step, Test};

/// How control may leave a region in the target language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exits {
    /// As in WebAssembly: [`Region::Break`] and [`Region::Continue`] may name any enclosing region.
    MultiLevel,
    /// As in SPIR-V and C without `goto`: a break leaves the innermost loop or switch, and a continue
    /// repeats the innermost loop. Longer jumps set [`Selector::Exit`], and [`Region::Guard`]s skip what
    /// lies between. Branches nest no deeper than about [`BRANCH_DEPTH`]; only loops add to that.
    Selectors,
}

/// Under [`Exits::Selectors`], code that would nest deeper than this is laid out flat, behind guards.
pub const BRANCH_DEPTH: u32 = 64;

/// Arranges the nodes that the entry reaches into a tree that runs them in the same order as the graph.
///
/// # Panics
///
/// If the entry or a successor is not below [`Graph::node_count`], or the nodes and edges come to 2<sup>28</sup>.
pub fn structurize<G: Graph + ?Sized>(graph: &G, exits: Exits) -> RegionTree {
    let flow = {
        let edges = graph::Edges::of(graph);
        flow::Flow::new(graph, &edges, &loops::Forest::find(&edges, graph.entry() as u32))
    };
    let mut places = place::place(&flow);
    let mut routes = route::Routes::plan(&flow, &mut places, exits);
    if exits == Exits::Selectors && place::flatten(&flow, &mut places, |node| routes.is_tested(node)) {
        routes = route::Routes::plan(&flow, &mut places, exits);
    }
    assemble::assemble(&flow, &places, &routes, graph.node_count())
}
