//! An exact interpreter for kc's IR: the reference that every stage and device is compared with.
//!
//! It runs any verified module, at any stage: plain functions, the nests that they launch, and grid
//! kernels. Pure operations are those of [`kc_ir::eval`]. What a device would get wrong in silence
//! stops the run with a [`Diagnostic`](kc_diagnostics::Diagnostic): an access outside its object, a
//! division by zero, a data race, a read of uninitialised shared memory, or a nest that leaves its
//! footprint. A run depends on nothing but the module and its arguments.
//!
//! ```
//! use kc_interp::{Interpreter, Options};
//!
//! let text = "kir 1
//!     func @first(%p: ptr) -> i8 {
//!         %x: i8 = load %p
//!         return %x
//!     }";
//! let module = kc_ir::parse(text, 1).unwrap();
//! let mut interpreter = Interpreter::new(&module, Options::default()).unwrap();
//! let bytes = interpreter.add_buffer("bytes", vec![7, 8]).unwrap();
//! let first = module.function_named("first").unwrap();
//! assert_eq!(interpreter.call(first, &[bytes + 1]), Ok(vec![8]));
//! assert!(interpreter.call(first, &[bytes + 2]).is_err());
//! ```

mod access;
mod code;
pub mod codes;
mod grid;
mod interpreter;
mod library;
mod memory;
mod nest;
mod operations;
mod races;
mod stop;
mod thread;

pub use grid::Grid;
pub use interpreter::{Event, Interpreter, Options, Stream};
pub use stop::Stop;
