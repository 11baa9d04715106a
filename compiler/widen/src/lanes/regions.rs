//! The stretches of code in which lanes may be at different places.

use kc_ir::{Block, Cfg, Dominators, EntitySet, Function, Graph, Loops, Opcode};

/// Code that all lanes enter together and leave together. It holds each loop wholly or not at all.
pub struct Region {
    /// The block whose edges lead in.
    pub entry: Block,
    /// The blocks between, in an order that keeps each loop's together.
    pub blocks: Vec<Block>,
    /// Where the lanes meet again.
    pub exit: Block,
}

/// The regions found so far.
pub struct Regions {
    dominators: Dominators,
    postdominators: Dominators,
    loops: Loops,
    covered: EntitySet<Block>,
    outermost: Vec<Region>,
}

/// A function's graph with its edges turned round.
struct Reversed<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    exit: Block,
}

impl Graph for Reversed<'_> {
    type Node = Block;

    fn node_count(&self) -> usize {
        self.func.node_count()
    }

    fn entry(&self) -> Block {
        self.exit
    }

    fn successor(&self, block: Block, edge: usize) -> Option<Block> {
        self.cfg.predecessors(block).get(edge).map(|&(from, _)| from)
    }
}

impl Regions {
    /// `None` if some cycle has several entries, or no way out.
    pub fn new(func: &Function, cfg: &Cfg) -> Option<Regions> {
        let returns =
            |&block: &Block| func.terminator(block).is_some_and(|at| func.insts[at].op == Opcode::Return);
        let exit = cfg.order().iter().copied().find(returns)?;
        let backward = Cfg::new(&Reversed { func, cfg, exit });
        let dominators = Dominators::new(cfg);
        let loops = Loops::new(cfg, &dominators);
        (backward.order().len() == cfg.order().len() && !loops.irreducible).then(|| Regions {
            dominators,
            postdominators: Dominators::new(&backward),
            loops,
            covered: EntitySet::new(),
            outermost: Vec::new(),
        })
    }

    /// The regions that lie in no other.
    pub fn outermost(&self) -> &[Region] {
        &self.outermost
    }

    /// Makes sure that a region holds the edges that leave `branch`. If that takes a new one, gives
    /// its blocks at which lanes may arrive by different ways, or at different times.
    pub fn cover(&mut self, func: &Function, cfg: &Cfg, branch: Block) -> Option<Vec<Block>> {
        if self.covered.contains(branch) {
            return Some(Vec::new());
        }
        let (mut entry, mut exit) = (branch, self.postdominators.parent(branch)?);
        let inside = loop {
            let inside = between(func, entry, exit);
            let sources = inside.iter().flat_map(|block| cfg.predecessors(block)).map(|&(from, _)| from);
            let stray = sources.into_iter().find(|&from| from != entry && !inside.contains(from));
            let splits = |block| self.outermost.iter().any(|other| other.blocks.contains(&block));
            let bypassed = stray.is_some_and(|from| !self.dominators.dominates(entry, from));
            if inside.contains(entry) || bypassed || splits(entry) {
                entry = self.dominators.parent(entry)?;
                while exit == entry || !self.postdominators.dominates(exit, entry) {
                    exit = self.postdominators.parent(exit)?;
                }
            } else if stray.is_some() || splits(exit) || (branch != entry && !inside.contains(branch)) {
                exit = self.postdominators.parent(exit)?;
            } else {
                break inside;
            }
        };
        self.outermost.retain(|inner| inner.entry != entry && !inside.contains(inner.entry));
        self.covered.extend(inside.iter().chain([entry]));
        let blocks: Vec<_> = self.loops.order().iter().copied().filter(|&at| inside.contains(at)).collect();
        let is_header = |block| self.loops.innermost(block).is_some_and(|id| self.loops[id].header == block);
        let joins = blocks.iter().copied().filter(|&block| !is_header(block)).chain([exit]).collect();
        self.outermost.push(Region { entry, blocks, exit });
        Some(joins)
    }
}

/// The blocks that the edges of `entry` lead to before `exit`.
fn between(func: &Function, entry: Block, exit: Block) -> EntitySet<Block> {
    let (mut inside, mut stack) = (EntitySet::new(), vec![entry]);
    while let Some(block) = stack.pop() {
        let targets = func.out_edges(block).iter().map(|edge| edge.target);
        stack.extend(targets.filter(|&target| target != exit && inside.insert(target)));
    }
    inside
}
