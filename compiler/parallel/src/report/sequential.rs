//! Says what keeps a loop sequential, and what would free it.

use kc_ir::{Flags, Inst, Module, Opcode, Value};

use super::{Explanation, names};
use crate::algebra::{Atom, Meaning, Poly};
use crate::dependence::{Analysis, Conflict, Meeting};
use crate::obstacle::{Flaw, Obstacle, Recurrence};
use crate::region::Region;

const PRAGMA: &str = "say so with `#pragma omp parallel for`";

/// Explains an obstacle other than a conflict.
pub fn explain(region: Option<&Region>, module: &Module, obstacle: &Obstacle) -> Explanation {
    let too_large = || {
        Explanation::new("it is too large or too deeply nested to analyse")
            .help("split it into simpler loops")
    };
    let Some(region) = region else { return too_large() };
    let span = |inst: Inst| region.func.spans[inst];
    match *obstacle {
        Obstacle::TooLarge | Obstacle::Conflict(_) => too_large(),
        Obstacle::Effect(inst) => effect(region, module, inst).label(span(inst), "this must happen in order"),
        Obstacle::EarlyExit(inst) => {
            Explanation::new("it may stop early, so an iteration runs only if those before it went on")
                .label(span(inst), "this may end the loop")
                .help("find where to stop in a loop of its own, then use that as the bound")
        }
        Obstacle::Uncounted(None) => Explanation::new("it never ends"),
        Obstacle::Uncounted(Some(inst)) => {
            Explanation::new("the number of its iterations is not known when it starts")
                .label(span(inst), "this depends on what the loop does")
                .help("step a counter by a fixed amount towards a bound that the loop does not change")
        }
        Obstacle::Recurrence(recurrence) => self::recurrence(region, module, recurrence),
        Obstacle::Speculation(inst) => {
            Explanation::new("a read at an unpredictable place depends on a running result")
                .label(span(inst), "this would be read in every iteration")
                .help("read it before the test, or after the loop")
        }
        Obstacle::Unbounded(inst) => {
            Explanation::new("it declares a variable-length array and indexes it unpredictably")
                .label(span(inst), "this index has no known bounds")
                .help("give the array a constant size")
        }
    }
}

fn effect(region: &Region, module: &Module, inst: Inst) -> Explanation {
    let data = region.func.insts[inst];
    match data.op {
        Opcode::Call => {
            let callee = &module.functions[data.entity::<kc_ir::FuncId>()];
            let why =
                if callee.is_defined() { "which cannot be inlined" } else { "whose effects are not known" };
            Explanation::new(format!("it calls `{}`, {why}", callee.name))
                .help("move the call out of the loop")
        }
        Opcode::CallIndirect => {
            Explanation::new("it calls a function through a pointer").help("call the function by its name")
        }
        Opcode::StackMark | Opcode::StackAlloc | Opcode::StackRelease => {
            Explanation::new("it declares an array whose size changes")
                .help("give the array the same size in every iteration")
        }
        _ if data.flags.contains(Flags::VOLATILE) => Explanation::new("it makes a volatile access"),
        _ => Explanation::new("it has an effect whose order shows"),
    }
}

fn recurrence(region: &Region, module: &Module, Recurrence { variable, flaw }: Recurrence) -> Explanation {
    let (func, name) = (&region.func, format!("`{}`", names::value(region, module, variable)));
    let next = region.carried(variable).map_or(variable, |(.., next)| next);
    let update = last_update(region, next).map_or(kc_ir::Span::NONE, |inst| func.spans[inst]);
    let carried = || {
        Explanation::new(format!("each iteration needs the {name} that the one before left"))
            .label(update, format!("{name} changes here"))
    };
    match flaw {
        Flaw::Strict(inst) => Explanation::new(format!("{name} is rounded at each step, and `-C fp=strict` forbids another order"))
            .label(func.spans[inst], "this may not be reordered")
            .help("without `-C fp=strict` it is a reduction"),
        Flaw::TakesNan(inst) => Explanation::new(format!("a NaN would restart the search for {name}"))
            .label(func.spans[inst], "a NaN makes this false, and so is taken")
            .help("turn the test around so that a NaN is skipped, as in `x < m ? x : m`, or use `fmin` or `fmax`"),
        Flaw::Mixed(first, second) => Explanation::new(format!("{name} is updated by two operations whose order matters"))
            .label(func.spans[first], "one operation")
            .label(func.spans[second], "another")
            .help("a reduction applies one associative operation")
            .racing(surely_recurs(region, variable, next)),
        Flaw::Observed(inst) => carried()
            .label(func.spans[inst], "its running value is used here")
            .help(format!("compute {name} from the loop's counter, or set it in every iteration before it is used"))
            .racing(surely_recurs(region, variable, next)),
        Flaw::Reassigned => carried()
            .help(format!("set {name} in every iteration before it is used, or only ever accumulate into it"))
            .racing(surely_recurs(region, variable, next)),
    }
}

/// An instruction that gives a carried variable its next value.
fn last_update(region: &Region, next: Value) -> Option<Inst> {
    let joined = |&value: &Value| {
        region.incoming(value).map(|(.., value)| value).max_by_key(|&it| region.func.def_inst(it))
    };
    std::iter::successors(Some(next), joined).take(8).find_map(|value| region.func.def_inst(value))
}

/// Whether every iteration computes a variable from its value in the one before.
fn surely_recurs(region: &Region, variable: Value, next: Value) -> bool {
    let is_choice = |value| matches!(region.func.operation(value), Some((Opcode::Select, _)));
    region.ingredients(next, is_choice).contains(&variable)
}

/// Explains two accesses that may meet.
pub fn conflict(analysis: &mut Analysis<'_>, conflict: &Conflict) -> Explanation {
    let (region, meeting) = (analysis.model.region, analysis.meeting(conflict));
    let [first, second] = conflict.accesses.map(|index| analysis.accesses[index].clone());
    let spans = [&first, &second].map(|access| region.func.spans[access.inst]);
    let verbs = [&first, &second].map(|access| if access.writes { "write" } else { "read" });
    let Some(base) = first.base.filter(|_| second.base.is_some()) else {
        return Explanation::new(
            "it uses a pointer from memory, which may point to what another iteration writes",
        )
        .label(spans[0], "this is written")
        .label(spans[1], "this may be anywhere")
        .help(format!("index one flat array instead; or, if the iterations are independent, {PRAGMA}"));
    };
    let array = format!("`{}`", names::value(region, analysis.model.module, base));
    let is_counter = |atom| analysis.model.atoms.counted(atom).is_some();
    let is_regular =
        [&first, &second].iter().all(|it| it.offset.is_known() && it.offset.variants().all(is_counter));
    let is_certain = meeting.as_ref().is_some_and(|meeting| meeting.is_certain);
    let may = |verb| if is_certain { format!("{verb}s") } else { format!("may {verb}") };
    let reason = match (first.writes, second.writes) {
        (true, true) => format!(
            "two iterations {}write the same element of {array}",
            if is_certain { "" } else { "may " }
        ),
        (true, false) if conflict.less.is_some() && is_regular => {
            format!("an iteration {} an element of {array} that an earlier one wrote", may("read"))
        }
        (false, true) if conflict.less.is_some() && is_regular => {
            format!("an iteration {} an element of {array} that an earlier one read", may("overwrite"))
        }
        _ => format!("an iteration may read an element of {array} that another one writes"),
    };
    let mut explanation = Explanation::new(reason).racing(is_certain);
    let shown = meeting.filter(|_| is_regular);
    let when = [0, 1]
        .map(|side| shown.as_ref().and_then(|it| iteration(analysis, conflict.accesses[side], it, side)));
    if when == [None, None] && conflict.accesses[0] == conflict.accesses[1] {
        explanation = explanation.label(spans[0], "this may be the same element in two iterations");
    } else {
        for (side, when) in when.into_iter().enumerate() {
            let who = when.map_or_else(
                || ["one iteration", "another"][side].into(),
                |when| format!("iteration {when}"),
            );
            let what = ["an element here", "the same element here"][side];
            explanation = explanation.label(spans[side], format!("{who} {} {what}", may(verbs[side])));
        }
    }
    explanation.notes.extend(shown.and_then(|meeting| example(analysis, &meeting)));
    explanation.help(if is_regular {
        advice(analysis, conflict, &array)
    } else {
        format!("kc cannot tell where this index points; if no two iterations meet, {PRAGMA}")
    })
}

/// What would free a loop from a conflict between predictable accesses.
fn advice(analysis: &Analysis<'_>, conflict: &Conflict, array: &str) -> String {
    let (region, [first, second]) =
        (analysis.model.region, conflict.accesses.map(|index| &analysis.accesses[index]));
    let counter = analysis.model.counter(region.last_root());
    let looks_like_scratch = conflict.accesses[0] < conflict.accesses[1]
        && [first, second].iter().all(|it| !it.offset.is_invariant() && !it.offset.mentions(counter))
        && region.flow.loops.innermost(first.block) != region.flow.loops.innermost(second.block);
    match (first.writes, second.writes) {
        (true, false) if looks_like_scratch => {
            format!("if {array} is scratch that each iteration fills before use, declare it inside the loop")
        }
        (true, true) => {
            format!(
                "give each iteration its own element of {array}, or accumulate into it with one operation"
            )
        }
        (true, false) => {
            format!("this is a recurrence; if the old values of {array} will do, read them from a copy")
        }
        _ => "write the results to a second array".to_string(),
    }
}

/// The values of the counters around an access at a meeting, such as `y = 1, x = 2`.
fn iteration(analysis: &mut Analysis<'_>, access: usize, meeting: &Meeting, side: usize) -> Option<String> {
    let (region, model) = (analysis.model.region, &mut analysis.model);
    let known = meeting.values[side].iter().chain(&meeting.values[2]);
    let given = |atom: Atom| known.clone().find(|entry| entry.0 == atom).map(|entry| entry.1);
    let mut parts = Vec::new();
    for id in region.flow.around(analysis.accesses[access].block) {
        let mut params = region.func.blocks[region.header(id)].params.iter().copied();
        let is_named =
            |param| region.func.ty(param).is_int() && region.name_of(param, model.module).is_some();
        let named: Vec<Value> = params.by_ref().filter(|&param| is_named(param)).collect();
        let Some(counter) = named.into_iter().find(|&param| model.step(param).is_some()) else {
            parts.extend(
                given(model.counter(id))
                    .filter(|_| id == region.last_root())
                    .map(|count| format!("number {}", count + 1)),
            );
            continue;
        };
        let mut value = model.modular(counter);
        for atom in value.variants().collect::<Vec<_>>() {
            value = value.substitute(atom, &Poly::from(given(atom)?));
        }
        parts.push(format!(
            "{} = {}",
            names::value(region, model.module, counter),
            names::poly(model, &value)
        ));
    }
    parts.reverse();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// The values of the symbols at a meeting.
fn example(analysis: &Analysis<'_>, meeting: &Meeting) -> Option<String> {
    let model = &analysis.model;
    let is_named = |&&(atom, _): &&(Atom, i64)| matches!(model.atoms[atom].meaning, Meaning::Value { value, .. } if model.region.func.ty(value).is_int());
    let values = meeting.values[2].iter().filter(is_named);
    let values: Vec<String> =
        values.map(|&(atom, value)| format!("{} = {value}", names::atom(model, atom))).collect();
    (!values.is_empty())
        .then(|| format!("they meet like this when {}, for example", names::list(&values, "and")))
}
