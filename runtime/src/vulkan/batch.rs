//! One command buffer, with everything that its commands use until they have finished.
//!
//! A batch has room for a fixed number of dispatches, descriptors and staged bytes, which is what keeps
//! any number of launches in bounded memory. Each part is made when it is first needed, and then kept.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use kc_interface::host::Fault;

use super::buffer::Purpose;
use super::context::Context;
use super::transfer::copy_bytes;
use super::{Buffer, DeviceKind, Error, Kernel, Mark};

pub(super) const MAX_DISPATCHES: u32 = 64;
pub(super) const MAX_DESCRIPTORS: u32 = 1024;

/// The timestamp that follows the dispatches' pairs.
const MARK_QUERY: u32 = 2 * MAX_DISPATCHES;

/// Room for the argument blocks that are too large for push constants.
pub(super) const ARGUMENT_BYTES: u64 = 256 << 10;

/// Large enough to reach a bus's full speed, and small enough that filling one batch while another is
/// copied hides most of either.
const STAGING_BYTES: u64 = 8 << 20;

/// A multiple of every device's `minStorageBufferOffsetAlignment`.
pub(super) const SLOT_ALIGNMENT: u64 = 256;

/// Waking a sleeping thread takes longer than a short kernel, so a wait begins by polling.
const POLLING_TIME: Duration = Duration::from_micros(500);

pub(super) struct Batch {
    context: Arc<Context>,
    pool: vk::CommandPool,
    pub commands: vk::CommandBuffer,
    fence: vk::Fence,
    descriptors: vk::DescriptorPool,
    timestamps: vk::QueryPool,
    staging: Option<Buffer>,
    arguments: Option<Buffer>,
    faults: Option<FaultSlots>,
    pub contents: Contents,
}

/// What has been recorded since the batch began.
#[derive(Default)]
pub(super) struct Contents {
    /// Counts up from 1 in the order of recording.
    pub serial: u64,
    pub dispatches: u32,
    /// An estimate of the dispatches' operations.
    pub work: u64,
    pub bound_pipeline: vk::Pipeline,
    pub buffers: Vec<Buffer>,
    pub kernels: Vec<Kernel>,
    pub readbacks: Vec<Readback>,
    mark: Option<Mark>,
    descriptors: u32,
    staged_bytes: u64,
    argument_bytes: u64,
    /// The tag of the dispatch that owns each fault slot.
    checked: Vec<u32>,
    /// The tag of the dispatch that owns each pair of timestamps.
    timed: Vec<u32>,
}

/// Staged bytes that go to the caller's memory once the batch has finished without a fault.
pub(super) struct Readback {
    pub from: *const u8,
    pub to: *mut u8,
    pub bytes: usize,
}

// SAFETY: the pointers are used only within the download call that made them.
unsafe impl Send for Readback {}

/// A [`Fault`] for each dispatch, so that the earliest is the one reported.
///
/// They lie in device memory, because a kernel whose every invocation fails would otherwise make millions
/// of atomic operations across the bus. They stay zeroed, since a batch that faults is dropped.
struct FaultSlots {
    on_device: Buffer,
    /// Absent where the host can read the device's memory.
    copy: Option<Buffer>,
}

impl Batch {
    pub fn new(context: &Arc<Context>) -> Result<Batch, Error> {
        // Dropping the batch destroys whatever has been made.
        let mut batch = Batch {
            context: context.clone(),
            pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            fence: vk::Fence::null(),
            descriptors: vk::DescriptorPool::null(),
            timestamps: vk::QueryPool::null(),
            staging: None,
            arguments: None,
            faults: None,
            contents: Contents::default(),
        };
        let device = &context.device;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(context.queue_family);
        // SAFETY: the device has a queue of this family, and the pool is this batch's alone.
        unsafe {
            batch.pool =
                device.create_command_pool(&info, None).map_err(Error::from_call("vkCreateCommandPool"))?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(batch.pool).command_buffer_count(1);
            batch.commands = device
                .allocate_command_buffers(&info)
                .map_err(Error::from_call("vkAllocateCommandBuffers"))?[0];
            batch.fence =
                device.create_fence(&Default::default(), None).map_err(Error::from_call("vkCreateFence"))?;
        }
        Ok(batch)
    }

    /// Starts recording into a new or retired batch.
    pub fn begin(&mut self, serial: u64) -> Result<(), Error> {
        self.contents.serial = serial;
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is in its initial state.
        unsafe { self.context.device.begin_command_buffer(self.commands, &info) }
            .map_err(Error::from_call("vkBeginCommandBuffer"))
    }

    /// Whether a dispatch with these needs still fits.
    pub fn has_room(&self, descriptors: u32, argument_bytes: u64) -> bool {
        let used = &self.contents;
        used.dispatches < MAX_DISPATCHES
            && used.descriptors + descriptors <= MAX_DESCRIPTORS
            && used.argument_bytes + argument_bytes <= ARGUMENT_BYTES
    }

    /// How many more bytes can be staged.
    pub fn staging_room(&self) -> u64 {
        self.staging_bytes().saturating_sub(self.contents.staged_bytes)
    }

    fn staging_bytes(&self) -> u64 {
        self.context.restrictions.staging_bytes.unwrap_or(STAGING_BYTES).max(1)
    }

    /// Reserves staging memory, and returns its buffer and offset.
    pub fn stage(&mut self, bytes: u64) -> Result<(Buffer, u64), Error> {
        let size = self.staging_bytes();
        let buffer = get_or_make(&mut self.staging, || Buffer::new(&self.context, size, Purpose::Staging))?;
        Ok((buffer.clone(), bump(&mut self.contents.staged_bytes, bytes)))
    }

    /// Reserves memory for an argument block, and returns its buffer and offset.
    pub fn argument_block(&mut self, bytes: u64) -> Result<(Buffer, u64), Error> {
        let make = || Buffer::new(&self.context, ARGUMENT_BYTES, Purpose::Arguments);
        Ok((get_or_make(&mut self.arguments, make)?.clone(), bump(&mut self.contents.argument_bytes, bytes)))
    }

    /// Reserves a zeroed fault record for a dispatch, and returns its buffer and offset.
    pub fn fault_slot(&mut self, tag: u32) -> Result<(Buffer, u64), Error> {
        let (context, commands) = (&self.context, self.commands);
        let slots = get_or_make(&mut self.faults, || {
            let size = u64::from(MAX_DISPATCHES) * SLOT_ALIGNMENT;
            let on_device = Buffer::new(context, size, Purpose::Records)?;
            let copy = on_device.unified().is_none().then(|| Buffer::new(context, size, Purpose::Staging));
            let copy = copy.transpose()?;
            // SAFETY: the batch is recording, and owns the buffer.
            unsafe { context.device.cmd_fill_buffer(commands, on_device.0.raw, 0, vk::WHOLE_SIZE, 0) };
            record_barrier(&context.device, commands, false);
            Ok(FaultSlots { on_device, copy })
        })?;
        let offset = self.contents.checked.len() as u64 * SLOT_ALIGNMENT;
        self.contents.checked.push(tag);
        Ok((slots.on_device.clone(), offset))
    }

    /// Allocates a set of `count` storage buffers.
    pub fn descriptor_set(
        &mut self,
        layout: vk::DescriptorSetLayout,
        count: u32,
    ) -> Result<vk::DescriptorSet, Error> {
        let device = &self.context.device;
        if self.descriptors == vk::DescriptorPool::null() {
            let ty = vk::DescriptorType::STORAGE_BUFFER;
            let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: MAX_DESCRIPTORS }];
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(MAX_DISPATCHES).pool_sizes(&sizes);
            // SAFETY: `info` is complete.
            self.descriptors = unsafe { device.create_descriptor_pool(&info, None) }
                .map_err(Error::from_call("vkCreateDescriptorPool"))?;
        }
        self.contents.descriptors += count;
        let layouts = [layout];
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptors).set_layouts(&layouts);
        // SAFETY: the pool is this batch's alone, and `has_room` was asked.
        Ok(unsafe { device.allocate_descriptor_sets(&info) }
            .map_err(Error::from_call("vkAllocateDescriptorSets"))?[0])
    }

    /// Records a dispatch. If it has a tag to be timed under, it lies between two timestamps.
    ///
    /// # Safety
    ///
    /// A pipeline and all its arguments must be bound.
    pub unsafe fn dispatch(&mut self, [x, y, z]: [u32; 3], timed_as: Option<u32>) -> Result<(), Error> {
        let (device, commands) = (&self.context.device, self.commands);
        self.contents.dispatches += 1;
        // SAFETY: the batch is recording, and has two queries for each dispatch that it has room for.
        unsafe {
            let Some(tag) = timed_as else {
                device.cmd_dispatch(commands, x, y, z);
                return Ok(());
            };
            make_timestamps(device, &mut self.timestamps)?;
            let first = 2 * self.contents.timed.len() as u32;
            if first == 0 {
                device.cmd_reset_query_pool(commands, self.timestamps, 0, 2 * MAX_DISPATCHES);
            }
            self.contents.timed.push(tag);
            let after_all_work = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            device.cmd_write_timestamp(commands, after_all_work, self.timestamps, first);
            device.cmd_dispatch(commands, x, y, z);
            device.cmd_write_timestamp(commands, after_all_work, self.timestamps, first + 1);
        }
        Ok(())
    }

    /// Has the device read its clock after all that is recorded. Nothing more may be, but for the batch's end.
    pub fn set_mark(&mut self, mark: Mark) -> Result<(), Error> {
        let (device, commands) = (&self.context.device, self.commands);
        make_timestamps(device, &mut self.timestamps)?;
        self.contents.mark = Some(mark);
        // SAFETY: the batch is recording, and its pool has this query.
        unsafe {
            device.cmd_reset_query_pool(commands, self.timestamps, MARK_QUERY, 1);
            device.cmd_write_timestamp(
                commands,
                vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                self.timestamps,
                MARK_QUERY,
            );
        }
        Ok(())
    }

    /// Ends the batch with a barrier that shows its writes to later batches and the host, and submits it.
    pub fn submit(&mut self, queue: vk::Queue) -> Result<(), Error> {
        let (device, commands) = (&self.context.device, self.commands);
        let size = self.contents.checked.len() as u64 * SLOT_ALIGNMENT;
        if let Some(FaultSlots { on_device, copy: Some(copy) }) = &self.faults
            && size > 0
        {
            record_barrier(device, commands, false);
            let region = vk::BufferCopy::default().size(size);
            // SAFETY: the batch is recording, and both buffers hold every slot.
            unsafe { device.cmd_copy_buffer(commands, on_device.0.raw, copy.0.raw, &[region]) };
        }
        record_barrier(device, commands, true);
        // SAFETY: the batch is recording, its fence is unsignalled, and the caller owns the queue.
        unsafe {
            device.end_command_buffer(commands).map_err(Error::from_call("vkEndCommandBuffer"))?;
            let info = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            device.queue_submit(queue, &[info], self.fence).map_err(Error::from_call("vkQueueSubmit"))
        }
    }

    /// Waits for a submitted batch, hands over its results, and makes it ready to begin again.
    pub fn retire(&mut self, times: &mut BTreeMap<u32, Duration>) -> Result<(), Error> {
        self.wait()?;
        self.check_faults()?;
        self.add_times(times)?;
        for Readback { from, to, bytes } in self.contents.readbacks.drain(..) {
            // SAFETY: the download that queued this is still waiting, with its destination borrowed.
            unsafe { copy_bytes(from, to, bytes) };
        }
        let device = &self.context.device;
        // SAFETY: the device has finished with all of these.
        unsafe {
            device.reset_fences(&[self.fence]).map_err(Error::from_call("vkResetFences"))?;
            device
                .reset_command_pool(self.pool, Default::default())
                .map_err(Error::from_call("vkResetCommandPool"))?;
            if self.contents.descriptors > 0 {
                device
                    .reset_descriptor_pool(self.descriptors, Default::default())
                    .map_err(Error::from_call("vkResetDescriptorPool"))?;
            }
        }
        self.contents = Contents::default();
        Ok(())
    }

    fn wait(&self) -> Result<(), Error> {
        let device = &self.context.device;
        // A software driver needs the core that polling would take.
        if self.context.info.kind != DeviceKind::Software {
            let start = Instant::now();
            while start.elapsed() < POLLING_TIME {
                // SAFETY: the fence belongs to this device.
                if unsafe { device.get_fence_status(self.fence) }
                    .map_err(Error::from_call("vkGetFenceStatus"))?
                {
                    return Ok(());
                }
                std::hint::spin_loop();
            }
        }
        // SAFETY: the fence belongs to this device, and was submitted.
        unsafe { device.wait_for_fences(&[self.fence], true, u64::MAX) }
            .map_err(Error::from_call("vkWaitForFences"))
    }

    fn check_faults(&self) -> Result<(), Error> {
        let Some(slots) = &self.faults else { return Ok(()) };
        let first = slots.copy.as_ref().unwrap_or(&slots.on_device).mapped();
        for (slot, &tag) in self.contents.checked.iter().enumerate() {
            // SAFETY: the slot lies in the buffer, and the device has finished writing it.
            let fault = unsafe { first.add(slot * SLOT_ALIGNMENT as usize).cast::<Fault>().read_unaligned() };
            if fault.failed != 0 {
                return Err(Error::Fault { tag, fault });
            }
        }
        Ok(())
    }

    fn add_times(&self, times: &mut BTreeMap<u32, Duration>) -> Result<(), Error> {
        if let Some(mark) = &self.contents.mark {
            mark.reach(self.read_timestamps(MARK_QUERY, 1)?[0]);
        }
        let stamps = self.read_timestamps(0, 2 * self.contents.timed.len())?;
        for (&tag, pair) in self.contents.timed.iter().zip(stamps.chunks_exact(2)) {
            *times.entry(tag).or_default() += self.context.time_between(pair[0], pair[1]);
        }
        Ok(())
    }

    fn read_timestamps(&self, first: u32, count: usize) -> Result<Vec<u64>, Error> {
        let mut stamps = vec![0; count];
        if count > 0 {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: each of these queries was written by the batch, which has finished.
            unsafe { self.context.device.get_query_pool_results(self.timestamps, first, &mut stamps, flags) }
                .map_err(Error::from_call("vkGetQueryPoolResults"))?;
        }
        Ok(stamps)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let device = &self.context.device;
        // SAFETY: the queue drops a batch only when the device is not running it. Null handles are ignored.
        unsafe {
            device.destroy_command_pool(self.pool, None);
            device.destroy_fence(self.fence, None);
            device.destroy_descriptor_pool(self.descriptors, None);
            device.destroy_query_pool(self.timestamps, None);
        }
    }
}

/// Orders every earlier dispatch and copy before every later one, and before the host's reads if asked.
pub(super) fn record_barrier(device: &ash::Device, commands: vk::CommandBuffer, to_host: bool) {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
    let stages = Stage::COMPUTE_SHADER | Stage::TRANSFER;
    let writes = Access::SHADER_WRITE | Access::TRANSFER_WRITE;
    let (mut later_stages, mut later_accesses) =
        (stages, writes | Access::SHADER_READ | Access::TRANSFER_READ);
    if to_host {
        later_stages |= Stage::HOST;
        later_accesses |= Access::HOST_READ | Access::HOST_WRITE;
    }
    let barrier = vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(later_accesses);
    // SAFETY: callers pass the command buffer of a batch that is recording.
    unsafe {
        device.cmd_pipeline_barrier(commands, stages, later_stages, Default::default(), &[barrier], &[], &[])
    };
}

fn make_timestamps(device: &ash::Device, pool: &mut vk::QueryPool) -> Result<(), Error> {
    if *pool == vk::QueryPool::null() {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(MARK_QUERY + 1);
        // SAFETY: `info` is complete.
        *pool = unsafe { device.create_query_pool(&info, None) }
            .map_err(Error::from_call("vkCreateQueryPool"))?;
    }
    Ok(())
}

fn get_or_make<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&mut T, Error> {
    match slot {
        Some(made) => Ok(made),
        None => Ok(slot.insert(make()?)),
    }
}

/// Takes `bytes` from a region of which `used` are taken, and returns their offset.
fn bump(used: &mut u64, bytes: u64) -> u64 {
    std::mem::replace(used, (*used + bytes).next_multiple_of(SLOT_ALIGNMENT))
}
