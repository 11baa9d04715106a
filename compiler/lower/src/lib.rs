//! Checked C and CUDA to SSA.
