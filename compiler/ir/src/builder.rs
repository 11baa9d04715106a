//! Appends instructions to a function.

use kc_diagnostics::Span;

use crate::{Block, Edge, Flags, Function, Inst, Opcode, Rule, Scalar, Type, Value, ValueDef};

const USUAL_BLOCK_INSTS: usize = 16;

/// A place in a function: the end of a block, before its terminator if it has one.
///
/// To rewrite a block, take its `insts`, then [`push`](Self::push) back those that stay.
pub struct Builder<'f> {
    /// The function being built.
    pub func: &'f mut Function,
    /// Where instructions go.
    pub block: Block,
    /// The source of the instructions to come.
    pub span: Span,
    /// The flags of the instructions to come.
    pub flags: Flags,
}

impl<'f> Builder<'f> {
    /// Builds in `block`.
    pub fn at(func: &'f mut Function, block: Block) -> Self {
        Builder { func, block, span: Span::NONE, flags: Flags::empty() }
    }

    /// Gives a declared function an entry block with its parameters, and builds there.
    pub fn define(func: &'f mut Function) -> Self {
        let entry = func.add_block();
        for index in 0..func.params.len() {
            func.add_param(entry, func.params[index]);
        }
        Builder::at(func, entry)
    }

    /// Adds a block with parameters of these types.
    pub fn add_block(&mut self, params: &[Type]) -> Block {
        let block = self.func.add_block();
        for &ty in params {
            self.func.add_param(block, ty);
        }
        block
    }

    /// Places an existing instruction.
    #[inline]
    pub fn push(&mut self, inst: Inst) {
        let terminated = self.func.terminator(self.block).is_some();
        let insts = &mut self.func.blocks[self.block].insts;
        // One allocation for most blocks.
        if insts.capacity() == 0 {
            *insts = Vec::with_capacity(USUAL_BLOCK_INSTS);
        }
        insts.push(inst);
        if let (true, [.., terminator, new]) = (terminated, &mut insts[..]) {
            std::mem::swap(terminator, new);
        }
    }

    fn place(&mut self, inst: Inst) -> Inst {
        self.func.insts[inst].flags = self.flags;
        self.func.spans[inst] = self.span;
        self.push(inst);
        inst
    }

    /// Any instruction without edges.
    pub fn inst(&mut self, op: Opcode, ty: Type, imm: u32, args: &[Value]) -> Inst {
        let inst = self.func.make_inst(op, ty, imm, args);
        self.place(inst)
    }

    /// Any instruction that gives a value.
    pub fn value(&mut self, op: Opcode, ty: Type, imm: u32, args: &[Value]) -> Value {
        let inst = self.inst(op, ty, imm, args);
        self.func.result(inst).expect("the type is not void")
    }

    /// Any instruction that gives none.
    pub fn effect(&mut self, op: Opcode, imm: u32, args: &[Value]) -> Inst {
        self.inst(op, Type::VOID, imm, args)
    }

    /// An operation whose rule gives its type: arithmetic, a comparison, or one of fixed types.
    pub fn op(&mut self, op: Opcode, args: &[Value]) -> Value {
        let ty = match op.rule() {
            Rule::Int(_) | Rule::Bits(_) | Rule::Float(_) => self.func.ty(args[0]),
            Rule::IntCompare | Rule::FloatCompare => self.func.ty(args[0]).with_scalar(Scalar::Bool),
            Rule::Fixed(_, result) => Type::of(result),
            Rule::Convert | Rule::Special => panic!("`{}` needs its type given", op.name()),
        };
        self.value(op, ty, 0, args)
    }

    /// A binary operation on integers whose second operand is a constant.
    pub fn op_imm(&mut self, op: Opcode, value: Value, constant: i64) -> Value {
        let constant = self.int(self.func.ty(value), constant);
        self.op(op, &[value, constant])
    }

    /// A conversion or bit cast; nothing if the value has the type already.
    pub fn convert(&mut self, op: Opcode, ty: Type, value: Value) -> Value {
        if self.func.ty(value) == ty { value } else { self.value(op, ty, 0, &[value]) }
    }

    /// An integer extended or narrowed to `ty`.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let op = match (self.func.ty(value).bits() > ty.bits(), signed) {
            (true, _) => Opcode::Narrow,
            (false, true) => Opcode::SExt,
            (false, false) => Opcode::ZExt,
        };
        self.convert(op, ty, value)
    }

    /// An integer constant.
    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.func.constant(ty, value as u64)
    }

    /// The float constant nearest to `value`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.func.constant(ty, ty.float_bits(value))
    }

    /// A truth value.
    pub fn bool(&mut self, value: bool) -> Value {
        self.func.constant(Type::BOOL, value.into())
    }

    /// Any value of the type.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.func.intern(ty, ValueDef::Undef)
    }

    /// `condition ? then : otherwise`.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.value(Opcode::Select, self.func.ty(then), 0, &[condition, then, otherwise])
    }

    /// An address plus a constant number of bytes.
    pub fn offset(&mut self, address: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return address;
        }
        let bytes = self.int(Type::I64, bytes);
        self.op(Opcode::PtrAdd, &[address, bytes])
    }

    /// Reads from an address that is aligned to one lane.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.value(Opcode::Load, ty, ty.lane().bytes(), &[address])
    }

    /// Writes to an address that is aligned to one lane.
    pub fn store(&mut self, address: Value, value: Value) -> Inst {
        self.effect(Opcode::Store, self.func.ty(value).lane().bytes(), &[address, value])
    }

    /// Ends the block with any terminator that has edges.
    pub fn terminate(&mut self, op: Opcode, args: &[Value], edges: impl IntoIterator<Item = Edge>) -> Inst {
        let inst = self.func.make_branch(op, args, edges);
        self.place(inst)
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) -> Inst {
        self.terminate(Opcode::Jump, &[], [Edge::new(target, args)])
    }

    /// Ends the block with a two-way branch.
    pub fn branch(&mut self, condition: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) -> Inst {
        self.terminate(Opcode::Branch, &[condition], [then.into(), otherwise.into()])
    }

    /// Ends the block with a return.
    pub fn ret(&mut self, values: &[Value]) -> Inst {
        self.effect(Opcode::Return, 0, values)
    }
}
