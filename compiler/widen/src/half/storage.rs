//! The arrays that hold nothing but floats, and so can hold halves at half the offsets.

use kc_ir::{
    Builder, Cfg, EntitySet, Function, Inst, Module, Opcode, Root, Roots, Space, Type, Value, ValueDef,
};

use crate::flow::rewrite_insts;

/// How deep an offset's arithmetic is searched for a factor of two, which keeps its stride plain to see.
const SEARCH_DEPTH: u32 = 6;

/// The arrays of floats that a function accesses.
pub struct Arrays {
    roots: Roots,
    /// The parameters and shared globals that become `f16`.
    halved: Vec<Value>,
}

impl Arrays {
    /// Finds them. Parameters keep their `f32` unless `parameters` is set.
    pub fn find(func: &Function, module: &Module, parameters: bool) -> Arrays {
        let roots = Roots::new(func, &Cfg::new(func));
        let (mut accessed, mut refused) = (EntitySet::new(), EntitySet::new());
        for (_, inst) in func.all_insts() {
            for (index, &arg) in func.args(inst).iter().enumerate() {
                match (roots.of(func, arg), usage(func, inst, index)) {
                    (Root::One(root), Usage::Float) => _ = accessed.insert(root),
                    (Root::One(root), Usage::Other) => _ = refused.insert(root),
                    (Root::Many, _) => return Arrays { roots, halved: Vec::new() },
                    (Root::None, _) | (_, Usage::Address) => {}
                }
            }
        }
        let suits = |&root: &Value| match func.def(root) {
            ValueDef::Param(_) => parameters,
            ValueDef::Global(global) => module.globals[global].space == Space::Shared,
            _ => false,
        };
        Arrays {
            halved: accessed.iter().filter(|&root| !refused.contains(root)).filter(suits).collect(),
            roots,
        }
    }

    /// Whether this parameter or global now holds halves.
    pub fn holds(&self, root: Value) -> bool {
        self.halved.contains(&root)
    }

    /// Whether an address is in one of them.
    pub fn contain(&self, func: &Function, address: Value) -> bool {
        matches!(self.roots.of(func, address), Root::One(root) if self.holds(root))
    }

    /// Whether an address is in memory that only this thread sees.
    pub fn is_private(&self, func: &Function, address: Value) -> bool {
        matches!(self.roots.of(func, address), Root::One(root) if matches!(func.def(root), ValueDef::Slot(_)))
    }

    /// Halves every offset into them, and gives each shared one a global of half the size.
    pub fn halve(&self, func: &mut Function, module: &mut Module) {
        let moves = |func: &Function, inst| {
            func.insts[inst].op == Opcode::PtrAdd && self.contain(func, func.args(inst)[0])
        };
        rewrite_insts(func, moves, |b, inst| {
            let bytes = b.func.args(inst)[1];
            b.func.args_mut(inst)[1] =
                exact_half(b, bytes, SEARCH_DEPTH).unwrap_or_else(|| b.op_imm(Opcode::AShr, bytes, 1));
            b.push(inst);
        });
        for &root in &self.halved {
            let ValueDef::Global(global) = func.def(root) else { continue };
            let mut smaller = module.globals[global].clone();
            smaller.name = format!("{}.half{}", smaller.name, module.globals.len()).into();
            smaller.size /= 2;
            let smaller = func.intern(Type::PTR, ValueDef::Global(module.globals.push(smaller)));
            func.insts
                .keys()
                .for_each(|inst| func.map_uses(inst, |value| if value == root { smaller } else { value }));
        }
    }
}

enum Usage {
    /// It loads or stores one aligned float.
    Float,
    /// It moves or compares the pointer, which works at any scale.
    Address,
    Other,
}

fn usage(func: &Function, inst: Inst, operand: usize) -> Usage {
    let data = func.insts[inst];
    let moved = if data.op == Opcode::Store { func.ty(func.args(inst)[1]) } else { data.ty };
    match data.op {
        Opcode::Load | Opcode::Store if operand == 0 && moved == Type::F32 && data.imm >= 4 => Usage::Float,
        Opcode::PtrAdd | Opcode::Select | Opcode::Eq | Opcode::Ne | Opcode::ULt | Opcode::ULe => {
            Usage::Address
        }
        _ => Usage::Other,
    }
}

/// Half of an offset, if its arithmetic shows a factor of two.
fn exact_half(b: &mut Builder<'_>, bytes: Value, depth: u32) -> Option<Value> {
    if let Some(constant) = b.func.as_signed(bytes) {
        return (constant % 2 == 0).then(|| b.int(Type::I64, constant / 2));
    }
    let (depth, (op, &[left, right])) = (depth.checked_sub(1)?, b.func.operation(bytes)?) else {
        return None;
    };
    let halves = match op {
        Opcode::Add | Opcode::Sub => [exact_half(b, left, depth)?, exact_half(b, right, depth)?],
        Opcode::Mul => match exact_half(b, right, depth) {
            Some(half) => [left, half],
            None => [exact_half(b, left, depth)?, right],
        },
        Opcode::Shl => [left, b.int(Type::I64, (b.func.as_const(right)? % 64).checked_sub(1)? as i64)],
        _ => return None,
    };
    Some(b.op(op, &halves))
}
