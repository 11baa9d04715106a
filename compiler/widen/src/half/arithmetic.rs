//! Rewrites `f32` operations as `f16` ones, and checks them for overflow.
//!
//! Testing every result would cost more than halves save. But an infinity or a NaN survives sums and
//! products, so only the last value of such a run is tested. When that is not finite, a cold path
//! repeats each step in `f32`, to tell an overflow from an infinity that C would have had too.

use kc_ir::EntityRef;
use kc_ir::{Builder, Cfg, EntitySet, Function, Inst, Module, Opcode, Rule, SecondaryMap, Site, Type, Value};

use super::storage::Arrays;
use crate::flow::{Values, only_if};
use crate::lanes::is_finite;

/// The most steps that wait for one test.
const LONGEST_RUN: usize = 32;

/// One `f16` operation whose result has not been tested.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step(Inst);

struct Narrower<'a> {
    module: &'a mut Module,
    wide: &'a EntitySet<Value>,
    arrays: &'a Arrays,
    checks: bool,
    /// The values that are used where an infinity might vanish, or in another block.
    tested: EntitySet<Value>,
    /// The `f16` that each rewritten value stands for.
    halves: SecondaryMap<Value, Option<Value>>,
    /// The untested steps that led to each.
    runs: SecondaryMap<Value, Vec<Step>>,
    /// The `f32` conversion of each, for the users that stay as they were.
    widened: Vec<(Value, Value)>,
}

/// Rewrites all that is not `wide`, and the accesses to `arrays`.
pub fn narrow(
    func: &mut Function,
    module: &mut Module,
    wide: &EntitySet<Value>,
    arrays: &Arrays,
    checks: bool,
) {
    let (tested, cfg) = (tested_values(func, wide), Cfg::new(&*func));
    let (halves, runs, widened) = Default::default();
    let mut narrower = Narrower { module, wide, arrays, checks, tested, halves, runs, widened };
    let params: SecondaryMap<_, _> =
        cfg.order().iter().map(|&block| (block, func.blocks[block].params.clone())).collect();
    for &block in cfg.order() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let merge = func.blocks[block].merge.take();
        let is_header =
            cfg.predecessors(block).iter().any(|&(from, _)| cfg.position(from) >= cfg.position(block));
        let b = &mut Builder::at(func, block);
        if block != b.func.entry() {
            for param in std::mem::take(&mut b.func.blocks[block].params) {
                if narrower.is_narrow(b.func, param) {
                    let half = b.func.add_param(block, Type::F16);
                    narrower.define(b, param, half);
                } else {
                    b.func.blocks[block].params.push(param);
                }
            }
        }
        for inst in insts {
            b.span = b.func.spans[inst];
            narrower.edges(b, inst, &params);
            narrower.inst(b, inst);
        }
        b.func.blocks[if is_header { block } else { b.block }].merge = merge;
    }
    narrower.widened.into_iter().for_each(|(old, new)| func.replace(old, new));
    func.apply_replacements();
}

/// Whether the result is not finite whenever this operand is not.
fn propagates(op: Opcode, operand: usize) -> bool {
    use Opcode::*;
    matches!((op, operand), (FAdd | FSub | FMul | Fma | FNeg | FAbs | Sqrt, _) | (FDiv, 0))
}

fn tested_values(func: &Function, wide: &EntitySet<Value>) -> EntitySet<Value> {
    let (homes, mut tested) = (func.inst_blocks(), EntitySet::new());
    for (block, inst) in func.all_insts() {
        let stays_wide = func.result(inst).is_some_and(|result| wide.contains(result));
        for (operand, value) in func.uses(inst).enumerate() {
            let is_local = func.def_inst(value).is_some_and(|def| homes[def] == Some(block));
            if stays_wide || !is_local || !propagates(func.insts[inst].op, operand) {
                tested.insert(value);
            }
        }
    }
    tested
}

impl Narrower<'_> {
    fn is_narrow(&self, func: &Function, value: Value) -> bool {
        func.ty(value) == Type::F32 && !self.wide.contains(value)
    }

    fn define(&mut self, b: &mut Builder<'_>, old: Value, half: Value) {
        self.halves[old] = Some(half);
        self.widened.push((old, b.convert(Opcode::FConvert, Type::F32, half)));
    }

    /// A value as `f16`.
    fn half(&mut self, b: &mut Builder<'_>, value: Value) -> Value {
        self.halves[value].unwrap_or_else(|| {
            let half = b.convert(Opcode::FConvert, Type::F16, value);
            if self.checks && b.func.def(value) != kc_ir::ValueDef::Undef {
                let fits = fits(b, half, value);
                self.check(b, fits);
            }
            half
        })
    }

    fn check(&mut self, b: &mut Builder<'_>, fits: Value) {
        let (site, zero) = (self.module.sites.push(Site::HalfOverflow(b.span)), b.int(Type::I64, 0));
        b.effect(Opcode::Check, site.index() as u32, &[fits, zero, zero]);
    }

    fn edges(&mut self, b: &mut Builder<'_>, inst: Inst, params: &SecondaryMap<kc_ir::Block, Values>) {
        for (index, edge) in b.func.edges(inst).to_vec().into_iter().enumerate() {
            for (at, (&param, arg)) in params[edge.target].iter().zip(edge.args).enumerate() {
                if self.is_narrow(b.func, param) {
                    b.func.edges_mut(inst)[index].args[at] = self.half(b, arg);
                }
            }
        }
    }

    fn inst(&mut self, b: &mut Builder<'_>, inst: Inst) {
        let (data, args, result) = (b.func.insts[inst], Values::from(b.func.args(inst)), b.func.result(inst));
        let narrow_result = result.filter(|&result| self.is_narrow(b.func, result));
        match (data.op, data.op.rule(), narrow_result) {
            (Opcode::Load, _, Some(result)) if self.arrays.contain(b.func, args[0]) => {
                let half = b.value(Opcode::Load, Type::F16, data.imm / 2, &args);
                set_flags(b, half, inst);
                self.define(b, result, half);
            }
            (Opcode::Store, ..) if self.arrays.contain(b.func, args[0]) => {
                b.func.args_mut(inst)[1] = self.half(b, args[1]);
                b.func.insts[inst].imm /= 2;
                b.push(inst);
            }
            // An array that stays `f32` holds what one of halves would, so that every device agrees.
            (Opcode::Store, ..)
                if b.func.ty(args[1]) == Type::F32 && !self.arrays.is_private(b.func, args[0]) =>
            {
                let half = self.half(b, args[1]);
                b.func.args_mut(inst)[1] = b.convert(Opcode::FConvert, Type::F32, half);
                b.push(inst);
            }
            (Opcode::Select, _, Some(result)) => {
                let [then, otherwise] = [args[1], args[2]].map(|arm| self.half(b, arm));
                let half = b.select(args[0], then, otherwise);
                self.define(b, result, half);
            }
            (op, Rule::Float(_), Some(result)) => {
                let operands: Values = args.iter().map(|&arg| self.half(b, arg)).collect();
                let half = b.op(op, &operands);
                set_flags(b, half, inst);
                self.define(b, result, half);
                self.watch(b, result, half, &args);
            }
            (_, Rule::FloatCompare, _)
                if args.iter().all(|&arg| self.halves[arg].is_some() || is_exact(b.func, arg)) =>
            {
                let operands: Values = args.iter().map(|&arg| self.half(b, arg)).collect();
                b.func.set_args(inst, &operands);
                b.push(inst);
            }
            _ => b.push(inst),
        }
    }

    /// Adds an operation to the run that its operands end, and tests the run if it can wait no longer.
    fn watch(&mut self, b: &mut Builder<'_>, result: Value, half: Value, operands: &[Value]) {
        let Some(inst) = b.func.def_inst(half).filter(|_| self.checks) else { return };
        let mut run: Vec<Step> = operands.iter().flat_map(|&operand| &self.runs[operand]).copied().collect();
        if can_overflow(b.func.insts[inst].op) {
            run.push(Step(inst));
        }
        run.sort_unstable();
        run.dedup();
        if run.is_empty() || (!self.tested.contains(result) && run.len() < LONGEST_RUN) {
            self.runs[result] = run;
            return;
        }
        let is_finite = is_finite(b, half);
        let is_suspect = b.op(Opcode::Not, &[is_finite]);
        only_if(b, is_suspect, |b| {
            // Products are made afresh, so that the usual path need not keep one that it has fused.
            let (mut redone, mut all_fit) = (Vec::<(Value, Value)>::new(), b.bool(true));
            for Step(step) in run {
                let mut operands = Values::from(b.func.args(step));
                for operand in &mut operands {
                    let half =
                        redone.iter().find(|(old, _)| old == operand).map_or(*operand, |&(_, new)| new);
                    *operand = b.convert(Opcode::FConvert, Type::F32, half);
                }
                let exact = b.op(b.func.insts[step].op, &operands);
                let Some(old) = b.func.result(step) else { continue };
                let is_product = old != half && b.func.insts[step].op == Opcode::FMul;
                let new = if is_product { b.convert(Opcode::FConvert, Type::F16, exact) } else { old };
                redone.push((old, new));
                let fits = fits(b, new, exact);
                all_fit = b.op(Opcode::And, &[all_fit, fits]);
            }
            self.check(b, all_fit);
        });
    }
}

/// Whether an operation can give a larger finite number than any half, from halves.
fn can_overflow(op: Opcode) -> bool {
    use Opcode::*;
    matches!(op, FAdd | FSub | FMul | FDiv | Fma | NextAfter | Scalb | Hypot | Pow | Tan | Tgamma | Lgamma)
        || matches!(op, Exp | Exp2 | Exp10 | Expm1 | Sinh | Cosh)
}

/// Whether a value is an `f32` constant that `f16` holds exactly.
fn is_exact(func: &Function, value: Value) -> bool {
    let number =
        func.as_const(value).filter(|_| func.ty(value) == Type::F32).map(|bits| Type::F32.float_value(bits));
    number.is_some_and(|number| Type::F16.float_value(Type::F16.float_bits(number)) == number)
}

/// False if `half` is infinite though `exact` is finite.
fn fits(b: &mut Builder<'_>, half: Value, exact: Value) -> Value {
    let (is_kept, is_finite) = (is_finite(b, half), is_finite(b, exact));
    let is_special = b.op(Opcode::Not, &[is_finite]);
    b.op(Opcode::Or, &[is_kept, is_special])
}

fn set_flags(b: &mut Builder<'_>, value: Value, like: Inst) {
    if let Some(inst) = b.func.def_inst(value) {
        b.func.insts[inst].flags = b.func.insts[like].flags;
    }
}
