//! Walks the loops of a host function from the outside in, and puts launches in front of those it can.

use kc_ir::{EntitySet, Function, Loop, Module, Opcode, Value};

use crate::dependence::Analysis;
use crate::outline::{self, Outlined, Rivalry, bulk};
use crate::region::Flow;
use crate::schedule::Plan;
use crate::study::{Finding, Survey};

/// The most loops that are fused into one launch.
const MAX_FUSED: usize = 6;

/// A step of the walk.
enum Task {
    /// Loops that lie directly in the same one, or in none, in reverse order.
    Siblings(Vec<Loop>),
    /// Once the loops inside a nest have been tried: which of them it must compete with.
    Settle(Rivalry),
}

/// Offloads what can be.
pub fn offload(func: &mut Function, module: &Module, survey: &Survey, outlined: &mut Outlined) {
    let loops = &survey.flow.loops;
    let inside = |id: Loop| Task::Siblings(loops[id].children.iter().rev().copied().collect());
    let mut outermost: Vec<Loop> = loops.outermost().collect();
    outermost.reverse();
    let (mut tasks, mut launched) = (vec![Task::Siblings(outermost)], EntitySet::new());
    while let Some(task) = tasks.pop() {
        let mut siblings = match task {
            Task::Siblings(siblings) if siblings.is_empty() => continue,
            Task::Siblings(siblings) => siblings,
            Task::Settle(Rivalry { branch, conditions }) => {
                if let Some(&(_, condition)) = conditions.iter().find(|&&(id, _)| launched.contains(id)) {
                    func.args_mut(branch)[0] = condition;
                }
                continue;
            }
        };
        let mut run = fusible_run(func, module, survey, &siblings);
        let outcome = loop {
            let outcome = attempt(func, module, survey, &run, outlined);
            if outcome.is_some() || run.len() == 1 {
                break outcome;
            }
            run.pop();
        };
        siblings.truncate(siblings.len() - run.len());
        tasks.push(Task::Siblings(siblings));
        launched.extend(run.iter().copied().filter(|_| outcome.is_some()));
        let may_run_long = outcome.as_ref().is_none_or(|it| it.is_fragile || !it.rivalries.is_empty());
        tasks.extend(outcome.into_iter().flat_map(|outcome| outcome.rivalries).map(Task::Settle));
        if may_run_long {
            tasks.extend(run.iter().rev().copied().map(inside));
        }
    }
    if launched.iter().next().is_some() {
        offload_bulk(func, &survey.flow, &launched, outlined);
    }
}

/// Lets the copies and fills that lie between launches follow their data.
fn offload_bulk(func: &mut Function, flow: &Flow, launched: &EntitySet<Loop>, outlined: &mut Outlined) {
    for &block in
        flow.loops.order().iter().filter(|&&block| flow.around(block).all(|id| !launched.contains(id)))
    {
        let source =
            flow.loops.innermost(block).and_then(|id| func.blocks[flow.loops[id].header].source_loop);
        for at in (0..func.blocks[block].insts.len()).rev() {
            if bulk::is_bulk(func, func.blocks[block].insts[at]) {
                bulk::offload(func, (block, at), source, outlined);
            }
        }
    }
}

/// Why the sequential version of a nest that launches may still run for long.
struct Outcome {
    is_fragile: bool,
    rivalries: Vec<Rivalry>,
}

fn attempt(
    func: &mut Function,
    module: &Module,
    survey: &Survey,
    run: &[Loop],
    outlined: &mut Outlined,
) -> Option<Outcome> {
    let needs_root = outline::bypass(func, &survey.flow, run[run.len() - 1]).is_none();
    let vouched = survey.is_vouched(func, module, run[0]);
    survey.study(func, module, run, |func, finding| {
        let Finding::Ready(analysis) = finding else { return None };
        let mut outcome = None;
        // Each plan goes in front of the one before.
        for plan in analysis.plans(needs_root, vouched) {
            if (run.len() == 1 || is_good_fusion(analysis, &plan))
                && let Some(rivalry) = outline::apply(func, &survey.flow, run, analysis, &plan, outlined)
            {
                let first = Outcome { is_fragile: plan.proof.is_fragile, rivalries: Vec::new() };
                outcome.get_or_insert(first).rivalries.extend(rivalry);
            }
        }
        outcome
    })
}

/// Whether fusing has cost no parallelism and no sturdiness.
fn is_good_fusion(analysis: &mut Analysis<'_>, plan: &Plan) -> bool {
    let kernel = &plan.kernels[0];
    let is_free =
        !plan.proof.is_fragile && kernel.proof.updates.is_empty() && kernel.proof.private.is_empty();
    is_free && analysis.uses_every_loop(kernel)
}

/// The last of `siblings`, and those before it in the list that could share its launch.
fn fusible_run(func: &Function, module: &Module, survey: &Survey, siblings: &[Loop]) -> Vec<Loop> {
    let mut run = vec![siblings[siblings.len() - 1]];
    for &next in siblings.iter().rev().skip(1).take(MAX_FUSED - 1) {
        let last = run[run.len() - 1];
        let is_plain =
            |id| !survey.is_vouched(func, module, id) && outline::bypass(func, &survey.flow, id).is_some();
        if !is_plain(last)
            || !is_plain(next)
            || !are_adjacent(func, survey, last, next)
            || !look_alike(func, survey, last, next)
        {
            break;
        }
        run.push(next);
    }
    run
}

/// Whether only pure code lies between two loops, and the first passes no value on.
fn are_adjacent(func: &Function, survey: &Survey, first: Loop, second: Loop) -> bool {
    let flow = &survey.flow;
    let Some(mut block) = flow.top_exit(func, first).map(|edge| edge.target) else { return false };
    loop {
        let data = &func.blocks[block];
        let is_harmless =
            |&inst: &kc_ir::Inst| func.insts[inst].op.is_pure() || func.insts[inst].op == Opcode::Jump;
        if !data.params.is_empty()
            || flow.cfg.predecessors(block).len() > 1
            || !data.insts.iter().all(is_harmless)
        {
            return false;
        } else if block == flow.preheader(second) {
            return true;
        }
        block = func.out_edges(block)[0].target;
    }
}

/// A cheap sign that two nests have the same shape: their first loops, all the way in, test one bound.
fn look_alike(func: &Function, survey: &Survey, first: Loop, second: Loop) -> bool {
    let loops = &survey.flow.loops;
    let bound = |id: Loop| -> Option<Value> {
        let test = func.terminator(loops[id].header).and_then(|branch| func.args(branch).first())?;
        let mut operands = func.operation(*test)?.1.iter().copied();
        operands.find(|value| !func.blocks[loops[id].header].params.contains(value))
    };
    let inwards =
        |id| std::iter::successors(Some(id), |&id| loops[id].children.first().copied()).take(3).map(bound);
    bound(first).is_some() && inwards(first).eq(inwards(second))
}
