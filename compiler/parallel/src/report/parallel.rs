//! Says what makes a loop parallel, and under which guard.

use kc_ir::{Opcode, Value, ValueDef};

use super::{Explanation, names};
use crate::Verdict;
use crate::algebra::{Meaning, Poly};
use crate::dependence::{Analysis, Clause, Group, Proof};
use crate::scalars::Selection;

/// An assumption with a constant this large only says that nothing overflows.
const TYPE_LIMIT: u64 = 1 << 24;

pub fn explain(analysis: &mut Analysis<'_>, proof: &Proof, vouched: bool) -> Explanation {
    let (region, scalars) = (analysis.model.region, analysis.scalars);
    let limit = analysis.model.counting(region.last_root()).limit.clone().unwrap_or_default();
    let name = |value: Value| format!("`{}`", names::value(region, analysis.model.module, value));
    let mut treated: Vec<String> =
        scalars.folds.iter().map(|fold| format!("{} is {}", name(fold.start), noun(fold.op))).collect();
    treated.extend(scalars.selections.iter().map(|selection| describe(selection, name)));
    for update in &proof.updates {
        let array = analysis
            .accesses
            .iter()
            .find(|access| access.inst == update.store)
            .and_then(|access| access.base);
        treated.extend(array.map(|array| format!("each element of {} is {}", name(array), noun(update.op))));
    }
    treated.dedup();
    treated.extend(proof.private.iter().map(|private| format!("each has its own {}", name(private.base))));

    let mut reason =
        if vouched { "`#pragma omp parallel for` vouches for it" } else { "its iterations are independent" }
            .to_string();
    if !treated.is_empty() {
        reason += &format!(", given that {}", names::list(&treated, "and"));
    }
    let (guards, routine) = guards(analysis, proof, vouched, &limit);
    if !guards.is_empty() {
        reason += &format!("; at run time kc tests that {}", names::list(&guards, "and"));
    }
    let mut explanation = Explanation::new(reason);
    if !routine.is_empty() {
        let also = if guards.is_empty() { "at run time kc tests only" } else { "it also tests" };
        explanation.notes.push(format!("{also} that {}", names::list(&routine, "and")));
    }
    let reduces = !scalars.folds.is_empty()
        || !proof.updates.is_empty()
        || scalars.selections.iter().any(|it| it.order.is_some());
    Explanation { verdict: if reduces { Verdict::Reduction } else { Verdict::Parallel }, ..explanation }
}

fn noun(op: Opcode) -> &'static str {
    match op {
        Opcode::Add | Opcode::FAdd => "a sum",
        Opcode::Mul | Opcode::FMul => "a product",
        Opcode::And => "a conjunction",
        Opcode::Or => "a disjunction",
        Opcode::Xor => "a parity",
        Opcode::SMin | Opcode::UMin | Opcode::FMin => "a minimum",
        _ => "a maximum",
    }
}

fn describe(selection: &Selection, name: impl Fn(Value) -> String) -> String {
    let leader = name(selection.variables[0]);
    let Some(order) = selection.order else { return format!("{leader} keeps its last value") };
    let extreme = format!("{leader} is a {}", if order.least { "minimum" } else { "maximum" });
    let followers: Vec<String> = selection.variables[1..].iter().map(|&follower| name(follower)).collect();
    let place = if order.last_of_equals { "last" } else { "first" };
    if followers.is_empty() {
        extreme
    } else {
        format!("{extreme} with {} from its {place} place", names::list(&followers, "and"))
    }
}

/// The conditions that a caller could break, and those that only absurd sizes would.
fn guards(analysis: &Analysis<'_>, proof: &Proof, vouched: bool, limit: &Poly) -> (Vec<String>, Vec<String>) {
    let model = &analysis.model;
    let name =
        |group: usize| format!("`{}`", names::value(model.region, model.module, analysis.groups[group].base));
    let (mut guards, mut rivals) = (Vec::new(), analysis.rivals(vouched));
    // That an array overlaps a variable such as a global `n` is too unlikely to list.
    let is_variable = |group: usize| {
        let Group { base, accesses, .. } = &analysis.groups[group];
        let is_whole = |&index: &usize| analysis.accesses[index].offset.as_constant() == Some(0);
        matches!(model.region.func.def(*base), ValueDef::Global(_) | ValueDef::Slot(_))
            && accesses.iter().all(is_whole)
    };
    let has_variables =
        rivals.extract_if(.., |pair| pair.iter().any(|&group| is_variable(group))).count() > 0;
    for written in (0..analysis.groups.len()).filter(|&group| analysis.groups[group].is_written) {
        let others = rivals.extract_if(.., |pair| pair.contains(&written));
        let others: Vec<String> = others.map(|[a, b]| name(if a == written { b } else { a })).collect();
        guards.extend(
            (!others.is_empty())
                .then(|| format!("{} does not overlap {}", name(written), names::list(&others, "or"))),
        );
    }
    let mut clauses: Vec<&Clause> =
        proof.clauses.iter().filter(|clause| !clause.iter().any(|part| model.holds(part))).rev().collect();
    while let Some(clause) = clauses.pop() {
        // `k <= 0 or X` and `k >= 0 or X` read better as `k == 0 or X`.
        let pins = |other: &Clause, at: usize| {
            let mut flipped =
                clause.iter().enumerate().map(|(index, part)| if index == at { -part } else { part.clone() });
            other.len() == clause.len() && flipped.all(|part| other.contains(&part))
        };
        let pinned =
            (0..clause.len()).find(|&at| clauses.extract_if(.., |other| pins(other, at)).count() > 0);
        let words = |(at, part)| names::condition(model, part, Some(at) == pinned);
        let parts: Vec<String> = clause.iter().enumerate().map(words).collect();
        guards.push(format!("{}{}", if parts.len() > 1 { "either " } else { "" }, names::list(&parts, "or")));
    }
    let runs = (limit - 1).tightened();
    let is_derived =
        |poly: &Poly| poly.atoms().any(|atom| !matches!(model.atoms[atom].meaning, Meaning::Value { .. }));
    let (wide, signs): (Vec<&Poly>, Vec<&Poly>) =
        model.assumptions.iter().partition(|it| it.constant().unsigned_abs() >= TYPE_LIMIT);
    let mut routine: Vec<String> = signs
        .into_iter()
        .filter(|&it| *it != runs && !is_derived(it))
        .map(|it| names::condition(model, it, false))
        .collect();
    routine.extend(has_variables.then(|| "no array overlaps a variable".to_string()));
    routine.extend((!wide.is_empty()).then(|| "no index overflows".to_string()));
    (guards, routine)
}
