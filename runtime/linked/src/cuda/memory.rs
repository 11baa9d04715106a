//! The memory that kernels may be given.
//!
//! | Kind | On a GPU |
//! |---|---|
//! | Device | A buffer, named by its device address |
//! | Pinned | A buffer in the host's memory, which copies and kernels reach directly |
//! | Managed | The same where memory is unified. Otherwise host memory, which goes to the GPU for a launch and comes back when the program waits |
//! | Registered | Host memory that travels likewise |
//! | Variable | Host memory that stays on the GPU until a copy asks for it |

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::ptr::null_mut;

use kc_runtime::vulkan::{self, Buffer, Device};
use kc_runtime::{Run, RunError};

use super::displaced::Displaced;
use super::error::{Code, Outcome};
use super::registry::registry;
use crate::{Unit, Units};

/// What CUDA promises of an allocation.
const ALIGNMENT: usize = 256;

/// A multiple of every machine's page size.
const PAGE: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Device,
    Pinned,
    Managed,
    Registered,
    Variable,
    ManagedVariable,
}

pub(super) struct Allocation {
    pub start: usize,
    pub size: usize,
    pub kind: Kind,
    /// The buffer that holds its only copy, if one does.
    pub buffer: Option<Buffer>,
    _host: Option<HostMemory>,
}

enum HostMemory {
    Heap(*mut c_void),
    Mapping(*mut c_void, usize),
}

impl HostMemory {
    fn allocate(size: usize) -> Outcome<(usize, HostMemory)> {
        let mut start = null_mut();
        // SAFETY: any size may be asked for, and the alignment is a power of two.
        let failed = unsafe { libc::posix_memalign(&mut start, ALIGNMENT, size) } != 0;
        if failed { Err(Code::OUT_OF_MEMORY) } else { Ok((start as usize, HostMemory::Heap(start))) }
    }

    /// Memory at just this address, if nothing is there yet.
    fn map_at(start: usize, size: usize) -> Option<HostMemory> {
        let made = kc_runtime::system::map_at(start, size)?;
        Some(HostMemory::Mapping(made, size)).filter(|_| made as usize == start)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: it came from the matching call, and the run has been told to forget it.
        unsafe {
            match *self {
                HostMemory::Heap(start) => libc::free(start),
                HostMemory::Mapping(start, size) => _ = libc::munmap(start, size),
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Memory {
    /// By their starts.
    all: BTreeMap<usize, Allocation>,
    /// The starts of those that are shared with the host, and that kernels have been given since the program waited.
    lent: BTreeSet<usize>,
    pub displaced: Displaced,
    known_variables: usize,
    pub device_bytes: usize,
}

impl Allocation {
    pub fn contains(&self, address: usize) -> bool {
        (self.start..self.start + self.size).contains(&address)
    }

    fn is_lendable(&self) -> bool {
        matches!(self.kind, Kind::Managed | Kind::Registered | Kind::ManagedVariable)
    }
}

/// A buffer on the GPU, or `None` on the CPU.
fn new_buffer(
    run: &mut Run,
    make: impl FnOnce(&Device) -> Result<Buffer, vulkan::Error>,
) -> Outcome<Option<Buffer>> {
    match run.with_device(|device| Ok(make(device)))?.transpose() {
        Err(error) if error.is_refusal() => Err(Code::OUT_OF_MEMORY),
        made => Ok(made.map_err(RunError::from)?),
    }
}

impl Memory {
    pub fn new(run: &Run) -> Memory {
        let follows_pointers = |unit: &Unit| {
            unit.bundle().cuda.is_some() && unit.bundle().kernels.iter().any(|it| it.follows_pointers)
        };
        let is_watched = run.device().is_some() && Units::find(follows_pointers).is_some();
        Memory { displaced: Displaced::new(is_watched), ..Memory::default() }
    }

    /// The allocation that an address lies in, or is one past the end of.
    pub fn find(&self, address: usize) -> Option<&Allocation> {
        self.all.range(..=address).next_back().map(|(_, it)| it).filter(|it| address - it.start <= it.size)
    }

    pub fn allocate(&mut self, run: &mut Run, kind: Kind, size: usize) -> Outcome<usize> {
        if size == 0 {
            return Ok(0);
        }
        // The spare byte keeps a pointer just past one allocation out of the next.
        let padded = size.checked_add(1).filter(|&it| it < isize::MAX as usize).ok_or(Code::OUT_OF_MEMORY)?;
        let is_unified = run.with_device(|device| Ok(device.has_unified_memory()))?;
        if kind == Kind::Managed && is_unified == Some(false) {
            return self.allocate_travelling(run, size);
        }
        let buffer = new_buffer(run, |device| match kind {
            Kind::Device => device.buffer(padded as u64),
            _ => device.host_buffer(padded as u64),
        })?;
        let own_address = buffer.as_ref().and_then(|buffer| match kind {
            Kind::Device => Some(buffer.address() as usize).filter(|&address| address != 0),
            _ => buffer.host_address().map(|address| address as usize),
        });
        // On a GPU that has no addresses, memory that is never touched lends the buffer its own.
        let (start, host) = match own_address {
            Some(start) => (start, None),
            None => HostMemory::allocate(padded).map(|(start, host)| (start, Some(host)))?,
        };
        // SAFETY: the allocation is kept until it is untracked, and a run with a GPU launches nowhere else.
        unsafe {
            match &buffer {
                Some(buffer) => run.track_resident(start as *mut u8, size, buffer.clone()),
                None => run.track(start as *mut u8, size),
            }
        }
        if kind == Kind::Managed && buffer.as_ref().is_some_and(|buffer| buffer.address() != start as u64) {
            self.displaced.insert(start, size);
        }
        Ok(self.insert(Allocation { start, size, kind, buffer, _host: host }))
    }

    /// Puts managed memory at its buffer's device address if that is free, so that both sides can follow the
    /// pointers that it holds.
    fn allocate_travelling(&mut self, run: &mut Run, size: usize) -> Outcome<usize> {
        let mapped = (size + 1).next_multiple_of(PAGE);
        let buffer =
            new_buffer(run, |device| device.buffer((mapped + PAGE) as u64))?.ok_or(Code::NO_DEVICE)?;
        let address = buffer.address() as usize;
        let shared = address.next_multiple_of(PAGE);
        let (start, offset, host) = match HostMemory::map_at(shared, mapped).filter(|_| address != 0) {
            Some(host) => (shared, shared - address, host),
            None => {
                let (start, host) = HostMemory::allocate(size + 1)?;
                self.displaced.insert(start, size);
                (start, 0, host)
            }
        };
        // SAFETY: the allocation is kept until it is untracked.
        unsafe { run.track_anchored(start as *mut u8, size, buffer, offset) };
        Ok(self.insert(Allocation { start, size, kind: Kind::Managed, buffer: None, _host: Some(host) }))
    }

    /// Lets kernels use memory that is the program's own.
    ///
    /// # Safety
    ///
    /// It must stay valid until it is freed here.
    pub unsafe fn register(&mut self, run: &mut Run, kind: Kind, start: usize, size: usize) -> Outcome {
        let end = start.checked_add(size).filter(|_| start != 0 && size != 0).ok_or(Code::INVALID_VALUE)?;
        if self.all.range(..end).next_back().is_some_and(|(_, it)| it.start + it.size > start) {
            return Err(Code::ALREADY_REGISTERED);
        }
        // SAFETY: the caller's promise.
        unsafe { run.track(start as *mut u8, size) };
        self.displaced.insert(start, size);
        self.insert(Allocation { start, size, kind, buffer: None, _host: None });
        Ok(())
    }

    /// Registers the variables of the files that have started since the last call.
    pub fn add_new_variables(&mut self, run: &mut Run) {
        for variable in &registry().variables[self.known_variables..] {
            let kind = if variable.is_managed { Kind::ManagedVariable } else { Kind::Variable };
            // SAFETY: a variable lasts as long as the process. An empty one needs no registering.
            _ = unsafe { self.register(run, kind, variable.address, variable.size) };
            self.known_variables += 1;
        }
    }

    fn insert(&mut self, allocation: Allocation) -> usize {
        let start = allocation.start;
        self.device_bytes +=
            if matches!(allocation.kind, Kind::Device | Kind::Managed) { allocation.size } else { 0 };
        self.all.insert(start, allocation);
        start
    }

    /// Frees what starts here, if it is of one of these kinds. The device must be idle.
    pub fn free(&mut self, run: &mut Run, start: usize, kinds: &[Kind]) -> Option<()> {
        let allocation = self.all.get(&start).filter(|it| kinds.contains(&it.kind))?;
        self.device_bytes -=
            if matches!(allocation.kind, Kind::Device | Kind::Managed) { allocation.size } else { 0 };
        run.untrack(start as *mut u8);
        self.lent.remove(&start);
        self.displaced.remove(start);
        self.all.remove(&start).map(drop)
    }

    /// Notes that a kernel will use the memory at an address, and says whether it is any that kernels may.
    pub fn lend(&mut self, address: usize) -> bool {
        let Some(allocation @ &Allocation { start, size, .. }) = self.find(address) else { return false };
        if allocation.is_lendable() && self.lent.insert(start) {
            // SAFETY: it is the host's memory, which no kernel has until now.
            unsafe { self.displaced.search(start as *const u8, size) };
        }
        true
    }

    /// Notes that a kernel may use any memory.
    pub fn lend_everything(&mut self) {
        let starts: Vec<_> = self.all.values().filter(|it| it.is_lendable()).map(|it| it.start).collect();
        starts.into_iter().for_each(|start| _ = self.lend(start));
    }

    pub fn has_lent(&self) -> bool {
        !self.lent.is_empty()
    }

    pub fn return_to_host(&mut self, run: &mut Run) -> Result<(), RunError> {
        std::mem::take(&mut self.lent)
            .into_iter()
            .try_for_each(|start| run.fetch(start as *const u8, self.all[&start].size, true))
    }
}
