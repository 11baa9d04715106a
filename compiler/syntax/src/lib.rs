//! Preprocessor and parser for C and CUDA.
//!
//! [`parse`] preprocesses a file and finds where each file-scope declaration starts and which names it
//! declares. Declarations and bodies are parsed only when they are asked for, so host C++ around a kernel
//! need only balance its braces.
//!
//! ```
//! use kc_syntax::{Language, NamespaceId, ast::DeclKind};
//!
//! let (mut unit, mut diagnostics) = kc_syntax::parse_str("int answer = 42;", Language::C);
//! let name = unit.names.intern("answer");
//! let item = unit.index.entries(NamespaceId::GLOBAL, name)[0].item;
//! let decl = unit.parse_item(item, &mut diagnostics);
//! assert!(matches!(unit.ast[decl].kind, DeclKind::Simple { .. }) && diagnostics.is_empty());
//! ```

pub mod ast;
pub mod codes;
mod dump;
mod index;
mod lex;
pub mod library;
pub mod limits;
mod literal;
mod lookahead;
mod options;
mod parse;
mod preprocess;
mod symbol;
mod token;
mod unit;

pub use index::{Entry, EntryKind, Index, Item, ItemFlags, ItemId, Namespace, NamespaceId, Origin};
pub use lex::token_length;
pub use literal::parse_number;
pub use options::{Files, Language, Options};
pub use preprocess::MissingHeader;
pub use symbol::{Interner, Symbol};
pub use unit::{Unit, parse, parse_str};
