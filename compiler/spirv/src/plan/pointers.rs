//! Works out, once, which memory each pointer points into.
//!
//! Most pointers have one root, and become an offset into that root's memory. Those with several are
//! joined into classes by union-find, together with every root that flows into them; pointers that pass
//! through memory or integers form one more class. The slots of a class share one memory, as do its shared
//! globals, so `flip ? tile_a : tile_b` is a plain offset too.
//!
//! A pointer that can still be in several memories is a 64-bit number: a device address, or an offset under
//! a high word that names the memory. Each access through it branches on that word.

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::Target;
use kc_ir::{
    Cfg, EntityRef, Function, GlobalId, Module, Opcode, Root, Roots, Scalar, Space, Symbol, Type, Value,
    ValueDef,
};
use rustc_hash::FxHashMap;

use super::memory::{Access, Memory, MemoryId, Storage, Supplier, Usage};
use crate::{Bindings, Options, codes};

/// Drivers copy a table that is part of the module into every invocation, so larger ones go in a buffer.
const MAX_TABLE_BYTES: u64 = 256;
const MAX_LOCAL_BYTES: u64 = 512 << 10;
const MAX_CONSTANT_BYTES: u64 = 256 << 20;
/// High words from here on are neither canonical device addresses nor identities of bindings.
const FIRST_TAG: u32 = 0x7000_0000;

/// What a pointer can point into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pointee<'a> {
    /// Always this memory, so a 32-bit offset says it all.
    One(MemoryId),
    /// Any of these, or, if `device` is set, any device address.
    Any { memories: &'a [MemoryId], device: bool },
}

#[derive(Clone, Default)]
struct Class {
    /// Those that its pointers name in their high word.
    memories: Vec<MemoryId>,
    local: Option<MemoryId>,
    shared: Option<MemoryId>,
    has_addresses: bool,
    has_null: bool,
    /// Whether it has members other than one root.
    is_joined: bool,
    usage: Usage,
}

pub(crate) struct Pointers {
    pub memories: Vec<Memory>,
    roots: Roots,
    /// The memory of each slot, global and parameter, and its offset there.
    homes: FxHashMap<Value, (MemoryId, u64)>,
    classes: FxHashMap<usize, Class>,
    /// The union-find parent of each value, and of the node after them, which stands for memory.
    parents: Vec<usize>,
    uses_addresses: bool,
    small_objects: bool,
}

impl Pointers {
    pub fn new(
        module: &Module,
        func: &Function,
        cfg: &Cfg,
        target: &Target,
        options: &Options,
    ) -> Result<Pointers, Diagnostic> {
        let pointers = Pointers {
            memories: Vec::new(),
            roots: Roots::new(func, cfg),
            homes: FxHashMap::default(),
            classes: FxHashMap::default(),
            parents: (0..=func.value_count()).collect(),
            uses_addresses: options.bindings == Bindings::Addresses,
            small_objects: options.small_objects,
        };
        let mut finder = Finder { module, func, cfg, pointers, pool: Pool::default() };
        let roots = finder.join_classes();
        finder.find_homes(roots)?;
        finder.note_accesses()?;
        finder.pointers.check_sizes(func, target)?;
        Ok(finder.pointers)
    }

    pub fn pointee(&self, func: &Function, pointer: Value) -> Pointee<'_> {
        let class = match self.roots.of(func, pointer) {
            Root::None => None,
            Root::One(root) => match self.homes.get(&root) {
                Some(&(memory, _)) if self.small_objects || !self.is_addressed(memory) => {
                    return Pointee::One(memory);
                }
                Some(_) => return Pointee::Any { memories: &[], device: true },
                None => self.classes.get(&self.parents[root.index()]),
            },
            Root::Many => match self.classes.get(&self.parents[pointer.index()]) {
                Some(Class { memories, has_addresses: false, has_null: false, .. })
                    if memories.len() == 1 =>
                {
                    return Pointee::One(memories[0]);
                }
                class => class,
            },
        };
        Pointee::Any {
            memories: class.map_or(&[], |class| &class.memories),
            device: class.is_some_and(|class| class.has_addresses),
        }
    }

    /// The memory that a pointer is always in, if it is best held as an offset.
    pub fn memory_of(&self, func: &Function, pointer: Value) -> Option<MemoryId> {
        if let Pointee::One(memory) = self.pointee(func, pointer) { Some(memory) } else { None }
    }

    /// The memory and offset of a slot, a global or a parameter.
    pub fn home(&self, root: Value) -> Option<(MemoryId, u64)> {
        self.homes.get(&root).copied()
    }

    /// Whether pointers into a memory are device addresses when they are numbers.
    pub fn is_addressed(&self, memory: MemoryId) -> bool {
        self.uses_addresses && self.memories[memory].is_hosts()
    }

    /// The high word of pointers into a memory that is the kernel's own.
    pub fn tag(memory: MemoryId) -> u32 {
        FIRST_TAG + memory as u32
    }

    pub fn shared_bytes(&self) -> u64 {
        self.total_bytes(|storage| matches!(storage, Storage::Shared { .. }))
    }

    fn total_bytes(&self, counts: fn(Storage) -> bool) -> u64 {
        let counted =
            self.memories.iter().filter(|memory| counts(memory.storage) && memory.usage.is_accessed());
        counted.fold(0, |total, memory| total.saturating_add(memory.bytes))
    }

    fn check_sizes(&self, func: &Function, target: &Target) -> Result<(), Diagnostic> {
        let local_bytes = self.total_bytes(|storage| storage == Storage::Local);
        check_size(func, "local", local_bytes, MAX_LOCAL_BYTES)?;
        check_size(func, "shared", self.shared_bytes(), target.limits.shared_bytes.into())
    }

    fn find(&mut self, mut node: usize) -> usize {
        while self.parents[node] != node {
            self.parents[node] = self.parents[self.parents[node]];
            node = self.parents[node];
        }
        node
    }

    fn add_memory(&mut self, memory: Memory) -> MemoryId {
        self.memories.push(memory);
        self.memories.len() - 1
    }
}

fn check_size(func: &Function, kind: &str, bytes: u64, limit: u64) -> Result<(), Diagnostic> {
    if bytes <= limit {
        return Ok(());
    }
    let message = format!("`{}` needs {bytes} bytes of {kind} memory, and the limit is {limit}", func.name);
    Err(Diagnostic::error(codes::TOO_MUCH_MEMORY, func.span, message))
}

/// The one buffer that holds the kernel's constants, other than small tables.
#[derive(Default)]
struct Pool {
    memory: Option<MemoryId>,
    offsets: FxHashMap<GlobalId, u64>,
    /// Whether some constant in it holds the address of another.
    is_pointed_into: bool,
}

struct Finder<'a> {
    module: &'a Module,
    func: &'a Function,
    cfg: &'a Cfg,
    pointers: Pointers,
    pool: Pool,
}

impl Finder<'_> {
    /// The node of all pointers that are read from memory or made from integers.
    fn wild(&self) -> usize {
        self.func.value_count()
    }

    /// Puts a pointer's root, or the pointer itself if it has several, in the class of `node`.
    fn join(&mut self, node: usize, pointer: Value, nullable: &mut Vec<usize>) {
        let other = match self.pointers.roots.of(self.func, pointer) {
            Root::None => return,
            // Null is one value, and must not join classes that have nothing else in common.
            Root::One(root) if self.func.as_const(root).is_some() => return nullable.push(node),
            Root::One(root) => root,
            Root::Many => pointer,
        };
        let (a, b) = (self.pointers.find(node), self.pointers.find(other.index()));
        self.pointers.parents[a.min(b)] = a.max(b);
    }

    /// Forms the classes, and returns the parameters, slots and globals that the kernel uses.
    fn join_classes(&mut self) -> Vec<Value> {
        let (func, wild) = (self.func, self.wild());
        let is_many = |finder: &Self, value| finder.pointers.roots.of(func, value) == Root::Many;
        let mut roots: Vec<Value> =
            func.param_values().iter().copied().filter(|&param| func.ty(param) == Type::PTR).collect();
        let (mut nullable, mut stored, mut numbered) = (Vec::new(), Vec::new(), Vec::new());
        let (mut has_wild, mut has_forged) = (false, false);
        for &inst in self.cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
            roots.extend(func.uses(inst).filter(|&used| {
                matches!(func.def(used), ValueDef::Slot(_) | ValueDef::Global(_) | ValueDef::Function(_))
            }));
            let (op, args) = (func.insts[inst].op, func.args(inst));
            match (op, func.result(inst).filter(|&result| func.ty(result) == Type::PTR)) {
                (Opcode::PtrAdd | Opcode::Select, Some(result)) if is_many(self, result) => {
                    args.iter().for_each(|&arg| self.join(result.index(), arg, &mut nullable));
                }
                (Opcode::PtrAdd | Opcode::Select, _) | (_, None) => {}
                (_, Some(result)) => {
                    (has_wild, has_forged) = (true, has_forged || op == Opcode::IntToPtr);
                    self.join(wild, result, &mut nullable);
                }
            }
            match op {
                Opcode::Store => stored.extend(Some(args[1]).filter(|&value| func.ty(value) == Type::PTR)),
                Opcode::PtrToInt => numbered.push(args[0]),
                Opcode::SubgroupShuffle => stored.push(args[0]),
                _ if func.insts[inst].ty.scalar == Scalar::Ptr
                    && func.insts[inst].ty.is_vector()
                    && op != Opcode::Load =>
                {
                    stored.extend(args)
                }
                _ => {}
            }
            for edge in func.edges(inst) {
                for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    if is_many(self, param) {
                        self.join(param.index(), arg, &mut nullable);
                    }
                }
            }
        }
        // An address that leaves the kernel's sight matters only if some pointer can come back.
        let escaped =
            stored.into_iter().filter(|_| has_wild).chain(numbered.into_iter().filter(|_| has_forged));
        escaped.for_each(|pointer| self.join(wild, pointer, &mut nullable));
        roots.sort_unstable();
        roots.dedup();
        let dynamic: Vec<Value> =
            roots.iter().copied().filter(|&root| self.space_of(root) == Some(Space::DynamicShared)).collect();
        dynamic.iter().for_each(|&root| self.join(dynamic[0].index(), root, &mut nullable));
        self.settle_classes(has_wild, &nullable);
        roots
    }

    fn settle_classes(&mut self, has_wild: bool, nullable: &[usize]) {
        let wild = self.wild();
        let pointers = &mut self.pointers;
        for node in 0..=wild {
            let class = pointers.find(node);
            pointers.parents[node] = class;
            if class != node {
                pointers.classes.entry(class).or_default().is_joined = true;
            }
        }
        for &node in nullable {
            pointers.classes.entry(pointers.parents[node]).or_default().has_null = true;
        }
        if has_wild {
            pointers.classes.entry(wild).or_default().has_addresses = true;
        }
    }

    fn space_of(&self, root: Value) -> Option<Space> {
        if let ValueDef::Global(global) = self.func.def(root) {
            Some(self.module.globals[global].space)
        } else {
            None
        }
    }

    fn find_homes(&mut self, mut roots: Vec<Value>) -> Result<(), Diagnostic> {
        // Dynamic shared memory comes after the rest of its class.
        roots.sort_by_key(|&root| self.space_of(root) == Some(Space::DynamicShared));
        for root in roots {
            let key = self.pointers.parents[root.index()];
            let Some(mut class) = self.pointers.classes.remove(&key) else {
                let home = self.find_home(root, &mut Class::default())?;
                self.pointers.homes.insert(root, home);
                continue;
            };
            let (count, had_pool) = (self.pointers.memories.len(), self.pool.memory);
            let home @ (memory, _) = self.find_home(root, &mut class)?;
            if self.pointers.is_addressed(memory) {
                class.has_addresses = true;
            } else if memory >= count || (Some(memory) == had_pool && !class.memories.contains(&memory)) {
                class.memories.push(memory);
            }
            self.pointers.homes.insert(root, home);
            self.pointers.classes.insert(key, class);
        }
        if let (Some(pool), Some(wild)) =
            (self.pool.memory, self.pointers.classes.get_mut(&self.func.value_count()))
            && self.pool.is_pointed_into
            && !wild.memories.contains(&pool)
        {
            wild.memories.push(pool);
        }
        Ok(())
    }

    fn find_home(&mut self, root: Value, class: &mut Class) -> Result<(MemoryId, u64), Diagnostic> {
        let pointers = &mut self.pointers;
        let name = self.func.name_of(root).cloned();
        let id = match self.func.def(root) {
            ValueDef::Global(id) => id,
            ValueDef::Function(id) => {
                let message =
                    format!("a kernel cannot use the address of `{}`", self.module.functions[id].name);
                return Err(Diagnostic::error(codes::UNPLACED_ADDRESS, self.func.span, message));
            }
            ValueDef::Slot(slot) => {
                let memory = *class
                    .local
                    .get_or_insert_with(|| pointers.add_memory(Memory::new(Storage::Local, name)));
                let slot = &self.func.slots[slot];
                return Ok((memory, pointers.memories[memory].append(slot.size, slot.align)));
            }
            _ => {
                let index = self.func.param_values().iter().take_while(|&&param| param != root).count();
                return Ok((
                    pointers
                        .add_memory(Memory::new(Storage::Buffer(Supplier::Parameter(index as u32)), name)),
                    0,
                ));
            }
        };
        let global = &self.module.globals[id];
        let new = |storage| Memory::new(storage, Some(global.name.clone()));
        Ok(match global.space {
            Space::Mutable => (pointers.add_memory(new(Storage::Buffer(Supplier::Global(id)))), 0),
            Space::Constant
                if global.size > MAX_TABLE_BYTES || !global.relocations.is_empty() || class.is_joined =>
            {
                self.pool_home(id)?
            }
            Space::Constant => (
                pointers.add_memory(Memory {
                    bytes: global.size,
                    contents: global.init.clone(),
                    ..new(Storage::Table)
                }),
                0,
            ),
            Space::Shared | Space::DynamicShared => {
                let id = *class
                    .shared
                    .get_or_insert_with(|| pointers.add_memory(new(Storage::Shared { is_dynamic: false })));
                let memory = &mut pointers.memories[id];
                if global.space == Space::Shared {
                    return Ok((id, memory.append(global.size, global.align)));
                }
                memory.storage = Storage::Shared { is_dynamic: true };
                (id, memory.append(0, 16))
            }
        })
    }

    /// Puts a constant in the pool, with all those that it points to.
    fn pool_home(&mut self, first: GlobalId) -> Result<(MemoryId, u64), Diagnostic> {
        let new = || Memory::new(Storage::Buffer(Supplier::Constants), Some("constants".into()));
        let id = *self.pool.memory.get_or_insert_with(|| self.pointers.add_memory(new()));
        let (memory, offsets) = (&mut self.pointers.memories[id], &mut self.pool.offsets);
        let (mut pending, mut links) = (vec![first], Vec::new());
        while let Some(next) = pending.pop() {
            if offsets.contains_key(&next) {
                continue;
            }
            let global = &self.module.globals[next];
            let offset = memory.append(global.size, global.align);
            check_size(self.func, "constant", memory.bytes, MAX_CONSTANT_BYTES)?;
            offsets.insert(next, offset);
            memory.contents.resize(offset as usize, 0);
            memory.contents.extend_from_slice(&global.init);
            for relocation in &global.relocations {
                match relocation.target {
                    Symbol::Global(target) if self.module.globals[target].space == Space::Constant => {
                        pending.push(target);
                        links.push((offset + relocation.offset, target, relocation.addend));
                    }
                    _ => {
                        let message = format!(
                            "the constant `{}` holds the address of a variable or a function",
                            global.name
                        );
                        return Err(Diagnostic::error(codes::UNPLACED_ADDRESS, self.func.span, message));
                    }
                }
            }
        }
        memory.contents.resize(memory.bytes.max(1).next_multiple_of(16) as usize, 0);
        self.pool.is_pointed_into |= !links.is_empty();
        for (at, target, addend) in links {
            let pointer = (u64::from(Pointers::tag(id)) << 32 | offsets[&target]).wrapping_add_signed(addend);
            memory.contents[at as usize..][..8].copy_from_slice(&pointer.to_le_bytes());
        }
        Ok((id, offsets[&first]))
    }

    fn note_accesses(&mut self) -> Result<(), Diagnostic> {
        let (func, pointers) = (self.func, &mut self.pointers);
        for &inst in self.cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
            let Some(access) = Access::of(func, inst) else { continue };
            let (pointer, usage) = (func.args(inst)[0], access.usage(func, inst));
            match pointers.pointee(func, pointer) {
                Pointee::One(memory) => pointers.memories[memory].usage.add(usage),
                Pointee::Any { device: true, .. } if !pointers.uses_addresses => {
                    return Err(needs_addresses(func.spans[inst]));
                }
                Pointee::Any { memories: [], .. } => {}
                Pointee::Any { .. } => {
                    let member =
                        if let Root::One(root) = pointers.roots.of(func, pointer) { root } else { pointer };
                    pointers.classes.entry(pointers.parents[member.index()]).or_default().usage.add(usage);
                }
            }
        }
        for class in pointers.classes.values() {
            class.memories.iter().for_each(|&memory| pointers.memories[memory].usage.add(class.usage));
        }
        Ok(())
    }
}

fn needs_addresses(span: Span) -> Diagnostic {
    Diagnostic::error(
        codes::NEEDS_ADDRESSES,
        span,
        "this pointer cannot be followed without buffer device addresses",
    )
    .with_caption("it was read from memory or made from an integer")
}
