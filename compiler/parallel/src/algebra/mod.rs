//! Integer algebra: polynomials over named unknowns, and systems of linear constraints.

mod atoms;
mod interval;
mod poly;
mod system;

pub use atoms::{AtomData, Atoms, Meaning, Place};
pub use interval::Interval;
pub use poly::{Atom, Monomial, Poly, gcd};
pub use system::{Row, System};
