//! Carries out a plan: makes its nests, and puts their launches in front of the loops in the host.
//!
//! ```text
//!                         before:  branch guard, launch, fallback
//! before: jump loop   =>  launch:  launch …; jump after
//!                         fallback: jump loop
//! ```

mod accumulators;
mod atomic;
mod body;
pub mod bulk;
mod footprint;
mod host;
mod inputs;
mod launch;
mod layout;
mod portability;
mod worth;

use kc_ir::{
    Block, Builder, Edge, EntityRef, FuncId, Function, Inst, Linkage, Loop, Module, Name, Nest, NestId,
    Opcode, SourceLoopId, Type, Value, ValueDef,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::footprint::Footprint;
use self::host::Host;
use self::launch::Launch;

use self::layout::Layout;
use self::worth::Starvation;
use crate::dependence::Analysis;
use crate::region::Flow;
use crate::schedule::Plan;

/// What a nest makes of one of its loops.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its iterations are dealt out to threads.
    Axis,
    /// Each thread runs it whole.
    Whole,
}

/// Functions and nests that are to join a module, which meanwhile is only read.
pub struct Outlined {
    first_function: usize,
    first_nest: usize,
    functions: Vec<Function>,
    nests: Vec<Nest>,
    /// What became of each loop of the source that lies in a nest.
    pub roles: FxHashMap<SourceLoopId, Role>,
    /// The names of the module that could clash with those of bodies.
    taken: FxHashSet<Name>,
    is_library: bool,
}

impl Outlined {
    const INFIX: &str = "_nest";

    pub fn new(module: &Module, is_library: bool) -> Outlined {
        let names =
            module.functions.values().map(|it| &it.name).chain(module.globals.values().map(|it| &it.name));
        let taken = names.filter(|name| name.contains(Self::INFIX)).cloned().collect();
        let (first_function, first_nest) = (module.functions.len(), module.nests.len());
        Outlined {
            first_function,
            first_nest,
            functions: Vec::new(),
            nests: Vec::new(),
            roles: FxHashMap::default(),
            taken,
            is_library,
        }
    }

    pub fn next_nest(&self) -> NestId {
        NestId::new(self.first_nest + self.nests.len())
    }

    fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(function);
        FuncId::new(self.first_function + self.functions.len() - 1)
    }

    /// A name for the next nest's body that no other name starts with.
    fn fresh_name(&self, host: &str) -> Name {
        let mut name = format!("{host}{}{}", Self::INFIX, self.next_nest().index());
        while self.taken.iter().any(|taken| taken.starts_with(&name)) {
            name.push('_');
        }
        name.into()
    }

    pub fn move_to(&mut self, module: &mut Module) {
        self.functions.drain(..).for_each(|function| _ = module.functions.push(function));
        self.nests.drain(..).for_each(|nest| _ = module.nests.push(nest));
        (self.first_function, self.first_nest) = (module.functions.len(), module.nests.len());
    }
}

/// The exit of a loop, if the host can take it knowing only the header's parameters. If not, the host
/// *resumes* the loop after a launch, to run what is left of its last iteration.
pub fn bypass<'f>(func: &'f Function, flow: &'f Flow, id: Loop) -> Option<&'f Edge> {
    let is_plain = |&value: &Value| {
        func.def_inst(value).is_none_or(|inst| !func.blocks[flow.loops[id].header].insts.contains(&inst))
    };
    flow.top_exit(func, id).filter(|edge| edge.args.iter().all(is_plain))
}

/// The choice between a launch that may have too few threads and the sequential version, which may launch too.
pub struct Rivalry {
    /// It takes the launch, until its condition is replaced.
    pub branch: Inst,
    /// Loops inside, outermost first, each with the condition that is right if that loop is launched.
    pub conditions: Vec<(Loop, Value)>,
}

/// Puts the plan for `roots` into their host, unless it could never run.
pub fn apply(
    func: &mut Function,
    flow: &Flow,
    roots: &[Loop],
    analysis: &mut Analysis<'_>,
    plan: &Plan,
    outlined: &mut Outlined,
) -> Option<Option<Rivalry>> {
    for axis in plan.kernels.iter().flat_map(|kernel| &kernel.axes) {
        analysis.model.insist(&axis.count - 1).then_some(())?;
    }
    let layouts: Vec<Layout> = plan.kernels.iter().map(|kernel| Layout::new(analysis, kernel)).collect();
    let hulls = hulls(analysis, plan.vouched);
    let starvation = Starvation::find(analysis, plan, flow, roots[0]);
    let may_be_hot = flow.loops[roots[0]].parent.is_some()
        || func.linkage == Linkage::Internal
        || (outlined.is_library && &*func.name != "main");
    let region = analysis.model.region;
    let limits = region
        .roots
        .iter()
        .map(|&root| analysis.model.counting(root).limit.clone())
        .collect::<Option<Vec<_>>>()?;
    let params = region.func.blocks[region.header(region.last_root())].params.clone();
    let counters: Vec<_> = params
        .iter()
        .map(|&it| analysis.model.step(it).filter(|_| !analysis.scalars.is_member(it)))
        .collect();
    let source = func.blocks[flow.loops[roots[0]].header].source_loop;
    for (id, data) in &region.flow.loops.loops {
        let is_axis = plan.kernels.iter().any(|kernel| kernel.axis_of(id).is_some());
        if let Some(source) = region.func.blocks[data.header].source_loop {
            outlined.roles.entry(source).or_insert(if is_axis { Role::Axis } else { Role::Whole });
        }
    }
    let (start, fallback) = divert(func, flow, roots);
    let analysis = &*analysis;
    let host = &mut Host::new(func, &analysis.model, start, fallback);
    host.builder.span = source.map_or(host.builder.span, |id| analysis.model.module.source_loops[id].span);

    // Nothing more is read from memory unless the loop runs.
    let runs = host.holds(&(&limits[0] - 1));
    host.require(runs);
    host.commit();
    if may_be_hot {
        worth::skip_tiny(host, plan, &layouts);
    }
    let parts = plan.kernels.iter().zip(&layouts);
    let launches: Vec<Launch<'_>> =
        parts.map(|it| Launch::prepare(host, analysis, it, outlined, (source, plan.vouched))).collect();
    let mut finals = FxHashMap::default();
    for (&param, step) in
        params.iter().zip(&counters).filter_map(|(param, step)| Some((param, step.as_ref()?)))
    {
        let first = host.value(region.carried(param).map_or(param, |it| it.1));
        let factors = [host.number(step), host.number(&limits[limits.len() - 1])];
        finals.insert(param, advance(&mut host.builder, first, factors));
    }
    let cells: Vec<_> = region.hoisted.iter().filter_map(|it| Some((it.inst, it.cell?))).collect();
    cells.iter().for_each(|&(load, _)| _ = region.func.result(load).map(|value| host.value(value)));
    guard(host, analysis, plan, &hulls);
    host.commit();
    let rivalry = starvation.and_then(|starvation| {
        let (conditions, always, block) =
            (starvation.emit(host), host.builder.bool(true), host.builder.block);
        host.require(always);
        host.commit();
        Some(Rivalry { branch: host.builder.func.terminator(block)?, conditions })
    });

    for launch in launches {
        finals.extend(analysis.scalars.variables().zip(launch.run(host)));
    }
    for (load, cell) in cells {
        let operands = [host.value(region.func.args(load)[0]), finals[&cell]];
        host.builder.span = region.func.spans[load];
        host.builder.effect(Opcode::Store, region.func.insts[load].imm, &operands);
    }
    let finals: Vec<Option<Value>> = params.iter().map(|param| finals.get(param).copied()).collect();
    leave(&mut host.builder, flow, roots[roots.len() - 1], &finals);
    Some(rivalry)
}

/// Leads control to a new, open block instead of the first root. Gives that, and one that enters the root.
fn divert(func: &mut Function, flow: &Flow, roots: &[Loop]) -> (Block, Block) {
    let before = flow.preheader(roots[0]);
    // What lies between the loops is pure, and may be used after them.
    for pair in roots.windows(2) {
        let between =
            std::iter::successors(Some(flow.preheader(pair[1])), |&block| flow.dominators.parent(block));
        for block in between
            .take_while(|&block| !flow.loops.contains(pair[0], block))
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            let end = func.blocks[block].insts.len() - 1;
            for inst in func.blocks[block].insts.drain(..end).collect::<Vec<_>>() {
                Builder::at(func, before).push(inst);
            }
        }
    }
    let (start, fallback) = (func.add_block(), func.add_block());
    let entry = std::mem::replace(&mut func.out_edges_mut(before)[0], start.into());
    Builder::at(func, fallback).jump(entry.target, &entry.args);
    (start, fallback)
}

/// `first` after a counter has moved by the product of two `i64` factors.
fn advance(builder: &mut Builder<'_>, first: Value, factors: [Value; 2]) -> Value {
    let (ty, distance) = (builder.func.ty(first), builder.op(Opcode::Mul, &factors));
    if ty == Type::PTR {
        return builder.op(Opcode::PtrAdd, &[first, distance]);
    }
    let distance = builder.resize(distance, ty, true);
    builder.op(Opcode::Add, &[first, distance])
}

/// Goes on after the last root, or resumes it, given the final values of its header's parameters.
fn leave(builder: &mut Builder<'_>, flow: &Flow, root: Loop, finals: &[Option<Value>]) {
    let header = flow.loops[root].header;
    let params = builder.func.blocks[header].params.clone();
    let Edge { target, mut args } =
        bypass(builder.func, flow, root).cloned().unwrap_or(Edge::new(header, &params));
    for arg in &mut args {
        *arg = params.iter().position(|param| param == arg).and_then(|at| finals[at]).unwrap_or(*arg);
    }
    builder.jump(target, &args);
}

/// The hull of what the region does with one base.
struct Hull {
    group: usize,
    footprint: Footprint,
}

fn hulls(analysis: &mut Analysis<'_>, vouched: bool) -> Vec<Hull> {
    let mut groups: Vec<usize> = analysis.rivals(vouched).into_iter().flatten().collect();
    let speculates = |group: &usize| {
        analysis.groups[*group]
            .accesses
            .iter()
            .any(|&it| analysis.model.region.speculated.contains(&analysis.accesses[it].inst))
    };
    groups.extend((0..analysis.groups.len()).filter(speculates));
    groups.sort_unstable();
    groups.dedup();
    let hull = |group: usize| {
        let accesses = analysis.groups[group].accesses.clone();
        Hull { group, footprint: Footprint::new(analysis, accesses) }
    };
    groups.into_iter().map(hull).collect()
}

/// Requires all that the analysis took for granted.
fn guard(host: &mut Host<'_>, analysis: &Analysis<'_>, plan: &Plan, hulls: &[Hull]) {
    let region = analysis.model.region;
    for assumed in &analysis.model.assumptions {
        let holds = host.holds(assumed);
        host.require(holds);
    }
    for clause in
        plan.proof.clauses.iter().filter(|clause| !clause.iter().any(|part| analysis.model.holds(part)))
    {
        let parts: Vec<Value> = clause.iter().map(|part| host.holds(part)).collect();
        let any = parts.into_iter().reduce(|a, b| host.builder.op(Opcode::Or, &[a, b]));
        any.into_iter().for_each(|any| host.require(any));
    }
    let mut addresses = FxHashMap::default();
    for Hull { group, footprint } in hulls {
        let group_base = analysis.groups[*group].base;
        let is_speculated = |&index: &usize| region.speculated.contains(&analysis.accesses[index].inst);
        if analysis.groups[*group].declared_in.is_some()
            && !matches!(region.func.def(group_base), ValueDef::Slot(_))
        {
            continue;
        }
        let base = host.value(group_base);
        if analysis.groups[*group].accesses.iter().any(is_speculated) {
            let range = footprint.emit(host);
            host.require_inside(base, range, true);
        }
        let (address, bounds) =
            (host.builder.op(Opcode::PtrToInt, &[base]), footprint.emit_bounds(host, base));
        addresses.insert(*group, bounds.map(|offset| host.builder.op(Opcode::Add, &[address, offset])));
    }
    for [a, b] in analysis.rivals(plan.vouched).into_iter().map(|pair| pair.map(|group| addresses[&group])) {
        let orders = [[a[1], b[0]], [b[1], a[0]]].map(|operands| host.builder.op(Opcode::SLe, &operands));
        let is_apart = host.builder.op(Opcode::Or, &orders);
        host.require(is_apart);
    }
}
