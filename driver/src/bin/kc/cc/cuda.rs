//! A `.cu` file: its host half goes to the system's C++ compiler, its kernels to kc, and the two are joined.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use kc::object::DeviceHalf;
use kc::{Error, file_error};

use super::compile::Job;
use super::options::{Input, Invocation, Kind, Stage};
use super::tools::{self, Scratch, Tool};
use crate::console;
use crate::files::Outputs;

/// What nvcc defines for the host.
const MACROS: [&str; 5] =
    ["-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=12", "-D__CUDACC_VER_MINOR__=4", "-D__KC__"];

/// The toolkit's libraries. What kc has of them is in its runtime or its headers.
const LIBRARIES: &str = "cuda cudart cudart_static cudadevrt culibos cublas cublasLt cufft curand nvToolsExt";

/// Whether a linker's option names one of the toolkit's libraries.
pub fn is_toolkit_library(flag: &OsString) -> bool {
    flag.to_str()
        .and_then(|flag| flag.strip_prefix("-l"))
        .is_some_and(|name| LIBRARIES.split(' ').any(|it| it == name))
}

/// Whether the program needs C++'s library. As with nvcc, one that is linked from CUDA's objects does.
pub fn needs_cxx(invocation: &Invocation) -> bool {
    invocation.inputs.iter().any(|input| match input {
        Input::Source(source) => matches!(source.kind, Kind::Cuda | Kind::Cxx),
        Input::File(path) => {
            kc::read_source(path).is_ok_and(|bytes| mentions(&bytes, "kc_cudaRegisterKernel"))
        }
        Input::Flag(flag) => is_toolkit_library(flag),
    })
}

pub fn mentions(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// CUDA's headers, on disk for as long as this lives.
pub struct Headers(Scratch);

impl Headers {
    pub fn new() -> Result<Headers, Error> {
        let headers = Headers(Scratch::new()?);
        for (name, text) in kc_cuda_host::headers() {
            let path = headers.folder().join(name);
            let written = path
                .parent()
                .map_or(Ok(()), std::fs::create_dir_all)
                .and_then(|()| std::fs::write(&path, text));
            written.map_err(|cause| file_error("write", &path, cause))?;
        }
        Ok(headers)
    }

    fn folder(&self) -> PathBuf {
        self.0.path("cuda")
    }

    /// The same command, with these headers in place of any toolkit's.
    pub fn serve(&self, invocation: &Invocation, kind: Kind) -> Invocation {
        let is_toolkit = |folder: &Path| folder.join("crt/host_defines.h").is_file();
        let mut served = invocation.clone();
        served.host_flags = vec!["-isystem".into(), self.folder().into()];
        let mut flags = invocation.host_flags.iter().peekable();
        while let Some(flag) = flags.next() {
            if flags
                .next_if(|next| (flag == "-I" || flag == "-isystem") && is_toolkit(next.as_ref()))
                .is_none()
            {
                served.host_flags.push(flag.clone());
            }
        }
        served.options.include_dirs.retain(|folder| !is_toolkit(folder));
        served.options.system_dirs.retain(|folder| !is_toolkit(folder));
        // Kernels have their own library, but C that kc compiles is host code.
        if kind == Kind::C {
            served.options.include_dirs.push(self.folder());
            served.options.system_dirs.push(self.folder());
        }
        // A rule must not name files that will be gone.
        served.dependencies.skips_system = true;
        served
    }
}

impl Job<'_> {
    /// The invocation must be [served](Headers::serve). `input` is the source, if it is no file.
    pub fn compile_cuda(&self, path: &Path, bytes: &[u8], input: Option<&[u8]>) -> Result<(), Error> {
        let (invocation, scratch) = (self.invocation, Scratch::new()?);
        let tag = self.tag(bytes);
        let mut preprocess = self.host_compiler()?;
        preprocess
            .args(MACROS)
            .arg(format!("-D__KC_FILE=\"{tag}\""))
            .args(["-include", kc_cuda_host::PRELUDE]);
        preprocess.args(self.dependency_flags()).args(["-x", "c++"]).arg(&self.source.path);
        if invocation.stage <= Stage::Preprocess {
            let action = if invocation.stage == Stage::Preprocess { "-E" } else { "-MM" };
            return tools::run(preprocess.arg(action).arg("-o").arg(self.output), input, invocation);
        }
        let (source, host_object) = (scratch.path("host.ii"), scratch.path("host.o"));
        tools::run(preprocess.arg("-E").arg("-o").arg(&source), input, invocation)?;
        let host = kc_cuda_host::rewrite(&kc::read_source(&source)?, &tag);
        let mut compile = self.host_compiler()?;
        // The object must hold its stubs' strings as they are, which one for link-time optimisation would not.
        compile.arg("-fno-lto").arg(scratch.write("host.ii", &host.text)?);
        if invocation.stage == Stage::Assembly {
            return tools::run(compile.arg("-S").arg("-o").arg(self.output), None, invocation);
        }
        tools::run(compile.arg("-c").arg("-o").arg(&host_object), None, invocation)?;

        let instances = host.instances(&kc::read_source(&host_object)?);
        let bytes = [bytes, b"\n", host.device_epilogue.as_bytes()].concat();
        let half = DeviceHalf {
            path,
            bytes: &bytes,
            tag: &tag,
            instances: &instances,
            options: &invocation.options,
        };
        let device = half.object(invocation.object)?;
        if !invocation.quiet {
            let format = invocation.errors.format();
            device
                .program
                .warnings()
                .iter()
                .for_each(|it| console::complain(&device.program.render(it, format)));
            device.refusals.iter().for_each(|it| console::complain(&it.render(format)));
        }
        console::complain(&device.program.take_trace());
        if invocation.stage == Stage::Check {
            return Ok(());
        }
        let (mut join, joined) = (Tool::Cxx.command(invocation)?, scratch.path("joined.o"));
        join.args(["-r", "-nostdlib", "-o"])
            .arg(&joined)
            .arg(host_object)
            .arg(scratch.write("device.o", &device.bytes)?);
        tools::run(&mut join, None, invocation)?;
        let mut outputs = Outputs::protecting(device.program.files_read());
        outputs.add_bytes(self.output, &kc::read_source(&joined)?)?;
        outputs.commit()
    }

    fn host_compiler(&self) -> Result<Command, Error> {
        let mut command = Tool::Cxx.command(self.invocation)?;
        command.args(&self.invocation.host_flags);
        Ok(command)
    }

    /// A name for this compilation that no other of the program's has, though one file be compiled twice.
    fn tag(&self, bytes: &[u8]) -> String {
        let (mut hasher, options) = (DefaultHasher::new(), &self.invocation.options);
        let source = std::path::absolute(&self.source.path).ok();
        (bytes, source, &self.invocation.output, &options.defines, &options.includes).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }
}
