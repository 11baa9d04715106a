//! Works out, once, which memory each pointer points into.
//!
//! Most pointers have one root, and become an offset into that root's memory. The slots of one
//! [class](super::classes) share a memory, as do its shared globals and all larger constants, so
//! `flip ? tile_a : tile_b` is a plain offset too.
//!
//! A pointer that can still be in several memories is a 64-bit number: a device address, or an offset under
//! a high word that names the memory. Each access through it branches on that word.

use kc_diagnostics::Diagnostic;
use kc_interface::Target;
use kc_ir::{Cfg, EntityRef, Function, GlobalId, Module, Root, Space, Symbol, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::classes::Classes;
use super::memory::{Access, Memory, MemoryId, Storage, Supplier, Usage};
use crate::{Bindings, Options, codes};

/// Drivers copy a table that is part of the module into every invocation, so larger ones go in a buffer.
const MAX_TABLE_BYTES: u64 = 256;
const MAX_LOCAL_BYTES: u64 = 512 << 10;
const MAX_CONSTANT_BYTES: u64 = 256 << 20;
/// High words from here on are neither canonical device addresses nor identities of bindings.
const FIRST_TAG: u32 = 0x7000_0000;

/// A memory, and an offset in it.
type Home = (MemoryId, u64);

/// What a pointer can point into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pointee<'a> {
    /// Always this memory, so a 32-bit offset says it all.
    One(MemoryId),
    /// Any of these, or, if `device` is set, any device address.
    Any { memories: &'a [MemoryId], device: bool },
}

/// Where the pointers of one class can point.
#[derive(Clone, Default)]
struct Reach {
    /// Those that its pointers name in their high word.
    memories: Vec<MemoryId>,
    local: Option<MemoryId>,
    shared: Option<MemoryId>,
    has_addresses: bool,
    has_null: bool,
    usage: Usage,
}

pub(crate) struct Pointers {
    pub memories: Vec<Memory>,
    classes: Classes,
    reaches: Vec<Reach>,
    /// Those of slots, globals and parameters.
    homes: FxHashMap<Value, Home>,
    /// The one memory of the constants that are not small tables, and where each lies in it.
    pool: Option<MemoryId>,
    pooled: FxHashMap<GlobalId, u64>,
    options: Options,
}

impl Pointers {
    /// Whether the kernel may write this memory of the host's, by this pointer or by another.
    pub fn may_change(&self, func: &Function, memory: &Memory) -> bool {
        let is_written = |memory: &Memory| memory.is_hosts() && memory.usage.is_written();
        if memory.is_alone(func) { is_written(memory) } else { self.memories.iter().any(is_written) }
    }

    pub fn new(
        module: &Module,
        func: &Function,
        cfg: &Cfg,
        target: &Target,
        options: &Options,
    ) -> Result<Pointers, Diagnostic> {
        let is_dynamic = |root| matches!(func.def(root), ValueDef::Global(id) if module.globals[id].space == Space::DynamicShared);
        let mut roots = fixed_roots(func, cfg);
        // Dynamic shared memory comes after the rest of its class.
        roots.sort_by_key(|&root| is_dynamic(root));
        let classes = Classes::new(func, cfg, &roots[roots.partition_point(|&root| !is_dynamic(root))..]);
        let mut reaches = vec![Reach::default(); classes.count()];
        classes.nullable().for_each(|class| reaches[class].has_null = true);
        classes.wild().into_iter().for_each(|class| reaches[class].has_addresses = true);

        let (homes, pooled) =
            (FxHashMap::with_capacity_and_hasher(roots.len(), Default::default()), FxHashMap::default());
        let mut pointers = Pointers {
            memories: Vec::with_capacity(roots.len()),
            classes,
            reaches,
            homes,
            pool: None,
            pooled,
            options: *options,
        };
        roots.into_iter().try_for_each(|root| pointers.house(module, func, root))?;
        pointers.note_accesses(func, cfg)?;
        check_size(
            func,
            "local",
            pointers.total_bytes(|storage| storage == Storage::Local),
            MAX_LOCAL_BYTES,
        )?;
        check_size(func, "shared", pointers.shared_bytes(), target.limits.shared_bytes.into())?;
        Ok(pointers)
    }

    pub fn pointee(&self, func: &Function, pointer: Value) -> Pointee<'_> {
        if let Root::One(root) = self.classes.roots.of(func, pointer)
            && let Some((memory, _)) = self.home(root)
        {
            let is_far = self.is_addressed(memory) && !self.options.small_objects;
            return if is_far { Pointee::Any { memories: &[], device: true } } else { Pointee::One(memory) };
        }
        match self.classes.of(func, pointer).map(|class| &self.reaches[class]) {
            None => Pointee::Any { memories: &[], device: false },
            Some(Reach { memories, has_addresses: false, has_null: false, .. }) if memories.len() == 1 => {
                Pointee::One(memories[0])
            }
            Some(reach) => Pointee::Any { memories: &reach.memories, device: reach.has_addresses },
        }
    }

    /// The memory that a pointer is always in, if it is best held as an offset.
    pub fn memory_of(&self, func: &Function, pointer: Value) -> Option<MemoryId> {
        if let Pointee::One(memory) = self.pointee(func, pointer) { Some(memory) } else { None }
    }

    /// Where a slot, a global or a parameter points.
    pub fn home(&self, root: Value) -> Option<Home> {
        self.homes.get(&root).copied()
    }

    /// The high word of pointers into a memory that is the kernel's own.
    pub fn tag(memory: MemoryId) -> u32 {
        FIRST_TAG + memory as u32
    }

    pub fn shared_bytes(&self) -> u64 {
        self.total_bytes(|storage| matches!(storage, Storage::Shared { .. }))
    }

    /// Whether pointers into a memory are device addresses when they are numbers.
    fn is_addressed(&self, memory: MemoryId) -> bool {
        self.options.bindings == Bindings::Addresses && self.memories[memory].is_hosts()
    }

    fn total_bytes(&self, counts: fn(Storage) -> bool) -> u64 {
        let counted =
            self.memories.iter().filter(|memory| counts(memory.storage) && memory.usage.is_accessed());
        counted.fold(0, |total, memory| total.saturating_add(memory.bytes))
    }

    /// Gives a root its home, and lets its class reach there.
    fn house(&mut self, module: &Module, func: &Function, root: Value) -> Result<(), Diagnostic> {
        let (class, older) = (self.classes.of(func, root), self.memories.len());
        let mut reach = class.map(|class| std::mem::take(&mut self.reaches[class])).unwrap_or_default();
        let name = func.name_of(root).cloned();
        let memories = &mut self.memories;
        let home @ (memory, _) = match func.def(root) {
            ValueDef::Slot(slot) => {
                let memory =
                    *reach.local.get_or_insert_with(|| add(memories, Memory::new(Storage::Local, name)));
                (memory, memories[memory].append(func.slots[slot].size, func.slots[slot].align))
            }
            ValueDef::Global(id) if module.globals[id].space == Space::Constant => {
                self.house_constant(module, func, id, class.is_some())?
            }
            ValueDef::Global(id) => house_variable(memories, &mut reach, module, id),
            ValueDef::Function(id) => {
                let message = format!("a kernel cannot use the address of `{}`", module.functions[id].name);
                return Err(Diagnostic::error(codes::UNPLACED_ADDRESS, func.span, message));
            }
            _ => {
                let index = func.param_values().iter().take_while(|&&param| param != root).count() as u32;
                (add(memories, Memory::new(Storage::Buffer(Supplier::Parameter(index)), name)), 0)
            }
        };
        self.homes.insert(root, home);
        let Some(class) = class else { return Ok(()) };
        if self.is_addressed(memory) {
            reach.has_addresses = true;
        } else if memory >= older || !reach.memories.contains(&memory) {
            reach.memories.push(memory);
        }
        self.reaches[class] = reach;
        Ok(())
    }

    fn house_constant(
        &mut self,
        module: &Module,
        func: &Function,
        id: GlobalId,
        is_in_class: bool,
    ) -> Result<Home, Diagnostic> {
        let global = &module.globals[id];
        if global.size <= MAX_TABLE_BYTES
            && global.relocations.is_empty()
            && !is_in_class
            && !is_pointed_to(module, id)
        {
            let table = Memory::new(Storage::Table, Some(global.name.clone()));
            return Ok((
                add(
                    &mut self.memories,
                    Memory { bytes: global.size, contents: global.init.clone(), ..table },
                ),
                0,
            ));
        }
        let new = || Memory::new(Storage::Buffer(Supplier::Constants), Some("constants".into()));
        let pool = *self.pool.get_or_insert_with(|| add(&mut self.memories, new()));
        self.fill_pool(module, func, pool, id)?;
        Ok((pool, self.pooled[&id]))
    }

    /// Puts a constant in the pool, with all those that it points to.
    fn fill_pool(
        &mut self,
        module: &Module,
        func: &Function,
        pool: MemoryId,
        first: GlobalId,
    ) -> Result<(), Diagnostic> {
        let memory = &mut self.memories[pool];
        let (mut pending, mut links) = (vec![first], Vec::new());
        while let Some(id) = pending.pop() {
            if self.pooled.contains_key(&id) {
                continue;
            }
            let global = &module.globals[id];
            let offset = memory.append(global.size, global.align);
            check_size(func, "constant", memory.bytes, MAX_CONSTANT_BYTES)?;
            self.pooled.insert(id, offset);
            memory.contents.resize(offset as usize, 0);
            memory.contents.extend_from_slice(&global.init);
            for relocation in &global.relocations {
                match relocation.target {
                    Symbol::Global(target) if module.globals[target].space == Space::Constant => {
                        pending.push(target);
                        links.push((offset + relocation.offset, target, relocation.addend));
                    }
                    _ => {
                        let message = format!(
                            "the constant `{}` holds the address of a variable or a function",
                            global.name
                        );
                        return Err(Diagnostic::error(codes::UNPLACED_ADDRESS, func.span, message));
                    }
                }
            }
        }
        memory.contents.resize(memory.bytes.max(1).next_multiple_of(16) as usize, 0);
        memory.holds_addresses |= !links.is_empty();
        for (at, target, addend) in links {
            let pointer =
                (u64::from(Pointers::tag(pool)) << 32 | self.pooled[&target]).wrapping_add_signed(addend);
            memory.contents[at as usize..][..8].copy_from_slice(&pointer.to_le_bytes());
        }
        Ok(())
    }

    fn note_accesses(&mut self, func: &Function, cfg: &Cfg) -> Result<(), Diagnostic> {
        if let Some((pool, wild)) = self.pool.zip(self.classes.wild())
            && self.memories[pool].holds_addresses
            && !self.reaches[wild].memories.contains(&pool)
        {
            self.reaches[wild].memories.push(pool);
        }
        for &inst in cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
            let Some(access) = Access::of(func, inst) else { continue };
            let (pointer, usage) = (func.args(inst)[0], access.usage(func, inst));
            match (self.pointee(func, pointer), self.classes.of(func, pointer)) {
                (Pointee::One(memory), _) => self.memories[memory].usage.add(usage),
                (Pointee::Any { device: true, .. }, _) if self.options.bindings == Bindings::Descriptors => {
                    let message = "this pointer cannot be followed without buffer device addresses";
                    let error = Diagnostic::error(codes::NEEDS_ADDRESSES, func.spans[inst], message);
                    return Err(error.with_caption("it was read from memory or made from an integer"));
                }
                (Pointee::Any { memories: [_, ..], .. }, Some(class)) => self.reaches[class].usage.add(usage),
                (Pointee::Any { .. }, _) => {}
            }
        }
        for reach in &self.reaches {
            reach.memories.iter().for_each(|&memory| self.memories[memory].usage.add(reach.usage));
        }
        Ok(())
    }
}

/// The pointer parameters, and the slots, globals and functions that the kernel uses, in a fixed order.
fn fixed_roots(func: &Function, cfg: &Cfg) -> Vec<Value> {
    let is_symbol = |&value: &Value| {
        matches!(func.def(value), ValueDef::Slot(_) | ValueDef::Global(_) | ValueDef::Function(_))
    };
    let mut roots: Vec<Value> =
        func.param_values().iter().copied().filter(|&param| func.ty(param) == Type::PTR).collect();
    if (0..func.value_count()).map(Value::new).any(|value| is_symbol(&value)) {
        let insts = cfg.order().iter().flat_map(|&block| &func.blocks[block].insts);
        roots.extend(insts.flat_map(|&inst| func.uses(inst)).filter(is_symbol));
        roots.sort_unstable();
        roots.dedup();
    }
    roots
}

fn house_variable(memories: &mut Vec<Memory>, reach: &mut Reach, module: &Module, id: GlobalId) -> Home {
    let global = &module.globals[id];
    let new = |storage| Memory::new(storage, Some(global.name.clone()));
    if global.space == Space::Mutable {
        return (add(memories, new(Storage::Buffer(Supplier::Global(id)))), 0);
    }
    let shared =
        *reach.shared.get_or_insert_with(|| add(memories, new(Storage::Shared { is_dynamic: false })));
    let memory = &mut memories[shared];
    if global.space == Space::Shared {
        return (shared, memory.append(global.size, global.align));
    }
    memory.storage = Storage::Shared { is_dynamic: true };
    (shared, memory.append(0, Access::MAX_ALIGN))
}

/// Whether some global holds this one's address, which a pointer to it must then equal.
fn is_pointed_to(module: &Module, id: GlobalId) -> bool {
    module
        .globals
        .values()
        .flat_map(|global| &global.relocations)
        .any(|relocation| relocation.target == Symbol::Global(id))
}

fn add(memories: &mut Vec<Memory>, memory: Memory) -> MemoryId {
    memories.push(memory);
    memories.len() - 1
}

fn check_size(func: &Function, kind: &str, bytes: u64, limit: u64) -> Result<(), Diagnostic> {
    if bytes <= limit {
        return Ok(());
    }
    let message = format!("`{}` needs {bytes} bytes of {kind} memory, and the limit is {limit}", func.name);
    Err(Diagnostic::error(codes::TOO_MUCH_MEMORY, func.span, message))
}
