//! Decides where each need is met, and writes the instructions that meet it.
//!
//! What has been acquired stays on the host until the next launch. So a need moves to the preheader of the
//! outermost loop that launches nothing and outside which its object is known, and needs that fall in one
//! block with no launch between them are merged. A need never moves above a branch in any other way: the
//! sequential version of a nest must cost nothing when it is not taken.

use kc_interface::host::UNBOUNDED;
use kc_ir::{
    Block, Builder, Cfg, Dominators, EntitySet, Function, Inst, Loop, Loops, Opcode, Root, Roots,
    SecondaryMap, Space, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use crate::interval;
use crate::needs::{Context, Length, Need};

/// With more separate ranges of one object than this in one place, the whole object is acquired.
const MAX_RANGES: usize = 16;

/// An access within more loops than this seldom leaves much of its object alone, so its range is not
/// worth the code that would find it.
const MAX_RANGED_DEPTH: u32 = 2;

/// How many additions and loops are followed back from an address in search of its object.
const MAX_STEPS_TO_ANCHOR: usize = 64;

/// A function's control flow, and where its values come from.
pub(crate) struct Flow {
    pub cfg: Cfg,
    pub loops: Loops,
    dominators: Dominators,
    homes: SecondaryMap<Inst, Option<Block>>,
}

impl Flow {
    /// The block that defines a value, unless it is available everywhere.
    fn home(&self, func: &Function, value: Value) -> Option<Block> {
        match func.def(value) {
            ValueDef::Param(block) => Some(block),
            ValueDef::Result(inst) => self.homes[inst],
            _ => None,
        }
    }

    /// Whether a value has been computed by the time that a loop is entered.
    pub fn is_known_before(&self, func: &Function, value: Value, id: Loop) -> bool {
        self.home(func, value).is_none_or(|home| self.dominators.dominates(home, self.preheader(id)))
    }

    fn preheader(&self, id: Loop) -> Block {
        self.dominators.parent(self.loops[id].header).expect("a loop in canonical form has a preheader")
    }

    /// For a parameter of a loop's header: the loop, its first value, and what the back edge passes.
    pub fn recurrence(&self, func: &Function, value: Value) -> Option<(Loop, Value, Value)> {
        let ValueDef::Param(header) = func.def(value) else { return None };
        let id = self.loops.innermost(header).filter(|&id| self.loops[id].header == header)?;
        let index = func.blocks[header].params.iter().position(|&param| param == value)?;
        let passed = |inside: bool| {
            let mut edges = self.cfg.predecessors(header).iter();
            let &(from, edge) = edges.find(|&&(from, _)| self.loops.contains(id, from) == inside)?;
            Some(func.out_edges(from)[edge as usize].args[index])
        };
        Some((id, passed(false)?, passed(true)?))
    }
}

/// Bytes of one object to acquire before an instruction.
#[derive(Clone, Copy)]
struct Request {
    /// A pointer into the object, that is available at that instruction.
    anchor: Value,
    address: Value,
    length: Length,
    writes: bool,
    /// If it was hoisted: the loop that it has left, and the block of its access.
    hoisted: Option<(Loop, Block)>,
}

#[derive(Default)]
struct Plan {
    requests: FxHashMap<Inst, Vec<Request>>,
    /// `wait`, `synchronize` or `leave`.
    pauses: FxHashMap<Inst, Opcode>,
}

pub(crate) fn insert(func: &mut Function, context: &Context<'_>) {
    kc_opt::canonicalize_loops(func);
    let cfg = Cfg::new(func);
    let dominators = Dominators::new(&cfg);
    let flow = Flow { loops: Loops::new(&cfg, &dominators), homes: func.inst_blocks(), cfg, dominators };
    let mut plan = plan(func, &flow, context);
    for &block in flow.cfg.order() {
        let insts = func.blocks[block].insts.clone();
        for stretch in insts.split_inclusive(|&inst| context.calls.launches(context.module, func, inst)) {
            merge(&mut plan, stretch);
        }
        if insts.iter().any(|inst| plan.requests.contains_key(inst) || plan.pauses.contains_key(inst)) {
            rewrite(&mut Builder::at(func, block), &flow, &plan, &insts);
        }
    }
}

fn plan(func: &Function, flow: &Flow, context: &Context<'_>) -> Plan {
    let (loops, roots) = (&flow.loops, Roots::new(func, &flow.cfg));
    let mut launching = EntitySet::new();
    for (block, _) in func.all_insts().filter(|&(_, inst)| context.calls.launches(context.module, func, inst))
    {
        let around = loops.innermost(block).into_iter().flat_map(|id| loops.ancestors(id));
        around.take_while(|&id| launching.insert(id)).for_each(drop);
    }

    let mut plan = Plan::default();
    for (block, inst) in func.all_insts() {
        let around = || loops.innermost(block).into_iter().flat_map(|id| loops.ancestors(id));
        let quiet = || around().take_while(|&id| !launching.contains(id));
        let place =
            |left: Option<Loop>| left.and_then(|id| func.terminator(flow.preheader(id))).unwrap_or(inst);
        for need in context.needs(func, inst) {
            match need {
                Need::Wait => _ = plan.pauses.entry(place(quiet().last())).or_insert(Opcode::Wait),
                Need::Everything => _ = plan.pauses.insert(place(quiet().last()), Opcode::Synchronize),
                Need::Leave => _ = plan.pauses.insert(inst, Opcode::Leave),
                Need::Memory { address, length, writes } => {
                    let root = match roots.of(func, address) {
                        Root::One(root) if is_always_home(func, context, root) => continue,
                        Root::One(root)
                            if flow
                                .home(func, root)
                                .is_none_or(|it| flow.dominators.dominates(it, block)) =>
                        {
                            root
                        }
                        _ => anchor(func, flow, address),
                    };
                    let left = quiet().take_while(|&id| flow.is_known_before(func, root, id)).last();
                    let too_deep = left.zip(around().next()).is_some_and(|(outer, inner)| {
                        loops[inner].depth - loops[outer].depth >= MAX_RANGED_DEPTH
                    });
                    let length = if too_deep { Length::Object } else { length };
                    let request = Request {
                        anchor: root,
                        address,
                        length,
                        writes,
                        hoisted: left.map(|id| (id, block)),
                    };
                    plan.requests.entry(place(left)).or_default().push(request);
                }
            }
        }
    }
    plan
}

fn is_always_home(func: &Function, context: &Context<'_>, root: Value) -> bool {
    matches!(func.def(root), ValueDef::Global(id) if context.module.globals[id].space == Space::Constant)
        || !context.exposure.may_be_on_device(context.id, func, root)
}

/// The earliest pointer that an address certainly shares its object with, when it has no single root.
fn anchor(func: &Function, flow: &Flow, address: Value) -> Value {
    let base = |&pointer: &Value| match func.operation(pointer) {
        Some((Opcode::PtrAdd, args)) => Some(args[0]),
        _ => None,
    };
    let earlier = |pointer: &Value| {
        base(pointer).or_else(|| {
            let (_, first, next) = flow.recurrence(func, *pointer)?;
            let steps_along =
                std::iter::successors(Some(next), base).take(MAX_STEPS_TO_ANCHOR).any(|it| it == *pointer);
            steps_along.then_some(first)
        })
    };
    std::iter::successors(Some(address), earlier).take(MAX_STEPS_TO_ANCHOR).last().unwrap_or(address)
}

/// Merges the requests of a stretch that has no launch before its end.
fn merge(plan: &mut Plan, stretch: &[Inst]) {
    let key = |request: &Request| (request.address, request.length, request.hoisted);
    // Whether each distinct range is written, and for each object its ranges and whether any is written.
    let mut ranges = FxHashMap::<_, bool>::default();
    let mut objects = FxHashMap::<Value, (usize, bool)>::default();
    for request in stretch.iter().filter_map(|inst| plan.requests.get(inst)).flatten() {
        let (count, writes) = objects.entry(request.anchor).or_default();
        *count += if request.length == Length::Object {
            MAX_RANGES + 1
        } else {
            usize::from(!ranges.contains_key(&key(request)))
        };
        *writes |= request.writes;
        *ranges.entry(key(request)).or_default() |= request.writes;
    }
    for inst in stretch {
        let Some(requests) = plan.requests.get_mut(inst) else { continue };
        requests.retain_mut(|request| {
            let writes = match objects.get(&request.anchor) {
                Some(&(count, _)) if count <= MAX_RANGES => ranges.remove(&key(request)),
                _ => {
                    request.length = Length::Object;
                    objects.remove(&request.anchor).map(|(_, writes)| writes)
                }
            };
            writes.map(|writes| request.writes = writes).is_some()
        });
    }
}

fn rewrite(to: &mut Builder<'_>, flow: &Flow, plan: &Plan, insts: &[Inst]) {
    // The terminator stays, since finding a range reads the edge that leaves a preheader.
    let (&terminator, _) = insts.split_last().expect("a block is terminated");
    to.func.blocks[to.block].insts = vec![terminator];
    for &inst in insts {
        to.span = to.func.spans[inst];
        let pause = plan.pauses.get(&inst).copied();
        if pause != Some(Opcode::Synchronize) {
            plan.requests.get(&inst).into_iter().flatten().for_each(|request| acquire(to, flow, request));
        }
        if let Some(pause) = pause {
            let destination = (pause == Opcode::Leave).then(|| destination(to.func, inst));
            to.effect(pause, 0, destination.as_slice());
        }
        if inst != terminator {
            to.push(inst);
        }
    }
}

/// The operand of the `leave` that comes before a call or a return.
fn destination(func: &mut Function, inst: Inst) -> Value {
    let data = func.insts[inst];
    match data.op {
        Opcode::Call => func.intern(Type::PTR, ValueDef::Function(data.entity())),
        Opcode::CallIndirect => func.args(inst)[0],
        _ => func.constant(Type::PTR, 0),
    }
}

fn acquire(to: &mut Builder<'_>, flow: &Flow, request: &Request) {
    let whole = [request.anchor, to.int(Type::I64, -UNBOUNDED), to.int(Type::I64, UNBOUNDED)];
    let bytes = match request.length {
        Length::Fixed(bytes) => Some(to.int(Type::I64, bytes.into())),
        Length::Variable(bytes) => Some(bytes),
        Length::Object => None,
    };
    let [pointer, begin, end] = match (bytes, request.hoisted) {
        (None, _) => whole,
        (Some(bytes), None) => [request.address, to.int(Type::I64, 0), bytes],
        (Some(bytes), Some((left, block))) => {
            match interval::footprint(to, flow, left, block, request.address, bytes) {
                Some((range, holds)) => std::array::from_fn(|at| to.select(holds, range[at], whole[at])),
                None => whole,
            }
        }
    };
    let writes = to.bool(request.writes);
    to.effect(Opcode::Acquire, 0, &[pointer, begin, end, writes]);
}
