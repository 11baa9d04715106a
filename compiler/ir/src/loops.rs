//! Natural loops and their nesting. A cycle with several entries is no loop here.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::{Block, Cfg, Dominators};

/// A natural loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// One loop.
#[derive(Clone, Debug)]
pub struct LoopData {
    /// Its one entry.
    pub header: Block,
    /// The loop directly around it.
    pub parent: Option<Loop>,
    /// The loops directly inside it, in program order.
    pub children: Vec<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    blocks: std::ops::Range<u32>,
}

/// The loops of a function.
#[derive(Clone, Debug)]
pub struct Loops {
    /// Inner loops come before those around them.
    pub loops: PrimaryMap<Loop, LoopData>,
    /// Whether some cycle has several entries.
    pub irreducible: bool,
    innermost: SecondaryMap<Block, Option<Loop>>,
    /// Reverse postorder, rearranged so that each loop's blocks are adjacent.
    order: Vec<Block>,
    position: SecondaryMap<Block, u32>,
}

impl Loops {
    /// Finds them.
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let count = cfg.order().iter().map(|block| block.as_u32() as usize + 1).max().unwrap_or(0);
        let mut found = Loops {
            loops: PrimaryMap::new(),
            irreducible: false,
            innermost: crate::filled_map(count),
            order: cfg.order().to_vec(),
            position: SecondaryMap::with_default(u32::MAX),
        };
        found.position.resize(count);
        found.discover(cfg, dominators);
        found.arrange(cfg);
        found
    }

    fn discover(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let mut stack = Vec::new();
        // For each loop, one that is around it, or itself: a union-find forest, as nesting may be deep.
        let mut outer = PrimaryMap::<Loop, Loop>::new();
        for &header in cfg.order().iter().rev() {
            for &(from, _) in cfg.predecessors(header) {
                if dominators.dominates(header, from) {
                    stack.push(from);
                } else if cfg.position(from) >= cfg.position(header) {
                    self.irreducible = true;
                }
            }
            if stack.is_empty() {
                continue;
            }
            let data = LoopData { header, parent: None, children: Vec::new(), depth: 1, blocks: 0..0 };
            let this = self.loops.push(data);
            outer.push(this);
            self.innermost[header] = Some(this);
            while let Some(mut block) = stack.pop() {
                if let Some(mut outermost) = self.innermost[block] {
                    while outer[outermost] != outermost {
                        outer[outermost] = outer[outer[outermost]];
                        outermost = outer[outermost];
                    }
                    if outermost == this {
                        continue;
                    }
                    outer[outermost] = this;
                    self.loops[outermost].parent = Some(this);
                    block = self.loops[outermost].header;
                } else {
                    self.innermost[block] = Some(this);
                }
                stack.extend(cfg.predecessors(block).iter().map(|&(from, _)| from));
            }
        }
    }

    fn arrange(&mut self, cfg: &Cfg) {
        let mut sizes = SecondaryMap::<Loop, u32>::new();
        for owner in cfg.order().iter().filter_map(|&block| self.innermost[block]) {
            sizes[owner] += 1;
        }
        for (id, data) in &self.loops {
            if let Some(parent) = data.parent {
                sizes[parent] += sizes[id];
            }
        }
        // Each loop's `blocks.end` is its next free place until it is full.
        let mut top = 0;
        for &block in cfg.order() {
            let owner = self.innermost[block];
            let mut reserve = |loops: &mut PrimaryMap<Loop, LoopData>, within: Option<Loop>, count| {
                let free = within.map_or(&mut top, |id| &mut loops[id].blocks.end);
                std::mem::replace(free, *free + count)
            };
            if let Some(id) = owner.filter(|&id| self.loops[id].header == block) {
                let parent = self.loops[id].parent;
                let start = reserve(&mut self.loops, parent, sizes[id]);
                self.loops[id].blocks = start..start;
                if let Some(parent) = parent {
                    self.loops[id].depth = self.loops[parent].depth + 1;
                    self.loops[parent].children.push(id);
                }
            }
            let at = reserve(&mut self.loops, owner, 1);
            self.order[at as usize] = block;
            self.position[block] = at;
        }
    }

    /// The innermost loop that holds a block.
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// A loop, then each one around it.
    pub fn ancestors(&self, id: Loop) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(Some(id), |&id| self.loops[id].parent)
    }

    /// The outermost loops, in program order.
    pub fn outermost(&self) -> impl Iterator<Item = Loop> + '_ {
        self.loops.keys().rev().filter(|&id| self.loops[id].parent.is_none())
    }

    /// Every reachable block, in a reverse postorder that keeps each loop's blocks together.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A loop's blocks in that order, those of inner loops included. The header is first.
    pub fn blocks(&self, id: Loop) -> &[Block] {
        let range = &self.loops[id].blocks;
        &self.order[range.start as usize..range.end as usize]
    }

    /// Whether a block is in a loop or in one inside it, in constant time.
    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.loops[id].blocks.contains(&self.position[block])
    }
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;

    fn index(&self, id: Loop) -> &LoopData {
        &self.loops[id]
    }
}
