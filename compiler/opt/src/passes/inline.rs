//! Inlines calls, from the functions that are used from outside downwards, and drops what is left unused.
//!
//! A kernel takes in every call that is not recursive. Host code takes in those made in loops, which
//! can run in parallel only without calls, and those that cost nothing: to tiny functions, and to ones
//! called from nowhere else. It leaves out those that would bring many foreign calls with them.
//! Going downwards makes the time linear in the size of the result.

use kc_diagnostics::Diagnostic;
use kc_ir::{
    Block, Builder, Cfg, EntityRef, EntitySet, FuncId, Function, FunctionKind, Graph, Inst, Linkage, Module,
    Opcode, SecondaryMap, Slot, Span, Symbol, Type, Value, ValueDef,
};
use smallvec::SmallVec;

use crate::analysis::flow::Flow;
use crate::codes;
use crate::edit::blocks::{move_branch_hint, remove_unreachable};
use crate::manager::Options;

pub const NAME: &str = "inline";

/// How many instructions inlining may add to one kernel before that is an error.
const KERNEL_GROWTH_LIMIT: usize = 500_000;
/// How many it may add to one host function, and to all of them, before calls stay calls. The first
/// copy of a function that is called from one place is free.
const HOST_GROWTH_LIMIT: usize = 50_000;
const MODULE_GROWTH_LIMIT: usize = 250_000;
/// A function with no call and at most this many instructions is always inlined.
const TINY: usize = 24;
/// One that leads to so many calls of functions from elsewhere would not leave its caller's loop parallel.
const MANY_FOREIGN_CALLS: u8 = 8;

/// Whether some function calls one that is defined.
pub fn has_work(module: &Module) -> bool {
    let is_defined = |callee: FuncId| module.functions[callee].is_defined();
    module
        .functions
        .values()
        .any(|func| func.contains(|op| op == Opcode::Call) && callees(func).any(is_defined))
}

pub fn run(module: &mut Module, options: Options<'_>) -> Result<(), Diagnostic> {
    let mut inliner = has_work(module).then(|| Inliner::new(module));
    let is_root = |func: &Function| func.linkage != Linkage::Internal || func.kind != FunctionKind::Plain;
    if inliner.is_none() && module.functions.values().all(is_root) {
        return Ok(());
    }
    let mut pending: Vec<FuncId> =
        module.functions.keys().filter(|&id| is_root(&module.functions[id])).collect();
    for relocation in module.globals.values().flat_map(|global| &global.relocations) {
        if let Symbol::Function(id) = relocation.target {
            pending.push(id);
        }
    }
    let mut used = EntitySet::new();
    while let Some(id) = pending.pop() {
        if !used.insert(id) || !module.functions[id].is_defined() {
            continue;
        }
        if let Some(inliner) = &mut inliner {
            module.edit(id, |func, module| {
                options.before(NAME);
                inliner.inline_into(func, module)?;
                inliner.callees[id].resize(func);
                options.after(NAME, func, module);
                Ok::<_, Diagnostic>(())
            })?;
        }
        let func = &module.functions[id];
        pending.extend(callees(func));
        if (0..func.value_count()).any(|value| function_at(func, Value::new(value)).is_some()) {
            let uses = func.all_insts().flat_map(|(_, inst)| func.uses(inst));
            pending.extend(uses.filter_map(|value| function_at(func, value)));
        }
    }
    for (_, func) in module.functions.iter_mut().filter(|(id, _)| !used.contains(*id)) {
        *func = func.declaration();
    }
    Ok(())
}

/// Makes direct each indirect call whose target has become known, and says whether there was one.
pub fn resolve_indirect_calls(module: &mut Module) -> bool {
    let mut resolved = Vec::new();
    for (id, func) in &module.functions {
        for (_, inst) in func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::CallIndirect) {
            if let Some((&address, args)) = func.args(inst).split_first()
                && let Some(callee) = function_at(func, address)
                && fits(func, args, func.insts[inst].ty, &module.functions[callee])
            {
                resolved.push((id, inst, callee, args.to_vec()));
            }
        }
    }
    for (id, inst, callee, args) in &resolved {
        let func = &mut module.functions[*id];
        (func.insts[*inst].op, func.insts[*inst].imm) = (Opcode::Call, callee.as_u32());
        func.set_args(*inst, args);
    }
    !resolved.is_empty()
}

fn function_at(func: &Function, value: Value) -> Option<FuncId> {
    if let ValueDef::Function(id) = func.def(value) { Some(id) } else { None }
}

fn callees(func: &Function) -> impl Iterator<Item = FuncId> + '_ {
    let insts = func.all_insts().map(|(_, inst)| &func.insts[inst]);
    insts.filter(|data| data.op == Opcode::Call).map(|data| data.entity())
}

/// Whether a call passes and expects exactly what the callee declares.
fn fits(caller: &Function, args: &[Value], result: Type, callee: &Function) -> bool {
    callee.kind == FunctionKind::Plain
        && !callee.variadic
        && args.iter().map(|&arg| caller.ty(arg)).eq(callee.params.iter().copied())
        && callee.returns.iter().copied().eq((result != Type::VOID).then_some(result))
}

/// Each function's callees, and a last node that leads to every function.
struct CallGraph(Vec<Vec<FuncId>>);

impl Graph for CallGraph {
    type Node = FuncId;

    fn node_count(&self) -> usize {
        self.0.len()
    }

    fn entry(&self) -> FuncId {
        FuncId::new(self.0.len() - 1)
    }

    fn successor(&self, node: FuncId, edge: usize) -> Option<FuncId> {
        self.0[node.index()].get(edge).copied()
    }
}

#[derive(Clone, Copy, Default)]
struct Callee {
    size: usize,
    is_recursive: bool,
    is_tiny: bool,
    /// It is internal, called from one place, and not yet copied.
    is_free: bool,
    has_cycle: bool,
    /// How many calls of functions from elsewhere inlining it would bring along, up to 255.
    foreign_calls: u8,
}

impl Callee {
    fn resize(&mut self, func: &Function) {
        self.size = func.all_insts().count();
        self.is_tiny = self.size <= TINY && callees(func).next().is_none();
    }
}

struct Inliner {
    callees: SecondaryMap<FuncId, Callee>,
    module_room: usize,
}

impl Inliner {
    fn new(module: &Module) -> Inliner {
        let calls = module.functions.values().map(|func| callees(func).collect());
        let graph = CallGraph(calls.chain([module.functions.keys().collect()]).collect());
        let cfg = Cfg::new(&graph);
        let mut facts = SecondaryMap::<FuncId, Callee>::new();
        for (id, func) in module.functions.iter().filter(|(_, func)| func.is_defined()) {
            facts[id].resize(func);
            // One of the predecessors is the graph's own entry.
            facts[id].is_free = func.linkage == Linkage::Internal && cfg.predecessors(id).len() == 2;
            facts[id].has_cycle = !graph.0[id.index()].is_empty() && Flow::default().has_cycle(func);
        }
        // Kosaraju: in reverse postorder, the callers that a function still reaches backwards are on a
        // cycle with it.
        let mut component = SecondaryMap::<FuncId, Option<FuncId>>::new();
        let mut stack = Vec::new();
        for &leader in cfg.order() {
            stack.push(leader);
            while let Some(id) = stack.pop() {
                if component[id].is_none() {
                    component[id] = Some(leader);
                    stack.extend(cfg.predecessors(id).iter().map(|&(caller, _)| caller));
                }
            }
        }
        for id in module.functions.keys() {
            facts[id].is_recursive =
                graph.0[id.index()].iter().any(|&callee| component[callee] == component[id]);
        }
        for &id in cfg.order()[1..].iter().rev() {
            let each = graph.0[id.index()].iter().map(|&callee| facts[callee].foreign_calls);
            facts[id].foreign_calls =
                each.fold((!module.functions[id].is_defined()).into(), u8::saturating_add);
        }
        Inliner { callees: facts, module_room: MODULE_GROWTH_LIMIT }
    }

    fn inline_into(&mut self, func: &mut Function, module: &Module) -> Result<(), Diagnostic> {
        if !callees(func).any(|callee| module.functions[callee].is_defined()) {
            return Ok(());
        }
        let is_kernel = func.kind != FunctionKind::Plain;
        let mut room = if is_kernel { KERNEL_GROWTH_LIMIT } else { HOST_GROWTH_LIMIT.min(self.module_room) };
        let room_before = room;
        let flow = Flow::default();
        let loops = flow.loops(func);
        let is_hot = |block| is_kernel || loops.irreducible || loops.innermost(block).is_some();
        let mut blocks: Vec<(Block, bool)> = loops.order().iter().rev().map(|&it| (it, is_hot(it))).collect();
        let mut rest: Vec<(Inst, bool)> = Vec::new();
        while let Some((block, hot)) = blocks.pop() {
            rest.extend(func.blocks[block].insts.drain(..).rev().map(|inst| (inst, hot)));
            let mut to = Builder::at(func, block);
            while let Some((inst, hot)) = rest.pop() {
                let Some(id) = self.choose(to.func, module, inst, hot, &mut room)? else {
                    to.push(inst);
                    continue;
                };
                let (start, kept, known) =
                    (to.block, to.func.blocks[to.block].insts.len(), to.func.layout.len());
                expand(&mut to, inst, &module.functions[id]);
                let hot = hot || self.callees[id].has_cycle;
                if to.block == start {
                    rest.extend(to.func.blocks[start].insts.drain(kept..).rev().map(|inst| (inst, hot)));
                } else {
                    blocks.extend(
                        to.func.layout[known..].iter().filter(|&&it| it != to.block).map(|&it| (it, hot)),
                    );
                }
            }
            let last = to.block;
            move_branch_hint(func, block, last);
        }
        if !is_kernel {
            self.module_room -= room_before - room;
        }
        remove_unreachable(func);
        func.apply_replacements();
        Ok(())
    }

    /// The callee, if this instruction is a call to inline. Its size is taken from `room`.
    fn choose(
        &mut self,
        func: &Function,
        module: &Module,
        inst: Inst,
        hot: bool,
        room: &mut usize,
    ) -> Result<Option<FuncId>, Diagnostic> {
        let data = &func.insts[inst];
        if data.op != Opcode::Call {
            return Ok(None);
        }
        let id: FuncId = data.entity();
        let (callee, facts) = (&module.functions[id], &mut self.callees[id]);
        if !callee.is_defined() || facts.is_recursive || !fits(func, func.args(inst), data.ty, callee) {
            return Ok(None);
        }
        if std::mem::take(&mut facts.is_free) {
            return Ok(Some(id));
        }
        let may_pay = func.kind != FunctionKind::Plain || facts.foreign_calls < MANY_FOREIGN_CALLS;
        match room.checked_sub(facts.size) {
            Some(left) if (hot && may_pay) || facts.is_tiny => {
                *room = left;
                Ok(Some(id))
            }
            None if func.kind != FunctionKind::Plain => {
                let message = format!("`{}` is too large once its calls are inlined", func.name);
                let error = Diagnostic::error(codes::KERNEL_TOO_LARGE, func.span, message);
                Err(error.with_label(
                    func.spans[inst],
                    format!("this call passes the limit of {KERNEL_GROWTH_LIMIT} instructions"),
                ))
            }
            _ => Ok(None),
        }
    }
}

/// Puts a copy of the callee in place of a call.
fn expand(to: &mut Builder<'_>, call: Inst, callee: &Function) {
    let args: SmallVec<[Value; 8]> = to.func.args(call).iter().map(|&arg| to.func.resolve(arg)).collect();
    let (span, first_inst) = (to.func.spans[call], to.func.insts.len());
    to.span = span;
    let (start, kept, first_slot) = (to.block, to.func.blocks[to.block].insts.len(), to.func.slots.len());
    let results = to.inline(callee, &args);
    // The callee's memory carries nothing over from an earlier call.
    let fresh = (first_slot..to.func.slots.len()).map(|slot| {
        let address = to.func.intern(Type::PTR, ValueDef::Slot(Slot::new(slot)));
        to.func.make_inst(Opcode::Fresh, Type::VOID, 0, &[address])
    });
    let fresh: SmallVec<[Inst; 4]> = fresh.collect();
    to.func.blocks[start].insts.splice(kept..kept, fresh);
    if let Some(result) = to.func.result(call) {
        to.func.replace(result, results[0]);
    }
    // Built-in functions have no source, so their faults are reported at the call.
    for inst in (first_inst..to.func.insts.len()).map(Inst::new) {
        if to.func.spans[inst] == Span::NONE {
            to.func.spans[inst] = span;
        }
    }
}
