//! Runs a job on the Vulkan device: loads its variant, moves its data, and queues it.

use kc_interface::{DeviceClass, Features, NestPlan, Scale};
use smallvec::SmallVec;

use super::format::Format;
use super::job::{Argument, Job, Pointer, volume};
use super::mirrors::Mirrors;
use super::objects::intersect;
use super::shape::{Shape, shape};
use super::{Dispatch, Form, GpuCode, KernelInfo, RunError, Variant};
use crate::vulkan::{Buffer, Device, Error, Kernel, Launch, Value};

const WORD_BYTES: u64 = 8;
const SMALL_OBJECT_BYTES: u64 = 1 << 31;

/// Old lavapipe binds 16 storage buffers, and a kernel may need five of its own.
const MOST_PREFERRED_DESCRIPTORS: usize = 11;

/// Every address.
pub(super) const ALL: std::ops::Range<usize> = 0..usize::MAX;

/// An open device, with the variants and the data that it holds.
pub(super) struct Gpu {
    pub device: Device,
    pub mirrors: Mirrors,
    /// Indexed by the tags of their launches.
    loaded: Vec<Loaded>,
    /// Shared by all reductions, since each is waited for.
    partials: Option<Buffer>,
    results: Option<Buffer>,
}

struct Loaded {
    variant: Variant,
    kernel: Kernel,
    geometry: Geometry,
    half_arrays: Vec<u32>,
}

impl Loaded {
    fn format(&self, parameter: u32) -> Format {
        if self.half_arrays.contains(&parameter) { Format::Halves } else { Format::Exact }
    }
}

enum Geometry {
    Nest { plan: NestPlan, finish: Option<Kernel> },
    Grid { group_size: [u32; 3], shared_bytes: u32 },
}

impl Gpu {
    pub fn new(device: Device) -> Gpu {
        Gpu { device, mirrors: Mirrors::default(), loaded: Vec::new(), partials: None, results: None }
    }

    pub fn variant(&self, tag: u32) -> Variant {
        self.loaded[tag as usize].variant
    }

    /// The variant that suits this device and this job's sizes.
    pub fn variant_for(&self, job: &Job) -> Variant {
        let target = &self.device.info().target;
        let largest =
            job.pointers().map(|pointer| self.mirrors.buffer_bound(pointer.window())).max().unwrap_or(0);
        let near = |offset: i64| offset.unsigned_abs() < SMALL_OBJECT_BYTES;
        // Lavapipe is faster with descriptors. Their offsets are unsigned, so a pointer must lie in its object.
        let prefers_descriptors = target.class == DeviceClass::SoftwareVulkan
            && largest <= self.device.descriptor_range()
            && job.pointers().count() <= MOST_PREFERRED_DESCRIPTORS
            && job.pointers().all(|it| it.has_object() && (it.address == 0 || !it.window().is_empty()));
        Variant {
            scale: if job.is_grid() { Scale::default() } else { Scale::of(target.class, job.counts) },
            small_objects: largest < SMALL_OBJECT_BYTES && job.pointers().flat_map(Pointer::extent).all(near),
            descriptors: prefers_descriptors || !target.features.contains(Features::DEVICE_ADDRESSES),
            half_storage: self.mirrors.originals.is_none(),
            ..job.variant
        }
    }

    /// Loads a variant's code, and returns the tag that it is launched by.
    ///
    /// # Safety
    ///
    /// The code must be valid, and as described.
    pub unsafe fn load(&mut self, variant: Variant, code: GpuCode) -> Result<u32, Error> {
        // SAFETY: the caller's promise.
        let mut load = |interface| unsafe { self.device.kernel(&code.spirv, interface) };
        let kernel = load(&code.entry)?;
        let geometry = match &code.dispatch {
            Dispatch::Nest { plan, finish } => {
                Geometry::Nest { plan: plan.clone(), finish: finish.as_ref().map(load).transpose()? }
            }
            Dispatch::Grid(plan) => {
                let shared_bytes =
                    if let Form::Grid { shared_bytes, .. } = variant.form { shared_bytes } else { 0 };
                Geometry::Grid { group_size: plan.group_size, shared_bytes }
            }
        };
        self.loaded.push(Loaded { variant, kernel, geometry, half_arrays: code.half_arrays });
        Ok(self.loaded.len() as u32 - 1)
    }

    /// Whether each array that a variant takes as halves is a whole object of floats, that the job uses in no
    /// other way.
    pub fn can_store(&self, tag: u32, job: &Job) -> bool {
        let loaded = &self.loaded[tag as usize];
        let with_format =
            |format| job.numbered_pointers().filter(move |(index, _)| loaded.format(*index) == format);
        with_format(Format::Halves).all(|(_, pointer)| {
            let window = pointer.window();
            pointer.has_object()
                && [window.start, window.end, pointer.address]
                    .iter()
                    .all(|at| at.is_multiple_of(size_of::<f32>()))
                && with_format(Format::Exact).all(|(_, other)| intersect(other.window(), window).is_empty())
        })
    }

    /// Builds the pipeline and finds the room that a job needs. If this fails, no data has been lost.
    pub fn reserve(&mut self, tag: u32, job: &Job, info: &KernelInfo) -> Result<Shape, Error> {
        let Loaded { kernel, geometry, .. } = &self.loaded[tag as usize];
        let target = &self.device.info().target;
        let (shape, shared_bytes) = match *geometry {
            Geometry::Nest { ref plan, .. } => {
                let exchanges = kernel.interface().features.contains(Features::SUBGROUP_EXCHANGE);
                let min_width = target.subgroup_size.filter(|_| exchanges).unwrap_or(1);
                (shape(plan, job.counts, min_width, &target.limits), 0)
            }
            Geometry::Grid { group_size, shared_bytes } => {
                (Shape { groups: job.counts, group_size }, shared_bytes)
            }
        };
        kernel.prepare(shape.group_size, shared_bytes)?;
        match self.allocate(tag, job, info, shape) {
            Err(Error::OutOfMemory(_)) => {
                self.evict()?;
                self.allocate(tag, job, info, shape)?;
            }
            other => other?,
        }
        Ok(shape)
    }

    fn allocate(&mut self, tag: u32, job: &Job, info: &KernelInfo, shape: Shape) -> Result<(), Error> {
        let loaded = &self.loaded[tag as usize];
        let pointers = || job.numbered_pointers().map(|(index, pointer)| (pointer, loaded.format(index)));
        for (pointer, format) in pointers() {
            self.mirrors.drop_unsuitable(&mut self.device, pointer.window(), format)?;
        }
        // Halves go first, so that no other mirror is widened over their objects.
        for turn in [Format::Halves, Format::Exact] {
            for (pointer, _) in
                pointers().filter(|&(pointer, format)| format == turn && !pointer.window().is_empty())
            {
                self.mirrors.cover(&mut self.device, pointer.window(), !pointer.has_object(), turn)?;
            }
        }
        let result_bytes = u64::from(info.accumulators) * WORD_BYTES;
        let partial_bytes = result_bytes.saturating_mul(volume(shape.groups));
        for (buffer, bytes) in [(&mut self.partials, partial_bytes), (&mut self.results, result_bytes)] {
            if buffer.as_ref().map_or(0, Buffer::size) < bytes {
                *buffer = Some(self.device.buffer(bytes)?);
            }
        }
        Ok(())
    }

    /// Brings everything home and frees its room on the device.
    fn evict(&mut self) -> Result<(), Error> {
        self.mirrors.acquire(&mut self.device, &ALL, false)?;
        // Queued work holds its buffers.
        self.device.wait()?;
        self.mirrors.discard(&ALL);
        Ok(())
    }

    /// Queues a job that has been reserved. A reduction is waited for.
    ///
    /// # Safety
    ///
    /// The job's footprints must be true of the variant, and its results must have room.
    pub unsafe fn run(
        &mut self,
        tag: u32,
        job: &Job,
        info: &KernelInfo,
        shape: Shape,
    ) -> Result<(), RunError> {
        for pointer in job.pointers().filter(|pointer| !pointer.overwrites) {
            self.mirrors.upload(&mut self.device, &pointer.touched)?;
        }
        let mut reachable = Vec::new();
        if info.follows_pointers {
            reachable.extend(self.mirrors.adopted().map(|(object, _)| object.clone()));
            reachable.iter().try_for_each(|object| self.mirrors.upload(&mut self.device, object))?;
        }
        let Loaded { kernel, geometry, .. } = &self.loaded[tag as usize];
        let mut launch = Launch { tag, ..Launch::new(kernel, shape.groups, shape.group_size) };
        let mut arguments = SmallVec::<[Value<'_>; 16]>::new();
        let mut reduction = None;
        match geometry {
            Geometry::Grid { shared_bytes, .. } => launch.shared_bytes = *shared_bytes,
            Geometry::Nest { finish, .. } => {
                launch.group_work = job.work.div_ceil(volume(shape.groups));
                arguments.extend(job.counts.map(|count| Value::Scalar(count.into())));
                reduction = finish.as_ref().zip(self.partials.as_ref()).zip(self.results.as_ref());
                arguments.extend(reduction.map(|((_, partials), _)| Value::Memory(partials.writing())));
            }
        }
        arguments.extend(job.arguments.iter().map(|argument| match argument {
            Argument::Scalar(bits) => Value::Scalar(*bits),
            Argument::Pointer(pointer) => device_pointer(&self.mirrors, pointer),
        }));
        let globals = info.globals.iter().zip(&job.globals);
        let mut globals: Vec<_> =
            globals.map(|(it, pointer)| (&*it.name, device_pointer(&self.mirrors, pointer))).collect();
        if info.follows_pointers {
            // The kernel does not name them, but the queue must order its accesses to them.
            globals.extend(self.mirrors.adopted().map(|(_, buffer)| ("", Value::Memory(buffer.writing()))));
        }
        // SAFETY: each access is either checked against its extent, or within a footprint that lies inside it.
        unsafe { self.device.launch(&Launch { arguments: &arguments, globals: &globals, ..launch }) }?;
        drop(arguments);
        job.pointers().for_each(|pointer| self.mirrors.mark_written(&pointer.written, job.variant.kernel));
        reachable.iter().for_each(|object| self.mirrors.mark_written(object, job.variant.kernel));

        let Some(((finish, partials), results)) = reduction else { return Ok(()) };
        let arguments = [
            Value::Scalar(volume(shape.groups)),
            Value::Memory(partials.reading()),
            Value::Memory(results.writing()),
        ];
        let group_size = [volume(shape.group_size) as u32, 1, 1];
        let bytes = u64::from(info.accumulators) * WORD_BYTES;
        // SAFETY: both buffers were sized for these workgroups, and the caller promises room for the results.
        unsafe {
            self.device.launch(&Launch {
                arguments: &arguments,
                group_work: volume(shape.groups),
                tag,
                ..Launch::new(finish, [1; 3], group_size)
            })?;
            self.device.download(
                results,
                0,
                std::slice::from_raw_parts_mut(job.results.cast(), bytes as usize),
            )?;
        }
        *self.mirrors.bytes_downloaded.entry(job.variant.kernel).or_default() += bytes;
        Ok(())
    }
}

/// An empty object has no mirror. Every access to it fails its check, as one to null does.
fn device_pointer<'a>(mirrors: &'a Mirrors, pointer: &Pointer) -> Value<'a> {
    mirrors.locate(pointer).map_or(Value::Dangling(pointer.address as u64), Value::Memory)
}
