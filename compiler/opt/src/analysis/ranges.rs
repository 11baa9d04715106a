//! Constant bounds on integers, and on each pointer's offset from its root.
//!
//! One walk down the dominator tree. A branch narrows its operands for the blocks that it guards, and
//! a counter that its loop's test keeps from wrapping never passes its start in the other direction.

use kc_ir::{Block, Function, Inst, Opcode, SecondaryMap, Type, Value, ValueDef};
use smallvec::{SmallVec, smallvec};

use super::flow::{Flow, edge_args, edge_condition};

/// The most threads along one axis of a group.
const GROUP_SIZE_LIMIT: i128 = 1024;
/// How many parts of one condition are looked at.
const CONDITION_LIMIT: usize = 16;
/// How deep an expression is evaluated afresh.
const FRESH_DEPTH: u32 = 8;

/// The signed numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    pub fn new(low: i128, high: i128) -> Range {
        Range { low, high }
    }

    fn of_type(ty: Type) -> Range {
        let half = 1 << ty.bits().saturating_sub(1);
        Range::new(-half, half - 1)
    }

    fn spanning(corners: [i128; 4]) -> Range {
        let [a, b, c, d] = corners;
        Range::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    fn is_natural(self) -> bool {
        self.low >= 0
    }

    pub fn contains(self, number: i128) -> bool {
        (self.low..=self.high).contains(&number)
    }

    /// The numbers in both, unless there are none.
    fn intersection(self, other: Range) -> Option<Range> {
        Some(Range::new(self.low.max(other.low), self.high.min(other.high)))
            .filter(|both| both.low <= both.high)
    }

    pub fn union(self, other: Range) -> Range {
        Range::new(self.low.min(other.low), self.high.max(other.high))
    }
}

/// A range for each value, which holds wherever the value is available.
#[derive(Default)]
pub struct Ranges {
    known: SecondaryMap<Value, Option<Range>>,
    /// The groups of a grid along each axis, if they are known.
    groups: Option<[u32; 3]>,
}

impl Ranges {
    pub fn new(func: &Function, flow: &Flow) -> Ranges {
        Ranges::default().walk(func, flow, |_, _| {})
    }

    /// What is known of one launch, before the walk.
    pub fn seeded(params: impl Iterator<Item = (Value, Range)>, groups: [u32; 3]) -> Ranges {
        Ranges { known: params.map(|(param, range)| (param, Some(range))).collect(), groups: Some(groups) }
    }

    /// Finds the ranges. `visit` sees each instruction, with what the branches that lead to it add to them.
    pub fn walk(mut self, func: &Function, flow: &Flow, mut visit: impl FnMut(&Ranges, Inst)) -> Ranges {
        let (cfg, dominators) = (flow.cfg(func), flow.dominators(func));
        self.known.resize(func.value_count());
        let mut narrowed: Vec<(Block, Value, Range)> = Vec::new();
        for &block in dominators.preorder() {
            while let Some((_, value, before)) = narrowed.pop_if(|it| !dominators.dominates(it.0, block)) {
                self.known[value] = Some(before);
            }
            if let &[edge] = cfg.predecessors(block)
                && let Some((condition, holds)) = edge_condition(func, edge)
            {
                self.assume(func, condition, holds, |value, before| narrowed.push((block, value, before)));
            }
            if let Some((counter, range)) = self.counter(func, flow, block) {
                self.known[counter] = Some(range);
            }
            for &inst in &func.blocks[block].insts {
                visit(&self, inst);
                if let Some(result) = func.result(inst) {
                    self.known[result] = self.of_result(func, inst, |arg| self.of(func, arg));
                }
            }
        }
        for (_, value, before) in narrowed.into_iter().rev() {
            self.known[value] = Some(before);
        }
        self
    }

    /// Whether some range of a value, here in the walk, passes a test. A value is often computed before
    /// the branch that bounds its operands, so it is evaluated afresh if need be.
    pub fn shows(&self, func: &Function, value: Value, test: impl Fn(Range) -> bool) -> bool {
        test(self.of(func, value)) || test(self.afresh(func, value, FRESH_DEPTH))
    }

    fn afresh(&self, func: &Function, value: Value, depth: u32) -> Range {
        let before = self.of(func, value);
        let inst = func.def_inst(value).filter(|_| depth > 0 && before.low != before.high);
        let now = inst.and_then(|inst| self.of_result(func, inst, |arg| self.afresh(func, arg, depth - 1)));
        now.and_then(|now| now.intersection(before)).unwrap_or(before)
    }

    /// The range of every lane of an integer, or of the offset of a pointer into a slot or a global.
    pub fn of(&self, func: &Function, value: Value) -> Range {
        match func.def(value) {
            ValueDef::Const(bits) => {
                let number = func.ty(value).sign_extend(bits).into();
                Range::new(number, number)
            }
            ValueDef::Slot(_) | ValueDef::Global(_) => Range::new(0, 0),
            _ => self.known[value].unwrap_or(Range::of_type(func.ty(value))),
        }
    }

    fn of_result(&self, func: &Function, inst: Inst, range_of: impl Fn(Value) -> Range) -> Option<Range> {
        use Opcode::*;
        let (data, args) = (&func.insts[inst], func.args(inst));
        if !data.ty.is_int() && data.ty != Type::PTR {
            return None;
        }
        let whole = Range::of_type(data.ty);
        let operand = |index| args.get(index).map_or(whole, |&arg| range_of(arg));
        let groups = || self.groups.map(|groups| i128::from(groups[data.imm as usize]));
        let (a, b, width) = (operand(0), operand(1), i128::from(data.ty.bits()));
        let is_count = b.low == b.high && (0..width).contains(&b.low);
        let range = match data.op {
            Add | PtrAdd => Range::new(a.low + b.low, a.high + b.high),
            Sub => Range::new(a.low - b.high, a.high - b.low),
            Mul => Range::spanning([a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]),
            Shl if is_count => Range::new(a.low << b.low, a.high << b.low),
            AShr | LShr if is_count && (data.op == AShr || a.is_natural()) => {
                Range::new(a.low >> b.low, a.high >> b.low)
            }
            LShr if is_count => Range::new(0, ((1 << width) - 1) >> b.low),
            SDiv | UDiv if b.low > 0 && a.is_natural() => Range::new(a.low / b.high, a.high / b.low),
            SDiv if b.low > 0 => {
                Range::spanning([a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high])
            }
            SRem if b.low > 0 && !a.is_natural() => Range::new(1 - b.high, b.high - 1),
            SRem | URem if b.is_natural() && (data.op == URem || a.is_natural()) => Range::new(0, b.high - 1),
            UMin if a.is_natural() && b.is_natural() => Range::new(a.low.min(b.low), a.high.min(b.high)),
            And | UMin => Range::new(0, [a, b].iter().filter(|it| it.is_natural()).map(|it| it.high).min()?),
            Or | Xor if a.is_natural() && b.is_natural() => {
                Range::new(0, (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1)
            }
            SMin => Range::new(a.low.min(b.low), a.high.min(b.high)),
            SMax => Range::new(a.low.max(b.low), a.high.max(b.high)),
            Select => b.union(operand(2)),
            ZExt if !a.is_natural() => Range::new(0, (1 << func.ty(args[0]).bits()) - 1),
            SExt | ZExt | Narrow | Splat => a,
            Abs => Range::new(0, a.high.max(-a.low)),
            PopCount | Clz | Ctz => Range::new(0, width),
            ThreadIndex => Range::new(0, GROUP_SIZE_LIMIT - 1),
            GroupSize => Range::new(1, GROUP_SIZE_LIMIT),
            GroupIndex => Range::new(0, groups().map_or(whole.high, |count| count - 1)),
            GroupCount => groups().map_or(Range::new(1, whole.high), |count| Range::new(count, count)),
            _ => return None,
        };
        (range.low <= range.high && whole.contains(range.low) && whole.contains(range.high)).then_some(range)
    }

    /// Narrows the values that a condition compares, and tells `changed` what each range was before.
    fn assume(
        &mut self,
        func: &Function,
        condition: Value,
        holds: bool,
        mut changed: impl FnMut(Value, Range),
    ) {
        use Opcode::*;
        let mut parts: SmallVec<[_; 4]> = smallvec![(condition, holds)];
        for _ in 0..CONDITION_LIMIT {
            let Some((condition, holds)) = parts.pop() else { break };
            match (func.operation(condition), holds) {
                (Some((Not, &[inner])), _) => parts.push((inner, !holds)),
                (Some((And, &[a, b])), true) | (Some((Or, &[a, b])), false) => {
                    parts.extend([(a, holds), (b, holds)]);
                }
                (Some((op, &[a, b])), _) if func.ty(a).is_int() => {
                    let before = [a, b].map(|value| self.of(func, value));
                    let Some(narrowed) = compared(op, holds, before) else { continue };
                    for ((value, before), range) in [a, b].into_iter().zip(before).zip(narrowed) {
                        if let Some(both) = before.intersection(range) {
                            changed(value, self.of(func, value));
                            self.known[value] = Some(both);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// The parameter that a top-tested loop with this header counts with, and its range.
    fn counter(&self, func: &Function, flow: &Flow, header: Block) -> Option<(Value, Range)> {
        let (cfg, dominators) = (flow.cfg(func), flow.dominators(func));
        let &[entry, back] = cfg.predecessors(header) else { return None };
        let (condition, _) = edge_condition(func, (header, 0))?;
        let body = func.out_edges(header)[0].target;
        if cfg.predecessors(body).len() != 1 || !dominators.dominates(body, back.0) {
            return None;
        }
        let (op @ (Opcode::SLt | Opcode::SLe | Opcode::ULt), &[less, greater]) = func.operation(condition)?
        else {
            return None;
        };
        let gap = i128::from(op != Opcode::SLe);
        func.blocks[header].params.iter().enumerate().find_map(|(index, &param)| {
            let step = match func.operation(edge_args(func, back)[index])? {
                (Opcode::Add, &[from, step] | &[step, from]) if from == param => step,
                _ => return None,
            };
            // A step that the loop itself computes has no range yet, and so may have either sign.
            let step = self.of(func, step);
            let start = self.of(func, edge_args(func, entry)[index]);
            let last = match op {
                Opcode::ULt if !self.of(func, greater).is_natural() => return None,
                _ if param == less && step.low > 0 => self.of(func, greater).high - gap + step.high,
                Opcode::SLt | Opcode::SLe if param == greater && step.high < 0 => {
                    self.of(func, less).low + gap + step.low
                }
                _ => return None,
            };
            let range = start.union(Range::new(last, last));
            Range::of_type(func.ty(param)).contains(last).then_some((param, range))
        })
    }
}

/// Bounds on the two operands of a comparison, given theirs and its result.
fn compared(op: Opcode, holds: bool, [a, b]: [Range; 2]) -> Option<[Range; 2]> {
    use Opcode::*;
    let without = |range: Range, other: Range| {
        let is = |end| i128::from(other == Range::new(end, end));
        Range::new(range.low + is(range.low), range.high - is(range.high))
    };
    let ([below, above], gap) =
        (if holds { [a, b] } else { [b, a] }, i128::from(matches!(op, SLt | ULt) == holds));
    let [below, above] = match op {
        Eq | Ne if (op == Eq) == holds => return Some([b, a]),
        Eq | Ne => return Some([without(a, b), without(b, a)]),
        ULt | ULe if above.is_natural() => {
            [Range::new(0, above.high - gap), Range::new(below.low.max(0) + gap, above.high)]
        }
        SLt | SLe => [Range::new(below.low, above.high - gap), Range::new(below.low + gap, above.high)],
        _ => return None,
    };
    Some(if holds { [below, above] } else { [above, below] })
}
