//! Gives a search that keeps only a position the score at that position too.
//!
//! ```text
//! if (fabs(x[i]) > fabs(x[at])) at = i;     =>     if (fabs(x[i]) > best) best = fabs(x[i]), at = i;
//! ```
//!
//! This holds while nothing writes to `x`, and makes it a selection like any other.

use kc_ir::{Builder, Flags, Inst, Opcode, Value};

use super::{Hoisted, Region, Safety};

/// The most pairs of operations that are compared in two scores.
const MAX_STEPS: u32 = 200;

impl Region {
    pub(super) fn carry_scores(&mut self) {
        let header = self.header(self.last_root());
        for position in self.func.blocks[header].params.clone() {
            if let Some(scores) = self.find_scores(position) {
                self.carry(position, scores);
            }
        }
    }

    /// The scores at a position and at the candidate that each iteration may move it to.
    fn find_scores(&self, position: Value) -> Option<[Value; 2]> {
        let (func, (root, _, next)) = (&self.func, self.carried(position)?);
        let (Opcode::Select, &[condition, a, b]) = func.operation(next)? else { return None };
        let candidate = if a == position { b } else { Some(a).filter(|_| b == position)? };
        let is_leaf = |value| self.is_invariant(value) || value == position || value == candidate;
        let rivals = |value: Value| match func.operation(value)? {
            (_, &[a, b]) if func.ty(value) == kc_ir::Type::BOOL && !is_leaf(a) => [[a, b], [b, a]]
                .into_iter()
                .find(|&pair| self.correspond(pair, [position, candidate], &mut { MAX_STEPS })),
            _ => None,
        };
        let scores = self.ingredients(condition, is_leaf).into_iter().find_map(rivals)?;
        let is_steady = |inst: Inst| {
            self.flow.loops.innermost(self.block_of(inst)) == Some(root)
                && (func.insts[inst].op != Opcode::Load || self.is_only_read(func.args(inst)[0]))
        };
        let parts = self.ingredients(scores[0], is_leaf).into_iter().filter_map(|it| func.def_inst(it));
        // A variable that is only widened is its own score.
        let is_computed = parts.clone().any(|inst| func.insts[inst].op.rule() != kc_ir::Rule::Convert);
        (is_computed && { parts }.all(is_steady)).then_some(scores)
    }

    /// Whether the loops write nothing through the base of an address.
    fn is_only_read(&self, address: Value) -> bool {
        let (func, base) = (&self.func, self.strip_offsets(address));
        let disturbs = |(_, inst): (_, Inst)| {
            let is_write =
                matches!(func.insts[inst].op, Opcode::Store | Opcode::Copy | Opcode::Fill | Opcode::Fresh);
            let target = || self.strip_offsets(func.args(inst)[0]);
            is_write && (target() == base || !self.is_invariant(target()))
        };
        self.is_invariant(base) && !self.insts().any(disturbs)
    }

    /// Whether two values are computed alike, from invariants, memory and one leaf each.
    fn correspond(&self, values: [Value; 2], leaves: [Value; 2], fuel: &mut u32) -> bool {
        let func = &self.func;
        match values.map(|value| func.def_inst(value)) {
            _ if values == leaves || values[0] == values[1] && self.is_invariant(values[0]) => true,
            [Some(first), Some(second)] if *fuel > 0 && !values.iter().any(|&it| self.is_invariant(it)) => {
                *fuel -= 1;
                let [a, b] = [first, second].map(|inst| func.insts[inst]);
                let mut operands = func.args(first).iter().zip(func.args(second));
                (a.op, a.ty) == (b.op, b.ty)
                    && (a.op.is_pure()
                        || a.op == Opcode::Load && !(a.flags | b.flags).contains(Flags::VOLATILE))
                    && operands.all(|(&a, &b)| self.correspond([a, b], leaves, fuel))
            }
            _ => false,
        }
    }

    fn carry(&mut self, position: Value, [old, new]: [Value; 2]) -> Option<()> {
        let (root, first, next) = self.carried(position)?;
        let (entry, mut copies) = (self.func.entry(), vec![(position, first)]);
        let parts = self.ingredients(old, |value| value == position || self.is_invariant(value));
        for &value in &parts {
            let inst = self.func.def_inst(value)?;
            let copy_of = |&arg: &Value| copies.iter().find(|copy| copy.0 == arg).map_or(arg, |copy| copy.1);
            let (data, args) =
                (self.func.insts[inst], self.func.args(inst).iter().map(copy_of).collect::<Vec<_>>());
            let (span, flags) = (self.func.spans[inst], data.flags);
            let copy = Builder { span, flags, ..Builder::at(&mut self.func, entry) }
                .inst(data.op, data.ty, data.imm, &args);
            copies.push((value, self.func.result(copy)?));
            if data.op == Opcode::Load {
                self.hoisted.push(Hoisted { inst: copy, safety: Safety::Likely, cell: None });
            }
        }
        let (initial, header) = (copies.last()?.1, self.header(root));
        let best = self.func.add_param(header, self.func.ty(old));
        let name = self.func.name_of(position).map(|name| format!("the score at {name}"));
        self.func.set_name(best, name.unwrap_or_else(|| "the best score".into()).into());
        let &[condition, kept, _] = self.func.operation(next)?.1 else { return None };
        let [a, b] = if kept == position { [best, new] } else { [new, best] };
        let home = self.home(next)?;
        let chosen = Builder::at(&mut self.func, home).select(condition, a, b);
        for (from, value) in [(self.flow.preheader(root), initial), (self.flow.latch(root), chosen)] {
            let edges = self.func.out_edges_mut(from).iter_mut();
            edges.filter(|edge| edge.target == header).for_each(|edge| edge.args.push(value));
        }
        self.remove(old);
        self.func.replace(old, best);
        self.func.apply_replacements();
        self.refresh();
        // The loads that only the old score needed go with it.
        for &value in parts.iter().rev().skip(1) {
            if self.users().of(value).next().is_none() {
                self.remove(value);
                self.refresh();
            }
        }
        Some(())
    }

    fn remove(&mut self, value: Value) {
        if let Some((block, inst)) = self.home(value).zip(self.func.def_inst(value)) {
            self.func.blocks[block].insts.retain(|&held| held != inst);
        }
    }
}
