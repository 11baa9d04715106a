//! Decides how each arc gets from its source to where its target was placed.
//!
//! An arc is *pending* while control runs off the ends of regions on its way to the target. With
//! selectors, a follower that some pending arc must pass over is guarded, and every arc that meets a guard
//! first stores its target. The selector is thus always fresh when it is tested, and never needs clearing.
//!
//! ```text
//! if (a || b) x;          if (a) { exit = x } else if (b) { exit = x } else { exit = y }
//! y;                      if (exit == x) { x }
//!                         y
//! ```
//!
//! An arc that leaves several loops breaks out of the innermost, is pending to the end of the next one's
//! body, and breaks again there. So each node costs at most one test, however many arcs pass it.

use crate::Exits;
use crate::flow::{Arc, Flow, Kind};
use crate::place::{Place, Role};
use crate::table::Table;

/// What an arc does after it has set any selectors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jump {
    /// The target's code is nested right here.
    Inline,
    /// Runs off the end of the region.
    Fall,
    /// Leaves this loop or switch.
    Break(u32),
    /// Leaves the block that ends just before the target.
    BreakBlock,
    /// Repeats this loop.
    Continue(u32),
}

/// A node's surroundings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Site {
    pub first_follower: Option<u32>,
    pub next_follower: Option<u32>,
    /// A block ends just before it.
    pub ends_block: bool,
    /// For a header or a case that is fallen into: how many arcs are pending for it when it is tested.
    pub awaited: u32,
    /// Arcs for other targets are pending where control is about to enter it.
    is_passed_over: bool,
    /// The innermost loop around the node, and the innermost loop or switch around its arcs.
    inner_loop: Option<u32>,
    breakable: Option<u32>,
    /// The node that is next once its construct has ended, and once all its code has.
    after_construct: Option<u32>,
    after_code: Option<u32>,
}

/// The arcs that leave some code, by how they do so.
#[derive(Clone, Copy, Default)]
struct Outflow {
    pending: u32,
    breaking: u32,
    /// Some arc goes to the end of the loop body or switch, where it would get by falling if it came last.
    may_fall: bool,
    nodes: u32,
}

impl Outflow {
    fn add(&mut self, other: Outflow) {
        self.pending += other.pending;
        self.breaking += other.breaking;
        self.may_fall |= other.may_fall;
        self.nodes += other.nodes;
    }

    fn is_dead_end(&self) -> bool {
        self.pending == 0 && !self.may_fall
    }
}

pub(crate) struct Routes {
    pub sites: Table<Site>,
    exits: Exits,
}

impl Routes {
    /// Also moves the rest of `if (c) return; else rest` out of its arm.
    pub fn plan(flow: &Flow, places: &mut Table<Place>, exits: Exits) -> Routes {
        let mut routes = Routes { sites: Table::filled(Site::default(), places.len()), exits };
        routes.find_enclosures(flow, places);
        let mut outflows = Table::filled(Outflow::default(), places.len());
        for node in (0..places.len()).rev() {
            outflows[node] = routes.count_outflow(flow, places, &outflows, node);
            if node > 0 && places[node].role == Role::Follower {
                routes.add_first_follower(places[node].parent, node);
            }
        }
        routes.find_landings(places);
        if exits == Exits::MultiLevel {
            for arc in flow.arcs.iter() {
                routes.sites[arc.target].ends_block |= routes.route(flow, places, arc).0 == Jump::BreakBlock;
            }
        }
        routes
    }

    /// Whether the exit selector decides if control enters the node.
    pub fn is_tested(&self, node: u32) -> bool {
        self.exits == Exits::Selectors && self.sites[node].is_passed_over
    }

    /// How an arc jumps, and whether it must first store its target in the exit selector.
    pub fn route(&self, flow: &Flow, places: &Table<Place>, arc: &Arc) -> (Jump, bool) {
        if is_inline(places, arc) {
            return (Jump::Inline, false);
        }
        let site = &self.sites[arc.source];
        let owner = places[arc.target].parent;
        let lands_after = |node: u32| self.sites[node].after_construct == Some(arc.target);
        let is_tested = self.is_tested(arc.target);
        if lands_after(arc.source) && !(arc.is_back() && is_tested) {
            return (Jump::Fall, is_tested);
        }
        if arc.is_back() && (self.exits == Exits::MultiLevel || site.inner_loop == Some(owner)) {
            return (Jump::Continue(owner), false);
        }
        match (self.exits, self.broken_by(places, arc)) {
            (Exits::Selectors, Some(broken)) if broken == arc.source => (Jump::Fall, true),
            (Exits::Selectors, Some(broken)) => (Jump::Break(broken), is_tested || !lands_after(broken)),
            (Exits::Selectors, None) => (Jump::Fall, true),
            (Exits::MultiLevel, _) if is_breakable(flow.nodes[owner].kind) && lands_after(owner) => {
                (Jump::Break(owner), false)
            }
            (Exits::MultiLevel, _) => (Jump::BreakBlock, false),
        }
    }

    /// The innermost loop or switch around an arc, if the arc leaves it.
    fn broken_by(&self, places: &Table<Place>, arc: &Arc) -> Option<u32> {
        let Place { parent, role, .. } = places[arc.target];
        // Both are ancestors of the source, so the lower number is the outer one.
        self.sites[arc.source]
            .breakable
            .filter(|&inner| parent < inner || (parent == inner && role == Role::Follower))
    }

    fn find_enclosures(&mut self, flow: &Flow, places: &Table<Place>) {
        let mut around = Table::filled(None, places.len());
        for (node, &Place { parent, role, .. }) in places.numbered() {
            around[node] = if role == Role::Follower { around[parent] } else { self.sites[parent].breakable };
            let inner_loop = if role == Role::Header { Some(parent) } else { self.sites[parent].inner_loop };
            let site = &mut self.sites[node];
            site.inner_loop = inner_loop;
            site.breakable = if is_breakable(flow.nodes[node].kind) { Some(node) } else { around[node] };
        }
    }

    fn add_first_follower(&mut self, parent: u32, node: u32) {
        self.sites[node].next_follower = self.sites[parent].first_follower.replace(node);
    }

    /// Sums up a node's code from that of its children, and notes which of them are passed over.
    fn count_outflow(
        &mut self,
        flow: &Flow,
        places: &mut Table<Place>,
        outflows: &Table<Outflow>,
        node: u32,
    ) -> Outflow {
        let kind = flow.nodes[node].kind;
        let mut total = Outflow { nodes: 1, ..Outflow::default() };
        if kind == Kind::Loop {
            let body = outflows[node + 1];
            total.add(self.arrive(node + 1, body));
        }
        let mut arms = [Outflow::default(); 2];
        for (index, arc) in flow.arcs_from(node).iter().enumerate() {
            let mut arm =
                if is_inline(places, arc) { outflows[arc.target] } else { self.leave(flow, places, arc) };
            if let Some(next) = places[arc.target].falls_into.filter(|_| is_inline(places, arc)) {
                arm = self.arrive(next, arm);
            }
            total.add(arm);
            arms[index.min(1)] = arm;
        }
        if is_breakable(kind) {
            total.pending += std::mem::take(&mut total.breaking);
            total.may_fall &= kind != Kind::Loop;
        }
        self.pass_followers(flow, outflows, node, &mut total);
        // The moved arm's arcs are pending for the same followers as before, so the counts stand.
        if let Kind::If(_) = kind
            && let Some(rest) = arm_to_move(flow.arcs_from(node), places, arms)
        {
            places[rest].role = Role::Follower;
            self.add_first_follower(node, rest);
        }
        total
    }

    fn leave(&mut self, flow: &Flow, places: &Table<Place>, arc: &Arc) -> Outflow {
        let Place { parent, role, .. } = places[arc.target];
        if arc.is_back() && self.sites[arc.source].inner_loop == Some(parent) {
            return Outflow { may_fall: true, ..Outflow::default() };
        }
        self.sites[arc.target].awaited += u32::from(role != Role::Follower);
        match self.broken_by(places, arc) {
            Some(broken) => {
                Outflow { breaking: 1, may_fall: flow.nodes[broken].kind.has_cases(), ..Outflow::default() }
            }
            None => Outflow { pending: 1, ..Outflow::default() },
        }
    }

    /// Ends a loop body or a case that falls through: arcs that are not for `next` must break there.
    fn arrive(&mut self, next: u32, outflow: Outflow) -> Outflow {
        let strays = outflow.pending - self.sites[next].awaited;
        self.sites[next].is_passed_over = strays > 0;
        Outflow { pending: 0, breaking: outflow.breaking + strays, ..outflow }
    }

    fn pass_followers(&mut self, flow: &Flow, outflows: &Table<Outflow>, node: u32, total: &mut Outflow) {
        let mut next = self.sites[node].first_follower;
        while let Some(follower) = next {
            total.pending -= flow.predecessors(follower).len() as u32;
            self.sites[follower].is_passed_over = total.pending > 0;
            total.add(outflows[follower]);
            next = self.sites[follower].next_follower;
        }
    }

    fn find_landings(&mut self, places: &Table<Place>) {
        for (node, &Place { parent, role, falls_into }) in places.numbered() {
            let after_code = match role {
                Role::Header => Some(node),
                Role::Arm | Role::FallenInto => falls_into.or(self.sites[parent].after_construct),
                Role::Follower => self.sites[node].next_follower.or(self.sites[parent].after_code),
            };
            let site = &mut self.sites[node];
            site.after_code = after_code;
            site.after_construct = site.first_follower.or(after_code);
        }
    }
}

fn is_breakable(kind: Kind) -> bool {
    kind == Kind::Loop || kind.has_cases()
}

fn is_inline(places: &Table<Place>, arc: &Arc) -> bool {
    let Place { parent, role, .. } = places[arc.target];
    parent == arc.source && matches!(role, Role::Arm | Role::FallenInto)
}

/// The arm of an `if` that can follow it because the other never ends; the larger, if both can.
fn arm_to_move(arcs: &[Arc], places: &Table<Place>, arms: [Outflow; 2]) -> Option<u32> {
    let movable = (0..2).filter(|&arm: &usize| is_inline(places, &arcs[arm]) && arms[1 - arm].is_dead_end());
    movable.max_by_key(|&arm| arms[arm].nodes).map(|arm| arcs[arm].target)
}
