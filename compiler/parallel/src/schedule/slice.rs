//! Statements, and the part of a region that some of them need.

use kc_ir::{Block, Effects, EntitySet, Inst, Loop, Opcode, Value};

use crate::dependence::Analysis;

/// Something that a region does for good: one write to shared memory or one check, or all its reductions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statement {
    Effect(Inst),
    Reductions,
}

/// Statements, with all that they depend on through values, private memory and control.
#[derive(Clone, Default)]
pub struct Slice {
    pub statements: Vec<Statement>,
    pub insts: EntitySet<Inst>,
    pub values: EntitySet<Value>,
    pub loops: EntitySet<Loop>,
}

impl Slice {
    pub fn reduces(&self) -> bool {
        self.statements.contains(&Statement::Reductions)
    }
}

impl Analysis<'_> {
    /// Whether all that an instruction writes is declared in the loops.
    pub fn writes_own_memory(&self, inst: Inst) -> bool {
        let (func, model) = (&self.model.region.func, &self.model);
        let is_own =
            |base| self.groups.iter().any(|group| Some(group.base) == base && group.declared_in.is_some());
        match func.insts[inst].op {
            Opcode::Fresh => true,
            Opcode::Check => false,
            _ => {
                self.groups.iter().any(|it| it.declared_in.is_some())
                    && model.bases(func.args(inst)[0]).into_iter().all(is_own)
            }
        }
    }

    /// The statements of the region, in order.
    pub(super) fn statements(&self) -> Vec<Statement> {
        let region = self.model.region;
        let last_site = self.scalars.sites().max_by_key(|&block| region.flow.cfg.position(block));
        let mut statements = Vec::new();
        for (block, inst) in region.insts() {
            let data = region.func.insts[inst];
            if data.effects().contains(Effects::WRITES) && !self.writes_own_memory(inst) {
                statements.push(Statement::Effect(inst));
            } else if data.op.is_terminator() && Some(block) == last_site {
                statements.push(Statement::Reductions);
            }
        }
        statements
    }

    /// The blocks where a statement acts.
    pub(super) fn blocks_of(&self, statement: Statement) -> impl Iterator<Item = Block> + '_ {
        let block = if let Statement::Effect(inst) = statement {
            Some(self.model.region.block_of(inst))
        } else {
            None
        };
        block.into_iter().chain(self.scalars.sites().filter(move |_| statement == Statement::Reductions))
    }

    pub(super) fn slice(&mut self, statements: &[Statement]) -> Slice {
        let (region, func) = (self.model.region, &self.model.region.func);
        let mut slice = Slice { statements: statements.to_vec(), ..Slice::default() };
        let (mut insts, mut values, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        for &statement in statements {
            match statement {
                Statement::Effect(inst) => insts.push(inst),
                Statement::Reductions => values.extend(self.scalars.variables()),
            }
        }
        // What is in private memory may be needed as soon as any of it is read.
        let mut own: Vec<_> = self.groups.iter().filter(|group| group.declared_in.is_some()).collect();
        loop {
            if let Some(inst) = insts.pop() {
                if slice.insts.insert(inst) {
                    values.extend(func.args(inst));
                    blocks.push(region.block_of(inst));
                }
            } else if let Some(value) = values.pop() {
                let Some(home) = region.home(value).filter(|_| slice.values.insert(value)) else { continue };
                insts.extend(func.def_inst(value));
                blocks.push(home);
                // A kernel computes such a counter from the number of iterations.
                let is_computed =
                    !region.is_plain_counter(value) && self.model.is_counter(value, self.scalars);
                for (from, _, passed) in region.incoming(value).take(if is_computed { 1 } else { usize::MAX })
                {
                    values.push(passed);
                    blocks.push(from);
                }
            } else if let Some(block) = blocks.pop() {
                for id in region.flow.around(block).take_while(|&id| slice.loops.insert(id)) {
                    let own_blocks = region
                        .flow
                        .loops
                        .blocks(id)
                        .iter()
                        .filter(|&&it| region.flow.loops.innermost(it) == Some(id));
                    insts.extend(own_blocks.filter_map(|&block| func.terminator(block)));
                    let steers = |&&child: &&Loop| region.sole_exit(child).is_none();
                    blocks.extend(
                        region.flow.loops[id].children.iter().filter(steers).map(|&it| region.header(it)),
                    );
                }
            } else {
                let is_used = |&index: &usize| slice.insts.contains(self.accesses[index].inst);
                for group in
                    own.extract_if(.., |group| !self.strays.is_empty() || group.accesses.iter().any(is_used))
                {
                    let accesses = group.accesses.iter().map(|&index| &self.accesses[index]);
                    insts.extend(
                        accesses.filter(|it| it.writes && self.writes_own_memory(it.inst)).map(|it| it.inst),
                    );
                }
                if insts.is_empty() {
                    return slice;
                }
            }
        }
    }
}
