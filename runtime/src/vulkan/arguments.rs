//! Turns a launch's values into the push constants and descriptors that a kernel's interface asks for.

use ash::vk;
use kc_interface::host::Fault;
use kc_interface::{Argument, Location, Role};
use smallvec::SmallVec;

use super::batch::Batch;
use super::context::Context;
use super::{Buffer, Error, Launch, Memory, Value};

/// The arguments of one dispatch, in the form that Vulkan takes.
pub(super) struct Packed {
    pub push_constants: SmallVec<[u8; 256]>,
    pub bindings: SmallVec<[(u32, vk::DescriptorBufferInfo); 8]>,
}

/// What a role stands for.
enum Input<'a> {
    Number(u64),
    Pointer(Option<Memory<'a>>),
    /// So many bytes at an offset in one of the batch's own buffers.
    Record(Buffer, u64, u64),
}

/// Where the values of one dispatch come from.
pub(super) struct Sources<'a> {
    pub context: &'a Context,
    pub launch: &'a Launch<'a>,
    /// The dispatch's first workgroup within the launch.
    pub first_group: [u32; 3],
    pub print_log: Option<&'a Buffer>,
}

impl<'a> Sources<'a> {
    pub fn pack(&self, batch: &mut Batch) -> Result<Packed, Error> {
        let interface = self.launch.kernel.interface();
        let block_bytes = interface.block_bytes.next_multiple_of(4);
        let spilled =
            interface.block_in_buffer.then(|| batch.argument_block(block_bytes.into())).transpose()?;
        let mut block = SmallVec::from_elem(0, block_bytes as usize);
        let mut bindings = SmallVec::new();
        for argument in &interface.arguments {
            let input = match (&argument.role, &spilled) {
                (Role::Fault, _) => {
                    let (buffer, offset) = batch.fault_slot(self.launch.tag)?;
                    Input::Record(buffer, offset, size_of::<Fault>() as u64)
                }
                (Role::Block, Some((buffer, offset))) => {
                    Input::Record(buffer.clone(), *offset, block_bytes.into())
                }
                (&Role::Pointer(index), _)
                    if let Location::Block { .. } = argument.location
                        && let Some(&Value::Dangling(address)) =
                            self.launch.arguments.get(index as usize) =>
                {
                    Input::Number(address)
                }
                (role, _) => self.input(role).ok_or_else(|| self.unsuitable(argument))?,
            };
            match argument.location {
                Location::Block { offset, size } => {
                    let bytes = &word(&input).to_le_bytes()[..size as usize];
                    block[offset as usize..][..bytes.len()].copy_from_slice(bytes);
                }
                Location::Binding(binding) => {
                    bindings.push((binding, self.descriptor(batch, argument, input)?))
                }
            }
        }
        if let Some((buffer, offset)) = spilled {
            // SAFETY: the batch has reserved these bytes, and has not been submitted.
            unsafe { buffer.mapped().add(offset as usize).copy_from(block.as_ptr(), block.len()) };
            block = SmallVec::from_slice(&(buffer.0.address + offset).to_le_bytes());
        }
        Ok(Packed { push_constants: block, bindings })
    }

    fn unsuitable(&self, argument: &Argument) -> Error {
        let kernel = &self.launch.kernel.interface().name;
        Error::Misuse(format!("the launch of {kernel} has no suitable value for {:?}", argument.role))
    }

    fn input(&self, role: &Role) -> Option<Input<'a>> {
        let launch = self.launch;
        let extent =
            |index, end: usize| Some(self.memory(&Role::Pointer(index))?.map_or(0, |it| it.extent[end]));
        let number = match *role {
            Role::Scalar(index) => match launch.arguments.get(index as usize)? {
                Value::Scalar(bits) => *bits,
                Value::Memory(_) | Value::Null | Value::Dangling(_) => return None,
            },
            Role::ExtentBegin(index) => extent(index, 0)? as u64,
            Role::ExtentEnd(index) => extent(index, 1)? as u64,
            Role::FirstGroup(axis) => (*self.first_group.get(axis as usize)?).into(),
            Role::GroupCount(axis) => (*launch.groups.get(axis as usize)?).into(),
            Role::BindingOffset(binding) => self.bound_at(binding)?.map_or(0, |memory| memory.offset as u64),
            Role::BindingIdentity(binding) => self.bound_at(binding)?.map_or(0, |memory| {
                let earlier = launch.memories().take_while(|other| other.buffer.0.raw != memory.buffer.0.raw);
                earlier.count() as u64 + 1
            }),
            Role::Pointer(_) | Role::Global(_) | Role::Constants(_) | Role::Print => {
                return self.memory(role).map(Input::Pointer);
            }
            Role::Fault | Role::Block => return None,
        };
        Some(Input::Number(number))
    }

    /// The pointer, null or not, that a role stands for.
    fn memory(&self, role: &Role) -> Option<Option<Memory<'a>>> {
        let launch = self.launch;
        let value = match role {
            Role::Pointer(index) => *launch.arguments.get(*index as usize)?,
            Role::Global(name) => launch.globals.iter().find(|(known, _)| known == name)?.1,
            Role::Constants(_) => Value::Memory(launch.kernel.0.constants.as_ref()?.reading()),
            Role::Print => Value::Memory(self.print_log?.writing()),
            _ => return None,
        };
        match value {
            Value::Memory(memory) => Some(Some(memory)),
            Value::Null | Value::Dangling(_) => Some(None),
            Value::Scalar(_) => None,
        }
    }

    fn bound_at(&self, binding: u32) -> Option<Option<Memory<'a>>> {
        let arguments = &self.launch.kernel.interface().arguments;
        self.memory(&arguments.iter().find(|argument| argument.location == Location::Binding(binding))?.role)
    }

    fn descriptor(
        &self,
        batch: &mut Batch,
        argument: &Argument,
        input: Input<'_>,
    ) -> Result<vk::DescriptorBufferInfo, Error> {
        let limits = &self.context.limits;
        let memory = match input {
            Input::Number(_) => return Err(self.unsuitable(argument)),
            Input::Record(buffer, offset, range) => {
                return Ok(vk::DescriptorBufferInfo { buffer: buffer.0.raw, offset, range });
            }
            Input::Pointer(Some(memory)) => memory,
            // Something must be bound, though the kernel will not touch it.
            Input::Pointer(None) => {
                let (buffer, _) = batch.argument_block(0)?;
                return Ok(vk::DescriptorBufferInfo {
                    buffer: buffer.0.raw,
                    offset: 0,
                    range: vk::WHOLE_SIZE,
                });
            }
        };
        // A kernel that is told the pointer's offset gets the whole buffer. Any other gets the rest of it.
        let told = matches!(argument.location, Location::Binding(at) if self.launch.has_role(&Role::BindingOffset(at)));
        let (size, alignment) = (memory.buffer.padded_size(), limits.min_storage_buffer_offset_alignment);
        let offset = if told { 0 } else { memory.offset as u64 };
        if offset >= size || !offset.is_multiple_of(alignment) {
            let rule =
                format!("a descriptor must start within its buffer, on a multiple of {alignment} bytes");
            return Err(Error::Misuse(rule));
        }
        Error::check_limit(
            "bytes behind one descriptor",
            size - offset,
            limits.max_storage_buffer_range.into(),
        )?;
        Ok(vk::DescriptorBufferInfo { buffer: memory.buffer.0.raw, offset, range: size - offset })
    }
}

/// An input as it lies in the argument block.
fn word(input: &Input<'_>) -> u64 {
    match input {
        Input::Number(bits) => *bits,
        Input::Pointer(None) => 0,
        Input::Pointer(Some(memory)) => memory.buffer.0.address.wrapping_add_signed(memory.offset),
        Input::Record(buffer, offset, _) => buffer.0.address + offset,
    }
}
