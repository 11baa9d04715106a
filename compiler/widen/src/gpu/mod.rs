//! A nest as grid kernels. Axis 0 lies along adjacent invocations.
//!
//! Most kernels run one tile in each invocation. One that reduces or keeps a histogram has work to do
//! for each workgroup, so it gets few of them and strides over the iterations.

mod group;
mod stage;

use kc_interface::{NestPlan, Scale, Target};
use kc_ir::{Builder, Edge, FuncId, Function, FunctionKind, Module, Nest, Opcode, Type, Value};

use crate::accumulators::{Accumulators, WORD_BYTES};
use crate::flow::{Steps, Values, define_safe, divert_checks, element, only_if, repeat, types_of, when};
use crate::histogram::{Histogram, Team};
use crate::profile::{Pattern, Profile};
use crate::tile::{Plane, Tiler, Tiling};
use crate::tuning::Tuning;
use crate::{add, declare, memory};
use group::Group;

/// A nest's kernels for a Vulkan device.
#[derive(Clone, Debug)]
pub struct GpuKernels {
    /// Runs the iterations.
    pub main: FuncId,
    /// For a reduction: combines the results of `main`'s workgroups.
    pub finish: Option<FuncId>,
    /// Their parameters, and how to dispatch them.
    pub plan: NestPlan,
}

/// Adds the kernels that run `nest` on `target`, with `body` in place of its own.
///
/// Reductions combine in an order that the dispatch's size fixes. A failed check skips no barrier.
pub fn for_gpu(
    module: &mut Module,
    nest: &Nest,
    body: &Function,
    target: &Target,
    scale: Scale,
    options: kc_opt::Options<'_>,
) -> GpuKernels {
    let tuning = Tuning::new(target.class, scale, options.level);
    let profile = Profile::new(nest, body, &tuning);
    let accumulators = Accumulators::new(module, nest);
    let volume = 1 << tuning.group_invocations.min(target.limits.group_invocations).ilog2();
    let group_size = group_size(nest, &profile, volume);
    let step = if tuning.spread { group_size[0] } else { 1 };
    let size = profile.tile(&tuning);
    let may_stage = tuning.stages
        && profile.pattern == Pattern::Contraction
        && group_size[0] == group_size[1]
        && size[1] > 1;
    let staged = may_stage
        .then(|| Tiler { module, nest, body, tuning: &tuning, options, step }.clamping(size))
        .and_then(|tile| stage::stage(&tile?, module, size, group_size[0], target.limits.shared_bytes));
    let is_staged = staged.is_some();
    let tiling = match staged {
        Some(tile) => Tiling::of_clamping(tile, size, nest, step),
        None => Tiler { module, nest, body, tuning: &tuning, options, step }.tiling(&profile),
    };
    let group = Group { accumulators: &accumulators, volume, subgroup_size: target.subgroup_size };

    let mut params = vec![Type::I32; 3];
    params.extend(nest.combine.map(|_| Type::PTR));
    let first_own = params.len();
    let own = &body.param_values()[body.params.len() - nest.parameters.len()..];
    params.extend(types_of(body, own));
    let mut main = declare(module, body, "kernel", FunctionKind::Grid, params);
    let b = &mut define_safe(&mut main);
    let params = b.func.param_values().to_vec();
    let names = own.iter().map(|&param| body.name_of(param).cloned());
    let hidden =
        ["count0", "count1", "count2", "partials"][..first_own].iter().map(|&name| Some(name.into()));
    for (&param, name) in params.iter().zip(hidden.chain(names)) {
        name.into_iter().for_each(|name| b.func.set_name(param, name));
    }

    let team = Team { member: flat_index(b, Opcode::ThreadIndex, Opcode::GroupSize), size: volume };
    let budget = tuning.histogram_bytes.min(target.limits.shared_bytes / 2);
    let table = |b: &mut Builder<'_>, bytes| group::shared(b, module, bytes);
    let histogram = Histogram::open(b, body, &params[first_own..], budget, team, table);
    let strides = nest.combine.is_some() || histogram.is_used();
    let grid = Grid {
        tiling: &tiling,
        axes: nest.axes.into(),
        step,
        strides,
        counts: &params[..3],
        params: &params[first_own..],
    };
    let state = tiling.initial_state(b, &accumulators);
    let origin = b.int(Type::I32, 0);
    let state = if is_staged { grid.together(b) } else { grid.along(b, grid.axes - 1, [origin; 3], &state) };
    let mut total = tiling.total(b, &accumulators, &state);
    if strides {
        total = rejoin_failed_checks(b, &total, &accumulators);
    }
    histogram.close(b);
    if nest.combine.is_some() {
        let index = flat_index(b, Opcode::GroupIndex, Opcode::GroupCount);
        let words = element(b, params[3], index, WORD_BYTES * accumulators.count() as u32);
        store_total(b, module, &group, team.member, total, words);
    }
    b.ret(&[]);

    memory::improve(&mut main, module, &tuning, options);
    let main = add(module, main, options);
    let finish = nest.combine.map(|_| {
        let finish = finisher(module, body, &group);
        add(module, finish, options)
    });
    // A driver that cuts loops short counts the trips of a body's loops in each stride.
    let group_limit = if target.cuts_loops && profile.loops {
        target.limits.group_count[0].min(0xffff)
    } else {
        tuning.group_limit
    };
    let plan = NestPlan {
        tile: tiling.size(),
        group_size,
        reshapeable: step == 1 || tiling.size()[0] == 1,
        group_limit: strides.then_some(group_limit),
        finish: finish.map(|id| module.functions[id].name.to_string()),
    };
    GpuKernels { main, finish, plan }
}

fn group_size(nest: &Nest, profile: &Profile, volume: u32) -> [u32; 3] {
    let width = match profile.pattern {
        _ if nest.axes == 1 => volume,
        Pattern::Contraction => 1 << volume.ilog2().div_ceil(2),
        Pattern::Stream | Pattern::Stencil | Pattern::Looping => volume.min(64),
    };
    [width, volume / width, 1]
}

/// The place of this thread in its group, or of this group in the launch, counting along axis 0 first.
fn flat_index(b: &mut Builder<'_>, index: Opcode, size: Opcode) -> Value {
    let slowest = b.value(index, Type::I32, 2, &[]);
    [1, 0].into_iter().fold(slowest, |outer, axis| {
        let (index, size) = (b.value(index, Type::I32, axis, &[]), b.value(size, Type::I32, axis, &[]));
        let before = b.op(Opcode::Mul, &[outer, size]);
        b.op(Opcode::Add, &[before, index])
    })
}

/// Gives each invocation its tiles.
struct Grid<'a> {
    tiling: &'a Tiling,
    axes: usize,
    /// The distance between a tile's lanes along axis 0: 1, or the workgroup's width.
    step: u32,
    strides: bool,
    counts: &'a [Value],
    params: &'a [Value],
}

impl Grid<'_> {
    /// The invocation's first iteration along an axis, and the iterations that its workgroup spans.
    fn place(&self, b: &mut Builder<'_>, axis: usize) -> (Value, Value) {
        let tile = i64::from(self.tiling.size()[axis]);
        let [thread, group, size] = [Opcode::ThreadIndex, Opcode::GroupIndex, Opcode::GroupSize]
            .map(|op| b.value(op, Type::I32, axis as u32, &[]));
        let group_span = b.op_imm(Opcode::Mul, size, tile);
        let group_start = b.op(Opcode::Mul, &[group, group_span]);
        let within = if axis == 0 && self.step > 1 { thread } else { b.op_imm(Opcode::Mul, thread, tile) };
        (b.op(Opcode::Add, &[group_start, within]), group_span)
    }

    /// Runs a staged tile in every invocation. One past the end takes the last iteration, and is told so.
    fn together(&self, b: &mut Builder<'_>) -> Values {
        let mut live = b.bool(true);
        let at = [0, 1, 2].map(|axis| {
            let ((first, _), last) = (self.place(b, axis), b.op_imm(Opcode::Sub, self.counts[axis], 1));
            let inside = b.op(Opcode::ULe, &[first, last]);
            live = b.op(Opcode::And, &[live, inside]);
            b.op(Opcode::UMin, &[first, last])
        });
        let plane = Plane { depth: at[2], params: &[self.params, &[live]].concat() };
        self.tiling.run_tile(b, plane, [at[0], at[1]], [self.counts[0], self.counts[1]], &[])
    }

    /// Finds the invocation's place along `axis` and each faster one, and runs its tiles.
    fn along(&self, b: &mut Builder<'_>, axis: usize, mut at: [Value; 3], state: &[Value]) -> Values {
        let ((from, group_span), to) = (self.place(b, axis), self.counts[axis]);
        let mut inner = |b: &mut Builder<'_>, index, state: &[Value]| {
            at[axis] = index;
            if axis > 0 {
                return self.along(b, axis - 1, at, state);
            }
            let plane = Plane { depth: at[2], params: self.params };
            self.tiling.run_tile(b, plane, [at[0], at[1]], [self.counts[0], self.counts[1]], state)
        };
        if self.strides {
            let groups = b.value(Opcode::GroupCount, Type::I32, axis as u32, &[]);
            let step = b.op(Opcode::Mul, &[groups, group_span]);
            return repeat(b, Steps { from, to, step }, state, inner);
        }
        let inside = b.op(Opcode::ULt, &[from, to]);
        when(b, inside, state, |b| inner(b, from, state))
    }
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
    let mut func = declare(module, body, "finish", FunctionKind::Grid, vec![Type::I32, Type::PTR, Type::PTR]);
    let b = &mut define_safe(&mut func);
    let [groups, partials, results] = [0, 1, 2].map(|index| b.func.param_values()[index]);
    for (param, name) in [(groups, "groups"), (partials, "partials"), (results, "results")] {
        b.func.set_name(param, name.into());
    }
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
