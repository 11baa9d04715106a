//! Describes emitted kernels for a host that has only the SPIR-V and this description.

use kc_interface::{
    GlobalReflection, KernelInterface, KernelReflection, ParameterReflection, Reflection, Role,
};
use kc_ir::{Function, Global, Module, Site};

/// Describes one entry point, as if it came from no nest.
pub fn reflect(func: &Function, interface: KernelInterface, group_size: [u32; 3]) -> KernelReflection {
    let parameter = |&param| ParameterReflection {
        name: func.name_of(param).map_or_else(String::new, |name| name.to_string()),
        ty: func.ty(param).to_string(),
        holds_halves: false,
    };
    let parameters = func.param_values().iter().map(parameter).collect();
    KernelReflection { interface, parameters, group_size, nest: None }
}

/// The whole description: these entry points, the variables that they use, and what they can report.
pub fn reflect_module(module: &Module, kernels: Vec<KernelReflection>) -> Reflection {
    let roles =
        || kernels.iter().flat_map(|kernel| &kernel.interface.arguments).map(|argument| &argument.role);
    let is_used =
        |global: &&Global| roles().any(|role| matches!(role, Role::Global(name) if **name == *global.name));
    let describe = |global: &Global| GlobalReflection {
        name: global.name.to_string(),
        size: global.size,
        initial: global.init.clone(),
    };
    let globals = module.globals.values().filter(is_used).map(describe).collect();
    let reports = roles().any(|role| matches!(role, Role::Fault | Role::Print));
    let sites = module.sites.values().filter(|_| reports).map(Site::reflection).collect();
    Reflection { globals, sites, ..Reflection::new(kernels) }
}
