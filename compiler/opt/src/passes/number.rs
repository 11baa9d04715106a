//! Value numbering: one walk down the dominator tree that folds each instruction, and replaces it by an
//! equal one that dominates it.
//!
//! A load is numbered with the last write that may have changed its bytes, and takes a stored value or
//! a constant table's contents directly. A condition that a dominating branch or check has decided is
//! not tested again.

use kc_ir::{
    Block, Dominators, Effects, Flags, Function, FunctionKind, Inst, InstData, Linkage, Module, Opcode,
    SecondaryMap, Space, Symbol, Type, Value, ValueDef,
};
use rustc_hash::FxHashMap;

use super::identities::{Rewrite, simplify};
use crate::analysis::alias::{Access, Aliases, split_address};
use crate::analysis::flow::edge_condition;
use crate::analysis::is_division;
use crate::analysis::memory::History;
use crate::manager::Unit;

/// How often one instruction is rewritten in place before it is taken as it is.
const REWRITE_LIMIT: usize = 8;

/// All that decides an instruction's result. A load's `imm` is its last change.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key([u64; 2], u32);

impl Key {
    /// Packed, since three words are hashed and compared faster than eight fields.
    fn new(data: &InstData, imm: u32, args: [Value; 3]) -> Key {
        let [a, b, c] = args.map(|arg| u64::from(arg.as_u32()));
        let flags = data.flags & (Flags::CONTRACT | Flags::REORDER | Flags::FAST);
        let kind = u32::from_le_bytes([data.op as u8, flags.bits(), data.ty.scalar as u8, data.ty.lanes]);
        Key([a << 32 | b, c << 32 | u64::from(imm)], kind)
    }
}

/// The value that has a key, with its block.
type Holder = (Value, Block);

/// The computations met so far.
///
/// Most are the first whose newest operand is a certain value, and are filed under that. The walk then stays
/// among recent entries, where a hash table would miss the cache at each instruction of a large function.
struct Available {
    /// For each value, one more than the index among `entries` of the computation that is filed under it.
    filed: SecondaryMap<Value, u32>,
    entries: Vec<(Key, Holder)>,
    others: FxHashMap<Key, Holder>,
}

impl Available {
    fn get_or_insert(&mut self, newest: Value, key: Key, holder: Holder) -> &mut Holder {
        let filed = &mut self.filed[newest];
        if *filed == 0 {
            self.entries.push((key, holder));
            *filed = self.entries.len() as u32;
        }
        match &mut self.entries[*filed as usize - 1] {
            (known, holder) if *known == key => holder,
            _ => self.others.entry(key).or_insert(holder),
        }
    }
}

struct Numbering<'a> {
    func: &'a mut Function,
    module: &'a Module,
    dominators: &'a Dominators,
    /// Absent in a function without loads.
    memory: Option<(Aliases<'a>, History)>,
    /// The walk never returns to a subtree, so an entry that no longer dominates is simply overwritten.
    available: Available,
    decided: SecondaryMap<Value, Option<(Block, bool)>>,
    /// Whether a load gave way to a value that may come from outside its loop, so that more can be hoisted.
    frees_code: bool,
}

/// Says whether hoisting is worth another try.
pub fn run(unit: &mut Unit<'_>) -> bool {
    let (func, module, flow) = (&mut *unit.func, unit.module, &unit.flow);
    let (cfg, dominators) = (flow.cfg(func), flow.dominators(func));
    let memory = func.all_insts().any(|(_, inst)| func.insts[inst].op == Opcode::Load).then(|| {
        let aliases = Aliases::new(func, cfg, module);
        let history = History::new(func, flow, &aliases);
        (aliases, history)
    });
    let size: usize = func.layout.iter().map(|&block| func.blocks[block].insts.len()).sum();
    let available = Available {
        filed: kc_ir::filled_map(func.value_count()),
        entries: Vec::with_capacity(size),
        others: FxHashMap::with_capacity_and_hasher(size / 8, Default::default()),
    };
    let decided = kc_ir::filled_map(func.value_count());
    let mut numbering = Numbering { func, module, dominators, memory, available, decided, frees_code: false };
    for &block in dominators.preorder() {
        if let &[edge] = cfg.predecessors(block)
            && let Some((condition, holds)) = edge_condition(numbering.func, edge)
        {
            numbering.decide(condition, block, holds);
        }
        numbering.block(block);
    }
    numbering.func.apply_replacements();
    numbering.frees_code
}

impl Numbering<'_> {
    fn block(&mut self, block: Block) {
        if let Some((_, history)) = &mut self.memory {
            history.enter(block, self.dominators.parent(block));
        }
        let mut insts = std::mem::take(&mut self.func.blocks[block].insts);
        insts.retain(|&inst| self.keeps(block, inst));
        self.func.blocks[block].insts = insts;
        if let Some((_, history)) = &mut self.memory {
            history.leave(block);
        }
    }

    fn decide(&mut self, condition: Value, block: Block, holds: bool) {
        if self.decision(condition, block).is_none() {
            self.decided[condition] = Some((block, holds));
        }
    }

    fn decision(&self, condition: Value, block: Block) -> Option<bool> {
        self.decided[condition].filter(|&(from, _)| self.dominators.dominates(from, block)).map(|it| it.1)
    }

    /// Visits an instruction, and says whether it is still needed.
    fn keeps(&mut self, block: Block, inst: Inst) -> bool {
        let may_change = |&arg: &Value| self.func.ty(arg) == Type::BOOL || self.func.resolve(arg) != arg;
        let args = self.func.args(inst);
        for index in args.iter().position(may_change).unwrap_or(args.len())..args.len() {
            let arg = self.func.args(inst)[index];
            let mut value = self.func.resolve(arg);
            if self.func.ty(value) == Type::BOOL
                && let Some(holds) = self.decision(value, block)
            {
                value = self.func.constant(Type::BOOL, holds.into());
            }
            if value != arg {
                self.func.args_mut(inst)[index] = value;
            }
        }
        let op = self.func.insts[inst].op;
        let equal = if op.is_pure() || is_division(op) {
            self.number_computation(block, inst)
        } else if self.does_nothing(inst) {
            return false;
        } else {
            self.number_effect(block, inst)
        };
        let Some((old, new)) = self.func.result(inst).zip(equal) else { return true };
        self.func.replace(old, new);
        false
    }

    fn does_nothing(&self, inst: Inst) -> bool {
        match (self.func.insts[inst].op, self.func.args(inst)) {
            (Opcode::Check, &[condition, ..]) => self.func.as_const(condition) == Some(1),
            (Opcode::Copy | Opcode::Fill, &[_, _, bytes]) => self.func.as_const(bytes) == Some(0),
            _ => false,
        }
    }

    fn number_computation(&mut self, block: Block, inst: Inst) -> Option<Value> {
        for _ in 0..REWRITE_LIMIT {
            match simplify(self.func, inst) {
                Some(Rewrite::To(value)) => return Some(value),
                Some(Rewrite::InPlace) => {}
                None => break,
            }
        }
        self.find_or_add(block, inst, self.func.insts[inst].imm)
    }

    fn number_effect(&mut self, block: Block, inst: Inst) -> Option<Value> {
        if self.func.insts[inst].op == Opcode::Check {
            self.decide(self.func.args(inst)[0], block, true);
        }
        let (aliases, history) = self.memory.as_mut()?;
        let access = aliases.access(self.func, inst);
        history.record(access, self.func.args(inst));
        let Access::Load(location) = access else { return None };
        let (event, stored) = history.last_change(&location);
        let ty = self.func.insts[inst].ty;
        self.frees_code |= stored.is_some();
        match stored.map(|value| (value, self.func.ty(value))) {
            Some((value, from)) if from == ty => Some(value),
            Some((value, from)) if from != Type::PTR && ty != Type::PTR => {
                let data = &mut self.func.insts[inst];
                (data.op, data.imm, data.flags) = (Opcode::Bitcast, 0, Flags::empty());
                self.func.set_args(inst, &[value]);
                self.number_computation(block, inst)
            }
            _ => self.table_entry(inst).or_else(|| self.find_or_add(block, inst, event)),
        }
    }

    /// What a load from a fixed place in a constant global gives.
    fn table_entry(&mut self, load: Inst) -> Option<Value> {
        let ty = self.func.insts[load].ty;
        let (base, offset) = split_address(self.func, self.func.args(load)[0]);
        let ValueDef::Global(id) = self.func.def(base) else { return None };
        let global = &self.module.globals[id];
        let start = u64::try_from(offset).ok()?;
        let end = start + u64::from(ty.bytes());
        let is_known = global.space == Space::Constant && global.linkage != Linkage::Import;
        if !is_known || ty.is_vector() || end > global.size {
            return None;
        }
        if let Some(address) = global.relocations.iter().find(|it| it.offset < end && start < it.offset + 8) {
            let def = match address.target {
                Symbol::Global(id) => ValueDef::Global(id),
                Symbol::Function(id) => ValueDef::Function(id),
            };
            // A nest's body must not come to name a global that its launch knows nothing of.
            let is_whole = ty == Type::PTR && address.offset == start && address.addend == 0;
            let may_name = self.func.kind != FunctionKind::NestPart;
            return (is_whole && may_name).then(|| self.func.intern(ty, def));
        }
        let byte = |at: u64| u64::from(global.init.get(at as usize).copied().unwrap_or(0));
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        (ty != Type::PTR || bits == 0).then(|| self.func.constant(ty, bits))
    }

    fn find_or_add(&mut self, block: Block, inst: Inst, imm: u32) -> Option<Value> {
        let (data, operands, result) =
            (&self.func.insts[inst], self.func.args(inst), self.func.result(inst)?);
        let none = Value::from_u32(0);
        let mut args = match *operands {
            [] => [none; 3],
            [a] => [a, none, none],
            [a, b] => [a, b, none],
            [a, b, c] => [a, b, c],
            _ => return None,
        };
        if data.op.effects().contains(Effects::COMMUTES) && args[0] > args[1] {
            args.swap(0, 1);
        }
        let newest = args[0].max(args[1]).max(args[2]);
        let entry = self.available.get_or_insert(newest, Key::new(data, imm, args), (result, block));
        if entry.1 != block && !self.dominators.dominates(entry.1, block) {
            *entry = (result, block);
        }
        self.frees_code |= data.op == Opcode::Load && entry.1 != block;
        (entry.0 != result).then_some(entry.0)
    }
}
