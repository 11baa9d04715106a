//! Lets a tile assume that its rows start on round addresses, where a device moves whole words at once.

use kc_ir::{Builder, Function, Module, Opcode, Type};

use super::addresses;
use super::merge::{Access, split_address};
use crate::flow::Predictable;

/// No device gains from more.
const MOST_ALIGNMENT: u32 = 16;

/// Raises the alignment of the accesses of `tile`, which is `width` iterations wide. Gives a function
/// of the same parameters that tells whether that was right, unless nothing was raised.
pub fn assume_aligned(
    tile: &mut Function,
    module: &Module,
    width: u32,
    options: kc_opt::Options<'_>,
) -> Option<Function> {
    addresses::canonicalize(tile, false);
    kc_opt::clean_up(tile, module, options);
    let mut test = Function::new(tile.name.clone(), tile.params.clone(), vec![Type::BOOL]);
    let b = &mut Builder::define(&mut test);

    let source = tile.clone();
    let mut known = Predictable::copy(&source, b);
    let access = |(_, inst)| {
        let ty = Access::moved(&source, inst)?;
        let (base, offset) = split_address(&source, source.args(inst)[0]);
        Some((known.value(b, base)?, ty, offset, inst))
    };
    let mut accesses: Vec<_> = source.all_insts().filter_map(access).collect();
    accesses.sort_unstable();
    let mut misalignment = None;
    for row in accesses.chunk_by(|a, b| a.0 == b.0) {
        let (base, element) = (row[0].0, row[0].1.lane().bytes());
        let align = (element * width).min(MOST_ALIGNMENT);
        let spans = row
            .iter()
            .any(|&(_, ty, offset, _)| ty.is_vector() || offset.abs_diff(row[0].2) == u64::from(element));
        if !spans || align <= element {
            continue;
        }
        for &(_, _, offset, inst) in row {
            let data = &mut tile.insts[inst];
            data.imm = data.imm.max(1 << (offset | i64::from(align)).trailing_zeros());
        }
        let address = b.op(Opcode::PtrToInt, &[base]);
        let address = b.resize(address, Type::I32, false);
        let low_bits = b.op_imm(Opcode::And, address, (align - 1).into());
        misalignment = Some(misalignment.map_or(low_bits, |others| b.op(Opcode::Or, &[others, low_bits])));
    }
    let is_aligned = b.op_imm(Opcode::Eq, misalignment?, 0);
    b.ret(&[is_aligned]);
    Some(test)
}
