//! Copies code from one function into another: the common part of inlining, outlining and unrolling.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, Builder, Cfg, Edge, Function, Immediate, Inst, Opcode, Value, ValueDef};

/// Remembers what each value and block of `source` has become.
pub struct Copier<'s> {
    source: &'s Function,
    /// The copy of each value. Before copying, enter those that are defined outside the copied code.
    pub values: FxHashMap<Value, Value>,
    /// The copy of each block. Before copying, enter those that the copied code leaves to.
    pub blocks: FxHashMap<Block, Block>,
}

impl<'s> Copier<'s> {
    /// Starts with nothing copied.
    pub fn new(source: &'s Function) -> Self {
        Copier { source, values: FxHashMap::default(), blocks: FxHashMap::default() }
    }

    /// What a value has become. Constants and addresses are made on demand, and a slot gets a new slot.
    ///
    /// # Panics
    /// If it is a result or a parameter that was neither copied nor entered.
    #[inline]
    pub fn value(&mut self, into: &mut Function, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or_else(|| self.make(into, value))
    }

    #[inline(never)]
    fn make(&mut self, into: &mut Function, value: Value) -> Value {
        let copy = match self.source.def(value) {
            ValueDef::Slot(slot) => into.add_slot(self.source.slots[slot].clone()),
            ValueDef::Result(_) | ValueDef::Param(_) | ValueDef::Alias(_) => {
                panic!("{value} of `{}` is used before it is copied", self.source.name)
            }
            free => into.intern(self.source.ty(value), free),
        };
        self.values.insert(value, copy);
        copy
    }

    fn reserve(&mut self, into: &mut Function, insts: usize) {
        self.values.reserve(insts + self.source.params.len());
        into.reserve(insts);
    }

    #[inline(always)]
    fn all(&mut self, into: &mut Function, values: &[Value]) -> SmallVec<[Value; 4]> {
        let mut copies = SmallVec::new();
        values.iter().for_each(|&value| copies.push(self.value(into, value)));
        copies
    }

    fn define(&mut self, into: &mut Function, old: Value, new: Value) {
        self.values.insert(old, new);
        if let Some(name) = self.source.name_of(old) {
            into.set_name(new, name.clone());
        }
    }

    /// Copies one instruction to the builder's place.
    pub fn inst(&mut self, to: &mut Builder<'_>, inst: Inst) -> Inst {
        let (source, data) = (self.source, self.source.insts[inst]);
        let args = self.all(to.func, source.args(inst));
        let copy = if data.op.immediate() == Immediate::Edges {
            let edge =
                |edge: &Edge| Edge { target: self.blocks[&edge.target], args: self.all(to.func, &edge.args) };
            let edges: SmallVec<[Edge; 2]> = source.edges(inst).iter().map(edge).collect();
            to.func.make_branch(data.op, &args, edges)
        } else {
            to.func.make_inst(data.op, data.ty, data.imm, &args)
        };
        to.func.insts[copy].flags = data.flags;
        to.func.spans[copy] = source.spans[inst];
        if let Some((old, new)) = source.result(inst).zip(to.func.result(copy)) {
            self.define(to.func, old, new);
        }
        to.push(copy);
        copy
    }

    /// Copies blocks, which must be listed with each after its dominators.
    pub fn region(&mut self, into: &mut Function, blocks: &[Block]) {
        let source = self.source;
        self.reserve(into, blocks.iter().map(|&block| source.blocks[block].insts.len()).sum());
        self.blocks.reserve(blocks.len());
        for &block in blocks {
            let copy = into.add_block();
            into.blocks[copy].insts.reserve(source.blocks[block].insts.len());
            self.blocks.insert(block, copy);
            into.blocks[copy].source_loop = source.blocks[block].source_loop;
            for &param in &source.blocks[block].params {
                let new = into.add_param(copy, source.ty(param));
                self.define(into, param, new);
            }
        }
        for block in blocks {
            let (data, copy) = (&source.blocks[*block], self.blocks[block]);
            into.blocks[copy].merge = data.merge.and_then(|merge| self.blocks.get(&merge).copied());
            let mut to = Builder::at(into, copy);
            for &inst in &data.insts {
                self.inst(&mut to, inst);
            }
        }
    }
}

impl Builder<'_> {
    /// Does here what a call of `callee` would, and gives what it returns. The current block must not
    /// be terminated. Building goes on in a new block, unless the callee has only one.
    pub fn inline(&mut self, callee: &Function, args: &[Value]) -> SmallVec<[Value; 4]> {
        let mut copier = Copier::new(callee);
        if let [only] = callee.layout[..]
            && let Some((&last, body)) = callee.blocks[only].insts.split_last()
            && callee.insts[last].op == Opcode::Return
        {
            copier.reserve(self.func, body.len());
            copier.values.extend(callee.param_values().iter().copied().zip(args.iter().copied()));
            for &inst in body {
                copier.inst(self, inst);
            }
            return copier.all(self.func, callee.args(last));
        }
        let cfg = Cfg::new(callee);
        copier.region(self.func, cfg.order());
        self.jump(copier.blocks[&callee.entry()], args);
        let after = self.add_block(&callee.returns);
        for block in cfg.order() {
            self.block = copier.blocks[block];
            if let Some(last) = self.func.terminator(self.block)
                && self.func.insts[last].op == Opcode::Return
            {
                let results: SmallVec<[Value; 4]> = self.func.args(last).into();
                self.func.blocks[self.block].insts.pop();
                self.jump(after, &results);
            }
        }
        self.block = after;
        self.func.blocks[after].params.clone()
    }
}
