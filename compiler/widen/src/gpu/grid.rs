//! Gives each invocation its tiles.

use kc_ir::{Builder, Opcode, Type, Value};

use crate::flow::{Steps, Values, only_if, repeat};
use crate::tile::{Line, Plane, Tiling};

/// A launch, as a kernel sees it.
pub struct Grid<'a> {
    pub tiling: &'a Tiling,
    pub axes: usize,
    /// Whether a tile's lanes along axis 0 lie a workgroup apart.
    pub spread: bool,
    /// The adjacent invocations that share each iteration.
    pub sharers: u32,
    pub counts: [Value; 3],
    /// The nest's own parameters.
    pub params: &'a [Value],
}

/// The place of this thread in its group, or of this group in the launch, counting along axis 0 first.
pub fn flat_index(b: &mut Builder<'_>, index: Opcode, size: Opcode) -> Value {
    let slowest = b.value(index, Type::I32, 2, &[]);
    [1, 0].into_iter().fold(slowest, |outer, axis| {
        let (index, size) = (b.value(index, Type::I32, axis, &[]), b.value(size, Type::I32, axis, &[]));
        let before = b.op(Opcode::Mul, &[outer, size]);
        b.op(Opcode::Add, &[before, index])
    })
}

impl Grid<'_> {
    /// Runs one tile in each invocation that has one.
    pub fn run_once(&self, b: &mut Builder<'_>) {
        let (at, inside) = self.origin(b);
        only_if(b, inside, |b| self.run_tile(b, at, self.params));
    }

    /// Runs a staged tile in every invocation. One past the end takes the last iteration, and is told so.
    pub fn run_together(&self, b: &mut Builder<'_>) {
        let (at, inside) = self.origin(b);
        let at = [0, 1, 2].map(|axis| {
            let last = b.op_imm(Opcode::Sub, self.counts[axis], 1);
            b.op(Opcode::UMin, &[at[axis], last])
        });
        self.run_tile(b, at, &[self.params, &[inside]].concat());
    }

    /// Strides over all the iterations, however few workgroups there are.
    pub fn run_strided(&self, b: &mut Builder<'_>, state: &[Value]) -> Values {
        let (at, _) = self.origin(b);
        self.stride(b, self.axes - 1, at, state)
    }

    fn stride(&self, b: &mut Builder<'_>, axis: usize, mut at: [Value; 3], state: &[Value]) -> Values {
        let (groups, span) =
            (b.value(Opcode::GroupCount, Type::I32, axis as u32, &[]), self.group_span(b, axis));
        let steps = Steps { from: at[axis], to: self.counts[axis], step: b.op(Opcode::Mul, &[groups, span]) };
        if axis == 0 {
            let line =
                Line { axis, step: steps.step, at: [at[0], at[1]], to: [self.counts[0], self.counts[1]] };
            return self.tiling.run_line(b, Plane { depth: at[2], params: self.params }, line, state);
        }
        repeat(b, steps, state, |b, index, state| {
            at[axis] = index;
            self.stride(b, axis - 1, at, state)
        })
    }

    fn run_tile(&self, b: &mut Builder<'_>, [x, y, depth]: [Value; 3], params: &[Value]) {
        self.tiling.run_tile(b, Plane { depth, params }, [x, y], [self.counts[0], self.counts[1]], &[]);
    }

    fn in_teams(&self, b: &mut Builder<'_>, axis: usize, invocations: Value) -> Value {
        if axis > 0 || self.sharers == 1 {
            invocations
        } else {
            b.op_imm(Opcode::LShr, invocations, self.sharers.ilog2().into())
        }
    }

    /// The iterations that a workgroup spans along an axis.
    fn group_span(&self, b: &mut Builder<'_>, axis: usize) -> Value {
        let size = b.value(Opcode::GroupSize, Type::I32, axis as u32, &[]);
        let size = self.in_teams(b, axis, size);
        b.op_imm(Opcode::Mul, size, self.tiling.size()[axis].into())
    }

    /// The invocation's first iteration, and whether there is one.
    fn origin(&self, b: &mut Builder<'_>) -> ([Value; 3], Value) {
        let (mut at, mut inside) = ([b.int(Type::I32, 0); 3], b.bool(true));
        for (axis, first) in at.iter_mut().enumerate().take(self.axes) {
            let [thread, group] =
                [Opcode::ThreadIndex, Opcode::GroupIndex].map(|op| b.value(op, Type::I32, axis as u32, &[]));
            let span = self.group_span(b, axis);
            let start = b.op(Opcode::Mul, &[group, span]);
            let pitch = if axis == 0 && self.spread { 1 } else { self.tiling.size()[axis] };
            let thread = self.in_teams(b, axis, thread);
            let within = b.op_imm(Opcode::Mul, thread, pitch.into());
            *first = b.op(Opcode::Add, &[start, within]);
            let below = b.op(Opcode::ULt, &[*first, self.counts[axis]]);
            inside = b.op(Opcode::And, &[inside, below]);
        }
        (at, inside)
    }
}
