//! A nest as grid kernels. Axis 0 lies along adjacent invocations.
//!
//! Most kernels run one tile in each invocation. One that reduces or keeps a histogram has work to do
//! for each workgroup, so it gets few of them and strides over the iterations.

mod grid;
mod group;
mod stage;

use kc_interface::{Features, NestPlan, Scale, Target};
use kc_ir::{Builder, Edge, FuncId, Function, FunctionKind, Module, Name, Nest, Opcode, Type, Value};

use crate::accumulators::{Accumulators, WORD_BYTES};
use crate::flow::{Steps, Values, divert_checks, element, only_if, repeat};
use crate::histogram::{self, Histogram, Team};
use crate::profile::{Pattern, Profile};
use crate::tile::Tiler;
use crate::tuning::Tuning;
use crate::{Obstacle, Options, add, declare, memory, rows};
use grid::{Grid, flat_index};
use group::Group;

/// The workgroups that every device takes in one dispatch.
const MOST_GROUPS: u32 = 65_535;

/// A nest's kernels for a Vulkan device.
#[derive(Clone, Debug)]
pub struct GpuKernels {
    /// Runs the iterations.
    pub main: FuncId,
    /// For a reduction: combines the results of `main`'s workgroups.
    pub finish: Option<FuncId>,
    /// Their parameters, and how to dispatch them.
    pub plan: NestPlan,
    /// Why each invocation takes just one iteration at a time, if it does.
    pub obstacle: Option<Obstacle>,
}

/// Adds the kernels that run `nest` on `target`, with `body` in place of its own.
///
/// Reductions combine in an order that the dispatch's size fixes. A failed check skips no barrier.
pub fn for_gpu<'a>(
    module: &mut Module,
    nest: &Nest,
    body: &Function,
    target: &Target,
    scale: Scale,
    options: impl Into<Options<'a>>,
) -> GpuKernels {
    let widening = options.into();
    let (tuning, options) = (Tuning::new(target.class, scale, widening, body), widening.optimizer);
    let accumulators = Accumulators::new(module, nest);
    let copies = tuning.own_histograms && tuning.histogram_bytes > 0 && !histogram::bins(body).is_empty();
    let volume = if copies {
        target.subgroup_size.unwrap_or(tuning.least_invocations)
    } else {
        tuning.group_invocations
    };
    let volume = 1 << volume.min(target.limits.group_invocations).ilog2();
    let group = Group { accumulators: &accumulators, volume, subgroup_size: target.subgroup_size };
    let tiler = Tiler {
        body,
        axes: nest.axes.into(),
        accumulators: accumulators.count(),
        tuning: &tuning,
        options,
        step: 1,
    };
    let profile = Profile::new(&tiler);
    let group_size = group_size(nest, &profile, &tuning, volume);
    let sharers = tuning.row_sharers.min(group_size[0]).min(target.subgroup_size.unwrap_or(1));
    let may_share = profile.pattern == Pattern::Looping
        && sharers > 1
        && target.features.contains(Features::SUBGROUP_EXCHANGE);
    let own = tiler.axes..tiler.axes + tiler.accumulators;
    let shared =
        may_share.then(|| rows::rewrite(body, |rows| rows::team::share_out(rows, sharers, own))).flatten();
    let sharers = if shared.is_some() { sharers } else { 1 };
    let tiler = Tiler {
        body: shared.as_ref().unwrap_or(body),
        step: if tuning.spread { group_size[0] } else { 1 },
        ..tiler
    };
    let staged = stage::tiling(module, &tiler, &profile, group_size, target.limits.shared_bytes);
    let is_staged = staged.is_some();
    let tiling = staged.unwrap_or_else(|| tiler.tiling(module, &profile));

    let mut main = declare_main(module, nest, body);
    let entry = main.entry();
    let b = &mut Builder::at(&mut main, entry);
    let all = b.func.param_values().to_vec();
    let (hidden, params) = all.split_at(all.len() - nest.parameters.len());
    let counts = [hidden[0], hidden[1], hidden[2]];
    let grid =
        Grid { tiling: &tiling, axes: nest.axes.into(), spread: tuning.spread, sharers, counts, params };
    let team = Team { member: flat_index(b, Opcode::ThreadIndex, Opcode::GroupSize), size: volume, copies };
    let budget =
        tuning.histogram_bytes.min(target.limits.shared_bytes / if nest.combine.is_some() { 2 } else { 1 });
    let histogram =
        Histogram::open(b, body, params, budget, team, |b, bytes| group::shared(b, module, bytes));
    let strides = nest.combine.is_some() || histogram.is_used();
    if strides {
        let state = tiling.initial_state(b, &accumulators);
        let state = grid.run_strided(b, &state);
        let total = tiling.total(b, &accumulators, &state);
        let total = rejoin_failed_checks(b, &total, &accumulators);
        histogram.close(b);
        if let Some(&partials) = hidden.get(3) {
            let index = flat_index(b, Opcode::GroupIndex, Opcode::GroupCount);
            let words = element(b, partials, index, WORD_BYTES * accumulators.count() as u32);
            store_total(b, module, &group, team.member, total, words);
        }
    } else if is_staged {
        grid.run_together(b);
    } else {
        grid.run_once(b);
    }
    b.ret(&[]);

    let is_untidy = memory::improve(&mut main, module, &tuning, params, widening);
    let main = if is_untidy { add(module, main, options) } else { module.functions.push(main) };
    let finish = nest.combine.map(|_| {
        let finish = finisher(module, body, &group);
        add(module, finish, options)
    });
    // A driver that cuts loops short counts the trips of a body's loops over all the strides.
    let group_limit = if target.cuts_loops && profile.loops { MOST_GROUPS } else { tuning.group_limit };
    let plan = NestPlan {
        tile: tiling.size(),
        group_size,
        team: sharers,
        reshapeable: sharers == 1 && (!tuning.spread || tiling.size()[0] == 1),
        group_limit: strides.then_some(group_limit),
        strides: if profile.loops { 1 } else { tuning.strides * (tuning.group_invocations / volume).max(1) },
        finish: finish.map(|id| module.functions[id].name.to_string()),
    };
    GpuKernels { main, finish, plan, obstacle: tiling.obstacle }
}

/// The main kernel with just its entry block. Its parameters are as [`NestPlan`] lists them.
fn declare_main(module: &Module, nest: &Nest, body: &Function) -> Function {
    let counts = ["count0", "count1", "count2"].map(|name| (Type::I32, Some(name.into())));
    let partials = nest.combine.map(|_| (Type::PTR, Some("partials".into())));
    let own = body.param_values()[body.params.len() - nest.parameters.len()..].iter();
    let own = own.map(|&param| (body.ty(param), body.name_of(param).cloned()));
    let mut main = declare_kernel(module, body, "kernel", counts.into_iter().chain(partials).chain(own));
    let (before, after) = (body.params.len() as u32, main.params.len() as u32);
    main.restricted = body.restricted.iter().map(|&index| index + after - before).collect();
    main
}

fn declare_kernel(
    module: &Module,
    body: &Function,
    role: &str,
    params: impl IntoIterator<Item = (Type, Option<Name>)>,
) -> Function {
    let (types, names): (Vec<_>, Vec<_>) = params.into_iter().unzip();
    let mut func = declare(module, body, role, FunctionKind::Grid, types);
    Builder::define(&mut func);
    for (index, name) in names.into_iter().enumerate() {
        name.into_iter().for_each(|name| func.set_name(func.param_values()[index], name));
    }
    func
}

fn group_size(nest: &Nest, profile: &Profile, tuning: &Tuning, volume: u32) -> [u32; 3] {
    let width = match profile.pattern {
        _ if nest.axes == 1 => volume,
        Pattern::Contraction => 1 << volume.ilog2().div_ceil(2),
        Pattern::Stream | Pattern::Stencil | Pattern::Crossing | Pattern::Looping => {
            volume.min(tuning.group_width)
        }
    };
    [width, volume / width, 1]
}

/// Brings each invocation whose check fails here, with nothing to add, since barriers follow.
fn rejoin_failed_checks(b: &mut Builder<'_>, total: &[Value], accumulators: &Accumulators<'_>) -> Values {
    let (join, identity) = (b.add_block(&accumulators.types()), accumulators.identity(b));
    b.jump(join, total);
    b.block = join;
    divert_checks(b.func, &Edge::new(join, &identity));
    b.func.blocks[join].params.clone()
}

/// Combines the states of the whole workgroup, and writes the result to `words`.
fn store_total(
    b: &mut Builder<'_>,
    module: &mut Module,
    group: &Group<'_>,
    member: Value,
    state: Values,
    words: Value,
) {
    let total = group.combine(b, module, member, state);
    let is_first = b.op_imm(Opcode::Eq, member, 0);
    only_if(b, is_first, |b| group.accumulators.store(b, words, &total));
}

fn finisher(module: &mut Module, body: &Function, group: &Group<'_>) -> Function {
    let params = [(Type::I32, "groups"), (Type::PTR, "partials"), (Type::PTR, "results")];
    let mut func = declare_kernel(module, body, "finish", params.map(|(ty, name)| (ty, Some(name.into()))));
    let (entry, [groups, partials, results]) =
        (func.entry(), [0, 1, 2].map(|index| func.param_values()[index]));
    let b = &mut Builder::at(&mut func, entry);
    let accumulators = group.accumulators;
    let (member, step) =
        (b.value(Opcode::ThreadIndex, Type::I32, 0, &[]), b.int(Type::I32, group.volume.into()));
    let identity = accumulators.identity(b);
    let state = repeat(b, Steps { from: member, to: groups, step }, &identity, |b, index, state| {
        let words = element(b, partials, index, WORD_BYTES * accumulators.count() as u32);
        let partial = accumulators.load(b, words);
        accumulators.combine(b, state, &partial)
    });
    store_total(b, module, group, member, state, results);
    b.ret(&[]);
    func
}
