//! Moves what is invariant into the prelude, some of it on the assumption that memory stays put.
//!
//! A load from a fixed address moves if an address or a loop's bound needs it, as with a global `n`.
//! A fixed address that is stored to becomes a *cell*: a variable that the prelude loads and the host
//! stores afterwards, so that `*sum += x` is analysed like `sum += x`. Dependence analysis must then
//! show that no other access disturbs them.

use kc_ir::{Block, Builder, Effects, Flags, Inst, Opcode, Type, Value, ValueDef};
use kc_opt::Variables;
use rustc_hash::FxHashSet;

use super::Region;

/// The most cells of a region, each of which may cost accumulators.
const MAX_CELLS: usize = 24;

/// A load or a division that has moved to the prelude.
#[derive(Clone, Copy, Debug)]
pub struct Hoisted {
    pub inst: Inst,
    pub safety: Safety,
    /// For the load of a cell: the parameter of the last root that carries it.
    pub cell: Option<Value>,
}

/// What the host must test before it runs a hoisted instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Safety {
    /// Nothing: the loops would run it first of all.
    Certain,
    /// That it is not known to fail. Only an empty loop would skip it.
    Likely,
    /// That it is known not to fail.
    Speculative,
}

impl Region {
    pub(super) fn hoist(&mut self, unstable: &[Value]) {
        let is_store = |inst: Inst| self.func.insts[inst].op == Opcode::Store;
        let stores = self.insts().filter(|&(_, inst)| is_store(inst));
        let stored: FxHashSet<Value> = stores.map(|(_, inst)| self.func.args(inst)[0]).collect();
        let (entry, mut needed, mut allocates) = (self.func.entry(), None, false);
        for (block, inst) in self.insts().collect::<Vec<_>>() {
            let (data, args) = (self.func.insts[inst], self.func.args(inst));
            let Some(result) = self.func.result(inst) else { continue };
            if !args.iter().all(|&arg| self.is_invariant(arg)) {
                continue;
            }
            let is_division = data.op.effects() == Effects::MAY_FAIL;
            let is_steady_load = data.op == Opcode::Load
                && !data.flags.contains(Flags::VOLATILE)
                && !stored.contains(&args[0])
                && !unstable.contains(&args[0])
                && !self.is_local(args[0]);
            if data.op == Opcode::StackAlloc {
                allocates = true;
                let at = self.func.blocks[block].insts.iter().position(|&held| held == inst).unwrap_or(0);
                self.func.blocks[block].insts[at] =
                    self.func.make_inst(Opcode::Fresh, Type::VOID, 0, &[result]);
            } else if data.op.is_pure()
                || is_division && self.func.as_const(args[1]).is_some_and(|by| by != 0)
            {
            } else if (is_division || is_steady_load)
                && needed.get_or_insert_with(|| self.shaping_values()).contains(&result)
            {
                self.hoisted.push(Hoisted { inst, safety: self.safety(inst, block), cell: None });
            } else {
                continue;
            }
            Builder::at(&mut self.func, entry).push(inst);
            self.blocks[inst] = Some(entry);
        }
        if allocates {
            self.forget_stack();
        }
        self.drop_moved();
        if self.roots.len() == 1 && stored.iter().any(|&address| self.is_invariant(address)) {
            self.promote_cells(unstable);
        }
        if allocates {
            self.refresh();
        }
    }

    /// Takes out of the loops the instructions that now belong to another block, or to none.
    fn drop_moved(&mut self) {
        for &block in self.flow.cfg.order() {
            let mut insts = std::mem::take(&mut self.func.blocks[block].insts);
            let stays =
                |inst: Inst| self.blocks[inst] == Some(block) || self.func.insts[inst].op == Opcode::Fresh;
            insts.retain(|&inst| stays(inst));
            self.func.blocks[block].insts = insts;
        }
    }

    /// Drops the bookkeeping of variable-length arrays, which have become private arrays.
    fn forget_stack(&mut self) {
        let null = self.func.constant(Type::PTR, 0);
        for (_, inst) in self.insts().collect::<Vec<_>>() {
            if matches!(self.func.insts[inst].op, Opcode::StackMark | Opcode::StackRelease) {
                self.blocks[inst] = None;
                if let Some(mark) = self.func.result(inst) {
                    self.func.replace(mark, null);
                }
            }
        }
        self.func.apply_replacements();
    }

    /// Whether an address is in an array that is declared in the loops, or indexed there as scratch.
    fn is_local(&self, address: Value) -> bool {
        let base = self.strip_offsets(address);
        let is_slot = matches!(self.func.def(base), ValueDef::Slot(_));
        let renews = |inst: Inst| match self.func.insts[inst].op {
            Opcode::Fresh | Opcode::Fill | Opcode::Copy => {
                self.strip_offsets(self.func.args(inst)[0]) == base
            }
            _ => false,
        };
        matches!(self.func.operation(base), Some((Opcode::StackAlloc, _)))
            || is_slot && self.insts().any(|(_, inst)| renews(inst))
    }

    /// The values that decide where the loops touch memory and when they end.
    fn shaping_values(&self) -> FxHashSet<Value> {
        let mut pending = Vec::new();
        for (block, inst) in self.insts() {
            let leaves = |target| self.flow.around(block).any(|id| !self.flow.loops.contains(id, target));
            let args = self.func.args(inst);
            match self.func.insts[inst].op {
                Opcode::Load | Opcode::Store | Opcode::Atomic => pending.push(args[0]),
                Opcode::Copy | Opcode::Fill | Opcode::StackAlloc => pending.extend(args),
                _ if self.func.edges(inst).iter().any(|edge| leaves(edge.target)) => pending.extend(args),
                _ => {}
            }
        }
        let mut found = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if !self.func.ty(value).is_float() && found.insert(value) {
                pending.extend(self.func.operation(value).map_or(&[][..], |(_, args)| args));
                pending.extend(self.incoming(value).map(|(_, _, value)| value));
            }
        }
        found
    }

    fn safety(&self, inst: Inst, block: Block) -> Safety {
        let (root, address) =
            (self.flow.around(block).last().unwrap_or(self.roots[0]), self.func.args(inst)[0]);
        let is_field = match self.func.operation(address) {
            Some((Opcode::PtrAdd, &[_, offset])) => self.func.as_const(offset).is_some(),
            _ => true,
        };
        let in_first_body = self.flow.loops.innermost(block) == Some(self.roots[0]);
        if block == self.header(self.roots[0]) {
            Safety::Certain
        } else if self.flow.is_unconditional(block, root) && (is_field || in_first_body) {
            Safety::Likely
        } else {
            Safety::Speculative
        }
    }

    /// The accesses to each fixed address that is stored to, and only ever used as one plain scalar.
    fn find_cells(&self, unstable: &[Value]) -> Vec<Vec<Inst>> {
        let func = &self.func;
        let is_access = |&inst: &Inst| matches!(func.insts[inst].op, Opcode::Load | Opcode::Store);
        let mut accesses: Vec<Inst> = self.insts().map(|(_, inst)| inst).filter(is_access).collect();
        accesses
            .retain(|&inst| self.is_invariant(func.args(inst)[0]) && !unstable.contains(&func.args(inst)[0]));
        accesses.sort_by_key(|&inst| func.args(inst)[0]);
        let is_cell = |group: &&[Inst]| {
            let ty = self.accessed_type(group[0]);
            let is_plain = |&inst: &Inst| {
                self.accessed_type(inst) == ty && !func.insts[inst].flags.contains(Flags::VOLATILE)
            };
            !ty.is_vector()
                && group.iter().all(is_plain)
                && group.iter().any(|&inst| func.result(inst).is_none())
        };
        let groups = accesses.chunk_by(|&a, &b| func.args(a)[0] == func.args(b)[0]).filter(is_cell);
        groups.take(MAX_CELLS).filter(|group| !self.is_local(func.args(group[0])[0])).map(Vec::from).collect()
    }

    /// The type that a load or an atomic gives, or a store writes.
    pub fn accessed_type(&self, inst: Inst) -> Type {
        self.func.ty(self.func.result(inst).unwrap_or_else(|| self.func.args(inst)[1]))
    }

    fn promote_cells(&mut self, unstable: &[Value]) {
        let (entry, header) = (self.func.entry(), self.header(self.roots[0]));
        let (mut variables, known) = (Variables::default(), self.hoisted.len());
        for accesses in self.find_cells(unstable) {
            let (first, ty) = (accesses[0], self.accessed_type(accesses[0]));
            let (address, alignment) = (self.func.args(first)[0], self.func.insts[first].imm);
            let safety = accesses.iter().map(|&inst| self.safety(inst, self.block_of(inst))).min();
            let mut prelude = Builder::at(&mut self.func, entry);
            prelude.span = prelude.func.spans[first];
            let inst = prelude.inst(Opcode::Load, ty, alignment, &[address]);
            let (variable, initial) =
                (variables.declare(ty, None), self.func.result(inst).unwrap_or(address));
            variables.write(&mut self.func, variable, entry, initial);
            let cell = Some(variables.read(&mut self.func, variable, header));
            self.hoisted.push(Hoisted { inst, safety: safety.unwrap_or(Safety::Speculative), cell });
            self.blocks[inst] = Some(entry);
            for inst in accesses {
                let block = self.block_of(inst);
                self.blocks[inst] = None;
                if let Some(loaded) = self.func.result(inst) {
                    let value = variables.read(&mut self.func, variable, block);
                    self.func.replace(loaded, value);
                } else {
                    let value = self.func.args(inst)[1];
                    variables.write(&mut self.func, variable, block, value);
                }
            }
        }
        if self.hoisted.len() > known {
            self.drop_moved();
            variables.finish(&mut self.func);
            for hoisted in &mut self.hoisted {
                hoisted.cell = hoisted.cell.map(|cell| self.func.resolve(cell));
            }
            // A value that is stored in an inner loop must now leave it as a parameter.
            kc_opt::close_loops(&mut self.func);
            self.flow = super::Flow::new(&self.func);
            self.roots = self.flow.loops.outermost().collect();
            self.refresh();
        }
    }
}
