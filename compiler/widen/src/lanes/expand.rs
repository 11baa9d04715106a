//! Writes the widened function, from one whose branches every lane takes alike.

use kc_ir::{
    Block, Builder, Cfg, Edge, Effects, EntitySet, Flags, Function, Inst, Opcode, Rule, SecondaryMap, Type,
    Value, ValueDef,
};

use super::masks::Guards;
use super::{Lanes, Packing, Shapes, assume, finite};
use crate::flow::Values;

/// How a value is held.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As its first lane, and this stride.
    First(i64),
    /// As one vector.
    Vector,
    /// As one value for each lane.
    Copies,
}

/// The state of one expansion.
pub struct Expander<'a> {
    pub source: &'a Function,
    pub b: Builder<'a>,
    pub lanes: Lanes,
    /// The mask, a value of the source, that the current block runs under.
    pub mask: Option<Value>,
    /// Where masked lanes load and store, so that they need no branch.
    pub scratch: Option<Value>,
    shapes: &'a Shapes,
    guards: &'a Guards,
    /// The values that are better computed lane by lane, since they end up in addresses.
    scalar: EntitySet<Value>,
    values: SecondaryMap<Value, Values>,
    blocks: SecondaryMap<Block, Option<Block>>,
}

/// Widens `source`.
pub fn expand(source: &Function, shapes: &Shapes, guards: &Guards, lanes: Lanes) -> Function {
    let cfg = Cfg::new(source);
    let mut wide = source.declaration();
    let entry = wide.add_block();
    let mut expander = Expander {
        source,
        b: Builder::at(&mut wide, entry),
        lanes,
        mask: None,
        scratch: None,
        shapes,
        guards,
        scalar: if lanes.packing == Packing::All { address_parts(source, &cfg) } else { EntitySet::new() },
        values: SecondaryMap::with_capacity(source.value_count()),
        blocks: SecondaryMap::new(),
    };
    for &block in cfg.order() {
        let copy = if block == source.entry() { entry } else { expander.b.add_block(&[]) };
        expander.declare(block, copy);
    }
    for &block in cfg.order() {
        expander.b.block = expander.block(block);
        expander.mask = guards[block].map(|any| source.args(any)[0]);
        source.blocks[block].insts.iter().for_each(|&inst| expander.inst(inst));
    }
    let held: Vec<_> = source
        .restricted
        .iter()
        .map(|&index| expander.values[source.param_values()[index as usize]][0])
        .collect();
    wide.restricted = (0..)
        .zip(wide.param_values())
        .filter(|(_, param)| held.contains(param))
        .map(|(index, _)| index)
        .collect();
    wide.params = crate::flow::types_of(&wide, wide.param_values());
    wide
}

/// The integer arithmetic that leads to addresses and checks.
fn address_parts(source: &Function, cfg: &Cfg) -> EntitySet<Value> {
    let mut parts = EntitySet::new();
    for &inst in cfg.order().iter().rev().flat_map(|&block| source.blocks[block].insts.iter().rev()) {
        let op = source.insts[inst].op;
        let Some(result) = source.result(inst).filter(|_| op != Opcode::PtrAdd) else {
            if matches!(op, Opcode::PtrAdd | Opcode::Check) {
                parts.extend(source.args(inst).iter().copied());
            }
            continue;
        };
        if parts.contains(result) && source.args(inst).iter().all(|&arg| !source.ty(arg).is_float()) {
            parts.extend(source.args(inst).iter().copied());
        } else {
            parts.remove(result);
        }
    }
    parts
}

impl Expander<'_> {
    fn block(&self, block: Block) -> Block {
        self.blocks[block].expect("every reachable block is declared")
    }

    fn declare(&mut self, block: Block, copy: Block) {
        self.blocks[block] = Some(copy);
        self.b.func.blocks[copy].source_loop = self.source.blocks[block].source_loop;
        for &param in &self.source.blocks[block].params {
            let ty = self.source.ty(param);
            let (ty, count) = match self.form(param) {
                Form::First(_) => (ty, 1),
                Form::Vector => (ty.with_lanes(self.lanes.count), 1),
                Form::Copies => (ty, self.lanes.count),
            };
            self.values[param] = (0..count).map(|_| self.b.func.add_param(copy, ty)).collect();
        }
    }

    /// Whether lanes of this type go in a vector.
    pub fn packs(&self, ty: Type) -> bool {
        match self.lanes.packing {
            Packing::None => false,
            Packing::Halves => ty == Type::F16,
            Packing::All => !ty.is_vector() && ty != Type::PTR,
        }
    }

    /// How a value of the source is held.
    pub fn form(&self, value: Value) -> Form {
        let is_argument = || self.source.def(value) == ValueDef::Param(self.source.entry());
        match self.shapes.of(self.source, value).stride() {
            Some(stride) => Form::First(stride),
            None if self.packs(self.source.ty(value)) && (!self.scalar.contains(value) || is_argument()) => {
                Form::Vector
            }
            None => Form::Copies,
        }
    }

    /// One lane of a value of the source.
    pub fn lane(&mut self, value: Value, lane: u8) -> Value {
        let ty = self.source.ty(value);
        let Some(&first) = self.values[value].first() else {
            return self.b.func.intern(ty, self.source.def(value));
        };
        match self.form(value) {
            Form::First(stride) => match stride.wrapping_mul(lane.into()) {
                0 => first,
                bytes if ty == Type::PTR => self.b.offset(first, bytes),
                distance => self.b.op_imm(Opcode::Add, first, distance),
            },
            Form::Vector => self.b.value(Opcode::Extract, ty, lane.into(), &[first]),
            Form::Copies => self.values[value][usize::from(lane)],
        }
    }

    /// Each lane of a value of the source.
    pub fn copies(&mut self, value: Value) -> Values {
        (0..self.lanes.count).map(|lane| self.lane(value, lane)).collect()
    }

    /// A value of the source as a vector.
    pub fn vector(&mut self, value: Value) -> Value {
        let ty = self.source.ty(value).with_lanes(self.lanes.count);
        let Some(&first) = self.values[value].first() else {
            return self.b.func.intern(ty, self.source.def(value));
        };
        match self.form(value) {
            Form::First(0) => self.b.value(Opcode::Splat, ty, 0, &[first]),
            Form::First(stride) => {
                let step = |lane: u8| self.b.int(ty.lane(), stride.wrapping_mul(lane.into()));
                let steps: Values = (0..ty.lanes).map(step).collect();
                let steps = self.b.value(Opcode::Vector, ty, 0, &steps);
                let first = self.b.value(Opcode::Splat, ty, 0, &[first]);
                self.b.op(Opcode::Add, &[first, steps])
            }
            Form::Vector => first,
            Form::Copies => self.b.value(Opcode::Vector, ty, 0, &self.values[value]),
        }
    }

    /// A value of the source in any form.
    pub fn in_form(&mut self, value: Value, form: Form) -> Values {
        match form {
            Form::First(_) => [self.lane(value, 0)][..].into(),
            Form::Vector => [self.vector(value)][..].into(),
            Form::Copies => self.copies(value),
        }
    }

    /// Records what an instruction gave: one value, or one for each lane.
    fn define(&mut self, result: Value, made: Values) {
        let ty = self.source.ty(result);
        self.values[result] = match (self.form(result), &made[..]) {
            (Form::Vector, [_, _, ..]) => {
                [self.b.value(Opcode::Vector, ty.with_lanes(self.lanes.count), 0, &made)][..].into()
            }
            (Form::Copies, &[vector]) => (0..self.lanes.count)
                .map(|lane| self.b.value(Opcode::Extract, ty, lane.into(), &[vector]))
                .collect(),
            _ => made,
        };
    }

    /// The same operation as `inst`, on other operands, in so many lanes.
    pub fn like(&mut self, inst: Inst, lanes: u8, args: &[Value]) -> Option<Value> {
        let data = self.source.insts[inst];
        let ty = if data.ty == Type::VOID { data.ty } else { data.ty.with_lanes(data.ty.lanes * lanes) };
        let copy = self.b.inst(data.op, ty, data.imm, args);
        self.b.func.insts[copy].flags = data.flags;
        self.b.func.result(copy)
    }

    /// One lane of each operand.
    pub fn lane_args(&mut self, inst: Inst, lane: u8) -> Values {
        self.source.args(inst).iter().map(|&arg| self.lane(arg, lane)).collect()
    }

    fn inst(&mut self, inst: Inst) {
        let (source, data) = (self.source, self.source.insts[inst]);
        (self.b.span, self.b.flags) = (source.spans[inst], Flags::empty());
        let (args, result) = (source.args(inst), source.result(inst));
        if data.op.is_terminator() {
            return self.terminator(inst);
        }
        let once = match result {
            Some(result) => matches!(self.form(result), Form::First(_)),
            None => args.iter().all(|&arg| self.form(arg) == Form::First(0)),
        };
        let made = if data.op == Opcode::AnyLane && !source.ty(args[0]).is_vector() {
            [self.any_lane(inst)][..].into()
        } else if data.op == Opcode::Check && self.shapes.is_assured(args[0]) {
            Values::new()
        } else if let Some(operand) =
            result.and_then(|result| assume::chosen_operand(source, self.shapes, result))
        {
            [self.lane(operand, 0)][..].into()
        } else if let Some((core, offset)) = assume::extension(source, self.shapes, inst) {
            let core = self.lane(core, 0);
            let core = self.b.convert(data.op, data.ty, core);
            [self.b.op_imm(Opcode::Add, core, offset)][..].into()
        } else if once {
            let args = self.lane_args(inst, 0);
            self.like(inst, 1, &args).into_iter().collect()
        } else if data.effects().intersects(Effects::READS | Effects::WRITES) {
            self.access(inst)
        } else {
            self.arithmetic(inst)
        };
        if let Some(result) = result {
            self.define(result, made);
        }
    }

    fn any_lane(&mut self, inst: Inst) -> Value {
        let mask = self.source.args(inst)[0];
        let is_packed =
            |&half: &Value| self.lanes.packing == Packing::Halves && self.form(half) == Form::Vector;
        // Only a guard may err on the side of running its block.
        if let Some(half) = finite::culprit(self.source, mask, true).filter(is_packed)
            && self.guards.values().any(|&guard| guard == Some(inst))
        {
            let vector = self.vector(half);
            return finite::may_be_infinite(&mut self.b, vector);
        }
        let held = self.in_form(mask, self.form(mask));
        self.any_of(&held)
    }

    /// Whether some lane of a `bool` is true, in whatever form it is held.
    pub fn any_of(&mut self, held: &[Value]) -> Value {
        if self.b.func.ty(held[0]).is_vector() {
            return self.b.value(Opcode::AnyLane, Type::BOOL, 0, held);
        }
        held[1..].iter().fold(held[0], |any, &lane| self.b.op(Opcode::Or, &[any, lane]))
    }

    fn arithmetic(&mut self, inst: Inst) -> Values {
        let (source, data) = (self.source, self.source.insts[inst]);
        let args = source.args(inst);
        // A masked lane must not divide by its zero.
        let mask = self.mask.filter(|_| data.effects().contains(Effects::MAY_FAIL));
        let mask = mask.filter(|_| self.form(args[1]) != Form::First(0));
        let spare = |this: &mut Self, mask: Value, operands: &mut Values| {
            let one = this.b.int(this.b.func.ty(operands[1]), 1);
            operands[1] = this.b.select(mask, operands[1], one);
        };
        let lanewise = data.op.rule() != Rule::Special || matches!(data.op, Opcode::Select | Opcode::Bitcast);
        let is_vector = source.result(inst).is_some_and(|result| self.form(result) == Form::Vector);
        if is_vector && lanewise && args.iter().all(|&arg| self.packs(source.ty(arg))) {
            let mut operands: Values = args.iter().map(|&arg| self.vector(arg)).collect();
            if let Some(mask) = mask {
                let mask = self.vector(mask);
                spare(self, mask, &mut operands);
            }
            return self.like(inst, self.lanes.count, &operands).into_iter().collect();
        }
        let lanes = 0..self.lanes.count;
        let copy = |lane| {
            let mut operands = self.lane_args(inst, lane);
            if let Some(mask) = mask {
                let mask = self.lane(mask, lane);
                spare(self, mask, &mut operands);
            }
            self.like(inst, 1, &operands)
        };
        lanes.filter_map(copy).collect()
    }

    fn terminator(&mut self, inst: Inst) {
        let (source, op) = (self.source, self.source.insts[inst].op);
        if op == Opcode::Return {
            let form =
                |this: &Self, value| if this.packs(source.ty(value)) { Form::Vector } else { Form::Copies };
            let results: Values =
                source.args(inst).iter().flat_map(|&at| self.in_form(at, form(self, at))).collect();
            self.b.func.returns = crate::flow::types_of(self.b.func, &results);
            self.b.ret(&results);
            return;
        }
        let args = self.lane_args(inst, 0);
        let mut edges = Vec::new();
        for edge in source.edges(inst) {
            let pairs = source.blocks[edge.target].params.iter().zip(&edge.args);
            let args = pairs.flat_map(|(&param, &arg)| self.in_form(arg, self.form(param))).collect();
            edges.push(Edge { target: self.block(edge.target), args });
        }
        self.b.terminate(op, &args, edges);
    }
}
