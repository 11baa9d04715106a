//! Preprocessor and parser for C and CUDA.
