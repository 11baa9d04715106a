//! The dispatch in plain Vulkan: record, submit, and wait for a fence. Nothing is ever freed.

use anyhow::{Context, Result, bail};
use ash::vk;
use kc_interface::{KernelInterface, Location, Role};

use crate::{Calls, LENGTH};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

pub fn calls(spirv: &kc::Spirv, device_name: &str) -> Result<Calls> {
    let interface = spirv.reflection().kernels.remove(0).interface;
    let block = block(&interface)?;
    // SAFETY: each object is made before its use and never destroyed, and the kernel stays within its arrays.
    unsafe {
        let (device, memory_types) = open(device_name)?;
        let (pipeline, layout, set) = pipeline(&device, spirv.words(), block.len() as u32)?;
        for binding in 0..2 {
            let buffer = [vk::DescriptorBufferInfo::default()
                .buffer(array(&device, memory_types)?)
                .range(vk::WHOLE_SIZE)];
            let write =
                vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding).buffer_info(&buffer);
            device.update_descriptor_sets(&[write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER)], &[]);
        }
        let pool = device.create_command_pool(&Default::default(), None)?;
        let wanted = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&wanted)?[0];
        let (queue, fence) = (device.get_device_queue(0, 0), device.create_fence(&Default::default(), None)?);
        Ok(Box::new(move |count| {
            let once =
                vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            device.begin_command_buffer(commands, &once)?;
            device.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            device.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &[set], &[]);
            let (writes, stage) = (vk::AccessFlags::SHADER_WRITE, vk::PipelineStageFlags::COMPUTE_SHADER);
            let barrier = vk::MemoryBarrier::default()
                .src_access_mask(writes)
                .dst_access_mask(writes | vk::AccessFlags::SHADER_READ);
            for _ in 0..count {
                device.cmd_push_constants(commands, layout, STAGE, 0, &block);
                device.cmd_dispatch(commands, 1, 1, 1);
                device.cmd_pipeline_barrier(commands, stage, stage, Default::default(), &[barrier], &[], &[]);
            }
            device.end_command_buffer(commands)?;
            device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[commands])], fence)?;
            device.wait_for_fences(&[fence], true, u64::MAX)?;
            device.reset_fences(&[fence])?;
            Ok(device.reset_command_pool(pool, Default::default())?)
        }))
    }
}

/// The length, and zero for all else.
fn block(interface: &KernelInterface) -> Result<Vec<u8>> {
    let length = interface.arguments.iter().find(|argument| argument.role == Role::Scalar(0));
    let Some(Location::Block { offset, .. }) = length.map(|argument| argument.location) else {
        bail!("the kernel takes no length")
    };
    let mut block = vec![0; interface.block_bytes as usize];
    block[offset as usize..][..4].copy_from_slice(&LENGTH.to_le_bytes());
    Ok(block)
}

/// The device with this name, and the set of its memory types that are its own.
fn open(name: &str) -> Result<(ash::Device, u32)> {
    // SAFETY: the library is never unloaded, and the first queue family of a GPU can compute.
    unsafe {
        let entry = Box::leak(Box::new(ash::Entry::load()?));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let instance =
            entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let is_named = |&it: &_| {
            instance
                .get_physical_device_properties(it)
                .device_name_as_c_str()
                .is_ok_and(|it| it.to_bytes() == name.as_bytes())
        };
        let physical = instance
            .enumerate_physical_devices()?
            .into_iter()
            .find(is_named)
            .context("the device is gone")?;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let features = vk::PhysicalDeviceFeatures::default().shader_int64(true);
        let wanted = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_features(&features);
        let types = instance.get_physical_device_memory_properties(physical).memory_types;
        let is_own = |it: &vk::MemoryType| {
            u32::from(it.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL))
        };
        Ok((
            instance.create_device(physical, &wanted, None)?,
            types.iter().rfold(0, |set, it| set << 1 | is_own(it)),
        ))
    }
}

/// Its contents are undefined, and do not matter.
fn array(device: &ash::Device, memory_types: u32) -> Result<vk::Buffer> {
    let wanted = vk::BufferCreateInfo::default()
        .size(4 * u64::from(LENGTH))
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    // SAFETY: the memory meets the buffer's requirements.
    unsafe {
        let buffer = device.create_buffer(&wanted, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let index = (needs.memory_type_bits & memory_types).trailing_zeros();
        let wanted = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        device.bind_buffer_memory(buffer, device.allocate_memory(&wanted, None)?, 0)?;
        Ok(buffer)
    }
}

/// # Safety
///
/// The module must be valid, with an entry point `saxpy` that takes two buffers and this block.
unsafe fn pipeline(
    device: &ash::Device,
    spirv: &[u32],
    block_bytes: u32,
) -> Result<(vk::Pipeline, vk::PipelineLayout, vk::DescriptorSet)> {
    let ty = vk::DescriptorType::STORAGE_BUFFER;
    let bindings = [0, 1].map(|binding| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(ty)
            .descriptor_count(1)
            .stage_flags(STAGE)
    });
    let ranges = [vk::PushConstantRange::default().stage_flags(STAGE).size(block_bytes)];
    let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 2 }];
    // SAFETY: the caller's promise.
    unsafe {
        let sets = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let wanted = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
        let layout = device.create_pipeline_layout(&wanted, None)?;
        let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(c"saxpy");
        let wanted = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let made = device
            .create_compute_pipelines(vk::PipelineCache::null(), &wanted, None)
            .map_err(|(_, error)| error)?;
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
            None,
        )?;
        let wanted = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&sets);
        Ok((made[0], layout, device.allocate_descriptor_sets(&wanted)?[0]))
    }
}
