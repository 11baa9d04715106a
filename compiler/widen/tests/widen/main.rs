//! Runs nests in the interpreter, one iteration at a time and as mapped for each class of device.

mod grids;
mod harness;
mod patterns;
mod random;
