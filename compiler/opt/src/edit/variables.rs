//! Puts variables that are assigned many times into SSA form.
//!
//! Parameters can be needed only on the iterated dominance frontier of a variable's writes (Cytron et
//! al., "Efficiently Computing Static Single Assignment Form"). They are made when a read reaches one,
//! so none is dead, and the cost for a variable does not depend on the blocks that it merely crosses.

use std::ops::Range;

use kc_ir::{Block, Function, Name, SecondaryMap, Type, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::blocks::{normalize, prune};
use crate::analysis::flow::{Flow, defining_blocks};

/// One of a set of [`Variables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);

/// Reads and writes of variables, which [`finish`](Self::finish) joins up with block parameters.
///
/// Within a block, give them in the order in which they happen. Blocks may come in any order.
#[derive(Default)]
pub struct Variables {
    declared: Vec<(Type, Option<Name>)>,
    /// A variable's value so far in a block, and whether that block wrote it.
    current: FxHashMap<(Variable, Block), (Value, bool)>,
    writes: Vec<(Variable, Block)>,
    /// Stand-ins for a variable's value at the start of a block.
    reads: Vec<(Variable, Block, Value)>,
}

impl Variables {
    /// Adds a variable, undefined until it is written. Its values take its name.
    pub fn declare(&mut self, ty: Type, name: Option<Name>) -> Variable {
        self.declared.push((ty, name));
        Variable(self.declared.len() as u32 - 1)
    }

    /// Gives a variable a new value.
    pub fn write(&mut self, func: &mut Function, variable: Variable, block: Block, value: Value) {
        self.name(func, variable, value);
        if !matches!(self.current.insert((variable, block), (value, true)), Some((_, true))) {
            self.writes.push((variable, block));
        }
    }

    /// A variable's value after the writes given so far for this block.
    pub fn read(&mut self, func: &mut Function, variable: Variable, block: Block) -> Value {
        let at_start = || {
            let stand_in = func.add_param(block, self.declared[variable.0 as usize].0);
            func.blocks[block].params.pop();
            self.reads.push((variable, block, stand_in));
            (stand_in, false)
        };
        self.current.entry((variable, block)).or_insert_with(at_start).0
    }

    fn name(&self, func: &mut Function, variable: Variable, value: Value) {
        if let Some(name) = &self.declared[variable.0 as usize].1
            && func.name_of(value).is_none()
        {
            func.set_name(value, name.clone());
        }
    }

    /// Adds the parameters that the reads need, once every block is terminated. Unreachable blocks are
    /// removed, and the function's pending replacements applied.
    pub fn finish(self, func: &mut Function) {
        let flow = Flow::default();
        prune(func, &flow);
        self.finish_with(func, &flow);
    }

    /// [`finish`](Self::finish) for a function without unreachable blocks.
    pub(crate) fn finish_with(mut self, func: &mut Function, flow: &Flow) {
        if !self.reads.is_empty() {
            self.reads.sort_by_key(|read| read.0);
            self.writes.sort_by_key(|write| write.0);
            let mut reaching = Reaching::new(func, flow);
            for reads in self.reads.chunk_by(|a, b| a.0 == b.0) {
                let variable = reads[0].0;
                let writes = self.writes[self.writes.partition_point(|write| write.0 < variable)..].iter();
                reaching.place(variable, writes.take_while(|write| write.0 == variable).map(|write| write.1));
                self.resolve(func, flow, &mut reaching, reads);
            }
        }
        func.apply_replacements();
    }

    /// Finds the value of each read of one variable.
    fn resolve(
        &self,
        func: &mut Function,
        flow: &Flow,
        reaching: &mut Reaching,
        reads: &[(Variable, Block, Value)],
    ) {
        let (variable, cfg, dominators) = (reads[0].0, flow.cfg(func), flow.dominators(func));
        let ty = self.declared[variable.0 as usize].0;
        let mut unfilled = SmallVec::<[Block; 8]>::new();
        let mut value_at = |func: &mut Function, unfilled: &mut SmallVec<_>, block: Block, start: bool| {
            let at_own_start = start && reaching.blocks[block].joins == Some(variable);
            let from = if start && !at_own_start { dominators.parent(block) } else { Some(block) };
            let Some(source) = from.and_then(|from| reaching.nearest(from)) else {
                return func.intern(ty, ValueDef::Undef);
            };
            if !at_own_start && let Some(&(value, true)) = self.current.get(&(variable, source)) {
                return value;
            }
            *reaching.blocks[source].param.get_or_insert_with(|| {
                unfilled.push(source);
                let param = func.add_param(source, ty);
                self.name(func, variable, param);
                param
            })
        };
        for &(_, block, stand_in) in reads {
            let value = value_at(func, &mut unfilled, block, true);
            func.replace(stand_in, value);
        }
        while let Some(join) = unfilled.pop() {
            for &(from, edge) in cfg.predecessors(join) {
                let value = value_at(func, &mut unfilled, from, false);
                func.out_edges_mut(from)[edge as usize].args.push(value);
            }
        }
    }
}

#[derive(Clone, Default)]
struct BlockFacts {
    /// The places of the block and those it dominates, in the dominator tree's preorder.
    subtree: Range<u32>,
    frontier: SmallVec<[Block; 2]>,
    /// The last variable that got a value here, and the last whose values may meet here.
    defines: Option<Variable>,
    joins: Option<Variable>,
    param: Option<Value>,
}

/// Where one variable at a time gets its values.
struct Reaching {
    blocks: SecondaryMap<Block, BlockFacts>,
    sources: Vec<Block>,
    /// From each place in preorder on, the nearest dominator that is a source.
    nearest: Vec<(u32, Option<Block>)>,
}

impl Reaching {
    fn new(func: &Function, flow: &Flow) -> Reaching {
        let (cfg, dominators) = (flow.cfg(func), flow.dominators(func));
        let mut blocks = SecondaryMap::<Block, BlockFacts>::new();
        blocks.resize(func.blocks.len());
        for (&join, start) in dominators.preorder().iter().zip(0..) {
            blocks[join].subtree = start..start + dominators.subtree(join).len() as u32;
            let top = dominators.parent(join);
            for &(from, _) in cfg.predecessors(join) {
                let upwards = std::iter::successors(Some(from), |&block| dominators.parent(block));
                for block in upwards.take_while(|&block| Some(block) != top) {
                    if blocks[block].frontier.last() == Some(&join) {
                        break;
                    }
                    blocks[block].frontier.push(join);
                }
            }
        }
        Reaching { blocks, sources: Vec::new(), nearest: Vec::new() }
    }

    /// Turns to a variable that these blocks write.
    fn place(&mut self, variable: Variable, writers: impl Iterator<Item = Block>) {
        self.sources.clear();
        writers.for_each(|block| self.add_source(variable, block));
        let mut done = 0;
        while let Some(&block) = self.sources.get(done) {
            for index in 0..self.blocks[block].frontier.len() {
                let join = self.blocks[block].frontier[index];
                self.blocks[join].joins = Some(variable);
                self.add_source(variable, join);
            }
            done += 1;
        }
        self.sources.sort_unstable_by_key(|&block| self.blocks[block].subtree.start);
        self.nearest.clear();
        let mut open = SmallVec::<[Block; 8]>::new();
        for source in self.sources.iter().copied().map(Some).chain([None]) {
            let start = source.map_or(u32::MAX, |block| self.blocks[block].subtree.start);
            while let Some(end) =
                open.last().map(|&it| self.blocks[it].subtree.end).filter(|&end| end <= start)
            {
                open.pop();
                self.nearest.push((end, open.last().copied()));
            }
            open.extend(source);
            self.nearest.push((start, source));
        }
    }

    fn add_source(&mut self, variable: Variable, block: Block) {
        let facts = &mut self.blocks[block];
        if !facts.subtree.is_empty() && facts.defines.replace(variable) != Some(variable) {
            facts.param = None;
            self.sources.push(block);
        }
    }

    /// The source whose value reaches the end of a block.
    fn nearest(&self, block: Block) -> Option<Block> {
        let place = self.blocks[block].subtree.start;
        self.nearest[..self.nearest.partition_point(|entry| entry.0 <= place)].last()?.1
    }
}

/// Restores the rule that a definition dominates its uses, after edges have been added. Such a use
/// gets the value that the definition gave last, or an undefined one if it has not run.
pub fn repair_ssa(func: &mut Function) {
    repair_ssa_of_copies(func, |_| None);
}

/// [`repair_ssa`] after edges have been added from some code into a copy of it. `original` gives the block and
/// the value that a value was copied from, and a use gets whichever of the two was defined last.
pub fn repair_ssa_of_copies(func: &mut Function, original: impl Fn(Value) -> Option<(Block, Value)>) {
    let flow = normalize(func);
    let dominators = flow.dominators(func);
    let is_cut_off = |defined, used| !dominators.dominates(defined, used);
    reroute_uses(func, &flow, is_cut_off, |_, value, defined| {
        [(defined, value)].into_iter().chain(original(value)).collect()
    });
}

/// Turns each value that has a use for which `is_affected(defining block, using block)` into a
/// variable, which those uses read. `define` gives the variable's writes; one in a block with such a
/// use must come before it. Says whether anything changed.
pub(super) fn reroute_uses(
    func: &mut Function,
    flow: &Flow,
    is_affected: impl Fn(Block, Block) -> bool,
    mut define: impl FnMut(&mut Function, Value, Block) -> Vec<(Block, Value)>,
) -> bool {
    let defined = defining_blocks(func);
    let affected = |value: Value, block| defined[value].filter(|&home| is_affected(home, block));
    let mut variables = Variables::default();
    let mut variable_of = SecondaryMap::<Value, Option<Variable>>::new();
    let mut uses = Vec::new();
    for (block, inst) in func.all_insts() {
        uses.extend(func.uses(inst).filter_map(|value| Some((block, inst, value, affected(value, block)?))));
    }
    for &(_, _, value, home) in &uses {
        if variable_of[value].is_none() {
            let variable = variables.declare(func.ty(value), func.name_of(value).cloned());
            variable_of[value] = Some(variable);
            for (block, written) in define(func, value, home) {
                variables.write(func, variable, block, written);
            }
        }
    }
    for of_one_inst in uses.chunk_by(|a, b| a.1 == b.1) {
        let (block, inst, ..) = of_one_inst[0];
        let mut reads = FxHashMap::default();
        for (value, variable) in of_one_inst.iter().filter_map(|it| Some((it.2, variable_of[it.2]?))) {
            reads.insert(value, variables.read(func, variable, block));
        }
        func.map_uses(inst, |value| reads.get(&value).copied().unwrap_or(value));
    }
    variables.finish_with(func, flow);
    !uses.is_empty()
}
