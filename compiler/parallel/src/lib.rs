//! Proves loops parallel, schedules them, and outlines them as [`Nest`](kc_ir::Nest)s.
//!
//! A loop is parallel only when that is proved, under a guard that the host tests at run time. The
//! original stays behind the guard as the sequential version. The stages, each a module:
//!
//! 1. `region` copies the loop out of its function and separates what is invariant.
//! 2. `scalars` recognises the reductions among the variables that it carries.
//! 3. `model` expresses its counters and addresses as polynomials (`algebra`), assuming no overflow.
//! 4. `dependence` decides whether accesses can meet, and finds the guards that rule it out.
//! 5. `schedule` chooses kernels and their axes, or `report` explains a verdict.
//! 6. `outline` writes the kernels, their footprints and the guard.

mod algebra;
mod dependence;
mod model;
mod obstacle;
mod offload;
mod outline;
mod region;
mod report;
mod scalars;
mod schedule;
mod short;
mod study;

use std::collections::BTreeMap;

use kc_diagnostics::Diagnostic;
use kc_ir::{Function, FunctionKind, Module, Name, Opcode, SourceLoopId, Span};

use crate::outline::Outlined;
use crate::report::Explanation;
use crate::study::Survey;

/// The errors that this crate reports.
pub mod codes {
    kc_diagnostics::codes! {
        RACING_LOOP = "E0600", "a loop that is declared parallel is not",
            "`#pragma omp parallel for` vouches for a loop that kc cannot prove parallel. On this loop kc \
             has proved the opposite: one iteration uses what another writes, so the result would depend \
             on timing. Remove the pragma to run the loop in order, or rewrite the loop as the message \
             suggests.";
    }
}

/// What to do besides outlining.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Whether to give a verdict on every loop, which takes longer.
    pub explain: bool,
    /// Whether other files call the exported functions, perhaps from their own loops.
    pub is_library: bool,
}

/// Whether the iterations of a loop, as it was written, can run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// They can, whenever its guard passes.
    Parallel,
    /// Likewise, once its accumulations are combined.
    Reduction,
    /// That has not been proved.
    Sequential,
}

impl Verdict {
    /// The verdict in one lower-case word.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Parallel => "parallel",
            Verdict::Reduction => "reduction",
            Verdict::Sequential => "sequential",
        }
    }
}

/// The verdict on one loop of the source.
#[derive(Clone, Debug)]
pub struct LoopReport {
    /// The function that it was written in.
    pub function: Name,
    /// Its head.
    pub span: Span,
    /// If it was inlined, and its function is gone: the worst verdict on any copy.
    pub verdict: Verdict,
    /// Why, in one sentence.
    pub reason: String,
    /// The same with the source that it concerns, and advice.
    pub remark: Diagnostic,
}

/// What [`parallelize`] has to say.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Errors, for loops that are declared parallel and race.
    pub diagnostics: Vec<Diagnostic>,
    /// With [`Options::explain`], one for each loop of the source, in order.
    pub loops: Vec<LoopReport>,
}

/// Puts guarded launches in front of the parallel loops of every plain function.
///
/// The module should have been through [`kc_opt::canonicalize`]: loops are found in any code, but
/// less is proved of code that has not.
pub fn parallelize(module: &mut Module, options: &Options) -> Outcome {
    let (mut outlined, mut judged) = (Outlined::new(module, options.is_library), Judged::default());
    for id in module.functions.keys() {
        let func = &module.functions[id];
        if func.kind != FunctionKind::Plain {
            judged.add_kernel(func, options.explain);
            continue;
        } else if func.layout.len() < 2 {
            continue;
        }
        module.edit(id, |func, module| {
            kc_opt::close_loops(func);
            let mut survey = Survey::new(func);
            judged.add(func, module, &survey, options.explain);
            if short::unroll_accumulations(func, module, &survey.flow) {
                kc_opt::close_loops(func);
                survey = Survey::new(func);
            }
            offload::offload(func, module, &survey, &mut outlined);
        });
        outlined.move_to(module);
    }
    judged.outcome(module, &outlined, options.explain)
}

/// Simplifies the guards of the functions that launch, and hoists them out of loops.
///
/// [`parallelize`] leaves this to those who go on to run the host code.
pub fn tidy(module: &mut Module) {
    for id in module.functions.keys() {
        let func = &module.functions[id];
        if func.all_insts().any(|(_, inst)| func.insts[inst].op == Opcode::Launch) {
            module.edit(id, |func, module| kc_opt::clean_up(func, module, kc_opt::Options::default()));
        }
    }
}

/// The explanation that stands for each loop of the source, and whether it is from its own function.
#[derive(Default)]
struct Judged(BTreeMap<SourceLoopId, (bool, Explanation)>);

impl Judged {
    /// Judges the loops of a function: all of them, or only those that are vouched for.
    fn add(&mut self, func: &mut Function, module: &Module, survey: &Survey, all: bool) {
        for (id, data) in &survey.flow.loops.loops {
            let Some(source) = func.blocks[data.header].source_loop else { continue };
            if all || module.source_loops[source].vouched {
                let is_own = module.source_loops[source].function == func.name;
                let new = (is_own, Explanation::of(func, module, survey, id));
                let rank = |(is_own, it): &(bool, Explanation)| {
                    (it.races && module.source_loops[source].vouched, *is_own, it.verdict)
                };
                if self.0.get(&source).is_none_or(|held| rank(held) < rank(&new)) {
                    self.0.insert(source, new);
                }
            }
        }
    }

    /// The loops of a kernel have threads around them already.
    fn add_kernel(&mut self, func: &Function, all: bool) {
        for source in func.layout.iter().filter(|_| all).filter_map(|&block| func.blocks[block].source_loop) {
            self.0.entry(source).or_insert_with(|| (false, Explanation::in_kernel()));
        }
    }

    fn outcome(mut self, module: &Module, outlined: &Outlined, explain: bool) -> Outcome {
        let mut outcome = Outcome::default();
        for (id, source) in module.source_loops.iter().filter(|(_, source)| explain || source.vouched) {
            let explanation =
                self.0.remove(&id).map_or_else(Explanation::vanished, |(_, explanation)| explanation);
            outcome
                .diagnostics
                .extend((source.vouched && explanation.races).then(|| explanation.error(source)));
            outcome
                .loops
                .extend(explain.then(|| explanation.report(source, outlined.roles.get(&id).copied())));
        }
        outcome.loops.sort_by_key(|report| report.span);
        outcome
    }
}
