//! A reducible copy of the graph, numbered so that every arc but a loop's back arc goes up.
//!
//! Each loop gets a node of its own just before its header: arcs from outside go to the loop, and back
//! arcs go to the header. A loop with several entries gets a new header that dispatches on a selector.
//!
//! ```text
//!     a              a
//!    / \             | entry = b, or entry = c
//!   b<->c           loop
//!                    |
//!                 dispatch <--+
//!                   / \       | entry = c, or entry = b
//!                  b   c -----+
//! ```
//!
//! Such loops that lie directly within one another share one dispatcher. An edge then passes through at
//! most one, which keeps the growth linear.

use std::ops::Range;

use crate::Graph;
use crate::graph::Edges;
use crate::loops::Forest;
use crate::table::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A node of the caller's graph with at most one edge.
    Straight(u32),
    If(u32),
    Switch(u32),
    /// Its header is the next node.
    Loop,
    Dispatch,
}

impl Kind {
    pub fn has_cases(self) -> bool {
        matches!(self, Kind::Switch(_) | Kind::Dispatch)
    }
}

pub(crate) struct Node {
    pub kind: Kind,
    /// The innermost loop that the node is part of.
    pub scope: Option<u32>,
    pub merge_hint: Option<u32>,
    pub is_convergent: bool,
    arcs: Range<u32>,
    predecessors: Range<u32>,
}

/// One edge, or several of a switch that share a case.
pub(crate) struct Arc {
    pub source: u32,
    pub target: u32,
    /// The caller's node that the dispatcher at the target must pass control to.
    pub entry: Option<u32>,
    /// Its part of [`Flow::choices`].
    pub choices: Range<u32>,
}

impl Arc {
    pub fn is_back(&self) -> bool {
        self.target <= self.source
    }
}

pub(crate) struct Flow {
    pub nodes: Table<Node>,
    pub arcs: Table<Arc>,
    /// What selects each arc of a switch (edge indices) or of a dispatcher (the entry).
    pub choices: Vec<usize>,
    predecessors: Table<u32>,
}

impl Flow {
    pub fn new<G: Graph + ?Sized>(graph: &G, edges: &Edges, forest: &Forest) -> Flow {
        let flow = Flow {
            nodes: Table::with_capacity(edges.node_count() + 4),
            arcs: Table::with_capacity(edges.targets.len()),
            choices: Vec::new(),
            predecessors: Table::with_capacity(0),
        };
        let images = Table::filled(Image::default(), edges.node_count());
        let mut copier = Copier { graph, edges, forest, flow, images, entries: Vec::new() };
        for &node in &forest.order {
            copier.add_nodes(node);
        }
        for &node in &forest.order {
            copier.add_arcs(node);
        }
        copier.add_dispatch_arcs();
        copier.flow.index_predecessors();
        copier.flow
    }

    pub fn arc_ids(&self, node: u32) -> Range<u32> {
        self.nodes[node].arcs.clone()
    }

    pub fn arcs_from(&self, node: u32) -> &[Arc] {
        &self.arcs[self.arc_ids(node)]
    }

    /// The sources of the forward arcs into a node, once for each arc. A header has none.
    pub fn predecessors(&self, node: u32) -> &[u32] {
        &self.predecessors[self.nodes[node].predecessors.clone()]
    }

    pub fn is_header(&self, node: u32) -> bool {
        node > 0 && self.nodes[node - 1].kind == Kind::Loop
    }

    fn push(&mut self, kind: Kind, scope: Option<u32>) -> u32 {
        self.nodes.push(Node {
            kind,
            scope,
            merge_hint: None,
            is_convergent: false,
            arcs: 0..0,
            predecessors: 0..0,
        })
    }

    fn index_predecessors(&mut self) {
        let forward = || self.arcs.iter().filter(|arc| !arc.is_back());
        for arc in forward() {
            self.nodes[arc.target].predecessors.end += 1;
        }
        let mut total = 0;
        for node in &mut self.nodes.0 {
            let count = node.predecessors.end;
            node.predecessors = total..total;
            total += count;
        }
        self.predecessors = Table::filled(0, total);
        for arc in forward() {
            let range = &mut self.nodes[arc.target].predecessors;
            self.predecessors[range.end] = arc.source;
            range.end += 1;
        }
    }
}

/// What one of the caller's nodes became.
#[derive(Clone, Copy, Default)]
struct Image {
    node: u32,
    /// Where forward arcs go: the node, or the loop that it alone is the entry of.
    front: u32,
    /// The loop whose dispatcher can pass control to the node.
    dispatcher: Option<u32>,
    is_dispatched_to: bool,
}

struct Copier<'a, G: ?Sized> {
    graph: &'a G,
    edges: &'a Edges,
    forest: &'a Forest,
    flow: Flow,
    images: Table<Image>,
    /// The caller's nodes that some dispatcher passes control to.
    entries: Vec<u32>,
}

impl<G: Graph + ?Sized> Copier<'_, G> {
    fn add_nodes(&mut self, original: u32) {
        let member = self.forest.members[original];
        let mut scope = member.parent.and_then(|header| self.flow.nodes[self.images[header].node].scope);
        let mut dispatcher = scope.filter(|&scope| self.flow.nodes[scope + 1].kind == Kind::Dispatch);
        if member.is_irreducible && dispatcher.is_none() {
            scope = Some(self.flow.push(Kind::Loop, scope));
            dispatcher = scope;
            self.flow.push(Kind::Dispatch, scope);
        }
        let front = self.flow.nodes.len();
        if member.is_header && !member.is_irreducible {
            scope = Some(self.flow.push(Kind::Loop, scope));
        }
        let kind = match self.edges.leaving(original).len() {
            0 | 1 => Kind::Straight(original),
            2 => Kind::If(original),
            _ => Kind::Switch(original),
        };
        let node = self.flow.push(kind, scope);
        self.flow.nodes[node].is_convergent = self.graph.is_convergent(original as usize);
        self.images[original] = Image { node, front, dispatcher, is_dispatched_to: false };
    }

    fn add_arcs(&mut self, original: u32) {
        let Image { node, front, .. } = self.images[original];
        let hint = self.graph.merge_hint(original as usize).and_then(|merge| self.images.get(merge));
        // An unreachable node's image is 0, so this drops it too.
        self.flow.nodes[front].merge_hint = hint.map(|merge| merge.front).filter(|&merge| merge > node);

        let first = self.flow.arcs.len();
        let targets = &self.edges.targets[self.edges.leaving(original)];
        if self.flow.nodes[node].kind.has_cases() {
            let mut by_target: Vec<usize> = (0..targets.len()).collect();
            by_target.sort_by_key(|&edge| self.forest.members[targets[edge]].rank);
            let graph = self.graph;
            for case in by_target
                .chunk_by(|&a, &b| targets[a] == targets[b] && graph.interchangeable(original as usize, a, b))
            {
                self.add_arc(original, targets[case[0]], case);
            }
        } else {
            for &target in targets {
                self.add_arc(original, target, &[]);
            }
        }
        self.flow.nodes[node].arcs = first..self.flow.arcs.len();
    }

    fn add_arc(&mut self, from: u32, to: u32, choices: &[usize]) {
        let (source, image) = (self.images[from].node, self.images[to]);
        let is_back = image.node <= source;
        let (target, entry) = match image.dispatcher {
            Some(dispatcher) if source < dispatcher => (dispatcher, Some(to)),
            Some(dispatcher) if is_back && self.forest.members[to].is_irreducible => {
                (dispatcher + 1, Some(to))
            }
            _ if is_back => (image.node, None),
            _ => (image.front, None),
        };
        if entry.is_some() && !std::mem::replace(&mut self.images[to].is_dispatched_to, true) {
            self.entries.push(to);
        }
        self.push_arc(source, target, entry, choices);
    }

    fn push_arc(&mut self, source: u32, target: u32, entry: Option<u32>, choices: &[usize]) {
        let start = self.flow.choices.len() as u32;
        self.flow.choices.extend_from_slice(choices);
        self.flow.arcs.push(Arc { source, target, entry, choices: start..self.flow.choices.len() as u32 });
    }

    fn add_dispatch_arcs(&mut self) {
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_unstable_by_key(|&entry| (self.images[entry].dispatcher, self.images[entry].node));
        for entry in entries {
            let Image { front, dispatcher: Some(dispatcher), .. } = self.images[entry] else { continue };
            let arc = self.flow.arcs.len();
            self.push_arc(dispatcher + 1, front, None, &[entry as usize]);
            let arcs = &mut self.flow.nodes[dispatcher + 1].arcs;
            *arcs = arc - arcs.len() as u32..arc + 1;
        }
    }
}
