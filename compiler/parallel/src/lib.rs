//! Proves loops parallel and outlines them as kernels.
