//! Where each IR value is held.
//!
//! A value is a few SPIR-V ids. Two kinds go through function variables, which every driver turns back
//! into SSA as its first step: block parameters, and values that are used outside the region that defines
//! them, since selectors add paths that the definition does not dominate.

use kc_ir::{Block, Edge, Function, SecondaryMap, Type, Value, ValueDef};
use kc_structurize::{Region, RegionId};
use rustc_hash::FxHashMap;

use super::Kernel;
use super::offset::Offset;
use crate::code::{Reg, Regs, Variable, chunks};
use crate::plan::Form;
use crate::writer::Id;

#[derive(Clone, Copy, Default)]
struct Held {
    /// Its registers; 0 until it is written.
    ids: [Id; 4],
    /// The block that defines it, unless it may be used anywhere.
    home: Option<Block>,
}

#[derive(Clone, Copy, Default)]
struct Written {
    /// The region, if not the whole function, in the rest of which the block has certainly run.
    scope: Option<RegionId>,
    /// The position just before its terminator.
    end: usize,
}

/// One register of one form of a value.
type Part = (Value, Form, usize);

pub(super) struct Values {
    /// The region being written.
    pub region: Option<RegionId>,
    block: Option<Block>,
    held: SecondaryMap<Value, Held>,
    offsets: SecondaryMap<Value, Offset>,
    blocks: SecondaryMap<Block, Written>,
    /// What edges pass to block parameters.
    passed: FxHashMap<Part, Variable>,
    /// Copies of values, for use outside their scope.
    kept: FxHashMap<Part, Variable>,
}

impl Values {
    pub fn new(func: &Function) -> Values {
        Values {
            region: None,
            block: None,
            held: kc_ir::filled_map(func.value_count()),
            offsets: kc_ir::filled_map(func.value_count()),
            blocks: kc_ir::filled_map(func.blocks.len()),
            passed: FxHashMap::default(),
            kept: FxHashMap::default(),
        }
    }
}

impl Kernel<'_> {
    pub(super) fn begin_block(&mut self, block: Block, id: RegionId) {
        let (tree, demands) = (&self.plan.tree, &self.plan.demands);
        // The first block of a loop has run whichever way the loop ends.
        let mut scope = tree.parent(id);
        if let Some(around) =
            scope.filter(|&around| tree.region(around) == Region::Loop && around.index() + 1 == id.index())
            && !self.plan.leaks(around)
        {
            scope = tree.parent(around);
        }
        self.values.block = Some(block);
        self.values.blocks[block].scope = scope;
        for &param in self.func.blocks[block].params.iter().filter(|_| block != self.func.entry()) {
            if demands.needs(param, Form::Whole) {
                let types = chunks(self.code.register_type(self.func.ty(param))).enumerate();
                let regs: Regs =
                    types.map(|(index, ty)| self.receive((param, Form::Whole, index), ty)).collect();
                self.define(param, &regs);
            }
            if self.carries_offset(param) {
                let index = self.receive((param, Form::Offset, 0), Type::I32);
                self.define_offset(param, Offset::scaled(index, demands.alignment(param)));
            }
        }
    }

    pub(super) fn end_block(&mut self, block: Block) {
        self.values.blocks[block].end = self.code.position();
    }

    pub(super) fn pass_arguments(&mut self, edge: &Edge) {
        for (&param, &arg) in self.func.blocks[edge.target].params.iter().zip(&edge.args) {
            if self.plan.demands.needs(param, Form::Whole) {
                for (index, ty) in chunks(self.code.register_type(self.func.ty(arg))).enumerate() {
                    let reg = self.register(arg, index, ty);
                    let reg = self.choice(arg, reg);
                    self.send((param, Form::Whole, index), reg);
                }
            }
            if self.carries_offset(param) {
                let offset = self.offset(arg);
                let index = self.in_units(offset, self.plan.demands.alignment(param));
                self.send((param, Form::Offset, 0), index);
            }
        }
    }

    fn carries_offset(&self, param: Value) -> bool {
        self.func.ty(param) == Type::PTR && self.plan.demands.needs(param, Form::Offset)
    }

    fn passage(&mut self, part: Part, ty: Type) -> Variable {
        *self.values.passed.entry(part).or_insert_with(|| self.code.variable(ty))
    }

    fn send(&mut self, part: Part, reg: Reg) {
        let variable = self.passage(part, reg.ty);
        self.code.write(variable, reg);
    }

    fn receive(&mut self, part: Part, ty: Type) -> Reg {
        let variable = self.passage(part, ty);
        self.code.read(variable)
    }

    #[inline]
    pub(super) fn define(&mut self, value: Value, regs: &[Reg]) {
        self.values.held[value] = Held { ids: ids_of(regs), home: self.values.block };
    }

    pub(super) fn define_offset(&mut self, value: Value, offset: Offset) {
        self.values.held[value].home = self.values.block;
        self.values.offsets[value] = offset;
    }

    /// The registers that hold a value here.
    pub(super) fn whole(&mut self, value: Value) -> Regs {
        let mut regs = Regs::new();
        for (index, ty) in chunks(self.code.register_type(self.func.ty(value))).enumerate() {
            regs.push(self.register(value, index, ty));
        }
        regs
    }

    /// One of the registers that hold a value here, which has the type `ty`.
    #[inline]
    pub(super) fn register(&mut self, value: Value, index: usize, ty: Type) -> Reg {
        match self.values.held[value] {
            Held { ids, home } if ids[0] != 0 && (home.is_none() || home == self.values.block) => {
                Reg { id: ids[index], ty }
            }
            _ => self.distant_register(value, index, ty),
        }
    }

    /// [`register`](Self::register) for a value that is still to be made, or comes from another block.
    #[inline(never)]
    fn distant_register(&mut self, value: Value, index: usize, ty: Type) -> Reg {
        if self.values.held[value].ids[0] == 0 {
            let regs = self.in_prologue(|kernel| kernel.make(value));
            self.values.held[value].ids = ids_of(&regs);
        }
        self.reach((value, Form::Whole, index), Reg { id: self.values.held[value].ids[index], ty })
    }

    /// The one register that holds a value of up to four lanes.
    pub(super) fn scalar(&mut self, value: Value) -> Reg {
        self.register(value, 0, self.code.register_type(self.func.ty(value)))
    }

    /// The offset that was defined for a value, as it can be used here.
    pub(super) fn defined_offset(&mut self, value: Value) -> Offset {
        let offset = self.values.offsets[value];
        Offset { index: offset.index.map(|index| self.reach((value, Form::Offset, 0), index)), ..offset }
    }

    fn reach(&mut self, part: Part, reg: Reg) -> Reg {
        let Some(home) = self.values.held[part.0].home else { return reg };
        let Written { scope, end } = self.values.blocks[home];
        if scope.zip(self.values.region).is_none_or(|(scope, here)| self.plan.tree.is_descendant(here, scope))
        {
            return reg;
        }
        let variable = *self.values.kept.entry(part).or_insert_with(|| {
            let variable = self.code.variable(reg.ty);
            self.code.write_at(end, variable, reg);
            variable
        });
        self.code.read(variable)
    }

    /// A value that no block defines.
    fn make(&mut self, value: Value) -> Regs {
        let ty = self.func.ty(value);
        if ty == Type::PTR
            && let Some((memory, offset)) = self.plan.pointers.home(value)
        {
            return Regs::from_slice(&[self.address_in(memory, offset)]);
        }
        let bits = match self.func.def(value) {
            ValueDef::Param(block) if block == self.func.entry() => return self.scalar_parameter(value),
            ValueDef::Const(bits) => bits,
            // Unlike `OpUndef`, zero cannot turn a lane that is not used into undefined behaviour.
            ValueDef::Undef => 0,
            _ => unreachable!("{value} of `{}` is used before it is written", self.func.name),
        };
        let mut regs = Regs::new();
        chunks(self.code.register_type(ty)).for_each(|chunk| regs.push(self.code.constant(chunk, bits)));
        regs
    }
}

fn ids_of(regs: &[Reg]) -> [Id; 4] {
    std::array::from_fn(|index| regs.get(index).map_or(0, |reg| reg.id))
}
