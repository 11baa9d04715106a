//! Runs a CUDA kernel through `wgpu`, from what `kc --emit spirv,reflect -C bindings=descriptors` writes.
//!
//! Nothing here comes from kc: `docs/spirv.md` is all that a host needs to know.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use wgpu::util::DeviceExt;

const FAULT_BYTES: usize = 24;

/// What one of the kernel's parameters gets.
pub enum Argument<'a> {
    /// A number's bits.
    Scalar(u64),
    /// An array.
    Array(&'a wgpu::Buffer),
}

/// A device that can take kc's modules as they are.
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

/// A kernel with its arguments and its number of workgroups.
pub struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    block: Vec<u8>,
    groups: u32,
    fault: wgpu::Buffer,
    sites: Value,
}

impl Gpu {
    /// Opens the best Vulkan device, with the features that a reflection asks for.
    pub fn open(reflection: &Value) -> Result<Gpu> {
        ensure!(reflection["version"] == 1, "this host reads version 1 of the reflection");
        let mut required_features = wgpu::Features::PASSTHROUGH_SHADERS | wgpu::Features::IMMEDIATES;
        for name in list(&reflection["vulkan_features"]).iter().filter_map(Value::as_str) {
            required_features |= match name {
                "shaderInt64" => wgpu::Features::SHADER_INT64,
                "shaderFloat64" => wgpu::Features::SHADER_F64,
                // A property, which needs no enabling.
                _ if name.starts_with("shaderSignedZero") => continue,
                _ => bail!("this host does not enable {name}"),
            };
        }
        let instance = wgpu::Instance::default();
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let adapter =
            instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
        let adapter = pollster::block_on(adapter)?;
        let wanted = wgpu::DeviceDescriptor {
            required_features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        Ok(Gpu { device, queue })
    }

    /// An array on the device.
    pub fn array(&self, contents: &[u8]) -> wgpu::Buffer {
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
        self.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
    }

    /// Readies the module's first kernel to run on at least so many threads.
    ///
    /// # Safety
    ///
    /// The module must be kc's, and the reflection must be its own.
    pub unsafe fn prepare(
        &self,
        spirv: &[u8],
        reflection: &Value,
        threads: u32,
        arguments: &[Argument<'_>],
    ) -> Result<Dispatch> {
        let kernel = &reflection["kernels"][0];
        ensure!(kernel["block_in_buffer"] == false, "this host needs the arguments to fit in push constants");
        let name = kernel["name"].as_str().context("the kernel has no name")?;
        let group_size = number(&kernel["group_size"][0])? as u32;
        let (groups, fault) = (threads.div_ceil(group_size), self.array(&[0; FAULT_BYTES]));

        let mut block = vec![0; number(&kernel["block_bytes"])?.next_multiple_of(4)];
        let mut entries = Vec::new();
        for wanted in list(&kernel["arguments"]) {
            let location = &wanted["location"];
            match supply(&wanted["role"], arguments, groups, &fault)? {
                Argument::Scalar(bits) => {
                    let [offset, size] = ["offset", "size"].map(|key| number(&location["block"][key]));
                    let bytes = &bits.to_le_bytes()[..size?];
                    block[offset?..][..bytes.len()].copy_from_slice(bytes);
                }
                Argument::Array(buffer) => {
                    let binding =
                        number(&location["binding"]).context("compile with `-C bindings=descriptors`")?;
                    entries.push(wgpu::BindGroupEntry {
                        binding: binding as u32,
                        resource: buffer.as_entire_binding(),
                    });
                }
            }
        }
        let layout = self.storage_layout(&entries);
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: block.len() as u32,
        });
        let module = wgpu::ShaderModuleDescriptorPassthrough {
            spirv: Some(wgpu::util::make_spirv_raw(spirv)),
            entry_points: vec![wgpu::PassthroughShaderEntryPoint {
                name: name.into(),
                workgroup_size: (group_size, 1, 1),
            }]
            .into(),
            ..Default::default()
        };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            // SAFETY: the caller's promise.
            module: &unsafe { self.device.create_shader_module_passthrough(module) },
            entry_point: Some(name),
            compilation_options: Default::default(),
            cache: None,
        });
        Ok(Dispatch { pipeline, bindings, block, groups, fault, sites: reflection["sites"].clone() })
    }

    fn storage_layout(&self, bound: &[wgpu::BindGroupEntry<'_>]) -> wgpu::BindGroupLayout {
        let ty = wgpu::BufferBindingType::Storage { read_only: false };
        let entry = |bound: &wgpu::BindGroupEntry<'_>| wgpu::BindGroupLayoutEntry {
            binding: bound.binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
            count: None,
        };
        let entries: Vec<_> = bound.iter().map(entry).collect();
        self.device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    /// Runs a dispatch so many times in a row, and waits.
    pub fn run(&self, dispatch: &Dispatch, times: u32) -> Result<()> {
        let mut commands = self.device.create_command_encoder(&Default::default());
        let mut pass = commands.begin_compute_pass(&Default::default());
        pass.set_pipeline(&dispatch.pipeline);
        pass.set_bind_group(0, &dispatch.bindings, &[]);
        for _ in 0..times {
            pass.set_immediates(0, &dispatch.block);
            pass.dispatch_workgroups(dispatch.groups, 1, 1);
        }
        drop(pass);
        self.queue.submit([commands.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// Fails if one of the kernel's checks has.
    pub fn check(&self, dispatch: &Dispatch) -> Result<()> {
        let record: Vec<u32> = self.read(&dispatch.fault)?;
        ensure!(record[0] == 0, "a check failed: {}", dispatch.sites[record[1] as usize]);
        Ok(())
    }

    /// An array's contents.
    pub fn read<T: bytemuck::Pod>(&self, array: &wgpu::Buffer) -> Result<Vec<T>> {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        let wanted =
            wgpu::BufferDescriptor { label: None, size: array.size(), usage, mapped_at_creation: false };
        let copy = self.device.create_buffer(&wanted);
        let mut commands = self.device.create_command_encoder(&Default::default());
        commands.copy_buffer_to_buffer(array, 0, &copy, 0, None);
        self.queue.submit([commands.finish()]);
        copy.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..)?))
    }
}

/// The value of a role, which is a name or else an object of one name and its index.
fn supply<'a>(
    role: &Value,
    arguments: &[Argument<'a>],
    groups: u32,
    fault: &'a wgpu::Buffer,
) -> Result<Argument<'a>> {
    if role == "fault" {
        return Ok(Argument::Array(fault));
    }
    let unknown = || format!("this host cannot supply {role}");
    let (name, index) = role.as_object().and_then(|role| role.iter().next()).with_context(unknown)?;
    let index = number(index).with_context(unknown)?;
    Ok(match (name.as_str(), arguments.get(index)) {
        ("scalar", Some(&Argument::Scalar(bits))) => Argument::Scalar(bits),
        ("pointer", Some(&Argument::Array(buffer))) => Argument::Array(buffer),
        ("extent_end", Some(Argument::Array(buffer))) => Argument::Scalar(buffer.size()),
        ("extent_begin" | "first_group" | "binding_offset", _) => Argument::Scalar(0),
        ("group_count", _) => Argument::Scalar(if index == 0 { groups.into() } else { 1 }),
        _ => bail!(unknown()),
    })
}

fn number(value: &Value) -> Result<usize> {
    Ok(value.as_u64().context("the reflection lacks a number")? as usize)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
