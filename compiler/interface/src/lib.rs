//! What kc's compiler and runtime agree on, as plain data.
//!
//! A [`Target`] tells the compiler about a device. A [`KernelInterface`] tells a Vulkan host how to
//! call a kernel. [`host`] is the contract between compiled host code and the runtime.

pub mod host;
mod plan;
pub mod printf;
mod reflect;
mod target;

pub use plan::{Assumptions, GridPlan, NestPlan, Scale};
pub use reflect::{
    Argument, GlobalReflection, KernelInterface, KernelReflection, Location, ParameterReflection, Reflection,
    Role, SiteReflection,
};
pub use target::{DeviceClass, Features, Limits, Target};
