//! Gives CUDA's barriers and warps their meaning on Vulkan and on the CPU.
