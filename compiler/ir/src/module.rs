//! A whole program: functions, globals, and the tables that instructions refer to.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use kc_diagnostics::Span;
use rustc_hash::FxHashSet;

use crate::{ByValue, Function, InstData, Linkage, Nest, NestId, Opcode};

/// A name from the source; cheap to clone.
pub type Name = Arc<str>;

/// A function of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "fn");

/// A global variable of a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// A place where a run can fail or print.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(u32);
entity_impl!(SiteId, "site");

/// A loop as the user wrote it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceLoopId(u32);
entity_impl!(SourceLoopId, "source_loop");

/// Something with a fixed address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A global variable.
    Global(GlobalId),
    /// A function.
    Function(FuncId),
}

/// Where a global lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Ordinary memory.
    Mutable,
    /// Memory that always holds its initial bytes.
    Constant,
    /// One uninitialised copy for each group of a launch.
    Shared,
    /// Shared memory whose size the launch gives. All such globals have the same address.
    DynamicShared,
}

/// An address within a global's initial value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the 8 bytes lie in the global.
    pub offset: u64,
    /// What they point to.
    pub target: Symbol,
    /// Bytes past the target's start.
    pub addend: i64,
}

/// A variable that outlives calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// Unique in the module.
    pub name: Name,
    /// Who else sees it.
    pub linkage: Linkage,
    /// Where it lives.
    pub space: Space,
    /// In bytes; 0 for an import of unknown size.
    pub size: u64,
    /// A power of two.
    pub align: u32,
    /// Its first bytes. The rest are zero.
    pub init: Vec<u8>,
    /// Addresses that replace some of those bytes.
    pub relocations: Vec<Relocation>,
}

/// What a `check`, `report` or `print` tells the user.
#[derive(Clone, Debug, PartialEq)]
pub enum Site {
    /// An access left its object. The numbers are its byte offset in the object, and the object's size.
    Bounds {
        /// The access.
        span: Span,
        /// The array, if it has a name.
        array: Option<Name>,
        /// The bytes accessed, which turn offsets into indices.
        element_bytes: u32,
        /// Whether it was a write.
        writes: bool,
    },
    /// An integer was divided by zero.
    DivisionByZero(Span),
    /// An `assert` failed; the text is its condition.
    Assertion(Span, Name),
    /// A finite value does not fit in f16.
    HalfOverflow(Span),
    /// A `printf` format.
    Print(Name),
}

/// A loop as the user wrote it. Every copy of its header points here.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceLoop {
    /// The function that it was written in.
    pub function: Name,
    /// Its head, such as `for (…)`.
    pub span: Span,
    /// Whether `#pragma omp parallel for` vouches for it.
    pub vouched: bool,
    /// The count of `#pragma unroll`; `u32::MAX` if it gives none.
    pub unroll: Option<u32>,
}

/// A whole program.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// Definitions and imports.
    pub functions: PrimaryMap<FuncId, Function>,
    /// Variables and constant tables.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Outlined parallel loops.
    pub nests: PrimaryMap<NestId, Nest>,
    /// What checks report.
    pub sites: PrimaryMap<SiteId, Site>,
    /// The structs that indirect calls pass. An immediate counts these from 1.
    pub call_structs: Vec<Vec<ByValue>>,
    /// The loops of the source.
    pub source_loops: PrimaryMap<SourceLoopId, SourceLoop>,
    /// The names of the first so many functions.
    known_names: (usize, FxHashSet<Name>),
}

impl Module {
    /// The function with this name.
    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.functions.iter().find(|(_, function)| &*function.name == name).map(|(id, _)| id)
    }

    /// Adds a function, with as many `_` after its name as it takes to make that unique.
    pub fn add_function(&mut self, mut func: Function) -> FuncId {
        let (count, names) = &mut self.known_names;
        names.extend(self.functions.values().as_slice()[*count..].iter().map(|known| known.name.clone()));
        *count = self.functions.len();
        while names.contains(&func.name) {
            func.name = format!("{}_", func.name).into();
        }
        self.functions.push(func)
    }

    /// The structs among a call's arguments. Those of an indirect call are counted after its address.
    pub fn structs_of(&self, call: &InstData) -> &[ByValue] {
        match call.op {
            Opcode::Call => &self.functions[call.entity::<FuncId>()].structs,
            Opcode::CallIndirect => {
                self.call_structs.get((call.imm as usize).wrapping_sub(1)).map_or(&[], |it| it)
            }
            _ => &[],
        }
    }

    /// The immediate of an indirect call that passes these structs.
    pub fn add_call_structs(&mut self, structs: Vec<ByValue>) -> u32 {
        if structs.is_empty() {
            return 0;
        }
        self.call_structs.push(structs);
        self.call_structs.len() as u32
    }

    /// Lets `edit` change one function while it uses the rest of the module, where a copy of that
    /// function's declaration stands in for it.
    pub fn edit<R>(&mut self, id: FuncId, edit: impl FnOnce(&mut Function, &mut Module) -> R) -> R {
        let declaration = self.functions[id].declaration();
        let mut function = std::mem::replace(&mut self.functions[id], declaration);
        let result = edit(&mut function, self);
        self.functions[id] = function;
        result
    }
}
