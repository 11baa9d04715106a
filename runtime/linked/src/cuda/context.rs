//! The process's device, opened at the first call, and the errors that calls leave behind.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use kc_interface::host::CPU_SHARED_BYTES;
use kc_runtime::vulkan::{DeviceKind, DeviceOptions};
use kc_runtime::{DeviceChoice, Report, Run, RunError, RunOptions};

use super::error::{Code, Outcome, explain};
use super::events::Event;
use super::launch::Kernel;
use super::memory::Memory;
use super::print::set_printer;
use super::registry::registry;
use crate::process::{new_run, run_options, wants_report};
use crate::{Failure, Status};

const MAX_BLOCK_THREADS: u32 = 1024;

/// Vulkan does not count a GPU's processors. Programs size their grids by these, which fill a large one.
const DISCRETE_PROCESSORS: u32 = 128;
const INTEGRATED_PROCESSORS: u32 = 16;

pub(super) struct Context {
    /// Declared before the memory, so that it has stopped using that when it is dropped.
    pub run: Run,
    pub memory: Memory,
    pub description: Description,
    /// By their stubs.
    pub kernels: BTreeMap<usize, Kernel>,
    pub events: BTreeMap<usize, Event>,
    /// The fault of a kernel that ran on the CPU. As on a GPU, the program hears of it when it next waits.
    pub unreported: Option<Code>,
    /// Whether a kernel has been given a pointer that is not the device's.
    pub met_host_pointer: bool,
    /// The bytes that copies have taken to the GPU, and from it.
    pub copied: [u64; 2],
    sticky: Option<Code>,
}

/// `struct __kcDevice`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Description {
    name: [u8; 256],
    pub memory_bytes: usize,
    processors: u32,
    pub block_threads: u32,
    pub shared_bytes: u32,
    is_integrated: u32,
}

enum State {
    Closed,
    Open(Box<Context>),
    /// Every call gives this.
    Unavailable(Code),
}

// SAFETY: the units are shared between threads already, and the rest of a run is bound to none.
unsafe impl Send for State {}

thread_local! {
    static LAST_ERROR: Cell<Code> = const { Cell::new(Code::SUCCESS) };
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State::Closed);
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One for each time that the device has closed.
static REPORTS: Mutex<Vec<Report>> = Mutex::new(Vec::new());

/// Makes one call of the API.
pub(super) fn call(action: impl FnOnce(&mut Context) -> Outcome) -> Code {
    let mut state = state();
    if let State::Closed = *state {
        *state = Context::open().map_or(State::Unavailable(Code::NO_DEVICE), |it| State::Open(Box::new(it)));
    }
    let code = match &mut *state {
        State::Open(context) => context.sticky.unwrap_or_else(|| context.attempt(action)),
        State::Unavailable(code) => *code,
        State::Closed => Code::NO_DEVICE,
    };
    if code != Code::SUCCESS {
        LAST_ERROR.set(code);
    }
    code
}

pub(super) fn last_error(clears: bool) -> Code {
    let last = if clears { LAST_ERROR.replace(Code::SUCCESS) } else { LAST_ERROR.get() };
    if let State::Open(context) = &*state() { context.sticky.unwrap_or(last) } else { last }
}

/// Frees everything on the device, and forgets its errors.
pub(super) fn reset() {
    let mut state = state();
    if let State::Open(context) = &mut *state {
        context.finish();
        *state = State::Closed;
        registry().restore_variables();
    }
    LAST_ERROR.set(Code::SUCCESS);
}

/// A driver's own exit handlers run after this one, and must find it idle and then be left alone.
extern "C" fn at_exit() {
    let mut state = state();
    if let State::Open(context) = &mut *state {
        context.finish();
        if context.is_gpu() {
            std::mem::forget(std::mem::replace(&mut *state, State::Unavailable(Code::UNLOADING)));
        }
    }
}

/// What the program's kernels did, once it is exiting.
pub(crate) fn take_reports() -> Vec<Report> {
    std::mem::take(&mut REPORTS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// A program's pointers belong to one device, so `auto` must choose once and for all.
fn open_run() -> Result<Run, Failure> {
    let options = run_options(None)?;
    if options.device != DeviceChoice::Auto {
        return Ok(new_run(options)?);
    }
    let vulkan = DeviceOptions { hardware_only: true, ..options.vulkan };
    let on_gpu = new_run(RunOptions { device: DeviceChoice::Vulkan, vulkan });
    Ok(on_gpu.or_else(|_| new_run(RunOptions { device: DeviceChoice::Cpu, ..options }))?)
}

impl Context {
    fn open() -> Option<Context> {
        static AT_EXIT: Once = Once::new();
        let mut run = open_run().map_err(explain).ok()?;
        run.set_queueing(true);
        run.set_timing(wants_report());
        // SAFETY: the handler is a function of this library, which is never unloaded.
        AT_EXIT.call_once(|| _ = unsafe { libc::atexit(at_exit) });
        Some(Context {
            description: Description::of(&run),
            memory: Memory::new(&run),
            run,
            kernels: BTreeMap::new(),
            events: BTreeMap::new(),
            unreported: None,
            met_host_pointer: false,
            copied: [0; 2],
            sticky: None,
        })
    }

    fn attempt(&mut self, action: impl FnOnce(&mut Context) -> Outcome) -> Code {
        self.memory.add_new_variables(&mut self.run);
        let code = action(self).err().unwrap_or(Code::SUCCESS);
        self.sticky = code.is_sticky().then_some(code);
        if code == Code::ILLEGAL_ADDRESS && self.met_host_pointer {
            explain("  note: a kernel was given a pointer to no device, managed or pinned memory");
        }
        code
    }

    pub fn is_gpu(&self) -> bool {
        self.run.device().is_some()
    }

    /// Finishes all work, and gives managed memory back to the host.
    pub fn synchronize(&mut self) -> Outcome {
        let finished = self.run.wait();
        set_printer(None);
        match finished {
            // CUDA too drops what does not fit.
            Err(error @ RunError::TooMuchPrinted) => explain(format!("warning: {error}")),
            finished => finished?,
        }
        self.memory.return_to_host(&mut self.run)?;
        self.unreported.take().map_or(Ok(()), Err)
    }

    /// Ends the device's work, and keeps what it did for the report.
    fn finish(&mut self) {
        _ = self.synchronize();
        if wants_report() {
            let mut report = self.run.take_report(crate::Units::locate);
            report.bytes_uploaded += self.copied[0];
            report.bytes_downloaded += self.copied[1];
            REPORTS.lock().unwrap_or_else(PoisonError::into_inner).push(report);
        }
    }
}

/// Ends a program that has asked one of NVIDIA's libraries to compute. Its caller might not look at a status.
pub(super) fn missing_function(name: &str) -> ! {
    let message = format!("the program calls `{name}`, but kc does not provide NVIDIA's libraries");
    Failure::new(Status::Misuse, "E0843", message).with_help("write that step as a kernel").exit()
}

impl Description {
    fn of(run: &Run) -> Description {
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as u32;
        let mut description = Description {
            name: [0; 256],
            memory_bytes: kc_runtime::system::physical_memory(),
            processors: cores,
            block_threads: MAX_BLOCK_THREADS,
            shared_bytes: CPU_SHARED_BYTES,
            is_integrated: 1,
        };
        if let Some(info) = run.device() {
            description.memory_bytes = info.memory_bytes as usize;
            description.block_threads = info.target.limits.group_invocations.min(MAX_BLOCK_THREADS);
            description.shared_bytes = info.target.limits.shared_bytes;
            (description.processors, description.is_integrated) = match info.kind {
                DeviceKind::Discrete | DeviceKind::Virtual => (DISCRETE_PROCESSORS, 0),
                DeviceKind::Integrated => (INTEGRATED_PROCESSORS, 1),
                DeviceKind::Software | DeviceKind::CompileOnly => (cores, 1),
            };
        }
        let name = run.device().map_or("CPU", |info| &info.name);
        description.name[..255].iter_mut().zip(name.bytes()).for_each(|(to, byte)| *to = byte);
        description
    }
}
