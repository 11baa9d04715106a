//! Queues a kernel, as one dispatch or several.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use ash::vk;
use kc_interface::Role;
use smallvec::SmallVec;

use super::arguments::{Packed, Sources};
use super::batch::{ARGUMENT_BYTES, Batch};
use super::split::{Allowance, Region};
use super::{Device, Error, Kernel, Memory};

/// A batch with this many operations is worth the cost of submitting it at once.
const SUBMIT_WORK: u64 = 1 << 30;

/// The argument for one parameter of a kernel.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// The bits of a number, zero-extended.
    Scalar(u64),
    /// A pointer into a buffer.
    Memory(Memory<'a>),
    /// A null pointer.
    Null,
    /// A pointer that keeps this value but reaches nothing. Bound to a descriptor, it is null.
    Dangling(u64),
}

/// A kernel, its sizes and its arguments.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// What to run.
    pub kernel: &'a Kernel,
    /// Workgroups along each axis. Past the device's limit the launch is split, so a kernel that reads its
    /// workgroup's index along such an axis must add [`Role::FirstGroup`] to it.
    pub groups: [u32; 3],
    /// Invocations in a workgroup, given to specialisation constants 0 to 2.
    pub group_size: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// One for each parameter.
    pub arguments: &'a [Value<'a>],
    /// The memory of each global variable that the kernel names.
    pub globals: &'a [(&'a str, Value<'a>)],
    /// An estimate of one workgroup's operations, by which a long launch is split so that no watchdog ends it.
    /// If it is 0, a kernel's first launch on a GPU waits while some workgroups are timed.
    pub group_work: u64,
    /// Names this launch in a [fault](Error::Fault) and in [times](Device::take_times).
    pub tag: u32,
}

impl<'a> Launch<'a> {
    /// A launch with no arguments.
    pub fn new(kernel: &'a Kernel, groups: [u32; 3], group_size: [u32; 3]) -> Launch<'a> {
        Launch {
            kernel,
            groups,
            group_size,
            shared_bytes: 0,
            arguments: &[],
            globals: &[],
            group_work: 0,
            tag: 0,
        }
    }

    pub(super) fn memories(&self) -> impl Iterator<Item = &Memory<'a>> + Clone {
        let values = self.arguments.iter().chain(self.globals.iter().map(|(_, value)| value));
        values.filter_map(|value| if let Value::Memory(memory) = value { Some(memory) } else { None })
    }

    pub(super) fn has_role(&self, role: &Role) -> bool {
        self.kernel.interface().arguments.iter().any(|argument| argument.role == *role)
    }
}

impl Device {
    /// Queues a launch, after everything that is queued already.
    ///
    /// # Safety
    ///
    /// With these arguments the kernel must stay within its buffers, and write only those marked `written`.
    pub unsafe fn launch(&mut self, launch: &Launch<'_>) -> Result<(), Error> {
        self.check_owner(&launch.kernel.0.context)?;
        launch.memories().try_for_each(|memory| self.check_owner(&memory.buffer.0.context))?;
        let pipeline = launch.kernel.0.pipeline(launch.group_size, launch.shared_bytes)?;
        let whole = Region { first: [0; 3], groups: launch.groups };
        if whole.volume() == 0 {
            return Ok(());
        }
        let (rest, group_work) = match Allowance::of(&self.context) {
            Some(allowance) if launch.group_work == 0 => {
                self.find_pace(launch, pipeline, whole, allowance)?
            }
            _ => (whole, launch.group_work),
        };
        self.dispatch_all(&Launch { group_work, ..*launch }, pipeline, rest)
    }

    /// The workgroups that are left to run, and the work of each. That is timed on a sample of the kernel's first
    /// launch, and again when a launch is over twice as large, since its workgroups may be longer too.
    fn find_pace(
        &mut self,
        launch: &Launch<'_>,
        pipeline: vk::Pipeline,
        whole: Region,
        allowance: Allowance,
    ) -> Result<(Region, u64), Error> {
        let pace = &launch.kernel.0.pace;
        if whole.volume() <= pace.good_for_groups.load(Relaxed) {
            return Ok((whole, pace.group_work.load(Relaxed)));
        }
        let (sample, rest) = whole.sample(launch, allowance);
        let time = self.time(launch.tag, |device| device.dispatch_all(launch, pipeline, sample))?;
        let group_work = allowance.pace(sample.volume(), time);
        pace.group_work.store(group_work, Relaxed);
        pace.good_for_groups.store(whole.volume().saturating_mul(2), Relaxed);
        Ok((rest, group_work))
    }

    /// Runs dispatches that have this tag, and gives their time on the device's clock, or none if it has none.
    fn time(
        &mut self,
        tag: u32,
        queue: impl FnOnce(&mut Device) -> Result<(), Error>,
    ) -> Result<Duration, Error> {
        self.queue.wait()?;
        let (was_timing, earlier) = (self.timing, self.queue.times.remove(&tag));
        self.set_timing(true);
        let finished = queue(self).and_then(|()| self.queue.wait());
        self.timing = was_timing;
        let time = self.queue.times.remove(&tag);
        for time in earlier.into_iter().chain(time.filter(|_| was_timing)) {
            *self.queue.times.entry(tag).or_default() += time;
        }
        finished.map(|()| time.unwrap_or_default())
    }

    fn dispatch_all(
        &mut self,
        launch: &Launch<'_>,
        pipeline: vk::Pipeline,
        all: Region,
    ) -> Result<(), Error> {
        all.pieces(&self.context, launch).try_for_each(|piece| self.dispatch(launch, pipeline, piece))
    }

    fn dispatch(&mut self, launch: &Launch<'_>, pipeline: vk::Pipeline, piece: Region) -> Result<(), Error> {
        let kernel = &*launch.kernel.0;
        let spilled_bytes =
            if kernel.interface.block_in_buffer { kernel.interface.block_bytes.into() } else { 0 };
        Error::check_limit("bytes of arguments", spilled_bytes, ARGUMENT_BYTES)?;
        let print_log = self.print_log.as_mut().filter(|_| kernel.prints).map(|log| {
            log.used = true;
            &log.buffer
        });
        let accesses = launch.memories().map(|memory| (memory.buffer, memory.written));
        let accesses = accesses.chain(print_log.map(|buffer| (buffer, true)));
        let batch =
            self.queue.record(accesses, |batch| batch.has_room(kernel.descriptor_count, spilled_bytes))?;
        if kernel.last_batch.swap(batch.contents.serial, Relaxed) != batch.contents.serial {
            batch.contents.kernels.push(launch.kernel.clone());
        }
        let packed =
            Sources { context: &self.context, launch, first_group: piece.first, print_log }.pack(batch)?;
        bind(&self.context.device, batch, launch.kernel, pipeline, &packed)?;
        // SAFETY: the pipeline and its arguments were just bound, and `launch`'s caller vouches for them.
        unsafe { batch.dispatch(piece.groups, self.timing.then_some(launch.tag)) }?;
        self.dispatches += 1;

        let work = piece.volume().saturating_mul(launch.group_work);
        batch.contents.work = batch.contents.work.saturating_add(work);
        if batch.contents.work >= SUBMIT_WORK { self.queue.submit() } else { Ok(()) }
    }
}

fn bind(
    device: &ash::Device,
    batch: &mut Batch,
    kernel: &Kernel,
    pipeline: vk::Pipeline,
    packed: &Packed,
) -> Result<(), Error> {
    let (kernel, commands, compute) = (&*kernel.0, batch.commands, vk::PipelineBindPoint::COMPUTE);
    if std::mem::replace(&mut batch.contents.bound_pipeline, pipeline) != pipeline {
        // SAFETY: the batch is recording, and holds the kernel.
        unsafe { device.cmd_bind_pipeline(commands, compute, pipeline) };
    }
    if !packed.push_constants.is_empty() {
        // SAFETY: the layout's range is exactly this long.
        unsafe {
            device.cmd_push_constants(
                commands,
                kernel.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                &packed.push_constants,
            )
        };
    }
    if !packed.bindings.is_empty() {
        let set = batch.descriptor_set(kernel.set_layout, kernel.descriptor_count)?;
        let writes = packed.bindings.iter().map(|(binding, buffer)| {
            vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(*binding)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .buffer_info(std::slice::from_ref(buffer))
        });
        // SAFETY: the set is new, has the kernel's layout, and gets every binding. The batch holds the buffers.
        unsafe {
            device.update_descriptor_sets(&writes.collect::<SmallVec<[_; 8]>>(), &[]);
            device.cmd_bind_descriptor_sets(commands, compute, kernel.layout, 0, &[set], &[]);
        }
    }
    Ok(())
}
