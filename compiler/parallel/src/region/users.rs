//! Where each value is used.

use kc_ir::{EntityRef, Function, Inst, Value};

use super::Flow;

/// One use of a value.
#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub inst: Inst,
    /// The parameter that receives it, if it is passed along an edge.
    pub param: Option<Value>,
}

/// The uses of every value, but for those by pure instructions that nothing needs.
pub struct Users(Vec<(Value, Use)>);

impl Users {
    pub(super) fn new(func: &Function, flow: &Flow) -> Users {
        let (mut uses, mut used) = (Vec::new(), vec![false; func.value_count()]);
        for &inst in flow.cfg.order().iter().flat_map(|&block| &func.blocks[block].insts).rev() {
            if func.insts[inst].op.is_pure() && func.result(inst).is_none_or(|result| !used[result.index()]) {
                continue;
            }
            uses.extend(func.args(inst).iter().map(|&arg| (arg, Use { inst, param: None })));
            for edge in func.edges(inst) {
                let passed = edge.args.iter().zip(&func.blocks[edge.target].params);
                uses.extend(passed.map(|(&arg, &param)| (arg, Use { inst, param: Some(param) })));
            }
            func.uses(inst).for_each(|value| used[value.index()] = true);
        }
        uses.reverse();
        uses.sort_by_key(|entry| entry.0);
        Users(uses)
    }

    /// The uses of a value, in program order.
    pub fn of(&self, value: Value) -> impl Iterator<Item = Use> + '_ {
        let start = self.0.partition_point(|entry| entry.0 < value);
        self.0[start..].iter().take_while(move |entry| entry.0 == value).map(|entry| entry.1)
    }

    /// A value and all that is computed from it by the instructions that `follow` accepts, sorted, with
    /// the other instructions that use any of them.
    pub fn closure(
        &self,
        func: &Function,
        start: Value,
        follow: impl Fn(Inst) -> bool,
    ) -> (Vec<Value>, Vec<Inst>) {
        let (mut members, mut others, mut done) = (vec![start], Vec::new(), 0);
        let mut seen = rustc_hash::FxHashSet::from_iter([start]);
        while let Some(&member) = members.get(done) {
            for Use { inst, param } in self.of(member) {
                match param.or_else(|| func.result(inst).filter(|_| follow(inst))) {
                    Some(next) => members.extend(seen.insert(next).then_some(next)),
                    None => others.push(inst),
                }
            }
            done += 1;
        }
        members.sort_unstable();
        (members, others)
    }
}
