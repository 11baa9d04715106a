//! Finds the loops of any graph in one depth-first search.
//!
//! A loop is the target of a back edge, its header, with those of its descendants that lead back to it.
//! Finished loops collapse into their headers by union-find. An edge is only looked at once the search
//! has finished the common ancestor of its ends, so it is looked at once however many loops it enters
//! (Ramalingam, "Identifying loops in almost linear time", 1999).

use crate::graph::Edges;
use crate::table::Table;

/// What the search learned of one node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Member {
    /// The position in reverse postorder.
    pub rank: u32,
    /// The header of the innermost loop around the node, not counting one that it heads.
    pub parent: Option<u32>,
    pub is_header: bool,
    /// It heads a loop that can be entered elsewhere too.
    pub is_irreducible: bool,
}

pub(crate) struct Forest {
    /// The reachable nodes in reverse postorder.
    pub order: Vec<u32>,
    pub members: Table<Member>,
}

impl Forest {
    pub fn find(edges: &Edges, entry: u32) -> Forest {
        let count = edges.node_count();
        let mut search = Search {
            edges,
            members: Table::filled(Member::default(), count),
            states: (0..count).map(State::new).collect(),
            next_edge: Table::filled(None, edges.targets.len()),
            body: Vec::new(),
        };
        let mut order = search.run(entry);
        search.mark_irreducible(&order);
        order.reverse();
        for (rank, &node) in (0..).zip(&order) {
            search.members[node].rank = rank;
        }
        Forest { order, members: search.members }
    }
}

/// The first edge of a list that is linked through [`Search::next_edge`].
type EdgeList = Option<u32>;

struct State {
    preorder: Option<u32>,
    is_finished: bool,
    /// The union-find link towards the outermost finished loop around the node.
    collapsed_into: u32,
    /// The lowest preorder number of a header whose loop is entered sideways at or below this node.
    entered_from: u32,
    back_edges: EdgeList,
    /// Edges whose ends have this node as their common ancestor.
    deferred: EdgeList,
    /// Forward edges into the node, or into what has collapsed into it.
    incoming: EdgeList,
}

impl State {
    fn new(node: u32) -> State {
        State {
            preorder: None,
            is_finished: false,
            collapsed_into: node,
            entered_from: u32::MAX,
            back_edges: None,
            deferred: None,
            incoming: None,
        }
    }
}

struct Search<'a> {
    edges: &'a Edges,
    members: Table<Member>,
    states: Table<State>,
    next_edge: Table<EdgeList>,
    body: Vec<u32>,
}

impl Search<'_> {
    /// Returns the postorder. Edges are tried last to first, so that its reverse follows their order.
    fn run(&mut self, entry: u32) -> Vec<u32> {
        let mut postorder = Vec::with_capacity(self.states.0.len());
        let mut path = Vec::with_capacity(16);
        path.push((entry, self.edges.leaving(entry)));
        self.states[entry].preorder = Some(0);
        while let Some((node, untried)) = path.last_mut() {
            let node = *node;
            let Some(edge) = untried.next_back() else {
                path.pop();
                self.finish(node);
                postorder.push(node);
                continue;
            };
            let target = self.edges.targets[edge];
            let State { preorder, is_finished, .. } = self.states[target];
            let list = if preorder.is_none() {
                self.states[target].preorder = Some((postorder.len() + path.len()) as u32);
                path.push((target, self.edges.leaving(target)));
                &mut self.states[node].deferred
            } else if is_finished {
                let ancestors = path.partition_point(|(open, _)| self.states[*open].preorder < preorder);
                &mut self.states[path[ancestors - 1].0].deferred
            } else {
                &mut self.states[target].back_edges
            };
            self.next_edge[edge] = list.replace(edge);
        }
        postorder
    }

    fn finish(&mut self, node: u32) {
        self.states[node].is_finished = true;
        let mut deferred = self.states[node].deferred;
        while let Some(edge) = deferred {
            deferred = self.next_edge[edge];
            let target = self.edges.targets[edge];
            let outermost = self.representative(target);
            if let Some(preorder) = self.states[outermost].preorder.filter(|_| outermost != target) {
                self.states[target].entered_from = self.states[target].entered_from.min(preorder);
            }
            self.next_edge[edge] = self.states[outermost].incoming.replace(edge);
        }

        self.members[node].is_header = self.states[node].back_edges.is_some();
        self.absorb_sources(self.states[node].back_edges, node);
        while let Some(member) = self.body.pop() {
            self.absorb_sources(self.states[member].incoming, node);
        }
    }

    fn absorb_sources(&mut self, mut list: EdgeList, header: u32) {
        while let Some(edge) = list {
            list = self.next_edge[edge];
            let source = self.representative(self.edges.sources[edge]);
            if source != header {
                self.states[source].collapsed_into = header;
                self.members[source].parent = Some(header);
                self.body.push(source);
            }
        }
    }

    fn representative(&mut self, mut node: u32) -> u32 {
        while self.states[node].collapsed_into != node {
            let grandparent = self.states[self.states[node].collapsed_into].collapsed_into;
            self.states[node].collapsed_into = grandparent;
            node = grandparent;
        }
        node
    }

    fn mark_irreducible(&mut self, postorder: &[u32]) {
        for &node in postorder {
            let entered_from = self.states[node].entered_from;
            if let Some(header) = self.members[node].parent
                && Some(entered_from) <= self.states[header].preorder
            {
                self.members[header].is_irreducible = true;
                self.states[header].entered_from = self.states[header].entered_from.min(entered_from);
            }
        }
    }
}
