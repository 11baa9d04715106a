//! Which object each pointer points into.

use cranelift_entity::SecondaryMap;

use crate::{Cfg, Function, Opcode, Type, Value, ValueDef};

/// Where a pointer was derived from, through `ptr_add`, `select` and block parameters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Root {
    /// Nowhere: it is undefined, unreachable, or no pointer.
    #[default]
    None,
    /// Always this value: a function parameter, a slot, a global, null, or the result of another
    /// instruction, such as a load or a call.
    One(Value),
    /// One of several, chosen at run time.
    Many,
}

impl Root {
    fn join(self, other: Root) -> Root {
        match (self, other) {
            (Root::None, root) | (root, Root::None) => root,
            _ if self == other => self,
            _ => Root::Many,
        }
    }
}

/// The root of every pointer in a function.
#[derive(Clone, Debug)]
pub struct Roots(SecondaryMap<Value, Option<Root>>);

impl Roots {
    /// Follows the pointers to a fixed point. A root changes at most twice, so the time is near-linear.
    pub fn new(func: &Function, cfg: &Cfg) -> Roots {
        let mut roots = Roots(crate::filled_map(func.value_count()));
        let mut flows = flows(func, cfg);
        for &(_, to) in &flows {
            roots.0[to] = Some(Root::None);
        }
        // The flows are in order, so one sweep is enough unless a loop brings in another root.
        flows.iter().for_each(|&(from, to)| _ = roots.flow(func, from, to));
        if !flows.iter().any(|&(from, to)| roots.flow(func, from, to)) {
            return roots;
        }
        flows.sort_unstable();
        let mut waiting: Vec<(Value, Value)> = flows.iter().rev().copied().collect();
        while let Some((from, to)) = waiting.pop() {
            if roots.flow(func, from, to) {
                let onward = &flows[flows.partition_point(|&(source, _)| source < to)..];
                waiting.extend(onward.iter().take_while(|&&(source, _)| source == to));
            }
        }
        roots
    }

    /// Says whether `to` has changed.
    fn flow(&mut self, func: &Function, from: Value, to: Value) -> bool {
        let new = self.of(func, from);
        let root = self.0[to].get_or_insert_default();
        std::mem::replace(root, root.join(new)) != *root
    }

    /// The root of a value.
    #[inline]
    pub fn of(&self, func: &Function, value: Value) -> Root {
        if func.ty(value) != Type::PTR || func.def(value) == ValueDef::Undef {
            return Root::None;
        }
        self.0[value].unwrap_or(Root::One(value))
    }
}

/// Each pair of pointers of which the second is derived from the first.
fn flows(func: &Function, cfg: &Cfg) -> Vec<(Value, Value)> {
    let mut flows = Vec::with_capacity(32);
    for &block in cfg.order() {
        for &inst in &func.blocks[block].insts {
            if func.insts[inst].ty != Type::PTR {
                continue;
            }
            match (func.insts[inst].op, func.args(inst), func.result(inst)) {
                (Opcode::PtrAdd, &[base, _], Some(result)) => flows.push((base, result)),
                (Opcode::Select, &[_, a, b], Some(result)) => flows.extend([(a, result), (b, result)]),
                _ => {}
            }
        }
        for edge in func.out_edges(block) {
            let passed = edge.args.iter().copied().zip(func.blocks[edge.target].params.iter().copied());
            flows.extend(passed.filter(|&(_, to)| func.ty(to) == Type::PTR));
        }
    }
    flows
}
