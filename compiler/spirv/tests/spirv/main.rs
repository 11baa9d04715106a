//! Tests of the SPIR-V back end. Those that run kernels compare a device with the interpreter.

mod arithmetic;
mod control;
mod harness;
mod interface;
mod kernels;
mod memory;
