//! Rewrites the instructions that stand for several: calls, `copy`, `fill` and library math.
//!
//! A kernel that has none is not copied.

use std::borrow::Cow;

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::{Features, Target};
use kc_ir::{Builder, Cfg, Edge, FuncId, Function, Inst, Module, Opcode, Root, Roots, Type, Value, ValueDef};

use crate::code::Code;
use crate::codes;

/// Copies and fills of up to so many pieces become straight code.
const MAX_UNROLLED: u64 = 16;
/// Inlining stops with an error at so many instructions, which is near SPIR-V's own limit.
const MAX_INSTRUCTIONS: usize = 2_000_000;

pub(super) fn expand<'m>(
    module: &'m Module,
    func: &'m Function,
    target: &Target,
) -> Result<Cow<'m, Function>, Diagnostic> {
    let mut func = Cow::Borrowed(func);
    let is_bulk = |op| matches!(op, Opcode::Copy | Opcode::Fill);
    let is_math = |op: Opcode| op.is_library_math() || op == Opcode::Fma;
    if !func.contains(|op| op == Opcode::Call || is_bulk(op) || is_math(op)) {
        return Ok(func);
    }
    if func.contains(|op| op == Opcode::Call) {
        inline_calls(module, func.to_mut())?;
    }
    if func.contains(is_bulk) {
        let func = func.to_mut();
        let roots = Roots::new(func, &Cfg::new(func));
        rewrite(func, is_bulk, |builder, inst| {
            Bulk::new(builder, &roots, inst).build(builder);
            Ok(())
        })?;
    }
    let math = kc_math::Options {
        fused_fma: target.features.contains(Features::FUSED_FMA),
        native: |op, ty| Code::native_math(op, ty).is_some(),
    };
    if func.contains(is_math) {
        kc_math::expand(func.to_mut(), &math);
    }
    Ok(func)
}

/// Has `replace` build, in place of each `wanted` instruction, code that may span blocks.
fn rewrite(
    func: &mut Function,
    wanted: impl Fn(Opcode) -> bool,
    mut replace: impl FnMut(&mut Builder, Inst) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    for &block in Cfg::new(func).order() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut builder = Builder::at(func, block);
        for inst in insts {
            if wanted(builder.func.insts[inst].op) {
                (builder.span, builder.flags) = (builder.func.spans[inst], builder.func.insts[inst].flags);
                replace(&mut builder, inst)?;
            } else {
                builder.push(inst);
            }
        }
    }
    Ok(())
}

fn calls(func: &Function) -> Vec<(FuncId, Span)> {
    let calls = func.all_insts().filter(|&(_, inst)| func.insts[inst].op == Opcode::Call);
    calls.map(|(_, inst)| (func.insts[inst].entity(), func.spans[inst])).collect()
}

/// Inlines into each callee before it is itself inlined, walking the call graph with a stack.
fn inline_calls(module: &Module, kernel: &mut Function) -> Result<(), Diagnostic> {
    let mut flat: kc_ir::SecondaryMap<FuncId, Option<Function>> = kc_ir::SecondaryMap::new();
    let mut started = kc_ir::EntitySet::new();
    let mut stack = vec![(None, calls(kernel))];
    while let Some((caller, untried)) = stack.last_mut() {
        if let Some((id, span)) = untried.pop() {
            let callee = &module.functions[id];
            if flat[id].is_some() {
                continue;
            }
            if !callee.is_defined() || !started.insert(id) {
                let why = if callee.is_defined() { "it is recursive" } else { "its body is not known" };
                let message = format!("a kernel cannot call `{}`, because {why}", callee.name);
                return Err(Diagnostic::error(codes::NOT_IN_KERNEL, span, message));
            }
            stack.push((Some(id), calls(callee)));
            continue;
        }
        let mut copy = caller.map(|id| module.functions[id].clone());
        let func = copy.as_mut().unwrap_or(kernel);
        rewrite(
            func,
            |op| op == Opcode::Call,
            |builder, call| {
                let callee =
                    flat[builder.func.insts[call].entity()].as_ref().expect("callees are done first");
                if builder.func.insts.len() + callee.insts.len() > MAX_INSTRUCTIONS {
                    return Err(Diagnostic::error(
                        codes::TOO_COMPLEX,
                        builder.span,
                        "the kernel is too large once its calls are inlined",
                    ));
                }
                let args = builder.func.args(call)[..callee.params.len()].to_vec();
                let results = builder.inline(callee, &args);
                builder
                    .func
                    .result(call)
                    .into_iter()
                    .for_each(|result| builder.func.replace(result, results[0]));
                Ok(())
            },
        )?;
        func.apply_replacements();
        if let Some(id) = *caller {
            flat[id] = copy;
        }
        stack.pop();
    }
    Ok(())
}

/// A `copy` or a `fill`, done in pieces as wide as its alignment and its size allow.
struct Bulk {
    to: Value,
    /// The address to copy from, or the piece to fill with.
    source: Value,
    bytes: Value,
    piece: Type,
    may_overlap: bool,
}

impl Bulk {
    fn new(builder: &mut Builder, roots: &Roots, inst: Inst) -> Bulk {
        let func = &*builder.func;
        let (data, &[to, mut source, bytes]) = (func.insts[inst], func.args(inst)) else {
            unreachable!("it is verified")
        };
        let factor = match func.operation(bytes) {
            Some((Opcode::Mul, &[_, factor])) => func.as_const(factor),
            Some((Opcode::Shl, &[_, count])) => func.as_const(count).map(|count| 1 << (count % 64)),
            _ => func.as_const(bytes),
        };
        let piece = match (factor.unwrap_or(1) | u64::from(data.imm)).trailing_zeros() {
            0 => Type::I8,
            1 => Type::I16,
            zeros => Type::I32.with_lanes(1 << (zeros.min(4) - 2)),
        };
        let is_slot = |root| matches!(func.def(root), ValueDef::Slot(_));
        let is_fixed = |root: Value| func.def_inst(root).is_none();
        let may_overlap = match (roots.of(func, to), roots.of(func, source)) {
            _ if data.op == Opcode::Fill => false,
            (Root::One(a), Root::One(b)) => {
                a == b || !(is_fixed(a) && is_fixed(b) && (is_slot(a) || is_slot(b)))
            }
            _ => true,
        };
        if data.op == Opcode::Fill {
            source = repeat_byte(builder, source, piece);
        }
        Bulk { to, source, bytes, piece, may_overlap }
    }

    fn build(&self, builder: &mut Builder) {
        let step = u64::from(self.piece.bytes());
        match builder.func.as_const(self.bytes) {
            Some(bytes) if bytes <= MAX_UNROLLED * step => {
                let offsets: Vec<_> =
                    (0..bytes / step).map(|index| builder.func.constant(Type::I64, index * step)).collect();
                // Reading everything first makes any overlap harmless.
                let pieces: Vec<_> = offsets.iter().map(|&offset| self.read(builder, offset)).collect();
                offsets
                    .into_iter()
                    .zip(pieces)
                    .for_each(|(offset, piece)| self.write(builder, offset, piece));
            }
            Some(bytes) if bytes < 1 << 31 => {
                let count = builder.func.constant(Type::I32, bytes / step);
                self.build_loop(builder, count);
            }
            _ => {
                let count = builder.op_imm(Opcode::LShr, self.bytes, step.ilog2().into());
                self.build_loop(builder, count);
            }
        }
    }

    fn build_loop(&self, builder: &mut Builder, count: Value) {
        let ty = builder.func.ty(count);
        let is_backwards = self.may_overlap.then(|| builder.op(Opcode::ULt, &[self.source, self.to]));
        let (header, body, after) =
            (builder.add_block(&[ty]), builder.add_block(&[]), builder.add_block(&[]));
        let (zero, done) = (builder.int(ty, 0), builder.func.blocks[header].params[0]);
        builder.jump(header, &[zero]);
        builder.block = header;
        let has_more = builder.op(Opcode::ULt, &[done, count]);
        builder.branch(has_more, Edge::from(body), after);

        builder.block = body;
        let next = builder.op_imm(Opcode::Add, done, 1);
        let index = is_backwards.map_or(done, |is_backwards| {
            let from_end = builder.op(Opcode::Sub, &[count, next]);
            builder.select(is_backwards, from_end, done)
        });
        let index = builder.resize(index, Type::I64, false);
        let offset = builder.op_imm(Opcode::Mul, index, self.piece.bytes().into());
        let piece = self.read(builder, offset);
        self.write(builder, offset, piece);
        builder.jump(header, &[next]);
        builder.block = after;
    }

    fn read(&self, builder: &mut Builder, offset: Value) -> Value {
        if builder.func.ty(self.source) != Type::PTR {
            return self.source;
        }
        let address = builder.op(Opcode::PtrAdd, &[self.source, offset]);
        builder.value(Opcode::Load, self.piece, self.piece.bytes(), &[address])
    }

    fn write(&self, builder: &mut Builder, offset: Value, piece: Value) {
        let address = builder.op(Opcode::PtrAdd, &[self.to, offset]);
        builder.effect(Opcode::Store, self.piece.bytes(), &[address, piece]);
    }
}

fn repeat_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    const ONES: u64 = 0x0101_0101;
    if let Some(byte) = builder.func.as_const(byte) {
        return builder.func.constant(ty, byte * ONES);
    }
    let wide = builder.resize(byte, ty.lane(), false);
    let lane = builder.op_imm(Opcode::Mul, wide, ONES as i64);
    builder.convert(Opcode::Splat, ty, lane)
}
