//! Gives a search that keeps only a position the value at that position too.
//!
//! ```text
//! if (x[i] > x[at]) at = i;     =>     if (x[i] > best) best = x[i], at = i;
//! ```
//!
//! This holds while nothing writes to `x`, and makes it a selection like any other.

use kc_ir::{Builder, Flags, Inst, Opcode, Value};

use super::{Hoisted, Region, Safety};

/// The most operations between a position and an address.
const MAX_DEPTH: u32 = 8;

impl Region {
    pub(super) fn carry_values_at_positions(&mut self) {
        let header = self.header(self.last_root());
        for position in self.func.blocks[header].params.clone() {
            if let Some((held, offered)) = self.find_loads(position) {
                self.carry(position, held, offered);
            }
        }
    }

    /// The loads at a position and at the candidate that each iteration may move it to.
    fn find_loads(&self, position: Value) -> Option<(Inst, Inst)> {
        let (func, (root, _, next)) = (&self.func, self.carried(position)?);
        let (Opcode::Select, &[condition, a, b]) = func.operation(next)? else { return None };
        let candidate = if a == position { b } else { Some(a).filter(|_| b == position)? };
        let is_load = |&inst: &Inst| {
            func.insts[inst].op == Opcode::Load
                && !func.insts[inst].flags.contains(Flags::VOLATILE)
                && self.flow.loops.innermost(self.block_of(inst)) == Some(root)
        };
        let parts = self.ingredients(condition, |value| self.is_invariant(value));
        let loads: Vec<Inst> =
            parts.iter().filter_map(|&value| func.def_inst(value)).filter(is_load).take(4).collect();
        let is_pair = |&(held, offered): &(Inst, Inst)| {
            let addresses = [held, offered].map(|inst| func.args(inst)[0]);
            held != offered
                && func.insts[held].ty == func.insts[offered].ty
                && self.correspond(addresses, [position, candidate], MAX_DEPTH)
        };
        let (held, offered) = loads.iter().flat_map(|&a| loads.iter().map(move |&b| (a, b))).find(is_pair)?;
        let base = self.strip_offsets(func.args(held)[0]);
        let disturbs = |(_, inst): (_, Inst)| {
            let is_write =
                matches!(func.insts[inst].op, Opcode::Store | Opcode::Copy | Opcode::Fill | Opcode::Fresh);
            let target = || self.strip_offsets(func.args(inst)[0]);
            is_write && (target() == base || !self.is_invariant(target()))
        };
        (self.is_invariant(base) && !self.insts().any(disturbs)).then_some((held, offered))
    }

    /// Whether two values are computed alike, from invariants and one leaf each.
    fn correspond(&self, values: [Value; 2], leaves: [Value; 2], depth: u32) -> bool {
        match values.map(|value| self.func.operation(value)) {
            _ if values == leaves || values[0] == values[1] && self.is_invariant(values[0]) => true,
            [Some((op, first)), Some((other, second))] if op == other && op.is_pure() && depth > 0 => {
                self.func.ty(values[0]) == self.func.ty(values[1])
                    && first.iter().zip(second).all(|(&a, &b)| self.correspond([a, b], leaves, depth - 1))
            }
            _ => false,
        }
    }

    fn carry(&mut self, position: Value, held: Inst, offered: Inst) -> Option<()> {
        let (root, first, next) = self.carried(position)?;
        let (old, new) = (self.func.result(held)?, self.func.result(offered)?);
        let (entry, mut copies) = (self.func.entry(), vec![(position, first)]);
        for inst in self.ingredients(old, |value| value == position || self.is_invariant(value)) {
            let (value, inst) = (inst, self.func.def_inst(inst)?);
            let copy_of = |&arg: &Value| copies.iter().find(|copy| copy.0 == arg).map_or(arg, |copy| copy.1);
            let (data, args) =
                (self.func.insts[inst], self.func.args(inst).iter().map(copy_of).collect::<Vec<_>>());
            let mut prelude = Builder { span: self.func.spans[inst], ..Builder::at(&mut self.func, entry) };
            copies.push((value, prelude.value(data.op, data.ty, data.imm, &args)));
        }
        let initial = copies.last()?.1;
        self.hoisted.push(Hoisted { inst: self.func.def_inst(initial)?, safety: Safety::Likely, cell: None });
        let (latch, block) = (self.flow.latch(root), self.block_of(held));
        let best = self.func.add_param(self.header(root), self.func.ty(old));
        let &[condition, kept, _] = self.func.operation(next)?.1 else { return None };
        let [a, b] = if kept == position { [best, new] } else { [new, best] };
        let home = self.home(next)?;
        let chosen = Builder::at(&mut self.func, home).select(condition, a, b);
        for (from, value) in [(self.flow.preheader(root), initial), (latch, chosen)] {
            let header = self.header(root);
            let edges = self.func.out_edges_mut(from).iter_mut();
            edges.filter(|edge| edge.target == header).for_each(|edge| edge.args.push(value));
        }
        self.func.blocks[block].insts.retain(|&inst| inst != held);
        self.func.replace(old, best);
        self.func.apply_replacements();
        self.refresh();
        Some(())
    }
}
