//! Updates of memory as atomic operations.

use kc_ir::{Builder, Edge, Opcode, Type, Value};

use crate::dependence::Update;

/// Combines `operand` into the memory at `address`. Building may go on in a new block.
pub fn update(builder: &mut Builder<'_>, update: &Update, address: Value, operand: Value) {
    let ty = builder.func.ty(operand);
    if let Some(op) = update.atomic() {
        builder.inst(Opcode::Atomic, ty, op as u32, &[address, operand]);
        return;
    }
    // The first guess is usually wrong, and only fetches the value.
    let word = Type::int(ty.bits()).expect("memory holds whole bytes");
    let (attempt, done, guess) = (builder.add_block(&[word]), builder.add_block(&[]), builder.int(word, 0));
    let access = std::mem::take(&mut builder.flags);
    builder.jump(attempt, &[guess]);
    builder.block = attempt;
    let expected = builder.func.blocks[attempt].params[0];
    let old = builder.convert(Opcode::Bitcast, ty, expected);
    let new = builder.op(update.op, &[old, operand]);
    let new = builder.convert(Opcode::Bitcast, word, new);
    let exchange = builder.inst(Opcode::CompareExchange, word, 0, &[address, expected, new]);
    builder.func.insts[exchange].flags = access;
    let found = builder.func.result(exchange).expect("it gives the old value");
    let succeeded = builder.op(Opcode::Eq, &[found, expected]);
    builder.branch(succeeded, done, Edge::new(attempt, &[found]));
    builder.block = done;
}
