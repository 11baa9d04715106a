//! Opening a device, and the calls that are neither transfers nor launches.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kc_interface::{Features, KernelInterface, Role};

use super::abilities::{Adapter, adapters};
use super::buffer::Purpose;
use super::context::Context;
use super::instance::Instance;
use super::print::PrintLog;
use super::queue::Queue;
use super::{Buffer, DeviceInfo, DeviceKind, Error, Kernel};

/// Which device to open, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceOptions {
    /// An index into [`devices`](super::devices). The default is the best one.
    pub index: Option<usize>,
    /// This process's number among those of its job on this machine. Without an index, they take the devices
    /// of the best kind in turn.
    pub local_rank: usize,
    /// Refuse a driver that runs on the CPU.
    pub hardware_only: bool,
    /// Accept a [compile-only](DeviceKind::CompileOnly) device, on which [`Kernel::prepare`] works.
    pub compile_only: bool,
    /// Ways to make the device seem a lesser one.
    pub restrictions: Restrictions,
}

/// Makes a device seem a different or a lesser one, to test the paths that such a device would take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Restrictions {
    /// The kind of device that it seems to be. Its kernels are still tuned for what it really is.
    pub kind: Option<DeviceKind>,
    /// Features that it seems to lack.
    pub hidden_features: Features,
    /// The most workgroups along an axis of one dispatch.
    pub group_count: Option<u32>,
    /// The most operations in one dispatch.
    pub dispatch_work: Option<u64>,
    /// Stage every transfer in chunks of this size, as if the host could not see the device's memory.
    pub staging_bytes: Option<u64>,
    /// The most bytes that all its buffers together may hold.
    pub memory_bytes: Option<u64>,
    /// The device is lost after this many submissions.
    pub submissions: Option<u64>,
}

impl Restrictions {
    /// Sets one field from text, such as `staging-bytes:4096` or `hide:float64`.
    pub fn set(&mut self, setting: &str) -> Result<(), String> {
        let (key, value) = setting.split_once(':').unwrap_or((setting, ""));
        let number = || value.parse::<u64>().map(Some).map_err(|error| format!("`{value}`: {error}"));
        match key {
            "hide" => {
                let feature = Features::from_name(&value.to_uppercase());
                self.hidden_features |= feature.ok_or_else(|| format!("there is no feature `{value}`"))?;
            }
            "discrete" => self.kind = Some(DeviceKind::Discrete),
            "group-count" => self.group_count = number()?.and_then(|count| count.try_into().ok()),
            "dispatch-work" => self.dispatch_work = number()?,
            "staging-bytes" => self.staging_bytes = number()?,
            "memory-bytes" => self.memory_bytes = number()?,
            "submissions" => self.submissions = number()?,
            _ => {
                return Err("expected hide:FEATURE, discrete, group-count:N, dispatch-work:N, \
                            staging-bytes:N, memory-bytes:N or submissions:N"
                    .into());
            }
        }
        Ok(())
    }

    fn apply(&self, info: &mut DeviceInfo) {
        info.kind = self.kind.unwrap_or(info.kind);
        let target = &mut info.target;
        target.features -= self.hidden_features;
        if !target.features.contains(Features::SUBGROUP_EXCHANGE) {
            target.subgroup_size = None;
        }
        let most = self.group_count.unwrap_or(u32::MAX).max(1);
        target.limits.group_count = target.limits.group_count.map(|count| count.min(most));
    }
}

/// What a device has been asked to do since it was opened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Dispatches. A launch that is split makes several.
    pub dispatches: u64,
    /// Barriers between conflicting commands.
    pub barriers: u64,
    /// Batches sent to the device.
    pub submissions: u64,
}

/// An open Vulkan device, with one queue of work. Dropping it drops the work that has not yet started.
pub struct Device {
    pub(super) context: Arc<Context>,
    pub(super) queue: Queue,
    pub(super) print_log: Option<PrintLog>,
    pub(super) dispatches: u64,
    pub(super) timing: bool,
}

impl Device {
    /// Loads Vulkan and opens a device.
    pub fn open(options: &DeviceOptions) -> Result<Device, Error> {
        let instance = Instance::new()?;
        let adapters = adapters(&instance)?;
        let grade = |adapter: &Adapter| (adapter.info.kind, adapter.info.unusable);
        let best = adapters.iter().take_while(|it| grade(it) == grade(&adapters[0])).count();
        let (index, count) = (options.index.unwrap_or(options.local_rank % best), adapters.len());
        let mut adapter = adapters.into_iter().nth(index).ok_or(Error::NoSuchDevice { index, count })?;
        options.restrictions.apply(&mut adapter.info);
        let info = &adapter.info;
        if let Some(reason) = info.unusable
            && !(options.compile_only && info.kind == DeviceKind::CompileOnly)
        {
            return Err(Error::Unusable { name: info.name.clone(), reason });
        }
        if options.hardware_only && info.kind == DeviceKind::Software {
            return Err(Error::NoHardware);
        }
        let context = Arc::new(Context::new(instance, adapter, options.restrictions)?);
        Ok(Device { queue: Queue::new(&context), context, print_log: None, dispatches: 0, timing: false })
    }

    /// What the device is, and what it can do.
    pub fn info(&self) -> &DeviceInfo {
        &self.context.info
    }

    /// The size of the largest buffer that can be bound to a descriptor.
    pub fn descriptor_range(&self) -> u64 {
        self.context.limits.max_storage_buffer_range.into()
    }

    /// Allocates a buffer, whose contents are undefined.
    pub fn buffer(&self, bytes: u64) -> Result<Buffer, Error> {
        Buffer::new(&self.context, bytes, Purpose::Data)
    }

    /// Loads the entry point of `spirv` that `interface` describes.
    ///
    /// # Safety
    ///
    /// The module must be valid for Vulkan 1.2, and be as described. Drivers do not check.
    pub unsafe fn kernel(&mut self, spirv: &[u32], interface: &KernelInterface) -> Result<Kernel, Error> {
        let mut constants = None;
        // A compile-only device has no memory, and will never launch the kernel.
        let runs = self.info().kind != DeviceKind::CompileOnly;
        for argument in interface.arguments.iter().filter(|_| runs) {
            if let Role::Constants(bytes) = &argument.role {
                let buffer =
                    constants.insert(Buffer::new(&self.context, bytes.len() as u64, Purpose::Records)?);
                self.upload_now(buffer, bytes)?;
            } else if argument.role == Role::Print {
                self.open_print_log()?;
            }
        }
        // SAFETY: the caller's promise is the same.
        unsafe { Kernel::new(&self.context, spirv, interface, constants) }
    }

    /// Finishes all queued work, and reports the first check that failed in it.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.queue.wait()
    }

    /// Starts or stops measuring each launch on the device, if it has a clock. This slows short launches.
    pub fn set_timing(&mut self, timing: bool) {
        self.timing = timing && self.context.timestamp_bits > 0;
    }

    /// The total time of the timed launches that have finished since the last call, by their tags.
    pub fn take_times(&mut self) -> BTreeMap<u32, Duration> {
        std::mem::take(&mut self.queue.times)
    }

    /// What the device has been asked to do.
    pub fn counters(&self) -> Counters {
        Counters {
            dispatches: self.dispatches,
            barriers: self.queue.barriers,
            submissions: self.queue.submissions,
        }
    }

    /// Refuses a buffer or kernel that another device made.
    pub(super) fn check_owner(&self, owner: &Arc<Context>) -> Result<(), Error> {
        if Arc::ptr_eq(&self.context, owner) {
            Ok(())
        } else {
            Err(Error::Misuse("a buffer or kernel belongs to another device".to_owned()))
        }
    }
}
