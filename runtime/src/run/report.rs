//! What a run did, in terms of the source.

use serde::Serialize;

use super::{Difference, Processor, Run};

/// What a run has done since its last report. It serialises as `KC_REPORT`, and in `kc run --format json`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// The GPU if one was opened, else the CPU or the interpreter.
    pub device: DeviceReport,
    /// Kernel dispatches.
    pub launches: u64,
    /// Bytes sent to the GPU.
    pub bytes_uploaded: u64,
    /// Bytes fetched from it.
    pub bytes_downloaded: u64,
    /// From source text to all the kernels made so far, without the driver or Cranelift.
    pub compile_ms: f64,
    /// The wall time of the calls, less the time that kc spent finishing kernels during them.
    pub run_ms: f64,
    /// One entry for each nest or kernel and each device that ran it.
    pub nests: Vec<NestReport>,
}

/// A device, by kind and name.
#[derive(Clone, Debug, Default, Serialize)]
pub struct DeviceReport {
    /// `vulkan`, `cpu` or `interp`.
    pub kind: &'static str,
    /// For people.
    pub name: String,
}

impl DeviceReport {
    /// The host's own cores.
    pub fn cpu() -> DeviceReport {
        let threads = crate::threads::available();
        DeviceReport { kind: "cpu", name: format!("{} CPU, {threads} threads", std::env::consts::ARCH) }
    }

    /// The interpreter.
    pub fn interpreter() -> DeviceReport {
        DeviceReport { kind: "interp", name: "kc's interpreter".into() }
    }
}

/// The launches of one nest or CUDA kernel on one device.
#[derive(Clone, Debug, Serialize)]
pub struct NestReport {
    /// The function that it was written in.
    pub function: String,
    /// The line of its outermost loop, or of the kernel's name.
    pub line: u32,
    /// `vulkan` or `cpu`.
    pub device: &'static str,
    /// Why it ran there.
    pub reason: String,
    /// How often.
    pub launches: u64,
    /// For how long in all. On a GPU this is 0 unless [timing](Run::set_timing) is on.
    pub ms: f64,
    /// Bytes sent to the GPU for it.
    pub bytes_uploaded: u64,
    /// Bytes fetched of what it was the last to write.
    pub bytes_downloaded: u64,
    /// If its launches were verified, the largest error in each of its outputs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<Difference>,
}

impl Report {
    /// A line for each output of each nest that was verified.
    pub fn verification(&self) -> String {
        let lines = self.nests.iter().flat_map(|NestReport { function, line, device, verify, .. }| {
            verify.iter().map(move |Difference { name, absolute, relative }| {
                format!(
                    "line {line} of `{function}` on {device}: largest error in {name} is {absolute:.2e}, \
                     which is {relative:.2e} of the largest value\n"
                )
            })
        });
        lines.collect()
    }
}

impl Run {
    /// What the run has done since its statistics were last taken, with the times of compiling and of calls
    /// left at 0. `locate` gives a kernel's function and line.
    pub fn take_report(&mut self, locate: impl Fn(u32) -> (String, u32)) -> Report {
        let statistics = self.take_statistics();
        let nests = statistics.kernels.into_iter().map(|kernel| {
            let (function, line) = locate(kernel.kernel);
            NestReport {
                function,
                line,
                device: if kernel.processor == Processor::Gpu { "vulkan" } else { "cpu" },
                reason: kernel.reason.to_string(),
                launches: kernel.launches,
                ms: kernel.time.as_secs_f64() * 1e3,
                bytes_uploaded: kernel.bytes_uploaded,
                bytes_downloaded: kernel.bytes_downloaded,
                verify: kernel.errors,
            }
        });
        let gpu = self.device().map(|info| DeviceReport { kind: "vulkan", name: info.name.clone() });
        Report {
            device: gpu.unwrap_or_else(DeviceReport::cpu),
            launches: statistics.launches,
            bytes_uploaded: statistics.bytes_uploaded,
            bytes_downloaded: statistics.bytes_downloaded,
            nests: nests.collect(),
            ..Report::default()
        }
    }
}
