//! Finds the machine's devices, and describes what each can do.

use std::ffi::CStr;
use std::fmt;

use ash::vk;
use kc_interface::{DeviceClass, Features, Limits, Target};

use super::Error;
use super::instance::{Instance, has_extension};

/// The subgroup size that is chosen where the device offers a choice: a CUDA warp.
const PREFERRED_SUBGROUP_SIZE: u32 = 32;

/// The first Mesa release whose lavapipe is known to run loops to their end.
const FIRST_MESA_WITH_LONG_LOOPS: u32 = 26;

/// What sort of thing a device is, from most to least preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU behind a hypervisor, or of no stated kind.
    Virtual,
    /// A driver that runs on the CPU.
    Software,
    /// A driver that builds pipelines for hardware that is not there. It never runs anything.
    CompileOnly,
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            DeviceKind::Discrete => "discrete GPU",
            DeviceKind::Integrated => "integrated GPU",
            DeviceKind::Virtual => "virtual GPU",
            DeviceKind::Software => "software driver",
            DeviceKind::CompileOnly => "compile-only driver",
        })
    }
}

/// A Vulkan device, and what it can do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    /// Its place in the list that [`devices`] returns.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// The driver's name and version.
    pub driver: String,
    /// The major and minor Vulkan version.
    pub api_version: [u32; 2],
    /// What sort of device it is.
    pub kind: DeviceKind,
    /// The size of its largest memory heap.
    pub memory_bytes: u64,
    /// What the compiler needs to know of it.
    pub target: Target,
    /// Why it cannot run kernels, if it cannot.
    pub unusable: Option<&'static str>,
}

/// Lists the machine's Vulkan devices, best first. There is at least one, or an error says why not.
pub fn devices() -> Result<Vec<DeviceInfo>, Error> {
    Ok(adapters(&Instance::new()?)?.into_iter().map(|adapter| adapter.info).collect())
}

/// A physical device, with all that is needed to open it.
pub(super) struct Adapter {
    pub info: DeviceInfo,
    pub handle: vk::PhysicalDevice,
    pub queue_family: u32,
    pub offered: Offered,
    pub limits: vk::PhysicalDeviceLimits,
    pub max_allocation: u64,
    /// The meaningful bits of a timestamp; 0 if the queue has none.
    pub timestamp_bits: u32,
    /// Whether a pipeline may name its subgroup size.
    pub can_choose_subgroup_size: bool,
    /// The memory types that are fast for both the device and the host, as a bit set.
    pub unified_memory_types: u32,
}

/// The features that a device offers, as Vulkan reports them.
#[derive(Default)]
pub(super) struct Offered {
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub size_control: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    pub reconvergence: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
    pub extensions: Vec<vk::ExtensionProperties>,
}

#[derive(Default)]
struct Properties {
    core: vk::PhysicalDeviceProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    size_control: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
}

/// Every device of the instance, best first.
pub(super) fn adapters(instance: &Instance) -> Result<Vec<Adapter>, Error> {
    // SAFETY: the instance is alive.
    let handles = match unsafe { instance.raw.enumerate_physical_devices() } {
        Ok(handles) if !handles.is_empty() => handles,
        // The loader says this when every driver has found no hardware.
        Ok(_) | Err(vk::Result::ERROR_INITIALIZATION_FAILED) => return Err(Error::NoDriver),
        Err(result) => return Err(Error::from_call("vkEnumeratePhysicalDevices")(result)),
    };
    let mut adapters: Vec<_> = handles.into_iter().map(|handle| describe(&instance.raw, handle)).collect();
    adapters.sort_by_key(|adapter| (adapter.info.unusable.is_some(), adapter.info.kind));
    for (index, adapter) in adapters.iter_mut().enumerate() {
        adapter.info.index = index;
    }
    Ok(adapters)
}

fn describe(instance: &ash::Instance, handle: vk::PhysicalDevice) -> Adapter {
    let (properties, offered) = query(instance, handle);
    // SAFETY: `handle` came from this instance.
    let (memory, families) = unsafe {
        (
            instance.get_physical_device_memory_properties(handle),
            instance.get_physical_device_queue_family_properties(handle),
        )
    };
    let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let name = text(properties.core.device_name_as_c_str().ok());
    let kind = properties.kind(&name);
    let version = properties.core.api_version;
    let unusable = if version < vk::API_VERSION_1_2 {
        Some("its driver is older than Vulkan 1.2")
    } else if family.is_none() {
        Some("it has no compute queue")
    } else if kind == DeviceKind::CompileOnly {
        Some("it compiles for hardware that is not present")
    } else {
        None
    };
    let driver = [properties.v12.driver_name_as_c_str(), properties.v12.driver_info_as_c_str()];
    Adapter {
        info: DeviceInfo {
            index: 0,
            name,
            driver: driver.map(|part| text(part.ok())).join(" ").trim().to_owned(),
            api_version: [vk::api_version_major(version), vk::api_version_minor(version)],
            kind,
            memory_bytes: memory.memory_heaps_as_slice().iter().filter_map(local_size).max().unwrap_or(0),
            target: properties.target(&offered, kind),
            unusable,
        },
        handle,
        queue_family: family.unwrap_or(0) as u32,
        limits: properties.core.limits,
        max_allocation: properties.v11.max_memory_allocation_size,
        timestamp_bits: family.map_or(0, |family| families[family].timestamp_valid_bits),
        can_choose_subgroup_size: properties.can_choose_subgroup_size(&offered),
        unified_memory_types: if kind == DeviceKind::Discrete { 0 } else { unified_types(&memory) },
        offered,
    }
}

fn text(string: Option<&CStr>) -> String {
    string.unwrap_or_default().to_string_lossy().into_owned()
}

fn local_size(heap: &vk::MemoryHeap) -> Option<u64> {
    heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL).then_some(heap.size)
}

fn unified_types(memory: &vk::PhysicalDeviceMemoryProperties) -> u32 {
    use vk::MemoryPropertyFlags as Flags;
    let unified = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    let types = memory.memory_types_as_slice().iter().enumerate();
    types.map(|(index, memory)| u32::from(memory.property_flags.contains(unified)) << index).sum()
}

/// Asks only for the structures that the device knows. The rest stay zeroed.
fn query(instance: &ash::Instance, handle: vk::PhysicalDevice) -> (Properties, Offered) {
    // SAFETY: `handle` came from this instance.
    let (core, extensions) = unsafe {
        (
            instance.get_physical_device_properties(handle),
            instance.enumerate_device_extension_properties(handle),
        )
    };
    let mut properties = Properties { core, ..Properties::default() };
    let mut offered = Offered { extensions: extensions.unwrap_or_default(), ..Offered::default() };
    if core.api_version < vk::API_VERSION_1_2 {
        return (properties, offered);
    }
    let mut all_properties = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut properties.v11)
        .push_next(&mut properties.v12);
    let mut features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut offered.v11).push_next(&mut offered.v12);
    if has_extension(&offered.extensions, vk::EXT_SUBGROUP_SIZE_CONTROL_NAME) {
        all_properties = all_properties.push_next(&mut properties.size_control);
        features = features.push_next(&mut offered.size_control);
    }
    if has_extension(&offered.extensions, vk::EXT_SHADER_ATOMIC_FLOAT_NAME) {
        features = features.push_next(&mut offered.atomic_float);
    }
    if has_extension(&offered.extensions, vk::KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_NAME) {
        features = features.push_next(&mut offered.reconvergence);
    }
    // SAFETY: both chains hold only structures of Vulkan 1.2 and of extensions that the device has.
    unsafe {
        instance.get_physical_device_properties2(handle, &mut all_properties);
        instance.get_physical_device_features2(handle, &mut features);
    }
    offered.core = features.features;
    (properties, offered)
}

impl Properties {
    fn kind(&self, name: &str) -> DeviceKind {
        // Releases of RADV name the null device differently, but all make it for this variable.
        let null_device = self.v12.driver_id == vk::DriverId::MESA_RADV
            && (name.starts_with("Null hardware") || std::env::var_os("RADV_FORCE_FAMILY").is_some());
        match self.core.device_type {
            _ if null_device => DeviceKind::CompileOnly,
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
            vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
            vk::PhysicalDeviceType::CPU => DeviceKind::Software,
            _ => DeviceKind::Virtual,
        }
    }

    fn target(&self, offered: &Offered, kind: DeviceKind) -> Target {
        let limits = &self.core.limits;
        Target {
            class: if kind == DeviceKind::Software { DeviceClass::SoftwareVulkan } else { DeviceClass::Gpu },
            features: self.features(offered),
            limits: Limits {
                push_constant_bytes: limits.max_push_constants_size,
                shared_bytes: limits.max_compute_shared_memory_size,
                group_invocations: limits.max_compute_work_group_invocations,
                group_size: limits.max_compute_work_group_size,
                group_count: limits.max_compute_work_group_count,
            },
            subgroup_size: self.full_subgroup_size(offered),
            cuts_loops: self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE
                && vk::api_version_major(self.core.driver_version) < FIRST_MESA_WITH_LONG_LOOPS,
        }
    }

    fn features(&self, offered: &Offered) -> Features {
        use vk::SubgroupFeatureFlags as Subgroup;
        let Offered { core, v11, v12, atomic_float, .. } = offered;
        let operations = Subgroup::BASIC
            | Subgroup::VOTE
            | Subgroup::BALLOT
            | Subgroup::SHUFFLE
            | Subgroup::SHUFFLE_RELATIVE;
        let exchanges = self.v11.subgroup_supported_operations.contains(operations)
            && self.v11.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE);
        let table = [
            (Features::FLOAT16, v12.shader_float16),
            (Features::FLOAT64, core.shader_float64),
            (Features::INT8, v12.shader_int8),
            (Features::INT16, core.shader_int16),
            (Features::INT64, core.shader_int64),
            (Features::STORAGE8, v12.storage_buffer8_bit_access),
            (Features::STORAGE16, v11.storage_buffer16_bit_access),
            (Features::DEVICE_ADDRESSES, v12.buffer_device_address),
            (Features::ATOMIC_INT64, v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics),
            (Features::ATOMIC_ADD_FLOAT32, atomic_float.shader_buffer_float32_atomic_add),
            (Features::ATOMIC_ADD_FLOAT64, atomic_float.shader_buffer_float64_atomic_add),
            (Features::SUBGROUP_EXCHANGE, exchanges.into()),
            (Features::PRESERVE_FLOAT16, self.v12.shader_signed_zero_inf_nan_preserve_float16),
            (Features::PRESERVE_FLOAT32, self.v12.shader_signed_zero_inf_nan_preserve_float32),
            (Features::PRESERVE_FLOAT64, self.v12.shader_signed_zero_inf_nan_preserve_float64),
            (Features::FUSED_FMA, (self.v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY).into()),
            (
                Features::ROUND_TO_EVEN,
                self.v12.shader_rounding_mode_rte_float16
                    & self.v12.shader_rounding_mode_rte_float32
                    & self.v12.shader_rounding_mode_rte_float64,
            ),
            (Features::SUBGROUP_RECONVERGENCE, offered.reconvergence.shader_subgroup_uniform_control_flow),
            (Features::MEMORY_MODEL, v12.vulkan_memory_model & v12.vulkan_memory_model_device_scope),
        ];
        table.into_iter().filter(|&(_, present)| present != vk::FALSE).map(|(feature, _)| feature).collect()
    }

    fn can_choose_subgroup_size(&self, offered: &Offered) -> bool {
        let control = &self.size_control;
        offered.size_control.subgroup_size_control != vk::FALSE
            && control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && control.min_subgroup_size < control.max_subgroup_size
    }

    /// The size that subgroups can be promised to have, every one of them full.
    fn full_subgroup_size(&self, offered: &Offered) -> Option<u32> {
        let control = &self.size_control;
        if offered.size_control.compute_full_subgroups == vk::FALSE {
            None
        } else if self.can_choose_subgroup_size(offered) {
            Some(PREFERRED_SUBGROUP_SIZE.clamp(control.min_subgroup_size, control.max_subgroup_size))
        } else {
            // Before SPIR-V 1.6, a pipeline that does not allow a varying size gets this one.
            Some(self.v11.subgroup_size)
        }
    }
}
