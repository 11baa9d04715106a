//! Loops with a preheader and one latch, and the counters that they step.

use kc_ir::{Block, Builder, Cfg, Copier, EntitySet, Function, Inst, Loop, Loops, Opcode, Value};

use crate::flow::{Values, repeat_while};

/// The two ways into a loop's header.
#[derive(Clone, Copy)]
pub struct Entrances {
    pub header: Block,
    /// Ends with a jump to the header.
    pub preheader: Block,
    /// The source and index of the one back edge.
    pub latch: (Block, usize),
}

/// A header's parameter that changes by a constant in each trip.
#[derive(Clone, Copy)]
pub struct Counter {
    pub value: Value,
    pub first: Value,
    pub step: i64,
}

impl Entrances {
    /// `None` unless the loop has that form.
    pub fn of(func: &Function, cfg: &Cfg, loops: &Loops, id: Loop) -> Option<Entrances> {
        let header = loops[id].header;
        let &[(preheader, _), (latch, edge)] = cfg.predecessors(header) else { return None };
        let enters = !loops.contains(id, preheader) && func.out_edges(preheader).len() == 1;
        (enters && loops.contains(id, latch)).then_some(Entrances {
            header,
            preheader,
            latch: (latch, edge as usize),
        })
    }

    /// What a parameter of the header gets from the preheader, and from the latch.
    pub fn ends(&self, func: &Function, value: Value) -> Option<(Value, Value)> {
        let index = func.blocks[self.header].params.iter().position(|&param| param == value)?;
        let [first, next] =
            [(self.preheader, 0), self.latch].map(|(block, edge)| func.out_edges(block)[edge].args[index]);
        Some((first, next))
    }

    /// `value` as a counter of this loop, if it is one.
    pub fn counter(&self, func: &Function, value: Value) -> Option<Counter> {
        let (first, next) = self.ends(func, value)?;
        let step = match func.operation(next)? {
            (Opcode::Add, &[same, step] | &[step, same]) if same == value => func.as_signed(step)?,
            (Opcode::Sub, &[same, step]) if same == value => func.as_signed(step)?.wrapping_neg(),
            _ => return None,
        };
        Some(Counter { value, first, step })
    }
}

/// A loop of a header and one more block, which counts up by one while `counter < bound`.
pub struct Straight<'a> {
    pub func: &'a Function,
    pub entrances: Entrances,
    body: Block,
    pub counter: Counter,
    pub bound: Value,
    /// The comparison, signed or not.
    less: Opcode,
}

impl<'a> Straight<'a> {
    /// `None` unless the loop has that form.
    pub fn of(func: &'a Function, cfg: &Cfg, loops: &Loops, id: Loop) -> Option<Self> {
        let (&[header, body], entrances) = (loops.blocks(id), Entrances::of(func, cfg, loops, id)?) else {
            return None;
        };
        let test = func.terminator(header).filter(|&test| func.insts[test].op == Opcode::Branch)?;
        let (less @ (Opcode::SLt | Opcode::ULt), &[counter, bound]) = func.operation(func.args(test)[0])?
        else {
            return None;
        };
        let defines_bound = |block: Block| {
            let data = &func.blocks[block];
            data.params.contains(&bound)
                || func.def_inst(bound).is_some_and(|inst| data.insts.contains(&inst))
        };
        let counter = entrances.counter(func, counter).filter(|counter| counter.step == 1)?;
        let is_straight = func.edges(test)[0] == body.into() && func.out_edges(body).len() == 1;
        (is_straight && !defines_bound(header) && !defines_bound(body)).then_some(Straight {
            func,
            entrances,
            body,
            counter,
            bound,
            less,
        })
    }

    fn insts_of(&self, block: Block) -> &'a [Inst] {
        self.func.blocks[block].insts.split_last().map_or(&[], |(_, rest)| rest)
    }

    /// The instructions of one trip, without the terminators.
    pub fn insts(&self) -> impl Iterator<Item = Inst> + Clone + 'a {
        self.insts_of(self.entrances.header).iter().chain(self.insts_of(self.body)).copied()
    }

    /// Whether it compares its counter as a signed number.
    pub fn is_signed(&self) -> bool {
        self.less == Opcode::SLt
    }

    /// The values that it defines.
    pub fn defined(&self) -> EntitySet<Value> {
        let results = self.insts().filter_map(|inst| self.func.result(inst));
        let mut defined = EntitySet::new();
        defined.extend(self.func.blocks[self.entrances.header].params.iter().copied().chain(results));
        defined
    }

    /// What a trip passes to the next.
    pub fn next_state(&self) -> &'a [Value] {
        &self.func.out_edges(self.body)[0].args
    }

    /// The counter's place in the loop's state.
    pub fn counter_index(&self) -> usize {
        self.func.blocks[self.entrances.header]
            .params
            .iter()
            .take_while(|&&param| param != self.counter.value)
            .count()
    }

    /// Unhooks the loop from its preheader in `func`, a copy of the function that it was found in.
    /// Gives a builder there, the loop's first state, and its number of trips. The caller must jump to
    /// the header again.
    pub fn interpose<'f>(&self, func: &'f mut Function) -> (Builder<'f>, Values, Value) {
        let (preheader, first) = (self.entrances.preheader, self.counter.first);
        let state = func.out_edges(preheader)[0].args.clone();
        func.blocks[preheader].insts.pop();
        let mut b = Builder::at(func, preheader);
        let (runs, distance) =
            (b.op(self.less, &[first, self.bound]), b.op(Opcode::Sub, &[self.bound, first]));
        let none = b.int(b.func.ty(first), 0);
        let trips = b.select(runs, distance, none);
        (b, state, trips)
    }

    /// The counter's value after those of the trips that make whole batches of `batch`, a power of two.
    pub fn end_of_batches(&self, b: &mut Builder<'_>, trips: Value, batch: u32) -> Value {
        let whole = b.op_imm(Opcode::And, trips, -i64::from(batch));
        b.op(Opcode::Add, &[self.counter.first, whole])
    }

    /// Builds a loop that runs `batch` until the counter reaches `end`. More values may follow the loop's own state.
    pub fn batches(
        &self,
        b: &mut Builder<'_>,
        state: &[Value],
        end: Value,
        batch: impl FnOnce(&mut Builder<'_>, &[Value]) -> Values,
    ) -> Values {
        repeat_while(b, state, |b, state| b.op(self.less, &[state[self.counter_index()], end]), batch)
    }

    /// Copies one trip from `state`, and gives the next. `visit` sees each copy's result, and may put
    /// another value in its place.
    pub fn trip(
        &self,
        b: &mut Builder<'_>,
        state: &[Value],
        visit: impl FnMut(&mut Builder<'_>, Inst, Value) -> Value,
    ) -> Values {
        self.trip_without(&[], b, state, visit)
    }

    /// The same, but for some instructions that have no result.
    pub fn trip_without(
        &self,
        left_out: &[Inst],
        b: &mut Builder<'_>,
        state: &[Value],
        mut visit: impl FnMut(&mut Builder<'_>, Inst, Value) -> Value,
    ) -> Values {
        let (func, mut state) = (self.func, Values::from(state));
        let mut copier = Copier::new(func);
        let blocks = [self.entrances.header, self.body];
        let uses =
            blocks.iter().flat_map(|&block| &func.blocks[block].insts).flat_map(|&inst| func.uses(inst));
        copier.values.extend(uses.map(|value| (value, value)));
        for block in blocks {
            copier.values.extend(func.blocks[block].params.iter().copied().zip(state));
            for &inst in self.insts_of(block).iter().filter(|inst| !left_out.contains(inst)) {
                let copy = copier.inst(b, inst);
                if let Some((old, new)) = func.result(inst).zip(b.func.result(copy)) {
                    copier.values.insert(old, visit(b, inst, new));
                }
            }
            state = func.out_edges(block)[0].args.iter().map(|arg| copier.values[arg]).collect();
        }
        state
    }
}
