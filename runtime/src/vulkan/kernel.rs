//! A SPIR-V entry point, and the pipelines that specialise it.

use std::ffi::CString;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

use ash::vk;
use kc_interface::{Features, KernelInterface, Location, Role};

use super::batch::MAX_DESCRIPTORS;
use super::context::Context;
use super::split::Pace;
use super::{Buffer, Error};

const SPIRV_MAGIC: u32 = 0x0723_0203;
const SPIRV_HEADER_WORDS: usize = 5;

/// Specialisation constants 0 to 3: the workgroup size, and the bytes of dynamic shared memory.
type Specialization = [u32; 4];

/// An entry point that a device can launch. Clones share it, and queued work keeps it alive.
#[derive(Clone)]
pub struct Kernel(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    pub context: Arc<Context>,
    pub interface: KernelInterface,
    /// Null if the kernel has no descriptors.
    pub set_layout: vk::DescriptorSetLayout,
    pub descriptor_count: u32,
    pub layout: vk::PipelineLayout,
    /// Its constant tables.
    pub constants: Option<Buffer>,
    pub prints: bool,
    /// The last batch that used the kernel.
    pub last_batch: AtomicU64,
    pub pace: Pace,
    entry: CString,
    module: vk::ShaderModule,
    pipelines: Mutex<Vec<(Specialization, vk::Pipeline)>>,
}

impl Kernel {
    /// # Safety
    ///
    /// As for [`Device::kernel`](super::Device::kernel).
    pub(super) unsafe fn new(
        context: &Arc<Context>,
        spirv: &[u32],
        interface: &KernelInterface,
        constants: Option<Buffer>,
    ) -> Result<Kernel, Error> {
        if spirv.len() < SPIRV_HEADER_WORDS || spirv[0] != SPIRV_MAGIC {
            return Err(Error::Misuse("the module is not SPIR-V".to_owned()));
        }
        let bindings: Vec<_> =
            interface.arguments.iter().filter_map(|it| layout_binding(it.location)).collect();
        let push_bytes =
            if interface.block_in_buffer { 8 } else { interface.block_bytes.next_multiple_of(4) };
        check_interface(context, interface, bindings.len(), push_bytes)?;
        // From here on, dropping `loaded` destroys whatever has been made.
        let mut loaded = Loaded {
            context: context.clone(),
            interface: interface.clone(),
            set_layout: vk::DescriptorSetLayout::null(),
            descriptor_count: bindings.len() as u32,
            layout: vk::PipelineLayout::null(),
            constants,
            prints: interface.arguments.iter().any(|argument| argument.role == Role::Print),
            last_batch: AtomicU64::new(0),
            pace: Pace::default(),
            entry: CString::new(interface.name.as_str()).map_err(|error| Error::Misuse(error.to_string()))?,
            module: vk::ShaderModule::null(),
            pipelines: Mutex::default(),
        };
        let device = &context.device;
        let info = vk::ShaderModuleCreateInfo::default().code(spirv);
        // SAFETY: the caller vouches for the module.
        loaded.module = unsafe { device.create_shader_module(&info, None) }
            .map_err(Error::from_call("vkCreateShaderModule"))?;

        if !bindings.is_empty() {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the number of bindings was checked against the device's limit.
            loaded.set_layout = unsafe { device.create_descriptor_set_layout(&info, None) }
                .map_err(Error::from_call("vkCreateDescriptorSetLayout"))?;
        }
        let sets = [loaded.set_layout];
        let ranges =
            [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE).size(push_bytes)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(if bindings.is_empty() { &[] } else { &sets })
            .push_constant_ranges(if push_bytes == 0 { &[] } else { &ranges });
        // SAFETY: the range was checked against the device's limit.
        loaded.layout = unsafe { device.create_pipeline_layout(&info, None) }
            .map_err(Error::from_call("vkCreatePipelineLayout"))?;
        Ok(Kernel(Arc::new(loaded)))
    }

    /// How the kernel is called.
    pub fn interface(&self) -> &KernelInterface {
        &self.0.interface
    }

    /// Has the driver compile the kernel for these sizes now, and not at their first launch.
    pub fn prepare(&self, group_size: [u32; 3], shared_bytes: u32) -> Result<(), Error> {
        self.0.pipeline(group_size, shared_bytes).map(drop)
    }
}

fn layout_binding(location: Location) -> Option<vk::DescriptorSetLayoutBinding<'static>> {
    let Location::Binding(binding) = location else { return None };
    Some(
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE),
    )
}

fn check_interface(
    context: &Context,
    interface: &KernelInterface,
    bindings: usize,
    push_bytes: u32,
) -> Result<(), Error> {
    let target = &context.info.target;
    let missing = interface.features - target.features;
    if !missing.is_empty() {
        return Err(Error::MissingFeatures(missing));
    }
    let most_bindings = context.limits.max_per_stage_descriptor_storage_buffers.min(MAX_DESCRIPTORS);
    Error::check_limit("storage buffers", bindings as u64, most_bindings.into())?;
    Error::check_limit(
        "bytes of push constants",
        push_bytes.into(),
        target.limits.push_constant_bytes.into(),
    )?;
    let outside_block = |location| match location {
        Location::Block { offset, size } => {
            size > 8 || u64::from(offset) + u64::from(size) > interface.block_bytes.into()
        }
        Location::Binding(_) => false,
    };
    match interface.arguments.iter().find(|argument| outside_block(argument.location)) {
        Some(argument) => Err(Error::Misuse(format!("{:?} does not fit the argument block", argument.role))),
        None => Ok(()),
    }
}

impl Loaded {
    /// The pipeline for these sizes, built on first use.
    pub fn pipeline(&self, group_size: [u32; 3], shared_bytes: u32) -> Result<vk::Pipeline, Error> {
        let [x, y, z] = group_size;
        let key = [x, y, z, shared_bytes];
        let mut pipelines = self.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&(_, pipeline)) = pipelines.iter().find(|(known, _)| *known == key) {
            return Ok(pipeline);
        }
        self.check_sizes(group_size, shared_bytes)?;
        let pipeline = self.build(key)?;
        pipelines.push((key, pipeline));
        Ok(pipeline)
    }

    fn check_sizes(&self, group_size: [u32; 3], shared_bytes: u32) -> Result<(), Error> {
        let limits = &self.context.info.target.limits;
        if group_size.contains(&0) {
            return Err(Error::Misuse("a workgroup cannot be empty".to_owned()));
        }
        for (size, limit) in group_size.into_iter().zip(limits.group_size) {
            Error::check_limit("invocations along one axis of a workgroup", size.into(), limit.into())?;
        }
        let invocations = group_size.map(u64::from).iter().product();
        Error::check_limit("invocations in a workgroup", invocations, limits.group_invocations.into())?;
        let shared = u64::from(self.interface.shared_bytes) + u64::from(shared_bytes);
        Error::check_limit("bytes of shared memory", shared, limits.shared_bytes.into())
    }

    fn build(&self, constants: Specialization) -> Result<vk::Pipeline, Error> {
        let entries =
            [0, 1, 2, 3].map(|id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: 4 });
        let specialization =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&constants));
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module)
            .name(&self.entry)
            .specialization_info(&specialization);

        // Other kernels leave the subgroup size to the driver, which knows best.
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if self.interface.features.contains(Features::SUBGROUP_EXCHANGE)
            && let Some(size) = self.context.info.target.subgroup_size
            && constants[0].is_multiple_of(size)
        {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            if self.context.can_choose_subgroup_size {
                required.required_subgroup_size = size;
                stage = stage.push_next(&mut required);
            }
        }

        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        // SAFETY: the module was vouched for, and its features and these sizes were checked.
        let built =
            unsafe { self.context.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        Ok(built.map_err(|(_, result)| Error::from_call("vkCreateComputePipelines")(result))?[0])
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: a batch holds every kernel that it uses until it has finished. Null handles are ignored.
        unsafe {
            for (_, pipeline) in self.pipelines.get_mut().unwrap_or_else(PoisonError::into_inner) {
                device.destroy_pipeline(*pipeline, None);
            }
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_shader_module(self.module, None);
        }
    }
}
