//! Names, types, layout, overloads and templates for C and CUDA.
