//! Widens the instructions that touch memory or can stop a run. A masked lane must have no effect.

use kc_ir::{Inst, Opcode, SlotData, Type, Value};

use super::Packing;
use super::expand::{Expander, Form};
use crate::flow::Values;

impl Expander<'_> {
    /// Widens one such instruction, and gives its result as one vector or lane by lane.
    pub fn access(&mut self, inst: Inst) -> Values {
        let (data, args) = (self.source.insts[inst], self.source.args(inst));
        let moved = match data.op {
            Opcode::Load => data.ty,
            Opcode::Store => self.source.ty(args[1]),
            _ => return self.each_lane(inst),
        };
        let is_wanted_apart =
            self.source.result(inst).is_some_and(|result| self.form(result) == Form::Copies);
        if !self.packs(moved) || is_wanted_apart || self.form(args[0]) != Form::First(moved.bytes().into()) {
            return self.each_lane(inst);
        }
        let Some(mask) = self.mask else {
            return self.adjacent(inst);
        };
        let mut held = self.in_form(mask, self.form(mask));
        held.iter_mut().for_each(|lanes| *lanes = self.b.op(Opcode::Not, &[*lanes]));
        let some_idle = self.any_of(&held);
        let whole = moved.with_lanes(self.lanes.count);
        let gathered = |this: &mut Self| match &this.each_lane(inst)[..] {
            [] => Values::new(),
            lanes => [this.b.value(Opcode::Vector, whole, 0, lanes)][..].into(),
        };
        self.choose(some_idle, gathered, |this| this.adjacent(inst))
    }

    /// One load or store for all the lanes.
    fn adjacent(&mut self, inst: Inst) -> Values {
        let args = self.source.args(inst);
        let mut operands = vec![self.lane(args[0], 0)];
        operands.extend(args.get(1).map(|&value| self.vector(value)));
        self.like(inst, self.lanes.count, &operands).into_iter().collect()
    }

    fn each_lane(&mut self, inst: Inst) -> Values {
        (0..self.lanes.count).filter_map(|lane| self.one_lane(inst, lane)).collect()
    }

    fn one_lane(&mut self, inst: Inst, lane: u8) -> Option<Value> {
        let data = self.source.insts[inst];
        let mut args = self.lane_args(inst, lane);
        let Some(active) = self.mask.map(|mask| self.lane(mask, lane)) else {
            return self.like(inst, 1, &args);
        };
        match data.op {
            Opcode::Check => {
                let idle = self.b.op(Opcode::Not, &[active]);
                args[0] = self.b.op(Opcode::Or, &[args[0], idle]);
            }
            // On a CPU, a branch for each would often be mispredicted.
            Opcode::Load | Opcode::Store if self.lanes.packing == Packing::All => {
                let scratch = self.scratch();
                args[0] = self.b.select(active, args[0], scratch);
            }
            _ => {
                let done = |this: &mut Self| this.like(inst, 1, &args).into_iter().collect();
                let skipped = |this: &mut Self| {
                    (data.ty != Type::VOID).then(|| this.b.int(data.ty, 0)).into_iter().collect()
                };
                return self.choose(active, done, skipped).pop();
            }
        }
        self.like(inst, 1, &args)
    }

    fn scratch(&mut self) -> Value {
        let widest = Type::I64.with_lanes(16).bytes().into();
        *self
            .scratch
            .get_or_insert_with(|| self.b.func.add_slot(SlotData { size: widest, align: 16, name: None }))
    }

    fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Values,
        otherwise: impl FnOnce(&mut Self) -> Values,
    ) -> Values {
        let fork = crate::flow::Fork::open(&mut self.b, condition);
        let values = then(self);
        let fork = fork.otherwise(&mut self.b, &values);
        let values = otherwise(self);
        fork.close(&mut self.b, &values)
    }
}
