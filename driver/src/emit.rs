//! A program's kernels, finished for a Vulkan host other than kc's own runtime.

use kc_diagnostics::{Diagnostic, Span};
use kc_interface::{KernelReflection, NestPlan, Reflection, Target};
use kc_ir::FuncId;
use kc_spirv::Bindings;

use crate::specialize::{GpuKernel, Kernel, Request, Specializer};
use crate::{Error, Program, codes};

/// One SPIR-V module with an entry point for each kernel.
pub struct Spirv {
    stages: Specializer,
    kernels: Vec<GpuKernel>,
    shader: kc_spirv::Shader,
}

impl Program {
    /// Finishes every nest and CUDA kernel for a target, such as [`Target::portable`].
    ///
    /// No host test chooses among variants here, so while checks are on, every access has one.
    pub fn spirv(&self, target: &Target) -> Result<Spirv, Error> {
        let request = Request { block: self.0.options.block, half_storage: true, ..Request::default() };
        let mut stages = Specializer::single_use(self);
        let kernels = Kernel::all(self)
            .filter(|kernel| kernel.nest(self.ir()).is_none_or(|nest| nest.cpu_only.is_none()));
        let kernels = kernels.map(|kernel| stages.for_gpu(kernel, request, target));
        let kernels: Vec<GpuKernel> = kernels.collect::<Result<_, _>>().map_err(|error| self.error(error))?;
        if kernels.is_empty() {
            let error = Diagnostic::error(codes::NO_ENTRY, Span::NONE, "there is no kernel to compile");
            return Err(error.with_help("`kc check` says why each loop is not parallel").into());
        }
        let functions: Vec<FuncId> =
            kernels.iter().flat_map(|kernel| kernel.functions.iter().copied()).collect();
        let bindings = if self.0.options.descriptors { Bindings::Descriptors } else { Bindings::Addresses };
        let options = kc_spirv::Options { bindings, ..Default::default() };
        let shader = stages.spirv(&functions, target, options).map_err(|error| self.error(error))?;
        Ok(Spirv { stages, kernels, shader })
    }
}

impl Spirv {
    /// The module.
    pub fn words(&self) -> &[u32] {
        &self.shader.words
    }

    /// The module, as a `.spv` file holds it.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.words())
    }

    /// The [reflection](Spirv::reflection), as a `.json` file holds it.
    pub fn reflection_json(&self) -> String {
        serde_json::to_string_pretty(&self.reflection()).expect("every key is a string") + "\n"
    }

    /// The module as text.
    pub fn disassembly(&self) -> String {
        self.stages
            .program
            .timed("disassemble", || kc_spirv::disassemble(self.words()))
            .expect("kc's own module is well formed")
    }

    /// Each kernel's control flow as a tree of regions.
    pub fn regions(&self) -> String {
        let functions = self
            .kernels
            .iter()
            .flat_map(|kernel| &kernel.functions)
            .map(|&id| &self.stages.module.functions[id]);
        functions.map(|func| format!("{}:\n{}", func.name, kc_spirv::regions(func))).collect()
    }

    /// How to call each entry point.
    pub fn reflection(&self) -> Reflection {
        let mut interfaces = self.shader.kernels.iter().cloned();
        let mut described = Vec::new();
        for GpuKernel { functions, group_size, plan, half_arrays, .. } in &self.kernels {
            // The kernel that finishes a reduction has the same volume, along one axis.
            let shapes = [(*group_size, plan.clone()), ([group_size.iter().product(), 1, 1], None)];
            for ((&id, (group_size, nest)), interface) in functions.iter().zip(shapes).zip(&mut interfaces) {
                let mut kernel = kc_spirv::reflect(&self.stages.module.functions[id], interface, group_size);
                for &index in half_arrays.iter().filter(|_| id == functions[0]) {
                    let hidden = nest.as_ref().map_or(0, NestPlan::hidden_parameters);
                    kernel.parameters[hidden + index as usize].holds_halves = true;
                }
                described.push(KernelReflection { nest, ..kernel });
            }
        }
        kc_spirv::reflect_module(&self.stages.module, described)
    }
}
