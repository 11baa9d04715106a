//! Blocks and structured constructs.
//!
//! A label that nothing branches to gets a block that holds only `OpUnreachable`, and a branch from
//! there is dropped, so callers need not track what is reachable.

use rspirv::spirv::{LoopControl, Op, SelectionControl};

use super::{Code, Reg};
use crate::writer::Id;

#[derive(Clone, Copy)]
pub(crate) struct LoopLabels {
    header: Id,
    pub next: Id,
    pub merge: Id,
}

impl Code<'_> {
    pub fn place(&mut self, label: Id) {
        self.effect(Op::Label, &[label]);
        self.is_open = self.awaited.remove(&label);
        if !self.is_open {
            self.effect(Op::Unreachable, &[]);
        }
    }

    fn terminate(&mut self, op: Op, operands: &[u32], targets: impl IntoIterator<Item = Id>) {
        if std::mem::take(&mut self.is_open) {
            self.effect(op, operands);
            self.awaited.extend(targets);
        }
    }

    pub fn jump(&mut self, label: Id) {
        self.terminate(Op::Branch, &[label], [label]);
    }

    pub fn leave(&mut self) {
        self.terminate(Op::Return, &[], []);
    }

    /// Opens a selection that ends at `merge`.
    pub fn branch(&mut self, condition: Reg, targets: [Id; 2], merge: Id) {
        self.effect(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.terminate(Op::BranchConditional, &[condition.id, targets[0], targets[1]], targets);
    }

    /// Opens a switch that ends at `merge`.
    pub fn switch(&mut self, selector: Reg, default: Id, cases: &[(u64, Id)], merge: Id) {
        self.effect(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        let mut operands = vec![selector.id, default];
        for &(literal, label) in cases {
            operands.push(literal as u32);
            operands.extend((selector.ty.bits() == 64).then_some((literal >> 32) as u32));
            operands.push(label);
        }
        self.terminate(Op::Switch, &operands, cases.iter().map(|case| case.1).chain([default]));
    }

    /// Starts code that runs if the condition holds; [`end`](Self::end) it with the label returned.
    pub fn begin_if(&mut self, condition: Reg) -> Id {
        self.begin_arm(condition, 0)
    }

    /// Starts code that runs unless the condition holds.
    pub fn begin_unless(&mut self, condition: Reg) -> Id {
        self.begin_arm(condition, 1)
    }

    fn begin_arm(&mut self, condition: Reg, arm: usize) -> Id {
        let (inside, merge) = (self.writer.id(), self.writer.id());
        let mut targets = [merge; 2];
        targets[arm] = inside;
        self.branch(condition, targets, merge);
        self.place(inside);
        merge
    }

    /// Goes on at this label.
    pub fn end(&mut self, label: Id) {
        self.jump(label);
        self.place(label);
    }

    pub fn begin_loop(&mut self, control: LoopControl) -> LoopLabels {
        let [header, body, next, merge] = [(); 4].map(|()| self.writer.id());
        self.has_loops = true;
        self.open_loops += 1;
        self.end(header);
        self.effect(Op::LoopMerge, &[merge, next, control.bits()]);
        self.end(body);
        LoopLabels { header, next, merge }
    }

    pub fn break_if(&mut self, condition: Reg, labels: LoopLabels) {
        let merge = self.begin_if(condition);
        self.jump(labels.merge);
        self.end(merge);
    }

    pub fn end_loop(&mut self, labels: LoopLabels) {
        self.open_loops -= 1;
        self.jump(labels.next);
        // A loop must have its back edge even if that is never taken.
        self.effect(Op::Label, &[labels.next]);
        self.effect(Op::Branch, &[labels.header]);
        self.place(labels.merge);
    }
}
