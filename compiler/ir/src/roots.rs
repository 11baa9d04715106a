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
    /// Follows the pointers to a fixed point.
    pub fn new(func: &Function, cfg: &Cfg) -> Roots {
        let mut roots = Roots(SecondaryMap::with_capacity(func.value_count()));
        for &block in &cfg.order()[1..] {
            func.blocks[block].params.iter().for_each(|&param| roots.0[param] = Some(Root::None));
        }
        while roots.sweep(func, cfg) {}
        roots
    }

    /// Whether a block that was already passed must be visited again.
    fn sweep(&mut self, func: &Function, cfg: &Cfg) -> bool {
        let mut again = false;
        for &block in cfg.order() {
            for &inst in &func.blocks[block].insts {
                let Some(result) = func.result(inst).filter(|&value| func.ty(value) == Type::PTR) else {
                    continue;
                };
                self.0[result] = match (func.insts[inst].op, func.args(inst)) {
                    (Opcode::PtrAdd, &[base, _]) => Some(self.of(func, base)),
                    (Opcode::Select, &[_, a, b]) => Some(self.of(func, a).join(self.of(func, b))),
                    _ => None,
                };
            }
            for edge in func.out_edges(block) {
                for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    let (old, new) = (self.of(func, param), self.of(func, arg));
                    self.0[param] = Some(old.join(new));
                    again |= old != old.join(new) && cfg.position(edge.target) <= cfg.position(block);
                }
            }
        }
        again
    }

    /// The root of a value.
    pub fn of(&self, func: &Function, value: Value) -> Root {
        if func.ty(value) != Type::PTR || func.def(value) == ValueDef::Undef {
            return Root::None;
        }
        self.0[value].unwrap_or(Root::One(value))
    }
}
