//! What a built program says when it cannot go on. It has no source to show, so it gives a position.

use std::fmt;

use kc_interface::host::Fault;
use kc_runtime::{RunError, vulkan};

use crate::unit::{Unit, Units};

/// What a failure is about: `kc_status` in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    /// There was none.
    Ok,
    /// The program failed as it ran.
    Fault,
    /// There is no such device, it lacks something, or it failed.
    Device,
    /// The host or the device has no room.
    OutOfMemory,
    /// The caller's arguments are wrong.
    Misuse,
}

/// An error, which prints as `kc --error-format short` would show it.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What it is about.
    pub status: Status,
    text: String,
}

impl Failure {
    /// One with no position.
    pub fn new(status: Status, code: &str, message: impl fmt::Display) -> Failure {
        Failure { status, text: format!("error[{code}]: {message}") }
    }

    /// Suggests a fix.
    pub fn with_help(self, help: &str) -> Failure {
        Failure { text: format!("{}\n  help: {help}", self.text), ..self }
    }

    /// A failed check, whose site is counted within this unit.
    pub fn of_fault(unit: &Unit, fault: Fault) -> Failure {
        if fault.site == Fault::LOOP_CUT_SHORT {
            let message = "the Vulkan driver cut a loop short, so the result would be wrong";
            return Failure::new(Status::Device, "E0840", message)
                .with_help("set KC_DEVICE=cpu, or use a newer driver");
        }
        let bundle = unit.bundle();
        let Some(site) = bundle.sites.get(fault.site as usize) else {
            return Failure::new(Status::Fault, "E0843", "a check failed");
        };
        let mut failure = Failure::new(Status::Fault, &site.code, site.what.failure(fault.operands));
        if let Some([file, line, column]) = site.position {
            failure.text.insert_str(0, &format!("{}:{line}:{column}: ", bundle.files[file as usize]));
        }
        failure
    }

    /// Shows it after all that the program has printed, and ends the process. The program's exit handlers do
    /// not run, since its data may be in any state.
    pub fn exit(&self) -> ! {
        // SAFETY: a null stream means all of them.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{self}\n").as_bytes());
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(1) }
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Failure {
        let (status, code) = match error {
            RunError::Fault { origin: Some((variant, _)), fault } => {
                return Failure::of_fault(Units::kernel(variant.kernel).0, fault);
            }
            RunError::Fault { origin: None, fault } => {
                let unit =
                    Units::find(|unit| unit.sites.contains(&fault.site)).expect("only units have checks");
                return Failure::of_fault(unit, Fault { site: fault.site - unit.sites.start, ..fault });
            }
            RunError::Refused { variant, refusal } => {
                let kernel = Units::kernel(variant.kernel).1;
                let message = format!("line {} of `{}` cannot run: {refusal}", kernel.line, kernel.function);
                return Failure::new(Status::Device, "E0840", message);
            }
            RunError::Device(vulkan::Error::OutOfMemory(_)) | RunError::StackExhausted(_) => {
                (Status::OutOfMemory, "E0842")
            }
            RunError::Device(_) => (Status::Device, "E0840"),
            RunError::InvalidLaunch(_) => (Status::Misuse, "E0841"),
            RunError::TooLargeForHalf(_) => (Status::Fault, "E0803"),
            _ => (Status::Fault, "E0843"),
        };
        Failure::new(status, code, error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}
