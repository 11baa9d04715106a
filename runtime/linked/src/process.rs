//! The process's run: its device from the environment, its end, and its report.

use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock};
use std::time::Instant;

use kc_runtime::process::{self, Host, Patience, with_run};
use kc_runtime::{DeviceChoice, DeviceReport, Report, Run, RunError, RunOptions};

use crate::failure::{Failure, Status};
use crate::unit::Units;

/// How Open MPI, MPICH and its kin, MVAPICH, Cray's launcher and Slurm number the ranks on one machine.
const LOCAL_RANK: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// And those of the whole job.
const RANK: [&str; 4] = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"];

/// A report that is wanted at exit.
struct Wanted {
    path: Option<PathBuf>,
    start: Instant,
    /// A forked child inherits the exit handler, but not the duty.
    process: u32,
}

static REPORT: OnceLock<Wanted> = OnceLock::new();

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn rank(names: &[&str]) -> usize {
    names.iter().find_map(|name| setting(name)?.parse().ok()).unwrap_or(0)
}

/// The options for the device with this name, or else for that of `KC_DEVICE`.
pub fn run_options(device: Option<&str>) -> Result<RunOptions, Failure> {
    let name = device.map(String::from).or_else(|| setting("KC_DEVICE")).unwrap_or("auto".into());
    let unknown =
        |cause| Failure::new(Status::Misuse, "E0840", format!("there is no device `{name}`: {cause}"));
    let mut options: RunOptions = name.parse().map_err(unknown)?;
    // The C library's `dlopen` would bring a second C library into a static program, and a driver then crashes.
    // SAFETY: the name is a C string.
    if unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"dlopen".as_ptr()) }.is_null() {
        if options.device == DeviceChoice::Vulkan {
            let failure =
                Failure::new(Status::Device, "E0840", "a static program cannot load a Vulkan driver");
            return Err(failure.with_help("link it without `-static`"));
        }
        options.device = DeviceChoice::Cpu;
    }
    options.vulkan.local_rank = rank(&LOCAL_RANK);
    for restriction in setting("KC_RESTRICT").iter().flat_map(|list| list.split(',')) {
        let mistake = |cause| Failure::new(Status::Misuse, "E0840", format!("KC_RESTRICT: {cause}"));
        options.vulkan.restrictions.set(restriction).map_err(mistake)?;
    }
    Ok(options)
}

pub(crate) fn new_run(options: RunOptions) -> Result<Run, RunError> {
    let mut run = Run::new(Arc::new(Units), options)?;
    Units::track_variables(&mut run);
    Ok(run)
}

/// `verifies` says that there will be errors to show at exit.
pub(crate) fn install(verifies: bool) {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        process::install(Host {
            start,
            fail,
            owns_code: Units::owns_code,
            sees_frees: crate::frees::are_seen(),
        })
    });
    let path = setting("KC_REPORT").map(|path| PathBuf::from(path.replace("%r", &rank(&RANK).to_string())));
    if verifies || path.is_some() {
        REPORT.get_or_init(|| {
            // SAFETY: the handler is a function of this library, which is never unloaded.
            unsafe { libc::atexit(write_report) };
            // The program may change its folder.
            let path = path.map(|path| std::path::absolute(&path).unwrap_or(path));
            Wanted { path, start: Instant::now(), process: std::process::id() }
        });
    }
}

fn start() -> Result<Run, RunError> {
    let mut run = new_run(run_options(None).unwrap_or_else(|failure| failure.exit()))?;
    run.set_timing(wants_report());
    Ok(run)
}

fn fail(error: RunError) -> ! {
    let RunError::Exit(status) = error else { Failure::from(error).exit() };
    with_run(Patience::IfStarted, Run::synchronize);
    // SAFETY: the program asked for it, and its exit handlers will find all memory at home.
    unsafe { libc::exit(status) }
}

pub(crate) fn wants_report() -> bool {
    REPORT.get().is_some()
}

/// CUDA has a run of its own, and a new one after each reset.
fn join(mut all: Report, more: Report) -> Report {
    all.launches += more.launches;
    all.bytes_uploaded += more.bytes_uploaded;
    all.bytes_downloaded += more.bytes_downloaded;
    all.nests.extend(more.nests);
    Report { device: more.device, ..all }
}

extern "C" fn write_report() {
    let Some(wanted) = REPORT.get().filter(|wanted| wanted.process == std::process::id()) else { return };
    let report = with_run(Patience::IfStarted, |run| run.wait().map(|()| run.take_report(Units::locate)));
    let report = report.into_iter().chain(crate::cuda::take_reports()).reduce(join);
    let report = Report {
        run_ms: wanted.start.elapsed().as_secs_f64() * 1e3,
        ..report.unwrap_or_else(|| Report { device: DeviceReport::cpu(), ..Report::default() })
    };
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    _ = std::io::Write::write_all(&mut std::io::stderr(), report.verification().as_bytes());
    let Some(path) = &wanted.path else { return };
    let json = serde_json::to_string(&report).expect("every key is a string") + "\n";
    if let Err(cause) = std::fs::write(path, json) {
        Failure::new(Status::Misuse, "E0900", format!("cannot write `{}`: {cause}", path.display())).exit();
    }
}
