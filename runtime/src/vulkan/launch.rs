//! Queues a kernel: splits a launch that one dispatch cannot hold, and records each.

use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use kc_interface::Role;
use smallvec::SmallVec;

use super::arguments::{Packed, Sources};
use super::batch::{ARGUMENT_BYTES, Batch};
use super::context::Context;
use super::{Device, DeviceKind, Error, Kernel, Memory};

/// Desktop drivers reset a dispatch after about two seconds. A slow GPU of each kind does this many
/// operations in well under that.
const DISCRETE_DISPATCH_WORK: u64 = 1 << 39;
const INTEGRATED_DISPATCH_WORK: u64 = 1 << 35;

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
    /// An estimate of one workgroup's operations, or 0. A long launch is split so that no watchdog ends it.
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
        if launch.groups.contains(&0) {
            return Ok(());
        }
        let piece = largest_piece(&self.context, launch);
        let starts = |axis: usize| (0..launch.groups[axis]).step_by(piece[axis] as usize);
        for z in starts(2) {
            for y in starts(1) {
                for x in starts(0) {
                    let first = [x, y, z];
                    let groups =
                        std::array::from_fn(|axis| piece[axis].min(launch.groups[axis] - first[axis]));
                    self.dispatch(launch, pipeline, first, groups)?;
                }
            }
        }
        Ok(())
    }

    fn dispatch(
        &mut self,
        launch: &Launch<'_>,
        pipeline: vk::Pipeline,
        first: [u32; 3],
        groups: [u32; 3],
    ) -> Result<(), Error> {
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
        let packed = Sources { context: &self.context, launch, first_group: first, print_log }.pack(batch)?;
        bind(&self.context.device, batch, launch.kernel, pipeline, &packed)?;
        // SAFETY: the pipeline and its arguments were just bound, and `launch`'s caller vouches for them.
        unsafe { batch.dispatch(groups, self.timing.then_some(launch.tag)) }?;
        self.dispatches += 1;

        batch.contents.work = batch.contents.work.saturating_add(work(groups, launch.group_work));
        if batch.contents.work >= SUBMIT_WORK { self.queue.submit() } else { Ok(()) }
    }
}

fn work(groups: [u32; 3], group_work: u64) -> u64 {
    groups.into_iter().fold(group_work, |work, count| work.saturating_mul(count.into()))
}

/// The most workgroups along each axis that one dispatch should take.
fn largest_piece(context: &Context, launch: &Launch<'_>) -> [u32; 3] {
    let limit = context.info.target.limits.group_count;
    let mut piece = std::array::from_fn(|axis| launch.groups[axis].min(limit[axis]));
    let most_work = context.restrictions.dispatch_work.unwrap_or(match context.info.kind {
        DeviceKind::Discrete => DISCRETE_DISPATCH_WORK,
        DeviceKind::Integrated | DeviceKind::Virtual => INTEGRATED_DISPATCH_WORK,
        DeviceKind::Software | DeviceKind::CompileOnly => u64::MAX,
    });
    for axis in (0..3).rev() {
        let parts = work(piece, launch.group_work).div_ceil(most_work.max(1));
        if parts > 1 && launch.has_role(&Role::FirstGroup(axis as u32)) {
            piece[axis] = (u64::from(piece[axis]) / parts).max(1) as u32;
        }
    }
    piece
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
