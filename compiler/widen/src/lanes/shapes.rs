//! Uniformity analysis: how each value differs between lanes.
//!
//! Shapes only rise, from unknown through strided to varying, so sweeping reaches a fixed point.

use kc_ir::{Block, Cfg, Effects, EntitySet, Function, Inst, Opcode, SecondaryMap, Value, ValueDef};

use super::regions::{Region, Regions};
use super::{Assumes, Lanes, assume};

/// How a value differs between lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// It is undefined, or not reached yet, so any shape will do.
    #[default]
    Unknown,
    /// Each lane holds this much more than the one before, wrapping.
    Strided(i64),
    /// In no known way.
    Varying,
}

impl Shape {
    /// The same in every lane.
    pub const UNIFORM: Shape = Shape::Strided(0);

    /// The step between lanes, unless it varies.
    pub fn stride(self) -> Option<i64> {
        match self {
            Shape::Unknown => Some(0),
            Shape::Strided(stride) => Some(stride),
            Shape::Varying => None,
        }
    }

    /// Whether one value serves every lane.
    pub fn is_uniform(self) -> bool {
        self.stride() == Some(0)
    }

    fn join(self, other: Shape) -> Shape {
        match (self, other) {
            (Shape::Unknown, shape) | (shape, Shape::Unknown) => shape,
            _ if self == other => self,
            _ => Shape::Varying,
        }
    }
}

/// The shape of every value of a function.
pub struct Shapes {
    shapes: SecondaryMap<Value, Shape>,
    /// The values that can be computed, with no effect, from the parameters that do not vary.
    predictable: EntitySet<Value>,
    /// The values whose shape rests on the precondition.
    assumed: EntitySet<Value>,
    /// The conditions of checks.
    checked: EntitySet<Value>,
    regions: Option<Regions>,
    lanes: Lanes,
}

impl Shapes {
    /// `None` if lanes part ways in code that cannot be straightened.
    pub(super) fn new(func: &Function, params: &[Shape], lanes: Lanes) -> Option<Shapes> {
        let mut shapes = Shapes {
            shapes: SecondaryMap::with_capacity(func.value_count()),
            predictable: EntitySet::new(),
            assumed: EntitySet::new(),
            checked: EntitySet::new(),
            regions: None,
            lanes,
        };
        for (&param, &shape) in func.param_values().iter().zip(params) {
            shapes.shapes[param] = shape;
            if shape != Shape::Varying {
                shapes.predictable.insert(param);
            }
        }
        let checks = func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::Check);
        let conditions = checks.map(|(_, check)| func.args(check)[0]);
        shapes.checked.extend(conditions.filter(|&condition| func.def_inst(condition).is_some()));
        let cfg = Cfg::new(func);
        while shapes.sweep(func, &cfg)? {}
        Some(shapes)
    }

    /// The shape of a value.
    pub fn of(&self, func: &Function, value: Value) -> Shape {
        match func.def(value) {
            ValueDef::Result(_) | ValueDef::Param(_) | ValueDef::Undef => self.shapes[value],
            _ => Shape::UNIFORM,
        }
    }

    /// Whether lanes may take different paths.
    pub fn diverges(&self) -> bool {
        self.regions.is_some()
    }

    pub(super) fn regions(&self) -> &[Region] {
        self.regions.as_ref().map_or(&[], Regions::outermost)
    }

    pub(super) fn is_assumed(&self, value: Value) -> bool {
        self.assumed.contains(value)
    }

    /// Whether this is the condition of a check, which the precondition requires to be true.
    pub(super) fn is_assured(&self, value: Value) -> bool {
        self.lanes.assumes == Assumes::Checks
            && self.checked.contains(value)
            && self.predictable.contains(value)
            && self.shapes[value].is_uniform()
    }

    fn may_assume(&self, value: Value) -> bool {
        match self.lanes.assumes {
            Assumes::Nothing => false,
            Assumes::Shapes => !self.checked.contains(value),
            Assumes::Checks => true,
        }
    }

    fn is_predictable(&self, func: &Function, value: Value) -> bool {
        func.as_const(value).is_some() || self.predictable.contains(value)
    }

    fn raise(&mut self, value: Value, shape: Shape) -> bool {
        let joined = self.shapes[value].join(shape);
        std::mem::replace(&mut self.shapes[value], joined) != joined
    }

    /// Whether a block that was passed must be visited again.
    fn sweep(&mut self, func: &Function, cfg: &Cfg) -> Option<bool> {
        let mut again = false;
        for &block in cfg.order() {
            for &inst in &func.blocks[block].insts {
                if let Some(result) = func.result(inst) {
                    let shape = self.infer(func, inst, result);
                    self.raise(result, shape);
                }
            }
            for edge in func.out_edges(block) {
                let backward = cfg.position(edge.target) <= cfg.position(block);
                for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    again |= self.raise(param, self.of(func, arg)) && backward;
                }
            }
            if func.out_edges(block).len() > 1
                && !self.of(func, func.args(func.terminator(block)?)[0]).is_uniform()
            {
                again |= self.diverge(func, cfg, block)?;
            }
        }
        Some(again)
    }

    /// Lanes part ways after `block`, so they may meet again with different values.
    fn diverge(&mut self, func: &Function, cfg: &Cfg, block: Block) -> Option<bool> {
        if self.regions.is_none() {
            self.regions = Some(Regions::new(func, cfg)?);
        }
        let joins = self.regions.as_mut()?.cover(func, cfg, block)?;
        let params = joins.iter().flat_map(|&join| &func.blocks[join].params);
        Some(params.fold(false, |changed, &param| self.raise(param, Shape::Varying) | changed))
    }

    fn infer(&mut self, func: &Function, inst: Inst, result: Value) -> Shape {
        let (data, args) = (func.insts[inst], func.args(inst));
        if data.op == Opcode::AnyLane && !func.ty(args[0]).is_vector() {
            return Shape::UNIFORM;
        }
        if data.effects().contains(Effects::WRITES) {
            return Shape::Varying;
        }
        let predictable = !data.effects().contains(Effects::READS)
            && !data.ty.is_vector()
            && args.iter().all(|&arg| self.is_predictable(func, arg));
        if predictable {
            self.predictable.insert(result);
        }
        if args.iter().all(|&arg| self.of(func, arg).is_uniform()) {
            return Shape::UNIFORM;
        }
        let stride = self.exact_stride(func, inst).or_else(|| {
            let stride = (predictable && self.may_assume(result))
                .then(|| assume::likely_stride(func, self, inst, self.lanes.count))??;
            self.assumed.insert(result);
            Some(stride)
        });
        stride.map_or(Shape::Varying, |stride| Shape::Strided(data.ty.sign_extend(stride as u64)))
    }

    /// The stride of an instruction's result, where arithmetic alone gives it.
    fn exact_stride(&self, func: &Function, inst: Inst) -> Option<i64> {
        let (data, args) = (func.insts[inst], func.args(inst));
        let stride = |index: usize| self.of(func, args[index]).stride();
        let scaled = |index: usize| Some(stride(index)?.wrapping_mul(func.as_signed(args[1 - index])?));
        match data.op {
            _ if data.ty.is_vector() => None,
            Opcode::Add | Opcode::PtrAdd => Some(stride(0)?.wrapping_add(stride(1)?)),
            Opcode::Sub => Some(stride(0)?.wrapping_sub(stride(1)?)),
            Opcode::Mul => scaled(0).or_else(|| scaled(1)),
            Opcode::Shl => Some(stride(0)? << (func.as_const(args[1])? % u64::from(data.ty.bits()))),
            Opcode::Not => Some(stride(0)?.wrapping_neg()),
            Opcode::Narrow | Opcode::PtrToInt => stride(0),
            Opcode::SExt | Opcode::ZExt if func.def(args[0]) == ValueDef::Param(func.entry()) => stride(0),
            Opcode::Select if stride(0)? == 0 => self.of(func, args[1]).join(self.of(func, args[2])).stride(),
            _ => None,
        }
    }
}
