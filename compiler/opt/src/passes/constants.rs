//! Sparse conditional constant propagation, after Wegman and Zadeck, "Constant Propagation with
//! Conditional Branches".
//!
//! Every value starts as unreached, and every edge as untaken, until shown otherwise. So constants are
//! found through branches and around loops in one pass. [`kc_ir::eval`] does the arithmetic.

use kc_ir::{
    Block, Datum, Effects, EntityRef, Function, Inst, Opcode, SecondaryMap, Type, Value, ValueDef, eval,
};
use smallvec::SmallVec;

use crate::edit::blocks::{retain_params, take_edge};
use crate::manager::Unit;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unreached,
    /// These bits in every lane.
    Splat(u64),
    /// An index into [`Solver::vectors`].
    Lanes(u32),
    Varying,
}

#[derive(Clone, Copy)]
enum Use {
    Operand(Block, Inst),
    /// On an edge that is taken, to this parameter.
    Passed(Value),
}

const END: u32 = u32::MAX;

struct Solver<'f> {
    func: &'f Function,
    states: Vec<State>,
    vectors: Vec<Datum>,
    /// The reached uses of each value that may still change: a list that goes on within `uses`.
    first_use: Vec<u32>,
    uses: Vec<(Use, u32)>,
    /// For each reached block, where its edges start in `taken`.
    first_edge: SecondaryMap<Block, Option<u32>>,
    taken: Vec<bool>,
    new_blocks: Vec<Block>,
    changed_values: Vec<Value>,
}

pub fn run(unit: &mut Unit<'_>) -> bool {
    let func = &mut *unit.func;
    let mut solver = Solver::new(func);
    solver.solve();
    let Solver { states, vectors, .. } = solver;
    let mut changed = false;
    let mut literals = Vec::new();
    let mut settle = |func: &mut Function, value: Value| {
        let constant = match states[value.index()] {
            State::Splat(bits) => func.constant(func.ty(value), bits),
            State::Lanes(index) if func.as_datum(value).is_none() => {
                let lanes = lane_constants(func, &vectors[index as usize]);
                let literal = func.make_inst(Opcode::Vector, func.ty(value), 0, &lanes);
                literals.push(literal);
                func.result(literal).expect("a vector is a value")
            }
            _ => return false,
        };
        func.replace(value, constant);
        changed = true;
        true
    };
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        for index in 0..func.blocks[block].params.len() {
            settle(func, func.blocks[block].params[index]);
        }
        let mut insts = std::mem::take(&mut func.blocks[block].insts);
        insts.retain(|&inst| !func.result(inst).is_some_and(|result| settle(func, result)));
        func.blocks[block].insts = insts;
    }
    if changed {
        let entry = func.entry();
        func.blocks[entry].insts.splice(0..0, literals);
        retain_params(func, |func, param| func.resolve(param) == param);
        func.apply_replacements();
    }
    if fold_branches(func) {
        unit.graph_changed();
        return true;
    }
    changed
}

/// One scalar constant for each lane.
pub(super) fn lane_constants(func: &mut Function, datum: &Datum) -> SmallVec<[Value; 4]> {
    datum.lanes().iter().map(|&bits| func.constant(datum.ty().lane(), bits)).collect()
}

/// Turns each branch or switch on a constant into a jump, and says whether there was one.
pub(super) fn fold_branches(func: &mut Function) -> bool {
    let mut changed = false;
    for position in 0..func.layout.len() {
        let block = func.layout[position];
        if let Some(last) = func.terminator(block).filter(|&last| !func.edges(last).is_empty())
            && let Some(bits) = func.args(last).first().and_then(|&selector| func.as_const(selector))
        {
            take_edge(func, block, chosen_edge(func, last, bits));
            changed = true;
        }
    }
    changed
}

fn chosen_edge(func: &Function, terminator: Inst, selector: u64) -> usize {
    if func.insts[terminator].op == Opcode::Branch {
        return usize::from(selector == 0);
    }
    let cases = &func.args(terminator)[1..];
    cases.iter().position(|&case| func.as_const(case) == Some(selector)).map_or(0, |at| at + 1)
}

impl<'f> Solver<'f> {
    fn new(func: &'f Function) -> Self {
        let initial = |index| match func.def(Value::new(index)) {
            ValueDef::Const(bits) => State::Splat(bits),
            ValueDef::Result(_) => State::Unreached,
            ValueDef::Param(block) if block != func.entry() => State::Unreached,
            _ => State::Varying,
        };
        Solver {
            func,
            states: (0..func.value_count()).map(initial).collect(),
            vectors: Vec::new(),
            first_use: vec![END; func.value_count()],
            uses: Vec::with_capacity(func.value_count()),
            first_edge: kc_ir::filled_map(func.blocks.len()),
            taken: Vec::with_capacity(2 * func.layout.len()),
            new_blocks: Vec::new(),
            changed_values: Vec::new(),
        }
    }

    fn add_use(&mut self, value: Value, user: Use) {
        if self.states[value.index()] != State::Varying && self.func.as_const(value).is_none() {
            let next = std::mem::replace(&mut self.first_use[value.index()], self.uses.len() as u32);
            self.uses.push((user, next));
        }
    }

    fn reach(&mut self, block: Block) {
        if self.first_edge[block].is_none() {
            self.first_edge[block] = Some(self.taken.len() as u32);
            self.taken.extend(self.func.out_edges(block).iter().map(|_| false));
            self.new_blocks.push(block);
        }
    }

    fn solve(&mut self) {
        let func = self.func;
        self.reach(func.entry());
        loop {
            if let Some(value) = self.changed_values.pop() {
                let mut at = self.first_use[value.index()];
                while let Some(&(user, next)) = self.uses.get(at as usize) {
                    match user {
                        Use::Operand(block, inst) => self.visit(block, inst),
                        Use::Passed(param) => self.merge(param, self.states[value.index()]),
                    }
                    at = next;
                }
            } else if let Some(block) = self.new_blocks.pop() {
                for &inst in &func.blocks[block].insts {
                    func.args(inst).iter().for_each(|&arg| self.add_use(arg, Use::Operand(block, inst)));
                    self.visit(block, inst);
                }
            } else {
                return;
            }
        }
    }

    fn merge(&mut self, value: Value, incoming: State) {
        let merged = match (self.states[value.index()], incoming) {
            (State::Varying, _) | (_, State::Unreached) => return,
            (old, new) if old == new => return,
            (State::Lanes(old), State::Lanes(new))
                if self.vectors[old as usize] == self.vectors[new as usize] =>
            {
                return;
            }
            (State::Unreached, new) => new,
            _ => State::Varying,
        };
        self.states[value.index()] = merged;
        if self.first_use[value.index()] != END {
            self.changed_values.push(value);
        }
    }

    fn visit(&mut self, block: Block, inst: Inst) {
        let func = self.func;
        if let Some(result) = func.result(inst) {
            if self.states[result.index()] != State::Varying {
                let state = self.evaluate(inst);
                self.merge(result, state);
            }
        } else if !func.edges(inst).is_empty() {
            match func.args(inst).first().map_or(State::Varying, |selector| self.states[selector.index()]) {
                State::Unreached => {}
                State::Splat(bits) => self.take(block, chosen_edge(func, inst, bits)),
                _ => (0..func.edges(inst).len()).for_each(|index| self.take(block, index)),
            }
        }
    }

    fn take(&mut self, block: Block, index: usize) {
        let first = self.first_edge[block].expect("the block was reached");
        if std::mem::replace(&mut self.taken[first as usize + index], true) {
            return;
        }
        let edge = &self.func.out_edges(block)[index];
        for (&param, &arg) in self.func.blocks[edge.target].params.iter().zip(&edge.args) {
            self.add_use(arg, Use::Passed(param));
            self.merge(param, self.states[arg.index()]);
        }
        self.reach(edge.target);
    }

    fn evaluate(&mut self, inst: Inst) -> State {
        let (data, args) = (&self.func.insts[inst], self.func.args(inst));
        let state = |value: Value| self.states[value.index()];
        if data.op == Opcode::Select {
            match state(args[0]) {
                State::Splat(bits) => return state(args[if bits != 0 { 1 } else { 2 }]),
                State::Unreached => return State::Unreached,
                _ => {}
            }
        }
        if data.op.effects().contains(Effects::READS) || args.iter().any(|&arg| state(arg) == State::Varying)
        {
            return State::Varying;
        }
        let datum = |&arg: &Value| match state(arg) {
            State::Splat(bits) => Some(Datum::splat(self.func.ty(arg), bits)),
            State::Lanes(index) => Some(self.vectors[index as usize]),
            _ => None,
        };
        let Some(operands) = args.iter().map(datum).collect::<Option<SmallVec<[Datum; 3]>>>() else {
            return State::Unreached;
        };
        match evaluate(data.op, data.ty, data.imm, &operands) {
            None => State::Varying,
            Some(result) => result.as_splat().map_or_else(
                || {
                    self.vectors.push(result);
                    State::Lanes(self.vectors.len() as u32 - 1)
                },
                State::Splat,
            ),
        }
    }
}

/// [`eval`], where its answer can be written as a constant: null is the only such pointer.
pub(super) fn evaluate(op: Opcode, ty: Type, imm: u32, operands: &[Datum]) -> Option<Datum> {
    // `eval` does not have these to 4 ULP.
    if matches!(op, Opcode::Tgamma | Opcode::Lgamma) && ty.lane() == Type::F64 {
        return None;
    }
    eval(op, ty, imm, operands).filter(|result| ty.lane() != Type::PTR || result.as_splat() == Some(0))
}
