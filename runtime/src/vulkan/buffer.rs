//! Memory on the device, and how a launch refers to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, MemoryLocation};
use kc_interface::Features;

use super::Error;
use super::context::Context;

/// Buffers start on this boundary, so that neighbouring invocations share memory transactions.
const ALIGNMENT: u64 = 256;

/// Sizes are rounded up to this, since a kernel may reach the last byte through a wider word.
const PADDING: u64 = 16;

/// What a buffer is for, which decides where it lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The caller's data: the device's fastest memory, mapped if the host finds that fast too.
    Data,
    /// The same memory, for the runtime's own records.
    Records,
    /// Mapped, and cached by the host.
    Staging,
    /// Mapped, written by the host and read by kernels.
    Arguments,
}

/// Bytes on a device. Clones share them, and queued work keeps them alive.
#[derive(Clone)]
pub struct Buffer(pub(super) Arc<Storage>);

pub(super) struct Storage {
    pub context: Arc<Context>,
    pub raw: vk::Buffer,
    /// 0 on a device without buffer addresses.
    pub address: u64,
    size: u64,
    /// What this buffer adds to [`Context::data_bytes`].
    counted_bytes: u64,
    allocation: Allocation,
    pub last_use: LastUse,
}

/// When the queue last touched a buffer. Only the queue's owner changes these; they are atomic so that
/// buffers can be shared between threads.
#[derive(Default)]
pub(super) struct LastUse {
    pub batch: AtomicU64,
    pub access_epoch: AtomicU64,
    pub write_epoch: AtomicU64,
}

/// A pointer into a buffer, as a kernel's argument.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    /// The buffer.
    pub buffer: &'a Buffer,
    /// The pointer's distance from the start of the buffer.
    pub offset: i64,
    /// The offsets from the pointer to the start and the end of its object, for the kernel's checks.
    pub extent: [i64; 2],
    /// Whether the kernel may write through it.
    pub written: bool,
}

impl Buffer {
    pub(super) fn new(context: &Arc<Context>, size: u64, purpose: Purpose) -> Result<Buffer, Error> {
        Error::check_limit("bytes in one buffer", size, context.max_allocation.saturating_sub(PADDING))?;
        let counted_bytes = if purpose == Purpose::Data { size } else { 0 };
        let total = context.data_bytes.load(Relaxed).saturating_add(counted_bytes);
        if context.restrictions.memory_bytes.is_some_and(|limit| total > limit) {
            return Err(Error::OutOfMemory(size));
        }

        let addressable = context.info.target.features.contains(Features::DEVICE_ADDRESSES);
        let mut usage = vk::BufferUsageFlags::STORAGE_BUFFER
            | vk::BufferUsageFlags::TRANSFER_SRC
            | vk::BufferUsageFlags::TRANSFER_DST;
        if addressable {
            usage |= vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        }
        let info = vk::BufferCreateInfo::default().size(padded(size)).usage(usage);
        let device = &context.device;
        // SAFETY: the size is not zero, and the usage needs only enabled features.
        let raw = unsafe { device.create_buffer(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => Error::OutOfMemory(size),
            _ => Error::from_call("vkCreateBuffer")(result),
        })?;
        context.data_bytes.fetch_add(counted_bytes, Relaxed);
        // From here on, dropping `storage` undoes whatever has been done.
        let mut storage = Storage {
            context: context.clone(),
            raw,
            address: 0,
            size,
            counted_bytes,
            allocation: Allocation::default(),
            last_use: LastUse::default(),
        };
        storage.allocate(purpose)?;
        if addressable {
            let info = vk::BufferDeviceAddressInfo::default().buffer(raw);
            // SAFETY: the buffer is bound, and was made to have an address.
            storage.address = unsafe { device.get_buffer_device_address(&info) };
        }
        Ok(Buffer(Arc::new(storage)))
    }

    /// The size that was asked for, in bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// Where kernels see it; 0 on a device without buffer addresses.
    pub fn address(&self) -> u64 {
        self.0.address
    }

    /// Where the host sees it, if it does. The memory is coherent.
    pub fn host_address(&self) -> Option<*mut u8> {
        self.0.allocation.mapped_ptr().map(|pointer| pointer.as_ptr().cast())
    }

    /// The whole buffer, for a kernel that only reads it.
    pub fn reading(&self) -> Memory<'_> {
        Memory { buffer: self, offset: 0, extent: [0, self.size() as i64], written: false }
    }

    /// The whole buffer, for a kernel that may write it.
    pub fn writing(&self) -> Memory<'_> {
        Memory { written: true, ..self.reading() }
    }

    pub(super) fn padded_size(&self) -> u64 {
        padded(self.size())
    }

    /// Where the host sees the bytes, if the device's memory is to be used in place.
    pub(super) fn unified(&self) -> Option<*mut u8> {
        self.host_address().filter(|_| self.0.context.unified_memory_types != 0)
    }

    /// Where the host sees the bytes of a staging or argument buffer. The memory is coherent.
    pub(super) fn mapped(&self) -> *mut u8 {
        self.host_address().expect("host-visible memory is always mapped")
    }
}

fn padded(size: u64) -> u64 {
    size.max(1).next_multiple_of(PADDING)
}

impl Storage {
    fn allocate(&mut self, purpose: Purpose) -> Result<(), Error> {
        let context = &self.context;
        // SAFETY: the buffer belongs to this device.
        let mut requirements = unsafe { context.device.get_buffer_memory_requirements(self.raw) };
        requirements.alignment = requirements.alignment.max(ALIGNMENT);
        let unified_types = requirements.memory_type_bits & context.unified_memory_types;
        let location = match purpose {
            Purpose::Data | Purpose::Records if unified_types != 0 => {
                requirements.memory_type_bits = unified_types;
                MemoryLocation::GpuToCpu
            }
            Purpose::Data | Purpose::Records => MemoryLocation::GpuOnly,
            Purpose::Staging => MemoryLocation::GpuToCpu,
            Purpose::Arguments => MemoryLocation::CpuToGpu,
        };
        let request = AllocationCreateDesc {
            name: "",
            requirements,
            location,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        self.allocation = context.allocator().allocate(&request).map_err(|error| match error {
            AllocationError::FailedToMap(_) => {
                Error::from_call("vkMapMemory")(vk::Result::ERROR_MEMORY_MAP_FAILED)
            }
            _ => Error::OutOfMemory(self.size),
        })?;
        // SAFETY: the allocation meets the buffer's requirements, and is freed only with it.
        unsafe {
            context.device.bind_buffer_memory(self.raw, self.allocation.memory(), self.allocation.offset())
        }
        .map_err(Error::from_call("vkBindBufferMemory"))
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // SAFETY: a batch holds every buffer that it uses until it has finished.
        unsafe { self.context.device.destroy_buffer(self.raw, None) };
        self.context.data_bytes.fetch_sub(self.counted_bytes, Relaxed);
        let freed = self.context.allocator().free(std::mem::take(&mut self.allocation));
        debug_assert!(freed.is_ok(), "the allocation came from this allocator");
    }
}
