//! The syntax tree of C11, its GNU extensions and the C++ that CUDA kernels use.
//!
//! Every node is `Copy`, so a reader can hold one while more of the file is parsed. `ast[id]` is a node and
//! `ast[list]` a slice. Declarators are already turned inside out: `int *a[3]` is an array of pointers.
//!
//! [`MAX_NESTING`](crate::limits::MAX_NESTING) does not bound chains of binary or postfix operators or of
//! `else if`, so a reader must be ready for a tree as deep as the source is long.

mod arena;
mod decl;
mod expr;
mod stmt;
mod ty;

pub(crate) use arena::Element;
pub use arena::{Ast, Id, List};
pub use decl::*;
pub use expr::*;
pub use stmt::*;
pub use ty::*;

/// An expression in the [`Ast`].
pub type ExprId = Id<Expr>;
/// A statement in the [`Ast`].
pub type StmtId = Id<Stmt>;
/// A type as written.
pub type TypeId = Id<Type>;
/// A declaration in the [`Ast`].
pub type DeclId = Id<Decl>;
/// A `struct`, `union` or `class` specifier.
pub type RecordId = Id<Record>;
/// An `enum` specifier.
pub type EnumId = Id<Enum>;
/// A lambda expression's parts.
pub type LambdaId = Id<Lambda>;
/// A function body that [`Unit::parse_body`](crate::Unit::parse_body) parses on demand.
pub type BodyId = Id<DeferredBody>;

const _: () = assert!(size_of::<Option<ExprId>>() == 4 && size_of::<Expr>() <= 32 && size_of::<Stmt>() <= 32);
