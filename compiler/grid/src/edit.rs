//! Small questions and rewrites that several steps share.

use kc_ir::{
    Block, Builder, Function, Inst, Module, Name, Opcode, Root, Roots, SecondaryMap, Space, Type, Value,
    ValueDef,
};
use smallvec::SmallVec;

use crate::flow::is_meeting;

/// What becomes of an instruction, after whatever was built in its place.
pub(crate) enum Change {
    Keep,
    Remove,
    /// It goes, and this stands for its result.
    Replace(Value),
}

/// Offers each instruction to `change`, with a builder at its place.
pub(crate) fn rewrite(func: &mut Function, mut change: impl FnMut(&mut Builder<'_>, Inst) -> Change) {
    for block in func.layout.clone() {
        let mut to = Builder::at(func, block);
        for inst in std::mem::take(&mut to.func.blocks[block].insts) {
            to.span = to.func.spans[inst];
            match change(&mut to, inst) {
                Change::Keep => to.push(inst),
                Change::Remove => {}
                Change::Replace(value) => {
                    let result = to.func.result(inst).expect("only a result can be replaced");
                    to.func.replace(result, value);
                }
            }
        }
    }
    func.apply_replacements();
}

/// Changes the uses of some values, whose definitions stay.
pub(crate) fn substitute(func: &mut Function, substitutes: &SecondaryMap<Value, Option<Value>>) {
    for inst in func.all_insts().map(|(_, inst)| inst).collect::<Vec<_>>() {
        func.map_uses(inst, |value| substitutes[value].unwrap_or(value));
    }
}

/// Replaces each value that an instruction uses, where finding the replacement may add to the function.
pub(crate) fn replace_uses(
    func: &mut Function,
    inst: Inst,
    mut replace: impl FnMut(&mut Function, Value) -> Value,
) {
    let mut uses: SmallVec<[Value; 8]> = func.uses(inst).collect();
    uses.iter_mut().for_each(|value| *value = replace(func, *value));
    let mut replacements = uses.into_iter();
    func.map_uses(inst, |value| replacements.next().unwrap_or(value));
}

/// Empties the entry block, leaving it unterminated, and returns the block where the kernel's code now starts.
pub(crate) fn open_entry(func: &mut Function) -> Block {
    kc_opt::split_block(func, func.entry(), 0)
}

/// Follows each meeting by a jump to a block that nothing else leads to.
pub(crate) fn end_blocks_at_meetings(func: &mut Function) {
    for block in func.layout.clone() {
        for at in (0..func.blocks[block].insts.len()).rev() {
            if is_meeting(func.insts[func.blocks[block].insts[at]].op) {
                let after = kc_opt::split_block(func, block, at + 1);
                Builder::at(func, block).jump(after, &[]);
            }
        }
    }
}

/// The address of an array's element.
pub(crate) fn element(to: &mut Builder<'_>, array: Value, index: Value, stride: u32) -> Value {
    let index = to.resize(index, Type::I64, false);
    let offset = to.op_imm(Opcode::Mul, index, stride.into());
    to.op(Opcode::PtrAdd, &[array, offset])
}

/// Whether an address is certainly in shared memory.
pub(crate) fn is_shared(func: &Function, module: &Module, roots: &Roots, address: Value) -> bool {
    let Root::One(root) = roots.of(func, address) else { return false };
    matches!(func.def(root), ValueDef::Global(id) if matches!(module.globals[id].space, Space::Shared | Space::DynamicShared))
}

/// A name that no function or global has.
pub(crate) fn unused_name(module: &Module, stem: &str) -> Name {
    let is_free = |name: &String| {
        module.function_named(name).is_none() && module.globals.values().all(|global| *global.name != **name)
    };
    let mut names = std::iter::once(stem.to_owned()).chain((1..).map(|number| format!("{stem}_{number}")));
    names.find(is_free).expect("there is no end of names").into()
}
