//! Builds structured control flow, and the few arithmetic idioms that every kernel needs.

use kc_ir::{Block, Builder, Cfg, Copier, Edge, Function, Inst, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::accumulators::{carrier, from_bits, to_bits};

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// The types of some values.
pub fn types_of(func: &Function, values: &[Value]) -> Vec<Type> {
    values.iter().map(|&value| func.ty(value)).collect()
}

/// The unsigned numbers `from`, `from + step`, … below `to`.
#[derive(Clone, Copy)]
pub struct Steps {
    pub from: Value,
    pub to: Value,
    pub step: Value,
}

/// Runs `body` for each step, threading `state` through it.
pub fn repeat(
    b: &mut Builder<'_>,
    steps: Steps,
    state: &[Value],
    body: impl FnOnce(&mut Builder<'_>, Value, &[Value]) -> Values,
) -> Values {
    let more = |b: &mut Builder<'_>, state: &[Value]| b.op(Opcode::ULt, &[state[0], steps.to]);
    let last = repeat_while(b, &[&[steps.from], state].concat(), more, |b, state| {
        let mut next = body(b, state[0], &state[1..]);
        next.insert(0, b.op(Opcode::Add, &[state[0], steps.step]));
        next
    });
    last[1..].into()
}

/// Runs `body` while `more` holds of the state that it threads, and gives the last state.
pub fn repeat_while(
    b: &mut Builder<'_>,
    state: &[Value],
    more: impl FnOnce(&mut Builder<'_>, &[Value]) -> Value,
    body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Values,
) -> Values {
    let header = b.add_block(&types_of(b.func, state));
    let (inside, after) = (b.add_block(&[]), b.add_block(&[]));
    b.func.blocks[header].merge = Some(after);
    b.jump(header, state);
    let state = b.func.blocks[header].params.clone();
    b.block = header;
    let more = more(b, &state);
    b.branch(more, inside, after);
    b.block = inside;
    let next = body(b, &state);
    b.jump(header, &next);
    b.block = after;
    state
}

/// An `if` whose arms are being built: open it, build one arm, turn to the other, and close it.
pub struct Fork {
    header: Block,
    /// Where building goes next: the second arm, and later the join.
    next: Block,
}

impl Fork {
    /// Starts the arm that runs if the condition holds.
    pub fn open(b: &mut Builder<'_>, condition: Value) -> Fork {
        let (header, taken, next) = (b.block, b.add_block(&[]), b.add_block(&[]));
        b.branch(condition, taken, next);
        b.block = taken;
        Fork { header, next }
    }

    /// Ends the first arm with its values, and starts the second.
    pub fn otherwise(self, b: &mut Builder<'_>, values: &[Value]) -> Fork {
        let join = b.add_block(&types_of(b.func, values));
        b.func.blocks[self.header].merge = Some(join);
        b.jump(join, values);
        b.block = self.next;
        Fork { next: join, ..self }
    }

    /// Ends the second arm with its values, and gives those of the arm that ran.
    pub fn close(self, b: &mut Builder<'_>, values: &[Value]) -> Values {
        b.jump(self.next, values);
        b.block = self.next;
        b.func.blocks[self.next].params.clone()
    }
}

/// Gives the values of `then`, which runs only if the condition holds, or else `otherwise`.
pub fn when(
    b: &mut Builder<'_>,
    condition: Value,
    otherwise: &[Value],
    then: impl FnOnce(&mut Builder<'_>) -> Values,
) -> Values {
    let fork = Fork::open(b, condition);
    let values = then(b);
    fork.otherwise(b, &values).close(b, otherwise)
}

/// Runs `then` if the condition holds.
pub fn only_if(b: &mut Builder<'_>, condition: Value, then: impl FnOnce(&mut Builder<'_>)) {
    let fork = Fork::open(b, condition);
    then(b);
    fork.otherwise(b, &[]).close(b, &[]);
}

/// The address of element `index`, an unsigned number, of an array.
pub fn element(b: &mut Builder<'_>, array: Value, index: Value, element_bytes: u32) -> Value {
    let index = b.resize(index, Type::I64, false);
    let offset = b.op_imm(Opcode::Mul, index, element_bytes.into());
    b.op(Opcode::PtrAdd, &[array, offset])
}

/// Takes each instruction that `matches` out of its block, and lets `rewrite` build in its place.
/// That may add blocks; the rest of the old block follows wherever it leaves the builder.
pub fn rewrite_insts(
    func: &mut Function,
    matches: impl Fn(&Function, Inst) -> bool,
    mut rewrite: impl FnMut(&mut Builder<'_>, Inst),
) {
    for block in func.layout.clone() {
        if !func.blocks[block].insts.iter().any(|&inst| matches(func, inst)) {
            continue;
        }
        func.blocks[block].merge = None;
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut b = Builder::at(func, block);
        for inst in insts {
            if matches(b.func, inst) {
                b.span = b.func.spans[inst];
                rewrite(&mut b, inst);
            } else {
                b.push(inst);
            }
        }
    }
    func.apply_replacements();
}

/// Turns each `check` into a branch. If it fails, a `report` follows, and then `exit`.
pub fn divert_checks(func: &mut Function, exit: &Edge) {
    let is_check = |func: &Function, inst| func.insts[inst].op == Opcode::Check;
    rewrite_insts(func, is_check, |b, check| {
        let args = Values::from(b.func.args(check));
        let (passed, failed) = (b.add_block(&[]), b.add_block(&[]));
        b.branch(args[0], passed, failed);
        b.block = failed;
        b.effect(Opcode::Report, b.func.insts[check].imm, &args[1..]);
        b.jump(exit.target, &exit.args);
        b.block = passed;
    });
}

/// Does here what a call of `callee` would, and gives what it returns. Its parameters are the
/// arguments themselves, so that what is known of those still shows.
pub fn call(b: &mut Builder<'_>, callee: &Function, args: &[Value]) -> Values {
    let site = b.block;
    let results = b.inline(callee, args);
    if let [edge] = b.func.out_edges_mut(site) {
        let (entry, args) = (edge.target, std::mem::take(&mut edge.args));
        for (param, arg) in std::mem::take(&mut b.func.blocks[entry].params).into_iter().zip(args) {
            b.func.replace(param, arg);
        }
        b.func.apply_replacements();
    }
    results
}

/// The low and the high lanes of a vector that has an even number.
pub fn halves_of(b: &mut Builder<'_>, vector: Value) -> [Value; 2] {
    let half = b.func.ty(vector).with_lanes(b.func.ty(vector).lanes / 2);
    [0, half.lanes].map(|first| {
        if !half.is_vector() {
            return b.value(Opcode::Extract, half, first.into(), &[vector]);
        }
        let picks = (first..first + half.lanes).map(|lane| b.int(Type::I32, lane.into()));
        let args: Values = [vector; 2].into_iter().chain(picks).collect();
        b.value(Opcode::Swizzle, half, 0, &args)
    })
}

/// The value of the invocation whose place in the subgroup differs from this one's in these bits.
pub fn exchange(b: &mut Builder<'_>, value: Value, bits: i64) -> Value {
    let (ty, lane) = (b.func.ty(value), b.value(Opcode::SubgroupLane, Type::I32, 0, &[]));
    let operands = [to_bits(b, value), b.op_imm(Opcode::Xor, lane, bits)];
    let other = b.value(Opcode::SubgroupShuffle, carrier(ty), 0, &operands);
    from_bits(b, other, ty)
}

/// Copies, in a function of the same parameters, of the values that those alone give.
pub struct Predictable<'s> {
    source: &'s Function,
    copier: Copier<'s>,
}

impl<'s> Predictable<'s> {
    /// Copies them all. What is not needed is dead code.
    pub fn copy(source: &'s Function, b: &mut Builder<'_>) -> Self {
        let mut known = Predictable { source, copier: Copier::new(source) };
        known
            .copier
            .values
            .extend(source.param_values().iter().copied().zip(b.func.param_values().iter().copied()));
        for &inst in Cfg::new(source).order().iter().flat_map(|&block| &source.blocks[block].insts) {
            if source.insts[inst].op.is_pure() && source.args(inst).iter().all(|&arg| known.has(arg)) {
                known.copier.inst(b, inst);
            }
        }
        known
    }

    fn has(&self, value: Value) -> bool {
        self.copier.values.contains_key(&value) || self.source.as_const(value).is_some()
    }

    /// The copy of a value, if it has one.
    pub fn value(&mut self, b: &mut Builder<'_>, value: Value) -> Option<Value> {
        self.has(value).then(|| self.copier.value(b.func, value))
    }
}
