//! An SSA IR for kernels and their host code, with a text form, verifier and evaluator.
