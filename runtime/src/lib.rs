//! Runs kc's kernels on Vulkan devices and on the CPU.
