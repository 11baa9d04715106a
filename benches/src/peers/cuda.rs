//! NVIDIA's own tools: a cubin from nvcc, or cuBLAS, on the CUDA driver. All are found at run time.

use std::ffi::{CString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use kc::Array;
use libloading::Library;

use super::{Bench, Runner, groups, tool};
use crate::{Input, Kernel, Problem};

type Handle = *mut c_void;

/// Calls a function of a library that gives 0 for success, with arguments of the stated types.
#[macro_export]
macro_rules! call {
    ($library:expr, $name:ident($($value:expr => $ty:ty),*)) => {{
        let (library, name) = (&$library, stringify!($name));
        // SAFETY: the types are those of NVIDIA's headers, and each pointer that is passed is live.
        let function = unsafe { library.get::<extern "C" fn($($ty),*) -> i32>(name) }?;
        let status = function($($value),*);
        ensure!(status == 0, "{name} failed with status {status}");
    }};
}

/// A library that stays loaded, since CUDA's cannot be unloaded safely.
fn open(names: &[&str]) -> Result<ManuallyDrop<Library>> {
    // SAFETY: these are the system's own CUDA libraries.
    let found = names.iter().find_map(|&name| unsafe { Library::new(name) }.ok());
    found.map(ManuallyDrop::new).with_context(|| format!("cannot load {}", names[0]))
}

/// A problem's arguments on the first CUDA device.
struct Resident {
    driver: ManuallyDrop<Library>,
    /// A scalar's bits, or an array's address.
    words: Vec<u64>,
    allocations: Vec<u64>,
    output: usize,
}

impl Resident {
    fn new(problem: &Problem) -> Result<Resident> {
        let (driver, mut context) = (open(&["libcuda.so.1"])?, null_mut());
        call!(driver, cuInit(0 => u32));
        call!(driver, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => i32));
        call!(driver, cuCtxSetCurrent(context => Handle));
        let mut resident =
            Resident { driver, words: Vec::new(), allocations: Vec::new(), output: problem.output().0 };
        for input in &problem.inputs {
            let word = match input {
                Input::Scalar(scalar) => scalar.bits(),
                Input::Read(array) | Input::Written(array) => resident.upload(array.bytes())?,
            };
            resident.words.push(word);
        }
        Ok(resident)
    }

    fn upload(&mut self, bytes: &[u8]) -> Result<u64> {
        let mut address = 0;
        call!(self.driver, cuMemAlloc_v2(&mut address => *mut u64, bytes.len() => usize));
        self.allocations.push(address);
        call!(self.driver, cuMemcpyHtoD_v2(address => u64, bytes.as_ptr() => *const u8, bytes.len() => usize));
        Ok(address)
    }

    fn wait(&self) -> Result<()> {
        call!(self.driver, cuCtxSynchronize());
        Ok(())
    }

    fn read(&self, output: &mut Array) -> Result<()> {
        let (to, from) = (output.bytes_mut(), self.words[self.output]);
        call!(self.driver, cuMemcpyDtoH_v2(to.as_mut_ptr() => *mut u8, from => u64, to.len() => usize));
        Ok(())
    }

    fn free(&self) -> Result<()> {
        for &address in &self.allocations {
            call!(self.driver, cuMemFree_v2(address => u64));
        }
        Ok(())
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        // A device that cannot free has failed, which the next call reports.
        self.free().ok();
    }
}

pub struct Nvcc {
    resident: Resident,
    function: Handle,
    blocks: [u32; 3],
    threads: [u32; 3],
}

impl Nvcc {
    pub fn new(bench: &Bench, kernel: &Kernel, problem: &Problem) -> Result<Nvcc> {
        let resident = Resident::new(problem)?;
        let build = |input: &_, output: &_| tool("nvcc", &["-O3", "-cubin", "-arch=native"], input, output);
        let cubin = std::fs::read(bench.built(kernel.name, kernel.cuda, ["cu", "cubin"], build)?)?;
        let (name, mut module, mut function) = (CString::new(kernel.name)?, null_mut(), null_mut());
        call!(resident.driver, cuModuleLoadData(&mut module => *mut Handle, cubin.as_ptr() => *const u8));
        call!(resident.driver, cuModuleGetFunction(&mut function => *mut Handle, module => Handle, name.as_ptr() => *const c_char));
        Ok(Nvcc { resident, function, blocks: groups(problem, kernel.group), threads: kernel.group })
    }
}

impl Runner for Nvcc {
    fn run(&mut self, runs: u64) -> Result<()> {
        let parameters: Vec<*const u64> = self.resident.words.iter().map(std::ptr::from_ref).collect();
        let ([x, y, z], [width, height, depth]) = (self.blocks, self.threads);
        for _ in 0..runs {
            call!(self.resident.driver, cuLaunchKernel(
                self.function => Handle,
                x => u32, y => u32, z => u32,
                width => u32, height => u32, depth => u32,
                0 => u32, null_mut() => Handle, parameters.as_ptr() => *const *const u64, null_mut() => Handle
            ));
        }
        self.resident.wait()
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        self.resident.read(output)
    }
}

/// The product of two square matrices.
pub struct Cublas {
    resident: Resident,
    library: ManuallyDrop<Library>,
    handle: Handle,
}

impl Cublas {
    pub fn new(problem: &Problem) -> Result<Cublas> {
        let resident = Resident::new(problem)?;
        let library = open(&[
            "libcublas.so",
            "libcublas.so.13",
            "libcublas.so.12",
            "/usr/local/cuda/lib64/libcublas.so",
        ])?;
        let mut handle = null_mut();
        call!(library, cublasCreate_v2(&mut handle => *mut Handle));
        Ok(Cublas { resident, library, handle })
    }
}

impl Runner for Cublas {
    fn run(&mut self, runs: u64) -> Result<()> {
        let [n, a, b, c] = self.resident.words[..].try_into()?;
        let n = n as i32;
        // cuBLAS reads by columns, so it is given the transposed product.
        for _ in 0..runs {
            call!(self.library, cublasSgemm_v2(
                self.handle => Handle, 0 => i32, 0 => i32, n => i32, n => i32, n => i32,
                &1.0 => *const f32, b => u64, n => i32, a => u64, n => i32,
                &0.0 => *const f32, c => u64, n => i32
            ));
        }
        self.resident.wait()
    }

    fn read(&mut self, output: &mut Array) -> Result<()> {
        self.resident.read(output)
    }
}
