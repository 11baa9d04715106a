//! Running a program: its device, its global variables and the arrays that stay there between calls.

mod argument;
mod interpreted;
pub(crate) mod kernels;
mod native;

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Instant;

use kc_diagnostics::{Code, Diagnostic, Span};
use kc_ir::{FuncId, GlobalId};
use kc_lower::{Entry, Parameter, ParameterKind};
use kc_runtime::Progress;
pub use kc_runtime::{DeviceReport, NestReport, Report};

pub use self::argument::{Argument, Buffer};
use self::argument::{Memory, Operand};
use crate::{Array, Element, Error, Program, Scalar, c_name, codes};

/// Where a program's kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// On a hardware GPU where that pays, and otherwise on the CPU.
    #[default]
    Auto,
    /// On the Vulkan device with this index, or else the best one, however small they are.
    Vulkan(Option<usize>),
    /// On all of the CPU's cores.
    Cpu,
    /// In the interpreter, which is slow and catches races.
    Interp,
}

impl FromStr for Device {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Device, Self::Err> {
        Ok(match text {
            "auto" => Device::Auto,
            "vulkan" => Device::Vulkan(None),
            "cpu" => Device::Cpu,
            "interp" => Device::Interp,
            _ => {
                let index = text.strip_prefix("vulkan:").and_then(|index| index.parse().ok());
                Device::Vulkan(Some(index.ok_or("expected auto, vulkan, vulkan:N, cpu or interp")?))
            }
        })
    }
}

/// The sizes of a CUDA launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// Blocks along each axis.
    pub blocks: [u32; 3],
    /// Threads of a block along each axis.
    pub threads: [u32; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: u32,
}

/// How a call ended, other than in an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It returned, with a value unless it is `void`.
    Returned(Option<Scalar>),
    /// It called `exit` with this status.
    Exited(i32),
}

/// An [`Outcome`] whose value is bits as yet.
#[derive(Debug)]
enum Ending {
    Returned(u64),
    Exited(i32),
}

/// What runs the code: the machine, or the interpreter.
trait Engine {
    /// Runs a function, or a kernel on a grid.
    fn run(
        &mut self,
        function: FuncId,
        grid: Option<Grid>,
        operands: &[Operand<'_>],
    ) -> Result<Ending, Error>;
    /// The memory stays valid until it is released, and may stay on the device between calls.
    fn hold(&mut self, memory: Memory);
    fn release(&mut self, memory: Memory);
    /// Makes held memory current on the host. If the host will write, the device's copy is given up.
    fn fetch(&mut self, memory: Memory, host_writes: bool) -> Result<(), Error>;
    fn global(&mut self, id: GlobalId) -> Result<&mut [u8], Error>;
    /// Finishes the work that `run` has queued.
    fn wait(&mut self) -> Result<(), Error>;
    fn set_timing(&mut self, timing: bool);
    fn progress(&self) -> Progress;
    /// Its `run_ms` is only a correction to the calls' wall time: less any compiling done within them.
    fn take_report(&mut self) -> Report;
}

/// A program on a device.
///
/// The program is trusted as any C code is: checks catch its mistakes, but it may call the C library.
pub struct Session {
    program: Program,
    /// Declared before the arrays, so that it has stopped using them when they are dropped.
    engine: Box<dyn Engine>,
    arrays: BTreeMap<u64, Array>,
    is_batching: bool,
    run_seconds: f64,
}

// SAFETY: an engine's pointers and shared handles lead only to what it or its session owns, and nothing of
// it is tied to a thread between calls.
unsafe impl Send for Session {}

impl Program {
    /// Readies the program to run on a device. It must have been compiled with checks on.
    pub fn session(&self, device: Device) -> Result<Session, Error> {
        if !self.0.options.checks {
            return Err(misuse(
                codes::BAD_VALUE,
                "a program without checks needs `session_unchecked`".into(),
            ));
        }
        // SAFETY: a check stops any access outside an array.
        unsafe { self.session_unchecked(device) }
    }

    /// Readies the program to run on a device, whether or not it has checks.
    ///
    /// # Safety
    ///
    /// Without checks, every call must stay within its arrays and never divide by zero.
    pub unsafe fn session_unchecked(&self, device: Device) -> Result<Session, Error> {
        let engine: Box<dyn Engine> = match device {
            Device::Interp => Box::new(interpreted::Interpreted::new(self)?),
            _ => Box::new(native::Native::new(self, device)?),
        };
        Ok(Session {
            program: self.clone(),
            engine,
            arrays: BTreeMap::new(),
            is_batching: false,
            run_seconds: 0.0,
        })
    }

    /// Calls a function once, on [`Device::Auto`]. Keep a [`Session`] to call more often.
    pub fn call<'a>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Outcome, Error> {
        self.session(Device::Auto)?.call(name, arguments)
    }
}

impl Session {
    /// Takes an array that then stays wherever it was last used.
    pub fn add(&mut self, mut array: Array) -> Buffer {
        self.engine.hold(Memory::of(&mut array));
        let buffer = Buffer::fresh();
        self.arrays.insert(buffer.0, array);
        buffer
    }

    /// Takes a copy of a slice, likewise.
    pub fn buffer<T: Element>(&mut self, elements: &[T]) -> Result<Buffer, Error> {
        Ok(self.add(Array::from_slice(elements)?))
    }

    /// A buffer's present elements.
    pub fn read<T: Element>(&mut self, buffer: &Buffer) -> Result<&[T], Error> {
        let array = self.get(buffer)?;
        array.as_slice().ok_or_else(|| wrong_type::<T>(array.number()))
    }

    /// A buffer's present elements, to change.
    pub fn write<T: Element>(&mut self, buffer: &Buffer) -> Result<&mut [T], Error> {
        let array = self.fetch(buffer, true)?;
        let number = array.number();
        array.as_mut_slice().ok_or_else(|| wrong_type::<T>(number))
    }

    /// A buffer's present array, whatever its type.
    pub fn get(&mut self, buffer: &Buffer) -> Result<&Array, Error> {
        self.fetch(buffer, false).map(|array| &*array)
    }

    /// Gives an array back, with its present contents.
    pub fn take(&mut self, buffer: Buffer) -> Result<Array, Error> {
        let memory = Memory::of(self.fetch(&buffer, false)?);
        self.engine.release(memory);
        Ok(self.arrays.remove(&buffer.0).expect("it was just fetched"))
    }

    /// Frees an array without fetching it.
    pub fn discard(&mut self, buffer: Buffer) {
        if let Some(mut array) = self.arrays.remove(&buffer.0) {
            self.engine.release(Memory::of(&mut array));
        }
    }

    fn fetch(&mut self, buffer: &Buffer, host_writes: bool) -> Result<&mut Array, Error> {
        let memory = Memory::of(self.array(buffer)?);
        self.engine.fetch(memory, host_writes)?;
        self.array(buffer)
    }

    fn array(&mut self, buffer: &Buffer) -> Result<&mut Array, Error> {
        let array = self.arrays.get_mut(&buffer.0);
        array.ok_or_else(|| misuse(codes::BAD_VALUE, "the buffer belongs to another session".into()))
    }

    /// The bytes of a global variable, to read or change.
    pub fn variable(&mut self, name: &str) -> Result<&mut [u8], Error> {
        let variable = self.program.variables().iter().find(|variable| variable.name == name);
        let variable = variable
            .ok_or_else(|| misuse(codes::UNKNOWN_ARGUMENT, format!("there is no variable `{name}`")))?;
        self.engine.global(variable.global)
    }

    /// Calls a C function, and waits for its work.
    pub fn call<'a>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Outcome, Error> {
        self.run(name, None, arguments)
    }

    /// Launches a CUDA kernel, and waits for it.
    pub fn launch<'a>(
        &mut self,
        name: &str,
        grid: Grid,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<(), Error> {
        self.run(name, Some(grid), arguments).map(drop)
    }

    /// Runs `calls` without waiting after each, and then waits once. This is much quicker for many short calls
    /// on [`Buffer`]s. A failed check may be reported by a later call than the one that made it.
    pub fn batch<T>(&mut self, calls: impl FnOnce(&mut Session) -> Result<T, Error>) -> Result<T, Error> {
        let was_batching = std::mem::replace(&mut self.is_batching, true);
        let result = calls(self);
        self.is_batching = was_batching;
        let start = Instant::now();
        let waited = self.engine.wait();
        self.run_seconds += start.elapsed().as_secs_f64();
        waited.and(result)
    }

    /// A count of launches that another thread can watch during a call. The interpreter keeps none.
    pub fn progress(&self) -> Progress {
        self.engine.progress()
    }

    /// Starts or stops measuring each nest on the GPU, which slows short launches a little.
    pub fn set_timing(&mut self, timing: bool) {
        self.engine.set_timing(timing);
    }

    /// What has been done since this was last called.
    pub fn take_report(&mut self) -> Report {
        let report = self.engine.take_report();
        let run_ms = std::mem::take(&mut self.run_seconds) * 1e3 + report.run_ms;
        Report { run_ms: run_ms.max(0.0), ..report }
    }

    fn run<'a>(
        &mut self,
        name: &str,
        grid: Option<Grid>,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Outcome, Error> {
        let program = self.program.clone();
        let entry = program.entry(name)?;
        check_launch(&program, entry, grid)?;
        let arguments: Vec<Argument<'a>> = arguments.into_iter().collect();
        if arguments.len() != entry.parameters.len() {
            let message =
                format!("`{name}` takes {} arguments, not {}", entry.parameters.len(), arguments.len());
            return Err(misuse(codes::MISSING_ARGUMENT, message));
        }
        let operand = |(index, argument)| {
            self.operand(&entry.parameters[index], program.may_write(entry, index), argument)
        };
        let operands: Vec<Operand<'a>> =
            arguments.into_iter().enumerate().map(operand).collect::<Result<_, _>>()?;

        let start = Instant::now();
        let borrowed = || operands.iter().filter_map(Operand::borrowed);
        borrowed().for_each(|memory| self.engine.hold(memory));
        let ended =
            program.0.trace.stage("run", || self.engine.run(entry.function, grid, &operands)).and_then(
                |ending| {
                    borrowed().try_for_each(|memory| self.engine.fetch(memory, false))?;
                    if !self.is_batching {
                        self.engine.wait()?;
                    }
                    Ok(ending)
                },
            );
        borrowed().for_each(|memory| self.engine.release(memory));
        self.run_seconds += start.elapsed().as_secs_f64();
        Ok(match ended? {
            Ending::Returned(bits) => {
                Outcome::Returned(entry.result.map(|number| Scalar::from_bits(number, bits)))
            }
            Ending::Exited(status) => Outcome::Exited(status),
        })
    }

    fn operand<'a>(
        &mut self,
        parameter: &Parameter,
        is_written: bool,
        argument: Argument<'a>,
    ) -> Result<Operand<'a>, Error> {
        let bad = |cause: String| {
            misuse(codes::BAD_VALUE, format!("cannot pass this as `{}`: {cause}", parameter.name))
        };
        let operand = argument.into_operand(|buffer| Ok(Memory::of(self.array(buffer)?)))?;
        match (&parameter.kind, operand) {
            (&ParameterKind::Scalar(number), Operand::Scalar(value)) => {
                let converted = value.convert(number).map(Operand::Scalar);
                converted.ok_or_else(|| bad(format!("{value} does not fit in `{}`", c_name(number))))
            }
            (ParameterKind::Scalar(_), _) => Err(bad("it takes a number".into())),
            (ParameterKind::Pointer(_), Operand::Scalar(_)) => Err(bad("it takes an array".into())),
            (ParameterKind::Pointer(_), Operand::Strings(_)) => Ok(operand),
            (ParameterKind::Pointer(declared), Operand::Borrowed(memory) | Operand::Held(memory)) => {
                if let Some(number) = declared.number.filter(|&number| number != memory.number) {
                    return Err(bad(format!(
                        "it takes an array of `{}`, not `{}`",
                        c_name(number),
                        c_name(memory.number)
                    )));
                }
                if is_written && !memory.is_writable {
                    return Err(bad("it may be written, so it needs a mutable slice".into()));
                }
                Ok(operand)
            }
        }
    }
}

fn misuse(code: &'static Code, message: String) -> Error {
    Diagnostic::error(code, Span::NONE, message).into()
}

fn wrong_type<T: Element>(number: crate::Number) -> Error {
    misuse(codes::BAD_VALUE, format!("the buffer holds `{}`, not `{}`", c_name(number), c_name(T::NUMBER)))
}

/// CUDA's limits on a launch hold on every device.
fn check_launch(program: &Program, entry: &Entry, grid: Option<Grid>) -> Result<(), Error> {
    let name = &entry.name;
    let most = entry.max_threads.unwrap_or(1024).min(1024);
    let message = match (program.is_kernel(entry), grid) {
        (false, None) => return Ok(()),
        (false, Some(_)) => format!("`{name}` is no CUDA kernel, so it takes no grid or block"),
        (true, None) => format!("`{name}` is a CUDA kernel, so it needs a grid and a block"),
        (true, Some(grid)) => {
            match grid.threads.iter().fold(1u64, |count, &axis| count.saturating_mul(axis.into())) {
                count if count == 0 || count > most.into() => {
                    format!("a block of `{name}` holds 1 to {most} threads, not {count}")
                }
                _ if grid.blocks.contains(&0) => "a grid needs at least one block along each axis".into(),
                _ => return Ok(()),
            }
        }
    };
    Err(program.error(Diagnostic::error(codes::BAD_LAUNCH, entry.span, message)))
}
