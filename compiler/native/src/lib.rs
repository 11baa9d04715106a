//! Host code and CPU kernels through Cranelift.
