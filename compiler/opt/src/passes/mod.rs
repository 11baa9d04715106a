//! The passes, one in each module.

pub mod branches;
pub mod cells;
pub mod checks;
pub mod constants;
pub mod dead_code;
pub mod dead_stores;
pub mod hoist;
mod identities;
pub mod inline;
pub mod narrow;
pub mod number;
pub mod params;
pub mod promote;
pub mod proofs;
pub mod unroll;
