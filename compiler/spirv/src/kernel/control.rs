//! Writes the region tree as SPIR-V's structured constructs.

use kc_diagnostics::Diagnostic;
use kc_interface::DeviceClass;
use kc_ir::{Block, EntityRef, Opcode, Type, Value};
use kc_structurize::{Region, RegionId, Selector, Step, Test};
use rspirv::spirv::{LoopControl, Op};

use super::Kernel;
use crate::code::{LoopLabels, Reg, Variable};
use crate::writer::Id;

/// SPIR-V allows 1,023 levels; one instruction may expand into a few more.
const MAX_NESTING: usize = 1023 - 4;
const MAX_CASES: usize = 16_383;

struct Walk {
    /// The label of an arm or a case; of any other construct, that of its merge.
    labels: Vec<Id>,
    loops: Vec<LoopLabels>,
    selectors: [Option<Variable>; 2],
    /// The case that the latest one to fall through leads into.
    fallen_into: Option<RegionId>,
    depth: usize,
}

impl<'a> Kernel<'a> {
    pub(super) fn regions(&mut self) -> Result<(), Diagnostic> {
        let tree = &self.plan.tree;
        let mut walk = Walk {
            labels: vec![0; tree.region_count()],
            loops: Vec::new(),
            selectors: [None; 2],
            fallen_into: None,
            depth: 0,
        };
        for step in tree.walk() {
            match step {
                Step::Enter(id) => self.enter(&mut walk, id)?,
                Step::Leave(id) => self.leave(&mut walk, id),
            }
            if walk.depth > MAX_NESTING {
                return Err(self.too_complex("nests its loops too deeply"));
            }
        }
        Ok(())
    }

    fn enter(&mut self, walk: &mut Walk, id: RegionId) -> Result<(), Diagnostic> {
        let tree = &self.plan.tree;
        self.values.region = Some(id);
        let merge = match tree.region(id) {
            Region::Simple(node) => return self.block(Block::new(node), id),
            Region::If(node) => self.begin_branch(walk, id, Block::new(node)),
            Region::Switch(node) => self.begin_switch(walk, id, Block::new(node))?,
            Region::Dispatch => {
                let selector = self.selector(walk, Selector::Entry);
                let entry = self.code.read(selector);
                self.begin_cases(walk, id, entry, |label| Some(label as u64))?
            }
            Region::Loop => {
                let labels = self.code.begin_loop(self.loop_control(id));
                walk.loops.push(labels);
                if self.plan.leaks(id) {
                    let one = self.in_prologue(Self::opaque_one);
                    // The driver would know the answer to a test that an outer loop has made.
                    let never = self.code.compare_with(Op::IEqual, one, walk.loops.len() as u64 + 1);
                    self.code.break_if(never, labels);
                }
                labels.merge
            }
            Region::Guard(test) => {
                let (Test::Is(label) | Test::IsNot(label)) = test;
                let selector = self.selector(walk, Selector::Exit);
                let exit = self.code.read(selector);
                let op = if test == Test::Is(label) { Op::IEqual } else { Op::INotEqual };
                let holds = self.code.compare_with(op, exit, label as u64);
                self.code.begin_if(holds)
            }
            Region::Block => unreachable!("selectors take the place of blocks"),
            region => {
                self.enter_plain(walk, id, region);
                return Ok(());
            }
        };
        walk.labels[id.index()] = merge;
        walk.depth += 1;
        Ok(())
    }

    /// Enters a region that is no construct of SPIR-V's.
    fn enter_plain(&mut self, walk: &mut Walk, id: RegionId, region: Region) {
        match region {
            Region::Set(selector, label) => {
                let (selector, label) = (self.selector(walk, selector), self.code.word(label as u32));
                self.code.write(selector, label);
            }
            Region::Break(target) => self.code.jump(walk.labels[target.index()]),
            Region::Continue(_) => self.code.jump(walk.loops[walk.loops.len() - 1].next),
            _ if walk.labels[id.index()] == self.merge_of_parent(walk, id) => {}
            _ => {
                self.code.place(walk.labels[id.index()]);
                if let Some((block, edge)) = self.edge_of(id).filter(|_| walk.fallen_into != Some(id)) {
                    self.pass_arguments(&self.func.out_edges(block)[edge]);
                }
            }
        }
    }

    fn leave(&mut self, walk: &mut Walk, id: RegionId) {
        let tree = &self.plan.tree;
        let label = walk.labels[id.index()];
        match (tree.region(id), tree.next_sibling(id)) {
            (Region::Case { falls_through: true, .. }, Some(next)) => {
                walk.fallen_into = Some(next);
                return self.code.jump(walk.labels[next.index()]);
            }
            (Region::Arm(_) | Region::Case { .. }, _) => {
                return self.code.jump(self.merge_of_parent(walk, id));
            }
            (Region::If(_) | Region::Switch(_) | Region::Dispatch | Region::Guard(_), _) => {
                self.code.end(label)
            }
            (Region::Loop, _) => walk.loops.pop().into_iter().for_each(|labels| self.code.end_loop(labels)),
            (
                Region::Simple(_) | Region::Set(..) | Region::Break(_) | Region::Continue(_) | Region::Block,
                _,
            ) => return,
        }
        walk.depth -= 1;
    }

    /// Passes on a `#pragma unroll` that the optimiser has left, except to a driver that compiles slowly.
    fn loop_control(&self, id: RegionId) -> LoopControl {
        let tree = &self.plan.tree;
        let Some(Region::Simple(header)) = tree.children(id).next().map(|first| tree.region(first)) else {
            return LoopControl::NONE;
        };
        match self.func.blocks[Block::new(header)]
            .source_loop
            .and_then(|id| self.plan.module.source_loops[id].unroll)
        {
            Some(1) => LoopControl::DONT_UNROLL,
            Some(u32::MAX) if self.target.class == DeviceClass::Gpu => LoopControl::UNROLL,
            _ => LoopControl::NONE,
        }
    }

    fn merge_of_parent(&self, walk: &Walk, id: RegionId) -> Id {
        self.plan.tree.parent(id).map_or(0, |parent| walk.labels[parent.index()])
    }

    /// The block and the edge that an arm or a case stands for.
    fn edge_of(&self, id: RegionId) -> Option<(Block, usize)> {
        let tree = &self.plan.tree;
        match (tree.region(tree.parent(id)?), tree.region(id)) {
            (Region::If(node), Region::Arm(edge))
            | (Region::Switch(node), Region::Case { choices: &[edge, ..], .. }) => {
                Some((Block::new(node), edge))
            }
            _ => None,
        }
    }

    fn selector(&mut self, walk: &mut Walk, selector: Selector) -> Variable {
        *walk.selectors[selector as usize].get_or_insert_with(|| self.code.variable(Type::I32))
    }

    fn block(&mut self, block: Block, id: RegionId) -> Result<(), Diagnostic> {
        let func = self.func;
        self.begin_block(block, id);
        for &inst in &func.blocks[block].insts {
            self.instruction(inst)?;
            if !self.target.features.contains(self.code.writer.features) {
                self.check_features(func.spans[inst])?;
            }
        }
        self.end_block(block);
        match func.out_edges(block) {
            // Even where the IR says that control never gets here: a driver would let it run on.
            [] => self.code.leave(),
            [edge] => self.pass_arguments(edge),
            _ => {}
        }
        Ok(())
    }

    fn terminator(&self, block: Block) -> (Opcode, &'a [Value]) {
        let inst = self.func.terminator(block).expect("a block with edges has a terminator");
        (self.func.insts[inst].op, self.func.args(inst))
    }

    fn begin_branch(&mut self, walk: &mut Walk, id: RegionId, block: Block) -> Id {
        let condition = match self.terminator(block) {
            (Opcode::Switch, &[selector, case]) => {
                let (selector, case) = (self.scalar(selector), self.scalar(case));
                self.code.compare(Op::INotEqual, selector, case)
            }
            (_, args) => self.scalar(args[0]),
        };
        let (tree, merge) = (&self.plan.tree, self.code.writer.id());
        let mut targets = [merge; 2];
        for (edge, arm) in tree.children(id).enumerate() {
            let is_empty =
                tree.children(arm).next().is_none() && self.func.out_edges(block)[edge].args.is_empty();
            // The two targets must differ.
            if !is_empty || (edge == 1 && targets[0] == merge) {
                targets[edge] = self.code.writer.id();
            }
            walk.labels[arm.index()] = targets[edge];
        }
        self.code.branch(condition, targets, merge);
        merge
    }

    fn begin_switch(&mut self, walk: &mut Walk, id: RegionId, block: Block) -> Result<Id, Diagnostic> {
        let (func, tree) = (self.func, &self.plan.tree);
        // Falling into a case must not repeat its edge's moves, so they come first. They only set
        // variables that nothing else reads, which is harmless if another case is chosen.
        for (before, case) in tree.children(id).zip(tree.children(id).skip(1)) {
            if let (Region::Case { falls_through: true, .. }, Some((_, edge))) =
                (tree.region(before), self.edge_of(case))
            {
                self.pass_arguments(&func.out_edges(block)[edge]);
            }
        }
        let args = self.terminator(block).1;
        let selector = self.scalar(args[0]);
        self.begin_cases(walk, id, selector, |edge| func.as_const(args[edge]).filter(|_| edge > 0))
    }

    /// The case with a choice that has no `literal` is the default; failing that, the first one is.
    fn begin_cases(
        &mut self,
        walk: &mut Walk,
        id: RegionId,
        selector: Reg,
        literal: impl Fn(usize) -> Option<u64>,
    ) -> Result<Id, Diagnostic> {
        let tree = &self.plan.tree;
        let (mut cases, mut default) = (Vec::new(), None);
        for case in tree.children(id) {
            let Region::Case { choices, .. } = tree.region(case) else {
                unreachable!("a switch holds only cases")
            };
            let label = self.code.writer.id();
            walk.labels[case.index()] = label;
            cases
                .extend(choices.iter().filter_map(|&choice| literal(choice)).map(|literal| (literal, label)));
            if choices.iter().any(|&choice| literal(choice).is_none()) {
                default = Some(label);
            }
        }
        let default = default.unwrap_or_else(|| cases[0].1);
        cases.retain(|&(_, label)| label != default);
        if cases.len() > MAX_CASES {
            return Err(self.too_complex("has a `switch` with too many cases"));
        }
        let merge = self.code.writer.id();
        self.code.switch(selector, default, &cases, merge);
        Ok(merge)
    }
}
