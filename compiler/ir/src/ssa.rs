//! The rules of SSA form, checked on any graph: one definition for each value, which dominates its uses.
//!
//! A use in a node that the entry does not reach is dominated by everything. Its definition must still
//! exist and, in the same node, come first. A definition in such a node dominates no reachable use.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Cfg, Dominators, Graph};

/// Something that a node does with a value.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a, N, V> {
    /// Defines it.
    Define(V),
    /// Uses it. A block argument is a use by the terminator that passes it.
    Use(V),
    /// For an IR with phis: picks a value by the predecessor that control came from. Report the
    /// phi's own result with a separate `Define`.
    Phi(&'a [(N, V)]),
}

/// A graph whose nodes define and use values, which are numbered densely.
pub trait Ssa: Graph {
    /// A value's name.
    type Value: EntityRef;
    /// Where a step happens, such as an instruction. Faults carry it.
    type Place: Copy;
    /// One more than the highest value number.
    fn value_count(&self) -> usize;
    /// Reports a node's steps in the order that they happen.
    fn walk(&self, node: Self::Node, visit: impl FnMut(Self::Place, Step<'_, Self::Node, Self::Value>));
}

/// A broken rule of SSA form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SsaFault<N, V, P> {
    /// The value was defined already, at this place.
    Redefined(V, P),
    /// The value is used and defined nowhere, or its number is out of range.
    Undefined(V),
    /// The value is used where its definition, at this place, is not available.
    NotDominated(V, P),
    /// A phi has no value for this predecessor.
    MissingIncoming(N),
    /// A phi has two different values for this predecessor.
    ConflictingIncoming(N),
    /// A phi has a value for this node, which is no predecessor.
    NotAPredecessor(N),
}

type Fault<G> = SsaFault<<G as Graph>::Node, <G as Ssa>::Value, <G as Ssa>::Place>;

/// Every fault with its place: those of definitions, then those of uses, each by node and step.
///
/// Edges that lead to no node are ignored. The time is near-linear in the size of the graph.
pub fn check_ssa<G: Ssa>(graph: &G) -> Vec<(G::Place, Fault<G>)> {
    if graph.entry().index() >= graph.node_count() {
        return Vec::new();
    }
    let cfg = Cfg::new(&InRange(graph));
    let mut checker = Checker {
        graph,
        dominators: Dominators::new(&cfg),
        cfg,
        definitions: vec![None; graph.value_count()],
        edges: None,
        faults: Vec::new(),
    };
    checker.walk_all(|checker, at, step| {
        if let Step::Define(value) = step {
            checker.define(value, at);
        }
    });
    checker.walk_all(|checker, at, step| match step {
        Step::Define(_) => {}
        Step::Use(value) => checker.use_value(value, at),
        Step::Phi(incoming) => checker.phi(incoming, at),
    });
    checker.faults
}

/// Turns edges that lead nowhere to the entry, where they change no dominator.
struct InRange<'g, G>(&'g G);

impl<G: Graph> Graph for InRange<'_, G> {
    type Node = G::Node;

    fn node_count(&self) -> usize {
        self.0.node_count()
    }

    fn entry(&self) -> G::Node {
        self.0.entry()
    }

    fn successor(&self, node: G::Node, edge: usize) -> Option<G::Node> {
        let target = self.0.successor(node, edge)?;
        Some(if target.index() < self.node_count() { target } else { self.entry() })
    }
}

#[derive(Clone, Copy)]
struct Position<N, P> {
    node: N,
    /// Counts the node's steps.
    step: u32,
    place: P,
}

type At<G> = Position<<G as Graph>::Node, <G as Ssa>::Place>;

struct Checker<'g, G: Ssa> {
    graph: &'g G,
    cfg: Cfg<G::Node>,
    dominators: Dominators<G::Node>,
    definitions: Vec<Option<At<G>>>,
    /// Every edge, unreachable ones too; found when the first phi needs them.
    edges: Option<FxHashSet<(usize, usize)>>,
    faults: Vec<(G::Place, Fault<G>)>,
}

impl<G: Ssa> Checker<'_, G> {
    fn walk_all(&mut self, mut visit: impl FnMut(&mut Self, At<G>, Step<'_, G::Node, G::Value>)) {
        let graph = self.graph;
        for node in (0..graph.node_count()).map(G::Node::new) {
            let mut count = 0;
            graph.walk(node, |place, step| {
                count += 1;
                visit(self, Position { node, step: count, place }, step);
            });
        }
    }

    fn define(&mut self, value: G::Value, at: At<G>) {
        match self.definitions.get_mut(value.index()) {
            Some(Some(first)) => self.faults.push((at.place, SsaFault::Redefined(value, first.place))),
            Some(vacant) => *vacant = Some(at),
            None => self.faults.push((at.place, SsaFault::Undefined(value))),
        }
    }

    fn use_value(&mut self, value: G::Value, at: At<G>) {
        let Some(&Some(definition)) = self.definitions.get(value.index()) else {
            return self.faults.push((at.place, SsaFault::Undefined(value)));
        };
        let available = if definition.node == at.node {
            definition.step < at.step
        } else {
            self.dominators.dominates(definition.node, at.node) || !self.cfg.is_reachable(at.node)
        };
        if !available {
            self.faults.push((at.place, SsaFault::NotDominated(value, definition.place)));
        }
    }

    fn has_edge(&mut self, from: G::Node, to: G::Node) -> bool {
        let graph = self.graph;
        let leaving = |from| {
            (0..).map_while(move |edge| Some((from, graph.successor(G::Node::new(from), edge)?.index())))
        };
        let edges = self.edges.get_or_insert_with(|| (0..graph.node_count()).flat_map(leaving).collect());
        edges.contains(&(from.index(), to.index()))
    }

    fn phi(&mut self, incoming: &[(G::Node, G::Value)], at: At<G>) {
        let mut given = FxHashMap::default();
        for &(from, value) in incoming {
            if !self.has_edge(from, at.node) {
                self.faults.push((at.place, SsaFault::NotAPredecessor(from)));
            } else if *given.entry(from.index()).or_insert(Some(value)) != Some(value) {
                self.faults.push((at.place, SsaFault::ConflictingIncoming(from)));
            } else {
                self.use_value(value, Position { node: from, step: u32::MAX, ..at });
            }
        }
        for &(from, _) in self.cfg.predecessors(at.node) {
            if given.insert(from.index(), None).is_none() {
                self.faults.push((at.place, SsaFault::MissingIncoming(from)));
            }
        }
    }
}
