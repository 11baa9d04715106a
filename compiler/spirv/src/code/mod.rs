//! The instructions of one SPIR-V function, written through typed values.
//!
//! Values live in *registers*, whose types every device has: 8- and 16-bit integers are zero-extended to
//! 32 bits, as is `f16` where the device lacks it, and an address is a 64-bit integer. C computes in `int`
//! anyway, so this costs nothing and spares two capabilities. A register has at most four lanes.

mod bits;
mod float;
mod flow;
mod integer;

use kc_interface::Features;
use kc_ir::{Scalar, Type};
use rspirv::spirv::{FunctionControl, GlslStd450Op, Op, StorageClass};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub(crate) use self::bits::Lanes;
pub(crate) use self::flow::LoopLabels;
pub(crate) use self::integer::RightOperand;
use crate::writer::{Id, Section, Writer};

/// A value with its SPIR-V type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reg {
    pub id: Id,
    pub ty: Type,
}

/// An IR value: its lanes, four to a register.
pub(crate) type Regs = SmallVec<[Reg; 4]>;

/// A pointer to a variable that holds a register.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub id: Id,
    pub ty: Type,
}

/// A function's parts, in the order in which they end up.
#[derive(Default)]
pub(crate) struct Body {
    variables: Section,
    /// Reads of the argument block, whose layout is known last.
    pub argument_loads: Section,
    /// What is computed once, on first use, and must dominate every use.
    prologue: Section,
    instructions: Section,
    /// Stores that belong at these positions of `instructions`.
    late_stores: Vec<(usize, [Id; 2])>,
}

impl Body {
    fn with_usual_capacity() -> Body {
        let [variables, argument_loads, prologue, instructions] =
            [32, 96, 64, 512].map(|words| Section(Vec::with_capacity(words)));
        Body { variables, argument_loads, prologue, instructions, late_stores: Vec::new() }
    }

    /// Adds the function, which takes and gives nothing, to the module.
    pub fn write(mut self, writer: &mut Writer, id: Id) {
        let void = writer.ty(Type::VOID);
        let (signature, entry) = (writer.plain_type(Op::TypeFunction, &[void]), writer.id());
        let out = &mut writer.functions;
        let parts = [&self.variables, &self.argument_loads, &self.prologue, &self.instructions];
        out.0.reserve(8 + 3 * self.late_stores.len() + parts.iter().map(|part| part.0.len()).sum::<usize>());
        out.push(Op::Function, &[void, id, FunctionControl::NONE.bits(), signature]);
        out.push(Op::Label, &[entry]);
        parts[..3].iter().for_each(|part| out.0.extend_from_slice(&part.0));
        self.late_stores.sort_by_key(|&(position, _)| position);
        let mut written = 0;
        for (position, operands) in self.late_stores {
            out.0.extend_from_slice(&self.instructions.0[written..position]);
            out.push(Op::Store, &operands);
            written = position;
        }
        out.0.extend_from_slice(&self.instructions.0[written..]);
        out.push(Op::FunctionEnd, &[]);
    }
}

pub(crate) struct Code<'w> {
    pub writer: &'w mut Writer,
    /// What the target has.
    pub available: Features,
    /// The features whose execution modes the code so far relies on.
    pub modes: Features,
    pub has_loops: bool,
    /// How many loops are around the code that is being written.
    pub open_loops: u32,
    /// Whether variables start as 0, since a driver drops a phi whose other inputs are undefined.
    pub zeroes_variables: bool,
    /// Whether two words are joined with a shift, since a driver crashes on the `OpBitcast`.
    pub joins_by_shifting: bool,
    body: Body,
    is_in_prologue: bool,
    /// Whether the current block has no terminator yet.
    is_open: bool,
    /// Labels that are branched to and not yet placed.
    awaited: FxHashSet<Id>,
}

impl<'w> Code<'w> {
    pub fn new(writer: &'w mut Writer, available: Features) -> Self {
        Code {
            writer,
            available,
            zeroes_variables: false,
            joins_by_shifting: false,
            modes: Features::empty(),
            has_loops: false,
            open_loops: 0,
            body: Body::with_usual_capacity(),
            is_in_prologue: false,
            is_open: true,
            awaited: FxHashSet::default(),
        }
    }

    /// Ends the function, and starts another.
    pub fn take_body(&mut self) -> Body {
        self.leave();
        self.is_open = true;
        std::mem::take(&mut self.body)
    }

    /// Sends instructions to the prologue or not, and returns where they went before.
    pub fn set_in_prologue(&mut self, is_in_prologue: bool) -> bool {
        std::mem::replace(&mut self.is_in_prologue, is_in_prologue)
    }

    /// The type that holds a value of this IR type.
    pub fn register_type(&self, ty: Type) -> Type {
        match ty.scalar {
            Scalar::I8 | Scalar::I16 => ty.with_scalar(Scalar::I32),
            Scalar::F16 if !self.available.contains(Features::FLOAT16) => ty.with_scalar(Scalar::I32),
            Scalar::Ptr => ty.with_scalar(Scalar::I64),
            _ => ty,
        }
    }

    fn section(&mut self) -> &mut Section {
        if self.is_in_prologue { &mut self.body.prologue } else { &mut self.body.instructions }
    }

    pub fn effect(&mut self, op: Op, operands: &[u32]) {
        self.section().push(op, operands);
    }

    /// An instruction whose result is not a register, such as a pointer.
    #[inline]
    pub fn untyped(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.writer.id();
        self.section().push_parts(op, &[ty, id], operands);
        id
    }

    pub fn op(&mut self, op: Op, ty: Type, operands: &[u32]) -> Reg {
        let type_id = self.writer.ty(ty);
        Reg { id: self.untyped(op, type_id, operands), ty }
    }

    /// An operation of GLSL.std.450 whose result has its first operand's type.
    pub fn glsl(&mut self, op: GlslStd450Op, args: &[Reg]) -> Reg {
        let head = [self.writer.glsl(), op as u32];
        let operands: SmallVec<[u32; 5]> = head.into_iter().chain(args.iter().map(|arg| arg.id)).collect();
        self.op(Op::ExtInst, args[0].ty, &operands)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        Reg { id: self.writer.constant(ty, bits), ty }
    }

    pub fn word(&mut self, value: u32) -> Reg {
        self.constant(Type::I32, value.into())
    }

    pub fn unary(&mut self, op: Op, a: Reg) -> Reg {
        self.op(op, a.ty, &[a.id])
    }

    pub fn binary(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        self.op(op, a.ty, &[a.id, b.id])
    }

    /// An integer operation with a constant, left out if it would change nothing.
    pub fn binary_with(&mut self, op: Op, a: Reg, bits: u64) -> Reg {
        let identity = match op {
            Op::IMul => Some(1),
            Op::IAdd | Op::BitwiseOr | Op::ShiftLeftLogical | Op::ShiftRightLogical => Some(0),
            _ => None,
        };
        if identity == Some(a.ty.truncate(bits)) {
            return a;
        }
        let b = self.constant(a.ty, bits);
        self.binary(op, a, b)
    }

    pub fn compare(&mut self, op: Op, a: Reg, b: Reg) -> Reg {
        self.op(op, a.ty.with_scalar(Scalar::Bool), &[a.id, b.id])
    }

    pub fn compare_with(&mut self, op: Op, a: Reg, bits: u64) -> Reg {
        let b = self.constant(a.ty, bits);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Reg, then: Reg, otherwise: Reg) -> Reg {
        self.op(Op::Select, then.ty, &[condition.id, then.id, otherwise.id])
    }

    /// Converts each lane, unless it has that type already.
    pub fn convert(&mut self, op: Op, to: Scalar, a: Reg) -> Reg {
        if a.ty.scalar == to { a } else { self.op(op, a.ty.with_scalar(to), &[a.id]) }
    }

    pub fn extract(&mut self, vector: Reg, lane: u32) -> Reg {
        if vector.ty.is_vector() {
            self.op(Op::CompositeExtract, vector.ty.lane(), &[vector.id, lane])
        } else {
            vector
        }
    }

    /// One register from up to four scalars.
    pub fn construct(&mut self, lanes: &[Reg]) -> Reg {
        if let [only] = lanes {
            return *only;
        }
        let ids: SmallVec<[Id; 4]> = lanes.iter().map(|lane| lane.id).collect();
        self.op(Op::CompositeConstruct, lanes[0].ty.with_lanes(lanes.len() as u8), &ids)
    }

    /// A variable of the current function, of any type.
    pub fn local(&mut self, pointee: Id) -> Id {
        self.declare(pointee, None)
    }

    fn declare(&mut self, pointee: Id, initial: Option<Id>) -> Id {
        let (pointer, id) = (self.writer.pointer_type(StorageClass::Function, pointee), self.writer.id());
        self.body.variables.push_parts(
            Op::Variable,
            &[pointer, id, StorageClass::Function as u32],
            initial.as_slice(),
        );
        id
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        let pointee = self.writer.ty(ty);
        let initial = self.zeroes_variables.then(|| self.writer.constant(ty, 0));
        Variable { id: self.declare(pointee, initial), ty }
    }

    pub fn read(&mut self, variable: Variable) -> Reg {
        self.op(Op::Load, variable.ty, &[variable.id])
    }

    pub fn write(&mut self, variable: Variable, value: Reg) {
        self.effect(Op::Store, &[variable.id, value.id]);
    }

    /// The place that the next instruction will have, for [`write_at`](Self::write_at).
    pub fn position(&self) -> usize {
        self.body.instructions.0.len()
    }

    pub fn write_at(&mut self, position: usize, variable: Variable, value: Reg) {
        self.body.late_stores.push((position, [variable.id, value.id]));
    }
}

/// The parts of a type that one register each holds.
pub(crate) fn chunks(ty: Type) -> impl Iterator<Item = Type> {
    (0..ty.lanes.div_ceil(4)).map(move |index| ty.with_lanes((ty.lanes - 4 * index).min(4)))
}
