//! The analyses of control flow, each computed when first asked for and kept until the graph changes.

use std::cell::OnceCell;

use kc_ir::{Block, Cfg, Dominators, Function, Loop, Loops, Opcode, SecondaryMap, Value};

/// An edge, as its source and its index there.
pub type EdgeRef = (Block, u32);

/// What is known of one function's graph. Whoever changes an edge calls [`Flow::invalidate`].
#[derive(Default)]
pub struct Flow {
    cfg: OnceCell<Cfg>,
    dominators: OnceCell<Dominators>,
    loops: OnceCell<Loops>,
}

impl Flow {
    pub fn cfg(&self, func: &Function) -> &Cfg {
        self.cfg.get_or_init(|| Cfg::new(func))
    }

    pub fn dominators(&self, func: &Function) -> &Dominators {
        self.dominators.get_or_init(|| Dominators::new(self.cfg(func)))
    }

    pub fn loops(&self, func: &Function) -> &Loops {
        self.loops.get_or_init(|| Loops::new(self.cfg(func), self.dominators(func)))
    }

    pub fn invalidate(&mut self) {
        *self = Flow::default();
    }

    /// Whether the graph has a cycle; cheaper than finding its loops.
    pub fn has_cycle(&self, func: &Function) -> bool {
        let cfg = self.cfg(func);
        cfg.order().iter().any(|&block| closes_cycle(cfg, block))
    }

    /// The edge from the preheader of a loop in canonical form, and the edge from its latch.
    pub fn entry_and_back_edge(&self, func: &Function, id: Loop) -> (EdgeRef, EdgeRef) {
        let edges = self.cfg(func).predecessors(self.loops(func)[id].header);
        debug_assert_eq!(edges.len(), 2, "the loop is not in canonical form");
        (edges[0], edges[1])
    }

    /// The edges that leave a loop.
    pub fn exits<'a>(&'a self, func: &'a Function, id: Loop) -> impl Iterator<Item = EdgeRef> + 'a {
        let loops = self.loops(func);
        loops.blocks(id).iter().flat_map(move |&block| {
            let edges = func.out_edges(block).iter().zip(0..);
            edges.filter(move |(edge, _)| !loops.contains(id, edge.target)).map(move |(_, at)| (block, at))
        })
    }
}

/// Whether an edge leads back to this block from one that is no earlier in reverse postorder.
pub fn closes_cycle(cfg: &Cfg, block: Block) -> bool {
    cfg.predecessors(block).last().is_some_and(|&(from, _)| cfg.position(from) >= cfg.position(block))
}

/// The values that an edge passes.
pub fn edge_args(func: &Function, (from, index): EdgeRef) -> &[Value] {
    &func.out_edges(from)[index as usize].args
}

/// The condition that decides whether an edge is taken, and the answer that takes it.
pub fn edge_condition(func: &Function, (from, index): EdgeRef) -> Option<(Value, bool)> {
    let last = func.terminator(from)?;
    (func.insts[last].op == Opcode::Branch).then(|| (func.args(last)[0], index == 0))
}

/// The block of each result and parameter.
pub fn defining_blocks(func: &Function) -> SecondaryMap<Value, Option<Block>> {
    let mut blocks = kc_ir::filled_map(func.value_count());
    for &block in &func.layout {
        let data = &func.blocks[block];
        let results = data.insts.iter().filter_map(|&inst| func.result(inst));
        data.params.iter().copied().chain(results).for_each(|value| blocks[value] = Some(block));
    }
    blocks
}
