//! An SSA IR for kernels and their host code.
//!
//! A [`Module`] holds [`Function`]s, each a graph of blocks with parameters in place of phis.
//! Constants and the addresses of slots, globals and functions are values that belong to no block.
//! Pointers are opaque and 64 bits wide. [`Opcode`] is the one table of operations, and [`eval`] the one
//! definition of the pure ones. A module prints as text that [`parse`] reads back, and [`verify`]
//! checks it. [`Cfg`], [`Dominators`] and [`check_ssa`] also work on a caller's own [`Graph`].

mod builder;
mod cfg;
pub mod codes;
mod convention;
mod copy;
mod dominators;
mod eval;
mod failure;
mod function;
mod graphviz;
mod loops;
mod module;
mod nest;
mod opcode;
mod roots;
mod ssa;
mod text;
mod types;
mod typing;
mod verify;

pub use builder::Builder;
pub use cfg::{Cfg, Graph};
pub use convention::ByValue;
pub use copy::Copier;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use dominators::Dominators;
pub use eval::{Datum, eval, eval_lane};
pub use function::{
    Block, BlockData, Edge, Function, FunctionKind, Inst, InstData, Linkage, Slot, SlotData, Value, ValueDef,
};
pub use graphviz::graphviz;
pub use kc_diagnostics::Span;
pub use loops::{Loop, LoopData, Loops};
pub use module::{
    FuncId, Global, GlobalId, Module, Name, Relocation, Site, SiteId, SourceLoop, SourceLoopId, Space, Symbol,
};
pub use nest::{Accumulator, Nest, NestId};
pub use opcode::{AtomicOp, Effects, Flags, Immediate, Opcode, Rule, Scope};
pub use roots::{Root, Roots};
pub use ssa::{Ssa, SsaFault, Step, check_ssa};
pub use text::{TEXT_VERSION, parse};
pub use types::{Scalar, Type};
pub use verify::{verify, verify_body};

/// A map that holds the default for each of `count` keys. One that only has the capacity grows key by key.
pub fn filled_map<K: EntityRef, V: Clone + Default>(count: usize) -> SecondaryMap<K, V> {
    let mut map = SecondaryMap::new();
    map.resize(count);
    map
}
