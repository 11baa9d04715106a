//! Emits Vulkan 1.2 SPIR-V from kc's IR.
//!
//! [`emit`] takes any verified module. It gives the same words on every run, asks only for the
//! capabilities that it uses, and either works around a feature that the [`Target`] lacks or says so.
//!
//! | Module | Job |
//! |---|---|
//! | `plan` | Rewrites and studies a kernel before any word is written |
//! | `kernel` | Walks its region tree, and gives values, pointers and arguments their SPIR-V form |
//! | `code` | A function's instructions, and the exact meaning of each arithmetic operation |
//! | `writer` | The module's sections, types and constants |
//! | `reflect` | The description for hosts that know nothing of kc |

mod code;
pub mod codes;
mod kernel;
mod plan;
mod reflect;
mod writer;

use kc_diagnostics::Diagnostic;
use kc_interface::{Features, KernelInterface, Target};
use kc_ir::{EntityRef, FuncId, Function, Module};
use rspirv::binary::Disassemble;

use crate::plan::Plan;
pub use crate::reflect::{reflect, reflect_module};
use crate::writer::Writer;

/// How a kernel is given the memory that its pointers point to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bindings {
    /// As buffer device addresses, if the target has them and 64-bit integers; else as descriptors.
    #[default]
    Addresses,
    /// As storage buffers of set 0, each under 2 GiB.
    Descriptors,
}

/// Choices that the device does not settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// How memory is passed.
    pub bindings: Bindings,
    /// A promise that every object is under 2 GiB, which lets addresses be computed in 32 bits.
    pub small_objects: bool,
    /// The workgroup size that holds unless the host specialises it.
    pub group_size: [u32; 3],
}

impl Default for Options {
    fn default() -> Options {
        Options { bindings: Bindings::Addresses, small_objects: false, group_size: [64, 1, 1] }
    }
}

/// A SPIR-V module and the way to call it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    /// The module.
    pub words: Vec<u32>,
    /// Its entry points, in the order in which they were asked for.
    pub kernels: Vec<KernelInterface>,
}

/// Compiles these grid functions into one module, with an entry point for each.
///
/// A failed `check` ends its thread at once. In a kernel that has barriers, turn checks into branches
/// first, so that the thread still arrives at them.
///
/// # Errors
///
/// One of [`codes`], if a kernel needs what Vulkan or this target cannot do.
pub fn emit(
    module: &Module,
    kernels: &[FuncId],
    target: &Target,
    options: &Options,
) -> Result<Shader, Diagnostic> {
    let has_addresses = target.features.contains(Features::DEVICE_ADDRESSES | Features::INT64);
    let options = Options {
        bindings: if has_addresses { options.bindings } else { Bindings::Descriptors },
        ..*options
    };
    let plan = |&kernel: &FuncId| Plan::new(module, &module.functions[kernel], target, &options);
    let plans = kernels.iter().map(plan).collect::<Result<Vec<_>, _>>()?;

    let mut writer = Writer::new(options.group_size);
    if target.features.contains(Features::MEMORY_MODEL)
        && plans.iter().any(|plan| plan.sharing.is_through_buffers)
    {
        writer.features |= Features::MEMORY_MODEL;
    }
    let emit = |plan| kernel::emit(&mut writer, plan, target, &options);
    let mut kernels = plans.iter().map(emit).collect::<Result<Vec<_>, _>>()?;
    // Vulkan wants every capability of a module enabled, whichever entry point is used.
    kernels.iter_mut().for_each(|kernel| kernel.features = writer.features);
    Ok(Shader { words: writer.finish(), kernels })
}

/// A module as SPIR-V assembly.
///
/// # Errors
///
/// If the words are not SPIR-V.
pub fn disassemble(words: &[u32]) -> Result<String, Box<dyn std::error::Error>> {
    Ok(rspirv::dr::load_words(words)?.disassemble() + "\n")
}

/// The region tree of a defined function, one region a line.
pub fn regions(func: &Function) -> String {
    plan::structurize(func).display(kc_ir::Block::new).to_string()
}
