//! Decides where in the tree each node's code goes.
//!
//! A node's *code* is the node, the construct that it opens with what is nested there, and then the code
//! of its *followers* in order. Each node belongs to the code of the common ancestor of its predecessors,
//! so every forward arc jumps ahead to an arm, or to a follower of one of its source's ancestors. This is
//! Ramsey's use of the dominator tree ("Beyond Relooper", 2022), with one change: loops are nodes too, and
//! what comes after a loop follows the loop instead of hanging from the exit within it.
//!
//! That change is about reconvergence. Code nested in a loop runs once for each iteration in which some
//! thread reaches it; code after the loop runs once, with all of them. The graph is the same either way:
//!
//! ```text
//! loop { if (c) { ballot(); break; } }        loop { if (c) break; } ballot();
//! ```
//!
//! Only a merge hint can ask for the first. Without one we take the second, in which a barrier is safe.

use crate::BRANCH_DEPTH;
use crate::ancestry::Ancestry;
use crate::flow::{Flow, Kind};
use crate::table::Table;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The body of its parent, a loop.
    Header,
    /// An arm or case of its parent.
    Arm,
    /// A case of its parent that another case falls into.
    FallenInto,
    /// After its parent's construct. The entry counts as one.
    Follower,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub parent: u32,
    pub role: Role,
    /// For a case: the case that it falls into.
    pub falls_into: Option<u32>,
}

pub(crate) fn place(flow: &Flow) -> Table<Place> {
    let count = flow.nodes.len();
    let loop_ties = LoopTie::of_each_node(flow);
    let mut ancestry = Ancestry::with_capacity(count);
    let mut places = Table::filled(Place { parent: 0, role: Role::Follower, falls_into: None }, count);
    let mut loop_depths = Table::filled(0, count);
    for node in 1..count {
        let (parent, role) = if flow.is_header(node) {
            (node - 1, Role::Header)
        } else {
            let predecessors = flow.predecessors(node);
            let mut parent =
                predecessors.iter().fold(predecessors[0], |a, &b| ancestry.common_ancestor(a, b));
            if loop_ties[node].is_merge || !is_stub(flow, node) {
                let claim =
                    loop_ties[node].claimed_by.filter(|&claimant| ancestry.is_ancestor(claimant + 1, parent));
                let depth = claim.max(flow.nodes[node].scope).map_or(0, |home| loop_depths[home] + 1);
                parent = ancestry.climb(parent, |ancestor| loop_depths[ancestor] > depth);
            }
            let is_arm = predecessors == [parent]
                && match flow.nodes[parent].kind {
                    Kind::If(_) | Kind::Dispatch => true,
                    Kind::Switch(_) => flow.nodes[parent].merge_hint != Some(node),
                    Kind::Straight(_) | Kind::Loop => false,
                };
            (parent, if is_arm { Role::Arm } else { Role::Follower })
        };
        ancestry.add_child(parent);
        loop_depths[node] = loop_depths[parent] + u32::from(role == Role::Header);
        places[node] = Place { parent, role, falls_into: None };
    }
    if flow.nodes.iter().any(|node| node.kind.has_cases()) {
        find_fall_throughs(flow, &ancestry, &mut places);
    }
    places
}

/// Whether a node may as well stay in a loop that it leaves, as in `if (found) { at = i; break; }`,
/// which saves a selector.
fn is_stub(flow: &Flow, node: u32) -> bool {
    let data = &flow.nodes[node];
    matches!(data.kind, Kind::Straight(_)) && !data.is_convergent && flow.predecessors(node).len() == 1
}

/// What the loops near a node ask of it.
#[derive(Clone, Copy, Default)]
struct LoopTie {
    /// It is where a loop is meant to end.
    is_merge: bool,
    /// The loop whose hinted merge it is.
    hinted_by: Option<u32>,
    /// The loop whose hinted merge it leads to.
    claimed_by: Option<u32>,
}

impl LoopTie {
    fn of_each_node(flow: &Flow) -> Table<LoopTie> {
        let mut ties = Table::filled(LoopTie::default(), flow.nodes.len());
        let mut has_merge = Table::filled(false, flow.nodes.len());
        let mut pending: Vec<u32> = Vec::new();
        for (this, data) in flow.nodes.numbered().rev() {
            let (Kind::Loop, Some(merge)) = (data.kind, data.merge_hint) else { continue };
            has_merge[this] = true;
            pending.extend(flow.predecessors(merge));
            while let Some(node) = pending.pop() {
                if node > this && ties[node].claimed_by.is_none() {
                    ties[node].claimed_by = Some(this);
                    pending.extend(flow.predecessors(node));
                    // Step over what a later loop has claimed already.
                    pending.extend(ties[node].hinted_by);
                    pending.extend(flow.is_header(node).then(|| node - 1));
                }
            }
            ties[merge].is_merge = true;
            ties[merge].hinted_by = Some(this);
        }
        // A loop with no hint ends at its first exit.
        for arc in flow.arcs.iter().filter(|arc| !arc.is_back()) {
            if let Some(scope) = flow.nodes[arc.source].scope
                && flow.nodes[arc.target].scope != Some(scope)
                && !std::mem::replace(&mut has_merge[scope], true)
            {
                ties[arc.target].is_merge = true;
            }
        }
        ties
    }
}

/// Turns a follower of a switch into a case, if only the switch and one other case lead to it.
fn find_fall_throughs(flow: &Flow, ancestry: &Ancestry, places: &mut Table<Place>) {
    let mut holds_convergent: Table<bool> = flow.nodes.iter().map(|node| node.is_convergent).collect();
    let mut last_followers = Table::filled(None, places.len());
    for (node, place) in places.numbered().rev().filter(|&(node, _)| node > 0) {
        holds_convergent[place.parent] |= holds_convergent[node];
        if place.role == Role::Follower {
            last_followers[place.parent].get_or_insert(node);
        }
    }
    for (switch, data) in flow.nodes.numbered().filter(|(_, data)| data.kind.has_cases()) {
        let merge = data.merge_hint.or(last_followers[switch]);
        for arcs in flow.arcs_from(switch).chunk_by(|a, b| a.target == b.target) {
            let [arc] = arcs else { continue };
            let (case, place) = (arc.target, places[arc.target]);
            let follows = place.parent == switch && place.role == Role::Follower;
            if !follows || arc.entry.is_some() || Some(case) == merge || holds_convergent[case] {
                continue;
            }
            let others = flow.predecessors(case).iter().filter(|&&source| source != switch);
            let mut origins = others.map(|&source| ancestry.child_towards(switch, source));
            if let Some(origin) = origins.next()
                && origins.all(|other| other == origin)
                && places[origin].role != Role::Follower
                && places[origin].falls_into.is_none()
            {
                places[origin].falls_into = Some(case);
                places[case].role = Role::FallenInto;
            }
        }
    }
}

/// Makes all that nests deeper than [`BRANCH_DEPTH`] follow the node at that depth, or the header of its
/// own loop if that is deeper. Returns whether anything moved.
pub(crate) fn flatten(flow: &Flow, places: &mut Table<Place>, is_guarded: impl Fn(u32) -> bool) -> bool {
    if places.len() <= BRANCH_DEPTH {
        return false;
    }
    let mut depths = Table::filled(0, places.len());
    let mut anchors: Table<u32> = (0..places.len()).collect();
    let mut moved = false;
    for node in 1..places.len() {
        let Place { parent, role, .. } = places[node];
        depths[node] = depths[parent] + u32::from(role != Role::Follower || is_guarded(node));
        if depths[parent] >= BRANCH_DEPTH && !flow.is_header(node) {
            anchors[node] = anchors[parent];
            places[node] = Place { parent: anchors[parent], role: Role::Follower, falls_into: None };
            moved = true;
        }
    }
    moved
}
