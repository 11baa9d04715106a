//! An open `VkDevice` and its allocator, shared by everything that was made from it.

use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ash::vk;
use gpu_allocator::AllocationSizes;
use gpu_allocator::vulkan::{Allocator, AllocatorCreateDesc};
use kc_interface::Features;

use super::abilities::{Adapter, Offered};
use super::instance::{Instance, has_extension};
use super::{DeviceInfo, Error, Restrictions};

/// Blocks of memory start small, since the driver clears or pins each, and double up to the largest.
const FIRST_BLOCK_BYTES: u64 = 16 << 20;
const LARGEST_BLOCK_BYTES: u64 = 256 << 20;

/// The extensions that are enabled wherever they are offered.
const EXTENSIONS: [&std::ffi::CStr; 4] = [
    vk::EXT_SUBGROUP_SIZE_CONTROL_NAME,
    vk::EXT_SHADER_ATOMIC_FLOAT_NAME,
    vk::KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_NAME,
    vk::KHR_PORTABILITY_SUBSET_NAME,
];

pub(super) struct Context {
    pub device: ash::Device,
    /// The device as this context presents it, with the restrictions applied.
    pub info: DeviceInfo,
    pub restrictions: Restrictions,
    pub queue_family: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub max_allocation: u64,
    pub timestamp_bits: u32,
    pub can_choose_subgroup_size: bool,
    pub unified_memory_types: u32,
    /// The total size of the live buffers that hold the caller's data.
    pub data_bytes: AtomicU64,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    _instance: Instance,
}

impl Context {
    pub fn new(instance: Instance, adapter: Adapter, restrictions: Restrictions) -> Result<Context, Error> {
        let device = create_device(&instance.raw, &adapter)?;
        let info = adapter.info;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: device.clone(),
            physical_device: adapter.handle,
            debug_settings: Default::default(),
            buffer_device_address: info.target.features.contains(Features::DEVICE_ADDRESSES),
            allocation_sizes: AllocationSizes::new(FIRST_BLOCK_BYTES, FIRST_BLOCK_BYTES)
                .with_max_device_memblock_size(LARGEST_BLOCK_BYTES),
        })
        .expect("the allocator refuses only a null physical device");
        Ok(Context {
            device,
            info,
            restrictions,
            queue_family: adapter.queue_family,
            limits: adapter.limits,
            max_allocation: adapter.max_allocation,
            timestamp_bits: adapter.timestamp_bits,
            can_choose_subgroup_size: adapter.can_choose_subgroup_size,
            unified_memory_types: if restrictions.staging_bytes.is_some() {
                0
            } else {
                adapter.unified_memory_types
            },
            data_bytes: AtomicU64::new(0),
            allocator: ManuallyDrop::new(Mutex::new(allocator)),
            _instance: instance,
        })
    }

    pub fn allocator(&self) -> MutexGuard<'_, Allocator> {
        self.allocator.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Context {
    /// The time from one reading of the device's clock to a later one.
    pub fn time_between(&self, first: u64, second: u64) -> std::time::Duration {
        let ticks = second.wrapping_sub(first) & (u64::MAX >> (64 - self.timestamp_bits));
        std::time::Duration::from_nanos((ticks as f64 * f64::from(self.limits.timestamp_period)) as u64)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object of the device holds the context, so none is left, and the queue waited for
        // its work when it was dropped. The allocator is not used again.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.device.destroy_device(None);
        }
    }
}

/// Opens the device with each feature that a kernel might need. Robust access is left off: it costs
/// time, and kernels carry their own checks.
fn create_device(instance: &ash::Instance, adapter: &Adapter) -> Result<ash::Device, Error> {
    let Offered { core, v11, v12, atomic_float, size_control, reconvergence, extensions: offered } =
        &adapter.offered;
    let core = vk::PhysicalDeviceFeatures {
        shader_float64: core.shader_float64,
        shader_int16: core.shader_int16,
        shader_int64: core.shader_int64,
        ..Default::default()
    };
    let mut v11 = vk::PhysicalDeviceVulkan11Features {
        storage_buffer16_bit_access: v11.storage_buffer16_bit_access,
        ..Default::default()
    };
    let mut v12 = vk::PhysicalDeviceVulkan12Features {
        storage_buffer8_bit_access: v12.storage_buffer8_bit_access,
        shader_buffer_int64_atomics: v12.shader_buffer_int64_atomics,
        shader_shared_int64_atomics: v12.shader_shared_int64_atomics,
        shader_float16: v12.shader_float16,
        shader_int8: v12.shader_int8,
        scalar_block_layout: v12.scalar_block_layout,
        shader_subgroup_extended_types: v12.shader_subgroup_extended_types,
        buffer_device_address: v12.buffer_device_address,
        // With the model on and its device scope off, no module at all could use that scope.
        vulkan_memory_model: v12.vulkan_memory_model_device_scope,
        vulkan_memory_model_device_scope: v12.vulkan_memory_model_device_scope,
        ..Default::default()
    };
    let p_next = std::ptr::null_mut();
    let mut atomic_float = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT { p_next, ..*atomic_float };
    let mut size_control = vk::PhysicalDeviceSubgroupSizeControlFeatures { p_next, ..*size_control };
    let mut reconvergence =
        vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR { p_next, ..*reconvergence };

    let extensions: Vec<_> = EXTENSIONS
        .into_iter()
        .filter(|name| has_extension(offered, name))
        .map(|name| name.as_ptr())
        .collect();
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(adapter.queue_family)
        .queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&core)
        .push_next(&mut v11)
        .push_next(&mut v12);
    if has_extension(offered, vk::EXT_SHADER_ATOMIC_FLOAT_NAME) {
        info = info.push_next(&mut atomic_float);
    }
    if has_extension(offered, vk::EXT_SUBGROUP_SIZE_CONTROL_NAME) {
        info = info.push_next(&mut size_control);
    }
    if has_extension(offered, vk::KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_NAME) {
        info = info.push_next(&mut reconvergence);
    }
    // SAFETY: only offered features and extensions are asked for, and all of `info` outlives the call.
    unsafe { instance.create_device(adapter.handle, &info, None) }.map_err(Error::from_call("vkCreateDevice"))
}
