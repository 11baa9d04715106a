//! Which accesses may touch the same bytes.
//!
//! Two accesses are apart if their roots are different objects, or if they lie at different constant
//! offsets from one pointer. Types say nothing: any pointer may be punned.

use kc_ir::{
    Cfg, Effects, EntityRef, EntitySet, Flags, Function, FunctionKind, Inst, Module, Opcode, Root, Roots,
    Rule, Space, Type, Value, ValueDef,
};

/// What an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Object {
    /// Anything whose address has got out.
    Unknown,
    /// A variable that unknown pointers may also reach.
    Exposed(Value),
    /// Memory that this thread reaches through one root alone: a `restrict` parameter or shared memory.
    Exclusive(Value),
    /// All dynamic shared globals, likewise.
    DynamicShared,
    /// A slot whose address stays in the function.
    Private(Value),
    /// Memory that never changes.
    Constant,
}

/// A summary of the objects that some code writes. Objects share bits, so it errs towards overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Written(u64);

impl Written {
    const EXPOSED: Written = Written(0xffff);
    /// What a callee or another thread can write.
    pub const NOT_PRIVATE: Written = Written((1 << 48) - 1);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether these writes may change a location.
    pub fn may_change(self, location: &Location) -> bool {
        let reached = match location.object {
            Object::Unknown => Written::EXPOSED.0,
            Object::Exposed(_) => location.written().0 | 1,
            Object::Constant => 0,
            _ => location.written().0,
        };
        self.0 & reached != 0
    }
}

impl std::ops::BitOrAssign for Written {
    fn bitor_assign(&mut self, other: Written) {
        self.0 |= other.0;
    }
}

/// Some adjacent bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    object: Object,
    base: Value,
    offset: i64,
    /// `None` for an unknown number.
    bytes: Option<u64>,
}

impl Location {
    /// The summary of a write here.
    pub fn written(&self) -> Written {
        Written(match self.object {
            Object::Unknown | Object::Constant => 1,
            Object::Exposed(root) => 2 << (root.index() % 15),
            Object::DynamicShared => 1 << 16,
            Object::Exclusive(root) => 1 << (17 + root.index() % 31),
            Object::Private(root) => 1 << (48 + root.index() % 16),
        })
    }

    /// Whether the two may share a byte, if both are named at the same moment.
    pub fn may_overlap(&self, other: &Location) -> bool {
        if self.base == other.base {
            let ends_before = |first: &Location, second: &Location| {
                let gap = i128::from(second.offset) - i128::from(first.offset);
                first.bytes.is_some_and(|bytes| i128::from(bytes) <= gap)
            };
            return !ends_before(self, other) && !ends_before(other, self);
        }
        match (self.object, other.object) {
            (Object::Unknown, Object::Exposed(_)) | (Object::Exposed(_), Object::Unknown) => true,
            (first, second) => first == second,
        }
    }

    /// Whether the two are certainly the same bytes.
    pub fn is_same(&self, other: &Location) -> bool {
        self.bytes.is_some()
            && (self.base, self.offset, self.bytes) == (other.base, other.offset, other.bytes)
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    None,
    /// A plain `load`.
    Load(Location),
    /// A plain `store`.
    Store(Location),
    /// Any other write to one place, which may read anything.
    Update(Location),
    /// May read and write all but private slots.
    Opaque,
}

impl Access {
    pub fn written(&self) -> Written {
        match self {
            Access::None | Access::Load(_) => Written::default(),
            Access::Store(location) | Access::Update(location) => location.written(),
            Access::Opaque => Written::NOT_PRIVATE,
        }
    }
}

/// An address as a pointer plus a constant.
pub fn split_address(func: &Function, address: Value) -> (Value, i64) {
    if let Some((Opcode::PtrAdd, &[base, bytes])) = func.operation(address)
        && let Some(offset) = func.as_signed(bytes)
    {
        (base, offset)
    } else {
        (address, 0)
    }
}

/// The size of the slot or global that a value is the address of, if it is fixed.
pub fn static_size(func: &Function, module: &Module, root: Value) -> Option<u64> {
    match func.def(root) {
        ValueDef::Slot(slot) => Some(func.slots[slot].size),
        ValueDef::Global(id) => {
            let global = &module.globals[id];
            (global.size != 0 && global.space != Space::DynamicShared).then_some(global.size)
        }
        _ => None,
    }
}

/// The object behind each pointer of a function.
pub struct Aliases<'m> {
    module: &'m Module,
    roots: Roots,
    /// Roots whose address may come back by a way that [`Roots`] does not follow.
    escaped: EntitySet<Value>,
    dynamic_shared_escaped: bool,
}

impl<'m> Aliases<'m> {
    pub fn new(func: &Function, cfg: &Cfg, module: &'m Module) -> Self {
        let roots = Roots::new(func, cfg);
        let mut aliases = Aliases { module, roots, escaped: EntitySet::new(), dynamic_shared_escaped: false };
        let has_slots = func.slots.values().any(|slot| slot.size > 0);
        if has_slots || !func.restricted.is_empty() || func.kind == FunctionKind::Grid {
            func.all_insts().for_each(|(_, inst)| aliases.find_escapes(func, inst));
        }
        aliases
    }

    fn find_escapes(&mut self, func: &Function, inst: Inst) {
        use Opcode::*;
        if matches!(func.insts[inst].op.rule(), Rule::Int(_) | Rule::Bits(_) | Rule::Float(_)) {
            return;
        }
        let args = func.args(inst);
        let escaping = match func.insts[inst].op {
            PtrAdd | Load | Copy | Fill | Fresh | Eq | Ne | ULt | ULe | ExtentBegin | ExtentEnd => &[],
            Store | Atomic | CompareExchange => &args[1..],
            Select if func.result(inst).is_some_and(|it| self.roots.of(func, it) != Root::Many) => &[],
            _ => args,
        };
        escaping.iter().for_each(|&value| self.escape(func, value));
        for edge in func.edges(inst) {
            for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                if self.roots.of(func, param) == Root::Many {
                    self.escape(func, arg);
                }
            }
        }
    }

    fn escape(&mut self, func: &Function, value: Value) {
        if func.ty(value) == Type::PTR
            && let Root::One(root) = self.roots.of(func, value)
        {
            self.escaped.insert(root);
            if let ValueDef::Global(id) = func.def(root) {
                self.dynamic_shared_escaped |= self.module.globals[id].space == Space::DynamicShared;
            }
        }
    }

    fn object(&self, func: &Function, address: Value) -> Object {
        let Root::One(root) = self.roots.of(func, address) else { return Object::Unknown };
        let contained = !self.escaped.contains(root);
        // No argument of a kernel points into shared memory; one of a function that it calls may.
        let is_kernel = func.kind == FunctionKind::Grid;
        match func.def(root) {
            ValueDef::Slot(slot) if contained && func.slots[slot].size > 0 => Object::Private(root),
            ValueDef::Slot(_) => Object::Exposed(root),
            ValueDef::Global(id) => match self.module.globals[id].space {
                Space::Constant => Object::Constant,
                Space::Shared if is_kernel && contained => Object::Exclusive(root),
                Space::DynamicShared if is_kernel && !self.dynamic_shared_escaped => Object::DynamicShared,
                Space::DynamicShared => Object::Unknown,
                Space::Shared | Space::Mutable => Object::Exposed(root),
            },
            _ if contained && func.restricted.iter().any(|&at| func.param_values()[at as usize] == root) => {
                Object::Exclusive(root)
            }
            _ => Object::Unknown,
        }
    }

    fn location(&self, func: &Function, address: Value, bytes: Option<u64>) -> Location {
        let (base, offset) = split_address(func, address);
        Location { object: self.object(func, address), base, offset, bytes }
    }

    pub fn access(&self, func: &Function, inst: Inst) -> Access {
        let data = &func.insts[inst];
        if !data.op.effects().intersects(Effects::READS | Effects::WRITES) {
            return Access::None;
        }
        let args = func.args(inst);
        let holding = |ty: Type| self.location(func, args[0], Some(ty.bytes().into()));
        let access = match data.op {
            Opcode::Load => Access::Load(holding(data.ty)),
            Opcode::Store => Access::Store(holding(func.ty(args[1]))),
            Opcode::Atomic | Opcode::CompareExchange => Access::Update(holding(data.ty)),
            Opcode::Copy | Opcode::Fill => {
                Access::Update(self.location(func, args[0], func.as_const(args[2])))
            }
            Opcode::Fresh => Access::Update(self.location(func, args[0], None)),
            Opcode::Check | Opcode::Report | Opcode::Print => Access::None,
            _ => Access::Opaque,
        };
        match access {
            _ if !data.flags.contains(Flags::VOLATILE) => access,
            Access::Load(place) | Access::Store(place) | Access::Update(place)
                if matches!(place.object, Object::Private(_)) || data.op == Opcode::Copy =>
            {
                Access::Update(place)
            }
            // Old CUDA orders a warp's shared accesses with `volatile` alone.
            _ => Access::Opaque,
        }
    }
}
