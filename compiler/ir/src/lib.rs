//! An SSA IR for kernels and their host code.
//!
//! A [`Module`] holds [`Function`]s, each a graph of blocks with parameters in place of phis.
//! Constants and the addresses of slots, globals and functions are values that belong to no block.
//! Pointers are opaque and 64 bits wide. [`Opcode`] is the one table of operations.

mod builder;
mod cfg;
mod copy;
mod dominators;
mod eval;
mod function;
mod loops;
mod module;
mod nest;
mod opcode;
mod roots;
mod types;

pub use builder::Builder;
pub use cfg::{Cfg, Graph};
pub use copy::Copier;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use dominators::Dominators;
pub use eval::{Datum, eval, eval_lane};
pub use function::{
    Block, BlockData, Edge, Function, FunctionKind, Inst, InstData, Linkage, Slot, SlotData, Value, ValueDef,
};
pub use kc_diagnostics::Span;
pub use loops::{Loop, LoopData, Loops};
pub use module::{
    FuncId, Global, GlobalId, Module, Name, Relocation, Site, SiteId, SourceLoop, SourceLoopId, Space, Symbol,
};
pub use nest::{Accumulator, Nest, NestId};
pub use opcode::{AtomicOp, Effects, Flags, Immediate, Opcode, Rule, Scope};
pub use roots::{Root, Roots};
pub use types::{Scalar, Type};
