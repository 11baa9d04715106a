//! One launch, with its pointers resolved to objects and to the bytes that it needs.

use std::ops::Range;

use kc_interface::host::{LaunchHeader, Parameter, PointerArgument, PointerUse, UNBOUNDED};
use smallvec::SmallVec;

use super::objects::{Objects, intersect, offset_range};
use super::{Form, Given, KernelInfo, LaunchFacts, Program, RunError, Variant};

/// CUDA's own limits, which hold whatever the device.
const MAX_BLOCK_THREADS: u64 = 1024;
const MAX_BLOCK_DEPTH: u32 = 64;
const MAX_SHARED_BYTES: u32 = 227 << 10;

/// Nothing says how much a CUDA thread does. This many operations spreads all but tiny grids over threads.
const CUDA_THREAD_WORK: u64 = 1024;

/// A launch of a CUDA kernel.
#[derive(Clone, Copy, Debug)]
pub struct GridLaunch<'a> {
    /// The kernel's number.
    pub kernel: u32,
    /// Blocks along each axis.
    pub grid: [u32; 3],
    /// Threads of a block along each axis.
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared_bytes: u32,
    /// One word for each parameter: a number's bits, zero-extended, or a host address.
    pub arguments: &'a [u64],
}

pub(super) struct Job {
    /// The variant for the CPU, which a GPU refines.
    pub variant: Variant,
    /// Iterations of a nest, or blocks of a grid. None is 0.
    pub counts: [u32; 3],
    /// An estimate of all its operations.
    pub work: u64,
    pub arguments: SmallVec<[Argument; 8]>,
    /// One for each of the kernel's globals.
    pub globals: Vec<Pointer>,
    /// Receives a word for each accumulator.
    pub results: *mut u64,
}

pub(super) enum Argument {
    Scalar(u64),
    Pointer(Pointer),
}

pub(super) struct Pointer {
    pub address: usize,
    pub bounds: Bounds,
    /// The bytes that may be read or written.
    pub touched: Range<usize>,
    pub written: Range<usize>,
    /// Whether every byte that is touched is written before it is read.
    pub overwrites: bool,
}

/// What is known of the memory behind a pointer.
pub(super) enum Bounds {
    /// It belongs to this object.
    Object(Range<usize>),
    /// Its object is unknown, but holds all that the launch touches.
    Footprint,
    Unknown,
}

impl Job {
    /// Reads a launch as host code lays it out. There is no job if the nest is empty.
    ///
    /// # Safety
    ///
    /// `words` must hold a [`LaunchHeader`], and then an argument for each of the kernel's parameters.
    pub unsafe fn of_nest(
        kernel: u32,
        info: &KernelInfo,
        words: *const u64,
        objects: &Objects,
    ) -> Option<Job> {
        let mut words = Words(words);
        // SAFETY: the header comes first.
        let header: LaunchHeader = unsafe { words.take() };
        if header.counts.iter().any(|&count| count <= 0) {
            return None;
        }
        let mut inside = true;
        let arguments = info.parameters.iter().map(|parameter| match *parameter {
            // SAFETY: the arguments follow, in the order of the parameters.
            Parameter::Scalar => Argument::Scalar(unsafe { words.take() }),
            Parameter::Pointer(usage) => {
                // SAFETY: as above.
                let (pointer, fits) = Pointer::with_footprint(unsafe { words.take() }, usage, objects);
                inside &= fits;
                Argument::Pointer(pointer)
            }
        });
        let arguments = arguments.collect();
        let counts = header.counts.map(|count| count as u32);
        Some(Job {
            variant: Variant::new(kernel, if inside { Form::Trusting } else { Form::Checked }),
            counts,
            work: volume(counts).saturating_mul(header.work.max(1) as u64),
            arguments,
            globals: globals(info, objects),
            results: header.results,
        })
    }

    pub fn of_grid(launch: &GridLaunch<'_>, info: &KernelInfo, objects: &Objects) -> Result<Job, RunError> {
        check_grid(launch, info).map_err(RunError::InvalidLaunch)?;
        let GridLaunch { kernel, grid, block, shared_bytes, arguments } = *launch;
        let arguments = info.parameters.iter().zip(arguments).map(|(parameter, &word)| match parameter {
            Parameter::Scalar => Argument::Scalar(word),
            Parameter::Pointer(usage) => {
                Argument::Pointer(Pointer::whole(word as usize, usage.writes_anywhere, objects))
            }
        });
        Ok(Job {
            variant: Variant::new(kernel, Form::Grid { block, shared_bytes }),
            counts: grid,
            work: volume(grid).saturating_mul(volume(block) * CUDA_THREAD_WORK),
            arguments: arguments.collect(),
            globals: globals(info, objects),
            results: std::ptr::null_mut(),
        })
    }

    /// The same job, for the variant that assumes all that the program finds true of it.
    pub fn specialized(mut self, program: &dyn Program) -> Job {
        let given = |argument: &Argument| match argument {
            Argument::Scalar(bits) => Given::Scalar(*bits),
            Argument::Pointer(pointer) => {
                Given::Pointer { address: pointer.address, extent: pointer.extent() }
            }
        };
        let arguments: SmallVec<[Given; 16]> = self.arguments.iter().map(given).collect();
        let Variant { kernel, form, .. } = self.variant;
        self.variant.assumes =
            program.assumptions(&LaunchFacts { kernel, form, counts: self.counts, arguments: &arguments });
        self
    }

    pub fn is_grid(&self) -> bool {
        matches!(self.variant.form, Form::Grid { .. })
    }

    /// How many pieces of it could run at once.
    pub fn parallelism(&self) -> u64 {
        match self.variant.form {
            Form::Grid { block, .. } => volume(self.counts).saturating_mul(volume(block)),
            Form::Trusting | Form::Checked | Form::AnyGrid => volume(self.counts),
        }
    }

    pub fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        self.arguments.iter().filter_map(Argument::pointer).chain(&self.globals)
    }

    /// Each pointer with the index of its parameter, counting globals after those.
    pub fn numbered_pointers(&self) -> impl Iterator<Item = (u32, &Pointer)> {
        let all = self.arguments.iter().map(Argument::pointer).chain(self.globals.iter().map(Some));
        (0..).zip(all).filter_map(|(index, pointer)| Some((index, pointer?)))
    }

    /// The number of the first pointer whose memory cannot be mirrored.
    pub fn unknown_extent(&self) -> Option<usize> {
        self.numbered_pointers()
            .find(|(_, it)| matches!(it.bounds, Bounds::Unknown))
            .map(|(index, _)| index as usize)
    }
}

impl Argument {
    fn pointer(&self) -> Option<&Pointer> {
        match self {
            Argument::Pointer(pointer) => Some(pointer),
            Argument::Scalar(_) => None,
        }
    }
}

impl Pointer {
    /// Resolves a nest's pointer, and says whether its footprint may be trusted.
    fn with_footprint(argument: PointerArgument, usage: PointerUse, objects: &Objects) -> (Pointer, bool) {
        let address = argument.address as usize;
        let (footprint, written) =
            (offset_range(address, argument.touched), offset_range(address, argument.written));
        let looks_back = !footprint.is_empty() && footprint.end <= address;
        let object =
            looks_back.then(|| objects.ending_at(address)).flatten().or_else(|| objects.owner(address));

        let all = object.clone().unwrap_or(0..usize::MAX);
        let clamped = intersect(&footprint, &all);
        let fits = footprint.is_empty() || clamped == footprint;
        let predictable = !usage.reads_anywhere && !usage.writes_anywhere;
        let pointer = Pointer {
            address,
            bounds: match object {
                Some(object) => Bounds::Object(object),
                None if predictable && usage.exact && !footprint.is_empty() => Bounds::Footprint,
                None => Bounds::Unknown,
            },
            written: if usage.writes_anywhere { all.clone() } else { intersect(&written, &all) },
            overwrites: usage.overwrites && predictable && fits && written == footprint,
            touched: if predictable { clamped } else { all },
        };
        (pointer, fits)
    }

    /// A pointer through which any of its object may be used.
    fn whole(address: usize, written: bool, objects: &Objects) -> Pointer {
        let object = objects.owner(address);
        let touched = object.clone().unwrap_or(0..usize::MAX);
        Pointer {
            address,
            bounds: object.map_or(Bounds::Unknown, Bounds::Object),
            written: if written { touched.clone() } else { 0..0 },
            touched,
            overwrites: false,
        }
    }

    /// The addresses that its mirror must stand for.
    pub fn window(&self) -> &Range<usize> {
        match &self.bounds {
            Bounds::Object(object) => object,
            Bounds::Footprint | Bounds::Unknown => &self.touched,
        }
    }

    pub fn has_object(&self) -> bool {
        matches!(self.bounds, Bounds::Object(_))
    }

    /// The offsets from the pointer that the kernel's checks allow.
    pub fn extent(&self) -> [i64; 2] {
        match self.bounds {
            Bounds::Object(_) | Bounds::Footprint => extent(self.address, Some(self.window().clone())),
            Bounds::Unknown => extent(self.address, None),
        }
    }
}

/// The offsets from an address to the ends of its object.
#[inline]
pub(super) fn extent(address: usize, object: Option<Range<usize>>) -> [i64; 2] {
    let offset = |end: usize| end.wrapping_sub(address) as i64;
    object.map_or([-UNBOUNDED, UNBOUNDED], |object| [offset(object.start), offset(object.end)])
}

pub(super) fn volume(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().fold(1, |volume, size| volume.saturating_mul(size.into()))
}

fn globals(info: &KernelInfo, objects: &Objects) -> Vec<Pointer> {
    info.globals
        .iter()
        .map(|global| Pointer::whole(global.address as usize, global.written, objects))
        .collect()
}

fn check_grid(launch: &GridLaunch<'_>, info: &KernelInfo) -> Result<(), String> {
    let (threads, given, wanted) = (volume(launch.block), launch.arguments.len(), info.parameters.len());
    if !(1..=MAX_BLOCK_THREADS).contains(&threads) {
        Err(format!("a block has from 1 to {MAX_BLOCK_THREADS} threads, and this one has {threads}"))
    } else if launch.block[2] > MAX_BLOCK_DEPTH {
        Err(format!("a block has at most {MAX_BLOCK_DEPTH} threads along z"))
    } else if launch.grid.iter().any(|&blocks| blocks == 0 || blocks > i32::MAX as u32) {
        Err(format!("a grid has from 1 to {} blocks along each axis", i32::MAX))
    } else if launch.shared_bytes > MAX_SHARED_BYTES {
        Err(format!("a block has at most {MAX_SHARED_BYTES} bytes of shared memory"))
    } else if given != wanted {
        Err(format!("the kernel takes {wanted} arguments, and was given {given}"))
    } else {
        Ok(())
    }
}

/// A cursor in the words of a launch.
struct Words(*const u64);

impl Words {
    /// # Safety
    ///
    /// The next words must hold a `T`, whose size is a whole number of them.
    unsafe fn take<T>(&mut self) -> T {
        // SAFETY: the caller's promise.
        let value = unsafe { self.0.cast::<T>().read() };
        self.0 = self.0.wrapping_byte_add(size_of::<T>());
        value
    }
}
