//! NVIDIA's compiler from CUDA to PTX, which needs no GPU.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::ManuallyDrop;
use std::process::Command;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use kc_benches::call;
use libloading::Library;

type Handle = *mut c_void;
type Strings = *const *const c_char;

const FIND: &str =
    "import nvidia.cuda_nvrtc as package; print(package.__path__[0], end='/lib/libnvrtc.so.12')";

/// NVRTC has no headers of C's.
const STDINT: &CStr = c"typedef unsigned char uint8_t;";

pub struct Nvrtc(ManuallyDrop<Library>);

impl Nvrtc {
    pub fn load() -> Result<Nvrtc> {
        let found = Command::new("python3").args(["-c", FIND]).output().context("cannot run python3")?;
        ensure!(found.status.success(), "it needs `pip install nvidia-cuda-nvrtc-cu12`");
        // SAFETY: this is NVIDIA's library, and it stays loaded.
        Ok(Nvrtc(ManuallyDrop::new(unsafe { Library::new(String::from_utf8(found.stdout)?.as_str()) }?)))
    }

    pub fn ptx(&self, source: &str) -> Result<Vec<u8>> {
        let (source, mut program, mut size) = (CString::new(source)?, null_mut(), 0);
        call!(self.0, nvrtcCreateProgram(
            &mut program => *mut Handle, source.as_ptr() => *const c_char, c"kernel.cu".as_ptr() => *const c_char,
            1 => i32, &STDINT.as_ptr() => Strings, &c"stdint.h".as_ptr() => Strings
        ));
        call!(self.0, nvrtcCompileProgram(program => Handle, 0 => i32, null() => Strings));
        call!(self.0, nvrtcGetPTXSize(program => Handle, &mut size => *mut usize));
        let mut ptx = vec![0; size];
        call!(self.0, nvrtcGetPTX(program => Handle, ptx.as_mut_ptr() => *mut u8));
        call!(self.0, nvrtcDestroyProgram(&mut program => *mut Handle));
        Ok(ptx)
    }
}
