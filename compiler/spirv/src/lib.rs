//! Emits Vulkan SPIR-V from kc's IR.
