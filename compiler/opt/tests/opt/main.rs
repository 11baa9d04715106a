//! Tests of the optimiser, through its public interface.

mod file_tests;
mod limits;
