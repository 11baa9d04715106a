//! Large `memcpy`s and `memset`s between launches, which would otherwise bring whole arrays to the host.
//!
//! Each becomes a nest over words, that is launched only while a GPU is doing the work.

use kc_interface::host::{Parameter, PointerUse};
use kc_ir::{Block, Builder, Flags, Function, FunctionKind, Inst, Nest, Opcode, SourceLoopId, Type, Value};

use super::Outlined;

/// Fewer bytes than this cross the bus as quickly as one word does.
const MIN_BYTES: i64 = 32 << 10;
const WORD: i64 = 4;

/// Whether an instruction copies or fills what may be many bytes.
pub fn is_bulk(func: &Function, inst: Inst) -> bool {
    matches!(func.insts[inst].op, Opcode::Copy | Opcode::Fill)
        && !func.insts[inst].flags.contains(Flags::VOLATILE)
        && func.as_signed(func.args(inst)[2]).is_none_or(|bytes| bytes >= MIN_BYTES)
}

/// Puts a guarded launch in front of the instruction at a place in a block. What follows it moves to a new block.
pub fn offload(
    func: &mut Function,
    (block, at): (Block, usize),
    source: Option<SourceLoopId>,
    outlined: &mut Outlined,
) {
    let inst = func.blocks[block].insts[at];
    let (&[to, from, bytes], span) = (func.args(inst), func.spans[inst]) else { return };
    let (after, launch) = (kc_opt::split_block(func, block, at + 1), func.add_block());
    let on_host = kc_opt::split_block(func, block, at);
    Builder::at(func, on_host).jump(after, &[]);

    let builder = &mut Builder { span, ..Builder::at(func, block) };
    let (is_copy, nest) = (builder.func.ty(from) == Type::PTR, outlined.next_nest());
    guard(builder, [to, from, bytes], [launch, on_host]);
    builder.block = launch;
    let [zero, one] = [0, 1].map(|number| builder.int(Type::I64, number));
    let (words, null) = (builder.op_imm(Opcode::UDiv, bytes, WORD), builder.func.constant(Type::PTR, 0));
    let mut operands = vec![words, one, one, one, null, to, zero, bytes, zero, bytes];
    if is_copy {
        operands.extend([from, zero, bytes, zero, zero]);
    } else {
        let byte = builder.convert(Opcode::ZExt, Type::I32, from);
        operands.push(builder.op_imm(Opcode::Mul, byte, 0x0101_0101));
    }
    builder.effect(Opcode::Launch, nest.as_u32(), &operands);
    builder.jump(after, &[]);

    let mut body = Function::new(outlined.fresh_name(&func.name), vec![Type::I32, Type::PTR], Vec::new());
    body.params.push(if is_copy { Type::PTR } else { Type::I32 });
    (body.kind, body.span) = (FunctionKind::NestPart, span);
    write_body(&mut Builder { span, ..Builder::define(&mut body) });
    let read = PointerUse { exact: true, ..PointerUse::default() };
    let parameters = vec![
        Parameter::Pointer(PointerUse { overwrites: true, ..read }),
        if is_copy { Parameter::Pointer(read) } else { Parameter::Scalar },
    ];
    let (body, accumulators) = (outlined.add_function(body), Vec::new());
    outlined.nests.push(Nest {
        source,
        body,
        axes: 1,
        accumulators,
        combine: None,
        parameters,
        cpu_only: None,
    });
}

/// Branches to `yes` if there are many whole words, apart from their source, and a GPU is at work.
fn guard(builder: &mut Builder<'_>, [to, from, bytes]: [Value; 3], [yes, no]: [Block; 2]) {
    let (excess, large) = (builder.op_imm(Opcode::Add, bytes, -MIN_BYTES), builder.add_block(&[]));
    let is_large = builder.op_imm(Opcode::ULe, excess, WORD * i64::from(i32::MAX) - MIN_BYTES);
    builder.branch(is_large, large, no);
    builder.block = large;
    let (answer, start) = (builder.op(Opcode::FavoursGpu, &[]), builder.op(Opcode::PtrToInt, &[to]));
    let mut conditions = vec![builder.op_imm(Opcode::Ne, answer, 0)];
    let mut bits = builder.op(Opcode::Or, &[start, bytes]);
    if builder.func.ty(from) == Type::PTR {
        let origin = builder.op(Opcode::PtrToInt, &[from]);
        let gap = builder.op(Opcode::Sub, &[start, origin]);
        let distance = builder.op(Opcode::Abs, &[gap]);
        conditions.push(builder.op(Opcode::ULe, &[bytes, distance]));
        bits = builder.op(Opcode::Or, &[bits, origin]);
    }
    let stray = builder.op_imm(Opcode::And, bits, WORD - 1);
    let is_aligned = builder.op_imm(Opcode::Eq, stray, 0);
    let all = conditions.into_iter().fold(is_aligned, |all, next| builder.op(Opcode::And, &[all, next]));
    builder.branch(all, yes, no);
}

fn write_body(builder: &mut Builder<'_>) {
    let &[index, to, from] = builder.func.param_values() else { return };
    let index = builder.resize(index, Type::I64, true);
    let offset = builder.op_imm(Opcode::Mul, index, WORD);
    let target = builder.op(Opcode::PtrAdd, &[to, offset]);
    let origin = (builder.func.ty(from) == Type::PTR).then(|| builder.op(Opcode::PtrAdd, &[from, offset]));
    builder.flags = Flags::IN_FOOTPRINT;
    let word = origin.map_or(from, |origin| builder.load(Type::I32, origin));
    builder.store(target, word);
    builder.flags = Flags::empty();
    builder.func.restricted = if origin.is_some() { vec![1, 2] } else { vec![1] }.into_iter().collect();
    builder.ret(&[]);
}
