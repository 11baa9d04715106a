//! Checks accesses against the extent of their root, and divisions against zero.
//!
//! Each pointer that leads to a checked access gets two companions: its offset in its object, and that
//! object's size. They follow it through `ptr_add`, `select` and block parameters, so a pointer with
//! several roots needs nothing more. An access of `n` bytes is then one comparison,
//! `offset <u max(size - n + 1, 0)`, whose right side is hoisted. Null is an object of size 0.

use kc_ir::{
    Block, Builder, Edge, EntityRef, EntitySet, Flags, FuncId, Function, FunctionKind, Inst, Linkage, Module,
    Name, Opcode, Root, Roots, SecondaryMap, Site, Type, Value, ValueDef,
};
use smallvec::{SmallVec, smallvec};

use crate::analysis::alias::static_size;
use crate::analysis::flow::{Flow, edge_args};
use crate::analysis::is_division;
use crate::analysis::ranges::Ranges;
use crate::edit::blocks::move_branch_hint;

pub(crate) const NAME: &str = "checks";

/// The distance from a pointer to either end of an unknown object, as `extent_end` gives it.
const UNBOUNDED: i64 = 1 << 61;

/// Which accesses are known to be inside their objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Only those flagged `SAFE`.
    Nothing,
    /// Also those flagged `IN_FOOTPRINT`.
    Footprint,
}

#[derive(Clone, Copy)]
pub(super) enum Length {
    Fixed(u64),
    Variable(Value),
}

#[derive(Clone, Copy)]
pub(super) enum Hazard {
    Access { address: Value, length: Length, writes: bool },
    Division { divisor: Value },
}

#[derive(Clone, Copy)]
struct Bounds {
    offset: Value,
    size: Value,
}

/// Says whether any check was needed.
pub(crate) fn insert(func: &mut Function, module: &mut Module, flow: &Flow, trust: Trust) -> bool {
    let trusted = Flags::SAFE | if trust == Trust::Footprint { Flags::IN_FOOTPRINT } else { Flags::empty() };
    let mut hazards = Vec::new();
    for &block in flow.cfg(func).order() {
        for &inst in func.blocks[block].insts.iter().filter(|&&it| !func.insts[it].flags.intersects(trusted))
        {
            hazards.extend(hazards_of(func, inst).into_iter().map(|hazard| (inst, hazard)));
        }
    }
    if hazards.is_empty() {
        return false;
    }
    hazards.iter().for_each(|&(inst, _)| func.insts[inst].flags |= Flags::SAFE);
    let (roots, ranges) = (Roots::new(func, flow.cfg(func)), Ranges::new(func, flow));
    hazards.retain(|&(_, hazard)| needs_check(func, module, &roots, &ranges, hazard));
    if hazards.is_empty() {
        return false;
    }
    let followed = followed_pointers(func, flow, &hazards);
    let entry = func.entry();
    let to = Builder::at(func, entry);
    Checker { to, module, roots, followed, bounds: SecondaryMap::new() }.rewrite(flow, &hazards);
    true
}

pub(super) fn hazards_of(func: &Function, inst: Inst) -> SmallVec<[Hazard; 2]> {
    let (data, args) = (&func.insts[inst], func.args(inst));
    let access = |index: usize, length, writes| Hazard::Access { address: args[index], length, writes };
    let of_type = |ty: Type| Length::Fixed(ty.bytes().into());
    let given = || func.as_const(args[2]).map_or(Length::Variable(args[2]), Length::Fixed);
    match data.op {
        Opcode::Load => smallvec![access(0, of_type(data.ty), false)],
        Opcode::Store | Opcode::Atomic | Opcode::CompareExchange => {
            smallvec![access(0, of_type(func.ty(args[1])), true)]
        }
        Opcode::Copy => smallvec![access(1, given(), false), access(0, given(), true)],
        Opcode::Fill => smallvec![access(0, given(), true)],
        op if is_division(op) => smallvec![Hazard::Division { divisor: args[1] }],
        _ => SmallVec::new(),
    }
}

/// Whether nothing can be learnt of a root's object.
fn is_opaque(func: &Function, root: Value) -> bool {
    match func.def(root) {
        ValueDef::Result(_) => func.kind != FunctionKind::Plain,
        def => matches!(def, ValueDef::Undef | ValueDef::Function(_)),
    }
}

pub(super) fn needs_check(
    func: &Function,
    module: &Module,
    roots: &Roots,
    ranges: &Ranges,
    hazard: Hazard,
) -> bool {
    match hazard {
        Hazard::Division { divisor } => ranges.of(func, divisor).contains(0),
        Hazard::Access { length: Length::Fixed(0), .. } => false,
        Hazard::Access { address, length, .. } => match (roots.of(func, address), length) {
            (Root::One(root), _) if is_opaque(func, root) => false,
            (Root::One(root), Length::Fixed(bytes)) => static_size(func, module, root).is_none_or(|size| {
                let offset = ranges.of(func, address);
                offset.low < 0 || offset.high + i128::from(bytes) > i128::from(size)
            }),
            (root, _) => root != Root::None,
        },
    }
}

/// The checked addresses, and every pointer that they derive from.
fn followed_pointers(func: &Function, flow: &Flow, hazards: &[(Inst, Hazard)]) -> EntitySet<Value> {
    let mut followed = EntitySet::new();
    let address = |(_, hazard): &(Inst, Hazard)| match *hazard {
        Hazard::Access { address, .. } => Some(address),
        Hazard::Division { .. } => None,
    };
    let mut pending: Vec<Value> = hazards.iter().filter_map(address).collect();
    while let Some(pointer) = pending.pop() {
        match (followed.insert(pointer), func.def(pointer), func.operation(pointer)) {
            (true, _, Some((Opcode::PtrAdd, args))) => pending.push(args[0]),
            (true, _, Some((Opcode::Select, args))) => pending.extend(&args[1..]),
            (true, ValueDef::Param(block), _) => {
                let index = func.blocks[block].params.iter().position(|&param| param == pointer);
                let edges = flow.cfg(func).predecessors(block).iter();
                pending.extend(edges.filter_map(|&edge| Some(edge_args(func, edge)[index?])));
            }
            _ => {}
        }
    }
    followed
}

struct Checker<'a> {
    to: Builder<'a>,
    module: &'a mut Module,
    roots: Roots,
    followed: EntitySet<Value>,
    bounds: SecondaryMap<Value, Option<Bounds>>,
}

impl Checker<'_> {
    /// The hazards are in the order of the walk.
    fn rewrite(&mut self, flow: &Flow, hazards: &[(Inst, Hazard)]) {
        let order = flow.cfg(self.to.func).order();
        let mut hazards = hazards.iter().peekable();
        for &block in order {
            self.to.block = block;
            let insts = std::mem::take(&mut self.to.func.blocks[block].insts);
            self.bound_params(block);
            for inst in insts {
                self.to.span = self.to.func.spans[inst];
                while let Some(&(_, hazard)) = hazards.next_if(|it| it.0 == inst) {
                    self.check(hazard);
                }
                self.to.push(inst);
                if let Some(result) = self.to.func.result(inst).filter(|&it| self.followed.contains(it)) {
                    self.bounds[result] = Some(self.derive(result));
                }
            }
        }
        for &block in order {
            for index in 0..self.to.func.out_edges(block).len() {
                let Edge { target, args } = self.to.func.out_edges(block)[index].clone();
                let pairs = self.to.func.blocks[target].params.iter().zip(args);
                let passed =
                    pairs.filter(|(param, _)| self.followed.contains(**param)).map(|it| self.of(it.1));
                let companions: SmallVec<[Value; 4]> = passed.flat_map(|it| [it.offset, it.size]).collect();
                self.to.func.out_edges_mut(block)[index].args.extend(companions);
            }
        }
    }

    /// Gives bounds to a block's parameters; at the entry, also to the pointers that are in no block.
    fn bound_params(&mut self, block: Block) {
        let func = &mut *self.to.func;
        if block != func.entry() {
            for param in
                func.blocks[block].params.clone().into_iter().filter(|&it| self.followed.contains(it))
            {
                let [offset, size] = [(); 2].map(|()| func.add_param(block, Type::I64));
                self.bounds[param] = Some(Bounds { offset, size });
            }
            return;
        }
        for value in (0..func.value_count()).map(Value::new) {
            let at_entry = match self.to.func.def(value) {
                ValueDef::Param(home) => home == block,
                def => !matches!(def, ValueDef::Result(_)),
            };
            if at_entry && self.followed.contains(value) {
                self.bounds[value] = Some(self.measure(value));
            }
        }
    }

    fn of(&self, pointer: Value) -> Bounds {
        self.bounds[pointer].expect("a definition comes before its uses")
    }

    fn derive(&mut self, pointer: Value) -> Bounds {
        match self.to.func.operation(pointer) {
            Some((Opcode::PtrAdd, &[base, bytes])) => {
                let base = self.of(base);
                Bounds { offset: self.to.op(Opcode::Add, &[base.offset, bytes]), ..base }
            }
            Some((Opcode::Select, &[condition, a, b])) => {
                let (a, b) = (self.of(a), self.of(b));
                let offset = self.to.select(condition, a.offset, b.offset);
                Bounds { offset, size: self.to.select(condition, a.size, b.size) }
            }
            _ => self.measure(pointer),
        }
    }

    fn measure(&mut self, root: Value) -> Bounds {
        let to = &mut self.to;
        let (offset, size) = match static_size(to.func, self.module, root) {
            Some(size) => (0, size as i64),
            None if to.func.as_const(root).is_some() => (0, 0),
            None if is_opaque(to.func, root) => (UNBOUNDED, 2 * UNBOUNDED),
            None if let Some(bytes) = allocated_bytes(to, self.module, root) => {
                let (zero, null) = (to.int(Type::I64, 0), to.func.constant(Type::PTR, 0));
                let has_failed = to.op(Opcode::Eq, &[root, null]);
                return Bounds { offset: zero, size: to.select(has_failed, zero, bytes) };
            }
            None => {
                let [begin, end] = [Opcode::ExtentBegin, Opcode::ExtentEnd].map(|op| to.op(op, &[root]));
                let zero = to.int(Type::I64, 0);
                return Bounds {
                    offset: to.op(Opcode::Sub, &[zero, begin]),
                    size: to.op(Opcode::Sub, &[end, begin]),
                };
            }
        };
        Bounds { offset: to.int(Type::I64, offset), size: to.int(Type::I64, size) }
    }

    fn check(&mut self, hazard: Hazard) {
        let span = self.to.span;
        let (operands, site) = match hazard {
            Hazard::Division { divisor } => {
                let zero = self.to.int(Type::I64, 0);
                ([self.is_nonzero(divisor), zero, zero], Site::DivisionByZero(span))
            }
            Hazard::Access { address, length, writes } => {
                let bounds = self.of(address);
                let element_bytes = match length {
                    Length::Fixed(bytes) => u32::try_from(bytes).unwrap_or(1),
                    Length::Variable(_) => 1,
                };
                let site = Site::Bounds { span, array: self.name(address), element_bytes, writes };
                ([self.is_inside(bounds, length), bounds.offset, bounds.size], site)
            }
        };
        let site = self.module.sites.push(site);
        self.to.effect(Opcode::Check, site.as_u32(), &operands);
    }

    fn is_nonzero(&mut self, divisor: Value) -> Value {
        if !self.to.func.ty(divisor).is_vector() {
            return self.to.op_imm(Opcode::Ne, divisor, 0);
        }
        let zero_lanes = self.to.op_imm(Opcode::Eq, divisor, 0);
        let any = self.to.value(Opcode::AnyLane, Type::BOOL, 0, &[zero_lanes]);
        self.to.op(Opcode::Not, &[any])
    }

    fn is_inside(&mut self, Bounds { offset, size }: Bounds, length: Length) -> Value {
        let to = &mut self.to;
        let bytes = match length {
            Length::Fixed(1) => return to.op(Opcode::ULt, &[offset, size]),
            Length::Fixed(bytes) => {
                let starts = to.op_imm(Opcode::Add, size, 1 - bytes.min(i64::MAX as u64) as i64);
                let limit = to.op_imm(Opcode::SMax, starts, 0);
                return to.op(Opcode::ULt, &[offset, limit]);
            }
            Length::Variable(bytes) => bytes,
        };
        let start = to.op(Opcode::UMin, &[offset, size]);
        let room = to.op(Opcode::Sub, &[size, start]);
        to.op(Opcode::ULe, &[bytes, room])
    }

    /// The array that an address points into, or failing that the pointer variable that it comes from.
    fn name(&self, address: Value) -> Option<Name> {
        let func = &*self.to.func;
        let name_of = |value| match func.def(value) {
            ValueDef::Global(id) => Some(&self.module.globals[id].name),
            _ => func.name_of(value),
        };
        let root = if let Root::One(root) = self.roots.of(func, address) { Some(root) } else { None };
        let base =
            |&value: &Value| func.operation(value).filter(|it| it.0 == Opcode::PtrAdd).map(|it| it.1[0]);
        root.into_iter().chain(std::iter::successors(Some(address), base).take(8)).find_map(name_of).cloned()
    }
}

/// The size that was asked for, if a pointer is what the C library's `malloc` or `calloc` returned.
fn allocated_bytes(to: &mut Builder<'_>, module: &Module, root: Value) -> Option<Value> {
    let call = to.func.def_inst(root).filter(|&inst| to.func.insts[inst].op == Opcode::Call)?;
    let (callee, args) = (&module.functions[to.func.insts[call].entity::<FuncId>()], to.func.args(call));
    if callee.linkage != Linkage::Import || args.iter().any(|&arg| to.func.ty(arg) != Type::I64) {
        return None;
    }
    match (&*callee.name, args) {
        ("malloc", &[bytes]) => Some(bytes),
        ("calloc", &[count, each]) => Some(to.op(Opcode::Mul, &[count, each])),
        _ => None,
    }
}

/// Turns each `check` of a kernel into a branch to a block that reports it and returns undefined
/// values, and says whether there was one.
pub fn lower_checks(func: &mut Function) -> bool {
    let is_check = |func: &Function, inst: Inst| func.insts[inst].op == Opcode::Check;
    let before = func.layout.len();
    for position in 0..before {
        let block = func.layout[position];
        if !func.blocks[block].insts.iter().any(|&inst| is_check(func, inst)) {
            continue;
        }
        let mut to = Builder::at(func, block);
        for inst in std::mem::take(&mut to.func.blocks[block].insts) {
            if is_check(to.func, inst) {
                branch_around_report(&mut to, inst);
            } else {
                to.push(inst);
            }
        }
        let last = to.block;
        move_branch_hint(func, block, last);
    }
    func.layout.len() > before
}

fn branch_around_report(to: &mut Builder<'_>, check: Inst) {
    let args: SmallVec<[Value; 3]> = to.func.args(check).into();
    let span = to.func.spans[check];
    let (passed, failed) = (to.add_block(&[]), to.add_block(&[]));
    to.span = span;
    to.branch(args[0], passed, failed);
    to.block = failed;
    to.effect(Opcode::Report, to.func.insts[check].imm, &args[1..]);
    let results: SmallVec<[Value; 4]> = to.func.returns.clone().into_iter().map(|ty| to.undef(ty)).collect();
    to.ret(&results);
    to.block = passed;
}
