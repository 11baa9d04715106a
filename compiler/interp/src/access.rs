//! Reads and writes of memory, each checked against its object, and the messages for those that fail.

use kc_diagnostics::{Diagnostic, Span};
use kc_ir::{Cfg, Flags, FuncId, Immediate, Inst, InstData, Module, Name, Opcode, Root, Roots, Site};

use crate::memory::{Kind, Memory};
use crate::stop::Outcome;
use crate::{Event, Interpreter, Stop, codes};

/// An instruction of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub function: FuncId,
    pub inst: Inst,
}

impl Place {
    pub fn data(self, module: &Module) -> &InstData {
        &module.functions[self.function].insts[self.inst]
    }

    pub fn span(self, module: &Module) -> Span {
        module.functions[self.function].spans[self.inst]
    }

    /// Whether it is meant to meet other threads' accesses.
    pub fn is_atomic_or_volatile(self, module: &Module) -> bool {
        let data = self.data(module);
        matches!(data.op, Opcode::Atomic | Opcode::CompareExchange) || data.flags.contains(Flags::VOLATILE)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub place: Place,
    pub address: u64,
    pub length: u64,
    pub writes: bool,
}

impl Access {
    pub fn noun(&self) -> &'static str {
        if self.writes { "write" } else { "read" }
    }
}

impl Interpreter<'_> {
    /// Reads a little-endian number of 1, 2, 4 or 8 bytes.
    #[inline(always)]
    pub(crate) fn load(&mut self, place: Place, address: u64, length: u32) -> Outcome<u64> {
        Ok(match *self.read(place, address, length.into())? {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
            ref bytes => from_bytes(bytes),
        })
    }

    /// Writes one.
    #[inline(always)]
    pub(crate) fn store(&mut self, place: Place, address: u64, length: u32, bits: u64) -> Outcome {
        // The common lengths are spelt out so that their copies need no call.
        match length {
            4 => self.write(place, address, &(bits as u32).to_le_bytes()),
            8 => self.write(place, address, &bits.to_le_bytes()),
            _ => self.write(place, address, &bits.to_le_bytes()[..length as usize]),
        }
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, place: Place, address: u64, length: u64) -> Outcome<&[u8]> {
        let access = Access { place, address, length, writes: false };
        if self.watches_accesses {
            self.watch(access, &[])?;
        }
        let object = self.memory.object(address);
        object.range(address, length).map(|range| &object.bytes[range]).ok_or_else(|| self.refusal(access))
    }

    #[inline(always)]
    pub(crate) fn write(&mut self, place: Place, address: u64, bytes: &[u8]) -> Outcome {
        let access = Access { place, address, length: bytes.len() as u64, writes: true };
        if self.watches_accesses {
            self.watch(access, bytes)?;
        }
        let object = self.memory.object_mut(address);
        match object.range(address, access.length) {
            Some(range) if object.kind != Kind::Constant => object.bytes[range].copy_from_slice(bytes),
            _ => return Err(self.refusal(access)),
        }
        Ok(())
    }

    /// C's `memmove`.
    pub(crate) fn copy(&mut self, place: Place, to: u64, from: u64, length: u64) -> Outcome {
        if length == 0 {
            return Ok(());
        }
        let bytes = self.read(place, from, length)?.to_vec();
        self.write(place, to, &bytes)
    }

    /// C's `memset`.
    pub(crate) fn fill(&mut self, place: Place, address: u64, byte: u8, length: u64) -> Outcome {
        match self.memory.object(address).range(address, length) {
            _ if length == 0 => Ok(()),
            Some(range) => self.write(place, address, &vec![byte; range.len()]),
            None => Err(self.refusal(Access { place, address, length, writes: true })),
        }
    }

    /// Makes the checks beyond that of bounds, before the access happens. `new` is what a write stores.
    #[inline(never)]
    fn watch(&mut self, access: Access, new: &[u8]) -> Outcome {
        let Access { place, address, length, writes } = access;
        let object = self.memory.object(address);
        let Some(range) = object.range(address, length) else { return Ok(()) };
        if self.options.check_alignment {
            self.check_alignment(access)?;
        }
        if !matches!(object.kind, Kind::Private | Kind::Constant) {
            let changes_nothing = writes && object.bytes[range] == *new;
            self.check_footprint(access)?;
            self.check_races(access, changes_nothing)?;
        }
        self.notify(|| Event::Access {
            function: place.function,
            inst: place.inst,
            address,
            bytes: length,
            writes,
        });
        Ok(())
    }

    fn check_alignment(&self, access: Access) -> Outcome {
        let data = access.place.data(self.module);
        let alignment = match data.op {
            Opcode::Atomic | Opcode::CompareExchange => data.ty.bytes(),
            op if op.immediate() == Immediate::Alignment => data.imm,
            _ => 1,
        };
        if access.address.is_multiple_of(alignment.into()) {
            return Ok(());
        }
        let (noun, target) = (access.noun(), self.describe_target(access));
        Err(Stop::fault(
            codes::BROKEN_PROMISE,
            format!("{noun} of {target} is not aligned to {alignment} bytes"),
        ))
    }

    /// Such as "`a[3]`".
    pub(crate) fn describe_target(&self, access: Access) -> String {
        let offset = self.memory.object(access.address).offset_of(access.address) as u64;
        match self.array_name(access) {
            Some(name) if offset.is_multiple_of(access.length) => {
                format!("`{name}[{}]`", offset / access.length)
            }
            Some(name) => format!("byte {offset} of `{name}`"),
            None => format!("byte {offset} of an array"),
        }
    }

    /// The name of the object that is accessed, or else of the pointer to it.
    fn array_name(&self, access: Access) -> Option<Name> {
        let (func, inst) = (&self.module.functions[access.place.function], access.place.inst);
        self.memory.object(access.address).name.clone().or_else(|| {
            let pointer = match func.insts[inst].op {
                Opcode::Call | Opcode::CallIndirect | Opcode::Print | Opcode::Launch => return None,
                Opcode::Copy if !access.writes => func.args(inst)[1],
                _ => func.args(inst)[0],
            };
            let root = match Roots::new(func, &Cfg::new(func)).of(func, pointer) {
                Root::One(root) => func.name_of(root),
                Root::None | Root::Many => None,
            };
            root.or(func.name_of(pointer)).cloned()
        })
    }

    /// Why an access is not allowed.
    #[cold]
    pub(crate) fn refusal(&self, access: Access) -> Stop {
        let Access { place, address, length, writes } = access;
        let (object, array) = (self.memory.object(address), self.array_name(access));
        let name = array.as_ref().map_or("an array".into(), |name| format!("`{name}`"));
        let (code, problem) = match object.kind {
            Kind::Freed => (codes::BAD_POINTER, "after it was freed or went out of scope"),
            Kind::Missing => (codes::UNKNOWN_IMPORT, "which is defined outside the program"),
            Kind::Constant if writes => (codes::BAD_POINTER, "which is constant"),
            Kind::Nothing if !Memory::is_near_null(address) => {
                (codes::BAD_POINTER, "out of the bounds of every object")
            }
            _ => {
                let is_single =
                    !matches!(place.data(self.module).op, Opcode::Copy | Opcode::Fill | Opcode::Call);
                let (offset, size) = (object.offset_of(address), object.bytes.len() as i64);
                // Of a range of bytes, name the first that is outside.
                let (element_bytes, offset) = match is_single {
                    true => (length as u32, offset),
                    false => (1, if offset < 0 { offset } else { offset.max(size) }),
                };
                let site = Site::Bounds { span: Span::NONE, array, element_bytes, writes };
                let diagnostic: Diagnostic = site.diagnostic([offset, size]);
                return if is_single {
                    diagnostic
                } else {
                    diagnostic.with_note("these numbers count bytes")
                }
                .into();
            }
        };
        Stop::fault(code, format!("{} of {name}, {problem}", access.noun()))
    }
}

/// The little-endian number in up to 8 bytes.
pub(crate) fn from_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
