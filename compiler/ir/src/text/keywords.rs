//! The words for flags and for the parts of declarations. Stored files depend on them.

use kc_interface::host::PointerUse;

use crate::{Flags, FunctionKind, Linkage, Opcode, Space, Type};

pub(super) const FLAGS: &[(&str, Flags)] = &[
    ("contract", Flags::CONTRACT),
    ("reorder", Flags::REORDER),
    ("fast", Flags::FAST),
    ("volatile", Flags::VOLATILE),
    ("in_footprint", Flags::IN_FOOTPRINT),
    ("safe", Flags::SAFE),
];

const _: () = assert!(FLAGS.len() == Flags::all().bits().count_ones() as usize, "a flag has no word");

pub(super) const LINKAGES: &[(&str, Linkage)] = &[("export", Linkage::Export), ("import", Linkage::Import)];

pub(super) const FUNCTION_KINDS: &[(&str, FunctionKind)] =
    &[("func", FunctionKind::Plain), ("nest_part", FunctionKind::NestPart), ("grid", FunctionKind::Grid)];

pub(super) const SPACES: &[(&str, Space)] = &[
    ("global", Space::Mutable),
    ("constant", Space::Constant),
    ("shared", Space::Shared),
    ("dynamic_shared", Space::DynamicShared),
];

/// Each property of a nest's pointer, with its word.
pub(super) fn pointer_uses(usage: &mut PointerUse) -> [(&'static str, &mut bool); 4] {
    let PointerUse { reads_anywhere, writes_anywhere, overwrites, exact } = usage;
    [
        ("reads_anywhere", reads_anywhere),
        ("writes_anywhere", writes_anywhere),
        ("overwrites", overwrites),
        ("exact", exact),
    ]
}

/// The word for a meaning, if it has one.
pub(super) fn word_for<T: PartialEq>(table: &[(&'static str, T)], meaning: T) -> Option<&'static str> {
    table.iter().find(|(_, known)| *known == meaning).map(|&(word, _)| word)
}

/// The meaning of a word, if it has one.
pub(super) fn meaning_of<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|&&(known, _)| known == word).map(|&(_, meaning)| meaning)
}

/// The alignment that goes without saying: one lane of what is loaded or stored.
pub(super) fn usual_alignment(op: Opcode, result: Type, second_operand: Option<Type>) -> u32 {
    match op {
        Opcode::Load => result.lane().bytes(),
        Opcode::Store => second_operand.map_or(1, |ty| ty.lane().bytes()),
        _ => 1,
    }
}
