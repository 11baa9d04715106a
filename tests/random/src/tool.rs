//! Runs other programs.

use std::process::Command;

/// What a command prints, or its complaint.
pub(crate) fn output_of(command: &mut Command) -> Result<Vec<u8>, String> {
    let name = command.get_program().display().to_string();
    match command.output().map_err(|error| format!("cannot run {name}: {error}"))? {
        output if output.status.success() => Ok(output.stdout),
        output => {
            Err(format!("{name} ended with {}: {}", output.status, String::from_utf8_lossy(&output.stderr)))
        }
    }
}

/// A folder that is removed when it is dropped.
pub(crate) fn scratch_folder() -> Result<tempfile::TempDir, String> {
    tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))
}
