//! Where the library's instructions go, and the facts of the float format that they work in.

use std::cell::RefCell;

use kc_ir::{Block, Builder, Edge, Flags, Opcode, Scalar, Type, Value};

use crate::values::{Float, Int, Mask};

/// The bits of some constants, for `f32` and for `f64`.
pub struct Table {
    pub single: &'static [u32],
    pub double: &'static [u64],
}

/// Emits code for one float type, scalar or vector.
pub struct Emitter<'e> {
    to: RefCell<Builder<'e>>,
    pub ty: Type,
    pub fused_fma: bool,
}

impl<'e> Emitter<'e> {
    pub fn new(to: Builder<'e>, ty: Type, fused_fma: bool) -> Self {
        Emitter { to: RefCell::new(to), ty, fused_fma }
    }

    pub fn block(&self) -> Block {
        self.to.borrow().block
    }

    /// The width of a lane in bits.
    pub fn width(&self) -> i64 {
        self.ty.bits().into()
    }

    /// The bits of a significand, the implicit one included.
    pub fn precision(&self) -> i64 {
        i64::from(self.ty.float_bits(1.0).trailing_zeros()) + 1
    }

    /// The exponent's bias, which is also the greatest exponent.
    pub fn bias(&self) -> i64 {
        (1 << (self.width() - self.precision() - 1)) - 1
    }

    /// One of two things, for `f32` or for `f64`.
    pub fn by_width<T>(&self, single: T, double: T) -> T {
        if self.ty.scalar == Scalar::F64 { double } else { single }
    }

    /// The integer type of the same shape.
    pub fn int_type(&self) -> Type {
        self.ty.with_scalar(Type::int(self.ty.bits()).expect("floats are as wide as some integer").scalar)
    }

    pub fn operand(&'e self, value: Value) -> Float<'e> {
        Float::new(self, value)
    }

    pub fn float(&'e self, number: f64) -> Float<'e> {
        Float::new(self, self.to.borrow_mut().float(self.ty, number))
    }

    pub fn int(&'e self, number: i64) -> Int<'e> {
        Int::new(self, self.to.borrow_mut().int(self.int_type(), number))
    }

    fn entries(&'e self, table: &Table, ty: Type) -> impl Iterator<Item = Value> {
        let (single, double) = self.by_width((table.single, &[][..]), (&[], table.double));
        let bits = single.iter().map(|&bits| bits.into()).chain(double.iter().copied());
        bits.map(move |bits| self.to.borrow_mut().func.constant(ty, bits))
    }

    pub fn floats(&'e self, table: &Table) -> Vec<Float<'e>> {
        self.entries(table, self.ty).map(|value| Float::new(self, value)).collect()
    }

    pub fn ints(&'e self, table: &Table) -> Vec<Int<'e>> {
        self.entries(table, self.int_type()).map(|value| Int::new(self, value)).collect()
    }

    /// An operation whose type follows from its operands.
    pub fn op(&self, op: Opcode, args: &[Value]) -> Value {
        let mut to = self.to.borrow_mut();
        if op == Opcode::Select { to.select(args[0], args[1], args[2]) } else { to.op(op, args) }
    }

    pub fn convert(&self, op: Opcode, ty: Type, value: Value) -> Value {
        self.to.borrow_mut().convert(op, ty, value)
    }

    /// `a * b + c`: rounded once if the device is known to fuse, and otherwise as it likes.
    pub fn mul_add(&self, args: [Value; 3]) -> Value {
        let mut to = self.to.borrow_mut();
        to.flags = if self.fused_fma { Flags::empty() } else { Flags::CONTRACT };
        let result = to.op(Opcode::Fma, &args);
        to.flags = Flags::empty();
        result
    }

    /// Branches to a new block, where emitting goes on, if the mask holds in any lane.
    fn enter_if_any(&self, mask: Mask<'e>, otherwise: Edge) {
        let mut to = self.to.borrow_mut();
        let any = match self.ty.is_vector() {
            true => to.value(Opcode::AnyLane, Type::BOOL, 0, &[mask.value()]),
            false => mask.value(),
        };
        let (from, inside) = (to.block, to.add_block(&[]));
        to.func.blocks[from].merge.get_or_insert(otherwise.target);
        to.branch(any, inside, otherwise);
        to.block = inside;
    }

    /// A block that takes values like these, and its parameters.
    fn block_for<const N: usize>(&self, values: [Value; N]) -> (Block, [Value; N]) {
        let mut to = self.to.borrow_mut();
        let block = to.add_block(&[]);
        (
            block,
            values.map(|value| {
                let ty = to.func.ty(value);
                to.func.add_param(block, ty)
            }),
        )
    }

    /// Jumps to `target` with `new` in the lanes where the mask holds, and `old` in the others.
    fn jump_with<const N: usize>(&self, target: Block, mask: Mask<'e>, new: [Value; N], old: [Value; N]) {
        let blend = |at: usize| self.op(Opcode::Select, &[mask.value(), new[at], old[at]]);
        let args = if self.ty.is_vector() { std::array::from_fn(blend) } else { new };
        self.to.borrow_mut().jump(target, &args);
    }

    /// What `rare` gives where the mask holds, and `usual` elsewhere. It runs only if some lane needs it.
    pub fn rarely<const N: usize>(
        &'e self,
        mask: Mask<'e>,
        usual: [Float<'e>; N],
        rare: impl FnOnce() -> [Float<'e>; N],
    ) -> [Float<'e>; N] {
        let usual = usual.map(Float::value);
        let (after, results) = self.block_for(usual);
        self.enter_if_any(mask, Edge::new(after, &usual));
        self.jump_with(after, mask, rare().map(Float::value), usual);
        self.to.borrow_mut().block = after;
        results.map(|value| Float::new(self, value))
    }

    /// Steps each lane's state for as long as its own condition holds.
    pub fn repeat<const N: usize>(
        &'e self,
        start: [Value; N],
        condition: impl FnOnce([Value; N]) -> Mask<'e>,
        step: impl FnOnce([Value; N]) -> [Value; N],
    ) -> [Value; N] {
        let ((header, state), (after, [])) = (self.block_for(start), self.block_for([]));
        self.to.borrow_mut().jump(header, &start);
        self.to.borrow_mut().block = header;
        let mask = condition(state);
        self.enter_if_any(mask, after.into());
        self.jump_with(header, mask, step(state), state);
        self.to.borrow_mut().block = after;
        state
    }
}
