//! Variable-length arrays and `alloca`, which live on a stack of their own until control leaves their scope.

use kc_ir::{Block, Builder, Opcode, Type, Value};
use kc_sema::{LabelId, Length, LocalId, TypeId};

use super::BodyLowering;
use crate::ssa::Variable;

/// A `goto` made while arrays were live.
struct Departure {
    block: Block,
    label: LabelId,
    /// [`Stack::marks`] then, with their values.
    marks: Vec<(Variable, Value)>,
}

#[derive(Default)]
pub(super) struct Stack {
    /// For each live array, outermost first, the state of the stack before it.
    marks: Vec<Variable>,
    is_used: bool,
    departures: Vec<Departure>,
    /// The labels at which arrays are live, with their marks.
    labels: Vec<(LabelId, Vec<Variable>)>,
}

impl Stack {
    /// How many arrays are live.
    pub fn depth(&self) -> usize {
        self.marks.len()
    }

    pub fn note_label(&mut self, label: LabelId) {
        if !self.marks.is_empty() {
            self.labels.push((label, self.marks.clone()));
        }
    }
}

impl BodyLowering<'_, '_> {
    /// The size of a type, which may have variable lengths.
    fn size_value(&mut self, mut ty: TypeId) -> Value {
        let mut lengths = Vec::new();
        let mut bytes = 1u64;
        while let Some((element, length)) = self.program.types.array(ty) {
            match length {
                Length::Variable(local) => lengths.push(local),
                Length::Fixed(length) => bytes = bytes.saturating_mul(length),
                Length::Unknown => bytes = 0,
            }
            ty = element;
        }
        let mut size =
            self.func.constant(Type::I64, bytes.saturating_mul(self.program.types.size(ty).unwrap_or(0)));
        for local in lengths {
            let place = self.local_place(local);
            let length = self.load(place, TypeId::LONG);
            size = self.build().op(Opcode::Mul, &[length, size]);
        }
        size
    }

    /// Takes bytes from the stack, until the function returns or the scope of an earlier array ends.
    pub(super) fn allocate(&mut self, size: Value) -> Value {
        self.require_host("have an array of variable length");
        self.stack.is_used = true;
        self.build().op(Opcode::StackAlloc, &[size])
    }

    /// Allocates a variable-length array. The variable holds its address.
    pub(super) fn allocate_array(&mut self, local: LocalId) -> Variable {
        let (mark, array) =
            (self.variables.declare(Type::PTR, None), self.variables.declare(Type::PTR, self.name_of(local)));
        let size = self.size_value(self.program.locals[local].ty);
        let state = self.build().op(Opcode::StackMark, &[]);
        let address = self.allocate(size);
        self.write(mark, state);
        self.write(array, address);
        self.stack.marks.push(mark);
        array
    }

    /// Frees all but the outermost `depth` arrays, on the way out of their scopes.
    pub(super) fn release_to(&mut self, depth: usize) {
        if let Some(&mark) = self.stack.marks.get(depth) {
            let state = self.read(mark);
            self.build().effect(Opcode::StackRelease, 0, &[state]);
        }
    }

    /// Runs `inner` in a scope, whose arrays end with it.
    pub(super) fn scope<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.stack.depth();
        let result = inner(self);
        self.release_to(depth);
        self.stack.marks.truncate(depth);
        result
    }

    /// Notes a `goto` in the current block. Which scopes it leaves is known once its label has been seen.
    pub(super) fn note_goto(&mut self, label: LabelId) {
        if !self.stack.marks.is_empty() {
            let marks = self.stack.marks.clone().into_iter().map(|mark| (mark, self.read(mark))).collect();
            self.stack.departures.push(Departure { block: self.block, label, marks });
        }
    }

    /// Frees arrays before each `goto` that leaves their scope, and everything before each return.
    pub(super) fn finish_stack(&mut self) {
        if !self.stack.is_used {
            return;
        }
        self.stack.labels.sort_by_key(|&(label, _)| label);
        for Departure { block, label, marks } in &self.stack.departures {
            let found = self.stack.labels.binary_search_by_key(label, |&(label, _)| label);
            let live = found.map_or(&[][..], |at| &self.stack.labels[at].1);
            if let Some(&(_, state)) = marks.iter().find(|(mark, _)| !live.contains(mark)) {
                Builder::at(&mut self.func, *block).effect(Opcode::StackRelease, 0, &[state]);
            }
        }
        let (entry, mark) = (self.func.entry(), self.func.make_inst(Opcode::StackMark, Type::PTR, 0, &[]));
        self.func.blocks[entry].insts.insert(0, mark);
        let state = self.func.result(mark);
        for block in self.func.layout.clone() {
            if self.func.terminator(block).is_some_and(|last| self.func.insts[last].op == Opcode::Return) {
                Builder::at(&mut self.func, block).effect(Opcode::StackRelease, 0, state.as_slice());
            }
        }
    }
}
