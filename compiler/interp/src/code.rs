//! A function, laid out for running: steps in one array that work on numbered registers.
//!
//! Each lane of each value has a register, so a lane-wise operation on vectors is one step for each
//! lane. Blocks are in reverse postorder with each loop's together, which lets the scheduler of a
//! grid tell which of two threads is behind.

use std::ops::Range;

use kc_ir::{
    Block, Cfg, Dominators, Edge, EntitySet, Flags, FuncId, Function, Inst, Loops, Opcode, Rule, Scalar,
    SecondaryMap, Slot, Symbol, Value, ValueDef,
};

/// A register's number within its frame.
pub(crate) type Register = u32;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Lane {
        op: Opcode,
        to: Scalar,
        from: Scalar,
        result: Register,
        args: [Register; 3],
    },
    /// A scalar load that is not volatile.
    Load {
        bytes: u8,
        result: Register,
        address: Register,
    },
    /// A scalar store that is not volatile.
    Store {
        bytes: u8,
        address: Register,
        value: Register,
    },
    Jump {
        path: u32,
    },
    /// The other path is the next.
    Branch {
        condition: Register,
        path: u32,
    },
    /// The path is the default; the cases are a range of [`Code::cases`].
    Switch {
        selector: Register,
        path: u32,
        cases: [u32; 2],
    },
    /// Anything else, which is read from the IR.
    Other,
}

/// An edge.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    pub from: Block,
    pub to: Block,
    /// The steps of the block that it leads to.
    pub steps: Range<u32>,
    /// The range of [`Code::moves`] that passes its arguments.
    pub moves: Range<u32>,
    /// If it goes back to a loop's header: the end of the loop's steps.
    pub loop_end: Option<u32>,
}

pub(crate) struct Code<'m> {
    pub id: FuncId,
    pub func: &'m Function,
    pub steps: Vec<Step>,
    /// The instruction that each step is part of.
    pub insts: Vec<Inst>,
    pub paths: Vec<Path>,
    /// `(to, from)`, to be done in order.
    pub moves: Vec<(Register, Register)>,
    /// `(bits, path)`, sorted within each switch.
    pub cases: Vec<(u64, u32)>,
    /// A new frame's registers, with the constants in place. The parameters come first.
    pub frame: Vec<u64>,
    /// The slots in use, each with the register of its address.
    pub slots: Vec<(Slot, Register)>,
    /// The number of steps in the entry block.
    pub entry_steps: u32,
    registers: SecondaryMap<Value, Option<Register>>,
}

impl<'m> Code<'m> {
    pub fn new(id: FuncId, func: &'m Function, address_of: impl Fn(Symbol) -> u64) -> Self {
        let (steps, insts, paths, moves, cases, frame, slots, registers) = Default::default();
        let mut code =
            Code { id, func, steps, insts, paths, moves, cases, frame, slots, entry_steps: 0, registers };
        let cfg = Cfg::new(func);
        let loops = Loops::new(&cfg, &Dominators::new(&cfg));
        for &block in loops.order() {
            let data = &func.blocks[block];
            let used = data.insts.iter().flat_map(|&inst| func.uses(inst).chain(func.result(inst)));
            for value in data.params.iter().copied().chain(used) {
                code.assign(value, &address_of);
            }
        }
        let mut ranges = SecondaryMap::with_default(0..0);
        let mut overwritten = EntitySet::new();
        for &block in loops.order() {
            let start = code.steps.len() as u32;
            for &inst in &func.blocks[block].insts {
                code.translate(inst);
                code.insts.resize(code.steps.len(), inst);
            }
            for edge in func.out_edges(block) {
                code.add_path(block, edge, &mut overwritten);
            }
            ranges[block] = start..code.steps.len() as u32;
        }
        for path in &mut code.paths {
            let closed = loops
                .innermost(path.to)
                .filter(|&id| loops[id].header == path.to && loops.contains(id, path.from));
            path.loop_end = closed.and_then(|id| loops.blocks(id).last()).map(|&last| ranges[last].end);
            path.steps = ranges[path.to].clone();
        }
        code.entry_steps = ranges[func.entry()].end;
        code
    }

    /// The register of a value's first lane.
    pub fn register(&self, value: Value) -> Register {
        self.registers[value].expect("every value in reachable code has a register")
    }

    /// The registers of a value's lanes.
    pub fn lanes(&self, value: Value) -> Range<usize> {
        let first = self.register(value) as usize;
        first..first + usize::from(self.func.ty(value).lanes)
    }

    fn assign(&mut self, value: Value, address_of: impl Fn(Symbol) -> u64) {
        if self.registers[value].is_some() {
            return;
        }
        let register = self.frame.len() as Register;
        self.registers[value] = Some(register);
        let bits = match self.func.def(value) {
            ValueDef::Const(bits) => bits,
            ValueDef::Global(id) => address_of(Symbol::Global(id)),
            ValueDef::Function(id) => address_of(Symbol::Function(id)),
            ValueDef::Slot(slot) => {
                self.slots.push((slot, register));
                0
            }
            ValueDef::Undef | ValueDef::Result(_) | ValueDef::Param(_) | ValueDef::Alias(_) => 0,
        };
        self.frame.resize(self.lanes(value).end, bits);
    }

    fn translate(&mut self, inst: Inst) {
        use Opcode::*;
        let (func, data, args) = (self.func, self.func.insts[inst], self.func.args(inst));
        let arg = |index: usize| self.register(args[index]);
        let result = func.result(inst).map_or(0, |result| self.register(result));
        let path = self.paths.len() as u32;
        let is_simple = |ty: kc_ir::Type| !ty.is_vector() && !data.flags.contains(Flags::VOLATILE);
        let step = match data.op {
            Load if is_simple(data.ty) => {
                Step::Load { bytes: data.ty.bytes() as u8, result, address: arg(0) }
            }
            Store if is_simple(func.ty(args[1])) => {
                Step::Store { bytes: func.ty(args[1]).bytes() as u8, address: arg(0), value: arg(1) }
            }
            Jump => Step::Jump { path },
            Branch => Step::Branch { condition: arg(0), path },
            Switch => {
                let (selector, start) = (arg(0), self.cases.len());
                self.cases.extend(args[1..].iter().filter_map(|&case| func.as_const(case)).zip(path + 1..));
                self.cases[start..].sort_unstable();
                Step::Switch { selector, path, cases: [start as u32, self.cases.len() as u32] }
            }
            Select | PtrAdd | PtrToInt | IntToPtr => return self.lane_wise(inst, result),
            Bitcast if func.ty(args[0]).lanes == data.ty.lanes => return self.lane_wise(inst, result),
            op if matches!(op.rule(), Rule::Fixed(..) | Rule::Special) => Step::Other,
            _ => return self.lane_wise(inst, result),
        };
        self.steps.push(step);
    }

    fn lane_wise(&mut self, inst: Inst, result: Register) {
        let (func, data, args) = (self.func, self.func.insts[inst], self.func.args(inst));
        let (op, to, from) = (data.op, data.ty.scalar, func.ty(args[0]).scalar);
        for lane in 0..Register::from(data.ty.lanes) {
            let of = |&arg: &Value| self.register(arg) + if func.ty(arg).is_vector() { lane } else { 0 };
            let args = std::array::from_fn(|index| args.get(index).map_or(result, of));
            self.steps.push(Step::Lane { op, to, from, result: result + lane, args });
        }
    }

    /// Arguments are passed all at once, so one that an earlier move would overwrite is saved first.
    fn add_path(&mut self, from: Block, edge: &Edge, overwritten: &mut EntitySet<Value>) {
        let (start, params) = (self.moves.len() as u32, &self.func.blocks[edge.target].params);
        let mut moves = Vec::new();
        for (&param, &arg) in params.iter().zip(&edge.args).filter(|(param, arg)| param != arg) {
            let mut source = self.lanes(arg);
            if overwritten.contains(arg) {
                let spare = self.frame.len()..self.frame.len() + source.len();
                self.frame.resize(spare.end, 0);
                self.moves.extend(pairs(spare.clone(), source));
                source = spare;
            }
            moves.extend(pairs(self.lanes(param), source));
            overwritten.insert(param);
        }
        params.iter().for_each(|&param| _ = overwritten.remove(param));
        self.moves.extend(moves);
        let moves = start..self.moves.len() as u32;
        self.paths.push(Path { from, to: edge.target, steps: 0..0, moves, loop_end: None });
    }
}

fn pairs(to: Range<usize>, from: Range<usize>) -> impl Iterator<Item = (Register, Register)> {
    to.zip(from).map(|(to, from)| (to as Register, from as Register))
}
