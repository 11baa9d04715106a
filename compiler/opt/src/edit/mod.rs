//! Tools that change a function's shape and keep its meaning.

pub mod blocks;
pub mod loop_form;
pub mod variables;
