//! The C functions that the headers declare. Each is linked as `kc_` and its name, and takes pointers that are
//! null or as CUDA documents them. Streams are ignored, since there is one queue.

#![allow(non_snake_case, reason = "CUDA's own names")]

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;

use smallvec::SmallVec;

use super::context::{self, Context, Description, call};
use super::copy::{Extent, Rows};
use super::error::{Code, Outcome};
use super::launch::Configuration;
use super::memory::Kind;
use super::registry::registry;

const EVENT_DISABLE_TIMING: u32 = 2;

thread_local! {
    /// Of the launches whose arguments are being evaluated, which may launch others. It is never dropped, since
    /// destructors may launch too.
    static CONFIGURATIONS: RefCell<ManuallyDrop<SmallVec<[Configuration; 4]>>> = RefCell::default();
}

macro_rules! exported {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(export_name = concat!("kc_", stringify!($name)))]
        unsafe extern "C" fn $name($($parameter: $ty),*) $(-> $result)? $body
    )*};
}

/// Makes a call that gives its result through a pointer.
fn give<T>(to: Option<&mut T>, make: impl FnOnce(&mut Context) -> Outcome<T>) -> Code {
    call(|context| {
        let to = to.ok_or(Code::INVALID_VALUE)?;
        make(context).map(|made| *to = made)
    })
}

fn allocate(to: Option<&mut usize>, kind: Kind, bytes: usize) -> Code {
    give(to.map(|to| (*to = 0, to).1), |context| context.memory.allocate(&mut context.run, kind, bytes))
}

fn free(start: usize, kinds: &[Kind], otherwise: Code) -> Code {
    call(|context| {
        context.synchronize()?;
        if start == 0 { Ok(()) } else { context.memory.free(&mut context.run, start, kinds).ok_or(otherwise) }
    })
}

exported! {
    fn cudaGetLastError() -> Code {
        context::last_error(true)
    }

    fn cudaPeekAtLastError() -> Code {
        context::last_error(false)
    }

    fn cudaReturn(outcome: Code) -> Code {
        call(|_| if outcome == Code::SUCCESS { Ok(()) } else { Err(outcome) })
    }

    fn cudaMissingFunction(name: *const c_char) {
        // SAFETY: the headers pass a literal.
        context::missing_function(&unsafe { CStr::from_ptr(name) }.to_string_lossy())
    }

    fn cudaDeviceSynchronize() -> Code {
        call(Context::synchronize)
    }

    fn cudaDeviceReset() -> Code {
        context::reset();
        Code::SUCCESS
    }

    fn cudaDescribeDevice(to: Option<&mut Description>) -> Code {
        give(to, |context| Ok(context.description))
    }

    fn cudaMemGetInfo(available: Option<&mut usize>, total: Option<&mut usize>) -> Code {
        call(|context| {
            let bytes = context.description.memory_bytes;
            available.into_iter().for_each(|to| *to = bytes.saturating_sub(context.memory.device_bytes));
            total.into_iter().for_each(|to| *to = bytes);
            Ok(())
        })
    }

    fn cudaMalloc(to: Option<&mut usize>, bytes: usize) -> Code {
        allocate(to, Kind::Device, bytes)
    }

    fn cudaMallocManaged(to: Option<&mut usize>, bytes: usize, _flags: u32) -> Code {
        allocate(to, Kind::Managed, bytes)
    }

    fn cudaHostAlloc(to: Option<&mut usize>, bytes: usize, _flags: u32) -> Code {
        allocate(to, Kind::Pinned, bytes)
    }

    fn cudaHostRegister(start: usize, bytes: usize, _flags: u32) -> Code {
        // SAFETY: CUDA asks the same of its caller.
        call(|context| unsafe { context.memory.register(&mut context.run, Kind::Registered, start, bytes) })
    }

    fn cudaFree(start: usize) -> Code {
        free(start, &[Kind::Device, Kind::Managed], Code::INVALID_VALUE)
    }

    fn cudaFreeHost(start: usize) -> Code {
        free(start, &[Kind::Pinned], Code::INVALID_VALUE)
    }

    fn cudaHostUnregister(start: usize) -> Code {
        free(start, &[Kind::Registered], Code::NOT_REGISTERED)
    }

    fn cudaMemoryType(to: Option<&mut u32>, pointer: usize) -> Code {
        give(to, |context| {
            Ok(match context.memory.find(pointer).filter(|it| it.contains(pointer)).map(|it| it.kind) {
                None => 0,
                Some(Kind::Pinned | Kind::Registered) => 1,
                Some(Kind::Device | Kind::Variable) => 2,
                Some(Kind::Managed | Kind::ManagedVariable) => 3,
            })
        })
    }

    fn cudaCopy(to: Rows, from: Rows, extent: Extent, direction: u32, waits: u32) -> Code {
        // SAFETY: CUDA asks the same of its caller.
        call(|context| unsafe { context.copy(to, from, extent, direction, waits != 0) })
    }

    fn cudaMemset2D(start: usize, pitch: usize, value: i32, width: usize, height: usize) -> Code {
        call(|context| context.fill(Rows { start, pitch }, Extent { width, height }, value as u8))
    }

    fn cudaGetSymbolAddress(to: Option<&mut usize>, symbol: usize) -> Code {
        give(to, |_| Ok(registry().variable(symbol)?.address))
    }

    fn cudaGetSymbolSize(to: Option<&mut usize>, symbol: usize) -> Code {
        give(to, |_| Ok(registry().variable(symbol)?.size))
    }

    fn cudaEventCreateWithFlags(to: Option<&mut usize>, flags: u32) -> Code {
        give(to, |context| Ok(context.create_event(flags & EVENT_DISABLE_TIMING == 0)))
    }

    fn cudaEventRecord(event: usize, _stream: usize) -> Code {
        call(|context| context.record_event(event))
    }

    fn cudaEventSynchronize(event: usize) -> Code {
        call(|context| context.wait_for_event(event))
    }

    fn cudaEventElapsedTime(to: Option<&mut f32>, start: usize, end: usize) -> Code {
        give(to, |context| context.milliseconds_between(start, end))
    }

    fn cudaEventDestroy(event: usize) -> Code {
        call(|context| context.events.remove(&event).map(drop).ok_or(Code::INVALID_HANDLE))
    }

    fn cudaDescribeKernel(stub: usize, shared_bytes: &mut usize, threads: &mut u32) -> Code {
        call(|context| {
            let (_, signature) = context.kernel(stub)?;
            (*shared_bytes, *threads) = (signature.shared_bytes as usize, context.most_threads(signature));
            Ok(())
        })
    }

    fn cudaLaunch(stub: usize, grid: &[u32; 3], block: &[u32; 3], arguments: *const *const u8, shared_bytes: usize) -> Code {
        // SAFETY: CUDA asks the same of its caller.
        call(|context| unsafe { context.launch(stub, Configuration { grid: *grid, block: *block, shared_bytes }, arguments) })
    }

    fn cudaConfigure(grid: &[u32; 3], block: &[u32; 3], shared_bytes: usize) {
        CONFIGURATIONS.with_borrow_mut(|all| all.push(Configuration { grid: *grid, block: *block, shared_bytes }));
    }

    fn cudaLaunchConfigured(stub: usize, arguments: *const *const u8) {
        let configuration = CONFIGURATIONS.with_borrow_mut(|all| all.pop()).ok_or(Code::MISSING_CONFIGURATION);
        // SAFETY: the stub passes its own parameters.
        call(|context| unsafe { context.launch(stub, configuration?, arguments) });
    }

    fn cudaRegisterKernel(file: *const c_char, stub: usize, key: *const c_char) {
        // SAFETY: the prelude passes literals.
        unsafe { registry().add_kernel(CStr::from_ptr(file), stub, CStr::from_ptr(key)) }
    }

    fn cudaRegisterVariable(file: *const c_char, name: *const c_char, symbol: usize, bytes: usize, is_managed: bool) -> usize {
        // SAFETY: the prelude passes literals, and a variable of this size.
        unsafe { registry().add_variable(CStr::from_ptr(file), CStr::from_ptr(name), symbol, bytes, is_managed) }
    }
}
