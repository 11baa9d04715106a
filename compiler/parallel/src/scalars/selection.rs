//! Reductions that keep the values of one iteration: the least, the greatest, or the last assigned.
//!
//! A *leader* is replaced when a candidate beats it, and its *followers*, such as the position of a
//! minimum, are replaced with it. Recording which iteration did so lets partial results be combined
//! in any order with the ties, signed zeros and NaNs of the sequential loop.

use kc_ir::{Block, Builder, Inst, Opcode, Type, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Fold;
use crate::region::Region;

/// The flag of an iteration that replaced the variables.
const REPLACED: i64 = 1;
/// The flag of one that replaced the leader with a NaN.
pub const SAW_NAN: i64 = 2;

/// When a candidate replaces the leader.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    /// The strict comparison.
    pub less: Opcode,
    /// Whether the least wins, or else the greatest.
    pub least: bool,
    /// Whether the last of equals wins, or else the first.
    pub last_of_equals: bool,
    /// The comparison, if a NaN wins it, as in `m = m < x ? m : x`.
    pub takes_nan: Option<Inst>,
}

/// Variables that take their values from one iteration.
#[derive(Clone, Debug)]
pub struct Selection {
    /// Parameters of the root's header: the leader, then its followers.
    pub variables: Tuple,
    /// Without one, the last assignment wins.
    pub order: Option<Order>,
    /// An added parameter. If an iteration starts it at 0, it ends nonzero just if they were replaced.
    pub flags: Value,
    pub members: Vec<Value>,
    /// Where they are replaced.
    pub sites: Vec<Block>,
}

type Tuple = SmallVec<[Value; 2]>;

/// How one state of the leader arises.
#[derive(Clone, Copy)]
enum Step {
    /// As the loop's own parameter, or where paths join.
    Param,
    Same(Value),
    /// By a choice that does not depend on it.
    Either(Value, [Value; 2]),
    /// From `kept`, or from `candidate` if the condition has the given value.
    Contest {
        kept: Value,
        candidate: Value,
        when: Option<(Value, bool)>,
    },
}

/// A selection that has been recognised.
pub(super) struct Match {
    variables: Tuple,
    order: Option<Order>,
    steps: FxHashMap<Value, Step>,
    members: Vec<Value>,
    sites: Vec<Block>,
}

impl Match {
    pub fn new(region: &Region, leader: Value) -> Option<Match> {
        let func = &region.func;
        let (members, others) = region.users().closure(func, leader, |inst| func.insts[inst].op.is_pure());
        let carried = func.blocks[region.header(region.last_root())].params.iter().copied();
        let followers = carried.filter(|&param| param != leader && members.binary_search(&param).is_ok());
        let variables: Tuple = std::iter::once(leader).chain(followers).collect();
        if !others.is_empty() || variables.iter().any(|&variable| func.ty(variable) == Type::PTR) {
            return None;
        }
        let next =
            variables.iter().map(|&variable| Some(region.carried(variable)?.2)).collect::<Option<_>>()?;
        let mut walk = Walk {
            region,
            explained: variables.iter().copied().collect(),
            found: Match { variables, order: None, steps: FxHashMap::default(), members, sites: Vec::new() },
            pending: vec![(next, region.flow.latch(region.last_root()))],
            seen: FxHashMap::default(),
            assigned: false,
        };
        while let Some((states, block)) = walk.pending.pop() {
            walk.visit(states, block)?;
        }
        let is_whole = walk.found.members.iter().all(|member| walk.explained.contains(member));
        let is_pure_kind = walk.found.order.is_some() != walk.assigned;
        (is_whole && is_pure_kind).then_some(walk.found)
    }

    pub fn leader(&self) -> Value {
        self.variables[0]
    }

    pub fn followers(&self) -> &[Value] {
        &self.variables[1..]
    }

    /// The same as a fold, if it is the extreme of integers alone, where ties do not show.
    pub fn as_fold(&self, region: &Region) -> Option<Fold> {
        let op = match self.order.filter(|_| self.followers().is_empty())? {
            _ if !region.func.ty(self.leader()).is_int() => return None,
            Order { less: Opcode::SLt, least, .. } => [Opcode::SMax, Opcode::SMin][usize::from(least)],
            Order { least, .. } => [Opcode::UMax, Opcode::UMin][usize::from(least)],
        };
        let (members, sites) = (self.members.clone(), self.sites.clone());
        Some(Fold { start: self.leader(), op, logical: false, members, sites })
    }

    /// Adds a variable that runs beside the leader and notes when it is replaced.
    pub fn add_flags(mut self, region: &mut Region) -> Selection {
        let blocks = region.flow.loops.blocks(region.last_root()).to_vec();
        let mut flags: FxHashMap<Value, Value> = FxHashMap::default();
        let [untouched, replaced] = [0, REPLACED].map(|bits| region.func.constant(Type::I32, bits as u64));
        let mut joins = Vec::new();
        for block in blocks {
            let data = region.func.blocks[block].clone();
            let results: Vec<Value> =
                data.insts.iter().filter_map(|&inst| region.func.result(inst)).collect();
            let mut builder = Builder::at(&mut region.func, block);
            for &state in data.params.iter().chain(&results) {
                let of = |value| flags.get(&value).copied().unwrap_or(replaced);
                let flag = match self.steps.get(&state) {
                    Some(&Step::Same(from)) => of(from),
                    Some(&Step::Either(condition, [a, b])) => builder.select(condition, of(a), of(b)),
                    Some(&Step::Contest { kept, candidate, when }) => {
                        self.flag_contest(&mut builder, of(kept), candidate, when)
                    }
                    None if state != self.leader() => continue,
                    Some(Step::Param) | None => {
                        joins.push((block, state));
                        builder.func.add_param(block, Type::I32)
                    }
                };
                flags.insert(state, flag);
            }
        }
        let entry = region.flow.preheader(region.last_root());
        for (_, state) in joins {
            for (from, edge, value) in region.incoming(state).collect::<Vec<_>>() {
                let flag =
                    flags.get(&value).copied().unwrap_or(if from == entry { untouched } else { replaced });
                region.func.out_edges_mut(from)[edge as usize].args.push(flag);
            }
        }
        self.members.extend(flags.values().filter(|&&flag| flag != replaced));
        let Match { variables, order, members, sites, .. } = self;
        Selection { flags: flags[&variables[0]], variables, order, members, sites }
    }

    fn flag_contest(
        &self,
        builder: &mut Builder<'_>,
        kept: Value,
        new: Value,
        when: Option<(Value, bool)>,
    ) -> Value {
        let (condition, wins) = when.expect("a contest that is no fold has a condition");
        let mut bits = builder.int(Type::I32, REPLACED);
        if self.order.is_some_and(|order| order.takes_nan.is_some()) {
            let (is_nan, both) =
                (builder.op(Opcode::FNe, &[new, new]), builder.int(Type::I32, REPLACED | SAW_NAN));
            bits = builder.select(is_nan, both, bits);
        }
        let won = builder.op(Opcode::Or, &[kept, bits]);
        if wins { builder.select(condition, won, kept) } else { builder.select(condition, kept, won) }
    }
}

/// Follows the states of all the variables backwards, in step, from the end of an iteration.
struct Walk<'a> {
    region: &'a Region,
    found: Match,
    /// States to visit, and the block that uses them.
    pending: Vec<(Tuple, Block)>,
    seen: FxHashMap<Value, Tuple>,
    explained: FxHashSet<Value>,
    /// Whether the leader is somewhere assigned without a contest.
    assigned: bool,
}

impl Walk<'_> {
    fn depends(&self, value: Value) -> bool {
        self.found.members.binary_search(&value).is_ok()
    }

    fn visit(&mut self, states: Tuple, user: Block) -> Option<()> {
        let (region, func, state) = (self.region, &self.region.func, states[0]);
        if state == self.found.leader() {
            return (states == self.found.variables).then_some(());
        } else if !self.depends(state) {
            self.assigned = true;
            self.found.sites.push(user);
            return (states.len() == 1).then_some(());
        } else if let Some(before) = self.seen.insert(state, states.clone()) {
            return (before == states).then_some(());
        }
        self.explained.extend(states.iter().copied());
        let block = region.home(state)?;
        let step = match func.operation(state) {
            None => {
                states.iter().all(|&state| func.def(state) == ValueDef::Param(block)).then_some(())?;
                (block != region.header(region.last_root())).then_some(())?;
                for (edge, (from, ..)) in region.incoming(state).enumerate() {
                    let passed = states.iter().map(|&state| Some(region.incoming(state).nth(edge)?.2));
                    self.pending.push((passed.collect::<Option<_>>()?, from));
                }
                Step::Param
            }
            Some((Opcode::Narrow, &[wide])) if func.ty(state) == func.ty(self.found.leader()) => {
                self.pending
                    .push((std::iter::once(wide).chain(states[1..].iter().copied()).collect(), block));
                Step::Same(wide)
            }
            Some((Opcode::Select, &[condition, a, b])) if !self.depends(condition) => {
                for side in [true, false] {
                    self.pending.push((self.arms(&states, condition, side)?, block));
                }
                Step::Either(condition, [a, b])
            }
            Some(_) => self.contest(&states, block)?,
        };
        self.found.steps.insert(state, step);
        Some(())
    }

    /// What each of some selects on one condition gives when that has the value `side`.
    fn arms(&self, selects: &[Value], condition: Value, side: bool) -> Option<Tuple> {
        let arm = |&select: &Value| match self.region.func.operation(select)? {
            (Opcode::Select, &[on, a, b]) if on == condition => Some(if side { a } else { b }),
            _ => None,
        };
        selects.iter().map(arm).collect()
    }

    /// A value without the widening that C applies to a narrow leader, and whether that was signed.
    fn narrow(&mut self, value: Value) -> (Value, Option<bool>) {
        let func = &self.region.func;
        match func.operation(value) {
            Some((op @ (Opcode::SExt | Opcode::ZExt), &[from]))
                if func.ty(from) == func.ty(self.found.leader()) =>
            {
                self.explained.insert(value);
                (from, Some(op == Opcode::SExt))
            }
            _ => (value, None),
        }
    }

    fn contest(&mut self, states: &[Value], block: Block) -> Option<Step> {
        use Opcode::*;
        let func = &self.region.func;
        let (op, args) = func.operation(states[0])?;
        let &[.., first, second] = args else { return None };
        let keeps_first = self.depends(first);
        let [(kept, widened), (candidate, _)] =
            if keeps_first { [first, second] } else { [second, first] }.map(|value| self.narrow(value));
        (!self.depends(candidate) && func.ty(candidate) == func.ty(self.found.leader())).then_some(())?;
        let extreme = match op {
            Select => None,
            SMin | SMax | UMin | UMax => {
                let alike = self.narrow(first).1 == self.narrow(second).1;
                let signed = matches!(op, SMin | SMax);
                (alike && (signed || widened != Some(true))).then_some(())?;
                Some((if signed && widened != Some(false) { SLt } else { ULt }, matches!(op, SMin | UMin)))
            }
            _ => return None,
        };
        let when = match states.get(usize::from(extreme.is_some())).map(|&select| func.operation(select)) {
            Some(Some((Select, &[condition, a, _]))) => Some((condition, !self.depends(a))),
            Some(_) => return None,
            None => None,
        };
        let mut before = Tuple::from_slice(&[kept]);
        let order = match (when, extreme) {
            (Some((condition, wins)), _) => {
                states.iter().all(|&state| self.region.home(state) == Some(block)).then_some(())?;
                self.arms(&states[1..], condition, wins)?
                    .iter()
                    .all(|&new| !self.depends(new))
                    .then_some(())?;
                before.extend(self.arms(&states[1..], condition, !wins)?);
                self.order(condition, wins, [candidate, kept], extreme.is_none())?
            }
            (None, Some((less, least))) => Order { less, least, last_of_equals: false, takes_nan: None },
            (None, None) => return None,
        };
        let kind = |order: Order| (order.less, order.least, order.last_of_equals, order.takes_nan.is_some());
        let agrees = kind(*self.found.order.get_or_insert(order)) == kind(order);
        (agrees && extreme.is_none_or(|extreme| extreme == (order.less, order.least))).then_some(())?;
        self.pending.push((before, block));
        self.found.sites.push(block);
        Some(Step::Contest { kept, candidate, when })
    }

    /// The order in which a candidate wins if `condition` is `wins`. If `masked`, other tests may join in.
    fn order(
        &mut self,
        mut condition: Value,
        mut wins: bool,
        rivals: [Value; 2],
        masked: bool,
    ) -> Option<Order> {
        use Opcode::*;
        let func = &self.region.func;
        let (op, a, b) = loop {
            self.explained.insert(condition);
            match (func.operation(condition)?, wins) {
                ((Not, &[inner]), _) => (condition, wins) = (inner, !wins),
                ((And, &[a, b]), true) | ((Or, &[a, b]), false)
                    if masked && self.depends(a) != self.depends(b) =>
                {
                    condition = if self.depends(a) { a } else { b };
                }
                ((op @ (SLt | SLe | ULt | ULe | FLt | FLe), &[a, b]), _) => break (op, a, b),
                _ => return None,
            }
        };
        let [(a, widened), (b, other)] = [a, b].map(|value| self.narrow(value));
        (widened == other && ([a, b] == rivals || [b, a] == rivals)).then_some(())?;
        let less = match (op, widened) {
            (FLt | FLe, _) => FLt,
            (SLt | SLe, None | Some(true)) => SLt,
            (_, None | Some(false)) => ULt,
            _ => return None,
        };
        let takes_nan = func.def_inst(condition).filter(|_| less == FLt && !wins);
        let last_of_equals = matches!(op, SLe | ULe | FLe) == wins;
        Some(Order { less, least: (a == rivals[0]) == wins, last_of_equals, takes_nan })
    }
}
