//! A region: one loop, or a few that follow each other, copied into a function of their own.
//!
//! The entry block is the *prelude*. It holds every value that does not change in the loops, so a
//! value varies exactly when a loop defines it. The copy can be rewritten on assumptions that the
//! host tests later, while the original stays as the sequential version. Loops are in the closed,
//! canonical form of [`kc_opt::close_loops`].

mod extract;
mod hoist;
mod positions;
mod ungate;
mod users;

use std::cell::OnceCell;

use kc_ir::{
    Block, Cfg, Dominators, Edge, Effects, Function, Inst, Loop, Loops, Module, Name, Opcode, SecondaryMap,
    Value, ValueDef,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use hoist::{Hoisted, Safety};
use users::Users;

/// The control flow of a function whose loops are in canonical form.
pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
}

impl Flow {
    pub fn new(func: &Function) -> Flow {
        let cfg = Cfg::new(func);
        let dominators = Dominators::new(&cfg);
        Flow { loops: Loops::new(&cfg, &dominators), cfg, dominators }
    }

    /// The block that enters a loop.
    pub fn preheader(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops[id].header)[0].0
    }

    /// The block that repeats a loop.
    pub fn latch(&self, id: Loop) -> Block {
        self.cfg.predecessors(self.loops[id].header)[1].0
    }

    /// The loop that a block is the header of.
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.loops.innermost(block).filter(|&id| self.loops[id].header == block)
    }

    /// The loops around a block, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        self.loops.innermost(block).into_iter().flat_map(|id| self.loops.ancestors(id))
    }

    /// Whether `inner` is `outer` or lies in it.
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        self.loops.contains(outer, self.loops[inner].header)
    }

    /// Each edge that leaves a loop, with its source.
    pub fn exits<'f>(&'f self, func: &'f Function, id: Loop) -> impl Iterator<Item = (Block, &'f Edge)> {
        let edges = |&block: &Block| func.out_edges(block).iter().map(move |edge| (block, edge));
        let all = self.loops.blocks(id).iter().flat_map(edges);
        all.filter(move |(_, edge)| !self.loops.contains(id, edge.target))
    }

    /// The one edge that leaves a loop, if it leaves from the header before anything is written.
    pub fn top_exit<'f>(&'f self, func: &'f Function, id: Loop) -> Option<&'f Edge> {
        let (mut exits, header) = (self.exits(func, id), self.loops[id].header);
        let writes = |&inst: &Inst| func.insts[inst].effects().contains(Effects::WRITES);
        let (from, edge) = exits.next()?;
        (from == header && exits.next().is_none() && !func.blocks[header].insts.iter().any(writes))
            .then_some(edge)
    }

    /// Whether every iteration that is finished, of each loop around a block up to `outer`, passes it.
    pub fn is_unconditional(&self, mut block: Block, outer: Loop) -> bool {
        for id in self.around(block).collect::<SmallVec<[Loop; 8]>>() {
            if !self.dominators.dominates(block, self.latch(id)) {
                return false;
            } else if id == outer {
                break;
            }
            block = self.loops[id].header;
        }
        true
    }
}

/// The copy. Its last root's header starts with the parameters of the original.
pub struct Region {
    pub func: Function,
    pub flow: Flow,
    /// The outermost loops, in order.
    pub roots: SmallVec<[Loop; 2]>,
    /// What the parameters, the slots and some of the prelude are in the host.
    pub origins: FxHashMap<Value, Value>,
    /// What each block of the host's loops has become.
    pub copies: FxHashMap<Block, Block>,
    /// The instructions of the prelude that could fail.
    pub hoisted: Vec<Hoisted>,
    /// Conditions that the loops around the region make true, or false. Nothing is proved from them.
    pub context: Vec<(Value, bool)>,
    /// Loads that now run where the original might skip them.
    pub speculated: Vec<Inst>,
    blocks: SecondaryMap<Inst, Option<Block>>,
    users: OnceCell<Users>,
}

impl Region {
    /// Forgets what was derived from the instructions, after they have changed.
    pub fn refresh(&mut self) {
        self.blocks = self.func.inst_blocks();
        self.users.take();
    }

    /// The only root that may carry more than counters.
    pub fn last_root(&self) -> Loop {
        self.roots[self.roots.len() - 1]
    }

    pub fn header(&self, id: Loop) -> Block {
        self.flow.loops[id].header
    }

    pub fn users(&self) -> &Users {
        self.users.get_or_init(|| Users::new(&self.func, &self.flow))
    }

    /// Each instruction of the loops with its block, definitions before uses.
    pub fn insts(&self) -> impl Iterator<Item = (Block, Inst)> + '_ {
        let blocks = self.roots.iter().flat_map(|&root| self.flow.loops.blocks(root));
        blocks.flat_map(|&block| self.func.blocks[block].insts.iter().map(move |&inst| (block, inst)))
    }

    pub fn block_of(&self, inst: Inst) -> Block {
        self.blocks[inst].expect("the instruction is in use")
    }

    /// A key that orders instructions as one iteration meets them.
    pub fn order_of(&self, inst: Inst) -> impl Ord + use<> {
        let block = self.block_of(inst);
        (self.flow.cfg.position(block), self.func.blocks[block].insts.iter().position(|&held| held == inst))
    }

    /// The block that defines a value, unless the value is invariant.
    pub fn home(&self, value: Value) -> Option<Block> {
        let block = match self.func.def(value) {
            ValueDef::Result(inst) => self.blocks[inst]?,
            ValueDef::Param(block) => block,
            _ => return None,
        };
        (block != self.func.entry()).then_some(block)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.home(value).is_none()
    }

    /// What each edge gives a block's parameter, with the edge's source and index. None for other values.
    pub fn incoming(&self, param: Value) -> impl Iterator<Item = (Block, u32, Value)> + '_ {
        let (edges, index) = match self.func.def(param) {
            ValueDef::Param(block) => {
                let index = self.func.blocks[block].params.iter().position(|&held| held == param);
                (self.flow.cfg.predecessors(block), index.unwrap_or(0))
            }
            _ => (&[][..], 0),
        };
        edges
            .iter()
            .map(move |&(from, edge)| (from, edge, self.func.out_edges(from)[edge as usize].args[index]))
    }

    /// For a parameter of a loop's header: the loop, the first value and the next.
    pub fn carried(&self, param: Value) -> Option<(Loop, Value, Value)> {
        let ValueDef::Param(block) = self.func.def(param) else { return None };
        let (id, mut values) = (self.flow.headed_by(block)?, self.incoming(param));
        Some((id, values.next()?.2, values.next()?.2))
    }

    /// Whether a carried value is plainly a counter: each iteration adds one invariant to it.
    pub fn is_plain_counter(&self, param: Value) -> bool {
        match self.carried(param).and_then(|(_, _, next)| self.func.operation(next)) {
            Some((Opcode::Add, &[a, b])) if b == param => self.is_invariant(a),
            Some((Opcode::Add | Opcode::Sub | Opcode::PtrAdd, &[a, b])) => a == param && self.is_invariant(b),
            _ => false,
        }
    }

    /// The variable that holds a value, or that it is the address of, or that it was loaded from.
    pub fn name_of<'a>(&'a self, value: Value, module: &'a Module) -> Option<&'a Name> {
        let variable = |value| match self.func.def(value) {
            ValueDef::Global(id) => Some(&module.globals[id].name),
            ValueDef::Slot(_) => self.func.name_of(value),
            _ => None,
        };
        let cell =
            self.hoisted.iter().find(|hoisted| hoisted.cell == Some(value)).map(|hoisted| hoisted.inst);
        let load =
            cell.or(self.func.def_inst(value)).filter(|&inst| self.func.insts[inst].op == Opcode::Load);
        let loaded = load.and_then(|inst| variable(self.func.args(inst)[0]));
        loaded.or(self.func.name_of(value)).or(variable(value))
    }

    /// The block that follows a loop, if all its exits lead to one.
    pub fn sole_exit(&self, id: Loop) -> Option<Block> {
        let mut targets = self.flow.exits(&self.func, id).map(|(_, edge)| edge.target);
        let first = targets.next()?;
        let is_next = self.flow.loops.innermost(first) == self.flow.loops[id].parent;
        (is_next && targets.all(|target| target == first)).then_some(first)
    }

    /// The values that one is computed from by instructions, each after its operands, and then itself.
    /// The search stops at those that `is_leaf` accepts, which are left out.
    pub fn ingredients(&self, value: Value, is_leaf: impl Fn(Value) -> bool) -> Vec<Value> {
        let (mut pending, mut order, mut seen) = (vec![(value, false)], Vec::new(), FxHashSet::default());
        while let Some((value, is_ready)) = pending.pop() {
            if is_ready {
                order.push(value);
            } else if !is_leaf(value) && seen.insert(value) {
                pending.push((value, true));
                pending.extend(
                    self.func.operation(value).map_or(&[][..], |it| it.1).iter().map(|&arg| (arg, false)),
                );
            }
        }
        order
    }

    /// A pointer without the offsets that were added to it.
    pub fn strip_offsets(&self, mut pointer: Value) -> Value {
        while let Some((Opcode::PtrAdd, &[base, _])) = self.func.operation(pointer) {
            pointer = base;
        }
        pointer
    }
}
