//! Tests of whether a launch pays, which the host makes beside the guard.

use kc_ir::{Loop, Opcode, Type, Value};

use super::host::Host;
use super::layout::Layout;
use crate::algebra::Poly;
use crate::dependence::Analysis;
use crate::region::Flow;
use crate::schedule::{ENOUGH_THREADS, Kernel, Plan};

/// Fewer operations than this take the host less time than the guard and a launch on the CPU.
const TINY: f64 = 1024.0;
/// What an operation counts for in a kernel that updates shared elements, which gains from threads alone.
const SHARED_UPDATES: f64 = 1.0 / 32.0;
/// What a launch on a GPU costs, in operations of one thread.
const LAUNCH: f64 = 4096.0;
/// The number of threads that a symbolic count is feared to give.
const FEW: f64 = 64.0;
/// A launch with `t` threads, too few, may be *starved* if each has more than this times `t * t` to do.
const STARVED: f64 = 16.0;

fn threads(host: &mut Host<'_>, kernel: &Kernel) -> Value {
    let counts: Vec<Value> = kernel.axes.iter().map(|axis| host.estimate(&axis.count)).collect();
    counts.into_iter().reduce(|a, b| host.builder.op(Opcode::FMul, &[a, b])).expect("a kernel has an axis")
}

/// Leaves a tiny nest to the sequential version, unless it should follow its data to a GPU.
pub fn skip_tiny(host: &mut Host<'_>, plan: &Plan, layouts: &[Layout]) {
    let mut total = host.builder.float(Type::F64, -TINY);
    for (kernel, layout) in plan.kernels.iter().zip(layouts) {
        let factors = [threads(host, kernel), host.estimate(&layout.work)];
        let mut work = host.builder.op(Opcode::FMul, &factors);
        if !kernel.proof.updates.is_empty() {
            let share = host.builder.float(Type::F64, SHARED_UPDATES);
            work = host.builder.op(Opcode::FMul, &[work, share]);
        }
        total = host.builder.op(Opcode::FAdd, &[total, work]);
    }
    let builder = &mut host.builder;
    let (zero, ask, join) =
        (builder.float(Type::F64, 0.0), builder.add_block(&[]), builder.add_block(&[Type::BOOL]));
    let is_large = builder.op(Opcode::FLe, &[zero, total]);
    builder.branch(is_large, kc_ir::Edge::new(join, &[is_large]), ask);
    builder.block = ask;
    let answer = builder.op(Opcode::FavoursGpu, &[]);
    let follows = builder.op_imm(Opcode::Ne, answer, 0);
    builder.jump(join, &[follows]);
    builder.block = join;
    let is_wanted = builder.func.blocks[join].params[0];
    host.require(is_wanted);
    host.commit();
}

/// A kernel that may have few threads with much to do, and the loops inside that could be launched instead.
pub struct Starvation<'p> {
    kernel: &'p Kernel,
    /// The host's loops on the way to the most work, outermost first, with the work in one run of each.
    rivals: Vec<(Loop, Poly)>,
}

impl<'p> Starvation<'p> {
    pub fn find(analysis: &mut Analysis<'_>, plan: &'p Plan, flow: &Flow, root: Loop) -> Option<Self> {
        let kernel = plan.kernels.iter().find(|kernel| {
            let counts =
                kernel.axes.iter().map(|axis| axis.count.as_constant().map_or(FEW, |count| count as f64));
            let (threads, work) = (counts.product::<f64>(), analysis.work(kernel));
            threads < ENOUGH_THREADS && analysis.nominal(&work) > STARVED * threads * threads
        })?;
        let (region, works) = (analysis.model.region, analysis.loop_works(&kernel.slice, &|_| false));
        let work_of = |id: Loop| Some(&works[region.flow.headed_by(region.copies[&flow.loops[id].header])?]);
        let heaviest = |&outer: &Loop| {
            let weight = |&id: &Loop| work_of(id).map_or(0, |work| analysis.nominal(work) as u64);
            flow.loops[outer].children.iter().copied().max_by_key(weight)
        };
        let chain = std::iter::successors(Some(root), heaviest).skip(1);
        Some(Starvation {
            kernel,
            rivals: chain.filter_map(|id| Some((id, work_of(id)?.clone().known()?))).collect(),
        })
    }

    /// For each rival: whether this launch is better than launching that loop again and again.
    pub fn emit(&self, host: &mut Host<'_>) -> Vec<(Loop, Value)> {
        let threads = threads(host, self.kernel);
        let [enough, launch] =
            [ENOUGH_THREADS, LAUNCH].map(|constant| host.builder.float(Type::F64, constant));
        let is_wide = host.builder.op(Opcode::FLe, &[enough, threads]);
        let launches = host.builder.op(Opcode::FMul, &[threads, launch]);
        let beats = |(id, work): &(Loop, Poly)| {
            let work = host.estimate(work);
            let is_slight = host.builder.op(Opcode::FLe, &[work, launches]);
            (*id, host.builder.op(Opcode::Or, &[is_wide, is_slight]))
        };
        self.rivals.iter().map(beats).collect()
    }
}
