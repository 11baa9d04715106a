//! Gives CUDA's barriers and warps their meaning on Vulkan and on the CPU.
//!
//! In CUDA a thread may return while others go on to a barrier, and a warp is 32 threads that exchange
//! values under a mask. In Vulkan every invocation of a workgroup must reach every barrier, and a subgroup
//! has whatever size the device likes. A CPU has neither. The steps, one module each:
//!
//! 1. `geometry` folds the block's size into the kernel, before it is optimised and checked.
//! 2. `warps` turns warp operations into subgroup ones, or into shared memory and barriers.
//! 3. `divergence` asks whether all threads already reach the same barriers. Most often they do.
//! 4. If not, `exits` separates the early ways out, `schedule` puts the barriers in one order, and `lockstep`
//!    leads every thread through it.
//! 5. For the CPU, `phases` turns the code between barriers into loops over the threads, and `storage`
//!    finds memory for what they keep.

mod counts;
mod divergence;
mod edit;
mod exits;
mod flow;
mod geometry;
mod lockstep;
mod phases;
mod schedule;
mod storage;
mod uniform;
mod usage;
mod warps;

use kc_diagnostics::Diagnostic;
use kc_interface::host::Parameter;
use kc_interface::{Features, GridPlan, Target};
use kc_ir::{Builder, FuncId, Function, Module, Nest, Opcode, Type};
use kc_opt::Options;

pub use counts::fit_shared_memory;
pub use usage::{MemoryUse, memory_use};

use edit::{Change, rewrite};
use flow::{Flow, is_meeting};
use geometry::Shape;

/// The last parameters of a nest that takes any block: its sizes, its dynamic shared memory, and the grid's sizes.
const SIZE_PARAMETERS: usize = 7;

/// The errors that this crate reports.
pub mod codes {
    kc_diagnostics::codes! {
        TANGLED_BARRIER = "E0750", "barrier in a loop with several entries",
            "Threads that have returned or taken another path must be led through each barrier and warp \
             operation with the rest. That needs every loop around one to be entered only at its top, and a \
             `goto` or a `case` label into the middle of the loop breaks that. Enter it at the top, and \
             skip the first part with a flag.";
        RECURSIVE_KERNEL = "E0751", "kernel makes a call that cannot be inlined",
            "Every function that a kernel reaches is copied into it, so none may be recursive, be called \
             through a pointer that is chosen at run time, or be defined in another file. Rewrite recursion \
             as a loop with an explicit stack.";
        BLOCK_TOO_LARGE = "E0752", "block needs too much memory on the CPU",
            "On the CPU one thread runs a whole block, and keeps its shared memory, and whatever each of \
             its threads needs after a barrier, on the stack. That may take at most 4 MiB. Launch smaller \
             blocks, or make the local arrays smaller.";
        TOO_MANY_EXITS = "E0753", "too many early exits share the same code",
            "A thread that skips the remaining barriers must finish before the others pass their next one, \
             so each such way out gets its own copy of the code that follows. Here the copies would make \
             the kernel many times larger. Let all threads take the barriers, and guard the work between \
             them with a flag.";
    }
}

/// Readies a grid kernel for the optimiser. Call it first, then optimise and insert checks, and then call
/// [`for_gpu`] or [`for_cpu`].
///
/// With the block's size known, loops over `blockDim` unroll and most accesses to shared tiles need no check.
pub fn specialize(kernel: &mut Function, module: &Module, block: Option<[u32; 3]>) {
    if let Some(block) = block {
        geometry::fold_size(kernel, block);
        geometry::bound_indices(kernel, block);
    }
    warps::order_volatile_stores(kernel, module);
}

/// Whether a kernel's code depends on the size of the target's subgroups. Ask after [`specialize`].
pub fn uses_warps(kernel: &Function) -> bool {
    warps::are_used(kernel)
}

/// Rewrites a grid kernel so that all threads reach every barrier, and no warp operation is left.
///
/// Given the size of a block, it returns how to launch the result. Without one, a workgroup is a block of
/// whatever size the host specialises it for; if the kernel [uses warps](uses_warps) and the target's subgroups
/// hold whole ones, its width must be a multiple of theirs.
///
/// # Errors
/// If the kernel still makes a call, or its barriers are too tangled with the rest to be put in order.
pub fn for_gpu(
    kernel: &mut Function,
    module: &mut Module,
    block: Option<[u32; 3]>,
    target: &Target,
    options: Options<'_>,
) -> Result<Option<GridPlan>, Diagnostic> {
    refuse_calls(kernel, module)?;
    let mut group_size = block;
    let subgroup_size =
        target.subgroup_size.filter(|_| target.features.contains(Features::SUBGROUP_EXCHANGE));
    let has_warps = warps::are_used(kernel);
    if let (true, Some(size @ (32 | 64))) = (has_warps, subgroup_size) {
        group_size = block.map(|block| geometry::fill_subgroups(kernel, block, size));
        warps::map_to_subgroups(kernel, size);
    } else if has_warps {
        warps::emulate(kernel, module, block);
    }
    let has_meetings = kernel.contains(is_meeting);
    if has_meetings {
        // A failed check is a return like any other.
        kc_opt::lower_checks(kernel);
        align_threads(kernel)?;
    }
    if has_warps || has_meetings {
        kc_opt::clean_up(kernel, module, options);
    }
    Ok(group_size.map(|group_size| GridPlan { group_size }))
}

/// Makes a nest, each of whose iterations runs one block of a grid kernel, and adds its body to the module.
///
/// The three axes are the block's place in the grid. The parameters are the kernel's, and then the grid's
/// three sizes as `i32`. Unlike other nests it may name globals, and its iterations may meet in atomics.
///
/// Without a block, it takes any: four more `i32` come before the grid's sizes, which are the block's sizes and
/// the bytes of dynamic shared memory. `shared_bytes` is then the most that those may be.
///
/// # Errors
/// As for [`for_gpu`], and if a block needs too much memory.
pub fn for_cpu(
    kernel: &Function,
    module: &mut Module,
    block: Option<[u32; 3]>,
    shared_bytes: u32,
    options: Options<'_>,
) -> Result<Nest, Diagnostic> {
    refuse_calls(kernel, module)?;
    let mut parameters = memory_use(kernel, module).parameters;
    parameters
        .extend(std::iter::repeat_n(Parameter::Scalar, if block.is_some() { 3 } else { SIZE_PARAMETERS }));
    let mut body = kernel.clone();
    body.name = edit::unused_name(module, &format!("{}_block", kernel.name));
    block.into_iter().for_each(|block| geometry::fold_size(&mut body, block));
    if warps::are_used(&body) {
        warps::emulate(&mut body, module, block);
    }
    // Checks stay as they are: here a failed one stops the whole block.
    if body.contains(is_meeting) {
        align_threads(&mut body)?;
        kc_opt::clean_up(&mut body, module, options);
    }
    let (shape, dynamic_bytes) = match block {
        Some(block) => (Shape::Fixed(block), body.constant(Type::I32, shared_bytes.into())),
        None => (Shape::take_as_parameters(&mut body), geometry::add_parameter(&mut body)),
    };
    storage::simplify_shared_accesses(&mut body, module, dynamic_bytes);
    phases::split(&mut body, shape);
    storage::make_shared_slots(&mut body, module, shared_bytes);
    storage::check_size(&body)?;
    kc_opt::clean_up(&mut body, module, options);
    let body = module.functions.push(body);
    Ok(Nest {
        source: None,
        body,
        axes: 3,
        accumulators: Vec::new(),
        combine: None,
        parameters,
        cpu_only: None,
    })
}

/// Joins two results of [`for_cpu`] that take any block. `coarse` was made from a kernel each of whose threads
/// stands for `tile` of the other's along the first two axes, and runs the blocks that those divide, if there is
/// room for both.
pub fn prefer_coarse(
    module: &mut Module,
    plain: Nest,
    coarse: &Nest,
    tile: [u32; 2],
    options: Options<'_>,
) -> Nest {
    let [plain_body, coarse_body] = [plain.body, coarse.body].map(|id| &module.functions[id]);
    let mut body = plain_body.declaration();
    let mut to = Builder::define(&mut body);
    let params = to.func.param_values().to_vec();
    let (mut coarse_params, mut is_ragged) = (params.clone(), to.bool(false));
    for (size, threads) in coarse_params[params.len() - SIZE_PARAMETERS..].iter_mut().zip(tile) {
        let rest = to.op_imm(Opcode::URem, *size, threads.into());
        let has_rest = to.op_imm(Opcode::Ne, rest, 0);
        is_ragged = to.op(Opcode::Or, &[is_ragged, has_rest]);
        *size = to.op_imm(Opcode::UDiv, *size, threads.into());
    }
    let arms = [(); 2].map(|()| to.add_block(&[]));
    to.branch(is_ragged, arms[0], arms[1]);
    for (arm, (callee, args)) in arms.into_iter().zip([(plain_body, params), (coarse_body, coarse_params)]) {
        to.block = arm;
        to.inline(callee, &args);
        to.ret(&[]);
    }
    if storage::check_size(&body).is_ok() {
        kc_opt::clean_up(&mut body, module, options);
        module.functions[plain.body] = body;
    }
    plain
}

fn refuse_calls(kernel: &Function, module: &Module) -> Result<(), Diagnostic> {
    let is_call = |op| matches!(op, Opcode::Call | Opcode::CallIndirect);
    let Some((_, call)) = kernel.all_insts().find(|&(_, inst)| is_call(kernel.insts[inst].op)) else {
        return Ok(());
    };
    let data = &kernel.insts[call];
    let callee = (data.op == Opcode::Call).then(|| &module.functions[data.entity::<FuncId>()]);
    let message = match callee.filter(|callee| callee.is_defined()) {
        Some(callee) => format!("a kernel cannot use recursion, and `{}` is recursive", callee.name),
        None => format!("`{}` makes a call that cannot be inlined", kernel.name),
    };
    Err(Diagnostic::error(codes::RECURSIVE_KERNEL, kernel.spans[call], message))
}

/// Makes all threads of a block reach the same meetings in the same order, and makes each a barrier.
fn align_threads(kernel: &mut Function) -> Result<(), Diagnostic> {
    edit::end_blocks_at_meetings(kernel);
    kc_opt::canonicalize_loops(kernel);
    let flow = Flow::new(kernel);
    if divergence::meetings_are_uniform(kernel, &flow) {
        rewrite(kernel, |to, inst| {
            if to.func.insts[inst].op != Opcode::WarpSync {
                return Change::Keep;
            }
            to.effect(Opcode::Barrier, 0, &[]);
            Change::Remove
        });
    } else {
        exits::separate(kernel, &flow)?;
        kc_opt::close_loops(kernel);
        let schedule = schedule::Schedule::new(kernel, &Flow::new(kernel))?;
        lockstep::lead(kernel, &schedule);
    }
    Ok(())
}
