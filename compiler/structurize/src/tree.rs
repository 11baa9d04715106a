//! The region tree, stored flat in preorder: walking or dropping it never recurses, and a region's
//! descendants are the ids from its own up to its end.

use std::ops::Range;

/// Names a region of one [`RegionTree`]. Ids rise in the order in which the code is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(pub(crate) u32);

impl RegionId {
    /// A number below [`RegionTree::region_count`], for indexing the caller's own tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value of a selector.
pub type Label = usize;

/// One of the two integer variables that structured code may need. Each is set before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// Where to enter a loop that has several entries; read by [`Region::Dispatch`].
    Entry,
    /// Where a long jump is going; read by [`Region::Guard`].
    Exit,
}

/// A condition on [`Selector::Exit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// It holds this label.
    Is(Label),
    /// It holds another.
    IsNot(Label),
}

/// One piece of structured code. Unless said otherwise, its children run in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region<'a> {
    /// Runs a node, up to its branch. With no edge it leaves the function; with one it takes that edge.
    Simple(usize),
    /// Chooses between the two edges of the node that has just run. Its children are two `Arm`s.
    If(usize),
    /// Runs when an `If` takes the edge with this index.
    Arm(usize),
    /// Chooses among the edges of the node that has just run. Its children are `Case`s.
    Switch(usize),
    /// Chooses by [`Selector::Entry`]. Its children are `Case`s.
    Dispatch,
    /// Runs when it is chosen, or when the case before falls through, which takes none of its edges.
    Case {
        /// The edge indices that choose it under a `Switch`, or the labels under a `Dispatch`.
        choices: &'a [usize],
        /// Whether its end leads into the next case rather than out of the switch.
        falls_through: bool,
    },
    /// Repeats its children until a `Break`.
    Loop,
    /// Something for a `Break` to leave. Only with [`Exits::MultiLevel`](crate::Exits::MultiLevel).
    Block,
    /// Runs its children if the test holds. Only with [`Exits::Selectors`](crate::Exits::Selectors).
    Guard(Test),
    /// Stores a label in a selector.
    Set(Selector, Label),
    /// Goes to the end of this enclosing `Loop`, `Switch`, `Dispatch` or `Block`.
    Break(RegionId),
    /// Goes to the start of this enclosing `Loop`.
    Continue(RegionId),
}

/// An event of [`RegionTree::walk`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Before the region's children.
    Enter(RegionId),
    /// After them. Every region is left, even one that can have none.
    Leave(RegionId),
}

#[derive(Clone, Debug)]
pub(crate) enum Stored {
    Plain(Region<'static>),
    Case { choices: Range<u32>, falls_through: bool },
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub region: Stored,
    pub parent: Option<RegionId>,
    /// One past its last descendant.
    pub end: u32,
}

/// A graph as structured code: a sequence of regions, whose end control never reaches.
#[derive(Clone, Debug)]
pub struct RegionTree {
    pub(crate) entries: Vec<Entry>,
    pub(crate) choices: Vec<usize>,
    pub(crate) node_regions: Vec<Option<RegionId>>,
}

impl RegionTree {
    /// The number of regions at all depths.
    pub fn region_count(&self) -> usize {
        self.entries.len()
    }

    /// What a region does.
    pub fn region(&self, id: RegionId) -> Region<'_> {
        match &self.entries[id.index()].region {
            Stored::Plain(region) => *region,
            Stored::Case { choices, falls_through } => Region::Case {
                choices: &self.choices[choices.start as usize..choices.end as usize],
                falls_through: *falls_through,
            },
        }
    }

    /// The one [`Region::Simple`] that runs a node, unless the node is unreachable.
    pub fn region_of(&self, node: usize) -> Option<RegionId> {
        self.node_regions[node]
    }

    /// The region directly around this one, unless it is outermost.
    pub fn parent(&self, id: RegionId) -> Option<RegionId> {
        self.entries[id.index()].parent
    }

    /// Whether `id` is `ancestor` or lies within it, in constant time.
    pub fn is_descendant(&self, id: RegionId, ancestor: RegionId) -> bool {
        (ancestor.0..self.entries[ancestor.index()].end).contains(&id.0)
    }

    /// The outermost regions, in order.
    pub fn roots(&self) -> impl Iterator<Item = RegionId> {
        self.siblings(0..self.entries.len() as u32)
    }

    /// The regions directly within this one, in order.
    pub fn children(&self, id: RegionId) -> impl Iterator<Item = RegionId> {
        self.siblings(id.0 + 1..self.entries[id.index()].end)
    }

    /// The region after this one that has the same parent.
    pub fn next_sibling(&self, id: RegionId) -> Option<RegionId> {
        let Entry { parent, end, .. } = self.entries[id.index()];
        self.entries.get(end as usize).filter(|next| next.parent == parent).map(|_| RegionId(end))
    }

    /// Enters and leaves every region, in the order in which code for them would be written.
    pub fn walk(&self) -> impl Iterator<Item = Step> {
        std::iter::successors(self.roots().next().map(Step::Enter), |&step| match step {
            Step::Enter(id) => Some(self.children(id).next().map_or(Step::Leave(id), Step::Enter)),
            Step::Leave(id) => self.next_sibling(id).map(Step::Enter).or(self.parent(id).map(Step::Leave)),
        })
    }

    fn siblings(&self, ids: Range<u32>) -> impl Iterator<Item = RegionId> {
        let first = (!ids.is_empty()).then_some(RegionId(ids.start));
        std::iter::successors(first, |&id| self.next_sibling(id))
    }
}
