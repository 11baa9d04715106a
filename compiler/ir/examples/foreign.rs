//! Finds the dominators of another compiler's IR, which has phis, and checks that it is in SSA form.

use kc_ir::{Cfg, Dominators, EntityRef, Graph, Ssa, Step, check_ssa};

/// A block or a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Id(usize);

impl EntityRef for Id {
    fn new(index: usize) -> Id {
        Id(index)
    }

    fn index(self) -> usize {
        self.0
    }
}

enum Operation {
    Compute(&'static [Id]),
    Phi(&'static [(Id, Id)]),
}

struct Block {
    /// Each with its text and the register that it sets.
    code: Vec<(&'static str, Id, Operation)>,
    successors: Vec<Id>,
}

struct Procedure(Vec<Block>);

impl Graph for Procedure {
    type Node = Id;

    fn node_count(&self) -> usize {
        self.0.len()
    }

    fn entry(&self) -> Id {
        Id(0)
    }

    fn successor(&self, block: Id, edge: usize) -> Option<Id> {
        self.0[block.0].successors.get(edge).copied()
    }
}

impl Ssa for Procedure {
    type Value = Id;
    type Place = &'static str;

    fn value_count(&self) -> usize {
        self.0.iter().map(|block| block.code.len()).sum()
    }

    fn walk(&self, block: Id, mut visit: impl FnMut(&'static str, Step<'_, Id, Id>)) {
        for (text, result, operation) in &self.0[block.0].code {
            match operation {
                Operation::Compute(operands) => {
                    operands.iter().for_each(|&operand| visit(text, Step::Use(operand)))
                }
                Operation::Phi(incoming) => visit(text, Step::Phi(incoming)),
            }
            visit(text, Step::Define(*result));
        }
    }
}

fn main() {
    use Operation::{Compute, Phi};
    let join = vec![
        ("r2 = phi [b1: r1]", Id(2), Phi(&[(Id(1), Id(1))])),
        ("r3 = r1 + r2", Id(3), Compute(&[Id(1), Id(2)])),
    ];
    let procedure = Procedure(vec![
        Block { code: vec![("r0 = input", Id(0), Compute(&[]))], successors: vec![Id(1), Id(2)] },
        Block { code: vec![("r1 = -r0", Id(1), Compute(&[Id(0)]))], successors: vec![Id(2)] },
        Block { code: join, successors: vec![] },
    ]);

    let dominators = Dominators::new(&Cfg::new(&procedure));
    for &block in dominators.preorder() {
        println!("{block:?} is below {:?}", dominators.parent(block));
    }
    for (place, fault) in check_ssa(&procedure) {
        println!("`{place}`: {fault:?}");
    }
}
