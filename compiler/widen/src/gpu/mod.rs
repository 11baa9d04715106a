//! A nest as grid kernels. Axis 0 lies along adjacent invocations.
//!
//! Most kernels run one tile in each invocation. One that reduces or keeps a histogram has work to do
//! for each workgroup, so it gets few of them and strides over the iterations.

mod grid;
mod group;
mod layout;
mod stage;

use kc_interface::{NestPlan, Scale, Target};
use kc_ir::{Builder, Edge, FuncId, Function, FunctionKind, Module, Name, Nest, Opcode, Type, Value};

use crate::accumulators::{Accumulators, WORD_BYTES};
use crate::flow::{Steps, Values, divert_checks, element, only_if, repeat};
use crate::histogram::{Histogram, Team};
use crate::tile::Tiler;
use crate::tuning::Tuning;
use crate::{Obstacle, Options, add, declare, memory};
use grid::{Grid, flat_index};
use group::Group;
use layout::Layout;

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
    let axes = nest.axes.into();
    let tiler = Tiler { body, axes, accumulators: accumulators.count(), tuning: &tuning, options, step: 1 };
    let Layout { tiling, group_size, sharers, is_staged, copies_histograms: copies, loops } =
        Layout::new(module, tiler, target);
    let volume = group_size.iter().product();
    let group = Group { accumulators: &accumulators, volume, subgroup_size: target.subgroup_size };

    let mut main = declare_main(nest, body);
    let entry = main.entry();
    let b = &mut Builder::at(&mut main, entry);
    let all = b.func.param_values().to_vec();
    let (hidden, params) = all.split_at(all.len() - nest.parameters.len());
    let counts = [hidden[0], hidden[1], hidden[2]];
    let grid = Grid { tiling: &tiling, axes, spread: tuning.spread, sharers, counts, params };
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
    let main = if is_untidy { add(module, main, options) } else { module.add_function(main) };
    let finish = nest.combine.map(|_| {
        let finish = finisher(module, body, &group);
        add(module, finish, options)
    });
    // The table's figures are for its usual workgroup.
    let smaller_by = (tuning.group_invocations / volume).max(1);
    // A driver that cuts loops short counts the trips of a body's loops over all the strides.
    let group_limit = if target.cuts_loops && loops { MOST_GROUPS } else { tuning.group_limit * smaller_by };
    let plan = NestPlan {
        tile: tiling.size(),
        group_size,
        team: sharers,
        reshapeable: sharers == 1 && (!tuning.spread || tiling.size()[0] == 1),
        group_limit: strides.then_some(group_limit),
        strides: if loops { 1 } else { tuning.strides * smaller_by },
        finish: finish.map(|id| module.functions[id].name.to_string()),
    };
    GpuKernels { main, finish, plan, obstacle: tiling.obstacle }
}

/// The main kernel with just its entry block. Its parameters are as [`NestPlan`] lists them.
fn declare_main(nest: &Nest, body: &Function) -> Function {
    let counts = ["count0", "count1", "count2"].map(|name| (Type::I32, Some(name.into())));
    let partials = nest.combine.map(|_| (Type::PTR, Some("partials".into())));
    let own = body.param_values()[body.params.len() - nest.parameters.len()..].iter();
    let own = own.map(|&param| (body.ty(param), body.name_of(param).cloned()));
    let mut main = declare_kernel(body, "kernel", counts.into_iter().chain(partials).chain(own));
    let (before, after) = (body.params.len() as u32, main.params.len() as u32);
    main.restricted = body.restricted.iter().map(|&index| index + after - before).collect();
    main
}

fn declare_kernel(
    body: &Function,
    role: &str,
    params: impl IntoIterator<Item = (Type, Option<Name>)>,
) -> Function {
    let (types, names): (Vec<_>, Vec<_>) = params.into_iter().unzip();
    let mut func = declare(body, role, FunctionKind::Grid, types);
    Builder::define(&mut func);
    for (index, name) in names.into_iter().enumerate() {
        name.into_iter().for_each(|name| func.set_name(func.param_values()[index], name));
    }
    func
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
    let mut func = declare_kernel(body, "finish", params.map(|(ty, name)| (ty, Some(name.into()))));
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
