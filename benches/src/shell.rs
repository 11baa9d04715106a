//! Runs whole commands, to time them from their start to their end.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

/// Builds the command with the profile of a benchmark, unless `KC` names one.
pub fn build_kc() -> Result<()> {
    if std::env::var_os("KC").is_none() {
        let status = Command::new(env!("CARGO")).args(["build", "--release", "-p", "kc"]).status()?;
        ensure!(status.success(), "cannot build kc");
    }
    Ok(())
}

/// The `kc` command, and a folder to work in.
pub struct Shell {
    /// The command's path.
    pub kc: PathBuf,
    folder: TempDir,
}

impl Shell {
    /// One with an empty folder.
    pub fn new() -> Result<Shell> {
        // A benchmark lies in `deps`, beside the command.
        let built = std::env::current_exe()?.with_file_name("../kc");
        Ok(Shell { kc: std::env::var_os("KC").map_or(built, PathBuf::from), folder: tempfile::tempdir()? })
    }

    /// That of a file in the folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Makes a file in the folder.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.path(name), text)?)
    }

    /// What a program prints to standard output.
    pub fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Result<String> {
        let name = program.as_ref().display();
        let ran = Command::new(program.as_ref()).args(arguments).current_dir(&self.folder).output();
        let ran = ran.with_context(|| format!("cannot run {name}"))?;
        ensure!(ran.status.success(), "{name} failed: {}", String::from_utf8_lossy(&ran.stderr));
        Ok(String::from_utf8(ran.stdout)?)
    }
}
