//! SSA form for variables, built while their code is emitted.
//!
//! This is Braun et al., "Simple and Efficient Construction of Static Single Assignment Form" (2013), with a work
//! list in place of recursion. Block parameters get their arguments only in [`Variables::finish`], once it is known
//! which blocks are reachable and which parameters would receive a single value.

use kc_ir::{Block, Cfg, Function, Name, PrimaryMap, Type, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A larger table is left to grow, since a sparse one is slow.
const USUAL_VALUES: usize = 56;

/// Something that holds a value and has no address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variable(u32);

/// A block parameter that joins a variable's values.
struct Join {
    variable: Variable,
    block: Block,
    value: Value,
    /// One for each of the block's predecessors.
    operands: SmallVec<[Value; 2]>,
}

#[derive(Default)]
struct BlockState {
    /// Each is a block, and the position of the edge among those that leave it.
    predecessors: SmallVec<[(Block, u32); 2]>,
    is_sealed: bool,
    /// The joins that wait for it to be sealed.
    incomplete: SmallVec<[u32; 4]>,
}

struct VariableState {
    ty: Type,
    name: Option<Name>,
    /// The block that last wrote it, and its value there. Most variables are written in only one.
    latest: Option<(Block, Value)>,
}

/// The variables of one function.
pub(crate) struct Variables {
    variables: Vec<VariableState>,
    blocks: PrimaryMap<Block, BlockState>,
    /// A variable's value at the end of a block, unless that is its [latest](VariableState::latest).
    values: FxHashMap<(Block, Variable), Value>,
    joins: Vec<Join>,
    /// Joins in sealed blocks that have no operands yet.
    unfilled: Vec<u32>,
}

impl Variables {
    /// With room for those of a function that has about so many expressions.
    pub fn for_size(exprs: usize) -> Variables {
        Variables {
            variables: Vec::with_capacity(exprs / 8),
            blocks: PrimaryMap::with_capacity(exprs / 8),
            values: FxHashMap::with_capacity_and_hasher((exprs / 8).min(USUAL_VALUES), Default::default()),
            joins: Vec::new(),
            unfilled: Vec::new(),
        }
    }

    pub fn declare(&mut self, ty: Type, name: Option<Name>) -> Variable {
        self.variables.push(VariableState { ty, name, latest: None });
        Variable(self.variables.len() as u32 - 1)
    }

    /// Notes that the function has one more block.
    pub fn add_block(&mut self) {
        self.blocks.push(BlockState::default());
    }

    /// Notes the edges of the terminator that `block` has just been given.
    pub fn add_edges(&mut self, func: &Function, block: Block) {
        for (position, edge) in (0..).zip(func.out_edges(block)) {
            debug_assert!(!self.blocks[edge.target].is_sealed, "an edge to the sealed {}", edge.target);
            self.blocks[edge.target].predecessors.push((block, position));
        }
    }

    /// Promises that no more edges will lead to a block.
    pub fn seal(&mut self, func: &mut Function, block: Block) {
        self.blocks[block].is_sealed = true;
        if !self.blocks[block].incomplete.is_empty() {
            self.unfilled.extend(self.blocks[block].incomplete.drain(..));
            self.fill_joins(func);
        }
    }

    pub fn write(&mut self, func: &mut Function, block: Block, variable: Variable, value: Value) {
        self.name_after(func, variable, value);
        if let Some((earlier, value)) = self.variables[variable.0 as usize].latest.replace((block, value))
            && earlier != block
        {
            self.values.insert((earlier, variable), value);
        }
    }

    #[inline]
    fn known(&self, block: Block, variable: Variable) -> Option<Value> {
        match self.variables[variable.0 as usize].latest {
            Some((latest, value)) if latest == block => Some(value),
            _ => self.values.get(&(block, variable)).copied(),
        }
    }

    fn name_after(&self, func: &mut Function, variable: Variable, value: Value) {
        if let Some(name) =
            self.variables[variable.0 as usize].name.as_ref().filter(|_| func.lacks_name(value))
        {
            func.set_name(value, name.clone());
        }
    }

    pub fn read(&mut self, func: &mut Function, block: Block, variable: Variable) -> Value {
        if let Some(value) = self.known(block, variable) {
            return value;
        }
        let value = self.find(func, block, variable);
        self.fill_joins(func);
        value
    }

    /// Follows lone predecessors to the variable's value, or to a block that must join several.
    fn find(&mut self, func: &mut Function, start: Block, variable: Variable) -> Value {
        let ty = self.variables[variable.0 as usize].ty;
        let mut path: SmallVec<[Block; 8]> = SmallVec::new();
        let mut block = start;
        let value = loop {
            if let Some(value) = self.known(block, variable) {
                break value;
            }
            path.push(block);
            let state = &mut self.blocks[block];
            match (&state.predecessors[..], state.is_sealed) {
                ([], true) => break func.intern(ty, ValueDef::Undef),
                (&[(predecessor, _)], true) => block = predecessor,
                (_, is_sealed) => {
                    let join = self.joins.len() as u32;
                    if is_sealed {
                        self.unfilled.push(join)
                    } else {
                        state.incomplete.push(join)
                    }
                    let value = func.add_param(block, ty);
                    self.name_after(func, variable, value);
                    self.joins.push(Join { variable, block, value, operands: SmallVec::new() });
                    break value;
                }
            }
        };
        path.iter().for_each(|&block| _ = self.values.insert((block, variable), value));
        value
    }

    fn fill_joins(&mut self, func: &mut Function) {
        while let Some(join) = self.unfilled.pop() {
            let Join { variable, block, .. } = self.joins[join as usize];
            for position in 0..self.blocks[block].predecessors.len() {
                let operand = self.find(func, self.blocks[block].predecessors[position].0, variable);
                self.joins[join as usize].operands.push(operand);
            }
        }
    }

    /// Drops unreachable blocks and needless joins, and gives edges their arguments. Every block must be sealed.
    pub fn finish(mut self, func: &mut Function) {
        let cfg = Cfg::new(func);
        func.layout.retain(|&block| cfg.is_reachable(block));
        for &block in &func.layout[1..] {
            func.blocks[block].params.clear();
        }
        for &block in &func.layout {
            func.blocks[block].merge.take_if(|merge| !cfg.is_reachable(*merge));
        }
        let mut joins = std::mem::take(&mut self.joins);
        joins.retain(|join| cfg.is_reachable(join.block));
        joins.sort_by_key(|join| (cfg.position(join.block), join.variable.0));
        self.remove_trivial_joins(func, &cfg, &mut joins);
        for join in &joins {
            func.blocks[join.block].params.push(join.value);
            for (&(predecessor, edge), &operand) in
                self.blocks[join.block].predecessors.iter().zip(&join.operands)
            {
                func.out_edges_mut(predecessor)[edge as usize].args.push(operand);
            }
        }
        func.apply_replacements();
    }

    /// A sweep forwards settles chains of branches, and one backwards settles nests of loops. The few joins that
    /// a tangle of `goto`s might keep past the last sweep are harmless.
    fn remove_trivial_joins(&self, func: &mut Function, cfg: &Cfg, joins: &mut Vec<Join>) {
        const MOST_SWEEPS: usize = 32;
        let mut sweeps = 0;
        while sweeps < MOST_SWEEPS {
            let before = joins.len();
            for _direction in 0..2 {
                joins.retain(|join| {
                    self.only_operand(func, cfg, join).map(|only| func.replace(join.value, only)).is_none()
                });
                joins.reverse();
            }
            sweeps = if joins.len() == before { MOST_SWEEPS } else { sweeps + 2 };
        }
    }

    /// The one value besides itself that a join receives, if there is just one.
    fn only_operand(&self, func: &Function, cfg: &Cfg, join: &Join) -> Option<Value> {
        let incoming = self.blocks[join.block].predecessors.iter().zip(&join.operands);
        let live = incoming.filter(|((predecessor, _), _)| cfg.is_reachable(*predecessor));
        let mut others =
            live.map(|(_, &operand)| func.resolve(operand)).filter(|&operand| operand != join.value);
        let first = others.next()?;
        others.all(|operand| operand == first).then_some(first)
    }
}
