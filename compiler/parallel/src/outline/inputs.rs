//! How a kernel's body gets the region's invariants: as parameters, or by computing them again.
//!
//! A device has addresses of its own, so only bases are passed, and whatever depends on where a base
//! lies is computed in the body.

use kc_ir::{Builder, Copier, Function, FunctionKind, Name, Opcode, Space, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::accumulators::{carrier, unpack};
use crate::algebra::{Atom, Meaning, Poly};
use crate::model::Model;

/// The largest constant table, in bytes, that is compiled into a kernel.
const MAX_TABLE: u64 = 16 << 10;

/// What the host passes for a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// An invariant number.
    Scalar(Value),
    /// A polynomial in symbols, as an `i64`.
    Number(Poly),
    /// The bytes from an invariant pointer's base to it.
    Offset(Value),
    Base(Value),
    /// The buffer that holds the copies of a private array.
    Buffer(Value),
    /// The bytes from one of those copies to the next.
    Pitch(Value),
    /// The offset in the array at which the copies start.
    Origin(Value),
    /// The first iteration of the launch, along an axis that is launched in parts.
    Start(usize),
}

/// Whether a base is a table that kernels hold themselves.
pub fn is_table(model: &Model<'_>, base: Value) -> bool {
    let ValueDef::Global(id) = model.region.func.def(base) else { return false };
    let global = &model.module.globals[id];
    global.space == Space::Constant && (1..=MAX_TABLE).contains(&global.size) && global.relocations.is_empty()
}

/// A body whose parameters are made as they are needed.
pub struct Inputs<'a> {
    pub func: Function,
    pub copier: Copier<'a>,
    pub model: &'a Model<'a>,
    arguments: Vec<(Argument, Value)>,
    /// The numbers that depend on addresses.
    addresses: FxHashMap<Value, Option<i32>>,
}

impl<'a> Inputs<'a> {
    pub fn new(name: Name, params: Vec<Type>, returns: Vec<Type>, model: &'a Model<'a>) -> Inputs<'a> {
        let mut func = Function::new(name, params, returns);
        func.kind = FunctionKind::NestPart;
        Builder::define(&mut func);
        let copier = Copier::new(&model.region.func);
        Inputs { func, copier, model, arguments: Vec::new(), addresses: address_numbers(&model.region.func) }
    }

    /// Builds in the entry block.
    pub fn entry(&mut self) -> Builder<'_> {
        let entry = self.func.entry();
        Builder::at(&mut self.func, entry)
    }

    pub fn parameter(&mut self, argument: Argument, ty: Type) -> Value {
        if let Some(&(_, param)) = self.arguments.iter().find(|(held, _)| *held == argument) {
            return param;
        }
        let param = self.func.add_param(self.func.entry(), ty);
        if let Argument::Scalar(value) | Argument::Base(value) | Argument::Buffer(value) = argument
            && let Some(name) = self.model.region.name_of(value, self.model.module)
        {
            self.func.set_name(param, name.clone());
        }
        self.arguments.push((argument, param));
        param
    }

    /// A polynomial in symbols, computed by the host, in an integer type.
    pub fn number(&mut self, poly: &Poly, ty: Type) -> Value {
        if let Some(constant) = poly.as_constant() {
            return self.entry().int(ty, constant);
        }
        let wide = self.parameter(Argument::Number(poly.clone()), Type::I64);
        self.entry().resize(wide, ty, true)
    }

    /// A symbol, as an `i64`.
    pub fn symbol(&mut self, atom: Atom) -> Value {
        match self.model.atoms[atom].meaning {
            Meaning::Value { value, signed } if self.model.region.func.ty(value).is_int() => {
                let value = self.value(value);
                self.entry().resize(value, Type::I64, signed)
            }
            _ => self.number(&atom.into(), Type::I64),
        }
    }

    /// What a value of the region has become. A variant one must have been copied.
    pub fn value(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.copier.values.get(&value) {
            return copy;
        }
        let region = self.model.region;
        for needed in
            region.ingredients(value, |it| self.copier.values.contains_key(&it) || !self.is_recomputed(it))
        {
            if let Some(inst) = region.func.def_inst(needed) {
                region.func.args(inst).iter().for_each(|&arg| _ = self.value(arg));
                let entry = self.func.entry();
                self.copier.inst(&mut Builder::at(&mut self.func, entry), inst);
            }
        }
        let copy = self.copier.values.get(&value).copied().unwrap_or_else(|| self.receive(value));
        self.copier.values.insert(value, copy);
        copy
    }

    fn is_recomputed(&self, value: Value) -> bool {
        match self.model.region.func.operation(value) {
            Some((Opcode::PtrAdd, &[_, offset])) => self.addresses.contains_key(&offset),
            _ if self.model.region.func.ty(value) == Type::PTR => !self.model.alternatives(value).is_empty(),
            _ => self.addresses.contains_key(&value),
        }
    }

    fn receive(&mut self, value: Value) -> Value {
        let (region, func) = (self.model.region, &self.model.region.func);
        let ty = func.ty(value);
        match (func.def(value), func.operation(value)) {
            (ValueDef::Const(_) | ValueDef::Undef, _) => self.copier.value(&mut self.func, value),
            _ if is_table(self.model, value) => self.copier.value(&mut self.func, value),
            (_, Some((Opcode::PtrAdd, &[base, offset]))) => {
                let root = region.strip_offsets(base);
                let offset = if root == base {
                    self.value(offset)
                } else {
                    self.parameter(Argument::Offset(value), Type::I64)
                };
                let root = self.value(root);
                self.entry().op(Opcode::PtrAdd, &[root, offset])
            }
            _ if ty == Type::PTR => self.parameter(Argument::Base(value), ty),
            _ => {
                let packed = self.parameter(Argument::Scalar(value), carrier(ty));
                unpack(&mut self.entry(), packed, ty)
            }
        }
    }

    /// The body without dead code or unused parameters, and what to pass for the others.
    pub fn finish(self) -> (Function, Vec<Argument>) {
        let Inputs { mut func, mut arguments, .. } = self;
        kc_opt::remove_unreachable(&mut func);
        kc_opt::remove_dead_code(&mut func);
        let mut used = kc_ir::EntitySet::new();
        used.extend(func.all_insts().flat_map(|(_, inst)| func.uses(inst)));
        arguments.retain(|&(_, param)| used.contains(param));
        let entry = func.entry();
        func.blocks[entry].params.truncate(func.params.len());
        for &(_, param) in &arguments {
            func.blocks[entry].params.push(param);
            func.params.push(func.ty(param));
        }
        (func, arguments.into_iter().map(|(argument, _)| argument).collect())
    }
}

/// The numbers of a prelude that depend on addresses, each with how many times it holds one, if it is
/// a sum. A difference of two addresses is a plain number again.
fn address_numbers(func: &Function) -> FxHashMap<Value, Option<i32>> {
    let mut numbers = FxHashMap::<Value, Option<i32>>::default();
    for &inst in &func.blocks[func.entry()].insts {
        let count = |value| numbers.get(value).copied().unwrap_or(Some(0));
        let total = match (func.insts[inst].op, func.args(inst)) {
            (Opcode::PtrToInt, _) => Some(1),
            (Opcode::Add, [a, b]) => count(a).zip(count(b)).and_then(|(a, b)| a.checked_add(b)),
            (Opcode::Sub, [a, b]) => count(a).zip(count(b)).and_then(|(a, b)| a.checked_sub(b)),
            // Anything else, such as a test of alignment, is about the host's address.
            _ => Some(0),
        };
        if total != Some(0) {
            numbers.extend(func.result(inst).map(|result| (result, total)));
        }
    }
    numbers
}
