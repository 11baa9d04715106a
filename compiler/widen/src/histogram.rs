//! Private histograms: a thread or a workgroup adds into a table of its own, and merges it at the end.
//!
//! The table mirrors the first bytes of the array. Updates beyond it stay atomic, so it suits an array
//! of any size, and since only entries that changed are merged, it touches nothing that the nest did not.

use kc_ir::{AtomicOp, Builder, Cfg, Effects, EntitySet, Function, Inst, Opcode, Root, Roots, Type, Value};

use crate::flow::{Fork, Steps, Values, element, only_if, repeat, rewrite_insts};

/// The threads that share the tables.
#[derive(Clone, Copy)]
pub struct Team {
    /// This thread's number among them, an `i32`.
    pub member: Value,
    pub size: u32,
    /// Whether each has a copy of its own, which needs no atomics.
    pub copies: bool,
}

struct Table {
    array: Value,
    ty: Type,
    private: Value,
    /// The entries that each copy has room for.
    capacity: u32,
    /// The entries in use, an `i32`.
    length: Value,
}

/// The private tables of one kernel.
pub struct Histogram {
    tables: Vec<Table>,
    team: Team,
}

/// The parameters that `body` only ever adds into, atomically, with the type of their entries.
pub fn bins(body: &Function) -> Vec<(usize, Type)> {
    if body.all_insts().all(|(_, inst)| body.insts[inst].op != Opcode::Atomic) {
        return Vec::new();
    }
    let roots = Roots::new(body, &Cfg::new(body));
    let mut used = EntitySet::new();
    used.extend(body.all_insts().flat_map(|(_, inst)| body.uses(inst)));
    let entry_type = |param| {
        let touches = |&inst: &Inst| {
            body.insts[inst].effects().intersects(Effects::READS | Effects::WRITES)
                && body
                    .args(inst)
                    .iter()
                    .any(|&arg| [Root::One(param), Root::Many].contains(&roots.of(body, arg)))
        };
        let mut types = body.all_insts().map(|(_, inst)| inst).filter(touches).map(|inst| {
            let data = body.insts[inst];
            let adds = data.op == Opcode::Atomic && data.imm == AtomicOp::Add as u32;
            (adds && !used.contains(body.result(inst)?)).then_some(data.ty)
        });
        let first = types.next()??;
        types.all(|ty| ty == Some(first)).then_some(first)
    };
    body.param_values()
        .iter()
        .enumerate()
        .filter_map(|(index, &param)| Some((index, entry_type(param)?)))
        .collect()
}

impl Histogram {
    /// Makes and clears a table for each array of `body` that can have one, `budget` bytes in all.
    /// `arguments` are the values of its last parameters, and `allocate` gives so many bytes.
    pub fn open(
        b: &mut Builder<'_>,
        body: &Function,
        arguments: &[Value],
        budget: u32,
        team: Team,
        mut allocate: impl FnMut(&mut Builder<'_>, u64) -> Value,
    ) -> Histogram {
        let bins = if budget == 0 { Vec::new() } else { bins(body) };
        let mut histogram = Histogram { tables: Vec::new(), team };
        for &(index, ty) in &bins {
            let array = arguments[index + arguments.len() - body.params.len()];
            let capacity = budget / team.copy_count() / bins.len() as u32 / ty.bytes();
            let bytes = b.op(Opcode::ExtentEnd, &[array]);
            let entries = b.op_imm(Opcode::LShr, bytes, ty.bytes().ilog2().into());
            let length = b.op_imm(Opcode::UMin, entries, capacity.into());
            let length = b.resize(length, Type::I32, false);
            let private = allocate(b, (capacity * team.copy_count() * ty.bytes()).max(1).into());
            let table = Table { array, ty, private, capacity, length };
            team.for_each_entry(b, &table, |b, _, entries| {
                let nothing = nothing(b, ty);
                entries.iter().for_each(|&entry| _ = b.store(entry, nothing));
            });
            histogram.tables.push(table);
        }
        histogram.meet(b);
        histogram
    }

    /// Whether there is a table.
    pub fn is_used(&self) -> bool {
        !self.tables.is_empty()
    }

    /// Turns the updates built so far to the tables, and then merges those into their arrays.
    pub fn close(&self, b: &mut Builder<'_>) {
        if !self.is_used() {
            return;
        }
        let after = b.add_block(&[]);
        b.jump(after, &[]);
        b.block = after;
        self.redirect(b.func);
        self.meet(b);
        for table in &self.tables {
            self.team.for_each_entry(b, table, |b, index, entries| {
                let parts: Values = entries.iter().map(|&entry| b.load(table.ty, entry)).collect();
                let sum = parts[1..].iter().fold(parts[0], |sum, &part| add(b, sum, part));
                let nothing = nothing(b, table.ty);
                let [sum_bits, no_bits] = [sum, nothing].map(|value| crate::accumulators::to_bits(b, value));
                let changed = b.op(Opcode::Ne, &[sum_bits, no_bits]);
                only_if(b, changed, |b| {
                    let bin = element(b, table.array, index, table.ty.bytes());
                    b.value(Opcode::Atomic, table.ty, AtomicOp::Add as u32, &[bin, sum]);
                });
            });
        }
    }

    fn meet(&self, b: &mut Builder<'_>) {
        if self.is_used() && self.team.size > 1 {
            b.effect(Opcode::Barrier, 0, &[]);
        }
    }

    fn redirect(&self, func: &mut Function) {
        let roots = Roots::new(func, &Cfg::new(&*func));
        let table = |func: &Function, inst| {
            let address = func.args(inst).first().filter(|_| func.insts[inst].op == Opcode::Atomic)?;
            self.tables.iter().find(|table| roots.of(func, *address) == Root::One(table.array))
        };
        rewrite_insts(
            func,
            |func, inst| table(func, inst).is_some(),
            |b, update| {
                let (Some(table), &[address, amount]) = (table(b.func, update), b.func.args(update)) else {
                    return;
                };
                let offset = offset_from(b, table.array, address);
                // The update is inside its array, so an entry that there is room for is in use.
                let end = u64::from(table.capacity * table.ty.bytes());
                if upper_bound(b.func, offset).is_some_and(|most| most < end) {
                    return self.team.add_privately(b, table, offset, amount);
                }
                let is_private = b.op_imm(Opcode::ULt, offset, end as i64);
                let fork = Fork::open(b, is_private);
                self.team.add_privately(b, table, offset, amount);
                let fork = fork.otherwise(b, &[]);
                b.push(update);
                fork.close(b, &[]);
            },
        );
    }
}

impl Team {
    fn copy_count(self) -> u32 {
        if self.copies { self.size } else { 1 }
    }

    /// Shares out a table's entries, and gives `visit` the index of each and its address in every copy.
    fn for_each_entry(
        self,
        b: &mut Builder<'_>,
        table: &Table,
        visit: impl FnOnce(&mut Builder<'_>, Value, &[Value]),
    ) {
        let step = b.int(Type::I32, self.size.into());
        repeat(b, Steps { from: self.member, to: table.length, step }, &[], |b, index, _| {
            let first = element(b, table.private, index, self.copy_count() * table.ty.bytes());
            let copies = (0..self.copy_count()).map(|copy| b.offset(first, (copy * table.ty.bytes()).into()));
            let entries: Values = copies.collect();
            visit(b, index, &entries);
            Values::new()
        });
    }

    /// Adds to the entry that stands for this offset in the array. An entry's copies lie side by side.
    fn add_privately(self, b: &mut Builder<'_>, table: &Table, offset: Value, amount: Value) {
        let offset = b.op_imm(Opcode::Mul, offset, self.copy_count().into());
        let entry = b.op(Opcode::PtrAdd, &[table.private, offset]);
        if !self.copies {
            b.value(Opcode::Atomic, table.ty, AtomicOp::Add as u32, &[entry, amount]);
            return;
        }
        let entry = element(b, entry, self.member, table.ty.bytes());
        let before = b.load(table.ty, entry);
        let sum = add(b, before, amount);
        b.store(entry, sum);
    }
}

fn add(b: &mut Builder<'_>, left: Value, right: Value) -> Value {
    b.op(if b.func.ty(left).is_float() { Opcode::FAdd } else { Opcode::Add }, &[left, right])
}

/// The most that an unsigned number can be, where it is a byte or is masked, and then scaled.
fn upper_bound(func: &Function, mut value: Value) -> Option<u64> {
    let mut scale = 1u64;
    let most = loop {
        match func.operation(value)? {
            (Opcode::Mul, &[factor, constant]) => {
                (value, scale) = (factor, scale.checked_mul(func.as_const(constant)?)?)
            }
            (Opcode::ZExt, &[narrow]) if func.ty(narrow).bits() < 32 => {
                break func.ty(narrow).truncate(u64::MAX);
            }
            (Opcode::ZExt | Opcode::SExt, &[word]) if func.ty(word) == Type::I32 => value = word,
            (Opcode::And | Opcode::UMin, &[_, limit]) => break func.as_const(limit)?,
            (Opcode::URem, &[_, divisor]) => break func.as_const(divisor)?.checked_sub(1)?,
            _ => return None,
        }
    };
    most.checked_mul(scale).filter(|&most| most <= i32::MAX as u64)
}

/// The sum of no terms. For floats that is -0, which keeps the sign of a zero that it is added to.
fn nothing(b: &mut Builder<'_>, ty: Type) -> Value {
    if ty.is_float() { b.float(ty, -0.0) } else { b.int(ty, 0) }
}

/// The bytes from `array` to an address within it.
fn offset_from(b: &mut Builder<'_>, array: Value, address: Value) -> Value {
    if let Some((Opcode::PtrAdd, &[base, offset])) = b.func.operation(address)
        && base == array
    {
        return offset;
    }
    let [address, array] = [address, array].map(|pointer| b.op(Opcode::PtrToInt, &[pointer]));
    b.op(Opcode::Sub, &[address, array])
}
