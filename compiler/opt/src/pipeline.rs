//! Which passes run, in which order.

use kc_diagnostics::Diagnostic;
use kc_ir::{BlockData, Function, FunctionKind, Module, Opcode, SourceLoopId, Span};

use crate::codes;
use crate::edit::blocks::normalize;
use crate::edit::loop_form::shape_loops;
use crate::manager::{Options, Pass, Unit};
use crate::passes::checks::{self, Trust};
use crate::passes::{
    branches, cells, constants, dead_code, dead_stores, hoist, inline, number, params, promote, unroll,
};

/// How often a group of passes is repeated while each round still finds something.
const ROUND_LIMIT: usize = 8;

macro_rules! passes {
    ($($constant:ident $name:literal $run:expr;)*) => {
        $(const $constant: &Pass = &Pass { name: $name, run: $run };)*
        const FUNCTION_PASSES: &[&Pass] = &[$($constant),*];
    };
}

passes! {
    PROMOTE "promote" promote::run;
    PARAMS "params" params::run;
    CONSTANTS "constants" constants::run;
    NUMBER "number" number::run;
    BRANCHES "branches" branches::run;
    DEAD_CODE "dead-code" |unit| dead_code::remove_dead_code(unit.func);
    DEAD_STORES "dead-stores" dead_stores::run;
    LOOP_FORM "loop-form" |unit| shape_loops(unit.func, &mut unit.flow);
    HOIST "hoist" hoist::run;
    UNROLL "unroll" unroll::run;
    CELLS "cells" cells::run;
}

/// Inlines, builds SSA and simplifies each function, and leaves loops as they were written but in the
/// form of [`canonicalize_loops`](crate::canonicalize_loops).
///
/// Functions keep their ids: an internal one that nothing uses any more only loses its body. Likewise
/// a slot that became SSA values stays, with size 0.
///
/// # Errors
/// If inlining would make a kernel too large.
pub fn canonicalize(module: &mut Module, options: Options<'_>) -> Result<(), Diagnostic> {
    if inline::has_work(module) {
        // Promoting first makes each callee small once, not once for each copy.
        for_each_unit(module, options, build_ssa);
    }
    for _ in 0..ROUND_LIMIT {
        inline::run(module, options)?;
        for_each_unit(module, options, |unit| {
            // Whether a loop is found parallel should not hang on the level.
            if unit.options.level == 0
                && unit.func.kind == FunctionKind::Plain
                && unit.flow.has_cycle(unit.func)
            {
                unit.options.level = 1;
            }
            build_ssa(unit);
            if unit.options.level > 0 {
                unit.run(CONSTANTS);
            }
            simplify(unit);
        });
        if !inline::resolve_indirect_calls(module) {
            break;
        }
    }
    Ok(())
}

/// Simplifies a function without calls that will run many times: it also unrolls small loops, and
/// keeps memory in registers across the others where [`Function::restricted`] allows.
pub fn optimize_kernel(func: &mut Function, module: &Module, options: Options<'_>) {
    let unit = &mut Unit::new(func, module, options);
    build_ssa(unit);
    simplify(unit);
    if options.level < 2 {
        return;
    }
    for _ in 0..ROUND_LIMIT {
        if !unit.run(UNROLL) {
            break;
        }
        simplify(unit);
    }
    if unit.run(CELLS) | unit.run(DEAD_STORES) {
        settle(unit);
    }
}

/// Unrolls the small loops of host code that only compute. Its nests must have been outlined already.
pub fn optimize_host(func: &mut Function, module: &Module, options: Options<'_>) {
    let unit = &mut Unit::new(func, module, options);
    let (func, mut loops) = (&*unit.func, Vec::new());
    if unit.flow.has_cycle(func) {
        let found = unit.flow.loops(func);
        for (id, data) in found.loops.iter().filter(|(_, data)| data.children.is_empty()) {
            let mut ops = found
                .blocks(id)
                .iter()
                .flat_map(|&block| &func.blocks[block].insts)
                .map(|&it| func.insts[it].op);
            if !ops.any(|op| matches!(op, Opcode::Call | Opcode::CallIndirect | Opcode::Launch)) {
                loops.extend(func.blocks[data.header].source_loop);
            }
        }
    }
    loops.sort_unstable();
    let is_wanted =
        |header: &BlockData| header.source_loop.is_some_and(|id| loops.binary_search(&id).is_ok());
    if !loops.is_empty() && unroll::run_on(unit, &is_wanted) {
        simplify(unit);
    }
}

/// Unrolls those of some loops of the source that run a small constant number of times, and cleans up.
pub fn unroll_loops(func: &mut Function, module: &Module, loops: &[SourceLoopId], options: Options<'_>) {
    let unit = &mut Unit::new(func, module, options);
    for _ in 0..ROUND_LIMIT {
        if !unroll::run_on(unit, &|header| header.source_loop.is_some_and(|id| loops.contains(&id))) {
            break;
        }
        simplify(unit);
    }
}

/// Folds, numbers values, hoists and removes dead code, and leaves loops in canonical form.
pub fn clean_up(func: &mut Function, module: &Module, options: Options<'_>) {
    simplify(&mut Unit::new(func, module, options));
}

/// Puts a `check` before each access that may leave its object and each division that may be by zero,
/// adds their sites to the module, and cleans up. Whatever has been dealt with is flagged `SAFE`.
///
/// In a kernel, a pointer that was loaded from memory has no known object and goes unchecked.
pub fn insert_checks(func: &mut Function, module: &mut Module, trust: Trust, options: Options<'_>) {
    options.before(checks::NAME);
    let flow = normalize(func);
    let inserted = checks::insert(func, module, &flow, trust);
    options.after(checks::NAME, func, module);
    if inserted {
        settle(&mut Unit { func, module, flow, options });
    }
}

/// The names that [`run_passes`] takes and an [`Observer`](crate::Observer) hears.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    [inline::NAME, checks::NAME].into_iter().chain(FUNCTION_PASSES.iter().map(|pass| pass.name))
}

/// Runs exactly these passes, in order, on every function.
///
/// # Errors
/// If a name is unknown, or inlining would make a kernel too large.
pub fn run_passes(module: &mut Module, names: &[&str], options: Options<'_>) -> Result<(), Diagnostic> {
    for &name in names {
        if let Some(pass) = FUNCTION_PASSES.iter().find(|pass| pass.name == name) {
            for_each_unit(module, options, |unit| {
                unit.run(pass);
            });
        } else if name == inline::NAME {
            inline::run(module, options)?;
        } else if name == checks::NAME {
            let bare = Options { level: 0, ..options };
            for_each_function(module, |func, module| insert_checks(func, module, Trust::Footprint, bare));
        } else {
            let known = pass_names().collect::<Vec<_>>().join(", ");
            let error = Diagnostic::error(codes::UNKNOWN_PASS, Span::NONE, format!("unknown pass `{name}`"));
            return Err(error.with_note(format!("the passes are {known}")));
        }
    }
    Ok(())
}

fn for_each_function(module: &mut Module, mut edit: impl FnMut(&mut Function, &mut Module)) {
    for id in module.functions.keys() {
        if module.functions[id].is_defined() {
            module.edit(id, &mut edit);
        }
    }
}

fn for_each_unit(module: &mut Module, options: Options<'_>, edit: impl Fn(&mut Unit<'_>)) {
    for_each_function(module, |func, module| edit(&mut Unit::new(func, module, options)));
}

/// Promotes slots, and then those whose addresses the first ones held.
fn build_ssa(unit: &mut Unit<'_>) {
    for _ in 0..ROUND_LIMIT {
        unit.run(PARAMS);
        if !unit.run(PROMOTE) {
            break;
        }
    }
}

/// Joins blocks first, which leaves the other passes less to walk.
fn simplify(unit: &mut Unit<'_>) {
    if unit.options.level > 0 {
        unit.run(BRANCHES);
    }
    settle(unit);
}

/// Repeats the passes that feed each other. Hoisting is first, so that one numbering also finds the
/// duplicates that it brings together; most functions need one round.
fn settle(unit: &mut Unit<'_>) {
    let level = unit.options.level;
    for _ in 0..ROUND_LIMIT {
        if level >= 2 {
            unit.run(HOIST);
        }
        let again = (level > 0 && unit.run(NUMBER)) | unit.run(PARAMS);
        unit.run(DEAD_CODE);
        if level == 0 || !(again | unit.run(PROMOTE) | unit.run(BRANCHES)) {
            break;
        }
    }
    unit.run(LOOP_FORM);
}
