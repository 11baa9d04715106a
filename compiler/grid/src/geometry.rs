//! The shape of a block, and a thread's place in it.

use kc_ir::{Builder, Function, Opcode, Type, Value};

use crate::edit::{Change, open_entry, rewrite};

/// Makes the block's size a constant.
pub(crate) fn fold_size(func: &mut Function, block: [u32; 3]) {
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::GroupSize => {
            Change::Replace(to.int(Type::I32, block[data.imm as usize].into()))
        }
        _ => Change::Keep,
    });
}

/// Bounds each thread index in a way that range analysis sees.
pub(crate) fn bound_indices(func: &mut Function, block: [u32; 3]) {
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::ThreadIndex => Change::Replace(match block[data.imm as usize] {
            1 => to.int(Type::I32, 0),
            size => {
                let index = to.value(data.op, Type::I32, data.imm, &[]);
                to.op_imm(Opcode::UMin, index, i64::from(size) - 1)
            }
        }),
        _ => Change::Keep,
    });
}

/// The thread's number in its block, with x varying fastest. Each 32 in a row are a warp.
pub(crate) fn thread_number(to: &mut Builder<'_>, block: Option<[u32; 3]>) -> Value {
    let mut number = to.int(Type::I32, 0);
    for axis in (0..3).rev().filter(|&axis| block.is_none_or(|block| block[axis as usize] > 1)) {
        let size = match block {
            Some(block) => to.int(Type::I32, block[axis as usize].into()),
            None => to.value(Opcode::GroupSize, Type::I32, axis, &[]),
        };
        let (rows, index) =
            (to.op(Opcode::Mul, &[number, size]), to.value(Opcode::ThreadIndex, Type::I32, axis, &[]));
        number = to.op(Opcode::Add, &[rows, index]);
    }
    number
}

/// The inverse of [`thread_number`], along one axis.
pub(crate) fn thread_index(to: &mut Builder<'_>, number: Value, block: [u32; 3], axis: usize) -> Value {
    let (below, above): (u32, u32) = (block[..axis].iter().product(), block[axis + 1..].iter().product());
    let index = if below == 1 { number } else { to.op_imm(Opcode::UDiv, number, below.into()) };
    if above == 1 { index } else { to.op_imm(Opcode::URem, index, block[axis].into()) }
}

/// Returns a workgroup size at which every subgroup is full and holds whole warps. Vulkan promises that only
/// when the size along x is a multiple of the subgroup's, so any other block becomes one padded row.
pub(crate) fn fill_subgroups(func: &mut Function, block: [u32; 3], subgroup_size: u32) -> [u32; 3] {
    if block[0].is_multiple_of(subgroup_size) {
        return block;
    }
    fold_size(func, block);
    rewrite(func, |to, inst| match to.func.insts[inst] {
        data if data.op == Opcode::ThreadIndex => {
            let number = to.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
            Change::Replace(thread_index(to, number, block, data.imm as usize))
        }
        _ => Change::Keep,
    });
    let threads: u32 = block.iter().product();
    if !threads.is_multiple_of(subgroup_size) {
        let (start, entry, padding) = (open_entry(func), func.entry(), func.add_block());
        Builder::at(func, padding).ret(&[]);
        let mut to = Builder::at(func, entry);
        let number = to.value(Opcode::ThreadIndex, Type::I32, 0, &[]);
        let is_thread = to.op_imm(Opcode::ULt, number, threads.into());
        to.branch(is_thread, start, padding);
    }
    [threads.next_multiple_of(subgroup_size), 1, 1]
}
