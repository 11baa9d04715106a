//! Joins into classes, by union-find, the pointers whose object is chosen at run time.
//!
//! A pointer with several roots is in one class with all of them. The *wild* class has every pointer that
//! is read from memory or made from an integer, and every one that such a pointer could be a copy of.
//! Most pointers have one root that meets no other, and are in no class.

use kc_ir::{Cfg, Function, Inst, Opcode, Root, Roots, Rule, Scalar, Type, Value};
use rustc_hash::FxHashMap;

/// A number below [`Classes::count`].
pub(super) type ClassId = usize;

const WILD: ClassId = 0;

pub(super) struct Classes {
    pub roots: Roots,
    /// The node of each root, and of each pointer with several, that has been joined to something.
    nodes: FxHashMap<Value, usize>,
    /// Each node's union-find parent, which is never higher; in the end, its class.
    parents: Vec<usize>,
    /// Nodes that null flows into. Null is one value, and would join classes that have nothing in common.
    nullable: Vec<usize>,
    has_wild: bool,
}

impl Classes {
    /// The roots in `same` have one address.
    pub fn new(func: &Function, cfg: &Cfg, same: &[Value]) -> Classes {
        let roots = Roots::new(func, cfg);
        let mut classes = Classes {
            roots,
            nodes: FxHashMap::default(),
            parents: vec![WILD],
            nullable: Vec::new(),
            has_wild: false,
        };
        let insts = || cfg.order().iter().flat_map(|&block| &func.blocks[block].insts);
        let passes_pointers =
            |&&inst: &&Inst| func.insts[inst].ty == Type::PTR || func.insts[inst].op.is_terminator();
        insts().filter(passes_pointers).for_each(|&inst| classes.follow(func, inst));
        if classes.has_wild {
            insts()
                .flat_map(|&inst| escaping(func, inst))
                .for_each(|pointer| classes.join(func, WILD, pointer));
        }
        for pair in same.windows(2) {
            let node = classes.node(pair[0]);
            classes.join(func, node, pair[1]);
        }
        for node in 0..classes.parents.len() {
            classes.parents[node] = classes.parents[classes.parents[node]];
        }
        classes
    }

    pub fn count(&self) -> usize {
        self.parents.len()
    }

    pub fn of(&self, func: &Function, pointer: Value) -> Option<ClassId> {
        self.nodes.get(&self.member(func, pointer)?).map(|&node| self.parents[node])
    }

    pub fn wild(&self) -> Option<ClassId> {
        self.has_wild.then_some(WILD)
    }

    pub fn nullable(&self) -> impl Iterator<Item = ClassId> {
        self.nullable.iter().map(|&node| self.parents[node])
    }

    /// The value that stands for a pointer: its one root, or itself.
    fn member(&self, func: &Function, pointer: Value) -> Option<Value> {
        match self.roots.of(func, pointer) {
            Root::None => None,
            Root::One(root) => Some(root),
            Root::Many => Some(pointer),
        }
    }

    fn follow(&mut self, func: &Function, inst: Inst) {
        if let Some(result) = func.result(inst).filter(|&result| func.ty(result) == Type::PTR) {
            if matches!(func.insts[inst].op, Opcode::PtrAdd | Opcode::Select) {
                func.args(inst).iter().for_each(|&arg| self.flow(func, arg, result));
            } else {
                self.has_wild = true;
                self.join(func, WILD, result);
            }
        }
        for edge in func.edges(inst) {
            func.blocks[edge.target]
                .params
                .iter()
                .zip(&edge.args)
                .for_each(|(&param, &arg)| self.flow(func, arg, param));
        }
    }

    fn flow(&mut self, func: &Function, from: Value, to: Value) {
        if self.roots.of(func, to) == Root::Many {
            let node = self.node(to);
            self.join(func, node, from);
        }
    }

    fn join(&mut self, func: &Function, node: usize, pointer: Value) {
        let Some(member) = self.member(func, pointer) else { return };
        if func.as_const(member).is_some() {
            return self.nullable.push(node);
        }
        let other = self.node(member);
        let (a, b) = (self.find(node), self.find(other));
        self.parents[a.max(b)] = a.min(b);
    }

    fn node(&mut self, member: Value) -> usize {
        *self.nodes.entry(member).or_insert_with(|| {
            self.parents.push(self.parents.len());
            self.parents.len() - 1
        })
    }

    fn find(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }
}

/// The pointers that an instruction lets out of our sight, as they are or as integers.
fn escaping(func: &Function, inst: Inst) -> impl Iterator<Item = Value> {
    let data = func.insts[inst];
    let pointer_behind = |value| match func.operation(value) {
        Some((Opcode::PtrToInt, &[pointer])) => Some(pointer),
        _ => None,
    };
    // Bounds checks measure and compare the addresses of everything, and give none of them away.
    let is_distance =
        data.op == Opcode::Sub && func.args(inst).iter().all(|&arg| pointer_behind(arg).is_some());
    let keeps_numbers = is_distance || data.op.rule() == Rule::IntCompare;
    let passed = match data.op {
        Opcode::Store => &func.args(inst)[1..],
        Opcode::Load | Opcode::PtrAdd => &[],
        Opcode::Select if data.ty == Type::PTR => &[],
        _ if data.ty.scalar == Scalar::Ptr => func.args(inst),
        _ => &[],
    };
    func.uses(inst).filter(move |_| !keeps_numbers).filter_map(pointer_behind).chain(passed.iter().copied())
}
