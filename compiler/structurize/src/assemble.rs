//! Writes the regions, once every node has its place and every arc its route.

use crate::flow::{Flow, Kind};
use crate::place::{Place, Role};
use crate::route::{Jump, Routes};
use crate::table::Table;
use crate::tree::{Entry, Stored};
use crate::{Region, RegionId, RegionTree, Selector, Test};

/// Work that is left, on a stack that stands in for recursion.
enum Task {
    /// A node's construct, then its followers.
    Code(u32),
    /// A follower, then the later ones.
    Follower(u32),
    /// The arm for the arc with this id, which is this edge.
    Arm(u32, u8),
    /// The case for the arc with this id.
    Case(u32),
    /// The end of a loop body or case, which leads to this header or case.
    Arrive(u32),
    Close,
}

/// The regions that jumps can name on behalf of one node.
#[derive(Clone, Copy)]
struct Exit {
    construct: RegionId,
    block_before: RegionId,
    /// For a case that is fallen into: the arc from its switch.
    arc: u32,
}

struct Assembler<'a> {
    flow: &'a Flow,
    places: &'a Table<Place>,
    routes: &'a Routes,
    tree: RegionTree,
    open: Option<RegionId>,
    exits: Table<Exit>,
    tasks: Vec<Task>,
}

pub(crate) fn assemble(flow: &Flow, places: &Table<Place>, routes: &Routes, node_count: usize) -> RegionTree {
    let tree = RegionTree {
        entries: Vec::with_capacity(3 * places.len() as usize),
        choices: flow.choices.clone(),
        node_regions: vec![None; node_count],
    };
    let exits =
        Table::filled(Exit { construct: RegionId(0), block_before: RegionId(0), arc: 0 }, places.len());
    let mut assembler =
        Assembler { flow, places, routes, tree, open: None, exits, tasks: Vec::with_capacity(32) };
    assembler.tasks.push(Task::Code(0));
    while let Some(task) = assembler.tasks.pop() {
        match task {
            Task::Code(node) => assembler.code(node),
            Task::Follower(node) => assembler.follower(node),
            Task::Arm(arc, edge) => assembler.arm(arc, edge),
            Task::Case(arc) => assembler.case(arc),
            Task::Arrive(node) => assembler.arrive(node),
            Task::Close => assembler.close(),
        }
    }
    assembler.tree
}

impl Assembler<'_> {
    fn code(&mut self, node: u32) {
        let kind = self.flow.nodes[node].kind;
        self.open_blocks(node);
        if let Kind::Straight(original) | Kind::If(original) | Kind::Switch(original) = kind {
            self.tree.node_regions[original as usize] = Some(self.leaf(Region::Simple(original as usize)));
        }
        self.tasks.extend(self.routes.sites[node].first_follower.map(Task::Follower));
        let arcs = self.flow.arc_ids(node);
        match kind {
            Kind::Straight(_) => arcs.for_each(|arc| self.take(arc)),
            Kind::If(original) => {
                self.open_until_done(Region::If(original as usize));
                self.tasks.extend([Task::Arm(arcs.start + 1, 1), Task::Arm(arcs.start, 0)]);
            }
            Kind::Switch(original) => self.switch(node, Region::Switch(original as usize)),
            Kind::Dispatch => self.switch(node, Region::Dispatch),
            Kind::Loop => {
                self.exits[node].construct = self.open_until_done(Region::Loop);
                self.tasks.extend([Task::Arrive(node + 1), Task::Code(node + 1)]);
            }
        }
    }

    /// Opens a block for each follower that needs one, the last follower's outermost.
    fn open_blocks(&mut self, node: u32) {
        let sites = &self.routes.sites;
        let followers =
            std::iter::successors(sites[node].first_follower, |&follower| sites[follower].next_follower);
        let targets: Vec<u32> = followers.filter(|&follower| sites[follower].ends_block).collect();
        for &target in targets.iter().rev() {
            self.exits[target].block_before = self.open(Stored::Plain(Region::Block));
        }
    }

    fn follower(&mut self, node: u32) {
        let site = self.routes.sites[node];
        if site.ends_block {
            self.close();
        }
        self.tasks.extend(site.next_follower.map(Task::Follower));
        if self.routes.is_tested(node) {
            self.open_until_done(Region::Guard(Test::Is(node as usize)));
        }
        self.tasks.push(Task::Code(node));
    }

    fn arm(&mut self, arc: u32, edge: u8) {
        self.open_until_done(Region::Arm(edge.into()));
        self.take(arc);
    }

    fn switch(&mut self, node: u32, region: Region<'static>) {
        self.exits[node].construct = self.open_until_done(region);
        for arc in self.flow.arc_ids(node).rev() {
            let target = self.flow.arcs[arc].target;
            if self.places[target].parent == node && self.places[target].role == Role::FallenInto {
                self.exits[target].arc = arc;
            } else {
                self.tasks.push(Task::Case(arc));
            }
        }
    }

    fn case(&mut self, id: u32) {
        let arc = &self.flow.arcs[id];
        let place = self.places[arc.target];
        let next = place.falls_into.filter(|_| place.parent == arc.source);
        self.tasks.extend(next.map(|next| Task::Case(self.exits[next].arc)));
        self.open(Stored::Case { choices: arc.choices.clone(), falls_through: next.is_some() });
        self.tasks.push(Task::Close);
        if let Some(next) = next {
            self.tasks.push(Task::Arrive(next));
            if self.routes.sites[next].ends_block {
                self.exits[next].block_before = self.open_until_done(Region::Block);
            }
        }
        self.take(id);
    }

    /// Sends out of the loop or switch those pending arcs that are not for `next`.
    fn arrive(&mut self, next: u32) {
        if !self.routes.is_tested(next) {
            return;
        }
        if self.routes.sites[next].awaited > 0 {
            self.open_until_done(Region::Guard(Test::IsNot(next as usize)));
        }
        self.leaf(Region::Break(self.exits[self.places[next].parent].construct));
    }

    fn take(&mut self, arc: u32) {
        let arc = &self.flow.arcs[arc];
        let (jump, sets_exit) = self.routes.route(self.flow, self.places, arc);
        if let Some(entry) = arc.entry {
            self.leaf(Region::Set(Selector::Entry, entry as usize));
        }
        if sets_exit {
            self.leaf(Region::Set(Selector::Exit, arc.target as usize));
        }
        let region = match jump {
            Jump::Inline => return self.tasks.push(Task::Code(arc.target)),
            Jump::Fall => return,
            Jump::Break(node) => Region::Break(self.exits[node].construct),
            Jump::BreakBlock => Region::Break(self.exits[arc.target].block_before),
            Jump::Continue(node) => Region::Continue(self.exits[node].construct),
        };
        self.leaf(region);
    }

    fn open(&mut self, region: Stored) -> RegionId {
        let id = RegionId(self.tree.entries.len() as u32);
        self.tree.entries.push(Entry { region, parent: self.open.replace(id), end: id.0 + 1 });
        id
    }

    /// Opens a region that ends when the tasks that are pushed after this call are done.
    fn open_until_done(&mut self, region: Region<'static>) -> RegionId {
        self.tasks.push(Task::Close);
        self.open(Stored::Plain(region))
    }

    fn close(&mut self) {
        let end = self.tree.entries.len() as u32;
        if let Some(id) = self.open {
            self.tree.entries[id.index()].end = end;
            self.open = self.tree.entries[id.index()].parent;
        }
    }

    fn leaf(&mut self, region: Region<'static>) -> RegionId {
        let id = self.open(Stored::Plain(region));
        self.close();
        id
    }
}
