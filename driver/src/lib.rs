//! Runs ordinary C loops and CUDA on any Vulkan GPU or on the CPU.
