//! Loads Vulkan, and passes on what the validation layer says.

use std::ffi::{CStr, c_void};
use std::io::Write;

use ash::{ext, vk};

use super::Error;

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// The loaded library and a `VkInstance`.
pub(super) struct Instance {
    pub raw: ash::Instance,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Keeps the library loaded.
    _entry: ash::Entry,
}

impl Instance {
    pub fn new() -> Result<Instance, Error> {
        // SAFETY: the system's Vulkan loader is trusted, and stays loaded for as long as `Instance` lives.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| Error::NoLoader(error.to_string()))?;
        // SAFETY: the call has no preconditions.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }
            .map_err(Error::from_call("vkEnumerateInstanceExtensionProperties"))?;

        let application = vk::ApplicationInfo::default().engine_name(c"kc").api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        let mut extensions = Vec::new();
        // Without this the loader hides drivers such as MoltenVK.
        if has_extension(&offered, vk::KHR_PORTABILITY_ENUMERATION_NAME) {
            extensions.push(vk::KHR_PORTABILITY_ENUMERATION_NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }

        let validating = validation_requested() && validation_installed(&entry);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut validation = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let mut early_messenger = messenger_info();
        if validating {
            extensions.extend([vk::EXT_DEBUG_UTILS_NAME.as_ptr(), vk::EXT_VALIDATION_FEATURES_NAME.as_ptr()]);
            info =
                info.enabled_layer_names(&layers).push_next(&mut validation).push_next(&mut early_messenger);
        }

        let info = info.enabled_extension_names(&extensions);
        // SAFETY: everything that `info` points to outlives the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => Error::NoDriver,
            _ => Error::from_call("vkCreateInstance")(result),
        })?;
        let mut instance = Instance { raw, messenger: None, _entry: entry };
        if validating {
            let functions = ext::debug_utils::Instance::new(&instance._entry, &instance.raw);
            // SAFETY: the extension was enabled above, and the callback is a plain function.
            let messenger = unsafe { functions.create_debug_utils_messenger(&messenger_info(), None) }
                .map_err(Error::from_call("vkCreateDebugUtilsMessengerEXT"))?;
            instance.messenger = Some((functions, messenger));
        }
        Ok(instance)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device holds its instance, so none is left.
        unsafe {
            if let Some((functions, messenger)) = &self.messenger {
                functions.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

pub(super) fn has_extension(offered: &[vk::ExtensionProperties], name: &CStr) -> bool {
    offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

/// Whether either of the loader's own variables turns the validation layer on.
fn validation_requested() -> bool {
    ["VK_INSTANCE_LAYERS", "VK_LOADER_LAYERS_ENABLE"]
        .iter()
        .any(|name| std::env::var(name).is_ok_and(|layers| layers.contains("validation")))
}

fn validation_installed(entry: &ash::Entry) -> bool {
    // SAFETY: the call has no preconditions.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
    layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER))
}

/// Left to itself the layer prints to standard output, which belongs to the program.
fn messenger_info() -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
    use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
    vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::WARNING | Severity::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(print_message))
}

unsafe extern "system" fn print_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, whose message is a C string.
    if let Some(message) = unsafe { (*data).message_as_c_str() } {
        // There is nowhere to report a closed standard error.
        let _ = writeln!(std::io::stderr(), "Vulkan validation: {}", message.to_string_lossy());
    }
    vk::FALSE
}
