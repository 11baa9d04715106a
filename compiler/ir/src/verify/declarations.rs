//! The rules for what lies outside function bodies: names, signatures, globals and nests.

use kc_interface::host::Parameter;
use rustc_hash::FxHashMap;

use super::{Fault, Place};
use crate::{Function, FunctionKind, Global, Linkage, Module, Nest, Space, Symbol, Type, codes};

pub(super) fn check(module: &Module, faults: &mut Vec<Fault>) {
    let globals = module.globals.iter().map(|(id, global)| (&global.name, Place::Global(id)));
    let functions = module.functions.iter().map(|(id, func)| (&func.name, Place::Function(id)));
    let mut names = FxHashMap::default();
    for (name, place) in globals.chain(functions) {
        let first = *names.entry(name).or_insert(place);
        if first != place {
            let fault = Fault::new(codes::DUPLICATE_NAME, place, format!("`{name}` is defined twice"));
            faults.push(fault.with_related(first, "first defined here"));
        }
    }
    for (id, global) in &module.globals {
        let (place, subject) = (Place::Global(id), format_args!("global `{}`", global.name));
        report(faults, place, subject, global_rules(global));
        if global.relocations.iter().any(|relocation| !is_usable(module, relocation.target)) {
            let message = format!("{subject} holds the address of something that does not exist");
            faults.push(Fault::new(codes::DANGLING, place, message));
        }
    }
    for (id, nest) in &module.nests {
        let exists = |func| module.functions.is_valid(func);
        let has_source = nest.source.is_none_or(|source| module.source_loops.is_valid(source));
        if exists(nest.body) && nest.combine.is_none_or(exists) && has_source {
            report(faults, Place::Nest(id), format_args!("nest #{}", id.as_u32()), nest_rules(module, nest));
        } else {
            let message = format!("nest #{} names a function or loop that does not exist", id.as_u32());
            faults.push(Fault::new(codes::DANGLING, Place::Nest(id), message));
        }
    }
}

/// Whether a symbol exists and has an address.
pub(super) fn is_usable(module: &Module, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Global(id) => module.globals.is_valid(id),
        Symbol::Function(id) => {
            module.functions.get(id).is_some_and(|func| func.is_defined() || func.linkage == Linkage::Import)
        }
    }
}

/// Whether a rule is broken, and what to say if so.
type Rule = (bool, &'static str);

pub(super) fn report<const N: usize>(
    faults: &mut Vec<Fault>,
    place: Place,
    subject: std::fmt::Arguments<'_>,
    rules: [Rule; N],
) {
    for (_, complaint) in rules.into_iter().filter(|&(broken, _)| broken) {
        faults.push(Fault::new(codes::BAD_DECLARATION, place, format!("{subject} {complaint}")));
    }
}

pub(super) fn function_rules(func: &Function) -> [Rule; 7] {
    let is_pointer = |&index: &u32| func.params.get(index as usize) == Some(&Type::PTR);
    let mut types = func.params.iter().chain(&func.returns);
    [
        (!types.all(|ty| ty.holds_values()), "takes or returns a type that holds no value"),
        (
            !func
                .structs
                .iter()
                .all(|it| it.suits(&func.params) && (!it.is_result || func.returns.is_empty())),
            "has a struct that does not suit its signature",
        ),
        (!func.restricted.iter().all(is_pointer), "has a `restrict` parameter that is no pointer"),
        (func.linkage == Linkage::Import && func.is_defined(), "is an import, but has a body"),
        (
            func.kind == FunctionKind::Grid && !func.returns.is_empty(),
            "is a grid kernel, but returns a value",
        ),
        (func.kind != FunctionKind::Plain && func.variadic, "is a kernel, but is variadic"),
        (
            func.slots.values().any(|slot| !slot.align.is_power_of_two()),
            "has a slot whose alignment is no power of two",
        ),
    ]
}

fn global_rules(global: &Global) -> [Rule; 4] {
    let has_contents = !global.init.is_empty() || !global.relocations.is_empty();
    let is_shared = matches!(global.space, Space::Shared | Space::DynamicShared);
    let outside = |offset: u64| offset.saturating_add(8) > global.size;
    [
        (!global.align.is_power_of_two(), "has an alignment that is no power of two"),
        (global.init.len() as u64 > global.size, "has more initial bytes than its size"),
        (global.relocations.iter().any(|at| outside(at.offset)), "has a relocation outside itself"),
        (
            has_contents && (is_shared || global.linkage == Linkage::Import),
            "is shared or imported, but has contents",
        ),
    ]
}

fn nest_rules(module: &Module, nest: &Nest) -> [Rule; 6] {
    let state: Vec<Type> = nest.accumulators.iter().map(|accumulator| accumulator.ty).collect();
    let (body, combine) = (&module.functions[nest.body], nest.combine.map(|id| &module.functions[id]));
    let leading = [&vec![Type::I32; nest.axes.into()][..], &state].concat();
    let suits = |(&ty, parameter): (&Type, &Parameter)| {
        !ty.is_vector() && (ty == Type::PTR) == matches!(parameter, Parameter::Pointer(_))
    };
    let takes_them = body.params.strip_prefix(&leading[..]).is_some_and(|rest| {
        rest.len() == nest.parameters.len() && rest.iter().zip(&nest.parameters).all(suits)
    });
    let combines = |combine: &Function| combine.params == state.repeat(2) && combine.returns == state;
    let mut parts = combine.into_iter().chain([body]);
    [
        (!(1..=3).contains(&nest.axes), "must have 1 to 3 axes"),
        (state.iter().any(|ty| ty.is_vector()), "has an accumulator that is no scalar"),
        (parts.any(|part| part.kind != FunctionKind::NestPart), "names a function that is no `nest_part`"),
        (!takes_them, "has a body that does not take its indices, accumulators and parameters"),
        (body.returns != state, "has a body that does not return its accumulators"),
        (
            !combine.map_or(state.is_empty(), combines),
            "has no function that combines two sets of its accumulators",
        ),
    ]
}
