//! A tree that grows at its leaves and finds any ancestor in logarithmic time.
//!
//! Beside its parent, each node has one longer jump, of a length taken from the skew-binary numbers
//! (Myers, "An applicative random-access stack", 1983).

use crate::table::Table;

#[derive(Clone, Copy)]
struct Link {
    parent: u32,
    jump: u32,
    depth: u32,
}

/// Nodes are numbered in the order in which they were added; the root is 0.
pub(crate) struct Ancestry {
    links: Table<Link>,
}

impl Ancestry {
    pub fn with_capacity(capacity: u32) -> Ancestry {
        let mut links = Table::with_capacity(capacity);
        links.push(Link { parent: 0, jump: 0, depth: 0 });
        Ancestry { links }
    }

    pub fn add_child(&mut self, parent: u32) {
        let near = self.links[parent];
        let far = self.links[near.jump];
        let doubles = near.depth - far.depth == far.depth - self.links[far.jump].depth;
        self.links.push(Link {
            parent,
            jump: if doubles { far.jump } else { parent },
            depth: near.depth + 1,
        });
    }

    /// The nearest of `node` and its ancestors that is not `too_low`. That must be false of the root,
    /// and false of a node if it is false of a child.
    pub fn climb(&self, mut node: u32, too_low: impl Fn(u32) -> bool) -> u32 {
        while too_low(node) {
            let Link { parent, jump, .. } = self.links[node];
            node = if too_low(jump) { jump } else { parent };
        }
        node
    }

    pub fn is_ancestor(&self, ancestor: u32, node: u32) -> bool {
        self.climb(node, |node| node > ancestor) == ancestor
    }

    /// The child of `ancestor` that `node` is, or descends from.
    pub fn child_towards(&self, ancestor: u32, node: u32) -> u32 {
        self.at_depth(node, self.links[ancestor].depth + 1)
    }

    pub fn common_ancestor(&self, a: u32, b: u32) -> u32 {
        let depth = self.links[a].depth.min(self.links[b].depth);
        let (mut a, mut b) = (self.at_depth(a, depth), self.at_depth(b, depth));
        while a != b {
            let (left, right) = (self.links[a], self.links[b]);
            (a, b) =
                if left.jump == right.jump { (left.parent, right.parent) } else { (left.jump, right.jump) };
        }
        a
    }

    fn at_depth(&self, node: u32, depth: u32) -> u32 {
        self.climb(node, |node| self.links[node].depth > depth)
    }
}
